"""Memories lose neither the circuit's content, nor long lessons, nor negative levels, nor typed evidence."""

import json

import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import WorkingMemory
from cogwire.runtime import BlockFailure
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from tests.support.block_harness import Harness, format_circuit
from tests.support.circuits import create_run, list_events, run_circuit

ASIA = """
smoke: yes 0.5, no 0.5
asia: yes 0.01, no 0.99
tub | asia: yes, no
    yes: 0.05, 0.95
    no: 0.01, 0.99
lung | smoke: yes, no
    yes: 0.1, 0.9
    no: 0.01, 0.99
xray | lung, tub: yes, no
    no, no: 0.05, 0.95
    *, *: 0.98, 0.02
"""
CONCEPTS = "dog = fur: 0.8, barks: 0.9\ncat = fur: 0.4, barks: 0.1"


def get_levels(records, block="out"):
    return {
        id: level for id, level in {id: x for _, id, x in list_events(records, block, True)}.items() if level
    }


def run_with_state(tmp_path, kind, before, entries, after):
    """Save a state after these entries, and run the changed circuit with it."""
    run, _ = create_run(format_circuit(kind, before))
    with run:
        for index, entry in enumerate(entries):
            run.schedule_entry(10 + index, "it", *entry)
        run.advance()
        save_learned_state(run, tmp_path / "state")
    run, records = create_run(format_circuit(kind, after))
    with run:
        load_learned_state(run, tmp_path / "state")
        run.advance()
        return run["it"], get_levels(records)


@pytest.mark.parametrize(("kind", "time"), [("sets", ""), ("sequences", ""), ("temporal", " @ 0")])
def test_loaded_state_gains_new_and_changed_patterns(tmp_path, kind, time):
    before = f"dog = fur{time}\ncat = purrs{time}\nfish = fins{time}"
    after = before.replace("purrs", "meows") + f"\nbird = wings{time}"
    entries = [("edit", ["dog", f"barks{time}"]), ("delete", ["fish", ""])]
    block, _ = run_with_state(tmp_path, kind, {"patterns": before}, entries, {"patterns": after})
    patterns = {name: block.memory.list_features(name) for name in block.memory}
    assert patterns == {"dog": ["barks"], "cat": ["meows"], "bird": ["wings"]}


def test_loaded_state_gains_new_facts_and_keeps_deletions(tmp_path):
    rule = "\nr: p(X) -> q(X), not p(X)"
    before, after = {"text": "p(a), s(a)" + rule}, {"text": "p(a), s(a), s(b), p(b)" + rule}
    _, facts = run_with_state(tmp_path, "rules", before, [("facts", "not q(a)")], after)
    assert facts.keys() == {"s(a)", "s(b)", "q(b)"}


def test_version_1_working_memory_gains_new_facts_only():
    saved, restored = (
        WorkingMemory(f"{facts}\nr: p(X) -> q(X), not p(X)") for facts in ("p(a)", "p(a), p(b)")
    )
    saved.cycle()
    restored.restore_state({key: saved.export_state()[key] for key in ("symbols", "facts")})
    assert restored.get_facts().keys() == {"q(a)", "p(b)"}


def test_loaded_scene_gains_new_objects_and_keeps_moves(tmp_path):
    text = "add a 0..1 0..1\nadd b 2..3 0..1"
    after = {"text": text + "\nadd c 9..10 0..1"}
    _, relations = run_with_state(tmp_path, "imagery", {"text": text}, [("command", "move a 5")], after)
    assert {"left_of(b,a)", "left_of(a,c)"} <= relations.keys()


def test_loaded_semantic_memory_gains_new_concepts(tmp_path):
    after = {"text": CONCEPTS + "\nbird = wings"}
    block, _ = run_with_state(tmp_path, "semantic_memory", {"text": CONCEPTS}, [], after)
    assert block.workspace.concepts["concept"].concepts == ["dog", "cat", "bird"]


def test_pattern_file_ignores_terminal_escapes_and_padding(tmp_path):
    (tmp_path / "patterns.txt").write_text("\x1b[32mdog = fur\x1b[0m\ncat = purrs\0\n")
    memory = Harness("sets", directory=tmp_path, path="patterns.txt").block.memory
    assert {name: memory.list_features(name) for name in memory} == {"dog": ["fur"], "cat": ["purrs"]}


def create_example(length, start_time=0):
    return {start_time + 10 * n: {f"i{n - 1}": 0, f"i{n}": 1} for n in range(length)}


@pytest.mark.parametrize("kind", ["sequences", "temporal"])
def test_long_labelled_example_is_stored_and_probed_completely(tmp_path, kind):
    script = {"label": {0: {"long": 1}}, "in": create_example(1200), "probe": create_example(1200, 50_000)}
    bench = Harness(kind, script, tmp_path)
    assert bench.block.memory.list_features("long") == [f"i{n}" for n in range(1200)]
    assert bench.get_frames() == [{"long": 1}, {"long": 1}]


