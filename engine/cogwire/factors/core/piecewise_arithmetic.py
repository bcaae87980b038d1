"""Arithmetic on the cells of a piecewise-linear function. `Function` describes the layout of `pieces`."""

from itertools import product
from math import factorial, prod

import numpy as np

from cogwire.factors.core.semiring import Array

RELATIVE_EPSILON = 1e-12  # a smaller relative difference is floating-point error

# The fitted pieces; an error bound for each cell; and for each cell and axis, the gain from bisecting it.
Fit = tuple[Array, Array, Array]


def compute_midpoints(breakpoints: Array) -> Array:
    return np.asarray((breakpoints[1:] + breakpoints[:-1]) / 2)


def locate_points(breakpoints: Array, points: Array) -> tuple[Array, Array, Array]:
    """Return each point's cell, its offset in the cell from -1 to 1, and whether it is in range."""
    cells = np.clip(np.searchsorted(breakpoints, points, "right") - 1, 0, len(breakpoints) - 2)
    offsets = (points - compute_midpoints(breakpoints)[cells]) / (np.diff(breakpoints)[cells] / 2)
    return cells, offsets, (points >= breakpoints[0]) & (points < breakpoints[-1])


def compute_deviation(pieces: Array) -> Array:
    """Return, for each cell, the maximum difference between the values at a corner and at the centre."""
    return np.asarray(abs(pieces[..., 1:]).sum(-1))


def compute_magnitude(pieces: Array) -> Array:
    return np.asarray(abs(pieces).sum(-1))


def is_nonnegative(pieces: Array) -> bool:
    tolerance = RELATIVE_EPSILON * compute_magnitude(pieces).max()
    return bool((pieces[..., 0] - compute_deviation(pieces) >= -tolerance).all())


def clamp_nonnegative(pieces: Array) -> Array:
    """Reduce the slopes of the cells that go below 0, which preserves their mass."""
    result = pieces.copy()
    centre, rise = np.maximum(pieces[..., 0], 0), compute_deviation(pieces)
    result[..., 0] = centre
    result[..., 1:] *= np.divide(centre, rise, out=np.ones_like(rise), where=rise > centre)[..., None]
    return result


def regrid_axis(pieces: Array, axis: int, old: Array, new: Array) -> Array:
    """Return the same function on the breakpoints `new`. It must be linear on each new cell."""
    if np.array_equal(old, new):
        return pieces
    cells, offsets, in_range = locate_points(old, compute_midpoints(new))
    result = np.moveaxis(pieces.take(cells, axis), axis, -2)
    result[..., 0] += result[..., 1 + axis] * offsets
    result[..., 1 + axis] *= np.diff(new) / np.diff(old)[cells]
    return np.moveaxis(result * in_range[:, None], -2, axis)


def coarsen_axis(pieces: Array, axis: int, fine: Array, coarse: Array) -> Array:
    """Return the least-squares fit on `coarse`, a subset of the breakpoints `fine`."""
    cells, offsets, in_range = locate_points(coarse, compute_midpoints(fine))
    fractions = in_range * np.diff(fine) / np.diff(coarse)[cells]
    parts = np.moveaxis(pieces, axis, -2) * fractions[:, None]
    parts[..., 1 + axis] = parts[..., 1 + axis] * fractions + 3 * parts[..., 0] * offsets
    parts = np.moveaxis(parts, -2, 0)
    result = np.zeros((len(coarse) - 1, *parts.shape[1:]))
    np.add.at(result, cells, parts)
    return np.moveaxis(result, 0, axis)


def prune_breakpoints(breakpoints: Array, pieces: Array, axis: int) -> Array:
    """Return the outer breakpoints, and those at which the value or the slope is discontinuous."""
    pieces = np.moveaxis(pieces, axis, -2)
    lower, upper, widths = pieces[..., :-1, :], pieces[..., 1:, :], np.diff(breakpoints)
    gap = upper - lower
    gap[..., 0] -= upper[..., 1 + axis] + lower[..., 1 + axis]
    slopes = upper[..., 1 + axis] / widths[1:] - lower[..., 1 + axis] / widths[:-1]
    gap[..., 1 + axis] = slopes * (widths[1:] + widths[:-1])
    jumps = compute_magnitude(gap) > RELATIVE_EPSILON * (compute_magnitude(lower) + compute_magnitude(upper))
    return np.asarray(breakpoints[np.r_[True, jumps.any(tuple(range(jumps.ndim - 1))), True]])


def bisect_cells(breakpoints: Array, is_inexact: Array, gains: Array, axis: int) -> Array:
    selected = is_inexact & (gains[..., axis] >= gains.max(-1) / 2)
    return np.union1d(breakpoints, compute_midpoints(breakpoints)[np.nonzero(selected)[axis]])


def add_zero_crossings(breakpoints: Array, difference: Array, axis: int) -> Array:
    """Add a breakpoint wherever `difference` crosses 0 and varies only along `axis`."""
    centre, rise = difference[..., 0], difference[..., 1 + axis]
    crosses = (abs(centre) < abs(rise) * (1 - 1e-9)) & (compute_deviation(difference) == abs(rise))
    cells = np.nonzero(crosses)[axis]
    offsets = centre[crosses] / rise[crosses] * np.diff(breakpoints)[cells] / 2
    return np.union1d(breakpoints, compute_midpoints(breakpoints)[cells] - offsets)


def fit_product(first: Array, second: Array) -> Fit:
    pieces = first[..., :1] * second + second[..., :1] * first
    pieces[..., 0] = first[..., 0] * second[..., 0] + (first[..., 1:] * second[..., 1:]).sum(-1) / 3
    first_rise, second_rise = compute_deviation(first), compute_deviation(second)
    gains = abs(first[..., 1:]) * second_rise[..., None] + abs(second[..., 1:]) * first_rise[..., None]
    return pieces, first_rise * second_rise, gains


def fit_maximum(first: Array, second: Array) -> Fit:
    difference = first - second
    centre, rise = difference[..., 0], compute_deviation(difference)
    pieces = np.where(centre[..., None] >= 0, first, second)
    if (crosses := abs(centre) < rise * (1 - 1e-9)).any():
        crossing = difference[crosses]
        fraction = 0.5 + crossing[:, 0] / compute_deviation(crossing) / 2
        fitted = second[crosses] + crossing * fraction[:, None]
        fitted[:, 0] = second[crosses][:, 0] + _average_positive_part(crossing)
        pieces[crosses] = fitted
    return pieces, np.where(crosses, (rise - abs(centre)) / 2, 0), abs(difference[..., 1:])


def _average_positive_part(pieces: Array) -> Array:
    """Return the mean of max(f, 0) on each cell, by inclusion-exclusion over its corners."""
    scale = compute_deviation(pieces)
    centre, rises = pieces[:, 0] / scale, -np.sort(-abs(pieces[:, 1:])) / scale[:, None]
    counts = (rises > 1e-4).sum(1)  # a smaller rise adds less than the rounding error that it would cause
    result = np.zeros(len(pieces))
    for count in np.unique(counts).tolist():
        rows = counts == count
        rise = rises[rows, :count]
        total = sum(
            prod(signs) * np.maximum(centre[rows] + rise @ signs, 0) ** (count + 1)
            for signs in product((1, -1), repeat=count)
        )
        result[rows] = total / (factorial(count + 1) * (2 * rise).prod(1))
    return np.asarray(result * scale)
