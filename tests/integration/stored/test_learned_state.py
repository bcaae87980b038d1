"""Learned state and `.nars` files that release 0.1.0 saved must load fully. They are never regenerated.

Each `.json` file holds what that release gave after loading the file of the same name. These tests use only
documented interfaces, so that they stay valid when internal names change.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import cogwire
from cogwire.nars import Batch, Reasoner

RELEASE_DIRECTORY = Path(__file__).with_name("release-0.1.0")
CIRCUIT_NAMES = ["patterns", "factors", "imagery", "table", "perception", "subcircuit"]
REASONER_NAMES = ["declarative", "language", "agent", "perception"]
RELEASED_DEFAULT_CAPACITY = 50_000
SETTING_NAMES = ["horizon", "capacity", "event_window", "decision_threshold", "exploration", "operations"]


def normalize_value(value):
    """Return `value` as JSON data, with floats rounded to 5 decimals."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 5))


def read_expected(file_name):
    return json.loads((RELEASE_DIRECTORY / f"{file_name}.json").read_text("utf-8"))


def run_circuit(name, state_path=None, saved_path=None):
    """Return the records of circuit `name` as [time, block, id, value], in sorted order."""
    with cogwire.load(RELEASE_DIRECTORY / f"{name}.toml").start() as simulation:
        if state_path:
            simulation.load_state(state_path)
        if saved_path:
            simulation.save_state(saved_path)
        records = simulation.run()
    rows = [
        [record.t, record.block, record.id, record.value.fields() if record.text else record.value]
        for record in records
        if record.value
    ]
    return sorted(normalize_value(rows), key=lambda row: row[:3])


def load_reasoner(path):
    reasoner = Reasoner()
    reasoner.load(path)
    return reasoner


def describe_memory(reasoner):
    return normalize_value(
        {
            "time": reasoner.time,
            "settings": {name: getattr(reasoner.settings, name) for name in SETTING_NAMES},
            "beliefs": sorted(str(belief.sentence) for belief in reasoner.beliefs(limit=10_000)),
            "hypotheses": sorted(str(belief.sentence) for belief in reasoner.hypotheses()),
        }
    )


def collect_responses(reasoner, inputs):
    """Return the answers and operations for each list of sentences; a dict is a batch of patches."""
    responses = []
    for sentences in inputs:
        if isinstance(sentences, dict):
            report = reasoner.tell(Batch.of(sentences))
        else:
            report = reasoner.receive(sentences, cycles=20 if sentences[-1].endswith(("?", ".")) else 0)
        best_answers = {answer.sentence.term: str(answer.sentence) for answer in report.answers}
        responses.append(sorted(best_answers.values()) + [execution.name for execution in report.executed])
    return responses


@pytest.mark.parametrize("name", CIRCUIT_NAMES)
def test_load_state_restores_released_results(name):
    expected = read_expected(f"{name}.state")
    assert run_circuit(name, RELEASE_DIRECTORY / f"{name}.state") == expected
    assert run_circuit(name) != expected


@pytest.mark.parametrize("name", CIRCUIT_NAMES)
def test_save_state_preserves_released_state(name, tmp_path):
    run_circuit(name, RELEASE_DIRECTORY / f"{name}.state", tmp_path / "saved.state")
    assert run_circuit(name, tmp_path / "saved.state") == read_expected(f"{name}.state")


@pytest.mark.parametrize("is_saved_again", [False, True], ids=["released", "saved_again"])
@pytest.mark.parametrize("name", REASONER_NAMES)
def test_reasoner_load_restores_released_memory(name, is_saved_again, tmp_path):
    expected = read_expected(f"{name}.nars")
    if expected["memory"]["settings"]["capacity"] == RELEASED_DEFAULT_CAPACITY:
        expected["memory"]["settings"]["capacity"] = None  # migrated to the current default
    reasoner = load_reasoner(RELEASE_DIRECTORY / f"{name}.nars")
    if is_saved_again:
        reasoner.save(tmp_path / "saved.nars")
        reasoner = load_reasoner(tmp_path / "saved.nars")
    assert describe_memory(reasoner) == expected["memory"]
    assert collect_responses(reasoner, expected["inputs"]) == expected["responses"]


@pytest.mark.parametrize("file_name", ["declarative.nars", "subcircuit.state"])
def test_nars_command_answers_from_released_file(file_name):
    command = [sys.executable, "-m", "cogwire_app", "nars", "--load", RELEASE_DIRECTORY / file_name]
    result = subprocess.run(
        command, input="<wren --> animal>?\n20\n", capture_output=True, encoding="utf-8", timeout=120
    )
    assert result.returncode == 0, result.stderr
    assert "Answer: <wren --> animal>." in result.stdout
