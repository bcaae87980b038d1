"""Forward chaining: derives conclusions from one task and the beliefs that the rules pair it with."""

from collections.abc import Iterator
from itertools import islice

from cogwire.nars.control.induction_examples import iter_part_beliefs
from cogwire.nars.control.task_queue import Task
from cogwire.nars.logic.belief import Belief
from cogwire.nars.logic.inference import Premises, apply_rule, build_conclusion, compute_truth, to_premise
from cogwire.nars.logic.rule_table import Figure, Rule, load_rule_table
from cogwire.nars.logic.unification import Bindings, fill_pattern, match_pattern
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.memory.event_buffer import EventBuffer
from cogwire.nars.narsese.sentence import GOAL, JUDGEMENT
from cogwire.nars.narsese.term_limits import compute_step_cost
from cogwire.nars.narsese.terms import CONDITIONALS, VARIABLE, Term

MAX_STEPS_PER_TASK = 20_000  # only very large terms come near it
RESTATEMENT_PRIORITY_FACTOR = 0.9  # below 1, so that a chain of restatements ends
COMPOSITION_RULES = frozenset(
    {"intersection", "union", "difference", "conjunction", "disjunction", "parallel", "sequence"}
)


def compute_task_priority(parent: Task, conclusion: Belief) -> float:
    """Return the priority of `conclusion`, which was derived from `parent`, as a task of its own."""
    if conclusion.is_input:
        return parent.priority * RESTATEMENT_PRIORITY_FACTOR
    is_induced_rule = conclusion.term.op in CONDITIONALS and conclusion.is_eternalized
    if is_induced_rule or conclusion.rule in COMPOSITION_RULES:
        return 0.0
    return parent.priority * conclusion.confidence * min(1.0, parent.belief.term.size / conclusion.term.size)


