"""Rewinding: periodic snapshots of a run, and replay from the nearest one."""

import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from time import process_time

from cogwire.io.archive import Archive
from cogwire.runtime.replay.snapshots import restore_snapshot, take_snapshot
from cogwire.runtime.scheduler.block_failure import BlockFailure
from cogwire.runtime.scheduler.execution_plan import Plan, TranscriptEntry
from cogwire.runtime.scheduler.journal import Journal
from cogwire.runtime.scheduler.run import Run

DEFAULT_BUDGET_BYTES = 256 << 20
MAX_RESTORE_POINTS = 200  # more shorten replays, and make thinning slower
MIN_SNAPSHOT_INTERVAL_SECONDS = 0.2  # CPU time, and so about the cost of a replay
SNAPSHOT_INTERVAL_FACTOR = 40  # times a snapshot's cost, so that snapshots take at most 2.5 % of a run


class RestorePoint:
    """A compressed snapshot. With `is_edit`, a replay cannot reach it from the previous restore point."""

    def __init__(self, run: Run, is_edit: bool) -> None:
        snapshot = take_snapshot(run)
        self.earliest = run.clock.earliest  # the first time step that it does not include
        self.plan, self.is_edit = run.plan, is_edit
        self._compressed_text = zlib.compress(snapshot.text.encode(), 1)  # it shrinks to a fifth
        self._arrays = replace(snapshot, text="")
        self.size_bytes = len(self._compressed_text) + self._arrays.size_bytes

    def decompress_snapshot(self) -> Archive:
        return replace(self._arrays, text=zlib.decompress(self._compressed_text).decode())


