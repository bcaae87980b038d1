"""Subprocesses, pipes and loopback sockets, all created by the tests."""

import json
import os
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import mido
import pytest

from cogwire.runtime import BlockFailure, Player
from cogwire.runtime.replay.history import History
from tests.support.block_harness import Harness, format_circuit
from tests.support.circuits import create_run, list_events, list_problems, parse_json_lines, run_cli

INPUT_SCRIPT = {0: {"a": 1, "b": 0.5}, 250: {"a": 0, "image": [[1, 2]]}}
EXPECTED_EVENTS = [(0, "a", 1), (0, "b", 0.5), (250, "a", 0), (250, "image", [[1, 2]])]
TIMEOUT_SECONDS = 60  # not reached even on a loaded machine


def write_program(directory, code):
    (directory / "peer.py").write_text(f"import json, os, sys, time\n{code}\n")
    return "python peer.py"


def run_stream_in(directory, code, **settings):
    return Harness(
        "stream_in", directory=directory, source="program", address=write_program(directory, code), **settings
    )


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def run_in_thread(job):
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    yield
    thread.join(TIMEOUT_SECONDS)


def test_stream_in_reads_records_and_json_from_stdin(tmp_path):
    (tmp_path / "c.toml").write_text(format_circuit("stream_in", {}))
    text = '\ufeffFur, tail\r\n\r\n{"x": 0.5, "coat": "red"}\n{"t": 900, "id": "late"}'
    lines = parse_json_lines(run_cli("run", tmp_path / "c.toml", "--json", input=text))
    events = [(line["t"], line["id"]) for line in lines if line["value"]]
    assert events == [(0, "fur"), (0, "tail"), (100, "x"), (100, "coat=red"), (900, "late")]


@pytest.mark.parametrize("format", ["json", "csv"])
def test_stream_in_reads_output_of_stream_out(format, tmp_path):
    (tmp_path / "out.toml").write_text(
        format_circuit("stream_out", {"format": format}, INPUT_SCRIPT, (), tmp_path)
    )
    sent = run_cli("run", tmp_path / "out.toml").stdout
    assert run_stream_in(tmp_path, f"print({sent!r})").get_events(zeros=True) == EXPECTED_EVENTS


def test_streams_connect_two_runs_over_tcp(tmp_path):
    port, received = find_free_port(), []

    def receive_events():
        received.extend(
            Harness("stream_in", source="listen", address=str(port), timeout=TIMEOUT_SECONDS).get_events(
                zeros=True
            )
        )

    with run_in_thread(receive_events):
        for _ in range(600):
            with suppress(BlockFailure):  # until it listens
                Harness(
                    "stream_out", INPUT_SCRIPT, tmp_path, (), target="connect", address=f"127.0.0.1:{port}"
                )
                break
            time.sleep(0.05)
    assert received == EXPECTED_EVENTS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_streams_connect_two_runs_over_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with run_in_thread(
        lambda: Harness("stream_out", INPUT_SCRIPT, tmp_path, (), target="pipe", address="pipe")
    ):
        assert (
            Harness("stream_in", directory=tmp_path, source="pipe", address="pipe").get_events(zeros=True)
            == EXPECTED_EVENTS
        )


def test_stream_out_does_not_overwrite_regular_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(BlockFailure, match="regular file"):
        Harness("stream_out", INPUT_SCRIPT, tmp_path, (), target="pipe", address="notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_stream_out_sends_records_to_program(tmp_path):
    command = write_program(tmp_path, "open('got', 'w').write(sys.stdin.read())")
    script = {0: {"a": 1, "b": 0.5}, 9: {"a": 0}}
    Harness("stream_out", script, tmp_path, (), target="program", address=command, format="records")
    assert (tmp_path / "got").read_text() == "a, b: 0.5\n"


@pytest.mark.parametrize(
    ("block_type", "settings", "expected"),
    [
        ("stream_in", {"source": "listen", "address": "5000"}, "address 127.0.0.1:5000 (listening)"),
        ("stream_in", {"source": "pipe", "address": "pipe"}, "use the device"),
        ("stream_in", {"source": "program", "address": "python peer.py"}, "run the program python peer.py"),
        ("stream_out", {"target": "connect", "address": "localhost:5000"}, "address localhost:5000"),
        ("wrapper", {"command": "python peer.py"}, "run the program"),
        ("wrapper", {"url": "http://localhost:5000/x"}, "address http://localhost:5000/x"),
        ("wrapper", {"url": "file:///x"}, "give a url such as"),
        ("stream_in", {"source": "connect", "address": "localhost"}, "give a port"),
    ],
)
def test_stream_check_requires_consent_and_starts_nothing(block_type, settings, expected, tmp_path):
    write_program(tmp_path, "open('ran', 'w')")
    (problem,) = list_problems(format_circuit(block_type, settings, ports=()), tmp_path)
    assert expected in problem
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [
        ("time.sleep(600)", 0.3, "0.3 s"),
        ("while True: os.write(1, b'x'); time.sleep(0.02)", 0.3, "0.3 s"),
        ("print('a'); sys.exit('out of cheese')", TIMEOUT_SECONDS, r"status 1 \(out of cheese\)"),
        ("while True: os.write(1, b'x' * 65536)", TIMEOUT_SECONDS, "no line end in 1,048,576 characters"),
        ("os.write(1, b'\\xff\\xfe')", TIMEOUT_SECONDS, "UTF-8"),
        ("print('{nonsense')", TIMEOUT_SECONDS, "is not JSON"),
    ],
)
def test_failing_program_fails_run_with_cause(code, timeout, message, tmp_path):
    with pytest.raises(BlockFailure, match=message):
        run_stream_in(tmp_path, code, timeout=timeout)
    command = write_program(tmp_path, code.replace("print('a'); ", "input(); "))
    with pytest.raises(BlockFailure, match=message):
        Harness("wrapper", INPUT_SCRIPT, tmp_path, command=command, timeout=timeout)


