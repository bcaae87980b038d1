"""Synchronizes a run with its document's transcript: it reports live input, and applies deletions."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from cogwire.runtime import Entry, Notice, Run
from cogwire.runtime.replay.history import History
from cogwire.runtime.replay.snapshots import list_memories
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry
from cogwire.runtime.scheduler.restarts import find_learners

Entries = Sequence[TranscriptEntry]


def subtract_entries(entries: Iterable[TranscriptEntry], others: Entries) -> list[TranscriptEntry]:
    keys = set(map(repr, others))  # a value may be a list, which is not hashable
    return [entry for entry in entries if repr(entry) not in keys]


class TranscriptTracker:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.entries: list[TranscriptEntry] = []  # past and future; also those of blocks that were deleted
        self.preloaded: list[TranscriptEntry] = []  # those that the run's initial learned state includes
        self._admitted: list[TranscriptEntry] = []  # live input that a block may still reject
        self._reported: list[TranscriptEntry] = []
        run.on_admit = lambda entry: self._admitted.append(entry)

    def schedule_initial(self, pending: Entries, history: History | None) -> None:
        """Schedule `pending`, which is the part of the plan's transcript that the run has not loaded."""
        self.entries = list(self._run.plan.transcript)
        self.preloaded = subtract_entries(self.entries, pending)
        self._edit_schedule((), pending, history)

    def get_last_admitted_time(self) -> int:
        return max((entry.time for entry in self._admitted), default=-1)

    def pop_rejected(self, notice: Notice) -> TranscriptEntry | None:
        """Return the live input that `notice` rejects; None if it rejects a replayed entry."""
        for index, entry in enumerate(self._admitted):
            if entry[:3] == (notice.t, notice.block, notice.control):
                return self._admitted.pop(index)
        return None

    def pop_accepted(self, include_scheduled: bool) -> list[TranscriptEntry]:
        """Return the live input that the document must now record."""
        limit = float("inf") if include_scheduled else self._run.clock.earliest
        accepted = [entry for entry in self._admitted if entry.time < limit and self._is_recorded(entry)]
        self._admitted = [entry for entry in self._admitted if entry.time >= limit]
        self.entries += accepted
        self._reported += accepted
        return accepted

    def _is_recorded(self, entry: TranscriptEntry) -> bool:
        """Return True for typed text, table actions, and any other control that trains a memory."""
        run = self._run
        if (node := run.nodes.get(entry.block)) is None:
            return False
        control = next((control for control in node.block.controls() if control.name == entry.control), None)
        return (
            control is None
            or isinstance(control, Entry)
            or bool(list_memories(node.store_names))
            or bool(find_learners([entry.block], run.nodes, run.plan.links))
        )

    def rename_blocks(self, names: Mapping[str, str]) -> None:
        for entries in (self.entries, self.preloaded, self._admitted, self._reported):
            entries[:] = [entry._replace(block=names.get(entry.block, entry.block)) for entry in entries]

    def diff_entries(
        self, transcript: Entries, recorded_count: int, new_blocks: Collection[str]
    ) -> tuple[Entries, Entries]:
        """Return the entries that `transcript` has removed and added.

        The document had recorded `recorded_count` of the reported entries. Deleting a block removes its
        entries from the document, but other blocks keep what they learned from them.
        """
        absent = subtract_entries(self.entries, [*transcript, *self._reported[recorded_count:]])
        obsolete = [entry for entry in absent if entry.block in new_blocks]
        self.entries = subtract_entries(self.entries, obsolete)
        removed = [entry for entry in subtract_entries(absent, obsolete) if entry.block in self._run.nodes]
        return removed, subtract_entries(transcript, self.entries)

    def apply_diff(self, removed: Entries, added: Entries, history: History | None) -> bool:
        """Rewind to before the earliest entry, and change them. Return False if that is impossible."""
        first_time = min(entry.time for entry in (*removed, *added))
        if len(subtract_entries(removed, self.preloaded)) < len(removed):
            return False
        if first_time < self._run.clock.earliest:
            if not history or first_time < history.restore_points[0].earliest:
                return False
            history.rewind_to(first_time - 1)
        self.entries = [*subtract_entries(self.entries, removed), *added]
        self._edit_schedule(removed, added, history)
        return True

    def _edit_schedule(self, removed: Entries, added: Entries, history: History | None) -> None:
        entries = history.journal.entries if history else self._run.list_scheduled_entries()
        entries = [*subtract_entries((entry for entry in entries if entry.control), removed), *added]
        if history:
            history.replace_transcript(entries)
        else:
            self._run.schedule_transcript(entries)
