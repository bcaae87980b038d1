"""The document keeps a run's typed input and its learned state."""

import shutil

import pytest
from PySide6.QtWidgets import QApplication

from cogwire.circuit import Link, edits, load
from cogwire.circuit.selection_edits import Selection
from cogwire.runtime.interface.permissions import get_user_directory
from cogwire_app.worker.protocol import Phase
from tests.support.circuits import parse_json_lines, run_cli
from tests.support.worker_harness import answer_dialog

TRAINER_CIRCUIT = """
    format = 1
    links = ["keys -> memory", "keys.label -> memory.label", "probes -> memory.probe", "memory -> show"]
    blocks.keys = {type = "keyboard"}
    blocks.probes = {type = "keyboard"}
    blocks.memory = {type = "sets"}
    blocks.show = {type = "print"}
"""
REASONER_CIRCUIT = """
    format = 1
    links = ["nars -> show"]
    blocks.nars = {type = "nars"}
    blocks.show = {type = "print"}
"""
# The block sets its own cost, so that the run is too long to replay on any machine.
SLOW_BLOCK_SOURCE = """
from time import process_time

from cogwire.runtime import Block, Input, SignalOutput


class Slow(Block):
    in_ = Input("")
    out = SignalOutput("")

    def run(self):
        end = process_time() + 2.7 * any(self.in_.frame.values())
        while process_time() < end:
            pass
        self.out.send(self.in_.frame)
"""
LONG_TRAINING_CIRCUIT = """
    format = 1
    links = ["data -> slow", "slow -> memory", "probes -> memory.probe", "memory -> show"]
    blocks.data = {type = "file_in", text = "fur, tail\\nwings, beak"}
    blocks.slow = {type = "slow"}
    blocks.probes = {type = "keyboard"}
    blocks.memory = {type = "sets"}
    blocks.show = {type = "print"}
"""


def enter_line(user, block, line):
    """Type `line`, and wait until it is recorded and its events have ended."""
    entry_count = len(user.document.built.partial.transcript)
    field = next(iter(user.tab.session.panel.header.controls.blocks[block].fields.values()))
    field.setFocus()
    user.type_text(f"{line}\n")
    user.wait_until(lambda: len(user.document.built.partial.transcript) > entry_count)
    end_time = user.document.built.partial.transcript[-1].time + 200
    user.wait_until(lambda: user.tab.session.client.state.now > end_time)


def open_view(user, title, block="memory"):
    def find_dock():
        docks = user.tab.session.panel.docks.values()
        return next((dock for dock in docks if dock.title == title and dock.block in (block, "")), None)

    if not find_dock():
        user.tab.session.context.open_block_views(block)
    dock = find_dock()
    user.tab.session.panel.open_dock(dock.block, dock.key, dock.declaration)
    return dock.view


def wait_for_patterns(user, expected, block="memory"):
    view = open_view(user, "Patterns", block)
    user.wait_until(lambda: view.data and {row[0]: row[-1] for row in view.data.rows} == expected)
    return view


def wait_for_stop(user):
    user.tab.session.stop_action.trigger()
    user.wait_until(lambda: user.tab.session.phase is Phase.STOPPED)


def reopen_file(user, path):
    user.press_keys("Ctrl+W")
    user.window.files.open_file(path)
    QApplication.processEvents()


def list_printed(user, block="show"):
    view = open_view(user, "Printed", block)
    return [(line.time, line.id) for line in view.lines if line.value != 0]


def run_headless(path, *options):
    lines = parse_json_lines(run_cli("run", path, "--json", *options))
    return [(line["t"], line["id"]) for line in lines if line["value"] != 0]


def select_blocks(user, *blocks):
    user.canvas.setFocus()
    user.scene.set_selection(Selection(blocks=blocks))


