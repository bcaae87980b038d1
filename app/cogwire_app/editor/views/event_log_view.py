"""The latest events, as log lines."""

import re
from bisect import bisect_right
from typing import Any

from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor

from cogwire.runtime import Lines
from cogwire_app.editor.common.theme import get_theme
from cogwire_app.editor.common.widgets import Index, em
from cogwire_app.editor.views.base import ALIGN_LEFT, EventKey, Rows, stack_widgets
from cogwire_app.editor.views.row_model import ALIGNMENT_ROLE, COLOUR_ROLE, DISPLAY_ROLE, RowModel, RowView
from cogwire_app.worker.protocol import LogBatch, LogLine, compile_search

_LONG_FIELD_PATTERN = re.compile(r"\b([a-z])[a-z]{6,} (-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
_TIME_COLUMN, _ID_COLUMN, _VALUE_COLUMN = range(3)


class _LogModel(RowModel):
    def format_cell(self, row: LogLine, column: int) -> str:
        if column == _TIME_COLUMN:
            return f"{row.time:,} ms"
        if column == _ID_COLUMN:
            return row.text or row.id
        return "" if row.text else _LONG_FIELD_PATTERN.sub(_shorten_field, super().format_cell(row, column))

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == COLOUR_ROLE and index.column() != _ID_COLUMN:
            return QColor(get_theme().faint)
        return (
            ALIGN_LEFT
            if role == ALIGNMENT_ROLE and index.column() == _VALUE_COLUMN
            else super().data(index, role)
        )


class EventLogView(RowView):
    """Scrolls to the latest line, unless the user has scrolled away from it."""

    def __init__(self, declaration: Lines) -> None:
        super().__init__(_LogModel())
        self._depth = declaration.depth
        self.lines: list[LogLine] = []
        self._rewound_lines: list[LogLine] = []  # kept until the run advances, for a forward seek
        self.table.horizontalHeader().hide()
        stack_widgets(self, self.table)

    def set_data(self, data: Any) -> None:
        if data.since is None:
            self._rewound_lines = []
        else:
            self.lines = [line for line in self.lines if line.time < data.since]
        self.lines = (self.lines + data.lines)[-self._depth :]
        self.schedule_redraw()

    def clear_data(self) -> None:
        self.lines, self._content_widths = [], [0, 0, 0]
        self.set_data(LogBatch([]))

    def set_time(self, now: int, is_rewound: bool) -> None:
        if is_rewound:
            lines = self.lines + self._rewound_lines
            index = bisect_right(lines, now, key=lambda line: line.time)
            self.lines, self._rewound_lines = lines[:index], lines[index:]
            self.schedule_redraw()

    def allocate_widths(self, content_widths: list[int], total: int) -> list[int]:
        """Elide a long value before the id."""
        time, id, value = content_widths
        id = max(min(id, total - time - min(value, em(6.8))), 40)
        return [time, id, max(total - time - id, 0)]

    def _filter_lines(self) -> list[LogLine]:
        if not self.query.search:
            return self.lines
        is_match = compile_search(self.query.search)
        return [line for line in self.lines if is_match(f"{line.id} {line.text}")]

    def redraw_content(self) -> None:
        bar, lines = self.table.verticalScrollBar(), self._filter_lines()
        is_at_end, top_rows = bar.value() >= bar.maximum(), self.model.rows[bar.value() :][:1]
        self.show_rows(("", "", ""), lines, slice(-40, None))
        if is_at_end:
            self.table.scrollToBottom()
        elif top_rows:
            bar.setValue(self.model.rows.index(top_rows[0]) if top_rows[0] in lines else 0)

    def find_event(self, position: QPoint) -> EventKey | None:
        row, get_cell = self.find_row(position), self.model.get_cell
        return (get_cell(row, _ID_COLUMN), get_cell(row, _TIME_COLUMN)) if row >= 0 else None

    def get_rows(self) -> Rows:
        return [("t", "id", "value", "text"), *self._filter_lines()]


def _shorten_field(field: re.Match[str]) -> str:
    """Return "f 0.82" for "frequency 0.816". The tooltip has the full text."""
    value = float(field[2])
    return f"{field[1]} {round(value, 2):g}" if 0.005 <= abs(value) < 0.995 else f"{field[1]} {field[2]}"
