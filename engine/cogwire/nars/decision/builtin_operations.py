"""The operations that every reasoner has: the mental operations of NAL-9, and a few that compute."""

from collections.abc import Callable
from dataclasses import dataclass

from cogwire.nars.narsese import terms
from cogwire.nars.narsese.sentence import GOAL, JUDGEMENT, PRESENT, QUEST, QUESTION, Sentence
from cogwire.nars.narsese.term_limits import find_limit_violation
from cogwire.nars.narsese.terms import COPULAS, QUERY, SELF, SETS, VARIABLE, Term, atom
from cogwire.nars.narsese.truth import Truth

Operation = Callable[..., object]
"""Takes the arguments after `{SELF}`, as terms. It may return a `Sentence` as input for the reasoner, or a
term, text or number that replaces the operation's last argument, if that is a variable."""

FREQUENCY_BY_VERDICT = {"TRUE": 1.0, "FALSE": 0.0, "UNSURE": 0.5}
MAX_FALSE_EXPECTATION, MIN_TRUE_EXPECTATION = 0.34, 0.66  # the verdict between them is UNSURE
COPULA_NAMES = {"-->": "inheritance", "<->": "similarity", "==>": "implication", "<=>": "equivalence"}
MAX_ADDEND_LENGTH = 99  # characters; bounds the size of a sum


@dataclass(frozen=True)
class DoubtRequest:
    """Asks the reasoner to halve its confidence in a judgement or a goal."""

    term: Term
    punctuation: str


def _create_judgement(term: Term, verdict: Term | None = None) -> Sentence | None:
    frequency = FREQUENCY_BY_VERDICT.get(verdict.name if verdict else "TRUE")
    if frequency is None or term.variables & QUERY:
        return None
    return Sentence(term, JUDGEMENT, Truth(frequency), PRESENT)


def _add_integers(*arguments: Term) -> int | None:
    names = [term.name for term in arguments if not term.variables]
    is_valid = all(name.removeprefix("-").isdecimal() and len(name) <= MAX_ADDEND_LENGTH for name in names)
    return sum(map(int, names)) if is_valid else None


def _reify_statement(term: Term, _: Term | None = None) -> Term:
    """Return a statement as a relation between its two sides, so that it can be reasoned about."""
    if term.op not in COPULAS:
        return term
    sides = terms.compound("*", map(_reify_statement, term.args))
    return terms.statement(sides, "-->", atom(COPULA_NAMES.get(term.op, term.op)))


def call_operation(function: Operation, operation: Term) -> tuple[Term, object]:
    """Return `operation` with the result of `function` in place of a final variable, and that result."""
    _, arguments = terms.operation_parts(operation) or ("", ())
    result = function(*(arguments[1:] if arguments[:1] == (SELF,) else arguments))
    if isinstance(result, Term | str | int | float) and arguments and arguments[-1].op == VARIABLE:
        value = result if isinstance(result, Term) else atom(str(result))
        bound = terms.replace_subterms(operation, {arguments[-1]: value})
        operation = operation if find_limit_violation(bound) else terms.normalize_term(bound)
    return operation, result


def _restrict_arity(min_count: int, max_count: int, function: Operation) -> Operation:
    """With another argument count, the operation is the user's own, and has no built-in effect."""
    return lambda *arguments: function(*arguments) if min_count <= len(arguments) <= max_count else None


def create_builtin_operations() -> dict[str, Operation]:
    return {
        "^believe": _restrict_arity(1, 2, _create_judgement),
        "^want": _restrict_arity(1, 1, lambda term: Sentence(term, GOAL, tense=PRESENT)),
        "^wonder": _restrict_arity(1, 1, lambda term: Sentence(term, QUESTION)),
        "^evaluate": _restrict_arity(1, 1, lambda term: Sentence(term, QUEST)),
        "^anticipate": _restrict_arity(1, 1, lambda term: Sentence(term, QUESTION, tense=":/:")),
        "^doubt": _restrict_arity(1, 1, lambda term: DoubtRequest(term, JUDGEMENT)),
        "^hesitate": _restrict_arity(1, 1, lambda term: DoubtRequest(term, GOAL)),
        "^add": _add_integers,
        "^count": _restrict_arity(2, 2, lambda term, _: len(term.args) if term.op in SETS else None),
        "^reflect": _restrict_arity(2, 2, _reify_statement),
    }


def create_mental_event(name: str, term: Term, expectation: float | None = None) -> Term:
    """Return the event of the reasoner's own mental operation `name`, such as "believe", on `term`."""
    if expectation is None:
        return terms.operation(name, SELF, term)
    verdict = "FALSE" if expectation < MAX_FALSE_EXPECTATION else "UNSURE"
    return terms.operation(name, SELF, term, atom("TRUE" if expectation > MIN_TRUE_EXPECTATION else verdict))
