"""The short network notation."""

import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import Solver, parse_network
from tests.support.factor_samples import NETWORK_TEXT


def test_parse_network_reads_wildcards_and_forward_references():
    assert Solver(parse_network(NETWORK_TEXT)).solve({"wet": "no"}).of("rain")["yes"] == approx(0.02 / 0.42)


@pytest.mark.parametrize(
    ("old", "new", "position", "message"),
    [
        ("0.1, 0.9", "0.1, 0.8", (3, 5), "sum to 0.9"),
        ("yes 0.2,", "yes 0,2,", (1, 13), "with a point"),
        ("no, 0:", "no:", (3, 5), "a state for each of its parents"),
        ("rain: yes", "rain yes", (1, 6), "expected ':'"),
        ("rain, hose", "rain, house", (2, 6), "did you mean 'hose'"),
    ],
)
def test_parse_network_error_reports_line_and_column(old, new, position, message):
    with pytest.raises(InputError, match=message) as raised:
        parse_network(NETWORK_TEXT.replace(old, new))
    assert (raised.value.line, raised.value.column) == position
