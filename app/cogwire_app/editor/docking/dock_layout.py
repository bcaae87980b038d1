"""The automatic placement of docks: a grid, with tabs for those that do not fit."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtWidgets import QMainWindow

from cogwire.runtime import Block, Curves, Drawing, File, Grid, Lines, Paint, Sketch, Texts
from cogwire_app.editor.docking.view_dock import ViewDock

MIN_DOCK_SIZE = QSize(320, 175)  # a smaller view is not readable
DEFAULT_FLOATING_SIZE = QSize(820, 520)
TARGET_ASPECT_RATIO = 1.7  # suits most views
UNRELATED_TAB_PENALTY = 2.5  # in tabs; a dock prefers a cell with the same block or title
_DOCK_AREA = Qt.DockWidgetArea.LeftDockWidgetArea
_PRIORITIES_BY_KIND = {Paint: 4, Sketch: 4, Drawing: 3, Curves: 2}

DockGrid = list[list[list[ViewDock]]]  # rows of cells of tabs


def assign_priorities(blocks: Mapping[ViewDock, Block]) -> None:
    """Rank drawing inputs and environments first, then outputs, then the internals of blocks.

    A paint input ranks last if its block has its own images, and an output shows the result.
    """
    kinds = {dock: getattr(dock.declaration, "kind", type(dock.declaration)) for dock in blocks}
    has_image_output = any(kinds[dock] is Grid and not block.outputs for dock, block in blocks.items())
    for dock, block in blocks.items():
        if kinds[dock] is Paint and has_image_output and _has_source_data(block):
            dock.priority = -1
        elif block.category == "memory":
            dock.priority = int(kinds[dock] is Drawing)
        elif kinds[dock] is Lines:
            dock.priority = int(not dock.port)
        else:
            dock.priority = _PRIORITIES_BY_KIND.get(kinds[dock], 0 if block.outputs else 2)


def _has_source_data(block: Block) -> bool:
    sources = (parameter for parameter in block.parameters.values() if isinstance(parameter, Texts | File))
    return any(getattr(block, parameter.attribute) for parameter in sources)


def compute_grid(docks: Sequence[ViewDock], size: QSize) -> DockGrid:
    if not docks:
        return []
    max_columns = max(size.width() // MIN_DOCK_SIZE.width(), 1)
    max_rows = max(size.height() // MIN_DOCK_SIZE.height(), 1)
    ranked = sorted(docks, key=lambda dock: (dock.open_order, dock.priority), reverse=True)
    front_docks = ranked[: max_columns * max_rows]
    cells = [[dock] for dock in docks if dock in front_docks]
    for dock in docks:
        if dock not in front_docks:
            is_unrelated = [cell[0].block != dock.block and cell[0].title != dock.title for cell in cells]
            costs = [len(cell) + UNRELATED_TAB_PENALTY * is_unrelated[i] for i, cell in enumerate(cells)]
            cells[costs.index(min(costs))].append(dock)

    def compute_aspect_error(rows: int) -> float:
        aspect_ratio = max(size.width(), 1) / (len(cells) / rows) / (max(size.height(), 1) / rows)
        return abs(math.log(aspect_ratio / TARGET_ASPECT_RATIO))

    row_counts = range(math.ceil(len(cells) / max_columns), min(max_rows, len(cells)) + 1)
    rows = min(row_counts, key=compute_aspect_error)
    return [cells[start:end] for start, end in pairwise(len(cells) * row // rows for row in range(rows + 1))]


def apply_grid(window: QMainWindow, grid: DockGrid) -> None:
    for dock in chain(*chain(*grid)):
        window.removeDockWidget(dock)
    for row in grid:
        window.addDockWidget(_DOCK_AREA, row[0][0], Qt.Orientation.Vertical)
        row[0][0].show()
    for row in grid:
        for (left, *_), (right, *_) in pairwise(row):
            window.splitDockWidget(left, right, Qt.Orientation.Horizontal)
            right.show()
        for front, *tabs in row:
            for tab in tabs:
                window.tabifyDockWidget(front, tab)
                tab.show()
            front.raise_()
    equalize_sizes(window, grid)


def insert_dock(window: QMainWindow, dock: ViewDock, others: Sequence[ViewDock]) -> None:
    """Place `dock` without moving `others`: split the largest of them, or add a tab to it."""
    docked = [other for other in others if other.is_exposed and not other.isFloating() and other is not dock]
    largest = max(docked, key=lambda other: other.width() * other.height(), default=None)
    window.addDockWidget(_DOCK_AREA, dock)
    if largest and largest.width() >= 2 * MIN_DOCK_SIZE.width():
        window.splitDockWidget(largest, dock, Qt.Orientation.Horizontal)
    elif largest and largest.height() >= 2 * MIN_DOCK_SIZE.height():
        window.splitDockWidget(largest, dock, Qt.Orientation.Vertical)
    elif largest:
        window.tabifyDockWidget(largest, dock)
    dock.show()


def compute_floating_rect(window: QMainWindow) -> QRect:
    """Return a rectangle on the screen that is centred on `window`, so that it spares the canvas."""
    screen = window.screen().availableGeometry().adjusted(0, 30, 0, -30)  # leaves space for the window frame
    rect = QRect(QPoint(), DEFAULT_FLOATING_SIZE.boundedTo(screen.size()))
    rect.moveCenter(window.mapToGlobal(window.rect().center()))
    rect.moveBottomRight(QPoint(min(rect.right(), screen.right()), min(rect.bottom(), screen.bottom())))
    rect.moveTopLeft(QPoint(max(rect.left(), screen.left()), max(rect.top(), screen.top())))
    return rect


def equalize_sizes(window: QMainWindow, grid: DockGrid) -> None:
    if layout := window.layout():
        layout.activate()
    for row in grid:
        docks = [next((dock for dock in cell if dock.is_exposed), cell[0]) for cell in row]
        window.resizeDocks(docks, [window.width() // len(row)] * len(row), Qt.Orientation.Horizontal)
        window.resizeDocks(docks, [window.height() // len(grid)] * len(row), Qt.Orientation.Vertical)