def test_typed_examples_and_pattern_edits_survive_save_and_reopen_file(user):
    path = user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur, tail")
    assert user.document.is_modified
    enter_line(user, "keys", "bird = wings, beak")
    wait_for_patterns(user, {"dog": "fur, tail", "bird": "wings, beak"}).input_entered.emit(
        "edit", ["dog", "barks"]
    )
    wait_for_patterns(user, {"dog": "barks", "bird": "wings, beak"})
    enter_line(user, "probes", "barks")
    printed = list_printed(user)
    user.press_keys("Ctrl+S")
    assert not user.document.is_modified
    assert 'to = "keys.line", value = "dog = fur, tail"}' in path.read_text()
    assert not list(path.parent.glob("*.state"))
    assert printed[-1][1] == "dog"
    assert run_headless(path) == printed

    reopen_file(user, path)
    assert user.tab.session.phase is Phase.IDLE
    user.click_button("Restore", user.tab.banner)
    wait_for_patterns(user, {"dog": "barks", "bird": "wings, beak"})
    assert not user.document.is_modified


def test_typed_narsese_gives_same_answer_headless_and_rejected_line_is_not_recorded(user):
    path = user.open_circuit(REASONER_CIRCUIT)
    enter_line(user, "nars", "<cat --> pet>.")
    controls = user.tab.session.panel.header.controls.blocks["nars"]
    user.type_text("<cat --\n")
    user.wait_until(controls.error_label.isVisible)
    controls.fields["console"].clear()
    enter_line(user, "nars", "<pet --> animal>.")
    user.type_text("<cat --> animal>?\n")
    user.press_keys("Ctrl+S")  # without waiting for the run
    assert [entry.value for entry in load(path).transcript] == [
        "<cat --> pet>.",
        "<pet --> animal>.",
        "<cat --> animal>?",
    ]
    user.wait_until(lambda: list_printed(user))
    assert run_headless(path) == list_printed(user)


def test_undo_reverts_pattern_deletion_then_typed_line(user):
    user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur")
    enter_line(user, "keys", "bird = wings")
    links = user.links
    wait_for_patterns(user, {"dog": "fur", "bird": "wings"}).input_entered.emit("delete", ["dog", ""])
    wait_for_patterns(user, {"bird": "wings"})
    user.tab.session.panel.header.controls.blocks["keys"].fields["line"].setFocus()
    for key, expected in (
        ("Ctrl+Z", {"dog": "fur", "bird": "wings"}),
        ("Ctrl+Z", {"dog": "fur"}),
        ("Ctrl+Y", {"dog": "fur", "bird": "wings"}),
        ("Ctrl+Y", {"bird": "wings"}),
    ):
        user.press_keys(key)
        wait_for_patterns(user, expected)
    assert user.links == links


@pytest.mark.parametrize("is_renamed", [False, True])
def test_deleting_or_editing_transcript_line_changes_knowledge(user, is_renamed):
    user.open_circuit(TRAINER_CIRCUIT)
    for line in ("dog = fur", "bird = wings", "fish = fins"):
        enter_line(user, "keys", line)
    if is_renamed:  # a rename clears the history, so the run cannot rewind
        user.tab.controller.rename_block("keys", "examples")
    view = open_view(user, "Transcript")
    user.wait_until(lambda: len(view.model.rows) == 3)
    view.table.setFocus()
    view.table.selectRow(0)
    user.wait_until(view.buttons[-1].isEnabled)
    user.press_keys("Delete")
    wait_for_patterns(user, {"bird": "wings", "fish": "fins"})
    answer_dialog(lambda dialog: (dialog.setTextValue("bat = wings, fur"), dialog.accept()))
    user.click_button("Edit", open_view(user, "Transcript"))
    wait_for_patterns(user, {"bat": "wings, fur", "fish": "fins"})


def test_typing_after_stop_keeps_knowledge(user):
    user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur")
    wait_for_stop(user)
    enter_line(user, "keys", "bird = wings")
    view = wait_for_patterns(user, {"dog": "fur", "bird": "wings"})
    wait_for_stop(user)
    view.input_entered.emit("delete", ["dog", ""])
    wait_for_patterns(user, {"bird": "wings"})


