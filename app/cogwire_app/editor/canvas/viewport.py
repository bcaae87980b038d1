"""Panning, zooming and painting of the scene and its background grid."""

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QInputDevice,
    QPainter,
    QPaintEvent,
    QPolygonF,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsView

from cogwire.circuit.toml_reader import MAX_COORDINATE
from cogwire_app.editor.canvas.scene import MAX_DETAILED_LINK_COUNT, Scene
from cogwire_app.editor.canvas.style import MIN_GRID_ZOOM, get_pen
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.widgets import em

ZOOM_STEP, MIN_ZOOM, MAX_ZOOM = 1.2, 0.02, 4.0
_GRID_SPACING = 20  # scene units
_MAX_DIRTY_RECT_COUNT = 24  # above it, painting their bounding rectangle once is faster
_MARGIN_PIXELS = 24  # around an area that is brought into view


class Viewport(QGraphicsView):
    view_changed = Signal()

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        super().__init__(scene)
        self.zoom, self.centre = 1.0, QPointF()
        self._to_pixels = self._to_scene = QTransform()
        self.auto_fit = True  # the whole circuit stays in view until the user pans, zooms or edits
        self.setSceneRect(-MAX_COORDINATE, -MAX_COORDINATE, 2 * MAX_COORDINATE, 2 * MAX_COORDINATE)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setInteractive(False)
        self.setFrameShape(QGraphicsView.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._dirty_rect = QRect()  # not a QRegion, which is slow with thousands of rectangles
        scene.repaint_requested.connect(self._on_repaint_requested)

    @property
    def natural_zoom(self) -> float:
        """The zoom factor at which canvas text is as large as widget text."""
        return max(1.0, em(1) / 17)

    @property
    def visible_rect(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def map_to_scene(self, position: QPointF) -> QPointF:
        return self._to_scene.map(position)

    def set_view(self, centre: QPointF, zoom: float | None = None) -> None:
        self.auto_fit = False
        zoom, modes = min(max(zoom or self.zoom, MIN_ZOOM), MAX_ZOOM), QGraphicsView.ViewportUpdateMode
        is_pan = zoom == self.zoom  # painted pixels can be scrolled only at an unchanged zoom
        self.setViewportUpdateMode(modes.MinimalViewportUpdate if is_pan else modes.FullViewportUpdate)
        self.centre, self.zoom = centre, zoom
        self.setTransform(QTransform.fromScale(self.zoom, self.zoom))
        self.centerOn(centre)
        self._to_pixels = self.viewportTransform()
        self._to_scene = self._to_pixels.inverted()[0]
        if not self._scene.blocks:  # the hint on an empty canvas must not scroll
            self.viewport().update()
        self.view_changed.emit()

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        """Multiply the zoom by `factor`, keeping the scene point `anchor` fixed on screen."""
        zoom = min(max(self.zoom * factor, MIN_ZOOM), MAX_ZOOM)
        anchor = self.centre if anchor is None else anchor
        self.set_view(anchor + (self.centre - anchor) * (self.zoom / zoom), zoom)

    def zoom_to_fit(self) -> None:
        self._fit_area(self._scene.get_bounds())
        self.auto_fit = True

    def bring_into_view(self, area: QRectF, readable: bool = False) -> None:
        """Scroll the minimum distance to show `area`. With `readable`, also zoom in if text is too small."""
        if area.isEmpty():
            return
        if readable and self.zoom < 1.5 * MIN_GRID_ZOOM:
            self._fit_area(area)
        elif not (visible := self.visible_rect).contains(area):
            margin = _MARGIN_PIXELS / self.zoom
            area = area.adjusted(-margin, -margin, margin, margin)
            dx = min(area.left() - visible.left(), 0) or max(area.right() - visible.right(), 0)
            dy = min(area.top() - visible.top(), 0) or max(area.bottom() - visible.bottom(), 0)
            self.set_view(self.centre + QPointF(dx, dy))

    def _fit_area(self, area: QRectF) -> None:
        width = max(self.viewport().width() - 2 * _MARGIN_PIXELS, 1) / max(area.width(), 1)
        height = max(self.viewport().height() - 2 * _MARGIN_PIXELS, 1) / max(area.height(), 1)
        self.set_view(area.center(), min(width, height, self.natural_zoom))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A mouse wheel zooms. A touchpad pans, or zooms with Ctrl."""
        is_swipe = event.deviceType() == QInputDevice.DeviceType.TouchPad and not event.pixelDelta().isNull()
        if is_swipe and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.set_view(self.centre - QPointF(event.pixelDelta()) / self.zoom)
        else:
            self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), self.map_to_scene(event.position()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.auto_fit:
            self.zoom_to_fit()
        else:
            self.set_view(self.centre)

    def _on_repaint_requested(self, area: QRectF) -> None:
        visible = self._to_pixels.mapRect(area).toAlignedRect().adjusted(-2, -2, 2, 2)
        self._dirty_rect |= self.rect() if area.isNull() else visible & self.rect()
        self.viewport().update(self._dirty_rect)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if self._scene.canvas_style.theme is not theme.get_theme():
            self._scene.set_theme(theme.get_theme())

    def paintEvent(self, event: QPaintEvent) -> None:
        self._dirty_rect = QRect()
        has_many_links = len(self._scene.links) > MAX_DETAILED_LINK_COUNT
        self._scene.canvas_style.set_zoom(self.zoom, self.devicePixelRatioF(), has_many_links)
        region = event.region()
        with QPainter(self.viewport()) as painter:
            if not 1 < region.rectCount() <= _MAX_DIRTY_RECT_COUNT:
                self._draw_rect(painter, event.rect())
                return
            for rect in region:  # type: ignore[attr-defined]  # a pan exposes only thin strips
                painter.save()
                painter.setClipRect(rect)
                self._draw_rect(painter, rect)
                painter.restore()

    def _draw_rect(self, painter: QPainter, rect: QRect) -> None:
        style = self._scene.canvas_style
        painter.fillRect(rect, style.canvas)
        painter.setTransform(self._to_pixels)
        area = self._to_scene.mapRect(QRectF(rect.adjusted(-1, -1, 1, 1)))
        if self.zoom >= MIN_GRID_ZOOM:
            self._draw_grid(painter, area)
        if not style.is_simplified:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._scene.draw_items(painter, area)
        self.draw_overlay(painter)

    def draw_overlay(self, painter: QPainter) -> None:
        """Draw on top of the scene's items."""

    def _draw_grid(self, painter: QPainter, area: QRectF) -> None:
        step = _GRID_SPACING * (1 if self.zoom > 0.8 else 2)
        left, top = int(area.left() // step * step), int(area.top() // step * step)
        row = QPolygonF([QPointF(x, top) for x in range(left, int(area.right()) + step, step)])
        painter.setPen(get_pen(self._scene.canvas_style.border, 0))
        for _ in range(top, int(area.bottom()) + step, step):
            painter.drawPoints(row)
            row.translate(0, step)
