"""Ids that contain array indices, such as grid_2_3."""

import math
from collections.abc import Sequence

from cogwire.errors import InputError
from cogwire.io.natural_sort import NUMBER_PATTERN

MAX_ARRAY_CELLS = 1 << 24  # 128 MiB of 64-bit floats
MAX_DIMENSION_COUNT = 8


def parse_flat_index(id: str, shape: Sequence[int]) -> int | None:
    """Return the flat index from the last numbers in `id`, one per dimension, or None if out of range."""
    numbers = NUMBER_PATTERN.findall(id)[-len(shape) :]
    if len(numbers) < len(shape):
        return None
    index = 0
    for number, size in zip(map(int, numbers), shape, strict=True):
        if number >= size:
            return None
        index = index * size + number
    return index


def validate_shape(sizes: Sequence[float]) -> tuple[int, ...]:
    if len(sizes) > MAX_DIMENSION_COUNT or math.prod(sizes) > MAX_ARRAY_CELLS or any(n % 1 for n in sizes):
        limits = f"up to {MAX_DIMENSION_COUNT} integers and {MAX_ARRAY_CELLS:,} cells"
        raise InputError(f"shape must have {limits}, got {list(sizes)!r:.60}; give one such as [8, 8]")
    return tuple(map(int, sizes))
