"""Opening, saving and closing circuits, with the confirmations that prevent data loss."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtWidgets import QTabWidget

from cogwire.circuit import Circuit, load
from cogwire.errors import InputError
from cogwire.runtime import Block, Registry
from cogwire_app.editor.canvas import circuit_renderer
from cogwire_app.editor.circuit_tab import CircuitTab, list_tabs
from cogwire_app.editor.common import dialogs, theme
from cogwire_app.editor.common.preferences import Preferences
from cogwire_app.editor.document import autosave
from cogwire_app.editor.document.document import Document
from cogwire_app.worker.protocol import ControlCommand

_CIRCUIT_FILTER, _IMAGE_FILTER = "Circuits (*.toml);;All files (*)", "Images (*.png *.svg)"


class FileActions(QObject):
    tab_created = Signal(CircuitTab)  # the receiver adds it to the tab widget
    commit_requested = Signal()  # the receiver stores uncommitted input in the document
    file_saved = Signal(Path)

    def __init__(
        self, tabs: QTabWidget, registry: Registry, types: Mapping[str, type[Block]], preferences: Preferences
    ) -> None:
        super().__init__(tabs)
        self._tabs, self._registry, self._types, self._preferences = tabs, registry, types, preferences

    def ensure_tab(self) -> CircuitTab:
        """Return the current circuit's tab, creating a circuit if there is none."""
        page = self._tabs.currentWidget()
        return page if isinstance(page, CircuitTab) else self.create_circuit()

    def create_circuit(self) -> CircuitTab:
        return self.open_circuit(Circuit())

    def open_circuit(self, circuit: Circuit) -> CircuitTab:
        """Open `circuit` in a new tab, or switch to the tab that has its file."""
        if circuit.path and (tab := self._find_tab(circuit.path)):
            self._tabs.setCurrentWidget(tab)
            return tab
        self.tab_created.emit(tab := CircuitTab(Document(circuit, self._registry), self._types))
        if tab.document.file:
            self._preferences.add_recent_file(tab.document.file)
        return tab

    def open_file(self, path: Path) -> None:
        try:
            self.open_circuit(load(path))
        except InputError as error:
            dialogs.show_message(self._tabs, f"Cannot open the circuit.\n\n{error}")

    def ask_to_open(self) -> None:
        default = self._get_default_directory() / "any.toml"
        if path := dialogs.choose_file(self._tabs, "Open circuit", default, False, _CIRCUIT_FILTER):
            self.open_file(path)

    def open_dropped_files(self, paths: Sequence[Path], point: QPointF | None = None) -> None:
        """Open the circuits among `paths`, and add a reader block at `point` for each other file."""
        if data_files := [path for path in paths if path.suffix.lower() != ".toml"]:
            tab = self.ensure_tab()
            tab.quick_pick.add_file_readers(data_files, tab.canvas.centre if point is None else point)
        for path in paths:
            if path not in data_files:
                self.open_file(path)

    def recover_documents(self) -> None:
        for document, recovery in autosave.find_orphaned_documents(self._registry):
            self.tab_created.emit(tab := CircuitTab(document, self._types, recovery))
            tab.banner.show_message("Recovered unsaved edits. Save them, or close the tab to discard them.")

    def save_tab(self, tab: CircuitTab) -> bool:
        self.commit_requested.emit()
        if not (file := tab.document.file):
            return self.save_tab_as(tab)
        if tab.document.has_changed_on_disk():
            text = f"{file.name} has changed on disk since it was last opened or saved."
            choice = dialogs.ask_choice(self._tabs, text, ("Save as…", "Overwrite"))
            if choice != "Overwrite":
                return choice != "Cancel" and self.save_tab_as(tab)
        return self._write_file(tab, file)

    def save_tab_as(self, tab: CircuitTab) -> bool:
        self.commit_requested.emit()
        default = tab.document.file or self._get_default_directory() / f"{tab.document.name}.toml"
        if not (path := dialogs.choose_file(self._tabs, "Save circuit", default, True, _CIRCUIT_FILTER)):
            return False
        if self._find_tab(path) not in (None, tab):
            dialogs.show_message(self._tabs, f"{path.name} is open in another tab; close that tab first.")
            return False
        return self._write_file(tab, path)

    def extract_to_file(self, tab: CircuitTab) -> None:
        controller, file = tab.controller, tab.document.file
        default = (
            file.parent if file else self._get_default_directory()
        ) / f"{controller.selected_block}.toml"
        if path := dialogs.choose_file(self._tabs, "Extract subcircuit", default, True, _CIRCUIT_FILTER):
            with controller.report_errors():
                tab.document.extract_to_file(controller.scope, controller.selected_block, path)

    def export_image(self, tab: CircuitTab) -> None:
        default = self._get_default_directory() / f"{tab.document.name}.png"
        if not (path := dialogs.choose_file(self._tabs, "Export image", default, True, _IMAGE_FILTER)):
            return
        circuit, scope = tab.controller.circuit, tab.controller.scope
        scene = circuit_renderer.create_scene(circuit, tab.document.built, theme.get_theme(), scope)
        try:
            circuit_renderer.save_scene(scene, path, circuit.title)
        except InputError as error:
            dialogs.show_message(self._tabs, str(error))

    def confirm_close(self, tab: CircuitTab) -> bool:
        self.commit_requested.emit()
        tab.session.sync_document()
        if not tab.document.is_modified:
            return True
        self._tabs.setCurrentWidget(tab)
        text = f"Save the changes to {tab.document.name}?"
        if tab.document.has_unsaved_state:
            text += " Its learned state will be saved in a file beside it."
        choice = dialogs.ask_choice(self._tabs, text, ("Save", "Don't save"))
        if choice == "Save" and tab.document.has_unsaved_state:
            tab.keeps_state = True
        return self.save_tab(tab) if choice == "Save" else choice == "Don't save"

    def _ask_about_state(self, tab: CircuitTab) -> bool:
        """Ask once whether to save state that a replay would not restore. Return False on Cancel."""
        if tab.document.has_unsaved_state and tab.keeps_state is None and not tab.document.circuit.state:
            text = (
                "Running the circuit again would not quickly restore what this run has learned. "
                "Save the learned state in a file beside the circuit?"
            )
            choice = dialogs.ask_choice(self._tabs, text, ("Save learned state", "Save the circuit only"))
            if choice == "Cancel":
                return False
            tab.keeps_state = choice == "Save learned state"
        return True

    def _write_file(self, tab: CircuitTab, path: Path) -> bool:
        tab.session.sync_document()
        if not self._ask_about_state(tab):
            return False
        keep_state = tab.document.has_unsaved_state and tab.keeps_state is not False
        try:
            tab.document.save_file(path, keep_state)
        except InputError as error:
            dialogs.show_message(self._tabs, f"Cannot save the circuit.\n\n{error}")
            return False
        if keep_state:
            tab.session.client.send_command(ControlCommand.SAVED)
        tab.banner.hide()
        self._preferences.add_recent_file(path)
        self.file_saved.emit(path)
        for other in list_tabs(self._tabs):  # another circuit may use this file as a subcircuit
            if path.resolve() in other.document.built.partial.input_files:
                other.document.rebuild_circuit()
        return True

    def _find_tab(self, path: Path) -> CircuitTab | None:
        tabs = ((tab, tab.document.circuit.path) for tab in list_tabs(self._tabs))
        return next((tab for tab, file in tabs if file and file.resolve() == path.resolve()), None)

    def _get_default_directory(self) -> Path:
        return next((path.parent for path in self._preferences.list_recent_files()), Path.cwd())
