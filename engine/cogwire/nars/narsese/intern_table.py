"""A hash-consing table whose memory use stays proportional to its live entries."""

from collections.abc import Hashable
from threading import Lock
from typing import Any, TypeVar
from weakref import ref

T = TypeVar("T")

MIN_SWEEP_SIZE = 2048  # entries; sweeping a smaller table would cost more time than it saves memory


def compact_dict(table: dict[Any, Any]) -> None:
    """Free the slots of deleted keys, for which `table` would otherwise double its size."""
    keys, values = list(table), list(table.values())
    table.clear()
    table.update(zip(keys, values, strict=True))


class InternTable(dict[Hashable, T | None]):
    """Maps equal keys to one object. Unreferenced objects are swept periodically: a weak reference per
    entry would take as much memory as the entry, and as much of the garbage collector's time."""

    def __init__(self) -> None:
        self._sweep_size = MIN_SWEEP_SIZE
        self._lock = Lock()

    def intern_value(self, key: Hashable, value: T) -> T:
        """Return the object for `key`: `value`, unless another thread has inserted one first."""
        with self._lock:
            if len(self) >= self._sweep_size:
                self._sweep_entries()
            return self.setdefault(key, value) or value

    def _sweep_entries(self) -> None:
        keys = list(self)
        while keys:  # newest first, since they may hold the only references to older entries
            key = keys.pop()
            reference = ref(self[key])
            try:
                self[key] = None
            finally:  # a live object must be reinserted even after Ctrl-C
                self[key] = reference()
            if self[key] is None:
                del self[key]
        compact_dict(self)
        self._sweep_size = MIN_SWEEP_SIZE + len(self) * 9 // 8
