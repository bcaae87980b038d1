"""Feeds events and operations to temporal induction and anticipation."""

from collections.abc import Container, Sequence
from itertools import pairwise
from math import prod
from typing import Protocol

from cogwire.nars.logic.belief import Belief
from cogwire.nars.narsese.terms import Term, is_operation, normalize_term, statement
from cogwire.nars.procedural import temporal_induction as induction
from cogwire.nars.procedural.anticipation import AnticipationTracker
from cogwire.nars.procedural.event_history import Chain, EventHistory, ObservedEvent, to_affirmative
from cogwire.nars.procedural.hypothesis_table import HypothesisTable, compute_evidence_weight

MAX_DELAY_GAPS = 4  # episode gaps from a demonstrated operation to its first outcome
# A token bucket, of one token an event, bounds the cost of a stream without operations.
MAX_INDUCTION_TOKENS = 500.0
MIN_RESUME_TOKENS = 16  # so that induction sees runs of consecutive events
EVENTS_PER_TOKEN = 64
CYCLES_PER_TOKEN = 100


class Explorer(Protocol):
    """The policy that acts when no plan applies."""

    @property
    def goal_weights(self) -> Container[Term]: ...

    @property
    def last_trial(self) -> tuple[Sequence[Term], Term] | None:
        """The latest operation, after the events that preceded it."""


