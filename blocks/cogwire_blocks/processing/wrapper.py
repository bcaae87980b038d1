from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

from cogwire.errors import InputError
from cogwire.formats.event_log import encode_json, encode_text, format_record, parse_json_entry
from cogwire.formats.feature_records import is_record, parse_record
from cogwire.io import stream_transport
from cogwire.io.stream_transport import MAX_TIMEOUT_SECONDS, DaemonExecutor, StreamTransport, wait_for_result
from cogwire.io.text_files import MAX_LINE_LENGTH
from cogwire.runtime import Choice, Input, Lines, Milliseconds, Need, Number, SignalOutput, Text
from cogwire_blocks._stream_block import StreamBlock

T = TypeVar("T")

MAX_REPLY_SIZE = 16 * MAX_LINE_LENGTH  # bytes or characters
LINE_OVERHEAD_SIZE = 64  # counted for each line, so that many short lines also reach the limit


class Wrapper(StreamBlock):
    """Connects an external program or service to the circuit. The circuit needs consent for it.

    In each time step with input it sends one line, `{"t": 100, "events": {"fur": 1.0}}`, waits for the reply,
    such as `{"dog": 0.9}`, and outputs it in the same time step. A program reads standard input and must
    flush each reply. Over HTTP the line is the body of a POST, and redirects are not followed.

    With the `records` format, the line lists the ids that came on, as in `fur, tail`, and so does the reply.
    """

    icon = "application-braces-outline"
    effects = True

    in_ = Input("Signals, or messages, whose texts go in a list named messages.")
    out = SignalOutput("The replies.")

    command = Text("", "The program, such as python main.py, run in the circuit's directory.", restart=True)
    url = Text("", "Or a service: http://…, https://… or tcp://host:port.", restart=True, excludes="command")
    format = Choice(("json", "records"), "The format of requests and replies.")
    reply = Choice(("line", "paragraph"), "A reply is one line, or all the lines up to an empty one.")
    timeout = Number(10.0, "How long to wait for a reply.", 0.001, MAX_TIMEOUT_SECONDS, "seconds")
    duration = Milliseconds(0, "How long a reply stays on; 0 means until it is changed.", advanced=True)

    replies = Lines("Replies", "out")

    _executors: tuple[DaemonExecutor, ...] = ()

    @property
    def _is_http(self) -> bool:
        return bool(self.url) and not self.url.startswith("tcp://")

    def create_transport(self) -> StreamTransport:
        kind = "connect" if self.url else "program"
        return StreamTransport(kind, self.url or self.command, self._directory)

    def check(self) -> None:
        if not (self.command.strip() or self.url):
            raise InputError("command and url are both empty; set one of them")
        if self._is_http:
            stream_transport.parse_http_url(self.url)
        else:
            super().check()

    def needs(self) -> Iterable[Need]:
        with suppress(InputError):  # `check` reports it
            self.check()
            return [Need("socket", self.url)] if self._is_http else super().needs()
        return ()

    def run(self) -> None:
        texts = [message.text for message in self.in_.messages]
        if self.format == "json":
            request = {"t": self.now, "events": self.in_.frame, **({"messages": texts} if texts else {})}
            line = encode_json(request) + "\n"
        elif (line := format_record({**self.in_.frame, **dict.fromkeys(texts, 1.0)})) == "\n":
            return
        for reply in filter(is_record, self.outside(partial(self._request_reply, encode_text(line))) or ()):
            if self.format == "json":
                entry = parse_json_entry(reply)
                self.out.pulse(entry.frame, entry.duration or self.duration)
            else:
                self.out.pulse(parse_record(reply)[1], self.duration)

    def _request_reply(self, request: bytes) -> list[str]:
        # One thread writes while another reads, since a program may reply before it has read everything.
        self._executors = writer, reader = self._executors or (DaemonExecutor(), DaemonExecutor())
        try:
            if self._is_http:
                return self._await_result(writer.submit(self._post_request, request))
            if not self._transport:
                self._transport = self.create_transport()
                self._await_result(writer.submit(partial(self._transport.open, reads=True, writes=True)))
                self._reply_lines = self._transport.read_lines()
            write = writer.submit(self._transport.write, request)
            lines = self._await_result(reader.submit(self._read_reply, self._reply_lines))
            self._await_result(write, "did not read its input")
            return lines
        except InputError:
            self.close()  # if the run continues, it reconnects and gets no stale replies
            raise

    def _await_result(self, future: Future[T], failure: str = "did not reply") -> T:
        return wait_for_result(future, self.timeout, f"{(self.url or self.command)[:80]} {failure}")

    def _read_reply(self, stream: Iterator[str]) -> list[str]:
        lines, size = [], 0
        for line in stream:
            lines.append(line)
            if self.reply == "line" or not line.strip():
                return lines
            if (size := size + len(line) + LINE_OVERHEAD_SIZE) > MAX_REPLY_SIZE:
                raise InputError(f"the reply is over {MAX_REPLY_SIZE >> 20} MiB; end it with an empty line")
        raise InputError(f"{(self.url or self.command)[:80]} closed without a reply; reply to every line")

    def _post_request(self, body: bytes) -> list[str]:
        content_type = "application/json" if self.format == "json" else "text/plain; charset=utf-8"
        text = stream_transport.post_request(self.url, body, content_type, self.timeout + 1, MAX_REPLY_SIZE)
        return [text] if self.format == "json" and self.reply == "line" else text.splitlines()

    def finish(self) -> None:
        if self._transport:
            with suppress(InputError):  # every request has its reply, so the exit status is irrelevant
                self._transport.close_input(timeout=1)

    def close(self) -> None:
        super().close()
        for executor in self._executors:
            executor.shutdown()
        self._transport, self._executors = None, ()
