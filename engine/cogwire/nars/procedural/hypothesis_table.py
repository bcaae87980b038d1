"""Hypotheses `<(precondition &/ operation) =/> outcome>`, with their evidence and their indexes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from cogwire.nars.logic.belief import INPUT, LISTING_PRECISION, SUMMARY, Belief
from cogwire.nars.narsese.terms import VARIABLE, Term, get_components, is_operation
from cogwire.nars.narsese.truth import MAX_CONFIDENCE, Truth
from cogwire.nars.procedural.event_history import split_conjunction

MAX_LEARNED_HYPOTHESES = 4000  # bounds memory and the time of planning
MAX_INPUT_HYPOTHESES = 50_000  # pinned ones count only if memory has an explicit capacity
MIN_STREAK_PROBABILITY = 1e-3  # a less probable run of equal results means that the environment has changed
MIN_INTERVAL_LEARNING_RATE = 0.25  # lets a learned interval follow drift


def compute_evidence_weight(confidence: float) -> float:
    return confidence / (1 - min(confidence, 0.999999))


def compute_truth(positive: float, total: float) -> Truth:
    return Truth(min(positive / total, 1.0) if total else 0.5, min(total / (total + 1), MAX_CONFIDENCE))


@dataclass(slots=True, eq=False)
class Hypothesis:
    term: Term
    intervals: tuple[int, ...] = ()
    created: int = 0
    updated: int = 0
    input_positive: float = 0.0
    input_negative: float = 0.0
    positive: float = 0.0  # observed evidence
    negative: float = 0.0
    observation_count: int = 0
    streak: int = 0  # the latest consecutive successes or, if negative, failures
    is_indirect: bool = False  # the outcome needed a further operation, so it is no step of a plan
    is_discovered: bool = False  # by exploration, so no path to its precondition was demonstrated
    is_pinned: bool = False  # it holds eternal input
    steps: tuple[Term, ...] = field(init=False)
    outcome: Term = field(init=False)

    def __post_init__(self) -> None:
        self.steps, self.outcome = get_components(self.term.args[0], "&/"), self.term.args[1]

    @property
    def is_input(self) -> bool:
        return self.input_positive + self.input_negative > 0

    @property
    def evidence(self) -> tuple[float, float]:
        """The positive and the total weight."""
        positive = self.input_positive + self.positive
        return positive, positive + self.input_negative + self.negative

    @property
    def truth(self) -> Truth:
        return compute_truth(*self.evidence)

    @property
    def is_reliable(self) -> bool:
        return not self.is_indirect and self.truth.frequency > 0.5

    @property
    def cue(self) -> Term:
        """The last event among the steps, or the last operation if there is no event."""
        last = next((step for step in reversed(self.steps) if not is_operation(step)), self.steps[-1])
        return split_conjunction(last)[-1]

    def get_interval(self, step_index: int) -> int:
        """Return the cycles from a step to the next, or 0 if they are unknown."""
        return self.intervals[step_index] if step_index < len(self.intervals) else 0

    def add_success(self, frequency: float, weight: float, times: Sequence[int], now: int) -> None:
        """Add an observed outcome. `times` are the occurrence times of the steps and of the outcome."""
        if not self.is_input and len(times) == len(self.steps) + 1:
            rate = max(weight / (self.positive + weight) if weight else 1.0, MIN_INTERVAL_LEARNING_RATE)
            new = [max(later - earlier, 0) for earlier, later in pairwise(times)]
            old = self.intervals if len(self.intervals) == len(new) else new
            self.intervals = tuple(round(a + (b - a) * rate) for a, b in zip(old, new, strict=True))
        self.positive += frequency * weight
        self.negative += (1 - frequency) * weight
        self.negative = self._extend_streak(max(self.streak, 0) + 1, self.positive, self.negative, now)

    def add_failure(self, weight: float, now: int) -> None:
        self.negative += weight
        self.positive = self._extend_streak(min(self.streak, 0) - 1, self.negative, self.positive, now)

    def _extend_streak(self, streak: int, supporting: float, opposing: float, now: int) -> float:
        """Count an observation. Return the `opposing` evidence, halved if chance cannot explain `streak`."""
        self.observation_count, self.streak, self.updated = self.observation_count + 1, streak, now
        length = abs(streak)
        earlier = max(supporting - length, 0.0) + 1
        has_changed = length > 2 and (earlier / (earlier + opposing + 1)) ** length < MIN_STREAK_PROBABILITY
        return max(opposing / 2, min(opposing, 1.0)) if has_changed else opposing

    def to_belief(self) -> Belief:
        return Belief(
            self.term,
            *self.truth,
            created=self.updated,
            rule=SUMMARY if self.observation_count else INPUT,
            intervals=self.intervals,
            observation_count=max(self.observation_count, 1),
            first_input_time=self.created,
            is_input=not self.observation_count,
            is_eternalized=not self.is_input,
        )


class EventIndex:
    """Indexes hypotheses by one of their events, for lookup by any term that may unify with it."""

    def __init__(self) -> None:
        self._exact: dict[Term, list[Hypothesis]] = {}
        self._ground: dict[Term | None, list[Hypothesis]] = {}
        self._general: dict[Term | None, list[Hypothesis]] = {}

    def add_hypothesis(self, event: Term, hypothesis: Hypothesis) -> None:
        if not event.variables:
            self._exact.setdefault(event, []).append(hypothesis)
        table = self._general if event.variables else self._ground
        table.setdefault(_get_predicate(event), []).append(hypothesis)

    def find_candidates(self, pattern: Term) -> list[Hypothesis]:
        predicate, tables = _get_predicate(pattern), (self._ground, self._general)
        if not pattern.variables:
            matches = [*self._exact.get(pattern, ()), *self._general.get(None, ())]
            return matches + self._general.get(predicate, []) if predicate else matches
        if predicate is None or pattern.op == VARIABLE:
            return [hypothesis for table in tables for group in table.values() for hypothesis in group]
        groups = self._ground.get(predicate), self._general.get(predicate), self._general.get(None)
        return [hypothesis for group in groups for hypothesis in group or ()]


def _get_predicate(event: Term) -> Term | None:
    return event.args[1] if event.op == "-->" and not event.args[1].variables else None


class HypothesisTable:
    def __init__(self) -> None:
        self.retains_pinned = True
        self.capacity = MAX_LEARNED_HYPOTHESES
        self.set_hypotheses([])

    def __iter__(self) -> Iterator[Hypothesis]:
        return iter(self.by_term.values())

    def set_hypotheses(self, hypotheses: list[Hypothesis]) -> None:
        self.by_term: dict[Term, Hypothesis] = {}
        self.by_outcome, self.by_cue = EventIndex(), EventIndex()
        for hypothesis in hypotheses:
            self._add_hypothesis(hypothesis)

    def get_or_create(self, term: Term, now: int) -> Hypothesis:
        return self.by_term.get(term) or self._add_hypothesis(Hypothesis(term, created=now, updated=now))

    def _add_hypothesis(self, hypothesis: Hypothesis) -> Hypothesis:
        self.by_term[hypothesis.term] = hypothesis
        for outcome in split_conjunction(hypothesis.outcome):
            self.by_outcome.add_hypothesis(outcome, hypothesis)
        self.by_cue.add_hypothesis(hypothesis.cue, hypothesis)
        return hypothesis

    def restore_belief(self, belief: Belief, now: int) -> None:
        """Add a listed `=/>` belief. It may share evidence with its hypothesis, so the stronger stays."""
        hypothesis, weight = self.get_or_create(belief.term, now), compute_evidence_weight(belief.confidence)
        if belief.confidence > hypothesis.truth.confidence + LISTING_PRECISION:
            hypothesis.input_positive = belief.frequency * weight
            hypothesis.input_negative = (1 - belief.frequency) * weight
            hypothesis.positive = hypothesis.negative = 0.0
            hypothesis.intervals, hypothesis.is_pinned = belief.intervals, True
        self.enforce_capacity()

    def enforce_capacity(self) -> None:
        """If the table is full, retain the input hypotheses and the better confirmed half of the others."""
        if len(self.by_term) <= self.capacity:
            return
        pinned = {row for row in self if row.is_pinned and self.retains_pinned}
        inputs = [*pinned, *[h for h in self if h.is_input and h not in pinned][-MAX_INPUT_HYPOTHESES:]]
        learned = sorted((row for row in self if not row.is_input), key=attrgetter("positive", "updated"))
        retained = {*inputs, *learned[-MAX_LEARNED_HYPOTHESES // 2 :]}
        self.set_hypotheses([row for row in self if row in retained])
        self.capacity = len(self.by_term) + max(MAX_LEARNED_HYPOTHESES, len(inputs)) // 2
