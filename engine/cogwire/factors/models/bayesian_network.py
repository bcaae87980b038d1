"""Bayesian networks, and a builder for their conditional probability tables."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from math import isnan, prod

import numpy as np
from numpy.typing import ArrayLike

from cogwire.errors import InputError
from cogwire.factors.core import MAX_TABLE_CELLS, Array, FactorGraph, Variable
from cogwire.factors.core.distributions import SUM_TOLERANCE, normalize_rows

MAX_PARENT_COUNT = 29  # each is an array axis
MAX_WILDCARD_CELLS = 4 * MAX_TABLE_CELLS  # covered by all rows with *; bounds the time to fill them


class Network(FactorGraph):
    """A factor graph with one table for each variable: its distribution conditional on its parents."""

    def __init__(self, *variables: Variable) -> None:
        super().__init__(*variables)
        self.parents: dict[str, tuple[str, ...]] = {}
        self.cell_count = self.wildcard_cell_count = 0

    def add_table(self, name: str, parents: Sequence[str], table: ArrayLike) -> None:
        """`table` has an axis for each of `parents`, and a last one for the variable `name`."""
        name, parents = self[name].name, tuple(self[parent].name for parent in parents)
        if name in self.parents:
            raise InputError(f"{name!r} has two tables; remove one")
        self.factor([*parents, name], normalize_rows(table, repr(name)))
        self.parents[name] = parents
        self.cell_count += np.size(table)

    def check(self, get_line: Callable[[str], int | None] = lambda name: None) -> None:
        """Reject an incomplete or cyclic network. `get_line` returns the line number of a variable."""
        if not self.nodes:
            raise InputError("the network has no variables; declare one", line=1)
        for name in self.nodes:
            if name not in self.parents:
                raise InputError(f"{name!r} has no probabilities; add its table", line=get_line(name))
        try:
            TopologicalSorter(self.parents).prepare()
        except CycleError as error:
            cycle = error.args[1]
            message = f"the network has the cycle {' → '.join(cycle[:12])}; remove one of its edges"
            raise InputError(message, line=get_line(cycle[0])) from None


class TableBuilder:
    """Collects the rows of a variable's conditional probability table."""

    def __init__(self, network: Network, name: str, parents: Sequence[str]) -> None:
        self.network, self.variable = network, network[name]
        self.name, self.parents = self.variable.name, [network[parent] for parent in parents]
        shape = [variable.size for variable in (*self.parents, self.variable)]
        if len({self.name, *(parent.name for parent in self.parents)}) < len(shape):
            raise InputError(f"{name!r} is its own parent, or has one twice; remove the duplicate")
        if len(parents) > MAX_PARENT_COUNT or prod(shape) + network.cell_count > MAX_TABLE_CELLS:
            raise InputError(f"with {name!r}, the tables exceed {MAX_TABLE_CELLS:,} cells; use fewer parents")
        self.table: Array = np.full(shape, np.nan)

    def set_row(self, states: Sequence[str | None], row: Sequence[float]) -> None:
        """Set the row for the parents' `states`. None matches any state, in the rows that are still unset."""
        name, size = self.name, self.variable.size
        if len(states) != len(self.parents):
            fix = f"give a state for each of its parents {[parent.name for parent in self.parents]}"
            raise InputError(f"a row of {name!r} has {len(states)} parent states; {fix}")
        if len(row) != size:
            raise InputError(f"{name!r} has {size} states, but the row has {len(row)} numbers; give {size}")
        if not (min(row) >= 0 and abs(sum(row) - 1) < SUM_TOLERANCE):  # far faster than the full check
            normalize_rows(row, repr(name))
        pairs = zip(self.parents, states, strict=True)
        cells = self.table[tuple(slice(None) if state is None else p.get_index(state) for p, state in pairs)]
        if None in states:
            self.network.wildcard_cell_count += cells.size
            if self.network.wildcard_cell_count > MAX_WILDCARD_CELLS:
                raise InputError(f"with {name!r}, rows with * exceed {MAX_WILDCARD_CELLS:,} cells; use fewer")
            np.copyto(cells, row, where=np.isnan(cells))
        elif isnan(cells[0]):
            cells[:] = row
        else:
            raise InputError(f"{name!r} already has the row {states}; remove it, or put it above rows with *")

    def set_table(self, values: Sequence[float]) -> None:
        """Set all rows. In `values`, the variable's state varies slowest, and its last parent's fastest."""
        name, (*parent_sizes, size) = self.name, self.table.shape
        if len(values) != self.table.size:
            raise InputError(f"the table of {name!r} has {len(values)} numbers; give {self.table.size}")
        if not np.isnan(self.table).all():
            raise InputError(f"{name!r} has both a table and other rows; remove one or the other")
        table = np.moveaxis(np.reshape(values, (size, *parent_sizes)), 0, -1)
        self.table[...] = normalize_rows(table, repr(name))

    def add_to_network(self) -> None:
        if (is_unset := np.isnan(self.table[..., 0])).any():
            first = np.unravel_index(is_unset.argmax(), is_unset.shape)
            states = ", ".join(f"{p.name}={p.states[i]}" for p, i in zip(self.parents, first, strict=True))
            raise InputError(f"{self.name!r} has no probabilities{states and ' for '}{states}; add them")
        self.network.add_table(self.name, [parent.name for parent in self.parents], self.table)