def test_close_asks_about_typed_input(user):
    user.open_circuit(TRAINER_CIRCUIT)
    user.tab.session.panel.header.controls.blocks["keys"].fields["line"].setFocus()
    user.type_text("dog = fur\n")
    with user.answer_dialogs("Cancel") as texts:
        user.press_keys("Ctrl+W")
    assert "Save the changes" in texts[0]


def test_grouping_and_its_undo_keep_knowledge(user):
    path = user.open_circuit(TRAINER_CIRCUIT.replace('"sets"', '"sets", space = "animals"'))
    enter_line(user, "keys", "dog = fur")
    select_blocks(user, "memory", "probes")
    user.press_keys("Ctrl+G")
    assert user.links == [
        "keys -> subcircuit.keys",
        "keys.label -> subcircuit.keys_label",
        "subcircuit.memory_out -> show",
    ]
    enter_line(user, "keys", "bird = wings")
    wait_for_patterns(user, {"dog": "fur", "bird": "wings"}, "subcircuit/memory")
    enter_line(user, "subcircuit/probes", "fur")
    user.press_keys("Ctrl+S")
    assert run_headless(path)[-1][1] == "dog"
    user.canvas.setFocus()
    user.press_keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    wait_for_patterns(user, {"dog": "fur"})


def rewire_keys_to_probe(user):
    circuit = edits.remove_links(user.document.circuit, user.document.circuit.links[:2])
    user.document.apply_edit("Rewire", edits.add_link(circuit, Link.parse("keys -> memory.probe")))


@pytest.mark.parametrize("is_stopped", [False, True])
def test_knowledge_that_replay_would_lose_is_saved_as_state(user, is_stopped):
    path = user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur, tail")
    if is_stopped:
        wait_for_stop(user)
    rewire_keys_to_probe(user)
    enter_line(user, "keys", "fur")
    with user.answer_dialogs("Save learned state"):
        user.press_keys("Ctrl+S")
    assert load(path).state == "circuit.state"
    assert run_headless(path)[-1][1] == "dog"
    reopen_file(user, path)
    enter_line(user, "keys", "tail")
    wait_for_patterns(user, {"dog": "fur, tail"})
    user.press_keys("Ctrl+S")
    assert [id for _, id in run_headless(path)][-2:] == ["dog", "dog"]


def trigger_action(user, text):
    next(action for action in user.tab.session.actions if action and action.text() == text).trigger()


@pytest.mark.parametrize("is_saved", [False, True])
def test_undo_restores_discarded_state(user, is_saved):
    path = user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur")
    rewire_keys_to_probe(user)
    if is_saved:
        with user.answer_dialogs("Save learned state"):
            user.press_keys("Ctrl+S")
    trigger_action(user, "Discard the learned state")
    wait_for_patterns(user, {})
    user.canvas.setFocus()
    user.press_keys("Ctrl+Z")
    enter_line(user, "probes", "fur")
    wait_for_patterns(user, {"dog": "fur"})
    with user.answer_dialogs("Save"):
        user.press_keys("Ctrl+W")
    assert run_headless(path)[-1][1] == "dog"


def test_saving_state_is_not_an_undo_step(user):
    path = user.open_circuit(TRAINER_CIRCUIT)
    links = user.links
    enter_line(user, "keys", "dog = fur")
    rewire_keys_to_probe(user)
    with user.answer_dialogs("Save learned state"):
        user.press_keys("Ctrl+S")
    user.press_keys("Ctrl+Z", "Ctrl+S")
    assert user.links == links
    assert [file.name for file in path.parent.glob("*.state")] == [load(path).state]


