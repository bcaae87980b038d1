import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cogwire.runtime import BlockFailure
from cogwire.runtime.replay.snapshots import restore_snapshot, take_snapshot
from tests.support.block_harness import Harness, format_circuit
from tests.support.circuits import create_run, list_events, list_problems, run_circuit


def run_output(block_type, script, directory, /, **settings):
    return Harness(block_type, script, directory, (), **settings)


def test_score_reports_last_levels(tmp_path):
    run = run_output("score", {0: {"score": 0.2, "hits": 1}, 50: {"score": 0.7}}, tmp_path)
    assert run.metrics == {"score": 0.7, "hits": 1}


LABEL_SCRIPT = {
    0: {"cat": 1},
    50: {"cat": 0},
    100: {"dog": 1},
    200: {"dog": 1},
    300: {"cat": 1},
    400: {"?": 1},
}
PREDICTION_SCRIPT = {
    0: {"cat": 0.9, "dog": 0.4},
    50: {"cat": 0, "dog": 0.2},  # a release does not change the prediction
    110: {"cat": 0.8},
    170: {"cat": 0, "dog": 0.6},  # stays on, but is not a prediction for the next trial
    300: {"cow": 1},
    400: {"cat": 1},
}


def test_score_handles_late_changed_and_missing_predictions(tmp_path):
    script = {"in": PREDICTION_SCRIPT, "labels": LABEL_SCRIPT}
    run = run_output("score", script, tmp_path)
    assert run.metrics == {"accuracy": 0.5, "correct": 2, "unanswered": 1, "trials": 4, "unlabelled": 1}
    matrix = run.draw_view("Confusion")
    assert matrix.rows == ["true cat", "true dog"]
    assert matrix.columns == ["predicted cat", "predicted dog", "other", "no prediction"]
    assert run.draw_view("Figures").rows[-1] == ("always predicting cat", "0.5")
    assert matrix.values.tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]]
    assert run_output("score", script, tmp_path, judge="first").metrics["accuracy"] == 0.25
    assert run_output("score", script, tmp_path, window=5).metrics["unanswered"] == 2


def test_score_sends_current_metrics(tmp_path):
    run = Harness("score", {"in": PREDICTION_SCRIPT, "labels": LABEL_SCRIPT}, tmp_path)
    accuracy = [(t, level) for t, id, level in run.get_events() if id == "accuracy"]
    assert accuracy == [(0, 1), (100, 0.5), (110, 0.5), (170, 1), (200, 2 / 3), (300, 0.5), (400, 0.5)]


def test_score_learning_curve_is_bounded_and_rises(tmp_path):
    times = range(2000)
    script = {
        "in": {t: {"a" if t >= 1000 else "b": 1} | {"b": t < 1000} for t in times},
        "labels": {t: {"a": 1} for t in times},
    }
    run = run_output("score", script, tmp_path)
    cumulative, recent = [
        shape.points for shape in run.draw_view("Learning curve").shapes if len(shape.points) > 2
    ]
    assert run.metrics["accuracy"] == 0.5
    assert len(cumulative) <= 201
    assert cumulative[-1][1] == pytest.approx((recent[0][1] + recent[-1][1]) / 2)
    assert recent[-1][1] < recent[0][1]


def test_cloud_shows_strongest_ids_and_lingers(tmp_path):
    script = {0: {"old": 1}, 5: {"old": 0}, 10: {"a": 0.2, "b": 0.9, "c": 0.5}, 20: {"a": 0, "b": 0, "c": 0}}
    assert run_output("cloud", script, tmp_path, top=2).draw_view("Cloud").values == {"b": 0.9, "c": 0.5}
    assert run_output("cloud", script, tmp_path, linger=False).draw_view("Cloud").values == {}


def test_grid_out_draws_arrays_layers_and_cells(tmp_path):
    def draw_values(frame, **settings):
        script = {0: frame, 10: dict.fromkeys(frame, 0)}
        return run_output("grid_out", script, tmp_path, **settings).draw_view("Grid").values.tolist()

    assert draw_values({"a": [1, 2, 3, 4], "b": [5]}, id="a", shape=[2, 2]) == [[1, 2], [3, 4]]
    assert draw_values({"a": [[[1], [2]], [[3], [4]]]}) == [[1, 3], [2, 4]]
    assert draw_values({"g_1_0": 0.5, "other": 1}, shape=[2, 2]) == [[0, 0], [0.5, 0]]
    assert draw_values({"a": [1]}, linger=False) == [[0]]


