"""The docks and controls of one circuit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QMainWindow, QTabBar, QTabWidget, QToolTip

from cogwire.circuit import Build
from cogwire.runtime import Block, Control, Curves, Paint, Sketch, View
from cogwire.runtime.interface.views import DrawnView
from cogwire.runtime.scheduler.execution_plan import replace_name_prefix
from cogwire_app.editor.common.theme import get_theme
from cogwire_app.editor.common.widgets import format_tooltip
from cogwire_app.editor.docking import dock_layout
from cogwire_app.editor.docking.header import Header
from cogwire_app.editor.docking.view_dock import ViewDock
from cogwire_app.editor.views.base import ViewWidget
from cogwire_app.editor.views.view_factory import Declaration, create_view
from cogwire_app.worker.protocol import Subscription, Update

MAX_AUTO_OPENED = 24  # docks, and blocks with controls; keeps a large circuit quick to open
PLACEHOLDER_TEXT = "Views appear here.\nAdd a plot or print block, double-click a block, or click a link."


def get_declarations(block: Block) -> dict[int | str, Declaration]:
    """Return the drawing inputs of `block` by name, and its views by index."""
    inputs = {control.name: control for control in block.controls() if isinstance(control, Paint | Sketch)}
    return {**inputs, **dict(enumerate(block.views()))}  # type: ignore[dict-item]


class ViewPanel(QMainWindow):
    subscriptions_changed = Signal()
    input_entered = Signal(str, str, object)  # block, control, value
    why_requested = Signal(object)
    export_requested = Signal(int, str)  # view id, file suffix
    reveal_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockOptions(self.DockOption.AllowNestedDocks | self.DockOption.AllowTabbedDocks)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(220, 140)  # overrides the docks' minimum sizes
        self.docks: dict[int, ViewDock] = {}  # by view id
        self.header = Header()
        self.header.banner.reveal_requested.connect(self.reveal_requested)
        self.header.controls.input_entered.connect(self._on_input_entered)
        self.setMenuWidget(self.header)
        self._view_ids = count()
        self._hidden_floating_ids: list[int] = []
        self._grid: dock_layout.DockGrid | None = []  # None once the user has arranged the docks
        self._is_arranging = self._is_resized = False
        self._layout_timer = QTimer(self, singleShot=True, interval=0)
        self._layout_timer.timeout.connect(self._update_layout)

    def sizeHint(self) -> QSize:
        return QSize(520, 320)

    # Creating and removing docks

    def find_dock(self, block: str, key: int | str) -> ViewDock | None:
        return next((dock for dock in self._list_docks(block) if dock.key == key), None)

    def _list_docks(self, block: str) -> list[ViewDock]:
        return [dock for dock in self.docks.values() if dock.block == block]

    def sync_docks(self, built: Build) -> None:
        """Apply an edit. A block with invalid parameters keeps its views and controls."""
        blocks = dict(_iterate_enabled_blocks(built))
        for dock in [dock for dock in self.docks.values() if dock.block]:
            if dock.block not in blocks:
                self._remove_dock(dock)
            elif block := blocks[dock.block]:
                self._sync_declaration(dock, block)
        controls: dict[str, Sequence[Control]] = {}
        old_widgets = self.header.controls.blocks
        for name, block in blocks.items():
            if not block:
                controls |= {name: old_widgets[name].controls} if name in old_widgets else {}
                continue
            inline = [control for control in block.controls() if not isinstance(control, Paint | Sketch)]
            if inline and len(controls) < MAX_AUTO_OPENED:
                controls[name] = inline
            for key, declaration in get_declarations(block).items():
                if (
                    _is_shown(declaration)
                    and len(self.docks) < MAX_AUTO_OPENED
                    and not self.find_dock(name, key)
                ):
                    self.add_dock(name, key, declaration, create_view(declaration))
        blocks_by_dock = {dock: block for dock in self.docks.values() if (block := blocks.get(dock.block))}
        dock_layout.assign_priorities(blocks_by_dock)
        self.header.controls.set_controls(controls)
        self._layout_timer.start()

    def _sync_declaration(self, dock: ViewDock, block: Block) -> None:
        old, new = dock.declaration, get_declarations(block).get(dock.key)
        if isinstance(old, DrawnView) and isinstance(new, DrawnView):
            old = replace(old, draw=new.draw)  # a block may create new functions on each call of `views`
        if isinstance(dock.key, str) and isinstance(old, View):  # a probe
            if dock.port not in block.outputs:
                self._remove_dock(dock)
        elif (
            isinstance(old, Curves) and isinstance(new, Curves) and (old.port, old.ids) == (new.port, new.ids)
        ):
            dock.declaration = dock.view.declaration = new  # type: ignore[attr-defined]
            dock.set_block(dock.block)
            dock.view.schedule_redraw()
        elif new != old:
            self._remove_dock(dock)

    def rename_block(self, old: str, new: str) -> None:
        for dock in self.docks.values():
            dock.set_block(replace_name_prefix(dock.block, old, new))

    def open_dock(
        self,
        block: str,
        key: int | str,
        declaration: Declaration,
        factory: Callable[[], ViewWidget] | None = None,
    ) -> ViewDock:
        """Raise a dock, and create it first if it does not exist."""
        if (dock := self.find_dock(block, key)) is None:
            dock = self.add_dock(block, key, declaration, factory() if factory else create_view(declaration))
        dock.open_order = 1 + max(other.open_order for other in self.docks.values())
        dock.show()
        self._update_layout()
        dock.raise_()
        return dock

    def add_dock(self, block: str, key: int | str, declaration: Declaration, view: ViewWidget) -> ViewDock:
        view_id, dock = next(self._view_ids), ViewDock(block, key, declaration, view, self)
        selected_key = next((sibling.view.query.selected for sibling in self._list_docks(block)), "")
        view.query = replace(view.query, selected=selected_key)
        self.docks[view_id] = dock
        view.query_changed.connect(self._layout_timer.start)
        view.time_hovered.connect(self._set_time_cursor)
        view.key_selected.connect(partial(self._select_key, dock))
        view.input_entered.connect(lambda control, value: self.input_entered.emit(dock.block, control, value))
        dock.why_requested.connect(self.why_requested)
        dock.export_requested.connect(partial(self.export_requested.emit, view_id))
        dock.reveal_requested.connect(self.reveal_requested)
        dock.visibilityChanged.connect(lambda: self._layout_timer.start())
        dock.float_requested.connect(lambda: self.set_floating(dock, not dock.isFloating()))
        dock.closed.connect(lambda: self._on_dock_closed(dock))
        dock_layout.insert_dock(self, dock, [] if self._grid is not None else list(self.docks.values()))
        dock.topLevelChanged.connect(self._on_dock_moved)
        self._layout_timer.start()
        return dock

    def _on_dock_closed(self, dock: ViewDock) -> None:
        """Remove `dock`, so that it costs nothing, unless `sync_docks` would then reopen it."""
        if dock.block and not _is_shown(dock.declaration):
            self._remove_dock(dock)
        self._layout_timer.start()

    def _remove_dock(self, dock: ViewDock) -> None:
        self.docks = {view_id: other for view_id, other in self.docks.items() if other is not dock}
        self.removeDockWidget(dock)
        dock.deleteLater()

    # Layout

    def _on_dock_moved(self) -> None:
        if not self._is_arranging:
            self._grid = None

    def set_floating(self, dock: ViewDock, is_floating: bool) -> None:
        self._is_arranging = True
        dock.setFloating(is_floating)
        self._is_arranging = False
        if is_floating:
            dock.setWindowFlags(Qt.WindowType.Tool)  # Qt makes a dock with a custom title bar frameless
            dock.setGeometry(dock_layout.compute_floating_rect(self))
            dock.show()
        self._layout_timer.start()

    def restoreState(self, state: Any, version: int | None = 0) -> bool:
        """An empty `state` means the automatic layout."""
        if is_restored := bool(state) and super().restoreState(state, version or 0):
            self._grid = None
        return is_restored

    def saveState(self, version: int | None = 0) -> QByteArray:
        return super().saveState(version or 0) if self._grid is None else QByteArray()

    def reset_layout(self) -> None:
        """Return to the automatic layout, and show all views that open automatically."""
        for dock in self.docks.values():
            self.set_floating(dock, False)
            dock.open_order = 0
            if _is_shown(dock.declaration):
                dock.show()
        self._grid = []
        self._update_layout()

    def _update_layout(self) -> None:
        if self._grid is not None:
            docks = [dock for dock in self.docks.values() if not (dock.isHidden() or dock.isFloating())]
            strip_height = self.header.controls.height() * self.header.controls.isVisible()
            if (grid := dock_layout.compute_grid(docks, self.size() - QSize(0, strip_height))) != self._grid:
                self._apply_grid(grid)
            elif self._is_resized:
                dock_layout.equalize_sizes(self, grid)
            self._is_resized = False
        for dock in self.docks.values():
            dock.update_tab_title(sum(other.title == dock.title for other in self.docks.values()) > 1)
            dock.view.is_exposed = dock.is_exposed
            if dock.is_exposed:
                dock.view.flush_redraw()
        for bar in self.findChildren(QTabBar):
            bar.setElideMode(Qt.TextElideMode.ElideNone)
            bar.setUsesScrollButtons(True)
            bar.installEventFilter(self)
        self.subscriptions_changed.emit()

    def _apply_grid(self, grid: dock_layout.DockGrid) -> None:
        focus_widget = self.window().focusWidget()
        if has_focus := bool(focus_widget and self.isAncestorOf(focus_widget)):
            self.setFocus()  # or Qt would move the focus to the inspector, where typing edits the circuit
        self._grid, self._is_arranging = grid, True
        dock_layout.apply_grid(self, grid)
        self._is_arranging = False
        if has_focus and focus_widget.isVisible():
            focus_widget.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Escape a tab's tooltip, which Qt would render as HTML."""
        if isinstance(event, QHelpEvent) and isinstance(watched, QTabBar):
            text = watched.tabText(watched.tabAt(event.pos())).replace("&&", "&")
            QToolTip.showText(event.globalPos(), format_tooltip(text), watched)
            return True
        return False

    def hideEvent(self, event: QEvent) -> None:
        """Hide the floating docks together with their circuit's tab."""
        for view_id, dock in self.docks.items():
            if dock.isFloating() and dock.isVisible() and not event.spontaneous():
                self._hidden_floating_ids.append(view_id)
                dock.hide()

    def showEvent(self, event: QEvent) -> None:
        while self._hidden_floating_ids:
            if dock := self.docks.get(self._hidden_floating_ids.pop()):
                dock.show()

    def resizeEvent(self, event: QEvent) -> None:
        self._is_resized = True
        self._layout_timer.start()

    def paintEvent(self, event: QEvent) -> None:
        if not any(dock.isVisible() and not dock.isFloating() for dock in self.docks.values()):
            with QPainter(self) as painter:
                painter.setPen(QColor(get_theme().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(
                    self.rect().adjusted(20, self.header.height(), -20, 0), flags, PLACEHOLDER_TEXT
                )

    # Data

    def get_subscriptions(self) -> dict[int, Subscription]:
        return {id: subscription for id, dock in self.docks.items() if (subscription := dock.subscription)}

    def apply_update(self, update: Update) -> None:
        self.header.banner.set_banner(update.banner)
        for view_id, dock in self.docks.items():
            if dock.block:
                dock.view.set_time(update.now, update.is_rewound)
            if view_id in update.views:
                dock.set_data(update.views[view_id])

    def clear_views(self) -> None:
        for dock in self.docks.values():
            dock.error_label.hide()
            dock.view.clear_data()

    def _select_key(self, source: ViewDock, key: str) -> None:
        for dock in self._list_docks(source.block) if source.block else [source]:
            dock.view.update_query(selected=key)

    def _set_time_cursor(self, time: Any) -> None:
        for dock in self.docks.values():
            if time is None or dock.is_exposed:
                dock.view.set_time_cursor(time)

    # The buttons' keyboard shortcuts

    def _on_input_entered(self, block: str, control: str, value: Any) -> None:
        if value is True and self.header.controls.shortcut_keys:
            self.setFocus()
        self.input_entered.emit(block, control, value)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.setAccepted(self.header.controls.handle_key(QKeySequence(event.key()).toString(), True))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            event.setAccepted(self.header.controls.handle_key(QKeySequence(event.key()).toString(), False))

    def focusOutEvent(self, event: QEvent) -> None:
        for key in self.header.controls.shortcut_keys:
            self.header.controls.handle_key(key, False)


def _iterate_enabled_blocks(built: Build) -> Iterator[tuple[str, Block | None]]:
    """Yield each enabled block's full name and instance, in file order. An invalid block yields None."""
    for scope, instance in sorted(built.instances.items(), key=lambda item: item[0].count("/")):
        for name, outline in instance.outlines.items():
            if scope + name in built.partial.blocks:
                yield scope + name, outline.block
            elif not (outline.block or instance.circuit.blocks[name].disabled):
                yield scope + name, None


def _is_shown(declaration: Declaration) -> bool:
    """Return whether the dock of `declaration` opens automatically."""
    return not isinstance(declaration, View) or declaration.shown
