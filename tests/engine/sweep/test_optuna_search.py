import pytest

from tests.support.sweep_projects import VARIABLE_CIRCUIT, read_rows, run_sweep, write_files


def test_search_minimizes_over_variable(tmp_path):
    write_files(tmp_path, {"c.toml": VARIABLE_CIRCUIT})
    result = run_sweep(tmp_path, "--vary", "variables.gain=0..5", "--minimize", "loss", "--jobs", 1)
    assert "best: loss 1 ± 0 with --set variables.gain=3" in result.stderr


def test_search_finds_maximum_and_is_independent_of_process_count(directory):
    options = "--trust", "--vary", "slow.gain=0.5..10.0", "--maximize", "objective", "--trials", "28"
    best_gain = run_sweep(directory, *options, "--jobs", "2").stderr.rpartition("slow.gain=")[2]
    assert float(best_gain) == pytest.approx(3, abs=0.3)
    run_sweep(directory, *options, "--jobs", "1", out="repeated.csv")
    assert read_rows(directory / "repeated.csv") == read_rows(directory / "out.csv")


def test_search_without_any_finite_score_fails(tmp_path):
    block = """\
from cogwire.runtime import *

class Diverging(Block):
    rate = Number(1, "")

    def finish(self):
        self.report("rmse", float("nan"))
"""
    write_files(tmp_path, {"c.toml": 'blocks.model.type = "diverging"', "diverging.py": block})
    options = "--trust", "--vary", "model.rate=1,2", "--minimize", "rmse", "--trials", 4, "--jobs", 1
    result = run_sweep(tmp_path, *options, expected_status=1)
    assert ("no setting has a finite rmse" in result.stderr, "best" in result.stderr) == (True, False)


def test_search_does_not_prefer_model_that_ends_before_reference(tmp_path):
    circuit = """\
links = ["model -> plot"]
blocks.model = {type = "data_gen", ids = ["x"], interval = 100, value = "1 if t < 100 else 0.4", count = 5}
blocks.plot = {type = "plot", reference = "data.csv"}
"""
    write_files(tmp_path, {"c.toml": circuit, "data.csv": "t,x\n0,1\n200,0.5\n300,0.5\n400,0.5\n"})
    result = run_sweep(
        tmp_path, "--vary", "model.count=1,5", "--minimize", "rmse", "--trials", 8, "--jobs", 1
    )
    assert {row["model.count"] for row in read_rows(tmp_path / "out.csv")} == {"1", "5"}
    assert "--set model.count=5" in result.stderr
