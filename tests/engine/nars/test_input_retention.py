"""By default, eternal input and questions are never evicted, and a listing of memory reads back unchanged."""

import random
from io import StringIO
from pathlib import Path

import pytest

from cogwire.errors import InputError
from cogwire.nars import Reasoner, Settings, parse, read_script
from cogwire.nars.memory import concept_memory
from cogwire.nars.narsese import term_limits
from cogwire.nars.procedural import hypothesis_table
from cogwire.nars.shell.interpreter import Shell

NO_FORWARD_INFERENCE = Settings(input_budget=0)
KNOWLEDGE = {
    "chain": ["<a --> b>.", "<b --> c>.", "<c --> d>.", "200"],
    "mixed": ["<a --> b>.", "<b --> c>.", "<a --> c>. %0.2;0.6%", "<(p &/ ^go) =/> g>.", "p. :|:", "200"],
}


def run_lines(shell, lines):
    shell.output = StringIO()
    for line in lines:
        shell.execute_line(line)
    return shell.output.getvalue().splitlines()


def list_beliefs(listing):
    return sorted(line for line in listing if not line.startswith("//"))


def test_exception_survives_55000_unrelated_facts():
    reasoner = Reasoner(NO_FORWARD_INFERENCE)
    reasoner.tell("<penguin --> flyer>. %0%")
    reasoner.receive(f"fact{index}." for index in range(55_000))
    reasoner.receive(["<penguin --> bird>.", "<bird --> flyer>."])
    assert reasoner.ask("<penguin --> flyer>?").belief.frequency < 0.5
    assert reasoner.counts().forgotten_inputs == 0


def test_events_are_evicted_but_eternal_judgements_goals_and_procedures_are_not(monkeypatch):
    monkeypatch.setattr(concept_memory, "MAX_EVICTABLE_CONCEPTS", 64)
    monkeypatch.setattr(hypothesis_table, "MAX_INPUT_HYPOTHESES", 5)
    monkeypatch.setattr(hypothesis_table, "MAX_LEARNED_HYPOTHESES", 8)
    reasoner = Reasoner(Settings(task_capacity=5, input_budget=20))
    procedures = [f"<(p{index} &/ ^go) =/> g{index}>." for index in range(40)]
    reasoner.receive([*procedures, *(f"goal{index}!" for index in range(20))])
    for index in range(300):
        reasoner.tell(f"event{index}. :|:")
        assert reasoner.counts().concepts <= 40 + 64
    terms = {parse(text).term for text in procedures}
    assert terms <= {belief.term for belief in reasoner.hypotheses()}
    assert terms <= {belief.term for belief, origin in reasoner.list_origins() if origin.kind == "input"}
    assert reasoner.ask("goal0@").belief.confidence == 0.9


@pytest.mark.parametrize("punctuation", ".!?")
def test_input_past_the_limit_is_rejected(monkeypatch, punctuation):
    monkeypatch.setattr(term_limits, "MAX_INPUT_COUNT", 3)
    reasoner = Reasoner()
    reasoner.receive(name + punctuation for name in "abca")
    with pytest.raises(InputError, match=r"holds 3 .* set \w*capacity"):
        reasoner.tell("d" + punctuation)


@pytest.mark.parametrize(
    "facts",
    [["<x{0} --> animal>."], ["<x{0} --> kind{0}>.", "<kind{0} --> animal>."]],
    ids=["input", "derived"],
)
def test_600_questions_before_their_facts_are_all_answered(facts):
    reasoner, indices = Reasoner(Settings(input_budget=0, question_budget=1600)), list(range(600))
    reasoner.receive(f"<x{index} --> animal>?" for index in indices)
    random.Random(0).shuffle(indices)
    answers = [a for index in indices for fact in facts for a in reasoner.tell(fact.format(index)).answers]
    assert len({answer.question for answer in answers if answer.belief.confidence > 0.8}) == 600


def test_one_fact_answers_one_pending_question_per_cycle():
    reasoner = Reasoner(NO_FORWARD_INFERENCE)
    reasoner.receive(f"<x{index} --> animal>?" for index in range(60))
    reasoner.receive((f"<x{index} --> cat>." for index in range(60)), cycles=1)
    answers = reasoner.receive(["<cat --> animal>."], cycles=120).answers
    assert len({answer.question for answer in answers if answer.belief.confidence > 0.8}) == 60


def test_restored_question_queues_give_the_same_answers():
    generator, original, restored = random.Random(1), Reasoner(Settings(question_budget=400)), None
    for step in range(150):
        punctuation = "." if step > 30 and step % 3 else "?"
        text = f"<n{generator.randrange(30)} --> n{generator.randrange(30, 40)}>{punctuation}"
        answers = [answer.sentence for answer in original.tell(text).answers]
        if restored:
            assert [answer.sentence for answer in restored.tell(text).answers] == answers
        if step % 40 == 39:
            restored = Reasoner(original.settings)
            restored.restore_state(original.export_state())


def test_questions_about_past_cycles_expire():
    reasoner = Reasoner()
    for index in range(50):
        reasoner.receive([f"event{index}? :|:"], cycles=100)
    assert reasoner.counts().questions <= 3


def test_load_drops_version_1_default_capacities_and_keeps_explicit_ones(tmp_path):
    reasoner = Reasoner()
    reasoner.load(Path(__file__).parents[2] / "integration" / "stored" / "format-1.nars")
    assert (reasoner.settings.capacity, reasoner.settings.question_capacity) == (None, None)
    inputs = {belief.term.text for belief, origin in reasoner.list_origins() if origin.kind == "input"}
    assert inputs == {"<a --> b>", "<b --> c>"}
    assert reasoner.tell("<x --> y>.").answers
    Reasoner(Settings(capacity=50_000)).save(tmp_path / "bounded.nars")
    reasoner.load(tmp_path / "bounded.nars")
    assert reasoner.settings.capacity == 50_000


@pytest.mark.parametrize("is_fresh", [True, False])
@pytest.mark.parametrize("name", KNOWLEDGE)
def test_concept_listing_round_trips(name, is_fresh):
    shell = Shell(Reasoner())
    run_lines(shell, [*KNOWLEDGE[name], "5000"])
    listing = run_lines(shell, ["*concepts"])
    shell = Shell(Reasoner()) if is_fresh else shell
    run_lines(shell, [*listing, *listing, "1000"])
    assert list_beliefs(run_lines(shell, ["*concepts"])) == list_beliefs(listing)
    assert all(item.reported for _, item in read_script(listing))


def test_restored_input_is_evidence_once_and_is_revised_by_new_input():
    listing = run_lines(Shell(Reasoner()), [*KNOWLEDGE["chain"], "<a --> d>?", "*concepts"])
    shell = Shell(Reasoner())
    run_lines(shell, listing[listing.index("//*concepts") :])
    assert shell.reasoner.ask("<a --> d>?").belief.confidence == pytest.approx(0.729)
    shell.execute_line("<a --> b>. %0%")
    assert shell.reasoner.ask("<a --> b>?").belief.truth == pytest.approx((0.5, 18 / 19))
