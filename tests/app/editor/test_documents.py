"""Saving, recovery, external changes and consent."""

import errno
import os
import random
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from cogwire.circuit import Link, examples, load, toml_writer
from cogwire.circuit.selection_edits import Selection
from cogwire.runtime import Block, Number, Registry, SignalInput, SignalOutput
from cogwire.runtime.interface.permissions import get_user_directory
from cogwire_app.editor.common.preferences import Preferences
from cogwire_app.editor.document.document import Document
from cogwire_app.worker.protocol import Phase
from tests.support.circuits import REGISTRY, list_problems, parse_json_lines, run_cli
from tests.support.editor_driver import CHAIN_CIRCUIT
from tests.support.worker_harness import answer_dialog

CRASH_SCRIPT = """
    import os, sys, time
    from PySide6.QtWidgets import QApplication
    from cogwire.runtime.interface.permissions import get_user_directory
    from cogwire_app.editor.main_window import MainWindow

    app = QApplication([])
    window = MainWindow()
    window.show_start_page()
    if not window.tab:
        window.files.create_circuit()
    window.tab.controller.add_block(sys.argv[1], (0, 0))
    while not any(sys.argv[1] in copy.read_text() for copy in get_user_directory().glob("recovery/*.json")):
        app.processEvents()
        time.sleep(0.01)
    os._exit(9)
"""
UNTRUSTED_CIRCUIT = """
    links = ["gen -> code", "gen -> sum"]
    [blocks.gen]
    type = "data_gen"
    count = 1
    [blocks.code]
    type = "python"
    code = "open('made', 'w').close()\\ndef run(frame): pass"
    [blocks.sum]
    type = "transform"
"""


class PluginBlock(Block):
    """From a plugin."""

    in_ = SignalInput("In.")
    side = SignalOutput("Out.")
    gain = Number(1, "Gain.")


def edit_count(user):
    user.click_canvas("gen")
    user.fill_field("count", "5")


def list_recovery_files():
    return list(get_user_directory().glob("recovery/*.json"))


