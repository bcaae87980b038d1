"""Drawings of factor graphs and of densities."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle, islice
from math import cos, pi, sin
from typing import Literal

import numpy as np

from cogwire.factors import Beliefs, FactorGraph, Function
from cogwire.runtime import Drawing, Graph, Query, Shape, strongest
from cogwire_blocks._charts import CHART_HEIGHT, CHART_WIDTH, create_label, draw_placeholder

Colour = Literal["blue", "orange", "green", "red", "yellow", "purple"]
Point = tuple[float, float]
Marginals = Mapping[str, Mapping[str, float]]
Scopes = Sequence[Sequence[str]]

SERIES_COLOURS: Sequence[Colour] = ("blue", "orange", "green", "purple", "red", "yellow")
MAX_LAYERED_VARIABLES, MAX_RING_VARIABLES, MAX_ROW_VARIABLES = 14, 10, 4  # more would not fit the chart
BOX_WIDTH, BOX_HEIGHT, ROW_HEIGHT = 112.0, 48.0, 78.0
CENTRE_X = CHART_WIDTH / 2


def to_marginals(beliefs: Beliefs) -> Marginals:
    return {name: beliefs.of(name) for name in beliefs}


def draw_network(beliefs: Beliefs, query: Query) -> Graph:
    """Return the variables near the selected one, each sized by its maximum probability."""
    scopes = [names for names, _ in beliefs.graph.iter_tables()]
    shown = _select_variables(list(beliefs), scopes, query, (), query.limit)
    edges = [(a, names[-1], "") for names in scopes for a in names[:-1] if a in shown and names[-1] in shown]
    return Graph({name: max(beliefs.of(name).values()) for name in shown}, edges)


def draw_factor_graph(
    graph: FactorGraph,
    marginals: Marginals,
    observed: Collection[str],
    caption: str,
    query: Query,
    directed: bool = True,
) -> Drawing:
    """Of a large `graph`, only the part around the selected variable, or else around `observed`, is drawn."""
    scopes = [tuple(names) for names, _ in graph.iter_tables()]
    limit = MAX_LAYERED_VARIABLES if directed else MAX_RING_VARIABLES
    names = _select_variables(list(graph.nodes), scopes, query, observed, limit)
    scopes = list(dict.fromkeys(scope for scope in scopes if scope[-1] in names))
    positions = _arrange_layers(names, scopes) if directed else _arrange_ring(names)
    if len(names) < len(graph.nodes):
        caption += f"; {len(names)} of {len(graph.nodes)} variables"
    return draw_diagram(positions, scopes, marginals, observed, caption, directed)


def draw_diagram(
    positions: Mapping[str, Point],
    scopes: Scopes,
    marginals: Marginals,
    observed: Collection[str],
    caption: str,
    directed: bool = False,
) -> Drawing:
    """Draw variables as boxes with their marginals, and factors as dots."""
    shapes, dots = [], []
    for scope in scopes:
        ends = [positions[name] for name in scope if name in positions]
        x, y = np.mean(ends, 0).tolist()
        if directed or len(scope) == 1:
            x, y = ends[-1][0] - (0 if directed else BOX_WIDTH / 2), ends[-1][1] - BOX_HEIGHT / 2 - 13
        elif len(ends) == 1:
            continue
        shapes += [Shape("line", [(x, y), _find_anchor(end, (x, y), directed)], "faint") for end in ends]
        dots.append(Shape("box", [(x - 4, y - 4), (x + 4, y + 4)], "ink"))
    shapes += dots
    for name, centre in positions.items():
        shapes += _draw_variable(name, centre, marginals.get(name, {}), name in observed)
    bottom = max(y for _, y in positions.values()) + BOX_HEIGHT / 2 + 30
    return Drawing(CHART_WIDTH, bottom, [*shapes, Shape("text", [(CENTRE_X, bottom - 13)], "faint", caption)])


def _select_variables(
    names: list[str], scopes: Scopes, query: Query, observed: Collection[str], limit: int
) -> list[str]:
    """Return up to `limit` of `names`, by breadth-first search from the selection, matches or evidence."""
    if len(names) <= limit:
        return names
    neighbours: dict[str, list[str]] = {name: [] for name in names}
    for scope in scopes:
        for name in scope:
            neighbours[name] += scope
    matches = [name for name in names if query.search and query.search.casefold() in name.casefold()]
    reached = list([query.selected] if query.selected in neighbours else matches or observed or names[:1])
    for name in islice(reached, limit):
        reached += [other for other in dict.fromkeys(neighbours[name]) if other not in reached[:limit]]
    selected = set(reached[:limit])
    return [name for name in names if name in selected]


def _arrange_layers(names: Sequence[str], scopes: Scopes) -> dict[str, Point]:
    """Position each variable below its parents, and order each row by their mean x."""
    parents = {name: [a for s in scopes if s[-1] == name for a in s[:-1] if a in names] for name in names}
    points: dict[str, Point] = {}
    y = BOX_HEIGHT / 2 + 24
    while pending := [name for name in names if name not in points]:
        row = [n for n in pending if points.keys() >= set(parents[n])][:MAX_ROW_VARIABLES] or pending[:1]
        row.sort(key=lambda n: np.mean([points[a][0] for a in parents[n] if a in points] or [CENTRE_X]))
        points |= {name: (CHART_WIDTH * (column + 0.5) / len(row), y) for column, name in enumerate(row)}
        y += ROW_HEIGHT
    return points


def _arrange_ring(names: Sequence[str]) -> dict[str, Point]:
    radius_y = 22.0 * len(names)
    angles = {name: 2 * pi * (index + 0.5) / len(names) for index, name in enumerate(names)}
    return {name: (CENTRE_X + 176 * sin(a), 40 + radius_y * (1 - cos(a))) for name, a in angles.items()}


def _find_anchor(centre: Point, target: Point, directed: bool) -> Point:
    """Return where an edge to `target` meets the box at `centre`."""
    dx, dy = target[0] - centre[0], target[1] - centre[1]
    if directed:
        return centre[0], centre[1] + BOX_HEIGHT / 2 * (1 if dy > 0 else -1)
    fraction = 1 / max(2 * abs(dx) / BOX_WIDTH, 2 * abs(dy) / BOX_HEIGHT, 1)
    return centre[0] + dx * fraction, centre[1] + dy * fraction


def _draw_variable(name: str, centre: Point, marginal: Mapping[str, float], is_observed: bool) -> list[Shape]:
    x, y = centre
    left, top, bottom = x - BOX_WIDTH / 2, y - BOX_HEIGHT / 2, y + BOX_HEIGHT / 2
    corners = [(left, top), (left + BOX_WIDTH, bottom)]
    box = Shape("box", corners, "ink" if is_observed else "faint", filled=False)
    shapes = [box, create_label(name, x, top + 11)]
    if marginal:
        best = strongest(marginal)
        labelled = next(iter(marginal)) if len(marginal) == 2 and marginal[best] < 1 else best
        for (state, probability), colour in zip(marginal.items(), cycle(SERIES_COLOURS)):
            colour = next((named for named in SERIES_COLOURS if named == state), colour)
            if probability > 0.005:
                right = left + probability * (BOX_WIDTH - 8)
                shapes.append(Shape("box", [(left + 4, bottom - 9), (right + 4, bottom - 4)], colour))
                left = right
            if state == labelled:
                shapes.append(Shape("text", [(x, top + 28)], colour, f"{state[:11]} {probability:.2f}"))
    return shapes


def draw_densities(densities: Mapping[str, Function], markers: Mapping[str, float]) -> Drawing:
    """Draw up to six one-dimensional `densities`, each scaled to full height, with a dot at its marker."""
    if not densities:
        return draw_placeholder()
    breakpoints = np.concatenate([density.polyline[0] for density in densities.values()])
    low, high = float(breakpoints.min()), float(breakpoints.max())
    left, right, top, bottom = 24.0, CHART_WIDTH - 24, 34.0, CHART_HEIGHT - 28

    def to_x(value: float) -> float:
        return left + (min(max(value, low), high) - low) / (high - low) * (right - left)

    shapes = [Shape("line", [(left, bottom), (right, bottom)], "faint")]
    shapes += [create_label(f"{x:.4g}", to_x(x), bottom + 16) for x in np.linspace(low, high, 5).tolist()]
    for index, ((name, density), colour) in enumerate(zip(densities.items(), SERIES_COLOURS, strict=False)):
        (xs, ys), (mean, variance) = density.polyline, density.compute_moments(*density.axes)
        ys = bottom - ys / ys.max() * (bottom - top)
        shapes.append(Shape("line", list(zip(map(to_x, xs.tolist()), ys.tolist(), strict=True)), colour))
        label = f"{name[:12]} {mean:.3g} ± {variance**0.5:.2g}"
        shapes.append(Shape("text", [(CHART_WIDTH * (index + 0.5) / len(densities), 14)], colour, label))
        if name in markers:
            x = to_x(markers[name])
            shapes.append(Shape("ellipse", [(x - 4, bottom - 4), (x + 4, bottom + 4)], colour))
    return Drawing(CHART_WIDTH, CHART_HEIGHT, shapes)
