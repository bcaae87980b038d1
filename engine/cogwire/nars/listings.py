"""Lists memory for `*concepts`, and restores such a listing without counting evidence twice.

Only input becomes evidence again: a conclusion is restored as a conclusion, whose stamp is untracked and
which is therefore never revised.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from cogwire.nars.inference_cycle import InferenceCycle
from cogwire.nars.logic.belief import LISTING_PRECISION, SUMMARY, Belief
from cogwire.nars.logic.temporal_order import strip_intervals
from cogwire.nars.memory.concept_memory import MAX_EXTERNAL_BELIEFS
from cogwire.nars.narsese.sentence import JUDGEMENT, Sentence
from cogwire.nars.narsese.terms import normalize_term
from cogwire.nars.narsese.truth import Truth

INPUT_ORIGIN, DERIVED_ORIGIN, ETERNALIZED_ORIGIN = "input", "derived", "eternalized"
HYPOTHESIS_ORIGIN, UNKNOWN_ORIGIN = "hypothesis", "unknown"


@dataclass(frozen=True)
class Origin:
    kind: str = UNKNOWN_ORIGIN
    input_truth: Truth | None = None
    """For input that was revised with conclusions, the truth value of the input alone."""


def list_origins(cycle: InferenceCycle) -> Iterator[tuple[Belief, Origin]]:
    """Yield every eternal belief with its origin."""
    for concept in cycle.memory.iter_concepts():
        if not (best := concept.best_belief):
            continue
        if concept.pinned and (input_belief := concept.input_belief):
            yield best, Origin(INPUT_ORIGIN, None if input_belief is best else input_belief.truth)
        else:
            yield best, Origin(ETERNALIZED_ORIGIN if best.is_eternalized else DERIVED_ORIGIN)
    for finder in cycle.finders:
        hypotheses = islice(finder(None), MAX_EXTERNAL_BELIEFS)
        yield from ((belief, Origin(HYPOTHESIS_ORIGIN)) for belief in hypotheses if belief.time is None)


def restore_belief(cycle: InferenceCycle, sentence: Sentence, origin: Origin) -> None:
    """Store the listed `sentence`, unless memory holds a belief as strong. It starts no forward inference."""
    assert sentence.truth
    memory, now = cycle.memory, cycle.now
    term, intervals = strip_intervals(sentence.term)
    term = normalize_term(term)
    belief = Belief(term, *sentence.truth, created=now, rule=SUMMARY, intervals=intervals, is_input=False)
    belief.is_eternalized = origin.kind == ETERNALIZED_ORIGIN
    if origin.kind in (INPUT_ORIGIN, UNKNOWN_ORIGIN):
        _restore_input(cycle, belief, origin)
    if origin.kind == HYPOTHESIS_ORIGIN and term.op == "=/>":
        if not (memory.source and any(old.term is term for old in memory.source.find_beliefs(term))):
            cycle.action_selector.restore_belief(belief, now)
    elif (concept := memory.ensure_concept(term, False)) and _is_stronger(belief.truth, concept.best_belief):
        concept.best_belief = belief
    cycle.report.inputs.append(belief)
    cycle.questions.notify_watchers(belief, now)


def _restore_input(cycle: InferenceCycle, listed: Belief, origin: Origin) -> None:
    memory, term, truth = cycle.memory, listed.term, origin.input_truth or listed.truth
    old, is_unknown = memory.get_concept(term), origin.kind == UNKNOWN_ORIGIN
    if old and not _is_stronger(truth, old.best_belief if is_unknown else old.input_belief):
        return
    memory.check_input_limit(term, JUDGEMENT)
    concept = memory.ensure_concept(term, is_input=True)
    assert concept
    belief = cycle.create_input(term, truth, None)
    belief.intervals = listed.intervals
    if is_unknown or concept.input_belief:  # its evidence may be in memory under another id
        belief.stamp = (*listed.stamp, *belief.stamp)
    memory.input_table.pin_concept(concept)
    memory.knowledge_count += 1
    concept.input_belief = belief
    if not concept.best_belief or concept.best_belief.confidence <= belief.confidence + LISTING_PRECISION:
        concept.best_belief = belief
    if term.op == "=/>":
        cycle.action_selector.restore_belief(belief, cycle.now)


def _is_stronger(truth: Truth, old: Belief | None) -> bool:
    return old is None or truth.confidence > old.confidence + LISTING_PRECISION
