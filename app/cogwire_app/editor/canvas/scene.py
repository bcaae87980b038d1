"""The scene of one circuit or subcircuit. It mirrors the circuit, and never changes it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QPointF, QRectF, QSignalBlocker, QSizeF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsScene

from cogwire.circuit import Build, Circuit, Link, Note
from cogwire.circuit.auto_layout import complete_layout, snap_to_grid
from cogwire.circuit.model import Point
from cogwire.circuit.selection_edits import Selection
from cogwire.runtime import Kind
from cogwire_app.editor.canvas.base_item import CanvasItem, compute_bounds, unite_rects
from cogwire_app.editor.canvas.block_item import BlockItem
from cogwire_app.editor.canvas.block_view_model import STATUS_HEIGHT, BlockViewModel, create_view_models
from cogwire_app.editor.canvas.link_item import LinkItem, LinkViewModel
from cogwire_app.editor.canvas.link_router import LinkRouter
from cogwire_app.editor.canvas.note_item import FRAME_TITLE_HEIGHT, NoteItem, fit_note
from cogwire_app.editor.canvas.style import MIN_SHAPE_ZOOM, CanvasStyle, create_square
from cogwire_app.editor.common.theme import Theme
from cogwire_app.editor.document.port_compatibility import Port

ItemT = TypeVar("ItemT", bound=CanvasItem)

_NEW_BLOCK_SIZE = QSizeF(210, 110)  # the free area that a new block needs, in scene units
LINK_HIT_RADIUS_PIXELS = 6
# Up to this count every edit reroutes all links, so the routes match those after reopening. Above it, the
# canvas trades detail for speed.
MAX_DETAILED_LINK_COUNT = 150


class Scene(QGraphicsScene):
    selection_changed = Signal()
    about_to_sync = Signal()
    synced = Signal()
    repaint_requested = Signal(QRectF)  # a null rectangle means everything

    def __init__(self, theme: Theme, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.canvas_style = CanvasStyle(theme)
        self.blocks: dict[str, BlockItem] = {}
        self.links: dict[Link, LinkItem] = {}  # by the link as written
        self.notes: dict[str, NoteItem] = {}
        self.positions: dict[str, Point] = {}
        self.selection = Selection()
        self.router = LinkRouter()
        self._obstacles: dict[Hashable, QRectF] = {}
        self._circuit = Circuit()
        self._shown: tuple[Build | None, str] = None, ""
        self._models: dict[str, BlockViewModel] = {}

    def set_theme(self, theme: Theme) -> None:
        self.canvas_style = CanvasStyle(theme)
        for item in (*self.blocks.values(), *self.links.values(), *self.notes.values()):
            item.set_state(style=self.canvas_style)

    def repaint_all(self) -> None:
        self.repaint_requested.emit(QRectF())

    def draw_items(self, painter: QPainter, area: QRectF) -> None:
        for item in self._query_area(area, Qt.SortOrder.AscendingOrder):
            item.draw_item(painter)

    def sync_circuit(self, circuit: Circuit, built: Build, scope: str = "") -> None:
        self.about_to_sync.emit()
        self.repaint_all()
        self._circuit = circuit
        unrouted: list[Link] = []
        if self._shown[0] is not built or self._shown[1] != scope:
            self._shown = built, scope
            self._models = create_view_models(circuit, built, scope)
            unrouted = self._sync_links(built, scope, self._sync_blocks())
        self.positions = complete_layout(circuit, self.get_layout_height)
        for name, point in self.positions.items():
            self.blocks[name].move_to(*point)
        self._remove_stale_items(self.notes, circuit.notes)
        for name, note in circuit.notes.items():
            if name in self.notes:
                self.notes[name].set_note(note)
            else:
                self.notes[name] = self._add_item(NoteItem(name, note, self.canvas_style))
        self._route_stale_links(unrouted)
        self.set_selection(self.selection - (self.selection - Selection.from_circuit(circuit)))
        self.synced.emit()

    def get_layout_height(self, name: str) -> int:
        return self._models[name].layout_height

    def _sync_blocks(self) -> set[str]:
        """Update the block items, and return the names of the existing ones that changed."""
        self._remove_stale_items(self.blocks, self._models)
        changed = set()
        for name, model in self._models.items():
            if not (item := self.blocks.get(name)):
                self.blocks[name] = self._add_item(BlockItem(model, self.canvas_style))
            elif item.model != model:
                item.set_model(model)
                changed.add(name)
        return changed

    def _sync_links(self, built: Build, scope: str, changed: Collection[str]) -> list[Link]:
        """Update the link items, and return the links that need routing."""
        resolved, blocks = built.instances[scope].links, self.blocks
        errors = {error.link: error.reason for error in built.problems if error.link and error.scope == scope}
        drawn = {key: resolved.get(key, key) for key in self._circuit.links}
        drawn = {key: link for key, link in drawn.items() if link.source in blocks and link.target in blocks}
        for link in self._remove_stale_items(self.links, drawn):
            self.router.release_tracks(link)
        unrouted = [
            key for key in drawn if key not in self.links or key.source in changed or key.target in changed
        ]
        for key, link in drawn.items():
            item = self.links[key] = self.links.get(key) or self._add_item(LinkItem(link, self.canvas_style))
            source, target = self._models[link.source], self._models[link.target]
            item.link = link
            is_messages = source.outputs.get(link.source_port) == Kind.MESSAGES
            is_feedback, is_disabled = (scope, key) in built.feedback, source.disabled or target.disabled
            item.set_state(model=LinkViewModel(is_messages, is_feedback, is_disabled, errors.get(key, "")))
        return unrouted

    def _route_stale_links(self, unrouted: Iterable[Link]) -> None:
        old = self._obstacles
        new = self._obstacles = {name: _get_obstacle_box(item) for name, item in self.blocks.items()}
        new |= {("note", name): item.box for name, item in self.notes.items() if not item.note.frame}
        self.router.set_obstacles(new)
        moved = [box for key, box in old.items() if new.get(key) != box]
        moved += [box for key, box in new.items() if old.get(key) != box]
        stale = set(unrouted)
        if len(self.links) <= MAX_DETAILED_LINK_COUNT or len(moved) > MAX_DETAILED_LINK_COUNT:
            stale.update(self.links)
        else:
            areas = [box.adjusted(-9, -9, 9, 9) for box in moved]
            touched = {item for area in areas for item in self._find_items(area, LinkItem)}
            stale.update(key for key, item in self.links.items() if item in touched)
        for link in stale:
            self.router.release_tracks(link)
        self.route_links([link for link in self._circuit.links if link in stale])

    def route_links(self, links: Iterable[Link]) -> None:
        for key in links:
            self.links[key].set_path(self.router.route_link(key, *self.get_endpoints(key)))

    def get_endpoints(self, key: Link) -> tuple[QPointF, QPointF]:
        link = self.links[key].link
        start = self.blocks[link.source].get_anchor(link.source_port, True)
        return start, self.blocks[link.target].get_anchor(link.target_port, False)

    def set_selection(self, selection: Selection) -> None:
        blocks, notes, links = set(selection.blocks), set(selection.notes), set(selection.links)
        is_large = len(selection) + len(self.selection) > MAX_DETAILED_LINK_COUNT
        if is_large:  # one full repaint is faster than uniting that many areas
            self.repaint_all()
        with QSignalBlocker(self) if is_large else nullcontext():
            for name, block in self.blocks.items():
                block.set_state(selected=name in blocks)
            for name, note in self.notes.items():
                note.set_state(selected=name in notes)
            for link, item in self.links.items():
                is_attached = link.source in blocks or link.target in blocks
                item.set_state(selected=link in links, highlighted=is_attached)
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def highlight_ports(self, ports: Collection[Port] | None) -> None:
        for item in self.blocks.values():
            item.compatible_ports = ports
        self.repaint_all()

    def get_bounds(self, selection: Selection | None = None) -> QRectF:
        return compute_bounds(self.iter_items(selection)) if selection else self.itemsBoundingRect()

    def find_in_area(self, area: QRectF, contained: bool = False, frames: bool = True) -> Selection:
        """Return the items that intersect `area`, or are `contained` in it. A frame must be contained."""
        is_hit = area.contains if contained else area.intersects
        items = self._query_area(area, Qt.SortOrder.AscendingOrder)
        blocks = (item.model.name for item in items if isinstance(item, BlockItem) and is_hit(item.box))
        notes = (
            name
            for name, item in self.notes.items()
            if (frames and area.contains(item.box) if item.note.frame else is_hit(item.box))
        )
        return Selection(tuple(blocks), tuple(notes))

    def find_port(self, point: QPointF, zoom: float) -> Port | None:
        if zoom < MIN_SHAPE_ZOOM:
            return None
        radius = max(11, 8 / zoom)
        distances = {
            port: (item.get_anchor(port.name, port.is_output) - point).manhattanLength()
            for item in self._find_items(create_square(point, radius), BlockItem)
            for port in (*item.list_ports(False), *item.list_ports(True))
        }
        hits = (port for port in distances if distances[port] <= 1.3 * radius)
        return min(hits, key=distances.__getitem__, default=None)

    def find_block(self, point: QPointF) -> BlockItem | None:
        items = self._find_items(create_square(point, 1), BlockItem)
        return next((item for item in items if item.box.contains(point)), None)

    def find_link(self, point: QPointF, radius: float) -> Link | None:
        items = self._find_items(create_square(point, radius), LinkItem)
        hits = (item for distance in (radius / 4, radius) for item in items if item.is_near(point, distance))
        hit = next(hits, None)
        return next(key for key, item in self.links.items() if item is hit) if hit else None

    def hit_test(self, point: QPointF, zoom: float) -> Selection:
        """Return the topmost item at `point`."""
        if block := self.find_block(point):
            return Selection(blocks=(block.model.name,))
        if link := self.find_link(point, LINK_HIT_RADIUS_PIXELS / zoom):
            return Selection(links=(link,))
        for note in self._find_items(create_square(point, 1), NoteItem):
            if note.is_handle(point) or note.is_grip(point):
                return Selection(notes=(note.name,))
        return Selection()

    def find_free_position(self, position: Point, size: QSizeF = _NEW_BLOCK_SIZE) -> Point:
        """Return the first grid position at or below `position` with a free area of `size`."""
        x, y = snap_to_grid(*position)
        while obstacles := self.find_in_area(QRectF(QPointF(x - 10, y - 10), size), frames=False):
            y = snap_to_grid(0, self.get_bounds(obstacles).bottom() + 25)[1]
        return x, y

    def arrange_notes(self, positions: Mapping[str, Point]) -> dict[str, Note]:
        """Return the notes for blocks at `positions`: frames refit, and covered notes move up."""
        boxes = {name: _get_obstacle_box(item) for name, item in self.blocks.items()}
        for name, position in positions.items():
            boxes[name].moveTo(*position)
        notes, top = {}, unite_rects(boxes.values()).top() - FRAME_TITLE_HEIGHT
        for name, item in self.notes.items():
            note = item.note
            if note.frame and positions.keys() & (members := self.find_in_area(item.box, True).blocks):
                box = unite_rects(boxes[block] for block in members)
                note = fit_note(note, box.adjusted(-20, -FRAME_TITLE_HEIGHT, 20, 5))
            elif not note.frame and any(item.box.intersects(boxes[block]) for block in positions):
                top -= item.box.height() + 20
                note = replace(note, at=snap_to_grid(note.at[0], top))
            notes[name] = note
        return notes

    def _query_area(self, area: QRectF, order: Qt.SortOrder) -> list[CanvasItem]:
        return self.items(area, Qt.ItemSelectionMode.IntersectsItemBoundingRect, order)  # type: ignore[return-value]

    def _find_items(self, area: QRectF, item_type: type[ItemT]) -> list[ItemT]:
        """Return the items of `item_type` in `area`, topmost first."""
        items = self._query_area(area, Qt.SortOrder.DescendingOrder)
        return [item for item in items if isinstance(item, item_type)]

    def iter_items(self, selection: Selection) -> Iterator[CanvasItem]:
        yield from (self.blocks[name] for name in selection.blocks)
        yield from (self.notes[name] for name in selection.notes)
        yield from (self.links[link] for link in selection.links if link in self.links)

    def _add_item(self, item: ItemT) -> ItemT:
        self.addItem(item)
        return item

    def _remove_stale_items(self, items: dict[Any, ItemT], current: Mapping[Any, object]) -> list[Any]:
        removed = [key for key in items if key not in current]
        for key in removed:
            self.removeItem(items.pop(key))
        return removed


def _get_obstacle_box(item: BlockItem) -> QRectF:
    return item.box.adjusted(0, 0, 0, STATUS_HEIGHT)
