"""The recorders of all open views, and their budget of the run's time."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from time import perf_counter, thread_time
from typing import Any

from cogwire.runtime import Bars, BlockFailure, Cloud, Curves, Lines, Query, Record, Run, Table
from cogwire.runtime.interface.events import Events
from cogwire.runtime.replay.history import History
from cogwire_app.worker.event_recorder import EventRecorder
from cogwire_app.worker.protocol import Subscription
from cogwire_app.worker.recorders import MAX_BUFFERED_EVENTS, DrawnViewRecorder, Recorder
from cogwire_app.worker.signal_recorder import SignalRecorder, estimate_event_count

BUSY_TIME_FRACTION = 0.08  # the views' budget in a run that has no idle time
IDLE_TIME_FRACTION = 0.3  # their budget otherwise
HIDDEN_PERIOD_SECONDS = 0.5  # a hidden view only needs its buffer drained
REPLAY_SLICE_SECONDS = 0.01  # bounds the latency of a command during a backfill
MAX_REPLAYED_SNAPSHOTS = 8  # bounds the duration of a backfill
FRAME_OVERHEAD_EVENTS = 12  # the memory that an empty frame takes, in scalar events


def _create_recorder(run: Run, subscription: Subscription) -> Recorder | None:
    """Return None if the run does not have the block or the port."""
    node, view = run.nodes.get(subscription.block), subscription.view
    if node is None:
        return None
    if isinstance(view, int):
        return DrawnViewRecorder(run, subscription, view)
    if view.port and view.port not in (*node.inputs, *node.outputs):
        return None
    if isinstance(view, Curves):
        return SignalRecorder(run, subscription, view)
    return EventRecorder(run, subscription, view)


class ViewScheduler:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.recorders: dict[int, Recorder] = {}  # by view id
        self.sampling_recorders: list[SignalRecorder] = []  # the caller must call their `sample_levels`
        self._due_times: dict[int, float] = {}
        self._report_recorders: dict[str, list[EventRecorder]] = {}  # by block

    @property
    def has_visible_view(self) -> bool:
        return any(recorder.subscription.is_visible for recorder in self.recorders.values())

    @property
    def incomplete_views(self) -> dict[int, Subscription]:
        """The subscriptions that need a backfill."""
        return {id: item.subscription for id, item in self.recorders.items() if item.is_incomplete}

    def set_subscriptions(self, subscriptions: Mapping[int, Subscription]) -> None:
        """Create and remove recorders. Call it after an edit too, which may have replaced blocks."""
        old_recorders, self.recorders, self._report_recorders = self.recorders, {}, {}
        for view_id, subscription in subscriptions.items():
            recorder, node = old_recorders.get(view_id), self._run.nodes.get(subscription.block)
            if recorder and recorder.subscription.view == subscription.view and recorder.node is node:
                del old_recorders[view_id]
                if recorder.subscription != subscription:
                    self._due_times.pop(view_id, None)
                recorder.subscription = subscription
            elif not (recorder := _create_recorder(self._run, subscription)):
                continue
            self.recorders[view_id] = recorder
            report_recorders = self._report_recorders.setdefault(subscription.block, [])
            if isinstance(recorder, EventRecorder) and not getattr(subscription.view, "port", ""):
                report_recorders.append(recorder)
        for recorder in old_recorders.values():
            recorder.remove_tap()

    def add_record(self, record: Record) -> bool:
        """Return whether the record's block has an open view, which then displays it."""
        recorders = self._report_recorders.get(record.block)
        for recorder in recorders or ():
            recorder.buffer.append(record)
        return recorders is not None

    def update_sampling(self, is_busy: bool) -> None:
        recorders = [recorder for recorder in self.recorders.values() if isinstance(recorder, SignalRecorder)]
        for recorder in recorders:
            recorder.update_sampling(is_busy)
        self.sampling_recorders = [recorder for recorder in recorders if recorder.is_sampling]

    def collect_data(self, is_idle: bool, is_busy: bool) -> dict[int, Any]:
        """Return the new data by view id. The more CPU time a view takes, the less often it is polled."""
        data, now, costs = {}, perf_counter(), {}
        for view_id, recorder in self.recorders.items():
            if is_idle or now >= self._due_times.get(view_id, 0):
                start = thread_time()
                if (new_data := recorder.collect_new()) is not None:
                    data[view_id], costs[view_id] = new_data, thread_time() - start
        time_fraction = BUSY_TIME_FRACTION if is_busy else IDLE_TIME_FRACTION
        for view_id, cost in costs.items():
            min_period = 0 if self.recorders[view_id].subscription.is_visible else HIDDEN_PERIOD_SECONDS
            capped_total = sum(min(cost, other) for other in costs.values())  # costlier views do not delay it
            self._due_times[view_id] = now + max(min_period, capped_total / time_fraction)
        return data

    def trim_buffers(self, keep_window: bool = False) -> None:
        for recorder in self.recorders.values():
            recorder.trim_buffer(keep_window)

    def replay_missed(self, history: History, is_cancelled: Callable[[], bool]) -> dict[int, Any]:
        """Replay the recent history, and return the data of the views that missed events."""
        subscriptions, end_time = self.incomplete_views, self._run.clock.earliest - 1
        self._set_incomplete(subscriptions, False)  # a replay that raises is not retried
        window = max(getattr(subscription.view, "window", 0) for subscription in subscriptions.values())
        last = history.find_restore_point(end_time, after_edits=False)
        first = min(history.find_restore_point(end_time - window), last - 1)
        first = max(first, last - MAX_REPLAYED_SNAPSHOTS, 0)
        edits = (index for index in range(first, last + 1) if history.restore_points[index].is_edit)
        with history.create_replay(max(edits, default=first)) as replay:
            views = ViewScheduler(replay)
            views.set_subscriptions(subscriptions)
            replay.on_record = views.add_record  # type: ignore[assignment]
            while replay.next_time is not None and replay.next_time <= end_time:
                with suppress(BlockFailure):
                    replay.advance(end_time, perf_counter() + REPLAY_SLICE_SECONDS)
                views.trim_buffers(keep_window=True)
                if is_cancelled():
                    self._set_incomplete(subscriptions, True)
                    return {}
            for view_id in views.recorders:
                self.recorders[view_id].collect_new()  # its buffer is part of the replay
            return {view_id: recorder.collect_window() for view_id, recorder in views.recorders.items()}

    def _set_incomplete(self, view_ids: Mapping[int, object], is_incomplete: bool) -> None:
        for view_id in view_ids:
            self.recorders[view_id].is_incomplete = is_incomplete


