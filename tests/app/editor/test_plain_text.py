"""Text from a circuit is shown verbatim, although Qt parses HTML and & in many widgets."""

import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction, QHelpEvent, QTextDocumentFragment
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QLabel,
    QTabBar,
    QToolTip,
    QWidget,
)

from cogwire.circuit import Link
from cogwire.circuit.selection_edits import Selection
from cogwire.runtime import Action, Bars, Cloud, Curves, Drawing, Graph, Grid, Lines, Page, Shape, Table, Tree
from cogwire.runtime.interface.views import DrawnView
from cogwire.sweep.result_table import Summary
from cogwire_app.editor.canvas import circuit_renderer
from cogwire_app.editor.common import dialogs
from cogwire_app.editor.docking.view_dock import ViewDock
from cogwire_app.editor.panels.sweep_results import SweepResults
from cogwire_app.editor.views.export import save_view
from cogwire_app.editor.views.view_factory import create_view
from cogwire_app.worker.protocol import LogBatch, LogLine, Phase, Samples, WhyCommand
from tests.support.worker_harness import answer_dialog

MARKUP = "=1+1<b>&zq<img src=a>"
CIRCUIT = f"""
    title = "{MARKUP}"
    description = "{MARKUP}"
    links = ["gen -> plot", "gen -> show", "gen -> other"]
    variables.word = "{MARKUP}"
    notes.a.text = "{MARKUP}"
    blocks.gen = {{type = "data_gen", count = 3, ids = ["{MARKUP}"]}}
    blocks.plot = {{type = "plot", title = "{MARKUP}"}}
    blocks.other = {{type = "plot", title = "{MARKUP}"}}
    blocks.show.type = "print"
"""
INVALID_BLOCKS = f"""
    blocks.lost = {{type = "{MARKUP}", "{MARKUP}" = 1}}
    blocks.told = {{type = "narsese_in", text = "{MARKUP}"}}
"""


def render_tooltip(text):
    return QTextDocumentFragment.fromHtml(text).toPlainText() if GuiQt.mightBeRichText(text) else text


def render_caption(text):
    return re.sub("&(.)", r"\1", text)


def render_label(label):
    text = render_caption(label.text()) if label.buddy() else label.text()
    return text if label.textFormat() == Qt.TextFormat.PlainText else render_tooltip(text)


