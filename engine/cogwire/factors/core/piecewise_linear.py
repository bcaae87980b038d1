"""Piecewise-linear functions: breakpoints on each axis form half-open cells, each with a linear function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import cogwire.factors.core.piecewise_arithmetic as cells
from cogwire.errors import InputError
from cogwire.factors.core.semiring import MAX_TABLE_CELLS, Array

GAUSS_POINT = 3**-0.5  # of two-point Gauss-Legendre quadrature on [-1, 1]
DEFAULT_TOLERANCE = 1e-3  # relative to a result's maximum; trades accuracy against cell count
MAX_REFINED_CELLS = 1 << 17  # bisection stops here, whatever the tolerance

Grid = Mapping[str, Array]  # the breakpoints of each axis


@dataclass(frozen=True, eq=False)
class Function:
    """A function that is 0 outside `grid`. A discrete axis has cells of length 1, so state k lies at k.

    `pieces` has an axis for each of `grid`, and a last one that holds the value at the cell's centre and
    then, for each axis, the rise from the centre to the cell's upper side.
    """

    grid: Grid
    pieces: Array

    @classmethod
    def steps(cls, breakpoints: Mapping[str, ArrayLike], values: ArrayLike) -> Self:
        """Return a function that is constant on each cell."""
        grid = {axis: np.asarray(points, float) for axis, points in breakpoints.items()}
        for axis, points in grid.items():
            if len(points) < 2 or not np.isfinite(points).all() or (np.diff(points) <= 0).any():
                raise InputError(f"axis {axis!r} needs >= 2 finite, increasing breakpoints, got {points}")
        pieces = np.zeros((*(len(points) - 1 for points in grid.values()), 1 + len(grid)))
        pieces[..., 0] = values
        return cls(grid, pieces)

    @classmethod
    def table(cls, axes: Sequence[str], values: ArrayLike) -> Self:
        return cls.steps({a: np.arange(n + 1) for a, n in zip(axes, np.shape(values), strict=True)}, values)

    @classmethod
    def box(cls, **ranges: tuple[float, float]) -> Self:
        return cls.steps(ranges, 1.0)

    @classmethod
    def line(cls, axis: str, points: Sequence[tuple[float, float]]) -> Self:
        """Interpolate `points` linearly. Two points with the same x make a discontinuity."""
        x, y = np.array(points, float).T
        has_width = np.diff(x) != 0
        result = cls.steps({axis: np.append(x[0], x[1:][has_width])}, ((y[1:] + y[:-1]) / 2)[has_width])
        result.pieces[:, 1] = np.diff(y)[has_width] / 2
        return result

    @classmethod
    def from_gauss_points(cls, axis: str, breakpoints: ArrayLike, values: Array) -> Self:
        """Interpolate non-negative `values` at the two Gauss points of each piece."""
        result = cls.steps({axis: breakpoints}, (values[1::2] + values[::2]) / 2)
        result.pieces[:, 1] = (values[1::2] - values[::2]) / (2 * GAUSS_POINT)
        return cls(result.grid, cells.clamp_nonnegative(result.pieces))

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(self.grid)

    @property
    def values(self) -> Array:
        """The mean of each cell."""
        return self.pieces[..., 0]

    @cached_property
    def polyline(self) -> tuple[Array, Array]:
        """The x and y of the vertices of a one-dimensional function. It starts and ends at y = 0."""
        (breakpoints,) = self.grid.values()
        return breakpoints.repeat(2), np.r_[0, (self.pieces @ [[1, 1], [-1, 1]]).ravel(), 0]

    def __call__(self, /, **point: float) -> float:
        return float(self.at(point))

    def at(self, points: Mapping[str, Any]) -> Array:
        """Evaluate the function at `points`, whose coordinate arrays are broadcast together."""
        located = [cells.locate_points(self.grid[a], np.asarray(points[a], float)) for a in self.grid]
        index = tuple(cell for cell, _, _ in located)
        total = self.pieces[(*index, 0)]
        for column, (_, offset, _) in enumerate(located, 1):
            if self.pieces[..., column].any():
                total = total + self.pieces[(*index, column)] * offset
        return np.asarray(reduce(np.multiply, (in_range for _, _, in_range in located), total))

    def __mul__(self, other: "Function | float") -> "Function":
        if isinstance(other, Function):
            return self.multiply(other)
        return Function(self.grid, self.pieces * other)

    def __add__(self, other: "Function") -> "Function":
        grid = _merge_grids(self, other)
        return Function(grid, self._expand_to(grid) + other._expand_to(grid)).merge_cells()

    def multiply(self, other: "Function", tolerance: float = DEFAULT_TOLERANCE) -> "Function":
        """Cells are bisected until the fit is within `tolerance`. The mass is always exact."""
        return self._refine_fit(other, cells.fit_product, tolerance, _merge_grids(self, other))

    def maximum(self, other: "Function", tolerance: float = DEFAULT_TOLERANCE) -> "Function":
        grid = _merge_grids(self, other)
        difference = self._expand_to(grid) - other._expand_to(grid)
        grid = {axis: cells.add_zero_crossings(grid[axis], difference, i) for i, axis in enumerate(grid)}
        return self._refine_fit(other, cells.fit_maximum, tolerance, grid)

    def _refine_fit(
        self, other: "Function", fit: Callable[[Array, Array], cells.Fit], tolerance: float, grid: Grid
    ) -> "Function":
        while True:
            pieces, errors, gains = fit(self._expand_to(grid), other._expand_to(grid))
            is_inexact = errors > tolerance * cells.compute_magnitude(pieces).max()
            finer = {a: cells.bisect_cells(grid[a], is_inexact, gains, i) for i, a in enumerate(grid)}
            if not is_inexact.any() or count_cells(finer) > MAX_REFINED_CELLS:
                break
            grid = finer
        if cells.is_nonnegative(self.pieces) and cells.is_nonnegative(other.pieces):
            pieces = cells.clamp_nonnegative(pieces)
        return Function(grid, pieces).merge_cells()

    def integrate(self, *axes: str) -> "Function":
        """Integrate over `axes`. For a discrete axis, that is a sum."""
        result = self
        for axis in axes:
            index, widths = result._get_axis_index(axis), np.diff(result.grid[axis])
            result = result._drop_axis(axis, np.tensordot(widths, result.pieces, (0, index)))
        return result.merge_cells()

    def maximise(self, axis: str, tolerance: float = DEFAULT_TOLERANCE) -> "Function":
        index = self._get_axis_index(axis)
        pieces = self.pieces.copy()
        pieces[..., 0] += abs(pieces[..., 1 + index])
        slices = (self._drop_axis(axis, part) for part in np.moveaxis(pieces, index, 0))
        return reduce(lambda best, part: best.maximum(part, tolerance), slices).merge_cells()

    @property
    def mass(self) -> float:
        return float(self.integrate(*self.axes).values)

    def normalised(self) -> "Function":
        if not (mass := self.mass) > 0:
            raise InputError(f"a function's mass must be > 0 to normalise it, got {mass:g}")
        return self * (1 / mass)

    def expectation(self, axis: str) -> float:
        return self.compute_moments(axis)[0]

    def compute_moments(self, axis: str) -> tuple[float, float]:
        """Return the mean and the variance along `axis`."""
        self._get_axis_index(axis)
        other_axes = [other for other in self.axes if other != axis]
        marginal = self.integrate(*other_axes) if other_axes else self
        centre, half = cells.compute_midpoints(marginal.grid[axis]), np.diff(marginal.grid[axis]) / 2
        if not (mass := 2 * half @ marginal.values) > 0:
            raise InputError(f"a function's mass must be > 0 for its mean along {axis!r}, got {mass:g}")
        value, rise = marginal.pieces.T / mass
        mean = (2 * half * (value * centre + rise * half / 3)).sum()
        offset = centre - mean
        variances = 2 * half * (value * (offset**2 + half**2 / 3) + 2 * rise * half * offset / 3)
        return float(mean), float(variances.sum())

    def affine(self, axis: str, scale: float = 1.0, offset: float = 0.0) -> "Function":
        """Move the value at each x along `axis` to `scale` × x + `offset`."""
        index = self._get_axis_index(axis)
        breakpoints, pieces = self.grid[axis] * scale + offset, self.pieces
        if scale < 0:
            breakpoints, pieces = breakpoints[::-1], np.flip(pieces, index).copy()
            pieces[..., 1 + index] *= -1
        if not (np.isfinite(breakpoints).all() and (np.diff(breakpoints) > 0).all()):
            raise InputError(f"scale {scale:g} and offset {offset:g} collapse {axis!r}; use moderate values")
        return Function({**self.grid, axis: breakpoints}, pieces)

    def merge_cells(self) -> "Function":
        """Return the same function without redundant breakpoints."""
        grid, pieces = dict(self.grid), self.pieces
        for index, (axis, old) in enumerate(self.grid.items()):
            if len(new := cells.prune_breakpoints(old, pieces, index)) < len(old):
                grid[axis], pieces = new, cells.regrid_axis(pieces, index, old, new)
        return Function(grid, pieces)

    def fit_to_grid(self, grid: Grid) -> "Function":
        """Return the least-squares fit on `grid`, which preserves the mass of each of its cells."""
        pieces = self.pieces
        for index, (axis, old) in enumerate(self.grid.items()):
            fine = np.union1d(old, grid[axis])
            pieces = cells.coarsen_axis(cells.regrid_axis(pieces, index, old, fine), index, fine, grid[axis])
        if cells.is_nonnegative(self.pieces):
            pieces = cells.clamp_nonnegative(pieces)
        return Function({axis: grid[axis] for axis in self.grid}, pieces)

    def _get_axis_index(self, axis: str) -> int:
        if axis not in self.grid:
            raise InputError(f"axis must be one of the function's axes {self.axes}, got {axis!r}")
        return self.axes.index(axis)

    def _drop_axis(self, axis: str, pieces: Array) -> "Function":
        grid = {other: breakpoints for other, breakpoints in self.grid.items() if other != axis}
        return Function(grid, np.delete(pieces, 1 + self._get_axis_index(axis), -1))

    def _expand_to(self, grid: Grid) -> Array:
        """Return the pieces on `grid`, which has all breakpoints of this function and may have more axes."""
        pieces = self.pieces
        for index, (axis, old) in enumerate(self.grid.items()):
            pieces = cells.regrid_axis(pieces, index, old, grid[axis])
        order = [self.axes.index(axis) for axis in grid if axis in self.grid]
        aligned = pieces.transpose(*order, -1)[tuple(slice(None) if a in self.grid else None for a in grid)]
        result = np.zeros((*(len(breakpoints) - 1 for breakpoints in grid.values()), 1 + len(grid)))
        result[..., [0, *(1 + list(grid).index(axis) for axis in self.axes)]] = aligned
        return result


def count_cells(grid: Grid) -> float:
    return float(np.prod([len(breakpoints) - 1.0 for breakpoints in grid.values()]))


def _merge_grids(first: Function, second: Function) -> Grid:
    axes = *first.grid, *second.grid
    grid = {axis: np.union1d(first.grid.get(axis, ()), second.grid.get(axis, ())) for axis in axes}
    if (cell_count := count_cells(grid)) * (1 + len(grid)) > MAX_TABLE_CELLS:
        raise InputError(f"the combined function would have {cell_count:,.0f} cells; use fewer breakpoints")
    return grid
