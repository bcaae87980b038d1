"""Seeded fuzzing of every parser. Parsed input is also reasoned with, printed, saved and restored."""

import copy
import json
from contextlib import suppress
from functools import reduce
from io import StringIO
from operator import getitem
from pathlib import Path
from random import Random

import pytest

from cogwire.errors import InputError
from cogwire.io.archive import Archive
from cogwire.io.text_files import read_lines
from cogwire.nars import Batch, NarseseError, Reasoner, Sentence, Settings, atom, parse, read_line
from cogwire.nars.language import read_pair
from cogwire.nars.logic import rule_table
from cogwire.nars.shell.expectation_checker import check_file
from cogwire.nars.shell.interpreter import Shell
from tests.support.narsese_strategies import generate_sentence, generate_term, mutate_text

SMALL_SETTINGS = Settings(
    capacity=60, question_budget=400, input_budget=100, burst=200, operations=("^go", "^pick")
)
RULES_TEXT = Path(rule_table.__file__).with_name("rules.txt").read_text("utf-8")
LINE_TEMPLATES = [
    *(
        "*why {s}",
        "*query 0.5 {s}",
        "*concurrent",
        "*setopname 2 ^pick",
        "*setoparg 2 1 {t}",
        "*babblingops=1",
    ),
    *("*motorbabbling=0.5", "*concepts", "*save m.nars", "*load m.nars", "IN: {s} {{0 : 1}}", "// note"),
    *("''outputMustContain('{s}')", "//expected: ^go executed with args {t}"),
    *("//expected: Answer: {s} Truth: frequency=1.0, confidence=0.5", "{s}", "{s}", "{s}"),
]


def is_round_trip_safe(sentence):
    return read_line(str(sentence).encode().decode()) == sentence


def test_mutated_line_raises_located_error_or_round_trips():
    rng, parsed_count = Random(0), 0
    for _ in range(1500):
        pair = rng.choice(["cat eat-s = ", "? = ", "a != ", ""]) + generate_term(rng, 1)
        for reader, line in ((read_line, generate_sentence(rng)), (read_pair, pair)):
            try:
                item = reader(mutate_text(rng, line))
            except NarseseError as error:
                assert error.line == 1 <= error.column
            else:
                parsed_count += 1
                assert not isinstance(item, Sentence) or is_round_trip_safe(item)
    assert 300 < parsed_count < 2700


@pytest.mark.parametrize("seed", range(10))
def test_random_sentences_are_processed_and_saved(seed):
    rng, reasoner = Random(seed), Reasoner(SMALL_SETTINGS, report_derived=True)
    for _ in range(30):
        report = reasoner.receive([line := generate_sentence(rng)], rng.choice([0, 1, 20]))
        assert all(
            is_round_trip_safe(item.sentence) for item in (*report.derived, *report.answers, *report.executed)
        )
        assert is_round_trip_safe(reasoner.explain(line).sentence)
    saved = Archive.from_state(reasoner.export_state())
    reasoner.restore_state(saved.to_state([Sentence]))
    assert Archive.from_state(reasoner.export_state()).text == saved.text
    reasoner.step(10**6)
    assert (reasoner.cycles_until_work or 10**6) >= 10**6


@pytest.mark.parametrize("seed", range(4))
def test_random_script_runs_and_is_checked(tmp_path, seed):
    rng, file = Random(seed), tmp_path / "script.nal"
    lines = [
        rng.choice(LINE_TEMPLATES).format(s=generate_sentence(rng), t=generate_term(rng, 1))
        for _ in range(60)
    ]
    text = "\n".join(mutate_text(rng, line) if rng.random() < 0.5 else line for line in lines)
    file.write_text(text.replace("\0", ""), "utf-8", "replace")
    shell = Shell(Reasoner(SMALL_SETTINGS), StringIO(), StringIO())
    shell.run_lines(read_lines(file), file)
    output, errors = shell.output.getvalue(), shell.error_output.getvalue()
    assert 0 < shell.error_count == errors.count("error: ")
    assert "\x1b" not in output + errors and "corrupt" not in errors
    assert check_file(file).failures


