"""Patterns of features that are active together."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from cogwire.errors import InputError
from cogwire.patterns.pattern_space import LearningResult, PatternSpace, normalize_weights
from cogwire.patterns.settings import Floats, Indices, Learning, Matching
from cogwire.patterns.sparse_matrix import SparseMatrix
from cogwire.patterns.top_k import select_top_rows

Levels = Mapping[str, float]

DEFAULT_MATCHING = Matching()
DEFAULT_LEARNING = Learning()


class Contribution(NamedTuple):
    """One feature's part of a match. The `share` values add up to the raw match, before the curve."""

    feature: str
    weight: float
    level: float
    share: float


class SetSpace(PatternSpace):
    """Each pattern is a set of weighted features.

    >>> space = SetSpace()
    >>> space.learn({"fur": 1, "barks": 1}, name="dog").created
    True
    >>> space.match({"fur": 1})
    {'dog': 0.5}
    """

    kind = "set"

    def __init__(self) -> None:
        super().__init__()
        self._weights = SparseMatrix()
        self._expected: SparseMatrix | None = None  # same layout as the weights; None while every level is 1
        self._totals = np.empty(16)

    def list_features(self, name: str) -> list[str]:
        return list(self.get_weights(name))

    def get_weights(self, name: str) -> dict[str, float]:
        return self._weights.get_row(self._get_row(name))

    def get_all_features(self) -> Collection[str]:
        """Return the features of all patterns, in no fixed order."""
        return self._weights.get_features()

    def get_feature_column(self, feature: str) -> tuple[Indices, Floats]:
        """Return the rows of the patterns that have `feature`, and its weight in each."""
        return self._weights.list_entries({feature: 1.0})[:2]

    def get_expected_levels(self, name: str) -> dict[str, float]:
        """Return each feature's expected level, which is 1 unless it was learned with a spread."""
        row = self._get_row(name)
        return (
            self._expected.get_row(row) if self._expected else dict.fromkeys(self._weights.get_row(row), 1.0)
        )

    def store(self, name: str, weights: Levels, expected: Levels | None = None) -> None:
        """Add a pattern, or replace the one of this name, with exactly these weights."""
        if not weights or not all(0 < weight < math.inf for weight in weights.values()):
            raise InputError(f"pattern {name!r} needs features with finite weights > 0, got {weights!r:.80}")
        self._write_row(self._get_or_add_row(name), weights, expected)

    def scores(self, levels: Levels, matching: Matching = DEFAULT_MATCHING) -> Floats:
        """Return every pattern's score, from 0 to 1, in the order of `names`."""
        return self._compute_scores(*_select_active(levels, matching), matching)

    def match(
        self,
        levels: Levels,
        matching: Matching = DEFAULT_MATCHING,
        top: int = 100,
        expect: Levels | None = None,
        feedback: float = 0.25,
    ) -> dict[str, float]:
        """Return the `top` scores above 0, best first.

        `expect` gives expectations of patterns, up to 1. Each score is then multiplied by
        1 - `feedback` × (the largest expectation - the pattern's own).
        """
        scores = self.scores(levels, matching)
        if expect:
            expectations = np.zeros(len(self))
            for name in filter(self.__contains__, expect):
                expectations[self._rows[name]] = min(max(expect[name], 0.0), 1.0)
            scores *= 1 - feedback * (expectations.max(initial=0.0) - expectations)
        return self._select_top(scores, top)

    def learn(
        self,
        levels: Levels,
        matching: Matching = DEFAULT_MATCHING,
        learning: Learning = DEFAULT_LEARNING,
        *,
        name: str | None = None,
        top: int = 1,
    ) -> LearningResult:
        """Move the best pattern towards `levels`, or create one if no score exceeds the novelty.

        With a `name`, that pattern is trained at the full rate, regardless of the scores.
        """
        levels, all_ones = _select_active(levels, matching)
        scores = self._select_top(self._compute_scores(levels, all_ones, matching), top)
        winner, score = (name, 1.0) if name else next(iter(scores.items()), (None, 0.0))
        if levels and winner in self._rows and (name or score > learning.novelty):
            assert winner is not None
            if rate := self._count_example(winner, learning):
                self._update_pattern(winner, levels, rate * score, matching)
            return LearningResult(winner, False, scores)
        if len(levels) < max(learning.min_size, 1):
            return LearningResult(None, False, scores)
        result = self._create_pattern(name, learning, scores, top)
        if matching.spread:
            self._write_row(len(self) - 1, dict.fromkeys(levels, 1.0), levels)
        else:
            self._write_row(len(self) - 1, levels if all_ones else normalize_weights(levels), None)
        return result

    def reify(self, activations: Levels) -> dict[str, float]:
        """Return the active patterns' features, each at its largest activation × weight × expected level."""
        features: dict[str, float] = {}
        for name, activation in activations.items():
            if activation > 0 and (row := self._rows.get(name)) is not None:
                expected = self._expected.get_row(row) if self._expected else {}
                for feature, weight in self._weights.get_row(row).items():
                    level = activation * weight * expected.get(feature, 1.0)
                    if feature not in features or level > features[feature]:
                        features[feature] = level
        return features

    def explain(self, name: str, levels: Levels, matching: Matching = DEFAULT_MATCHING) -> list[Contribution]:
        """Return the contribution of each feature of the pattern or of `levels`, largest first."""
        levels, weights, expected = (
            _select_active(levels, matching)[0],
            self.get_weights(name),
            self.get_expected_levels(name),
        )
        products = {
            feature: weight * float(_compute_evidence(levels[feature], expected[feature], matching))
            for feature, weight in weights.items()
            if feature in levels
        }
        divisor = math.fsum(weights.values())
        if matching.mode == "exclusive":
            divisor += math.fsum(abs(level) for feature, level in levels.items() if feature not in weights)
        elif matching.mode == "synonym" and products:
            products, divisor = dict([max(products.items(), key=lambda item: item[1])]), 1.0
        contributions = [
            Contribution(
                feature,
                weights.get(feature, 0.0),
                levels.get(feature, 0.0),
                products.get(feature, 0.0) / divisor,
            )
            for feature in {**weights, **levels}
        ]
        return sorted(contributions, key=lambda share: (-share.share, -share.weight))

    def _compute_scores(self, levels: Levels, all_ones: bool, matching: Matching) -> Floats:
        count = len(self._names)
        if matching.spread or matching.mode == "synonym":
            rows, weights, input_levels = self._weights.list_entries(levels)
            expected = self._expected.list_entries(levels)[1] if self._expected and matching.spread else 1.0
            raw = np.zeros(count)
            combine = np.maximum if matching.mode == "synonym" else np.add
            combine.at(raw, rows, weights * _compute_evidence(input_levels, expected, matching))
        else:
            raw = self._weights.compute_dot(levels, all_ones)
        if matching.mode == "inclusive":
            raw /= self._totals[:count]
        elif matching.mode == "exclusive":
            sizes = {feature: abs(level) for feature, level in levels.items()}
            raw /= self._totals[:count] + (
                sum(sizes.values()) - self._weights.compute_overlap(sizes, all_ones)
            )
        return matching.apply_curve(raw)

    def _select_top(self, scores: Floats, top: int) -> dict[str, float]:
        if top == 1 and len(scores):
            row = scores.argmax()
            return {self._names[row]: score} if (score := scores.item(row)) else {}
        rows = select_top_rows(scores, top)
        return dict(zip(map(self._names.__getitem__, rows.tolist()), scores[rows].tolist(), strict=True))

    def _update_pattern(self, name: str, levels: Levels, step: float, matching: Matching) -> None:
        row = self._rows[name]
        expected = self.get_expected_levels(name) if matching.spread or self._expected else None
        if expected and matching.spread:
            weights = self._weights.get_row(row)
            for feature, level in levels.items():  # a running mean, weighted by the learning steps
                mean = expected.get(feature, level)
                expected[feature] = mean + (level - mean) * step / (weights.get(feature, 0.0) + step)
            levels = dict.fromkeys(levels, 1.0)
        self._weights.blend_row(row, levels, step)
        self._sync_row(row, expected)

    def _write_row(self, row: int, weights: Levels, expected: Levels | None) -> None:
        self._weights.set_row(row, weights)
        self._sync_row(row, expected)

    def _sync_row(self, row: int, expected: Levels | None) -> None:
        """Update a row's total and its expected levels after its weights have changed."""
        if self._expected is None and expected and not _are_all_ones(expected):
            self._expected = SparseMatrix()
            for other in range(len(self._weights)):
                self._expected.set_row(other, dict.fromkeys(self._weights.get_row(other), 1.0))
        if self._expected is not None:
            levels = expected or {}
            self._expected.set_row(
                row, {feature: levels.get(feature, 1.0) for feature in self._weights.get_row(row)}
            )
        if row == len(self._totals):
            self._totals = np.resize(self._totals, 2 * row)
        self._totals[row] = self._weights.sum_row(row)

    def _remove_content(self, row: int) -> None:
        self._totals[row] = self._totals[len(self) - 1]
        self._weights.remove_row(row)
        if self._expected:
            self._expected.remove_row(row)

    def _export_content(self) -> dict[str, Any]:
        return {
            "weights": self._weights.export_state(),
            "expected": self._expected.export_state() if self._expected else None,
        }

    def _restore_content(self, state: Any) -> None:
        self._weights = weights = SparseMatrix(state.weights.iterate_rows())
        self._expected = SparseMatrix(state.expected.iterate_rows()) if state.expected else None
        self._totals = np.array([*map(weights.sum_row, range(len(weights))), 0.0])


def _are_all_ones(levels: Levels) -> bool:
    return list(levels.values()).count(1.0) == len(levels)


def _select_active(levels: Levels, matching: Matching) -> tuple[Levels, bool]:
    """Return the levels that count (positive, or with a spread non-zero), and whether all are 1."""
    if _are_all_ones(levels):
        return levels, True
    minimum = -math.inf if matching.spread else 0.0
    return {
        feature: level for feature, level in levels.items() if level and minimum < level < math.inf
    }, False


def _compute_evidence(level: Any, expected: Any, matching: Matching) -> Any:
    """Return the evidence that a level, or an array of levels, gives for its feature."""
    return np.exp(-np.square((level - expected) / matching.spread)) if matching.spread else level
