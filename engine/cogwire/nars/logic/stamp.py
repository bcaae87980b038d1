"""Stamps (evidential bases): the ids of the inputs that a belief rests on.

Eternal inputs are numbered from 1. General rules are numbered down from -2, since a deduction may reuse them.
"""

from typing import Protocol

MAX_STAMP_LENGTH = 128  # a longer stamp detects overlap more exactly, but costs time and memory
FIRST_EVENT_ID = 1 << 40  # a separate range, so that a range of events never covers an eternal input
FIRST_READING_ID = FIRST_EVENT_ID // 2  # a separate range, which shows the inputs that can be withdrawn
UNTRACKED_ID = -1  # evidence that is counted elsewhere: in an array, or by another reasoner
UNTRACKED_STAMP = (UNTRACKED_ID,)


class Stamped(Protocol):
    stamp: tuple[int, ...]
    stamp_range: tuple[int, int] | None


def get_input_number(input_id: int) -> int:
    """Return the position of `input_id` in the order of input, from 1; 0 for untracked evidence."""
    return -1 - input_id if input_id < 0 else input_id % FIRST_READING_ID


def list_reading_ids(belief: Stamped) -> list[int]:
    return [input_id for input_id in belief.stamp if FIRST_READING_ID <= input_id < FIRST_EVENT_ID]


def has_overlap(a: Stamped, b: Stamped, reuse_rules: bool = False) -> bool:
    """Return whether `a` and `b` may share evidence. With `reuse_rules`, general rules do not count."""
    short, long = (a.stamp, b.stamp) if len(a.stamp) < len(b.stamp) else (b.stamp, a.stamp)
    for input_id in short:
        if input_id in long and input_id != UNTRACKED_ID and not (reuse_rules and input_id < 0):
            return True
    range_a, range_b = a.stamp_range, b.stamp_range
    if range_a and range_b and range_a[0] <= range_b[1] and range_b[0] <= range_a[1]:
        return True
    return bool((range_a and _has_id_in(b, *range_a)) or (range_b and _has_id_in(a, *range_b)))


def _has_id_in(belief: Stamped, first_id: int, last_id: int) -> bool:
    return any(first_id <= input_id <= last_id for input_id in belief.stamp)


def are_independent(a: Stamped, b: Stamped) -> bool:
    """Return whether the evidence of `a` and `b` is known to be disjoint, so that they can be revised."""
    return UNTRACKED_ID not in a.stamp and UNTRACKED_ID not in b.stamp and not has_overlap(a, b)
