"""Saves views as PNG, SVG and CSV files."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.io.text_files import escape_formula
from cogwire.runtime import Curves, Lines, Notice, Run
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.image_export import IMAGE_SUFFIXES, save_image
from cogwire_app.editor.views.base import Rows, ViewWidget
from cogwire_app.editor.views.view_factory import create_view
from cogwire_app.worker.protocol import Subscription
from cogwire_app.worker.view_scheduler import record_views

HEADLESS_SIZE_POINTS = 720, 420
PIXELS_PER_POINT = 2  # sharp on high-resolution screens


def create_file_stem(block: str, title: str) -> str:
    return re.sub(r"[^\w]+", "-", f"{block}-{title.lower()}").strip("-")[:60] or "view"


def _save_rows(rows: Rows, path: Path) -> None:
    text = io.StringIO()
    cells = ([escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text).writerows(cells)
    with write_atomically(path) as file:
        file.write(text.getvalue().encode("utf-8-sig", "replace"))  # Excel needs the BOM to detect UTF-8


def save_view(view: ViewWidget, path: Path) -> None:
    """Save `view` in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    if suffix == ".csv" and view.is_tabular:
        _save_rows(view.get_rows(), path)
    elif suffix in IMAGE_SUFFIXES:
        view.flush_redraw()
        save_image(path, view.size(), view.paint_view, PIXELS_PER_POINT, view.logicalDpiX())
    else:
        suffixes = ".png, .svg or .csv" if view.is_tabular else ".png or .svg"
        raise InputError(f"the file suffix for this view must be {suffixes}, got {path.suffix!r}", file=path)


@contextmanager
def export_views(run: Run, directory: Path) -> Iterator[None]:
    """Record all views of `run`, and on exit save each as BLOCK-TITLE.png, and its rows as .csv."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"cannot create the --plots directory ({error.strerror}); choose another"
        raise InputError(message, file=directory) from error
    theme.apply_theme(theme.LIGHT)
    views = [(name, *item) for name, node in run.nodes.items() for item in enumerate(node.block.views())]
    widgets = [create_view(view) for _, _, view in views]
    subscriptions = {
        view_id: Subscription(
            block, view if isinstance(view, Curves | Lines) else index, widgets[view_id].query
        )
        for view_id, (block, index, view) in enumerate(views)
    }
    with record_views(run, subscriptions) as results:
        yield
    used_paths = {str(path.resolve()).casefold() for path in (*run.plan.input_files, *run.plan.output_files)}
    for view_id, ((block, _, view), widget) in enumerate(zip(views, widgets, strict=True)):
        data, all_rows = results.get(view_id, (None, None))
        if isinstance(data, str):
            run.on_notice(Notice(run.now, block, data))
            all_rows = None
        elif data is not None:
            widget.set_data(data)
        path = _reserve_path(directory, create_file_stem(block, view.title), used_paths)
        widget.set_time(run.now, is_rewound=False)
        _save_offscreen(widget, path)
        if widget.is_tabular and not isinstance(all_rows, str):
            widget.data = all_rows
            save_view(widget, path.with_suffix(".csv"))
            if warning := widget.get_export_warning():
                run.on_notice(Notice(run.now, block, f"{path.stem}.csv is incomplete: {warning}"))


def _save_offscreen(view: ViewWidget, path: Path) -> None:
    view.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    view.resize(*HEADLESS_SIZE_POINTS)
    view.show()
    QApplication.processEvents()
    view.schedule_redraw()
    view.flush_redraw()
    QApplication.processEvents()  # applies the legend's height
    save_view(view, path)
    view.close()


def _reserve_path(directory: Path, stem: str, used_paths: set[str]) -> Path:
    """Return a .png path that is not in `used_paths`, nor is its .csv path, and add both."""
    for number in count(1):
        path = directory / (f"{stem}-{number}.png" if number > 1 else f"{stem}.png")
        keys = {str(path.with_suffix(suffix).resolve()).casefold() for suffix in (".png", ".csv")}
        if keys.isdisjoint(used_paths):
            break
    used_paths |= keys
    return path
