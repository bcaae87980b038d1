"""Estimates the speed and offset at which observed events best match a pattern's, by a Hough transform.

Within a window of observed events, each pair of an observed and a stored event of one feature votes, at each
candidate speed, for the offset that aligns them. The best-supported lines are then refitted by least squares
over a window that grows until it covers all events.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

import numpy as np

from cogwire.patterns.settings import Floats, Timing

# These bound the time of one search; larger values miss fewer matches under heavy jitter.
MAX_VOTER_COUNT = 16  # observed events in a voting window
MAX_VOTE_COUNT = 400_000  # event pairs × speeds
MAX_CLUSTER_SIZE_COUNT = 3  # distinct cluster sizes tried, from the largest
MAX_CLUSTER_COUNT = 128  # clusters tried of each size
MAX_LINE_COUNT = 6  # candidate lines from each window
MAX_REFIT_COUNT = 4  # least-squares iterations for each line


class Fit(NamedTuple):
    """An observed time `t` corresponds to the pattern's time `offset + speed * t`."""

    speed: float
    offset: float
    matches: dict[int, int]  # observed event index, by the index of the pattern event that it matches
    weight: float  # the total weight of the matched pattern events
    error: float  # their mean squared time difference


class Track:
    """A pattern's events in order of time, indexed by feature."""

    def __init__(self, events: Sequence[tuple[float, str]]) -> None:
        self.times = [time for time, _ in events]
        self.indices: dict[str, list[int]] = {}
        for index, (_, feature) in enumerate(events):
            self.indices.setdefault(feature, []).append(index)
        self.onsets = {feature: [self.times[p] for p in indices] for feature, indices in self.indices.items()}
        gaps = sorted(b - a for onsets in self.onsets.values() for a, b in pairwise(onsets))
        self.spacing = gaps[len(gaps) // 4] if gaps else math.inf  # the lower quartile of repeat intervals


class _ObservedEvent(NamedTuple):
    number: int
    time: float
    feature: str


def find_best_fit(
    track: Track,
    weights: Sequence[float],
    events: Sequence[tuple[float, str]],
    timing: Timing,
    max_weight: float = math.inf,
) -> Fit:
    """Return the line that matches the most weight; ties go to the closest, then the earliest.

    The search ends early once a line reaches `max_weight`.
    """
    observed = [
        _ObservedEvent(number, *event) for number, event in enumerate(events) if event[1] in track.indices
    ]
    best = Fit(min(max(1.0, timing.speeds[0]), timing.speeds[1]), 0.0, {}, 0.0, 0.0)
    is_long = len(observed) > MAX_VOTER_COUNT
    for fit in _LineFitter(track, weights, observed, timing).generate_fits():
        if _rank_fit(fit, timing)[:2] > _rank_fit(best, timing)[:2]:
            best = fit
        is_complete = len(best.matches) == min(len(observed), len(weights))
        if best.weight >= max_weight or (
            is_complete and (is_long or best.error < (timing.tolerance / 8) ** 2)
        ):
            break
    return best


def _rank_fit(fit: Fit, timing: Timing) -> tuple[float, float, float]:
    """Return a sort key: weight, then error in eighths of the tolerance, then exact error."""
    return round(fit.weight, 9), -round(8 * math.sqrt(fit.error) / timing.tolerance), -fit.error


def _propose_lines(
    track: Track, voters: Sequence[_ObservedEvent], timing: Timing
) -> Iterator[tuple[float, float, float]]:
    """Yield the speeds and offsets with the most votes, and the error that the speed grid may add."""
    middle, span = (voters[0].time + voters[-1].time) / 2, voters[-1].time - voters[0].time
    stored = np.array([time for voter in voters for time in track.onsets[voter.feature]])
    observed = np.repeat(
        [voter.time - middle for voter in voters], [len(track.onsets[v.feature]) for v in voters]
    )
    slowest, fastest = timing.speeds
    # From one speed to the next, the outermost voter moves by half the tolerance.
    needed = math.ceil((fastest - slowest) * span / timing.tolerance) + 1
    count = min(needed, max(MAX_VOTE_COUNT // len(stored), 2))
    speeds = np.linspace(slowest, fastest, count) if span else np.array([1.0]).clip(slowest, fastest)
    slack = timing.tolerance / 4 * (needed / count - 1)

    offsets = np.full((count, len(stored) + 1), np.inf)  # the last column separates the speeds
    offsets[:, :-1] = stored - speeds[:, None] * observed
    offsets.sort()
    tried: list[tuple[float, float]] = []
    # In a wider cluster, a fast rhythm's events would vote twice, and for offsets between the beats.
    width = min(2.25 * timing.tolerance + 2 * slack, max(0.8 * track.spacing, timing.tolerance / 2))
    for index, centre in _find_clusters(offsets.ravel(), width, timing.tolerance):
        speed = speeds.item(index // offsets.shape[1])
        if all(
            abs(centre - at) + abs(speed - tried_speed) * span / 2 > timing.tolerance
            for tried_speed, at in tried
        ):
            yield speed, centre - speed * middle, slack
            tried.append((speed, centre))
            if len(tried) == MAX_LINE_COUNT:
                return


def _find_clusters(votes: Floats, width: float, tolerance: float) -> Iterator[tuple[int, float]]:
    """Yield the start index and centre of each cluster within `width`: largest first, then narrowest."""
    runs = [np.isfinite(votes).nonzero()[0]]  # start indices of clusters of 1, 2, 3 … votes
    while len(starts := runs[-1]) and len(runs) <= 2 * MAX_VOTER_COUNT:
        runs.append(starts[votes[starts + len(runs)] - votes[starts] <= width])
    for extent in range(len(runs) - 2, -1, -1)[:MAX_CLUSTER_SIZE_COUNT]:
        starts = runs[extent]
        lows, highs = votes[starts], votes[starts + extent]
        best = np.lexsort((lows, ((highs - lows) / tolerance).round(3)))[:MAX_CLUSTER_COUNT]
        yield from zip(starts[best].tolist(), ((lows[best] + highs[best]) / 2).tolist(), strict=True)


class _LineFitter:
    """Pairs observed and pattern events along a line, each at most once."""

    def __init__(
        self, track: Track, weights: Sequence[float], observed: Sequence[_ObservedEvent], timing: Timing
    ) -> None:
        self.track, self.weights, self.observed, self.timing = track, weights, observed, timing
        self.times = {event.number: event.time for event in observed}

    def generate_fits(self) -> Iterator[Fit]:
        if not (observed := self.observed):
            return
        # Try the end-to-end line first: in a periodic pattern, a window votes equally for every period.
        times, (slowest, fastest) = self.track.times, self.timing.speeds
        if (span := observed[-1].time - observed[0].time) and 0.75 < len(observed) / len(times) < 1.33:
            speed = min(max((times[-1] - times[0]) / span, slowest), fastest)
            yield self._refine_fit(self._pair_events(observed, speed, times[0] - speed * observed[0].time))
        spare = max(len(observed) - MAX_VOTER_COUNT, 0)
        for first in dict.fromkeys((spare // 2, 0, spare)):
            for line in _propose_lines(self.track, observed[first : first + MAX_VOTER_COUNT], self.timing):
                yield self._refine_fit(self._grow_fit(first, *line))

    def _grow_fit(self, first: int, speed: float, offset: float, slack: float) -> Fit:
        """Fit a line to the voters that begin at `first`, and then to a growing window around them."""
        observed, extent = self.observed, 0
        fit = self._pair_events(observed[first : first + MAX_VOTER_COUNT], speed, offset, slack)
        while first - extent > 0 or first + MAX_VOTER_COUNT + extent < len(observed):
            extent = 2 * extent + MAX_VOTER_COUNT // 2
            fit = self._pair_events(
                observed[max(first - extent, 0) : first + MAX_VOTER_COUNT + extent], *self._regress_line(fit)
            )
        return self._pair_events(observed, *self._regress_line(fit)) if slack else fit

    def _refine_fit(self, fit: Fit) -> Fit:
        for _ in range(MAX_REFIT_COUNT):
            better = self._pair_events(self.observed, *self._regress_line(fit))
            if _rank_fit(better, self.timing) <= _rank_fit(fit, self.timing):
                break
            fit = better
        return fit

    def _pair_events(
        self, observed: Sequence[_ObservedEvent], speed: float, offset: float, slack: float = 0.0
    ) -> Fit:
        matches, squares, tolerance = {}, 0.0, self.timing.tolerance + slack
        taken: dict[str, int] = {}  # the number of each feature's pattern events already passed
        for number, time, feature in observed:
            onsets, due = self.track.onsets[feature], offset + speed * time
            onset_index = bisect_left(onsets, due - tolerance, taken.get(feature, 0))
            if onset_index < len(onsets) and (gap := onsets[onset_index] - due) <= tolerance:
                matches[self.track.indices[feature][onset_index]] = number
                taken[feature] = onset_index + 1
                squares += gap * gap
        return Fit(
            speed,
            offset,
            matches,
            math.fsum(map(self.weights.__getitem__, matches)),
            squares / max(len(matches), 1),
        )

    def _regress_line(self, fit: Fit) -> tuple[float, float]:
        """Return the least-squares speed and offset through the matched events."""
        if not fit.matches:
            return fit.speed, fit.offset
        xs, ys = (
            [self.times[number] for number in fit.matches.values()],
            [self.track.times[p] for p in fit.matches],
        )
        mean_x, mean_y = math.fsum(xs) / len(xs), math.fsum(ys) / len(ys)
        xs = [x - mean_x for x in xs]
        variance = math.fsum(map(mul, xs, xs))
        slope = math.fsum(map(mul, xs, ys)) / variance if variance else 1.0
        speed = min(max(slope, self.timing.speeds[0]), self.timing.speeds[1])
        return speed, mean_y - speed * mean_x
