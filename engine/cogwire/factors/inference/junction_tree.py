"""Exact inference: Hugin propagation on a junction tree that is compiled into one buffer and index maps.

Compilation passes all messages once without evidence, and stores each clique's table conditional on its
separator, without the zero cells. A query then sends messages up only from the cliques with evidence, and
down everywhere. Small cliques of one depth are batched into a single array operation.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import NamedTuple

import numpy as np

from cogwire.factors.core import Array, ImpossibleEvidence, Term, log, marginalize
from cogwire.factors.core.semiring import LOG_MAX_PRODUCT, LOG_SUM_PRODUCT, SUM_PRODUCT, Semiring, align_axes
from cogwire.factors.inference.triangulation import Clique

MAX_BATCHED_CELLS = 1500  # a larger edge is not batched, so that it can be skipped
MIN_LOG_WEIGHT = -600.0  # with a smaller entry, queries run in log space, since exp underflows near -708


@dataclass(eq=False)
class _Node:
    """A clique's nonzero cells. `slots` maps them to the separator, and `parent_slots` maps the parent's."""

    scope: tuple[int, ...]
    parent: "_Node | None"
    depth: int
    table: Array
    support: Array
    slots: Array = field(init=False)
    parent_slots: Array = field(init=False)
    slot_count: int = 1
    cells: slice = field(init=False)
    batch_index: int = -1


class _Batch(NamedTuple):
    cells: slice
    slots: Array
    parent_cells: slice | Array
    parent_slots: Array
    slot_count: int


class JunctionTree:
    def __init__(
        self, sizes: Sequence[int], terms: Iterable[Term], cliques: Sequence[Clique], maximise: bool
    ) -> None:
        self._sizes = sizes
        self._log_semiring = LOG_MAX_PRODUCT if maximise else LOG_SUM_PRODUCT
        self._nodes = self._create_nodes(cliques, self._compute_conditionals(terms, cliques))
        self._batches = self._create_batches()
        self._tables = np.concatenate([node.table for node in self._nodes])
        self._needs_logs = maximise or self._tables.min() < MIN_LOG_WEIGHT
        if not self._needs_logs:
            np.exp(self._tables, self._tables)
        # Evidence enters, and a marginal is read, at the smallest clique that has the variable.
        hosts = {id: node for node in sorted(self._nodes, key=lambda n: -len(n.table)) for id in node.scope}
        self._hosts = [(hosts[id], self._map_cells(hosts[id], [id])) for id in range(len(sizes))]
        starts = np.cumsum([0, *sizes])
        self._starts, self._entry_count = starts[:-1], int(starts[-1])
        self._entry_ids = np.arange(len(sizes)).repeat(sizes)
        self._read_cells = _concatenate_ranges(node.cells for node, _ in self._hosts)
        self._read_slots = np.concatenate([states + starts[id] for id, (_, states) in enumerate(self._hosts)])
        for node in self._nodes:
            node.table = node.support = np.empty(0)

    def _compute_conditionals(self, terms: Iterable[Term], cliques: Sequence[Clique]) -> dict[Clique, Array]:
        cliques_by_variable: dict[object, list[Clique]] = {}
        for clique in cliques:
            for variable in clique.scope:
                cliques_by_variable.setdefault(variable, []).append(clique)
        inbox: dict[Clique, list[Term]] = {clique: [] for clique in cliques}
        for table, labels in terms:
            candidates = min((cliques_by_variable[label] for label in labels), key=len)
            inbox[next(c for c in candidates if c.scope.issuperset(labels))].append((log(table), labels))
        tables, semiring = {}, self._log_semiring
        for clique in reversed(cliques):
            scope, separator = tuple(sorted(clique.scope)), tuple(sorted(clique.separator))
            table = np.zeros([self._sizes[variable] for variable in scope])
            for term in inbox.pop(clique):
                table += align_axes(term, scope)
            message = marginalize([(table, scope)], separator, semiring)
            tables[clique] = table - align_axes((np.maximum(message, semiring.min_divisor), separator), scope)
            if clique.parent:
                inbox[clique.parent].append((message, separator))
        self._log_total = float(message)
        if self._log_total == -inf:
            raise ImpossibleEvidence
        return tables

    def _create_nodes(self, cliques: Sequence[Clique], tables: dict[Clique, Array]) -> list[_Node]:
        nodes: dict[Clique, _Node] = {}
        for clique in cliques:
            table, separator = tables.pop(clique).ravel(), sorted(clique.separator)
            scope, parent = tuple(sorted(clique.scope)), nodes[clique.parent] if clique.parent else None
            node = nodes[clique] = _Node(scope, parent, clique.depth, table, np.flatnonzero(table > -inf))
            node.slots = self._map_cells(node, separator)
            node.parent_slots = self._map_cells(parent, separator) if parent else np.zeros(1, np.intp)
            is_used = np.bincount(node.parent_slots, minlength=node.slots.max() + 1) > 0
            node.slot_count = int(np.count_nonzero(is_used))
            if node.slot_count < len(is_used):  # the parent excludes some slots
                new_slots, retained = is_used.cumsum() - 1, is_used[node.slots]
                node.support = node.support[retained]
                node.slots, node.parent_slots = new_slots[node.slots[retained]], new_slots[node.parent_slots]
            if len(node.support) < len(table):
                node.table = table[node.support]
        return list(nodes.values())

    def _map_cells(self, node: _Node, variables: Sequence[int]) -> Array:
        """Return, for each cell of `node`, its flat index in a table over `variables`."""
        shape = [self._sizes[id] if id in variables else 1 for id in node.scope]
        slots = np.empty([self._sizes[id] for id in node.scope], np.intp)
        slots[...] = np.arange(math.prod(shape)).reshape(shape)
        return slots.take(node.support) if len(node.support) < slots.size else slots.ravel()

    def _create_batches(self) -> list[_Batch]:
        batch_keys = {
            node: (node.depth, rank if len(node.slots) + len(node.parent_slots) > MAX_BATCHED_CELLS else 0)
            for rank, node in enumerate(self._nodes, 1)
        }
        self._nodes.sort(key=batch_keys.__getitem__)
        end = 0
        for node in self._nodes:
            node.cells = slice(end, end := end + len(node.table))
        groups = groupby(self._nodes[1:], batch_keys.__getitem__)
        return [_create_batch(list(group), index) for index, (_, group) in enumerate(groups)]

    def run_query(self, evidence: Sequence[tuple[int, Array]]) -> tuple[Array, float, list[int] | None]:
        """Return the concatenated marginals, the log of the total weight, and any MAP assignment."""
        if not self._needs_logs:
            # If the weights exceed the range of floats, the query is repeated in log space.
            with suppress(FloatingPointError), np.errstate(under="raise", over="raise"):
                marginals, totals = self._propagate_evidence(self._tables.copy(), evidence, SUM_PRODUCT)
                if (total := float(totals[0])) < inf:
                    return marginals / totals.take(self._entry_ids), self._log_total + math.log(total), None
        buffer = self._tables.copy() if self._needs_logs else np.log(self._tables)
        log_evidence = [(id, log(weights)) for id, weights in evidence]
        marginals, totals = self._propagate_evidence(buffer, log_evidence, self._log_semiring)
        best = self._decode_assignment(buffer) if self._log_semiring is LOG_MAX_PRODUCT else None
        return np.exp(marginals - totals.take(self._entry_ids)), self._log_total + float(totals[0]), best

    def _propagate_evidence(
        self, buffer: Array, evidence: Sequence[tuple[int, Array]], semiring: Semiring
    ) -> tuple[Array, Array]:
        """Calibrate `buffer` in place. Return the unnormalized marginals, and each variable's total."""
        multiply, sum_by_slot = semiring.product, semiring.sum_by_slot
        updated: set[_Node] = set()
        for variable, weights in evidence:
            node, states = self._hosts[variable]
            table = buffer[node.cells]
            multiply(table, weights.take(states), table)
            while node.parent and node not in updated:
                updated.add(node)
                node = node.parent
        sent = {}
        for index in sorted({node.batch_index for node in updated}, reverse=True):
            cells, slots, parent_cells, parent_slots, slot_count = self._batches[index]
            message = sent[index] = sum_by_slot(slots, buffer[cells], slot_count)
            if isinstance(parent_cells, slice):
                table = buffer[parent_cells]
                multiply(table, message.take(parent_slots), table)
            else:
                multiply.at(buffer, parent_cells, message.take(parent_slots))
        for index, (cells, slots, parent_cells, parent_slots, slot_count) in enumerate(self._batches):
            message = sum_by_slot(parent_slots, buffer[parent_cells], slot_count)
            if index in sent:
                semiring.quotient(message, np.maximum(sent[index], semiring.min_divisor), message)
            table = buffer[cells]
            multiply(table, message.take(slots), table)
        marginals = sum_by_slot(self._read_slots, buffer.take(self._read_cells), self._entry_count)
        if (totals := semiring.sum.reduceat(marginals, self._starts))[0] == semiring.zero:
            raise ImpossibleEvidence
        return marginals, totals

    def _decode_assignment(self, buffer: Array) -> list[int]:
        """Return a MAP assignment by backtracking. With ties, the separate maxima would not form one."""
        best_cells: dict[_Node, int] = {}
        for node in self._nodes:
            table = buffer[node.cells]
            if node.parent:
                table = np.where(node.slots == node.parent_slots[best_cells[node.parent]], table, -inf)
            best_cells[node] = int(table.argmax())
        return [int(states[best_cells[node]]) for node, states in self._hosts]


def _concatenate_ranges(ranges: Iterable[slice]) -> Array:
    return np.concatenate([np.arange(cells.start, cells.stop) for cells in ranges])


def _create_batch(nodes: Sequence[_Node], index: int) -> _Batch:
    for node in nodes:
        node.batch_index = index
    parent_cells = [node.parent.cells for node in nodes if node.parent]
    if len(nodes) == 1:
        return _Batch(node.cells, node.slots, parent_cells[0], node.parent_slots, node.slot_count)
    starts = np.cumsum([0, *(node.slot_count for node in nodes)])
    return _Batch(
        slice(nodes[0].cells.start, nodes[-1].cells.stop),
        np.concatenate([node.slots + start for node, start in zip(nodes, starts, strict=False)]),
        _concatenate_ranges(parent_cells),
        np.concatenate([node.parent_slots + start for node, start in zip(nodes, starts, strict=False)]),
        int(starts[-1]),
    )
