"""A sparse matrix of patterns by features with fast products and incremental updates.

Each feature lists its rows. The few most frequent features would dominate the time, so they are also stored
as dense columns: in bytes while every value is 1, and in single precision after that.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, compress, count
from operator import add, ne
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogwire.patterns.pattern_space import scale_weights
from cogwire.patterns.settings import Floats, Indices

# Adding a dense column is faster than scattering once a feature is in 1/24 of the rows plus 150.
DENSE_ROW_DIVISOR = 24
MIN_DENSE_ROW_COUNT = 150
MAX_BYTE_SUM = 255
ROW_DTYPE = np.dtype(np.int64)


class _Column(array):  # type: ignore[type-arg]
    """One feature's rows, in ascending order. It is an array so that `bytes.join` concatenates columns."""

    __slots__ = ("dense", "feature", "values")

    feature: str
    values: "array[float]"  # empty while every value in the matrix is 1
    dense: NDArray[Any] | None  # created on demand


class SparseMatrix:
    """Rows are numbered from 0, and columns are named by features.

    The order of every sum follows from the contents and the query alone, never from the matrix's
    history, so a rebuilt matrix gives the same bits.
    """

    def __init__(self, rows: Iterable[Mapping[str, float]] = ()) -> None:
        self._columns: dict[str, _Column] = {}
        self._features: list[tuple[str, ...]] = []
        self._values: list[array[float]] = []
        self._only_ones = True
        self._dense_capacity = 0  # the length of dense columns
        self._with_dense: list[_Column] = []
        for row, entries in enumerate(rows):
            self.set_row(row, entries)

    def __len__(self) -> int:
        return len(self._features)

    def get_row(self, row: int) -> dict[str, float]:
        return dict(zip(self._features[row], self._values[row], strict=True))

    def get_features(self) -> Collection[str]:
        return self._columns.keys()

    def sum_row(self, row: int) -> float:
        return math.fsum(self._values[row])

    def set_row(self, row: int, entries: Mapping[str, float]) -> None:
        """Replace a row, or add the next one."""
        values = list(entries.values())
        if row < len(self._features):
            aligned = dict.fromkeys(self._features[row]) | dict(entries)
            self._reindex_row(row, tuple(aligned), list(aligned.values()))
            self._features[row], self._values[row] = tuple(entries), array("d", values)
            return
        self._widen_if_weighted(values)
        if row == self._dense_capacity:
            self._grow_dense_columns()
        self._features.append(self._index_new_row(row, entries))
        self._values.append(array("d", [1.0]) * len(values) if self._only_ones else array("d", values))

    def blend_row(self, row: int, levels: Mapping[str, float], step: float) -> None:
        """Add `step` × the levels to a row, and divide its values by the largest."""
        features, new = self._features[row], dict(levels)
        sums = list(map(add, self._values[row], [step * new.pop(feature, 0.0) for feature in features]))
        if new:
            features += tuple(new)
            sums += [step * level for level in new.values()]
        values: list[Any] = scale_weights(sums)
        self._reindex_row(row, features, values)
        if not all(values):
            features, values = tuple(compress(features, values)), list(filter(None, values))
        self._features[row], self._values[row] = features, array("d", values)

    def remove_row(self, row: int) -> None:
        """The last row moves to the removed row's index."""
        last = len(self) - 1
        self.set_row(row, self.get_row(last))
        self.set_row(last, {})
        del self._features[last], self._values[last]

    def compute_dot(self, levels: Mapping[str, float], all_ones: bool = False) -> Floats:
        """Return each row's dot product with `levels`. `all_ones` states that every level is 1."""
        rare, common = self._split_columns(levels)
        if not common:
            sums = np.zeros(len(self._features))
        else:
            first = common.pop()
            if all_ones and len(common) < MAX_BYTE_SUM:
                total = first.dense + common.pop().dense if common else first.dense
                for column in common:
                    total += column.dense
            else:
                total = first.dense * np.float32(levels[first.feature])
                for column in common:
                    total += column.dense * np.float32(levels[column.feature])
            sums = total[: len(self._features)].astype(float)
        if rare:
            values = 1.0 if self._only_ones else _join_values(rare)
            np.add.at(sums, _join_rows(rare), values if all_ones else values * _repeat_levels(rare, levels))
        return sums

    def compute_overlap(self, levels: Mapping[str, float], all_ones: bool = False) -> Floats:
        """Return, for each row, the sum of the levels of its features."""
        if all_ones and self._only_ones:
            return self.compute_dot(levels, all_ones)
        rare, common = self._split_columns(levels)
        sums = np.zeros(self._dense_capacity)
        for column in common:
            sums += (column.dense > 0) * levels[column.feature]
        np.add.at(sums, _join_rows(rare), _repeat_levels(rare, levels))
        return sums[: len(self)]

    def list_entries(self, levels: Mapping[str, float]) -> tuple[Indices, Floats, Floats]:
        """Return the row, value and level of every entry in the columns of `levels`."""
        columns = list(filter(None, map(self._columns.get, levels)))
        rows = _join_rows(columns)
        return (
            rows,
            np.ones(len(rows)) if self._only_ones else _join_values(columns),
            _repeat_levels(columns, levels),
        )

    def export_state(self) -> dict[str, Any]:
        """Return the rows' sizes, their features as indices into one list of names, and their values."""
        names = dict.fromkeys(chain.from_iterable(self._features))
        places = {name: position for position, name in enumerate(names)}
        return {
            "features": list(names),
            "sizes": np.fromiter(map(len, self._features), np.int32),
            "members": np.fromiter(map(places.__getitem__, chain.from_iterable(self._features)), np.int32),
            "values": np.frombuffer(b"".join(self._values)),
        }

    def _split_columns(self, levels: Mapping[str, float]) -> tuple[list[_Column], list[Any]]:
        """Return the sparse and the dense columns of `levels`, creating dense copies as needed."""
        threshold, rare, common = self._get_dense_threshold(), [], []
        for column in filter(None, map(self._columns.get, levels)):
            if len(column) < threshold:
                rare.append(column)
                continue
            if column.dense is None:
                column.dense = np.zeros(self._dense_capacity, np.uint8 if self._only_ones else np.float32)
                column.dense[np.array(column)] = column.values or 1
                self._with_dense.append(column)
            common.append(column)
        return rare, common

    def _create_column(self, feature: str) -> _Column:
        column = self._columns[feature] = _Column("q")
        column.feature, column.values, column.dense = feature, array("d"), None
        return column

    def _get_dense_threshold(self) -> int:
        return len(self._features) // DENSE_ROW_DIVISOR + MIN_DENSE_ROW_COUNT

    def _grow_dense_columns(self) -> None:
        """Lengthen the dense columns, and free those that are no longer common."""
        growth, threshold = self._dense_capacity // 8 + 16, self._get_dense_threshold()
        self._dense_capacity += growth
        for column in self._with_dense:
            dense: Any = column.dense
            column.dense = (
                np.append(dense, np.zeros(growth, dense.dtype)) if len(column) >= threshold else None
            )
        self._with_dense = [column for column in self._with_dense if column.dense is not None]

    def _widen_if_weighted(self, values: Sequence[float | None]) -> None:
        """Start storing values in the columns when the first value other than 1 arrives."""
        if self._only_ones and values.count(1.0) < len(values) and not {1.0, None}.issuperset(values):
            self._only_ones, self._with_dense = False, []
            for column in self._columns.values():
                column.values, column.dense = array("d", [1.0]) * len(column), None

    def _index_new_row(self, row: int, entries: Mapping[str, float]) -> tuple[str, ...]:
        """Return the columns' own feature strings, so that all rows share one copy of each."""
        columns, features, weighted = self._columns, [], not self._only_ones
        for feature, value in entries.items():
            column = columns.get(feature) or self._create_column(feature)
            features.append(column.feature)
            column.append(row)
            if weighted:
                column.values.append(value)
            if column.dense is not None:
                column.dense[row] = value
        return tuple(features)

    def _reindex_row(self, row: int, features: Sequence[str], values: list[float | None]) -> None:
        """`features` begin with the row's own, in their order. A value of None removes its entry."""
        self._widen_if_weighted(values)
        columns, before = self._columns, self._values[row]
        for index in compress(count(), map(ne, values, before)):
            feature, value = features[index], values[index]
            column = columns[feature]
            position = bisect_left(column, row)
            if value is not None:
                column.values[position] = value
            else:
                del column[position], column.values[position : position + 1]
                if not column:
                    del columns[feature]
            if column.dense is not None:
                column.dense[row] = value or 0
        for index in range(len(before), len(features)):
            if (value := values[index]) is None:
                continue
            column = columns.get(features[index]) or self._create_column(features[index])
            position = bisect_left(column, row)
            column.insert(position, row)
            if not self._only_ones:
                column.values.insert(position, value)
            if column.dense is not None:
                column.dense[row] = value


def _join_rows(columns: list[_Column]) -> Indices:
    return np.frombuffer(b"".join(columns), ROW_DTYPE)


def _join_values(columns: list[_Column]) -> Floats:
    return np.frombuffer(b"".join([column.values for column in columns]))


def _repeat_levels(columns: list[_Column], levels: Mapping[str, float]) -> Floats:
    """Return each column's level, once for each of its entries."""
    column_levels = np.array([levels[column.feature] for column in columns], float)
    return column_levels.repeat(list(map(len, columns)))


def encode_multiset(items: Iterable[str]) -> dict[str, float]:
    """Return a feature for each occurrence of an item, so that a dot product counts shared items."""
    counts: dict[str, int] = {}
    row = {}
    for item in items:
        counts[item] = counts.get(item, 0) + 1
        row[f"{counts[item]} {item}"] = 1.0
    return row
