"""Input past a documented factor-graph or data-file limit is rejected in bounded memory and CPU time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.oversized_inputs import OVERSIZED_INPUTS

pytest.importorskip("resource")


@pytest.fixture(scope="module")
def error_messages(tmp_path_factory):
    """One process runs all inputs, since its start-up takes longer than most rejections."""
    result = subprocess.run(
        [sys.executable, "-m", "tests.support.oversized_inputs", tmp_path_factory.mktemp("limits")],
        cwd=Path(__file__).parents[3],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-300:] + result.stderr
    return dict(map(json.loads, result.stdout.splitlines()))


def test_oversized_input_is_rejected_with_limit_and_fix(error_messages):
    assert {
        name: message for name, message in error_messages.items() if OVERSIZED_INPUTS[name][0] not in message
    } == {}
    assert [message for message in error_messages.values() if "; " not in message] == []
    assert list(error_messages) == list(OVERSIZED_INPUTS)
