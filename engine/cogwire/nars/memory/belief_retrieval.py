"""Retrieves the candidate premises of a backward search."""

from functools import cached_property
from itertools import islice

from cogwire.nars.logic.belief import Belief
from cogwire.nars.logic.rule_table import BackwardPlan
from cogwire.nars.logic.variadic_rules import split_relation
from cogwire.nars.memory.belief_source import BeliefFinder
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.memory.term_index import NEGATION_STEP, get_longest_path
from cogwire.nars.narsese.terms import CONDITIONALS, Term

MAX_DERIVED_CANDIDATES = 8  # per lookup; conclusions are only shortcuts, and far outnumber input


class BeliefRetriever:
    """Serves one search, during which memory does not change, and so caches its results."""

    def __init__(self, memory: Memory, finders: list[BeliefFinder], time: int | None) -> None:
        self._memory, self._finders, self._time = memory, finders, time
        self._candidates: dict[Term, list[Belief]] = {}
        self._unseen_role_counts: dict[Term, int] = {}

    def get_candidates(self, pattern: Term, limit: int) -> list[Belief]:
        """Return the stored beliefs that may match `pattern`, up to `limit` from each store."""
        if pattern not in self._candidates:
            self._candidates[pattern] = self._find_candidates(pattern, max(MAX_DERIVED_CANDIDATES, limit))
        return self._candidates[pattern]

    def _find_candidates(self, pattern: Term, limit: int) -> list[Belief]:
        time, memory = self._time, self._memory
        exact = memory.get_concept(pattern)
        concepts = [exact] if exact else []
        if pattern.variables or pattern.op in CONDITIONALS:
            matches = memory.find_concepts(pattern, limit, MAX_DERIVED_CANDIDATES)
            concepts += [concept for concept in matches if concept is not exact]
        external = [belief for finder in self._finders for belief in islice(finder(pattern), limit)]
        if external:  # their evidence includes whatever memory generalized from the same events
            covered = {belief.term for belief in external}
            concepts = [concept for concept in concepts if concept.is_input or concept.term not in covered]
        groups = (c.list_eternal() if time is None else memory.list_beliefs_at(c, time) for c in concepts)
        return [belief for group in groups for belief in group] + external

    def is_mixed(self, belief: Belief) -> bool:
        """Return whether `belief` is an input belief that was revised with conclusions."""
        concept = None if belief.is_input else self._memory.input_table.concepts.get(belief.term)
        return concept is not None and concept.best_belief is belief and concept.input_belief is not None

    def count_unseen_roles(self, term: Term) -> int:
        """In a relation of two compounds, count the atoms that no input has under the same connector."""
        if term not in self._unseen_role_counts:
            relation, index = split_relation(term), self._memory.input_table.index
            has_compounds = relation and relation[0].args and relation[1].args
            self._unseen_role_counts[term] = index.count_unseen_roles(term) if has_compounds else 0
        return self._unseen_role_counts[term]

    def can_start(self, plan: BackwardPlan) -> bool:
        """Return False if a quick test shows that no belief can be the first premise of `plan`."""
        premise = plan.rule.premises[plan.first_index]
        if plan.is_determined and "events" in plan.rule.options:
            return self._time is not None
        if plan.is_determined:
            return self._has_negations or NEGATION_STEP not in get_longest_path(premise)
        # Procedural hypotheses are stored outside concept memory.
        return self._memory.may_match(premise) or (premise.op == "==>" and self._has_hypotheses)

    @cached_property
    def _has_negations(self) -> bool:
        tables = self._memory.input_table, self._memory.derived_table
        paths = (path for table in tables for path in table.index.path_prefixes)
        return bool(self._memory.source) or any(NEGATION_STEP in path for path in paths)

    @cached_property
    def _has_hypotheses(self) -> bool:
        finders = (finder for finder in self._finders if finder not in self._memory.external_finders)
        return any(next(iter(finder(None)), None) for finder in finders)
