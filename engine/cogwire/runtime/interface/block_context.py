"""The protocols through which a block reaches its run. The scheduler implements them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from random import Random
from typing import Any, Protocol, TypeVar

from cogwire.runtime.interface.clock import Clock

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Feed(Protocol[T_co]):
    """Items from a blocking source."""

    open: bool

    def take(self) -> T_co | None:
        """Return the next item. After None, the block runs again when an item arrives or the feed ends."""


class BlockContext(Protocol):
    """The services behind the methods of `Block`, which documents them."""

    name: str
    clock: Clock
    timer_time: int  # when the timer is due
    fired_time: int  # when it last fired

    @property
    def stores(self) -> Mapping[str, Any]: ...

    def get_store(self, name: str, create_store: Callable[[], Any]) -> Any: ...
    def get_random(self) -> Random: ...
    def set_timer(self, delay: int) -> None: ...
    def write_variable(self, variable: str, value: Any) -> None: ...
    def emit_record(self, id: str, value: Any, text: str) -> None: ...
    def emit_notice(self, text: str) -> None: ...
    def run_effect(self, action: Callable[[], T]) -> T: ...
    def announce_append(self, path: Path, start_size: int, end_size: int) -> None: ...
    def create_feed(self, source: Callable[[], Iterable[T]], blocking: bool, timeout: float) -> Feed[T]: ...
