"""Controls that the user draws on: a paint grid and a curve input."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout

from cogwire.runtime import Paint, Sketch
from cogwire_app.editor.common.theme import Theme
from cogwire_app.editor.common.widgets import create_button
from cogwire_app.editor.views.base import (
    ALIGN_RIGHT,
    PaintedView,
    draw_text,
    fit_rect,
    normalize_value,
    scale_font,
)
from cogwire_app.editor.views.grid_view import create_heat_map

SKETCH_STEP_COUNT = 100  # trades time resolution against the size of a transcript entry


class _DrawingInput(PaintedView):
    """Dragging draws. With the right button or Shift, it erases."""

    def __init__(self, control: Paint | Sketch, send_text: str) -> None:
        super().__init__()
        self.control = control
        self.canvas, self._last_position = QRectF(), QPointF()
        self.send_button = create_button(send_text, self.send_drawing)
        self.button_row = QHBoxLayout()
        self.button_row.addStretch()
        self.button_row.addWidget(create_button("Clear", self.clear_drawing))
        self.button_row.addWidget(self.send_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 0, 10, 6)
        layout.addStretch()
        layout.addLayout(self.button_row)
        self.setMinimumHeight(110)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

    def exclude_buttons(self, area: QRectF) -> QRectF:
        return area.adjusted(0, 0, 0, -self.send_button.sizeHint().height() - 2)

    def draw_point(self, x: float, y: float, is_on: bool) -> None:
        """Draw or erase at `x` and `y`, which are fractions of the canvas."""
        raise NotImplementedError

    def clear_drawing(self) -> None:
        raise NotImplementedError

    def send_drawing(self) -> None:
        raise NotImplementedError

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last_position = event.position()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() or self.canvas.isEmpty():
            return
        is_on = event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers()
        stroke, self._last_position = QLineF(self._last_position, event.position()), event.position()
        for fraction in np.linspace(0, 1, math.ceil(stroke.length()) + 1):
            point = stroke.pointAt(fraction) - self.canvas.topLeft()
            self.draw_point(point.x() / self.canvas.width(), point.y() / self.canvas.height(), is_on)
        self.update()


class PaintInput(_DrawingInput):
    """Sends the grid at the end of each stroke."""

    def __init__(self, control: Paint) -> None:
        super().__init__(control, "Send")
        self.cells = np.zeros((control.rows, control.columns))

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        rows, columns = self.cells.shape
        self.canvas = canvas = fit_rect(columns, rows, self.exclude_buttons(area))
        painter.drawImage(canvas, create_heat_map(self.cells, 0, 1, theme))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QColor(theme.line))
        has_small_cells = canvas.width() / columns < 10  # then only the border is drawn
        for x in np.linspace(canvas.left(), canvas.right(), 2 if has_small_cells else columns + 1):
            painter.drawLine(QLineF(x, canvas.top(), x, canvas.bottom()))
        for y in np.linspace(canvas.top(), canvas.bottom(), 2 if has_small_cells else rows + 1):
            painter.drawLine(QLineF(canvas.left(), y, canvas.right(), y))

    def draw_point(self, x: float, y: float, is_on: bool) -> None:
        rows, columns = self.cells.shape
        if not (0 <= x < 1 and 0 <= y < 1):
            return
        self.cells[int(y * rows), int(x * columns)] = is_on
        if (radius := min(rows, columns) / 18) > 1:  # a large grid has an antialiased brush
            row, column = np.ogrid[:rows, :columns]
            brush = (radius + 0.3 - np.hypot(row + 0.5 - y * rows, column + 0.5 - x * columns)).clip(0, 1)
            self.cells = np.maximum(self.cells, brush) if is_on else np.minimum(self.cells, 1 - brush)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.send_drawing()

    def clear_drawing(self) -> None:
        self.cells[:] = 0
        self.update()
        self.send_drawing()

    def send_drawing(self) -> None:
        self.input_entered.emit(self.control.name, self.cells.round(2).tolist())


class SketchInput(_DrawingInput):
    def __init__(self, control: Sketch) -> None:
        super().__init__(control, "Play")
        self._duration = control.length
        self.curves: dict[str, dict[int, float]] = {id: {} for id in control.ids}  # levels by step
        self.id_box = QComboBox()
        self.id_box.addItems(list(control.ids))
        self.id_box.currentIndexChanged.connect(lambda: self.update())
        self.button_row.insertWidget(0, self.id_box)

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        self.canvas = canvas = self.exclude_buttons(area)
        painter.setPen(QColor(theme.line))
        painter.setBrush(QColor(theme.panel))
        painter.drawRoundedRect(canvas, 4, 4)
        painter.setFont(scale_font(self.font(), 0.85))
        label_rect = QRectF(
            canvas.left() + 4, canvas.top(), canvas.width() - 8, painter.fontMetrics().height()
        )
        draw_text(painter, label_rect, "1", theme.muted)
        label_rect.moveBottom(canvas.bottom())
        draw_text(painter, label_rect, "0", theme.muted)
        draw_text(painter, label_rect, f"{self._duration:,} ms", theme.muted, ALIGN_RIGHT)
        step_width = canvas.width() / SKETCH_STEP_COUNT
        for index, (id, curve) in enumerate(self.curves.items()):
            colour = theme.series[index % len(theme.series)]
            painter.setPen(QPen(QColor(colour), 2.5 if id == self.id_box.currentText() else 1.2))
            offsets = (QPointF(step * step_width, -curve[step] * canvas.height()) for step in sorted(curve))
            painter.drawPolyline([canvas.bottomLeft() + offset for offset in offsets])

    def draw_point(self, x: float, y: float, is_on: bool) -> None:
        if (curve := self.curves.get(self.id_box.currentText())) is not None:
            step = round(normalize_value(x) * SKETCH_STEP_COUNT)
            curve[step] = round(normalize_value(1 - y), 3)
            if not is_on:
                del curve[step]

    def clear_drawing(self) -> None:
        self.curves = {id: {} for id in self.curves}
        self.update()

    def send_drawing(self) -> None:
        points = {}
        for id, curve in self.curves.items():
            if levels := {step * self._duration // SKETCH_STEP_COUNT: curve[step] for step in sorted(curve)}:
                points[id] = list(map(list, levels.items()))
        self.input_entered.emit(self.control.name, points)
