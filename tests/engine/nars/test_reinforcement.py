"""Reinforcement learning, in small tasks that the defaults were not tuned on."""

from random import Random
from statistics import fmean

import pytest

from cogwire.nars import Reasoner, Settings
from cogwire.nars.decision import action_selector
from cogwire.nars.reinforcement.hyperparameters import Hyperparameters

OPERATIONS = ("^a", "^b", "^c", "^d")


def create_agent(operations=OPERATIONS, **settings):
    return Reasoner(Settings(operations=operations, input_budget=0, **settings), seed=1)


def select_operation(reasoner, events, goals=("good!",)):
    sentences = [f"{event}. :|:" for event in events] + [goal.replace("!", "! :|:") for goal in goals]
    executed = reasoner.receive(sentences, cycles=5).executed
    return executed[0].name if executed else None


def measure_cue_accuracy(reasoner, correct_operations, trial_count, lag=0, distractors=2, seed=0):
    random, pending_rewards, results = Random(seed), [False] * (lag + 1), []
    for _ in range(trial_count):
        cue = random.randrange(len(correct_operations))
        noise = [f"noise{index}" for index in random.sample(range(10), distractors)]
        results.append(
            select_operation(reasoner, ["good"] * pending_rewards.pop(0) + [f"cue{cue}", *noise])
            == correct_operations[cue]
        )
        pending_rewards.append(results[-1] and random.random() < 0.8)
    return fmean(results[-100:])


def test_learner_finds_cues_among_distractors():
    assert measure_cue_accuracy(create_agent(), OPERATIONS * 2, 500) > 0.85


def test_learner_credits_delayed_rewards():
    assert measure_cue_accuracy(create_agent(), OPERATIONS * 2, 900, lag=3, distractors=0) > 0.85


def test_learner_adapts_when_cues_change():
    reasoner = create_agent()
    assert measure_cue_accuracy(reasoner, OPERATIONS, 600, distractors=0) > 0.9
    assert measure_cue_accuracy(reasoner, ("^b", "^a", "^c", "^d"), 300, distractors=0) > 0.9


def test_learner_solves_xor_of_two_events():
    reasoner, random, results = create_agent(("^a", "^b")), Random(0), [False]
    for _ in range(300):
        x, y = random.randrange(2), random.randrange(2)
        results.append(
            select_operation(reasoner, ["good"] * results[-1] + [f"x{x}", f"y{y}"]) == ("^a", "^b")[x ^ y]
        )
    assert fmean(results[-100:]) > 0.9


def count_goal_arrivals(reasoner, goal, step_count):
    """Run a 9-cell corridor for `step_count` steps. Reaching cell `goal` resets the agent to cell 4."""
    cell_index, arrival_count = 4, 0
    for _ in range(step_count):
        operation = select_operation(reasoner, [f"at{cell_index}"], [f"at{goal}!"])
        arrival_count += cell_index == goal
        cell_index = (
            4 if cell_index == goal else min(max(cell_index + {"^a": -1, "^b": 1}.get(operation, 0), 0), 8)
        )
    return arrival_count


def test_learner_adapts_when_goal_changes():
    reasoner = create_agent(("^a", "^b"))
    count_goal_arrivals(reasoner, 8, 300)
    assert count_goal_arrivals(reasoner, 8, 100) >= 18
    count_goal_arrivals(reasoner, 0, 300)
    assert count_goal_arrivals(reasoner, 0, 100) >= 18
    assert count_goal_arrivals(reasoner, 8, 100) >= 18


def test_argument_effect_generalizes_to_new_objects():
    reasoner = create_agent(tuple(f"<({{SELF}} * {name}) --> ^say>" for name in "abc"))
    arguments = []
    for name in [*Random(0).choices("abc", k=40), *"xyz"]:
        (execution,) = reasoner.receive([f"<{name} --> [seen]>. :|:", "good! :|:"], cycles=1).executed
        arguments.append(execution.arguments[-1].name)
        reasoner.receive(["good. :|:"] * (arguments[-1] == name), cycles=50)
    assert arguments[-3:] == [*"xyz"]


def test_learner_accepts_outcome_reported_by_operation():
    reasoner = create_agent()
    reasoner.register("b", lambda: reasoner.tell("good. :|:"))
    assert [select_operation(reasoner, ["cue"]) for _ in range(60)][-10:] == ["^b"] * 10


def test_learner_avoids_negative_goal_without_positive_goal():
    reasoner, failures = create_agent(), [False]
    for _ in range(200):
        failures.append(select_operation(reasoner, ["pain"] * failures[-1] + ["tone"], ["pain! %0%"]) != "^c")
    assert fmean(failures[-50:]) < 0.1


def test_exploration_is_reported_and_decays():
    reasoner, explored, reward = create_agent(), [], []
    for _ in range(80):
        (execution,) = reasoner.receive([*reward, "cue. :|:", "good! :|:"], cycles=5).executed
        reward = ["good. :|:"] * (execution.name == "^c")
        explored.append(execution.explored)
    assert explored[0]
    assert not any(explored[-20:])
    assert execution.hypothesis.term.text == "<(cue &/ ^c) =/> good>"
    assert reasoner.ask("<(cue &/ ?what) =/> good>?").sentence.term.text.count("^c")


@pytest.mark.parametrize("settings", [{"operations": ()}, {"exploration": 0}])
def test_agent_does_not_act_without_operations_or_exploration(settings):
    reasoner = create_agent(**settings)
    assert {select_operation(reasoner, ["cue"]) for _ in range(20)} == {None}


def test_loaded_policy_is_used_without_exploration(tmp_path):
    reasoner, restored = create_agent(), Reasoner()
    measure_cue_accuracy(reasoner, OPERATIONS, 300, distractors=0)
    reasoner.save(tmp_path / "memory")
    restored.load(tmp_path / "memory")
    restored.settings = Settings(operations=OPERATIONS, exploration=0)
    assert measure_cue_accuracy(restored, OPERATIONS, 100, distractors=0) == 1


def test_learner_keeps_accuracy_at_state_limit(monkeypatch):
    monkeypatch.setattr(action_selector, "Hyperparameters", lambda: Hyperparameters(max_states=100))
    reasoner = create_agent()
    assert measure_cue_accuracy(reasoner, OPERATIONS, 400) > 0.85
    assert len(reasoner.export_state()["procedures"]["learned"]["habits"]["known"]["states"]) <= 101


def test_learner_solves_task_with_factored_state():
    """Fetch a parcel from one end of a corridor to the other: ten steps at best."""
    agent = Reasoner(Settings(operations=("^left", "^right", "^pick", "^drop"), input_budget=0))
    cell_index, is_loaded, operation, deliveries = 2, False, "", []
    for step in range(2000):
        cell_index = min(max(cell_index + (operation == "^right") - (operation == "^left"), 0), 4)
        is_delivered = is_loaded and (operation, cell_index) == ("^drop", 4)
        is_loaded = not is_delivered and (is_loaded or (operation, cell_index) == ("^pick", 0))
        deliveries += [step] * is_delivered
        events = ["delivered"] * is_delivered + [f"at_{cell_index}", "loaded" if is_loaded else "empty"]
        report = agent.receive([*(f"{event}. :|:" for event in events), "delivered! :|:"], 100)
        operation = report.executed[-1].name if report.executed else ""
    assert sum(step >= 1000 for step in deliveries) > 70
