"""A block on the canvas: a single item that also paints its ports and labels."""

from collections.abc import Collection
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QGlyphRun, QPainter

from cogwire.runtime import Kind
from cogwire_app.editor.canvas.base_item import CanvasItem
from cogwire_app.editor.canvas.block_view_model import BLOCK_WIDTH, STATUS_HEIGHT, BlockViewModel, locate_port
from cogwire_app.editor.canvas.style import (
    MIN_DETAIL_ZOOM,
    MIN_SHAPE_ZOOM,
    CanvasStyle,
    create_square,
    get_pen,
)
from cogwire_app.editor.document.port_compatibility import Port

_MAX_CACHED_ZOOM = 1.0  # below it many blocks are visible, so those of equal appearance share a pixmap
_ICON_RECT = QRectF(9, 8, 28, 28)
_TEXT_LEFT, _CORNER_RADIUS, _BOUNDS_MARGIN = 45, 8, 10  # scene units
_LARGE_NAME_POSITION = QPointF(_TEXT_LEFT - 3, 30)
_DISABLED_OPACITY = 0.45


@dataclass(frozen=True)
class BlockOverlay:
    """The status of a run, as shown on a block."""

    text: str = ""
    error: str = ""
    is_current: bool = False
    has_breakpoint: bool = False
    is_met: bool | None = None  # only for a block that checks an expectation
    time_fraction: float | None = None  # only while profiling


