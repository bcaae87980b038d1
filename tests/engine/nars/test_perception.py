"""Perception's implications are ordinary beliefs in inference, questions, proofs, eviction and files."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.errors import InputError
from cogwire.nars import Batch, Reasoner, Settings, parse_term
from cogwire.nars.narsese import truth
from cogwire.nars.perception.patch_encoding import Patch, decode_key, encode_term

PRESS_GOAL = "(<$x --> [seen]> &/ <({SELF} * $x) --> ^press>)!"
STROKE_PATCH = "(&&,<{eye1_6_15} --> [bright]>,<{eye1_7_15} --> [bright]>,<{eye1_8_15} --> [bright]>)"
LABEL_ONE = "<digit1 --> [seen]>"


def format_label(name):
    return f"<{name} --> [seen]>"


def create_trained_reasoner(*sentences, **settings):
    """Return a reasoner that has learned that a 3 is curved, a 4 is closed and a 7 is slanted."""
    reasoner = Reasoner(Settings(**settings))
    for sentence in sentences:
        reasoner.tell(sentence)
    for _ in range(3):
        for name, events in {3: ["curved"], 4: ["straight", "closed"], 7: ["straight", "slanted"]}.items():
            reasoner.receive([Batch.of(dict.fromkeys(events, 0.5), format_label(name))], 50)
    return reasoner


def classify_events(reasoner, *events):
    report = reasoner.receive([Batch.of(dict.fromkeys(events, 0.5))], 50)
    return [item.operation.text for item in report.executed]


def test_truth_values_match_worked_example_of_paper():
    reasoner = Reasoner()
    reasoner.tell(f"({LABEL_ONE} &/ ^pressDigit1)!")
    reasoner.tell(Batch.of({STROKE_PATCH: 0.9}, LABEL_ONE))
    implication = reasoner.ask(f"<{STROKE_PATCH} =/> {LABEL_ONE}>?").belief
    (press,) = reasoner.tell(Batch.of({STROKE_PATCH: 0.9})).executed
    assert (press.name, press.policy) == ("^pressDigit1", "perception")
    beliefs = implication, press.precondition, press.goal
    assert [item.frequency for item in beliefs] == pytest.approx([1, 1, 1])
    # The paper rounds 0.81 / 1.81 to 0.45 before it goes on.
    assert [item.confidence for item in beliefs] == pytest.approx([0.45, 0.405, 0.267], abs=0.0025)
    assert press.expectation == pytest.approx(0.63, abs=0.005)


def test_truth_values_are_exact_with_rounded_implication():
    reasoner = Reasoner()
    reasoner.tell(f"({LABEL_ONE} &/ ^pressDigit1)!")
    reasoner.tell(Batch.of({STROKE_PATCH: 0.9}, LABEL_ONE, label_confidence=0.45 / 0.55 / 0.9))
    (press,) = reasoner.tell(Batch.of({STROKE_PATCH: 0.9})).executed
    assert [round(item.confidence, 3) for item in (press.precondition, press.goal)] == [0.405, 0.267]


class RuleBasedReference:
    """Learns and classifies with one truth function for each step."""

    def __init__(self, settings):
        self.settings, self.beliefs, self.labels = settings, {}, []

    def deduce_label(self, events, label):
        result = 0.5, 0.0
        for event, confidence in events.items():
            if (event, label) in self.beliefs:
                f, c = self.beliefs[event, label]
                step = truth.compute_deduction(max(f, 1 - f), c, 1, confidence, 1)
                result = truth.compute_revision(*result, step[0] if f >= 0.5 else 1 - step[0], step[1], 1)
        return truth.Truth(*result)

    def learn_example(self, events, label, confidence):
        settings, others = self.settings, [item for item in self.labels if item != label]
        negative_weight = confidence / max(len(others), 1)
        expectation = {item: self.deduce_label(events, item).expectation for item in (*others, label)}
        self.labels += [label] * (label not in self.labels)
        if settings.learning == "surprise":
            others = sorted(others, key=lambda item: -expectation[item])
            if len(others) > 1 and 0 < expectation[others[0]] - expectation[others[1]] < 1e-5:
                return False  # rounding would choose the runner-up
            del others[1:]
            margin = expectation[label] - (expectation[others[0]] if others else 0.5)
            negative_weight = confidence = confidence * min(max(1 - margin / settings.clear_lead, 0), 1)
        examples = [(label, 1, confidence), *((item, 0, negative_weight) for item in others)]
        for item, frequency, weight in examples[: 1 if settings.learning == "induction" else None]:
            for event in events if weight else ():
                new = truth.compute_abduction(1, events[event], frequency, weight, settings.horizon)
                self.beliefs[event, item] = truth.compute_revision(
                    *self.beliefs.get((event, item), (0.5, 0)), *new, 1
                )
        return True


SCENES = st.dictionaries(
    st.sampled_from(["a", "b", "c", "d", STROKE_PATCH]), st.floats(0.05, 0.9), min_size=1
)


@given(
    st.lists(st.tuples(SCENES, st.sampled_from("xyz"), st.floats(0.1, 0.9)), min_size=1, max_size=12),
    SCENES,
    st.sampled_from(["surprise", "contrast", "induction"]),
    st.sampled_from([0.02, 1, 22]),
)
def test_matrix_equals_rules_applied_one_at_a_time(examples, probe, learning, horizon):
    settings = Settings(learning=learning, horizon=horizon, clear_lead=0.3)
    reasoner, rules = Reasoner(settings), RuleBasedReference(settings)
    for events, label, confidence in examples:
        if not rules.learn_example(events, label, confidence):
            break
        reasoner.tell(Batch.of(events, label, confidence))
    reasoner.tell(Batch.of(probe))
    actual = {belief.term: belief.truth for belief in reasoner.beliefs(limit=1000)}
    expected = {
        parse_term(f"<{event} =/> {label}>"): value for (event, label), value in rules.beliefs.items()
    }
    expected |= {
        parse_term(item): value for item in rules.labels if (value := rules.deduce_label(probe, item))[1]
    }
    assert actual.keys() == expected.keys()
    for term, value in expected.items():
        assert actual[term] == pytest.approx(value, abs=2e-4)


@given(
    st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1),
    st.tuples(st.integers(0, 1019), st.integers(0, 1019)),
    st.tuples(st.integers(1, 32), st.integers(0, 255), st.integers(1, 3)),
)
def test_patch_round_trips_through_key_and_narsese(cells, corner, kind):
    patch = Patch(*kind, tuple((y + corner[0], x + corner[1]) for y, x in sorted(cells)))
    assert Patch.from_key(patch.key) == patch
    assert encode_term(parse_term(decode_key(patch.key).text)) == patch.key


@pytest.mark.parametrize("text", ["cat", "<{eye0_1_1} --> [bright]>", "<{eye99_1_9999} --> [map999]>"])
def test_batch_accepts_terms_that_are_not_patches(text):
    reasoner = Reasoner()
    reasoner.tell(Batch.of({text: 0.9}, LABEL_ONE))
    assert reasoner.ask(f"<?x =/> {LABEL_ONE}>?").belief.term.args[0].text == text


def test_questions_match_implications_labels_and_patches():
    reasoner = create_trained_reasoner()
    assert reasoner.ask("<slanted =/> ?what>?").belief.term.args[1].text == format_label(7)
    assert reasoner.ask(f"<?what =/> {format_label(3)}>?").belief.term.args[0].text == "curved"
    classify_events(reasoner, "straight", "closed")
    assert reasoner.ask("<?what --> [seen]>? :|:").belief.term.text == format_label(4)
    assert reasoner.ask("closed? :|:").belief.confidence == 0.5


def test_input_rules_chain_with_learned_implications():
    reasoner = create_trained_reasoner(f"<{format_label(7)} ==> lucky>.")
    proof = reasoner.explain(reasoner.ask("<slanted =/> lucky>?", 500))
    assert f"<slanted =/> {format_label(7)}>." in [step.sentence.text for _, step in proof.walk()]


def test_proof_of_operation_has_goal_and_patches():
    reasoner = create_trained_reasoner(PRESS_GOAL)
    (press,) = reasoner.tell(Batch.of({"straight": 0.5, "slanted": 0.5, "curved": 0.1})).executed
    goal, event = reasoner.explain(press.goal).premises
    assert (goal.rule, goal.sentence.punctuation, event.sentence.term.text) == ("input", "!", format_label(7))
    deductions = [step for step in event.premises if step.rule == "deduction"]
    assert "slanted" in [step.premises[1].sentence.term.text for step in deductions]
    revised = 0.5, 0.0
    for step in event.premises:
        f, c = step.sentence.truth
        revised = truth.compute_revision(*revised, 1 - f if step.sentence.term.op == "--" else f, c, 1)
    assert revised == pytest.approx(event.sentence.truth, abs=1e-4)


def test_operation_requires_goal_and_evidence():
    reasoner = create_trained_reasoner()
    assert classify_events(reasoner, "curved") == []
    reasoner.tell(PRESS_GOAL)
    assert classify_events(reasoner, "curved") == ["<({SELF} * 3) --> ^press>"]
    assert classify_events(reasoner, "spotted") == []
    reasoner.tell(f"{PRESS_GOAL} %0;0.9%")
    assert classify_events(reasoner, "curved") == []


def test_present_tense_goal_decays():
    reasoner = create_trained_reasoner()
    reasoner.tell(f"{PRESS_GOAL} :|:")
    assert classify_events(reasoner, "curved")
    reasoner.step(1000)
    assert not classify_events(reasoner, "curved")


@pytest.mark.parametrize(
    "facts",
    [
        ["<3 --> prime>.", "<5 --> prime>.", "<7 --> prime>.", "<4 --> prime>. %0%"],
        ["<(|,3,5,7) --> prime>."],
        ["<3 --> prime>.", "<7 --> prime>.", "<3 --> digit>.", "<4 --> digit>."],
        ["<3 --> odd_prime>.", "<7 --> odd_prime>.", "<odd_prime --> prime>."],
    ],
)
def test_input_knowledge_selects_labels_that_satisfy_goal(facts):
    reasoner = create_trained_reasoner(*facts, "((<#x --> [seen]> && <#x --> prime>) &/ ^ring)!")
    assert (
        classify_events(reasoner, "curved") == classify_events(reasoner, "straight", "slanted") == ["^ring"]
    )
    assert classify_events(reasoner, "straight", "closed") == []


def test_consecutive_presses_derive_no_similarity():
    reasoner = create_trained_reasoner(PRESS_GOAL)
    for events in (["curved"], ["closed"], ["slanted"]) * 3:
        assert reasoner.receive([Batch.of(dict.fromkeys(events, 0.5))], 3).executed
    reasoner.step(500)
    assert not reasoner.beliefs("<3 --> 4>") + reasoner.beliefs("<3 <-> 4>")


def test_recognized_label_satisfies_input_precondition():
    reasoner = create_trained_reasoner(f"<({format_label(3)} &/ ^wave) =/> greeted>.", "greeted!")
    assert classify_events(reasoner, "straight", "closed") == []
    assert classify_events(reasoner, "curved") == ["^wave"]


def test_patches_are_evicted_before_input():
    reasoner = create_trained_reasoner(PRESS_GOAL, "<3 --> prime>.", capacity=60)
    for index in range(300):
        reasoner.tell(Batch.of({f"speck{index}": 0.01}, format_label(4)))
        assert reasoner.counts().concepts <= 60
    assert reasoner.counts().forgotten >= 240
    assert not reasoner.ask(f"<speck0 =/> {format_label(4)}>?")
    assert reasoner.ask("<3 --> prime>?").belief.rule == "input"
    assert classify_events(reasoner, "curved") == ["<({SELF} * 3) --> ^press>"]


def test_loaded_reasoner_classifies_identically(tmp_path):
    reasoner, restored = create_trained_reasoner(PRESS_GOAL), Reasoner()
    classify_events(reasoner, "straight", "slanted")
    reasoner.save(tmp_path / "seen.zip")
    restored.load(tmp_path / "seen.zip")
    for item in (reasoner, restored):
        assert classify_events(item, "curved") == ["<({SELF} * 3) --> ^press>"]
    assert str(restored.explain(f"{format_label(3)}? :|:")) == str(
        reasoner.explain(f"{format_label(3)}? :|:")
    )


@pytest.mark.parametrize(
    "corruption", [{"labels": []}, {"names": []}, {"evidence": np.full((2, 3, 4), np.nan)}]
)
def test_restore_state_rejects_corrupt_evidence_and_keeps_state(corruption):
    reasoner = create_trained_reasoner(PRESS_GOAL)
    state = reasoner.export_state()
    state["senses"]["family"] |= corruption
    with pytest.raises(InputError, match="corrupt"):
        reasoner.restore_state(state)
    assert classify_events(reasoner, "curved")


@pytest.mark.parametrize("events", [{"a": 1.0}, {"a": float("nan")}, {"<$x --> a>": 0.5}])
def test_batch_rejects_invalid_events(events):
    with pytest.raises(InputError):
        Batch.of(events)


def test_reasoner_without_batches_does_not_import_numpy():
    code = "import sys, cogwire.nars as n; n.Reasoner().tell('a.'); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