@pytest.mark.parametrize(("is_rewired", "is_stopped"), [(False, False), (True, False), (True, True)])
def test_deleting_probe_entry_keeps_what_was_learned_before_training_ended(user, is_rewired, is_stopped):
    user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "probes", "wings")
    enter_line(user, "keys", "dog = fur")
    if is_rewired:
        rewire_keys_to_probe(user)
    else:
        parameter = user.document.built.get_outline("memory").parameters["learn"]
        user.tab.controller.set_parameter("memory", parameter, False)
    if is_stopped:
        wait_for_stop(user)
    open_view(user, "Transcript").input_entered.emit("delete", [1, ""])
    user.tab.session.sync_document()
    enter_line(user, "probes", "fur")
    user.wait_until(lambda: "dog" in [id for _, id in list_printed(user)])
    wait_for_patterns(user, {"dog": "fur"})


@pytest.mark.parametrize("is_stopped", [False, True])
def test_renaming_memory_keeps_generated_pattern_names_and_their_edits(user, is_stopped):
    path = user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "fur")
    wait_for_patterns(user, {"memory_1": "fur"}).input_entered.emit("edit", ["memory_1", "barks"])
    wait_for_patterns(user, {"memory_1": "barks"})
    if is_stopped:
        wait_for_stop(user)
    user.tab.controller.rename_block("memory", "animals")
    enter_line(user, "probes", "barks")
    wait_for_patterns(user, {"memory_1": "barks"}, "animals")
    with user.answer_dialogs():
        user.press_keys("Ctrl+S")
    assert run_headless(path)[-1][1] == "memory_1"


def test_pasted_lines_are_saved_at_once_and_undone_one_by_one(user):
    path = user.open_circuit(REASONER_CIRCUIT)
    lines, changes = [f"<a{index} --> b{index}>." for index in range(300)], []
    enter_line(user, "nars", lines[0])
    user.document.changed.connect(lambda: changes.append(None))
    QApplication.clipboard().setText("\n".join(lines[1:]))
    user.press_keys("Ctrl+V", "Return", "Ctrl+S")
    assert [entry.value for entry in load(path).transcript] == lines
    assert len(changes) < len(lines) - 1  # the circuit is not rebuilt for each line
    user.press_keys("Ctrl+Z", "Ctrl+S")
    assert [entry.value for entry in load(path).transcript] == lines[:-1]


def test_input_after_reopening_follows_all_queued_lines(user):
    entries = ", ".join(f'{{at = {n}, to = "keys", value = "p{n} = f{n}"}}' for n in range(40))
    user.open_circuit(TRAINER_CIRCUIT.replace("format = 1", f"format = 1\n    transcript = [{entries}]"))
    enter_line(user, "probes", "f39")
    probe_time = user.document.circuit.transcript[-1].time
    user.wait_until(lambda: (probe_time, "p39") in list_printed(user))
    assert probe_time >= 40 * 100


def test_deleting_keyboard_keeps_learned_state(user):
    path = user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur")
    select_blocks(user, "keys")
    user.press_keys("Delete")
    enter_line(user, "probes", "fur")
    wait_for_patterns(user, {"dog": "fur"})
    with user.answer_dialogs("Save"):
        user.press_keys("Ctrl+W")
    assert [id for _, id in run_headless(path)] == ["dog"]


def test_crash_recovery_restores_transcript_and_unsaved_state(user, monkeypatch, tmp_path):
    user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur")
    rewire_keys_to_probe(user)
    directory = get_user_directory() / "recovery"
    user.wait_until(lambda: any(".state" in file.read_text() for file in directory.glob("*.json")))
    shutil.copytree(directory, tmp_path / "home" / "recovery", ignore=shutil.ignore_patterns("*.lock", ".*"))
    monkeypatch.setenv("COGWIRE_HOME", str(tmp_path / "home"))
    user.open_window()
    assert [entry.value for entry in user.document.circuit.transcript] == ["dog = fur"]
    user.press_keys("F5")
    wait_for_patterns(user, {"dog": "fur"})


