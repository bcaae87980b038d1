"""Inference on a factor graph: exact within a memory budget, and approximate beyond it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Array, FactorGraph, Factors, Function, ImpossibleEvidence
from cogwire.factors.inference.junction_tree import JunctionTree
from cogwire.factors.inference.loopy_propagation import LoopyPropagation
from cogwire.factors.inference.triangulation import build_clique_tree

DEFAULT_CELL_BUDGET = 60_000_000  # of tables and index maps; at worst about a gigabyte
DEFAULT_ITERATIONS = 200  # bounds the time of loopy propagation that does not converge


@dataclass(eq=False)
class Beliefs(Mapping[str, Array]):
    """Each variable's marginal, and how it was computed. Max-marginals are scaled to a maximum of 1."""

    graph: FactorGraph
    entries: Array
    exact: bool
    iterations: int = 1
    converged: bool = True
    log_weight: float | None = None  # if exact: of all assignments or, when maximising, of the best
    assignment: list[int] | None = None

    def __getitem__(self, name: str) -> Array:
        _, _, entries, copy_count = self.graph.nodes[name]
        return self.entries[entries] if copy_count is None else self.entries[entries].reshape(copy_count, -1)

    def __iter__(self) -> Iterator[str]:
        return iter(self.graph.nodes)

    def __len__(self) -> int:
        return len(self.graph.nodes)

    @property
    def method(self) -> str:
        if self.exact:
            return "exact (junction tree)"
        outcome = "converged" if self.converged else "NOT converged"
        return f"approximate (loopy propagation, {outcome} after {self.iterations} sweeps)"

    def of(self, name: str) -> dict[str, float]:
        variable = self.graph[name]
        return dict(zip(variable.states, self[variable.name].tolist(), strict=True))

    def density(self, name: str) -> Function:
        variable = self.graph[name]
        return variable.density(self[variable.name])

    def best(self) -> dict[str, str]:
        """Return the MAP assignment if maximised exactly, or else each variable's most probable state."""
        return {
            name: variable.states[self.assignment[id] if self.assignment else self[name].argmax()]
            for name, (variable, id, _, copy_count) in self.graph.nodes.items()
            if variable.states and copy_count is None
        }


class Solver:
    """Compiles `graph` once; `solve` then takes any evidence. Later changes to the graph need a new solver.

    A graph with directed edges defines no joint distribution, so it always gets loopy propagation. `once`
    spends less time on finding a small junction tree, which suits a single query.
    """

    def __init__(
        self,
        graph: FactorGraph,
        maximise: bool = False,
        budget: int = DEFAULT_CELL_BUDGET,
        once: bool = False,
    ) -> None:
        if not graph.sizes:
            raise InputError("the graph has no variables; add one")
        self.graph = graph
        factors = list(graph.factors)
        for variable, id, _, copy_count in graph.nodes.values():
            if variable.breakpoints and not maximise:  # the quadrature weights turn its sums into integrals
                ids = id + np.arange(copy_count or 1)[None]
                factors.append(Factors(ids, variable.widths[:, None], (True,), (True,)))
        cliques = None
        if graph.entry_count <= budget and all(all(group.receives + group.sends) for group in factors):
            scopes = (frozenset(scope) for group in factors for scope in group.scopes.T.tolist())
            cliques = build_clique_tree(graph.sizes, scopes, budget, once)
        self.exact = bool(cliques)
        self._schedule = (
            JunctionTree(graph.sizes, (t for group in factors for t in group.iter_terms()), cliques, maximise)
            if cliques
            else LoopyPropagation(graph.sizes, factors, maximise)
        )

    def solve(
        self,
        evidence: Mapping[str, object] | None = None,
        iterations: int = DEFAULT_ITERATIONS,
        damping: float = 0.3,
        tolerance: float = 1e-7,
    ) -> Beliefs:
        """`evidence` has, for a variable, a state, a value, a weight for each state, or a function."""
        graph, schedule = self.graph, self._schedule
        likelihoods = []
        for name, observation in (evidence or {}).items():
            node = graph.get_node(name)
            weights = node.variable.to_likelihood(observation)
            if weights.shape[:-1] != (() if node.copy_count is None else (node.copy_count,)):
                raise InputError(f"evidence on {name!r} has shape {weights.shape}; give one row per copy")
            likelihoods.append((node, weights))
        try:
            if isinstance(schedule, JunctionTree):
                rows = [(node.id, weights) for node, weights in likelihoods if node.copy_count is None]
                if len(rows) < len(likelihoods):
                    rows += [row for n, w in likelihoods if n.copy_count for row in enumerate(w, n.id)]
                entries, log_weight, assignment = schedule.run_query(rows)
                return Beliefs(graph, entries, True, 1, True, log_weight, assignment)
            all_weights = np.ones(graph.entry_count)
            for node, weights in likelihoods:
                all_weights[node.entries] *= weights.ravel()
            entries, sweep_count, converged = schedule.solve(all_weights, iterations, damping, tolerance)
            return Beliefs(graph, entries, False, sweep_count, converged)
        except ImpossibleEvidence:
            raise ImpossibleEvidence(evidence or ()) from None
