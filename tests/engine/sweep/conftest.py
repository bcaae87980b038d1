from contextlib import closing

import pytest

from tests.support.sweep_projects import (
    SLOW_BLOCK,
    SWEEP_CIRCUIT,
    InlineExecutor,
    open_sweep,
    read_rows,
    write_files,
)


@pytest.fixture
def directory(tmp_path):
    return write_files(tmp_path, {"c.toml": SWEEP_CIRCUIT, "slow.py": SLOW_BLOCK, "words.txt": "fur"})


@pytest.fixture
def expected_rows(directory):
    with closing(open_sweep(directory, "slow.gain=1,2,-3", "expected.csv", seed_count=4)) as sweep:
        sweep.run_settings(sweep.build_grid(), InlineExecutor())
    return read_rows(directory / "expected.csv")
