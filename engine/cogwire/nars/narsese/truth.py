"""Truth values and the truth functions of NAL. `k` is the evidential horizon."""

from collections.abc import Callable
from typing import NamedTuple

MAX_CONFIDENCE = 0.99  # revision stops here, so that new evidence can still change a belief
RELIANCE = 0.9  # the confidence of a definition, in structural rules


class Truth(NamedTuple):
    frequency: float = 1.0
    confidence: float = 0.9

    @property
    def expectation(self) -> float:
        return self.confidence * (self.frequency - 0.5) + 0.5

    def __str__(self) -> str:
        return "%{};{}%".format(*(f"{x:.2f}" if round(x, 2) == x else repr(x) for x in self))


TruthPair = tuple[float, float]
TruthFunction = Callable[[float, float, float, float, float], TruthPair]
"""Maps (f1, c1, f2, c2, k) to (f, c). A single premise is passed as both."""


def compute_revision(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    w1, w2 = c1 / (1 - c1), c2 / (1 - c2)  # in units of k, which cancels
    w = w1 + w2
    if not w:
        return (f1 + f2) / 2, 0.0
    return min(1.0, (w1 * f1 + w2 * f2) / w), max(min(w / (w + 1), MAX_CONFIDENCE), c1, c2)


def compute_eternalization(confidence: float, k: float) -> float:
    return confidence / (confidence + k)


def compute_projection(distance: float, half_life: float) -> float:
    """Return the fraction of an event's confidence that remains `distance` cycles away."""
    return 1 / (1 + (distance / half_life) ** 4)


def compute_deduction(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return f1 * f2, f1 * f2 * c1 * c2


def compute_analogy(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return f1 * f2, f2 * c1 * c2


def compute_resemblance(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return f1 * f2, (f1 + f2 - f1 * f2) * c1 * c2


def compute_abduction(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    w = f1 * c1 * c2
    return f2, w / (w + k)


def compute_induction(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return compute_abduction(f2, c2, f1, c1, k)


def compute_wide_induction(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    """Apply induction, then one structural step that generalizes further."""
    f, c = compute_induction(f1, c1, f2, c2, k)
    return f, c * RELIANCE


def compute_exemplification(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    w = f1 * f2 * c1 * c2
    return 1.0, w / (w + k)


def compute_comparison(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    union = f1 + f2 - f1 * f2
    w = union * c1 * c2
    return (min(1.0, f1 * f2 / union) if union else 0.0), w / (w + k)


def compute_anonymous_analogy(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return compute_analogy(f2, c2, f1, c1 / (c1 + k), k)


def compute_intersection(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return f1 * f2, c1 * c2


def compute_union(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return 1 - (1 - f1) * (1 - f2), c1 * c2


def compute_difference(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return f1 * (1 - f2), c1 * c2


def compute_greater(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    """Compare two graded properties, whose frequencies are degrees."""
    return 1.0, c1 * c2 * (f1 > f2)


def compute_equal(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return 1.0, c1 * c2 * (f1 == f2)


def create_decomposition(signs: str) -> TruthFunction:
    """Return deduction with each premise and the conclusion positive (p) or negated (n), as in `signs`."""
    first, second, result = (sign == "p" for sign in signs)

    def compute_decomposition(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
        f, c = compute_deduction(f1 if first else 1 - f1, c1, f2 if second else 1 - f2, c2, k)
        return (f if result else 1 - f), c

    return compute_decomposition


def create_structural(signs: str) -> TruthFunction:
    """Return deduction from one premise and a definition. `signs` is for the premise and the conclusion."""
    compute_decomposition = create_decomposition(f"{signs[0]}p{signs[1]}")
    return lambda f1, c1, f2, c2, k: compute_decomposition(f1, c1, 1.0, RELIANCE, k)


def compute_identity(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return f1, c1


def compute_negation(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return 1 - f1, c1


def compute_conversion(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return compute_abduction(f1, c1, 1.0, 1.0, k)


def compute_contraposition(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return compute_abduction(1 - f1, c1, 0.0, 1.0, k)


def compute_analytic_deduction(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return compute_deduction(f1, c1, 1.0, 1.0, k)


def compute_analytic_abduction(f1: float, c1: float, f2: float, c2: float, k: float) -> TruthPair:
    return compute_abduction(1.0, 1.0, f1, c1, k)


def _index_by_name(*functions: TruthFunction) -> dict[str, TruthFunction]:
    return {function.__name__.removeprefix("compute_"): function for function in functions}


# The keys are the names that rules.txt uses.
STRUCTURAL_FUNCTIONS = {f"structural_{signs}": create_structural(signs) for signs in ("pp", "pn", "np", "nn")}
STRONG_FUNCTIONS = {
    **_index_by_name(compute_deduction, compute_analogy, compute_resemblance, compute_analytic_deduction),
    **_index_by_name(compute_intersection, compute_union, compute_difference),
    **_index_by_name(compute_identity, compute_negation, compute_greater, compute_equal),
    **{
        f"decomposition_{signs}": create_decomposition(signs) for signs in ("npn", "pnp", "npp", "pnn", "nnn")
    },
    **STRUCTURAL_FUNCTIONS,
}
WEAK_FUNCTIONS = {
    **_index_by_name(compute_abduction, compute_induction, compute_wide_induction, compute_exemplification),
    **_index_by_name(compute_comparison, compute_anonymous_analogy, compute_analytic_abduction),
    **_index_by_name(compute_conversion, compute_contraposition),
}
