import json
import os
import select
import signal
import subprocess
import sys

import pytest

from cogwire.circuit.examples import list_examples
from tests.support.circuits import parse_json_lines, run_cli
from tests.support.cli import FILE_CIRCUIT, assert_rejected

ENDLESS_CIRCUIT = FILE_CIRCUIT.replace('"file_in"\npath = "data.txt"', '"data_gen"\ncount = inf')


def list_ids(result):
    return [line["id"] for line in parse_json_lines(result)]


def test_run_prints_json_line_per_event(circuit):
    assert run_cli("run", circuit, "--json").stdout.splitlines() == [
        '{"t": 0, "block": "show", "id": "fur", "value": 1.0}',
        '{"t": 0, "block": "show", "id": "tail", "value": 1.0}',
        '{"t": 100, "block": "show", "id": "meows", "value": 1.0}',
    ]


def test_run_output_depends_on_seed_but_not_hash_seed(circuit):
    circuit.write_text(ENDLESS_CIRCUIT)

    def get_output(seed, hash_seed):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return parse_json_lines(
            run_cli("run", circuit, "--json", "--until", "0.3s", "--seed", seed, env=environment)
        )

    first = get_output(1, "1")
    assert len(first) == 4
    assert first == get_output(1, "2") != get_output(2, "1")


def test_set_path_grants_consent_and_is_relative_to_working_directory(circuit, tmp_path):
    (tmp_path / "other.txt").write_text("barks")
    assert list_ids(run_cli("run", circuit, "--json", "--set", "source.path=other.txt", cwd=tmp_path)) == [
        "barks"
    ]


@pytest.mark.parametrize("path", ["../secret.txt", "link.txt"])
def test_file_outside_circuit_directory_requires_trust(circuit, tmp_path, path):
    (tmp_path / "secret.txt").write_text("secret")
    (circuit.parent / "link.txt").symlink_to(tmp_path / "secret.txt")
    circuit.write_text(FILE_CIRCUIT.replace("data.txt", path))
    assert_rejected(run_cli("run", circuit), "line 6", "secret.txt", "--trust")
    checked = run_cli("check", circuit)
    assert (checked.returncode, "needs --trust to read" in checked.stderr) == (0, True)
    assert list_ids(run_cli("run", circuit, "--json", "--trust")) == ["secret"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--set", "sorce.path=x"], "did you mean 'source'"),
        (["--set", "source.intervl=5"], "did you mean 'interval'"),
        (["--set", "source.interval=soon"], "an integer in ms"),
        (["--set", "source.path=dta.txt"], "did you mean 'data.txt'"),
        (["--set", "interval"], "BLOCK.PARAM=VALUE"),
        (["--until", "later"], "10s"),
        (["--load-state", "data.txt"], "not learned state"),
        (["--save-state", "data.txt"], "write to another file"),
        (["--save-state", "nowhere/state"], "a directory that exists"),
    ],
)
def test_invalid_option_prints_hint_and_exits_2(circuit, arguments, expected_message):
    assert_rejected(run_cli("run", circuit, *arguments, cwd=circuit.parent), expected_message)


def test_check_reports_all_errors_of_all_files(circuit):
    circuit.write_text(FILE_CIRCUIT.replace("zeros", "zero").replace("file_in", "filein"))
    assert_rejected(run_cli("check", circuit, "animls"), "c.toml, line 5", "c.toml, line 10", "'animals'")


def test_block_failure_exits_1(circuit):
    circuit.write_text(ENDLESS_CIRCUIT)
    arguments = "run", circuit, "--set", "source.value=1 / t"
    assert_rejected(run_cli(*arguments), "'source' failed at 0 ms", "division by zero", status=1)
    assert "Traceback" in run_cli(*arguments, "--debug").stderr


def test_run_escapes_control_characters_in_ids(circuit):
    (circuit.parent / "data.txt").write_text("\x1b[2jcat")
    assert run_cli("run", circuit).stdout == "       0 ms  show  \\x1b[2jcat  1\n"


def test_run_exits_silently_when_pipe_closes(circuit):
    circuit.write_text(ENDLESS_CIRCUIT)
    command = [sys.executable, "-m", "cogwire_app", "run", circuit]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"show" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_keyboard_processes_stdin_line_by_line(circuit):
    circuit.write_text(FILE_CIRCUIT.replace('"file_in"\npath = "data.txt"', '"keyboard"\nstdin = true'))
    command = [sys.executable, "-m", "cogwire_app", "run", circuit, "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for time, word in ((0, "fur"), (100, "tail")):
            print(word, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline()) == {
                "t": time,
                "block": "show",
                "id": word,
                "value": 1,
            }
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_run_shows_progress_on_terminal(circuit):
    circuit.write_text(ENDLESS_CIRCUIT)
    terminal, child_terminal = os.openpty()
    command = [sys.executable, "-m", "cogwire_app", "run", circuit, "--realtime", "--until", "1h"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=child_terminal, env=environment
    ) as process:
        output = b""
        while b"0%" not in output and select.select([terminal], [], [], 30)[0]:
            output += os.read(terminal, 4096)
        process.kill()
    assert b"of virtual time" in output


def test_headless_run_does_not_import_qt():
    imports = run_cli("run", "animal_reasoning", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "cogwire.nars" in imports
    assert "PySide6" not in imports


def test_check_accepts_every_example():
    result = run_cli("check", *list_examples())
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_sigint_saves_partial_state_and_preserves_old_state(tmp_path):
    (tmp_path / "c.toml").write_text("""
        links = ["gen -> memory", "memory -> show"]
        blocks.gen = {type = "data_gen", value = "1", count = inf}
        blocks.memory.type = "sets"
        blocks.show.type = "print"
    """)
    (tmp_path / "state").write_text("an earlier run's")
    command = [sys.executable, "-m", "cogwire_app", "run", "c.toml", "--realtime", "--save-state", "state"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert b"is in state.partial" in run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert (tmp_path / "state").read_text() == "an earlier run's"
    options = ["--load-state", "state.partial", "--set", "memory.learn=false", "--until", "0", "--json"]
    assert parse_json_lines(run_cli("run", "c.toml", *options, cwd=tmp_path))[0]["id"] == "memory_1"


def test_why_prints_causes_without_changing_results():
    baseline, explained = (
        run_cli("run", "animal_reasoning", "--json", *options) for options in ([], ["--why", "mammal"])
    )
    assert parse_json_lines(explained) == parse_json_lines(baseline)
    first, *causes = explained.stderr.strip().splitlines()
    assert first.startswith("<{rex} --> mammal>.")
    assert any(line.strip().startswith("barks") for line in causes)
    unmatched = run_cli("run", "animal_reasoning", "--why", "unicorn")
    assert (unmatched.returncode, "no printed id contains 'unicorn'" in unmatched.stderr) == (2, True)
