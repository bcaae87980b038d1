"""The dock around a view: its title bar, filter field and menu."""

from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QCloseEvent, QColor, QContextMenuEvent, QFont, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QLineEdit, QMenu, QWidget

from cogwire.runtime import Curves, Lines, View
from cogwire_app.editor.common.theme import create_icon, get_theme
from cogwire_app.editor.common.widgets import create_label, create_small_button, format_caption
from cogwire_app.editor.views.base import MARGIN_PIXELS, ViewWidget, draw_text, stack_widgets
from cogwire_app.editor.views.view_factory import Declaration
from cogwire_app.worker.protocol import Subscription, WhyCommand


def get_title(declaration: Declaration) -> str:
    return declaration.title if isinstance(declaration, View) else declaration.label


class _TitleBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = self.block = ""
        self.row = QHBoxLayout(self, spacing=0)
        self.row.setContentsMargins(70, 3, 4, 1)
        self.row.addStretch(1)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, spacer, font = get_theme(), self.row.itemAt(0), QFont(self.font())
        assert spacer
        rect = QRectF(MARGIN_PIXELS, 2, spacer.geometry().right() - MARGIN_PIXELS - 4, self.height() - 2)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.surface))
            font.setWeight(QFont.Weight.DemiBold)
            painter.setFont(font)
            draw_text(painter, rect, self.title, theme.foreground)
            rect.setLeft(rect.left() + painter.fontMetrics().horizontalAdvance(self.title) + 8)
            painter.setFont(self.font())
            if rect.width() > 20:
                draw_text(painter, rect, self.block, theme.faint)


class ViewDock(QDockWidget):
    """`key` identifies the dock within its block: a view's index, or the name of a control or a probe."""

    why_requested = Signal(object)
    export_requested = Signal(str)  # a file suffix
    reveal_requested = Signal(str)
    float_requested = Signal()
    closed = Signal()

    def __init__(
        self, block: str, key: int | str, declaration: Declaration, view: ViewWidget, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.key, self.declaration, self.view = key, declaration, view
        self.open_order = self.priority = 0  # `open_order` is largest for the dock that the user opened last
        self._title_bar = _TitleBar()
        self.filter_field = field = QLineEdit(
            placeholderText="Filter", clearButtonEnabled=True, maximumWidth=170
        )
        field.setStyleSheet("QLineEdit { padding: 0 4px; }")
        field.textChanged.connect(lambda text: view.update_query(search=text))
        QShortcut(Qt.Key.Key_Escape, field, self._toggle_filter, context=Qt.ShortcutContext.WidgetShortcut)
        self._title_bar.row.addWidget(field, 2)
        field.hide()
        for button in (
            *view.tool_buttons,
            *([create_small_button("magnify", "Filter", self._toggle_filter)] if view.is_searchable else ()),
            create_small_button("arrow-expand", "Float or dock", self.float_requested.emit),
            create_small_button("dots-vertical", "Menu", self._show_menu),
            create_small_button("close", "Close", self.close),
        ):
            self._title_bar.row.addWidget(button)
        self.setTitleBarWidget(self._title_bar)
        self.error_label, body = create_label(role="error", wrap=True), QWidget()
        self.error_label.setMargin(MARGIN_PIXELS)
        stack_widgets(body, self.error_label, view).setStretch(1, 1)
        self.error_label.hide()
        self.setWidget(body)
        self.set_block(block)

    @property
    def title(self) -> str:
        return get_title(self.declaration)

    @property
    def port(self) -> str:
        return self.declaration.port if isinstance(self.declaration, Curves | Lines) else ""

    @property
    def is_exposed(self) -> bool:
        """Qt keeps the docks of background tabs visible, but moves them off screen."""
        return self.isVisible() and (self.isFloating() or self.geometry().right() >= 0)

    @property
    def subscription(self) -> Subscription | None:
        view = self.declaration if isinstance(self.declaration, Curves | Lines) else self.key
        if not self.block or isinstance(view, str):
            return None
        return Subscription(self.block, view, self.view.query, self.is_exposed)

    def set_block(self, block: str) -> None:
        self.block = self._title_bar.block = block
        self._title_bar.title = self.title
        self._title_bar.update()
        self.setObjectName(f"{block}.{self.key}")  # saved with the layout

    def update_tab_title(self, include_block: bool) -> None:
        full_title = f"{self.title} · {self.block}"
        tab_title = format_caption(full_title if include_block else self.title)
        self.setWindowTitle(full_title.removesuffix(" · ") if self.isFloating() else tab_title)

    def set_data(self, data: Any) -> None:
        """Show the view's data, or an error message if `data` is a string."""
        self.error_label.setVisible(isinstance(data, str))
        if isinstance(data, str):
            self.error_label.setText(data[:400])
        else:
            self.view.set_data(data)

    def _toggle_filter(self) -> None:
        self.filter_field.setVisible(self.filter_field.isHidden())
        self.filter_field.clear()
        (self.view if self.filter_field.isHidden() else self.filter_field).setFocus()

    def create_menu(self, position: QPoint | None = None) -> QMenu:
        """Return the dock's menu, with the context actions for `position` in the view."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if position is not None and self.block and (event := self.view.find_event(position)):
            id, time = event
            text = f"Why {format_caption(id)}{'' if time is None else f' at {time:,} ms'}?"
            request_why = partial(self.why_requested.emit, WhyCommand(self.block, self.port, id, time))
            menu.addAction(create_icon("help-circle-outline"), text, request_why)
        self.view.populate_menu(menu, QPoint(-1, -1) if position is None else position)
        menu.addSeparator()
        for suffix in (".png", ".svg", ".csv")[: 3 if self.view.is_tabular else 2]:
            menu.addAction(f"Export {suffix[1:].upper()}…", partial(self.export_requested.emit, suffix))
        menu.addSeparator()
        if self.block:
            menu.addAction("Show the block", lambda: self.reveal_requested.emit(self.block))
        return menu

    def _show_menu(self) -> None:
        bar = self._title_bar
        self.create_menu().popup(bar.mapToGlobal(bar.rect().bottomRight() - QPoint(50, 0)))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.create_menu(self.view.mapFromGlobal(event.globalPos())).popup(event.globalPos())

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        self.closed.emit()
