"""The record of external input and effects, with which a run is replayed without repeating them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from sys import getsizeof
from typing import Any, TypeVar

from cogwire.runtime.scheduler.execution_plan import TranscriptEntry

T = TypeVar("T")

_ITEM_OVERHEAD_BYTES = 200  # an estimate for an item's key and container slot


@dataclass
class Journal:
    """Times are values of `Clock.earliest`: the first time step that has not begun."""

    entries: list[TranscriptEntry] = field(default_factory=list)  # those of feeds have no control
    results: dict[tuple[int, str, int], Any] = field(default_factory=dict)  # by time, block and call number
    input_replay_end: float = -1  # up to this time, feeds return recorded results
    effect_replay_end: float = -1  # the same for blocks with effects
    on_entry: Callable[[], None] = lambda: None
    size_bytes: int = 0
    _call_time: int = -1
    _call_counts: dict[str, int] = field(default_factory=dict)  # by block, at `_call_time`

    def copy_for_replay(self) -> "Journal":
        """Return a journal with the same record, for a run that must have no external input or effects."""
        return Journal(self.entries, self.results, math.inf, math.inf)

    def record_entry(self, time: int, block: str, control: str, value: Any) -> int:
        """Record live input, and return the time at which to deliver it."""
        if control:
            self.on_entry()
        else:  # a feed's new items must wait until its recorded ones have been replayed
            time = max(time, int(self.input_replay_end))
        self.entries.append(TranscriptEntry(time, block, control, value))
        self.size_bytes += _ITEM_OVERHEAD_BYTES + getsizeof(value)
        return time

    def run_effect(self, time: int, block: str, has_effects: bool, action: Callable[[], T]) -> T:
        """Return the recorded result of this call during a replay. Otherwise call `action` and record it."""
        if time != self._call_time:
            self._call_time, self._call_counts = time, {}
        call_number = self._call_counts[block] = self._call_counts.get(block, 0) + 1
        key = time, block, call_number
        if time <= (self.effect_replay_end if has_effects else self.input_replay_end):
            return self.results.get(key)  # type: ignore[return-value]
        if (result := action()) is None:
            self.results.pop(key, None)
        else:
            self.results[key] = result
            self.size_bytes += _ITEM_OVERHEAD_BYTES + getsizeof(result)
        return result

    def reset_call_counts(self) -> None:
        self._call_time = -1

    def discard_before(self, time: int) -> None:
        self.entries = [entry for entry in self.entries if entry.time >= time]
        self.results = {key: result for key, result in self.results.items() if key[0] > time}
        values = [*(entry.value for entry in self.entries), *self.results.values()]
        self.size_bytes = sum(_ITEM_OVERHEAD_BYTES + getsizeof(value) for value in values)