def test_long_training_is_saved_as_state_after_one_question(user):
    (user.directory / "slow.py").write_text(SLOW_BLOCK_SOURCE)
    path = user.open_circuit(LONG_TRAINING_CIRCUIT)
    with user.answer_dialogs("Allow"):
        user.press_keys("F5")
    patterns = {"memory_1": "fur, tail", "memory_2": "wings, beak"}
    wait_for_patterns(user, patterns)
    user.wait_until(lambda: user.document.is_modified and user.tab.session.client.state.now > 400)
    enter_line(user, "probes", "beak")
    printed = list_printed(user)
    with user.answer_dialogs("Save learned state"):
        user.press_keys("Ctrl+S")
    assert not user.document.is_modified
    assert run_headless(path, "--trust") == printed[-1:]  # the training is not repeated

    reopen_file(user, path)
    enter_line(user, "probes", "fur")
    assert [row[2] for row in wait_for_patterns(user, patterns).data.rows] == [1, 1]
    user.press_keys("Ctrl+S")
    assert [id for _, id in run_headless(path, "--trust")] == ["memory_2", "memory_1"]


def test_state_resumes_when_save_records_reference_data(user):
    path = user.open_circuit(
        TRAINER_CIRCUIT.replace('"memory -> show"', '"memory -> show", "memory -> check"')
        + '    blocks.check = {type = "expect", id = "dog", as_written = true}\n'
    )
    enter_line(user, "keys", "dog = fur")
    rewire_keys_to_probe(user)
    parameter = user.document.built.get_outline("probes").parameters["entries"]
    user.tab.controller.set_parameter("probes", parameter, ["wings"])
    with user.answer_dialogs("Save learned state"):
        user.press_keys("Ctrl+S")
    assert "written_for" in path.read_text()
    assert "the run resumes" in run_cli("run", path).stderr


def test_changing_data_source_replays_typed_examples(user):
    user.open_circuit(
        TRAINER_CIRCUIT.replace(
            '"keys -> memory"', '"data -> memory", "data.label -> memory.label", "keys -> memory"'
        )
        + '    blocks.data = {type = "file_in", text = "cat = purrs"}\n'
    )
    user.press_keys("F5")
    user.wait_until(lambda: user.tab.session.client.state.now > 200)
    enter_line(user, "keys", "dog = fur")
    wait_for_patterns(user, {"cat": "purrs", "dog": "fur"})
    parameter = user.document.built.get_outline("data").parameters["text"]
    user.tab.controller.set_parameter("data", parameter, "cow = moos")
    wait_for_patterns(user, {"cow": "moos", "dog": "fur"})


def test_clock_holds_while_circuit_has_error_and_typed_line_is_kept(user):
    user.open_circuit(TRAINER_CIRCUIT)
    enter_line(user, "keys", "dog = fur")
    client = user.tab.session.client
    user.wait_until(lambda: client.state.now > 1500)
    time = client.state.now
    user.tab.controller.set_parameter(
        "memory", user.document.built.get_outline("memory").parameters["novelty"], 7
    )
    user.wait_until(lambda: client.state.is_waiting)
    assert client.state.now >= time
    user.tab.session.send_input("keys", "line", "bird = wings")
    user.tab.controller.set_parameter(
        "memory", user.document.built.get_outline("memory").parameters["novelty"], 0.8
    )
    wait_for_patterns(user, {"dog": "fur", "bird": "wings"})
    assert client.state.now >= time


def test_rename_and_group_keep_random_stream(user):
    path = user.open_circuit("""
        format = 1
        links = ["noise -> show"]
        blocks.noise = {type = "data_gen", count = 5}
        blocks.show = {type = "print"}
    """)

    def list_values():
        user.press_keys("Ctrl+S")
        return [line["value"] for line in parse_json_lines(run_cli("run", path, "--json"))]

    expected = list_values()
    user.tab.controller.rename_block("noise", "source")
    user.tab.controller.rename_block("show", "printer")
    assert list_values() == expected
    assert path.read_text().count("original_name") == 1
    select_blocks(user, "source")
    user.press_keys("Ctrl+G")
    user.tab.controller.rename_block("subcircuit", "part")
    assert list_values() == expected


