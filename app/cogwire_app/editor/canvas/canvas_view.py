"""The canvas widget, which turns mouse, key and drop events into gestures and edits."""

from pathlib import Path

from PySide6 import QtGui
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QDropEvent, QHelpEvent, QKeyEvent, QMouseEvent, QNativeGestureEvent, QPainter
from PySide6.QtWidgets import QApplication, QToolTip

from cogwire.circuit import Link, Outline
from cogwire.circuit.auto_layout import GRID_SIZE, snap_to_grid
from cogwire.circuit.model import Point
from cogwire.circuit.selection_edits import Selection
from cogwire_app.editor.canvas import gestures, tooltips
from cogwire_app.editor.canvas.block_view_model import BLOCK_WIDTH, HEADER_HEIGHT
from cogwire_app.editor.canvas.edit_controller import EditController
from cogwire_app.editor.canvas.minimap import Minimap
from cogwire_app.editor.canvas.viewport import Viewport
from cogwire_app.editor.common.widgets import create_font, create_label, em, format_tooltip
from cogwire_app.editor.document.port_compatibility import Port, split_link

BLOCK_MIME_TYPE = "application/x-cogwire-block-type"

_ARROW_DIRECTIONS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_EXTEND_MODIFIERS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
_LEAVE_EVENTS = {QEvent.Type.Leave, QEvent.Type.WindowDeactivate}
_PINCH_GESTURE = Qt.NativeGestureType.ZoomNativeGesture
_TOAST_TIMEOUT_MS = 6000  # long enough to read two lines
_AUTO_SCROLL_FRACTION = 0.02  # of the pointer's distance from the centre, per move outside the view


