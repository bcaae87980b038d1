import csv
import os
from collections.abc import Iterator
from typing import Any

from cogwire.errors import InputError
from cogwire.formats.event_log import LogEntry, parse_csv_entry, parse_json_entry
from cogwire.formats.feature_records import is_record
from cogwire.io.stream_transport import MAX_TIMEOUT_SECONDS, StreamTransport
from cogwire.runtime import Choice, Lines, Number, State, Text
from cogwire_blocks._stream_block import ADDRESS_HELP, StreamBlock
from cogwire_blocks.inputs._record_source import RecordSource

# An endless stream of lines with one timestamp must not stop the clock.
MAX_CHARACTERS_PER_STEP = 4_000_000
LINE_OVERHEAD_CHARACTERS = 40  # counted for each line, so that empty lines also use up the budget


class StreamIn(RecordSource, StreamBlock):
    """Plays lines as they arrive from standard input, a program, a pipe or a TCP socket.

    A line is a record such as `fur, tail`, or JSON such as `{"id": "fur", "value": 1}` or `{"x": 0.5}`. Lines
    are played one `interval` apart, unless they have a time `t` in ms, as those of `stream_out` do.

    A headless, unthrottled run waits for each line, so that timing cannot change its results. Any other run
    continues, and reads lines when they arrive. The stream ends when its sender closes it.
    """

    icon = "lan-connect"

    source = Choice(("stdin", "program", "pipe", "connect", "listen"), "The source of lines.", restart=True)
    address = Text("", ADDRESS_HELP, restart=True)
    format = Choice(("auto", "records", "json", "csv"), "The format of a line.", restart=True)
    timeout = Number(30.0, "The read timeout; 0 means none.", 0, MAX_TIMEOUT_SECONDS, "seconds", restart=True)

    received_count = State(0)  # characters
    lines = State(list[str]())  # pending, in reverse order
    partial_line = State("")
    line_number = State(1)
    is_csv = State(False)
    has_ended = State(False)

    played = Lines("Played", "out")

    def create_transport(self) -> StreamTransport:
        return StreamTransport(self.source, self.address, self._directory)

    def reads_stdin(self) -> bool:
        return self.source == "stdin"

    def begin(self) -> None:
        self._transport = self.create_transport()
        is_terminal = self.source == "stdin" and os.isatty(0)
        self.is_csv = self.format == "csv"
        self._feed = self.listen(self._read_chunks, blocking=not is_terminal, timeout=self.timeout)
        self.wake_after(self.start)

    def _read_chunks(self) -> Iterator[tuple[int, str | None]]:
        """Yield each chunk with its character offset in the stream. A chunk of None marks the end."""
        assert self._transport
        self._transport.open(reads=True, writes=False)
        offset = 0
        for text in self._transport.read_text(self.timeout):
            yield offset, text
            offset += len(text)
        yield offset, None

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        if self.has_ended:
            self._feed.open = False

    def _fill_buffer(self) -> bool:
        while not (self.lines or self.has_ended) and (chunk := self._feed.take()):
            offset, text = chunk
            if text is None:
                self.has_ended, self._feed.open = True, False
                break
            if self.source not in ("connect", "listen"):  # these restart when a snapshot is restored
                text = text[max(self.received_count - offset, 0) :]
            self.received_count += len(text)
            *lines, self.partial_line = (self.partial_line + text).split("\n")
            self.lines = lines[::-1]
        return bool(self.lines)

    def run(self) -> None:
        if self.is_timer_set:
            return
        frame: dict[str, Any] = {}
        try:
            self._play_due_lines(frame)
        finally:
            self.out.send(frame)

    def _play_due_lines(self, frame: dict[str, Any]) -> None:
        timestamp = None  # of the lines in this time step
        budget = MAX_CHARACTERS_PER_STEP
        while budget > 0:
            if not self._fill_buffer():
                return
            entry = self._parse_line(self.lines[-1])
            t = entry.t if isinstance(entry, LogEntry) else None
            if t is not None and (self.start + t > self.now or timestamp not in (None, t)):
                self.wake_after(self.start + t - self.now)
                return
            budget -= len(self.lines.pop()) + LINE_OVERHEAD_CHARACTERS
            self.line_number += 1
            if isinstance(entry, str):
                self.play_item(entry)
            elif entry and entry.duration:
                self.out.pulse(entry.frame, entry.duration)
            elif entry:
                frame.update(entry.frame)
            if t is not None:
                timestamp = t
            elif entry:
                self.wake_after(self.interval)
                return
        self.wake_after(1)

    def _parse_line(self, line: str) -> LogEntry | str | None:
        """Return the line's events, the line itself if it is a record, or None if it has no content."""
        if not is_record(line):
            return None
        if self.format in ("auto", "csv") and line.replace(" ", "").lower().startswith("t,id,value"):
            self.is_csv = True
            return None
        try:
            if self.is_csv:
                entry = parse_csv_entry(next(csv.reader([line], skipinitialspace=True)))
            elif self.format == "json" or (self.format == "auto" and line.lstrip().startswith("{")):
                entry = parse_json_entry(line)
            else:
                return line
            if entry.message is not None:
                raise InputError(f"{line!r:.60} holds a message, but stream_in plays signals; use log_in")
        except (InputError, csv.Error) as error:
            raise InputError(f"line {self.line_number} of the stream: {error}") from None
        return entry