class BlockItem(CanvasItem):
    def __init__(self, model: BlockViewModel, style: CanvasStyle) -> None:
        super().__init__(style, 2)
        self.status = BlockOverlay()
        self.compatible_ports: Collection[Port] | None = None  # set while a link is being dragged
        self.hovered: Port | None = None
        self.set_model(model)

    def set_model(self, model: BlockViewModel) -> None:
        self.model = model
        self.card = QRectF(0, 0, BLOCK_WIDTH, model.height)
        self.box = self.card.translated(self.pos())
        self._labels: tuple[str, str, list[tuple[QPointF, str]]] | None = None  # elided on first paint
        self._large_name: list[QGlyphRun] | None = None
        self._fill: QColor | None = None
        ports = tuple(model.inputs.values()), tuple(model.outputs.values())
        self._cache_key = model.icon, model.category, model.nested, model.disabled, ports
        self.setRect(self.card.adjusted(-_BOUNDS_MARGIN, -_BOUNDS_MARGIN, _BOUNDS_MARGIN, STATUS_HEIGHT + 2))

    def move_to(self, x: float, y: float) -> None:
        self.setPos(x, y)
        self.box = self.card.translated(x, y)

    def invalidate_cache(self) -> None:
        self._fill = None
        self.setZValue(2 + self.selected)  # dragged blocks pass over the others
        super().invalidate_cache()

    def list_ports(self, is_output: bool) -> list[Port]:
        names = self.model.outputs if is_output else self.model.inputs
        return [Port(self.model.name, name, is_output) for name in names]

    def get_anchor(self, name: str, is_output: bool) -> QPointF:
        """Return the scene position at which a link meets the port; the header for an unknown `name`."""
        names = list(self.model.outputs if is_output else self.model.inputs)
        row = names.index(name) if name in names else -2 if name or not names else 0
        return self.pos() + locate_port(row, is_output)

    def draw_item(self, painter: QPainter) -> None:
        if self.style.zoom < MIN_SHAPE_ZOOM:
            if self._fill is None:
                opacity = _DISABLED_OPACITY if self.model.disabled else 1
                self._fill = _copy_with_alpha(self._get_highlight() or self._get_colour(), opacity)
            painter.fillRect(self.box, self._fill)
            return
        scene_transform = painter.transform()
        painter.translate(self.pos())
        if self.model.disabled:
            painter.setOpacity(_DISABLED_OPACITY)
            self._paint_block(painter)
            painter.setOpacity(1)
        else:
            self._paint_block(painter)
        painter.setTransform(scene_transform)

    def _paint_block(self, painter: QPainter) -> None:
        style, model, status, highlight = self.style, self.model, self.status, self._get_highlight()
        is_plain = not (highlight or status.time_fraction or self.hovered) and self.compatible_ports is None
        if is_plain and style.zoom < _MAX_CACHED_ZOOM:
            style.draw_cached(painter, self._cache_key, self._paint_body, self.rect)
        else:
            self._paint_body(painter, highlight)
        if style.zoom < MIN_DETAIL_ZOOM:
            self._paint_large_name(painter)
        else:
            self._paint_labels(painter)
        has_badge = model.error or status.error or model.lacks_consent or status.has_breakpoint
        if has_badge or status.is_met is not None:
            self._paint_badges(painter)

    def _get_colour(self) -> QColor:
        style = self.style
        return style.success if self.status.is_met else style.category.get(self.model.category, style.muted)

    def _get_highlight(self) -> QColor | None:
        """Return the colour of the highlighted border, or None for the default border."""
        style, status = self.style, self.status
        if self.selected:
            return style.accent
        if self.model.error or status.error:
            return style.error
        return style.warning if status.is_current else style.success if status.is_met else None

    def _paint_body(self, painter: QPainter, highlight: QColor | None = None) -> None:
        self._paint_card(painter, highlight)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._get_colour())
        painter.drawRoundedRect(_ICON_RECT, 7, 7)
        self._paint_icon(painter, self.model.icon, _ICON_RECT.center(), 19, self.style.surface)
        self._paint_ports(painter)

    def _paint_card(self, painter: QPainter, highlight: QColor | None) -> None:
        style, model = self.style, self.model
        painter.setPen(Qt.PenStyle.NoPen)
        if self.status.is_current:
            painter.setBrush(_copy_with_alpha(style.warning, 0.3))
            painter.drawRoundedRect(self.card.adjusted(-5, -5, 5, 5), _CORNER_RADIUS + 4, _CORNER_RADIUS + 4)
        elif style.zoom > 0.7:
            painter.setBrush(style.shadow)
            painter.drawRoundedRect(self.card.adjusted(-0.5, 2, 0.5, 2.5), _CORNER_RADIUS, _CORNER_RADIUS)
        painter.setBrush(style.surface)
        if model.nested:  # a subcircuit is drawn as a stack of cards
            painter.setPen(get_pen(style.border))
            painter.drawRoundedRect(self.card.adjusted(7, -5, -7, -9), _CORNER_RADIUS - 2, _CORNER_RADIUS - 2)
        is_dashed = model.disabled or not model.category
        painter.setPen(get_pen(highlight or style.border, 2 if highlight else 1, is_dashed))
        painter.drawRoundedRect(self.card, _CORNER_RADIUS, _CORNER_RADIUS)
        if self.status.time_fraction:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_copy_with_alpha(style.warning, 0.3))
            bar = QRectF(0, 0, BLOCK_WIDTH * self.status.time_fraction, model.height)
            painter.drawRoundedRect(bar, _CORNER_RADIUS, _CORNER_RADIUS)

    def _paint_large_name(self, painter: QPainter) -> None:
        if self._large_name is None:
            self._large_name = self.style.large.create_glyph_runs(self.model.name, BLOCK_WIDTH - _TEXT_LEFT)
        painter.setPen(self.style.foreground)
        for run in self._large_name:
            painter.drawGlyphRun(_LARGE_NAME_POSITION, run)

    def _paint_labels(self, painter: QPainter) -> None:
        style, model, status = self.style, self.model, self.status
        name, subtitle, ports = self._labels = self._labels or self._elide_labels()
        painter.setFont(style.title.font)
        painter.setPen(style.foreground)
        painter.drawText(_TEXT_LEFT, 20, name)
        painter.setFont(style.small.font)
        painter.setPen(style.faint)
        painter.drawText(_TEXT_LEFT, 35, subtitle)
        for point, label in ports:
            painter.drawText(point, label)
        error = status.error or model.error
        if line := error or status.text or ("needs consent to run" if model.lacks_consent else ""):
            painter.setPen(style.error if error else style.faint)
            line = style.small.elide_text(line, BLOCK_WIDTH - 4)
            painter.drawText(4, model.height + STATUS_HEIGHT - 2, line)

    def _elide_labels(self) -> tuple[str, str, list[tuple[QPointF, str]]]:
        model, small = self.model, self.style.small
        ports = []
        for is_output, names in ((False, model.inputs), (True, model.outputs)):
            shared_row_count = len(model.inputs if is_output else model.outputs)
            for row, name in enumerate(names):
                label = small.elide_text(name, (BLOCK_WIDTH - 30) / (2 if row < shared_row_count else 1))
                x = BLOCK_WIDTH - 12 - small.metrics.horizontalAdvance(label) if is_output else 12
                ports.append((QPointF(x, locate_port(row, is_output).y() + 3.5), label))
        width = BLOCK_WIDTH - _TEXT_LEFT - 7
        return self.style.title.elide_text(model.name, width), small.elide_text(model.subtitle, width), ports

    def _paint_ports(self, painter: QPainter) -> None:
        """Paint a signal port as a disc, a message port as a square, and a port for both as a ring."""
        style = self.style
        for is_output, kinds in ((False, self.model.inputs), (True, self.model.outputs)):
            for row, (name, kind) in enumerate(kinds.items()):
                port = self.model.name, name, is_output
                colour, radius = style.messages if kind == Kind.MESSAGES else style.muted, 4.5
                if port == self.hovered or (self.compatible_ports and port in self.compatible_ports):
                    colour, radius = style.accent, 6.0
                elif self.compatible_ports is not None:
                    colour, radius = style.border, 3.5
                point = locate_port(row, is_output)
                if kind == Kind.EITHER:
                    painter.setPen(get_pen(colour, 1.6))
                    painter.setBrush(style.surface)
                    painter.drawEllipse(point, radius - 0.5, radius - 0.5)
                    continue
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour)
                if kind == Kind.MESSAGES:
                    painter.drawRect(create_square(point, radius - 0.4))
                else:
                    painter.drawEllipse(point, radius, radius)

    def _paint_badges(self, painter: QPainter) -> None:
        style = self.style
        badges = (
            (self.model.error or self.status.error, "exclamation-thick", style.error),
            (self.model.lacks_consent, "lock", style.warning),
            (self.status.has_breakpoint, "pause", style.error),
            (self.status.is_met, "check-bold", style.success),
            (self.status.is_met is False, "close", style.muted),
        )
        point = QPointF(BLOCK_WIDTH - 8, 0)
        for is_shown, icon, colour in badges:
            if is_shown:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour)
                painter.drawEllipse(point, 8.5, 8.5)
                self._paint_icon(painter, icon, point, 12, style.surface)
                point -= QPointF(20, 0)

    def _paint_icon(self, painter: QPainter, name: str, centre: QPointF, size: int, colour: QColor) -> None:
        painter.fillPath(self.style.get_icon_path(name, size).translated(centre), colour)


def _copy_with_alpha(colour: QColor, alpha: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(alpha)
    return result
