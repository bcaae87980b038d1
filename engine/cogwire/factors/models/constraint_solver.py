"""Constraint satisfaction on Boolean factors: arc consistency by max-product, and backtracking search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cogwire.factors.core import Array, FactorGraph, ImpossibleEvidence
from cogwire.factors.inference.loopy_propagation import LoopyPropagation

DEFAULT_SEARCH_STEPS = 20_000  # trades time against undecided results
SWEEPS_PER_PRUNING = 8  # pruning can be interrupted and resumed at no loss
CELLS_PER_STEP = 1 << 18  # a choice whose pruning visits more counts as several steps


@dataclass(frozen=True)
class SearchResult:
    """`possible` has the domains after propagation alone. If `complete`, there are no other solutions."""

    possible: dict[str, list[str]]
    solutions: list[dict[str, str]]
    complete: bool

    @property
    def satisfiable(self) -> bool | None:
        """None if the search reached its step limit without a solution."""
        return bool(self.solutions) if self.solutions or self.complete else None


class ConstraintGraph(FactorGraph):
    def __init__(self) -> None:
        super().__init__()
        self.permutations: list[list[str]] = []  # all-different groups with as many variables as values


class Constraints:
    """Searches `graph` for the assignments with nonzero weight."""

    def __init__(self, graph: FactorGraph) -> None:
        self.graph = graph
        boolean = (replace(group, tables=(group.tables > 0) * 1.0) for group in graph.factors)
        self._propagation = LoopyPropagation(graph.sizes, boolean, maximise=True)
        self._starts = np.array([node.entries.start for node in graph.nodes.values()])
        self._sweep_cost = (graph.entry_count + sum(t.size for _, t in graph.iter_tables())) / CELLS_PER_STEP
        by_size: dict[int, list[Array]] = {}
        for names in graph.permutations if isinstance(graph, ConstraintGraph) else ():
            starts = np.array([graph.get_node(name).entries.start for name in names])
            by_size.setdefault(len(names), []).append(starts[:, None] + np.arange(len(names)))
        self._permutations = list(map(np.array, by_size.values()))  # entries, by group, variable and value

    def solve(
        self, evidence: Mapping[str, object] | None = None, most: int = 100, steps: int = DEFAULT_SEARCH_STEPS
    ) -> SearchResult:
        """Find up to `most` solutions in up to `steps` choices. A costly choice counts as several."""
        allowed = np.ones(self.graph.entry_count, bool)
        for name, observation in (evidence or {}).items():
            allowed[self.graph.get_node(name).entries] &= self.graph[name].to_likelihood(observation) > 0
        possible, solutions, has_branched = allowed, list[dict[str, str]](), False
        stack, remaining_steps = [allowed], float(steps)
        while stack and remaining_steps > 0:
            pruned, sweep_count, converged = self._prune_domains(stack.pop())
            remaining_steps -= max(sweep_count * self._sweep_cost, 1)
            possible = possible if has_branched else pruned
            if not converged:
                stack.append(pruned)
            elif branches := self._create_branches(pruned):
                stack += branches
                has_branched = True
            elif pruned.any():
                if len(solutions) == most:
                    return SearchResult(self._to_domains(possible), solutions, False)
                solutions.append({name: states[0] for name, states in self._to_domains(pruned).items()})
        return SearchResult(self._to_domains(possible), solutions, not stack)

    def _prune_domains(self, allowed: Array) -> tuple[Array, int, bool]:
        """Return the remaining values (none if a domain is empty), the sweep count, and convergence."""
        try:
            weights, sweeps, converged = self._propagation.solve(allowed * 1.0, SWEEPS_PER_PRUNING, 0, 0.5)
        except ImpossibleEvidence:
            return np.zeros_like(allowed), 1, True
        consistent = weights > 0
        pruned = self._assign_forced_values(consistent)
        return pruned, sweeps, converged and bool((pruned == consistent).all())

    def _assign_forced_values(self, allowed: Array) -> Array:
        """In a permutation each value needs a variable, so assign those that only one variable allows."""
        result = allowed.copy()
        for entries in self._permutations:
            candidates = allowed[entries]
            candidate_counts = candidates.sum(1, keepdims=True)
            forced = candidates & (candidate_counts == 1)
            if not candidate_counts.all() or (forced.sum(2) > 1).any():
                return np.zeros_like(allowed)
            result[entries[forced.any(2, keepdims=True) & ~forced]] = False
        return result

    def _create_branches(self, allowed: Array) -> list[Array]:
        """Return `allowed` with the first value of the smallest undecided domain excluded, and assigned."""
        counts = np.add.reduceat(allowed, self._starts, dtype=int)
        if counts.max() <= 1:
            return []
        id = np.where(counts > 1, counts, np.inf).argmin()
        entries = slice(start := self._starts[id], start + self.graph.sizes[id])
        first = start + allowed[entries].argmax()
        assigned, excluded = allowed.copy(), allowed.copy()
        assigned[entries], assigned[first], excluded[first] = False, True, False
        return [excluded, assigned]

    def _to_domains(self, allowed: Array) -> dict[str, list[str]]:
        return {
            name: [node.variable.states[index] for index in np.flatnonzero(allowed[node.entries])]
            for name, node in self.graph.nodes.items()
        }