class Canvas(Viewport):
    text_typed = Signal(str)
    open_requested = Signal()  # the selection was double-clicked, or Enter was pressed
    link_clicked = Signal(Link)
    block_requested = Signal(QPointF)
    link_dropped = Signal(Port, QPointF)
    files_dropped = Signal(list, QPointF)
    menu_requested = Signal(QPoint)

    def __init__(self, controller: EditController) -> None:
        super().__init__(controller.scene)
        self.controller = controller
        self.minimap = Minimap(self, controller.scene)
        self.toast = create_label(role="toast", wrap=True)
        self.toast.setParent(self)
        self.toast.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.toast.hide()
        self._toast_timer = QTimer(self, singleShot=True, interval=_TOAST_TIMEOUT_MS)
        self._toast_timer.timeout.connect(self.toast.hide)
        self._gesture: gestures.Gesture | None = None
        self._pressed_at, self._dragging, self._space_held = QPointF(), False, False
        self._pointer: QPointF | None = None  # in viewport coordinates
        self._hovered_link: Link | None = None
        self._hovered_port: Port | None = None
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        self.setAccessibleName("Canvas")
        self.setMinimumSize(em(16), em(10))
        controller.rejected.connect(self.show_error)
        controller.scope_changed.connect(self.zoom_to_fit)
        controller.reveal_requested.connect(lambda: self.show_selection(readable=True))
        controller.scene.about_to_sync.connect(self._end_gesture)

    def show_error(self, text: str) -> None:
        """Show `text` as a toast, or hide the toast if `text` is empty."""
        self.toast.setText(text[:600])
        self.toast.setVisible(bool(text))
        width = min(self.fontMetrics().horizontalAdvance(text[:600]) + em(3), em(36), self.width() - 20)
        self.toast.setGeometry((self.width() - width) // 2, 12, width, self.toast.heightForWidth(width))
        self._toast_timer.start()

    def get_insert_position(self) -> Point:
        """Return the position for a new item: at the pointer, or else a free one near the view's centre."""
        if self._pointer is not None:
            return get_block_origin(self.map_to_scene(self._pointer))
        return self._scene.find_free_position(get_block_origin(self.centre))

    def show_selection(self, readable: bool = False) -> None:
        self.auto_fit = False
        if self._scene.selection:
            self.bring_into_view(self._scene.get_bounds(self._scene.selection), readable)

    def highlight_insert_link(self, point: QPointF, signature: Outline) -> Link | None:
        """Highlight and return the link near `point` into which a block with `signature` can be inserted."""
        link = self._scene.find_link(point, HEADER_HEIGHT)
        is_compatible = link and split_link("", link, {**self.controller.signatures, "": signature})
        self.highlight_link(link if is_compatible else None)
        return self._hovered_link

    def highlight_link(self, link: Link | None) -> None:
        for key, state in ((self._hovered_link, False), (link, True)):
            if key and key in self._scene.links:
                self._scene.links[key].set_state(hovered=state)
        self._hovered_link = link

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._end_gesture()
        self.show_error("")
        self.auto_fit, self._pressed_at = False, event.position()
        point = self.map_to_scene(event.position())
        if event.button() == Qt.MouseButton.MiddleButton or self._space_held:
            self._gesture = gestures.PanGesture(self, point)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._gesture = self._begin_gesture(point, bool(event.modifiers() & _EXTEND_MODIFIERS))

    def _begin_gesture(self, point: QPointF, extend: bool) -> gestures.Gesture | None:
        scene = self._scene
        if port := scene.find_port(point, self.zoom):
            return gestures.LinkGesture(self, point, port)
        if not (hit := scene.hit_test(point, self.zoom)):
            return gestures.RubberBandGesture(self, point, scene.selection if extend else Selection())
        is_new = bool(hit - scene.selection)
        if extend:
            scene.set_selection(scene.selection | hit if is_new else scene.selection - hit)
            return None
        if is_new or hit.links:
            scene.set_selection(hit)
        if hit.links:
            self.link_clicked.emit(hit.links[0])
            return None
        if hit.notes and (note := scene.notes[hit.notes[0]]).is_grip(point):
            return gestures.ResizeGesture(self, point, note)
        return gestures.MoveGesture(self, point, hit)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = self._pointer = event.position()
        if not self._gesture:
            self._update_hover(self.map_to_scene(position))
            return
        distance = (position - self._pressed_at).manhattanLength()
        self._dragging = self._dragging or distance >= QApplication.startDragDistance() / 2
        if self._dragging:
            is_inside = self.rect().contains(position.toPoint())
            if not (is_inside or isinstance(self._gesture, gestures.PanGesture)):
                self.set_view(
                    self.centre + (self.map_to_scene(position) - self.centre) * _AUTO_SCROLL_FRACTION
                )
            self._gesture.on_drag(self.map_to_scene(position))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture, dragged = self._gesture, self._dragging
        self._end_gesture()
        if gesture and dragged:
            gesture.on_drop()
        elif gesture:
            gesture.on_click()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.map_to_scene(event.position())
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers():
            self.mousePressEvent(event)
        elif hit := self._scene.hit_test(point, self.zoom):
            self._scene.set_selection(hit)
            self.open_requested.emit()
        else:
            self.block_requested.emit(point)

    def contextMenuEvent(self, event: QtGui.QContextMenuEvent) -> None:
        if event.reason() == event.Reason.Mouse:
            hit = self._scene.hit_test(self.map_to_scene(QPointF(event.pos())), self.zoom)
            if not hit or hit - self._scene.selection:
                self._scene.set_selection(hit)
        self.menu_requested.emit(event.globalPos())

    def _end_gesture(self) -> None:
        gesture, self._gesture, self._dragging = self._gesture, None, False
        if gesture:
            gesture.clear_preview()
            self.viewport().update()

    def _update_hover(self, point: QPointF) -> None:
        scene = self._scene
        port = scene.find_port(point, self.zoom)
        for changed, hovered in ((self._hovered_port, None), (port, port)):
            if changed and changed.block in scene.blocks:
                scene.blocks[changed.block].set_state(hovered=hovered)
        self._hovered_port = port
        hit = Selection() if port else scene.hit_test(point, self.zoom)
        self.highlight_link(hit.links[0] if hit.links else None)
        shapes = Qt.CursorShape
        shape = shapes.CrossCursor if port else shapes.PointingHandCursor if hit.links else shapes.ArrowCursor
        if hit.notes and scene.notes[hit.notes[0]].is_grip(point):
            shape = shapes.SizeFDiagCursor
        self.viewport().setCursor(shapes.OpenHandCursor if self._space_held else shape)

    def event(self, event: QEvent) -> bool:
        """Handle events that the viewport ignores. Overriding `viewportEvent` would slow moves and paints."""
        if event.type() in _LEAVE_EVENTS:
            self._space_held = False
            if event.type() == QEvent.Type.Leave and not QApplication.activePopupWidget():
                self._pointer = None
        elif isinstance(event, QHelpEvent):
            point = self.map_to_scene(QPointF(event.pos()))
            text = format_tooltip(tooltips.describe_point(self.controller, point, self.zoom))
            area = QRect(event.pos() - QPoint(8, 8), event.pos() + QPoint(8, 8))
            QToolTip.showText(event.globalPos(), text, self, area)
            return True
        elif isinstance(event, QNativeGestureEvent) and event.gestureType() == _PINCH_GESTURE:
            self.zoom_by(1 + event.value(), self.map_to_scene(event.position()))
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, text = Qt.Key(event.key()), event.text()
        if key == Qt.Key.Key_Escape:
            self._on_escape()
        elif key == Qt.Key.Key_Space:
            self._space_held = True
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.open_requested.emit()
        elif key in _ARROW_DIRECTIONS:
            self._on_arrow_key(_ARROW_DIRECTIONS[key], event.modifiers())
        elif text.isalpha() and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.text_typed.emit(text)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def _on_escape(self) -> None:
        self.show_error("")
        if self._gesture:
            self._end_gesture()
        elif self._scene.selection:
            self._scene.set_selection(Selection())
        else:
            self.controller.leave_scope()

    def _on_arrow_key(self, direction: Point, modifiers: Qt.KeyboardModifier) -> None:
        """Select the nearest block in `direction`. Ctrl extends the selection, and Shift moves it."""
        scene, (unit_x, unit_y) = self._scene, direction
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.controller.move_items(scene.selection, (2 * GRID_SIZE * unit_x, 2 * GRID_SIZE * unit_y))
        else:
            selected = scene.selection.blocks
            x, y = scene.positions[selected[-1]] if selected else get_block_origin(self.centre)
            costs = {}
            for name, (other_x, other_y) in scene.positions.items():
                dx, dy = other_x - x, other_y - y
                forward, lateral = dx * unit_x + dy * unit_y, dx * unit_y + dy * unit_x
                if forward > 0 or not selected:
                    costs[name] = abs(forward) + 2 * abs(lateral)
            if costs:
                nearest = Selection(blocks=(min(costs, key=costs.__getitem__),))
                extended = (scene.selection - nearest) | nearest
                scene.set_selection(extended if modifiers & _EXTEND_MODIFIERS else nearest)
        self.show_selection()

    def dragEnterEvent(self, event: QDropEvent) -> None:
        data = event.mimeData()
        event.setAccepted(bool(data.hasFormat(BLOCK_MIME_TYPE) or list_local_files(data)))

    def dragMoveEvent(self, event: QDropEvent) -> None:
        registry = self.controller.document.registry
        if (type_name := event.mimeData().data(BLOCK_MIME_TYPE).toStdString()) in registry:
            signature = Outline.from_block_type(registry[type_name])
            self.highlight_insert_link(self.map_to_scene(event.position()), signature)
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def dragLeaveEvent(self, event: QEvent) -> None:
        self.highlight_link(None)

    def dropEvent(self, event: QDropEvent) -> None:
        point, link = self.map_to_scene(event.position()), self._hovered_link
        self.highlight_link(None)
        self.auto_fit = False
        self.setFocus()
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, a file manager deletes the source
        event.accept()
        if type_name := event.mimeData().data(BLOCK_MIME_TYPE).toStdString():
            self.controller.add_block(type_name, get_block_origin(point), link)
        else:
            self.files_dropped.emit(list_local_files(event.mimeData()), point)

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        super().resizeEvent(event)
        self.minimap.sync_viewport()

    def draw_overlay(self, painter: QPainter) -> None:
        if self._gesture and self._dragging:
            self._gesture.paint_preview(painter)
        elif not (self._scene.blocks or self._scene.notes):
            painter.resetTransform()
            painter.setFont(create_font(1.15))
            painter.setPen(self._scene.canvas_style.faint)
            hint = "Drag a block here, or type its name.\nYou can also drop a data file here."
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.viewport().rect(), flags, hint)


def get_block_origin(point: QPointF) -> Point:
    """Return the grid position of a block whose header is centred on `point`."""
    return snap_to_grid(point.x() - BLOCK_WIDTH / 2, point.y() - HEADER_HEIGHT / 2)


def list_local_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
