"""Goal regression: from a goal, through subgoals, to a hypothesis whose precondition holds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from heapq import heappop, heappush
from itertools import count, takewhile
from math import prod

from cogwire.nars.logic.belief import Belief
from cogwire.nars.logic.unification import Bindings, apply_bindings, unify_terms
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.sentence import GOAL
from cogwire.nars.narsese.term_limits import find_limit_violation
from cogwire.nars.narsese.terms import FREE, INDEPENDENT, VARIABLE, Term, is_operation, normalize_term
from cogwire.nars.narsese.truth import Truth
from cogwire.nars.procedural.event_history import Chain, EventHistory, Match, split_conjunction
from cogwire.nars.procedural.hypothesis_table import Hypothesis, HypothesisTable, compute_truth
from cogwire.nars.procedural.temporal_induction import MAX_TERM_SIZE, create_implication, has_shared_subject

# These bound the time of a decision.
MAX_HYPOTHESES_PER_SEARCH = 3000
MAX_HYPOTHESES_PER_GENERAL_SEARCH = 300  # it branches far more
MAX_RESTATED_GOALS = 32
MAX_RISK_LOOKAHEAD_DEPTH = 4  # predictions from an operation to a negative goal
MAX_RISK_COUNT = 64
MAX_ACHIEVED_EVENTS = 64
MAX_USES_PER_ATTEMPT = 2  # of a learned hypothesis; prevents cycles


class Fallback(Enum):
    """What a search may use. Each level is tried only if those before it find nothing."""

    EXACT = auto()  # input hypotheses, and learned ones without variables
    OTHER_START = auto()  # the first step of a demonstration, in a situation that it was not shown in
    FORMER_SUCCESS = auto()  # the path to where the goal used to be reached, to explore from there
    GENERAL = auto()  # learned hypotheses with variables


@dataclass(slots=True)
class Decision:
    """The next operations of a plan. With none, the goal is expected to occur without action."""

    goal: Belief
    hypothesis: Hypothesis
    instance: Term  # the hypothesis with its variables bound
    precondition: Chain
    operations: tuple[Term, ...]
    step_index: int  # of the first of `operations` in the hypothesis
    desire: Truth


Node = Belief | Decision  # of the search: a subgoal or a solution


@dataclass(slots=True)
class PlanAttempt:
    """The plans followed in this episode since a goal was last reached. If they fail, exploration follows."""

    use_counts: dict[Term, int] = field(default_factory=dict)  # by hypothesis
    achieved: list[Term] = field(default_factory=list)  # the events since the first use
    is_generalized: bool = False  # it began with a hypothesis that has variables
    is_stuck: bool = False

    def record_use(self, hypothesis: Term) -> None:
        self.is_generalized |= not self.use_counts and bool(hypothesis.variables)
        self.use_counts[hypothesis] = self.use_counts.get(hypothesis, 0) + 1
        if len(self.use_counts) > MAX_HYPOTHESES_PER_SEARCH:
            del self.use_counts[next(iter(self.use_counts))]

    def record_event(self, event: Term) -> None:
        if event not in self.achieved and len(self.achieved) < MAX_ACHIEVED_EVENTS:
            self.achieved.append(event)

    def allows_fallback(self, level: Fallback) -> bool:
        if level is Fallback.GENERAL and self.use_counts and not self.is_generalized:
            return False
        return level is Fallback.EXACT or not self.is_stuck

    def allows_hypothesis(self, hypothesis: Hypothesis) -> bool:
        is_repeat = self.is_stuck and hypothesis.outcome in self.achieved
        return not is_repeat and self.use_counts.get(hypothesis.term, 0) < MAX_USES_PER_ATTEMPT


@dataclass
class Planner:
    """Best-first search by the desire that deduction gives each subgoal. It returns only a first step."""

    hypotheses: HypothesisTable
    history: EventHistory
    negative_goals: Mapping[Term, float]
    attempt: PlanAttempt | None  # None if the reasoner cannot explore
    derive_subgoals: Callable[[Term], list[Belief]]

    def __post_init__(self) -> None:
        self._derive_subgoals = cache(self.derive_subgoals)
        self._find_producers = self.hypotheses.by_outcome.find_candidates
        self._has_learned_candidate = False
        self.unmet_preconditions: list[Term] = []  # of input hypotheses; those without a producer first

    def find_decision(self, goal: Belief, threshold: float) -> Decision | None:
        for level in Fallback:
            if self.attempt.allows_fallback(level) if self.attempt else level is not Fallback.FORMER_SUCCESS:
                if decision := self._search_best_first(goal, threshold, level):
                    return decision
                if not self._has_learned_candidate:
                    break
        unmet = dict.fromkeys(self.unmet_preconditions)
        self.unmet_preconditions = sorted(unmet, key=lambda term: bool(self._find_producers(term)))
        return None

    def _search_best_first(self, goal: Belief, threshold: float, level: Fallback) -> Decision | None:
        is_general, serial, visited = level is Fallback.GENERAL, count(), set()
        budget = MAX_HYPOTHESES_PER_GENERAL_SEARCH if is_general else MAX_HYPOTHESES_PER_SEARCH
        queue: list[tuple[float, int, Node]] = [(-1.0, next(serial), goal)]
        while queue:
            _, _, node = heappop(queue)
            if isinstance(node, Decision):
                # A subgoal is desired as confidently as its goal: depth ranks plans and excludes none.
                node.desire = Truth(node.desire[0], node.desire[1] * goal.confidence / node.goal.confidence)
                if node.desire.expectation > threshold:
                    return node
            elif node.term not in visited and budget:
                visited.add(node.term)
                producers = self._find_producers(node.term)[:budget]
                budget -= len(producers)
                children = [child for row in producers for child in self._expand_goal(node, row, level)]
                for child in children or self._restate_goal(node):
                    frequency, confidence = child.desire if isinstance(child, Decision) else child.truth
                    if frequency > 0.5 and confidence:
                        heappush(queue, (confidence * (0.5 - frequency), next(serial), child))
        return None

    def _restate_goal(self, goal: Belief) -> Iterator[Belief]:
        """Yield the subgoals that satisfy `goal` by declarative knowledge, and do not hold already."""
        if self._derive_subgoals.cache_info().currsize >= MAX_RESTATED_GOALS:
            return
        for subgoal in self._derive_subgoals(goal.term):
            term, occurrences = subgoal.term, self.history.find_occurrences(subgoal.term, {})
            is_satisfied = any(self.history.is_current(event) for _, event in occurrences)
            if not is_satisfied and term not in self.negative_goals:
                truth = goal.frequency * subgoal.frequency, goal.confidence * subgoal.confidence
                yield _create_subgoal(term, *truth, goal, *subgoal.premises[1:])

    def _expand_goal(self, goal: Belief, hypothesis: Hypothesis, level: Fallback) -> Iterator[Node]:
        """Yield the decisions and subgoals by which `hypothesis` may reach `goal`."""
        is_learned, steps = not hypothesis.is_input, hypothesis.steps
        self._has_learned_candidate |= is_learned
        is_general = is_learned and hypothesis.term.variables
        if hypothesis.is_indirect or (is_general and level is not Fallback.GENERAL):
            return
        if is_learned and self.attempt and not self.attempt.allows_hypothesis(hypothesis):
            return
        truth = hypothesis.truth
        if level is Fallback.FORMER_SUCCESS and goal.rule != "subgoal" and hypothesis.positive:
            truth = Truth(1.0, truth.confidence)
        allows_other_start = is_learned and level in (Fallback.OTHER_START, Fallback.FORMER_SUCCESS)
        for bindings in _unify_outcome(hypothesis, goal.term):
            index, matches = self._measure_progress(steps, bindings)
            if index == len(steps) or is_operation(steps[index]):
                for match in matches:
                    yield from self._iter_decisions(goal, hypothesis, index, match)
                continue
            for bound, _ in matches:
                yield from self._iter_subgoals(goal, hypothesis, truth, apply_bindings(steps[index], bound))
            if allows_other_start and self._can_start_anywhere(hypothesis):
                latest = self.history.list_current_events()[-1:]
                yield from self._iter_decisions(goal, hypothesis, 1, (bindings, latest))

    def _measure_progress(self, steps: tuple[Term, ...], bindings: Bindings) -> tuple[int, list[Match]]:
        """Return how many `steps` have occurred, and their matches. An operation needs a current one."""
        prefixes = self.history.match_prefixes(steps, bindings)
        for length in range(len(prefixes) - 1, 0, -1):
            matches = prefixes[length]
            if length == len(steps) and is_operation(steps[-1]):
                continue  # it may be repeated; the caller decides whether to wait for its outcome
            if length == len(steps) or is_operation(steps[length]) or is_operation(steps[length - 1]):
                size = len(split_conjunction(steps[length - 1]))
                matches = [match for match in matches if any(map(self.history.is_current, match[1][-size:]))]
            if matches:
                return length, matches
        return 0, prefixes[0]

    def _can_start_anywhere(self, hypothesis: Hypothesis) -> bool:
        """Return whether the precondition of `hypothesis` may be merely where a demonstration began."""
        steps = hypothesis.steps
        if len(steps) < 2 or not is_operation(steps[1]) or (self.attempt and len(self.attempt.achieved) > 2):
            return False
        if hypothesis.is_discovered or has_shared_subject(steps[1], steps[0]):
            return False
        producers = (row for row in self._find_producers(steps[0]) if not row.term.variables)
        is_reachable = any(is_operation(row.steps[-1]) and row.is_reliable for row in producers)
        return not is_reachable and bool(self.attempt or has_shared_subject(steps[1], hypothesis.outcome))

    def _iter_subgoals(self, goal: Belief, rule: Hypothesis, truth: Truth, step: Term) -> Iterator[Belief]:
        desire = goal.frequency * truth.frequency, goal.confidence * truth.confidence * truth.frequency
        for part in split_conjunction(step):
            if step is not part and self.history.find_occurrences(part, {}):
                continue
            if part.op != VARIABLE and part.size <= MAX_TERM_SIZE and part not in self.negative_goals:
                if rule.is_input:
                    self.unmet_preconditions.append(normalize_term(part))
                yield _create_subgoal(normalize_term(part), *desire, goal, rule.to_belief())

    def _iter_decisions(self, goal: Belief, rule: Hypothesis, index: int, match: Match) -> Iterator[Decision]:
        """Yield the decision to continue `rule` at step `index`, if it is executable."""
        bindings, events = match
        remaining = [apply_bindings(step, bindings) for step in rule.steps[index:]]
        operations = tuple(takewhile(is_operation, remaining))
        unbound = INDEPENDENT if rule.is_input else FREE  # input may leave a variable for the result
        if any(operation.variables & unbound or find_limit_violation(operation) for operation in operations):
            return
        if not operations:  # waiting is an option only while the outcome of an input prediction is due
            elapsed = (self.history.time or 0) - events[-1].time
            delay = rule.get_interval(len(rule.steps) - 1)
            if not (rule.is_input and 0 < elapsed <= delay):
                return
        instance, truth, observed = rule.term, rule.truth, [event.term for event in events]
        if instance.variables or (index == 1 and observed != [*split_conjunction(rule.steps[0])]):
            instance = create_implication(observed + remaining, apply_bindings(rule.outcome, bindings))
            truth = self._estimate_instance_truth(rule, instance, remaining[-1] if remaining else None)
        event_frequency = prod(event.frequency for event in events)
        frequency = goal.frequency * truth.frequency * event_frequency
        confidence = goal.confidence * truth.confidence * truth.frequency * event_frequency
        confidence *= min((event.confidence for event in events), default=1.0)
        if self.negative_goals and operations:
            frequency *= 1 - self._estimate_risk(operations[0])
        yield Decision(goal, rule, instance, events, operations, index, Truth(frequency, confidence))

    def _estimate_instance_truth(self, rule: Hypothesis, instance: Term, last_step: Term | None) -> Truth:
        """Correct the truth of `rule` by the evidence on `instance`, or else on its last step and outcome."""
        if instance in self.hypotheses.by_term:
            cases = [self.hypotheses.by_term[instance]]
        else:
            similar = () if rule.is_input else self._find_producers(instance.args[1])
            cases = [row for row in similar if row.steps[-1] is last_step and not row.term.variables]
        positive, total = rule.evidence
        if cases and total:
            weight = min(1.0, (rule.input_positive + rule.input_negative + 1) / total)
            positive = positive * weight + sum(case.evidence[0] for case in cases)
            total = total * weight + sum(case.evidence[1] for case in cases)
        return compute_truth(positive, total)

    def _estimate_risk(self, operation: Term) -> float:
        """Return the highest probability, times its weight, that `operation` now causes a negative goal."""
        max_risk, risks = 0.0, [(term, weight, 0) for term, weight in self.negative_goals.items()]
        for term, weight, depth in risks:
            for hypothesis in self._find_producers(term)[:MAX_HYPOTHESES_PER_SEARCH]:
                risk, (*before, last) = weight * hypothesis.truth.frequency, hypothesis.steps
                if hypothesis.is_indirect or risk <= max_risk:
                    continue
                for bindings in _unify_outcome(hypothesis, term):
                    if is_operation(last):
                        unifiers = unify_terms(last, operation, bindings, FREE)
                        if any(self._is_satisfied(before, unifier) for unifier in unifiers):
                            max_risk = max(max_risk, risk)
                    elif not before and depth < MAX_RISK_LOOKAHEAD_DEPTH and len(risks) < MAX_RISK_COUNT:
                        risks.append((normalize_term(apply_bindings(last, bindings)), risk, depth + 1))
        return max_risk

    def _is_satisfied(self, steps: list[Term], bindings: Bindings) -> bool:
        matches = self.history.match_sequence(steps, bindings)
        return any(not events or any(map(self.history.is_current, events)) for _, events in matches)


def _create_subgoal(term: Term, frequency: float, confidence: float, *premises: Belief) -> Belief:
    goal = premises[0]
    return Belief(term, frequency, confidence, goal.time, (), goal.created, "subgoal", GOAL, (), premises)


def _unify_outcome(hypothesis: Hypothesis, goal: Term) -> list[Bindings]:
    """Return the unifiers of `goal` with the outcome. The goal's variables are standardized apart."""
    if goal.variables:
        names = {old: terms.create_variable(f"#{old.name[1:]}'") for old in terms.list_variables(goal)}
        goal = terms.rename_variables(goal, names)
    parts = split_conjunction(hypothesis.outcome)
    return [bindings for part in parts for bindings in unify_terms(part, goal, {}, FREE)]
