"""Trees and pages of text."""

from collections import deque
from typing import Any

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QPlainTextEdit, QStyledItemDelegate, QTreeWidget, QTreeWidgetItem

from cogwire.runtime import Tree
from cogwire_app.editor.common.theme import get_theme
from cogwire_app.editor.common.widgets import Index, create_fixed_font, format_tooltip
from cogwire_app.editor.views.base import Rows, ViewWidget, draw_text, stack_widgets

_NOTE_ROLE = Qt.ItemDataRole.UserRole + 1
MAX_TREE_ITEMS = 1500  # bounds the duration of a redraw


class _NoteDelegate(QStyledItemDelegate):
    """Draws an item's note after its label, so that neither is elided at any depth."""

    def sizeHint(self, option: Any, index: Index) -> QSize:
        note_width = option.fontMetrics.horizontalAdvance(index.data(_NOTE_ROLE))
        return super().sizeHint(option, index) + QSize(note_width + 16, 4)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        super().paint(painter, option, index)
        note_rect = option.rect.adjusted(super().sizeHint(option, index).width() + 8, 0, 0, 0)
        draw_text(painter, QRectF(note_rect), index.data(_NOTE_ROLE), get_theme().faint)


def add_item(parent: QTreeWidgetItem, label: str, note: str) -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [label])
    item.setData(0, _NOTE_ROLE, note)
    item.setToolTip(0, format_tooltip(f"{label}\n{note}".strip()))
    item.setExpanded(True)
    return item


def add_subtree(parent: QTreeWidgetItem, tree: Tree) -> None:
    """Add `tree` breadth first, so that only the deepest items of a large one are omitted."""
    queue, capacity = deque([(parent, tree)]), MAX_TREE_ITEMS
    while queue:
        parent, tree = queue.popleft()
        item, children = add_item(parent, tree.label, tree.note), tree.children[:capacity]
        capacity -= len(children)
        queue += ((item, child) for child in children)
        if omitted_count := len(tree.children) - len(children):
            queue.append((item, Tree(f"and {omitted_count:,} more")))


class TreeView(ViewWidget):
    is_tabular = True

    def __init__(self) -> None:
        super().__init__()
        self._drawn_data: Any = None
        self.tree = QTreeWidget(headerHidden=True, uniformRowHeights=True, indentation=14)
        self.tree.setItemDelegate(_NoteDelegate(self))
        self.tree.header().setStretchLastSection(False)
        stack_widgets(self, self.tree)

    def populate_tree(self, root: QTreeWidgetItem) -> None:
        add_subtree(root, self.data)

    def redraw_content(self) -> None:
        if self.data is self._drawn_data or (isinstance(self.data, Tree) and self.data == self._drawn_data):
            return
        self._drawn_data, scroll_position = self.data, self.tree.verticalScrollBar().value()
        self.tree.clear()
        if self.data is not None:
            self.populate_tree(self.tree.invisibleRootItem())
        self._resize_column()
        self.tree.verticalScrollBar().setValue(scroll_position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._resize_column()

    def _resize_column(self) -> None:
        self.tree.setColumnWidth(0, max(self.tree.sizeHintForColumn(0), self.width() - 12))

    def get_rows(self) -> Rows:
        self.flush_redraw()
        yield "depth", "label", "note"
        stack: list[tuple[int, Any]] = [(-1, self.tree.invisibleRootItem())]
        while stack:
            depth, item = stack.pop()
            if depth >= 0:
                yield depth, item.text(0), item.data(0, _NOTE_ROLE)
            stack += ((depth + 1, item.child(index)) for index in reversed(range(item.childCount())))


class PageView(ViewWidget):
    def __init__(self) -> None:
        super().__init__()
        self._text = ""
        self.page = QPlainTextEdit(readOnly=True, placeholderText="No data")
        self.page.setFont(create_fixed_font())
        self.page.setStyleSheet("QPlainTextEdit { border: none; border-radius: 0; }")
        stack_widgets(self, self.page)

    def redraw_content(self) -> None:
        text, bar = self.data.text if self.data else "", self.page.verticalScrollBar()
        if text != self._text:
            self._text, scroll_position, is_at_end = text, bar.value(), 0 < bar.maximum() == bar.value()
            self.page.setPlainText(text)
            bar.setValue(bar.maximum() if is_at_end else scroll_position)