@pytest.mark.parametrize("line", ["fur", "", '{"t": 0, "id": "x"}'])
def test_stream_in_advances_clock_and_kills_program_on_endless_input(line, tmp_path):
    code = f"open('pid', 'w').write(str(os.getpid()))\nwhile True: os.write(1, {line.encode()!r} + b'\\n')"
    run = run_stream_in(tmp_path, code.replace("+ b'\\n')", "+ b'\\n' * 9)"), until=1, interval=1)
    assert run.block.now == 1
    if os.name == "posix":
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "pid").read_text()), 0)


def test_stream_in_does_not_block_realtime_run(tmp_path):
    settings = {"source": "program", "address": write_program(tmp_path, "print('a'); time.sleep(600)")}
    run, records = create_run(format_circuit("stream_in", settings), tmp_path, realtime=True)
    with run:
        player, deadline = Player(run, 1.0), time.monotonic() + TIMEOUT_SECONDS
        while len(records) < 2 and time.monotonic() < deadline:
            assert player.play(0.05)
    assert [event[1:] for event in list_events(records, zeros=True)] == [("a", 1), ("a", 0)]


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [("time.sleep(600)", 0.3, "read nothing"), ("sys.exit(3)", TIMEOUT_SECONDS, "status 3")],
)
def test_stream_out_fails_when_receiver_hangs_or_exits(code, timeout, message, tmp_path):
    script = {t: {"x": [0.5] * 1000} for t in range(100)}
    with pytest.raises(BlockFailure, match=message):
        Harness(
            "stream_out",
            script,
            tmp_path,
            (),
            target="program",
            address=write_program(tmp_path, code),
            timeout=timeout,
        )


def test_wrapper_outputs_reply_in_same_time_step(tmp_path):
    echo = write_program(tmp_path, "while chunk := os.read(0, 4096): sys.stdout.buffer.write(chunk)")
    assert (
        Harness("wrapper", INPUT_SCRIPT, tmp_path, command=echo, timeout=TIMEOUT_SECONDS).get_events(
            zeros=True
        )
        == EXPECTED_EVENTS
    )
    large = {"x": [0.125] * 50_000}  # more than the pipes hold
    assert Harness("wrapper", {0: large}, tmp_path, command=echo, timeout=TIMEOUT_SECONDS).get_frames() == [
        large
    ]
    words = write_program(tmp_path, "for line in sys.stdin: print(line.upper() + 'more: 0.5\\n')")
    run = Harness(
        "wrapper",
        {5: {"a": 1}, 9: {"a": 0}},
        tmp_path,
        command=words,
        format="records",
        reply="paragraph",
        timeout=TIMEOUT_SECONDS,
    )
    assert run.get_events() == [(5, "A", 1), (5, "more", 0.5)]


