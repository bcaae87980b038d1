"""Drag handlers. A gesture only previews until the button is released, and then makes one edit."""

from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from PySide6.QtCore import QPointF, QRectF, Qt, SignalInstance
from PySide6.QtGui import QColor, QPainter

from cogwire.circuit import Link, Outline
from cogwire.circuit.auto_layout import snap_to_grid
from cogwire.circuit.model import Point
from cogwire.circuit.selection_edits import Selection
from cogwire.errors import InputError
from cogwire_app.editor.canvas.drag_preview import DragPreview
from cogwire_app.editor.canvas.edit_controller import EditController
from cogwire_app.editor.canvas.link_router import create_curve
from cogwire_app.editor.canvas.note_item import MIN_NOTE_SIZE, NoteItem
from cogwire_app.editor.canvas.style import get_pen
from cogwire_app.editor.document.port_compatibility import Port, create_link, find_compatible_ports

_SNAP_DISTANCE = 8  # scene units within which a block snaps to another block's column or row


class GestureHost(Protocol):
    controller: EditController
    centre: QPointF
    zoom: float

    @property
    def link_dropped(self) -> "SignalInstance[tuple[Port, QPointF]]": ...
    def set_view(self, centre: QPointF) -> None: ...
    def show_error(self, text: str) -> None: ...
    def highlight_link(self, link: Link | None) -> None: ...
    def highlight_insert_link(self, point: QPointF, signature: Outline) -> Link | None: ...


class Gesture:
    """Points are in scene coordinates. A press that never becomes a drag ends in `on_click`."""

    def __init__(self, canvas: GestureHost, start: QPointF) -> None:
        self.canvas, self.controller, self.scene = canvas, canvas.controller, canvas.controller.scene
        self.start = self.point = start

    def on_drag(self, point: QPointF) -> None: ...

    def on_drop(self) -> None: ...

    def on_click(self) -> None: ...

    def clear_preview(self) -> None:
        """Remove the preview. Called before `on_drop` or `on_click`, and on its own after Escape."""

    def paint_preview(self, painter: QPainter) -> None: ...


class PanGesture(Gesture):
    def on_drag(self, point: QPointF) -> None:
        self.canvas.set_view(self.canvas.centre + self.start - point)


class RubberBandGesture(Gesture):
    def __init__(self, canvas: GestureHost, start: QPointF, initial_selection: Selection) -> None:
        super().__init__(canvas, start)
        self._initial_selection = initial_selection
        self.scene.set_selection(initial_selection)

    def on_drag(self, point: QPointF) -> None:
        self.point = point
        enclosed = self.scene.find_in_area(QRectF(self.start, point).normalized())
        self.scene.set_selection(self._initial_selection | enclosed)
        self.scene.repaint_all()

    def paint_preview(self, painter: QPainter) -> None:
        fill = QColor(self.scene.canvas_style.accent)
        fill.setAlpha(24)
        painter.setPen(get_pen(self.scene.canvas_style.accent, 0))
        painter.setBrush(fill)
        painter.drawRect(QRectF(self.start, self.point).normalized())


class MoveGesture(Gesture):
    """A frame moves with its contents. An unlinked block that is dropped on a link is inserted into it."""

    def __init__(self, canvas: GestureHost, start: QPointF, pressed: Selection) -> None:
        super().__init__(canvas, start)
        scene, selection = self.scene, replace(self.scene.selection, links=())
        for name in selection.notes:
            if scene.notes[name].note.frame:
                selection |= scene.find_in_area(scene.notes[name].box, contained=True)
        moving, preview = set(selection.blocks), DragPreview(scene, selection)
        self._pressed, self._preview = pressed, preview
        self._is_unlinked = len(preview.selection) == len(pressed.blocks) == 1 and not preview.stretched
        blocks, notes = pressed.blocks, pressed.notes
        self._origin = scene.positions[blocks[0]] if blocks else scene.notes[notes[0]].note.at
        others = [point for name, point in scene.positions.items() if name not in moving]
        self._columns, self._rows = sorted({x for x, _ in others}), sorted({y for _, y in others})
        self._offset: Point = 0, 0
        self._target_link: Link | None = None

    def on_drag(self, point: QPointF) -> None:
        position = QPointF(*self._origin) + (point - self.start)
        x, y = snap_to_grid(position.x(), position.y())
        x, y = _snap_to_guide(self._columns, position.x(), x), _snap_to_guide(self._rows, position.y(), y)
        if (offset := (x - self._origin[0], y - self._origin[1])) != self._offset:
            self._offset = offset
            self._preview.set_offset(*offset)
        if self._is_unlinked:
            signature = self.controller.signatures[self._pressed.blocks[0]]
            self._target_link = self.canvas.highlight_insert_link(point, signature)

    def clear_preview(self) -> None:
        self.canvas.highlight_link(None)
        if self._offset != (0, 0):
            self._preview.set_offset(0, 0)

    def on_drop(self) -> None:
        self.controller.move_items(self._preview.selection, self._offset, self._target_link)

    def on_click(self) -> None:
        self.scene.set_selection(self._pressed)


