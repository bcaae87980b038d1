"""End-to-end workflows, from an empty canvas to a run."""

from cogwire.circuit import Link, examples
from cogwire_app.worker.protocol import Phase
from tests.support.circuits import parse_json_lines, run_cli
from tests.support.editor_driver import CHAIN_CIRCUIT


def raise_view(user, block, title=None):
    docks = user.tab.session.panel.docks.values()
    dock = next(dock for dock in docks if dock.block == block and title in (None, dock.title))
    dock.raise_()
    return dock.view


def run_unthrottled(user):
    user.tab.session.toolbar.speed.setCurrentText("Unthrottled")
    user.press_keys("F5")
    user.wait_until(lambda: user.tab.session.status.blocks and list_plotted_samples(user, "plot"))


def list_plotted_samples(user, block):
    traces = raise_view(user, block).samples.traces
    return sorted(
        (t, id, value)
        for id, trace in traces.items()
        for t, value in zip(trace.times, trace.values, strict=True)
    )


def test_circuit_built_with_mouse_matches_headless_events(user):
    data = user.directory / "animals.txt"
    data.write_bytes((examples.get_directory() / "data" / "animals.txt").read_bytes())
    user.press_keys("Ctrl+N")
    user.drag_from_palette("file_in", (-420, -200))
    with user.answer_dialogs(data):
        user.window.inspector.get_editor("path").browse.trigger()
    for type_name, point in (
        ("sets", (-170, -200)),
        ("plot", (420, -260)),
        ("print", (420, -160)),
        ("reify", (-420, 60)),
        ("to_narsese", (-170, 60)),
        ("nars", (80, 60)),
    ):
        user.drag_from_palette(type_name, point)
    user.click_canvas("to_narsese")
    user.fill_field("sentence", "<animal --> [ID]>.")
    user.drag_mouse("file_in.out>", ">sets.in")
    for target in (">plot.in", ">print.in", "reify"):
        user.drag_mouse("sets.out>", target)
    user.drag_mouse("reify.out>", ">nars.in")
    assert "put a to_narsese block between them" in user.toast_text
    user.drag_mouse("reify.out>", ">to_narsese.in")
    user.drag_mouse(">nars.in", "to_narsese.out>")
    user.drag_mouse("nars.activity>", (330, 130))
    user.type_text("plot\n")
    assert not user.document.built.problems

    path = user.directory / "mine.toml"
    run_unthrottled(user)
    with user.answer_dialogs(path):
        user.press_keys("Ctrl+S")
    headless = parse_json_lines(run_cli("run", path, "--json", "--until", "2s", cwd=path.anchor))
    scores = sorted((line["t"], line["id"], line["value"]) for line in headless)
    assert len({id for _, id, _ in scores}) == 6
    user.wait_until(lambda: list_plotted_samples(user, "plot") == scores)
    user.wait_until(lambda: any("fur" in id for _, id, _ in list_plotted_samples(user, "plot_2")))
    weights = raise_view(user, "sets", "Weights")
    user.wait_until(lambda: weights.data is not None and 6 in weights.data.values.shape)

    built = user.document.circuit
    user.press_keys("Ctrl+W")
    with user.answer_dialogs(path):
        user.press_keys("Ctrl+O")
    assert user.document.circuit == built
    run_unthrottled(user)
    printed = raise_view(user, "print")
    events = [(line["t"], line["id"], line["value"]) for line in headless]
    user.wait_until(lambda: len(printed.lines) >= len(events))
    assert [tuple(line[:3]) for line in printed.lines] == events


def test_circuit_can_be_built_with_keyboard_only(user):
    user.press_keys("Ctrl+N")
    user.type_text("data_g\n")
    user.press_keys("F2")
    user.type_text("source\n")
    user.press_keys("Escape")
    user.type_text("transform\nprint\n")
    user.press_keys("Left")
    user.type_text("filter\n")
    user.press_keys("Ctrl+L")
    user.type_text("transform.in\n")
    assert user.links == [
        "source -> transform",
        "transform -> print",
        "transform -> filter",
        "filter -> transform",
    ]
    assert user.scene.links[Link("filter", "transform")].model.feedback
    user.press_keys("Ctrl+F")
    user.type_text("filter -> tr\n")
    user.press_keys("Del")
    assert len(user.links) == 3


def test_run_overlay_shows_rates_activity_breakpoints_and_profile(user):
    user.open_circuit(CHAIN_CIRCUIT.replace("count = 3", "count = inf\n    interval = 10"))
    session, double = user.tab.session, user.scene.blocks["double"]
    user.press_keys("F5")
    user.wait_until(
        lambda: "/s · x " in double.status.text and user.scene.links[Link("gen", "double")].active
    )
    session.profile_action.trigger()
    user.wait_until(lambda: double.status.time_fraction and "% of the time" in double.status.text)
    session.context.set_breakpoint(("double", ""), "")
    user.wait_until(lambda: double.status.has_breakpoint and double.status.is_current)
    user.click_canvas("gen -> double")
    assert raise_view(user, "gen", "Events of out")


def test_block_failure_pauses_run_and_marks_enclosing_subcircuit(user):
    user.open_circuit(CHAIN_CIRCUIT.replace("value * 2", "value / (t - 100)"))
    user.click_canvas("double")
    user.press_keys("Ctrl+G", "F5")
    user.wait_until(lambda: "zero" in user.scene.blocks["subcircuit"].status.error)
    assert user.tab.session.phase is Phase.PAUSED
    user.double_click("subcircuit")
    assert "zero" in user.scene.blocks["double"].status.error


def test_run_overlay_marks_solved_exercise(user):
    user.window.files.open_file(examples.find_circuit("exercise_1_wiring"))
    user.tab.session.toolbar.speed.setCurrentText("Unthrottled")
    check = user.scene.blocks["check"]
    user.press_keys("F5")
    user.wait_until(lambda: check.status.is_met is False)
    user.drag_mouse("lessons.out>", ">memory.in")
    user.drag_mouse("lessons.label>", ">memory.label")
    user.drag_mouse("probe.out>", ">memory.probe")
    user.press_keys("Ctrl+R")
    user.wait_until(lambda: check.status.is_met)


def test_view_keeps_focus_when_docks_are_rearranged(user):
    user.open_circuit(CHAIN_CIRCUIT)
    panel = user.tab.session.panel
    user.wait_until(lambda: panel.find_dock("show", 0).is_exposed)
    (table := panel.find_dock("show", 0).view.table).setFocus()
    user.tab.probe_link(user.circuit.links[0])
    assert table.hasFocus()
