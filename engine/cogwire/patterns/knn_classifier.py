"""Weighted k-nearest-neighbour classification over a set space."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cogwire.patterns.set_space import SetSpace
from cogwire.patterns.settings import Matching
from cogwire.patterns.top_k import select_top_rows

LABEL_PRIOR_PSEUDOCOUNT = 5.0  # in training examples; it limits the relevance of rare features
MIN_FEATURE_WEIGHT = 0.1  # a feature that is irrelevant alone may be relevant together with others
_EXCLUSIVE_MATCHING = Matching("exclusive")


class Neighbour(NamedTuple):
    pattern: str
    label: str
    fraction: float


class KnnClassifier:
    """Classifies by the patterns that have a label, which is a feature whose name starts with `prefix`.

    >>> space = SetSpace()
    >>> space.store("rex", {"fur": 1, "barks": 1, "is dog": 1})
    >>> space.store("tom", {"fur": 1, "purrs": 1, "is cat": 1})
    >>> KnnClassifier(space, "is ").find_neighbours({"fur": 1, "barks": 1})[0].label
    'dog'
    """

    def __init__(self, space: SetSpace, prefix: str) -> None:
        self._space, self._prefix = space, prefix
        self._revision = -1
        self._labels: list[str] = []

    @property
    def labels(self) -> list[str]:
        self._sync_with_space()
        return self._labels

    def compute_relevance(self, feature: str) -> float:
        """Return the total variation distance between the label distributions with and without `feature`."""
        self._sync_with_space()
        if feature not in self._relevance:
            rows, weights = self._space.get_feature_column(feature)
            if not len(rows):
                return 0.0  # not cached, since unknown features are unbounded in number
            counts = np.bincount(
                self._label_indices[rows], self._example_counts[rows] * weights, len(self._label_priors)
            )
            posteriors = (counts + LABEL_PRIOR_PSEUDOCOUNT * self._label_priors) / (
                counts.sum() + LABEL_PRIOR_PSEUDOCOUNT
            )
            self._relevance[feature] = float(np.abs(posteriors - self._label_priors).sum()) / 2
        return self._relevance[feature]

    def find_neighbours(
        self, levels: Mapping[str, float], neighbour_count: int = 25, sharpness: float = 12.0
    ) -> list[Neighbour]:
        """Return the best matches first. Each has the weight examples × (score ÷ best) ^ `sharpness`."""
        self._sync_with_space()
        weighted_levels = {
            feature: level * (self.compute_relevance(feature) + MIN_FEATURE_WEIGHT) / (1 + MIN_FEATURE_WEIGHT)
            for feature, level in levels.items()
            if not feature.startswith(self._prefix)
        }
        scores = self._space.scores(weighted_levels, _EXCLUSIVE_MATCHING) * (self._example_counts > 0)
        if not len(rows := select_top_rows(scores, neighbour_count)):
            return []
        votes = self._example_counts[rows] * (scores[rows] / scores[rows[0]]) ** sharpness
        names, labels = self._space.names, self._label_indices[rows].tolist()
        return [
            Neighbour(names[row], self._labels[label], fraction)
            for row, label, fraction in zip(
                rows.tolist(), labels, (votes / votes.sum()).tolist(), strict=True
            )
        ]

    def _sync_with_space(self) -> None:
        space = self._space
        if space.revision == self._revision:
            return
        label_features = sorted(
            feature for feature in space.get_all_features() if feature.startswith(self._prefix)
        )
        self._labels = [label_feature.removeprefix(self._prefix) for label_feature in label_features]
        self._label_indices, label_weights = np.zeros(len(space), np.int64), np.zeros(len(space))
        for label, label_feature in enumerate(label_features):  # of several labels, the heaviest counts
            rows, weights = space.get_feature_column(label_feature)
            heavier = weights > label_weights[rows]
            self._label_indices[rows[heavier]], label_weights[rows[heavier]] = label, weights[heavier]
        self._example_counts = space.get_example_counts() * (label_weights > 0)
        self._label_priors = np.bincount(self._label_indices, self._example_counts, 1) / max(
            self._example_counts.sum(), 1
        )
        self._relevance: dict[str, float] = {}
        self._revision = space.revision