class Derivation:
    """The conclusions of one task, and the steps of work that they took."""

    def __init__(self, task: Task, memory: Memory, event_buffer: EventBuffer, now: int) -> None:
        self.task, self.belief, self.memory, self.now = task, task.belief, memory, now
        self.settings = memory.settings
        self.conclusions: list[Belief] = []
        self._step_cost = compute_step_cost(self.belief.term)
        self.step_count = 2 * self._step_cost
        table = load_rule_table()
        for figure in table.get_figures(self.belief.term.op, self.belief.punctuation):
            self._match_figure(figure)
        for rule in table.variadic_rules.values():
            self._apply_variadic(rule)
        is_observation = self.belief.time is not None and not self.belief.premises
        if is_observation and self.belief.punctuation == JUDGEMENT and not task.is_recurring:
            self._apply_event_rules(event_buffer)

    def _apply_event_rules(self, event_buffer: EventBuffer) -> None:
        for other in event_buffer.list_preceding(self.belief, self.settings.event_window):
            earlier, later = sorted((other, self.belief), key=lambda event: event.time or 0)
            for rule in load_rule_table().event_rules if earlier.term.op not in CONDITIONALS else ():
                if (later.term.op in CONDITIONALS) == bool(rule.premises[1].args):
                    self._apply_rule(rule, (earlier, later))

    def _apply_variadic(self, rule: Rule) -> None:
        belief = self.belief
        if "backward" in rule.options or rule.variadic is None:
            return
        if rule.variadic.name == "generalize":
            is_induced = belief.rule == rule.name and belief.term.op == "==>"
            if belief.time is None and belief.punctuation == JUDGEMENT and (belief.is_input or is_induced):
                for part in iter_part_beliefs(self.memory, belief.term):
                    self._apply_rule(rule, (belief, part))
        elif rule.variadic.name == "inner_image" and belief.rule == rule.name:
            return
        elif belief.is_input or "input" not in rule.options:
            self._apply_rule(rule, (belief,))

    def _apply_rule(self, rule: Rule, premises: Premises) -> None:
        for conclusion in apply_rule(rule, premises, self.settings, self.now, premises[0].term, {}):
            self.step_count += 3 * compute_step_cost(conclusion.term)
            if conclusion.confidence >= self.settings.min_confidence:
                self.conclusions.append(conclusion)
            if self.step_count > MAX_STEPS_PER_TASK:
                break

    def _match_figure(self, figure: Figure) -> None:
        belief, memory, index, kinds = self.belief, self.memory, figure.task_index, figure.bindable_kinds
        needs_goal = figure.rules[0].has_goal_premise and index == 1
        other = figure.premises[1 - index] if len(figure.premises) == 2 else None
        if other and not (memory.goal_table.concepts if needs_goal else memory.may_match(other)):
            return
        for task_bindings in match_pattern(figure.premises[index], to_premise(belief.term, index), {}, kinds):
            if self.step_count > MAX_STEPS_PER_TASK:
                break
            if other is None:
                self._apply_figure(figure, (belief,), task_bindings)
                continue
            self.step_count += self._step_cost
            partner_count = 0
            for partner in self._iter_partners(fill_pattern(other, task_bindings), needs_goal):
                self.step_count += compute_step_cost(partner.term) - 1
                matches = match_pattern(other, to_premise(partner.term, 1 - index), task_bindings, kinds)
                for bindings in matches:
                    self._apply_figure(figure, (partner, belief) if index else (belief, partner), bindings)
                partner_count += bool(matches)
                if partner_count >= self.settings.partners:
                    break

    def _iter_partners(self, pattern: Term, needs_goal: bool) -> Iterator[Belief]:
        memory, time, limit = self.memory, self.belief.time, 2 * self.settings.partners
        if pattern.op == VARIABLE:
            return
        if needs_goal:
            concepts = memory.goal_table.find_concepts(pattern, limit)
        elif pattern.variables or pattern.op in CONDITIONALS:
            concepts = memory.find_concepts(pattern, limit, limit)
        else:
            concepts = [concept] if (concept := memory.get_concept(pattern)) else []
        self.step_count += len(concepts) // 2
        for concept in concepts:
            if concept.term is self.belief.term and not needs_goal and self.belief.punctuation != GOAL:
                continue
            if eternal := concept.input_belief or concept.best_belief:
                may_be_eternalized = time is None or eternal.term.op in CONDITIONALS
                if not eternal.is_eternalized or (may_be_eternalized and not self.task.is_recurring):
                    yield eternal
            for event in (concept.event, concept.prediction):
                if event and self._can_pair_with(event):
                    yield event
        if memory.source and not needs_goal and not pattern.variables:
            yield from islice(memory.source.find_beliefs(pattern), limit)

    def _can_pair_with(self, event: Belief) -> bool:
        belief = self.belief
        distance = abs((event.time or 0) - (self.now if belief.time is None else belief.time))
        if distance > self.settings.event_window:
            return False
        if belief.time is None:  # the eternalized form of an event must not pair with events as well
            return not belief.is_eternalized and belief.punctuation != GOAL and event.is_input
        has_conditional = event.term.op in CONDITIONALS or belief.term.op in CONDITIONALS
        return not event.is_eternalized and (
            has_conditional or (event.is_input and not self.task.is_recurring)
        )

    def _apply_figure(self, figure: Figure, premises: Premises, bindings: Bindings) -> None:
        a, b = premises[0], premises[-1]
        is_input = a.is_input and b.is_input
        # Weak rules take no weak conclusions or mere compositions as premises; backward chaining allows that.
        allows_weak_rules = is_input or all(
            p.is_input or (p.confidence >= 0.5 and p.rule not in COMPOSITION_RULES) for p in premises
        )
        max_size = max(self.settings.max_complexity, a.term.size, b.term.size)
        for rule in figure.rules:
            if "input" in rule.options and (not is_input or (self.task.is_recurring and len(premises) > 1)):
                continue
            undoes_composition = a.rule in COMPOSITION_RULES and rule.name in ("component", "decomposition")
            if undoes_composition or not (rule.is_strong or allows_weak_rules):
                continue
            truth = compute_truth(rule, premises, self.settings)
            if truth and truth[1] >= self.settings.min_confidence:
                self.step_count += 3 * max(compute_step_cost(a.term), compute_step_cost(b.term))
                conclusion = build_conclusion(rule, premises, bindings, truth, self.now)
                if conclusion and (conclusion.term.size <= max_size or (is_input and rule.allows_rule_reuse)):
                    self.conclusions.append(conclusion)
