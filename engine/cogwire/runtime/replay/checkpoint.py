"""The learned-state file that a circuit names with its `state` key.

Beside the stores, it holds a snapshot of the run. The unchanged circuit resumes from that snapshot. A changed
circuit, or another Cogwire version, starts at time 0 with the stores alone.
"""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from cogwire.errors import InputError, attach_location
from cogwire.io.archive import Archive
from cogwire.io.schema import Schema, decode_state, encode_state
from cogwire.io.text_files import list_files_under
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.events import Notice
from cogwire.runtime.interface.parameters import File
from cogwire.runtime.replay import snapshots
from cogwire.runtime.scheduler.block_instance import Node
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry
from cogwire.runtime.scheduler.restarts import is_training_input
from cogwire.runtime.scheduler.run import Run

CHECKPOINT_KEY = f"{snapshots.AUXILIARY_PREFIX}checkpoint"
CHECKSUM_CHUNK_BYTES = 1 << 20
_IGNORED_PARAMETER = "written_for"  # Save sets it after the state is written, and no event depends on it


class _Checkpoint(Schema):
    """Blocks are identified by their original names."""

    digest: int  # of the whole run
    end_time: int
    entries: list[tuple[str, int]]  # the block and digest of each transcript entry that the stores include
    sources: dict[str, int]  # the digest of each data source
    stores: dict[str, list[str]]  # the store names of each block
    # The text and arrays of a nested archive, since only the circuit that made it knows its message types.
    snapshot: tuple[str, tuple[Any, ...]]


class Resumption(NamedTuple):
    pending_entries: list[TranscriptEntry]  # the transcript entries that the state does not include
    end_time: int = 0  # the time that the saved run had reached, if its snapshot was restored


def save_checkpoint(run: Run, path: Path, included_entries: Iterable[TranscriptEntry], end_time: int) -> None:
    """Save `run`, whose stores include the effect of `included_entries`."""
    state = snapshots.export_run_state(run)
    del state["stores"]
    snapshot = Archive.from_state(state)
    store_owners = (node for node in run.nodes.values() if node.store_names)
    checkpoint = _Checkpoint(
        digest=_compute_run_digest(run),
        end_time=end_time,
        entries=[_compute_entry_key(run, entry) for entry in included_entries if entry.block in run.nodes],
        sources=_compute_source_digests(run),
        stores={node.planned.original_name: node.store_names for node in store_owners},
        snapshot=(snapshot.text, snapshot.arrays),
    )
    stores = {**snapshots.export_stores(run), CHECKPOINT_KEY: ["Checkpoint", encode_state(checkpoint)]}
    Archive.from_state(stores).save(path, snapshots.LEARNED_STATE_KIND)


def restore_checkpoint(run: Run, path: Path) -> Resumption:
    """Load `path` into a run that has not advanced, and schedule no transcript entry."""
    stores = snapshots.read_learned_state(run, path)
    if CHECKPOINT_KEY not in stores:  # written by --save-state
        snapshots.load_stores(run, stores, path)
        return Resumption(list(run.plan.transcript))
    try:
        with attach_location(path):
            _, checkpoint = decode_state(stores.pop(CHECKPOINT_KEY), tuple[str, _Checkpoint])
            return _resume_run(run, checkpoint, stores, path)
    except (KeyError, IndexError, TypeError, AttributeError) as error:  # in the snapshot
        raise InputError("the learned state is corrupt; save it again", file=path) from error


def start_from_checkpoint(run: Run) -> None:
    """Load the plan's state file, and schedule the transcript entries that it does not include."""
    assert run.plan.state_file
    run.schedule_transcript(restore_checkpoint(run, run.plan.state_file).pending_entries)


def _resume_run(run: Run, checkpoint: _Checkpoint, stores: dict[str, Any], path: Path) -> Resumption:
    def send_notice(text: str) -> None:
        run.on_notice(Notice(run.now, path.name, text))

    transcript, included = list(run.plan.transcript), set(checkpoint.entries)
    keys = [_compute_entry_key(run, entry) for entry in transcript]
    deleted = included.difference(keys)
    digests = _compute_source_digests(run)
    changed = {name for name, digest in digests.items() if checkpoint.sources.get(name, digest) != digest}
    changed.update(name for name, _ in deleted)
    names = [name for name, node in run.nodes.items() if node.planned.original_name in changed]
    if is_training_input(names, run.nodes, run.plan.links):
        sources = ", ".join(names)
        send_notice(f"not loaded, because the training input from {sources} has changed since it was saved")
        return Resumption(transcript)
    pending = [entry for entry, key in zip(transcript, keys, strict=True) if key not in included]
    new_names: dict[str, str] = {}
    for node in run.nodes.values():
        saved_names = checkpoint.stores.get(node.planned.original_name, ())
        new_names.update(zip(saved_names, node.store_names, strict=False))
    stores = {new_names.get(name, name): store for name, store in stores.items()}
    if not deleted and checkpoint.digest == _compute_run_digest(run):
        state = Archive(*checkpoint.snapshot).to_state(run.list_message_types())
        if all(entry.time >= state["clock"][1] for entry in pending):
            state["stores"] = {name: store_state for name, (_, store_state) in stores.items()}
            snapshots.restore_run_state(run, state, with_entries=False)
            send_notice("the run resumes from this learned state")
            return Resumption(pending, checkpoint.end_time)
    if not run.stores.keys().isdisjoint(stores):
        snapshots.load_stores(run, stores, path)
        send_notice("the circuit has changed since this learned state was saved, so its inputs start again")
    return Resumption(pending)


def _compute_digest(*values: Any) -> int:
    return zlib.crc32(json.dumps(values, sort_keys=True, default=str).encode())


def _compute_entry_key(run: Run, entry: TranscriptEntry) -> tuple[str, int]:
    time, block, control, value = entry
    return run.nodes[block].planned.original_name, _compute_digest(time, control, value)


def _compute_source_digests(run: Run) -> dict[str, int]:
    """Return, for each data source, a digest of all that determines which data it sends."""
    return {
        node.planned.original_name: _compute_digest(
            _describe_settings(node, restart_only=True), node.planned.uses_random_stream() and run.seed
        )
        for node in run.nodes.values()
        if node.is_data_source
    }


def _compute_run_digest(run: Run) -> int:
    """The snapshot is keyed by class and `State` names, so it is not restored after one is renamed."""
    blocks = [
        [name, type(node.block).__name__, node.state_names, _describe_settings(node)]
        for name, node in run.nodes.items()
    ]
    code = [_compute_file_digest(path) for path in run.plan.code_files]
    return _compute_digest(version("cogwire"), run.seed, blocks, run.plan.links, run.plan.variables, code)


def _describe_settings(node: Node, restart_only: bool = False) -> dict[str, Any]:
    """A file is described by its contents, so that the circuit's directory can be moved."""
    settings = {}
    for name, parameter in node.block.parameters.items():
        if name != _IGNORED_PARAMETER and (parameter.restart or not restart_only):
            settings[name] = node.block.settings[name]
            if isinstance(parameter, File):
                path = parameter.read_setting(settings[name], Scope(node.planned.directory))
                settings[name] = path and parameter.access != "write" and _compute_file_digest(path)
    return settings


def _compute_file_digest(path: Path) -> int:
    if path.is_dir():
        return _compute_digest(*((file.name, file.stat().st_size) for file in list_files_under(path)))
    digest = 0
    if path.is_file():  # reading a pipe would consume its data
        with suppress(OSError), path.open("rb") as file:
            while chunk := file.read(CHECKSUM_CHUNK_BYTES):
                digest = zlib.crc32(chunk, digest)
    return digest
