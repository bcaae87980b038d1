"""The editor keeps its document through any failure of the worker, and leaves no process running."""

import subprocess
import sys
from pathlib import Path

import pytest

from cogwire.circuit import load
from cogwire.io.archive import Archive
from cogwire.runtime.replay.snapshots import LEARNED_STATE_KIND
from cogwire_app.worker.protocol import Phase, StateCommand
from tests.support.worker_harness import (  # noqa: F401
    CHAIN_CIRCUIT,
    FAULTY_CIRCUIT,
    TIMEOUT_MS,
    open_session,
    plugin_directory,
)

# ruff: noqa: F811

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs /proc or ps")


def is_alive(pid):
    if (stat := Path(f"/proc/{pid}/stat")).parent.parent.exists():
        try:
            return stat.read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def start_blocking_run(harness):
    harness.start_run()
    return [int(pid) for pid in harness.list_printed("Messages")[0][1].split()[1:]]


@posix_only
def test_stop_kills_blocked_worker_and_save_works_meanwhile(open_session, tmp_path):
    harness = open_session(FAULTY_CIRCUIT % "block_in_c")
    pids = start_blocking_run(harness)
    assert all(map(is_alive, pids))
    for count in range(7, 300):  # exceeds the pipe's buffer, which the worker no longer reads
        harness.set_parameters("gen", count=count)
    harness.document.save_file(tmp_path / "circuit.toml")
    assert load(tmp_path / "circuit.toml").blocks["gen"].settings["count"] == 299
    harness.session.stop_action.trigger()
    harness.wait_for_phase(Phase.STOPPED)
    harness.wait_until(lambda: not any(map(is_alive, pids)))


@posix_only
def test_restart_and_close_kill_blocked_worker(open_session):
    harness = open_session(FAULTY_CIRCUIT % "block_in_c")
    first_pids = start_blocking_run(harness)
    harness.session.restart_action.trigger()
    harness.wait_until(lambda: harness.get_view("Messages").lines)
    second_pids = [int(pid) for pid in harness.list_printed("Messages")[0][1].split()[1:]]
    assert not is_alive(first_pids[0])
    harness.session.close()
    assert not is_alive(second_pids[0])
    harness.wait_until(lambda: not any(map(is_alive, first_pids + second_pids)))


EDITOR_SCRIPT = """
import sys
from PySide6.QtCore import QCoreApplication
from cogwire.circuit import loads
from cogwire_app.editor.debugger.worker_process import WorkerProcess
from cogwire_app.worker.protocol import ControlCommand, LoadCommand, RunSettings

app = QCoreApplication()
worker = WorkerProcess(app)
worker.output_received.connect(lambda text: print(text, flush=True))
worker.send_command(LoadCommand(loads(sys.argv[1]), (), (), RunSettings()))
worker.send_command(ControlCommand.PLAY)
app.exec()
"""


@posix_only
def test_watchdog_kills_worker_when_editor_is_killed(plugin_directory, qtbot):
    with subprocess.Popen(
        [sys.executable, "-c", EDITOR_SCRIPT, FAULTY_CIRCUIT % "block_in_c"], stdout=subprocess.PIPE
    ) as editor:
        try:
            pids = [int(pid) for pid in editor.stdout.readline().split()[1:]]
            assert len(pids) == 2
            assert all(map(is_alive, pids))
        finally:
            editor.kill()
    qtbot.waitUntil(lambda: not any(map(is_alive, pids)), timeout=TIMEOUT_MS)


def test_stop_keeps_worker_alive_during_slow_view(open_session):
    harness = open_session((FAULTY_CIRCUIT % "slow_view").replace("count = 6", "count = inf"))
    harness.context.open_block_views("faulty")
    harness.start_run("1×")
    harness.get_view("Search").update_query(search="long")
    assert harness.list_printed("Messages")[0][1] == "drawing"
    harness.session.stop_action.trigger()
    harness.wait_for_phase(Phase.STOPPED)
    harness.find_dock("Search").raise_()
    harness.get_view("Search").update_query(search="still here")
    harness.wait_until(lambda: (page := harness.get_view("Search").data) and page.text == "still here")
    assert (harness.state.phase, harness.banner_text) == (Phase.STOPPED, "")


