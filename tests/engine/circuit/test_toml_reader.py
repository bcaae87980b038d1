import pytest

from cogwire.circuit import loads
from cogwire.errors import InputError
from tests.support.commented_circuit import COMMENTED_CIRCUIT


@pytest.mark.parametrize(
    ("text", "line", "expected_message"),
    [
        ("", 1, "empty"),
        (COMMENTED_CIRCUIT[:75], 5, "truncated"),
        (COMMENTED_CIRCUIT.replace("count = 3", "<<<<<<< HEAD\ncount = 3"), 13, "merge marker"),
        (COMMENTED_CIRCUIT.replace('"transform"', "transform"), 17, '"quotes"'),
        (COMMENTED_CIRCUIT.replace('"transform"', "“transform”"), 17, "curly"),
        (COMMENTED_CIRCUIT.replace("format = 1", "format = 2"), 2, "upgrade"),
        (COMMENTED_CIRCUIT.replace("title", "titel"), 3, "did you mean 'title'"),
        (COMMENTED_CIRCUIT.replace("scale -> show", "scale, show"), 7, "block -> block"),
        (COMMENTED_CIRCUIT.replace('type = "print"', ""), 21, "has no type"),
        (COMMENTED_CIRCUIT.replace("[260, 0]", '"left"'), 27, "two numbers"),
        ('format = 1\n[blocks.a]\ntype = "print"\nlinks = []\n', 4, "move it above"),
        ("a = " + "[" * 5000, 1, "not valid TOML"),
    ],
)
def test_parse_error_reports_line_and_hint(text, line, expected_message):
    with pytest.raises(InputError) as error_info:
        loads(text)
    assert (error_info.value.line, expected_message in error_info.value.message) == (line, True), (
        error_info.value
    )
