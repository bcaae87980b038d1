"""Finds cycles, feedback links and the order in which blocks run within a time step.

The searches do not use networkx, whose import would delay the start of every cyclic circuit by more than
a tenth. `benchmarks/experiments.py` measures this.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush

Edge = tuple[str, str]
Adjacency = Mapping[str, Sequence[str]]


def map_predecessors(edges: Iterable[Edge]) -> dict[str, list[str]]:
    predecessors = defaultdict(list)
    for source, target in edges:
        predecessors[target].append(source)
    return predecessors


def traverse_breadth_first(start: str, neighbours: Adjacency, visited: set[str]) -> Iterator[str]:
    """Yield `start`, then the nodes that it reaches without passing `visited`. Each is added to `visited`."""
    visited.add(start)
    yield start
    for node in (queue := [start]):
        for neighbour in neighbours.get(node, ()):
            if neighbour not in visited:
                visited.add(neighbour)
                queue.append(neighbour)
                yield neighbour


def find_cycle_edges(edges: Sequence[Edge]) -> set[Edge]:
    """Return the edges inside strongly connected components, by Kosaraju's algorithm."""
    predecessors, successors = map_predecessors(edges), map_predecessors(edge[::-1] for edge in edges)
    postorder, visited = [], set[str]()
    stack = [("", iter(successors))]  # a virtual root with an edge to every source
    while stack:
        if (node := next((child for child in stack[-1][1] if child not in visited), None)) is None:
            postorder.append(stack.pop()[0])
        else:
            visited.add(node)
            stack.append((node, iter(successors.get(node, ()))))
    visited.clear()
    roots = (root for root in reversed(postorder) if root not in visited)
    component = {node: root for root in roots for node in traverse_breadth_first(root, predecessors, visited)}
    return {(source, target) for source, target in edges if component[source] == component[target]}


def find_feedback_edges(edges: Sequence[Edge], excluded: Collection[int] = ()) -> set[int]:
    """Return the indices of the edges that close a cycle when added in order, without `excluded` indices."""
    candidates = {index: edge for index, edge in enumerate(edges) if index not in excluded}
    cycle_edges, feedback = find_cycle_edges(list(candidates.values())), set()
    successors, predecessors = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for index, (source, target) in candidates.items():
        if (source, target) not in cycle_edges:
            continue
        if _has_path(target, source, successors, predecessors):
            feedback.add(index)
        else:
            successors[source].append(target)
            predecessors[target].append(source)
    return feedback


def _has_path(source: str, target: str, successors: Adjacency, predecessors: Adjacency) -> bool:
    """Search from both ends in turn, so that the cost is that of the smaller search."""
    descendants, ancestors = set[str](), set[str]()
    forward = traverse_breadth_first(source, successors, descendants)
    backward = traverse_breadth_first(target, predecessors, ancestors)
    pairs = zip(forward, backward, strict=False)
    return any(descendant in ancestors or ancestor in descendants for descendant, ancestor in pairs)


def sort_topologically(nodes: Sequence[str], edges: Sequence[Edge]) -> list[str]:
    """Sort an acyclic graph, breaking ties by the order of `nodes`."""
    sorter = TopologicalSorter[str](dict.fromkeys(nodes, ()) | map_predecessors(edges))
    sorter.prepare()
    node_indices = {node: index for index, node in enumerate(nodes)}
    ready_indices, order = list[int](), []
    while sorter.is_active():
        for node in sorter.get_ready():
            heappush(ready_indices, node_indices[node])
        order.append(nodes[heappop(ready_indices)])
        sorter.done(order[-1])
    return order
