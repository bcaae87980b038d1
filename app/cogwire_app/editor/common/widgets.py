"""Shared widgets and widget factories. All of them show users' text as plain text."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QAction, QFont, QFontDatabase, QFontMetrics, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QToolButton,
    QWidget,
)

from cogwire_app.editor.common import theme

MAX_TOOLTIP_LENGTH, MAX_CAPTION_LENGTH = 2000, 80  # characters; longer text would cover the screen

Index = QModelIndex | QPersistentModelIndex
Callback = Callable[[], object]
LayoutT = TypeVar("LayoutT", bound=QBoxLayout)


def format_tooltip(text: str) -> str:
    """Escape `text` for a tooltip, which Qt would otherwise parse as HTML."""
    wrapping = "pre-wrap" if len(text) > 60 else "pre"
    return f"<p style='white-space: {wrapping}'>{html.escape(text[:MAX_TOOLTIP_LENGTH])}</p>" if text else ""


def format_caption(text: str) -> str:
    """Elide and escape `text` for a menu, tab or button, where & marks a mnemonic."""
    text = " ".join(text[:MAX_TOOLTIP_LENGTH].split())
    if len(text) > MAX_CAPTION_LENGTH:
        text = f"{text[: MAX_CAPTION_LENGTH - 1]}…"
    return text.replace("&", "&&")


def em(count: float) -> int:
    """Convert a length in line heights of the application font to pixels."""
    return round(count * QFontMetrics(QApplication.font()).height())


def create_font(scale: float = 1.0, bold: bool = False) -> QFont:
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    return font


def create_fixed_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font


def fill_layout(
    layout: LayoutT, *items: QWidget | QLayout, stretch: int = -1, margins: tuple[int, ...] = ()
) -> LayoutT:
    """Add `items` to `layout`, and return it. The item at index `stretch` takes the spare space."""
    for index, item in enumerate(items):
        if isinstance(item, QWidget):
            layout.addWidget(item, int(index == stretch))
        else:
            layout.addLayout(item)
    if margins:
        layout.setContentsMargins(*margins)
    return layout


def create_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Return a plain-text label. `role` selects a rule of the style sheet."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setProperty("role", role)
    if wrap:
        label.setMinimumWidth(1)  # a long word must not widen its panel
    return label


def create_tool_button(icon: str, tooltip: str, callback: Callback) -> QToolButton:
    button = QToolButton(icon=theme.create_icon(icon), toolTip=format_tooltip(tooltip))
    button.setAccessibleName(tooltip)
    button.clicked.connect(lambda: callback())
    return button


def create_small_button(icon: str, tooltip: str, callback: Callback) -> QToolButton:
    """Return a tool button for a title bar, which does not take the focus when clicked."""
    button = create_tool_button(icon, tooltip, callback)
    button.setIconSize(QSize(em(0.9), em(0.9)))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setProperty("role", "small")
    return button


def create_action(owner: QObject, text: str, icon: str, callback: Callback, keys: str = "") -> QAction:
    """Return an action that calls `callback`. `keys` lists its shortcuts, separated by spaces."""
    action = QAction(owner)
    action.setShortcuts([QKeySequence(key) for key in keys.split()])
    action.triggered.connect(lambda: callback())
    set_action_text(action, text)
    if icon:
        action.setIcon(theme.create_icon(icon))
    return action


def set_action_text(action: QAction, text: str) -> None:
    action.setText(text)
    key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(format_tooltip(action.iconText() + f" ({key})" * bool(key)))


def set_invalid(field: QWidget, is_invalid: bool) -> None:
    if bool(field.property("invalid")) != is_invalid:
        field.setProperty("invalid", is_invalid)
        field.style().polish(field)


def create_button(text: str, callback: Callback) -> QPushButton:
    button = QPushButton(format_caption(text))
    button.clicked.connect(lambda: callback())
    return button


def dispose_widget(widget: QWidget) -> None:
    """Hide `widget` and schedule its deletion, which is safe inside one of its own signals."""
    widget.hide()
    widget.deleteLater()


class Banner(QFrame):
    """A dismissible message bar with optional buttons."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.message = create_label(wrap=True)
        self._buttons: list[QWidget] = []
        close = create_tool_button("close", "Dismiss", self.hide)
        self._row = fill_layout(QHBoxLayout(self), self.message, close, stretch=0, margins=(12, 5, 6, 5))
        self.hide()

    def show_message(self, text: str, choices: Mapping[str, Callback] | None = None) -> None:
        for button in self._buttons:
            dispose_widget(button)
        self.message.setText(text)
        self._buttons = [create_button(name, callback) for name, callback in (choices or {}).items()]
        for button in self._buttons:
            self._row.insertWidget(self._row.count() - 1, button)
        self.show()
