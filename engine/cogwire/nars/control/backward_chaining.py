"""Backward chaining: a tabled best-first search from a question to the beliefs that answer it.

Each sub-question is asked once and passes its answers to all its subscribers. Steps that cannot beat the best
answer so far are pruned. The search only proposes premises; conclusions come from the same `apply_rule` as
in forward chaining. It changes nothing in memory.
"""

import heapq
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from cogwire.nars.control.induction_examples import list_similar_examples, merge_equal_variables
from cogwire.nars.logic import unification
from cogwire.nars.logic.belief import Belief, merge_beliefs, revise_belief
from cogwire.nars.logic.inference import apply_rule
from cogwire.nars.logic.rule_table import BackwardPlan, Rule, load_rule_table
from cogwire.nars.logic.stamp import are_independent
from cogwire.nars.logic.unification import Bindings, fill_pattern, freeze_variables, match_pattern, to_query
from cogwire.nars.memory.belief_retrieval import BeliefRetriever
from cogwire.nars.memory.belief_source import BeliefFinder
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.term_limits import compute_step_cost
from cogwire.nars.narsese.terms import INDEPENDENT, QUERY, Term, atoms, list_variables
from cogwire.nars.narsese.truth import MAX_CONFIDENCE, RELIANCE, compute_projection

MIN_SEARCH_WEIGHT = 0.03  # ends a branch after about two weak inferences; deductions never lower the weight
MIN_DIRECT_WEIGHT = 0.55  # lighter branches get little work once there is an answer
HIGH_BRANCHING_THRESHOLD = 32  # lookup results; such a chain may be narrower from its other end
UNSEEN_ROLE_PENALTY = 2 / 3  # scales an answer's rank for each atom in a role that it never had in input
REOPENING_FACTOR = 1.5  # a sub-question that is reached with this much more weight is expanded again
MAX_SIZE_GROWTH = 48  # a sub-question has at most twice the size of the question, plus this

Subscriber = Callable[[Belief], None]


class SearchPriority(NamedTuple):
    tiebreaker: float = 1.0
    weight: float = 1.0
    """The product of the search weights of the branch's rules. It orders the search."""
    bound: float = 1.0
    """The maximum confidence that the branch could give the question."""

    def scale_by(self, tiebreaker: float, weight: float, bound: float) -> "SearchPriority":
        return SearchPriority(self.tiebreaker * tiebreaker, self.weight * weight, self.bound * bound)


@dataclass(eq=False)
class Node:
    """A sub-question."""

    term: Term
    parent: "Node | None"
    priority: SearchPriority
    answers: dict[tuple[Term, bool, bool], Belief] = field(default_factory=dict)
    """The best answer for each term, by whether it is eternal and whether it is mixed."""
    subscribers: list[Subscriber] = field(default_factory=list)
    confidence: float = 0.0
    """That of its best answer, unless it has query variables."""


class RuleApplication(NamedTuple):
    """One match of a rule's conclusion with a sub-question."""

    node: Node
    plan: BackwardPlan
    bindings: Bindings
    priority: SearchPriority


