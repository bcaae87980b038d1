"""Draws the shapes of a `Drawing`, such as an environment."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from cogwire.runtime import Shape
from cogwire_app.editor.common.theme import Theme, mix_colours
from cogwire_app.editor.views.base import (
    ALIGN_CENTRE,
    MAX_LABEL_LENGTH,
    PaintedView,
    draw_text,
    fit_rect,
    scale_font,
)

MAX_COLLISION_TESTS = 60  # a label is tested against this many preceding rectangles, to keep painting linear
MAX_COORDINATE_PIXELS = 1e6  # a point beyond it, or NaN, is skipped


class ShapeView(PaintedView):
    def is_empty(self) -> bool:
        return self.data is None or not (0 < self.data.width < math.inf and 0 < self.data.height < math.inf)

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        canvas = fit_rect(self.data.width, self.data.height, area)
        painter.setPen(QColor(theme.line))
        painter.setBrush(QColor(theme.panel))
        painter.drawRoundedRect(canvas, 4, 4)
        scale = canvas.width() / self.data.width
        font_scale = min(max(canvas.width(), canvas.height()) / 300, scale)  # a small canvas has small text
        painter.setFont(scale_font(self.font(), min(max(font_scale, 0.65), 1)))
        frames: list[QRectF] = []
        labels: list[QRectF] = []
        for shape in self.data.shapes:
            points = [
                canvas.topLeft() + QPointF(x, y) * scale
                for x, y in shape.points
                if abs(x * scale) < MAX_COORDINATE_PIXELS and abs(y * scale) < MAX_COORDINATE_PIXELS
            ]
            if not points:
                continue
            rect = QPolygonF(points).boundingRect()
            if shape.form != "text":
                _draw_shape(painter, shape, points, rect, theme)
                frames += [rect.adjusted(1, 0, -1, 0)] if shape.form == "box" and not shape.filled else []
                continue
            enclosing = (
                frame for frame in frames[-MAX_COLLISION_TESTS:][::-1] if frame.contains(rect.center())
            )
            rect = _compute_text_rect(painter, shape.text, rect.center(), next(enclosing, area))
            self.hit_regions.append((rect, "", shape.text))  # a label that is not drawn keeps its tooltip
            if not any(map(rect.intersects, labels[-MAX_COLLISION_TESTS:])):
                labels.append(rect)
                colour = mix_colours(theme.named.get(shape.colour, theme.foreground), theme.foreground, 0.3)
                draw_text(
                    painter,
                    rect,
                    shape.text,
                    theme.faint if shape.colour == "faint" else colour,
                    ALIGN_CENTRE,
                )


def _compute_text_rect(painter: QPainter, text: str, centre: QPointF, frame: QRectF) -> QRectF:
    """Return the bounding rectangle of `text` at `centre`, moved horizontally into `frame`."""
    metrics = QFontMetricsF(painter.font())
    width = min(metrics.horizontalAdvance(text[:MAX_LABEL_LENGTH]) + 2, frame.width())
    left = min(max(centre.x() - width / 2, frame.left()), frame.right() - width)
    return QRectF(left, centre.y() - metrics.capHeight() / 2, width, metrics.capHeight())


def _draw_shape(painter: QPainter, shape: Shape, points: list[QPointF], rect: QRectF, theme: Theme) -> None:
    colour, metrics = QColor(theme.named.get(shape.colour, theme.foreground)), painter.fontMetrics()
    is_filled = shape.filled and shape.form != "line"
    pen = QPen(colour, min(2, metrics.height() / 8), c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
    painter.setPen(Qt.PenStyle.NoPen if is_filled else pen)
    painter.setBrush(colour if is_filled else Qt.BrushStyle.NoBrush)
    match shape.form:
        case "box":
            painter.drawRoundedRect(rect, 2, 2)
        case "ellipse":
            painter.drawEllipse(rect)
        case "line":
            painter.drawPolyline(points)
        case "polygon":
            painter.drawPolygon(points)
    if shape.text:
        contrast_colour = "#ffffff" if colour.lightness() < 110 else "#14181f"
        font, text_width = painter.font(), metrics.horizontalAdvance(shape.text[:MAX_LABEL_LENGTH]) + 1
        max_scale = min(rect.height() / metrics.height(), rect.width() / text_width)
        painter.setFont(scale_font(font, min(max(max_scale / 2, 1), 2)))  # a large shape has large text
        draw_text(painter, rect, shape.text, contrast_colour if is_filled else theme.foreground, ALIGN_CENTRE)
        painter.setFont(font)
