"""Construction of a small, shallow clique tree from a min-fill elimination order."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import inf, prod
from random import Random

MAX_CLIQUE_VARIABLES = 30  # each is an array axis
MAX_MERGED_CELLS = 128  # visiting this many costs less than starting another array operation
MIN_SEARCH_CELLS = 20_000  # a smaller tree does not repay the search for a better order
MAX_SEARCH_ELIMINATIONS = 5900  # trades compile time against tree size
MAX_SEARCH_ATTEMPTS = 12  # likewise, for graphs with few variables
CELLS_PER_ELIMINATION = 1000  # this many are compiled in the time of one elimination

Scope = frozenset[int]
Order = list[tuple[int, Scope]]  # each variable, with its neighbours when it is eliminated


@dataclass(eq=False)
class Clique:
    scope: Scope
    neighbours: list["Clique"] = field(default_factory=list)
    parent: "Clique | None" = None
    depth: int = 0

    @property
    def children(self) -> list["Clique"]:
        return [neighbour for neighbour in self.neighbours if neighbour is not self.parent]

    @property
    def separator(self) -> Scope:
        return self.scope & self.parent.scope if self.parent else frozenset()


def build_clique_tree(sizes: Sequence[int], scopes: Iterable[Scope], budget: int, once: bool) -> list[Clique]:
    """Return the cliques by depth, or none if their tables and index maps would exceed `budget` cells.

    If the tree is used only `once`, the search ends when it has taken as long as compilation will.
    """
    builder, order = _TreeBuilder(sizes, scopes), None
    for order, cell_count, eliminations in builder.search_orders(budget):
        is_done = once and cell_count < eliminations * CELLS_PER_ELIMINATION
        if is_done and (cliques := builder.build_tree(order, budget)):
            return cliques
    return builder.build_tree(order, budget) if order else []


class _TreeBuilder:
    def __init__(self, sizes: Sequence[int], scopes: Iterable[Scope]) -> None:
        self.sizes = sizes
        self.adjacent: list[set[int]] = [set() for _ in sizes]
        for scope in scopes:
            for variable in scope:
                self.adjacent[variable] |= scope - {variable}

    def count_cells(self, scope: Iterable[int]) -> int:
        return prod(map(self.sizes.__getitem__, scope))

    def search_orders(self, budget: int) -> Iterator[tuple[Order, int, int]]:
        """After each attempt, yield the best order so far, its cell count, and the eliminations spent."""
        best, cell_count = None, 2 * budget  # non-maximal cliques count here, but not in the tree
        for attempt in range(MAX_SEARCH_ATTEMPTS):
            if order := self._find_order(attempt, cell_count):
                best, cell_count = order, sum(self.count_cells(rest) * self.sizes[id] for id, rest in order)
            if best:
                yield best, cell_count, (attempt + 1) * len(self.sizes)
            limit = MAX_SEARCH_ELIMINATIONS * (1 if cell_count < budget / 4 else 2)  # exactness is worth more
            if cell_count < min(MIN_SEARCH_CELLS, 2 * budget) or (attempt + 2) * len(self.sizes) > limit:
                break

    def _find_order(self, attempt: int, max_cells: int) -> Order | None:
        """Eliminate greedily by fill-in, which odd attempts weight by size and later ones perturb."""
        adjacent, sizes, random = list(map(set, self.adjacent)), self.sizes, Random(attempt)

        def score_variable(variable: int) -> tuple[float, float, int]:
            neighbours = adjacent[variable]
            if len(neighbours) >= MAX_CLIQUE_VARIABLES:
                return inf, inf, variable
            missing = [(a, b) for a, b in combinations(neighbours, 2) if b not in adjacent[a]]
            fill = sum(sizes[a] * sizes[b] for a, b in missing) if attempt % 2 else len(missing)
            return fill * (1 + random.random() / 2 * (attempt > 1)), self.count_cells(neighbours), variable

        scores = {variable: score_variable(variable) for variable in range(len(sizes))}
        heap, order = sorted(scores.values()), []
        while scores:
            entry = heapq.heappop(heap)
            if scores.get(variable := entry[2]) != entry:
                continue
            if entry[0] == inf or (max_cells := max_cells - int(entry[1]) * sizes[variable]) < 0:
                return None
            del scores[variable]
            neighbours = adjacent[variable]
            order.append((variable, frozenset(neighbours)))
            affected = set(neighbours)
            for a, b in combinations(neighbours, 2):
                if b not in adjacent[a]:
                    affected |= adjacent[a] & adjacent[b]
                    adjacent[a].add(b)
                    adjacent[b].add(a)
            for neighbour in neighbours:
                adjacent[neighbour].discard(variable)
            for other in sorted(affected - {variable}):
                scores[other] = score_variable(other)
                heapq.heappush(heap, scores[other])
        return order

    def build_tree(self, order: Order, budget: int) -> list[Clique]:
        ranks = {variable: rank for rank, (variable, _) in enumerate(order)}
        top = Clique(frozenset())  # joins the connected components
        hosts: dict[int, Clique] = {}
        cliques = [top]
        for variable, neighbours in reversed(order):
            parent = hosts[min(neighbours, key=ranks.__getitem__)] if neighbours else top
            merged = parent.scope | {variable}
            is_subsumed = parent.scope == neighbours and (neighbours or len(cliques) == 1)
            is_small = self._compute_cost(parent, merged) <= MAX_MERGED_CELLS
            if is_subsumed or (is_small and len(merged) < MAX_CLIQUE_VARIABLES):
                parent.scope, hosts[variable] = merged, parent
            else:
                hosts[variable] = _attach_child(Clique(neighbours | {variable}), parent)
                cliques.append(hosts[variable])
        by_size = sorted(cliques, key=lambda clique: -self.count_cells(clique.scope))
        for variable, smallest in sorted({id: clique for clique in by_size for id in clique.scope}.items()):
            if len(smallest.scope) > 1 and self.count_cells(smallest.scope) > 4 * MAX_MERGED_CELLS:
                _attach_child(Clique(frozenset([variable])), smallest)  # makes evidence and marginals cheap
        root = _find_centre(top)
        for clique in _orient_tree(root):
            self._add_hubs(clique)
        cliques = _orient_tree(_find_centre(root))
        return cliques if sum(self._compute_cost(c, c.scope) for c in cliques) <= budget else []

    def _compute_cost(self, clique: Clique, scope: Scope) -> int:
        return self.count_cells(scope) * max(len(clique.neighbours), 1)

    def _add_hubs(self, clique: Clique) -> None:
        """Group children with small separators under hubs, so that they share one pass over a large table."""
        capacity = self.count_cells(clique.scope) // 3
        if capacity < MAX_MERGED_CELLS or len(clique.neighbours) < 3:
            return
        groups: list[tuple[Scope, list[Clique]]] = []
        for child in sorted(clique.children, key=lambda child: -self.count_cells(child.separator)):
            union_sizes = [self.count_cells(scope | child.separator) for scope, _ in groups]
            if union_sizes and min(union_sizes) <= capacity:
                index = union_sizes.index(min(union_sizes))
                groups[index] = groups[index][0] | child.separator, groups[index][1]
                groups[index][1].append(child)
            else:
                groups.append((child.separator, [child]))
        for scope, members in groups:
            if len(members) > 1:
                hub, moved = _attach_child(Clique(scope), clique), set(members)
                clique.neighbours = [neighbour for neighbour in clique.neighbours if neighbour not in moved]
                for member in members:
                    member.neighbours.remove(clique)
                    _attach_child(member, hub)
                self._add_hubs(hub)


def _attach_child(child: Clique, parent: Clique) -> Clique:
    child.parent = parent
    child.neighbours.append(parent)
    parent.neighbours.append(child)
    return child


def _orient_tree(root: Clique) -> list[Clique]:
    """Set parents and depths from `root`, and return the cliques in breadth-first order."""
    root.parent, root.depth = None, 0
    cliques = [root]
    for clique in cliques:
        for child in clique.children:
            child.parent, child.depth = clique, clique.depth + 1
            cliques.append(child)
    return cliques


def _find_centre(start: Clique) -> Clique:
    """Return the clique halfway along the tree's longest path."""
    clique = _orient_tree(_orient_tree(start)[-1])[-1]
    for _ in range(clique.depth // 2):
        clique = clique.parent or clique
    return clique