class BackwardChainer:
    def __init__(
        self, memory: Memory, finders: list[BeliefFinder], term: Term, time: int | None, now: int
    ) -> None:
        self.memory, self.time, self.now = memory, time, now
        self.table = load_rule_table()
        self.root = Node(term, None, SearchPriority())
        self.nodes: dict[Term, Node] = {}
        self.derived: list[Belief] = []
        self.best_answer: Belief | None = None
        self.step_count = 0
        self._is_exhaustive = False
        self._support: dict[Term, set[Term]] = {}
        self._retriever = BeliefRetriever(memory, finders, time)
        self._mixed: set[Belief] = set()
        """Beliefs that rest on input that was revised with conclusions. They are kept beside those that rest
        on the input alone, since their wider stamps may overlap with the next premise."""
        self._budget = 0
        self._pruning_bound = 0.0
        self._agenda: list[tuple[float, float, int, float, Callable[[], None]]] = []
        self._deliveries: deque[tuple[Subscriber, Belief]] = deque()
        self._serials = count()

    def search_answers(self, budget: int, is_exhaustive: bool = False) -> float:
        """Search for `budget` steps, and return the weight of the best remaining branch, or 0.

        If `is_exhaustive`, also search for answers that cannot be the best.
        """
        self._budget, self._is_exhaustive = budget, is_exhaustive
        self._open_node(self.root)
        while self._deliveries or self._agenda:
            if self._deliveries and self.step_count < 2 * budget:
                subscriber, belief = self._deliveries.popleft()
                subscriber(belief)
            elif self.step_count >= budget or (self.step_count >= budget // 3 and self._can_stop_early()):
                return 1.0 if self._deliveries else -self._agenda[0][0]
            else:
                *_, bound, run_step = heapq.heappop(self._agenda)
                if bound > self._pruning_bound:
                    run_step()
        return 0.0

    def _can_stop_early(self) -> bool:
        return bool(self.best_answer) and not self._is_exhaustive and -self._agenda[0][0] < MIN_DIRECT_WEIGHT

    def rank_answer(self, belief: Belief) -> tuple[float, ...]:
        """Return the key of the choice rule: confidence, or expectation if the question has query variables.
        Ties go to the smallest term, then to the one with the most derivations, then to the most active."""
        score, is_event = self._project_confidence(belief), belief.time is not None
        if not self.root.term.variables & QUERY:
            return float(f"{score:.12g}"), is_event
        penalty = UNSEEN_ROLE_PENALTY ** self._retriever.count_unseen_roles(belief.term)
        score *= (2 * belief.frequency - 1) * penalty
        activity = sum(self.memory.get_priority(atom, self.now) for atom in atoms(belief.term))
        support = len(self._support.get(belief.term, ()))
        return float(f"{score:.12g}"), is_event, -belief.term.size, support, round(activity, 2)

    def list_answers(self) -> list[Belief]:
        """Return the answers so far, the best first."""
        return sorted(self.root.answers.values(), key=self.rank_answer, reverse=True)

    def _project_confidence(self, belief: Belief) -> float:
        if belief.time is None or self.time is None:
            return belief.confidence
        half_life = self.memory.settings.event_half_life
        return belief.confidence * compute_projection(belief.time - self.time, half_life)

    def _push_step(self, priority: SearchPriority, step: Callable[[], None]) -> None:
        tiebreaker, weight, bound = priority
        if weight >= MIN_SEARCH_WEIGHT and bound > self._pruning_bound:
            heapq.heappush(self._agenda, (-round(weight, 2), -tiebreaker, -next(self._serials), bound, step))

    def _open_node(self, node: Node) -> None:
        self.nodes[node.term] = node
        for belief in self._retrieve_beliefs(node.term):
            if self._is_answer(node, belief.term):
                self._add_answer(node, belief, is_stored=True)
            elif belief.term.variables & INDEPENDENT and node.term.op in terms.CONDITIONALS:
                self._derive_answers(node, self.table.variadic_rules["instance"], {}, belief)
        self._schedule_plans(node)

    def _is_answer(self, node: Node, term: Term) -> bool:
        """As in the rules, `==>` and `<=>` in a sub-question also match their temporal variants."""
        op = node.term.op
        if node is not self.root and term.op != op == unification.ATEMPORAL_OPS.get(term.op) != "&&":
            term = terms.compound(op, term.args)
        return unification.is_answer(node.term, term)

    def _schedule_plans(self, node: Node) -> None:
        for weight, plans in self.table.get_plans(node.term.op):
            priority = node.priority.scale_by(weight, weight, 1.0)
            self._push_step(priority, partial(self._expand_node, node, plans, priority))

    def _retrieve_beliefs(self, pattern: Term) -> list[Belief]:
        beliefs = self._retriever.get_candidates(pattern, self._budget // 8)
        self.step_count += compute_step_cost(pattern) + sum(compute_step_cost(b.term) for b in beliefs) // 2
        return beliefs

    def _ask_question(self, term: Term, parent: Node, priority: SearchPriority, callback: Subscriber) -> None:
        if term.op == terms.VARIABLE or term.size > 2 * self.root.term.size + MAX_SIZE_GROWTH:
            return
        if term.op in terms.COPULAS and term.args[0] is term.args[1] and not term.variables:
            return
        term = terms.normalize_term(term)
        node = self.nodes.get(term)
        self.step_count += compute_step_cost(term)
        if node is None:
            self._open_node(node := Node(term, parent, priority))
        elif (
            priority.weight > REOPENING_FACTOR * node.priority.weight
            or node.priority.bound <= self._pruning_bound < priority.bound
        ):
            node.priority = SearchPriority(*map(max, node.priority, priority))
            self._schedule_plans(node)
        node.subscribers.append(callback)
        self._deliveries.extend((callback, belief) for belief in node.answers.values())

    def _add_answer(self, node: Node, belief: Belief, is_stored: bool = False) -> None:
        mixed = self._mixed
        is_mixed = self._retriever.is_mixed(belief) if is_stored else not mixed.isdisjoint(belief.premises)
        if is_mixed:
            mixed.add(belief)
        is_root = node is self.root
        key = belief.term, belief.time is None, is_mixed and not is_root
        old = node.answers.get(key)
        if is_root and not is_stored and belief.frequency > 0.5 and belief.rule == "deduction":
            self._support.setdefault(belief.term, set()).add(belief.premises[0].term)
        if old is not None:
            if is_root and belief.time is None and not is_stored and are_independent(old, belief):
                self.derived.append(belief)
                belief = revise_belief(old, belief, self.now)
            elif self._project_confidence(belief) <= self._project_confidence(old) * (1 + 1e-9):
                if is_root and self.best_answer:
                    self.best_answer = max(self.best_answer, old, key=self.rank_answer)
                return
        node.answers[key] = belief
        if not is_stored:
            self.derived.append(belief)
        if not node.term.variables & QUERY and not key[2]:
            node.confidence = max(node.confidence, self._project_confidence(belief))
        if is_root:
            answers = node.answers.values() if self.best_answer in (old, None) else (self.best_answer, belief)
            self.best_answer = max(filter(None, answers), key=self.rank_answer)
            self._pruning_bound = 0.0 if self._is_exhaustive else self.rank_answer(self.best_answer)[0]
        self._deliveries.extend((subscriber, belief) for subscriber in node.subscribers)

    def _derive_answers(self, node: Node, rule: Rule, bindings: Bindings, *premises: Belief) -> None:
        self.step_count += 3 * max(compute_step_cost(premise.term) for premise in premises)
        for belief in apply_rule(rule, premises, self.memory.settings, self.now, node.term, bindings):
            if self._is_answer(node, belief.term):
                self._add_answer(node, belief)

    def _get_max_confidence(self, rule: Rule) -> float:
        if not rule.is_strong:
            return 1 / (1 + self.memory.settings.horizon)
        return 1.0 if rule.is_restatement else RELIANCE if rule.is_structural else MAX_CONFIDENCE

    def _is_open_ended(self, node: Node) -> bool:
        """A question with query variables raises its sub-questions even if none can beat its answer."""
        return node is self.root and bool(node.term.variables & QUERY)

    def _expand_node(self, node: Node, plans: list[BackwardPlan], priority: SearchPriority) -> None:
        question = freeze_variables(node.term) if node.term.variables else node.term
        self.step_count += len(plans) * compute_step_cost(question) // 4
        for plan in plans:
            rule = plan.rule
            bound = self._get_max_confidence(rule)
            is_dominated = priority.bound * bound <= self._pruning_bound or bound <= node.confidence
            if is_dominated and not self._is_open_ended(node):
                continue
            if rule.variadic:
                self._apply_variadic(node, rule, priority.scale_by(1, 1, bound))
            elif self._retriever.can_start(plan):
                matches = match_pattern(rule.conclusion, question, {}, QUERY)
                if plan.is_determined and len(rule.premises) > 1 and len(matches) > 1:
                    matches = [min(matches, key=partial(_rank_generality, rule.premises[0]))]
                for bindings in matches:
                    self._find_first_premise(RuleApplication(node, plan, bindings, priority))

    def _apply_variadic(self, node: Node, rule: Rule, priority: SearchPriority) -> None:
        assert rule.variadic
        term = node.term
        if rule.variadic.name == "generalize":
            self._induce_rules(node, rule, priority)
        elif rule.variadic.name == "cases":
            if node is self.root and term.op == "==>" and term.variables & ~terms.DEPENDENT == INDEPENDENT:
                self._collect_cases(node, rule, priority)
        elif rule.is_restatement or node is self.root or not term.variables:
            for premise in rule.variadic.build_premises(term):
                self._ask_question(premise, node, priority, partial(self._derive_answers, node, rule, {}))

    def _collect_cases(self, node: Node, rule: Rule, priority: SearchPriority) -> None:
        """Test a general rule: find cases of its condition, and ask whether its consequent holds of each."""
        condition, consequent = to_query(node.term).args
        priority = priority._replace(bound=1.0)  # each case adds evidence, however much there is

        def ask_consequent(case: Belief) -> None:
            for bindings in unification.unify_terms(condition, case.term, {}, QUERY)[:1]:
                term = unification.apply_bindings(consequent, bindings)
                self._ask_question(term, node, priority, partial(self._derive_answers, node, rule, {}, case))

        self._ask_question(condition, node, priority, ask_consequent)

    def _induce_rules(self, node: Node, rule: Rule, priority: SearchPriority) -> None:
        """Induce rules from the input relations that are similar to the question, and apply each."""
        induced: dict[Term, Belief] = {}
        for general, parts in list_similar_examples(self.memory, node.term):
            for part in parts:
                self.step_count += 6
                conclusions = apply_rule(rule, (general, part), self.memory.settings, self.now, node.term, {})
                general = next(conclusions, general)
            if general.term.op == "==>":
                self.derived.append(general)
                induced[general.term] = merge_beliefs(induced.get(general.term), general, self.now)
        self.derived += (belief for belief in induced.values() if belief.rule != rule.name)
        plan = self.table.detachment
        for general in induced.values():
            # Even a rule that cannot win is applied, since it may break a tie between two answers.
            instance = merge_equal_variables(general, node.term, self.now)
            unpruned = priority._replace(bound=node.priority.bound / general.confidence)
            for bindings in match_pattern(plan.rule.conclusion, freeze_variables(node.term), {}, QUERY):
                self._match_first_premise(RuleApplication(node, plan, bindings, unpruned), instance)

    def _find_first_premise(self, application: RuleApplication) -> None:
        node, plan, bindings, priority = application
        prefix, name = plan.rule.introduction[:1], plan.rule.introduction[1:]
        if prefix and not bindings.pop(terms.create_variable("%" + name)).name.startswith(prefix):
            return  # where the question has such a variable, the premises may have any term
        pattern = fill_pattern(plan.rule.premises[plan.first_index], bindings)
        if plan.is_determined:
            priority = priority.scale_by(1, 1, self._get_max_confidence(plan.rule))
            subscriber = partial(self._match_first_premise, application)
            self._ask_question(to_query(pattern), node, priority, subscriber)
        elif pattern.variables & QUERY or atoms(pattern):
            self._match_first_premise(application, *self._retrieve_beliefs(pattern), is_stored=True)

    def _match_first_premise(
        self, application: RuleApplication, *beliefs: Belief, is_stored: bool = False
    ) -> None:
        """For each of `beliefs` that matches the first premise, derive answers or ask for the second."""
        node, plan, initial, _ = application
        rule, premise = plan.rule, plan.rule.premises[plan.first_index]
        kinds = rule.bindable_kinds | QUERY
        matches = [(b, match) for b in beliefs for match in match_pattern(premise, b.term, initial, kinds)]
        if not matches:
            return
        selectivity = max(1, sum(belief.is_input for belief, _ in matches)) ** -0.25 if is_stored else 1.0
        for index, (belief, bindings) in enumerate(matches):
            if len(rule.premises) == 1:
                keys = list_variables(premise)
                retained = {k: term for k, term in initial.items() if not (term.variables and k in keys)}
                self._derive_answers(node, rule, retained, belief)
                continue
            confidence = self._project_confidence(belief)
            bound = min(self._get_max_confidence(rule), confidence * MAX_CONFIDENCE)
            if bound <= node.confidence:
                continue
            # A stored strong conclusion is a shortcut, but a stored weak one is one more weak inference.
            weight = 1.0 if not is_stored or belief.is_input else 0.5 if confidence > 0.5 else 0.2
            weight *= 1.0 if selectivity > HIGH_BRANCHING_THRESHOLD**-0.25 else 0.4
            reliability = min(1.0, confidence / 0.9) ** 0.5 if is_stored else 1.0
            priority = application.priority.scale_by(0.99 * selectivity * weight * reliability, weight, bound)
            step = partial(self._ask_second_premise, RuleApplication(node, plan, bindings, priority), belief)
            is_pruned = priority.bound <= self._pruning_bound
            if is_pruned and index < 2 and belief.is_input and self._is_open_ended(node):
                step()
            else:
                self._push_step(priority, step)

    def _ask_second_premise(self, application: RuleApplication, first: Belief) -> None:
        node, plan, bindings, priority = application

        def derive_answers(second: Belief) -> None:
            premises = (second, first) if plan.first_index else (first, second)
            self._derive_answers(node, plan.rule, {}, *premises)

        question = to_query(fill_pattern(plan.rule.premises[1 - plan.first_index], bindings))
        self._ask_question(question, node, priority, derive_answers)


def _rank_generality(pattern: Term, bindings: Bindings) -> tuple[int, int]:
    term = fill_pattern(pattern, bindings)
    return sum(bool(v.variables & (QUERY | terms.META)) for v in list_variables(term)), -len(atoms(term))