def test_labelled_example_over_explicit_max_size_is_rejected(tmp_path):
    with pytest.raises(BlockFailure, match="'long' has over 5 items; raise max_size"):
        Harness("sequences", {"label": {0: {"long": 1}}, "in": create_example(8)}, tmp_path, max_size=5)


@pytest.mark.parametrize("kind", ["sets", "sequences", "temporal", "working_memory", "episodic_memory"])
def test_negative_level_is_rejected(tmp_path, kind):
    with pytest.raises(BlockFailure, match=r"'b' has the negative level -0\.8.*scale the levels"):
        Harness(kind, {0: {"a": 1.2, "b": -0.8}}, tmp_path)


def test_negative_level_is_used_with_differences(tmp_path):
    bench = Harness("sets", {0: {"a": 1.2, "b": -0.8}}, tmp_path, representation="differences")
    assert bench.block.memory.get_expected_levels("it_1") == approx({"a": 1.2, "b": -0.8})


def type_lines(route, kind, text, lines):
    links = {"entry": [], "keyboard": ["keys -> it"], "delayed": ["keys -> lag", "lag -> it"]}[route]
    run, records = create_run(
        f"""format = 1
        links = {json.dumps([*links, "it -> out"])}
        blocks.keys = {{type = "keyboard", entries = {json.dumps(lines if links else [])}}}
        blocks.lag.type = "delay"
        blocks.it = {{type = "{kind}", text = {json.dumps(text)}}}
        blocks.out.type = "print"
        """
    )
    with run:
        for index, line in enumerate([] if links else lines):
            run.schedule_entry(10 + index, "it", "facts" if kind == "rules" else "evidence", line)
        run.advance()
    return get_levels(records)


@pytest.mark.parametrize("route", ["entry", "keyboard", "delayed"])
@pytest.mark.parametrize(
    ("kind", "text", "lines", "id", "expected"),
    [
        ("bayes_net", ASIA, ["smoke=yes", "xray=yes"], "lung=yes", 0.646),
        ("bayes_net", ASIA, ["smoke=no", "xray=yes", "smoke yes"], "lung=yes", 0.646),
        ("bayes_net", ASIA, ["smoke=yes", "xray=yes", "smoke=?"], "lung=yes", 0.489),
        ("bayes_net", ASIA, ["smoke=yes", "xray=yes", "clear"], "lung=yes", 0.055),
        ("semantic_memory", CONCEPTS, ["fur=yes", "barks=yes"], "concept=dog", 0.72 / 0.76),
        ("semantic_memory", CONCEPTS, ["fur", "barks", "barks=?"], "concept=dog", 0.8 / 1.2),
        ("constraints", "a, b, c: x, y, z\ndifferent a, b, c", ["a=z", "b=x"], "a=z", 1),
        ("rules", "type t: a, b\nopen p(t)\nopen q(t)", ["not p(a)", "q(b)"], "p(a)", 0),
        ("rules", "type t: a, b\nopen p(t)\nopen q(t)", ["not p(a)", "p(a)"], "p(a)", 1),
    ],
    ids=lambda value: None if "\n" not in str(value) else "model",
)
def test_typed_evidence_accumulates_until_replaced_or_cleared(route, kind, text, lines, id, expected):
    levels = type_lines(route, kind, text, lines)
    assert levels and levels.get(id, 0) == approx(expected, abs=5e-4)


def test_table_rows_are_independent_cases():
    table = {"type": "table_in", "text": "smoke,xray\nyes,\n,yes", "label": "none", "header": "yes"}
    lines = [f"blocks.table.{key} = {json.dumps(value)}" for key, value in table.items()]
    lines += ['links = ["table -> it", "it -> out"]', 'blocks.out.type = "print"']
    records = run_circuit(
        "\n".join([*lines, f'blocks.it = {{type = "bayes_net", text = {json.dumps(ASIA)}}}'])
    )
    assert [x for t, id, x in list_events(records) if (t, id) == (100, "lung=yes")] == approx(
        [0.489], abs=5e-4
    )


@pytest.mark.parametrize(
    ("kind", "control", "value"),
    [
        ("sets", "delete", ["absent", ""]),
        ("sequences", "rename", ["absent", "other"]),
        ("temporal", "edit", ["absent", "tap @ 0"]),
        ("rules", "facts", "not next(a, absent)"),
        ("imagery", "command", "delete absent"),
        ("bayes_net", "evidence", "absent=?"),
    ],
)
def test_edit_of_an_absent_target_is_rejected(kind, control, value):
    run, _ = create_run(format_circuit(kind, {}))
    with run, pytest.raises(InputError, match="absent"):
        run["it"].receive(control, value)
