"""Questions, time, memory and explanations, through the public interface."""

import random
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cogwire.errors import InputError
from cogwire.nars import Reasoner, Settings, atom, parse


def create_reasoner(*lines, **settings):
    reasoner = Reasoner(Settings(**settings), report_derived=True)
    for line in lines:
        reasoner.step(line) if isinstance(line, int) else reasoner.tell(line)
    return reasoner


def test_rule_with_two_conditions_answers_query():
    rule = "<(<($1 * $2) --> mother> && <($2 * $3) --> mother>) ==> <($1 * $3) --> granny>>."
    answer = create_reasoner("<(ann * bo) --> mother>.", "<(bo * cy) --> mother>.", rule).ask(
        "<(?1 * cy) --> granny>?"
    )
    assert str(answer.sentence) == "<(ann * cy) --> granny>. %1.00;0.729%"


def test_image_question_keeps_all_relation_arguments():
    answer = create_reasoner("<(*,ann,bo,book) --> gives>.").ask("<?what --> (/,gives,ann,bo,_)>?")
    assert answer.sentence.term.args[0] is atom("book")


def test_answer_is_reported_once():
    reasoner = create_reasoner("<ant --> insect>.", "<insect --> animal>.", "<animal --> being>.")
    answers = reasoner.receive(["<ant --> being>?"], 1000).answers
    assert [str(answer.sentence) for answer in answers] == ["<ant --> being>. %1.00;0.729%"]


def test_conclusion_is_derived_once_with_stable_confidence():
    reasoner = create_reasoner("<oak --> tree>.")
    derived = reasoner.receive(["<tree --> plant>."], 5000).derived
    assert [belief.confidence for belief in derived if belief.term.text == "<oak --> plant>"] == [
        pytest.approx(0.81)
    ]
    assert reasoner.ask("<oak --> plant>?", 5000).sentence.truth.confidence == 0.81
    assert reasoner.cycles_until_work is None


def test_proportion_gives_weak_positive_answer():
    reasoner = create_reasoner(
        "<(ice * fire) --> unlike>.", "<([cold] * [hot]) --> unlike>.", "<fire --> [hot]>."
    )
    truth = reasoner.ask("<ice --> [cold]>?").sentence.truth
    assert truth.frequency == 1 and 0.2 < truth.confidence < 0.5


def test_active_question_reports_each_better_answer():
    reasoner = create_reasoner("<a --> c>?", 5000, "<a --> b>.", 5000)
    assert [a.sentence.truth.confidence for a in reasoner.receive(["<b --> c>."], 100).answers] == [0.81]
    assert reasoner.receive(["<a --> c>."], 100).answers[-1].sentence.truth.confidence > 0.9


def test_conclusion_is_updated_when_premise_is_revised():
    reasoner = create_reasoner("<a --> b>.", "<b --> c>.", 100, "<a --> b>. %0;0.9%", 100)
    assert reasoner.ask("<a --> c>?").sentence.truth.frequency == 0.5


RULE_TEMPLATE = "<(<($1 * #2) --> r{}> && <(#2 * $3) --> next>) ==> <($1 * $3) --> r{}>>."
DEEP_QUESTIONS = {
    "<a0 --> a20>?": [f"<a{i} --> a{i + 1}>." for i in range(20)],
    "<b0 ==> b20>?": [f"<b{i} ==> b{i + 1}>." for i in range(20)],
    "<s --> c20>?": ["<s --> c0>.", *(f"<<$1 --> c{i}> ==> <$1 --> c{i + 1}>>." for i in range(20))],
    "<d0 --> d20>?": [f"<d{i} {'-->' if i % 3 else '<->'} d{i + 1}>." for i in range(20)],
    "<(s * ?x) --> r5>?": [
        "<(s * n0) --> r0>.",
        *(
            line
            for i in range(5)
            for line in (RULE_TEMPLATE.format(i, i + 1), f"<(n{i} * n{i + 1}) --> next>.")
        ),
    ],
}


@pytest.fixture(scope="module")
def large_reasoner():
    lines = [f"<x{i} --> k{i % 200}>." for i in range(10_000)] + [
        line for chain in DEEP_QUESTIONS.values() for line in chain
    ]
    lines += [line for i in range(20) for line in (f"<a{i} --> side{i}>.", f"<spur{i} --> a{i}>.")]
    random.Random(0).shuffle(lines)
    reasoner = Reasoner()
    for line in lines:
        reasoner.tell(line)
    return reasoner


@pytest.mark.parametrize("question", DEEP_QUESTIONS)
def test_deep_question_gets_full_confidence_among_10000_beliefs(large_reasoner, question):
    answer = large_reasoner.ask(question, 2000)
    assert answer.sentence.truth == pytest.approx((1, 0.9 ** len(DEEP_QUESTIONS[question])), abs=1e-6)
    inputs = {step.sentence for _, step in large_reasoner.explain(answer).walk() if step.rule == "input"}
    assert inputs == set(map(parse, DEEP_QUESTIONS[question]))


