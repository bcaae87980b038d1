"""Views and controls, with data from a real run."""

import csv
import random
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QSize, Qt
from PySide6.QtGui import QColor, QImage

from cogwire.circuit import Link, edits
from cogwire_app.editor.common import theme
from cogwire_app.editor.views import sample_buffer
from cogwire_app.worker.protocol import Phase, Samples, SeekCommand
from tests.support.circuits import run_circuit, run_cli
from tests.support.worker_harness import answer_dialog, answer_file_dialog, open_session, plugin_directory  # noqa: F401

# ruff: noqa: F811

LEFT_BUTTON = Qt.MouseButton.LeftButton
ALL_VIEWS_CIRCUIT = 'title = "All views"\nblocks.all.type = "all_views"'
PLOTS_CIRCUIT = """
    links = ["gen -> plot", "gen -> other", "gen -> show"]
    blocks.gen = {type = "data_gen", %s}
    blocks.plot = {type = "plot", top = 3, window = 2000}
    blocks.other = {type = "plot", title = "<i>Other</i>"}
    blocks.show.type = "print"
"""


def start_all_views(open_session):
    harness = open_session(ALL_VIEWS_CIRCUIT)
    harness.start_run("1×")
    harness.wait_until(lambda: harness.get_view("Rows").model.rows)
    return harness


def wait_for_inputs(harness, count):
    harness.wait_until(
        lambda: (data := harness.get_view("Inputs").data) and len(data.text.splitlines()) >= count
    )
    return harness.get_view("Inputs").data.text.splitlines()


def open_view(harness, title):
    harness.trigger_action(harness.context.create_block_actions("all"), f"View: {title}")
    view = harness.get_view(title)
    harness.wait_until(lambda: view.data is not None or harness.find_dock(title).error_label.isVisible())
    view.flush_redraw()
    view.repaint()
    return view


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def get_colours(image):
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    return {f"#{pixel & 0xFFFFFF:06x}" for pixel in np.unique(np.frombuffer(image.constBits(), np.uint32))}


def export_view(harness, title, path):
    answer_file_dialog(path)
    harness.trigger_action(
        harness.find_dock(title).create_menu().actions(), f"Export {path.suffix[1:].upper()}"
    )
    harness.wait_until(path.exists)
    return path


def test_entry_starts_run_recalls_history_and_marks_error_column(open_session, qtbot):
    harness = open_session(ALL_VIEWS_CIRCUIT)
    controls = harness.panel.header.controls.blocks["all"]
    entry = controls.fields["line"]
    qtbot.keyClicks(entry, "first\rsecond\r")
    assert wait_for_inputs(harness, 2) == ["line first", "line second"]
    assert harness.state.phase is Phase.RUNNING
    for key, text in ((Qt.Key.Key_Up, "second"), (Qt.Key.Key_Up, "first"), (Qt.Key.Key_Down, "second")):
        qtbot.keyClick(entry, key)
        assert entry.text() == text
    entry.setText("🐈 hey! you")
    qtbot.keyClick(entry, Qt.Key.Key_Return)
    harness.wait_until(controls.error_label.isVisible)
    assert (entry.text(), entry.selectedText()) == ("🐈 hey! you", "!")
    assert controls.error_label.text() == "Column 6: '!' is not allowed"
    qtbot.keyClicks(entry, ",")
    assert not controls.error_label.isVisible()


def test_buttons_keys_sliders_and_drawings_reach_block(open_session, qtbot):
    harness = open_session(ALL_VIEWS_CIRCUIT)
    fields = harness.panel.header.controls.blocks["all"].fields
    qtbot.mouseClick(fields["go"], LEFT_BUTTON)
    qtbot.keyClick(harness.get_view("Paint"), Qt.Key.Key_Left)
    qtbot.keyClick(fields["gain"].slider, Qt.Key.Key_End)
    paint, sketch = harness.get_view("Paint"), harness.get_view("Sketch")
    for widget in (paint, sketch):
        widget.repaint()
    corner = QPoint(3, 3)
    qtbot.mousePress(paint, LEFT_BUTTON, pos=paint.canvas.topLeft().toPoint() + corner)
    qtbot.mouseMove(paint, paint.canvas.topRight().toPoint() + QPoint(-3, 3))
    qtbot.mouseRelease(paint, LEFT_BUTTON)
    qtbot.mouseClick(sketch, LEFT_BUTTON, pos=QPoint(round(sketch.canvas.center().x()), 1))
    sketch.send_button.click()
    assert wait_for_inputs(harness, 7) == [
        *["go True", "go False"] * 2,
        "gain 1.0",
        "paint [[1.0, 1.0, 1.0], [0.0, 0.0, 0.0]]",
        "sketch {'x': [[1000, 1.0]]}",
    ]


