from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from cogwire.errors import InputError, attach_location
from cogwire.formats.event_log import LogEntry, decode_message, parse_csv_entry, parse_json_entry
from cogwire.formats.log_reader import read_log_rows
from cogwire.io.type_tags import get_type_tag
from cogwire.runtime import File, Message, MessageOutput, Registry, SignalOutput, Text
from cogwire_blocks.inputs._sequence_source import ENCODING_HELP, SequenceSource

MAX_EVENTS_PER_STEP = 1_000_000  # a time step is held in memory


class _AnyMessageOutput(MessageOutput):
    """An output for the message types of all installed blocks, since a log may hold any."""

    def __init__(self, help: str) -> None:
        self.help = help

    @cached_property
    def carries(self) -> tuple[type[Message], ...]:  # type: ignore[override]
        ports = [port for block in Registry().load_all()[0].values() for port in block.outputs.values()]
        return tuple(chain(*(port.carries for port in ports if not isinstance(port, _AnyMessageOutput))))


class _TimeStep(NamedTuple):
    t: int
    frame: dict[str, Any]
    messages: list[Message]


class LogIn(SequenceSource):
    """Replays a file that `log` wrote: the same events, at the same times.

    It reads JSON Lines and CSV, including the signals that `cogwire run --json` prints and any table with the
    columns `t`, `id` and `value`.
    """

    icon = "file-replace-outline"

    out = SignalOutput("The logged signals.")
    messages = _AnyMessageOutput("The logged messages.")

    path = File("The log to play.", patterns="*.jsonl *.csv")
    encoding = Text("", ENCODING_HELP, restart=True, advanced=True)

    def check(self) -> None:
        if not self.path:
            raise InputError("there is nothing to play; set path to a log file")

    def iterate_items(self) -> Iterator[_TimeStep]:
        step = None
        for line, cells in read_log_rows(self.path, self.encoding):
            with attach_location(self.path, line):
                entry = parse_json_entry(cells) if isinstance(cells, str) else parse_csv_entry(cells)
                t = _validate_time(entry, step)
                message = None if entry.message is None else decode_message(entry.message, self._types_by_tag)
            if step is None or t > step.t:
                if step:
                    yield step
                step = _TimeStep(t, {}, [])
            step.frame.update(entry.frame)
            if message is not None:
                step.messages.append(message)
        if step:
            yield step

    @cached_property
    def _types_by_tag(self) -> dict[str, type[Message]]:
        return {get_type_tag(message_type): message_type for message_type in self.outputs["messages"].carries}

    def get_delay(self, item: _TimeStep | None, next_item: _TimeStep) -> int:
        if item is None:
            return next_item.t
        return next_item.t - item.t if self.played_count else next_item.t + 1

    def play_item(self, step: _TimeStep) -> None:
        self.out.send(step.frame)
        self.messages.send(step.messages)


def _validate_time(entry: LogEntry, step: _TimeStep | None) -> int:
    if entry.t is None:
        raise InputError('the line has no t; add a time, such as "t": 100')
    if step and entry.t < step.t:
        raise InputError(f"t decreases from {step.t} to {entry.t}; sort the log by t")
    if step and len(step.frame) + len(step.messages) > MAX_EVENTS_PER_STEP:
        raise InputError(f"over {MAX_EVENTS_PER_STEP:,} events have t = {step.t}; spread them out")
    return entry.t