class History:
    """Makes a run rewindable. Create it before the first time step, and call `record_progress` regularly.

    Over `budget_bytes`, it thins out its restore points, and then discards the oldest ones.
    """

    def __init__(self, run: Run, budget_bytes: int = DEFAULT_BUDGET_BYTES) -> None:
        self.run, self.budget_bytes = run, budget_bytes
        self.restore_points: list[RestorePoint] = []
        self.journal = run.journal = Journal(run.list_scheduled_entries(), on_entry=self._start_branch)
        self._frontier = 0  # the first time step that this branch has never run
        self._divergence_time: int | None = None  # set by a rewind to before an edit
        self._next_snapshot_seconds = 0.0
        self._add_restore_point(is_edit=True)

    @property
    def first_time(self) -> int:
        """The earliest time to which the run can be rewound."""
        return max(self.restore_points[0].earliest - 1, 0)

    @property
    def last_time(self) -> int:
        """The latest time that the run has reached. After a rewind, it is later than `run.now`."""
        return max(self._frontier - 1, self.run.now)

    @property
    def size_bytes(self) -> int:
        return self.journal.size_bytes + sum(point.size_bytes for point in self.restore_points)

    def record_progress(self) -> None:
        self._update_frontier()
        clock, is_due = self.run.clock, process_time() >= self._next_snapshot_seconds
        if is_due and not clock.ready and clock.earliest > self.restore_points[-1].earliest:
            self._add_restore_point(is_edit=False)

    def apply_plan(self, plan: Plan, renamed: Mapping[str, str] | None = None) -> None:
        """Edit the run. This discards the future of a rewound run, and with `renamed` also the past."""
        self.run.complete_step()
        self._start_branch()
        try:
            self.run.apply_plan(plan, renamed)
        finally:
            if renamed:
                self.restore_points.clear()
            self._add_restore_point(is_edit=True)

    def record_state_change(self) -> None:
        """Call this after changing the run's state externally, as by loading learned state."""
        self._start_branch()
        self._add_restore_point(is_edit=True)

    def replace_transcript(self, entries: Sequence[TranscriptEntry]) -> None:
        """Make `entries` the run's uses of controls. Only future ones may have changed."""
        self._start_branch()
        self.journal.entries = [*(entry for entry in self.journal.entries if not entry.control), *entries]
        self.run.schedule_transcript(entries)

    def rewind_to(self, time: int) -> None:
        """Restore the end of time step `time`, or the start of the run with -1. The plan does not change."""
        run, journal = self.run, self.journal
        run.complete_step()
        self._update_frontier()
        time = min(max(time, self.restore_points[0].earliest - 1), self.last_time)
        skips_edit = any(point.is_edit for point in self.restore_points[self.find_restore_point(time) + 1 :])
        with self._open_replay_at(time) as replay:
            replay.clock.now = max(replay.now, time)
            replay.clock.earliest = max(replay.clock.earliest, min(time + 1, self._frontier))
            if replay.plan is not run.plan:
                replay.apply_plan(run.plan)
            self._restore_run(run, take_snapshot(replay))
        journal.reset_call_counts()
        journal.input_replay_end = max(journal.input_replay_end, self._frontier)
        self._divergence_time = run.clock.earliest if skips_edit else None
        journal.effect_replay_end = run.clock.earliest if skips_edit else self._frontier

    def abandon_step(self) -> None:
        """Undo an interrupted time step, so that the run can be finished and its state saved."""
        self.run.clock.ready.clear()
        with self._open_replay_at(self.run.now - 1) as replay:
            self._restore_run(self.run, take_snapshot(replay))
        self._start_branch()

    def find_restore_point(self, time: int, after_edits: bool = True) -> int:
        """Return the index of the last restore point up to the end of `time`, or else up to its start."""
        count = bisect_right(self.restore_points, time + after_edits, key=lambda point: point.earliest)
        return max(count - 1, 0)

    def create_replay(self, index: int) -> Run:
        """Return a second run at restore point `index`. It takes external input from the journal."""
        point, journal = self.restore_points[index], self.journal.copy_for_replay()
        replay = Run(point.plan, self.run.seed, interactive=self.run.interactive, journal=journal)
        for name, node in self.run.nodes.items():
            for port, outlet in node.outputs.items():
                if outlet.taps and name in replay.nodes and port in replay.nodes[name].outputs:
                    replay.tap(name, port, lambda _: None)  # blocks skip outputs without listeners
        self._restore_run(replay, point.decompress_snapshot())
        return replay

    @contextmanager
    def _open_replay_at(self, time: int) -> Iterator[Run]:
        with self.create_replay(self.find_restore_point(time)) as replay:
            replay_to(replay, time)
            yield replay

    def _restore_run(self, run: Run, snapshot: Archive) -> None:
        restore_snapshot(run, snapshot, with_entries=False)
        for entry in self.journal.entries:
            if entry.time >= run.clock.earliest and entry.block in run.nodes:
                run.schedule_entry(*entry)

    def _update_frontier(self) -> None:
        if self._divergence_time is not None and self.run.clock.earliest > self._divergence_time:
            self._start_branch()
        self._frontier = max(self._frontier, self.run.clock.earliest)

    def _start_branch(self) -> None:
        """Discard the recorded future, from which the run now diverges."""
        start = self.run.clock.earliest
        if self._divergence_time is not None:
            start, self._divergence_time = self._divergence_time, None
            with self._open_replay_at(start - 1) as replay:
                replay.clock.earliest = start
                replay.apply_plan(self.run.plan)
                self.restore_points[self.find_restore_point(start - 1) + 1 :] = [RestorePoint(replay, True)]
        self.restore_points = [point for point in self.restore_points if point.earliest <= start]
        self.journal.effect_replay_end = min(self.journal.effect_replay_end, start)
        self._frontier = self.run.clock.earliest

    def _add_restore_point(self, is_edit: bool) -> None:
        start = process_time()
        new_point = RestorePoint(self.run, is_edit)
        interval = max(MIN_SNAPSHOT_INTERVAL_SECONDS, SNAPSHOT_INTERVAL_FACTOR * (process_time() - start))
        self._next_snapshot_seconds = process_time() + interval
        if not is_edit and self.journal.size_bytes < self.budget_bytes / 2 < new_point.size_bytes:
            return  # it would evict all history, perhaps for one huge message in transit
        points = [point for point in self.restore_points if point.earliest < new_point.earliest]
        self.restore_points = points = [*points, new_point]
        while len(points) > 1 and (len(points) > MAX_RESTORE_POINTS or self.size_bytes > self.budget_bytes):
            self._evict_restore_point()

    def _evict_restore_point(self) -> None:
        points = self.restore_points
        times = [point.earliest for point in points]
        candidates = [index for index in range(1, len(points) - 1) if not points[index].is_edit]
        if candidates and self.journal.size_bytes < self.budget_bytes / 2:
            # Leave the smallest gap relative to its age, so that recent history stays the densest.
            del points[min(candidates, key=lambda i: (times[i + 1] - times[i - 1]) / (times[-1] - times[i]))]
        else:
            del points[0]
            self.journal.discard_before(points[0].earliest)


def replay_to(replay: Run, time: int) -> None:
    """Advance `replay` to `time`. It continues after block failures, as the original run did."""
    while replay.next_time is not None and replay.next_time <= time:
        with suppress(BlockFailure):
            replay.advance(time)
