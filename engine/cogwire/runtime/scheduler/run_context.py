"""The part of a run that its nodes and feeds use."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from cogwire.runtime.expressions.compiler import create_namespace
from cogwire.runtime.interface.block import Store
from cogwire.runtime.interface.clock import Clock
from cogwire.runtime.interface.events import Notice, Record
from cogwire.runtime.scheduler.journal import Journal
from cogwire.runtime.scheduler.output_files import OutputFiles


class RunContext:
    seed: int
    editable: bool
    is_realtime: bool
    on_record: Callable[[Record], None]
    on_notice: Callable[[Notice], None]
    on_wait: Callable[[], None]

    def __init__(self, journal: Journal | None) -> None:
        self.journal = journal
        self.clock = Clock()
        self.namespace = create_namespace()
        self.pending_writes: dict[str, Any] = {}  # to shared variables, applied after the time step
        self.stores: dict[str, Store] = {}
        self.output_files = OutputFiles()
        self.profile: dict[str, float] | None = None  # seconds by block name, while profiling is on
        self.halted = False
        self._entries: SimpleQueue[tuple[str, str, Any]] = SimpleQueue()

    @property
    def is_replay(self) -> bool:
        """Whether all external input and effects come from the journal."""
        return self.journal is not None and self.journal.input_replay_end == float("inf")

    def enter(self, block: str, control: str, value: Any) -> None:
        """Queue `value` for a block's control, from any thread. `Run.admit_input` schedules it."""
        self._entries.put((block, control, value))
