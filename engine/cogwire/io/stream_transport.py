"""Byte transports of a stream: a subprocess, a TCP socket, a named pipe or a standard stream.

Their operations may block indefinitely, so callers run them in daemon threads that can be abandoned.
"""

import codecs
import io
import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from time import monotonic
from typing import IO, Any, Literal, TypeVar
from urllib.parse import SplitResult, urlsplit

from cogwire.errors import InputError
from cogwire.io.text_files import MAX_LINE_LENGTH

T = TypeVar("T")

CHUNK_BYTES = 8192
MAX_TIMEOUT_SECONDS = 86_400
MAX_STDERR_TAIL_BYTES = 500  # enough for the last line of a traceback
EXIT_TIMEOUT_SECONDS = 1  # how long a program whose stream has ended gets to report its exit status


class StreamTransport:
    """`kind` is stdin, stdout, program, pipe, connect or listen. No I/O happens before `open`."""

    def __init__(self, kind: str, address: str, directory: Path) -> None:
        self.kind, self.address, self._directory = kind, address.strip(), directory
        self.name = {"stdin": "standard input", "stdout": "standard output"}.get(kind, self.address[:80])
        self._is_closed = False
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr_tail = b""
        self._read: Callable[[int], bytes]
        self._write: Callable[[memoryview], int]

    def check_address(self) -> None:
        if self.kind == "program":
            self._parse_command()
        elif self.kind in ("connect", "listen"):
            self._parse_host_and_port()
        elif self.kind == "pipe" and not self.address:
            raise InputError("address is empty; set it to the path of the pipe")

    def get_permission(self) -> tuple[Literal["program", "socket", "device"], str] | None:
        """Return the action and the resource that need consent, or None for a standard stream."""
        self.check_address()
        if self.kind in ("connect", "listen"):
            host, port = self._parse_host_and_port()
            return "socket", f"{host}:{port}{' (listening)' if self.kind == 'listen' else ''}"
        if self.kind == "program":
            return "program", self.address
        return ("device", str(self._resolve_path())) if self.kind == "pipe" else None

    def _resolve_path(self) -> Path:
        try:
            return (self._directory / Path(self.address).expanduser()).resolve()
        except (OSError, RuntimeError, ValueError):
            raise InputError(f"address {self.name!r} is not a valid path; give the path of a pipe") from None

    def _parse_command(self) -> list[str]:
        command = self.address.replace("\\", "\\\\") if os.name == "nt" else self.address
        with suppress(ValueError):
            program, *arguments = shlex.split(command)
            return [sys.executable if program == "python" else program, *arguments]
        raise InputError(f"command {self.name!r} is empty or has an open quote; give one like python main.py")

    def _parse_host_and_port(self) -> tuple[str, int]:
        with suppress(ValueError):
            address = self.address.removeprefix("tcp://")
            parts = urlsplit(f"//:{address}" if address.isdecimal() else f"//{address}")
            if parts.port and not parts.path:
                return parts.hostname or "127.0.0.1", parts.port
        raise InputError(f"{self.name!r} is not a socket address; give a port, or host:port")

    def open(self, reads: bool, writes: bool) -> None:
        with self._convert_errors("open"):
            if self.kind == "program":
                self._start_process(reads, writes)
            elif self.kind in ("connect", "listen"):
                self._open_socket()
            else:
                self._open_file(writes)

    def _add_cleanup(self, release: Callable[[], object]) -> None:
        """Register `release`, and call it at once if `close` ran while `open` was blocked."""
        with self._lock:
            self._cleanup.callback(release)
        if self._is_closed:
            self.close()
            raise InputError("the transport is closed, because the run has ended")

    def _open_file(self, writes: bool) -> None:
        # Unbuffered, because Python cannot shut down while a thread holds a buffer's lock.
        mode = "w" if writes else "r"
        if self.kind != "pipe":
            file = io.FileIO(int(writes), mode, closefd=False)
        elif (path := self._resolve_path()).is_file() and writes:
            raise InputError(f"address {self.name!r} is a regular file; write it with a log block")
        else:
            file = io.FileIO(os.open(path, os.O_WRONLY) if writes else path, mode)
        self._add_cleanup(file.close)
        self._read, self._write = file.read, file.write

    def _open_socket(self) -> None:
        host, port = self._parse_host_and_port()
        if self.kind == "connect":
            connection = socket.create_connection((host, port))
        else:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, port), family=family) as server:
                self._add_cleanup(lambda: _close_socket(server))
                connection = server.accept()[0]
        self._add_cleanup(lambda: _close_socket(connection))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._read, self._write = connection.recv, connection.send

    def _start_process(self, reads: bool, writes: bool) -> None:
        with self._lock:  # so that `close` cannot miss a program that is just starting
            if self._is_closed:
                raise InputError("the transport is closed, because the run has ended")
            process = self._process = subprocess.Popen(
                self._parse_command(),
                bufsize=0,
                stdin=subprocess.PIPE if writes else subprocess.DEVNULL,
                stdout=subprocess.PIPE if reads else None,
                stderr=subprocess.PIPE,
                cwd=self._directory,
                env={"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **os.environ},
                start_new_session=True,
            )
            self._cleanup.callback(_kill_process, process)
        self._stderr_thread = threading.Thread(target=self._read_stderr, args=(process.stderr,), daemon=True)
        self._stderr_thread.start()
        if process.stdout:
            self._read = process.stdout.read
        if process.stdin:
            self._write = process.stdin.write

    def _read_stderr(self, stderr: IO[bytes]) -> None:
        with stderr:
            while chunk := stderr.read(CHUNK_BYTES):
                self._stderr_tail = (self._stderr_tail + chunk)[-MAX_STDERR_TAIL_BYTES:]

    def read_text(self, timeout: float) -> Iterator[str]:
        """Yield decoded chunks with LF line ends. Each line must end within `timeout` seconds, if not 0."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
        line_length, line_seconds = 0, 0.0  # of the incomplete last line
        while True:
            start_time = monotonic()
            with self._convert_errors("read from"):
                chunk = self._read(CHUNK_BYTES)
                text = decoder.decode(chunk, final=not chunk)
            if not chunk:
                break
            if "\n" in text:
                line_length, line_seconds = len(text) - text.rindex("\n") - 1, 0.0
            else:
                line_seconds += monotonic() - start_time if line_length else 0
                line_length += len(text)
            if (is_too_long := line_length > MAX_LINE_LENGTH) or 0 < timeout < line_seconds:
                limit = f"{MAX_LINE_LENGTH:,} characters" if is_too_long else f"{timeout:g} s"
                raise InputError(f"{self.name} sent no line end in {limit}; make it end each line")
            yield text
        self.wait_for_exit(EXIT_TIMEOUT_SECONDS)
        yield text or "\n" * bool(line_length)

    def read_lines(self) -> Iterator[str]:
        partial_line = ""
        for text in self.read_text(0):
            *lines, partial_line = (partial_line + text).split("\n")
            yield from lines

    def write(self, data: bytes) -> None:
        remaining = memoryview(data)
        with self._convert_errors("write to"):
            while remaining:
                remaining = remaining[self._write(remaining) :]

    def close_input(self, timeout: float) -> bool:
        """Close a program's stdin, and return whether it then exited within `timeout` seconds."""
        if self._process and self._process.stdin:
            self._process.stdin.close()
        return self.wait_for_exit(timeout)

    def wait_for_exit(self, timeout: float) -> bool:
        try:
            status = self._process.wait(timeout) if self._process else 0
        except subprocess.TimeoutExpired:
            return False
        if status:
            self._stderr_thread.join(EXIT_TIMEOUT_SECONDS)
            last_line = self._stderr_tail.decode(errors="replace").strip().rpartition("\n")[2]
            details = last_line and f" ({last_line})"
            raise InputError(f"{self.name} exited with status {status}{details}; run it alone to debug it")
        return True

    @contextmanager
    def _convert_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:
            raise InputError(f"{self.name} sent invalid UTF-8; make it write UTF-8 text") from None
        except InputError:
            raise
        except (OSError, ValueError) as error:
            self.wait_for_exit(EXIT_TIMEOUT_SECONDS)
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot {action} {self.name} ({reason}); check that it is running") from error

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._is_closed = True
            self._cleanup.close()


def _close_socket(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)  # unblocks a thread that waits on it
    connection.close()


def _kill_process(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # including its child processes
        process.kill()
        process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()


class DaemonExecutor:
    """Runs jobs in order in a daemon thread. A `ThreadPoolExecutor` would block interpreter exit."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._run_jobs, daemon=True).start()

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((function, arguments, future))
        return future

    def shutdown(self) -> None:
        self._jobs.put(None)

    def _run_jobs(self) -> None:
        for function, arguments, future in iter(self._jobs.get, None):
            try:
                future.set_result(function(*arguments))
            except Exception as error:
                future.set_exception(error)


def wait_for_result(future: Future[T], timeout: float, failure: str) -> T:
    """Return the result, or raise `InputError` that starts with `failure`. A `timeout` of 0 is unlimited."""
    try:
        return future.result(timeout or None)
    except TimeoutError:
        raise InputError(f"{failure} in {timeout:g} s; check it, or increase timeout") from None


def parse_http_url(url: str) -> SplitResult:
    with suppress(ValueError):
        scheme, netloc, *_ = parts = urlsplit(url)
        if scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in netloc:
            return parts
    raise InputError(f"url {url[:80]!r} is not supported; give a url such as http://localhost:8000/predict")


def post_request(url: str, body: bytes, content_type: str, timeout: float, max_bytes: int) -> str:
    """Send an HTTP POST and return the text of the response. No redirect is followed and no proxy used."""
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    parts = parse_http_url(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    target = parts._replace(scheme="", netloc="", fragment="", path=parts.path or "/").geturl()
    try:
        with closing(connect(parts.netloc, timeout=timeout)) as connection:
            connection.request("POST", target, body, {"Content-Type": content_type})
            with connection.getresponse() as response:
                content = response.read(max_bytes + 1) if response.status < 300 else b""
        text = content[:max_bytes].decode("utf-8-sig")
    except (OSError, HTTPException, UnicodeError) as error:
        raise InputError(f"POST to {url} failed ({str(error)[:80]}); check that it is running") from error
    if response.status >= 300:
        location = response.getheader("Location")
        hint = f"if you trust {location[:200]}, set url to it" if location else "check url"
        raise InputError(f"{url} returned {response.status} {response.reason[:80]}; {hint}")
    if len(content) > max_bytes:
        raise InputError(f"the response from {url} is over {max_bytes >> 20} MiB; make it shorter")
    return text