def test_stop_rolls_back_endless_step_and_state_can_be_saved(open_session, tmp_path):
    text = """
        links = ["gen -> name", "name -> memory", "memory -> faulty"]
        blocks.gen = {type = "data_gen", value = "1", duration = 10}
        blocks.name = {type = "transform", id = "f'at{t}'"}
        blocks.memory = {type = "sets", name_format = "{items}"}
        blocks.faulty = {type = "faulty", mode = "loop_forever"}
    """
    harness = open_session(text)
    harness.start_run()
    assert harness.list_printed("Messages")[0][1] == "looping"
    harness.session.stop_action.trigger()
    harness.wait_until(
        lambda: "interrupted the time step at 300 ms" in harness.list_printed("Messages")[-1][1]
    )
    harness.client.send_command(StateCommand(tmp_path / "state", save=True))
    harness.wait_until((tmp_path / "state").exists)
    assert (harness.state.phase, harness.banner_text) == (Phase.STOPPED, "")
    memory = Archive.load(tmp_path / "state", LEARNED_STATE_KIND).to_state()["memory"][1]
    assert memory["names"] == ["at0", "at100", "at200"]


@pytest.mark.parametrize(
    ("mode", "expected"), [("none", "and rolled it back"), ("unserializable", "and could not roll it back")]
)
def test_stop_reports_whether_time_step_was_rolled_back(open_session, mode, expected):
    harness = open_session(f"""
        links = ["gen -> looper", "gen -> other"]
        blocks.gen = {{type = "data_gen"}}
        blocks.looper = {{type = "faulty", mode = "loop_forever"}}
        blocks.other = {{type = "faulty", mode = "{mode}"}}
    """)
    harness.start_run()
    harness.wait_until(lambda: "looping" in str(harness.list_printed("Messages")))
    harness.session.stop_action.trigger()
    harness.wait_until(lambda: f"300 ms, {expected}" in str(harness.list_printed("Messages")))


def test_unserializable_state_disables_history_only(open_session):
    harness = open_session(FAULTY_CIRCUIT % "unserializable")
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert len(harness.list_printed()) == 6
    assert "Rewind and Why? are disabled" in harness.list_printed("Messages")[0][1]


def test_worker_crash_keeps_document_and_next_run_works(open_session):
    harness = open_session(FAULTY_CIRCUIT % "none")
    harness.set_parameters("faulty", mode="exit")
    circuit = harness.document.circuit
    harness.start_run()
    harness.wait_for_phase(Phase.STOPPED)
    assert "exited unexpectedly" in harness.banner_text
    assert harness.document.circuit is circuit
    harness.document.undo_stack.undo()
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert len(harness.list_printed()) == 6
    assert not harness.banner_text


def test_block_stdio_does_not_corrupt_protocol(open_session, plugin_directory):
    (plugin_directory / "sitecustomize.py").write_text("print('while Python starts', flush=True)")
    harness = open_session(FAULTY_CIRCUIT % "print")
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)
    assert len(harness.list_printed()) == 6
    harness.wait_until(lambda: "raw" in [text for _, text, _ in harness.list_printed("Messages")])


def test_worker_ignores_modules_in_working_directory(open_session, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    harness = open_session(CHAIN_CIRCUIT)
    harness.start_run()
    harness.wait_for_phase(Phase.ENDED)


def test_event_multiplying_loop_pauses_with_error(open_session):
    harness = open_session("""
        links = ["gen -> a", "gen -> b", "a.messages -> a", "a.messages -> b", "b.messages -> a",
                 "b.messages -> b"]
        blocks.gen = {type = "narsese_in", text = "<a --> b>."}
        blocks.a = {type = "delay", delay = 1}
        blocks.b = {type = "delay", delay = 1}
    """)
    harness.start_run()
    harness.wait_for_phase(Phase.PAUSED)
    assert "loop that multiplies" in harness.banner_text
    harness.session.stop_action.trigger()
    harness.wait_for_phase(Phase.STOPPED)


def test_worker_imports_neither_qt_nor_editor():
    code = "import sys, cogwire_app.worker.run_controller\n"
    code += "sys.exit('PySide6' in sys.modules or 'cogwire_app.editor' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
