"""Records a port's levels for a plot: every event, or samples if the event rate is too high."""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np

from cogwire.runtime import Curves, Run
from cogwire.runtime.interface.events import Frame, compile_id_filter, is_on, largest, strength
from cogwire_app.worker.protocol import Samples, Subscription, compile_search
from cogwire_app.worker.recorders import MAX_BUFFERED_EVENTS, Recorder

MAX_SENT_IDS = 200  # per plot; bounds the size of an update
MAX_TRACKED_IDS = 10 * MAX_SENT_IDS  # bounds memory where ids never recur
MAX_BUFFERED_FRAMES = 100_000
MAX_FRAMES_PER_SECOND = 5000  # more would slow a busy run down; 100 events count as one more frame
BYTES_PER_EVENT = 64  # converts the size of an array level to an event count


def estimate_event_count(frame: Frame) -> int:
    """Return the memory that `frame` takes, in scalar events. All levels are assumed to be like the first."""
    return len(frame) * (1 + int(getattr(next(iter(frame.values()), 0), "nbytes", 0)) // BYTES_PER_EVENT)


class SignalRecorder(Recorder):
    def __init__(self, run: Run, subscription: Subscription, view: Curves) -> None:
        super().__init__(run, subscription)
        self.is_sampling = False
        self.is_incomplete = run.clock.earliest > 0
        self._view = view
        self._is_declared, self._search = compile_id_filter(view.ids), subscription.query.search
        self._times: list[int] = []
        self._frames: list[Frame] = []
        self._start_time, self._prior_levels = run.clock.earliest, self._read_levels()  # before `_frames`
        self._releases: dict[str, float] = {}  # a 0 for each id whose last sent level was not 0
        self._is_exact, self._has_dropped_ids, self._collect_time = True, False, perf_counter()
        self._reference: object = ()  # differs from any reference, so that the first one is sent
        self._install_tap()

    def _install_tap(self) -> None:
        append_time, append_frame, clock = self._times.append, self._frames.append, self.run.clock

        def record_frame(frame: Any) -> None:
            append_time(clock.now)
            append_frame(frame)

        self.remove_tap = self.run.tap(self.node.name, self._view.port, record_frame)

    def _read_levels(self) -> dict[str, Any]:
        if outlet := self.node.outputs.get(self._view.port):
            return outlet.levels.copy()
        links = [channel.levels for channel in self.node.inputs[self._view.port].channels]
        if len(links) == 1:
            return links[0].copy()
        return {id: largest(link.get(id, 0.0) for link in links) for levels in links for id in levels}

    def _estimate_frame_size(self) -> int:
        sizes = list(map(estimate_event_count, self._frames[:: len(self._frames) // 8 + 1]))
        return max(sum(sizes) // max(len(sizes), 1), 1)

    def update_sampling(self, is_busy: bool) -> None:
        """Switch to sampling if recording every event would slow a busy run down, and back afterwards."""
        if self.is_sampling and not is_busy:
            self.remove_tap()
            self._install_tap()
            self.is_sampling = False
            self._drop_buffer()
        elif is_busy and not self.is_sampling and len(self._frames) > 2:
            seconds = max(perf_counter() - self._collect_time, 0.02)
            if len(self._frames) * (1 + self._estimate_frame_size() / 100) > MAX_FRAMES_PER_SECOND * seconds:
                self.remove_tap()
                self.remove_tap = lambda: None
                if (outlet := self.node.outputs.get(self._view.port)) and not outlet.linked:
                    # A block may skip an output that has no listener.
                    self.remove_tap = self.run.tap(self.node.name, self._view.port, lambda _: None)
                self.is_sampling = True
                self._drop_buffer()

    def sample_levels(self) -> None:
        self._times.append(self.run.now)
        self._frames.append(self._read_levels())

    def _drop_buffer(self) -> None:
        """Replace the buffered frames by the current levels."""
        self._times[:], self._frames[:] = [self.run.now], [self._releases | self._read_levels()]
        self._prior_levels, self._is_exact, self.is_incomplete = {}, False, True

    def trim_buffer(self, keep_window: bool = False) -> None:
        times, frames = self._times, self._frames
        if len(frames) < 8:
            return
        capacity = max(min(MAX_BUFFERED_EVENTS // self._estimate_frame_size(), MAX_BUFFERED_FRAMES), 2)
        excess = max(len(frames) - capacity, 0)
        if not keep_window:
            if excess:
                self._drop_buffer()
        elif excess := bisect_left(times, max(times[excess], times[-1] - self._view.window)):
            for frame in frames[:excess]:
                self._prior_levels.update(frame)
            if len(self._prior_levels) > MAX_TRACKED_IDS:
                self._prior_levels = {id: level for id, level in self._prior_levels.items() if is_on(level)}
            self._start_time = times[excess - 1] + 1
            del times[:excess], frames[:excess]

    def handle_rewind(self) -> None:
        del self._times[:], self._frames[:]
        self._prior_levels, self._releases = {}, dict.fromkeys(self._read_levels(), 0.0)
        self.is_incomplete = True

    def collect_new(self) -> Samples | None:
        self.is_incomplete |= self._has_dropped_ids and self._search != self.subscription.query.search
        self._search, reference = self.subscription.query.search, self._collect_reference()
        times, frames, is_exact = self._times[:], self._frames[:], self._is_exact and not self.is_sampling
        if self._prior_levels:  # the levels when the view was opened
            times, frames = [max(self._start_time - 1, 0), *times], [self._prior_levels, *frames]
        if self.is_sampling:  # an id that is absent from a sample has level 0
            zeros = self._releases | dict.fromkeys(chain.from_iterable(frames), 0.0)
            frames = [frame if len(frame) == len(zeros) else {**zeros, **frame} for frame in frames]
        del self._times[:], self._frames[:]
        self._prior_levels, self._is_exact, self._collect_time = {}, True, perf_counter()
        if not frames and reference is None:
            return None
        return Samples(*self._build_series(times, frames), is_exact, reference=reference)

    def collect_window(self) -> Samples:
        series, count = self._build_series(self._times, self._frames)
        ids, _ = self._select_ids([self._prior_levels])
        levels = {id: strength(self._prior_levels[id]) for id in ids if id in series or count <= MAX_SENT_IDS}
        return Samples(series, count, True, self._start_time, levels, self._collect_reference() or None)

    def _collect_reference(self) -> Any:
        """Return the block's reference points, or None if they are unchanged."""
        views = (view for view in self.node.block.views() if isinstance(view, Curves) and view == self._view)
        reference = next((view.reference for view in views), None) or None
        if reference is self._reference:
            return None
        self._reference = reference
        return {id: np.array(points, float).reshape(-1, 2) for id, points in (reference or {}).items()}

    def _select_ids(self, frames: list[Frame]) -> tuple[list[str], int]:
        """Return the ids to send, and the number of candidates."""
        ids = list(dict.fromkeys(chain.from_iterable(frames)))
        if self._view.ids:
            ids = list(filter(self._is_declared, ids))
        if len(ids) <= MAX_SENT_IDS:
            return ids, len(ids)
        self._has_dropped_ids = True
        peaks = dict.fromkeys(filter(compile_search(self._search), ids) if self._search else ids, 0.0)
        for frame in frames:
            for id, level in frame.items():
                magnitude = abs(level if level.__class__ is float else strength(level))
                if magnitude > peaks.get(id, math.inf):
                    peaks[id] = magnitude
        return heapq.nlargest(MAX_SENT_IDS, peaks, key=peaks.__getitem__), len(ids)

    def _build_series(self, times: list[int], frames: list[Frame]) -> tuple[dict[str, Any], int]:
        ids, count = self._select_ids(frames)
        series = _transpose_frames(ids, times, frames) if ids else {}
        if count > MAX_SENT_IDS:  # NaN ends a curve that is no longer sent
            ended = [id for id in self._releases if id not in series and any(id in frame for frame in frames)]
            series |= dict.fromkeys(ended, (np.array(times[:1]), np.array([math.nan])))
        for id, (_, values) in series.items():
            if abs(values[-1]) > 0:
                self._releases[id] = 0.0
            else:
                self._releases.pop(id, None)
        while len(self._releases) > MAX_TRACKED_IDS:
            del self._releases[next(iter(self._releases))]
        return series, count


def _transpose_frames(ids: list[str], times: list[int], frames: list[Frame]) -> dict[str, Any]:
    """Return an array of times and an array of values for each of `ids`."""
    id_set = set(ids)
    if all(len(frame) == len(ids) for frame in frames) and id_set == frames[0].keys():
        with suppress(KeyError, ValueError):  # fast path: each frame has a scalar for each id
            values = np.array([[frame[id] for id in ids] for frame in frames], float)
            if values.ndim == 2:
                time_array = np.array(times)
                return {id: (time_array, column) for id, column in zip(ids, values.T.copy(), strict=True)}
    points: dict[str, list[float]] = defaultdict(list)
    for time, frame in zip(times, frames, strict=True):
        for id in frame if len(frame) <= len(ids) else filter(frame.__contains__, ids):
            if id in id_set:
                points[id] += time, strength(frame[id])
    return {id: (np.array(flat[::2], np.int64), np.array(flat[1::2], float)) for id, flat in points.items()}
