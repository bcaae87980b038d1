"""The beliefs `<event =/> label>`, stored in arrays.

The arrays are the only store of these beliefs. Each operation on them equals rules applied one at a time:
temporal induction and revision to learn, deduction and revision to classify. Evidence is in horizon units.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cogwire.errors import InputError
from cogwire.nars.logic.belief import SUMMARY, Belief
from cogwire.nars.narsese.terms import Term, statement
from cogwire.nars.narsese.truth import MAX_CONFIDENCE
from cogwire.nars.perception.batch import Array, index_names
from cogwire.nars.perception.patch_encoding import decode_key, encode_term

if TYPE_CHECKING:
    from cogwire.nars.perception.state_schema import SavedMatrix

MAX_LABEL_COUNT = 1000  # every scene is scored for each label
MAX_BELIEF_COUNT = 1 << 22  # bounds memory
MAX_EVIDENCE = MAX_CONFIDENCE / (1 - MAX_CONFIDENCE)
USAGE_HALF_LIFE_EXAMPLES = 500  # after these, an unused event is half as useful
_SENTINEL_KEY = np.iinfo(np.int64).max
_COLUMN_CACHE_SIZE = 65_521  # a prime, which mixes the fields of a key


class LabelEvidence:
    """The deductions from some events: a row for each label, and a column for each event.

    An implication with a frequency below ½ is negated before the deduction, since deduction scales confidence
    by frequency and would otherwise erase the evidence against a label.
    """

    __slots__ = ("confidence", "inverse_strength", "net", "polarity", "rates", "scores", "total")

    def __init__(self, polarity: Array, inverse_strength: Array, confidence: Array) -> None:
        self.polarity, self.inverse_strength, self.confidence = polarity, inverse_strength, confidence
        # A conclusion's confidence is x = confidence / inverse_strength. Its evidence, x / (1 - x), is this
        # rate times the event's confidence.
        self.rates = rates = np.reciprocal(inverse_strength - confidence)
        self.total = rates @ confidence
        self.net = (rates * polarity) @ confidence  # the positive evidence minus half the total
        self.scores: list[float] = (self.net / (self.total + 1)).tolist()  # each expectation minus ½

    @property
    def weights(self) -> Any:
        """The evidence of each deduction."""
        return self.rates * self.confidence

    def compute_truth(self, row: int) -> tuple[float, float]:
        """Return the revision of all deductions of the label in `row`."""
        return compute_net_truth(self.net.item(row), self.total.item(row))


def compute_net_truth(net: float, total: float) -> tuple[float, float]:
    frequency = min(max(0.5 + net / total, 0.0), 1.0) if total else 0.5
    return frequency, min(total / (total + 1), MAX_CONFIDENCE)


class ImplicationMatrix:
    """A row for each label and a column for each event. Column 0 stands for every unknown event."""

    def __init__(self) -> None:
        self.labels: dict[Term, int] = {}
        self.names: dict[int, Term] = {}  # the terms of the negative keys
        self.example_count = 0
        self._set_columns(np.array([_SENTINEL_KEY]), np.zeros((2, 0, 1)), np.zeros(1, np.int64))

    def _set_columns(self, keys: Array, evidence: Array, last_used: Array) -> None:
        self._count, self._keys, self._last_used = len(keys), keys, last_used
        self._evidence = evidence  # positive and total
        self._premises = _compute_premises(*evidence)
        self._sorted_columns = np.argsort(keys)
        self._sorted_keys = keys[self._sorted_columns]
        self._column_cache = np.zeros(_COLUMN_CACHE_SIZE, np.intp)  # saves most binary searches

    def __len__(self) -> int:
        """Return the number of known events. Each counts as one concept."""
        return self._count - 1

    @property
    def keys(self) -> Array:
        return self._keys[: self._count]

    def add_label(self, label: Term) -> int:
        """Return the row of `label`, which is created if it is new."""
        if label not in self.labels:
            if len(self.labels) == MAX_LABEL_COUNT:
                raise InputError(f"label {label} is over the limit of {MAX_LABEL_COUNT:,} labels; use fewer")
            self.labels[label] = len(self.labels)
            self._grow_arrays(1, 0)
        return self.labels[label]

    def _grow_arrays(self, row_count: int, column_count: int) -> None:
        padding = (0, 0), (0, row_count), (0, column_count)
        self._evidence = np.pad(self._evidence, padding)
        polarity = np.pad(self._premises[0], padding[1:])
        self._premises = np.stack([polarity, np.pad(self._premises[1], padding[1:], constant_values=np.inf)])
        self._keys, self._last_used = np.pad(self._keys, padding[2]), np.pad(self._last_used, padding[2])

    def find_columns(self, keys: Array) -> Array:
        slots = keys % _COLUMN_CACHE_SIZE
        columns: Array = self._column_cache.take(slots)
        if (misses := (self._keys.take(columns) != keys).nonzero()[0]).size:
            missed_keys = keys.take(misses)
            indexes = self._sorted_keys.searchsorted(missed_keys)
            matches = self._sorted_columns.take(indexes) * (self._sorted_keys.take(indexes) == missed_keys)
            columns[misses] = self._column_cache[slots.take(misses)] = matches
        return columns

    def add_events(self, keys: Array, columns: Array, names: Mapping[int, Term]) -> Array:
        """Create a column for each key whose entry in `columns` is 0, and return the columns of `keys`."""
        if columns.all():
            return columns
        new_keys = np.sort(keys[columns == 0])
        start, self._count = self._count, self._count + len(new_keys)
        if self._count > len(self._keys):
            self._grow_arrays(0, len(new_keys) + start // 2)
        self._keys[start : self._count] = new_keys
        indexes = self._sorted_keys.searchsorted(new_keys)
        self._sorted_keys = np.insert(self._sorted_keys, indexes, new_keys)
        self._sorted_columns = np.insert(self._sorted_columns, indexes, np.arange(start, self._count))
        self.names.update({key: names[key] for key in new_keys[new_keys < 0].tolist()})
        return self.find_columns(keys)

    def deduce_labels(self, columns: Array, confidence: Array) -> LabelEvidence:
        polarity, inverse_strength = self._premises.take(columns, axis=2)
        return LabelEvidence(polarity, inverse_strength, confidence)

    def add_evidence(self, row: int, columns: Array, evidence: Array, is_positive: bool) -> None:
        """Add evidence for or against the implications from the events in `columns` to one label."""
        positive_row, total_row = self._evidence[:, row]
        positive, total = positive_row.take(columns), total_row.take(columns) + evidence
        if is_positive:
            positive += evidence
            self._last_used[columns] = self.example_count
        if total.max(initial=0) > MAX_EVIDENCE:  # revision never exceeds MAX_CONFIDENCE
            scale = MAX_EVIDENCE / np.maximum(total, MAX_EVIDENCE)
            positive, total = positive * scale, total * scale
        positive_row[columns], total_row[columns] = positive, total
        polarity, inverse_strength = self._premises[:, row]
        polarity[columns], inverse_strength[columns] = _compute_premises(positive, total)

    def evict_events(self, count: int) -> None:
        """Remove the `count` events with the least net evidence relative to the time since their last use."""
        positive, total = self._evidence[:, :, : self._count]
        age = USAGE_HALF_LIFE_EXAMPLES + self.example_count - self._last_used[: self._count]
        utility = np.abs(positive - total / 2).sum(axis=0) / age
        utility[0] = np.inf
        order = np.argsort(utility, kind="stable")
        for key in self._keys[order[:count]].tolist():
            self.names.pop(key, None)
        columns = np.sort(order[count:])
        self._set_columns(self._keys[columns], self._evidence.take(columns, axis=2), self._last_used[columns])

    def compute_expectations(self) -> Any:
        """Return an array of each belief's expectation minus ½."""
        positive, total = self._evidence[:, :, : self._count]
        return (positive - total / 2) / (total + 1)

    def iter_beliefs(self, event: Term | None, rows: list[int], limit: int) -> Iterator[Belief]:
        """Yield the beliefs from `event`, or any if None, to the labels in `rows`; best expectation first."""
        columns = self.find_columns(np.array([encode_term(event)])) if event else np.arange(self._count)
        positive, total = (part[rows][:, columns].ravel() for part in self._evidence)
        labels, cells = list(self.labels), total.nonzero()[0]
        for cell in cells[_find_smallest((total[cells] / 2 - positive[cells]) / (total[cells] + 1), limit)]:
            row, column = divmod(cell, len(columns))
            key = self._keys.item(columns[column])
            term = statement(self.names.get(key) or decode_key(key), "=/>", labels[rows[row]])
            truth = compute_net_truth(positive.item(cell) - total.item(cell) / 2, total.item(cell))
            yield Belief(term, *truth, rule=SUMMARY, observation_count=0)

    def export_state(self) -> Any:
        return {
            "labels": [label.text for label in self.labels],
            "names": [term.text for term in self.names.values()],
            "keys": self.keys[1:].copy(),
            "evidence": self._evidence[:, :, 1 : self._count].copy(),
            "used": self._last_used[1 : self._count].copy(),
            "lessons": self.example_count,
        }

    def restore_state(self, saved: "SavedMatrix") -> None:
        """Raise `ValueError` if `saved` is corrupt."""
        self.labels = {label: row for row, label in enumerate(saved.labels)}
        self.names, self.example_count = index_names(saved.names), saved.lessons
        keys, last_used, evidence = saved.keys.astype(np.int64), saved.used.astype(np.int64), saved.evidence
        has_shape = evidence.shape == (2, len(self.labels), len(keys)) and last_used.shape == keys.shape
        has_names = sorted(self.names) == sorted(keys[keys < 0].tolist())
        if not (has_shape and has_names and ((evidence >= 0) & (evidence <= 2 * MAX_EVIDENCE)).all()):
            raise ValueError(f"evidence of shape {evidence.shape} is out of range or does not match its keys")
        evidence = np.pad(evidence.astype(float), ((0, 0), (0, 0), (1, 0)))
        self._set_columns(np.insert(keys, 0, _SENTINEL_KEY), evidence, np.insert(last_used, 0, 0))


def _find_smallest(values: Array, limit: int) -> Array:
    """Return the indexes of the `limit` smallest values in stable order, without sorting all values."""
    indexes = np.arange(len(values))
    if len(values) > limit:
        indexes = indexes[values <= np.partition(values, limit)[limit]]
    return indexes[np.argsort(values[indexes], kind="stable")][:limit]


def _compute_premises(positive: Array, total: Array) -> Array:
    """Return what deduction needs of some beliefs: the polarity, which is the frequency minus ½, and the
    inverse strength, 1 / (frequency × confidence) of the belief or its negation, whichever is truer."""
    premises = np.empty((2, *total.shape), np.float32)
    net = positive - (half := total / 2)
    np.divide(net, total + 1e-30, premises[0], casting="same_kind")
    with np.errstate(divide="ignore", over="ignore"):
        np.divide(total + 1, half + np.abs(net), premises[1], casting="same_kind")
    return premises