SUBCIRCUIT = """
    format = 1
    links = ["left -> scale", "right -> out", "scale -> out"]
    blocks.left = {type = "inlet"}
    blocks.right = {type = "inlet"}
    blocks.scale = {type = "transform"}
    blocks.out = {type = "outlet"}
"""
PARENT_CIRCUIT = """
    format = 1
    links = ["keys -> part.left", "part.out -> show"]
    blocks.keys = {type = "keyboard"}
    blocks.part = {type = "subcircuit", path = "part.toml"}
    blocks.show = {type = "print"}
"""


def test_links_follow_port_renamed_in_subcircuit_file(user):
    part_path = user.open_circuit(SUBCIRCUIT, "part.toml")
    part_tab = user.tab
    user.open_circuit(PARENT_CIRCUIT)
    parent = user.document
    user.window.tabs.setCurrentWidget(part_tab)
    part_tab.controller.rename_block("left", "features")
    user.press_keys("Ctrl+S")
    assert str(parent.circuit.links[0]) == "keys -> part.features"
    part_path.write_text(part_path.read_text().replace("-> out", "-> scores").replace("s.out", "s.scores"))
    user.wait_until(lambda: str(parent.circuit.links[1]) == "part.scores -> show")
    assert not parent.built.problems


def test_links_follow_port_renamed_in_inline_subcircuit(user):
    user.open_circuit(TRAINER_CIRCUIT)
    select_blocks(user, "memory")
    user.press_keys("Ctrl+G")
    user.tab.controller.enter_scope("subcircuit/")
    user.tab.controller.rename_block("probes", "queries")
    assert Link.parse("probes -> subcircuit.queries") in user.document.circuit.links
    assert not user.document.built.problems


def test_tutorial_gives_same_answers_after_reopening_and_headless(user, tmp_path):
    def add_blocks(*type_names):
        for type_name in type_names:
            user.canvas.setFocus()
            user.type_text(f"{type_name}\n")
        user.canvas.setFocus()
        user.press_keys("Ctrl+Shift+L", "Ctrl+0")

    user.press_keys("Ctrl+N")
    add_blocks("file_in", "sets", "plot")
    user.click_canvas("file_in")
    user.fill_field("interval", "1000")
    user.fill_field("text", "dog = fur, barks, tail, snout\nbird = feathers, sings, wings, beak")
    user.drag_mouse("file_in.label>", ">sets.label")
    user.press_keys("F5")
    user.wait_until(lambda: user.tab.session.phase is Phase.ENDED)

    select_blocks(user)
    add_blocks("keyboard")
    user.fill_field("interval", "1000")
    user.drag_mouse("keyboard.out>", ">sets.probe")
    enter_line(user, "keyboard", "barks, tail")
    release_time = user.document.circuit.transcript[-1].time + 500  # a new link would deliver the held probe
    user.wait_until(lambda: user.tab.session.client.state.now > release_time)

    user.click_canvas("sets")
    add_blocks("to_narsese", "nars", "print")
    user.click_canvas("to_narsese")
    user.fill_field("sentence", "<{SUBJECT} --> ID>.")
    user.drag_mouse("keyboard.label>", ">to_narsese.subject")
    enter_line(user, "keyboard", "rex = fur, barks, tail")
    enter_line(user, "nars", "<dog --> mammal>.")
    enter_line(user, "nars", "<{rex} --> mammal>?")
    user.wait_until(lambda: list_printed(user, "print"))
    answers = [tuple(line) for line in open_view(user, "Printed", "print").lines]
    assert answers[-1][1] == "<{rex} --> mammal>."
    with user.answer_dialogs(path := tmp_path / "tutorial.toml"):
        user.press_keys("Ctrl+S")
    assert not load(path).state
    assert run_headless(path) == [answer[:2] for answer in answers]

    reopen_file(user, path)
    user.press_keys("F5")
    user.wait_until(lambda: [tuple(line) for line in open_view(user, "Printed", "print").lines] == answers)
