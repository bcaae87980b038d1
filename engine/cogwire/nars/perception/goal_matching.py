"""Derives desires for operations from the goals and a recognized label.

The goal `(<$x --> [seen]> &/ <({SELF} * $x) --> ^press>)!` calls for its operation when the label matches one
of its conditions and the others are believed. The goal `<({SELF} * $x) --> ^look>!` allows every fixation.
"""

from collections.abc import Iterator
from functools import lru_cache

from cogwire.nars.control.condition_solver import ConditionSolver
from cogwire.nars.logic.belief import Belief, derive_belief
from cogwire.nars.logic.unification import apply_bindings, unify_terms
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.narsese.terms import FREE, Term, get_components, is_operation
from cogwire.nars.narsese.truth import compute_abduction, compute_analogy, compute_projection


def _iter_active_goals(memory: Memory, now: int) -> Iterator[Belief]:
    """Yield the input goals that, projected to `now`, are above the decision threshold."""
    half_life = memory.settings.event_half_life
    for concept in memory.goal_table.concepts.values():
        for goal in (concept.event, concept.input_belief):
            if goal and goal.is_input:
                projection = 1.0 if goal.time is None else compute_projection(now - goal.time, half_life)
                if 0.5 + (goal.expectation - 0.5) * projection > memory.settings.decision_threshold:
                    yield goal
                    break


def find_general_goal(memory: Memory, operation: Term, now: int) -> Belief | None:
    """Return an active goal with variables of which `operation` is an instance."""
    goals = (g for g in _iter_active_goals(memory, now) if g.term.variables and g.term.op == operation.op)
    return next((goal for goal in goals if unify_terms(goal.term, operation, {}, FREE)), None)


def derive_desires(memory: Memory, event: Belief, now: int) -> list[Belief]:
    """Return the desire for each operation that a goal calls for when `event` holds."""
    desires: dict[Term, Belief] = {}
    solver, horizon = ConditionSolver(memory), memory.settings.horizon
    for goal in _iter_active_goals(memory, now):
        for pattern, *conditions in _match_label(goal.term, event.term):
            if solution := solver.bind_operation(pattern, conditions, now):
                (operation, answers), subgoal = solution, goal
                for answer in answers:
                    truth = compute_analogy(*subgoal.truth, *answer.truth, horizon)
                    subgoal = derive_belief(goal.term, truth, None, "subgoal", (subgoal, answer), now)
                truth = compute_abduction(*subgoal.truth, *event.truth, horizon)
                desire = derive_belief(operation, truth, now, "subgoal", (subgoal, event), now)
                desires.setdefault(operation, desire)
    return list(desires.values())


@lru_cache(maxsize=4096)
def _match_label(goal: Term, label: Term) -> list[list[Term]]:
    """For each match of `label` with a condition of `goal`, return the operation and the other conditions."""
    if goal.op != "&/" or not is_operation(operation := goal.args[-1]):
        return []
    conjuncts = (conjunct for step in goal.args[:-1] for conjunct in get_components(step, "&&"))
    conditions = [part for conjunct in conjuncts for part in get_components(conjunct, "&|")]
    return [
        [apply_bindings(term, bindings) for term in (operation, *(c for c in conditions if c is not match))]
        for match in conditions
        for bindings in unify_terms(match, label, {}, FREE)
    ]
