"""The concept notation."""

import pytest

from cogwire.errors import InputError
from cogwire.factors import SemanticMemory


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a = c: 0..1, c red", "both a quantity and a symbol"),
        ("a (1e308) = fur", "example count"),
        ("a = w: 0..1e-300", "another unit"),
        ("a = concept x", "rename the attribute"),
    ],
)
def test_parse_concepts_error_reports_line(line, message):
    with pytest.raises(InputError, match=message) as raised:
        SemanticMemory(f"b = fur\x0c\n{line}")
    assert raised.value.line == 2
