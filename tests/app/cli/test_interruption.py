"""Interrupted commands save their state, and no two runs write one file."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

import cogwire
from cogwire.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses POSIX signals and /proc")

CLI_COMMAND = [sys.executable, "-m", "cogwire_app"]
TIMEOUT_SECONDS = 60
ENDLESS_CIRCUIT = """
links = ["gen -> memory", "memory -> show", "gen -> log"]
blocks.gen = {type = "data_gen", value = "1 + t % 7", count = inf}
blocks.memory.type = "sets"
blocks.show.type = "print"
blocks.log = {type = "log", path = "events.csv"}
"""
STDIN_CIRCUIT = """
links = ["keys -> memory", "memory -> show"]
blocks.keys = {type = "keyboard", stdin = true}
blocks.memory.type = "sets"
blocks.show.type = "print"
"""


@pytest.fixture(autouse=True)
def circuit_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.toml").write_text(ENDLESS_CIRCUIT)


def run_command(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": TIMEOUT_SECONDS, "input": "", **options}
    return subprocess.run([*CLI_COMMAND, *arguments], **options)


@contextmanager
def start_command(*arguments, first_input=""):
    """Yield the process once it has printed a line."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*CLI_COMMAND, *arguments], text=True, **pipes) as process:
        try:
            process.stdin.write(first_input)
            process.stdin.flush()
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


def assert_partial_state_loads(directory):
    assert not (directory / "state").exists()
    with cogwire.load("c.toml").start() as simulation:
        empty_state = simulation["memory"].stores["memory"].export_state()
        simulation.load_state("state.partial")
        assert repr(simulation["memory"].stores["memory"].export_state()) != repr(empty_state)


@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGTERM"])
def test_signal_saves_partial_state_and_rerun_needs_no_consent(tmp_path, signal_name):
    with start_command("run", "c.toml", "--realtime", "--save-state", "state") as process:
        process.send_signal(getattr(signal, signal_name))
        process.send_signal(getattr(signal, signal_name))
        assert "state.partial" in process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert_partial_state_loads(tmp_path)


def test_hangup_ends_a_run_that_waits_for_standard_input(tmp_path):
    (tmp_path / "c.toml").write_text(STDIN_CIRCUIT)
    with start_command("run", "c.toml", "--save-state", "state", first_input="a, b\nc, d\n") as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait(TIMEOUT_SECONDS) == 1
    assert (tmp_path / "state.partial").exists()


def test_closed_pipes_save_partial_state(tmp_path):
    with start_command("run", "c.toml", "--save-state", "state") as process:
        process.stderr.close()
        process.stdout.close()
        assert process.wait(TIMEOUT_SECONDS) == 1
    assert_partial_state_loads(tmp_path)


@pytest.mark.parametrize("is_edited", [False, True])
def test_rerun_after_kill_needs_consent_only_for_an_edited_log(tmp_path, is_edited):
    with start_command("run", "c.toml"):
        pass
    if is_edited:
        with (tmp_path / "events.csv").open("a") as log:
            log.write("a note of the user's, which is longer than any one row of this log\n")
    assert run_command("run", "c.toml", "--until", "0").returncode == (2 if is_edited else 0)


def test_stop_message_names_the_incomplete_file():
    with start_command("run", "c.toml", "--realtime") as process:
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert "events.csv is incomplete" in message and "nothing was saved" not in message


@pytest.mark.parametrize("interruption", ["SIGHUP", "SIGTERM", "SIGINT", "closed pipe"])
def test_interrupted_nars_saves_partial_memory(tmp_path, interruption):
    with start_command("nars", "--save", "memory", first_input="<cat --> animal>.\n") as process:
        if interruption == "closed pipe":
            process.stdout.close()
            print("<dog --> animal>.", file=process.stdin, flush=True)
        else:
            process.send_signal(getattr(signal, interruption))
        assert process.wait(TIMEOUT_SECONDS) == 1
    assert not (tmp_path / "memory").exists()
    answer = run_command("nars", "--load", "memory.partial", input="<cat --> animal>?\n")
    assert "Answer: <cat --> animal>." in answer.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "c.toml", "--save-state", "missing/state"),
        ("run", "c.toml", "--save-state", "/proc/state"),
        ("run", "c.toml", "--plots", "/proc"),
        ("run", "c.toml", "--plots", "c.toml/plots"),
        ("run", "c.toml", "--set", "log.path=/proc/events.csv"),
        ("nars", "--save", "missing/memory"),
        ("nars", "--save", "/proc/memory"),
    ],
)
def test_unwritable_output_is_rejected_before_the_run(tmp_path, arguments):
    result = run_command(*arguments, input="<cat --> animal>.\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert [path.name for path in tmp_path.iterdir()] == ["c.toml"]


@pytest.mark.parametrize("options", [(), ("--set", "log.path=other.csv", "--save-state", "state")])
def test_second_writer_is_rejected_and_the_first_is_unharmed(tmp_path, options):
    with start_command("run", "c.toml", "--realtime", "--save-state", "state"):
        content_before = (tmp_path / "events.csv").read_bytes()
        second = run_command("run", "c.toml", "--until", "0", *options)
    assert second.returncode == 2 and "another run is writing" in second.stderr
    assert (tmp_path / "events.csv").read_bytes().startswith(content_before)


def test_replay_takes_no_lock_and_closing_releases_it():
    circuit = cogwire.load("c.toml")
    with circuit.start(history=True) as simulation:
        record = simulation.run(until=2000)[-1]
        assert "gen" in str(simulation.why(record))
        with pytest.raises(InputError, match="another run"):
            circuit.run(until=0)
    assert circuit.run(until=0).records


@pytest.mark.parametrize("platform", ["", "wayland", "wayland;xcb"])
@pytest.mark.parametrize("has_socket_file", [False, True])
def test_stale_wayland_display_reports_no_display(tmp_path, platform, has_socket_file):
    if has_socket_file:
        with socket.socket(socket.AF_UNIX) as stale_socket:
            stale_socket.bind("wayland-9")
    stale = {"WAYLAND_DISPLAY": "wayland-9", "XDG_RUNTIME_DIR": str(tmp_path), "DISPLAY": ""}
    result = run_command("edit", env={**os.environ, **stale, "QT_QPA_PLATFORM": platform})
    assert result.returncode == 2 and "there is no display" in result.stderr
