"""The context actions of a block or a link on the canvas: views, probes and breakpoints."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from cogwire.circuit import Link
from cogwire.runtime import Block, Curves, Kind, Lines
from cogwire_app.editor.common.widgets import create_action, format_caption
from cogwire_app.editor.debugger.breakpoint_dialog import BreakpointDialog
from cogwire_app.editor.docking.view_dock import get_title
from cogwire_app.editor.docking.view_panel import ViewPanel, get_declarations
from cogwire_app.editor.document.document import Document
from cogwire_app.editor.document.link_resolver import find_link_source, find_senders
from cogwire_app.worker.protocol import Endpoint

MenuItems = list[tuple[str, str, Callable[[], object]]]  # text, icon, callback


class ContextActions(QObject):
    breakpoints_changed = Signal()

    def __init__(self, document: Document, panel: ViewPanel, parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._panel = document, panel
        self.breakpoints: Mapping[Endpoint, str] = {}  # conditions; port "" means every port of the block
        self._actions: list[QAction] = []
        self._transient_probe: tuple[str, str] | None = None  # opened by a click on a link

    def find_block(self, full_name: str) -> Block | None:
        built = self._document.built
        return built.get_outline(full_name).block if full_name in built.partial.blocks else None

    def create_block_actions(self, full_name: str) -> list[QAction]:
        built, block = self._document.built, self.find_block(full_name)
        if not (block or f"{full_name}/" in built.instances):
            return []
        items: MenuItems = []
        for key, declaration in get_declarations(block).items() if block else ():
            open_dock = partial(self._panel.open_dock, full_name, key, declaration)
            items.append((f"View: {get_title(declaration)}", "eye-outline", open_dock))
        outputs = built.get_outline(full_name).outputs
        for port in outputs:
            items += self._list_probe_items((full_name, port), f" {port}" if len(outputs) > 1 else " output")
        return self._create_actions(items, (full_name, ""))

    def create_link_actions(self, scope: str, link: Link) -> list[QAction]:
        source = find_link_source(self._document.built, scope, link)
        return self._create_actions(self._list_probe_items(source, ""), source) if source else []

    def _list_probe_items(self, source: Endpoint, name: str) -> MenuItems:
        items: MenuItems = [
            (f"Show{name} events", "format-list-text", partial(self._open_probes, source, Lines))
        ]
        if self._document.built.get_outline(source[0]).outputs.get(source[1]) is Kind.SIGNALS:
            items.append((f"Plot{name}", "chart-line", partial(self._open_probes, source, Curves)))
        return items

    def _create_actions(self, items: MenuItems, endpoint: Endpoint) -> list[QAction]:
        """Return actions for `items` and for the breakpoint at `endpoint`. The next call deletes them."""
        set_condition, ask_condition = (
            partial(self.set_breakpoint, endpoint),
            partial(self._ask_condition, endpoint),
        )
        if endpoint in self.breakpoints:
            items.append(("Remove breakpoint", "circle-off-outline", partial(set_condition, None)))
            items.append(("Edit breakpoint condition…", "", ask_condition))
        else:
            items.append(("Add breakpoint", "record-circle-outline", partial(set_condition, "")))
            items.append(("Add conditional breakpoint…", "", ask_condition))
        for action in self._actions:
            action.deleteLater()
        self._actions = [create_action(self, format_caption(text), icon, call) for text, icon, call in items]
        return list(self._actions)

    def open_block_views(self, full_name: str) -> None:
        """Open a block's views, or the event log of its first output if it has none."""
        if block := self.find_block(full_name):
            declarations = get_declarations(block)
            new_keys = [key for key in declarations if not self._panel.find_dock(full_name, key)]
            for key in [*declarations, *reversed(new_keys)]:  # the first new view ends up in front
                self._panel.open_dock(full_name, key, declarations[key])
            if not declarations and block.outputs:
                self._open_probes((full_name, next(iter(block.outputs))), Lines)

    def probe_link(self, scope: str, link: Link) -> None:
        """Show the events of `link`, and close the probe of the previously clicked link."""
        source = find_link_source(self._document.built, scope, link)
        for block, port in find_senders(self._document.built, source)[:1] if source else ():
            probe = block, f"Lines {port}"
            if not self._panel.find_dock(*probe):
                if self._transient_probe and (previous := self._panel.find_dock(*self._transient_probe)):
                    previous.close()
                self._transient_probe = probe
            self._panel.open_dock(*probe, Lines(f"Events of {port}", port))

    def _open_probes(self, source: Endpoint, kind: type[Lines] | type[Curves]) -> None:
        for block, port in find_senders(self._document.built, source):
            probe = block, f"{'Lines' if kind is Lines else 'Curves'} {port}"
            if probe == self._transient_probe:
                self._transient_probe = None
            self._panel.open_dock(*probe, kind(f"{'Events' if kind is Lines else 'Levels'} of {port}", port))

    def set_breakpoints(self, breakpoints: Mapping[Endpoint, str | None]) -> None:
        """An empty condition breaks at every event, and None removes the breakpoint."""
        self.breakpoints = {endpoint: text for endpoint, text in breakpoints.items() if text is not None}
        self.breakpoints_changed.emit()

    def set_breakpoint(self, endpoint: Endpoint, condition: str | None) -> None:
        self.set_breakpoints({**self.breakpoints, endpoint: condition})

    def _ask_condition(self, endpoint: Endpoint) -> None:
        planned = self._document.built.partial.blocks.get(endpoint[0])
        location, condition = ".".join(filter(None, endpoint)), self.breakpoints.get(endpoint, "")
        dialog = BreakpointDialog(self._panel, location, condition, planned.variables if planned else {})
        dialog.accepted.connect(lambda: self.set_breakpoint(endpoint, dialog.field.text().strip()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
