import errno
import os
from contextlib import closing
from pathlib import Path

import pytest

from cogwire.errors import InputError
from cogwire.io import atomic_write
from tests.support.circuits import run_cli
from tests.support.sweep_projects import (
    GRID_OPTIONS,
    VARIABLE_CIRCUIT,
    InlineExecutor,
    open_sweep,
    read_rows,
    run_sweep,
    start_sweep,
    write_files,
)


def test_each_run_has_row_equal_to_single_run_and_separate_output_files(directory):
    run_sweep(directory, *GRID_OPTIONS, "--jobs", "1")
    rows = read_rows(directory / "out.csv")
    expected_keys = [(gain, seed) for gain in ("1", "2", "-3") for seed in "0123"]
    assert [(row["slow.gain"], row["seed"]) for row in rows] == expected_keys
    assert list(rows[0]) == ["seed", "slow.gain", "level", "objective"]
    logs = {path.read_text() for path in directory.glob("out_files/*/events.csv")}
    assert (len(logs), (directory / "events.csv").exists()) == (12, False)
    options = "--trust", "--json", "--set", "slow.gain=2", "--seed", "3"
    assert rows[7]["level"] in run_cli("run", "c.toml", *options, cwd=directory).stdout


def test_failed_and_crashed_runs_are_recorded_and_sweep_continues(directory):
    run_sweep(directory, "--trust", "--vary", "slow.gain=0,13,1,2", "--jobs", "2", expected_status=1)
    errors = [row["error"] for row in read_rows(directory / "out.csv")]
    assert ("division by zero" in errors[0], "died" in errors[1], errors[2:]) == (True, True, ["", ""])


def test_unrelated_results_are_neither_overwritten_nor_merged(directory, expected_rows):
    (directory / "other.csv").write_text("my,own\n1,2\n")
    assert "not the results" in run_sweep(directory, *GRID_OPTIONS, out="other.csv", expected_status=2).stderr
    result = run_sweep(
        directory, *GRID_OPTIONS, "--set", "noisy.value=1", out="expected.csv", expected_status=2
    )
    assert "have changed" in result.stderr
    assert (directory / "other.csv").read_text() == "my,own\n1,2\n"
    assert read_rows(directory / "expected.csv") == expected_rows


def test_resume_with_score_named_error_and_varied_input_files(tmp_path):
    circuit = 'links = ["f -> s"]\nblocks.s.type = "score"\nblocks.f = {type = "file_in", text = "x"}'
    write_files(tmp_path, {"c.toml": circuit, "a": "error", "b": "error"})
    run_sweep(tmp_path, "--vary", "f.path=a", "--jobs", 1)
    run_sweep(tmp_path, "--vary", "f.path=b,a", "--jobs", 1)
    assert (tmp_path / "out.csv").read_text() == "seed,f.path,error (score)\n0,b,0.0\n0,a,0.0\n"
    (tmp_path / "a").write_text("other data")
    assert "have changed" in run_sweep(tmp_path, "--vary", "f.path=b,a", expected_status=2).stderr


def test_second_sweep_with_same_output_is_rejected(directory, expected_rows):
    pause_file = directory / "pause"
    with start_sweep(directory, "--jobs", "1", env={**os.environ, "PAUSE_FILE": str(pause_file)}) as process:
        pause_file.touch()
        try:
            result = run_sweep(directory, *GRID_OPTIONS, "--set", "slow.seconds=0.3", expected_status=2)
        finally:
            pause_file.unlink()
    assert "another run is writing" in result.stderr
    assert (process.returncode, read_rows(directory / "out.csv")) == (0, expected_rows)


def test_output_is_locked_under_any_name_until_sweep_is_closed(directory):
    (directory / "nested").mkdir()
    with closing(open_sweep(directory, "slow.gain=1")), pytest.raises(InputError, match="another run"):
        open_sweep(directory, "slow.gain=2", out="nested/../out.csv")
    open_sweep(directory, "slow.gain=2").close()


def test_output_in_missing_directory_is_rejected_before_any_run(directory):
    result = run_sweep(directory, *GRID_OPTIONS, out="missing/out.csv", expected_status=2)
    assert ("cannot write" in result.stderr, "runs" in result.stderr) == (True, False)


def test_output_in_unwritable_directory_is_rejected_before_any_run(directory):
    (directory / "protected").mkdir(mode=0o555)
    if os.access(directory / "protected", os.W_OK):
        pytest.skip("this user can write to any directory")
    result = run_sweep(directory, *GRID_OPTIONS, out="protected/out.csv", expected_status=2)
    assert ("cannot write" in result.stderr, "runs" in result.stderr) == (True, False)


def deny_output_renames(monkeypatch, failure_count):
    """Fail `failure_count` renames to out.csv, as Windows does while a spreadsheet has it open."""
    replace_file = os.replace

    def replace_unless_denied(source, target):
        nonlocal failure_count
        if Path(target).name == "out.csv" and (failure_count := failure_count - 1) >= 0:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace_file(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_denied)
    monkeypatch.setattr(atomic_write, "RETRY_DELAYS_SECONDS", (0, 0))


@pytest.mark.parametrize(("failure_count", "expected_warning_count"), [(1, 0), (4, 1)])
def test_temporarily_open_output_loses_no_row(
    directory, expected_rows, monkeypatch, failure_count, expected_warning_count
):
    warnings = []
    with closing(open_sweep(directory, "slow.gain=1,2,-3", seed_count=4)) as sweep:
        sweep.on_warning = warnings.append
        deny_output_renames(monkeypatch, failure_count)
        sweep.run_settings(sweep.build_grid(), InlineExecutor())
    assert (read_rows(directory / "out.csv"), len(warnings)) == (expected_rows, expected_warning_count)
    assert not (directory / "out.csv.recovery").exists()


def test_rows_are_recovered_if_output_stays_open(directory, expected_rows, monkeypatch):
    sweep = open_sweep(directory, "slow.gain=1,2,-3", seed_count=4)
    with monkeypatch.context() as patch:
        deny_output_renames(patch, float("inf"))
        with pytest.warns(UserWarning, match="close any program"):
            sweep.run_settings(sweep.build_grid(), InlineExecutor())
        with pytest.raises(InputError, match=r"out\.csv\.recovery"):
            sweep.close()
    open_sweep(directory, "slow.gain=1,2,-3", seed_count=4).close()
    assert read_rows(directory / "out.csv") == expected_rows


def test_variable_is_swept_and_resumed_with_other_values(tmp_path):
    write_files(tmp_path, {"c.toml": VARIABLE_CIRCUIT})
    run_sweep(tmp_path, "--vary", "variables.gain=1,3", "--jobs", 1)
    assert "2 of 3 runs" in run_sweep(tmp_path, "--vary", "variables.gain=6,1,3", "--jobs", 1).stderr
    assert [row["loss"] for row in read_rows(tmp_path / "out.csv")] == ["10.0", "5.0", "1.0"]
    result = run_sweep(
        tmp_path, "--vary", "variables.gain=1", "--set", "variables.offset=1", expected_status=2
    )
    assert "have changed" in result.stderr


def test_variable_is_swept_from_python(tmp_path):
    write_files(tmp_path, {"c.toml": VARIABLE_CIRCUIT})
    with closing(open_sweep(tmp_path, "variables.offset=0.5..1.5:0.5")) as sweep:
        sweep.run_settings(sweep.build_grid(), InlineExecutor())
    assert [summary.mean for summary in sweep.table.summarize_score("loss")] == [5.5, 6, 6.5]