def test_explain_lists_missing_premises():
    failure_tree = create_reasoner(
        "<ant --> insect>.", "<insect --> animal>.", "<fern --> plant>.", 100
    ).explain("<ant --> being>?")
    assert not failure_tree.is_answered
    assert [s.sentence.text for _, s in failure_tree.walk()] == [
        f"<{x} --> being>?" for x in ("ant", "insect", "animal")
    ]


def test_reported_sentence_is_not_counted_twice():
    first, second = create_reasoner("<a --> b>."), Reasoner()
    for _ in range(3):
        second.tell(first.ask("<a --> b>?").sentence)
        first.tell(second.ask("<a --> b>?").sentence)
    assert first.ask("<a --> b>?").sentence.truth.confidence == 0.9


def test_prediction_and_abduction_have_occurrence_times():
    reasoner = create_reasoner("<(&/,a,+30,b,+10) =/> c>.", "<(d &/ +7) =/> e>.", 98)
    derived = reasoner.receive(["a. :|:", "e. :|:"], 30).derived + reasoner.receive(["b. :|:"], 5).derived
    times = {
        belief.term.text: belief.time
        for belief in derived
        if belief.rule in ("deduction", "abduction") and belief.time
    }
    assert (times["d"], times["c"]) == (93, 140)
    assert reasoner.ask("c? :/:", 0).sentence.text == "c. :/:"


def test_intervals_are_measured_summed_and_averaged():
    assert create_reasoner("a. :|:", 7, "b. :|:", 50).ask("<a =/> b>?").sentence.text == "<(a &/ +8) =/> b>."
    chain = create_reasoner("<(a &/ +3) =/> b>.", "<(b &/ +4) =/> c>.")
    assert chain.ask("<a =/> c>?").sentence.text == "<(a &/ +7) =/> c>."
    assert (
        create_reasoner("<(a &/ +4) =/> b>.", "<(a &/ +8) =/> b>.").ask("<a =/> b>?").sentence.text
        == "<(a &/ +6) =/> b>."
    )


def test_latest_event_answers_and_older_events_are_discounted():
    reasoner = create_reasoner("<lamp --> [on]>. :|:", "<lamp --> [off]>. :|:", 1000)
    assert reasoner.ask("<lamp --> [?how]>? :|:").sentence.text == "<lamp --> [off]>. :\\:"
    soon, late = (
        create_reasoner("<(a && b) ==> c>.", "a. :|:", delay, "b. :|:").ask("c? :|:") for delay in (1, 45)
    )
    assert soon.belief.confidence == pytest.approx(0.729, abs=0.001)
    assert late.belief.confidence < 0.4


def test_long_event_history_is_summarized():
    reasoner = create_reasoner(*[f"rain. :|: %{i % 4 > 0:d}%" for i in range(400)])
    proof = reasoner.explain("rain.")
    assert (proof.rule, proof.note) == ("summary", "400 observations, from cycle 0 to 399")
    assert proof.sentence.truth.frequency == pytest.approx(0.75, abs=0.02)


def test_recurring_event_pairs_with_new_knowledge():
    reasoner = create_reasoner(*["<tom --> cat>. :|:"] * 20, "<cat --> pet>.", 500)
    derived = reasoner.tell("<tom --> cat>. :|:").derived
    assert "<tom --> pet>. :|:" in [belief.sentence.text for belief in derived]


def test_memory_evicts_conclusions_before_input():
    facts = [f"<x{i} --> k{i % 3}>." for i in range(80)]
    reasoner = create_reasoner(*facts[:50], 2000, capacity=50)
    counts = reasoner.counts()
    assert (counts.concepts, counts.told, counts.forgotten_inputs) == (50, 50, 0) and counts.forgotten
    for fact in facts[50:]:
        reasoner.tell(fact)
    assert reasoner.counts().concepts == 50 and reasoner.counts().forgotten_inputs >= 30
    assert reasoner.ask("<x79 --> k1>?").sentence.truth.confidence >= 0.9
    reasoner.settings = replace(reasoner.settings, capacity=10)
    assert reasoner.counts().concepts == 10


def test_horizon_is_set_per_reasoner():
    one, two = (
        create_reasoner("<a --> m>.", "<b --> m>.", horizon=k).ask("<a --> b>?").belief for k in (1, 2)
    )
    assert (one.confidence, two.confidence) == pytest.approx((0.81 / 1.81, 0.81 / 2.81))


def test_idle_reasoner_skips_any_number_of_cycles():
    reasoner = create_reasoner("<a --> b>.", 10**14)
    assert (reasoner.time, reasoner.cycles_until_work) == (10**14 + 1, None)


def test_operation_receives_arguments_and_returns_result():
    reasoner = Reasoner()
    reasoner.register("double", lambda number, _: 2 * int(number.name))
    reasoner.register("^look", lambda target: parse(f"<{target} --> [seen]>. :|:"))
    assert reasoner.tell("(^double,{SELF},21,?x)!").executed[0].arguments[-1] is atom("42")
    reasoner.tell("(^look,{SELF},door)! :|:")
    assert reasoner.ask("<?x --> [seen]>? :|:").sentence.text == "<door --> [seen]>. :|:"
    assert not reasoner.tell("(^look,{SELF},sun)! %0%").executed


