"""The quick-pick commands: add a block, link a port, find an item, choose a reader for a dropped file."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, QPointF

from cogwire.circuit import Link, Outline
from cogwire.circuit.model import Point
from cogwire.circuit.selection_edits import Selection
from cogwire.runtime import Block
from cogwire_app.editor.canvas.block_view_model import BLOCK_WIDTH, HEADER_HEIGHT, PORT_HEIGHT, summarize_type
from cogwire_app.editor.canvas.canvas_view import Canvas, get_block_origin
from cogwire_app.editor.common.widgets import Callback, em
from cogwire_app.editor.document import port_compatibility
from cogwire_app.editor.document.port_compatibility import Port, is_compatible
from cogwire_app.editor.panels.palette import LOCAL_ICON, summarize_local_type
from cogwire_app.editor.panels.quick_pick import Option, QuickPick


class QuickPickActions(QObject):
    def __init__(self, canvas: Canvas, types: Mapping[str, type[Block]]) -> None:
        super().__init__(canvas)
        self._canvas, self._controller, self._types = canvas, canvas.controller, types
        canvas.text_typed.connect(self.pick_block)
        canvas.block_requested.connect(self._on_block_requested)
        canvas.link_dropped.connect(self._on_link_dropped)

    def pick_block(self, query: str = "") -> None:
        """Add a block after the selected block or inside the selected link, if their ports are compatible."""
        scene, block = self._controller.scene, self._controller.selected_block
        links = [link for link in scene.selection.links if link in scene.links]
        if block and (outputs := scene.blocks[block].list_ports(True)):
            position = self._controller.find_position_after(block)
            self._show_types(f"Add a block after {block}", position, outputs, query)
        elif links and len(scene.selection) == 1:
            midpoint = scene.links[links[0]].path.pointAtPercent(0.5)
            position = get_block_origin(midpoint - QPointF(0, (HEADER_HEIGHT + PORT_HEIGHT) / 2))
            self._show_types(f"Insert a block into {links[0]}", position, links, query, must_link=True)
        else:
            self._show_types("Add a block", self._canvas.get_insert_position(), (), query)

    def _on_block_requested(self, point: QPointF) -> None:
        self._show_types("Add a block", get_block_origin(point), ())

    def _on_link_dropped(self, port: Port, point: QPointF) -> None:
        x = round(point.x()) - (0 if port.is_output else BLOCK_WIDTH)
        y = round(point.y()) - HEADER_HEIGHT - PORT_HEIGHT // 2
        self._show_types(f"Link {port.block}.{port.name} to a new block", (x, y), [port], must_link=True)

    def _show_types(
        self, prompt: str, at: Point, anchors: Sequence[Port | Link], query: str = "", must_link: bool = False
    ) -> None:
        """Offer block types. The new block is linked to the first of `anchors` that is compatible."""
        options, signatures = [], dict(self._controller.signatures)
        for name, block_type in self._types.items():
            signatures[""] = Outline.from_block_type(block_type)
            anchor = next((anchor for anchor in anchors if is_compatible("", anchor, signatures)), None)
            if anchor or not must_link:
                callback = partial(self._add_block, name, at, anchor, is_below=bool(anchors and not anchor))
                options.append(self._create_option(name, callback))
        for name in () if must_link else self._controller.document.list_local_types():
            callback = partial(self._add_block, name, at, next(iter(anchors), None), is_below=False)
            options.append(Option(name, summarize_local_type(name), LOCAL_ICON, "faint", callback))
        QuickPick(self._canvas, prompt, options, self._canvas.mapFromScene(QPointF(*at)), query)

    def _add_block(self, name: str, position: Point, anchor: Port | Link | None, is_below: bool) -> None:
        scene, selected = self._controller.scene, self._controller.selected_block
        if is_below and selected:  # a block that cannot be linked to the selected one goes below it
            position = scene.positions[selected]
        if not isinstance(anchor, Link):
            position = scene.find_free_position(position)
        self._controller.add_block(name, position, anchor)
        self._canvas.show_selection()

    def pick_link_target(self) -> None:
        controller, signatures = self._controller, self._controller.signatures
        existing_links = set(controller.document.built.instances[controller.scope].links.values())
        item, options = controller.scene.blocks[controller.selected_block], []
        for port in (*item.list_ports(True), *item.list_ports(False)):
            for block in sorted(signatures, key=lambda name: name == port.block):
                model = controller.scene.blocks[block].model
                for other, link in port_compatibility.find_compatible_ports(port, block, signatures):
                    if (full_link := port_compatibility.create_link(port, other)) not in existing_links:
                        title, callback = f"{block}.{other.name}", partial(controller.add_link, link)
                        options.append(Option(title, str(full_link), model.icon, model.category, callback))
        self._show_options(f"Link {controller.selected_block} to", options)

    def find_item(self) -> None:
        scopes = self._controller.document.built.instances
        ordered = sorted(scopes, key=lambda scope: (scope != self._controller.scope, scope))
        options = [option for scope in ordered for option in self._iter_items(scope)]
        self._show_options("Find a block, note or link", options)

    def _iter_items(self, scope: str) -> Iterator[Option]:
        document, reveal = self._controller.document, partial(self._controller.reveal_selection, scope)
        circuit = document.get_circuit(scope)
        for name, spec in circuit.blocks.items():
            block_type = document.built.get_outline(scope + name).block_type
            detail = " · ".join([spec.type, *(f"{key} {value}" for key, value in spec.settings.items())])
            icon = (block_type.icon, block_type.category) if block_type else ("help", "error")
            yield Option(scope + name, detail, *icon, partial(reveal, Selection(blocks=(name,))))
        for name, note in circuit.notes.items():
            callback = partial(reveal, Selection(notes=(name,)))
            yield Option(scope + name, note.text, "note-outline", "faint", callback)
        for link in circuit.links:
            detail = f"link in {scope[:-1]}" if scope else "link"
            yield Option(str(link), detail, "arrow-right", "faint", partial(reveal, Selection(links=(link,))))

    def add_file_readers(self, paths: Sequence[Path], point: QPointF) -> None:
        """Add a reader block for each path. If a single path has several readers, the user picks one."""
        for path in paths:
            position = self._controller.scene.find_free_position(get_block_origin(point))
            options = [
                self._create_option(name, partial(self._controller.add_reader, name, key, path, position))
                for name, key in port_compatibility.find_reader_types(path, self._types)
            ]
            if len(options) > 1 and len(paths) == 1:
                self._canvas.activateWindow()
                QuickPick(self._canvas, f"Read {path.name} with", options, self._canvas.mapFromScene(point))
            elif options:
                options[0].callback()
            else:
                self._canvas.show_error(f"No installed block type reads the format of {path.name}.")

    def _create_option(self, name: str, callback: Callback) -> Option:
        block_type = self._types[name]
        return Option(name, summarize_type(block_type), block_type.icon, block_type.category, callback)

    def _show_options(self, prompt: str, options: Sequence[Option]) -> None:
        QuickPick(self._canvas, prompt, options, QPoint(self._canvas.width() // 2 - em(12), 12))