def _snap_to_guide(guides: Sequence[int], value: float, default: int) -> int:
    index = bisect(guides, value - _SNAP_DISTANCE)
    return guides[index] if index < len(guides) and guides[index] < value + _SNAP_DISTANCE else default


class ResizeGesture(Gesture):
    def __init__(self, canvas: GestureHost, start: QPointF, item: NoteItem) -> None:
        super().__init__(canvas, start)
        self._item, self._note, self._size = item, item.note, item.note.size

    def on_drag(self, point: QPointF) -> None:
        size = point - self._item.pos()
        self._size = snap_to_grid(max(size.x(), MIN_NOTE_SIZE[0]), max(size.y(), MIN_NOTE_SIZE[1]))
        self._item.set_note(replace(self._note, size=self._size))
        self.scene.repaint_all()

    def clear_preview(self) -> None:
        self._item.set_note(self._note)

    def on_drop(self) -> None:
        self.controller.change_note(self._item.name, size=self._size)


class LinkGesture(Gesture):
    """Drags a new link from a port. A drop on empty canvas emits `link_dropped`."""

    def __init__(self, canvas: GestureHost, start: QPointF, port: Port) -> None:
        super().__init__(canvas, start)
        self._port, signatures = port, self.controller.signatures
        self._target: Port | None = None
        self._error = ""
        ports = {other for block in signatures for other, _ in find_compatible_ports(port, block, signatures)}
        self.scene.highlight_ports({port, *ports})

    def on_drag(self, point: QPointF) -> None:
        self.point, self._target, self._error = point, self._find_target(point), ""
        if self._target:
            try:
                self._validate_link(self._target)
            except InputError as error:
                self._error = str(error)
        elif (block := self.scene.find_block(point)) and block.model.name != self._port.block:
            self._error = f"{block.model.name} has no {'input' if self._port.is_output else 'output'}"
        self.canvas.show_error(self._error)
        self.scene.repaint_all()

    def _validate_link(self, target: Port) -> Link:
        link = create_link(self._port, target)
        return self.controller.document.built.validate_new_link(link, self.controller.scope)

    def _find_target(self, point: QPointF) -> Port | None:
        """Return the port at `point` or, over a block, its first port that accepts the link."""
        if port := self.scene.find_port(point, self.canvas.zoom):
            return port if port != self._port else None
        block = self.scene.find_block(point)
        if not block or block.model.name == self._port.block:
            return None
        ports = block.list_ports(not self._port.is_output)
        aligned_ports = [port for port in ports if abs(self._get_anchor(port).y() - point.y()) <= 8]
        for port in (*aligned_ports, *ports):
            with suppress(InputError):
                self._validate_link(port)
                return port
        return next(iter(ports), None)

    def _get_anchor(self, port: Port) -> QPointF:
        return self.scene.blocks[port.block].get_anchor(port.name, port.is_output)

    def clear_preview(self) -> None:
        self.scene.highlight_ports(None)

    def on_drop(self) -> None:
        if self._error:
            self.canvas.show_error(self._error)
        elif self._target:
            self.controller.add_link(self._validate_link(self._target))
        elif not self.scene.find_block(self.point):
            self.canvas.link_dropped.emit(self._port, self.point)

    def on_click(self) -> None:
        self.scene.set_selection(Selection(blocks=(self._port.block,)))

    def paint_preview(self, painter: QPainter) -> None:
        style = self.scene.canvas_style
        ends = self._get_anchor(self._port), self._get_anchor(self._target) if self._target else self.point
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(get_pen(style.error if self._error else style.accent, 2.2, dashed=not self._target))
        painter.drawPath(create_curve(*(ends if self._port.is_output else ends[::-1])))
