"""A 2-D array, as an image or as a labelled matrix."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter

from cogwire.runtime import Grid, describe
from cogwire_app.editor.common.theme import Theme, mix_colours
from cogwire_app.editor.views.base import (
    ALIGN_CENTRE,
    ALIGN_RIGHT,
    PaintedView,
    Rows,
    draw_text,
    fit_rect,
    scale_font,
)


def create_heat_map(values: Any, low: float, high: float, theme: Theme) -> QImage:
    """Return an image in which 0 is the background colour, positive values are blue and negative orange."""
    low, high = low if math.isfinite(low) else 0, high if math.isfinite(high) else 1
    zero = min(max(low, 0), high)
    extent = max(high - zero, zero - low) or 1.0
    background = mix_colours(theme.surface, theme.foreground, 0.05)
    stops = theme.series[3], background, theme.series[0], mix_colours(theme.series[0], theme.foreground, 0.45)
    channels = np.array([QColor(stop).getRgb()[:3] for stop in stops]).T
    table = [np.interp(np.linspace(-1, 1, 255), [-1, 0, 0.75, 1], channel) for channel in channels]
    red, green, blue = np.array(table).round().astype(np.uint32)
    shades = np.nan_to_num((np.asarray(values, float).clip(zero - extent, zero + extent) - zero) / extent)
    indices = (shades.clip(-1, 1) * 127 + 127.5).astype(int)
    pixels = np.ascontiguousarray((0xFF000000 | red << 16 | green << 8 | blue)[indices])
    height, width = pixels.shape
    return QImage(pixels.data, width, height, 4 * width, QImage.Format.Format_RGB32).copy()


class _MatrixLayout(NamedTuple):
    grid: Grid
    font: QFont
    rect: QRectF  # of the cells
    left: float  # the margins for labels
    top: float
    is_rotated: bool  # column labels are vertical
    row_step: int  # 1 if every label is drawn
    column_step: int

    @property
    def label_count(self) -> float:
        return len(self.grid.rows) / self.row_step + len(self.grid.columns) / self.column_step


def _compute_layout(grid: Grid, font: QFont, area: QRectF) -> _MatrixLayout:
    metrics = QFontMetricsF(font)
    (rows, columns), line_height = grid.values.shape, metrics.height()
    left, label_width = (
        max((metrics.horizontalAdvance(label[:60]) + 8 for label in labels[:100]), default=0)
        for labels in (grid.rows, grid.columns)
    )
    left = min(left, area.width() * 0.35)
    width = min((area.width() - left) / columns, max(4 * line_height, label_width))  # of a cell
    is_rotated = label_width - 4 > width
    top = min(label_width, area.height() * 0.42) if is_rotated else (line_height + 4) * bool(grid.columns)
    height = max(min((area.height() - top) / rows, 2.2 * line_height), 0.01)
    padding = (area.width() - left - width * columns) / 2
    rect = QRectF(area.left() + left + padding, area.top() + top, width * columns, height * rows)
    row_step, column_step = (math.ceil(0.88 * line_height / pitch) for pitch in (height, width))
    return _MatrixLayout(grid, font, rect, left, top, is_rotated, row_step, column_step if is_rotated else 1)


class GridView(PaintedView):
    is_tabular = True

    def __init__(self) -> None:
        super().__init__()
        self._rect = QRectF()
        self._drawn_grid: Any = None  # `data`, possibly transposed

    def is_empty(self) -> bool:
        return self.data is None or not self.data.values.size

    def get_rows(self) -> Rows:
        if self.is_empty():
            return ()
        grid, rows = self.data, self.data.values.tolist()
        if grid.rows:
            rows = [[label, *row] for label, row in zip(grid.rows, rows, strict=False)]
        return [[""] * bool(grid.rows) + grid.columns, *rows] if grid.columns else rows

    def find_hit(self, position: QPoint | QPointF) -> tuple[str, str]:
        if self.is_empty() or not self._rect.contains(position):
            return "", ""
        grid, rect, (rows, columns) = self._drawn_grid, self._rect, self._drawn_grid.values.shape
        row = min(int((position.y() - rect.top()) / rect.height() * rows), rows - 1)
        column = min(int((position.x() - rect.left()) / rect.width() * columns), columns - 1)
        row_label = grid.rows[row] if row < len(grid.rows) else row
        column_label = grid.columns[column] if column < len(grid.columns) else column
        return "", f"{row_label}, {column_label}\n{grid.values[row, column]:.6g}"

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        grid = self.data
        if is_labelled := bool(grid.rows or grid.columns):
            layout = self._select_layout(area)
            grid, self._rect = layout.grid, layout.rect
            painter.setFont(layout.font)
            _draw_labels(painter, layout, theme.foreground)
        else:
            self._rect = fit_rect(grid.values.shape[1], grid.values.shape[0], area)
        self._drawn_grid, image = grid, create_heat_map(grid.values, grid.low, grid.high, theme)
        painter.drawImage(self._rect, image)
        if is_labelled:
            self._draw_cells(painter, image, QColor(theme.surface))

    def _select_layout(self, area: QRectF) -> _MatrixLayout:
        """Use a smaller font, or transpose the matrix, if that shows more labels."""
        grids = [grid := self.data]
        if grid.rows and grid.columns and len(grid.rows) != len(grid.columns):  # a square one would mislead
            grids.append(replace(grid, values=grid.values.T, rows=grid.columns, columns=grid.rows))
        fonts = [scale_font(self.font(), scale) for scale in (1, 0.9, 0.8, 0.72)]
        layouts = (_compute_layout(grid, font, area) for font in fonts for grid in grids)
        return max(layouts, key=lambda layout: layout.label_count)

    def _draw_cells(self, painter: QPainter, image: QImage, line_colour: QColor) -> None:
        """Draw the grid lines and the values, if the cells are large enough."""
        rect, metrics, values = self._rect, painter.fontMetrics(), self._drawn_grid.values
        width, height = rect.width() / image.width(), rect.height() / image.height()
        if min(width, height) < 8:
            return
        for y in rect.top() + height * np.arange(1, image.height()):
            painter.fillRect(QRectF(rect.left(), round(y), rect.width(), 1), line_colour)
        for x in rect.left() + width * np.arange(1, image.width()):
            painter.fillRect(QRectF(round(x), rect.top(), 1, rect.height()), line_colour)
        if height < metrics.height() - 2:
            return
        texts = {tuple(cell): _format_value(values.item(*cell)) for cell in np.argwhere(values).tolist()}
        if max(map(metrics.horizontalAdvance, set(texts.values())), default=0) + 2 > width:
            return
        for (row, column), text in texts.items():
            colour = "#ffffff" if image.pixelColor(column, row).lightness() < 135 else "#14181f"
            cell_rect = QRectF(rect.left() + column * width, rect.top() + row * height, width, height)
            draw_text(painter, cell_rect, text, colour, ALIGN_CENTRE)


def _draw_labels(painter: QPainter, layout: _MatrixLayout, colour: str) -> None:
    grid, rect, (rows, columns) = layout.grid, layout.rect, layout.grid.values.shape
    width, height = rect.width() / columns, rect.height() / rows
    for row in range(0, min(len(grid.rows), rows), layout.row_step):
        label_rect = QRectF(rect.left() - layout.left, rect.top() + row * height, layout.left - 6, height)
        draw_text(painter, label_rect, grid.rows[row], colour, ALIGN_RIGHT)
    for column in range(0, min(len(grid.columns), columns), layout.column_step):
        painter.save()
        painter.translate(rect.left() + column * width, rect.top() - 3)
        if layout.is_rotated:
            painter.rotate(-90)
            draw_text(painter, QRectF(2, 0, layout.top - 5, width), grid.columns[column], colour)
        else:
            label_rect = QRectF(0, 4 - layout.top, width, layout.top - 4)
            draw_text(painter, label_rect, grid.columns[column], colour, ALIGN_CENTRE)
        painter.restore()


def _format_value(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 1 else describe(float(value))