def test_save_changes_only_edited_lines(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    before = path.read_text()
    user.canvas.zoom_by(0.5)
    user.press_keys("F5")
    user.wait_until(lambda: user.tab.session.phase is Phase.ENDED)
    user.press_keys("Ctrl+S")
    assert path.read_text() == before
    edit_count(user)
    user.press_keys("Ctrl+S")
    assert path.read_text() == before.replace("count = 3", "count = 5") and not user.window.isWindowModified()


def test_save_on_full_disk_keeps_file_intact_and_document_modified(user, monkeypatch):
    path = user.open_circuit(CHAIN_CIRCUIT)
    edit_count(user)

    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with user.answer_dialogs("Save", "Close") as messages:
        user.press_keys("Ctrl+W")
    assert "No space left" in messages[1] and user.document.is_modified
    assert path.read_text() == dedent(CHAIN_CIRCUIT) and list(user.directory.iterdir()) == [path]


def test_crash_during_save_keeps_file_intact(tmp_path):
    (path := tmp_path / "circuit.toml").write_text(dedent(CHAIN_CIRCUIT))
    script = """
        import dataclasses, os, pathlib, sys
        from cogwire.circuit import load
        from cogwire_app.editor.document.document import Document
        document = Document(load(pathlib.Path(sys.argv[1])))
        document.apply_edit("Seed", dataclasses.replace(document.circuit, seed=4))
        os.fsync = lambda descriptor: os._exit(9)
        document.save_file(document.file)
    """
    assert subprocess.run([sys.executable, "-c", dedent(script), path], timeout=120).returncode == 9
    assert path.read_text() == dedent(CHAIN_CIRCUIT)


@pytest.mark.parametrize(
    ("text", "line"),
    [("", 1), ('format = 1\nlinks = ["a ->', 2), ("format = 1\n\n<<<<<<< HEAD\nseed = 1\n", 3)],
)
def test_open_rejects_invalid_file_with_line_number(user, text, line):
    user.open_circuit(CHAIN_CIRCUIT)
    edit_count(user)
    with user.answer_dialogs("Close") as messages:
        user.open_circuit(text, "broken.toml")
    assert f"broken.toml, line {line}" in messages[0]
    assert user.document.name == "circuit" and user.undo_index == 1


def test_recovery_survives_two_crashes_and_opens_in_one_window(user):
    for block in ("data_gen", "print"):
        assert (
            subprocess.run([sys.executable, "-c", dedent(CRASH_SCRIPT), block], timeout=120).returncode == 9
        )
    user.open_window()
    first = user.window
    assert list(user.circuit.blocks) == ["data_gen", "print"] and user.document.is_modified
    user.open_window()
    assert not user.tabs
    user.activate_window(first)
    user.save_as(user.directory / "back.toml")
    user.wait_until(lambda: not list_recovery_files())


def test_close_discards_edits_only_after_confirmation(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("gen")
    user.fill_field("count", "5", enter=False)
    with user.answer_dialogs("Cancel"):
        assert not user.window.close()
    user.wait_until(list_recovery_files)
    with user.answer_dialogs("Don't save"):
        user.press_keys("Ctrl+W")
    assert not list_recovery_files() and not user.tabs and path.read_text() == dedent(CHAIN_CIRCUIT)


def test_save_commits_pending_input_inside_subcircuit(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("double")
    user.press_keys("Ctrl+G", "Return")
    user.click_canvas("double")
    user.fill_field("value", "value * (3", enter=False)
    user.press_keys("Ctrl+S")
    saved = load(path)
    assert list(saved.blocks) == ["gen", "show", "subcircuit"]
    assert saved.blocks["subcircuit"].inner.blocks["double"].settings == {"value": "value * (3"}


def test_missing_plugin_block_keeps_settings_and_links(user):
    text = CHAIN_CIRCUIT.replace('"transform"', '"plugged"').replace('value = "value * 2"', "gain = 4.0")
    path = user.open_circuit(text.replace("double -> show", "double.side -> show"))
    assert "plugged" in user.tab.banner.message.text() and len(user.scene.links) == 2
    user.drag_mouse("double", (358, 164))
    user.press_keys("Ctrl+S", "Ctrl+W")
    assert "unknown block type 'plugged'" in list_problems(path)[0]
    user.open_window(Registry({"plugged": PluginBlock}))
    user.window.files.open_file(path)
    assert user.document.built.plan.blocks["double"].settings == {"gain": 4.0}
    assert user.links == ["gen -> double", "double.side -> show"] and user.circuit.layout["double"] == (
        260,
        140,
    )


def test_undo_and_redo_of_500_random_edits_restore_bytes_during_run(user):
    path = user.open_circuit(CHAIN_CIRCUIT.replace("count = 3", "count = inf").replace('"print"', '"plot"'))
    before, rng, controller, stack = (
        path.read_text(),
        random.Random(6),
        user.tab.controller,
        user.document.undo_stack,
    )
    user.press_keys("F5")
    user.wait_until(lambda: user.tab.session.status.blocks)

    def pick_point():
        return rng.randrange(900), rng.randrange(600)

    def pick_block():
        return rng.choice(list(controller.circuit.blocks))

    def set_delay():
        if delay := controller.signatures[name := pick_block()].parameters.get("delay"):
            controller.set_parameter(name, delay, rng.randrange(5))

    operations = [
        lambda: controller.add_block(rng.choice(["transform", "filter", "group", "data_gen"]), pick_point()),
        lambda: controller.add_link(Link(pick_block(), pick_block())),
        lambda: controller.move_items(controller.selection, pick_point()),
        lambda: controller.rename_block(pick_block(), f"b{stack.index()}"),
        lambda: controller.add_note(pick_point(), rng.random() < 0.5),
        lambda: controller.enter_scope(rng.choice(list(user.document.built.instances))),
        set_delay,
        *(
            controller.delete_selection,
            controller.delete_selection,
            controller.toggle_disabled,
            controller.extract_subcircuit,
            controller.arrange_blocks,
        ),
    ]
    while stack.index() < 500:
        all_items = Selection.from_circuit(controller.circuit)
        controller.scene.set_selection(
            Selection(
                *(tuple(item for item in items if rng.random() < 0.3) for items in vars(all_items).values())
            )
        )
        (rng.choice(operations) if controller.circuit.blocks else operations[0])()
        assert controller.scene.blocks.keys() == controller.circuit.blocks.keys()
        assert controller.scene.links.keys() == set(controller.circuit.links)
        if stack.index() % 25 == 0:
            user.qtbot.wait(1)
    user.press_keys("Ctrl+S")
    after = path.read_text()
    assert load(path) == user.document.circuit
    for index, text in ((0, before), (500, after)):
        while stack.index() != index:
            stack.setIndex(stack.index() + (25 if index else -25))
            user.qtbot.wait(1)
        user.press_keys("Ctrl+S")
        assert path.read_text() == text


def test_relative_path_survives_save_as_undo_and_directory_move(user):
    project = user.directory / "project"
    (project / "deep").mkdir(parents=True)
    (data := project / "pets.txt").write_text("fur, tail\n")
    user.press_keys("Ctrl+N")
    user.drop_files(data)
    user.type_text("\nprint\n")
    user.save_as(project / "deep" / "first.toml")
    assert (
        user.circuit.blocks["file_in"].settings == {"path": "../pets.txt"}
        and not user.document.built.problems
    )
    user.save_as(project / "second.toml")
    user.press_keys("Ctrl+Z")
    assert user.circuit.blocks["file_in"].settings == {"path": "pets.txt"}
    user.press_keys("Ctrl+Y", "Ctrl+W")
    moved = project.rename(user.directory / "mes données à part")
    lines = parse_json_lines(run_cli("run", moved / "second.toml", "--json", cwd=moved.anchor))
    assert {line["id"] for line in lines} == {"fur", "tail"}


@pytest.mark.parametrize("has_conflict", [False, True])
def test_save_example_creates_copy_that_needs_no_consent(user, has_conflict):
    original = examples.find_circuit("animals")
    text, external = original.read_text(), user.directory / "data" / "animals.txt"
    if has_conflict:
        external.parent.mkdir()
        external.write_text("mine")
    user.window.files.open_file(original)
    user.fill_field("title", "Mine")
    with user.answer_dialogs(original, "Close"):
        user.press_keys("Ctrl+S")
    with user.answer_dialogs(user.directory / "copy.toml"):
        user.press_keys("Ctrl+S")
    assert original.read_text() == text and not list_problems(user.directory / "copy.toml")
    assert (external.read_text() == "mine") == has_conflict
    user.document.undo_stack.undo()
    assert all(path.is_relative_to(user.directory) for path in user.document.built.plan.input_files)


def test_save_copies_data_files_of_every_example(qapp, tmp_path):
    for name, path in (examples.list_examples() | examples.list_exercises()).items():
        document = Document(load(path), REGISTRY)
        document.save_file(tmp_path / f"{name}.toml")
        assert not document.built.problems, name
        assert all(file.is_relative_to(tmp_path) for file in document.built.plan.input_files), name


def test_open_and_paste_run_no_code_in_trusted_example(user):
    text = dedent(UNTRUSTED_CIRCUIT) + "value = \"open('made', 'w')\"\n"
    user.open_circuit(text)
    user.click_canvas("code")
    user.window.files.open_file(examples.find_circuit("animals"))
    QApplication.clipboard().setText(text)
    user.press_keys("Ctrl+V")
    assert user.scene.blocks["code"].model.lacks_consent and not (user.directory / "made").exists()


def test_consent_is_requested_once_and_stored(user):
    path = user.open_circuit(UNTRUSTED_CIRCUIT)
    user.click_canvas("code")
    user.fill_field("interval", "1")
    user.fill_field("interval", "0")
    with user.answer_dialogs("Don't allow") as messages:
        user.press_keys("F5")
    assert "open('made', 'w')" in messages[0] and user.tab.session.phase is Phase.IDLE
    with user.answer_dialogs("Allow"):
        user.press_keys("F5")
    user.wait_until((user.directory / "made").exists)
    user.press_keys("Ctrl+S", "Ctrl+W")
    user.window.files.open_file(path)
    assert not user.document.built.needs and toml_writer.dumps(user.document.circuit) == dedent(
        UNTRUSTED_CIRCUIT
    )


def test_typed_code_and_path_grant_consent(user, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "pets.txt").write_text("fur")
    user.open_circuit('[blocks.code]\ntype = "python"\n[blocks.pets]\ntype = "file_in"\n')
    user.click_canvas("code")
    user.fill_field("code", "def run(frame):\nreturn frame")
    assert user.circuit.blocks["code"].settings == {"code": "def run(frame):\n    return frame"}
    user.click_canvas("pets")
    user.fill_field("path", str(outside))
    assert user.document.built.plan.input_files == [outside]


def test_external_change_reloads_file_as_undo_step(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    path.write_text(dedent(CHAIN_CIRCUIT).replace("count = 3", "count = 30"))
    user.wait_until(lambda: user.circuit.blocks["gen"].settings == {"count": 30})
    assert not user.document.is_modified
    user.press_keys("Ctrl+Z")
    assert user.circuit.blocks["gen"].settings == {"count": 3} and user.document.is_modified


def test_external_change_with_unsaved_edits_needs_confirmation(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    edit_count(user)
    path.write_text(external := "format = 1\n")
    user.wait_until(user.tab.banner.isVisible)
    user.click_button("Keep edits", user.tab.banner)
    with user.answer_dialogs("Cancel"):
        user.press_keys("Ctrl+S")
    assert path.read_text() == external
    with user.answer_dialogs("Overwrite"):
        user.press_keys("Ctrl+S")
    assert "count = 5" in path.read_text()


@pytest.mark.parametrize(
    "corrupt_file", [lambda path: path.unlink(), lambda path: path.write_text("<<<<<<< HEAD")]
)
def test_deleted_or_corrupt_file_marks_document_modified(user, corrupt_file):
    corrupt_file(user.open_circuit(CHAIN_CIRCUIT))
    user.wait_until(user.tab.banner.isVisible)
    assert len(user.circuit.blocks) == 3 and user.document.is_modified


def test_extract_to_file_preserves_output(user):
    (user.directory / "parts").mkdir()
    (user.directory / "words.txt").write_text("a, b\n")
    path = user.open_circuit("""
        links = ["words -> show"]
        blocks.words = {type = "file_in", path = "words.txt"}
        blocks.show.type = "print"
    """)
    before = run_cli("run", path).stdout
    user.click_canvas("words")
    user.press_keys("Ctrl+G")
    with user.answer_dialogs(path):
        user.window.action_registry["extract"].trigger()
    assert "own file" in user.toast_text
    with user.answer_dialogs(user.directory / "parts" / "reader.toml"):
        user.window.action_registry["extract"].trigger()
    user.press_keys("Ctrl+S")
    assert user.circuit.blocks["subcircuit"].settings == {"path": "parts/reader.toml"}
    assert not user.window.action_registry["extract"].isEnabled()
    assert run_cli("run", path).stdout == before != ""


def test_reload_brings_moved_circuit_into_view(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("gen")
    path.write_text(path.read_text() + "[layout]\ngen = [9000, 0]\ndouble = [9260, 0]\nshow = [9520, 0]\n")
    user.tab.check_disk()
    assert user.canvas.visible_rect.contains(user.scene.get_bounds())


def test_preferences_keep_types_in_ini_file(user):
    """An INI file stores only text, and writes a one-item list as that item."""
    path = user.open_circuit(CHAIN_CIRCUIT, "a, b.toml")
    user.press_keys("Ctrl+Shift+M")
    (home := user.directory / "elsewhere").mkdir()
    shutil.copy(get_user_directory() / "editor.ini", home)  # Qt caches the settings of each path
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COGWIRE_HOME", str(home))
        preferences = Preferences()
    assert preferences.list_recent_files() == [path]
    assert preferences.get_value("minimap", True) is False


def test_action_shortcuts_are_unique(user):
    user.open_circuit(CHAIN_CIRCUIT)
    keys = [key.toString() for action in user.window.findChildren(QAction) for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 40


def test_open_dialog_accepts_typed_path(user):
    user.open_circuit(CHAIN_CIRCUIT)
    (path := user.directory / "other.toml").write_text("format = 1")

    def type_path(dialog):
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        QTest.keyClicks(name, str(path))
        dialog.accept()
        if dialog.isVisible():
            dialog.reject()

    answer_dialog(type_path)
    user.press_keys("Ctrl+O")
    assert user.document.file == path
