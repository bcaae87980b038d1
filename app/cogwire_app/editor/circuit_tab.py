"""The tab of one open circuit: its canvas, and its views below or beside the canvas."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from zlib import crc32

from PySide6.QtCore import QByteArray, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QTabWidget, QToolButton, QVBoxLayout, QWidget

from cogwire.circuit import Link
from cogwire.errors import InputError
from cogwire.runtime import Block
from cogwire.runtime.interface.permissions import read_file_signature
from cogwire_app.editor.canvas.canvas_view import Canvas
from cogwire_app.editor.canvas.edit_controller import EditController
from cogwire_app.editor.common import widgets
from cogwire_app.editor.common.preferences import Preferences
from cogwire_app.editor.debugger.run_session import RunSession
from cogwire_app.editor.document.autosave import AutosaveWriter, RecoveryFile
from cogwire_app.editor.document.document import Document
from cogwire_app.editor.panels.quick_pick_actions import QuickPickActions
from cogwire_app.editor.panels.sweep import SweepPanel
from cogwire_app.editor.run_overlay import show_run_status

_DISK_POLL_INTERVAL_MS = 700  # trades the delay of noticing a changed file against stat calls
_VIEWS_FRACTION, _MAX_VIEWS_FRACTION = 0.38, 0.5  # of the tab; the views take more of a small window


class CircuitTab(QWidget):
    open_requested = Signal(Path)

    def __init__(
        self, document: Document, types: Mapping[str, type[Block]], recovery: RecoveryFile | None = None
    ) -> None:
        super().__init__()
        document.setParent(self)
        self.document = document
        self.controller = EditController(document, self)
        self.canvas = Canvas(self.controller)
        self.quick_pick = QuickPickActions(self.canvas, types)
        self.session = RunSession(document, self)
        self.banner, self.breadcrumbs = widgets.Banner(), QWidget()
        self.keeps_state: bool | None = None  # whether Save includes the learned state; None until asked
        self._autosave = AutosaveWriter(document, recovery, self)
        self._file_signature = ""
        self._dependency_signatures: list[str] = []  # of local block files and subcircuit files
        self._poll_timer = QTimer(self, interval=_DISK_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self.check_disk)
        self._poll_timer.start()
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.addWidget(self.canvas)
        self.splitter.addWidget(self.session.panel)
        self.splitter.setCollapsible(0, False)
        self._has_manual_split = False
        self.splitter.splitterMoved.connect(self._on_splitter_moved)
        items = self.banner, self.breadcrumbs, self.splitter
        self._column = widgets.fill_layout(QVBoxLayout(self), *items, stretch=2, margins=(0, 0, 0, 0))
        self._column.setSpacing(0)
        self.setFocusProxy(self.canvas)
        self._autosave.failed.connect(self.banner.show_message)
        self.controller.scope_changed.connect(self._sync_breadcrumbs)
        self.controller.scene.synced.connect(self._sync_run_status)
        self.canvas.link_clicked.connect(self.probe_link)
        self.session.status_changed.connect(self._sync_run_status)
        self.session.profile_action.toggled.connect(self._sync_run_status)
        self.session.reveal_requested.connect(self.controller.reveal_block)
        self._sync_breadcrumbs()
        self._announce_saved_state()
        self._announce_missing_types()

    def set_views_beside(self, beside: bool) -> None:
        self.splitter.setOrientation(Qt.Orientation.Horizontal if beside else Qt.Orientation.Vertical)
        self._has_manual_split = False
        self._apply_default_split()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._apply_default_split()

    def _apply_default_split(self) -> None:
        if not self._has_manual_split:
            total = self.height() if self.splitter.orientation() == Qt.Orientation.Vertical else self.width()
            views_size = round(max(_VIEWS_FRACTION * total, min(widgets.em(20), _MAX_VIEWS_FRACTION * total)))
            self.splitter.setSizes([total - views_size, views_size])

    def _on_splitter_moved(self) -> None:
        self._has_manual_split = True

    def save_layout(self, preferences: Preferences) -> None:
        if self.document.circuit.path:
            preferences.set_value(self._get_layout_key("views"), self.session.panel.saveState())
            split = self.splitter.saveState() if self._has_manual_split else QByteArray()
            preferences.set_value(self._get_layout_key("split"), split)

    def restore_layout(self, preferences: Preferences) -> None:
        """Restore the layout of the views from when this circuit was last closed."""
        orientation = self.splitter.orientation()
        if state := preferences.get_value(self._get_layout_key("views"), QByteArray()):
            self.session.panel.restoreState(state)
        split = preferences.get_value(self._get_layout_key("split"), QByteArray())
        self._has_manual_split = self.splitter.restoreState(split)
        self.splitter.setOrientation(orientation)

    def _get_layout_key(self, group: str) -> str:
        return f"{group}/{crc32(bytes(self.document.circuit.path or Path())):x}"

    def probe_link(self, link: Link) -> None:
        self.session.context.probe_link(self.controller.scope, link)

    def show_sweep_panel(self) -> None:
        (self.findChild(SweepPanel) or SweepPanel(self.document, self)).show()

    def shut_down(self) -> None:
        """Stop the sweep and the run, and delete the recovery file."""
        if panel := self.findChild(SweepPanel):
            panel.reject()
        self._poll_timer.stop()
        self.session.close()
        self._autosave.shut_down()

    def check_disk(self) -> None:
        """Reload the file if another program changed it; with unsaved edits, ask first."""
        document, file = self.document, self.document.file
        with suppress(OSError):
            signatures = [read_file_signature(path) for path in self._list_dependencies()]
            if signatures != self._dependency_signatures:
                self._dependency_signatures = signatures
                document.rebuild_circuit()
            if not file or (signature := read_file_signature(file) or "missing") == self._file_signature:
                return
            self._file_signature = signature
            if not file.exists():
                document.undo_stack.resetClean()
                self.banner.show_message(f"{file.name} is no longer on disk. Save to restore it.")
            elif document.has_changed_on_disk() and not document.undo_stack.isClean():
                text = f"{file.name} has changed on disk, and you have unsaved edits."
                self.banner.show_message(text, {"Reload": self.reload_file, "Keep edits": self.banner.hide})
            elif document.has_changed_on_disk():
                self.reload_file()

    def _list_dependencies(self) -> list[Path]:
        built = self.document.built
        paths = {instance.file.path for instance in built.instances.values()} - {self.document.circuit.path}
        return [*built.partial.code_files, *sorted(filter(None, paths))]

    def _announce_saved_state(self) -> None:
        """Offer to restore saved knowledge: opening a circuit runs nothing, so its memories start empty."""
        plan = self.document.built.partial
        if plan.transcript or plan.state_file:
            text = "This circuit has saved knowledge. Running it, or sending any input, restores it."
            self.banner.show_message(text, {"Restore": self.session.toggle_run})
            self.session.client.run_started.connect(self.banner.hide, Qt.ConnectionType.SingleShotConnection)

    def reload_file(self) -> None:
        scene = self.controller.scene
        old_positions = scene.positions
        try:
            self.document.reload_file()
        except InputError as error:
            self.document.undo_stack.resetClean()
            self.banner.show_message(f"Cannot reload the file; the open circuit is unchanged. {error}")
            return
        if scene.positions != old_positions and not self.canvas.visible_rect.contains(scene.get_bounds()):
            self.canvas.zoom_to_fit()
        self.banner.show_message("Reloaded from disk. Undo restores the previous version.")

    def _sync_run_status(self) -> None:
        is_profiling = self.session.profile_action.isChecked()
        show_run_status(self.controller.scene, self.controller.scope, self.session.status, is_profiling)

    def _announce_missing_types(self) -> None:
        document = self.document
        if errors := [
            error for error in document.built.problems if error.parameter == "type" and not error.need
        ]:
            types = dict.fromkeys(
                document.get_circuit(error.scope).blocks[error.block].type for error in errors
            )
            text = f"Missing block types: {', '.join(types)[:200]}. Their settings and links are preserved."
            reveal_first = partial(self.controller.reveal_block, errors[0].scope + errors[0].block)
            self.banner.show_message(text, {"Show": reveal_first})

    def _sync_breadcrumbs(self) -> None:
        old, self.breadcrumbs = self.breadcrumbs, QWidget()
        self._column.replaceWidget(old, self.breadcrumbs)
        widgets.dispose_widget(old)
        row = QHBoxLayout(self.breadcrumbs)
        row.setContentsMargins(8, 3, 8, 3)
        row.setSpacing(2)
        path = self.controller.scope.split("/")[:-1]
        for depth, name in enumerate([self.document.name, *path]):
            button = QToolButton(
                text=widgets.format_caption(name), checkable=depth == len(path), checked=True
            )
            button.clicked.connect(partial(self._enter_scope, "".join(f"{part}/" for part in path[:depth])))
            if depth:
                row.addWidget(widgets.create_label("›", "faint"))
            row.addWidget(button)
        row.addStretch()
        if file := self.controller.external_file:
            row.addWidget(widgets.create_button(f"Edit {file.name}", partial(self.open_requested.emit, file)))
        self.breadcrumbs.setVisible(bool(path))

    def _enter_scope(self, scope: str) -> None:
        self.controller.enter_scope(scope)
        self.canvas.setFocus()


def list_tabs(tabs: QTabWidget) -> list[CircuitTab]:
    return [page for page in map(tabs.widget, range(tabs.count())) if isinstance(page, CircuitTab)]
