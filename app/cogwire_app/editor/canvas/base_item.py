"""The base class of blocks, links and notes on the canvas."""

from collections.abc import Iterable
from functools import reduce

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsRectItem

from cogwire_app.editor.canvas.style import CanvasStyle


class CanvasItem(QGraphicsRectItem):
    """Qt only indexes items by position. The scene paints them, since Qt's per-item overhead dominates."""

    def __init__(self, style: CanvasStyle, z_value: float) -> None:
        super().__init__()
        self.style = style
        self.selected = False
        self.setFlag(QGraphicsRectItem.GraphicsItemFlag.ItemHasNoContents)
        self.setPen(Qt.PenStyle.NoPen)
        self.setZValue(z_value)

    def draw_item(self, painter: QPainter) -> None:
        """Draw with `painter`, which is in scene coordinates and must be left in them."""
        raise NotImplementedError

    def move_to(self, x: float, y: float) -> None:
        self.setPos(x, y)

    def set_state(self, **attributes: object) -> None:
        """Set `attributes`, and request a repaint if any of them changed."""
        for name, value in attributes.items():
            if getattr(self, name) != value:
                setattr(self, name, value)
                self.invalidate_cache()

    def invalidate_cache(self) -> None:
        self.scene().repaint_requested.emit(self.sceneBoundingRect())  # type: ignore[attr-defined]


def unite_rects(boxes: Iterable[QRectF]) -> QRectF:
    return reduce(QRectF.united, boxes, QRectF())


def compute_bounds(items: Iterable[CanvasItem]) -> QRectF:
    return unite_rects(map(CanvasItem.sceneBoundingRect, items))
