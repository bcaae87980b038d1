from collections import deque
from concurrent.futures import Future, wait
from functools import partial

from cogwire.errors import InputError
from cogwire.formats.event_log import CSV_HEADER, encode_events, encode_text, format_record
from cogwire.io.stream_transport import MAX_TIMEOUT_SECONDS, DaemonExecutor, StreamTransport, wait_for_result
from cogwire.runtime import Choice, Input, Lines, Number, Text
from cogwire_blocks._stream_block import ADDRESS_HELP, StreamBlock

MAX_PENDING_WRITES = 64  # time steps that may be queued before the run blocks
FLUSH_TIMEOUT_SECONDS = 0.5  # delays Stop by at most this


class StreamOut(StreamBlock):
    """Sends events as lines to standard output, a program, a pipe or a TCP socket.

    As `json` or `csv`, each event is a line with its time, which `stream_in` plays at that time. As
    `records`, a line lists the ids that came on, and each message is a line of its text. A slow receiver
    blocks the run, and one that stops reading fails it. To write a file, use `log`.
    """

    category = "outputs"
    icon = "export-variant"
    effects = True

    in_ = Input("Signals or messages.")

    target = Choice(("stdout", "program", "pipe", "connect", "listen"), "Where lines are sent.", restart=True)
    address = Text("", ADDRESS_HELP, restart=True)
    format = Choice(("json", "csv", "records"), "The output format.", restart=True)
    timeout = Number(30.0, "The write timeout; 0 means none.", 0, MAX_TIMEOUT_SECONDS, "seconds")

    sent = Lines("Sent", "in")

    _executor: DaemonExecutor | None = None

    def create_transport(self) -> StreamTransport:
        return StreamTransport(self.target, self.address, self._directory)

    def begin(self) -> None:
        self._jobs: deque[Future[None]] = deque()

    def run(self) -> None:
        frame, messages = self.in_.frame, self.in_.messages
        if self.format == "records":
            lines = [format_record(frame), *(" ".join(message.text.split()) + "\n" for message in messages)]
            data = encode_text("".join(line for line in lines if line != "\n"))
        else:
            data = encode_events(self.format, self.now, frame, messages)
        self.outside(partial(self._send_data, data))

    def _send_data(self, data: bytes) -> None:
        if not (self._transport and self._executor):
            self._transport, self._executor = self.create_transport(), DaemonExecutor()
            self._jobs.append(self._executor.submit(partial(self._transport.open, reads=False, writes=True)))
            data = encode_text(CSV_HEADER) + data if self.format == "csv" else data
        self._jobs.append(self._executor.submit(self._transport.write, data))
        self._wait_for_writes(MAX_PENDING_WRITES)

    def _wait_for_writes(self, max_pending: int) -> None:
        try:
            while self._transport and self._jobs and (len(self._jobs) > max_pending or self._jobs[0].done()):
                wait_for_result(self._jobs.popleft(), self.timeout, f"{self._transport.name} read nothing")
        except InputError:
            self._close_transport()
            raise

    def finish(self) -> None:
        self._wait_for_writes(0)
        if self._transport and not self._transport.close_input(self.timeout or MAX_TIMEOUT_SECONDS):
            raise InputError(f"{self._transport.name} did not exit in {self.timeout:g} s; increase timeout")

    def close(self) -> None:
        if self._transport and self._jobs:  # a stopped run still flushes what the receiver accepts promptly
            wait(self._jobs, timeout=FLUSH_TIMEOUT_SECONDS)
        self._close_transport()

    def _close_transport(self) -> None:
        super().close()
        if self._executor:
            self._executor.shutdown()
            self._jobs.clear()
        self._transport = self._executor = None
