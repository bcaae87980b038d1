"""A popup on the canvas with a list of options that typing filters."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QLineEdit,
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from cogwire_app.editor.common import theme
from cogwire_app.editor.common.widgets import (
    Callback,
    Index,
    create_font,
    create_label,
    dispose_widget,
    em,
    fill_layout,
)

MAX_OPTION_COUNT = 200  # keeps filtering responsive in a large circuit
_LIST_KEYS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


@dataclass(frozen=True)
class Option:
    title: str
    detail: str
    icon: str
    colour: str  # a category, or a field of the theme
    callback: Callback


def rank_match(query: str, title: str, detail: str) -> int | None:
    """Return the rank of a match for `query`, 0 being the best, or None if there is no match."""
    query, title = (text.lower().replace("_", " ").strip() for text in (query, title))
    words = query.split()
    criteria = (
        title == query,
        title.startswith(query),
        all(word in title for word in words),
        all(word in f"{title} {detail.lower().replace('_', ' ')}" for word in words),
    )
    return criteria.index(True) if any(criteria) else None


class QuickPick(QFrame):
    def __init__(
        self, canvas: QWidget, prompt: str, options: Sequence[Option], at: QPoint, query: str = ""
    ) -> None:
        super().__init__(canvas)
        self.setProperty("role", "card")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._canvas, self._options = canvas, options
        self.matches: list[Option] = []
        self._search = QLineEdit(query, placeholderText="Type to search")
        self._search.textChanged.connect(self._filter_options)
        self._search.installEventFilter(self)
        self._list = QListWidget(focusPolicy=Qt.FocusPolicy.NoFocus, minimumHeight=1)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setItemDelegate(_OptionDelegate(self))
        self._list.clicked.connect(self._accept_option)
        self._prompt, self._heading = prompt, create_label(prompt, "faint", wrap=True)
        self.setFocusProxy(self._search)
        fill_layout(QVBoxLayout(self), self._heading, self._search, self._list, margins=(8, 8, 8, 8))
        width, height = min(em(24), canvas.width() - 16), min(em(22), canvas.height() - 16)
        x, y = min(at.x(), canvas.width() - width - 8), min(at.y(), canvas.height() - height - 8)
        self.setGeometry(max(x, 8), max(y, 8), width, height)
        self._max_height = height
        self._filter_options()
        self.show()
        self._search.setFocus()

    def _filter_options(self) -> None:
        query = self._search.text()
        ranks = [(rank_match(query, option.title, option.detail), option) for option in self._options]
        matches = sorted((pair for pair in ranks if pair[0] is not None), key=lambda pair: pair[0] or 0)
        self.matches = [option for _, option in matches[:MAX_OPTION_COUNT]]
        self._heading.setText(self._prompt if self.matches else f"{self._prompt}: no matches")
        self._list.clear()
        self._list.addItems([option.title for option in self.matches])
        self._list.setCurrentRow(0)
        self.resize(self.width(), min(self._max_height, em(5.6) + len(self.matches) * em(2.7)))

    def _accept_option(self) -> None:
        if self.matches:
            option = self.matches[self._list.currentRow()]
            self._canvas.setFocus()
            dispose_widget(self)
            option.callback()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut and not QApplication.activePopupWidget():
            dispose_widget(self)
        if not (event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent)):
            return False
        if event.key() in _LIST_KEYS:
            self._list.keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._accept_option()
        elif event.key() == Qt.Key.Key_Escape:
            self._canvas.setFocus()
            dispose_widget(self)
        else:
            return False
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.accept()  # keys must not propagate to the canvas


class _OptionDelegate(QStyledItemDelegate):
    def __init__(self, popup: QuickPick) -> None:
        super().__init__(popup)
        self._popup = popup

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(em(8), em(2.7))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        match, colours, rect = self._popup.matches[index.row()], theme.get_theme(), option.rect
        painter.save()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.mix_colours(colours.surface, colours.accent, 0.14))
            painter.drawRoundedRect(rect, 6, 6)
        icon_rect = QRect(rect.x() + em(0.4), rect.y() + em(0.65), em(1.4), em(1.4))
        theme.create_icon(match.icon, match.colour).paint(painter, icon_rect)
        for text, font, colour, top in (
            (match.title, create_font(bold=True), colours.foreground, 0.3),
            (match.detail, create_font(0.92), colours.faint, 1.35),
        ):
            line = QRect(rect.x() + em(2.3), rect.y() + em(top), rect.width() - em(2.6), em(1.1))
            painter.setFont(font)
            painter.setPen(QColor(colour))
            text = " ".join(text[:300].split())
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, 0, text)
        painter.restore()
