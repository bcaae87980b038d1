"""Beliefs: stored sentences with their occurrence time, stamp and derivation."""

from collections.abc import Set
from dataclasses import dataclass, replace

from cogwire.nars.logic.stamp import MAX_STAMP_LENGTH, UNTRACKED_ID, UNTRACKED_STAMP, are_independent
from cogwire.nars.logic.temporal_order import Intervals, get_tense, insert_intervals
from cogwire.nars.narsese.sentence import JUDGEMENT, Sentence
from cogwire.nars.narsese.terms import Term
from cogwire.nars.narsese.truth import Truth, TruthPair, compute_eternalization, compute_revision

MAX_PROOF_DEPTH = 128  # deeper derivations are summarized, which bounds memory and recursion
LISTING_PRECISION = 1e-6  # of a truth value that was printed and parsed again
INPUT, SUMMARY, REVISION = "input", "summary", "revision"  # values of `Belief.rule`


@dataclass(slots=True, eq=False)
class Belief:
    """A judgement, or with other punctuation a goal or a question. It is immutable once it is stored."""

    term: Term
    frequency: float
    confidence: float
    time: int | None = None
    """The cycle at which it holds; None if it is eternal."""
    stamp: tuple[int, ...] = UNTRACKED_STAMP
    created: int = 0
    rule: str = INPUT
    punctuation: str = JUDGEMENT
    intervals: Intervals = ()
    premises: tuple["Belief", ...] = ()
    stamp_range: tuple[int, int] | None = None
    """The input ids beyond `MAX_STAMP_LENGTH`. It counts as resting on every input in this range."""
    depth: int = 0
    observation_count: int = 1
    first_input_time: int | None = None
    """For a conclusion or a summary, the cycle of its oldest input."""
    is_input: bool = True
    """It is input, or only restates input."""
    is_eternalized: bool = False
    """Its derivation generalizes from events to other times."""

    @property
    def truth(self) -> Truth:
        return Truth(self.frequency, self.confidence)

    @property
    def expectation(self) -> float:
        return self.confidence * (self.frequency - 0.5) + 0.5

    @property
    def sentence(self) -> Sentence:
        return self.to_sentence(self.created)

    def to_sentence(self, now: int) -> Sentence:
        """Return the belief as a sentence, with its tense relative to the cycle `now`."""
        truth = Truth(round(self.frequency, 6), min(round(self.confidence, 6), 1 - LISTING_PRECISION))
        term = insert_intervals(self.term, self.intervals)
        return Sentence(term, self.punctuation, truth, get_tense(self.time, now), reported=True)

    @property
    def oldest_input_time(self) -> int:
        return self.created if self.first_input_time is None else self.first_input_time

    def __repr__(self) -> str:
        return f"Belief({str(self.sentence)!r}, {self.rule})"


def is_strong(belief: Belief, horizon: float) -> bool:
    """Return whether `belief` is positive, with more confidence than one weak inference can give."""
    return belief.frequency > 0.5 and belief.confidence > min(1 / (1 + horizon), 0.5)


def derive_belief(
    term: Term, truth: TruthPair, time: int | None, rule: str, premises: tuple[Belief, ...], now: int
) -> Belief:
    """Return a conclusion with the evidence of `premises`. An oversized stamp or proof is summarized."""
    a, b = premises[0], premises[-1]
    f, c = truth
    new = Belief(term, f, c, time, a.stamp, now, rule, a.punctuation, (), premises, a.stamp_range)
    new.depth = max(a.depth, b.depth) + 1
    new.first_input_time = min(a.oldest_input_time, b.oldest_input_time)
    new.is_input = False
    new.is_eternalized = a.is_eternalized or b.is_eternalized
    new.observation_count = a.observation_count
    if a is not b:
        new.stamp = stamp = tuple(sorted({*a.stamp, *b.stamp}))
        new.observation_count += b.observation_count
        if b.stamp_range or len(stamp) > MAX_STAMP_LENGTH:
            length = MAX_STAMP_LENGTH // 2 if len(stamp) > MAX_STAMP_LENGTH else len(stamp)
            range_ids = (*(a.stamp_range or ()), *(b.stamp_range or ()), *stamp[length:])
            new.stamp, new.stamp_range = stamp[:length], (min(range_ids), max(range_ids))
    if new.depth > MAX_PROOF_DEPTH or (new.observation_count > MAX_STAMP_LENGTH and rule == REVISION):
        new.rule, new.premises, new.depth = SUMMARY, (), 0
    return new


