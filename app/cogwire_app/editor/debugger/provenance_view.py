"""The "Why?" view: an event's provenance, as a tree."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QTreeWidgetItem

from cogwire.runtime import Tree
from cogwire_app.editor.common.theme import create_icon
from cogwire_app.editor.views.text_views import TreeView, add_item, add_subtree
from cogwire_app.worker.protocol import WhyCommand

_EVENT_INDEX_ROLE = Qt.ItemDataRole.UserRole


class ProvenanceView(TreeView):
    """A click reveals an event's block on the canvas, and a double click traces further from the event."""

    def __init__(
        self,
        explain: Callable[[WhyCommand], None],
        seek: Callable[[int], None],
        reveal: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._explain_event, self._seek_to, self._reveal_block = explain, seek, reveal
        self._events: list[WhyCommand] = []
        self.tree.setExpandsOnDoubleClick(False)
        self.tree.itemClicked.connect(self._on_item_clicked)
        self.tree.itemActivated.connect(self._on_item_activated)

    def populate_tree(self, root: QTreeWidgetItem) -> None:
        self._events = []
        if isinstance(self.data, Tree):
            add_subtree(root, self.data)
            return
        stack = [(root, self.data)]
        while stack:
            parent, reason = stack.pop()
            hint = "double-click to trace further" if reason.is_truncated else ""
            note = " · ".join(filter(None, (f"{reason.block} at {reason.time:,} ms", reason.note, hint)))
            item = add_item(parent, f"{reason.id}   {reason.value}".strip(), note)
            item.setIcon(0, create_icon("flash-outline", "accent"))
            item.setData(0, _EVENT_INDEX_ROLE, len(self._events))
            self._events.append(WhyCommand(reason.block, reason.port, reason.id, reason.time))
            for account in reason.accounts:
                add_subtree(item, account)
            stack += ((item, cause) for cause in reversed(reason.causes))

    def _get_event(self, item: QTreeWidgetItem | None) -> WhyCommand | None:
        index = item.data(0, _EVENT_INDEX_ROLE) if item else None
        return None if index is None else self._events[index]

    def _on_item_clicked(self, item: QTreeWidgetItem) -> None:
        if event := self._get_event(item):
            self._reveal_block(event.block)

    def _on_item_activated(self, item: QTreeWidgetItem) -> None:
        if event := self._get_event(item):
            self._explain_event(event)

    def populate_menu(self, menu: QMenu, position: QPoint) -> None:
        event = self._get_event(self.tree.itemAt(self.tree.viewport().mapFrom(self, position)))
        if event and event.time is not None:
            menu.addAction("Trace from this event", partial(self._explain_event, event))
            menu.addAction(f"Rewind to {event.time:,} ms", partial(self._seek_to, event.time))
