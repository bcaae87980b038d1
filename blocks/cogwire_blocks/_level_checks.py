"""Checks of the levels that a memory receives."""

from cogwire.errors import InputError
from cogwire.runtime import Frame, is_array

NON_NEGATIVE_FIX = "scale the levels to 0..1 with a transform block, or drop them with a filter of value >= 0"


def require_non_negative(levels: Frame, fix: str = NON_NEGATIVE_FIX) -> Frame:
    """Return `levels`. Reject a negative one, which a memory would ignore."""
    if min(require_scalars(levels).values(), default=0.0) < 0:
        id = min(levels, key=levels.__getitem__)
        raise InputError(f"{id!r} has the negative level {levels[id]:g}, which this memory cannot use; {fix}")
    return levels


def require_scalars(levels: Frame) -> Frame:
    """Return `levels`. Reject an array."""
    if list(map(type, levels.values())).count(float) < len(levels):
        for id, level in levels.items():
            if is_array(level):
                raise InputError(f"the level of {id!r} is an array; convert it with a split block")
    return levels
