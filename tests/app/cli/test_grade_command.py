"""`cogwire grade`, and expectations that were written for other data."""

import csv
import random
from dataclasses import replace
from pathlib import Path

import pytest

import cogwire
from cogwire.circuit import examples, load, selection_edits, toml_writer
from cogwire.circuit.opening import LoadedCircuit
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry
from tests.support.circuits import run_cli

SOLUTION_LINKS = '"lessons -> memory", "lessons.label -> memory.label", "probe -> memory.probe",'
BIRD_FACTS = "\n".join(
    f"<{{bird{index}}} --> bird>.\n<{{bird{index}}} --> flyer>. %{int(index > 0)}%" for index in range(4)
)
EXPECTATION_CIRCUIT = """
links = ["words -> check"]
blocks.words = {type = "text_in", text = "cat"}
blocks.check = {type = "expect", id = "cat", as_written = true}
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_copy(name, example, *replacements, appended=""):
    text = examples.find_circuit(example).read_text("utf-8")
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    Path(name).write_text(text + appended, "utf-8")
    return name


def grade_copies(exercise, expected_results, *options):
    result = run_cli("grade", exercise, *expected_results, *options)
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [row["result"] for row in rows] == list(expected_results.values()), result.stdout + result.stderr
    assert result.returncode == (set(expected_results.values()) != {"pass"})
    return rows


def test_original_inputs_and_checks_apply_to_each_copy():
    exercise, solve = "exercise_1_wiring", ("links = [", f"links = [{SOLUTION_LINKS}")
    disable = 'type = "expect"', 'type = "expect"\ndisabled = true'
    cogwire.load(write_copy("deleted.toml", exercise)).remove("check").save("deleted.toml")
    cogwire.load(write_copy("solved_deleted.toml", exercise, solve)).remove("check").save(
        "solved_deleted.toml"
    )
    forged = '\n[blocks.forged]\ntype = "keyboard"\nentries = ["dog: 0.5"]\nstart = 4000\n'
    expected_results = {
        write_copy("solved.toml", exercise, solve): "pass",
        "solved_deleted.toml": "pass",
        write_copy("renamed.toml", exercise, solve, ("memory", "brain"), ("check", "test")): "pass",
        write_copy("other_probe.toml", exercise, solve, ('["barks, tail"]', '["wings"]')): "pass",
        "deleted.toml": "fail",
        write_copy("disabled.toml", exercise, disable): "fail",
        write_copy("altered.toml", exercise, ('id = "dog"', 'when = "never"')): "fail",
        write_copy("forged.toml", exercise, ("memory -> check", "forged -> check"), appended=forged): "fail",
    }
    grade_copies(exercise, expected_results)


def test_data_files_come_from_the_exercise_and_no_output_is_written(tmp_path):
    exercise, log = "exercise_5_fitting", '\n[blocks.log]\ntype = "log"\npath = "log.csv"\n'
    solved = write_copy("solved.toml", exercise, ("half_life = 500", "half_life = 1750"), appended=log)
    late_input = write_copy("late.toml", exercise, ("duration = 1", "duration = 2150"))
    grade_copies(exercise, {solved: "pass", late_input: "fail"})
    assert not (tmp_path / "log.csv").exists()


def test_grouped_blocks_are_graded():
    loaded = LoadedCircuit.from_name("exercise_2_stereotypes").override_settings({"memory.novelty": 0.58})
    grouped = selection_edits.extract_subcircuit(
        loaded.circuit, selection_edits.Selection(("memory",)), "group", loaded.build()
    )
    toml_writer.save_circuit(grouped, Path("grouped.toml"))
    grade_copies("exercise_2_stereotypes", {"grouped.toml": "pass"})


def test_student_inputs_are_kept():
    exercise = "exercise_4_evidence"
    grade_copies(exercise, {write_copy("a.toml", exercise, ("<{Tweety} --> bird>.", BIRD_FACTS)): "pass"})


def test_typed_input_and_state_count_only_where_the_exercise_allows():
    def write_with_transcript(name, circuit, block, text, **changes):
        entries = (TranscriptEntry(100, block, "", text),)
        toml_writer.save_circuit(replace(circuit, transcript=entries, **changes), Path(name))
        return name

    Path("exercise.toml").write_text(EXPECTATION_CIRCUIT.replace('"text_in", text = "cat"', '"keyboard"'))
    original = load(Path("exercise.toml"))
    write_with_transcript("typed.toml", original, "words", "cat")
    write_with_transcript("with_state.toml", original, "words", "cat", state="missing.state")
    assert run_cli("run", "typed.toml").returncode == 0
    grade_copies("exercise.toml", {"typed.toml": "fail", "with_state.toml": "fail"})
    grade_copies("typed.toml", {"exercise.toml": "pass"})
    cogwire.load("exercise.toml").set({"check.student_inputs": "words"}).save("open.toml")
    grade_copies("open.toml", {"typed.toml": "pass"})


def test_score_block_is_part_of_the_checks():
    cogwire.load("classify_table").remove("score").save("copy.toml")
    grade_copies("classify_table", {"copy.toml": "pass"})


def test_invalid_copies_get_rows_and_grading_continues(tmp_path):
    exercise, loop = "exercise_3_feedback", ("links = [", 'links = ["decay -> gate", "gate -> decay",')
    code = "\n[blocks.code]\ntype = 'python'\ncode = 'open(\"marker\", \"w\")'\n"
    Path("=1+1.toml").write_bytes(b"\xff[not toml")
    expected_results = {
        "=1+1.toml": "error",
        "missing.toml": "error",
        write_copy("code.toml", exercise, appended=code): "error",
        write_copy("endless.toml", exercise, loop, (" and t < 10000", "")): "timeout",
        write_copy("solved.toml", exercise, loop, ("value if value > 0.01 else 0", "value * 0.9")): "pass",
    }
    rows = grade_copies(exercise, expected_results, "--timeout", "4", "--out", "grades.csv", "--trust")
    assert rows[0]["file"] == "'=1+1.toml" and "consent" in rows[2]["details"]
    assert list(csv.DictReader(Path("grades.csv").read_text("utf-8-sig").splitlines())) == rows
    assert not (tmp_path / "marker").exists()


def test_copy_cannot_read_files_beside_the_exercise(tmp_path):
    (tmp_path / "teacher").mkdir()
    (tmp_path / "student").mkdir()
    Path("teacher/exercise.toml").write_text(EXPECTATION_CIRCUIT)
    Path("teacher/solution.toml").write_text("format = 1")
    part = 'blocks.part = {type = "subcircuit", path = "../teacher/solution.toml"}'
    Path("student/copy.toml").write_text(EXPECTATION_CIRCUIT + part)
    grade_copies("teacher/exercise.toml", {"student/copy.toml": "error"})
    grade_copies("teacher/exercise.toml", {"student/copy.toml": "pass"}, "--trust-copies")


def test_out_must_not_replace_a_copy():
    copy = write_copy("copy.toml", "exercise_1_wiring")
    assert run_cli("grade", "exercise_1_wiring", copy, "--out", copy).returncode == 2
    assert "Exercise 1" in Path(copy).read_text("utf-8")


def test_example_expectation_is_skipped_for_other_data():
    generator = random.Random(0)
    rows = (f"{generator.random():.3f},{generator.choice('abc')}" for _ in range(90))
    Path("noise.csv").write_text("\n".join(["x,label", *rows]))
    cogwire.load("classify_table").set({"table.path": "noise.csv"}).save("saved.toml")
    write_copy("by_hand.toml", "classify_table", ("data/instruments.csv", "noise.csv"))
    for name in "saved.toml", "by_hand.toml":
        result = run_cli("run", name)
        assert result.returncode == 0 and "written for other data" in result.stderr


def test_example_expectation_is_evaluated_for_its_own_data():
    cogwire.load("classify_table").set({"mark.id": "'label: none'"}).save("broken.toml")
    assert run_cli("run", "broken.toml").returncode == 1


def test_own_expectation_is_skipped_for_other_data_until_it_is_edited():
    Path("own.toml").write_text(EXPECTATION_CIRCUIT)
    cogwire.load("own.toml").set({"words.text": "dog"}).save("other.toml")
    assert run_cli("run", "other.toml").returncode == 0
    cogwire.load("other.toml").set({"check.id": "bird"}).save("edited.toml")
    assert run_cli("run", "edited.toml").returncode == 1
