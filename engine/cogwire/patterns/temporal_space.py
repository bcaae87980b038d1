"""Patterns of several features with their relative timing."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cogwire.errors import InputError
from cogwire.patterns.pattern_space import LearningResult, PatternSpace, normalize_weights, swap_remove
from cogwire.patterns.settings import Floats, Indices, Learning, Timing
from cogwire.patterns.sparse_matrix import SparseMatrix, encode_multiset
from cogwire.patterns.tempo_estimation import Fit, Track, find_best_fit
from cogwire.patterns.top_k import search_bounded

MAX_TIME_MS = 1e16  # beyond it, a float no longer resolves one millisecond
DEFAULT_TIMING = Timing()
DEFAULT_LEARNING = Learning()


class Event(NamedTuple):
    """A feature's onset. Only time and feature are matched; level and duration are used in playback."""

    time: float
    feature: str
    level: float = 1.0
    duration: float = 0.0
    weight: float = 1.0


class _Pattern:
    def __init__(self, events: Iterable[Event]) -> None:
        ordered = _sort_by_time(events)
        self.events = [event._replace(time=event.time - ordered[0].time) for event in ordered]
        self.track = Track([(event.time, event.feature) for event in self.events])
        self.weights = [event.weight for event in ordered]
        self.total = math.fsum(self.weights)

    def fit_events(
        self, observed: Sequence[Event], timing: Timing, weighted: bool, max_weight: float = math.inf
    ) -> Fit:
        weights = self.weights if weighted else [1.0] * len(self.events)
        return find_best_fit(
            self.track, weights, [(event.time, event.feature) for event in observed], timing, max_weight
        )


