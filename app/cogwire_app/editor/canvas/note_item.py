"""A note, or a frame behind the blocks that it groups."""

from dataclasses import replace

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from cogwire.circuit import Note
from cogwire.circuit.auto_layout import snap_to_grid
from cogwire_app.editor.canvas.base_item import CanvasItem
from cogwire_app.editor.canvas.style import MIN_SHAPE_ZOOM, CanvasStyle, get_pen
from cogwire_app.editor.common.theme import mix_colours

MIN_NOTE_SIZE, FRAME_TITLE_HEIGHT = (80, 40), 34  # scene units
_TEXT_PADDING, _GRIP_SIZE = 12, 16
_WORD_WRAP = int(Qt.TextFlag.TextWordWrap)
_MAX_TEXT_LENGTH = 10_000  # characters; bounds the cost of text layout


class NoteItem(CanvasItem):
    def __init__(self, name: str, note: Note, style: CanvasStyle) -> None:
        super().__init__(style, 0)
        self.name = name
        self.set_note(note)

    def set_note(self, note: Note) -> None:
        """Show `note` in the largest font that fits, and grow taller if none does."""
        self.note = note
        self._text = note.text.strip()[:_MAX_TEXT_LENGTH]
        width, height = map(max, note.size, MIN_NOTE_SIZE)
        self._font = self.style.title
        if not note.frame:
            text_rect = QRectF(0, 0, width - 2 * _TEXT_PADDING, 1e6)
            for font in self.style.note_fonts:
                self._font = font
                text_height = round(font.metrics.boundingRect(text_rect, _WORD_WRAP, self._text).height())
                if text_height + 2 * _TEXT_PADDING <= height:
                    break
            height = max(height, text_height + 2 * _TEXT_PADDING)
        self.card = QRectF(0, 0, width, height)
        self.setRect(self.card.adjusted(-2, -2, 2, 2))
        self.setPos(*note.at)
        self.setZValue(-1 - width * height * 1e-15 if note.frame else 0)  # smaller frames lie on top

    @property
    def box(self) -> QRectF:
        return self.card.translated(self.pos())

    def is_grip(self, point: QPointF) -> bool:
        return (self.box.bottomRight() - point).manhattanLength() < 1.5 * _GRIP_SIZE

    def is_handle(self, point: QPointF) -> bool:
        """Return whether a drag can start at `point`. A frame's interior is left free for selecting."""
        return not (self.note.frame and self.box.adjusted(8, FRAME_TITLE_HEIGHT, -8, -8).contains(point))

    def draw_item(self, painter: QPainter) -> None:
        style, theme, frame, box = self.style, self.style.theme, self.note.frame, self.box
        border = style.border if frame else mix_colours(theme.note, theme.warning, 0.2)
        painter.setPen(get_pen(style.accent, 2) if self.selected else get_pen(border))
        painter.setBrush(mix_colours(theme.canvas, theme.muted, 0.09) if frame else QColor(theme.note))
        painter.drawRoundedRect(box, 8, 8)
        if style.zoom < MIN_SHAPE_ZOOM:
            return
        painter.setFont(self._font.font)
        painter.setPen(style.faint if frame else style.foreground)
        text_rect = box.adjusted(_TEXT_PADDING, _TEXT_PADDING - (3 if frame else 0), -_TEXT_PADDING, 0)
        painter.drawText(text_rect, _WORD_WRAP, self._text)
        if self.selected:
            painter.setPen(get_pen(style.accent, 1.4))
            corner = box.bottomRight() - QPointF(4, 4)
            for length in (5, 10):
                painter.drawLine(QLineF(corner - QPointF(length, 0), corner - QPointF(0, length)))


def fit_note(note: Note, box: QRectF) -> Note:
    return replace(note, at=snap_to_grid(box.x(), box.y()), size=snap_to_grid(box.width(), box.height()))
