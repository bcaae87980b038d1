"""Models that share variables, merged into one factor graph so that nothing is counted twice."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Array, FactorGraph, Variable
from cogwire.factors.inference.solver import DEFAULT_CELL_BUDGET, DEFAULT_ITERATIONS, Beliefs, Solver
from cogwire.factors.models.bayesian_network import Network


class Layers:
    """A joint model. Variables of one name are one variable. A duplicate table or observation counts once.

    A network's prior is dropped if a layer has a conditional table or an earlier prior for the variable.
    """

    def __init__(self) -> None:
        self._factories: dict[str, Callable[[], FactorGraph]] = {}
        self.evidence_by_source: dict[str, Mapping[str, Array]] = {}
        self._solvers: dict[tuple[bool, int], Solver] = {}
        self._beliefs: dict[tuple[bool, int, int], Beliefs] = {}

    def set(self, name: str, make: Callable[[], FactorGraph]) -> None:
        """Add or replace the layer `name`. `make` is called only when its graph is needed."""
        self._factories[name] = make
        self.invalidate_graph()

    def remove(self, name: str) -> None:
        self.set_evidence(name, {})
        if self._factories.pop(name, None):
            self.invalidate_graph()

    def set_evidence(self, source: str, likelihoods: Mapping[str, Array]) -> None:
        if not is_same_evidence(likelihoods, self.get_evidence(source)):
            self.evidence_by_source[source] = likelihoods
            self._beliefs.clear()

    def get_evidence(self, source: str) -> Mapping[str, Array]:
        return self.evidence_by_source.get(source, {})

    def invalidate_graph(self) -> None:
        """Discard the cached graph and results, as is necessary after a layer has learned."""
        self._solvers.clear()
        self._beliefs.clear()
        for name in ("graph", "variables"):
            vars(self).pop(name, None)

    @cached_property
    def graph(self) -> FactorGraph:
        graphs = [create_graph() for create_graph in self._factories.values()]
        return graphs[0] if len(graphs) == 1 else _merge_graphs(graphs)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {name: node.variable for name, node in self.graph.nodes.items()}

    def merge_evidence(self) -> dict[str, Array]:
        distinct: dict[str, dict[bytes, Array]] = {}
        for _, likelihoods in sorted(self.evidence_by_source.items()):
            for name, weights in likelihoods.items():
                if name in self.variables and len(weights) == self.variables[name].size:
                    distinct.setdefault(name, {})[weights.tobytes()] = weights
        return {name: reduce(np.multiply, rows.values()) for name, rows in sorted(distinct.items())}

    def solve(
        self, maximise: bool = False, budget: int = DEFAULT_CELL_BUDGET, iterations: int = DEFAULT_ITERATIONS
    ) -> Beliefs:
        if (maximise, budget) not in self._solvers:
            self._solvers[maximise, budget] = Solver(self.graph, maximise, budget)
        if (key := (maximise, budget, iterations)) not in self._beliefs:
            self._beliefs[key] = self._solvers[maximise, budget].solve(self.merge_evidence(), iterations)
        return self._beliefs[key]


def is_same_evidence(first: Mapping[str, Array], second: Mapping[str, Array]) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def _merge_graphs(graphs: Sequence[FactorGraph]) -> FactorGraph:
    joint = FactorGraph()
    networks = [graph for graph in graphs if isinstance(graph, Network)]
    defined = {name for network in networks for name, parents in network.parents.items() if parents}
    earlier_keys: set[tuple[tuple[str, ...], bytes]] = set()
    for graph in graphs:
        orders = {name: _merge_variable(joint, node.variable) for name, node in graph.nodes.items()}
        keys = []
        for names, table in graph.iter_tables():
            if isinstance(graph, Network) and len(names) == 1:
                if names[0] in defined:
                    continue
                defined.add(names[0])
            table = table[np.ix_(*(orders[name] for name in names))]
            keys.append((tuple(names), table.tobytes()))
            if keys[-1] not in earlier_keys:
                joint.factor(names, table)
        earlier_keys.update(keys)
    return joint


def _merge_variable(joint: FactorGraph, variable: Variable) -> list[int]:
    """Add `variable` to `joint` if it is new. Return its index for each state of the joint variable."""
    if variable.name not in joint.nodes:
        joint.add(variable)
    shared = joint[variable.name]
    if sorted(shared.states) != sorted(variable.states) or shared.breakpoints != variable.breakpoints:
        states = f"{shared.states[:8]} in one layer and {variable.states[:8]} in another"
        raise InputError(f"{variable.name!r} has the states {states}; make them the same, or rename one")
    return [variable.state_indices[state] for state in shared.states] or list(range(variable.size))
