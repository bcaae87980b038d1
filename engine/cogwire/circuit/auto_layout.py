"""Layered left-to-right layout. Cycles are broken at their feedback links."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Literal

import networkx as nx

from cogwire.circuit.graph_algorithms import find_feedback_edges
from cogwire.circuit.model import Circuit, Point

# In canvas pixels.
COLUMN_WIDTH, ROW_HEIGHT = 260, 140  # a block, and the gap to the next one
GRID_SIZE = 10
NOTE_MARGIN = 3 * GRID_SIZE
SWEEP_COUNT = 9  # more give straighter links, and take longer; odd, so that the last is left to right

Alignment = Callable[[Mapping[str, Point]], Mapping[str, Point]]
HeightGetter = Callable[[str], int]


def snap_to_grid(x: float, y: float) -> Point:
    return round(x / GRID_SIZE) * GRID_SIZE, round(y / GRID_SIZE) * GRID_SIZE


def complete_layout(circuit: Circuit, get_height: HeightGetter = lambda _: ROW_HEIGHT) -> dict[str, Point]:
    """Return a position for every block. Blocks that have none are laid out below everything else."""
    positions = {name: circuit.layout[name] for name in circuit.blocks if name in circuit.layout}
    if not (missing := [name for name in circuit.blocks if name not in positions]):
        return positions
    corners = [(x, y + get_height(name)) for name, (x, y) in positions.items()]
    corners += [(note.at[0], note.at[1] + note.size[1] + NOTE_MARGIN) for note in circuit.notes.values()]
    origin = min((x for x, _ in corners), default=0), max((y for _, y in corners), default=0)
    return positions | compute_layout(circuit, missing, origin, get_height)


def compute_layout(
    circuit: Circuit, names: Sequence[str], origin: Point, get_height: HeightGetter = lambda _: ROW_HEIGHT
) -> dict[str, Point]:
    """Lay out the blocks `names` from the top-left corner `origin`, stacking the connected components."""
    order = {name: index for index, name in enumerate(names)}
    edges = [(link.source, link.target) for link in circuit.links]
    edges = [(source, target) for source, target in edges if source in order and target in order]
    feedback = find_feedback_edges(edges)
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(edge for index, edge in enumerate(edges) if index not in feedback)
    layers, positions, (left, top) = _assign_layers(graph), dict[str, Point](), origin
    for component in nx.weakly_connected_components(graph):
        columns: list[list[str]] = [[] for _ in range(max(layers[name] for name in component) + 1)]
        for name in sorted(component, key=order.__getitem__):
            columns[layers[name]].append(name)
        tops = _assign_tops(graph, columns, get_height)
        offset = top - min(tops.values())
        for name, y in tops.items():
            positions[name] = snap_to_grid(left + layers[name] * COLUMN_WIDTH, y + offset)
        top = max(positions[name][1] + get_height(name) for name in component)
    return {name: positions[name] for name in names}


def align_points(points: Mapping[str, Point], edge: Literal["left", "top"]) -> dict[str, Point]:
    left, top = map(min, zip(*points.values(), strict=True))
    return {name: (left, y) if edge == "left" else (x, top) for name, (x, y) in points.items()}


def distribute_points(points: Mapping[str, Point]) -> dict[str, Point]:
    """Space `points` evenly between the outermost two, along the longer side of their bounding box."""
    xs, ys = zip(*points.values(), strict=True)
    is_wide = max(xs) - min(xs) >= max(ys) - min(ys)
    low, high = (min(xs), max(xs)) if is_wide else (min(ys), max(ys))
    order, gap_count = sorted(points, key=lambda name: points[name][not is_wide]), max(len(xs) - 1, 1)
    spaced = {name: round(low + (high - low) * index / gap_count) for index, name in enumerate(order)}
    return {name: (spaced[name], y) if is_wide else (x, spaced[name]) for name, (x, y) in points.items()}


def _assign_layers(graph: "nx.DiGraph[str]") -> dict[str, int]:
    """Return each block's column index. A source is put just before its first successor."""
    layers = {name: index for index, layer in enumerate(nx.topological_generations(graph)) for name in layer}
    for name in graph:
        if not graph.pred[name] and graph.succ[name]:
            layers[name] = min(layers[target] for target in graph.succ[name]) - 1
    return layers


def _assign_tops(
    graph: "nx.DiGraph[str]", columns: list[list[str]], get_height: HeightGetter
) -> dict[str, float]:
    """The barycentre heuristic: sweep in alternate directions, moving blocks to their neighbours' mean y."""
    tops: dict[str, float] = {}
    for column in columns:
        tops |= _resolve_overlaps(dict.fromkeys(column, 0.0), get_height)
    for sweep in range(SWEEP_COUNT):
        neighbours = graph.succ if sweep % 2 else graph.pred
        for column in columns[:: -1 if sweep % 2 else 1]:
            means = {name: fmean(tops[other] for other in neighbours[name] or [name]) for name in column}
            column.sort(key=means.__getitem__)
            tops |= _resolve_overlaps({name: means[name] for name in column}, get_height)
    return tops


def _resolve_overlaps(target_tops: Mapping[str, float], get_height: HeightGetter) -> dict[str, float]:
    """Return the nearest positions that keep the order. Blocks that would overlap move as one group."""
    groups: list[tuple[list[str], float, int]] = []  # names, top, height
    for name, top in target_tops.items():
        names, height = [name], get_height(name)
        while groups and groups[-1][1] + groups[-1][2] > top:
            above, above_top, above_height = groups.pop()
            top = (above_top * len(above) + (top - above_height) * len(names)) / (len(above) + len(names))
            names, height = above + names, above_height + height
        groups.append((names, top, height))
    tops = {}
    for names, top, _ in groups:
        for name in names:
            tops[name], top = top, top + get_height(name)
    return tops
