"""Queries of declarative knowledge about preconditions and goals. They change nothing in memory."""

from collections.abc import Sequence
from dataclasses import replace

from cogwire.nars.control.backward_chaining import BackwardChainer
from cogwire.nars.control.forward_chaining import Derivation
from cogwire.nars.control.task_queue import Task
from cogwire.nars.logic.belief import Belief, is_strong
from cogwire.nars.logic.unification import apply_bindings, to_query, unify_terms
from cogwire.nars.memory.belief_source import BeliefFinder
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.memory.event_buffer import EventBuffer
from cogwire.nars.narsese.sentence import GOAL
from cogwire.nars.narsese.terms import FREE, Term, normalize_term

MAX_SEARCH_STEPS = 200  # for one condition; small, since a decision waits for the result


class ConditionSolver:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def _search_condition(self, term: Term, finders: list[BeliefFinder], now: int) -> BackwardChainer:
        search = BackwardChainer(self._memory, finders, normalize_term(to_query(term)), now, now)
        search.search_answers(MAX_SEARCH_STEPS)
        return search

    def _is_strong(self, belief: Belief) -> bool:
        return is_strong(belief, self._memory.settings.horizon)

    def find_holding(self, term: Term, now: int) -> list[Belief]:
        """Return the derived events, then the eternal beliefs, that match `term` and hold now; best first."""
        if not self._memory.knowledge_count:
            return []
        search = self._search_condition(term, self._memory.external_finders, now)
        answers = [answer for answer in search.list_answers() if not answer.is_eternalized]
        eternal = [replace(old, time=now) for old in answers if old.time is None and self._is_strong(old)]
        return [answer for answer in answers if answer.time is not None and answer.premises] + eternal

    def bind_operation(
        self, operation: Term, conditions: Sequence[Term], now: int
    ) -> tuple[Term, list[Belief]] | None:
        """Return `operation`, bound by the best answer to each of `conditions` in turn, and those answers."""
        answers = []
        while conditions:
            answer = self._search_condition(conditions[0], [], now).best_answer
            if not answer or not self._is_strong(answer):
                return None
            if not (unifiers := unify_terms(conditions[0], answer.term, {}, FREE)):
                return None
            operation, *conditions = (apply_bindings(t, unifiers[0]) for t in (operation, *conditions[1:]))
            answers.append(answer)
        return None if operation.variables else (operation, answers)

    def derive_subgoals(self, term: Term, now: int) -> list[Belief]:
        """Return the subgoals that a strong rule derives from the goal `term` and input knowledge."""
        if not self._memory.knowledge_count:
            return []
        task = Task(False, 0.0, 0, 1.0, Belief(term, 1.0, 1.0, stamp=(0,), punctuation=GOAL), False)
        return [
            subgoal
            for subgoal in Derivation(task, self._memory, EventBuffer(), now).conclusions
            if subgoal.punctuation == GOAL and not subgoal.is_eternalized and self._is_strong(subgoal)
            if all(premise.is_input and premise.term.op != "=/>" for premise in subgoal.premises)
        ]