@contextmanager
def record_views(run: Run, subscriptions: Mapping[int, Subscription]) -> Iterator[dict[int, tuple[Any, Any]]]:
    """Record a headless run. On exit the yielded dict has each view's data, with and without a row limit."""
    views, report_record, event_count = ViewScheduler(run), run.on_record, 0

    def add_record(record: Record) -> None:
        views.add_record(record)
        report_record(record)

    def count_events(events: Events) -> None:  # no main loop trims the buffers between time steps
        nonlocal event_count
        event_count += FRAME_OVERHEAD_EVENTS
        event_count += estimate_event_count(events) if isinstance(events, dict) else len(events)
        if event_count > MAX_BUFFERED_EVENTS // 2:
            event_count = 0
            views.trim_buffers(keep_window=True)

    views.set_subscriptions(subscriptions)
    for block, view, *_ in subscriptions.values():
        if isinstance(view, Curves | Lines) and view.port:
            run.tap(block, view.port, count_events)
    results: dict[int, tuple[Any, Any]] = {}
    run.on_record = add_record
    try:
        yield results
    finally:
        run.on_record = report_record
    views.trim_buffers(keep_window=True)
    for view_id, recorder in views.recorders.items():
        data = all_rows = recorder.collect_window()
        if isinstance(recorder, DrawnViewRecorder) and isinstance(data, Table | Bars | Cloud):
            all_rows = recorder.draw_view(Query(limit=sys.maxsize))
        results[view_id] = data, all_rows
