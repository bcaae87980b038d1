"""View widgets without a run, given extreme data or little space."""

import math
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from cogwire.runtime import Bars, Cloud, Curves, Drawing, Graph, Grid, Shape, Table
from cogwire.runtime.interface.views import DrawnView
from cogwire.sweep.result_table import Summary
from cogwire_app.editor.panels.sweep_results import SweepResults
from cogwire_app.editor.views.export import save_view
from cogwire_app.editor.views.view_factory import create_view
from cogwire_app.worker.protocol import Samples

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


@pytest.fixture
def show_view(qtbot):
    def create_and_show(data, size=(380, 240)):
        declaration = (
            Curves("", "out") if isinstance(data, Samples) else DrawnView("", type(data), lambda *_: data)
        )
        qtbot.addWidget(view := create_view(declaration))
        view.resize(*size)
        view.set_data(data)
        view.show()
        return repaint_view(view)

    return create_and_show


def repaint_view(view):
    view.flush_redraw()
    QApplication.processEvents()
    view.repaint()
    return view


def create_samples(**levels):
    return Samples(
        {id: (np.arange(len(values)) * 100, np.array(values, float)) for id, values in levels.items()}
    )


@pytest.mark.parametrize("extreme", [math.nan, math.inf, -math.inf, 1.7e308, -1.7e308, 5e-324, -5e-324])
def test_views_render_extreme_values(show_view, tmp_path, extreme):
    points = [(extreme, 1), (2, extreme), (3, 3)]
    for data in (
        create_samples(a=[extreme]),
        create_samples(a=[0.5, extreme, -extreme, 1] * 300)._replace(reference={"a": np.array(points)}),
        Bars({"a": extreme, "b": 1.0}, min(extreme, 0), max(extreme, 1)),
        Cloud({"a": extreme, "b": 1.0}),
        Graph({"a": extreme, "b": 1.0}, [("a", "b", "")]),
        Grid(np.array([[extreme, 1]]), ["a"], ["b", "c"], min(extreme, 0), max(extreme, 1)),
        Table(["a"], [[extreme]], 1),
        Drawing(9, 9, [Shape(form, points, text="a") for form in ("box", "line", "polygon", "text")]),
        Drawing(extreme, 9, [Shape("text", points, text="a")]),
    ):
        view = show_view(data)
        save_view(view, tmp_path / "view.svg")
        assert not {"nan", "inf"} & set((tmp_path / "view.svg").read_text().replace(",", " ").split())


def test_plot_leaves_gap_for_non_finite_level(show_view):
    plot = show_view(create_samples(a=[0.5, math.inf, math.nan, 0.5, 0.5])).plot
    image = plot.grab().toImage()
    has_line = [
        image.pixelColor(QPointF(*plot.map_to_pixels(t, 0.5)).toPoint()).saturation() > 99
        for t in range(50, 400, 100)
    ]
    assert has_line == [True, False, False, True]
    assert plot.level_range == pytest.approx((0, 1), abs=0.1)


def test_plot_zooms_pans_and_shows_entire_run(show_view, qtbot):
    view = show_view(create_samples(a=np.linspace(0, 1, 301)))
    assert view.plot.time_range == (20_000, 30_000)
    position = QPointF(200, 50)
    time, _ = view.plot.map_to_data(position)
    wheel = QWheelEvent(
        position,
        position,
        QPoint(),
        QPoint(0, 240),
        Qt.MouseButton.NoButton,
        NO_MODIFIER,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(view.plot, wheel)
    assert np.ptp(repaint_view(view).plot.time_range) == pytest.approx(6400)
    assert view.plot.map_to_data(position)[0] == pytest.approx(time)
    qtbot.mousePress(view.plot, LEFT_BUTTON, pos=QPoint(200, 50))
    qtbot.mouseMove(view.plot, QPoint(300, 50))
    qtbot.mouseRelease(view.plot, LEFT_BUTTON, pos=QPoint(300, 50))
    assert repaint_view(view).plot.map_to_data(QPointF(300, 50))[0] == pytest.approx(time)
    qtbot.mouseDClick(view.plot, LEFT_BUTTON)
    assert repaint_view(view).plot.time_range == (20_000, 30_000)
    view.entire_run_button.click()
    assert repaint_view(view).plot.time_range == (0, 30_000)


def test_legend_pages_long_ids_with_active_first(show_view, qtbot, tmp_path):
    ids = [f"<(ball_{n} &/ ^right) =/> good>" for n in range(10)]
    view = show_view(create_samples(**{id: [1] + [id == ids[-1]] * 50 for id in ids}))
    assert view.legend.hit_regions[0][1] == ids[-1]
    svg_text = ""
    for _ in ids:
        save_view(view, tmp_path / "plot.svg")
        svg_text += (tmp_path / "plot.svg").read_text("utf-8")
        qtbot.mouseClick(view.legend, LEFT_BUTTON, pos=view.legend.hit_regions[-1][0].center().toPoint())
    assert "…" not in svg_text
    assert all(f"ball_{n} " in svg_text for n in range(10))


def test_drawing_labels_do_not_overlap(show_view, tmp_path):
    shapes = []
    for x in range(0, 480, 120):
        shapes.append(Shape("box", [(x, 0), (x + 112, 48)], filled=False))
        shapes += [Shape("text", [(x + 56, y)], text=f"a_long_variable_{x}") for y in (11, 28)]
    view = show_view(Drawing(480, 300, shapes), (260, 170))
    rects = [QRectF(rect) for rect, _, _ in view.hit_regions]
    assert len(rects) == 8
    assert not [pair for pair in combinations(rects, 2) if pair[0].intersects(pair[1])]


def test_graph_layout_moves_only_nodes_whose_edges_changed(show_view):
    edges = [(source, target, "") for source, target in ("ab", "bc", "ca", "de")]
    view = show_view(Graph(dict.fromkeys("abcdef", 1.0), edges))
    before = {node: position.tolist() for node, position in view.positions.items()}
    view.set_data(Graph(dict.fromkeys("gfedcba", 0.5), [*edges, ("g", "a", "")]))
    after = {node: position.tolist() for node, position in repaint_view(view).positions.items()}
    assert [node for node in "abcdef" if after[node] != before[node]] == ["a"]
    assert min(math.dist(after[a], after[b]) for a, b in combinations("abcdefg", 2)) > 0.3


@pytest.mark.parametrize("values", [("0.1", "0.5"), ("0.1", "inf")])
def test_sweep_axis_labels_match_table_values(qtbot, values):
    qtbot.addWidget(results := SweepResults())
    results.show()
    for _ in range(2):
        results.show_results(["a.rate"], "rmse", [Summary((value,), 0.17, 0.01, 3) for value in values])
        results.grab()
    axis = results.plot.getAxis("left")
    assert axis.tickStrings([0.17], axis.autoSIPrefixScale * axis.scale, 0.01) == ["0.17"]
    assert np.isfinite(results.plot.listDataItems()[0].xData).all()
