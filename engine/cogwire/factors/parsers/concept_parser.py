"""The notation for the concepts of a semantic memory."""

from itertools import pairwise

from cogwire.errors import InputError
from cogwire.factors.core import Function
from cogwire.factors.core.distributions import SUM_TOLERANCE
from cogwire.factors.models.semantic_memory import MAX_QUANTITY, MIN_QUANTITY, TRUE_STATE, Concept
from cogwire.factors.parsers.common import Grammar, split_lines

DEFAULT_EXAMPLE_COUNT = 10.0  # the weight of a declared concept against later training examples
_LINE_GRAMMAR = Grammar(
    """
    concept: NAME ["(" NUMBER ")"] "=" _list{attribute}
    attribute: NAME "="? [NAME] (":" NUMBER (".." NUMBER)*)?
    """,
    {"concept": "dog (25) = fur, legs four: 0.9, weight: 0..20..40"},
)


def parse_concepts(text: str, concept_variable: str = "") -> dict[str, Concept]:
    """`dog (25) = …` counts as 25 examples. A quantity is uniform, `low..high`, or `low..peak..high`."""
    concepts: dict[str, Concept] = {}
    is_numeric: dict[str, bool] = {}
    for line in split_lines(text):
        with line.locate_errors():
            name, count, *attributes = _LINE_GRAMMAR.parse_line(line, "concept").children
            if name in concepts:
                raise InputError(f"the concept {name.value!r} has two lines; join them")
            concept = concepts[name.value] = Concept(float(count or DEFAULT_EXAMPLE_COUNT))
            if not 1e-3 <= concept.example_count <= 1e12:
                raise InputError(f"the example count is {count}; use 0.001 to 1e12", column=count.column)
        for token, state, *numbers in (attribute.children for attribute in attributes):
            name, values = token.value, list(map(float, numbers)) or [1.0]
            with line.locate_errors(token.column):
                if name == concept_variable:
                    raise InputError(f"{name!r} is the name of the concept variable; rename the attribute")
                if is_numeric.setdefault(name.casefold(), len(values) > 1) != (len(values) > 1):
                    raise InputError(f"{name!r} is both a quantity and a symbol; use it as only one")
                if len(values) == 1:
                    _add_probability(concept, name, str(state or TRUE_STATE), values[0])
                elif state:
                    raise InputError(f"{name!r} has both the value {state.value!r} and a range; remove one")
                else:
                    concept.densities[name] = _create_density(name, values)
    return concepts


def _add_probability(concept: Concept, name: str, state: str, probability: float) -> None:
    counts = concept.value_counts.setdefault(name, {})
    counts[state] = probability * concept.example_count
    if probability < 0 or sum(counts.values()) > (1 + SUM_TOLERANCE) * concept.example_count:
        raise InputError(f"{name}={state} has probability {probability:g}; use values >= 0 with a sum <= 1")


def _create_density(name: str, points: list[float]) -> Function:
    if len(points) > 3 or sorted(points) != points or points[0] == points[-1]:
        raise InputError(f"{name!r} has the range {points[:4]}; write 2 or 3 increasing numbers, as in 0..40")
    if max(map(abs, points)) > MAX_QUANTITY or any(0 < b - a < MIN_QUANTITY for a, b in pairwise(points)):
        raise InputError(f"the range {points} of {name!r} is too wide or too narrow; choose another unit")
    heights = (1, 1) if len(points) == 2 else (0, 1, 0)
    return Function.line(name, list(zip(points, heights, strict=True))).normalised()
