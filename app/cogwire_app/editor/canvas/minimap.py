"""An overview of the whole scene, shown while part of it is outside the view."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from cogwire_app.editor.canvas.scene import Scene
from cogwire_app.editor.canvas.style import CanvasStyle, create_pixmap, get_pen
from cogwire_app.editor.canvas.viewport import Viewport

_WIDTH_PX, _HEIGHT_PX, _INSET_PX = 150, 90, 10  # pixels


class Minimap(QWidget):
    def __init__(self, view: Viewport, scene: Scene) -> None:
        super().__init__(view.viewport())  # an overlapping sibling would make every pan a full repaint
        self._view, self._scene = view, scene
        self._is_enabled = True
        self._area = scene.get_bounds()
        self._cache: tuple[CanvasStyle, QPixmap] | None = None
        self.setFixedSize(_WIDTH_PX, _HEIGHT_PX)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        view.view_changed.connect(self.sync_viewport)
        scene.synced.connect(self._on_scene_synced)

    def set_enabled(self, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        self.sync_viewport()

    def sync_viewport(self) -> None:
        view, area = self._view, self._area
        self.move(view.width() - _WIDTH_PX - _INSET_PX, view.height() - _HEIGHT_PX - _INSET_PX)
        self.setVisible(self._is_enabled and not area.isEmpty() and not view.visible_rect.contains(area))
        self.update()

    def _on_scene_synced(self) -> None:
        self._area, self._cache = self._scene.get_bounds(), None
        self.sync_viewport()

    def _get_transform(self) -> QTransform:
        area = self._area
        scale = min((_WIDTH_PX - 2 * _INSET_PX) / area.width(), (_HEIGHT_PX - 2 * _INSET_PX) / area.height())
        centred = QTransform.fromTranslate(_WIDTH_PX / 2, _HEIGHT_PX / 2).scale(scale, scale)
        return centred.translate(-area.center().x(), -area.center().y())

    def _render_map(self) -> QPixmap:
        style, ratio = self._scene.canvas_style, self.devicePixelRatioF()
        pixmap = create_pixmap(self.size() * ratio, ratio)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(get_pen(style.border))
            painter.setBrush(style.surface)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
            painter.setTransform(self._get_transform())
            for note in self._scene.notes.values():
                painter.fillRect(note.box, style.canvas if note.note.frame else QColor(style.theme.note))
            for block in self._scene.blocks.values():
                painter.fillRect(block.box, style.category.get(block.model.category, style.muted))
        return pixmap

    def paintEvent(self, event: QPaintEvent) -> None:
        style = self._scene.canvas_style
        if not self._cache or self._cache[0] is not style:
            self._cache = style, self._render_map()
        with QPainter(self) as painter:
            painter.setOpacity(0.88)
            painter.drawPixmap(0, 0, self._cache[1])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(get_pen(style.accent, 1.4))
            visible = self._get_transform().mapRect(self._view.visible_rect)
            painter.drawRoundedRect(visible & QRectF(self.rect()).adjusted(2, 2, -2, -2), 4, 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._view.set_view(self._get_transform().inverted()[0].map(event.position()))

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()
