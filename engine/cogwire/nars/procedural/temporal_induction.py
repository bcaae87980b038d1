"""Hypothesis creation: the candidate causes of an event, and their generalization."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from cogwire.nars.narsese import terms
from cogwire.nars.narsese.terms import Term, is_operation, statement
from cogwire.nars.procedural.event_history import Chain

# These bound the number and the size of the hypotheses that one event creates.
MAX_SINGLE_PRECONDITIONS = 4
MAX_OPERATIONS_PER_STEP = 4
MAX_PRECONDITION_LENGTH = 3
MAX_TERM_SIZE = 80


def create_implication(steps: Sequence[Term], outcome: Term) -> Term:
    return terms.normalize_term(statement(terms.compound("&/", steps), "=/>", outcome))


def iter_causes(before: Chain, time: int, is_own: bool) -> Iterator[tuple[Chain, bool]]:
    """Yield the chains in `before` that may cause an outcome at `time`, each with whether it is indirect.
    `is_own` means that the reasoner selected the latest operation."""
    runs = [list(run) for _, run in groupby(before, key=lambda event: is_operation(event.term))]
    if runs and not is_operation(runs[-1][0].term):
        recent = [event for event in runs.pop() if event.time < time]
        if not is_own:
            yield from ((chain, False) for chain in _iter_preconditions(recent, recent))
    if runs and is_own:  # its own operations that had no effect are no part of a procedure
        del runs[-1][:-1]
    if not runs or len(runs[-1]) > MAX_OPERATIONS_PER_STEP:
        return
    if len(runs) == 1:
        yield runs[0], False
        return
    earlier = runs[-4] if len(runs) > 3 else []
    yield from (((*chain, *runs[-1]), False) for chain in _iter_preconditions(runs[-2], earlier + runs[-2]))
    if earlier and not is_own:
        yield (earlier[-1], *runs[-3]), True


def _iter_preconditions(latest: Chain, history: Chain) -> Iterator[Chain]:
    """Yield the last events of `latest` one by one, and then the suffixes of `history`."""
    if latest:
        yield from zip(latest[-MAX_SINGLE_PRECONDITIONS:])
        for length in range(2, min(MAX_PRECONDITION_LENGTH, max(len(latest), 2), len(history)) + 1):
            yield history[-length:]


@lru_cache(maxsize=1024)
def generalize_hypothesis(term: Term) -> Term | None:
    """Return `term` with a variable for each subject that several of its events share, or None if none is."""
    events = [*terms.get_components(term.args[0], "&/"), term.args[1]]
    subjects = [dict.fromkeys(_iter_subjects(event)) for event in events]
    counts = Counter(subject for group in subjects for subject in group)
    shared = [subject for subject, count in counts.items() if count > 1]
    if not shared or term.variables:
        return None
    variables = {
        subject: terms.create_variable(f"{'$' if subject in subjects[-1] else '#'}{index}")
        for index, subject in enumerate(shared)
    }
    for index, event in enumerate(events):
        if event.op == "-->":
            events[index] = statement(terms.replace_subterms(event.args[0], variables), "-->", event.args[1])
    return create_implication(events[:-1], events[-1])


def _iter_subjects(event: Term) -> Iterator[Term]:
    """Yield the subject of an event or the arguments of an operation, with products flattened."""
    stack = [event.args[0]] if event.op == "-->" else []
    while stack:
        subject = stack.pop()
        if subject.op == "*":
            stack += subject.args
        elif subject is not terms.SELF:
            yield subject


def has_shared_subject(operation: Term, event: Term) -> bool:
    """Return whether an argument of `operation` is the subject of `event`, as in going to a location."""
    return is_operation(operation) and not {*_iter_subjects(operation)}.isdisjoint(_iter_subjects(event))
