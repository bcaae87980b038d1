"""Transcripts, a circuit's state file, original names, and restarts after an edit."""

import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.circuit import build, edits, loads, selection_edits, toml_writer, transcripts
from cogwire.circuit.selection_edits import Selection
from cogwire.errors import InputError
from cogwire.runtime import Player
from cogwire.runtime.replay.checkpoint import save_checkpoint
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry
from tests.support.circuits import (
    REGISTRY,
    build_plan,
    create_run,
    list_events,
    list_problems,
    load_circuit,
    run_circuit,
)

TRANSCRIPT_CIRCUIT = """
    format = 1
    links = ["keys -> memory", "keys.label -> memory.label", "probes -> memory.probe", "memory -> show"]
    transcript = [
        {at = 100, to = "keys.line", value = "dog = fur, tail"},  # the first
        {at = 500, to = "memory.rename", value = ["dog", "hound"]},
        {at = 900, to = "probes", value = "fur"},
    ]
    blocks.keys = {type = "keyboard"}
    blocks.probes = {type = "keyboard"}
    blocks.memory = {type = "sets"}
    blocks.show = {type = "print"}
"""
TRAINING_CIRCUIT = """
    format = 1
    links = ["data -> memory", "data.label -> memory.label", "probes -> memory.probe", "memory -> show"]
    blocks.data = {type = "file_in", path = "animals.txt"}
    blocks.probes = {type = "keyboard", start = 1000, entries = ["fur"]}
    blocks.memory = {type = "sets"}
    blocks.show = {type = "print"}
"""
RESUMING_CIRCUIT = TRAINING_CIRCUIT.replace("format = 1", 'format = 1\n    state = "trained.state"')


def test_run_replays_transcript():
    assert list_events(run_circuit(TRANSCRIPT_CIRCUIT))[-1] == (900, "hound", 0.5)


def test_subcircuit_file_replays_its_own_transcript(tmp_path):
    toml_writer.save_circuit(load_circuit(TRANSCRIPT_CIRCUIT), tmp_path / "part.toml")
    records = run_circuit('format = 1\nblocks.part = {type = "subcircuit", path = "part.toml"}', tmp_path)
    assert list_events(records, "part/show")[-1] == (900, "hound", 0.5)


def test_entries_of_disabled_block_are_skipped():
    source = TRANSCRIPT_CIRCUIT.replace(
        'probes = {type = "keyboard"', 'probes = {type = "keyboard", disabled = true'
    )
    assert [time for time, _, _ in list_events(run_circuit(source))] == [100]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"keys.line"', '"key.line"', "unknown block 'key'; did you mean 'keys'?"),
        ('"keys.line"', '"keys.lines"', "unknown control of 'keys': 'lines'"),
        ('"dog = fur, tail"', "3", "value must be text in quotes, got 3"),
        ('["dog", "hound"]', '["dog"]', "value must be a list of two items"),
    ],
)
def test_invalid_entry_is_reported_with_line(old, new, expected):
    (problem,) = list_problems(TRANSCRIPT_CIRCUIT.replace(old, new))
    assert problem.startswith("line 4: the transcript entry at")
    assert expected in problem


@pytest.mark.parametrize("entry", ['"fur"', '{at = -1, to = "keys", value = ""}', '{at = 1, to = "keys"}'])
def test_malformed_entry_is_rejected(entry):
    with pytest.raises(InputError, match="line 2: a transcript entry must have the form"):
        loads(f"format = 1\ntranscript = [{entry}]")


ENTRY_VALUES = st.text() | st.booleans() | st.floats(allow_nan=False) | st.lists(st.text(), max_size=2)


@given(st.lists(st.tuples(st.integers(0, 2000), ENTRY_VALUES), max_size=4))
def test_added_entries_round_trip_and_keep_comments(items):
    entries = [TranscriptEntry(time, "keys", "line", value) for time, value in items]
    circuit = transcripts.add_entries(load_circuit(TRANSCRIPT_CIRCUIT), entries)
    text = toml_writer.dumps(circuit)
    assert loads(text).transcript == circuit.transcript
    assert "# the first" in text


def test_entries_follow_block_through_copy_and_paste():
    circuit = replace(
        load_circuit(TRANSCRIPT_CIRCUIT),
        layout=dict.fromkeys(load_circuit(TRANSCRIPT_CIRCUIT).blocks, (0, 0)),
    )
    fragment = selection_edits.copy_selection(circuit, Selection(("keys",)))
    pasted, _ = selection_edits.paste_fragment(circuit, fragment, (0, 0), REGISTRY)
    assert [entry.block for entry in pasted.transcript] == ["keys", "keys_2", "memory", "probes"]


@pytest.fixture
def trained_directory(tmp_path):
    (tmp_path / "animals.txt").write_text("dog = fur, tail\nbird = wings\n")
    run, _ = create_run(TRAINING_CIRCUIT, tmp_path)
    with run:
        run.advance(500)
        save_checkpoint(run, tmp_path / "trained.state", [], run.now)
    return tmp_path


