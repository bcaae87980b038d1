"""The environments and their examples, as circuits."""

import sys
from pathlib import Path

import pytest

from cogwire.runtime import BlockFailure, Drawing
from tests.support.agent_circuits import draw_view, format_scripted_circuit
from tests.support.circuits import create_run, list_events, list_problems, run_circuit

CIRCUIT_DIRECTORY = Path(__file__).parents[2] / "circuits"


def create_example_run(name, settings=None, seed=3):
    settings = {"agent.input_budget": 0, **(settings or {})}
    return create_run(CIRCUIT_DIRECTORY / f"{name}.toml", settings=settings, seed=seed)[0]


def collect_scores(run):
    metrics = []
    run.tap("world", "score", metrics.append)
    run.advance()
    return metrics


def list_observations(world, *operations):
    records = run_circuit(format_scripted_circuit(world, "\n".join(f"{item}. :|:" for item in operations)))
    return [id.removesuffix(". :|:") for _, id, _ in list_events(records) if "!" not in id]


@pytest.mark.parametrize(
    ("name", "steps", "min_success_rate"),
    [
        ("pong", 4000, 0.75),
        ("pong2", 3000, 0.9),
        ("cartpole", 3000, 0.95),
        ("alien", 600, 0.95),
        ("robot_world", 2500, 0.8),
    ],
)
def test_agent_learns_each_environment(name, steps, min_success_rate):
    run = create_example_run(name, {"world.steps": steps})
    assert collect_scores(run)[-1]["success_rate"] >= min_success_rate
    assert isinstance(drawing := draw_view(run["world"], "World"), Drawing)
    assert f"step {steps:,}" in drawing.shapes[-1].text


def test_pong_agent_recovers_from_swap():
    rates = [
        item["success_rate"]
        for item in collect_scores(create_example_run("pong", {"world.steps": 5500, "world.swap_at": 2500}))
    ]
    assert min(rates[100:]) < 0.7
    assert rates[-1] >= 0.78


def test_pong_ball_follows_rules():
    assert list_observations('type = "pong", steps = 7', "^right") == ["ball_right"] * 2 + ["ball_left"] * 6
    assert list_observations('type = "pong", steps = 3, swapped = true', "^right") == ["ball_right"] * 4
    assert (
        list_observations('type = "pong", variant = "pong2", steps = 2', "^right", "^stop")
        == ["ball_equal"] * 3
    )


def test_cartpole_falls_when_pushed():
    fall = list_observations('type = "cartpole", steps = 9', "^left")
    assert fall[:3] == ["2", "good", "2"]
    assert fall[-1] == "5"


def test_alien_is_hit_only_when_aimed_at():
    assert list_observations('type = "alien", steps = 3', "^left", "^left", "^shoot") == [
        "c0",
        "c0",
        "r0",
        "r0",
    ]
    assert list_observations('type = "alien", steps = 1', "^shoot")[:2] == ["c0", "s0"]


def test_chamber_door_requires_key():
    go = "<({{SELF}} * {}) --> ^go>".format
    world = 'type = "test_chamber", demonstration = [], steps = 3'
    assert list_observations(world, go("door"), "^activate", go("switch2")) == [
        "<hall --> [reached]>",
        "<door --> [reached]>",
    ]


def test_chamber_demonstration_creates_hypotheses():
    run = create_example_run(
        "test_chamber", {"world.demonstration": "go switch1, activate", "world.steps": 4}
    )
    run.advance()
    rows = {row[0]: row[2] for row in draw_view(run["agent"], "Procedures").rows}
    precondition_term = "(<hall --> [reached]> &/ <({SELF} * switch1) --> ^go>)"
    assert rows[f"<{precondition_term} =/> <switch1 --> [reached]>>"] > 0.7
    assert rows[f"<{precondition_term} =/> <switch1 --> [on]>>"] > 0.6
    assert rows["<(<switch1 --> [reached]> &/ ^activate) =/> <switch1 --> [on]>>"] > 0.7


@pytest.mark.parametrize("location", ["window", "switch1", "key", "door"])
def test_chamber_is_solved_from_undemonstrated_start(location):
    first = collect_scores(create_example_run("test_chamber", {"world.starts": location, "world.steps": 60}))[
        0
    ]
    assert first["successes"] == 1
    assert first["steps_needed"] <= (15 if location == "door" else 6)


def test_chamber_agent_recovers_from_rewiring():
    step_counts = [item["steps_needed"] for item in collect_scores(create_example_run("test_chamber"))]
    assert step_counts[0] == 6
    assert max(step_counts) > 20
    assert max(step_counts[-10:]) < 15


def test_manual_controls_demonstrate_procedure():
    run = create_example_run(
        "test_chamber", {"world.demonstration": "[]", "world.manual": "true", "world.steps": 12}
    )
    for time, control in ((10, "go switch1"), (610, "activate")):
        run.schedule_entry(time, "world", control, True)
        run.schedule_entry(time + 5, "world", control, False)
    run.advance()
    assert run["world"].on == ["switch1", "light1"]
    assert not draw_view(run["agent"], "Decisions").rows
    hypotheses = [row[0] for row in draw_view(run["agent"], "Procedures").rows]
    assert "<(<switch1 --> [reached]> &/ ^activate) =/> <light1 --> [on]>>" in hypotheses


