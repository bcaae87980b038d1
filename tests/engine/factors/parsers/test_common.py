"""Error reporting that all notations share."""

import random

import pytest

from cogwire.errors import InputError
from cogwire.factors import (
    Constraints,
    Scene,
    SemanticMemory,
    Solver,
    WorkingMemory,
    imagine,
    parse_bif,
    parse_chain,
    parse_constraints,
    parse_network,
)
from tests.support.factor_samples import (
    BIF_TEXT,
    CONCEPT_TEXT,
    HMM_TEXT,
    NETWORK_TEXT,
    WEATHER_CONDITIONAL,
    WEATHER_DECLARATIONS,
)

RULE_TEXT = f"""{WEATHER_DECLARATIONS}{WEATHER_CONDITIONAL}
type n: 0..3
type x: 0..2 in 4 pieces
closed at(n, best x)
at(1, 0.2): 0.5, p(a, b)
go: at(N, X), not at(N+1, _), N < 2, p(A, A) -> at(N+1, X+0.5), not p(a, A), wet(no) with 0.5
"""
CONSTRAINT_TEXT = (
    "x, y: 0..4\nc: red, blue\nx + y = 4 and x < y\n(c, x) in ((red, 1), (blue, 4))\ndifferent x, y"
)
COMMAND_TEXT = "add a 0..2 0..1 0..1\nmove a 1.5 0 0\nrotate a 90 z about 4 4 0\nscale a 2\nfill a\ndelete a"
MUTATION_TOKENS = [*"(){}[],;:|=~-+.*_ \n0X", "..", "->", "1e999", "not ", "é", "9999999999999999999999", ""]


def build_scene(text):
    imagine(scene := Scene(), text)
    scene.compute_occupancy()


@pytest.mark.parametrize(
    ("text", "load_text"),
    [
        (BIF_TEXT, lambda text: Solver(parse_bif(text)).solve()),
        (NETWORK_TEXT, lambda text: Solver(parse_network(text)).solve()),
        (HMM_TEXT, parse_chain),
        (CONCEPT_TEXT, lambda text: SemanticMemory(text).network()),
        (RULE_TEXT, lambda text: WorkingMemory(text).cycle()),
        (CONSTRAINT_TEXT, lambda text: Constraints(parse_constraints(text)).solve(most=1)),
        (COMMAND_TEXT, build_scene),
    ],
    ids=["bif", "network", "chain", "concepts", "rules", "constraints", "imagery"],
)
@pytest.mark.filterwarnings("error")
def test_mutated_text_parses_or_reports_line_and_fix(text, load_text):
    load_text(text)
    rng = random.Random(0)
    for _ in range(400):
        start = rng.randrange(len(text))
        changed = text[:start] + rng.choice(MUTATION_TOKENS) + text[start + rng.choice([0, 1, 1, 3, 9]) :]
        try:
            load_text(changed)
        except InputError as error:
            assert error.line or "impossible" in error.message, changed
            assert "; " in error.message or "expected" in error.message, error.message


def test_syntax_error_reports_column_expected_tokens_and_example():
    with pytest.raises(InputError) as raised:
        imagine(Scene(), "clear\nadd a 0..2 up")
    expected = "line 2, column 12: expected ',' or <number>, got 'up'; write it as in `add a 0..2 0..1 0..1`"
    assert str(raised.value) == expected