def test_table_supports_filter_sort_selection_and_actions(open_session, qtbot):
    harness = start_all_views(open_session)
    view = harness.get_view("Rows")
    table, header = view.table, view.table.horizontalHeader()
    assert view.count_label.text() == "200 of 1,000 rows"
    table.scrollToBottom()
    harness.wait_until(lambda: view.count_label.text() == "400 of 1,000 rows")
    qtbot.mouseClick(header.viewport(), LEFT_BUTTON, pos=QPoint(header.sectionViewportPosition(2) + 20, 5))
    harness.wait_until(lambda: view.model.rows[0][0] == "=row699")
    qtbot.keyClicks(harness.find_dock("Rows").filter_field, "ROW99")
    harness.wait_until(lambda: view.count_label.text() == "11 rows")

    qtbot.mouseClick(table.viewport(), LEFT_BUTTON, pos=table.visualRect(view.model.index(1, 0)).center())
    harness.wait_until(
        lambda: (
            list(harness.get_view("Selection").get_rows())[1:]
            == [(0, "=row998", "note"), (1, "<b>leaf</b>", "")]
        )
    )
    assert "&lt;b&gt;" in harness.get_view("Selection").tree.topLevelItem(0).child(0).toolTip(0)
    answer_dialog(lambda dialog: (dialog.setTextValue("Rex"), dialog.accept()))
    view.buttons[0].click()
    harness.wait_until(lambda: view.model.rows[1][1] == "Rex")
    assert table.currentIndex().row() == 1

    harness.session.stop_action.trigger()
    harness.wait_for_phase(Phase.STOPPED)
    harness.find_dock("Rows").filter_field.setText("rex")
    harness.wait_until(lambda: view.count_label.text() == "1 row")


def test_table_export_has_all_rows_and_escapes_formulas(open_session, tmp_path):
    rows = read_csv(export_view(start_all_views(open_session), "Rows", tmp_path / "rows.csv"))
    assert (len(rows), rows[0], rows[-1]) == (1001, ["Key", "Name", "Size"], ["'=row999", "", "299"])


def test_drawn_views_render_in_both_themes_and_export(open_session, qtbot, tmp_path):
    harness = start_all_views(open_session)
    graph = open_view(harness, "Network")
    assert graph.data.edges == [("a", "b", "is"), ("b", "c", "")]
    position = next(rect for rect, id, _ in reversed(graph.hit_regions) if id == "b").center().toPoint()
    qtbot.mouseClick(graph, LEFT_BUTTON, pos=position)
    harness.wait_until(lambda: harness.get_view("Selection").data.label == "b")

    bars = open_view(harness, "Bars")
    assert (len(bars.data.values), bars.hit_regions[0][1]) == (200, "id999")
    assert bars.find_hit(QPoint(-5, -5)) == ("", "")
    sizes = {id: rect.height() for rect, id, _ in open_view(harness, "Cloud").hit_regions}
    assert sizes["big"] > sizes["small"]
    open_view(harness, "Matrix")
    matrix = read_csv(export_view(harness, "Matrix", tmp_path / "matrix.csv"))
    assert matrix == [["", "c1", "c2"], ["r1", "1.0", "0.0"], ["r2", "0.0", "1.0"]]
    assert (
        "r2"
        in ElementTree.parse(export_view(harness, "Matrix", tmp_path / "matrix.svg")).getroot().itertext()
    )
    open_view(harness, "Shapes")
    for colour_theme in (theme.DARK, theme.LIGHT):
        theme.apply_theme(colour_theme)
        image = QImage(export_view(harness, "Shapes", tmp_path / f"world{colour_theme.dark}.png"))
        assert {colour_theme.surface, colour_theme.named["red"]} <= get_colours(image)
    open_view(harness, "Faulty")
    assert "KeyError" in harness.find_dock("Faulty").error_label.text()
    assert harness.state.phase is Phase.RUNNING


def test_small_panel_uses_tabs_and_skips_hidden_views(open_session, qtbot):
    harness = start_all_views(open_session)
    docks = list(harness.panel.docks.values())
    assert all(dock.is_exposed for dock in docks)
    assert not any(a.geometry().intersects(b.geometry()) for a in docks for b in docks if a is not b)
    harness.window.resize(QSize(500, 420))
    harness.wait_until(lambda: sum(dock.is_exposed for dock in docks) == 1)
    harness.find_dock("Rows").raise_()
    qtbot.wait(50)
    qtbot.keyClicks(harness.panel.header.controls.blocks["all"].fields["line"], "hello\r")
    qtbot.wait(300)
    assert harness.get_view("Inputs").data.text == ""
    harness.find_dock("Inputs").raise_()
    assert wait_for_inputs(harness, 1) == ["line hello"]