def test_causes_explain_each_operation():
    run, explanations = create_example_run("alien", {"world.steps": 300}), []
    run.tap(
        "agent",
        "operations",
        lambda sent: explanations.append(run["agent"].causes("operations", sent[0].text)),
    )
    run.advance()
    assert explanations[0][0].account.note == "exploration"
    shot = next(causes for causes in reversed(explanations) if causes[0].account.label == "^shoot")
    goal, hypothesis, precondition = (child.label for child in shot[0].account.children)
    assert (goal[:3], hypothesis[:23], precondition) == ("s0!", "<(c0 &/ ^shoot) =/> s0>", "c0")
    assert [cause.id for cause in shot[1:]] == ["c0. :|:", "s0! :|:"]
    assert {row[3] for row in draw_view(run["agent"], "Decisions").rows[:30]} >= {"<(c0 &/ ^shoot) =/> s0>"}


def test_conditioning_shows_acquisition_extinction_and_reacquisition():
    levels = {
        t // 1000: value
        for t, _, value in list_events(run_circuit(CIRCUIT_DIRECTORY / "conditioning.toml"), "show")
    }
    assert levels[2] < levels[14] > 0.9
    assert levels[34] < 0.2
    assert levels[59] > 0.8


def test_braitenberg_vehicle_requires_crossed_wires():
    def count_meals(settings):
        records = run_circuit(
            CIRCUIT_DIRECTORY / "braitenberg.toml", settings={"world.steps": 800, **settings}
        )
        return next(record.value for record in records if record.id == "meals")

    uncrossed = "'left_wheel by eye' if id == 'food_left' else 'right_wheel by eye'"
    assert count_meals({}) > 3 * count_meals({"cross.id": uncrossed}) + 5


def test_unknown_operation_error_names_block_and_fix():
    with pytest.raises(BlockFailure, match=r"'world'.*no operation \^jump.*\^left, \^right"):
        list_observations('type = "pong"', "^jump")


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ('type = "robot_world", map = "..R\\n.."', "row 2"),
        ('type = "robot_world", map = "..."', "one R"),
        ('type = "test_chamber", starts = ["windw"]', "did you mean 'window'"),
        ('type = "gym", environment = "os:Thing-v0"', "needs consent to run this Python code: os:Thing-v0"),
        ('type = "gym", options = "is_slippery"', "name = value"),
    ],
)
def test_invalid_settings_are_rejected_before_run(world, message):
    assert message in " ".join(list_problems(format_scripted_circuit(world)))


def test_gym_agent_learns_frozen_lake():
    lake = {"environment": "FrozenLake-v1", "options": "is_slippery = false", "end_reward": 0, "steps": 1500}
    run = create_example_run("gym", {f"world.{name}": value for name, value in lake.items()})
    assert collect_scores(run)[-1]["success_rate"] > 0.9
    assert len(draw_view(run["world"], "World").shapes) == 16 + 2


def test_continuous_readings_reach_agent_through_quantize():
    circuit = """
        format = 1
        links = ["world -> agent", "world.sensors -> bands", "bands -> agent", "agent.operations -> world"]
        blocks.world = {type = "gym", environment = "CartPole-v1", end_reward = -3, steps = 200}
        blocks.bands = {type = "quantize", edges = [0]}
        blocks.agent = {type = "nars", operations = ["a0", "a1"], input_budget = 0}
    """
    run = create_run(circuit)[0]
    run.advance()
    assert any("<x3 --> [high]>" in row[0] for row in draw_view(run["agent"], "Procedures").rows)
    assert "x2" in draw_view(run["world"], "World").shapes[4].text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('environment = "Pendulum-v1"', "its actions are Box"),
        ('environment = "Nowhere-v0"', "cannot make"),
        ('names = ["up"]', "4 different words"),
    ],
)
def test_gym_rejects_unsupported_settings(settings, message):
    with pytest.raises(BlockFailure, match=f"'world'.*{message}"):
        run_circuit(format_scripted_circuit(f'type = "gym", {settings}'))


def test_gym_reports_install_command_when_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(BlockFailure, match=r'pip install "\.\[gym\]"'):
        run_circuit(format_scripted_circuit('type = "gym"'))


def run_quantize(settings, value="t / 10"):
    circuit = f"""
        format = 1
        links = ["readings -> bands", "bands -> show"]
        blocks.readings = {{type = "data_gen", ids = ["x"], value = "{value}", count = 400, interval = 10}}
        blocks.bands = {{type = "quantize", {settings}}}
        blocks.show.type = "print"
    """
    return [(t // 10, id.removesuffix(". :|:")) for t, id, _ in list_events(run_circuit(circuit))]


def test_quantize_reports_edge_crossings():
    crossings = run_quantize('edges = [2, 5], names = ["cold", "mild", "hot"], changes_only = true')
    assert crossings == [(0, "<x --> [cold]>"), (2, "<x --> [mild]>"), (5, "<x --> [hot]>")]


def test_quantize_finds_bands_of_equal_frequency():
    texts = [text for _, text in run_quantize("bands = 3", "exponential(50)")[200:]]
    assert all(45 < texts.count(f"<x --> [{name}]>") < 90 for name in ("low", "mid", "high"))
