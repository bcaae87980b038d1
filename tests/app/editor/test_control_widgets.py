"""A slider shows the value that its block has in the run."""

from PySide6.QtCore import Qt

from tests.support.worker_harness import open_session, plugin_directory  # noqa: F401

# ruff: noqa: F811

SCRIPTED_CIRCUIT = """
links = ["panel -> show"]
blocks.panel = {type = "controls", sliders = ["speed = 2 in 0..10"], entries = ["100, speed, 7"]}
blocks.show.type = "print"
"""


def get_slider(harness, name):
    return harness.panel.header.controls.blocks["panel"].fields[name].slider


def test_slider_matches_playground_block_value(open_session):
    harness = open_session("playground")
    assert get_slider(harness, "hunger").value() == 300
    harness.start_run()
    harness.wait_until(lambda: get_slider(harness, "hunger").value() == 800)
    assert get_slider(harness, "fear").value() == 100


def test_slider_key_continues_from_stored_entry(open_session, qtbot):
    harness = open_session(SCRIPTED_CIRCUIT)
    harness.start_run()
    harness.wait_until(lambda: get_slider(harness, "speed").value() == 700)
    qtbot.keyClick(get_slider(harness, "speed"), Qt.Key.Key_PageUp)
    harness.wait_until(lambda: harness.list_printed() and harness.list_printed()[-1][2] == "8")
    assert get_slider(harness, "speed").value() == 800