def test_docks_follow_document_edits(open_session):
    harness = open_session(PLOTS_CIRCUIT % "count = 3")
    harness.find_dock("Printed").close()
    harness.set_parameters("plot", title="Renamed")
    harness.set_parameters("other", top="many")
    assert [dock.title for dock in harness.panel.docks.values() if not dock.isHidden()] == [
        "Renamed",
        "<i>Other</i>",
    ]
    harness.document.apply_edit("Delete", edits.remove_blocks(harness.document.circuit, ["plot"]))
    assert not harness.find_dock("Renamed")
    harness.document.undo_stack.undo()
    assert harness.find_dock("Renamed")


def test_plots_draw_steps_share_cursor_and_export(open_session, qtbot, tmp_path):
    harness = open_session(
        PLOTS_CIRCUIT % 'count = 3, ids = ["<b>x", "=y"], value = "t / 200 if id == \'=y\' else 0.25"'
    )
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    plot, other = harness.get_view("Plot"), harness.get_view("<i>Other</i>")
    harness.wait_until(lambda: len(plot.curves) == len(other.curves) == 2)
    x, y, _ = plot.curves["=y", False]
    assert (x.tolist(), y.tolist()) == ([0, 100, 100, 200, 200, 200], [0, 0, 0.5, 0.5, 1, 1])

    plot.repaint()
    position = QPointF(*plot.plot.map_to_pixels(150, 0.45)).toPoint()
    qtbot.mouseMove(plot.plot, position)
    assert other.plot.time_cursor == pytest.approx(150, abs=2)
    assert other.legend.entries["=y"][1] == "0.50"
    assert plot.find_event(position) == ("=y", 100)

    assert theme.LIGHT.series[1] in get_colours(QImage(export_view(harness, "Plot", tmp_path / "plot.png")))
    assert (
        "<b>x" in ElementTree.parse(export_view(harness, "Plot", tmp_path / "plot.svg")).getroot().itertext()
    )
    harness.find_dock("Plot").filter_field.setText("Y")
    rows = read_csv(export_view(harness, "Plot", tmp_path / "plot.csv"))
    assert rows == [["t", "id", "value"], ["0", "'=y", "0.0"], ["100", "'=y", "0.5"], ["200", "'=y", "1.0"]]
    assert list(plot.curves) == [("=y", False)]


def test_plot_shows_strongest_ids_and_filter_finds_others(open_session):
    ids = [f"n{n}" for n in range(3000)]
    harness = open_session(PLOTS_CIRCUIT % f'count = 4, ids = {ids}, value = "float(id[1:]) / 3000"')
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    plot = harness.get_view("Plot")
    harness.wait_until(lambda: sorted(plot.ids) == ["n2997", "n2998", "n2999"])
    harness.find_dock("Plot").filter_field.setText("n10*1")
    harness.wait_until(lambda: sorted(plot.ids) == ["n1071", "n1081", "n1091"])
    assert (300, "n101", 101 / 3000) in harness.list_plotted()


def test_backfill_makes_sampled_late_and_rewound_views_exact(open_session):
    source = PLOTS_CIRCUIT % 'count = 40000, interval = 1, ids = ["a", "b"], probability = 0.5'
    events = [(record.t, record.id, record.value) for record in run_circuit(source)]
    harness = open_session(source)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    plot = harness.get_view("Plot")

    def is_exact(end):
        plot.flush_redraw()
        plotted = [event for event in harness.list_plotted() if event[0] >= end - 900]
        return sorted(plotted) == [event for event in events if end - 900 <= event[0] <= end]

    harness.wait_until(lambda: is_exact(39_999))
    harness.context.probe_link("", Link("gen", "plot"))
    harness.wait_until(
        lambda: (
            [line[:2] for line in harness.list_printed("Events of out")] == [e[:2] for e in events[-1000:]]
        )
    )
    harness.client.send_command(SeekCommand(12_345))
    harness.wait_until(lambda: harness.state.now == 12_345 and is_exact(12_345))
    assert harness.list_printed()[-1][:2] == [event[:2] for event in events if event[0] <= 12_345][-1]


