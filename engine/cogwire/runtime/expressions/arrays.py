"""Checks on values that may be arrays. NumPy is imported only when one is."""

import math
from typing import Any

from cogwire.errors import InputError

MAX_ARRAY_SIZE = 1 << 24  # elements: 128 MiB of float64


def is_array(level: Any) -> bool:
    return hasattr(level, "__len__")


def check_broadcast(*operands: Any) -> tuple[Any, ...]:
    """Return `operands`. Raise `InputError` if they do not broadcast, or would exceed `MAX_ARRAY_SIZE`."""
    if any(getattr(operand, "ndim", 0) for operand in operands):
        import numpy as np

        shapes = list(dict.fromkeys(map(np.shape, operands)))
        subject = "arrays of shapes " + " and ".join("×".join(map(str, shape)) for shape in shapes if shape)
        try:
            size = math.prod(np.broadcast_shapes(*shapes))
        except ValueError:
            raise InputError(f"{subject} cannot be broadcast together; give them one shape") from None
        if size > max(MAX_ARRAY_SIZE, *map(math.prod, shapes)):
            raise InputError(f"{subject} would produce over {MAX_ARRAY_SIZE:,} values; give them one shape")
    return operands
