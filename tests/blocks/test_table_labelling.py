"""Training on one table, and labelling the rows of another."""

import csv
import random

import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.runtime import BlockFailure
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from cogwire_blocks.inputs._scale_store import ScaleStore
from tests.support.circuits import build_plan, create_run, list_events, run_circuit

TRAINING_CIRCUIT = """
format = 1
links = ["old -> kinds", "old.label -> kinds.label", "old.test -> kinds", "kinds.concepts -> show"]
blocks.old = {type = "table_in", path = "old.csv"}
blocks.kinds.type = "semantic_memory"
blocks.show.type = "print"
"""
LABELLING_CIRCUIT = """
format = 1
links = ["new -> kinds", "kinds.concepts -> result", "new.rows -> result.rows", "new -> show"]
blocks.new = {type = "table_in", path = "new.csv", label = "none", ignore = ["id"], overlap = 2}
blocks.kinds.type = "semantic_memory"
blocks.result = {type = "table_out", path = "result.csv"}
blocks.show.type = "print"
"""


@pytest.fixture
def table_directory(tmp_path):
    generator = random.Random(0)
    ages = [generator.randrange(1000) / 10 for _ in range(200)]
    rows = [
        f"n{n},{age},{generator.choice('ab')},{'old' if age > 50 else 'young'}\n"
        for n, age in enumerate(ages)
    ]
    (tmp_path / "old.csv").write_text("id,age,team,kind\n" + "".join(rows))
    (tmp_path / "new.csv").write_text("Id;Age;Team\nA 1;91;a\n=2;;\nA 3;3,5;never seen\nA 4;85;b\n")
    return tmp_path


def test_table_out_labels_new_rows_from_saved_state(table_directory):
    with create_run(TRAINING_CIRCUIT, table_directory)[0] as run:
        run.advance()
        save_learned_state(run, table_directory / "state")
    with create_run(LABELLING_CIRCUIT, table_directory)[0] as run:
        load_learned_state(run, table_directory / "state")
        run.advance()
        run.finish()
    rows = list(
        csv.reader((table_directory / "result.csv").read_text("utf-8-sig").splitlines(), delimiter=";")
    )
    assert [row[:4] for row in rows] == [
        ["Id", "Age", "Team", "guess"],
        ["A 1", "91", "a", "old"],
        ["'=2", "", "", ""],
        ["A 3", "3,5", "never seen", "young"],
        ["A 4", "85", "b", "old"],
    ]
    assert rows[1][4].startswith("0,9")


def test_table_in_keeps_scales_for_new_file_but_not_new_bins(table_directory):
    def collect_age_ids(settings):
        run, records = create_run(
            LABELLING_CIRCUIT, table_directory, {"new.path": table_directory / "old.csv"}, interactive=True
        )
        with run:
            run.advance(30_000)
            before = len(records)
            run.apply_plan(build_plan(LABELLING_CIRCUIT, table_directory, settings))
            run.advance(60_000)
        return [
            {r.id for r in part if r.id.startswith("age")} for part in (records[:before], records[before:])
        ]

    before, after = collect_age_ids({})
    assert after and after < before
    before, after = collect_age_ids({"new.bins": 3})
    assert after and not after & before


def test_semantic_memory_ignores_range_overlap_and_ids(table_directory):
    def predict_holdout(**settings):
        notices = []
        settings = {"old.holdout": 0.2} | {f"old.{name}": value for name, value in settings.items()}
        records = run_circuit(TRAINING_CIRCUIT, table_directory, settings, on_notice=notices.append)
        return [value for _, id, value in list_events(records) if id == "old"], notices

    expected, _ = predict_holdout(overlap=1, ignore="id")
    overlapping, notices = predict_holdout()
    assert len(expected) == 40 and overlapping == approx(expected)
    assert [notice.block for notice in notices] == ["old", "old", "kinds"]


def test_table_out_requires_rows_link(table_directory):
    with pytest.raises(BlockFailure, match="link the rows of a table_in"):
        run_circuit(
            LABELLING_CIRCUIT.replace(
                '"kinds.concepts -> result", "new.rows -> result.rows"', '"new -> result"'
            ),
            table_directory,
        )


@pytest.mark.parametrize(
    "change", [{"kind": "other"}, {"span": 2}, {"cuts": [float("inf")]}, {"kind": "scaled"}, {"extra": 1}]
)
def test_scale_store_round_trips_and_rejects_corrupt_scale(change):
    store, scale = ScaleStore(), {"kind": "ranges", "cuts": [1.5], "span": 1}
    store.restore_state({"table": {"age": scale}})
    assert store.export_state() == {"table": {"age": scale}}
    with pytest.raises(InputError, match="corrupt"):
        store.restore_state({"table": {"age": scale | change}})
