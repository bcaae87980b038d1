"""A node-link diagram with an incremental force-directed layout."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF

from cogwire_app.editor.common.theme import Theme, get_theme, mix_colours
from cogwire_app.editor.views.base import (
    ALIGN_CENTRE,
    PaintedView,
    Rows,
    draw_text,
    normalize_value,
    scale_font,
)

MAX_NODES = 60  # more would leave no space for labels
MAX_LABELLED_EDGES = 12  # a larger graph labels only the edges of the focused node
CENTRE_EDGE_WEIGHT = 0.3  # of each node's edge to a hidden centre, which keeps components from drifting apart


class GraphView(PaintedView):
    is_searchable = is_tabular = True

    def __init__(self) -> None:
        super().__init__()
        self.query = replace(self.query, limit=MAX_NODES)
        self.positions: dict[Any, Any] = {}
        self._neighbours: dict[str, set[str]] = {}
        self._hovered_node = ""
        self.setMouseTracking(True)

    def is_empty(self) -> bool:
        return not (self.data and self.data.nodes)

    def get_rows(self) -> Rows:
        return [("from", "to", "label"), *(self.data.edges if self.data else ())]

    def _update_layout(self) -> None:
        """Move only the nodes that are new or whose neighbours have changed, so that the layout is stable."""
        import networkx as nx

        graph: Any = nx.empty_graph(self.data.nodes)
        graph.add_edges_from(edge[:2] for edge in self.data.edges)
        previous, self._neighbours = self._neighbours, {node: set(graph[node]) for node in graph}
        fixed = [node for node in graph if previous.get(node) == self._neighbours[node]]
        if len(fixed) == len(graph):
            return
        random, old, start = np.random.default_rng(0), self.positions, {0: np.zeros(2)}  # 0 is the centre
        for node in graph:
            anchor = next((old[other] for other in graph[node] if other in previous), 0)
            start[node] = old[node] if node in previous else anchor + random.normal(size=2)
        graph.add_edges_from([(0, node) for node in graph], weight=CENTRE_EDGE_WEIGHT)
        self.positions = nx.spring_layout(graph, k=1, pos=start, fixed=[0, *fixed], seed=0)

    def _map_to_pixels(self, area: QRectF) -> dict[str, QPointF]:
        positions = np.array([self.positions[node] for node in self.data.nodes])
        positions -= (positions.min(0) + positions.max(0)) / 2
        positions *= (area.width(), area.height()) / np.maximum(np.ptp(positions, axis=0), 1)
        return {
            node: area.center() + QPointF(*xy) for node, xy in zip(self.data.nodes, positions, strict=True)
        }

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        self._update_layout()
        painter.setFont(scale_font(self.font(), 0.92))
        weights, line_height = self.data.nodes, painter.fontMetrics().height()
        points = self._map_to_pixels(area.adjusted(30, 12, -30, -line_height - 8))
        radii = {node: 3.5 + 6 * math.sqrt(normalize_value(weight)) for node, weight in weights.items()}
        focus = next((node for node in (self._hovered_node, self.query.selected) if node in points), "")
        highlighted = {focus, *self._neighbours.get(focus, ())}
        edge_labels, occupied = [], []
        for source, target, label in self.data.edges:
            has_focus = focus in (source, target)
            colour = QColor(theme.accent) if has_focus else mix_colours(theme.surface, theme.muted, 0.6)
            _draw_arrow(painter, QLineF(points[source], points[target]), radii[target] + 2, colour)
            if label and source != target and (has_focus or len(self.data.edges) <= MAX_LABELLED_EDGES):
                edge_labels.append((label, (points[source] + points[target]) / 2))
        for node, point in points.items():
            rect = QRectF(point.x() - radii[node], point.y() - radii[node], 2 * radii[node], 2 * radii[node])
            fill = mix_colours(theme.surface, theme.series[0], 0.45 + 0.55 * normalize_value(weights[node]))
            painter.setPen(QPen(QColor(theme.surface), 1.5))
            painter.setBrush(QColor(theme.series[1]) if node == self.query.selected else fill)
            painter.drawEllipse(rect)
            occupied.append(rect.adjusted(2, 2, -2, -2))
            self.hit_regions.append((rect.adjusted(-4, -4, 4, 4), node, f"{node}\n{weights[node]:.3g}"))
        for node in sorted(points, key=lambda node: (node != focus, node not in highlighted, -weights[node])):
            centres = [points[node] + QPointF(0, side * (radii[node] + line_height / 2)) for side in (1, -1)]
            text_colour = theme.foreground if node in highlighted or not focus else theme.muted
            if label_rect := _draw_label(painter, node, centres, area, occupied, text_colour):
                self.hit_regions.insert(0, (label_rect, node, node))
        for label, centre in edge_labels:
            _draw_label(painter, label, [centre], area, occupied, theme.faint)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (node := self.find_hit(event.position())[0]) != self._hovered_node:
            self._hovered_node = node
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered_node = ""
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.key_selected.emit(self.find_hit(event.position())[0])


def _draw_arrow(painter: QPainter, line: QLineF, end_gap: float, colour: QColor) -> None:
    if line.length() <= end_gap + 8:
        return
    line.setLength(line.length() - end_gap)
    painter.setPen(QPen(colour, 1))
    painter.drawLine(line)
    corners = [QLineF.fromPolar(7, line.angle() + angle).p2() + line.p2() for angle in (157, -157)]
    painter.setBrush(colour)
    painter.drawPolygon(QPolygonF([line.p2(), *corners]))


def _draw_label(
    painter: QPainter, text: str, centres: list[QPointF], area: QRectF, occupied: list[QRectF], colour: str
) -> QRectF | None:
    """Draw `text` at the first of `centres` that is not `occupied`, if any, and return its rectangle."""
    metrics = painter.fontMetrics()
    rect = QRectF(0, 0, min(metrics.horizontalAdvance(text[:80]) + 6, area.width() / 2), metrics.height())
    for centre in centres:
        rect.moveCenter(centre)
        rect.moveLeft(min(max(rect.left(), area.left()), area.right() - rect.width()))
        if not any(map(rect.intersects, occupied)):
            background = QColor(get_theme().surface)
            background.setAlpha(215)
            painter.fillRect(rect.adjusted(0, 2, 0, -2), background)
            draw_text(painter, rect, text, colour, ALIGN_CENTRE)
            occupied.append(rect)
            return rect
    return None