def test_grid_out_writes_last_image(tmp_path):
    def write_png(script, **settings):
        run_output("grid_out", script, tmp_path, path="a.png", **settings)
        with Image.open(tmp_path / "a.png") as image:
            return np.asarray(image).tolist()

    script = {0: {"a": [[1]]}, 10: {"a": [[-1, 0.2], [float("nan"), 4]]}, 20: {"a": 0}}
    assert write_png(script, linger=False) == [[0, 51], [0, 255]]
    assert write_png(script, high=0) == [[0, 61], [0, 255]]
    assert write_png({0: {"g_0_1": 1}, 10: {"g_0_1": 0}}, shape=[1, 2]) == [[0, 255]]
    assert write_png({0: {"word": 1}}) == [[0]]


def test_grid_out_writes_image_when_run_is_stopped(tmp_path):
    script = {0: {"a": [[1, 0]]}, 50: {"a": [[1]]}}
    run, _ = create_run(format_circuit("grid_out", {"path": "a.png"}, script, (), tmp_path), tmp_path)
    with run:
        run.advance(10)
    with Image.open(tmp_path / "a.png") as image:
        assert image.size == (2, 1)


def test_grid_out_requires_png_path_and_consent(tmp_path):
    def get_first_problem(path):
        return list_problems(format_circuit("grid_out", {"path": path}, ports=()), tmp_path)[0]

    assert "end the path in .png" in get_first_problem("a.jpg")
    assert "needs consent to write" in get_first_problem("../a.png")


def test_history_keeps_latest_spans(tmp_path):
    run = run_output(
        "history",
        {0: {"a": 1}, 10: {"a": 0, "b": 0.5}, 40: {"b": 0, "c": 1}, 45: {"z": 0}},
        tmp_path,
        depth=2,
    )
    assert run.draw_view("Events").rows == [(40, "c", "1", 5), (10, "b", "0.5", 30)]
    assert sum(shape.form == "box" for shape in run.draw_view("History").shapes) == 2


def test_meter_draws_bars_and_lamps_and_sends_alerts(tmp_path):
    script = {0: {"a": 0.2, "b": 1}, 10: {"a": 0.8, "b": 0}}
    assert run_output("meter", script, tmp_path, ids=["b", "c", "a"]).draw_view("Meters").values == {
        "b": 0,
        "c": 0,
        "a": 0.8,
    }
    lamps = run_output("meter", script, tmp_path, kind="lamps", alert=True)
    assert [shape.colour for shape in lamps.draw_view("Meters").shapes if shape.form == "ellipse"] == [
        "green",
        "faint",
    ]
    assert lamps.notices == ["b has reached 1", "a has reached 0.8"]


def test_midi_out_notes_round_trip(tmp_path):
    script = {0: {"C4": 1, "word": 1}, 100: {"C4": 1, "67": 64 / 127}, 333: {"C4": 0, "67": 0}}
    assert "'word' is not a note" in run_output("midi_out", script, tmp_path, path="t.mid").notices[0]
    assert Harness("midi_in", path=tmp_path / "t.mid").get_events(zeros=True) == [
        (0, "C4", 1),
        (100, "C4", 1),
        (100, "G4", 64 / 127),
        (333, "C4", 0),
        (333, "G4", 0),
    ]
    run_output(
        "midi_out", {0: {"+2": 1}, 9: {"0": 1}, 20: {"-3": 1}}, tmp_path, path="t.mid", first_note="C4"
    )
    assert Harness("midi_in", path=tmp_path / "t.mid").get_ids() == ["D4", "D4", "B3"]


ID_STRATEGY = st.text("a1é=+-@'\",;\t\r\n #`{", max_size=6)
LEVEL_STRATEGY = st.floats(allow_nan=False) | st.lists(st.floats(allow_nan=False), min_size=1, max_size=3)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
@given(
    st.dictionaries(
        st.integers(0, 10**9),
        st.dictionaries(ID_STRATEGY, LEVEL_STRATEGY, min_size=1, max_size=4),
        min_size=1,
        max_size=4,
    )
)
def test_log_round_trips_exactly(name, frames):
    frames = dict(sorted(frames.items()))
    with tempfile.TemporaryDirectory() as directory:
        run_output("log", frames, Path(directory), path=name)
        played = Harness("log_in", path=Path(directory) / name).get_events(zeros=True)
    assert played == [(t, id, level) for t, frame in frames.items() for id, level in frame.items()]


