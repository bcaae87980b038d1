"""A block's table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QPoint, QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QMenu, QToolButton

from cogwire.runtime import Action, Table
from cogwire_app.editor.common.dialogs import ask_text
from cogwire_app.editor.common.widgets import create_label, format_caption
from cogwire_app.editor.views.base import EventKey, Rows, stack_widgets
from cogwire_app.editor.views.row_model import RowModel, RowView

MAX_LOADED_ROWS = 12_800  # bounds the size of an update; the filter finds the others
_EMPTY_TABLE = Table((), (), 0)


class TableView(RowView):
    """The worker filters and sorts, so the editor holds only the rows that the user has scrolled to."""

    def __init__(self, actions: Sequence[Action]) -> None:
        super().__init__(RowModel())
        self._actions, self._is_redrawing = actions, False
        self.count_label = create_label(role="faint")
        footer = QHBoxLayout(spacing=6)
        footer.setContentsMargins(8, 1, 4, 2)
        footer.addWidget(self.count_label, 1)
        self.buttons = [QToolButton(text=format_caption(action.label)) for action in actions]
        for action, button in zip(actions, self.buttons, strict=True):
            button.clicked.connect(
                lambda _=False, action=action: self._run_action(action, self._selected_row)
            )
            footer.addWidget(button)
        stack_widgets(self, self.table).addLayout(footer)
        self.table.horizontalHeader().sectionClicked.connect(self._cycle_sort_order)
        self.table.selectionModel().currentRowChanged.connect(self._on_row_changed)
        self.table.verticalScrollBar().valueChanged.connect(self._load_more_rows)
        self.schedule_redraw()

    @property
    def _selected_row(self) -> Sequence[Any] | None:
        return next((row for row in self.model.rows if row and str(row[0]) == self.query.selected), None)

    @property
    def _is_truncated(self) -> bool:
        return bool(self.data and self.data.total > len(self.data.rows))

    def _on_row_changed(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_redrawing:
            self.key_selected.emit(str(self.model.get_cell(index.row(), 0)))

    def _cycle_sort_order(self, column: int) -> None:
        """Numbers are first sorted in descending order. A third click restores the block's order."""
        is_numeric = not isinstance(self.model.get_cell(0, column), str)
        if self.query.sort != column:
            self.update_query(sort=column, descending=is_numeric)
        elif self.query.descending == is_numeric:
            self.update_query(descending=not is_numeric)
        else:
            self.update_query(sort=None, descending=False)

    def _load_more_rows(self, scroll_position: int) -> None:
        is_at_end = 0 < scroll_position == self.table.verticalScrollBar().maximum()
        if is_at_end and self._is_truncated and len(self.data.rows) >= self.query.limit:
            self.update_query(limit=min(2 * self.query.limit, MAX_LOADED_ROWS))

    def redraw_content(self) -> None:
        self._is_redrawing = True
        data, header, query = self.data or _EMPTY_TABLE, self.table.horizontalHeader(), self.query
        self.show_rows(data.columns, data.rows, slice(60))
        with QSignalBlocker(header):
            header.setSortIndicatorShown(query.sort is not None)
            order = Qt.SortOrder.DescendingOrder if query.descending else Qt.SortOrder.AscendingOrder
            header.setSortIndicator(query.sort or 0, order)
        if selected_row := self._selected_row:
            self.table.setAutoScroll(False)
            self.table.selectRow(data.rows.index(selected_row))
            self.table.setAutoScroll(True)
        for button in self.buttons:
            button.setEnabled(selected_row is not None)
        total = f"{data.total:,} row{'s' * (data.total != 1)}" if data.total else ""
        self.count_label.setText(f"{len(data.rows):,} of {total}" if self._is_truncated else total)
        self._is_redrawing = False

    def find_event(self, position: QPoint) -> EventKey | None:
        row = self.find_row(position)
        return (str(self.model.get_cell(row, 0)), None) if row >= 0 else None

    def populate_menu(self, menu: QMenu, position: QPoint) -> None:
        if (row := self.find_row(position)) >= 0:
            for action in self._actions:
                callback = partial(self._run_action, action, self.model.rows[row])
                menu.addAction(format_caption(action.label), callback)
        super().populate_menu(menu, position)

    def _run_action(self, action: Action, row: Sequence[Any] | None) -> None:
        if not row:
            return
        text = ask_text(self, action.label, action.prompt, str(row[action.column])) if action.prompt else ""
        if text is not None:
            self.input_entered.emit(action.name, [row[0], text])

    def get_export_warning(self) -> str:
        return "it has only the loaded rows" if self._is_truncated else ""

    def get_rows(self) -> Rows:
        return [self.data.columns, *self.data.rows] if self.data else ()
