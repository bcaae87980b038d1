"""The menus: the label, shortcuts and icon of each action, and the canvas's context menus."""

import sys
from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMenu, QMenuBar

from cogwire_app.editor.action_registry import ActionRegistry
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.preferences import Preferences
from cogwire_app.editor.common.widgets import format_caption
from cogwire_app.editor.file_actions import FileActions

_CONTROL_KEY = "Meta" if sys.platform == "darwin" else "Ctrl"  # on macOS "Ctrl" is Cmd, and Cmd+Tab is taken

# An entry is (action name, label, shortcuts, icon); None is a separator.
_MENU_ENTRIES: dict[str, list[tuple[str, ...] | None]] = {
    "&File": [
        ("new", "&New", "Ctrl+N", "file-plus-outline"),
        ("open_file", "&Open…", "Ctrl+O", "folder-open-outline"),
        ("examples", "&Examples", "Ctrl+E", "view-grid-outline"),
        None,
        ("save", "&Save", "Ctrl+S", "content-save-outline"),
        ("save_as", "Save &as…", "Ctrl+Shift+S"),
        ("reload", "Re&load from disk"),
        ("export", "Ex&port image…", "Ctrl+Shift+E", "image-outline"),
        None,
        ("close", "&Close tab", "Ctrl+W"),
        ("quit", "&Quit", "Ctrl+Q"),
    ],
    "&Edit": [
        ("undo", "Undo", "Ctrl+Z", "undo"),
        ("redo", "Redo", "Ctrl+Shift+Z Ctrl+Y", "redo"),
        None,
        ("cut", "Cu&t", "Ctrl+X", "content-cut"),
        ("copy", "&Copy", "Ctrl+C", "content-copy"),
        ("paste", "&Paste", "Ctrl+V", "content-paste"),
        ("duplicate", "D&uplicate", "Ctrl+D", "content-duplicate"),
        ("delete", "&Delete", "Del Backspace", "delete-outline"),
        None,
        ("select_all", "Select &all", "Ctrl+A"),
        ("find", "&Find…", "Ctrl+F", "magnify"),
    ],
    "&Circuit": [
        ("add", "Add &block…", "Ctrl+B", "plus-box-outline"),
        ("link", "&Link to…", "Ctrl+L", "vector-line"),
        ("note", "Add &note", "Ctrl+T", "note-outline"),
        ("frame", "Add &frame", "Ctrl+Shift+T", "crop-free"),
        None,
        ("open", "&Open", "", "open-in-app"),
        ("rename", "&Rename", "F2", "rename-box"),
        ("disable", "&Disable or enable", "Ctrl+/", "cancel"),
        ("group", "Create &subcircuit", "Ctrl+G", "package-variant-closed"),
        ("extract", "E&xtract subcircuit to file…", "", "file-export-outline"),
        ("leave", "Leave subcircuit", "Alt+Up", "arrow-up-left"),
        None,
        ("arrange", "&Auto layout", "Ctrl+Shift+L", "sitemap-outline"),
        ("align_left", "Align in &column", "Ctrl+Alt+C", "align-horizontal-left"),
        ("align_top", "Align in ro&w", "Ctrl+Alt+R", "align-vertical-top"),
        ("distribute", "Distribute &evenly", "Ctrl+Alt+E", "distribute-horizontal-center"),
    ],
    "&Run": [("sweep", "S&weep…", "Ctrl+Shift+R", "chart-scatter-plot")],
    "&View": [
        ("zoom_in", "Zoom &in", "Ctrl++ Ctrl+=", "magnify-plus-outline"),
        ("zoom_out", "Zoom &out", "Ctrl+-", "magnify-minus-outline"),
        ("actual_size", "&Actual size", "Ctrl+1"),
        ("fit", "Zoom to &fit", "Ctrl+0", "fit-to-screen-outline"),
        None,
        ("search", "&Search palette", "Ctrl+P"),
        ("inspect", "Go to i&nspector", "Ctrl+I"),
        ("problems", "Go to &problems", "F8"),
        ("canvas", "Go to &canvas", "F6"),
        ("next", "Next &tab", f"{_CONTROL_KEY}+Tab Ctrl+PgDown"),
        ("previous", "Previous tab", f"{_CONTROL_KEY}+Shift+Tab Ctrl+PgUp"),
        None,
        ("minimap", "&Minimap", "Ctrl+Shift+M"),
        ("beside", "Views &beside canvas", "Ctrl+Shift+B"),
        ("dark", "&Dark theme", "Ctrl+Shift+D"),
    ],
    "&Help": [("help", "Block &help", "F1", "help-circle-outline"), ("about", "&About Cogwire")],
}
# Action names by kind of selection; | is a separator.
_CONTEXT_MENUS = {
    "canvas": "add note frame | paste select_all | arrange fit leave",
    "blocks": "open rename link disable | cut copy duplicate delete | group extract frame",
    "links": "add delete",
    "notes": "cut copy duplicate delete",
}