def test_wrapper_exchanges_lines_over_tcp(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def echo_bytes():
            with server.accept()[0] as connection:
                while chunk := connection.recv(4096):
                    connection.sendall(chunk)

        with run_in_thread(echo_bytes):
            url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
            assert (
                Harness("wrapper", INPUT_SCRIPT, tmp_path, url=url, timeout=TIMEOUT_SECONDS).get_events(
                    zeros=True
                )
                == EXPECTED_EVENTS
            )


class RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.paths.append(self.path)
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response({"/moved": 307, "/broken": 500}.get(self.path, 200))
        if self.path == "/moved":
            self.send_header("Location", f"http://127.0.0.1:{self.server.server_port}/elsewhere")
        self.end_headers()
        with suppress(OSError):
            while self.path == "/flood":
                self.wfile.write(b" " * 65536)
            while self.path == "/drip" and not self.server.done.wait(0.02):
                self.wfile.write(b" ")
            self.wfile.write(json.dumps({"count": len(request["events"])}, indent=1).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def http_server():
    with HTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        server.paths, server.done = [], threading.Event()
        with run_in_thread(lambda: server.serve_forever(0.01)):
            yield server
            server.done.set()
            server.shutdown()


def test_wrapper_posts_to_http_service(http_server, tmp_path):
    run = Harness(
        "wrapper",
        INPUT_SCRIPT,
        tmp_path,
        url=f"http://127.0.0.1:{http_server.server_port}/a?b=1",
        timeout=TIMEOUT_SECONDS,
    )
    assert (run.get_events(), http_server.paths) == ([(0, "count", 2), (250, "count", 2)], ["/a?b=1"] * 2)


@pytest.mark.parametrize(
    ("path", "timeout", "message"),
    [
        ("/moved", TIMEOUT_SECONDS, "307.*elsewhere"),
        ("/broken", TIMEOUT_SECONDS, "500"),
        ("/flood", TIMEOUT_SECONDS, "MiB"),
        ("/drip", 0.3, "0.3 s"),
    ],
)
def test_wrapper_fails_on_http_error(http_server, path, timeout, message, tmp_path):
    with pytest.raises(BlockFailure, match=message):
        Harness(
            "wrapper",
            INPUT_SCRIPT,
            tmp_path,
            url=f"http://127.0.0.1:{http_server.server_port}{path}",
            timeout=timeout,
        )
    assert "/elsewhere" not in http_server.paths


def test_rewind_repeats_no_request_and_keeps_files_valid(tmp_path):
    write_program(tmp_path, "for n, line in enumerate(sys.stdin): print(json.dumps({str(60 + n): 1}))")
    text = """
        links = ["lines_in -> ask", "ask -> log", "ask -> notes", "ask -> show"]
        blocks.lines_in = {type = "stream_in", source = "pipe", address = "lines"}
        blocks.ask = {type = "wrapper", command = "python peer.py", duration = 20, timeout = 60}
        blocks.log = {type = "log", path = "log.csv"}
        blocks.notes = {type = "midi_out", path = "notes.mid"}
        blocks.show.type = "print"
    """
    (tmp_path / "lines").write_text("a\nb\nc\nd")
    run, records = create_run(text, tmp_path)
    with run:
        history = History(run)
        run.advance()
        history.record_progress()
        expected = list_events(records)
        records.clear()
        history.rewind_to(120)
        run.advance()
        run.finish()
        with history.create_replay(0) as replay:
            replay.advance(60)
    assert len(expected) == 8
    assert list_events(records) == expected[3:]
    assert Harness("log_in", path=tmp_path / "log.csv").get_events() == expected
    assert Harness("midi_in", path=tmp_path / "notes.mid", ids="number").get_events() == expected


class FakeMidiPort(mido.ports.BaseIOPort):
    """A MIDI port that plays one note, and records the messages sent to it."""

    def __init__(self, name, release):
        super().__init__(name)
        self.sent = []
        self._messages.extend([mido.Message("note_on", note=60, velocity=127), release])

    def _send(self, message):
        self.sent.append(message)


@pytest.mark.parametrize(
    "release", [mido.Message("note_off", note=60), mido.Message("control_change", control=123)]
)
def test_live_midi_notes_pass_between_ports(monkeypatch, release):
    keys, synth = FakeMidiPort("Keys 1", release), FakeMidiPort("Synth 1", release)
    for direction, port in (("input", keys), ("output", synth)):
        monkeypatch.setattr(mido, f"get_{direction}_names", lambda port=port: [port.name])
        monkeypatch.setattr(mido, f"open_{direction}", {port.name: port}.get)
    run, _ = create_run("""
        links = ["keys -> synth"]
        blocks.keys = {type = "midi_in", port = "keys", transpose = 12}
        blocks.synth = {type = "midi_out", port = "*"}
    """)
    with run:
        player, deadline = Player(run), time.monotonic() + TIMEOUT_SECONDS
        while len(synth.sent) < 3 and time.monotonic() < deadline:
            player.play(0.02)
    assert [(message.type, message.note) for message in synth.sent[1:3]] == [
        ("note_on", 72),
        ("note_off", 72),
    ]
    assert synth.closed
