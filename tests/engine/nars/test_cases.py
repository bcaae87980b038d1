"""Small problems from every level of the logic, each a file with its expectations."""

from pathlib import Path

import pytest

from cogwire.nars.shell.expectation_checker import check_file


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).with_name("cases").glob("*.nal")), ids=lambda file: file.stem
)
def test_case_file_meets_its_expectations(file):
    result = check_file(file)
    assert result.expectation_count and not result.failures
