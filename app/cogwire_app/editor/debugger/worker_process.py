"""The editor's handle on a worker process. Only `close` blocks."""

import sys
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, QTimer, Signal

from cogwire_app.worker.protocol import (
    HANDSHAKE_BYTES,
    ControlCommand,
    Update,
    decode_messages,
    encode_message,
)

KILL_TIMEOUT_MS = 600  # for STOP and QUIT; longer than the worker's own interrupt timeout
EXTENDED_KILL_TIMEOUT_MS = 20_000  # while the worker finishes a task that it must not interrupt
MAX_OUTPUT_BYTES = 8000  # per flush, so that a block that prints in a loop cannot stall the editor
OUTPUT_FLUSH_PERIOD_MS = 200


class WorkerProcess(QObject):
    updated = Signal(Update)
    stop_acknowledged = Signal()  # the worker stops once it has finished its current task
    output_received = Signal(str)
    exited = Signal(bool)  # whether the editor requested the exit

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._is_alive = True
        self._is_exit_requested = self.is_connected = False
        self._buffer, self._output = bytearray(), b""
        self._output_timer = QTimer(self, singleShot=True, interval=OUTPUT_FLUSH_PERIOD_MS)
        self._output_timer.timeout.connect(self._flush_output)
        self._kill_timer = QTimer(self, singleShot=True)
        self._kill_timer.timeout.connect(self._kill_process)
        self._watchdog = QProcess(self)
        self._process = process = QProcess(self)
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("PYTHONIOENCODING", "utf-8")
        process.setProcessEnvironment(environment)
        process.started.connect(self._start_watchdog)
        process.readyReadStandardOutput.connect(self._read_updates)
        process.readyReadStandardError.connect(self._read_output)
        process.finished.connect(self._on_finished)
        process.errorOccurred.connect(self._on_error)
        # With -P, a file in the working directory cannot shadow a module.
        process.start(sys.executable, ["-P", "-m", "cogwire_app.worker.main"])

    @property
    def pid(self) -> int:
        return self._process.processId()

    def send_command(self, command: object) -> None:
        if self._is_alive:
            self._process.write(encode_message(command))

    def send_with_timeout(self, command: ControlCommand) -> None:
        """Send `command`, and kill the worker unless it exits or `cancel_kill_timer` is called in time."""
        self.send_command(command)
        if not self.is_connected:
            self._kill_process()
        elif not 0 <= self._kill_timer.remainingTime() <= KILL_TIMEOUT_MS:
            self._kill_timer.start(KILL_TIMEOUT_MS)

    def cancel_kill_timer(self) -> None:
        if not self._is_exit_requested:
            self._kill_timer.stop()

    def request_exit(self) -> None:
        self._is_exit_requested = True
        self.send_with_timeout(ControlCommand.QUIT)

    def close(self) -> None:
        self.blockSignals(True)
        self.request_exit()
        if self._is_alive and not self._process.waitForFinished(KILL_TIMEOUT_MS):
            self._kill_process()
            self._process.waitForFinished(KILL_TIMEOUT_MS)
        self._watchdog.waitForFinished(KILL_TIMEOUT_MS)

    def _start_watchdog(self) -> None:
        script = Path(__file__).parents[2] / "worker" / "watchdog.py"
        self._watchdog.finished.connect(self._process.kill)
        self._watchdog.start(sys.executable, ["-I", "-S", str(script), str(self.pid)])

    def _kill_process(self) -> None:
        self._is_exit_requested = True
        self._watchdog.closeWriteChannel()
        if sys.platform != "win32":  # there, the watchdog needs the worker alive to find its children
            self._process.kill()

    def _read_updates(self) -> None:
        self._buffer += self._process.readAllStandardOutput().data()
        if not self.is_connected:
            _, handshake, remainder = self._buffer.partition(HANDSHAKE_BYTES)
            if not handshake:
                return
            self._buffer, self.is_connected = remainder, True
        for message in decode_messages(self._buffer):
            if message is not ControlCommand.STOP:
                self.send_command(ControlCommand.ACK)
                self.updated.emit(message)
            elif not self._is_exit_requested:
                self._kill_timer.start(EXTENDED_KILL_TIMEOUT_MS)
                self.stop_acknowledged.emit()

    def _read_output(self) -> None:
        self._output = (self._output + self._process.readAllStandardError().data())[-MAX_OUTPUT_BYTES:]
        if not self._output_timer.isActive():
            self._output_timer.start()

    def _flush_output(self) -> None:
        output, self._output = self._output, b""
        if text := output.decode(errors="replace").strip():
            self.output_received.emit(text)

    def _on_error(self, error: QProcess.ProcessError) -> None:
        if error is QProcess.ProcessError.FailedToStart:
            self._output = self._process.errorString().encode()
            QTimer.singleShot(0, self, self._on_finished)

    def _on_finished(self) -> None:
        self._is_alive = False
        self._kill_timer.stop()
        self._flush_output()
        if self._watchdog.state() is QProcess.ProcessState.NotRunning:
            self.deleteLater()
        else:
            self._watchdog.finished.connect(self.deleteLater)
            if not self._is_exit_requested or sys.platform == "win32":
                self._watchdog.write(b"exited")
            self._watchdog.closeWriteChannel()
        self.exited.emit(self._is_exit_requested)
