"""Archives of a run's complete state (snapshots), and of its stores alone (learned state)."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.io.archive import Archive
from cogwire.io.type_tags import get_type_tag
from cogwire.runtime.interface.events import Notice
from cogwire.runtime.scheduler.run import LIVE_SEQUENCE_START, Run

LEARNED_STATE_KIND = "learned state"
AUXILIARY_PREFIX = "@"  # marks a store that only serves other stores, so a circuit may lack it


def take_snapshot(run: Run) -> Archive:
    """Return all state that is needed to continue `run`, in this process or another."""
    return Archive.from_state(export_run_state(run))


def export_run_state(run: Run) -> dict[str, Any]:
    run.complete_step()
    clock = run.clock
    return {
        "seed": run.seed,
        "clock": [clock.now, clock.earliest, clock.sequence_number],
        "queue": [[time, order, target.key, payload] for time, order, target, payload in clock.queue],
        "variables": {key: run.namespace[key] for key in run.plan.variables},
        "blocks": {name: node.export_state() for name, node in run.nodes.items()},
        "links": {channel.key: channel.levels for channel in run.channels if not channel.inlet.is_direct},
        "stores": {name: store.export_state() for name, store in run.stores.items()},
    }


def restore_snapshot(run: Run, snapshot: Archive, with_entries: bool = True) -> None:
    """Restore a run of the same circuit to `snapshot`. `with_entries` includes its scheduled live input."""
    restore_run_state(run, snapshot.to_state(run.list_message_types()), with_entries)


def restore_run_state(run: Run, state: dict[str, Any], with_entries: bool) -> None:
    run.complete_step()
    types = {name: type(node.block).__name__ for name, node in run.nodes.items()}
    if types != {name: block["type"] for name, block in state["blocks"].items()}:
        raise InputError("the snapshot is of another circuit; open the circuit that it was taken from")
    run.seed = state["seed"]
    clock = run.clock
    clock.now, clock.earliest, clock.sequence_number = state["clock"]
    run.namespace.update(state["variables"], t=clock.now)
    for name in run.stores.keys() & state["stores"].keys():
        run.stores[name].restore_state(state["stores"][name])
    for name, node in run.nodes.items():
        node.restore_state(state["blocks"][name])
    for channel in run.channels:
        if not channel.inlet.is_direct:
            channel.levels.clear()  # in place, since its output may share them
            channel.levels.update(state["links"][channel.key])
    targets = {target.key: target for node in run.nodes.values() for target in node.list_targets()}
    clock.queue.clear()
    for time, order, key, payload in sorted(state["queue"], key=lambda item: item[:2]):  # so it is a heap
        if order < LIVE_SEQUENCE_START:
            clock.queue.append((time, order, targets[key], payload))
        elif with_entries:
            run.schedule_entry(time, key, *payload)


def list_memories(store_names: Iterable[str]) -> list[str]:
    """Return the names in `store_names` that are not those of auxiliary stores."""
    return [name for name in store_names if not name.startswith(AUXILIARY_PREFIX)]


def export_stores(run: Run) -> dict[str, Any]:
    """Return the type and state of each store in use. A deleted block's store is retained only for Undo."""
    used = {name for node in run.nodes.values() for name in node.store_names}
    return {
        name: [get_type_tag(type(store)), store.export_state()]
        for name, store in run.stores.items()
        if name in used
    }


def save_learned_state(run: Run, path: Path) -> None:
    """Save the run's stores, such as pattern spaces and reasoners, without its clock or inputs."""
    Archive.from_state(export_stores(run)).save(path, LEARNED_STATE_KIND)


def read_learned_state(run: Run, path: Path) -> dict[str, Any]:
    archive = Archive.load(path, LEARNED_STATE_KIND)
    with _wrap_corruption_errors(path):
        return dict(archive.to_state(run.list_message_types()))


def load_learned_state(run: Run, path: Path) -> None:
    load_stores(run, read_learned_state(run, path), path)


def load_stores(run: Run, saved: dict[str, Any], path: Path) -> None:
    """Load all the stores that `saved` and the run have in common, or none. The others are unchanged."""
    memories = list_memories(saved)
    missing = [name for name in memories if name not in run.stores]
    if missing and missing == memories:
        reason = format_unknown("memory", missing[0], run.stores)
        raise InputError(f"the state does not match this circuit: {reason}", file=path)
    backup = Archive.from_state({name: store.export_state() for name, store in run.stores.items()})
    with _wrap_corruption_errors(path):
        try:
            for name in filter(run.stores.__contains__, saved):
                _restore_store(run, name, *saved[name])
        except Exception:
            for name, state in backup.to_state().items():
                run.stores[name].restore_state(state)
            raise
    for name in missing:
        text = f"memory {name[:80]!r} was skipped: the circuit has none of that name"
        run.on_notice(Notice(run.now, path.name, text))


@contextmanager
def _wrap_corruption_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a store cannot anticipate every kind of corruption
        reason = error.message if isinstance(error, InputError) else "the file is corrupt; save it again"
        raise InputError(reason, file=path) from error


def _restore_store(run: Run, name: str, tag: str, state: Any) -> None:
    if tag != (expected := get_type_tag(type(run.stores[name]))):
        raise InputError(f"{name!r} was saved as a {tag}, and is a {expected} here; rename one of them")
    run.stores[name].restore_state(state)
