"""The hidden Markov model notation."""

import pytest

from cogwire.errors import InputError
from cogwire.factors import parse_chain
from tests.support.factor_samples import HMM_TEXT


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("dry 0.3", "dry 0.4", 2, "sum to 1.1"),
        ("rain 0.3", "rian 0.3", 3, "did you mean 'rain'"),
        ("dry shows yes 0.2, no 0.8", "", 3, "add a line"),
    ],
)
def test_parse_chain_error_reports_line(old, new, line, message):
    with pytest.raises(InputError, match=message) as raised:
        parse_chain(HMM_TEXT.replace(old, new))
    assert raised.value.line == line
