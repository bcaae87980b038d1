"""Symbolic, integer and continuous variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Self

import numpy as np

from cogwire.errors import InputError, format_unknown
from cogwire.factors.core.piecewise_linear import GAUSS_POINT, Function
from cogwire.factors.core.semiring import Array

MAX_STATE_COUNT = 100_000  # of a range, which a short text could make arbitrarily long
NUMBER_PATTERN = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Variable:
    """A variable with named `states`, or a continuous one with `breakpoints`.

    A message about a continuous variable is linear on each piece, and is stored as its values at the piece's
    two Gauss points. Multiplying those gives the best linear fit of the product, with its exact mass, so
    that the same tables and schedules serve both kinds.
    """

    name: str
    states: tuple[str, ...] = ()
    breakpoints: tuple[float, ...] = ()

    @classmethod
    def symbolic(cls, name: str, states: Iterable[object]) -> Self:
        names = tuple(map(str, states))
        if not names or len(set(names)) < len(names):
            raise InputError(f"{name!r} has the states {names!r:.80}; list one or more, each once")
        return cls(name, names)

    @classmethod
    def from_range(cls, name: str, low: int, high: int) -> Self:
        """Return a variable over the integers from `low` to `high`, inclusive."""
        if not 0 <= high - low < MAX_STATE_COUNT:
            raise InputError(f"{name!r} has the range {low}..{high}; use 1 to {MAX_STATE_COUNT:,} integers")
        return cls.symbolic(name, range(low, high + 1))

    @classmethod
    def continuous(cls, name: str, low: float, high: float, pieces: int = 64) -> Self:
        if not (low < high and isfinite(high - low)):
            raise InputError(f"{name!r} has the range {low:g}..{high:g}; use a finite, increasing one")
        if not 0 < pieces <= MAX_STATE_COUNT:
            raise InputError(f"{name!r} has {pieces} pieces; use 1 to {MAX_STATE_COUNT:,}")
        return cls(name, breakpoints=tuple(np.linspace(low, high, pieces + 1).tolist()))

    @cached_property
    def size(self) -> int:
        return len(self.states) or 2 * (len(self.breakpoints) - 1)

    @cached_property
    def widths(self) -> Array:
        """The quadrature weight of each entry of a message."""
        return np.diff(self.breakpoints).repeat(2) / 2 if self.breakpoints else np.ones(self.size)

    @cached_property
    def points(self) -> Array:
        """The coordinate of each entry of a message. A state is a cell of length 1."""
        if not self.breakpoints:
            return np.arange(self.size) + 0.5
        fractions = np.tile([1 - GAUSS_POINT, 1 + GAUSS_POINT], self.size // 2)
        return np.asarray(np.repeat(self.breakpoints[:-1], 2) + fractions * self.widths)

    @cached_property
    def state_indices(self) -> dict[str, int]:
        return {state: index for index, state in enumerate(self.states)}

    def get_index(self, state: object) -> int:
        name, indices = str(state), self.state_indices
        return indices[name if name in indices else resolve_name(f"state of {self.name}", name, indices)]

    def to_likelihood(self, evidence: object) -> Array:
        """Convert `evidence` to a message. It is a state, a value, a weight for each state, or a function."""
        if isinstance(evidence, (str, int, float, np.number)):
            if self.breakpoints:
                return self._create_impulse(float(evidence))
            message = np.zeros(self.size)
            message[self.get_index(evidence)] = 1
            return message
        if isinstance(evidence, dict):
            message = np.zeros(self.size)
            message[[self.get_index(state) for state in evidence]] = list(evidence.values())
        elif isinstance(evidence, Function):
            message = tabulate_function(evidence, [self])
        else:
            message = np.asarray(evidence, float)
        if message.shape[-1:] != (self.size,) or not (message.min() >= 0 and message.max() < np.inf):
            raise InputError(f"{self.name!r} needs {self.size} finite weights >= 0, got {message}")
        return message

    def _create_impulse(self, value: float) -> Array:
        low, high = self.breakpoints[0], self.breakpoints[-1]
        if not low <= value < high:
            raise InputError(f"evidence on {self.name!r} must be in [{low:g}, {high:g}), got {value:g}")
        upper = int(np.clip(np.searchsorted(self.points, value), 1, self.size - 1))
        fraction = np.interp(value, self.points[upper - 1 : upper + 1], [0, 1])
        message = np.zeros(self.size)
        message[upper - 1 : upper + 1] = 1 - fraction, fraction
        return message / self.widths

    def density(self, masses: Array) -> Function:
        """Return the marginal `masses` as a function of this variable."""
        if not self.breakpoints:
            return Function.table([self.name], masses)
        return Function.from_gauss_points(self.name, self.breakpoints, masses / self.widths)


def tabulate_function(function: Function, variables: Sequence[Variable]) -> Array:
    """Return `function` as a table over `variables`: its best linear fit on each of their pieces."""
    if sorted(function.axes) != (names := sorted(variable.name for variable in variables)):
        raise InputError(f"the function's axes must be the variables {names}, got {sorted(function.axes)}")
    grid = {v.name: np.array(v.breakpoints or range(v.size + 1), float) for v in variables}
    points = np.meshgrid(*(variable.points for variable in variables), indexing="ij", sparse=True)
    return function.fit_to_grid(grid).at(dict(zip(grid, points, strict=True)))


def match_names(name: str, names: Iterable[str]) -> list[str]:
    """Return `name` if it is in `names`, or else all that differ from it only in case."""
    return [name] if name in names else [other for other in names if other.casefold() == name.casefold()]


def resolve_name(kind: str, name: str, names: Iterable[str]) -> str:
    """Return the one match for `name`, or raise `InputError` about an unknown `kind`."""
    if name in names:
        return name
    if len(matches := match_names(name, names)) != 1:
        raise InputError(format_unknown(kind, name, names))
    return matches[0]
