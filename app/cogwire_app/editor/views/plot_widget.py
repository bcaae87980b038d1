"""Axes with curves. pyqtgraph's PlotWidget is too slow for 20 live plots: see benchmarks/live.py."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from pyqtgraph import arrayToQPath
from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPaintEngine, QPainter, QPen, QWheelEvent

from cogwire_app.editor.common.theme import Theme, mix_colours
from cogwire_app.editor.views.base import EventKey, PaintedView, scale_font

THIN_PEN_THRESHOLD_PIXELS = 20_000  # of vertical line per 400 pixels of height; thick lines would then merge
MIN_RANGE_MS, MAX_RANGE_MS = 5, 1e15  # a few time steps; within the exact integers of a float
ZOOM_FACTOR = 1.25  # per wheel notch

Range = tuple[float, float]


class Curve(NamedTuple):
    times: Any
    levels: Any  # one that is not finite leaves a gap
    colour: QColor


def _compute_ticks(low: float, high: float, max_count: float, unit: float = 1) -> dict[float, str]:
    """Return round values from `low` to `high`, with their labels in multiples of `unit`."""
    min_step = (high - low) / max(max_count, 2)
    decade = 10.0 ** math.floor(math.log10(min_step))
    step = next(factor * decade for factor in (1, 2, 5, 10, 20) if factor * decade >= min_step)
    decimals = max(-math.floor(math.log10(step / unit) + 1e-9), 0)
    spec = f",.{decimals}f" if 1e-4 <= step / unit < 1e6 else ".3g"
    indices = range(math.ceil(low / step), math.floor(high / step) + 1)
    return {index * step: format(index * step / unit, spec) if index else "0" for index in indices}


class PlotWidget(PaintedView):
    range_requested = Signal(object)  # the time range after a pan or zoom; None after a double click

    def __init__(self, find_event: Callable[[QPoint], EventKey | None]) -> None:
        super().__init__()
        self._find_event = find_event
        self.time_range: Range = (0.0, 1000.0)
        self.level_range: Range = (0.0, 1.0)
        self.time_cursor: float | None = None
        self._curves: Sequence[Curve] = ()
        self._markers: Sequence[Curve] = ()
        self._frame = QRectF(0, 0, 1, 1)  # the area inside the axes
        self._drag_time: float | None = None
        self._is_pen_thick = True
        self.setMinimumSize(0, 0)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def set_curves(self, curves: Sequence[Curve], markers: Sequence[Curve]) -> None:
        """The level axis includes 0, and usually 1. It changes only if it is too short, or far too long."""
        self._curves, self._markers = curves, markers
        levels = np.concatenate([[0.0], *(curve.levels for curve in (*curves, *markers))])
        levels = levels[np.isfinite(levels)].clip(-1e300, 1e300)
        low, high = float(levels.min()), float(levels.max())
        if (not low or high - low > 0.1) and not 0 < high < 0.05:
            high = max(high, 1.0)
        high = max(high, low + 1e-300)
        margin = (high - low) * 8 / max(self.height() - 50, 30)  # for the outermost tick labels
        axis_low, axis_high = self.level_range
        is_too_short = low - 0.8 * margin < axis_low or high + 0.8 * margin > axis_high
        if is_too_short or high - low + 2 * margin < 0.75 * (axis_high - axis_low):
            self.level_range = low - margin, high + margin
        self.update()

    def find_hit(self, position: QPoint | QPointF) -> tuple[str, str]:
        id, _ = self._find_event(QPointF(position).toPoint()) or ("", None)
        return id, id

    def map_to_pixels(self, times: Any, levels: Any) -> tuple[Any, Any]:
        frame, (start, end), (low, high) = self._frame, self.time_range, self.level_range
        x = frame.left() + (times - start) / (end - start) * frame.width()
        return x, frame.bottom() - (levels - low) / (high - low) * frame.height()

    def map_to_data(self, position: QPoint | QPointF) -> tuple[float, float]:
        frame, (start, end), (low, high) = self._frame, self.time_range, self.level_range
        time = start + (position.x() - frame.left()) / frame.width() * (end - start)
        return time, low + (frame.bottom() - position.y()) / frame.height() * (high - low)

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        painter.setFont(scale_font(self.font(), 0.85))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._paint_axes(painter, theme)
        self._paint_curves(painter)
        if self.time_cursor is not None and self.time_range[0] <= self.time_cursor <= self.time_range[1]:
            x, _ = self.map_to_pixels(self.time_cursor, 0)
            painter.setPen(QPen(QColor(theme.faint), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, self._frame.top(), x, self._frame.bottom()))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for times, levels, colour in self._markers:
            painter.setPen(QPen(colour, 2))
            for x, y in zip(*self.map_to_pixels(times, levels.clip(*self.level_range)), strict=True):
                painter.drawEllipse(QPointF(x, y), 3.5, 3.5)

    def _paint_axes(self, painter: QPainter, theme: Theme) -> None:
        metrics = painter.fontMetrics()
        height, measure_text = max(self.height() - metrics.height() - 12, 1), metrics.horizontalAdvance
        level_ticks = _compute_ticks(*self.level_range, height / (2 * metrics.height()))
        left = max(map(measure_text, ["0.0", *level_ticks.values()])) + 16
        self._frame = frame = QRectF(left, 4, max(self.width() - left - 16, 1), height)
        painter.setPen(QColor(theme.faint))
        for level, text in level_ticks.items():
            y = round(self.map_to_pixels(0, level)[1])
            painter.fillRect(QRectF(left, y, frame.width(), 1), mix_colours(theme.surface, theme.line, 0.6))
            painter.drawText(left - 6 - measure_text(text), y + metrics.capHeight() // 2 + 1, text)
        painter.fillRect(QRectF(left, frame.bottom(), frame.width(), 1), QColor(theme.line))
        max_count = frame.width() / (measure_text(f"{self.time_range[1] / 1000:,.1f} s") + 28)
        for time, seconds in _compute_ticks(*self.time_range, max_count, unit=1000).items():
            x, text = round(self.map_to_pixels(time, 0)[0]), f"{seconds} s"
            painter.fillRect(QRectF(x, frame.bottom(), 1, 4), QColor(theme.line))
            if x + (half_width := measure_text(text) // 2) <= self.width() - 3:
                painter.drawText(x - half_width, round(frame.bottom()) + 5 + metrics.ascent(), text)

    def _paint_curves(self, painter: QPainter) -> None:
        paths, vertical_length = [], 0.0
        for times, levels, colour in self._curves:
            is_finite = np.isfinite(levels)
            x, y = self.map_to_pixels(times, np.where(is_finite, levels.clip(*self.level_range), np.nan))
            vertical_length += np.nansum(np.abs(np.diff(y)))
            connect = "all" if is_finite.all() else "finite"
            paths.append((arrayToQPath(x.round(), y.round(), connect, finiteCheck=connect != "all"), colour))
        hysteresis = 1.5 if self._is_pen_thick else 1
        self._is_pen_thick = vertical_length < THIN_PEN_THRESHOLD_PIXELS * hysteresis * self.height() / 400
        engine, pixel_ratio = painter.paintEngine(), painter.device().devicePixelRatio()
        if not engine or engine.type() != QPaintEngine.Type.Raster:
            for path, colour in paths:
                painter.strokePath(path, QPen(colour, 1 + self._is_pen_thick))
            return
        # A wide pen is many times slower than adjacent hairlines, and step curves look the same either way.
        line_count = round((1 + self._is_pen_thick) * pixel_ratio)
        for path, colour in paths:
            for index in range(line_count):
                offset = (index - line_count // 2) / pixel_ratio
                painter.strokePath(path.translated(offset, offset), QPen(colour, 0))

    def _move_range(self, time: float, x: float, zoom: float = 1) -> None:
        """Zoom in by the factor `zoom`, and pan so that `time` is at pixel `x`."""
        length = min(max((self.time_range[1] - self.time_range[0]) / zoom, MIN_RANGE_MS), MAX_RANGE_MS)
        start = min(max(time - (x - self._frame.left()) / self._frame.width() * length, 0), MAX_RANGE_MS)
        self.time_range = start, start + length
        self.range_requested.emit(self.time_range)

    def wheelEvent(self, event: QWheelEvent) -> None:
        zoom = ZOOM_FACTOR ** (event.angleDelta().y() / 120)
        self._move_range(self.map_to_data(event.position())[0], event.position().x(), zoom)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_drag = event.button() != Qt.MouseButton.RightButton
        self._drag_time = self.map_to_data(event.position())[0] if is_drag else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() and self._drag_time is not None:
            self._move_range(self._drag_time, event.position().x())
        else:
            self.time_hovered.emit(self.map_to_data(event.position())[0])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._drag_time = None
        self.range_requested.emit(None)

    def leaveEvent(self, event: QEvent) -> None:
        self.time_hovered.emit(None)
