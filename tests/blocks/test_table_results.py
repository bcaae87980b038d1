"""Scores and fits that come from tables are valid."""

import random
from pathlib import Path

import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.runtime import BlockFailure
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from tests.support.block_harness import Harness
from tests.support.circuits import create_run, list_events, run_circuit

TABLE_DIRECTORY = Path(__file__).parents[1] / "cases" / "tables"
LABELLING_CIRCUIT = """
format = 1
links = ["table -> kinds", "table.label -> kinds.label", "table -> show", "table.label -> labels",
         "kinds.concepts -> result", "table.rows -> result.rows"]
blocks.table = {type = "table_in", path = "old.csv", bins = 2}
blocks.kinds.type = "semantic_memory"
blocks.result = {type = "table_out", path = "result.csv"}
blocks.show.type = "print"
blocks.labels.type = "print"
"""


def classify_table(path, **settings):
    """Return the metrics and the notices of the bundled classifier."""
    notices = []
    overrides = {f"table.{name}": value for name, value in {"path": path, **settings}.items()}
    records = run_circuit("classify_table", None, overrides, on_notice=notices.append)
    metrics = {record.id: record.value for record in records if record.block != "check"}
    return metrics, [notice.text for notice in notices]


def test_row_number_does_not_leak_the_label():
    metrics, notices = classify_table(TABLE_DIRECTORY / "pandas_index.csv")
    assert metrics["accuracy"] < 0.5 and "numbers the rows" in notices[0]
    assert classify_table(TABLE_DIRECTORY / "pandas_index.csv", keep=[1])[0]["accuracy"] > 0.8


def test_row_number_of_headerless_table_is_not_a_feature(data):
    assert (
        classify_table(data / "tables/glass.data")[0]
        == classify_table(data / "tables/glass.data", ignore=[1])[0]
    )


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("case", random.Random(0).sample(range(1, 31), 30), False),
        ("PassengerId", range(892, 922), False),
        ("Unnamed: 0", range(0, 300, 10), False),
        ("year", range(1990, 2020), True),
        ("age", [*range(29), 5], True),
        ("paid", range(100, 3100, 100), True),
    ],
)
def test_only_row_identifiers_are_excluded(name, values, is_feature):
    text = f"{name},coat,kind\n" + "".join(f"{value},fur,dog\n" for value in values)
    assert any(id.startswith(name.lower()) for id in Harness("table_in", text=text).get_ids()) == is_feature


@pytest.mark.parametrize(("name", "clean_name"), [("units", "plain"), ("dates", "plain"), ("dash", "blank")])
def test_decorated_column_classifies_as_the_clean_one(name, clean_name):
    accuracy, expected = (
        classify_table(TABLE_DIRECTORY / f"column_{n}.csv")[0]["accuracy"] for n in (name, clean_name)
    )
    assert accuracy == approx(expected, abs=0.02) and accuracy > 0.75


def test_na_is_a_class_among_region_codes():
    metrics, _ = classify_table(TABLE_DIRECTORY / "na_label.csv")
    assert metrics["trials"] == 12 and "unlabelled" not in metrics


def test_unlabelled_rows_are_counted(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "coat,kind\n" + "fur,dog\nscales,fish\nfur,NA\nfur,\nfur,dog\n" * 4
    )
    metrics, _ = classify_table(path, shuffle=False, holdout=0.5)
    assert (metrics["trials"], metrics["unlabelled"], metrics["unlabelled_training"]) == (6, 4, 4)


def test_separate_test_file_is_scored_after_label_mapping():
    train, test = TABLE_DIRECTORY / "dotted_labels_train.csv", TABLE_DIRECTORY / "dotted_labels_test.csv"
    with pytest.raises(BlockFailure, match=r"'high\.', 'low\.'.*'high', 'low'.*'low\. -> low'"):
        classify_table(train, test_path=test)
    metrics, _ = classify_table(train, test_path=test, label_map=["low. -> low", "high. -> high"])
    assert (metrics["trials"], metrics["accuracy"]) == (20, 1)


def test_adult_test_labels_are_rejected_with_their_mapping(data):
    with pytest.raises(BlockFailure, match=r"'<=50k\. -> <=50k'"):
        classify_table(data / "tables/adult-train.csv.gz", test_path=data / "tables/adult-test.csv.gz")


