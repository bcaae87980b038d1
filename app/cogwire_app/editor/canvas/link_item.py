"""A link on the canvas."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QPen, QPolygonF

from cogwire.circuit import Link
from cogwire_app.editor.canvas.base_item import CanvasItem
from cogwire_app.editor.canvas.style import MIN_DETAIL_ZOOM, CanvasStyle, get_pen

_BADGE_RADIUS, _BOUNDS_MARGIN = 9, 12  # scene units
_ARROW_POLYGON = QPolygonF([QPointF(-4, 0), QPointF(-12, -4), QPointF(-12, 4)])


@dataclass(frozen=True)
class LinkViewModel:
    messages: bool = False
    feedback: bool = False
    disabled: bool = False
    error: str = ""


class LinkItem(CanvasItem):
    def __init__(self, link: Link, style: CanvasStyle) -> None:
        super().__init__(style, 1)
        self.link = link  # with explicit port names
        self.model = LinkViewModel()
        self.path = self._routed = QPainterPath()
        self.highlighted = False  # attached to a selected block
        self.hovered = self.active = self.has_breakpoint = False
        self._hairline: QPen | None = None

    def set_path(self, path: QPainterPath) -> None:
        self.path = self._routed = path
        self.setRect(
            path.controlPointRect().adjusted(-_BOUNDS_MARGIN, -_BOUNDS_MARGIN, _BOUNDS_MARGIN, _BOUNDS_MARGIN)
        )

    def move_to(self, x: float, y: float) -> None:
        """Offset the link by (`x`, `y`) from its routed path."""
        self.setPos(x, y)
        self.path = self._routed.translated(x, y)

    def invalidate_cache(self) -> None:
        self._hairline = None
        super().invalidate_cache()

    def is_near(self, point: QPointF, distance: float) -> bool:
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * distance)
        return stroker.createStroke(self.path).contains(point)

    def _get_colour(self) -> QColor:
        style, model = self.style, self.model
        if self.selected or ((self.highlighted or self.hovered) and not model.error):
            return style.accent
        if model.error or model.disabled:
            return style.error if model.error else style.border
        if model.feedback:
            return style.warning
        return style.success if self.active else style.messages if model.messages else style.muted

    def draw_item(self, painter: QPainter) -> None:
        if self.style.is_simplified:
            if self._hairline is None:
                self._hairline = get_pen(self._get_colour(), 0)
            painter.strokePath(self.path, self._hairline)
            return
        style, model, colour = self.style, self.model, self._get_colour()
        width = 3 if self.selected or self.hovered else 2.6 if self.active else 1.6
        is_dashed = model.feedback or model.disabled or bool(model.error)
        painter.strokePath(self.path, get_pen(colour, width, is_dashed))
        if style.zoom >= MIN_DETAIL_ZOOM:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            painter.drawPolygon(_ARROW_POLYGON.translated(self.path.currentPosition()))
        if model.feedback or self.has_breakpoint:
            middle = self.path.pointAtPercent(0.5)
            colour = style.error if self.has_breakpoint else colour
            painter.setPen(get_pen(colour, 1.4))
            painter.setBrush(style.surface)
            painter.drawEllipse(middle, _BADGE_RADIUS, _BADGE_RADIUS)
            icon = style.get_icon_path("pause" if self.has_breakpoint else "replay", 14)
            painter.fillPath(icon.translated(middle), colour)