class TemporalSpace(PatternSpace):
    """Each pattern is a list of weighted events, timed in ms from its first.

    >>> space = TemporalSpace()
    >>> space.store("knock", [Event(0, "tap"), Event(200, "tap"), Event(800, "thud")])
    >>> space.match([Event(5000, "tap"), Event(5100, "tap"), Event(5400, "thud")])
    {'knock': 1.0}
    """

    kind = "temporal"

    def __init__(self) -> None:
        super().__init__()
        self._patterns: list[_Pattern] = []
        self._bags = SparseMatrix()

    def list_features(self, name: str) -> list[str]:
        return [event.feature for event in self._patterns[self._get_row(name)].events]

    def list_events(self, name: str) -> list[Event]:
        return list(self._patterns[self._get_row(name)].events)

    def store(self, name: str, events: Sequence[Event]) -> None:
        """Add a pattern, or replace the one of this name."""
        _validate_events(name, events)
        self._write_row(self._get_or_add_row(name), events)

    def match(
        self, events: Sequence[Event], timing: Timing = DEFAULT_TIMING, top: int = 10
    ) -> dict[str, float]:
        """Return the best scores of a complete input: the weighted fraction of pattern events matched.

        Of equal scores, the pattern with more weight comes first, since it accounts for more of the input.
        """
        matches = self._search_patterns(_sort_by_time(events), timing, timing.exclusive, top)
        return self._name_scores(
            sorted(matches, key=lambda match: (-match[1], -self._patterns[match[0]].total))
        )

    def match_recent(
        self, window: Sequence[Event], timing: Timing = DEFAULT_TIMING, top: int = 10
    ) -> dict[str, float]:
        """Return the best scores of an input's latest events: the fraction of them that a pattern matches."""
        if not (observed := _sort_by_time(window)):
            return {}
        shared = self._count_shared_events(observed)

        def score_rows(rows: Indices) -> Floats:
            match_counts = [
                len(self._patterns[row].fit_events(observed, timing, False, shared[row]).matches)
                for row in rows
            ]
            return np.array(np.divide(match_counts, len(observed)))

        return self._name_scores(search_bounded(shared / len(observed), score_rows, top, top))

    def fit(self, name: str, events: Sequence[Event], timing: Timing = DEFAULT_TIMING) -> Fit:
        """Return the speed and offset at which `events` best match the pattern, and the matched pairs."""
        return self._patterns[self._get_row(name)].fit_events(_sort_by_time(events), timing, weighted=True)

    def continuation(
        self, name: str, window: Sequence[Event], timing: Timing = DEFAULT_TIMING
    ) -> list[Event]:
        """Return the pattern's events that follow `window`, on its clock and at its speed."""
        pattern, observed = self._patterns[self._get_row(name)], _sort_by_time(window)
        fit = pattern.fit_events(observed, timing, weighted=False)
        if not fit.matches:
            return []
        now = fit.offset + fit.speed * observed[-1].time
        return [
            event._replace(time=(event.time - fit.offset) / fit.speed, duration=event.duration / fit.speed)
            for position, event in enumerate(pattern.events)
            if position not in fit.matches and event.time > now
        ]

    def learn(
        self,
        events: Sequence[Event],
        timing: Timing = DEFAULT_TIMING,
        learning: Learning = DEFAULT_LEARNING,
        *,
        name: str | None = None,
        top: int = 1,
    ) -> LearningResult:
        """Move the nearest pattern towards `events`, or create one if no score exceeds the novelty.

        The match is exclusive, or a short pattern would win every long input that contains it. With a
        `name`, that pattern is trained at the full rate, regardless of the scores.
        """
        observed = _sort_by_time(events)
        scores = self.match(observed, timing, top)
        nearest = (
            {name: 1.0}
            if name
            else self._name_scores(self._search_patterns(observed, timing, True, 1, learning.novelty))
        )
        winner, score = next(iter(nearest.items()), (None, 0.0))
        if observed and winner is not None and winner in self:
            if rate := self._count_example(winner, learning):
                self._update_pattern(winner, observed, timing, rate * score)
            return LearningResult(winner, False, scores)
        if len(observed) < max(learning.min_size, 1):
            return LearningResult(None, False, scores)
        result = self._create_pattern(name, learning, scores, top)
        self._write_row(len(self) - 1, [event._replace(weight=1.0) for event in observed])
        return result

    def _count_shared_events(self, observed: Sequence[Event]) -> Floats:
        """Return how many of the events each pattern could match if timing were ignored."""
        return self._bags.compute_dot(encode_multiset(event.feature for event in observed), all_ones=True)

    def _search_patterns(
        self, observed: Sequence[Event], timing: Timing, exclusive: bool, top: int, above: float = 0.0
    ) -> list[tuple[int, float]]:
        shared, totals = (
            self._count_shared_events(observed),
            np.array([pattern.total for pattern in self._patterns]),
        )

        def score_row(row: int) -> float:
            fit = self._patterns[row].fit_events(observed, timing, True, shared[row])
            return fit.weight / (self._patterns[row].total + exclusive * (len(observed) - len(fit.matches)))

        bounds = np.minimum(shared, totals) / (totals + exclusive * (len(observed) - shared))
        return search_bounded(
            bounds, lambda rows: np.array(list(map(score_row, rows.tolist()))), top, top, above
        )

    def _update_pattern(self, name: str, observed: Sequence[Event], timing: Timing, step: float) -> None:
        events, fit = self.list_events(name), self.fit(name, observed, timing)
        offset = fit.offset if fit.matches else -fit.speed * observed[0].time
        positions = {event: position for position, event in fit.matches.items()}
        for index, (time, feature, level, duration, _) in enumerate(observed):
            new = Event(offset + fit.speed * time, feature, level, fit.speed * duration, step)
            if index in positions:
                events[positions[index]] = _blend_events(events[positions[index]], new)
            else:
                events.append(new)
        weights = normalize_weights({position: event.weight for position, event in enumerate(events)})
        self._write_row(
            self._rows[name], [events[position]._replace(weight=w) for position, w in weights.items()]
        )

    def _write_row(self, row: int, events: Sequence[Event]) -> None:
        self._patterns[row : row + 1] = [_Pattern(events)]
        self._bags.set_row(row, encode_multiset(event.feature for event in events))

    def _remove_content(self, row: int) -> None:
        swap_remove(self._patterns, row)
        self._bags.remove_row(row)

    def _export_content(self) -> dict[str, Any]:
        return {"events": [[list(event) for event in pattern.events] for pattern in self._patterns]}

    def _restore_content(self, state: Any) -> None:
        patterns = [list(map(Event._make, events)) for events in state.events]
        for name, events in zip(state.names, patterns, strict=True):
            _validate_events(name, events)
        self._patterns, self._bags = [], SparseMatrix()
        for row, events in enumerate(patterns):
            self._write_row(row, events)


def _validate_events(name: str, events: Sequence[Event]) -> None:
    if not events:
        raise InputError(f"pattern {name!r} must have at least one event, got none")
    for event in events:
        is_finite = abs(event.time) + abs(event.duration) < MAX_TIME_MS and not math.isnan(event.level)
        if not (isinstance(event.feature, str) and is_finite and 0 < event.weight <= 1):
            raise InputError(f"pattern {name!r} needs finite times and weights in (0, 1], got {event!r:.120}")


def _sort_by_time(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: event.time)


def _blend_events(old: Event, new: Event) -> Event:
    """Return the weighted mean of two events, with the sum of their weights."""
    weight = old.weight + new.weight
    fraction = new.weight / weight
    return Event(
        old.time + fraction * (new.time - old.time),
        old.feature,
        old.level + fraction * (new.level - old.level),
        old.duration + fraction * (new.duration - old.duration),
        weight,
    )
