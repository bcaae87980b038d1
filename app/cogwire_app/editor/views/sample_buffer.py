"""The samples that a plot has received, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from cogwire_app.worker.protocol import Samples

# These limits bound a plot's memory. Beyond a point limit, the older half of a trace is downsampled.
MAX_TRACES = 400
MAX_POINTS_PER_PLOT = 1_000_000
MAX_POINTS_PER_TRACE = 100_000


class Trace:
    """One id's events, in time order."""

    def __init__(self) -> None:
        self._points = np.empty((2, 16))
        self.count = 0

    @property
    def times(self) -> Any:
        return self._points[0, : self.count]

    @property
    def values(self) -> Any:
        return self._points[1, : self.count]

    def add_points(self, times: Any, values: Any) -> None:
        end = self.count + len(times)
        if end > self._points.shape[1]:
            self._points = np.concatenate([self._points[:, : self.count], np.empty((2, end))], axis=1)
        self._points[0, self.count : end], self._points[1, self.count : end] = times, values
        self.count = end

    def truncate_from(self, time: float) -> None:
        self.count = int(self.times.searchsorted(time))

    def downsample_older_half(self) -> float:
        """Return the time from which the trace is still exact."""
        half, (times, values) = self.count // 2, self._points[:, : self.count].copy()
        self.count = 0
        self.add_points(*downsample_points(times[:half], values[:half], half // 16 + 1))
        self.add_points(times[half:], values[half:])
        return float(times[half])

    def get_level(self, time: float) -> float:
        index = int(self.times.searchsorted(time, "right"))
        return float(self.values[index - 1]) if index else 0.0

    def get_points(self, start: float, end: float) -> tuple[Any, Any]:
        """Return the times and values up to `end`, from the event that set the level at `start`."""
        first, last = self.times.searchsorted((start, end), "right")
        return self.times[max(first - 1, 0) : last], self.values[max(first - 1, 0) : last]

    def get_priority(self) -> tuple[bool, float, float]:
        """Return a sort key that is lowest for the trace that has been at level 0 for the longest time."""
        if not self.count:
            return False, 0, 0
        level = abs(float(np.nan_to_num(self.values[-1])))
        return level > 0, self.times[-1], level


def downsample_points(times: Any, values: Any, bin_count: int) -> tuple[Any, Any]:
    """Return the minimum, maximum and last value of each of `bin_count` time bins."""
    if len(times) <= 3 * bin_count:
        return times, values
    firsts = np.unique(times.searchsorted(np.linspace(times[1], times[-1], bin_count, endpoint=False)))
    lasts = np.append(firsts[1:], len(times)) - 1
    bin_values = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts), values[lasts]
    bin_times = np.column_stack([times[firsts], times[firsts], times[lasts]]).ravel()
    return np.append(times[0], bin_times), np.append(values[0], np.column_stack(bin_values).ravel())


class SampleBuffer:
    """The run's traces by id. After a rewind, `old_traces` holds those from before it."""

    def __init__(self) -> None:
        self.traces: dict[str, Trace] = defaultdict(Trace)
        self.old_traces: dict[str, Trace] = {}
        self.last_time = self.old_last_time = self.id_count = 0
        self.reference: Mapping[str, Any] = {}  # rows of a time and a value
        self._exact_from = 0.0  # events before this time may be missing
        self._has_advanced = True  # since the last rewind

    def add_samples(self, samples: Samples) -> None:
        if samples.reference is not None:
            self.reference = samples.reference
        if samples.since is None:
            self._has_advanced |= bool(samples.series)
        else:
            self._truncate_traces(samples.since, samples.initial_levels)
        for id, (times, values) in samples.series.items():
            self.traces[id].add_points(times, values)
            self.last_time = max(self.last_time, int(times[-1]))
        self.id_count = max(self.id_count, samples.id_count, len(self.traces))
        if not samples.is_exact:
            self._exact_from = self.last_time + 1
        if len(self.traces) > MAX_TRACES:
            ranked_ids = sorted(self.traces, key=lambda id: self.traces[id].get_priority(), reverse=True)
            for id in ranked_ids[MAX_TRACES * 3 // 4 :]:
                del self.traces[id]
        max_count = min(MAX_POINTS_PER_PLOT // (len(self.traces) or 1), MAX_POINTS_PER_TRACE)
        for trace in self.traces.values():
            while trace.count > max_count:
                self._exact_from = max(self._exact_from, trace.downsample_older_half())

    def _truncate_traces(self, time: int, levels: Mapping[str, float]) -> None:
        """Remove the points from `time` on, and end each trace at its entry in `levels`."""
        self._exact_from = min(self._exact_from, time)
        self.traces |= {id: Trace() for id, level in levels.items() if level and id not in self.traces}
        for id, trace in self.traces.items():
            trace.truncate_from(time)
            if abs(trace.get_level(time) - levels.get(id, 0.0)) > 0:
                trace.add_points([time - 1], [levels.get(id, 0.0)])
        last_times = (int(trace.times[-1]) for trace in self.traces.values() if trace.count)
        self.last_time = max(last_times, default=0)

    def rewind_to(self, time: int) -> None:
        if self._has_advanced:
            self.old_traces, self.old_last_time, self._has_advanced = self.traces, self.last_time, False
        self.traces, self.last_time = deepcopy(self.old_traces), min(self.old_last_time, time)
        for trace in self.traces.values():
            trace.truncate_from(time + 1)

    def clear_old_traces(self) -> None:
        self.old_traces, self.old_last_time, self._has_advanced = {}, 0, True

    @property
    def exact_start_time(self) -> float:
        """The time before which events are missing, or 0."""
        start_times = (trace.times[0] for trace in self.traces.values() if trace.count)
        return self._exact_from if self._exact_from > min(start_times, default=0) else 0

    def list_events(self, ids: Iterable[str], start: float, end: float) -> list[tuple[int, str, float]]:
        events = []
        for id in ids:
            points = np.column_stack(self.traces[id].get_points(start - 1, end)).tolist()
            events += [(int(time), id, value) for time, value in points if time >= start]
        return sorted(events, key=lambda event: event[0])
