"""The welcome page, with the bundled examples and exercises."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

from PySide6.QtCore import QModelIndex, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from cogwire.circuit import Circuit, build, examples, load
from cogwire.errors import InputError
from cogwire.runtime import Registry
from cogwire.runtime.interface.permissions import FullConsent
from cogwire_app.editor.canvas.circuit_renderer import create_scene, render_image
from cogwire_app.editor.canvas.style import get_pen
from cogwire_app.editor.common import theme, widgets
from cogwire_app.editor.common.widgets import Index, create_font, create_label, em, fill_layout

FIRST_EXAMPLE = "animals"
_OVERSAMPLING_FACTOR = 3  # a thumbnail is rendered larger and scaled down, for smooth lines


@dataclass(eq=False)
class _Card:
    path: Path
    circuit: Circuit
    thumbnail: tuple[theme.Theme, QImage] | None = None


class Gallery(QWidget):
    open_requested = Signal(Path)

    def __init__(self, registry: Registry, commands: Mapping[str, widgets.Callback]) -> None:
        super().__init__()
        self._registry = registry
        self.cards: list[_Card] = []
        self.sections = QTabBar(expanding=False)
        self.sections.addTab("Examples")
        self.sections.addTab("Exercises")
        self.sections.currentChanged.connect(self._show_section)
        self.list = QListWidget(viewMode=QListWidget.ViewMode.IconMode, movement=QListWidget.Movement.Static)
        self.list.setProperty("role", "flat")
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setMouseTracking(True)
        self.list.setItemDelegate(_CardDelegate(self))
        self._show_section(0)
        self.list.clicked.connect(self._on_activated)
        self.list.activated.connect(self._on_activated)
        self.setFocusProxy(self.list)
        self._render_queue: list[_Card] = []
        self._render_timer = QTimer(
            self, singleShot=True
        )  # one thumbnail per tick, so the page opens at once
        self._render_timer.timeout.connect(self._render_next_thumbnail)
        title = create_label("Cogwire")
        title.setFont(create_font(2, bold=True))
        header = fill_layout(
            QHBoxLayout(), title, *starmap(widgets.create_button, commands.items()), stretch=0
        )
        hint = create_label(
            "Build a circuit, run it, and watch it learn. Open an example and press F5.", "faint", True
        )
        column = fill_layout(
            QVBoxLayout(self), header, hint, self.sections, margins=(em(1.6), em(1.4), em(1), 0)
        )
        column.addSpacing(em(0.4))
        column.addWidget(self.list, 1)

    def _show_section(self, index: int) -> None:
        self.list.clear()
        self.cards = []
        paths = (examples.list_exercises() if index else examples.list_examples()).values()
        for path in sorted(paths, key=lambda path: path.stem != FIRST_EXAMPLE):
            with suppress(InputError):
                self.cards.append(_Card(path, load(path)))
        for row, card in enumerate(self.cards):
            self.list.addItem(card.circuit.title or card.path.stem)
            self.list.item(row).setToolTip(widgets.format_tooltip(card.circuit.description))

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = self.list.width() - em(1.5)
        self.list.setGridSize(QSize(width // max(width // em(19), 1), em(16)))

    def request_thumbnail(self, card: _Card) -> QImage | None:
        if card.thumbnail and card.thumbnail[0] is theme.get_theme():
            return card.thumbnail[1]
        if card not in self._render_queue:
            self._render_queue.append(card)
            self._render_timer.start()
        return None

    def _render_next_thumbnail(self) -> None:
        card, colours = self._render_queue.pop(0), theme.get_theme()
        built = build(card.circuit, self._registry, FullConsent(), check_contents=False)
        size = QSize(em(20), em(9)) * (_OVERSAMPLING_FACTOR * self.devicePixelRatioF())
        image = render_image(create_scene(card.circuit, built, colours), size)
        width = size.width() // _OVERSAMPLING_FACTOR
        card.thumbnail = colours, image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        self.list.viewport().update()
        if self._render_queue:
            self._render_timer.start()

    def _on_activated(self, index: QModelIndex) -> None:
        self.open_requested.emit(self.cards[index.row()].path)


class _CardDelegate(QStyledItemDelegate):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._gallery.list.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        card, colours = self._gallery.cards[index.row()], theme.get_theme()
        box = option.rect.adjusted(1, 1, -em(1), -em(1))
        is_highlighted = option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(get_pen(colours.accent if is_highlighted else colours.line, 1.5))
        painter.setBrush(QColor(colours.surface))
        painter.drawRoundedRect(box, 8, 8)
        image_rect = QRect(box.x() + em(0.5), box.y() + em(0.5), box.width() - em(1), em(9))
        painter.fillRect(image_rect, QColor(colours.canvas))
        if image := self._gallery.request_thumbnail(card):
            fitted = QRect(image_rect)
            fitted.setSize(image.size().scaled(image_rect.size(), Qt.AspectRatioMode.KeepAspectRatio))
            fitted.moveCenter(image_rect.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(fitted, image)
        painter.setFont(create_font(1.05, bold=True))
        painter.setPen(QColor(colours.foreground))
        title = painter.fontMetrics().elidedText(
            index.data(), Qt.TextElideMode.ElideRight, image_rect.width()
        )
        painter.drawText(image_rect.x(), image_rect.bottom() + em(1.4), title)
        painter.setFont(create_font(0.95))
        painter.setPen(QColor(colours.faint))
        metrics, flags = painter.fontMetrics(), int(Qt.TextFlag.TextWordWrap)
        text_rect = QRect(
            image_rect.x(), image_rect.bottom() + em(1.9), image_rect.width(), 3 * metrics.lineSpacing()
        )
        words = card.circuit.description.split()[:40]
        text = " ".join(words)
        while metrics.boundingRect(text_rect, flags, text).height() > text_rect.height():
            words.pop()
            text = f"{' '.join(words)} …"
        painter.drawText(text_rect, flags, text)
        painter.restore()