def test_memory_queries_return_matching_beliefs():
    reasoner = create_reasoner(
        "<cat --> pet>. %0.6%", "<dog --> pet>.", "<pet --> animal>.", "<oak --> tree>.", "<oak --> big>."
    )
    assert reasoner.active_concepts(1)[0][0] is atom("pet")
    assert reasoner.beliefs("PET cat", "confidence", 1)[0].sentence == parse("<cat --> pet>. %0.6%")
    assert {term.text for term in reasoner.network("cat").nodes} == {"cat", "dog", "pet", "animal"}
    with pytest.raises(InputError, match="did you mean 'confidence'"):
        reasoner.beliefs(sort="confidense")


@pytest.mark.parametrize("values", [{"capacity": 0}, {"activity_decay": 1.0}, {"horizon": float("nan")}])
def test_settings_reject_out_of_range_values(values):
    with pytest.raises(InputError, match=next(iter(values))):
        Settings(**values)


def create_reading(text):
    return replace(parse(text), reading=True)


def test_reading_withdraws_only_previous_reading_and_its_conclusions():
    reasoner = Reasoner()
    reasoner.receive(
        ["<worn --> faulty>.", "<pump --> worn>. %1;0.5%", create_reading("<pump --> worn>. %0.9%")], 50
    )
    assert reasoner.ask("<pump --> faulty>?").belief.frequency > 0.9
    reasoner.receive([create_reading("<pump --> worn>. %0%")], 50)
    assert reasoner.ask("<pump --> worn>?").belief.truth == pytest.approx((0.1, 10 / 11))
    assert reasoner.ask("<pump --> faulty>?").belief.confidence <= 0.5 * 0.9


def test_readings_of_different_terms_are_independent_evidence():
    reasoner = Reasoner()
    reasoner.receive(
        [create_reading(f"<{{{dog}}} --> {kind}>.") for dog in "abc" for kind in ("dog", "pet")], 200
    )
    assert reasoner.ask("<dog --> pet>?").belief.confidence > 0.6


def test_explain_truncates_long_subgoal_chain():
    reasoner = Reasoner(Settings(input_budget=0))
    reasoner.receive([*(f"<s{n} =/> s{n + 1}>." for n in range(600)), "<^go =/> s0>."])
    (execution,) = reasoner.receive(["s600! :|:"]).executed
    assert "and so on" in str(reasoner.explain(execution.goal))


def test_intern_table_keeps_live_terms_and_frees_unused_ones():
    live_term, unused_term = atom("live_term one"), weakref.ref(atom("unused_term one"))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: [atom(f"shared {n}") for n in range(20_000)], range(2))
    assert first == second and atom("live_term one") is live_term
    for n in range(100_000):
        if unused_term() is None:
            break
        atom(f"passing {n}")
    assert unused_term() is None


def test_question_about_past_returns_state_at_that_time():
    reasoner = Reasoner()
    for frequency in (1, 1, 0, 0, 1):
        reasoner.receive([f"open. :|: %{frequency}%"], 30)
    reasoner.restore_state(reasoner.export_state())
    times = (0, 50, 60, 100, 119, 120, 150)
    assert [reasoner.ask(f"open? :!{time}:", 0).belief.frequency for time in times] == [1, 1, 0, 0, 0, 1, 1]


def test_proof_notes_weak_inference():
    reasoner = Reasoner()
    reasoner.receive(["<a --> m>.", "<b --> m>.", "<<a --> b> ==> c>.", "<m --> n>."])
    assert reasoner.explain(reasoner.ask("c?")).note == "rests on a guess, by abduction"
    assert reasoner.explain(reasoner.ask("<a --> n>?")).note == ""
    assert reasoner.explain("<a --> b>?").short_text == "<a --> b>. %1.00;0.448%"


def test_explain_finds_goal_of_any_tense():
    reasoner = Reasoner()
    reasoner.tell("outside! :|:")
    assert reasoner.explain("outside!").rule == "input"


def test_withdrawn_reading_leaves_no_dependent_belief():
    rng, reasoner = random.Random(1), Reasoner()
    reasoner.receive(["<a --> b>.", "<b --> c>.", "<d --> c>.", "<(&,a,d) --> e>."], 20)
    for _ in range(400):
        instance, kind = rng.choice("pqr"), rng.choice("abd")
        reasoner.receive([create_reading(f"<{instance} --> {kind}>. %{rng.random():.2f}%")], 10)
    reasoner.receive(
        [create_reading(f"<{instance} --> {kind}>. %0.123%") for instance in "pqr" for kind in "abd"], 0
    )
    proofs = [reasoner.explain(belief) for belief in reasoner.beliefs(limit=10_000)]
    inputs = {step.sentence for proof in proofs for _, step in proof.walk() if step.rule == "input"}
    assert {round(sentence.truth.frequency, 3) for sentence in inputs} == {1, 0.123}