class HypothesisLearner:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer, self.history, self.hypotheses = explorer, EventHistory(), HypothesisTable()
        self.anticipations = AnticipationTracker(self.hypotheses, self.history)
        self.is_own_operation = False  # the reasoner selected the latest operation of this episode
        self.is_planned_operation = False  # the latest operation came from a plan
        self.is_instructed = False  # input or a demonstration has shown what an operation does
        self.demonstration: list[ObservedEvent] = []  # the history up to an operation that has no outcome yet
        self.last_plan_outcome: ObservedEvent | None = None  # in this episode
        self.induction_tokens, self.is_throttled = MAX_INDUCTION_TOKENS, False

    def advance_time(self, now: int) -> bool:
        """Record that input arrived at `now`, and return whether it starts a new episode."""
        if is_new_episode := self.history.advance_time(now):
            self.is_own_operation, self.last_plan_outcome = False, None
        return is_new_episode

    def observe_event(self, term: Term, frequency: float, belief: Belief, now: int) -> None:
        history, is_own = self.history, self.is_own_operation
        event = history.add_event(term, frequency, belief.confidence, belief.time or 0)
        credited = self.anticipations.confirm_outcomes(event, now) if self.anticipations.pending else []
        if not is_own and not self._acquire_token(event):
            return
        # What exploration finds becomes a hypothesis only to repair a plan, or to be generalized.
        if not is_own or (self._is_missing_step if self.is_instructed else self._is_generalizable)(term):
            before, earlier, self.demonstration = list(history.events)[:-1], self.demonstration, []
            if not before and earlier and now - earlier[-1].time <= MAX_DELAY_GAPS * history.episode_gap:
                before = earlier
            self._induce_rules(before, event, credited, now)
            if is_own and self.last_plan_outcome and not self.is_planned_operation:
                self._repair_plan(self.last_plan_outcome, before, now)
        if self.hypotheses.by_term and (self.is_instructed or not is_own or self.is_planned_operation):
            if self.is_planned_operation:
                self.last_plan_outcome = event
            self.anticipations.anticipate_outcomes(event)

    def _induce_rules(self, before: Chain, outcome: ObservedEvent, credited: list[Term], now: int) -> None:
        """Add evidence to each hypothesis that `outcome` supports, unless it is already `credited`."""
        is_own = self.is_own_operation
        for chain, is_indirect in induction.iter_causes(before, outcome.time, is_own):
            specific = induction.create_implication([event.term for event in chain], outcome.term)
            if specific.size > induction.MAX_TERM_SIZE:
                continue
            weight = min(event.confidence for event in chain) * outcome.confidence
            weight *= prod(event.frequency for event in chain) / (2 if is_indirect else 1)
            # Of its own operations, only the effects of arguments are generalized.
            is_specific = is_indirect or (is_own and not chain[-1].term.args)
            for term in (specific, None if is_specific else induction.generalize_hypothesis(specific)):
                if term and term not in credited:
                    credited.append(term)
                    row = self.hypotheses.get_or_create(term, now)
                    row.is_discovered |= is_own and not row.observation_count
                    row.is_indirect = is_indirect and (row.is_indirect or not row.evidence[1])
                    row.add_success(outcome.frequency, weight, [e.time for e in (*chain, outcome)], now)
        self.hypotheses.enforce_capacity()

    def _repair_plan(self, plan_outcome: ObservedEvent, before: Chain, now: int) -> None:
        """Hypothesize that the precondition of a discovery can be reached directly from `plan_outcome`.

        The exploration in between may have been unnecessary, but the plan before it may not have been.
        """
        for operation, event in reversed(list(pairwise(before))):
            if is_operation(operation.term) and not is_operation(event.term):
                if event.operation_count > plan_outcome.operation_count and self._is_missing_step(event.term):
                    self._induce_rules([plan_outcome, operation], event, [], now)
                return

    def _acquire_token(self, event: ObservedEvent) -> bool:
        """Return whether induction may run on `event`. An episode with an operation needs no token."""
        events = self.history.events
        if events[0].operation_count < event.operation_count or is_operation(events[0].term):
            return True
        idle_tokens = max(event.time - events[-2].time, 0) / CYCLES_PER_TOKEN if len(events) > 1 else 1
        tokens = min(self.induction_tokens + 1 / EVENTS_PER_TOKEN + idle_tokens, MAX_INDUCTION_TOKENS)
        self.is_throttled = tokens < (MIN_RESUME_TOKENS if self.is_throttled else 1)
        self.induction_tokens = tokens if self.is_throttled else tokens - 1
        return not self.is_throttled

    def _is_missing_step(self, event: Term) -> bool:
        """Return whether `event` is a goal, or a discovery's precondition that nothing reliably produces."""
        if event in self._explorer.goal_weights:
            return True
        consumers = self.hypotheses.by_cue.find_candidates(event)
        producers = self.hypotheses.by_outcome.find_candidates(event)
        is_needed = any(row.cue is event and row.is_discovered and row.is_reliable for row in consumers)
        return is_needed and not any(row.is_reliable and not row.term.variables for row in producers)

    def _is_generalizable(self, event: Term) -> bool:
        """Return whether `event`, or for a goal its precondition, is about the last operation's arguments."""
        if not (trial := self._explorer.last_trial) or not trial[1].args:
            return False
        related = (event, *trial[0]) if event in self._explorer.goal_weights else (event,)
        return any(induction.has_shared_subject(trial[1], term) for term in related)

    def add_inferred(self, event: Belief, now: int) -> bool:
        """Let `event` satisfy preconditions if it is recent and probable, and return whether it is."""
        (term, frequency), time = to_affirmative(event.term, event.frequency), event.time or 0
        is_usable = frequency > 0.5 and term.op != "&/" and not is_operation(term)
        if is_usable := is_usable and 0 <= now - time <= self.history.episode_gap:
            self.history.add_inferred(term, frequency, event.confidence, time)
        return is_usable

    def observe_operation(self, operation: Term, now: int, is_own: bool, is_planned: bool) -> None:
        """Exploration tests no hypothesis, since an operation also fails if its effect already holds."""
        self.history.add_operation(operation, now)
        self.is_own_operation, self.is_planned_operation = is_own, is_planned
        if not is_own:
            self.is_instructed, self.demonstration = True, list(self.history.events)
        if self.hypotheses.by_term and (is_planned or not is_own):
            self.anticipations.anticipate_outcomes(self.history.events[-1])

    def add_implication(self, belief: Belief, now: int) -> None:
        """Add a `=/>` statement. A false one is also a hypothesis for the negation of its outcome."""
        (premise, outcome), weight = belief.term.args, compute_evidence_weight(belief.confidence)
        outcomes = dict([(outcome, belief.frequency), to_affirmative(outcome, belief.frequency)])
        for term, frequency in outcomes.items():
            hypothesis = self.hypotheses.get_or_create(normalize_term(statement(premise, "=/>", term)), now)
            if belief.premises:  # it may be derived repeatedly from the same evidence
                if hypothesis.input_positive + hypothesis.input_negative >= weight:
                    continue
                hypothesis.input_positive = hypothesis.input_negative = 0.0
            hypothesis.input_positive += frequency * weight
            hypothesis.input_negative += (1 - frequency) * weight
            hypothesis.intervals, hypothesis.is_indirect = belief.intervals or hypothesis.intervals, False
            hypothesis.is_pinned |= not belief.premises and belief.time is None
            self.is_instructed = self.is_instructed or any(map(is_operation, hypothesis.steps))
        self.hypotheses.enforce_capacity()
