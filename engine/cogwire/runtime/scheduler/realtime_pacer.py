"""Wall-clock pacing. It determines when time steps run, and never their results."""

import math
from time import perf_counter

from cogwire.runtime.scheduler.run import Run

SLICE_SECONDS = 0.02  # of work between checks for live input; shorter lowers latency and throughput
MAX_WAIT_SECONDS = 0.1  # of one idle wait, after which a halt or the end of a feed is noticed
MAX_LAG_MS = 250  # wall-clock time; a run that is further behind does not try to catch up


class Player:
    """Runs `run` at `speed` times real time, or unthrottled if `speed` is None."""

    def __init__(self, run: Run, speed: float | None = None, until: float = math.inf) -> None:
        self.run, self.until, self._speed = run, until, speed
        self.sync_clock()

    @property
    def speed(self) -> float | None:
        return self._speed

    @speed.setter
    def speed(self, speed: float | None) -> None:
        self.sync_clock(self.time)
        self._speed = speed

    def sync_clock(self, time: int | None = None) -> None:
        """Align the wall clock with the virtual `time`, by default the run's, as after a pause."""
        self._start_seconds, self._start_ms = perf_counter(), self.run.now if time is None else time

    @property
    def time(self) -> int:
        """The virtual time to display. Between time steps, it advances with the wall clock."""
        next_time = self.run.next_time
        latest = min(self._get_due_time(), self.until, math.inf if next_time is None else next_time)
        return max(self.run.now, int(latest)) if self._speed else self.run.now

    @property
    def progress(self) -> float | None:
        """The completed fraction, by the slowest source or the time limit. None if neither is known."""
        fractions = [node.block.progress() for node in self.run.nodes.values()]
        slowest = min((fraction for fraction in fractions if fraction is not None), default=None)
        return max(slowest or 0, self.time / self.until) if 0 < self.until < math.inf else slowest

    def _get_due_time(self) -> float:
        elapsed_ms = (perf_counter() - self._start_seconds) * 1000
        return self._start_ms + elapsed_ms * self._speed if self._speed else math.inf

    def play(self, seconds: float = math.inf) -> bool:
        """Run for about `seconds`, or until the run halts. Return False if the run has reached its end."""
        run, deadline = self.run, perf_counter() + seconds
        timeout = 0.0
        while True:
            run.admit_input(lambda: self.time, timeout)
            due_time = min(self._get_due_time(), self.until)
            run.advance(due_time, min(deadline, perf_counter() + SLICE_SECONDS))
            next_time = run.next_time
            if run.halted:
                return True
            if next_time is not None and next_time <= due_time:
                timeout = 0.0
                if self._speed and due_time - next_time > MAX_LAG_MS * self._speed:
                    self.sync_clock()
            elif self._has_ended(next_time, due_time):
                return False
            else:
                run.on_wait()
                timeout = min(deadline - perf_counter(), self._get_seconds_to(next_time), MAX_WAIT_SECONDS)
            if perf_counter() >= deadline:
                return True

    def _has_ended(self, next_time: int | None, due_time: float) -> bool:
        if next_time is None and not self.run.is_listening:
            return True
        waits_for_input = next_time is None and not self._speed and self.run.now < self.until
        return due_time >= self.until and not waits_for_input

    def _get_seconds_to(self, time: int | None) -> float:
        if time is None or not self._speed:
            return math.inf
        return (min(time, self.until) - self._get_due_time()) / 1000 / self._speed
