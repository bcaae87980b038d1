from multiprocessing import active_children

from cogwire_app.editor.panels.sweep import SweepPanel

CIRCUIT = """\
format = 1
links = ["gen -> score"]
blocks.gen = {type = "data_gen", count = 1, value = "random() - abs(t - 200)"}
blocks.score = {type = "score"}
"""


def start_sweep(user, qtbot, target, values):
    user.open_circuit(CIRCUIT)
    user.window.action_registry["sweep"].trigger()
    panel = user.window.tab.findChild(SweepPanel)
    qtbot.keyClicks(panel.axes[0][0], target)
    qtbot.keyClicks(panel.axes[0][1], values)
    user.click_button("Run", panel)
    return panel


def test_best_setting_is_shown_and_applied_as_one_undo_step(user, qtbot):
    panel = start_sweep(user, qtbot, "gen.start", "0..400:100")
    user.wait_until(lambda: panel.status.text() == "15 of 15 runs")
    assert [panel.results.table.item(0, column).text() for column in (0, 3)] == ["200", "3"]
    assert panel.results.plot.listDataItems()[0].xData.tolist() == [0, 100, 200, 300, 400]
    user.click_button("Apply best", panel)
    document = user.window.tab.document
    assert (document.circuit.blocks["gen"].settings["start"], document.undo_stack.count()) == (200, 1)


def test_invalid_value_shows_error(user, qtbot):
    panel = start_sweep(user, qtbot, "gen.start", "1, soon")
    user.wait_until(lambda: "got 'soon'" in panel.status.text())


def test_closing_circuit_cancels_infinite_sweep(user, qtbot):
    start_sweep(user, qtbot, "gen.count", "inf")
    user.wait_until(active_children)
    user.window.close_tab(user.window.tabs.currentIndex())
    assert not active_children()


def test_shared_variable_is_swept_and_applied(user, qtbot):
    user.open_circuit(
        "variables = {gain = 0.1}\n"
        + CIRCUIT.replace("format = 1", "").replace("random() - abs(t - 200)", "gain")
    )
    user.window.action_registry["sweep"].trigger()
    panel = user.window.tab.findChild(SweepPanel)
    panel.axes[0][0].setCurrentText("variables.gain")
    qtbot.keyClicks(panel.axes[0][1], "0.2, 0.4")
    user.click_button("Run", panel)
    user.wait_until(lambda: panel.status.text() == "6 of 6 runs")
    user.click_button("Apply best", panel)
    assert user.window.tab.document.circuit.variables == {"gain": 0.4}
