import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cogwire.errors import InputError
from cogwire.formats.feature_records import is_record
from cogwire.runtime import Choice, Control, Entry, Flag, State, Texts
from cogwire_blocks._typed_input import TypedInput
from cogwire_blocks.inputs._record_source import RecordSource

_EXAMPLE_ENTRIES = {
    "line": "fur, barks, tail",
    "word": "tree grass tiger",
    "character": "hello",
    "event": "0, fur, 1, 500",
}


class Keyboard(RecordSource, TypedInput):
    """Events that you type.

    It plays its stored entries first. In the editor it then stays open for more. A headless run closes it,
    unless `stdin` is on.

    Formats: a `line` is one record, such as `fur, barks, tail`. `word` and `character` play a line token by
    token. An `event` is `ms since the previous one, id, level, duration`; the last two are optional.
    """

    icon = "keyboard-outline"
    live = True

    entries = Texts((), "Lines to play as if they were typed.", separator=";", restart=True)
    format = Choice(("line", "word", "character", "event"), "How a line becomes events.", restart=True)
    stdin = Flag(False, "Also read standard input in a headless run.", restart=True, advanced=True)

    queue = State(list[Any]())  # pending items, in reverse order

    def check(self) -> None:
        for entry in self.entries:
            self._split_line(entry)

    def reads_stdin(self) -> bool:
        return self.stdin

    def controls(self) -> Sequence[Control]:
        example = next(iter(self.entries), _EXAMPLE_ENTRIES[self.format])
        return [Entry("line", "Type, then press Enter", example[:80])]

    def begin(self) -> None:
        self.queue = [item for entry in self.entries for item in self._split_line(entry)][::-1]
        self._feed = self.listen(_read_stdin_lines, blocking=not os.isatty(0)) if self.stdin else None
        if self.queue or self._feed:
            self.wake_after(self.start)

    def receive(self, control: str, value: Any) -> None:
        self.queue[:0] = self._split_line(value)[::-1]

    def run(self) -> None:
        while not self.is_timer_set and self._fill_queue():
            item = self.queue.pop()
            if self.format == "event":
                self._play_event(*item)
                continue
            if self.format == "line":
                self.play_item(item)
            else:
                self.out.pulse({item if self.keep_case else item.lower(): 1.0}, self.pulse_duration)
            self.wake_after(self.interval)

    def _fill_queue(self) -> bool:
        while not self.queue and self._feed and (line := self._feed.take()) is not None:
            self.receive("line", line)
        return bool(self.queue)

    def _play_event(self, delay: int, id: str, level: float, duration: int) -> None:
        if delay:
            self.queue.append([0, id, level, duration])
            self.wake_after(delay)
        else:
            self.out.pulse({id if self.keep_case else id.lower(): level}, duration)

    def _split_line(self, line: str) -> list[Any]:
        if self.format == "character":
            return list(line)
        if not is_record(line):
            return []
        if self.format == "word":
            return [word for token in line.split() if (word := token.strip(",;.!?"))]
        return [line] if self.format == "line" else [_parse_event(line)]


def _parse_event(line: str) -> list[Any]:
    parts = [part.strip() for part in line.split(",")]
    with suppress(ValueError):
        delay, id, level, duration = parts + ["1", "0"][len(parts) - 2 :]
        if id and min(int(delay), int(duration)) >= 0 and math.isfinite(float(level)):
            return [int(delay), id, float(level), int(duration)]
    raise InputError(f"{line[:80]!r} is not an event; write ms, id, level, duration: 0, fur, 1, 500")


def _read_stdin_lines() -> Iterator[str]:
    from cogwire.io.stream_transport import StreamTransport

    transport = StreamTransport("stdin", "", Path())
    transport.open(reads=True, writes=False)
    return transport.read_lines()
