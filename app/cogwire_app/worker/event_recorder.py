"""Records a port's latest events, or a block's reports, as log lines."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice

from cogwire.runtime import Lines, Record, Run
from cogwire.runtime.interface.events import Events, describe, to_pairs
from cogwire_app.worker.protocol import LogBatch, LogLine, Subscription
from cogwire_app.worker.recorders import MAX_BUFFERED_EVENTS, Recorder

MAX_TEXT_LENGTH = 2000  # bounds the size of an update


class EventRecorder(Recorder):
    def __init__(self, run: Run, subscription: Subscription, view: Lines) -> None:
        super().__init__(run, subscription)
        self._depth, self._start_time = view.depth, run.clock.earliest
        self.is_incomplete = self._start_time > 0
        self.buffer: deque[tuple[int, Events] | Record] = deque(maxlen=view.depth)
        if view.port:
            append, clock = self.buffer.append, run.clock
            self.remove_tap = run.tap(self.node.name, view.port, lambda events: append((clock.now, events)))

    def trim_buffer(self, keep_window: bool = False) -> None:
        if self.buffer and not isinstance(latest := self.buffer[-1], Record):
            for _ in range(len(self.buffer) - MAX_BUFFERED_EVENTS // len(latest[1]) - 1):
                self.buffer.popleft()

    def handle_rewind(self) -> None:
        self.buffer.clear()
        self.is_incomplete = True

    def collect_new(self) -> LogBatch | None:
        lines = list(islice(self._iterate_newest_first(), self._depth))
        self.buffer.clear()
        return LogBatch(lines[::-1]) if lines else None

    def collect_window(self) -> LogBatch:
        return LogBatch(batch.lines if (batch := self.collect_new()) else [], self._start_time)

    def _iterate_newest_first(self) -> Iterator[LogLine]:
        for item in reversed(self.buffer):
            if isinstance(item, Record):
                yield create_log_line(item)
            else:
                time, events = item
                if not isinstance(events, Mapping):
                    events = events[-self._depth :]
                for id, value in reversed(deque(to_pairs(events), self._depth)):
                    yield LogLine(time, id[:MAX_TEXT_LENGTH], _convert_value(value))


def create_log_line(record: Record) -> LogLine:
    id, text = str(record.id)[:MAX_TEXT_LENGTH], record.text[:MAX_TEXT_LENGTH]
    return LogLine(record.t, id, _convert_value(record.value), text)


def _convert_value(value: object) -> float | str:
    return float(value) if isinstance(value, float) else describe(value)[:MAX_TEXT_LENGTH]
