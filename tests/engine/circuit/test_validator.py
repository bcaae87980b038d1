import pytest

from cogwire.circuit import BlockSpec, Circuit, build, loads
from cogwire.errors import InputError
from cogwire.runtime import Block, Registry, Text
from tests.support.circuits import REGISTRY
from tests.support.commented_circuit import COMMENTED_CIRCUIT


@pytest.mark.parametrize(
    ("old", "new", "line", "expected_message"),
    [
        ('"data_gen"', '"datagen"', 12, "did you mean 'data_gen'"),
        ("count =", "cont =", 13, "did you mean 'count'"),
        ("count = 3", "count = -3", 13, "0 or more"),
        ("count = 3", "interval = 0", 13, "1 or more"),
        ("count = 3", "probability = true", 13, "from 0 to 1"),
        ("count = 3", "probability = nan", 13, "from 0 to 1"),
        ("value * 2", "value *", 18, "not an expression"),
        ("value * 2", "value * gain", 18, "[variables]"),
        ("scale -> show", "scale -> shw", 7, "did you mean 'show'"),
        ("scale -> show", "scale.ot -> show", 7, "did you mean 'out'"),
        ("scale -> show", "show -> scale", 7, "has no output"),
        ("scale -> show", "gen.out -> scale.in", 7, "linked twice"),
        ('"print"', '"file_in"\npath = "nothing.txt"', 23, "there is no file"),
    ],
)
def test_validation_error_reports_line_and_hint(old, new, line, expected_message):
    problem = build(loads(COMMENTED_CIRCUIT.replace(old, new)), REGISTRY).problems[0]
    assert (problem.line, expected_message in problem.message) == (line, True), problem


def test_text_cache_checks_each_text_once_and_retains_only_current_texts():
    checked_texts, cache = [], {}

    def check_text(text):
        checked_texts.append(text)
        if text == "bad":
            raise InputError("invalid text")

    class Checked(Block):
        text = Text("", "", check=check_text)

    def list_reasons(text):
        circuit = Circuit(blocks={"a": BlockSpec("checked", {"text": text})})
        result = build(circuit, Registry({"checked": Checked}), check_contents=False, text_cache=cache)
        return [problem.reason for problem in result.problems]

    assert [list_reasons(text) for text in ("bad", "bad", "good")] == [["invalid text"], ["invalid text"], []]
    assert (checked_texts, len(cache)) == (["bad", "good"], 1)
