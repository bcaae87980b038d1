"""The rule notation."""

import pytest

from cogwire.errors import InputError
from cogwire.factors import WorkingMemory


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("p(a)\np(X) -> q(Y)", 2, "Y is unbound"),
        ("p(X), not q(Y), X != Y -> r", 1, "Y is unbound"),
        ("p(a)\n\np(a, b)", 3, "1 arguments, got 2"),
        ("type c: red\nclosed p(c)\np(redd)", 3, "did you mean 'red'"),
        ("type colour: red\nclosed p(color)", 2, "did you mean 'colour'"),
        ("p(X) -> q(X+1)", 1, "not numeric"),
        ("p(X -> q", 1, r"expected '\)' or ','"),
        ("p(Tom)", 1, "Tom is a variable"),
        ("~p(X), q(X)", 1, "needs an open predicate"),
        ("type n: 1..9999\nclosed p(n, n, n)", 2, "a predicate exceeds"),
        ("type x: 0..1 in 2\nclosed p(x)\np(X) -> p(X+0.2)", 3, "use an integer count"),
    ],
)
def test_invalid_program_error_reports_line(text, line, message):
    with pytest.raises(InputError, match=message) as raised:
        WorkingMemory(text)
    assert raised.value.line == line
