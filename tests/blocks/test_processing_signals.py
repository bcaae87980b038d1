import itertools
import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.runtime import BlockFailure
from cogwire.runtime.replay.snapshots import take_snapshot
from tests.support.block_harness import Harness, format_circuit
from tests.support.circuits import create_run, list_events, list_problems, run_circuit


def create_pulses(*ids, interval=100):
    """Return a script in which each id is on for half the interval."""
    steps = [((n * interval, {id: 1}), (n * interval + interval // 2, {id: 0})) for n, id in enumerate(ids)]
    return dict(itertools.chain(*steps))


def test_intervals_are_transposition_invariant_and_keep_terminators(tmp_path):
    for tune in (["C4", "E4", "E4", "D4", "end", "G4", "A4"], ["65", "69", "69", "67", "end", "1.5", "3.5"]):
        assert Harness("intervals", create_pulses(*tune), tmp_path).get_ids() == [
            "+4",
            "0",
            "-2",
            "end",
            "+2",
        ]
    assert Harness("intervals", create_pulses("C4", "D4"), tmp_path).get_events(zeros=True) == [
        (100, "+2", 1),
        (150, "+2", 0),
    ]
    assert Harness("intervals", create_pulses("C4", "D4"), tmp_path, gap=99).get_ids() == []


def test_intervals_compare_levels_and_times(tmp_path):
    script = {0: {"x": 2}, 100: {"x": 3}, 300: {"x": 1}, 400: {"x": 1}}
    assert Harness("intervals", script, tmp_path, of="level", id="change").get_events() == [
        (100, "change", 1),
        (300, "change", -2),
    ]
    assert Harness("intervals", script, tmp_path, of="time", operation="ratio").get_ids() == ["x2", "x0.5"]


def test_bigrams_grow_and_end_after_a_gap(tmp_path):
    run = Harness("bigrams", create_pulses(*"ABC"), tmp_path)
    assert run.get_events() == [(100, "AB", 1), (200, "AC", 1), (200, "BC", 1)]
    assert run.get_events(zeros=True)[3:] == [(700, "AB", 0), (700, "AC", 0), (700, "BC", 0)]
    assert [cause.id for cause in run.block.causes("out", "AC")] == ["A", "C"]


def test_bigrams_respect_send_mode_and_capacity(tmp_path):
    at_end = Harness(
        "bigrams", create_pulses(*"ABCD EF"), tmp_path, send="whole", window=2, fade=0.5, joiner="-"
    )
    assert at_end.get_frames() == [{"A-B": 1, "A-C": 0.5, "B-C": 1, "B-D": 0.5, "C-D": 1}, {"E-F": 1}]
    for settings in ({"send": "latest"}, {"capacity": 1}):
        run = Harness("bigrams", create_pulses(*"ABC"), tmp_path, window=1, gap=0, **settings)
        assert run.get_events(zeros=True) == [(100, "AB", 1), (200, "BC", 1), (200, "AB", 0)]


def test_merge_assigns_cells_by_ids_indices_or_arrival(tmp_path):
    script = {0: {"p_1_0": 1}, 10: {"p_0_1": 2}, 20: {"p_1_0": 0, "p_0_1": 0}}
    assert Harness("merge", script, tmp_path, ids=["p_0_1", "z"]).get_events() == [
        (10, "array", [2, 0]),
        (20, "array", [0, 0]),
    ]
    assert Harness("merge", script, tmp_path).get_frames() == [
        {"array": [1]},
        {"array": [1, 2]},
        {"array": [0, 0]},
    ]
    indexed = Harness("merge", script, tmp_path, shape=[2, 2], release=True)
    assert indexed.get_events(zeros=True)[1:] == [(10, "array", [[0, 2], [1, 0]]), (20, "array", 0)]
    assert "make them agree" in list_problems(format_circuit("merge", {"ids": ["a"], "shape": [2]}))[0]


def test_split_releases_cells_that_become_zero(tmp_path):
    run = Harness(
        "split", {0: {"g": [[0, 1], [0.5, 0]], "x": 3}, 10: {"g": [[0, 1], [0, 0]]}, 20: {"g": 0}}, tmp_path
    )
    assert run.get_events(zeros=True) == [
        (0, "g_0_1", 1),
        (0, "g_1_0", 0.5),
        (0, "x", 3),
        (10, "g_0_1", 1),
        (10, "g_1_0", 0),
        (20, "g_0_1", 0),
    ]
    assert Harness("split", {0: {"v": [1, 2]}}, tmp_path, ids=["x", "y"]).get_frames() == [{"x": 1, "y": 2}]


def test_merge_inverts_split():
    records = run_circuit("""
        links = ["gen -> split", "split -> merge", "gen -> before", "merge -> after"]
        blocks.gen = {type = "data_gen", value = "round(noise(12, 3))", count = 9}
        blocks.merge = {type = "merge", shape = [12, 3]}
        blocks.split.type = "split"
        blocks.before.type = "print"
        blocks.after.type = "print"
    """)
    before, after = (
        [array.tolist() for _, _, array in list_events(records, side)] for side in ("before", "after")
    )
    assert len(before) == 9
    assert before == after


def test_peaks_finds_maxima_over_time_and_ids(tmp_path):
    script = {10 * n: {"x": level} for n, level in enumerate([0.1, 0.9, 0.9, 0.2, 0.3, 0.1, 0.7, 0])}
    assert Harness("peaks", script, tmp_path, height=0.5).get_events() == [(20, "x", 0.9), (70, "x", 0.7)]
    levels = {"x10": 0.6, "x1": 0.2, "x2": 0.8, "x3": 0.1}
    run = Harness("peaks", {0: levels, 10: {"x3": 0.9}}, tmp_path, across="ids")
    assert run.get_frames() == [{"x2": 0.8, "x10": 0.6}, {"x3": 0.9}]


@given(st.lists(st.integers(0, 3), min_size=20, max_size=20), st.integers(1, 3))
def test_peaks_of_array_match_brute_force_search(cells, radius):
    array = np.reshape(cells, (4, 5))
    expected = np.zeros((4, 5))
    for row, column in np.ndindex(4, 5):
        neighbours = [
            cell for cell in np.ndindex(4, 5) if max(abs(cell[0] - row), abs(cell[1] - column)) <= radius
        ]
        expected[row, column] = array[row, column] * (max(neighbours, key=array.__getitem__) == (row, column))
    with tempfile.TemporaryDirectory() as directory:
        run = Harness("peaks", {0: {"a": array.tolist()}}, Path(directory), neighbourhood=radius)
    assert run.get_frames() == [{"a": expected.tolist()}]


def test_softmax_normalizes_levels_and_rejects_negative_weights(tmp_path):
    script = {0: {"a": 1000, "b": 1000 + math.log(3), "v": [0, 0]}, 10: {"b": 0}}
    first, second = Harness("softmax", script, tmp_path).get_frames()
    assert (first["a"], first["b"], first["v"]) == (pytest.approx(0.25), pytest.approx(0.75), [0.5, 0.5])
    assert second["a"] == 1
    script = {0: {"a": 1, "b": 3}}
    assert Harness("softmax", script, tmp_path, function="value ** 2").get_frames() == [{"a": 0.1, "b": 0.9}]
    assert Harness("softmax", script, tmp_path, temperature=0.001).get_frames() == [{"b": 1}]
    with pytest.raises(BlockFailure, match="negative"):
        Harness("softmax", script, tmp_path, function="value - 2")


def test_delay_applies_default_expression_and_feedback_delays(tmp_path):
    assert Harness("delay", create_pulses("a"), tmp_path).get_events(zeros=True) == [
        (100, "a", 1),
        (150, "a", 0),
    ]
    assert Harness("delay", {0: {"a": 0.2, "b": 0.9}}, tmp_path, delay="100 * (1 - value)").get_ids() == [
        "b",
        "a",
    ]
    loop = """
        links = ["gen -> echo", "echo -> echo", "echo -> show"]
        blocks = {gen = {type = "data_gen", count = 1}, echo.type = "delay", show.type = "print"}
    """
    assert [record.t for record in run_circuit(loop, until=300)] == [100, 200, 300]


def test_python_passes_declared_arguments(tmp_path):
    code = """
def run(t, levels, state):
    state["calls"] = state.get("calls", 0) + 1
    print("at", t)
    total = sum(levels.values())
    levels.clear()
    return {"total": total, "pair": [t, state["calls"]]}
"""
    run = Harness("python", {0: {"a": 1}, 10: {"b": 2}}, tmp_path, code=code)
    assert run.get_frames() == [{"total": 1, "pair": [0, 1]}, {"total": 3, "pair": [10, 2]}]
    assert run.notices == ["at 0", "at 10"]
    periodic = Harness("python", until=250, interval=100, code="def run(t):\n    return {'t': t + 1}")
    assert periodic.get_events() == [(0, "t", 1), (100, "t", 101), (200, "t", 201)]


def test_python_check_executes_no_code(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef run(frame): pass"
    (problem,) = list_problems(format_circuit("python", {"code": code}))
    assert "consent to run this Python code" in problem
    assert not (tmp_path / "ran").exists()
    assert (
        "did you mean 'frame'"
        in list_problems(format_circuit("python", {"code": "def run(frames): pass"}))[0]
    )
    assert "line 2" in list_problems(format_circuit("python", {"code": "def run():\n  1 +"}))[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "line 2: ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("return 3", "return a dict"),
    ],
)
def test_python_error_reports_line(body, message, tmp_path):
    with pytest.raises(BlockFailure, match=message):
        Harness("python", create_pulses("a"), tmp_path, code=f"def run():\n    {body}")


def test_python_snapshot_rejects_unserializable_state():
    run, _ = create_run(
        format_circuit("python", {"interval": 10, "code": "def run(state):\n    state[1] = 2"})
    )
    with run:
        run.step()
        with pytest.raises(ValueError, match="string keys"):
            take_snapshot(run)


@pytest.mark.parametrize(
    ("source", "block", "linked", "port"),
    [
        ('"narsese_in", text = "a."', '"delay"', "out", "messages"),
        ('"data_gen"', '"delay"', "messages", "out"),
        (
            '"narsese_in", text = "a."',
            '"python", code = "def run(messages): return messages"',
            "out",
            "messages",
        ),
        ('"data_gen"', '"python"', "messages", "out"),
    ],
)
def test_link_to_wrong_output_kind_is_reported(source, block, linked, port):
    circuit = f"""
        links = ["sender -> it", "it.{linked} -> show"]
        blocks = {{sender = {{type = {source}}}, it = {{type = {block}}}, show.type = "print"}}
    """
    with pytest.raises(BlockFailure, match=f"would be lost.*link it.{port}"):
        run_circuit(circuit)


def test_group_window_mean_recovers_from_huge_level(tmp_path):
    run = Harness("group", {0: {"a": 1e30}, 500: {"a": 3}}, tmp_path, operation="window_mean")
    assert run.get_events()[-1] == (1000, "window_mean", 3)


def test_group_expression_rejects_mixed_shapes(tmp_path):
    with pytest.raises(BlockFailure, match="differ in shape"):
        Harness("group", {0: {"a": 1, "b": [1, 2]}}, tmp_path, operation="expression")
