"""Selects every operation that a reasoner executes.

A goal is executed if it is an operation; otherwise it goes to the planner, and then to the reinforcement
learner. An unlabelled scene goes to perception.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from random import Random
from typing import TYPE_CHECKING, Any

from cogwire.nars.control.condition_solver import ConditionSolver
from cogwire.nars.decision.model_beliefs import ModelBeliefs
from cogwire.nars.logic.belief import Belief
from cogwire.nars.logic.temporal_order import DURATION_CYCLES
from cogwire.nars.logic.unification import unify_terms
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.sentence import GOAL
from cogwire.nars.narsese.terms import CONJUNCTIONS, FREE, INDEPENDENT, Term, is_operation
from cogwire.nars.procedural.event_history import split_conjunction, to_affirmative
from cogwire.nars.procedural.hypothesis_learner import HypothesisLearner
from cogwire.nars.procedural.planner import Decision, PlanAttempt, Planner
from cogwire.nars.reinforcement.hyperparameters import Hyperparameters
from cogwire.nars.reinforcement.learner import ModelBasedLearner
from cogwire.nars.reinforcement.transition_model import State
from cogwire.nars.reports import Execution
from cogwire.nars.settings import DEFAULT_EXPLORATION, Settings, parse_operations

if TYPE_CHECKING:  # it imports NumPy
    from cogwire.nars.perception.perception_channel import PerceptionChannel

MAX_GOAL_COUNT = 16  # of each kind; bounds the time of a decision
MAX_PRECONDITION_QUERIES = 6  # backward searches in one decision
RL_OVERRIDE_TRIAL_COUNT = 20  # after this many, the learner overrides a plan below MIN_PLAN_FREQUENCY
MIN_PLAN_FREQUENCY = 0.9


class ActionSelector:
    """The inference cycle passes in events and goals, and executes the operations that are returned."""

    def __init__(self, settings: Settings, random: Random, solver: ConditionSolver) -> None:
        self.random, self._solver = random, solver
        self.rl_learner = ModelBasedLearner(random, Hyperparameters())
        self.hypothesis_learner = learner = HypothesisLearner(self.rl_learner)
        self._history, self._hypotheses = learner.history, learner.hypotheses
        self._anticipations, self._model_beliefs = learner.anticipations, ModelBeliefs(self.rl_learner)
        self._unreported: list[str] = []  # its own operations, which will come back as events
        self.due_cycle: int | None = None  # when `run_due_work` next has work
        self.active_goals: dict[Term, Belief] = {}  # planned for again after new events
        self.positive_goals: dict[Term, float] = {}  # given since the last operation
        self.negative_goals: dict[Term, float] = {}  # these last until they are withdrawn
        self.queued: list[tuple[int, Execution]] = []  # the later operations of a sequence, with their times
        self.replan_time: int | None = None
        self.positive_goal_time: int | None = None
        self.last_goal_text, self.last_action_time = "", 0
        self.has_waited = False  # for the effect of the last operation
        self.attempt = PlanAttempt()
        self.settings = settings

    @property
    def settings(self) -> Settings:
        return self._settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._settings, self._hypotheses.retains_pinned = settings, settings.capacity is None
        scale = settings.exploration / DEFAULT_EXPLORATION
        self.rl_learner.set_actions(parse_operations(settings.operations), scale)

    def observe_event(self, event: Belief, now: int) -> None:
        """Learn from an input event, or from an operation that was just executed."""
        if now != self._history.time:
            self._advance_time(now)
        if is_operation(event.term):
            if (name := _get_operator_name(event.term)) in self._unreported:
                self._unreported.remove(name)
            elif event.frequency > 0.5:
                self._record_operation(event.term, now, is_own=False)
            return
        term, frequency = to_affirmative(event.term, event.frequency)
        for part in term.args if term.op in CONJUNCTIONS else (term,):
            if self.rl_learner.actions:
                self.rl_learner.observe_event(part, event.time or 0)
            self.hypothesis_learner.observe_event(part, frequency, event, now)
            if self.attempt.use_counts:
                self.attempt.record_event(part)
            if self.active_goals:
                self._remove_reached_goals(part)
        if self._hypotheses.by_term:
            self._schedule_replanning(now)

    def _remove_reached_goals(self, event: Term) -> None:
        for reached in [goal for goal in self.active_goals if unify_terms(goal, event, {}, FREE)]:
            del self.active_goals[reached]
            self.attempt = PlanAttempt()

    def observe_inferred_event(self, event: Belief, now: int) -> None:
        """Let an event that follows from input satisfy preconditions and goals."""
        if self._hypotheses.by_term and self.hypothesis_learner.add_inferred(event, now):
            if event.frequency > 0.5 and event.confidence > 0.5:
                self._remove_reached_goals(event.term)
            self._schedule_replanning(now)

    def add_implication(self, belief: Belief, now: int) -> None:
        """Add a `=/>` statement that is input, or follows from input."""
        if not belief.premises:
            self._advance_time(now)
        self.hypothesis_learner.add_implication(belief, now)
        self._schedule_replanning(now)

    def restore_belief(self, belief: Belief, now: int) -> None:
        """Add a `=/>` statement from a listing of memory."""
        self._hypotheses.restore_belief(belief, now)
        steps = terms.get_components(belief.term.args[0], "&/")
        self.hypothesis_learner.is_instructed |= any(map(is_operation, steps))
        self._schedule_replanning(now)

    def _advance_time(self, now: int) -> None:
        self._unreported.clear()
        if self.hypothesis_learner.advance_time(now):
            self.rl_learner.new_events, self.has_waited, self.attempt = {}, True, PlanAttempt()
            self.active_goals = {term: goal for term, goal in self.active_goals.items() if goal.time is None}

    def _schedule_replanning(self, now: int) -> None:
        """The goal that was just acted on waits longer: it may be given again after the new events."""
        if self.active_goals:
            has_other_goal = any(term.text != self.last_goal_text for term in self.active_goals)
            self.replan_time = now + (1 if has_other_goal else DURATION_CYCLES)
        self.update_due_cycle()

    def _record_operation(self, operation: Term, now: int, is_own: bool, is_planned: bool = False) -> None:
        if (learner := self.rl_learner).actions:
            if learner.is_trial_open or not is_own or not learner.state:
                learner.observe_state()
            learner.begin_trial(operation, now)
        self.hypothesis_learner.observe_operation(operation, now, is_own, is_planned)
        self.has_waited, self.positive_goals = False, {}
        if is_own:
            self._unreported.append(_get_operator_name(operation))
        if self._hypotheses.by_term:
            self.update_due_cycle()

    def select_for_goal(self, goal: Belief, now: int) -> Sequence[Execution]:
        term, weight, threshold = goal.term, 2 * goal.frequency - 1, self._settings.decision_threshold
        if is_operation(term) and goal.expectation > threshold:
            execution = Execution(term, goal, expectation=goal.expectation)
            return () if term.variables & INDEPENDENT else (execution,)
        if now != self._history.time:
            self._advance_time(now)
        if term.op == "--":
            term, weight = term.args[0], -weight
        self._set_goal_weight(term, weight, now)
        if not weight or 0.5 + abs(weight) * goal.confidence / 2 <= threshold:
            return ()
        if self._hypotheses.by_term or goal.time is None:
            target = goal
            if goal.frequency < 0.5:
                negation = to_affirmative(goal.term, goal.frequency)
                target = Belief(*negation, goal.confidence, goal.time, created=now, punctuation=GOAL)
            _insert_bounded(self.active_goals, target.term, target)
            self.replan_time = None
            executions = self._select_by_planner(target, now)
            self.update_due_cycle()
            if executions is not None:
                return executions
        positive_time = self.positive_goal_time
        if weight < 0 and positive_time is not None and now - positive_time <= self._history.episode_gap:
            return ()  # the next positive goal triggers the decision, which takes this one into account
        return self._select_by_rl(goal, term, now) if self.rl_learner.actions and not goal.premises else ()

    def _set_goal_weight(self, term: Term, weight: float, now: int) -> None:
        if self.negative_goals.pop(term, None) and weight >= 0:
            self.active_goals.pop(terms.negate_term(term), None)
        if weight > 0:
            self.positive_goal_time = now
            _insert_bounded(self.positive_goals, term, weight)
            return
        self.active_goals.pop(term, None)
        self.positive_goals.pop(term, None)
        if weight:
            _insert_bounded(self.negative_goals, term, -weight)

    def _select_by_planner(self, goal: Belief, now: int) -> Sequence[Execution] | None:
        """Return None if no hypothesis is good enough, and no execution if the best one is in progress."""
        if self.queued:
            return ()
        learner, history, threshold = self.rl_learner, self._history, self._settings.decision_threshold
        attempt = self.attempt if learner.actions and learner.exploration.scale else None
        derive_subgoals = partial(self._solver.derive_subgoals, now=now)
        planner = Planner(self._hypotheses, history, self.negative_goals, attempt, derive_subgoals)
        decision = planner.find_decision(goal, threshold)
        if decision is None:
            unmet = planner.unmet_preconditions[:MAX_PRECONDITION_QUERIES]
            inferred = [belief for term in unmet for belief in self._solver.find_holding(term, now)[:2]]
            if sum(self.hypothesis_learner.add_inferred(belief, now) for belief in inferred):
                decision = planner.find_decision(goal, threshold)
        if decision is None or (attempt and self._should_prefer_rl(decision, goal)):
            self.attempt.is_stuck = True
            return None
        is_pending = decision.instance in self._anticipations.pending
        if not decision.operations or (is_pending and history.count_at_last_event < history.operation_count):
            return ()
        if learner.actions:
            self._observe_rl_state()
        return self._queue_operations(decision, goal, now)

    def _should_prefer_rl(self, decision: Decision, goal: Belief) -> bool:
        visit_count = self.rl_learner.state.visit_count if self.rl_learner.state else 0
        return (
            decision.desire.frequency < MIN_PLAN_FREQUENCY * goal.frequency
            and min(decision.hypothesis.observation_count, visit_count) >= RL_OVERRIDE_TRIAL_COUNT
            and self.rl_learner.goal_sets[-1].success_count > 0
        )

    def _queue_operations(self, decision: Decision, goal: Belief, now: int) -> Sequence[Execution]:
        """Queue the operations of `decision`, and return those that are due now."""
        hypothesis, events, time, precondition = decision.hypothesis, decision.precondition, now, None
        if events:
            term, last = terms.compound("&/", [event.term for event in events]), events[-1]
            precondition = Belief(term, last.frequency, last.confidence, last.time, created=last.time)
        for index, operation in enumerate(decision.operations, decision.step_index):
            if index > decision.step_index and hypothesis.get_interval(index - 1) >= DURATION_CYCLES:
                time += hypothesis.get_interval(index - 1)
            reasons = decision.goal, hypothesis.to_belief(), precondition, decision.desire.expectation
            self.queued.append((time, Execution(operation, *reasons, policy="planner")))
        self.last_goal_text, self.last_action_time = goal.term.text, now
        self.attempt.record_use(hypothesis.term)
        executions = self._pop_due_executions(now)
        if decision.instance is not hypothesis.term and not self.queued:
            self._anticipations.test_instance(decision.instance, hypothesis, events, now)
        return executions

    def _pop_due_executions(self, now: int) -> list[Execution]:
        executions = []
        while self.queued and self.queued[0][0] <= now:
            executions.append(self.queued.pop(0)[1])
            self._record_operation(executions[-1].operation, now, is_own=True, is_planned=True)
        return executions

    def _observe_rl_state(self) -> State:
        weights = self.positive_goals
        if self.negative_goals:
            weights = weights | {term: -weight for term, weight in self.negative_goals.items()}
        if weights:
            self.rl_learner.set_goals(weights)
        return self.rl_learner.observe_state()

    def _select_by_rl(self, goal: Belief, term: Term, now: int) -> Sequence[Execution]:
        learner = self.rl_learner
        if learner.is_trial_open and not learner.new_events:
            if term.text != self.last_goal_text and now - self.last_action_time < DURATION_CYCLES:
                return ()  # a further goal for the observation that was just acted on
            if not self.has_waited and learner.state and learner.state.observation:
                self.has_waited = True
                return ()
        state = self._observe_rl_state()
        action, is_exploratory = learner.select_action(state)
        if not is_exploratory and (reasons := self._model_beliefs.explain_action(state, action, term, now)):
            execution = Execution(action, goal, *reasons, reasons[0].expectation, policy="reinforcement")
        elif learner.exploration.scale:
            execution = Execution(action, goal, explored=True, policy="reinforcement")
        else:
            return ()
        self.last_goal_text, self.last_action_time = term.text, now
        self._record_operation(action, now, is_own=True)
        return (execution,)

    def select_by_perception(
        self, channel: "PerceptionChannel", on_recognized: Callable[[Belief], None], now: int
    ) -> Sequence[Execution]:
        """Return a fixation, or else the operations for the label that `channel` recognizes in its scene."""
        if fixation := channel.select_fixation(now):
            return (fixation,)
        if not (event := channel.recognize_label()):
            return ()
        on_recognized(event)
        self.observe_inferred_event(event, now)
        return channel.select_operations(event, now)

    def run_due_work(self, now: int) -> Sequence[Execution]:
        """Expire anticipations, continue a sequence and replan. It advances or clears `due_cycle`."""
        confidence = self._settings.anticipation_confidence
        self._anticipations.expire_anticipations(now, confidence, self.attempt.achieved)
        if self.queued and self.queued[0][0] <= now:
            self._history.time = now  # waiting within a sequence does not end the episode
        executions: Sequence[Execution] = self._pop_due_executions(now)
        if self.replan_time is not None and self.replan_time <= now:
            self.replan_time = None
            for goal in reversed(self.active_goals.values()):
                executions = executions or self._select_by_planner(goal, now) or ()
        self.update_due_cycle()
        return executions

    def update_due_cycle(self) -> None:
        times = [anticipation.deadline for anticipation in self._anticipations.pending.values()]
        times += [time for time, _ in self.queued[:1]]
        self.due_cycle = min(times if self.replan_time is None else [*times, self.replan_time], default=None)

    def find_beliefs(self, pattern: Term | None) -> Iterator[Belief]:
        """Yield the hypotheses that may match `pattern`, or all. For untested input, memory has the match."""
        if pattern and pattern.op != "=/>":
            return
        table, sides = self._hypotheses, pattern.args if pattern else (None, None)
        premise, outcome = (side if side and not side.variables else None for side in sides)
        rows = table.by_outcome.find_candidates(split_conjunction(pattern.args[1])[0]) if pattern else table
        stored = (row.to_belief() for row in rows if row.observation_count or (not pattern and row.is_input))
        counted = self._model_beliefs.iter_beliefs(outcome, self._history.time or 0)
        for belief in chain(stored, (belief for belief in counted if belief.term not in table.by_term)):
            if premise is None or belief.term.variables or belief.term.args[0] is premise:
                yield belief


def _get_operator_name(operation: Term) -> str:
    return operation.name or operation.args[1].name


def _insert_bounded(goals: dict[Term, Any], term: Term, value: object) -> None:
    goals[term] = value
    if len(goals) > MAX_GOAL_COUNT:
        del goals[next(iter(goals))]
