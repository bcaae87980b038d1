"""Cases that would otherwise give a silently wrong result, or an error without a location."""

import os
import subprocess
import sys

import pytest

import cogwire
from cogwire.errors import InputError
from cogwire.runtime import BlockFailure
from tests.support.circuits import (
    build_plan,
    list_events,
    list_problems,
    parse_json_lines,
    run_circuit,
    run_cli,
)

INNER_CIRCUIT = """
links = ["r -> out"]
expose.data = "r.path"
blocks.r = {type = "file_in", path = "data.txt"}
blocks.out.type = "outlet"
"""


def test_exposed_path_is_relative_to_file_that_sets_it(tmp_path):
    (tmp_path / "lib").mkdir()
    for name, text in {
        "data.txt": "outer",
        "lib/data.txt": "inner",
        "lib/inner.toml": INNER_CIRCUIT,
        "lib/middle.toml": INNER_CIRCUIT.replace("r.path", "r.data")
        .replace("file_in", "subcircuit")
        .replace("data.txt", "inner.toml"),
    }.items():
        (tmp_path / name).write_text(text)
    source = 'links = ["s -> p"]\nblocks.p.type = "print"\n[blocks.s]\ntype = "subcircuit"\n'
    source += 'path = "lib/middle.toml"\n'
    assert list_events(run_circuit(source, tmp_path)) == [(0, "inner", 1)]
    assert list_events(run_circuit(source + 'data = "data.txt"', tmp_path)) == [(0, "outer", 1)]


def test_override_of_exposed_parameter_is_rejected():
    source = (
        '[blocks.s]\ntype = "subcircuit"\nrule = "1"\nexpose.rule = "t.value"\nblocks.t.type = "transform"'
    )
    with pytest.raises(InputError, match=r"set s\.rule"):
        build_plan(source, settings={"s/t.value": "2"})


def test_exposed_name_cannot_shadow_subcircuit_parameter():
    assert "another name" in list_problems('expose.path = "m.path"\nblocks.m.type = "sets"')[0]


def test_standard_input_allows_one_reader(tmp_path):
    reader = 'blocks.a = {type = "keyboard", stdin = true}\n'
    assert "'a' reads standard input already" in list_problems(reader + 'blocks.b.type = "stream_in"')[0]
    (tmp_path / "c.toml").write_text(reader)
    assert "only one run" in run_cli("sweep", tmp_path / "c.toml", input="").stderr
    result = run_cli("run", tmp_path / "c.toml", input="caf\udce9\n", errors="surrogateescape")
    assert "UTF-8" in result.stderr


@pytest.mark.parametrize("sender_count", [3, 30])
def test_merge_result_is_independent_of_sender_count(sender_count):
    circuit = cogwire.Circuit().add("p", "print")
    for n in range(sender_count):
        settings = {"ids": ["all", f"own{n}"], "value": n - 1, "count": 1, "duration": sender_count - n}
        circuit.add(f"g{n}", "data_gen", **settings).link(f"g{n} -> p")
    levels = [record.value for record in circuit.run().records if record.id == "all"]
    assert levels == [*range(sender_count - 2, 0, -1), -1, 0]


def test_expression_failure_names_expression_and_event():
    circuit = cogwire.Circuit().add("g", "data_gen", value=0).add("t", "transform", value="1 / value")
    with pytest.raises(BlockFailure, match=r"'1 / value' failed for 'x' = 0 \(.*division by zero\); fix"):
        circuit.link("g -> t").run()


def test_local_block_error_names_line(tmp_path):
    code = "from cogwire.runtime import Block\nclass Mine(Block):\n    def check(self):\n        1 / 0"
    (tmp_path / "mine.py").write_text(code)
    (tmp_path / "c.toml").write_text('blocks.m.type = "mine"')
    with pytest.raises(InputError, match=r"block 'm': mine\.py, line 4: ZeroDivisionError"):
        cogwire.load(tmp_path / "c.toml", trust=True).check()


def test_api_and_cli_end_run_at_same_time(tmp_path):
    circuit = cogwire.Circuit().add("g", "data_gen").add("s", "score").link("g -> s")
    circuit.save(tmp_path / "c.toml")
    (line,) = parse_json_lines(run_cli("run", tmp_path / "c.toml", "--until", "250", "--json"))
    assert [record[:4] for record in circuit.run(until=250).records] == [tuple(line.values())]


def test_softmax_function_reduces_array_to_its_maximum():
    circuit = cogwire.Circuit().add("g", "data_gen", count=1).add("s", "softmax", function="[1, 2]")
    assert [record.value for record in circuit.link("g -> s").run(watch="s").records] == [1]


def test_simulation_rejects_saving_over_log_and_invalid_feed(tmp_path):
    with cogwire.Circuit().add("l", "log", path=tmp_path / "log").start() as simulation:
        with pytest.raises(InputError, match="already writes"):
            simulation.save_state(tmp_path / "log")
        with pytest.raises(InputError, match="feed a number"):
            simulation.feed("l", {"x": None})


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_terminated_run_can_overwrite_its_log(tmp_path):
    (path := tmp_path / "c.toml").write_text(
        'links = ["g -> l", "g -> p"]\nblocks.g = {type = "data_gen", count = inf}\n'
        'blocks.l = {type = "log", path = "log"}\nblocks.p.type = "print"'
    )
    command = [sys.executable, "-m", "cogwire_app", "run", path, "--realtime"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        process.communicate()
    assert run_cli("run", path, "--until", "1").returncode == 0
