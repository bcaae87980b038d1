"""The main window: circuit tabs, and the panels that show the current tab."""

from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QTabWidget, QToolButton, QWidget

from cogwire.circuit import Circuit, Problem
from cogwire.circuit.selection_edits import Selection
from cogwire.runtime import Registry
from cogwire.runtime.interface.block import Category
from cogwire_app.editor.action_registry import ActionRegistry, TabCallback
from cogwire_app.editor.canvas.canvas_view import list_local_files
from cogwire_app.editor.circuit_tab import CircuitTab, list_tabs
from cogwire_app.editor.common import dialogs, theme
from cogwire_app.editor.common.preferences import Preferences
from cogwire_app.editor.common.widgets import Callback, dispose_widget, em, format_caption, format_tooltip
from cogwire_app.editor.file_actions import FileActions
from cogwire_app.editor.menu_bar import MenuBar
from cogwire_app.editor.panels.gallery import Gallery
from cogwire_app.editor.panels.help import HelpPanel
from cogwire_app.editor.panels.inspector import Inspector
from cogwire_app.editor.panels.palette import Palette
from cogwire_app.editor.panels.problems import ProblemList

_STATUS_TIMEOUT_MS = 8000  # long enough to read a path


class MainWindow(QMainWindow):
    def __init__(self, registry: Registry | None = None) -> None:
        super().__init__()
        self.registry = registry or Registry()
        self.preferences = Preferences()
        theme.apply_theme(self.preferences.get_theme())
        types, plugin_errors = self.registry.load_all()
        self.types = dict(sorted(types.items(), key=lambda item: get_args(Category).index(item[1].category)))
        self.tabs = QTabWidget(documentMode=True, tabsClosable=True, movable=True)
        self.tabs.tabBar().setExpanding(False)
        self.setCentralWidget(self.tabs)
        self.files = FileActions(self.tabs, self.registry, self.types, self.preferences)
        self.block_palette, self.inspector = Palette(self.types), Inspector()
        self.help, self.problems = HelpPanel(), ProblemList(plugin_errors)
        self.docks: dict[QWidget, QDockWidget] = {}
        self._dock_panels()
        self.action_registry = self._create_action_registry()
        self.menus = MenuBar(self.action_registry, self.files, self.preferences, self.docks.values())
        self.setMenuBar(self.menus)
        self._run_bars = QStackedWidget()
        self._problem_count = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._create_bars()
        self.files.tab_created.connect(self._add_tab)
        self.files.commit_requested.connect(self.inspector.commit_input)
        self.files.file_saved.connect(self._on_file_saved)
        self.tabs.currentChanged.connect(self._sync_tab)
        self.tabs.tabCloseRequested.connect(self.close_tab)
        self.block_palette.add_requested.connect(self._add_block)
        self.block_palette.help_requested.connect(self._show_help)
        self.inspector.focus_released.connect(self.action_registry["canvas"].trigger)
        self.inspector.help_requested.connect(self.toggle_help)
        self.problems.problem_activated.connect(self._reveal_problem)
        self.setAcceptDrops(True)
        if not self.restoreGeometry(self.preferences.get_value("geometry", QByteArray())):
            self.resize(QSize(em(120), em(74)).boundedTo(self.screen().availableSize() * 0.94))
        self.restoreState(self.preferences.get_value("docks", QByteArray()))
        self._sync_tab()

    def _dock_panels(self) -> None:
        areas = Qt.DockWidgetArea
        for panel, title, area in (
            (self.block_palette, "Blocks", areas.LeftDockWidgetArea),
            (self.inspector, "Inspector", areas.RightDockWidgetArea),
            (self.help, "Help", areas.RightDockWidgetArea),
            (self.problems, "Problems", areas.BottomDockWidgetArea),
        ):
            dock = self.docks[panel] = QDockWidget(title, self, objectName=title)
            dock.setFeatures(dock.features() & ~QDockWidget.DockWidgetFeature.DockWidgetFloatable)
            dock.setWidget(panel)
            self.addDockWidget(area, dock)
        self.setCorner(Qt.Corner.BottomLeftCorner, areas.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, areas.RightDockWidgetArea)
        self.docks[self.help].hide()
        self.docks[self.problems].hide()

    def _create_action_registry(self) -> ActionRegistry:
        commands: dict[str, Callback] = {
            "new": self.files.create_circuit,
            "open_file": self.files.ask_to_open,
            "examples": self.show_gallery,
            "close": lambda: self.close_tab(self.tabs.currentIndex()),
            "quit": self.close,
            "search": partial(self.focus_panel, self.block_palette),
            "problems": partial(self.focus_panel, self.problems),
            "next": partial(self.cycle_tabs, 1),
            "previous": partial(self.cycle_tabs, -1),
            "help": self.toggle_help,
            "about": self.show_about,
            **{name: partial(self._store_preference, name) for name in ("minimap", "beside", "dark")},
        }
        tab_commands: dict[str, TabCallback] = {
            "save": self.files.save_tab,
            "save_as": self.files.save_tab_as,
            "export": self.files.export_image,
            "extract": self.files.extract_to_file,
            "note": partial(self._add_note, False),
            "frame": partial(self._add_note, True),
            "open": lambda tab: self.open_selection(),
            "rename": lambda tab: self.focus_inspector(renaming=True),
            "inspect": lambda tab: self.focus_inspector(),
        }
        return ActionRegistry(self, lambda: self.tab, commands, tab_commands)

    def _create_bars(self) -> None:
        bar = self.addToolBar("Toolbar")
        bar.setObjectName("main")
        bar.setMovable(False)
        bar.setIconSize(QSize(em(1.3), em(1.3)))
        bar.toggleViewAction().setVisible(False)
        for group in (("new", "open_file", "save"), ("undo", "redo"), ("add", "arrange", "fit")):
            bar.addActions([self.action_registry[name] for name in group])
            bar.addSeparator()
        bar.addWidget(self._run_bars)
        self._problem_count.clicked.connect(self.docks[self.problems].toggleViewAction().trigger)
        self.statusBar().addPermanentWidget(self._problem_count)
        self.statusBar().setSizeGripEnabled(False)

    def show_start_page(self, circuit: Circuit | None = None) -> None:
        """Show the recovered documents and `circuit`, or the gallery if there are none."""
        self.files.recover_documents()
        if circuit:
            self.files.open_circuit(circuit)
        if not self.tabs.count():
            self.show_gallery()
        self.show()

    @property
    def tab(self) -> CircuitTab | None:
        page = self.tabs.currentWidget()
        return page if isinstance(page, CircuitTab) else None

    def _add_tab(self, tab: CircuitTab) -> None:
        document = tab.document
        tab.set_views_beside(self.action_registry["beside"].isChecked())
        tab.canvas.minimap.set_enabled(self.action_registry["minimap"].isChecked())
        tab.restore_layout(self.preferences)
        self.action_registry.install_canvas_actions(tab)
        self._run_bars.addWidget(tab.session.toolbar)
        document.changed.connect(self._sync_document)
        document.unsaved_state_changed.connect(self._sync_history)
        document.undo_stack.indexChanged.connect(self._sync_history)
        document.undo_stack.cleanChanged.connect(self._sync_history)
        tab.controller.scene.selection_changed.connect(self._sync_selection)
        tab.controller.scope_changed.connect(self._sync_selection)
        tab.canvas.open_requested.connect(self.open_selection)
        tab.canvas.menu_requested.connect(self.menus.show_context_menu)
        tab.canvas.files_dropped.connect(self.files.open_dropped_files)
        tab.open_requested.connect(self.files.open_file)
        tab.session.message_posted.connect(self.show_status_message)
        self.tabs.setCurrentIndex(self.tabs.addTab(tab, ""))

    def show_gallery(self) -> None:
        pages = map(self.tabs.widget, range(self.tabs.count()))
        gallery = next((page for page in pages if isinstance(page, Gallery)), None)
        if gallery is None:
            buttons = {"New circuit": self.files.create_circuit, "Open…": self.files.ask_to_open}
            gallery = Gallery(self.registry, buttons)
            gallery.open_requested.connect(self.files.open_file)
            self.tabs.insertTab(0, gallery, "Welcome")
        self.tabs.setCurrentWidget(gallery)

    def close_tab(self, index: int) -> None:
        page = self.tabs.widget(index)
        if page is None or (isinstance(page, CircuitTab) and not self.files.confirm_close(page)):
            return
        self._remove_page(page)
        if not self.tabs.count():
            self.show_gallery()

    def _remove_page(self, page: QWidget) -> None:
        self.tabs.removeTab(self.tabs.indexOf(page))
        if isinstance(page, CircuitTab):
            page.save_layout(self.preferences)
            page.shut_down()
            page.document.undo_stack.blockSignals(True)  # its destructor emits a signal
            self._run_bars.removeWidget(page.session.toolbar)
            dispose_widget(page.session.toolbar)
        dispose_widget(page)

    def cycle_tabs(self, step: int) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + step) % max(self.tabs.count(), 1))

    def _sync_tab(self) -> None:
        self.inspector.commit_input()
        self.menus.sync_run_menu()
        for tab in list_tabs(self.tabs):
            tab.session.toolbar.setVisible(tab is self.tab)
        if self.tab:
            self._run_bars.setCurrentWidget(self.tab.session.toolbar)
        if page := self.tabs.currentWidget():
            page.setFocus()
        self._sync_local_types()
        self._sync_document()

    def _sync_document(self) -> None:
        problems = list(self.tab.document.built.problems) if self.tab else []
        self.problems.show_problems(problems)
        self._problem_count.setVisible(self.tab is not None)
        self._problem_count.setText(f"{len(problems) or 'No'} problem{'s' * (len(problems) != 1)}")
        icon = ("alert-circle", "error") if problems else ("check", "faint")
        self._problem_count.setIcon(theme.create_icon(*icon))
        self._sync_selection()
        self._sync_history()

    def _sync_history(self) -> None:
        for tab in list_tabs(self.tabs):
            index, document = self.tabs.indexOf(tab), tab.document
            self.tabs.setTabText(index, format_caption(document.name) + " •" * document.is_modified)
            self.tabs.setTabToolTip(index, format_tooltip(str(document.circuit.path or "")))
        name = self.tab.document.name.replace("[*]", "[*][*]") if self.tab else ""  # Qt's placeholder
        self.setWindowTitle(f"{name}[*] — Cogwire" if name else "Cogwire[*]")
        self.setWindowModified(bool(self.tab and self.tab.document.is_modified))
        self.action_registry.sync_actions()

    def _sync_selection(self) -> None:
        controller = self.tab.controller if self.tab else None
        self.inspector.show_selection(controller)
        name = controller.selected_block if controller else ""
        if controller and name and (block_type := controller.signatures[name].block_type):
            self.help.show_type(controller.circuit.blocks[name].type, block_type)
        self.action_registry.sync_actions()

    def _sync_local_types(self) -> None:
        self.block_palette.set_local_types(self.tab.document.list_local_types() if self.tab else [])

    def _show_help(self, type_name: str) -> None:
        if type_name in self.types:
            self.help.show_type(type_name, self.types[type_name])

    def _on_file_saved(self, path: Path) -> None:
        self._sync_local_types()
        self.show_status_message(f"Saved {path}")

    def show_status_message(self, text: str) -> None:
        self.statusBar().showMessage(text, _STATUS_TIMEOUT_MS)

    def focus_panel(self, panel: QWidget) -> None:
        self.docks[panel].show()
        self.docks[panel].raise_()
        panel.setFocus(Qt.FocusReason.TabFocusReason)

    def focus_inspector(self, renaming: bool = False) -> None:
        self.focus_panel(self.inspector)
        self.inspector.focus_editor(renaming)

    def toggle_help(self) -> None:
        dock = self.docks[self.help]
        dock.toggleViewAction().trigger()
        self.resizeDocks([dock], [self.height() * 2 // 5], Qt.Orientation.Vertical)

    def open_selection(self) -> None:
        """Enter a subcircuit, show a block's views or a link's events, or else focus the inspector."""
        if not (tab := self.tab):
            return
        controller, name = tab.controller, tab.controller.selected_block
        signature = controller.signatures[name] if name else None
        if signature and signature.inner:
            controller.enter_scope(f"{controller.scope}{name}/")
        elif controller.selection.links:
            tab.probe_link(controller.selection.links[0])
        elif signature and signature.block and (signature.block.views() or signature.block.controls()):
            tab.session.context.open_block_views(controller.scope + name)
        else:
            self.focus_inspector()

    def _store_preference(self, name: str) -> None:
        is_checked = self.action_registry[name].isChecked()
        self.preferences.set_value(name, is_checked)
        if name == "dark":
            theme.apply_theme(self.preferences.get_theme())
        for tab in list_tabs(self.tabs):
            if name == "beside":
                tab.set_views_beside(is_checked)
            elif name == "minimap":
                tab.canvas.minimap.set_enabled(is_checked)

    def show_about(self) -> None:
        text = f"Cogwire {version('cogwire')}\n\nA visual, flow-based IDE for cognitive architectures."
        dialogs.show_message(self, text)

    def _add_block(self, type_name: str) -> None:
        tab = self.files.ensure_tab()
        position = tab.controller.scene.find_free_position(tab.canvas.get_insert_position())
        tab.controller.add_block(type_name, position)
        tab.canvas.show_selection()
        tab.canvas.setFocus()

    def _add_note(self, is_frame: bool, tab: CircuitTab) -> None:
        tab.controller.add_note(tab.canvas.get_insert_position(), is_frame)
        tab.canvas.show_selection()
        self.focus_inspector()

    def _reveal_problem(self, problem: Problem) -> None:
        if tab := self.tab:
            blocks, links = (problem.block,) if problem.block else (), (problem.link,) if problem.link else ()
            tab.controller.reveal_selection(problem.scope, Selection(blocks, links=links))
            if problem.link:
                tab.canvas.setFocus()
            else:
                self.focus_inspector()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            for tab in list_tabs(self.tabs):  # a missing file may have been created meanwhile
                if tab.document.built.problems:
                    tab.document.rebuild_circuit()
            self._sync_local_types()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(list_local_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.files.open_dropped_files(list_local_files(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(self.files.confirm_close(tab) for tab in list_tabs(self.tabs)):
            event.ignore()
            return
        self.preferences.set_value("geometry", self.saveGeometry())
        self.preferences.set_value("docks", self.saveState())
        for tab in list_tabs(self.tabs):
            self._remove_page(tab)
