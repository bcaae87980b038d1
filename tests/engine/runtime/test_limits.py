"""Input past each documented limit is rejected, in a process with limited memory and CPU time."""

import json
import os
import zipfile

import pytest

from tests.support.circuits import run_cli

resource = pytest.importorskip("resource")


def run_until_rejected(directory, text, *arguments):
    def limit_resources():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    (directory / "c.toml").write_text(text)
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    result = run_cli("run", "c.toml", *arguments, cwd=directory, preexec_fn=limit_resources, env=environment)
    assert result.returncode in (1, 2)
    return result.stderr


def format_generator(expression):
    return f'blocks.a = {{type = "data_gen", value = "{expression}"}}'


def format_fan_circuit(count):
    """Return a circuit in which `count` senders reach `count` receivers through one port."""
    links = [link for n in range(count) for link in (f"a{n} -> s", f"s -> b{n}")]
    blocks = "".join(f'blocks.a{n}.type = "data_gen"\nblocks.b{n}.type = "print"\n' for n in range(count))
    port = '{type = "subcircuit", links = ["i -> o"], blocks.i.type = "inlet", blocks.o.type = "outlet"}'
    return f"links = {json.dumps(links)}\n{blocks}blocks.s = {port}"


CIRCUITS_BY_MESSAGE = {
    "20,000,000 characters": lambda: "#" * 20_000_001,
    "hundreds of parts": lambda: "a." * 1_000_000 + "a = 1",
    "nest too deep": lambda: "links = " + "[" * 100_000,
    "number in it is too long": lambda: "seed = 0x" + "f" * 100_000,
    "100,000 blocks": lambda: "[blocks]\n" + "".join(f'b{n}.type = "x"\n' for n in range(100_001)),
    "500,000 links": lambda: format_fan_circuit(2000),
    "over 32 deep": lambda: "".join(
        f'[{".".join(["blocks.s"] * n)}]\ntype = "subcircuit"\n' for n in range(1, 40)
    ),
    "2,000 characters": lambda: format_generator("1+" * 1_000_000 + "1"),
    "over 100 deep": lambda: format_generator("-" * 200 + "1"),
    "10,000 items": lambda: format_generator("len(id * sum([2000000000]))"),
    "noise takes sizes": lambda: format_generator("noise(100000, 100000)"),
    "would produce over": lambda: format_generator("noise(100000, 1) < noise(1, 100000)"),
    "events are scheduled": lambda: format_generator(1).replace(
        "}", f', ids = {list(range(1000))}, count = inf, delay = "1e9 + 1e9 * random()"}}'
    ),
}


@pytest.mark.parametrize("message", CIRCUITS_BY_MESSAGE)
def test_circuit_over_limit_is_rejected(tmp_path, message):
    assert message in run_until_rejected(tmp_path, CIRCUITS_BY_MESSAGE[message]())


def test_exponential_subcircuits_hit_block_limit(tmp_path):
    def format_subcircuit_pair(name):
        return "".join(f'blocks.{block} = {{type = "subcircuit", path = "{name}.toml"}}\n' for block in "ab")

    for depth in range(20):
        (tmp_path / f"{depth}.toml").write_text(format_subcircuit_pair(depth + 1))
    (tmp_path / "20.toml").write_text("".join(f'blocks.b{n}.type = "inlet"\n' for n in range(1000)))
    assert "100,000 blocks" in run_until_rejected(tmp_path, format_subcircuit_pair(0))


def test_overlong_line_is_rejected(tmp_path):
    (tmp_path / "long.txt").write_text("a" * 5_000_000)
    assert "line 1: the line has over" in run_until_rejected(
        tmp_path, 'blocks.a = {type = "file_in", path = "long.txt"}'
    )


def test_oversized_text_file_is_rejected(tmp_path):
    (tmp_path / "long.bif").write_text("// nothing\n" * 6_200_000)
    assert "67,108,864 characters" in run_until_rejected(
        tmp_path, 'blocks.a = {type = "bayes_net", path = "long.bif"}'
    )


def test_unreleased_ids_hit_signal_limit(tmp_path):
    circuit = """
        links = ["a -> b", "b -> c"]
        blocks.a = {type = "data_gen", count = inf}
        blocks.b = {type = "python", code = "def run(t): return {f'{t} {n}': 1 for n in range(300_000)}"}
        blocks.c = {type = "group", operation = "count"}
    """
    assert "1,000,000 signals are on" in run_until_rejected(tmp_path, circuit, "--trust")


def test_message_doubling_loop_hits_message_limit(tmp_path):
    circuit = """
        links = ["say -> a", "a.messages -> b", "a.messages -> c", "b.messages -> a", "c.messages -> a"]
        blocks.say = {type = "narsese_in", text = "<a --> b>."}
    """
    circuit += "".join(f'blocks.{name} = {{type = "delay", delay = 1}}\n' for name in "abc")
    assert "1,000,000 messages arrived in one time step" in run_until_rejected(tmp_path, circuit)


def test_oversized_state_archive_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "state", "w") as archive:
        archive.writestr("state.json", "{}")
        archive.filelist[0].file_size = 5 << 30
    assert "4 GiB" in run_until_rejected(tmp_path, format_generator(1), "--load-state", "state")
