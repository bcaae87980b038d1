"""The saved form of pattern spaces. Corrupt state is rejected on loading, not in a later match."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogwire.io.schema import Schema


def _require(condition: object, description: str) -> None:
    if not condition:
        raise ValueError(description)


def _check_rows(names: list[str], sizes: NDArray[Any], members: NDArray[Any]) -> None:
    _require((sizes > 0).all() and members.shape == (sizes.sum(),), "sizes must add up to the member count")
    _require(((members >= 0) & (members < len(set(names)))).all(), "members must index distinct names")


def _split_rows(names: list[str], sizes: NDArray[Any], members: NDArray[Any]) -> list[list[str]]:
    """Return each row's names, from the row `sizes` and the concatenated indices into `names`."""
    member_names = np.array(names, object)[members]
    return [member_names[start:end].tolist() for start, end in pairwise([0, *np.cumsum(sizes).tolist()])]


class MatrixState(Schema):
    features: list[str]
    sizes: NDArray[Any]
    members: NDArray[Any]
    values: NDArray[Any]

    def __post_init__(self) -> None:
        is_valid = self.values.shape == self.members.shape and np.isfinite(self.values).all()
        _require(is_valid, "values must hold one finite number for each member")
        _check_rows(self.features, self.sizes, self.members)

    def iterate_rows(self) -> Iterator[dict[str, float]]:
        values = iter(self.values.tolist())
        for features in _split_rows(self.features, self.sizes, self.members):
            yield dict(zip(features, values, strict=False))


class SpaceState(Schema, tag_field="kind"):
    age: float
    numbered: int
    names: list[str]
    salience: NDArray[Any]
    won_at: NDArray[Any]
    taught_at: NDArray[Any]
    lessons: NDArray[Any]

    def check_row_count(self, row_count: int) -> None:
        _require(len(set(self.names)) == len(self.names) == row_count, "each pattern needs a distinct name")
        _require(math.isfinite(self.age), f"age must be finite, got {self.age}")
        for column in (self.salience, self.won_at, self.taught_at, self.lessons):
            is_valid = column.shape == (row_count,) and np.isfinite(column).all()
            _require(is_valid, "each column must hold one finite number for each pattern")


class SetSpaceState(SpaceState, tag="set"):
    weights: MatrixState
    expected: MatrixState | None

    def __post_init__(self) -> None:
        weights, expected = self.weights, self.expected or self.weights
        self.check_row_count(len(weights.sizes))
        _require((weights.values > 0).all(), "weights must be > 0")
        for key in ("features", "sizes", "members"):
            is_equal = np.array_equal(getattr(weights, key), getattr(expected, key))
            _require(is_equal, f"weights and expected must have the same {key}")


class SequenceSpaceState(SpaceState, tag="sequence"):
    items: list[str]
    sizes: NDArray[Any]
    members: NDArray[Any]

    def __post_init__(self) -> None:
        self.check_row_count(len(self.sizes))
        _check_rows(self.items, self.sizes, self.members)

    def list_sequences(self) -> list[list[str]]:
        return _split_rows(self.items, self.sizes, self.members)


class TemporalSpaceState(SpaceState, tag="temporal"):
    events: list[list[tuple[int | float, str, int | float, int | float, int | float]]]

    def __post_init__(self) -> None:
        self.check_row_count(len(self.events))


STATE_SCHEMAS: dict[str, type[SpaceState]] = {
    "set": SetSpaceState,
    "sequence": SequenceSpaceState,
    "temporal": TemporalSpaceState,
}
