"""Starts a worker process for each run of a document, and forwards the document's edits to it."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEventLoop, QObject, QTimer, Signal

from cogwire.runtime import Need
from cogwire_app.editor.debugger.worker_process import WorkerProcess
from cogwire_app.editor.document.document import Document
from cogwire_app.worker import protocol
from cogwire_app.worker.protocol import ControlCommand, Phase, RunBanner, Update

KILLED_BANNER = RunBanner("The run did not respond, so its process was killed.", is_error=False)
STALLED_BANNER = RunBanner("One time step is taking a long time. Stop interrupts it.", is_error=False)
CRASHED_BANNER = RunBanner("The run's process exited unexpectedly. The circuit is unchanged; run it again.")
STALL_TIMEOUT_MS = 4000  # without an update; a shorter one would report ordinary slow time steps
SYNC_TIMEOUT_MS = 20_000  # a run that is stuck in one time step never replies


class WorkerClient(QObject):
    run_started = Signal()
    updated = Signal(Update)
    output_received = Signal(str)

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document, self.state = document, Update()
        self.worker: WorkerProcess | None = None
        self.renames: list[tuple[str, str]] = []  # sent with the next circuit
        self.seek_time: int | None = None  # the target of the latest seek, until it is reached
        self._sent_seek_time: int | None = None
        self._settings = protocol.RunSettings()
        self._temporary_grants: set[Need] = set()
        self._exiting_workers: list[WorkerProcess] = []
        self._deferred_commands: list[Any] = []  # sent once the exiting workers have closed their files
        self._is_stopping, self._recorded_count = False, 0
        self._stall_timer = QTimer(self, singleShot=True, interval=STALL_TIMEOUT_MS)
        self._stall_timer.timeout.connect(lambda: self.updated.emit(self._copy_state(banner=STALLED_BANNER)))

    @property
    def is_active(self) -> bool:
        """Whether there is a run that can advance or rewind."""
        return self.worker is not None and self.state.phase is not Phase.STOPPED and not self._is_stopping

    @property
    def is_resumable(self) -> bool:
        return self.is_active and self.state.phase is not Phase.ENDED

    def start_run(self, phase: Phase, catch_up_time: int | None = None) -> None:
        """Start a new run, from the document's unsaved learned state if it has one."""
        if self.worker:
            self._exiting_workers.append(self.worker)
            self.worker.request_exit()
        self.worker, document = WorkerProcess(self), self.document
        self.worker.updated.connect(self._on_update)
        self.worker.stop_acknowledged.connect(self._on_stop_acknowledged)
        self.worker.output_received.connect(self.output_received)
        self.worker.exited.connect(self._on_worker_exited)
        self._deferred_commands, self.renames, self.seek_time = [], [], None
        self._is_stopping, self._recorded_count = False, 0
        document.has_run = True
        self.run_started.emit()
        self._set_state(Update(phase, traffic=protocol.Traffic({}, {})))
        self.send_command(
            protocol.StartCommand(document.backup_path, document.has_unsaved_state, catch_up_time)
        )
        self.send_circuit()
        if phase is Phase.RUNNING:
            self.send_command(ControlCommand.PLAY)

    def stop_run(self) -> None:
        if self.worker and self.is_active:
            self._is_stopping = True
            self.worker.send_with_timeout(ControlCommand.STOP)

    def wait_for_sync(self) -> None:
        """Wait until the document has all the run's input, and knows whether it has unsaved learned state."""
        if not (worker := self.worker):
            return
        loop = QEventLoop()

        def quit_if_synced(update: Update) -> None:
            if update.is_synced or self.worker is not worker:
                loop.quit()

        self.updated.connect(quit_if_synced)
        QTimer.singleShot(SYNC_TIMEOUT_MS, loop, loop.quit)
        self.send_command(ControlCommand.SYNC)
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        self.updated.disconnect(quit_if_synced)

    def send_command(self, command: Any) -> None:
        if self._exiting_workers:
            self._deferred_commands.append(command)
        elif self.worker:
            self.worker.send_command(command)

    def seek_to(self, time: int) -> None:
        """Rewind to `time`. While a seek is in progress, only the latest request is kept."""
        is_in_progress, self.seek_time = self.seek_time is not None, time
        if not is_in_progress:
            self._sent_seek_time = time
            self.send_command(protocol.SeekCommand(time))

    def update_settings(self, **changes: Any) -> None:
        if (settings := self._settings._replace(**changes)) != self._settings:
            self._settings = settings
            self.send_command(settings)

    def send_circuit(self, **setting_changes: Any) -> None:
        """Send the circuit in one command with the settings, which refer to its blocks by name."""
        self._settings = self._settings._replace(**setting_changes)
        built, consent, renames, self.renames = self.document.built, self.document.consent, self.renames, []
        if self.is_active and not built.problems:
            # An output file is recorded as the circuit's own only when the run closes: grant it until then.
            needs = {Need("write", str(path.resolve())) for path in built.partial.output_files}
            self._temporary_grants |= needs - consent.granted
            consent.granted |= needs
        circuit = replace(self.document.circuit, layout={}, notes={})
        self.send_command(
            protocol.LoadCommand(circuit, consent, renames, self._settings, self._recorded_count)
        )

    def close(self) -> None:
        self._stall_timer.stop()
        workers, self._exiting_workers, self.worker = [*self._exiting_workers, self.worker], [], None
        for worker in filter(None, workers):
            worker.close()

    def _on_update(self, update: Update) -> None:
        if self.worker is None or self.sender() is not self.worker:
            return
        if update.phase is Phase.STOPPED:
            self.worker.cancel_kill_timer()
            self.document.consent.granted -= self._temporary_grants
            self._temporary_grants = set()
        elif self.state.phase is Phase.STOPPED:  # the update was in transit when Stop was acknowledged
            update.phase = Phase.STOPPED
        if update.is_seek_done:
            time, self.seek_time = self.seek_time, None
            if time is not None and time != self._sent_seek_time:
                self.seek_to(time)
        if update.entries:
            self._recorded_count += len(update.entries)
            self.document.record_entries(update.entries)
        if update.has_unsaved_state is not None:
            self.document.set_unsaved_state(update.has_unsaved_state)
        self._set_state(update)
        if update.restart_time is not None and self.is_active:
            self.start_run(
                Phase.RUNNING if update.phase is Phase.RUNNING else Phase.PAUSED, update.restart_time
            )

    def _on_stop_acknowledged(self) -> None:
        if self.sender() is self.worker:
            self._set_state(self._copy_state(phase=Phase.STOPPED))

    def _copy_state(self, **changes: Any) -> Update:
        """Return an update that has only the current phase and times, and `changes`."""
        state = self.state
        return replace(Update(state.phase, state.now, state.history_start, state.history_end), **changes)

    def _set_state(self, update: Update) -> None:
        self.state = update
        if update.phase is Phase.RUNNING and not update.is_waiting:
            self._stall_timer.start()
        else:
            self._stall_timer.stop()
        self.updated.emit(update)

    def _on_worker_exited(self, is_requested: bool) -> None:
        if self.worker and self.sender() is self.worker:
            banner = KILLED_BANNER if self.worker.is_connected else None
            self.worker, now = None, self.state.now
            self._set_state(
                Update(Phase.STOPPED, now, now, now, banner=banner if is_requested else CRASHED_BANNER)
            )
            return
        self._exiting_workers = [worker for worker in self._exiting_workers if worker is not self.sender()]
        while self._deferred_commands and not self._exiting_workers:
            self.send_command(self._deferred_commands.pop(0))
