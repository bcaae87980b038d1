"""Limits on the size of an input or derived term, and on a memory that has no explicit capacity."""

from cogwire.errors import InputError
from cogwire.nars.narsese.terms import Term, list_variables

MAX_INPUT_COUNT = 2_000_000  # each of eternal judgements, eternal goals and questions
MAX_EVICTABLE_CONCEPTS = 50_000  # conclusions and events

MAX_SENTENCE_LENGTH = 20_000  # characters
MAX_ENDING_LENGTH = 100  # characters reserved for the punctuation, tense and truth value
MAX_NESTING_DEPTH = 64  # keeps recursion over a term within Python's stack limit
MAX_VARIABLE_COUNT = 100  # bounds the cost of unification
TERM_SIZE_PER_STEP = 64  # larger terms cost more steps, so that a step takes bounded time
# A reasoner wraps its input in larger terms, which must load from a saved state.
MAX_STORED_DEPTH, MAX_STORED_SIZE = 3 * MAX_NESTING_DEPTH, 20 * MAX_SENTENCE_LENGTH

LENGTH_ERROR = f"the sentence has over {MAX_SENTENCE_LENGTH:,} characters; split it"
DEPTH_ERROR = f"terms nest over {MAX_NESTING_DEPTH} deep; name the inner ones"


def check_input_count(count: int, kind: str, setting: str) -> None:
    """Raise `InputError` if a table that holds `count` inputs cannot take another."""
    if count >= MAX_INPUT_COUNT:
        raise InputError(
            f"the reasoner holds {count:,} {kind}, which is its limit; divide the input among reasoners, "
            f"or set {setting} to evict input beyond that number"
        )


def compute_step_cost(term: Term) -> int:
    """Return the steps of work that one operation on `term` is charged."""
    return 1 + term.size // TERM_SIZE_PER_STEP


def find_limit_violation(term: Term) -> str:
    """Return the error message for the limit that a sentence of `term` exceeds, or an empty string."""
    if term.size <= MAX_NESTING_DEPTH:
        return ""
    if term.size > MAX_SENTENCE_LENGTH:
        return LENGTH_ERROR
    level = [term]
    for _ in range(MAX_NESTING_DEPTH + 1):
        level = [arg for part in level for arg in part.args]
    if level:
        return DEPTH_ERROR
    if len(term.text) > MAX_SENTENCE_LENGTH - MAX_ENDING_LENGTH:
        return LENGTH_ERROR
    if len(list_variables(term)) > MAX_VARIABLE_COUNT:
        return f"the sentence has over {MAX_VARIABLE_COUNT} variables; split it"
    return ""
