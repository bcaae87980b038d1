"""A factor graph: variables, and factors over them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from cogwire.errors import InputError
from cogwire.factors.core.piecewise_linear import Function
from cogwire.factors.core.semiring import MAX_PRODUCT, Array, Semiring, Term, marginalize
from cogwire.factors.core.variables import Variable, resolve_name, tabulate_function


class VariableNode(NamedTuple):
    """A variable, its id in the graph, and its slice of the concatenated marginals."""

    variable: Variable
    id: int
    entries: slice
    copy_count: int | None


@dataclass(frozen=True)
class Factors:
    """Factors of one shape. `scopes` has a column of variable ids for each, and the last axis of `tables` has
    an entry for each, or a single shared one. `receives` and `sends` give the directions of each edge.
    """

    scopes: Array
    tables: Array
    receives: tuple[bool, ...]
    sends: tuple[bool, ...]

    def iter_terms(self) -> Iterator[Term]:
        for column, scope in enumerate(self.scopes.T.tolist()):
            yield self.tables[..., column % self.tables.shape[-1]], tuple(scope)

    def select_columns(self, columns: slice) -> Self:
        tables = self.tables[..., columns] if self.tables.shape[-1] > 1 else self.tables
        return replace(self, scopes=self.scopes[:, columns], tables=tables)

    def compute_messages(self, edge: int, incoming: Sequence[Array], semiring: Semiring) -> Array:
        """Return a column for each factor: the message that it sends along `edge`."""
        edges = range(len(incoming))
        terms: list[Term] = [(incoming[i], (i, "factor")) for i in edges if i != edge and self.receives[i]]
        if terms and self.tables.shape[-1] == 1:
            terms.append((self.tables[..., 0], tuple(edges)))
        else:
            shape = (*self.tables.shape[:-1], self.scopes.shape[1])
            terms.append((np.broadcast_to(self.tables, shape), (*edges, "factor")))
        return marginalize(terms, (edge, "factor"), semiring)


@dataclass(frozen=True)
class PottsFactors(Factors):
    """Pairwise factors that are `tables` (>= 1) for equal states, else 1. Messages need no full table."""

    state_count: int

    def iter_terms(self) -> Iterator[Term]:
        for odds, scope in super().iter_terms():
            yield 1 + (odds - 1) * np.eye(self.state_count), scope

    def compute_messages(self, edge: int, incoming: Sequence[Array], semiring: Semiring) -> Array:
        other = incoming[1 - edge]
        gain = self.tables if semiring is MAX_PRODUCT else self.tables - 1
        return np.asarray(semiring.sum(semiring.sum.reduce(other), other * gain))


class FactorGraph:
    def __init__(self, *variables: Variable) -> None:
        self.nodes: dict[str, VariableNode] = {}
        self.factors: list[Factors] = []
        self.sizes: list[int] = []  # by variable id
        self.entry_count = 0
        for variable in variables:
            self.add(variable)

    def __getitem__(self, name: str) -> Variable:
        return self.get_node(name).variable

    def get_node(self, name: str) -> VariableNode:
        return self.nodes.get(name) or self.nodes[resolve_name("variable", name, self.nodes)]

    def add(self, variable: Variable, copy_count: int | None = None) -> int:
        """Add `variable`, or `copy_count` copies under one name, such as pixels. Return the first id."""
        if variable.name in self.nodes:
            raise InputError(f"there are two variables named {variable.name!r}; rename one")
        id, start = len(self.sizes), self.entry_count
        self.sizes += [variable.size] * (copy_count or 1)
        self.entry_count += variable.size * (copy_count or 1)
        self.nodes[variable.name] = VariableNode(variable, id, slice(start, self.entry_count), copy_count)
        return id

    def factor(
        self,
        names: Sequence[str],
        function: ArrayLike | Function,
        conditions: Collection[str] = (),
        actions: Collection[str] = (),
    ) -> None:
        """Add a factor over the variables `names`: a table with an axis for each, or a `Function`.

        Edges are undirected, except that messages only leave `conditions` and only enter `actions`.
        """
        nodes = [self.get_node(name) for name in names]
        if isinstance(function, Function):
            function = tabulate_function(function, [node.variable for node in nodes])
        table, shape = np.array(function, float), tuple(node.variable.size for node in nodes)
        if not names or len({node.id for node in nodes}) < len(nodes):
            raise InputError(f"names must be one or more distinct variables, got {names}")
        if table.shape != shape or not (table.min() >= 0 and table.max() < np.inf):
            raise InputError(f"the factor over {names} needs {shape} finite values >= 0, got {table}")
        conditions = [resolve_name("variable of this factor", name, names) for name in conditions]
        actions = [resolve_name("variable of this factor", name, names) for name in actions]
        scopes = np.array([[node.id] for node in nodes])
        receives = tuple(name not in actions for name in names)
        sends = tuple(name not in conditions for name in names)
        self.factors.append(Factors(scopes, table[..., None], receives, sends))

    def add_potts_factors(self, first_ids: Array, second_ids: Array, odds: ArrayLike) -> None:
        """Connect pairs of variables with factors that are `odds` for equal states, and 1 otherwise."""
        weights = np.asarray(odds, float).ravel()
        if not (is_valid := (weights >= 1) & (weights < np.inf)).all():
            raise InputError(f"the odds of agreement must be finite and >= 1, got {weights[~is_valid][0]:g}")
        if first_ids.size:
            scopes, both = np.array([first_ids.ravel(), second_ids.ravel()]), (True, True)
            self.factors.append(PottsFactors(scopes, weights, both, both, self.sizes[scopes[0, 0]]))

    def iter_tables(self) -> Iterator[tuple[list[str], Array]]:
        """Yield the variable names and the table of each factor."""
        names = [name for name, node in self.nodes.items() for _ in range(node.copy_count or 1)]
        for factors in self.factors:
            for table, scope in factors.iter_terms():
                yield [names[id] for id in scope], table  # type: ignore[call-overload]
