"""Planning with input and demonstrated hypotheses, through the reasoner."""

import json

import pytest

from cogwire.errors import InputError
from cogwire.nars import Reasoner, Settings, parse_term
from cogwire.nars.logic.temporal_order import insert_intervals


def run_script(reasoner, script):
    """Run `script`, which is Narsese and cycle counts separated by semicolons; return the executions."""
    reports = [
        reasoner.step(int(line)) if line.strip().isdigit() else reasoner.tell(line)
        for line in script.split(";")
    ]
    return [execution for report in reports for execution in report.executed]


def list_operations(script, **settings):
    return [execution.operation.text for execution in run_script(Reasoner(Settings(**settings)), script)]


def find_hypothesis(reasoner, text):
    return next((belief for belief in reasoner.hypotheses() if belief.term is parse_term(text)), None)


RULE = "<(a &/ ^x) =/> g>."


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"{RULE}; a. :|:; g! :|:", ["^x"]),
        (f"{RULE}; b. :|:; g! :|:; 50", []),
        (f"{RULE}; a. :|:; 200; g! :|:", []),
        (f"{RULE}; a. :|:; a. :|: %0%; g! :|:", []),
        (f"{RULE}; g! :|:; a. :|:; 5", ["^x"]),
        (f"g!; 500; {RULE}; a. :|:; 5", ["^x"]),
        (f"{RULE}; a. :|:; g! :|:; g! :|:; g! :|:", ["^x"]),
        (f"{RULE}; <(a &/ ^y) =/> g>. {{1 0.95}}; a. :|:; g! :|:", ["^y"]),
        ("<(&/,a,^x,^y,^z) =/> g>.; a. :|:; g! :|:", ["^x", "^y", "^z"]),
        ("<(&/,a,b,^x) =/> g>.; b. :|:; a. :|:; g! :|:", []),
        ("<((a &| b) &/ ^x) =/> g>.; b. :|:; a. :|:; g! :|:", ["^x"]),
        ("<(&/,a,^x,b,^y) =/> g>.; a. :|:; g! :|:; b. :|:; g! :|:", ["^x", "^y"]),
        ("<((--,a) &/ ^x) =/> g>.; a. :|: %0%; g! :|:", ["^x"]),
        ("<(a &/ ^x) =/> pain>. %0%; a. :|:; pain! :|: %0%", ["^x"]),
        ("<(a &/ ^x) =/> (--,pain)>.; a. :|:; (--,pain)! :|:", ["^x"]),
        (f"{RULE}; <(a &/ ^x) =/> b>.; <b =/> pain>.; pain! %0%; a. :|:; g! :|:", []),
        (f"{RULE}; <(a &/ ^x) =/> pain>.; pain! :|: %0%; pain! :|: %0.5%; a. :|:; g! :|:", ["^x"]),
        ("<(<b --> seen> &/ ^x) =/> g>.; <a <-> b>.; <a --> seen>. :|:; g! :|:", ["^x"]),
        ("a. :|:; ^x. :|:; g. :|:; 100; a. :|:; g! :|:", ["^x"]),
        ("a. :|:; ^x. :|:; 40; g. :|:; 100; a. :|:; g! :|:", ["^x"]),
        ("a. :|:; ^x. :|:; g. :|:; 100; b. :|:; g! :|:", []),
        ("a. :|:; ^x. :|:; ^y. :|:; g. :|:; 100; a. :|:; g! :|:", ["^x", "^y"]),
        ("a. :|:; g! :|:; b. :|:; g! :|:; 100", []),
    ],
)
def test_planner_executes_expected_operations(script, expected):
    assert list_operations(script) == expected


def test_planner_binds_arguments_from_precondition_and_goal():
    rule = "<(<($x * #p) --> at> &/ <(*,{SELF},$x,#p) --> ^get>) =/> <$x --> [held]>>."
    facts = "<(cup * shelf) --> at>. :|:; <(pen * desk) --> at>. :|:"
    assert list_operations(f"{rule}; {facts}; <cup --> [held]>! :|:") == ["<(*,{SELF},cup,shelf) --> ^get>"]


def test_demonstration_generalizes_to_other_objects():
    demonstration = "<cup --> [seen]>. :|:; <({SELF} * cup) --> ^grab>. :|:; <cup --> [held]>. :|:; 100"
    assert list_operations(f"{demonstration}; <pen --> [seen]>. :|:; <pen --> [held]>! :|:") == [
        "<({SELF} * pen) --> ^grab>"
    ]


