"""Virtual time: the heap of future events, and the heap of blocks that are ready in this time step."""

import math
import re
from heapq import heappush
from typing import Any, Protocol

from cogwire.errors import InputError

MAX_PENDING_EVENTS = 1_000_000  # stops a feedback loop before it exhausts the memory
_MS_PER_UNIT = {"": 1, "ms": 1, "s": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000}


def parse_time_ms(time: str | float | None) -> float:
    """Return a time such as "10s" or 500 in milliseconds. None is infinity."""
    if time is None or (isinstance(time, int | float) and time >= 0):
        return math.inf if time is None else time
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(time).strip().lower())
    if not match or match[2] not in _MS_PER_UNIT:
        raise InputError(f"{time!r} is not a time; give one such as 500ms, 10s, 2min or 1h")
    return round(float(match[1]) * _MS_PER_UNIT[match[2]], 6)


class Target(Protocol):
    """The receiver of a scheduled payload. `key` identifies it in snapshots."""

    @property
    def key(self) -> str: ...

    def deliver_payload(self, payload: Any, /) -> None: ...


class Clock:
    def __init__(self) -> None:
        self.now = 0
        self.earliest = 0  # the first time step that has not begun
        self.queue: list[tuple[int, int, Target, Any]] = []
        self.ready: list[int] = []  # a heap of ranks in run order; a rank may repeat
        self.sequence_number = 0  # breaks ties, so that payloads are never compared

    def schedule_payload(self, time: int, target: Target, payload: Any) -> None:
        if len(self.queue) > MAX_PENDING_EVENTS:
            raise create_overflow_error("events are scheduled")
        self.sequence_number += 1
        heappush(self.queue, (time, self.sequence_number, target, payload))


def create_overflow_error(condition: str) -> InputError:
    return InputError(f"over {MAX_PENDING_EVENTS:,} {condition}; look for a loop that multiplies its events")
