"""The worker's main loop: it advances the run, and handles commands between time steps."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from time import perf_counter
from traceback import walk_stack
from types import FrameType
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import BlockFailure, Run
from cogwire.runtime.replay import snapshots
from cogwire.runtime.replay.history import History
from cogwire.runtime.scheduler.execution_plan import Plan
from cogwire_app.worker import protocol
from cogwire_app.worker.document_sync import DocumentSync
from cogwire_app.worker.monitors import BreakpointMonitor
from cogwire_app.worker.protocol import ControlCommand, Phase, RunBanner
from cogwire_app.worker.recorders import DrawnViewRecorder
from cogwire_app.worker.run_history import RunHistory
from cogwire_app.worker.run_state import RunState
from cogwire_app.worker.update_publisher import UpdatePublisher

UPDATE_PERIOD_SECONDS = 1 / 40  # leaves a margin for the views' target of 30 refreshes per second
HIDDEN_UPDATE_PERIOD_SECONDS = 1 / 10  # for a busy run with no visible view, since updates slow it down
MIN_SAMPLE_PERIOD_SECONDS = 0.0005  # for plots that cannot record every event
SAMPLE_PERIOD_FACTOR = 60  # times the duration of a sample, which then takes under 2 % of the time
BACKFILL_DELAY_SECONDS = 0.1  # without a command, so that dragging the timeline starts no replays
MAX_BACKFILL_SECONDS = 0.6  # for which a backfill may stall a playing run
MAX_FETCHED_ROWS = 10_000_000
_SLOW_COMMANDS = protocol.WhyCommand, protocol.SeekCommand, protocol.FetchCommand, protocol.StateCommand


class _StepInterrupted(BaseException):
    """Not an `Exception`, so that it is not reported as a block's failure."""


