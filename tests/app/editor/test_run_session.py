"""Running, editing and debugging, through a real worker process."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from cogwire.circuit import BlockSpec, Link, edits
from cogwire.runtime import describe
from cogwire_app.worker.protocol import Phase, WhyCommand
from tests.support.circuits import run_circuit
from tests.support.worker_harness import (  # noqa: F401
    CHAIN_CIRCUIT,
    FAULTY_CIRCUIT,
    answer_dialog,
    answer_file_dialog,
    open_session,
    plugin_directory,
)

# ruff: noqa: F811

DOUBLED_EVENTS = [(100 * index, "x", 2.0 * index) for index in range(10)]
FIRST_LINK = Link("gen", "double")


def run_to_breakpoint(harness, condition):
    harness.context.set_breakpoint(("gen", "out"), condition)
    harness.start_run()
    harness.wait_for_phase(Phase.PAUSED)
    harness.session.clear_action.trigger()


def test_run_and_restart_match_headless_output(open_session):
    source = CHAIN_CIRCUIT.replace('"t / 100"', '"random()"')
    harness, records = open_session(source), run_circuit(source)
    harness.start_run("10×")
    for _ in range(2):
        harness.wait_for_phase(Phase.ENDED)
        assert harness.list_printed() == [(record.t, record.id, describe(record.value)) for record in records]
        assert harness.list_plotted() == [(record.t, record.id, record.value) for record in records]
        assert harness.session.toolbar.clock.text() == "0:00.900"
        assert harness.session.status.blocks["double"].last_event == f"x {describe(records[-1].value)}"
        harness.session.restart_action.trigger()
        assert harness.list_printed() == harness.list_plotted() == []


def test_input_added_after_end_resumes_same_run(open_session):
    harness = open_session(CHAIN_CIRCUIT)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    circuit = edits.add_block(harness.document.circuit, "keys", BlockSpec("keyboard"))
    harness.document.apply_edit("Add", edits.add_link(circuit, Link("keys", "show")))
    harness.session.send_input("keys", "line", "fur")
    harness.wait_until(lambda: (901, "fur", "1") in harness.list_printed())


def test_pause_freezes_clock_and_stop_keeps_views(open_session, qtbot):
    harness = open_session(CHAIN_CIRCUIT.replace("count = 10", "count = inf"))
    harness.start_run("3×")
    harness.wait_until(lambda: harness.session.status.port_rates.get(("gen", "out")))
    harness.session.run_action.trigger()
    harness.wait_for_phase(Phase.PAUSED)
    now, lines = harness.state.now, harness.list_printed()
    qtbot.wait(150)
    assert (harness.state.now, harness.list_printed()) == (now, lines)
    assert not harness.session.status.port_rates
    harness.session.stop_action.trigger()
    harness.wait_for_phase(Phase.STOPPED)
    assert harness.list_printed() == lines
    assert not harness.session.stop_action.isEnabled()


def test_step_advances_one_time_step_or_one_block(open_session):
    harness = open_session(CHAIN_CIRCUIT)
    for _ in range(2):
        harness.session.step_action.trigger()
    harness.wait_until(lambda: harness.state.now == 100)
    assert harness.list_plotted() == DOUBLED_EVENTS[:2]
    for block in ("gen", "double"):
        harness.session.step_block_action.trigger()
        harness.wait_until(lambda block=block: harness.session.status.current_block == block)
    assert len(harness.list_printed()) == 2
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert harness.list_plotted() == DOUBLED_EVENTS


def test_invalid_edit_blocks_run_until_fixed(open_session, qtbot):
    harness = open_session(CHAIN_CIRCUIT)
    run_to_breakpoint(harness, "t == 300")
    harness.set_parameters("double", value="value *")
    harness.wait_until(lambda: "not an expression" in harness.banner_text)
    harness.document.apply_edit(
        "Rename",
        edits.rename_block(harness.document.circuit, "plot", "chart", lambda _: {}),
        "",
        [("plot", "chart")],
    )
    for action in (harness.session.run_action, harness.session.step_action):
        action.trigger()
    qtbot.wait(200)
    assert harness.state.now == 300
    assert harness.session.toolbar.phase.text() == "Waiting"

    harness.set_parameters("double", value="value * 10")
    harness.wait_until(lambda: not harness.state.is_waiting)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert harness.list_plotted() == DOUBLED_EVENTS[:4] + [(100 * n, "x", 10.0 * n) for n in range(4, 10)]
    assert harness.find_dock("Plot").block == "chart"


def test_restored_link_carries_events_again(open_session):
    harness = open_session(CHAIN_CIRCUIT)
    run_to_breakpoint(harness, "t == 200")
    circuit = harness.document.circuit
    harness.document.apply_edit("Delete", replace(circuit, links=(FIRST_LINK, Link("double", "plot"))))
    harness.context.set_breakpoint(("gen", "out"), "t == 500")
    harness.start_run()
    harness.wait_until(lambda: harness.state.now == 500)
    harness.document.undo_stack.undo()
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert [time for time, _, _ in harness.list_printed() if time % 100 == 0] == [
        0,
        100,
        200,
        600,
        700,
        800,
        900,
    ]
    assert harness.list_plotted() == DOUBLED_EVENTS


def test_block_exception_pauses_run_and_marks_block(open_session, qtbot):
    harness = open_session(FAULTY_CIRCUIT % "raise")
    harness.start_run()
    harness.wait_for_phase(Phase.PAUSED)
    assert harness.banner_text == "faulty failed at 300 ms: ValueError: no <b>good</b>"
    assert "ValueError" in harness.session.status.blocks["faulty"].error
    with qtbot.waitSignal(harness.session.reveal_requested) as revealed:
        harness.panel.header.banner.button.click()
    assert revealed.args == ["faulty"]
    harness.set_parameters("faulty", mode="none")
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert [time for time, _, _ in harness.list_printed()] == [0, 100, 200, 400, 500]
    assert not harness.banner_text
    assert not harness.session.status.blocks["faulty"].error


def test_startup_error_is_shown_and_run_starts_after_fix(open_session, tmp_path):
    harness = open_session(
        (FAULTY_CIRCUIT % "fail_begin").replace('"data_gen", count = 6', '"file_in", path = "absent.txt"')
    )
    harness.start_run()
    harness.wait_until(lambda: "absent.txt" in harness.banner_text)
    (tmp_path / "absent.txt").write_text("fur\n")
    harness.start_run()
    harness.wait_until(lambda: harness.banner_text == "faulty could not start: the device is missing")
    assert harness.list_printed() == []
    harness.set_parameters("faulty", mode="none")
    harness.wait_for_phase(Phase.ENDED)
    assert harness.list_printed()[0] == (0, "fur", "1")


def test_run_needs_consent_but_may_overwrite_own_output(open_session, tmp_path):
    (tmp_path / "old.csv").write_text("existing")
    harness = open_session(CHAIN_CIRCUIT.replace('"print"', '"log", path = "old.csv"'))
    answer_dialog(lambda dialog: dialog.reject())
    harness.start_run()
    assert harness.client.worker is None

    harness.set_parameters("show", path="new.csv")
    run_to_breakpoint(harness, "t == 300")
    harness.set_parameters("double", value="value * 2 + 0")
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert len((tmp_path / "new.csv").read_text().splitlines()) == 11
    assert (tmp_path / "old.csv").read_text() == "existing"
    harness.session.restart_action.trigger()
    harness.wait_for_phase(Phase.ENDED)
    assert harness.list_plotted() == DOUBLED_EVENTS


def test_link_breakpoint_validates_and_applies_condition(open_session, qtbot):
    harness = open_session(CHAIN_CIRCUIT)
    harness.trigger_action(harness.context.create_link_actions("", FIRST_LINK), "Add conditional breakpoint")
    dialog = QApplication.activeModalWidget()
    qtbot.keyClicks(dialog.field, "valu > 3\r")
    assert "did you mean 'value'" in dialog.error_label.text()
    dialog.field.clear()
    qtbot.keyClicks(dialog.field, "value > 3 and random() < 2\r")
    assert ("gen", "out") in harness.session.status.breakpoints
    harness.start_run()
    harness.wait_for_phase(Phase.PAUSED)
    assert (harness.state.now, harness.banner_text) == (400, "Breakpoint at gen.out: x 4")

    harness.trigger_action(harness.context.create_link_actions("", FIRST_LINK), "Remove breakpoint")
    harness.context.set_breakpoint(("show", ""), "1 / (t - 700) > 1")
    harness.start_run()
    harness.wait_until(lambda: "condition" in harness.banner_text)
    assert (harness.state.now, harness.session.status.current_block) == (700, "show")
    assert harness.list_plotted() == DOUBLED_EVENTS[:8]


def test_probes_and_breakpoints_resolve_subcircuit_ports(open_session):
    harness = open_session("""
        links = ["gen -> layer", "layer -> show"]
        blocks.gen = {type = "data_gen", count = 3, value = "t"}
        blocks.show.type = "print"
        [blocks.layer]
        type = "subcircuit"
        links = ["a -> half", "half -> b"]
        blocks.a.type = "inlet"
        blocks.half = {type = "transform", value = "value / 2"}
        blocks.b.type = "outlet"
    """)
    harness.context.probe_link("", Link("layer", "show"))
    assert harness.find_dock("Events of out").block == "layer/half"
    harness.context.probe_link("layer/", Link("a", "half"))
    assert [dock.block for dock in harness.panel.docks.values()] == ["show", "gen"]
    harness.trigger_action(harness.context.create_link_actions("", Link("layer", "show")), "Plot")
    harness.context.set_breakpoint(("layer", "b"), "value == 100")
    harness.start_run()
    harness.wait_for_phase(Phase.PAUSED)
    assert harness.list_printed("Events of out") == [(0, "x", "0"), (100, "x", "100"), (200, "x", "200")]
    assert harness.list_plotted("Levels of out") == [(0, "x", 0), (100, "x", 50), (200, "x", 100)]


def test_rewind_restores_views_and_keeps_previous_curve(open_session, qtbot):
    harness = open_session(CHAIN_CIRCUIT)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    timeline, plot = harness.session.toolbar.timeline, harness.get_view("Plot")
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=QPoint(0, 10))
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=timeline.rect().center())
    harness.wait_until(lambda: 400 < harness.state.now < 500)
    assert harness.list_plotted() == DOUBLED_EVENTS[:5]
    assert len(harness.list_printed()) == 5
    harness.set_parameters("double", value="-value")
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    plot.flush_redraw()
    assert harness.list_plotted() == DOUBLED_EVENTS[:5] + [(100 * n, "x", -n) for n in range(5, 10)]
    assert [plot.curves["x", old].levels[-1] for old in (True, False)] == [18, -9]


def test_why_traces_printed_line_to_input_after_stop(open_session, qtbot):
    harness = open_session(CHAIN_CIRCUIT)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    harness.session.stop_action.trigger()
    harness.wait_for_phase(Phase.STOPPED)
    lines = harness.get_view("Printed")
    lines.flush_redraw()
    row = lines.table.visualRect(lines.model.index(3, 1)).center()
    harness.trigger_action(harness.find_dock("Printed").create_menu(row).actions(), "Why x at 300 ms?")
    why = harness.get_view("Why?")
    harness.wait_until(lambda: len(list(why.get_rows())) > 2)
    assert list(why.get_rows())[1:] == [(0, "x   6", "double at 300 ms"), (1, "x   3", "gen at 300 ms")]
    with qtbot.waitSignal(harness.session.reveal_requested) as revealed:
        position = why.tree.visualItemRect(why.tree.topLevelItem(0).child(0)).center()
        qtbot.mouseClick(why.tree.viewport(), Qt.MouseButton.LeftButton, pos=position)
    assert revealed.args == ["gen"]
    harness.session.explain_event(WhyCommand("plot", "in", "never", 300))
    harness.wait_until(lambda: "never" in list(why.get_rows())[1][1])


def test_profile_attributes_most_time_to_slow_block(open_session):
    harness = open_session((FAULTY_CIRCUIT % "slow").replace("count = 6", "count = 40"))
    harness.session.profile_action.trigger()
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    fractions = {name: status.time_fraction for name, status in harness.session.status.blocks.items()}
    assert max(fractions, key=fractions.get) == "faulty"
    assert sum(fractions.values()) == pytest.approx(1)


def test_menu_saves_and_loads_learned_state(open_session, tmp_path):
    harness = open_session("""
        links = ["gen -> memory"]
        blocks.gen = {type = "data_gen", count = 1, ids = ["fur", "tail"], value = "1", start = 5}
        blocks.memory.type = "sets"
    """)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    learned = list(harness.get_view("Weights").get_rows())
    assert "fur" in str(learned)
    answer_file_dialog(tmp_path / "memory")
    harness.session.save_action.trigger()
    harness.wait_until((tmp_path / "memory.state").exists)

    answer_file_dialog(tmp_path / "memory.state")
    harness.session.load_action.trigger()
    assert not list(harness.get_view("Weights").get_rows())
    harness.wait_until(lambda: list(harness.get_view("Weights").get_rows()) == learned)
    assert (harness.state.phase, harness.state.now) == (Phase.PAUSED, 0)

    (tmp_path / "corrupt.state").write_text("corrupt")
    answer_file_dialog(tmp_path / "corrupt.state")
    harness.session.load_action.trigger()
    assert "corrupt.state" in harness.list_printed("Messages")[0][1]