def run_resumed(directory, source=RESUMING_CIRCUIT, settings=None):
    """Return the printed events, and the training example count of each pattern."""
    run, records = create_run(source, directory, settings)
    with run:
        run.advance()
        memory = next(iter(run.stores.values())).space
        return list_events(records), {name: memory.get_example_count(name) for name in memory}


def test_unchanged_circuit_resumes_in_moved_directory(trained_directory, tmp_path_factory):
    directory = shutil.copytree(trained_directory, tmp_path_factory.mktemp("copy") / "circuit")
    assert run_resumed(directory) == ([(1000, "dog", 0.5)], {"dog": 1, "bird": 1})


def test_changed_circuit_starts_from_stores_under_original_name(trained_directory):
    source = (
        RESUMING_CIRCUIT.replace("memory", "animals")
        .replace('"sets"', '"sets", original_name = "memory"')
        .replace('"file_in"', '"file_in", disabled = true')
    )
    assert run_resumed(trained_directory, source) == ([(1000, "dog", 0.5)], {"dog": 1, "bird": 1})


def test_state_is_not_loaded_after_training_data_changes(trained_directory):
    (trained_directory / "animals.txt").write_text("cat = fur, purrs\n")
    assert run_resumed(trained_directory)[1] == {"cat": 1}


def test_state_is_loaded_after_probes_change(trained_directory):
    source = RESUMING_CIRCUIT.replace('"file_in"', '"file_in", disabled = true')
    assert run_resumed(trained_directory, source, {"probes.entries": "wings"})[0] == [(1000, "bird", 1.0)]


def test_state_file_is_also_plain_learned_state(trained_directory):
    run, _ = create_run('format = 1\nblocks.memory = {type = "sets"}')
    with run:
        load_learned_state(run, trained_directory / "trained.state")
        assert list(run["memory"].memory) == ["dog", "bird"]


def test_missing_or_outside_state_file_is_reported(trained_directory):
    (trained_directory / "inner").mkdir()
    source = 'format = 1\nstate = "../trained.state"'
    assert "needs consent" in list_problems(source, trained_directory / "inner")[0]
    assert "remove the state key" in list_problems(source.replace("../", ""), trained_directory / "inner")[0]


TWO_MEMORY_CIRCUIT = """
    format = 1
    blocks.used = {type = "sets", patterns = "dog = fur"}
    blocks.spare = {type = "sets"}
"""


@pytest.mark.parametrize("is_saved_after_deletion", [True, False])
def test_state_loads_after_memory_is_deleted(tmp_path, is_saved_after_deletion):
    run, _ = create_run(TWO_MEMORY_CIRCUIT, editable=True)
    with run:
        if is_saved_after_deletion:
            run.apply_plan(build_plan(TWO_MEMORY_CIRCUIT.replace("blocks.spare", "# ")))
        save_learned_state(run, tmp_path / "saved.state")
    notices = []
    run, _ = create_run('format = 1\nblocks.used = {type = "sets"}', on_notice=notices.append)
    with run:
        load_learned_state(run, tmp_path / "saved.state")
        assert list(run["used"].memory) == ["dog"]
    assert ["'spare' was skipped" in notice.text for notice in notices] == [True] * (
        not is_saved_after_deletion
    )


@pytest.mark.parametrize("settings", [{"table.holdout": 0.6}, {"table.holdout": 0.1}])
def test_restarting_table_gives_scores_of_fresh_run(settings):
    run, records = create_run("classify_table", editable=True)
    with run:
        run.advance(8000)
        run.apply_plan(build_plan("classify_table", settings=settings))
        records.clear()
        Player(run).play()
        run.finish()
    assert records
    assert [record[1:4] for record in records] == [
        record[1:4] for record in run_circuit("classify_table", settings=settings)
    ]


def test_restarting_probe_source_keeps_memory(trained_directory):
    run, _ = create_run(TRAINING_CIRCUIT, trained_directory, editable=True)
    with run:
        run.advance()
        memory = run["memory"].memory
        run.apply_plan(build_plan(TRAINING_CIRCUIT, trained_directory, {"probes.entries": "wings"}))
        assert run["memory"].memory is memory
        assert list(memory) == ["dog", "bird"]


def test_new_block_does_not_share_random_stream_of_renamed_block():
    circuit = load_circuit('format = 1\nblocks.noise = {type = "data_gen"}')
    renamed = edits.keep_original_name(
        edits.rename_block(circuit, "noise", "old", lambda _: {}), "noise", "old"
    )
    blocks = build(edits.add_block(renamed, "noise", circuit.blocks["noise"]), REGISTRY).plan.blocks
    assert blocks["old"].original_name == "noise" != blocks["noise"].original_name
