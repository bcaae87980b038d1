"""Reads a blocking source of external input in a thread."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import inf
from queue import Empty, Full, Queue
from time import monotonic
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime.interface.block_context import BlockContext
from cogwire.runtime.scheduler.run_context import RunContext

MAX_QUEUED_ITEMS = 1024  # bounds the memory: the thread blocks when the run falls this far behind
POLL_SECONDS = 0.1  # the longest delay before a halted run or a closed feed is noticed
_END_OF_FEED = object()


class ThreadFeed:
    """Implements `Feed`."""

    def __init__(self, run: RunContext, owner: BlockContext, blocking: bool, timeout: float) -> None:
        self.open = True
        self._run, self._owner = run, owner
        self._blocking, self._timeout = blocking and not run.is_realtime, timeout
        self._items: Queue[Any] = Queue(MAX_QUEUED_ITEMS)
        self._should_wake = False

    def start_reading(self, source: Callable[[], Iterable[Any]]) -> None:
        threading.Thread(target=self._read_source, args=(source,), daemon=True).start()

    def take(self) -> Any:
        return self._owner.run_effect(self._get_item)

    def _get_item(self) -> Any:
        if not self.open:
            return None
        self._should_wake = not self._blocking  # set first, so that a concurrent item wakes the block
        try:
            item = self._wait_for_item() if self._blocking else self._items.get_nowait()
        except Empty:
            return None
        self._should_wake = False
        if item is _END_OF_FEED or isinstance(item, Exception):
            self.open = False
        if isinstance(item, Exception):
            raise item
        return None if item is _END_OF_FEED else item

    def _wait_for_item(self) -> Any:
        """Raise `Empty` if the run halts first."""
        deadline = monotonic() + (self._timeout or inf)
        while self._items.empty():
            self._run.on_wait()
            if self._run.halted:
                raise Empty
            if (remaining_seconds := deadline - monotonic()) <= 0:
                raise InputError(f"no input within {self._timeout:g} s; start the sender, or raise timeout")
            with suppress(Empty):
                return self._items.get(timeout=min(remaining_seconds, POLL_SECONDS))
        return self._items.get_nowait()

    def _read_source(self, source: Callable[[], Iterable[Any]]) -> None:
        try:
            for item in source():
                self._put_item(item)
                if not self.open:
                    return
            self._put_item(_END_OF_FEED)
        except Exception as error:  # `take` raises it in the block
            self._put_item(error)

    def _put_item(self, item: object) -> None:
        while self.open:
            with suppress(Full):
                self._items.put(item, timeout=POLL_SECONDS)
                break
        if self._should_wake:
            self._should_wake = False
            self._run.enter(self._owner.name, "", None)
