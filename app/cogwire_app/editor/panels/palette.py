"""The block palette: installed types by category, to search and to drag onto the canvas."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QMimeData, QSize, Qt, Signal
from PySide6.QtGui import QDrag, QIcon, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from cogwire.runtime import Block
from cogwire_app.editor.canvas.block_view_model import summarize_type
from cogwire_app.editor.canvas.canvas_view import BLOCK_MIME_TYPE
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.widgets import create_font, em, fill_layout, format_tooltip
from cogwire_app.editor.panels.quick_pick import rank_match

LOCAL_ICON, _LOCAL_CATEGORY = "language-python", "local"


def summarize_local_type(name: str) -> str:
    return f"Defined in {name}.py beside the circuit. Adding it runs that file."


class Palette(QWidget):
    add_requested = Signal(str)
    help_requested = Signal(str)

    def __init__(self, types: Mapping[str, type[Block]]) -> None:
        super().__init__()
        self._local_types: list[str] = []
        self.search = QLineEdit(placeholderText="Search blocks", clearButtonEnabled=True)
        self.search.addAction(theme.create_icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.textChanged.connect(self._filter_entries)
        self.search.returnPressed.connect(self._on_activated)
        self.tree = _BlockTree()
        self.tree.itemActivated.connect(self._on_activated)
        self.tree.itemPressed.connect(self._on_item_pressed)
        for signal in (self.tree.itemExpanded, self.tree.itemCollapsed):
            signal.connect(_sync_expand_icon)
        self.entries: dict[str, QTreeWidgetItem] = {}
        self._headings: dict[str, QTreeWidgetItem] = {}
        for name, block_type in types.items():
            icon = theme.create_icon(block_type.icon, block_type.category)
            self._add_entry(name, block_type.category, icon, summarize_type(block_type))
        self.tree.expandAll()
        self.setFocusProxy(self.search)
        fill_layout(QVBoxLayout(self), self.search, self.tree, margins=(8, 2, 6, 0))

    def sizeHint(self) -> QSize:
        return QSize(em(12), em(20))

    def set_local_types(self, names: list[str]) -> None:
        """List `names`, the block types that are defined beside the current circuit."""
        if names != self._local_types:
            for name in self._local_types:
                self._get_heading(_LOCAL_CATEGORY).removeChild(self.entries.pop(name))
            self._local_types = names
            for name in names:
                self._add_entry(
                    name, _LOCAL_CATEGORY, theme.create_icon(LOCAL_ICON), summarize_local_type(name)
                )
            self._filter_entries(self.search.text())

    def _add_entry(self, name: str, category: str, icon: QIcon, summary: str) -> None:
        item = self.entries[name] = QTreeWidgetItem(self._get_heading(category), [name])
        item.setIcon(0, icon)
        item.setToolTip(0, format_tooltip(summary))
        item.setData(0, Qt.ItemDataRole.UserRole, f"{category} {summary}")
        item.setSizeHint(0, QSize(0, em(1.65)))

    def _get_heading(self, category: str) -> QTreeWidgetItem:
        if category not in self._headings:
            heading = self._headings[category] = QTreeWidgetItem(self.tree, [category.capitalize()])
            heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
            heading.setFont(0, create_font(0.95, bold=True))
            heading.setSizeHint(0, QSize(0, em(2)))
            heading.setExpanded(True)
            _sync_expand_icon(heading)
        return self._headings[category]

    def _filter_entries(self, query: str) -> None:
        matches = {}
        for name, item in self.entries.items():
            if (rank := rank_match(query, name, item.data(0, Qt.ItemDataRole.UserRole))) is not None:
                matches[name] = rank
            item.setHidden(rank is None)
        for heading in self._headings.values():
            heading.setHidden(all(self.entries[name].parent() is not heading for name in matches))
        self.tree.expandAll()
        self.tree.clearSelection()
        if matches and query:
            self.tree.setCurrentItem(self.entries[min(matches, key=matches.__getitem__)])

    def _on_item_pressed(self, item: QTreeWidgetItem) -> None:
        if item.childCount():
            item.setExpanded(not item.isExpanded())
        else:
            self.help_requested.emit(item.text(0))

    def _on_activated(self) -> None:
        for item in self.tree.selectedItems():
            self.add_requested.emit(item.text(0))
        self.search.clear()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.search.hasFocus():
            self.tree.keyPressEvent(event)
        else:
            super().keyPressEvent(event)


def _sync_expand_icon(heading: QTreeWidgetItem) -> None:
    if heading.parent() is None:
        heading.setIcon(0, theme.create_expander_icon(heading.isExpanded(), "muted"))


class _BlockTree(QTreeWidget):
    def __init__(self) -> None:
        super().__init__(headerHidden=True, rootIsDecorated=False, expandsOnDoubleClick=False, indentation=0)
        self.setProperty("role", "flat")
        self.setIconSize(QSize(em(1.2), em(1.2)))
        self.setDragEnabled(True)

    def mimeData(self, items: Iterable[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(BLOCK_MIME_TYPE, next(iter(items)).text(0).encode())
        return data

    def startDrag(self, actions: Qt.DropAction) -> None:
        if items := self.selectedItems():
            drag = QDrag(self)
            drag.setMimeData(self.mimeData(items))
            drag.setPixmap(items[0].icon(0).pixmap(em(2)))
            drag.exec(Qt.DropAction.CopyAction)