def revise_belief(old: Belief, new: Belief, now: int, discount: float = 1.0) -> Belief:
    """Combine the evidence of two beliefs about one term. `discount` projects `old` to the time of `new`."""
    truth = compute_revision(old.frequency, old.confidence * discount, new.frequency, new.confidence, 1.0)
    revised = derive_belief(new.term, truth, new.time, REVISION, (old, new), now)
    revised.is_input = old.is_input and new.is_input
    revised.is_eternalized = old.is_eternalized and new.is_eternalized
    revised.intervals = new.intervals or old.intervals
    if old.intervals and new.intervals and (total := old.confidence + new.confidence):
        weight, pairs = new.confidence / total, zip(old.intervals, new.intervals, strict=False)
        revised.intervals = tuple(round(a + (b - a) * weight) for a, b in pairs)
    return revised


def merge_beliefs(old: Belief | None, new: Belief, now: int) -> Belief:
    """Apply revision if the evidence is disjoint, and the choice rule otherwise."""
    if old is None:
        return new
    if are_independent(old, new):
        return revise_belief(old, new, now)
    if new.rule == INPUT and UNTRACKED_ID in old.stamp and new.confidence >= old.confidence:
        return new if new.truth != old.truth else old  # a later report replaces an earlier one
    return new if new.confidence > old.confidence + 1e-9 or _is_update(new, old) else old


def _is_update(new: Belief, old: Belief) -> bool:
    """Return whether `new` repeats the inference of `old`, from premises that have gained evidence."""
    return (
        new.rule == old.rule != REVISION
        and new.observation_count > old.observation_count
        and [premise.term for premise in new.premises] == [premise.term for premise in old.premises]
        and set(new.stamp).issuperset(old.stamp)
    )


def withdraw_inputs(belief: Belief | None, input_ids: Set[int], now: int) -> Belief | None:
    """Return what remains of `belief` without the evidence of `input_ids`."""
    if belief is None or input_ids.isdisjoint(belief.stamp):
        return belief
    if belief.rule != REVISION:
        return None
    first, second = (withdraw_inputs(premise, input_ids, now) for premise in belief.premises)
    return merge_beliefs(first, second, now) if second else first


def eternalize_event(event: Belief, horizon: float, now: int) -> Belief:
    truth = event.frequency, compute_eternalization(event.confidence, horizon)
    eternal = derive_belief(event.term, truth, None, "eternalization", (event,), now)
    eternal.intervals, eternal.is_input, eternal.is_eternalized = event.intervals, event.is_input, True
    return eternal


def accumulate_event(old: Belief, event: Belief, horizon: float) -> Belief:
    """Revise `old` with the eternalized input `event`. This fast path keeps a summary instead of a proof."""
    confidence = compute_eternalization(event.confidence, horizon)
    f, c = compute_revision(old.frequency, old.confidence, event.frequency, confidence, horizon)
    input_id = event.stamp[-1]
    stamp_range = min(old.stamp_range[0], input_id) if old.stamp_range else input_id, input_id
    return Belief(
        old.term, f, c, None, old.stamp, event.created, SUMMARY, old.punctuation, old.intervals, (),
        stamp_range, 0, old.observation_count + 1, old.oldest_input_time, old.is_input, old.is_eternalized,
    )  # fmt: skip


def halve_confidence(belief: Belief, now: int) -> Belief:
    truth = belief.frequency, belief.confidence / 2
    weaker = derive_belief(belief.term, truth, belief.time, "doubt", (belief,), now)
    return replace(weaker, intervals=belief.intervals, is_input=belief.is_input)
