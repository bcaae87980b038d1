"""The playback state of the worker's run."""

from collections.abc import Iterator
from contextlib import contextmanager

from cogwire.runtime import Player, Run
from cogwire_app.worker.protocol import Phase, RunBanner


class RunState:
    def __init__(self, run: Run) -> None:
        self.run, self.player = run, Player(run)
        self.phase = Phase.PAUSED
        self.banner: RunBanner | None = None
        self.load_error: RunBanner | None = None  # while set, the run differs from the document, and waits
        self.block_errors: dict[str, str] = {}
        self.current_block = ""
        self.pause_time = 0
        self.catch_up_time: int | None = None  # live input is deferred until the run has reached it
        self.queued_blocks: set[str] = set()  # the first catch-up also waits for their queued lines
        self.is_busy = False  # the run has no idle time
        self.is_uninterruptible = False

    @property
    def is_playing(self) -> bool:
        return self.phase is Phase.RUNNING and not self.load_error

    @property
    def is_catching_up(self) -> bool:
        return self.catch_up_time is not None and not self.load_error

    @property
    def display_time(self) -> int:
        """The clock's time, which may lie between time steps."""
        is_realtime = self.is_playing and not self.is_catching_up
        return self.player.time if is_realtime else max(self.run.now, self.pause_time)

    def get_input_time(self) -> int:
        return max(self.display_time, self.catch_up_time or 0)

    def pause_run(self, banner: RunBanner | None = None) -> None:
        self.pause_time, self.catch_up_time = self.display_time, None
        if self.phase is Phase.RUNNING:
            self.phase = Phase.PAUSED
        if banner:
            self.banner, self.current_block = banner, banner.block

    def resume_run(self, phase: Phase) -> None:
        """Enter `phase`, and clear all errors but those of blocks that failed to begin."""
        self.phase, self.banner, self.current_block, self.pause_time = phase, None, "", 0
        failed = {name for name, node in self.run.nodes.items() if not node.has_begun}
        self.block_errors = {name: error for name, error in self.block_errors.items() if name in failed}

    @contextmanager
    def suspend_interrupts(self) -> Iterator[None]:
        """Mark a task that may be slow but runs no time step, such as a snapshot, so that Stop waits."""
        self.is_uninterruptible = True
        try:
            yield
        finally:
            self.is_uninterruptible = False
