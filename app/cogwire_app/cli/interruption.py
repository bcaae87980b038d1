"""Handles the external interruption of a command: signals, a closed pipe or a closed terminal."""

import errno
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import FrameType
from typing import Any, TextIO

_DISCONNECT_ERRNOS = (errno.EPIPE, errno.EIO, errno.EINVAL)  # a pipe, a terminal, a pipe on Windows

SignalHandler = Callable[[int, FrameType | None], Any]


def handle_stop_signals(handler: SignalHandler) -> None:
    """Install `handler` for Ctrl-C, termination and hangup. Under `nohup`, a hangup stays ignored."""
    for name in "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK":
        signal_number = getattr(signal, name, None)
        if signal_number and not (name == "SIGHUP" and signal.getsignal(signal_number) is signal.SIG_IGN):
            signal.signal(signal_number, handler)


def redirect_to_null(stream: TextIO) -> None:
    """Make reads from `stream` return end of file, and discard writes to it."""
    with Path(os.devnull).open("r+b") as null:
        os.dup2(null.fileno(), stream.fileno())


def get_partial_path(path: Path) -> Path:
    """Return the file that an interrupted command saves to, since `path` may hold a complete result."""
    return path.with_name(f"{path.name}.partial")


@contextmanager
def reserve_save_path(path: Path) -> Iterator[None]:
    """Check and lock the path of a state file, before the run that produces the state."""
    from cogwire.circuit.file_access import check_path, reserve_output

    with reserve_output(path):
        check_path(get_partial_path(path), "write")
        yield


class GracefulStop(ExitStack):
    """Turns an interruption into a call of `on_request`, so that the command can stop and save.

    Only a second Ctrl-C aborts: shells and `timeout` send the other signals twice.
    """

    def __init__(self, on_request: Callable[[], None]) -> None:
        super().__init__()
        self.requested = False
        self._on_request = on_request

    def __enter__(self) -> "GracefulStop":
        handle_stop_signals(self.handle_signal)
        stdout: Any = _GuardedStream(sys.stdout, self._request_stop)
        stderr: Any = _GuardedStream(sys.stderr, lambda: None)
        self.enter_context(redirect_stdout(stdout))
        self.enter_context(redirect_stderr(stderr))
        return self

    def handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        if signal_number == signal.SIGINT:
            if self.requested:
                raise KeyboardInterrupt
            try:  # `print` is not reentrant
                os.write(2, b"stopping; press Ctrl-C again to discard the learned state\n")
            except OSError:
                redirect_to_null(sys.stderr)
        self._request_stop()

    def _request_stop(self) -> None:
        self.requested = True
        self._on_request()


class _GuardedStream:
    """An output stream that calls `on_disconnect` instead of raising."""

    def __init__(self, stream: TextIO, on_disconnect: Callable[[], None]) -> None:
        self._stream, self._on_disconnect = stream, on_disconnect

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._call_guarded(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._call_guarded(self._stream.flush)

    def _call_guarded(self, method: Callable[..., object], *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            if error.errno not in _DISCONNECT_ERRNOS:
                raise
            redirect_to_null(self._stream)
            self._on_disconnect()