class RunController:
    def __init__(self, commands: SimpleQueue[Any], send_message: Callable[[object], None]) -> None:
        self._commands, self._send_message = commands, send_message
        self._next_command: Any = None
        self._has_new_view = False
        self._update_due_time = 0.0
        # The run starts empty and receives the circuit as an edit, so that a failure in `Block.begin`
        # is handled like any other.
        self._run = run = Run(Plan({}, ()), interactive=True)
        self.state = RunState(run)
        self._publisher = UpdatePublisher(self.state, send_message)
        self._history = RunHistory(run, self._publisher.post_message)
        self._sync = DocumentSync(self.state, self._history, self._publisher)
        self._views, self._backup = self._publisher.views, self._sync.backup
        self._breakpoints = BreakpointMonitor(run)
        run.on_record, run.on_notice = self._publisher.add_record, self._sync.handle_notice
        run.on_wait = lambda: setattr(self.state, "is_busy", False)

    def serve_commands(self) -> None:
        state = self.state
        while self._handle_commands():
            if state.is_playing or state.is_catching_up:
                with self._pause_on_error(), self._backup.measure_work():
                    self._catch_up_slice() if state.is_catching_up else self._play_slice()
            self._sync.record_entries()
            if self._sync.get_backup_timeout() == 0:
                self._sync.write_backup()
            self._views.update_sampling(state.is_playing and state.is_busy)
            if self._publisher.is_due:
                with state.suspend_interrupts():
                    self._publisher.publish_update(self._history)
            self._views.trim_buffers()
            if self._history.history and self._can_backfill():
                with self._pause_on_error(), state.suspend_interrupts():
                    self._backfill_views(self._history.history)
        with self._pause_on_error():
            self._run.close()

    def handle_interrupt(self, _: int, frame: FrameType | None) -> None:
        """Interrupt the time step that delays Stop, since a killed worker loses the learned state."""
        if self.state.phase is Phase.STOPPED:
            return
        step_code = Run.advance.__code__, Run.step_block.__code__
        if self.state.is_uninterruptible:
            self._send_message(ControlCommand.STOP)
        elif any(caller.f_code in step_code for caller, _ in walk_stack(frame)):
            self._send_message(ControlCommand.STOP)
            raise _StepInterrupted

    @contextmanager
    def _pause_on_error(self) -> Iterator[None]:
        """Pause the run if the body raises or hits a breakpoint."""
        state = self.state
        try:
            yield
        except BlockFailure as failure:
            state.block_errors[failure.block] = failure.reason
            text = f"{failure.block} failed at {failure.time:,} ms: {failure.reason}"
            state.pause_run(RunBanner(text, failure.block))
        except _StepInterrupted:
            text = f"Stop interrupted the time step at {self._run.now:,} ms"
            if self._history.abandon_step():
                self._publisher.post_message(f"{text}, and rolled it back")
            else:
                self._publisher.post_message(f"{text}, and could not roll it back: only some blocks have run")
            state.pause_run()
        except InputError as error:
            state.pause_run(RunBanner(str(error)))
        except Exception as error:  # the worker must survive, since it holds the learned state
            state.pause_run(RunBanner(f"The run failed: {type(error).__name__}: {error}"))
        if hit := self._breakpoints.hit:
            self._breakpoints.hit = None
            state.pause_run(state.banner or hit)

    # Advancing the run

    def _play_slice(self) -> None:
        """Play until the next update is due."""
        now, is_hidden = perf_counter(), self.state.is_busy and not self._views.has_visible_view
        period = HIDDEN_UPDATE_PERIOD_SECONDS if is_hidden else UPDATE_PERIOD_SECONDS
        if self._update_due_time <= now:
            self._update_due_time = max(self._update_due_time + period, now + period / 2)
        self._publisher.is_stale = self.state.is_busy = True
        if self._views.sampling_recorders:
            has_more = self._play_with_sampling()
        else:
            has_more = self.state.player.play(self._update_due_time - now)
        with self.state.suspend_interrupts():
            self._history.record_progress()
        if not has_more:
            self._end_run()

    def _play_with_sampling(self) -> bool:
        period = MIN_SAMPLE_PERIOD_SECONDS
        while has_more := self.state.player.play(period):
            start = perf_counter()
            for recorder in self._views.sampling_recorders:
                recorder.sample_levels()
            now = perf_counter()
            period = max(MIN_SAMPLE_PERIOD_SECONDS, SAMPLE_PERIOD_FACTOR * (now - start))
            period = min(period, self._update_due_time - now)
            if period <= 0 or self._run.halted:
                break
        return has_more

    def _catch_up_slice(self) -> None:
        run, state, end_time = self._run, self.state, self.state.catch_up_time or 0
        self._publisher.is_stale = state.is_busy = True
        run.advance(end_time, perf_counter() + UPDATE_PERIOD_SECONDS)
        with state.suspend_interrupts():
            self._history.record_progress()
        if run.halted or (run.next_time is not None and run.next_time <= end_time):
            return
        timer_times = (run.nodes[name].timer_time for name in state.queued_blocks & run.nodes.keys())
        if (timer_time := max(timer_times, default=0)) > end_time:
            state.catch_up_time = timer_time
        else:
            state.catch_up_time, state.queued_blocks = None, set()
            run.idle_until(end_time)
            state.player.sync_clock()
            if not state.is_playing:
                self._admit_input(play=True)

    def _admit_input(self, play: bool) -> None:
        """Schedule the received input. With `play`, run up to its time step, and no further."""
        self._run.admit_input(self.state.get_input_time)
        if play:
            with self._backup.measure_work():
                self._run.advance(self._sync.transcript.get_last_admitted_time())

    def _flush_input(self, play: bool) -> None:
        """Record all received input, even if the run cannot play it now."""
        self._admit_input(play)
        self._sync.record_entries(include_scheduled=True)

    def _end_run(self) -> None:
        self.state.phase = Phase.ENDED
        self._run.finish()

    def _stop_run(self) -> None:
        run, state = self._run, self.state
        self._flush_input(play=False)
        state.pause_run()
        has_ended, state.phase, state.current_block = state.phase is Phase.ENDED, Phase.STOPPED, ""
        state.banner = state.load_error = None
        with closing(run):
            run.complete_step()
            if self._backup.is_needed or self._backup.has_training_input:  # a closed run has no snapshot
                self._sync.write_backup()
            if not has_ended:
                run.finish()

    # Backfilling views that missed events

    def _can_backfill(self) -> bool:
        """Return whether to replay now. A playing run is stalled only for a view that was just opened."""
        run, state = self._run, self.state
        if (
            self._publisher.is_stale
            or state.is_catching_up
            or run.clock.ready
            or not self._views.incomplete_views
        ):
            return False
        if state.is_playing:
            return not state.is_busy and (self._has_new_view or run.next_time is None)
        return self._peek_command(BACKFILL_DELAY_SECONDS) is None

    def _backfill_views(self, history: History) -> None:
        self._has_new_view, resume_time = False, self.state.display_time
        is_stalling = self.state.is_playing and self._run.next_time is not None
        deadline = perf_counter() + MAX_BACKFILL_SECONDS if is_stalling else float("inf")
        data = self._views.replay_missed(history, lambda: self._peek_command(0) or perf_counter() >= deadline)
        if data:
            self._publisher.next_update.views.update(data)
            self._publisher.publish_update(self._history)
        if is_stalling:
            self.state.player.sync_clock(resume_time)

    # Commands

    def _peek_command(self, timeout: float | None) -> Any:
        """Return the next command other than ACK, or None. An ACK ends a wait that has no `timeout`."""
        with suppress(Empty):
            while self._next_command is None:
                if (command := self._commands.get(timeout=timeout)) is not ControlCommand.ACK:
                    self._next_command = command
                    break
                self._publisher.pending_count -= 1
                timeout = 0 if timeout is None or self._publisher.is_stale else timeout
        return self._next_command

    def _handle_commands(self) -> bool:
        """Handle the queued commands, waiting for one if there is no other work. Return False on QUIT."""
        has_work = self.state.is_playing or self.state.is_catching_up or self._publisher.is_due
        timeout = 0 if has_work else self._sync.get_backup_timeout()
        while (command := self._peek_command(timeout)) not in (None, ControlCommand.QUIT):
            self._next_command, timeout = None, 0
            is_slow = isinstance(command, _SLOW_COMMANDS) or command is ControlCommand.SYNC
            with self._pause_on_error(), self.state.suspend_interrupts() if is_slow else nullcontext():
                self._handle_command(command)
        return command is None

    def _handle_command(self, command: Any) -> None:
        state, update = self.state, self._publisher.next_update
        self._publisher.is_stale = True
        update.is_seek_done |= isinstance(command, protocol.SeekCommand)
        match command:
            case protocol.RunSettings():
                self._apply_settings(command)
            case protocol.WhyCommand(block, port, id, time):
                update.reason = self._history.explain_event(self._sync.get_run_name(block), port, id, time)
            case protocol.FetchCommand(view_id):
                if isinstance(recorder := self._views.recorders.get(view_id), DrawnViewRecorder):
                    query = replace(recorder.subscription.query, limit=MAX_FETCHED_ROWS)
                    update.fetched_views[view_id] = recorder.draw_view(query)
            case protocol.StateCommand():
                self._transfer_state(command)
            case protocol.StartCommand():
                self._sync.start_command, self._backup.path = command, command.backup_path
            case protocol.LoadCommand():
                self._sync.load_circuit(command, self._apply_settings)
            case ControlCommand.SYNC:
                update.is_synced = True
                if state.phase is not Phase.STOPPED:  # playing the input lets a block still reject it
                    self._flush_input(play=state.is_playing and not state.is_catching_up)
                self._sync.report_unsaved_state()
            case ControlCommand.SAVED:
                self._backup.mark_saved()
                update.has_unsaved_state = False
            case _ if state.phase is not Phase.STOPPED:
                self._handle_playback_command(command)

    def _handle_playback_command(self, command: Any) -> None:
        run, state = self._run, self.state
        match command:
            case ControlCommand.PLAY:
                state.player.sync_clock(state.display_time)
                state.resume_run(Phase.RUNNING)
            case ControlCommand.PAUSE:
                state.pause_run()
            case ControlCommand.STOP:
                self._stop_run()
            case protocol.InputCommand():
                run.enter(*command)
                if not (state.is_playing or state.load_error or state.is_catching_up):
                    self._admit_input(play=True)
            case ControlCommand.STEP | ControlCommand.STEP_BLOCK if not state.load_error:
                state.resume_run(Phase.PAUSED)
                run.admit_input()
                if run.next_time is None and not run.is_listening:
                    self._end_run()
                elif command is ControlCommand.STEP:
                    run.step()
                else:
                    state.current_block = run.step_block() or ""
                self._backup.add_work(0)
                self._history.record_progress()
            case protocol.SeekCommand(time) if self._history.history and not state.load_error:
                state.resume_run(Phase.PAUSED)
                state.catch_up_time = None
                self._history.history.rewind_to(time)
                self._sync.handle_rewind()

    def _transfer_state(self, command: protocol.StateCommand) -> None:
        try:
            if command.save:
                snapshots.save_learned_state(self._run, command.path)
            else:
                self._run.complete_step()
                snapshots.load_learned_state(self._run, command.path)
                self._history.try_operation(History.record_state_change)
                self._backup.has_external_state = True
                self._backup.mark_changed(is_divergence=True)
                for recorder in self._views.recorders.values():
                    recorder.invalidate_cache()
        except InputError as error:
            self._publisher.post_message(str(error))
        else:
            text = "Saved the learned state to" if command.save else "Loaded the learned state from"
            self._publisher.post_message(f"{text} {command.path}", is_logged=False)

    def _apply_settings(self, settings: protocol.RunSettings) -> None:
        if settings.speed != self.state.player.speed:
            self.state.player.speed = settings.speed
        old_view_ids, get_name = set(self._views.recorders), self._sync.get_run_name
        subscriptions, breakpoints = settings.subscriptions.items(), settings.breakpoints.items()
        self._views.set_subscriptions({id: s._replace(block=get_name(s.block)) for id, s in subscriptions})
        self._breakpoints.set_breakpoints(
            {(get_name(name), port): text for (name, port), text in breakpoints}
        )
        self._run.set_profiling(settings.is_profiling)
        self._has_new_view |= not old_view_ids.issuperset(self._views.incomplete_views)
