"""The preview of a move, before it becomes an edit."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF

from cogwire.circuit.selection_edits import Selection
from cogwire_app.editor.canvas.base_item import compute_bounds
from cogwire_app.editor.canvas.link_router import create_curve
from cogwire_app.editor.canvas.scene import MAX_DETAILED_LINK_COUNT, Scene


class DragPreview:
    """Dragged blocks and notes. Links between them keep their shape, and their other links stretch."""

    def __init__(self, scene: Scene, selection: Selection) -> None:
        moving = set(selection.blocks)
        links = [link for link in scene.links if link.source in moving or link.target in moving]
        internal = tuple(link for link in links if link.source in moving and link.target in moving)
        self.selection = replace(selection, links=internal)
        self.stretched = [link for link in links if link.source not in moving or link.target not in moving]
        self._scene = scene
        self._rigid = [(item, item.x(), item.y()) for item in scene.iter_items(self.selection)]
        self._box = compute_bounds(item for item, _, _ in self._rigid)
        self._elastic = [
            (scene.links[link], *scene.get_endpoints(link), link.source in moving) for link in self.stretched
        ]
        self._dirty_rect = self._box | compute_bounds(item for item, *_ in self._elastic)

    def set_offset(self, dx: int, dy: int) -> None:
        """Offset the items by (`dx`, `dy`) from their positions at the start of the drag."""
        scene, offset = self._scene, QPointF(dx, dy)
        for item, x, y in self._rigid:
            item.move_to(x + dx, y + dy)
        skip_routing = scene.canvas_style.is_simplified or len(self.stretched) > MAX_DETAILED_LINK_COUNT
        if skip_routing and (dx or dy):  # detours would not be visible among so many links
            for link, start, end, moves_start in self._elastic:
                link.set_path(
                    create_curve(start + offset, end) if moves_start else create_curve(start, end + offset)
                )
        else:
            scene.router.shift_obstacles(self.selection.blocks, dx, dy)
            scene.route_links(self.stretched)
        dirty: QRectF = self._box.translated(offset)
        for link, _, _, _ in self._elastic:
            dirty |= link.rect()
        scene.repaint_requested.emit(dirty | self._dirty_rect)
        self._dirty_rect = dirty
