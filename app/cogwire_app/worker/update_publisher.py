"""Batches the run's output into updates, with flow control."""

from collections import deque
from collections.abc import Callable
from time import perf_counter, thread_time

from cogwire.runtime import Notice, Record, describe
from cogwire_app.worker.event_recorder import create_log_line
from cogwire_app.worker.monitors import TrafficMeter
from cogwire_app.worker.protocol import Update
from cogwire_app.worker.run_history import RunHistory
from cogwire_app.worker.run_state import RunState
from cogwire_app.worker.view_scheduler import ViewScheduler

MAX_PENDING_UPDATES = 2  # unacknowledged; a slow editor then gets fewer, larger updates
MAX_NOTICES_PER_UPDATE = 100  # bounds the size of an update
MIN_TRAFFIC_PERIOD_SECONDS = 0.25  # status lines that change faster cannot be read
TRAFFIC_PERIOD_FACTOR = 100  # times the duration of a traffic reading, which then takes 1 % of the time


class UpdatePublisher:
    def __init__(self, state: RunState, send_update: Callable[[Update], None]) -> None:
        self._state, self._send_update = state, send_update
        self.views, self._meter = ViewScheduler(state.run), TrafficMeter(state.run)
        self.next_update = Update()
        self.notices: deque[Notice | Record] = deque(maxlen=MAX_NOTICES_PER_UPDATE)
        self.is_stale = False
        self.pending_count = 0
        self._traffic_due_time = 0.0

    @property
    def is_due(self) -> bool:
        return self.is_stale and self.pending_count < MAX_PENDING_UPDATES

    def post_message(self, text: str, is_logged: bool = True) -> None:
        self.next_update.messages.append((text, is_logged))

    def add_record(self, record: Record) -> None:
        if not self.views.add_record(record):
            self.notices.append(record)

    def add_rejected_input(self, notice: Notice, value: object) -> None:
        del self.next_update.rejected_inputs[:-MAX_NOTICES_PER_UPDATE]
        self.next_update.rejected_inputs.append((notice, value))

    def rewind_views(self) -> None:
        for recorder in self.views.recorders.values():
            recorder.handle_rewind()
        self.next_update.is_rewound = True

    def publish_update(self, history: RunHistory) -> None:
        update, self.next_update, state = self.next_update, Update(), self._state
        is_idle, now = not state.is_playing, perf_counter()
        update.phase, update.current_block, update.now = state.phase, state.current_block, state.display_time
        update.banner, update.is_waiting = state.load_error or state.banner, bool(state.load_error)
        update.history_start, update.history_end = history.get_time_range(update.now)
        update.views = update.views or self.views.collect_data(is_idle, state.is_busy)
        if is_idle or now >= self._traffic_due_time:
            start = thread_time()
            update.traffic = self._meter.read_traffic(state.block_errors, is_idle)
            period = TRAFFIC_PERIOD_FACTOR * (thread_time() - start)
            self._traffic_due_time = now + max(MIN_TRAFFIC_PERIOD_SECONDS, period)
        update.notices = list(map(_convert_to_notice, self.notices))
        self.notices.clear()
        self.pending_count += 1
        self.is_stale = False
        self._send_update(update)


def _convert_to_notice(item: Notice | Record) -> Notice:
    if isinstance(item, Notice):
        return item
    line = create_log_line(item)
    return Notice(item.t, item.block, line.text or f"{line.id}  {describe(line.value)}")