def iter_tooltips(widget):
    for x in range(4, widget.width(), max(widget.width() // 14, 12)):
        for y in range(4, widget.height(), max(widget.height() // 14, 8)):
            point = QPoint(x, y)
            QApplication.sendEvent(widget, QHelpEvent(QEvent.Type.ToolTip, point, widget.mapToGlobal(point)))
            yield QToolTip.text()
    QToolTip.hideText()


def check_markup_widgets(root, hovered=()):
    """Assert that the markup is shown verbatim, and return the kinds of widget that contain it."""
    shown = [
        ("label", item.text(), render_label(item)) for item in root.findChildren(QLabel) if item.parent()
    ]
    shown = [item for item in shown if not item[1].startswith("<p style")]  # the tooltip's own label
    for item in (*root.findChildren(QAbstractButton), *root.findChildren(QAction)):
        shown.append(("caption", item.text(), render_caption(item.text())))
    for bar in root.findChildren(QTabBar):
        shown += [("tab", text, render_caption(text)) for text in map(bar.tabText, range(bar.count()))]
    tooltips = {item.toolTip() for item in root.findChildren(QWidget)}
    tooltips.update(*map(iter_tooltips, hovered))
    shown += [("tip", text, render_tooltip(text)) for text in tooltips]
    shown = [(kind, rendered) for kind, source, rendered in shown if "zq" in source and "…" not in source]
    assert [item for item in shown if MARKUP not in item[1]] == []
    return {kind for kind, _ in shown}


def test_main_window_shows_markup_as_text(user):
    user.open_circuit(CIRCUIT + INVALID_BLOCKS, f"{MARKUP}.toml")
    window, widget_kinds = user.window, set()
    user.press_keys("F8")
    window.menus.recent_menu.aboutToShow.emit()
    for selection in (
        Selection(),
        Selection(notes=("a",)),
        *(Selection((name,)) for name in user.circuit.blocks),
    ):
        user.scene.set_selection(selection)
        QApplication.processEvents()
        widget_kinds |= check_markup_widgets(window)
    user.scene.set_selection(Selection(("lost",)))
    user.fill_field(MARKUP, "2")
    assert MARKUP in render_caption(window.action_registry["undo"].text())
    assert MARKUP in render_tooltip(window.action_registry["undo"].toolTip())
    assert "tip" in check_markup_widgets(window, [user.canvas.viewport(), window.tabs.tabBar()])
    assert widget_kinds == {"label", "caption", "tab", "tip"}
    assert sum(MARKUP in window.problems.item(row).text() for row in range(window.problems.count()))

    with user.answer_dialogs("Cancel") as messages:
        user.press_keys("Ctrl+W")
    assert MARKUP in messages[0]
    circuit_renderer.save_scene(user.scene, user.directory / "all.svg", MARKUP + "\x01")
    assert list(ElementTree.parse(user.directory / "all.svg").getroot().itertext()).count(MARKUP) >= 1


def test_run_panel_shows_markup_as_text(user):
    user.open_circuit(CIRCUIT)
    user.window.resize(1000, 800)
    session = user.tab.session
    user.tab.probe_link(Link("gen", "show"))
    session.toggle_run()
    user.wait_until(lambda: session.phase is Phase.ENDED)
    session.explain_event(WhyCommand("gen", "", MARKUP))
    user.wait_until(lambda: not isinstance(session.panel.find_dock("", "why").view.data, Tree))
    session.context.create_block_actions("plot")
    bars = [bar for bar in session.panel.findChildren(QTabBar) if bar.isVisible()]
    why = session.panel.find_dock("", "why").view
    why.flush_redraw()
    assert check_markup_widgets(user.window, [*bars, why.tree.viewport()]) >= {"caption", "tab", "tip"}


def create_drawn_case(data, actions=()):
    return DrawnView(MARKUP, type(data), lambda *_: data, actions), data


@pytest.mark.parametrize(
    ("declared", "data"),
    [
        create_drawn_case(Bars({MARKUP: 1.0})),
        create_drawn_case(Cloud({MARKUP: 0.2})),
        create_drawn_case(Graph({MARKUP: 1.0, "b": 0.5}, [(MARKUP, "b", MARKUP)])),
        create_drawn_case(Grid(np.ones((1, 1)), [MARKUP], [MARKUP])),
        create_drawn_case(Table([MARKUP, "b"], [[MARKUP, "\x01"]], 1), [Action("act", MARKUP)]),
        create_drawn_case(Tree(MARKUP, MARKUP)),
        create_drawn_case(Page(MARKUP)),
        create_drawn_case(Drawing(100, 60, [Shape("text", [(50, 30)], text=MARKUP)])),
        (Lines(MARKUP), LogBatch([LogLine(0, MARKUP, MARKUP)])),
        (Curves(MARKUP, "out"), Samples({MARKUP: ([0, 9], [1.0, 0.5])})),
    ],
    ids=lambda item: type(item).__name__,
)
def test_view_shows_and_exports_markup_as_text(qtbot, tmp_path, declared, data):
    qtbot.addWidget(parent := QWidget())
    dock = ViewDock(MARKUP, 0, declared, view := create_view(declared), parent)
    dock.resize(700, 200)
    dock.set_data(data)
    parent.show()
    view.flush_redraw()
    QApplication.processEvents()
    for y in range(5, view.height(), 20):
        dock.create_menu(QPoint(100, y))
    kinds = check_markup_widgets(dock, [view, *view.findChildren(QWidget)])
    assert "tip" in kinds or isinstance(data, Page | Drawing)

    save_view(view, tmp_path / "view.svg")
    assert MARKUP in ElementTree.parse(tmp_path / "view.svg").getroot().itertext()
    if view.is_tabular:
        save_view(view, tmp_path / "view.csv")
        with (tmp_path / "view.csv").open(encoding="utf-8-sig", newline="") as file:
            assert {cell for row in csv.reader(file) for cell in row if "zq" in cell} == {f"'{MARKUP}"}


def test_dialogs_show_markup_as_text(qtbot):
    qtbot.addWidget(parent := QWidget())
    rendered = []

    def read_and_reject(dialog):
        rendered.extend(map(render_label, dialog.findChildren(QLabel)))
        dialog.reject()

    for ask in (
        lambda: dialogs.show_message(parent, MARKUP),
        lambda: dialogs.ask_text(parent, "", MARKUP, ""),
    ):
        answer_dialog(read_and_reject)
        ask()
    assert rendered.count(MARKUP) == 2


def test_sweep_plot_shows_markup_as_text(qtbot):
    qtbot.addWidget(results := SweepResults())
    results.show_results([MARKUP, "b"], MARKUP, [Summary((MARKUP, MARKUP), 1.0, 0.0, 1)])
    plot = results.plot.getPlotItem()
    texts = [plot.getAxis("left").label, plot.getAxis("bottom").label, plot.legend.items[0][1].item]
    assert [item.toPlainText().strip() for item in texts] == [MARKUP] * 3
