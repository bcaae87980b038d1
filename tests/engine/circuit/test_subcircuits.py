import pytest

from tests.support.circuits import build_plan, list_events, list_problems, run_circuit

SCALE_CIRCUIT = """\
format = 1
links = ["in -> times", "times -> out"]
expose = {rule = "times.value"}
blocks.in.type = "inlet"
blocks.out.type = "outlet"
blocks.times = {type = "transform", value = "value * 2"}
"""
OUTER_CIRCUIT = """\
format = 1
links = ["gen -> a", "a -> b.in", "b.out -> show"]
variables = {gain = 10}
blocks.gen = {type = "data_gen", count = 1, value = "1"}
blocks.a = {type = "subcircuit", path = "scale.toml"}
blocks.b = {type = "subcircuit", path = "scale.toml", rule = "value * gain"}
blocks.show.type = "print"
"""


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "scale.toml").write_text(SCALE_CIRCUIT)
    return tmp_path


def test_instances_have_own_parameters_and_no_delay(directory):
    assert list_events(run_circuit(OUTER_CIRCUIT, directory)) == [(0, "x", 20)]
    assert list_events(run_circuit(OUTER_CIRCUIT, directory, {"a.rule": "value * 3"})) == [(0, "x", 30)]


def test_plan_contains_only_inner_blocks(directory):
    plan = build_plan(OUTER_CIRCUIT, directory)
    assert list(plan.blocks) == ["gen", "a/times", "b/times", "show"]
    assert len(plan.links) == 3


NESTED_CIRCUIT = """\
format = 1
links = ["gen -> outer", "outer -> show", "outer -> outer"]
[blocks.gen]
type = "data_gen"
count = 1
value = "1"
[blocks.outer]
type = "subcircuit"
links = ["in -> inner", "inner -> out"]
blocks.in.type = "inlet"
blocks.out.type = "outlet"
[blocks.outer.blocks.inner]
type = "subcircuit"
links = ["in -> add", "add -> out"]
blocks.in.type = "inlet"
blocks.out.type = "outlet"
[blocks.outer.blocks.inner.blocks.add]
type = "transform"
value = "value + 1"
[blocks.show]
type = "print"
"""


def test_cycle_passes_through_nested_subcircuits():
    assert list_events(run_circuit(NESTED_CIRCUIT, until=2)) == [(0, "x", 2), (1, "x", 3), (2, "x", 4)]
    assert list_events(
        run_circuit(NESTED_CIRCUIT, settings={"outer/inner/add.value": "value + 5"}, until=0)
    ) == [(0, "x", 6)]


def test_inner_error_reports_full_name_and_line():
    (problem,) = list_problems(NESTED_CIRCUIT.replace("value + 1", "valu + 1"))
    assert problem.startswith("line 19: block 'outer/inner/add', value:")


def test_recursive_subcircuit_is_rejected(directory):
    (directory / "scale.toml").write_text(
        SCALE_CIRCUIT + 'blocks.again = {type = "subcircuit", path = "other.toml"}'
    )
    (directory / "other.toml").write_text('blocks.back = {type = "subcircuit", path = "scale.toml"}')
    assert "scale.toml includes itself" in list_problems(OUTER_CIRCUIT, directory)[0]


def test_unexposed_parameter_is_rejected(directory):
    assert "did you mean 'rule'" in list_problems(OUTER_CIRCUIT.replace("rule =", "rul ="), directory)[0]
