"""The editor's QActions by name: what each does, and when it is enabled."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

from cogwire.circuit.auto_layout import align_points, distribute_points
from cogwire.circuit.selection_edits import Selection
from cogwire_app.editor.canvas.viewport import ZOOM_STEP
from cogwire_app.editor.circuit_tab import CircuitTab
from cogwire_app.editor.common.widgets import Callback, create_action, format_caption, set_action_text

TabCallback = Callable[[CircuitTab], object]


def _copy_selection(tab: CircuitTab) -> None:
    QApplication.clipboard().setText(tab.controller.serialize_selection())


def _cut_selection(tab: CircuitTab) -> None:
    _copy_selection(tab)
    tab.controller.delete_selection()


def _paste_clipboard(tab: CircuitTab) -> None:
    tab.controller.paste_text(QApplication.clipboard().text(), tab.canvas.get_insert_position())
    tab.canvas.show_selection()


def _duplicate_selection(tab: CircuitTab) -> None:
    tab.controller.duplicate_selection()
    tab.canvas.show_selection()


def _arrange_blocks(tab: CircuitTab) -> None:
    tab.controller.arrange_blocks()
    tab.canvas.zoom_to_fit()


def _is_inline_subcircuit_selected(tab: CircuitTab) -> bool:
    spec = tab.controller.circuit.blocks.get(tab.controller.selected_block)
    return bool(spec and spec.inner and not spec.settings.get("path") and not tab.controller.external_file)


_TAB_COMMANDS: dict[str, TabCallback] = {
    "reload": CircuitTab.reload_file,
    "undo": lambda tab: tab.document.undo_stack.undo(),
    "redo": lambda tab: tab.document.undo_stack.redo(),
    "cut": _cut_selection,
    "copy": _copy_selection,
    "paste": _paste_clipboard,
    "duplicate": _duplicate_selection,
    "delete": lambda tab: tab.controller.delete_selection(),
    "select_all": lambda tab: tab.controller.scene.set_selection(
        Selection.from_circuit(tab.controller.circuit)
    ),
    "find": lambda tab: tab.quick_pick.find_item(),
    "add": lambda tab: tab.quick_pick.pick_block(),
    "link": lambda tab: tab.quick_pick.pick_link_target(),
    "disable": lambda tab: tab.controller.toggle_disabled(),
    "group": lambda tab: tab.controller.extract_subcircuit(),
    "leave": lambda tab: tab.controller.leave_scope(),
    "arrange": _arrange_blocks,
    "align_left": lambda tab: tab.controller.align_blocks(partial(align_points, edge="left")),
    "align_top": lambda tab: tab.controller.align_blocks(partial(align_points, edge="top")),
    "distribute": lambda tab: tab.controller.align_blocks(distribute_points),
    "sweep": CircuitTab.show_sweep_panel,
    "zoom_in": lambda tab: tab.canvas.zoom_by(ZOOM_STEP),
    "zoom_out": lambda tab: tab.canvas.zoom_by(1 / ZOOM_STEP),
    "actual_size": lambda tab: tab.canvas.zoom_by(tab.canvas.natural_zoom / tab.canvas.zoom),
    "fit": lambda tab: tab.canvas.zoom_to_fit(),
    "canvas": lambda tab: tab.canvas.setFocus(),
}
_ENABLE_CONDITIONS: dict[tuple[str, ...], TabCallback] = {
    ("reload",): lambda tab: tab.document.file,
    ("undo",): lambda tab: tab.document.undo_stack.canUndo(),
    ("redo",): lambda tab: tab.document.undo_stack.canRedo(),
    ("cut", "copy", "duplicate"): lambda tab: (
        tab.controller.selection.blocks or tab.controller.selection.notes
    ),
    ("delete",): lambda tab: tab.controller.selection,
    ("open",): lambda tab: len(tab.controller.selection) == 1,
    ("link", "rename"): lambda tab: tab.controller.selected_block,
    ("disable", "group"): lambda tab: tab.controller.selection.blocks,
    ("extract",): _is_inline_subcircuit_selected,
    ("leave",): lambda tab: tab.controller.scope,
    ("align_left", "align_top", "distribute"): lambda tab: len(tab.controller.selection.blocks) > 1,
}
# Their shortcuts need the canvas to have the focus. In a text field on Windows, Ctrl+Alt+E types €.
_CANVAS_ACTIONS = "cut", "copy", "paste", "delete", "select_all", "align_left", "align_top", "distribute"


class ActionRegistry(QObject):
    """`commands` are always enabled. `tab_commands` take the current tab, and need one."""

    def __init__(
        self,
        parent: QObject,
        get_tab: Callable[[], CircuitTab | None],
        commands: Mapping[str, Callback],
        tab_commands: Mapping[str, TabCallback],
    ) -> None:
        super().__init__(parent)
        self.get_tab, self._commands, self._tab_commands = (
            get_tab,
            commands,
            {**_TAB_COMMANDS, **tab_commands},
        )
        self._actions: dict[str, QAction] = {}

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def register_action(self, name: str, text: str, keys: str = "", icon: str = "") -> QAction:
        callback = self._commands.get(name) or partial(self._run_tab_command, name)
        action = self._actions[name] = create_action(self, text, icon, callback, keys)
        if name in _CANVAS_ACTIONS:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        return action

    def _run_tab_command(self, name: str) -> None:
        if tab := self.get_tab():
            self._tab_commands[name](tab)

    def install_canvas_actions(self, tab: CircuitTab) -> None:
        tab.canvas.addActions([self[name] for name in _CANVAS_ACTIONS])

    def sync_actions(self) -> None:
        tab = self.get_tab()
        disabled = {
            name for names, test in _ENABLE_CONDITIONS.items() if tab and not test(tab) for name in names
        }
        for name in self._tab_commands:
            self[name].setEnabled(tab is not None and name not in disabled)
        stack = tab.document.undo_stack if tab else None
        set_action_text(self["undo"], format_caption(f"Undo {stack.undoText() if stack else ''}"))
        set_action_text(self["redo"], format_caption(f"Redo {stack.redoText() if stack else ''}"))