def iter_key_paths(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from iter_key_paths(value[key], (*path, key))


def test_corrupt_state_is_rejected_or_usable():
    rng, reasoner, rejected_count = Random(1), Reasoner(SMALL_SETTINGS), 0
    lines = ["a. :|:", "c! :|:", "c. :|:", "<(a &/ ^go) =/> c>.", "<a --> b>.", "<b --> ?x>?", "a. :|:", "c!"]
    examples = [Batch.of({"p": 0.5}, "x"), Batch.of({"q": 0.5}, "y"), Batch.of({"p": 0.5})]
    for item in [*examples, *lines]:
        reasoner.tell(item)
    saved = Archive.from_state(reasoner.export_state() | {"random": None})
    random_state, paths = reasoner.export_state()["random"], list(iter_key_paths(json.loads(saved.text)))
    for _ in range(250):
        state, (*path, key) = json.loads(saved.text), rng.choice(paths)
        other = copy.deepcopy(reduce(getitem, rng.choice(paths), state))
        reduce(getitem, path, state)[key] = rng.choice([None, 0, 1, -1, 0.5, "a", "$1", [], {}, other])
        if "\0" in path or key == "\0":
            continue  # the archive's own tags
        try:
            reasoner.restore_state(
                Archive(json.dumps(state), saved.arrays).to_state() | {"random": random_state}
            )
        except InputError:
            rejected_count += 1
            continue
        assert reasoner.receive([*lines, examples[-1]], 3).inputs
        assert all(reasoner.explain(belief).sentence for belief in reasoner.beliefs(limit=10))
    assert 50 < rejected_count < 240


def test_mutated_rule_raises_located_error_or_parses():
    rng, lines = Random(2), RULES_TEXT.split("\n")
    required_rules = [line for line in lines if rule_table.DETACHMENT_RULE_TEXT in line or "by=inst" in line]
    for line in lines[14:] * 3:
        try:
            table = rule_table.RuleTable("\n".join([mutate_text(rng, line), *required_rules]))
        except InputError as error:
            assert error.line == 1
        else:
            assert table.get_plans("-->") and table.get_figures("==>", ".")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("deduction  A |- B", "unknown truth function ''"),
        ("deduction  A |- B  deductoin", "did you mean 'deduction'"),
        ("deduction  A |- B  deduction  backwrd", "did you mean 'backward'"),
        ("deduction A |- B deduction", "two spaces apart"),
        ("deduction  A; B; C |- B  deduction", "expected two premises"),
        ("deduction  <A -> B> |- B  deduction", "expected a copula"),
        ("induction  A; B |- <A ==> B>  induction  $M", "needs the metavariable M"),
    ],
)
def test_malformed_rule_error_reports_line_and_hint(line, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        rule_table.RuleTable(f"NAL-1\n{line}")


@pytest.mark.parametrize("name", ["a\ufeffb", "a\x9bb", "\udce9", "a\u2028b", "http://x"])
def test_unusual_atom_name_prints_safely_and_round_trips(name):
    sentence = Sentence(atom(name))
    assert str(sentence).isprintable() and is_round_trip_safe(sentence)
    assert parse(f"(! {atom(name)}).").term.args == (atom(name),)


def test_execution_with_unbound_query_variable_round_trips():
    assert is_round_trip_safe(Reasoner().tell("(^go,?where)!").executed[0].sentence)


def test_interval_sum_over_digit_limit_round_trips():
    max_interval = "+" + "9" * 15
    assert is_round_trip_safe(
        Reasoner().tell(f"<(&/,a,{max_interval},{max_interval}) =/> b>.").inputs[0].sentence
    )


def test_indifferent_goal_executes_nothing_at_threshold_zero():
    assert not Reasoner(Settings(operations=("^go",), decision_threshold=0)).tell("g! :|: %0.5%").executed


@pytest.mark.parametrize(
    ("line", "message"), [("cat (pet) = CAT", "without brackets"), ("a = A B", "nothing more")]
)
def test_malformed_pair_error_names_cause(line, message):
    with pytest.raises(NarseseError, match=message):
        read_pair(line)


def test_rejected_command_changes_no_settings():
    shell = Shell(Reasoner())
    for line in ("*setopname 1 ^go", "*setoparg 1 1 $x", "*save a\0.nars", '*setoparg 1 1 "a //b" // note'):
        with suppress(InputError):
            shell.execute_line(line)
    assert shell.reasoner.settings.operations == ('<({SELF} * "a //b") --> ^go>',)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Sentence(atom("a"), ";"),
        lambda: Sentence(atom("a"), tense="now"),
        lambda: Sentence(parse("<?x --> a>?").term),
        lambda: Settings(capacity=1.5),
        lambda: Settings(horizon=float("nan")),
        lambda: Settings(operations="^go"),
        lambda: Reasoner().receive("a."),
        lambda: Reasoner().step(10**16),
    ],
)
def test_invalid_python_argument_is_rejected(call):
    with pytest.raises(ValueError, match=r"must|only"):
        call()
