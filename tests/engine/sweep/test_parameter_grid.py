import pytest

from cogwire.sweep import Axis
from tests.support.sweep_projects import read_rows, run_sweep


def test_axis_parses_lists_expressions_and_ranges():
    assert Axis.parse("m.curve=[0, 0.5], [0,1]").values == ("[0, 0.5]", "[0,1]")
    assert Axis.parse("t.value=max(value, 1),'a,b'").values == ("max(value, 1)", "'a,b'")
    assert Axis.parse("m.rate=0.1..0.3:0.1").values == ("0.1", "0.2", "0.3")


@pytest.mark.parametrize(
    ("axis_text", "expected_message"),
    [
        ("slow.gian=1,2", "did you mean 'gain'"),
        ("slow.gain=1,two", "'two'"),
        ("slow.gain=0..1", "give a step"),
        ("variables.gain=1,2", "unknown variable 'gain'"),
    ],
)
def test_invalid_axis_is_rejected_before_any_run(directory, axis_text, expected_message):
    assert expected_message in run_sweep(directory, "--trust", "--vary", axis_text, expected_status=2).stderr
    assert not read_rows(directory / "out.csv")
