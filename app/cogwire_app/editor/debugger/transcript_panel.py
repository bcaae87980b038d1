"""The Transcript view: the document's recorded inputs, which can be edited and deleted."""

import json
from typing import Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QKeySequence, QShortcut

from cogwire.circuit import transcripts
from cogwire.runtime import Action, Table, View
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry
from cogwire_app.editor.docking.view_panel import ViewPanel
from cogwire_app.editor.document.document import Document
from cogwire_app.editor.views.table_view import TableView

_COLUMN_TITLES = ("#", "Time (ms)", "Block", "Input")
_ROW_ACTIONS = (
    Action("edit", "Edit", "Input", column=_COLUMN_TITLES.index("Input")),
    Action("delete", "Delete"),
)
_DOCK_KEY = "transcript"


class TranscriptView(TableView):
    def __init__(self) -> None:
        super().__init__(_ROW_ACTIONS)
        shortcut = QShortcut(QKeySequence.StandardKey.Delete, self, self.buttons[-1].click)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    def clear_data(self) -> None:
        """The transcript belongs to the document, so a new run leaves it as it is."""


class TranscriptPanel(QObject):
    def __init__(self, document: Document, panel: ViewPanel, parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._panel = document, panel
        self._entries: list[TranscriptEntry] = []
        document.changed.connect(self._sync_entries)
        self._sync_entries()

    def open_view(self) -> None:
        self._panel.open_dock("", _DOCK_KEY, View("Transcript"), self._create_view)
        self._update_table()

    def clear_entries(self) -> None:
        circuit = transcripts.remove_entries(self._document.circuit, self._entries)
        self._document.apply_edit("Clear transcript", circuit)

    def _create_view(self) -> TranscriptView:
        view = TranscriptView()
        view.query_changed.connect(self._update_table)
        view.input_entered.connect(self._apply_action)
        return view

    def _sync_entries(self) -> None:
        entries = sorted(transcripts.iterate_entries(self._document.circuit), key=lambda entry: entry.time)
        if entries == self._entries:
            return
        self._entries = entries
        if not self._panel.find_dock("", _DOCK_KEY):
            dock = self._panel.add_dock("", _DOCK_KEY, View("Transcript"), self._create_view())
            dock.priority = -2  # the lowest, so that it takes no space from other views
        self._update_table()

    def _update_table(self) -> None:
        if dock := self._panel.find_dock("", _DOCK_KEY):
            entries = enumerate(self._entries, 1)
            rows = [(number, entry.time, entry.block, _format_input(entry)) for number, entry in entries]
            dock.set_data(Table.of(_COLUMN_TITLES, rows, dock.view.query))

    def _apply_action(self, action: str, value: Any) -> None:
        number, text = value
        entry = self._entries[number - 1]
        circuit = transcripts.remove_entries(self._document.circuit, [entry])
        if action == "edit":
            circuit = transcripts.add_entries(circuit, [_parse_input(entry, text)])
        self._document.apply_edit(f"{action.capitalize()} transcript entry", circuit)


def _format_input(entry: TranscriptEntry) -> str:
    if isinstance(entry.value, str):
        return entry.value
    return f"{entry.control} {json.dumps(entry.value, ensure_ascii=False, default=str)}"


def _parse_input(entry: TranscriptEntry, text: str) -> TranscriptEntry:
    """Text that is not valid JSON is stored as it is, and the validator reports it."""
    if isinstance(entry.value, str):
        return entry._replace(value=text)
    try:
        value = json.loads(text.removeprefix(entry.control))
    except ValueError:
        value = text
    has_null = "None" in repr(value) and "null" in text  # TOML has no null
    return entry._replace(value=text if has_null else value)
