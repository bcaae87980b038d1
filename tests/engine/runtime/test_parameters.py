import pytest

from cogwire.errors import InputError
from cogwire.runtime import Block, Choice, Count, Dynamic, Flag, Integer, Number, Scope, Text


class Configurable(Block):
    rate = Dynamic(Number(0.5, "", 0, 1))
    size = Integer(1, "", 1, 9)
    count = Count(1, "")
    enabled = Flag(True, "")
    title = Text("", "")
    mode = Choice(("sum", "mean"), "")


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("rate", 7, "rate must be a number from 0 to 1, got 7"),
        ("size", 1.5, "size must be an integer from 1 to 9, got 1.5"),
        ("count", -1, "count must be an integer, 0 or more, or inf for no limit, got -1"),
        ("enabled", "yes", "enabled must be true or false, got 'yes'"),
        ("title", 3, "title must be text, in quotes, got 3"),
        ("mode", "meen", "mode has an unknown choice 'meen'; did you mean 'mean'?"),
    ],
)
def test_parameter_error_names_parameter_and_value(name, setting, message):
    with pytest.raises(InputError) as caught:
        Configurable({name: setting}, Scope())
    assert caught.value.message == message


def test_dynamic_parameter_checks_range_on_each_evaluation():
    block = Configurable({"rate": "value / 2"}, Scope())
    assert block.rate("x", 1.0) == 0.5
    with pytest.raises(InputError, match=r"rate must be a number from 0 to 1, got 2\.0"):
        block.rate("x", 4.0)
