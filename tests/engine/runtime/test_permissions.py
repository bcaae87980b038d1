import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cogwire.circuit import build, examples, loads
from cogwire.circuit.opening import LoadedCircuit
from cogwire.runtime import Block, File, Need, Registry, Run
from cogwire.runtime.interface.permissions import ConsentStore, FullConsent
from cogwire.sweep.jobs import read_bundle
from tests.support.circuits import run_cli


class Writer(Block):
    path = File("", access="write")

    def finish(self):
        self.path.write_text("result")


def build_writer_circuit(directory, path, consent=(), extra_toml=""):
    text = f'blocks.w = {{type = "writer", path = "{path}"}}\n{extra_toml}'
    return build(loads(text, directory / "c.toml"), Registry({"writer": Writer}), consent)


def test_circuit_overwrites_only_its_own_output(tmp_path):
    for _ in range(2):
        with Run(build_writer_circuit(tmp_path, "out.txt").plan) as run:
            run.finish()
    (tmp_path / "out.txt").write_text("the user's text")
    assert build_writer_circuit(tmp_path, "out.txt").needs == [Need("write", str(tmp_path / "out.txt"))]


def test_new_file_outside_directory_needs_consent(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "dangling").symlink_to(tmp_path / "out.txt")
    for path in ("../out.txt", "dangling"):
        assert build_writer_circuit(tmp_path / "inner", path).needs == [
            Need("write", str(tmp_path / "out.txt"))
        ]


@pytest.mark.parametrize("path", ["data.txt", "alias.txt", "c.toml"])
def test_output_cannot_overwrite_input_despite_consent(tmp_path, path):
    for name in ("data.txt", "c.toml"):
        (tmp_path / name).write_text("fur")
    (tmp_path / "alias.txt").hardlink_to(tmp_path / "data.txt")
    (problem,) = build_writer_circuit(
        tmp_path, path, FullConsent(), 'blocks.r = {type = "file_in", path = "data.txt"}'
    ).problems
    assert "write to another file" in problem.message


def test_subcircuit_outside_directory_needs_consent(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "private.toml").write_text("password = 'x'")
    result = build_writer_circuit(
        tmp_path / "inner", "out.txt", extra_toml='blocks.s = {type = "subcircuit", path = "../private.toml"}'
    )
    assert [problem.need for problem in result.problems] == [Need("read", str(tmp_path / "private.toml"))]


def test_consent_is_stored_per_circuit_and_resource(tmp_path):
    need = Need("socket", "127.0.0.1:9")
    ConsentStore(tmp_path / "a.toml").add([need])
    assert need in ConsentStore(tmp_path / "a.toml")
    assert need not in ConsentStore(tmp_path / "b.toml")
    assert Need("socket", "127.0.0.1:10") not in ConsentStore(tmp_path / "a.toml")


@pytest.fixture
def circuit_directory(tmp_path):
    """Return a circuit's directory, with symlinks of every kind that point out of it."""
    circuit_directory, outside = tmp_path / "inside", tmp_path / "outside"
    shutil.copytree(Path(__file__).parents[2] / "cases", circuit_directory)
    (circuit_directory / "links" / "class").mkdir(parents=True)
    outside.mkdir()
    for file in (outside / "secret.txt", circuit_directory / ".hidden"):
        file.write_text("secret")
    for name in ("link.txt", "links/a.mid", "links/a.png", "links/class/a.png"):
        (circuit_directory / name).symlink_to(outside / "secret.txt")
    (circuit_directory / "door").symlink_to(outside)
    (circuit_directory / "dangling.txt").symlink_to(outside / "new.txt")
    return circuit_directory


def test_no_block_accesses_external_resources_without_consent(circuit_directory):
    outside = circuit_directory.with_name("outside")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        runner_path = Path(__file__).parents[2] / "support" / "untrusted_runner.py"
        result = subprocess.run(
            [sys.executable, runner_path, circuit_directory, outside, str(port)],
            env={**os.environ, "COGWIRE_MNIST_URL": f"http://127.0.0.1:{port}/"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert result.returncode == 0, result.stderr
    assert [line for line in result.stdout.splitlines() if line.startswith("(")] == []
    assert int(result.stderr.split()[-2]) > 100
    assert [file.name for file in outside.iterdir()] == ["secret.txt"]


@pytest.mark.parametrize("setting", ['data = "link.txt"', ""])
def test_exposed_path_and_its_default_need_consent(circuit_directory, setting):
    (circuit_directory / "part.toml").write_text(
        'expose.data = "r.path"\nblocks.r = {type = "file_in", path = "door/secret.txt"}'
    )
    text = f'[blocks.s]\ntype = "subcircuit"\npath = "part.toml"\n{setting}'
    secret = circuit_directory.with_name("outside") / "secret.txt"
    assert build(loads(text, circuit_directory / "c.toml")).needs == [Need("read", str(secret))]


def test_sweep_bundle_excludes_symlink_targets(circuit_directory):
    (circuit_directory / "links" / "own.txt").write_text("own")
    assert list(read_bundle([circuit_directory / "links"]).values()) == [b"own"]


def test_symlink_to_example_is_not_trusted(tmp_path):
    (tmp_path / "animals.toml").symlink_to(examples.find_circuit("animals"))
    assert not LoadedCircuit.from_name(str(tmp_path / "animals.toml")).trusted


def test_output_cannot_overwrite_input_directory_or_code(tmp_path):
    (tmp_path / "tunes").mkdir()
    (tmp_path / "tunes" / "a.mid").touch()
    (tmp_path / "mine.py").touch()
    extra_toml = 'blocks.r = {type = "midi_in", folder = "tunes"}\nblocks.m.type = "mine"'
    for path in ("tunes/a.mid", "mine.py"):
        assert (
            "write to another file"
            in build_writer_circuit(tmp_path, path, FullConsent(), extra_toml).problems[-1].message
        )


@pytest.mark.parametrize("command", [["check"], ["render", "c.svg"], ["run"], ["sweep"]])
def test_no_command_runs_code_without_consent(tmp_path, command):
    code = "open('ran', 'w')"
    (tmp_path / "mine.py").write_text(code)
    (tmp_path / "c.toml").write_text(
        f"""links = ["g -> p", "g -> w", "g -> l"]
        blocks.g.type = "data_gen"
        blocks.m.type = "mine"
        blocks.p = {{type = "python", code = "{code} # \\u001b[2K\\ndef run(): pass"}}
        blocks.w = {{type = "wrapper", command = "python mine.py"}}
        blocks.l = {{type = "log", path = "ran"}}"""
    )
    result = run_cli(command[0], "c.toml", *command[1:], cwd=tmp_path)
    assert result.returncode == (2 if command[0] in ("run", "sweep") else 0), result.stderr
    assert not (tmp_path / "ran").exists()
    assert "\x1b" not in result.stderr
