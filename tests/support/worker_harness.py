"""A run session in a small window, with a real worker process."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QVBoxLayout, QWidget

from cogwire.runtime import describe
from cogwire_app.editor.common import theme
from cogwire_app.editor.debugger.run_session import RunSession
from cogwire_app.editor.document.document import Document
from tests.support.circuits import load_circuit

TIMEOUT_MS = 30_000  # the machine may be busy
PROJECT_DIRECTORY = Path(__file__).parents[2]

CHAIN_CIRCUIT = """
    links = ["gen -> double", "double -> show", "double -> plot"]
    blocks.gen = {type = "data_gen", count = 10, value = "t / 100"}
    blocks.double = {type = "transform", value = "value * 2"}
    blocks.show = {type = "print"}
    blocks.plot = {type = "plot"}
"""
FAULTY_CIRCUIT = """
    links = ["gen -> faulty", "faulty -> show"]
    blocks.gen = {type = "data_gen", count = 6}
    blocks.faulty = {type = "faulty", mode = "%s"}
    blocks.show = {type = "print"}
"""


@pytest.fixture
def plugin_directory(tmp_path, monkeypatch):
    """Install the blocks of `worker_blocks`, for this process and its children."""
    site_directory = tmp_path / "site"
    dist_info = site_directory / "worker_blocks-1.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text("Name: worker_blocks\nVersion: 1\n")
    (dist_info / "entry_points.txt").write_text(
        "[cogwire.blocks]\nfaulty = tests.support.worker_blocks:FaultyBlock\n"
        "all_views = tests.support.worker_blocks:AllViewsBlock\n"
    )
    monkeypatch.syspath_prepend(site_directory)
    monkeypatch.setenv("PYTHONPATH", f"{site_directory}{os.pathsep}{PROJECT_DIRECTORY}", prepend=os.pathsep)
    return site_directory


class SessionHarness:
    def __init__(self, qtbot, circuit):
        self.qtbot = qtbot
        self.document = Document(circuit)
        self.session = session = RunSession(self.document)
        self.panel, self.client, self.context = session.panel, session.client, session.context
        self.window = QWidget()
        layout = QVBoxLayout(self.window)
        layout.addWidget(session.toolbar)
        layout.addWidget(session.panel, 1)
        self.window.resize(1100, 800)
        self.window.show()
        self.wait_until(lambda: all(dock.windowTitle() for dock in self.panel.docks.values()))

    @property
    def state(self):
        return self.client.state

    @property
    def banner_text(self):
        bar = self.panel.header.banner
        return bar.label.text() if bar.isVisible() else ""

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def wait_for_phase(self, phase):
        self.wait_until(lambda: self.state.phase is phase)

    def start_run(self, speed="Unthrottled"):
        self.session.toolbar.speed.setCurrentText(speed)
        self.session.run_action.trigger()

    def find_dock(self, title):
        return next((dock for dock in self.panel.docks.values() if dock.title == title), None)

    def get_view(self, title):
        self.wait_until(lambda: self.find_dock(title))
        return self.find_dock(title).view

    def list_printed(self, title="Printed"):
        return [(line.time, line.id, describe(line.value)) for line in self.get_view(title).lines]

    def list_plotted(self, title="Plot"):
        return self.get_view(title).get_rows()[1:]

    def set_parameters(self, block, **settings):
        blocks = self.document.circuit.blocks
        spec = replace(blocks[block], settings={**blocks[block].settings, **settings})
        self.document.apply_edit("Set", replace(self.document.circuit, blocks={**blocks, block: spec}))

    def trigger_action(self, actions, text):
        next(action for action in actions if action.text().startswith(text)).trigger()


@pytest.fixture
def open_session(qtbot, plugin_directory, tmp_path):
    """Yield a function that opens a circuit, given as TOML text or as an example's name."""
    theme.apply_theme(theme.LIGHT)
    harnesses = []

    def create_harness(source):
        harnesses.append(SessionHarness(qtbot, load_circuit(source, tmp_path)))
        return harnesses[-1]

    yield create_harness
    for harness in harnesses:
        harness.session.close()
        harness.window.close()
        harness.window.deleteLater()


def answer_dialog(callback):
    """Call `callback` with the next modal dialog, once it is shown."""

    def poll_dialog():
        if dialog := QApplication.activeModalWidget():
            callback(dialog)
        else:
            QTimer.singleShot(10, poll_dialog)

    QTimer.singleShot(0, poll_dialog)


def answer_file_dialog(path):
    def enter_path(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    answer_dialog(enter_path)
