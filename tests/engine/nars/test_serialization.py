"""The same input gives the same output: however it is stepped, queried, saved or restored."""

import os
import subprocess
import sys

import pytest

from cogwire.errors import InputError
from cogwire.io.archive import Archive
from cogwire.nars import Reasoner, Sentence, Settings, parse
from tests.support.narsese_strategies import collect_outputs, generate_lines, list_sentences

SMALL_SETTINGS = Settings(capacity=150, question_budget=600, input_budget=200, burst=300, task_capacity=30)


@pytest.mark.parametrize("seed", range(4))
def test_output_is_unchanged_by_split_cycles_queries_and_restoring(seed):
    lines = generate_lines(seed, 50)
    expected = collect_outputs(Reasoner(SMALL_SETTINGS, seed, report_derived=True), lines)
    assert sum(map(len, expected)) > 100
    assert all(str(parse(text)) == text for texts in expected for text in texts)

    reasoner = Reasoner(SMALL_SETTINGS, seed, report_derived=True)
    for index, line in enumerate(lines):
        reports = [reasoner.receive([line]), reasoner.step(1), reasoner.step(4), reasoner.step(7)]
        assert sorted(text for report in reports for text in list_sentences(report)) == expected[index]
        if index % 7 == 0:
            reasoner.explain(line), reasoner.beliefs(), reasoner.network(), reasoner.answers("<?x --> a>?")
            saved = Archive.from_state(reasoner.export_state()).to_state([Sentence])
            reasoner = Reasoner(SMALL_SETTINGS, 99, report_derived=True)
            reasoner.restore_state(saved)


def test_report_derived_does_not_change_state():
    reporting, silent = Reasoner(SMALL_SETTINGS, report_derived=True), Reasoner(SMALL_SETTINGS)
    collect_outputs(reporting, generate_lines(7, 40)), collect_outputs(silent, generate_lines(7, 40))
    assert Archive.from_state(reporting.export_state()).text == Archive.from_state(silent.export_state()).text


def test_saved_reasoner_continues_identically_in_new_process(tmp_path):
    lines, reasoner = generate_lines(5, 60), Reasoner(SMALL_SETTINGS, report_derived=True)
    collect_outputs(reasoner, lines[:30])
    reasoner.save(tmp_path / "memory.nars")
    code = (
        "import sys; from cogwire.nars import Reasoner; from tests.support.narsese_strategies import *;"
        "r = Reasoner(report_derived=True);"
        "r.load(sys.argv[1]); print(collect_outputs(r, generate_lines(5, 60)[30:]))"
    )
    env = os.environ | {"PYTHONHASHSEED": "123", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "memory.nars"], env=env, text=True
    )
    assert output.strip() == str(collect_outputs(reasoner, lines[30:]))


def test_load_rejects_corrupt_state_and_keeps_memory(tmp_path):
    reasoner = Reasoner()
    reasoner.tell("<a --> b>.")
    state = reasoner.export_state() | {"terms": []}
    Archive.from_state({"settings": {"capacity": 3}, "state": state}).save(
        tmp_path / "bad.nars", "reasoner memory"
    )
    with pytest.raises(InputError, match=r"bad\.nars.*corrupt"):
        reasoner.load(tmp_path / "bad.nars")
    assert reasoner.settings == Settings() and reasoner.ask("<a --> b>?")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"horizn": 2.0}}, "unknown setting 'horizn'; did you mean 'horizon'"),
        ({"settings": {"novelty": -1}}, "novelty must be an integer from 0 to .*, got -1"),
        ({"extra": 1}, "unknown field `extra`"),
    ],
)
def test_load_rejects_unknown_or_invalid_entries(tmp_path, changes, message):
    data = {"version": 2, "settings": {}, "state": Reasoner().export_state()} | changes
    Archive.from_state(data).save(tmp_path / "bad.nars", "reasoner memory")
    with pytest.raises(InputError, match=rf"bad\.nars: .*{message}"):
        Reasoner().load(tmp_path / "bad.nars")
