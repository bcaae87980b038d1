"""The table model and the base class that tables and event logs share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPoint, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QMenu, QTableView

from cogwire.runtime import describe
from cogwire_app.editor.common.widgets import Index, format_tooltip
from cogwire_app.editor.views.base import ALIGN_LEFT, ALIGN_RIGHT, ViewWidget

_ROOT_INDEX = QModelIndex()
# Integers, since `data` is a hot path and enum access is slow.
DISPLAY_ROLE, TOOLTIP_ROLE = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.ToolTipRole)
ALIGNMENT_ROLE, COLOUR_ROLE = int(Qt.ItemDataRole.TextAlignmentRole), int(Qt.ItemDataRole.ForegroundRole)
CELL_PADDING_PIXELS = 17
MIN_COLUMN_PIXELS = 56  # a short number stays readable


class RowModel(QAbstractTableModel):
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()

    def set_rows(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        self.beginResetModel()
        self.columns, self.rows = columns, rows
        self.endResetModel()

    def get_cell(self, row: int, column: int) -> Any:
        return self.rows[row][column] if row < len(self.rows) and column < len(self.rows[row]) else ""

    def format_cell(self, row: Any, column: int) -> str:
        cell = row[column] if column < len(row) else ""
        return cell if isinstance(cell, str) else f"{cell:,}" if isinstance(cell, int) else describe(cell)

    def rowCount(self, parent: Index = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT_INDEX) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == DISPLAY_ROLE:
            return self.format_cell(self.rows[index.row()], index.column())
        if role == ALIGNMENT_ROLE:
            return ALIGN_LEFT if isinstance(self.get_cell(index.row(), index.column()), str) else ALIGN_RIGHT
        return (
            format_tooltip(str(self.get_cell(index.row(), index.column()))) if role == TOOLTIP_ROLE else None
        )

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE) -> Any:
        if (
            role not in (DISPLAY_ROLE, ALIGNMENT_ROLE, TOOLTIP_ROLE)
            or orientation != Qt.Orientation.Horizontal
        ):
            return None
        if role == ALIGNMENT_ROLE:
            return ALIGN_LEFT if isinstance(self.get_cell(0, section), str) else ALIGN_RIGHT
        return format_tooltip(self.columns[section]) if role == TOOLTIP_ROLE else self.columns[section]


class RowView(ViewWidget):
    is_searchable = is_tabular = True

    def __init__(self, model: RowModel) -> None:
        super().__init__()
        self.model = model
        self.table = table = QTableView(showGrid=False, wordWrap=False, tabKeyNavigation=False)
        model.setParent(self)
        table.setModel(model)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.setStyleSheet("QTableView::item { padding: 0 4px; }")
        table.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.verticalHeader().hide()
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setMinimumSectionSize(0)
        table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        table.installEventFilter(self)
        table.viewport().installEventFilter(self)
        self._content_widths: list[int] = []

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """Copy the current row instead of the canvas's selection, and paint the placeholder."""
        if isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Copy):
            if (row := self.table.currentIndex().row()) >= 0:
                QApplication.clipboard().setText(self._format_row(row))
            event.accept()
            return True
        if isinstance(event, QPaintEvent) and watched is self.table.viewport() and not self.model.rows:
            with QPainter(watched) as painter:
                self.draw_placeholder(painter, QRectF(watched.rect()))
            return True
        return False

    def _format_row(self, row: int) -> str:
        return "\t".join(map(str, self.model.rows[row])).strip()

    def find_row(self, position: QPoint) -> int:
        return self.table.indexAt(self.table.viewport().mapFrom(self, position)).row()

    def populate_menu(self, menu: QMenu, position: QPoint) -> None:
        if (row := self.find_row(position)) >= 0:
            menu.addAction("Copy row", partial(QApplication.clipboard().setText, self._format_row(row)))

    def show_rows(self, columns: Sequence[str], rows: Sequence[Sequence[Any]], sample: slice) -> None:
        """Size the columns to `rows[sample]`. They never shrink, so that a live table does not jitter."""
        metrics = self.fontMetrics()
        if list(columns) != list(self.model.columns):
            self._content_widths = [0] * len(columns)
        scroll = {
            bar: bar.value() for bar in (self.table.verticalScrollBar(), self.table.horizontalScrollBar())
        }
        self.table.verticalHeader().setDefaultSectionSize(metrics.height() + 6)
        self.model.set_rows(columns, rows)
        for column in range(len(columns)):
            texts = sorted({self.model.format_cell(row, column)[:120] for row in rows[sample]}, key=len)[-8:]
            widths = (metrics.horizontalAdvance(text) + CELL_PADDING_PIXELS for text in texts if text)
            self._content_widths[column] = max([self._content_widths[column], *widths])
        self._resize_columns()
        self.table.updateGeometries()
        for bar, value in scroll.items():
            bar.setValue(value)

    def _resize_columns(self) -> None:
        if self._content_widths:
            for column, width in enumerate(self.allocate_widths(self._content_widths, self.width() - 12)):
                self.table.setColumnWidth(column, width)

    def allocate_widths(self, content_widths: list[int], total: int) -> list[int]:
        """Elide headers before cells. The widest column is not elided if one more column fits beside it."""
        metrics, minimum = self.fontMetrics(), MIN_COLUMN_PIXELS
        header_widths = [
            metrics.horizontalAdvance(text) + CELL_PADDING_PIXELS + 6 for text in self.model.columns
        ]
        widths = list(map(max, content_widths, header_widths))
        if sum(widths) > total:
            widths = [max(min(width, total // 3), minimum) for width in content_widths]
        widest = content_widths.index(max(content_widths))
        remaining = total - sum(widths) + widths[widest]
        widths[widest] = max(remaining, min(content_widths[widest], total - minimum), minimum)
        return widths

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._resize_columns()
