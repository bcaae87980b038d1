"""Backs up a run's learned state whenever replaying the circuit and its transcript may not restore it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

from cogwire.errors import InputError
from cogwire.io.archive import Archive
from cogwire.runtime import BlockFailure, Run
from cogwire.runtime.replay.checkpoint import save_checkpoint
from cogwire.runtime.replay.history import History, replay_to
from cogwire.runtime.replay.snapshots import list_memories
from cogwire.runtime.scheduler.execution_plan import Plan, TranscriptEntry
from cogwire.runtime.scheduler.journal import Journal
from cogwire_app.worker.transcript_tracker import TranscriptTracker

MAX_REPLAY_SECONDS = 5.0  # CPU time that a user can be expected to wait after reopening a circuit
REPLAY_SLICE_SECONDS = 0.1  # between checks of that limit
MIN_BACKUP_PERIOD_SECONDS = 1.0  # trades disk writes against the learning that a crash loses
BACKUP_PERIOD_FACTOR = 40  # times the duration of a backup, which then takes 2.5 % of the run's time


class StateBackup:
    def __init__(self, run: Run, tracker: TranscriptTracker) -> None:
        self._run, self._tracker = run, tracker
        self.path: Path | None = None
        self.is_written = False  # the file at `path` holds this run's state
        self.has_external_state = False  # state was loaded from a file that the circuit does not name
        self._is_stale = self._has_diverged = False
        self._cpu_seconds = self._saved_cpu_seconds = self._due_time = 0.0
        self._entry_costs: list[tuple[int, float]] = []  # time and `_cpu_seconds` at each entry since an edit

    def add_work(self, cpu_seconds: float) -> None:
        self._cpu_seconds += cpu_seconds
        self._is_stale = True

    @contextmanager
    def measure_work(self) -> Iterator[None]:
        earliest, start = self._run.clock.earliest, process_time()
        try:
            yield
        finally:
            if self._run.clock.earliest != earliest:
                self.add_work(process_time() - start)

    def add_entries(self, entries: Sequence[TranscriptEntry]) -> None:
        self._entry_costs += [(entry.time, self._cpu_seconds) for entry in entries]

    def mark_changed(self, is_divergence: bool) -> None:
        """Record a rewind or an edit. A replay applies an edit from time 0, so it may diverge."""
        self._has_diverged |= is_divergence
        self._is_stale, self._entry_costs = True, []

    def mark_saved(self) -> None:
        self._saved_cpu_seconds = self._cpu_seconds
        self._has_diverged = self.has_external_state = False

    @property
    def _is_expensive(self) -> bool:
        return self._cpu_seconds - self._saved_cpu_seconds > MAX_REPLAY_SECONDS

    @property
    def _has_live_feed(self) -> bool:
        return any(node.feeds for node in self._run.nodes.values())

    @property
    def _has_memory(self) -> bool:
        return bool(list_memories(self._run.stores))

    @property
    def has_training_input(self) -> bool:
        """Whether the run has a memory, and input that the circuit's blocks do not generate."""
        has_input = self._tracker.entries or self._run.plan.state_file or self._has_live_feed
        return self._has_memory and bool(has_input or self.has_external_state)

    @property
    def is_needed(self) -> bool:
        """Whether a replay may be too slow, or may give a different state. `is_replayable` decides it."""
        may_differ = self._has_diverged or self._has_live_feed or self.has_external_state
        return (self._has_memory and self._is_expensive) or (may_differ and self.has_training_input)

    def get_seconds_until_due(self) -> float | None:
        is_pending = self.path and self._is_stale and self.is_needed
        return max(self._due_time - perf_counter(), 0) if is_pending else None

    def write_file(self, history: History | None) -> None:
        """Update the file. Entries that are cheap to replay are left out, so that they answer again."""
        if not (self._is_stale and self.path):
            return
        run, start, self._is_stale = self._run, perf_counter(), False
        self.path.parent.mkdir(parents=True, exist_ok=True)
        min_cost = self._cpu_seconds - MAX_REPLAY_SECONDS
        time = min((time for time, cost in self._entry_costs if cost > min_cost), default=run.clock.earliest)
        if history and history.first_time < time < run.clock.earliest and not self._has_live_feed:
            with history.create_replay(history.find_restore_point(time - 1)) as replay:
                replay_to(replay, time - 1)
                self._save_state(replay, self.path)
        else:
            self._save_state(run, self.path)
        self.is_written = True
        duration = perf_counter() - start
        self._due_time = perf_counter() + max(MIN_BACKUP_PERIOD_SECONDS, BACKUP_PERIOD_FACTOR * duration)

    def _save_state(self, run: Run, path: Path) -> None:
        run.complete_step()
        played = [entry for entry in self._tracker.entries if entry.time < run.clock.earliest]
        save_checkpoint(run, path, [*self._tracker.preloaded, *played], self._run.now)

    def is_replayable(self, plan: Plan, get_run_name: Callable[[str], str]) -> bool:
        """Return whether a new run of `plan` reaches this run's learned state within the time limit."""
        run = self._run
        if self._has_memory and self._is_expensive:
            return False
        if not self.has_training_input or (plan == run.plan and not self.is_needed):
            return True
        # The replay's journal suppresses external effects.
        deadline = process_time() + MAX_REPLAY_SECONDS
        try:
            with Run(plan, run.seed, interactive=True, journal=Journal().copy_for_replay()) as replay:
                if plan.load_initial_state:
                    plan.load_initial_state(replay)
                while replay.next_time is not None and replay.next_time < run.clock.earliest:
                    if process_time() > deadline:
                        return False
                    replay.advance(run.clock.earliest - 1, perf_counter() + REPLAY_SLICE_SECONDS)
                is_equal = all(
                    _summarize_state(replay, name) == _summarize_state(run, get_run_name(name))
                    for name, node in replay.nodes.items()
                    if node.store_names and get_run_name(name) in run.nodes
                )
        except (BlockFailure, InputError):
            return False
        if is_equal and plan == run.plan:
            self._has_diverged = self.has_external_state = False
        return is_equal


def _summarize_state(run: Run, name: str) -> Any:
    node = run.nodes[name]
    summary = node.block.summarize_knowledge()
    if summary is None:
        summary = [run.stores[store].export_state() for store in list_memories(node.store_names)]
    archive = Archive.from_state(summary)
    return archive.text, [array.tobytes() for array in archive.arrays]
