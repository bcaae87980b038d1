import pickle
import subprocess
import sys

import pytest

from cogwire.circuit.opening import LoadedCircuit
from cogwire.sweep.jobs import Job, read_bundle
from tests.support.sweep_projects import (
    IDX_LABELS,
    MODULE_FILES,
    PROJECT_FILES,
    SLOW_BLOCK,
    SWEEP_CIRCUIT,
    TIMEOUT_SECONDS,
    write_files,
)


def run_job_from_windows_client(directory):
    """Run a job whose paths have a drive letter, and whose files no longer exist at any of its paths."""
    job = Job.from_build(LoadedCircuit.from_name(str(directory / "c.toml"), trust=True).build(), 0, 1000)
    message = pickle.dumps((job, read_bundle(job.input_paths)))
    assert b"pathlib" not in pickle.dumps(job)
    prefix = directory.as_posix().encode()
    directory.rename(directory.with_name("moved"))
    program = (
        "import pickle, sys; from cogwire.sweep.jobs import run_job;"
        "pickle.dump(run_job(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"
    )
    message = message.replace(prefix, b"Q:/" + prefix[3:])  # of equal length, so the pickle stays valid
    reply = subprocess.check_output([sys.executable, "-c", program], input=message, timeout=TIMEOUT_SECONDS)
    assert b"pathlib" not in reply
    return pickle.loads(reply)


@pytest.mark.parametrize("project_name", PROJECT_FILES)
def test_job_includes_files_that_no_parameter_names(tmp_path, project_name):
    result = run_job_from_windows_client(write_files(tmp_path / "project", PROJECT_FILES[project_name]))
    assert (result.error, result.scores) == ("", {"answer": 7})


def test_job_includes_module_of_gym_environment(tmp_path):
    module = "import constants, gymnasium\n"
    module += "gymnasium.register('Lake-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')"
    files = {"c.toml": 'blocks.world = {type = "gym", environment = "lakes:Lake-v0"}', "lakes.py": module}
    assert run_job_from_windows_client(write_files(tmp_path / "project", files | MODULE_FILES)).error == ""


def test_job_returns_output_files_without_platform_types(tmp_path):
    files = {"c.toml": SWEEP_CIRCUIT, "slow.py": SLOW_BLOCK, "words.txt": "fur"}
    result = run_job_from_windows_client(write_files(tmp_path / "project", files))
    assert (result.scores["objective"], list(result.output_files)) == (-4, ["events.csv"])


def test_job_error_names_client_path(tmp_path):
    files = PROJECT_FILES["idx_labels"] | {"data/t-labels-idx1-ubyte": IDX_LABELS[:-1]}
    error = run_job_from_windows_client(write_files(tmp_path / "project", files)).error
    assert (" Q:/" in error, "/project/data/t-labels-idx1-ubyte" in error) == (True, True)
