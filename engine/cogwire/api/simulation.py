"""The `Simulation` of the Python interface: a run that a script controls."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cogwire.api.results import Results
from cogwire.circuit import file_access
from cogwire.errors import InputError, format_unknown
from cogwire.io.file_lock import lock_output
from cogwire.runtime import Block, Kind, Message, MessageOutput, Player, Record, Run, SignalOutput, as_level
from cogwire.runtime.interface.clock import parse_time_ms
from cogwire.runtime.interface.events import Events, to_pairs
from cogwire.runtime.scheduler.execution_plan import Plan, PlannedBlock, PlannedLink

if TYPE_CHECKING:
    from cogwire.runtime.replay.history import History
    from cogwire.runtime.replay.provenance import Reason

Time = int | float | str  # ms, or text such as "10s"

HISTORY_INTERVAL_SECONDS = 0.1  # how often a run may take a snapshot; trades replay time against overhead


class _Feeder(Block):
    """An additional sender at an input port, for the events of `Simulation.feed`."""

    signals = SignalOutput("")
    messages = MessageOutput("")

    def receive(self, control: str, value: Any) -> None:
        getattr(self, control).send_after(value[0], duration=value[1])


class Simulation:
    """Created by `Circuit.start`. Close it, or use it as a context manager, to get its scores and verdicts.

    A port is written "block.port", or "block" for the first port.
    """

    def __init__(
        self, plan: Plan, seed: int | None = None, editable: bool = True, history: bool = False
    ) -> None:
        self.results = results = Results()
        self._run = Run(
            plan, seed, editable=editable, on_record=results.records.append, on_notice=results.notices.append
        )
        self._closed = False
        self._history: History | None = None
        if history:
            from cogwire.runtime.replay import history as history_module

            self._history = history_module.History(self._run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self._closed = True
            self._run.close()
        self.close()

    def __getitem__(self, block: str) -> Any:
        """Return the running block. Its `stores` are the circuit's pattern spaces and reasoners."""
        if block not in self._run.nodes:
            raise InputError(format_unknown("block", block, self._run.nodes))
        return self._run[block]

    @property
    def now(self) -> int:
        return self._run.now

    def run(self, until: Time | None = None) -> list[Record]:
        """Run to the time `until`, or until nothing is scheduled. Return the new records."""
        self._check_open()
        record_count, end = len(self.results.records), parse_time_ms(until)
        player = Player(self._run, until=end)
        while player.play(HISTORY_INTERVAL_SECONDS):
            self._record_progress()
        self._record_progress()
        # `Circuit.run` ends at the last time step, as `cogwire run` does.
        if end < math.inf and self._run.editable:
            self._run.idle_until(int(end))
        return self.results.records[record_count:]

    def step(self) -> list[Record]:
        """Run one time step. Return the new records."""
        self._check_open()
        record_count = len(self.results.records)
        self._run.admit_input()
        self._run.step()
        self._record_progress()
        return self.results.records[record_count:]

    def why(self, record: Record) -> "Reason":
        """Return the chain of events that caused `record`. `print` shows it as a tree."""
        if not self._history:
            raise InputError("this simulation keeps no history; start it with history=True")
        from cogwire.runtime.replay.provenance import SEARCH_TIMEOUT_SECONDS, trace_causes

        block, _, port = record.block.partition(".")
        return trace_causes(self._history, block, port, record.id, record.t, SEARCH_TIMEOUT_SECONDS)

    def watch(self, port: str) -> None:
        """Record the events at `port` under its name, as a `print` block would."""
        block = self[port.partition(".")[0]]

        def record_events(events: Events) -> None:
            self.results.records.extend(Record(self.now, port, id, value) for id, value in to_pairs(events))

        self._run.tap(block.name, _resolve_port(port, {**block.outputs, **block.inputs}), record_events)

    def feed(
        self, port: str, events: Mapping[str, Any] | Iterable[Message | str] | str, duration: Time = 0
    ) -> None:
        """Send events to an input in the next time step: {id: level}, or messages, where text is Narsese.

        Levels hold until they are fed again, or for `duration`.
        """
        self._check_open()
        block = self[port.partition(".")[0]]
        name = _resolve_port(port, block.inputs)
        kind = Kind.SIGNALS if isinstance(events, Mapping) else Kind.MESSAGES
        if block.inputs[name].kind not in (kind, Kind.EITHER):
            expected = "Narsese text or sentences" if kind is Kind.SIGNALS else "a mapping from id to level"
            raise InputError(f"{port} takes {block.inputs[name].kind}, got {kind}; feed it {expected}")
        payload: Events
        if isinstance(events, Mapping):
            payload = {str(id): _to_level(id, level) for id, level in events.items()}
        else:
            payload = [_to_message(item) for item in ([events] if isinstance(events, str) else events)]
        feeder = self._attach_feeder(block.name, name, kind)
        self._schedule_entry(feeder, kind, (payload, round(parse_time_ms(duration))))

    def enter(self, block: str, value: Any, control: str | None = None) -> None:
        """Send `value` to a control of `block`, by default its first, in the next time step."""
        self._check_open()
        names = [declared.name for declared in self[block].controls()]
        if (control := control or next(iter(names), "")) not in names:
            raise InputError(format_unknown(f"control of {block!r}:", control, names))
        self._schedule_entry(block, control, value)

    def save_state(self, path: Path | str) -> None:
        from cogwire.runtime.replay.snapshots import save_learned_state

        file_access.check_output(Path(path), self._run.plan)
        with lock_output(Path(path)):
            save_learned_state(self._run, Path(path))

    def load_state(self, path: Path | str) -> None:
        from cogwire.runtime.replay.snapshots import load_learned_state

        load_learned_state(self._run, Path(path))
        if self._history:
            self._history.record_state_change()

    def close(self) -> Results:
        if not self._closed:
            self._closed = True
            with self._run:
                self.results.finish_run(self._run)
        return self.results

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("the simulation is closed; start another")

    def _record_progress(self) -> None:
        if self._history:
            self._history.record_progress()

    def _schedule_entry(self, block: str, control: str, value: Any) -> None:
        run = self._run
        if run.journal:
            run.journal.record_entry(run.clock.earliest, block, control, value)
        run.schedule_entry(run.clock.earliest, block, control, value)

    def _attach_feeder(self, block: str, port: str, kind: Kind) -> str:
        name, plan = f"{block}.{port}={kind}", self._run.plan  # no block of a circuit can have this name
        if name not in plan.blocks:
            blocks = {name: PlannedBlock(_Feeder, {}, Path(), {}), **plan.blocks}
            links = [*plan.links, PlannedLink(name, kind, block, port)]
            (self._history or self._run).apply_plan(replace(plan, blocks=blocks, links=links))
        return name


def _resolve_port(text: str, ports: Mapping[str, Any]) -> str:
    block, _, port = text.partition(".")
    if (port := port or next(iter(ports), "")) not in ports:
        raise InputError(format_unknown(f"port of {block!r}:", port, ports))
    return port


def _to_level(id: str, level: Any) -> Any:
    """An array is copied, since the caller may modify it later."""
    import numpy as np

    try:
        return as_level(np.array(level, float) if getattr(level, "ndim", 0) else level)
    except (TypeError, ValueError):
        raise InputError(f"invalid level {level!r:.40} for {id!r}; feed a number or an array") from None


def _to_message(message: Message | str) -> Message:
    if not isinstance(message, str):
        return message
    from cogwire.nars import parse

    return parse(message)