class MenuBar(QMenuBar):
    def __init__(
        self,
        registry: ActionRegistry,
        files: FileActions,
        preferences: Preferences,
        docks: Iterable[QDockWidget],
    ) -> None:
        super().__init__()
        self._registry, self._files, self._preferences = registry, files, preferences
        menus = {title: self.addMenu(title) for title in _MENU_ENTRIES}
        for title, entries in _MENU_ENTRIES.items():
            _fill_menu(
                menus[title], [registry.register_action(*entry) if entry else None for entry in entries]
            )
        self._run_menu, self.recent_menu = menus["&Run"], QMenu("Open &recent", self)
        self.recent_menu.aboutToShow.connect(self._sync_recent_menu)
        menus["&File"].insertMenu(registry["examples"], self.recent_menu)
        panels_menu = QMenu("Pane&ls", self)
        panels_menu.addActions([dock.toggleViewAction() for dock in docks])
        menus["&View"].insertMenu(registry["minimap"], panels_menu)
        for name, default in (("minimap", True), ("beside", False), ("dark", theme.get_theme().dark)):
            registry[name].setCheckable(True)
            registry[name].setChecked(preferences.get_value(name, default))

    def sync_run_menu(self) -> None:
        tab = self._registry.get_tab()
        self._run_menu.clear()
        _fill_menu(self._run_menu, [*tab.session.actions, None, self._registry["sweep"]] if tab else ())
        self._run_menu.setEnabled(tab is not None)

    def _sync_recent_menu(self) -> None:
        self.recent_menu.clear()
        for path in self._preferences.list_recent_files():
            text = format_caption(f"{path.name} — {path.parent}")
            self.recent_menu.addAction(text, partial(self._files.open_file, path))
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No recent files").setEnabled(False)

    def show_context_menu(self, position: QPoint) -> None:
        if not (tab := self._registry.get_tab()):
            return
        scope, block, selection = (
            tab.controller.scope,
            tab.controller.selected_block,
            tab.controller.selection,
        )
        menu = QMenu(tab)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if block:
            _fill_menu(menu, [*tab.session.context.create_block_actions(scope + block), None])
        elif len(selection) == len(selection.links) == 1:
            _fill_menu(menu, [*tab.session.context.create_link_actions(scope, selection.links[0]), None])
        kind = next((kind for kind in ("blocks", "notes", "links") if getattr(selection, kind)), "canvas")
        actions = [None if name == "|" else self._registry[name] for name in _CONTEXT_MENUS[kind].split()]
        _fill_menu(menu, [action for action in actions if not action or action.isEnabled()])
        menu.popup(position)


def _fill_menu(menu: QMenu, actions: Iterable[QAction | None]) -> None:
    for action in actions:
        if action:
            menu.addAction(action)
        else:
            menu.addSeparator()
