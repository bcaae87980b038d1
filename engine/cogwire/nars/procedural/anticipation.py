"""Hypothesis testing: a hypothesis whose steps have occurred anticipates its outcome."""

from collections.abc import Container
from dataclasses import dataclass

from cogwire.nars.logic.unification import apply_bindings, unify_terms
from cogwire.nars.narsese.terms import FREE, Term, is_operation
from cogwire.nars.procedural.event_history import Chain, EventHistory, ObservedEvent, split_conjunction
from cogwire.nars.procedural.hypothesis_table import Hypothesis, HypothesisTable, compute_evidence_weight

GRACE_CYCLES = 10  # that an outcome may be late by, beyond twice its usual delay
MAX_TESTS_PER_EVENT = 64  # bounds the cost of an input
FAILURE_WEIGHT = 0.81  # equal to that of an observed success


@dataclass(slots=True)
class Anticipation:
    missing: tuple[Term, ...]
    step_times: tuple[int, ...]
    confidence: float
    deadline: int


class AnticipationTracker:
    def __init__(self, hypotheses: HypothesisTable, history: EventHistory) -> None:
        self.hypotheses, self.history = hypotheses, history
        self.pending: dict[Term, Anticipation] = {}  # by the hypothesis's term

    def anticipate_outcomes(self, last: ObservedEvent) -> None:
        """Anticipate the outcome of each hypothesis whose steps the event or operation `last` completes."""
        history, is_action = self.history, is_operation(last.term)
        cues = [*history.list_current_events(), last] if is_action else [last]
        rows = dict.fromkeys(row for cue in cues for row in self.hypotheses.by_cue.find_candidates(cue.term))
        untested = [h for h in rows if h.term not in self.pending and is_operation(h.steps[-1]) == is_action]
        for hypothesis in untested[-MAX_TESTS_PER_EVENT:]:
            parts = split_conjunction(hypothesis.steps[-1])
            unifiers = [unifier for part in parts for unifier in unify_terms(part, last.term, {}, FREE)]
            for bindings, events in history.match_sequence(hypothesis.steps, unifiers[0]) if unifiers else ():
                if any(event is last for event in events) and (not is_action or self._is_current(events)):
                    self._add_anticipation(hypothesis, apply_bindings(hypothesis.outcome, bindings), events)
                    break

    def _is_current(self, events: Chain) -> bool:
        """Return whether the precondition in `events` still held when the final operations began."""
        precondition = [event for event in events if not is_operation(event.term)]
        return not precondition or any(map(self.history.is_current, precondition))

    def _add_anticipation(self, hypothesis: Hypothesis, outcome: Term, events: Chain) -> None:
        delay = hypothesis.get_interval(len(hypothesis.steps) - 1)
        timeout = 2 * delay + GRACE_CYCLES if delay else self.history.episode_gap
        deadline = (self.history.time or 0) + timeout
        times, confidence = tuple(event.time for event in events), min(event.confidence for event in events)
        self.pending[hypothesis.term] = Anticipation(split_conjunction(outcome), times, confidence, deadline)

    def test_instance(self, term: Term, rule: Hypothesis, events: Chain, now: int) -> None:
        """Test the instance of `rule` that was acted on after `events`, so it can become an exception."""
        instance = self.hypotheses.get_or_create(term, now)
        if term not in self.pending:
            if not instance.intervals and len(instance.steps) == len(rule.steps):
                instance.intervals = rule.intervals
            self._add_anticipation(instance, instance.outcome, (*events, self.history.events[-1]))

    def confirm_outcomes(self, event: ObservedEvent, now: int) -> list[Term]:
        """Add positive evidence to the hypotheses whose outcome `event` completes, and return their terms."""
        for expected in self.pending.values():
            expected.missing = tuple(p for p in expected.missing if not unify_terms(p, event.term, {}, FREE))
        confirmed = [term for term, expected in self.pending.items() if not expected.missing]
        for term in confirmed:
            expected = self.pending.pop(term)
            weight, times = expected.confidence * event.confidence, (*expected.step_times, event.time)
            self.hypotheses.get_or_create(term, now).add_success(event.frequency, weight, times, now)
        return confirmed

    def expire_anticipations(self, now: int, first_confidence: float, achieved: Container[Term]) -> None:
        """Count overdue outcomes as negative evidence. A first failure counts less: it may be unreported.

        An outcome in `achieved` may simply still hold, as an open door does not open again.
        """
        for term in [term for term, expected in self.pending.items() if expected.deadline <= now]:
            has_failed = any(outcome not in achieved for outcome in self.pending.pop(term).missing)
            if has_failed and first_confidence and (hypothesis := self.hypotheses.by_term.get(term)):
                is_first = hypothesis.streak >= 0 and hypothesis.observation_count <= 1
                weight = compute_evidence_weight(first_confidence) if is_first else FAILURE_WEIGHT
                hypothesis.add_failure(min(weight, FAILURE_WEIGHT), now)
