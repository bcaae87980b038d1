"""Feature maps: deskewing, oriented edges and pooling.

Images arrive one at a time, so each step is a few products with matrices that are cached by size.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TARGET_SPREAD = 0.23  # the foreground's standard deviation after deskewing, as a fraction of the side
MIN_VARIANCE = 0.2  # the variance of a line one pixel wide


def deskew_image(image: Array, size: int, upright: float = 1.0, stretch: float = 0.6) -> Array:
    """Return the foreground centred, scaled and deskewed, in a square whose side is `size`.

    `upright` is the fraction of the slant that is removed. With a `stretch` of 0 the shape keeps its aspect
    ratio, and with 1 it becomes square.
    """
    mass, y, x, yy, xx, xy = (_build_moment_basis(*image.shape) @ image.ravel()).tolist()
    if not 0 < mass < math.inf:
        return np.zeros((size, size), np.float32)
    y, x = y / mass, x / mass
    y_variance, covariance = max(yy / mass - y * y, MIN_VARIANCE), xy / mass - x * y
    slant = upright * covariance / y_variance
    x_variance = max(xx / mass - x * x - 2 * slant * covariance + slant * slant * y_variance, MIN_VARIANCE)
    scale = max(y_variance, x_variance) ** ((1 - stretch) / 2) / (TARGET_SPREAD * size)
    y_step, x_step = y_variance ** (stretch / 2) * scale, x_variance ** (stretch / 2) * scale
    if (step := int(min(y_step, x_step, *image.shape))) > 1:  # sampling alone would miss thin strokes
        return deskew_image(_split_tiles(image, step).mean(axis=(-3, -1)), size, upright, stretch)
    rows, columns = image.shape
    origin = y + (rows + 1) / 2, x + (columns + 1) / 2
    mapping = np.array((y_step, 0, origin[0], slant * y_step, x_step, origin[1]), np.float32).reshape(2, 3)
    return _sample_bilinear(image, mapping @ _build_grid(size)).reshape(size, size)


def _sample_bilinear(image: Array, points: Array) -> Array:
    """Interpolate `image` at `points`, with 0 outside. Rows and columns count from 1."""
    rows, columns = image.shape
    limits, strides, neighbours = _build_lattice(rows, columns)
    padded = np.zeros((rows + 3, columns + 3), np.float32)
    padded[1:-2, 1:-2] = image
    points = np.minimum(np.maximum(points, 0), limits)
    cells = np.floor(points)
    y_fraction, x_fraction = points - cells
    corners = padded.take((strides @ cells).astype(np.intp) + neighbours)
    top, bottom = corners[:2] + (corners[2:] - corners[:2]) * x_fraction
    return top + (bottom - top) * y_fraction  # type: ignore[no-any-return]


@lru_cache(maxsize=8)
def _build_lattice(rows: int, columns: int) -> tuple[Array, Array, Array]:
    width = columns + 3
    limits = np.array([[rows + 1], [columns + 1]], np.float32)
    return limits, np.array([width, 1], np.float32), np.array([[0], [width], [1], [width + 1]])


@lru_cache(maxsize=8)
def _build_moment_basis(rows: int, columns: int) -> Array:
    y, x = np.indices((rows, columns)).reshape(2, -1) - np.array([[rows - 1], [columns - 1]]) / 2
    return np.array([np.ones_like(y), y, x, y * y, x * x, x * y], np.float32)


@lru_cache(maxsize=8)
def _build_grid(size: int) -> Array:
    y, x = np.indices((size, size)).reshape(2, -1) - (size - 1) / 2
    return np.array([y, x, np.ones_like(y)], np.float32)


def compute_edge_maps(image: Array, directions: int) -> Array:
    """Return a map of the brightness gradient for each of 4 or more `directions`.

    The first direction is to the right, and the others follow clockwise. A gradient is split between the two
    nearest directions.
    """
    rows, columns = image.shape
    gradients = np.empty((3, rows, columns), np.float32)
    np.matmul(_build_sobel_factors(rows)[0] @ image, _build_sobel_factors(columns)[1], gradients[:2])
    squares = np.square(gradients[:2])
    np.sqrt(squares[0] + squares[1], gradients[2])
    maps = _build_tuning(directions) @ gradients.reshape(3, -1)
    return np.maximum(maps, 0, out=maps).reshape(directions, rows, columns)


@lru_cache(maxsize=8)
def _build_sobel_factors(side: int) -> tuple[Array, Array]:
    """Return the left and right matrix factors that give an image's horizontal and vertical gradients."""
    after, before = np.eye(side, k=1), np.eye(side, k=-1)
    smooth, derivative = (after + before + 2 * np.eye(side)) / 4, after - before
    return np.array([smooth, derivative], np.float32), np.array([derivative.T, smooth], np.float32)


@lru_cache(maxsize=8)
def _build_tuning(directions: int) -> Array:
    angles, floor = np.arange(directions) * math.tau / directions, math.cos(math.tau / directions)
    tuning = np.stack([np.cos(angles), np.sin(angles), np.full(directions, -floor)], axis=1)
    return (tuning / (1 - floor)).astype(np.float32)  # type: ignore[no-any-return]


def pool_maps(maps: Array, cells: int, overlap: float) -> Array:
    """Downsample to `cells` per side by Gaussian means, whose standard deviation is `overlap` cells."""
    *stack, rows, columns = maps.shape
    narrowed = maps.reshape(-1, columns) @ _build_windows(columns, cells, overlap)[1]
    return _build_windows(rows, cells, overlap)[0] @ narrowed.reshape(*stack, rows, cells)  # type: ignore[no-any-return]


@lru_cache(maxsize=8)
def _build_windows(side: int, cells: int, overlap: float) -> tuple[Array, Array]:
    """Return the pixel weights of each cell, and their transpose."""
    distances = (np.arange(side) + 0.5) * cells / side - (np.arange(cells)[:, None] + 0.5)
    weights = np.exp(-0.5 * (distances / max(overlap, cells / side / 2)) ** 2)
    weights[weights < 1e-6] = 0  # subnormal floats are slow to multiply
    weights = (weights / weights.sum(axis=1).max()).astype(np.float32)
    return weights, weights.T.copy()


def max_pool_maps(maps: Array, side: int) -> Array:
    """Return the maximum of each `side` × `side` tile: the truth value of its disjunction."""
    return _split_tiles(maps, side).max(axis=(-3, -1)) if side > 1 else maps


def _split_tiles(maps: Array, side: int) -> Array:
    *stack, rows, columns = maps.shape
    if rows % side or columns % side:
        maps = np.pad(maps, [*[(0, 0)] * len(stack), (0, -rows % side), (0, -columns % side)])
    return maps.reshape(*stack, -(-rows // side), side, -(-columns // side), side)


def normalize_contrast(maps: Array, power: float) -> Array:
    """Scale `maps` to [0, 1] and raise them to `power`, which amplifies weak values if below 1."""
    maximum = float(maps.max())
    return (np.maximum(maps, 0) * (1 / maximum)) ** power if maximum > 0 else np.zeros_like(maps)
