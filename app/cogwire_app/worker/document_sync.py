"""Keeps the run and the editor's document consistent: edits go to the run, input and state come back."""

from collections.abc import Callable
from dataclasses import replace

from cogwire.circuit import InvalidCircuit, build
from cogwire.runtime import BlockFailure, Notice, Registry
from cogwire.runtime.replay.checkpoint import Resumption, restore_checkpoint
from cogwire.runtime.scheduler.execution_plan import Plan, replace_name_prefix
from cogwire.runtime.scheduler.restarts import is_training_input
from cogwire_app.worker.protocol import LoadCommand, Phase, RunBanner, RunSettings, StartCommand
from cogwire_app.worker.run_history import RunHistory
from cogwire_app.worker.run_state import RunState
from cogwire_app.worker.state_backup import StateBackup
from cogwire_app.worker.transcript_tracker import TranscriptTracker, subtract_entries
from cogwire_app.worker.update_publisher import UpdatePublisher


class DocumentSync:
    def __init__(self, state: RunState, history: RunHistory, publisher: UpdatePublisher) -> None:
        self._state, self._run, self._history, self._publisher = state, state.run, history, publisher
        self._registry = Registry()
        self.transcript = TranscriptTracker(state.run)
        self.backup = StateBackup(state.run, self.transcript)
        self.start_command: StartCommand | None = None  # set until the run has a valid circuit
        self._last_load: LoadCommand | None = None
        self._renames: list[tuple[str, str]] = []  # not applied yet, since the run is stopped or waiting
        self._has_seed, self._recorded_count = False, 0

    # Document to run

    def get_run_name(self, name: str) -> str:
        """Return the run's name for the block that the document calls `name`."""
        for old, new in reversed(self._renames):
            name = replace_name_prefix(name, new, old)
        return name

    def load_circuit(self, load: LoadCommand, apply_settings: Callable[[RunSettings], None]) -> None:
        """Apply an edit. If it is invalid, the run waits for the next one."""
        run, state = self._run, self._state
        self._renames += load.renames
        self._last_load, self._recorded_count = load, load.recorded_count
        self.record_entries()
        old_nodes, old_stores = set(run.nodes.values()), list(run.stores.values())
        old_names = set(run.nodes)
        try:
            if state.phase is Phase.STOPPED or not (plan := self._build_plan(load)):
                return
            old_names = self._apply_plan(plan)
        except BlockFailure as failure:
            if all(node.has_begun for node in run.nodes.values()):
                raise
            state.block_errors[failure.block] = failure.reason
        finally:
            apply_settings(load.settings)
        if failed := next((name for name, node in run.nodes.items() if not node.has_begun), None):
            reason = state.block_errors.get(failed, "fix its parameters")
            state.load_error = RunBanner(f"{failed} could not start: {reason}", failed)
        elif self.start_command:
            self._begin_run(self.start_command)
        elif plan:
            restarted = [name for name in old_names if name in run.nodes and run.nodes[name] not in old_nodes]
            has_lost_store = any(store not in run.stores.values() for store in old_stores)
            self._apply_transcript(plan, restarted if has_lost_store else [], run.nodes.keys() - old_names)

    def _build_plan(self, load: LoadCommand) -> Plan | None:
        state = self._state
        state.pause_time = state.display_time  # the clock is frozen while the run waits
        was_waiting = bool(state.load_error)
        state.load_error = RunBanner("The edit could not be applied; restart the run.")  # if `build` raises
        built = build(load.circuit, self._registry, load.consent, load_local_blocks=True)
        if problems := built.problems:
            block = problems[0].scope + problems[0].block if problems[0].block else ""
            needs_consent = all(problem.need for problem in problems)
            state.load_error = RunBanner(str(InvalidCircuit(problems)), block, needs_consent=needs_consent)
            return None
        state.load_error = None
        if was_waiting:
            state.player.sync_clock(max(self._run.now, state.pause_time))
        return built.plan

    def _pop_renames(self) -> dict[str, str]:
        """Return the new name of each renamed block or store, by its old name."""
        old_names = [*self._run.nodes, *self._run.stores, *(entry.block for entry in self.transcript.entries)]
        names = {name: name for name in old_names}
        while self._renames:
            rename = self._renames.pop(0)
            names = {old: replace_name_prefix(new, *rename) for old, new in names.items()}
        return {old: new for old, new in names.items() if new != old}

    def _apply_plan(self, plan: Plan) -> set[str]:
        """Return the new names of the blocks that the run had before."""
        run, state, new_names = self._run, self._state, self._pop_renames()
        old_blocks = {new_names.get(name, name) for name in run.nodes}
        self.transcript.rename_blocks(new_names)
        is_changed = plan != run.plan or plan.state_file != run.plan.state_file
        if is_changed and run.clock.earliest:
            self.backup.mark_changed(is_divergence=True)
        if not self._has_seed:
            self._has_seed, run.seed = True, plan.seed
        elif plan.seed != run.plan.seed:
            self._publisher.post_message("The new seed takes effect when you restart", is_logged=False)
        if plan == run.plan and not new_names:
            run.plan = plan if is_changed or self.start_command else run.plan
            return old_blocks
        unchanged = {name for name in state.block_errors if plan.blocks.get(name) == run.plan.blocks[name]}
        state.block_errors = {name: state.block_errors[name] for name in unchanged}
        if state.banner and state.banner.is_error and not state.block_errors:
            state.banner, state.current_block = None, ""
        self._history.apply_plan(plan, new_names)
        return old_blocks

    def _begin_run(self, start: StartCommand) -> None:
        """Load the initial learned state and schedule the transcript, once all blocks have begun."""
        run, state = self._run, self._state
        state.load_error = RunBanner("The learned state could not be loaded.")  # if restoring raises
        resumption = Resumption(list(run.plan.transcript))
        if path := start.backup_path if start.use_backup else run.plan.state_file:
            resumption = restore_checkpoint(run, path)
            self._history.reset_history()
            state.player.sync_clock()
        self.start_command = state.load_error = None
        self.transcript.schedule_initial(resumption.pending_entries, self._history.history)
        self.backup.has_external_state = self.backup.is_written = start.use_backup
        times = [resumption.end_time, *(entry.time for entry in resumption.pending_entries)]
        if start.catch_up_time is not None and (end_time := max(start.catch_up_time, *times)):
            state.catch_up_time = end_time
            typed_blocks = {entry.block for entry in self.transcript.entries if isinstance(entry.value, str)}
            state.queued_blocks = {name for name in typed_blocks if run.nodes[name].is_data_source}

    def _apply_transcript(self, plan: Plan, restarted: list[str], new_blocks: set[str]) -> None:
        run, state, transcript, earliest = self._run, self._state, self.transcript, self._run.clock.earliest
        if restarted:
            names = ", ".join(name for name in restarted if run.nodes[name].store_names)
            self._publisher.post_message(f"A data source has restarted, so learning restarts in {names}")
        removed, added = transcript.diff_entries(plan.transcript, self._recorded_count, new_blocks)
        end_time = max([state.get_input_time(), *(entry.time for entry in added)])
        if any(entry.block in restarted and entry.time < earliest for entry in transcript.entries):
            self._request_restart(0)
        elif not (removed or added):
            if future := [entry for entry in transcript.entries if entry.time >= earliest]:
                transcript.apply_diff(future, future, self._history.history)  # a restart clears a schedule
        elif not self._is_rewind_lossless(min(entry.time for entry in (*removed, *added))):
            self.write_backup()
            self._request_restart(end_time)
        elif transcript.apply_diff(removed, added, self._history.history):
            state.catch_up_time = end_time
            if run.clock.earliest < earliest:
                state.pause_time = 0
                self.handle_rewind()
        else:
            self._request_restart(end_time)

    def _is_rewind_lossless(self, time: int) -> bool:
        """A rewind applies later edits from `time` on, which may drop what was learned before them."""
        points = history.restore_points if (history := self._history.history) else []
        if not any(point.is_edit and point.earliest > time for point in points):
            return True
        with self._state.suspend_interrupts():
            return self.backup.is_replayable(replace(self._run.plan, transcript=self.transcript.entries), str)

    def _request_restart(self, catch_up_time: int) -> None:
        self._publisher.next_update.restart_time = catch_up_time
        self.backup.path = None  # this run no longer matches the document, and the next one reads the backup

    def handle_rewind(self) -> None:
        self.backup.mark_changed(is_divergence=False)
        self._publisher.rewind_views()

    # Run to document

    def handle_notice(self, notice: Notice) -> None:
        if entry := self.transcript.pop_rejected(notice):
            self._publisher.add_rejected_input(notice, entry.value)
        else:
            self._publisher.notices.append(notice)

    def record_entries(self, include_scheduled: bool = False) -> None:
        if entries := self.transcript.pop_accepted(include_scheduled):
            self._publisher.next_update.entries += entries
            self.backup.add_entries(entries)
            self._publisher.is_stale = True

    def get_backup_timeout(self) -> float | None:
        """Return the seconds until the next backup, or None if none is pending."""
        is_blocked = self._state.phase is Phase.STOPPED or self._run.clock.ready or self._state.is_catching_up
        return None if is_blocked or self.start_command else self.backup.get_seconds_until_due()

    def write_backup(self) -> None:
        try:
            with self._state.suspend_interrupts():
                self.backup.write_file(self._history.history)
        except Exception as error:  # a full disk, or state that cannot be serialized; the run continues
            self.backup.path = None
            self._publisher.post_message(f"The learned state cannot be backed up: {error}")
        self._publisher.next_update.has_unsaved_state = self.backup.is_written and self.backup.is_needed
        self._publisher.is_stale = True

    def report_unsaved_state(self) -> None:
        """Test whether a replay of the document restores the learned state, and back the state up if not."""
        if not (load := self._last_load) or self.start_command:
            return
        built = build(load.circuit, self._registry, load.consent, load_local_blocks=True)
        plan, get_run_name = (self._run.plan, str) if built.problems else (built.plan, self.get_run_name)
        entries = [entry._replace(block=get_run_name(entry.block)) for entry in plan.transcript]
        removed, _ = self.transcript.diff_entries(entries, self._recorded_count, ())
        # A stopped run does not follow the transcript. Deleted training must not be saved as state.
        names = {entry.block for entry in removed}.intersection(map(get_run_name, plan.blocks))
        is_outdated = is_training_input(names, self._run.nodes, self._run.plan.links)
        unrecorded = subtract_entries(self.transcript.entries, [*entries, *removed])
        plan = replace(plan, transcript=[*plan.transcript, *unrecorded])
        is_replayable = is_outdated or self.backup.is_replayable(plan, get_run_name)
        if not (is_replayable or self._state.phase is Phase.STOPPED):
            self.write_backup()
        self._publisher.next_update.has_unsaved_state = self.backup.is_written and not is_replayable