def test_sample_buffer_keeps_peaks_and_recent_events_within_limit(monkeypatch):
    monkeypatch.setattr(sample_buffer, "MAX_POINTS_PER_TRACE", 2000)
    rng, buffer = random.Random(1), sample_buffer.SampleBuffer()
    for start in range(0, 50_000, 500):
        values = np.array([rng.random() for _ in range(500)])
        values[7] = 9 if start == 1000 else values[7]
        buffer.add_samples(Samples({"x": (np.arange(start, start + 500), values)}))
    trace = buffer.traces["x"]
    assert trace.count <= 2000
    assert trace.values.max() == 9
    assert (np.diff(trace.times) >= 0).all()
    assert trace.values[-500:].tolist() == values.tolist()
    assert 0 < buffer.exact_start_time <= 49_500


def test_plots_option_saves_views_with_reference_data(tmp_path):
    (tmp_path / "data.csv").write_text("t,x\n50,4\n")
    source = (
        (PLOTS_CIRCUIT % "count = 3")
        .replace("top = 3", 'reference = "data.csv"')
        .replace("<i>Other</i>", "../up")
    )
    (tmp_path / "circuit.toml").write_text(source)
    result = run_cli("run", tmp_path / "circuit.toml", "--plots", tmp_path / "new" / "plots")
    assert result.returncode == 0, result.stderr
    assert result.stdout == run_cli("run", tmp_path / "circuit.toml").stdout
    images = {path.name: QImage(path) for path in (tmp_path / "new" / "plots").glob("*.png")}
    plotted = read_csv(tmp_path / "new" / "plots" / "plot-plot.csv")
    assert [row[:2] for row in plotted] == [["t", "id"], ["0", "x"], ["100", "x"], ["200", "x"]]
    assert [row[:3] for row in read_csv(tmp_path / "new" / "plots" / "show-printed.csv")] == plotted
    assert sorted(images) == ["other-up.png", "plot-fit.png", "plot-plot.png", "show-printed.png"]
    assert theme.LIGHT.series[0] in get_colours(images["other-up.png"])
    top = images["plot-plot.png"].copy(100, 0, 1300, 200)  # only the marker is that high
    assert any(QColor(name).blue() > QColor(name).red() + 80 for name in get_colours(top))

    rejected = run_cli("run", tmp_path / "circuit.toml", "--plots", tmp_path / "data.csv")
    assert (rejected.returncode, rejected.stdout) == (2, "")
    assert "Not a directory" in rejected.stderr


def test_toolbar_shows_rewind_until_last_seek_completes(open_session, qtbot):
    harness = open_session(PLOTS_CIRCUIT % "count = 50")
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    bar = harness.session.toolbar
    for key in (Qt.Key.Key_Home, Qt.Key.Key_Right, Qt.Key.Key_Right):
        qtbot.keyClick(bar.timeline, key)
    assert (bar.phase.text(), bar.clock.text()) == ("Rewinding…", "0:00.002")
    harness.wait_until(lambda: bar.phase.text() == "Paused")
    assert (harness.state.now, bar.timeline.is_seeking) == (2, False)


@pytest.mark.parametrize(("entries", "front"), [("", "Paint"), (', entries = ["#."]', "Grid")])
def test_paint_input_has_priority_only_if_it_is_the_source(open_session, entries, front):
    harness = open_session(
        f'links = ["a -> b"]\nblocks.a = {{type = "grid_in"{entries}}}\nblocks.b.type = "grid_out"'
    )
    harness.window.resize(400, 300)
    harness.wait_until(
        lambda: [dock.title for dock in harness.panel.docks.values() if dock.is_exposed] == [front]
    )


def test_floating_dock_has_frame_and_docks_again(open_session):
    harness = open_session(PLOTS_CIRCUIT % "count = 1")
    dock = harness.find_dock("Plot")
    dock.float_requested.emit()
    assert dock.isVisible() and not dock.windowFlags() & Qt.WindowType.FramelessWindowHint
    harness.panel.hide()
    assert not dock.isVisible()
    harness.panel.show()
    assert dock.isVisible()
    dock.float_requested.emit()
    harness.wait_until(lambda: dock.is_exposed and not dock.isFloating())


def test_subcircuit_breakpoint_pauses_at_inner_block(open_session):
    harness = open_session("""
        links = ["part -> show"]
        blocks.show.type = "print"
        [blocks.part]
        type = "subcircuit"
        links = ["gen -> out"]
        blocks = {gen = {type = "data_gen", start = 300}, out.type = "outlet"}
    """)
    harness.trigger_action(harness.context.create_block_actions("part"), "Add breakpoint")
    harness.start_run()
    harness.wait_until(lambda: harness.banner_text)
    assert (harness.state.now, harness.state.current_block) == (300, "part/gen")