def test_invalid_test_sets_are_rejected(tmp_path):
    (train := tmp_path / "a.csv").write_text("x,kind\n1.5,yes\n2.5,no\n")
    (test := tmp_path / "b.csv").write_text("x,kind\n1.5,Y\n2.5,N\n")
    with pytest.raises(BlockFailure, match="label_map"):
        classify_table(train, test_path=test)
    with pytest.raises(InputError, match="is the training file"):
        classify_table(train, test_path=train)
    with pytest.raises(InputError, match="holdout and test_path are both set"):
        Harness("table_in", path=train, test_path=test, holdout=0.5)


def test_default_label_column_is_named(tmp_path):
    (path := tmp_path / "t.csv").write_text("kind,coat\n" + "dog,fur\nfish,scales\n" * 3)
    assert "the label is the last column, 'coat'" in classify_table(path)[1][0]
    assert classify_table(path, label="kind")[1] == []


@pytest.mark.parametrize("has_roles", [True, False])
@pytest.mark.parametrize(
    ("text", "labels"), [("legs,coat\n4,fur\n0,scales\n", []), ("coat,legs\nfur,4\nscales,0\n", [])]
)
def test_trained_column_names_decide_the_label(text, labels, has_roles, tmp_path):
    (tmp_path / "old.csv").write_text("legs,coat,kind\n" + "4,fur,dog\n0,scales,fish\n" * 3)
    (tmp_path / "new.csv").write_text(text)
    with create_run(LABELLING_CIRCUIT, tmp_path)[0] as run:
        run.advance()
        save_learned_state(run, tmp_path / "state")
        scales = run.stores["@columns"].export_state()
    run, records = create_run(LABELLING_CIRCUIT, tmp_path, {"table.path": tmp_path / "new.csv"})
    with run:
        load_learned_state(run, tmp_path / "state")
        if not has_roles:  # as version 0.1.0 saved them
            for scale in scales["table"].values():
                del scale["role"]
            run.stores["@columns"].restore_state(scales)
        run.advance()
        run.finish()
    assert list_events(records, "labels") == labels
    assert {id for _, id, _ in list_events(records)} == {"legs=4", "legs=0", "coat=fur", "coat=scales"}
    rows = (tmp_path / "result.csv").read_text().split()[1:]
    assert [row.split(",")[2] for row in rows] == ["dog", "fish"]


def test_trained_label_is_found_in_another_position(tmp_path):
    (tmp_path / "old.csv").write_text("legs,kind\n4,dog\n0,fish\n")
    (tmp_path / "new.csv").write_text("kind,legs\ncat,4\n")
    with create_run(LABELLING_CIRCUIT, tmp_path)[0] as run:
        run.advance()
        save_learned_state(run, tmp_path / "state")
    run, records = create_run(LABELLING_CIRCUIT, tmp_path, {"table.path": tmp_path / "new.csv"})
    with run:
        load_learned_state(run, tmp_path / "state")
        run.advance()
    assert [id for _, id, _ in list_events(records, "labels")] == ["cat"]


def test_interrupted_table_out_holds_the_completed_rows(tmp_path):
    (tmp_path / "old.csv").write_text("legs,kind\n" + "4,dog\n" * 9)
    with create_run(LABELLING_CIRCUIT, tmp_path)[0] as run:
        run.advance(350)
    assert [line[:5] for line in (tmp_path / "result.csv").read_text().split()[1:]] == ["4,dog"] * 3


@pytest.mark.parametrize(
    ("text", "settings", "rmse", "point_count"),
    [
        ("t,x\n0,1\n100,0.5\n5000,0.2\n9000,0.1\n", {}, (0.25 / 4) ** 0.5, 4),
        ("t,x,y\n0,1,3\n100,0.5,4\n", {}, 2.5, 4),
        ("t,x,sd\n0,1,3\n100,0.5,4\n", {"ids": ["x"]}, 0, 2),
        (",delay,x\n0,0 s,1\n1,0.1 s,0.5\n", {}, 0, 2),
        ('{"t": {"0": 0, "1": 100}, "x": {"0": 1, "1": 0.5}}', {}, 0, 2),
    ],
)
def test_every_reference_point_counts(text, settings, rmse, point_count, tmp_path):
    (tmp_path / "data").write_text(text)
    script = {0: {"x": 1}, 100: {"x": 0.5}}
    metrics = Harness("plot", script, tmp_path, ports=(), reference="data", **settings).metrics
    assert (metrics["rmse"], metrics["points"]) == (approx(rmse), point_count)