def test_log_escapes_ids_that_look_like_formulas(tmp_path):
    run_output("log", {0: {"=1+1": -2, "+2": 1, "@x": 1, "fur": 1}}, tmp_path, path="log.csv")
    rows = list(csv.reader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines()))
    assert [row[1] for row in rows] == ["id", "'=1+1", "'+2", "'@x", "fur"]
    assert rows[1][2] == "-2.0"


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_log_round_trips_delayed_messages(name, tmp_path):
    circuit = f"""
        links = ["source -> wait", "wait.messages -> log", "wait.messages -> show"]
        blocks.source = {{type = "narsese_in", text = "<a --> b>. %0.8;0.7%\\n<a --> ?x>?"}}
        blocks.wait.type = "delay"
        blocks.log = {{type = "log", path = "{name}"}}
        blocks.show.type = "print"
    """
    printed = list_events(run_circuit(circuit, tmp_path))
    assert len(printed) == 2
    assert printed[0][0] == 100
    assert Harness("log_in", ports=["messages"], path=tmp_path / name).get_events("messages") == printed


def test_log_continues_after_snapshot_restore(tmp_path):
    text = format_circuit("log", {"path": "log.csv"}, {t: {"x": t} for t in range(1, 9)}, (), tmp_path)
    run, _ = create_run(text, tmp_path)
    with run:
        run.advance(4)
        snapshot = take_snapshot(run)
        run.advance()
    expected = (tmp_path / "log.csv").read_bytes()
    run, _ = create_run(text, tmp_path)
    with run:
        restore_snapshot(run, snapshot)
        run.advance()
    assert (tmp_path / "log.csv").read_bytes() == expected


def test_log_overwrites_old_file_without_events(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"t": 0, "id": "stale"}\n')
    run_output("log", None, tmp_path, path="log.jsonl")
    assert Harness("log_in", path=tmp_path / "log.jsonl").get_events() == []


def test_log_in_reads_log_rewritten_by_spreadsheet(tmp_path):
    (tmp_path / "log.csv").write_text("My run;;\nID;T;Value\nfur;10;0,5\n;;\n", encoding="utf-16")
    assert Harness("log_in", path=tmp_path / "log.csv").get_events() == [(10, "fur", 0.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,id,value\n5,a,1\n4,a,0\n", "line 3: t decreases"),
        ("t,id,value\n1.500,a,1\n", "thousands separator"),
        ('{"t": 0, "id": "a", "value": "high"}', "line 1: value 'high' is not a level"),
        ('{"t": 0, "message": {"message_type": "Nothing", "data": 1}}', "corrupt"),
        ("fur, tail\n", "not a log"),
    ],
)
def test_log_in_error_names_cause(text, message, tmp_path):
    (tmp_path / "log").write_text(text)
    with pytest.raises(BlockFailure, match=message):
        Harness("log_in", path=tmp_path / "log")


def test_plot_fits_reference_in_seconds_and_reports_unmatched_id(tmp_path):
    script = {0: {"x": 1}, 1000: {"x": 2}, 2000: {"x": 3}}
    (tmp_path / "data.csv").write_text("x,remarks,Time (s)\n1,good,0.5\nNA,,1\n2,,1.5\n")
    assert run_output("plot", script, tmp_path, reference="data.csv").metrics == {
        "rmse": 0,
        "r2": 1,
        "points": 2,
    }
    (tmp_path / "data.csv").write_text("t,X\n500,1\n")
    run = run_output("plot", script, tmp_path, reference="data.csv")
    assert run.metrics == {"rmse": 1, "points": 1} and "did you mean 'x'" in run.notices[0]


def test_midi_out_rejects_too_many_notes(tmp_path, monkeypatch):
    monkeypatch.setattr("cogwire_blocks.outputs.midi_out.MAX_NOTES", 5)
    with pytest.raises(BlockFailure, match="over 5 notes"):
        run_output("midi_out", {t: {"C4": 1} for t in range(9)}, tmp_path, path="a.mid")
