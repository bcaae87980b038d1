"""Base classes of inputs that stream a sequence of any length."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any, ClassVar

from cogwire.errors import InputError
from cogwire.runtime import Block, Count, Milliseconds, State
from cogwire_blocks.inputs._record_source import IntervalSource

ENCODING_HELP = "The file's encoding, such as cp1250. If empty, it is detected."


class SequenceSource(Block):
    """The state is only the position in the sequence, so memory use and snapshots stay small."""

    category = "inputs"
    reports_empty: ClassVar[bool] = True

    start = Milliseconds(0, "The time of the first item.", restart=True)
    repeat = Count(1, "The number of passes over the input.")

    played_count = State(0)  # items in this pass
    pass_count = State(0)

    _next_item: Any

    def iterate_items(self) -> Iterator[Any]:
        """Iterate over the sequence from its start. Every call must give the same items."""
        raise NotImplementedError

    def play_item(self, item: Any, /) -> None:
        raise NotImplementedError

    def get_delay(self, item: Any, next_item: Any) -> int:
        """Return the time in ms between two items. `item` is None before the first."""
        raise NotImplementedError

    def begin(self) -> None:
        self._seek_next_item()
        if self._next_item is None and self.reports_empty:
            self.notify("there is nothing to play; check that the file is not empty")

    def configure(self) -> None:
        if self._next_item is not None and self.pass_count < self.repeat and not self.is_timer_set:
            self.wake_after(self.start + self.get_delay(None, self._next_item))

    def run(self) -> None:
        item = self._next_item
        self.play_item(item)
        self.played_count += 1
        self._next_item = next(self._items, None)
        if self._next_item is None:
            self.played_count, self.pass_count = 0, self.pass_count + 1
            self._seek_next_item()
        if self._next_item is not None and self.pass_count < self.repeat:
            self.wake_after(self.get_delay(item, self._next_item))

    def progress(self) -> float | None:
        if not 0 < self.repeat < inf:
            return None
        count = self.item_count
        return min((self.pass_count + self.played_count / count) / self.repeat, 1) if count else 1.0

    @cached_property
    def item_count(self) -> int:
        return sum(1 for _ in self.iterate_items())

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self._seek_next_item()

    def _seek_next_item(self) -> None:
        self._items = self.iterate_items()
        self._next_item = next(islice(self._items, self.played_count, None), None)


class UniformSequenceSource(SequenceSource, IntervalSource):
    """Plays its items one `interval` apart."""

    def get_delay(self, item: Any, next_item: Any) -> int:
        return 0 if item is None else self.interval


def require_content(path: Path | None, text: str, content_name: str) -> None:
    if not path and not text.strip():
        raise InputError(f"there is nothing to play; set path, or type {content_name} into text")
