"""The constraint notation."""

import pytest

from cogwire.errors import InputError
from cogwire.factors import parse_constraints


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a != bleu", "did you mean 'blue'"),
        ("a + 1 = x", "a is a symbol"),
        ("x +", "invalid constraint"),
        ("x + 1", "compares no variables"),
        ("x ** 2 = 4", "use only"),
        ("different a, a", "listed twice"),
        ("different a, b", "unknown variable 'b'"),
    ],
)
def test_parse_constraints_error_reports_line(line, message):
    with pytest.raises(InputError, match=message) as raised:
        parse_constraints(f"a: red, blue\nx: 1..3\n{line}")
    assert raised.value.line == 3