def test_planner_follows_long_demonstration_from_any_step():
    reasoner = Reasoner(Settings(input_budget=0))
    run_script(
        reasoner, "; ".join(f"s{index}. :|:; ^op{index}. :|:" for index in range(25)) + "; s25. :|:; 100"
    )
    for index in range(3, 25):
        assert [execution.name for execution in run_script(reasoner, f"s{index}. :|:; s25! :|:")] == [
            f"^op{index}"
        ]


def test_execution_reports_goal_hypothesis_and_precondition():
    (execution,) = run_script(Reasoner(), "<(a &/ ^x) =/> b>.; <(b &/ ^y) =/> g>.; a. :|:; g! :|:")
    assert execution.hypothesis.term.text == "<(a &/ ^x) =/> b>"
    assert (execution.precondition.term.text, execution.explored) == ("a", False)
    assert [execution.goal.term.text, execution.goal.premises[0].term.text] == ["b", "g"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [("^x! :|:", "goal"), (f"{RULE}; a. :|:; g! :|:", "planner"), ("a. :|:; g! :|:", "reinforcement")],
)
def test_execution_records_selecting_policy(script, expected):
    (execution,) = run_script(Reasoner(Settings(operations=("^x",))), script)
    assert execution.policy == expected


def test_input_intervals_delay_later_operations():
    first, second = run_script(Reasoner(), "<(&/,a,^x,+30,^y) =/> g>.; a. :|:; g! :|:; 100")
    assert second.time - first.time == 30


def test_anticipation_waits_for_learned_delay():
    reasoner = Reasoner()
    run_script(reasoner, "; ".join(["a. :|:; ^x. :|:; 14; g. :|:; 300"] * 4))
    belief = find_hypothesis(reasoner, "<(a &/ ^x) =/> g>")
    assert insert_intervals(belief.term, belief.intervals).text == "<(&/,a,+1,^x,+15) =/> g>"
    assert belief.frequency == 1
    run_script(reasoner, "a. :|:; ^x. :|:; 20")
    assert find_hypothesis(reasoner, "<(a &/ ^x) =/> g>").frequency == 1
    reasoner.step(30)
    assert find_hypothesis(reasoner, "<(a &/ ^x) =/> g>").frequency < 0.9


def test_planner_abandons_repeatedly_failing_hypothesis():
    reasoner = Reasoner()
    run_script(reasoner, f"{RULE}; <(a &/ ^y) =/> g>. {{1 0.7}}")
    names = [execution.name for _ in range(6) for execution in run_script(reasoner, "a. :|:; g! :|:; 100")]
    assert names[0] == "^x"
    assert "^y" in names


def test_question_matches_learned_hypothesis():
    reasoner = Reasoner()
    run_script(reasoner, "; ".join(["a. :|:; ^x. :|:; g. :|:; 100", "a. :|:; ^x. :|:; 100"] * 10))
    assert reasoner.ask("<(a &/ ^x) =/> g>?").sentence.truth.frequency == pytest.approx(0.5, abs=0.06)


def test_restored_state_continues_queued_sequence():
    reasoner, restored = Reasoner(), Reasoner()
    run_script(reasoner, "<(&/,a,^x,+30,^y) =/> g>.; a. :|:; g! :|:; 10")
    restored.restore_state(json.loads(json.dumps(reasoner.export_state())))
    assert [(execution.name, execution.time) for execution in run_script(restored, "50")] == [("^y", 32)]


@pytest.mark.parametrize(
    "corruption",
    [{"trail": [[99, "^x"]]}, {"trail": []}, {"pursuits": []}, {"operations": [3]}, {"extra": 1}],
)
def test_restore_state_rejects_corrupt_learner(corruption):
    reasoner = Reasoner(Settings(operations=("^x",)))
    run_script(reasoner, "a. :|:; g! :|:")
    state = reasoner.export_state()
    state["procedures"]["learned"]["habits"] |= corruption
    with pytest.raises(InputError, match="corrupt"):
        reasoner.restore_state(state)


@pytest.mark.parametrize("text", ["left", "<a --> b>", "<({SELF} * $x) --> ^go>", "^"])
def test_settings_reject_invalid_operation(text):
    with pytest.raises(InputError):
        Settings(operations=(text,))
