import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.errors import InputError
from cogwire.runtime import Expression, Scope


def compile_text(text):
    return Expression("", "", gives="any").read_setting(text, Scope())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("value * 2 + 1", 2.0),
        ("2 ** 3 % 5", 3.0),
        ("clamp(value * 9)", 1.0),
        ("max(value, 0.7) if id.startswith('c') else 0", 0.7),
        ("id in ('cat', 'dog') and not value > 1", 1.0),
        ("f'{id.upper()}_{value:.2f}'", "CAT_0.50"),
        ("id[:2] + '-' * 2 + id.replace('a', 'u')", "ca--cut"),
        ("  round(sin(pi / 2))\n  + len(id)", 4.0),
        ("true", 1.0),
    ],
)
def test_expression_evaluates_as_in_python(text, expected):
    assert compile_text(text)("cat", 0.5) == expected


def test_expression_functions_accept_arrays():
    array = np.array([0.25, 4.0])
    assert compile_text("clamp(sqrt(value)) - 1 / value")("x", array).tolist() == [-3.5, 0.75]
    assert compile_text("max(value) + sum(value > 1) + value[0]")("x", array) == 5.25


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('true')",
        "id.__class__",
        "open('x', 'w')",
        "[x for x in id]",
        "lambda: 1",
        "(x := 1)",
        "'{0.__class__}'.format(id)",
        "f'{id.__class__}'",
        "f'{1:{999999999}}'",
        "f'{1:999999999}'",
        "1 << 99999999",
        "get_random()",
        "result",
        "max(*id)",
        "max(id, key=len)",
        "value[None]",
        "(" * 500 + ")" * 500,
        "-" * 1500 + "1",
        "1+" * 2000 + "1",
        "",
        "\0",
    ],
)
def test_compiler_rejects_disallowed_syntax(text):
    with pytest.raises(InputError):
        compile_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "9 ** 9 ** 9 ** 9",
        "id * 99999999999",
        "(id * 999) * 999",
        "[1] * 99999999999",
        "'%999999999d' % 1",
        "(id * 999).replace('a', id * 999)",
        "noise(99999, 99999)",
        "t + id * 99999999999",
    ],
)
def test_expression_result_size_is_bounded(text):
    with pytest.raises((InputError, OverflowError)):
        compile_text(text)("cat", 1.0)


def test_unknown_name_error_has_column_and_suggestion():
    with pytest.raises(InputError, match="column 5: unknown name 'valeu'; did you mean 'value'"):
        compile_text("1 + valeu")


@given(st.lists(st.sampled_from([*"()[]+-*/%.,:'f{} 19", "id", "value", "**", "max", "if", "else", "1e999"])))
def test_arbitrary_text_compiles_or_raises_input_error(tokens):
    try:
        assert callable(compile_text("".join(tokens)))
    except InputError as error:
        assert error.message


@pytest.mark.parametrize(
    "template",
    ["{} + {}", "-{} * -{}", "{} ** {}", "{} < {} < 2", "max({}, {})", "uniform({}, {})", "[{}, {}]"],
)
def test_expression_rejects_oversized_broadcast(template):
    with pytest.raises(InputError):
        compile_text(template.format("noise(9999, 1)", "value"))("x", np.ones((1, 9999)))


def test_index_must_be_integer_slice_or_mask():
    array = np.array([[1.0, 2.0], [3.0, 4.0]])
    assert compile_text("value[1, t + 0.0] + sum(value[value > 2]) + sum(value[:, 0])")("x", array) == 14
    with pytest.raises(InputError, match="an index must be"):
        compile_text("value[[0, 0, 0]]")("x", array)
