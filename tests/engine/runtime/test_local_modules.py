"""Circuits whose code imports modules from their own directory."""

import csv
import sys

import gymnasium
import pytest

from cogwire.runtime import BlockFailure
from tests.support.circuits import create_run, run_circuit, run_cli
from tests.support.local_project import CIRCUITS_BY_KIND, get_score, write_project

for_each_kind = pytest.mark.parametrize("kind", CIRCUITS_BY_KIND)


@for_each_kind
def test_local_modules_are_imported_only_with_consent(tmp_path, kind):
    circuit = write_project(tmp_path, kind, 7)
    result = run_cli("run", circuit)
    assert result.returncode == 2 and "consent" in result.stderr and not (tmp_path / "imported").exists()
    result = run_cli("run", circuit, "--trust")
    assert result.returncode == 0 and "7" in result.stdout and (tmp_path / "imported").exists()


@for_each_kind
def test_concurrent_circuits_import_separate_modules(tmp_path, kind):
    search_path = list(sys.path)
    runs = {value: create_run(write_project(tmp_path / str(value), kind, value)) for value in (3, 4)}
    for value, (run, records) in runs.items():
        with run:
            run.advance()
            run.finish()
        assert get_score(records) == value
    assert sys.path == search_path and "constants" not in sys.modules and "Maze-v0" not in gymnasium.registry


@for_each_kind
def test_edited_module_is_reloaded(tmp_path, kind):
    assert [get_score(run_circuit(write_project(tmp_path, kind, value))) for value in (3, 4)] == [3, 4]


def test_module_failure_names_file_and_line(tmp_path):
    with pytest.raises(BlockFailure, match=r"constants\.py, line 2: ZeroDivisionError"):
        run_circuit(write_project(tmp_path, "block", "1 / 0"))


@for_each_kind
def test_sweep_workers_import_local_modules(tmp_path, kind):
    circuit, output_path = write_project(tmp_path / "project", kind, 7), tmp_path / "out.csv"
    result = run_cli("sweep", circuit, "--trust", "--seeds", 2, "--jobs", 2, "--out", output_path)
    assert result.returncode == 0, result.stderr
    rows = csv.DictReader(output_path.read_text().splitlines())
    assert [float(row["score"]) for row in rows] == [7, 7]
