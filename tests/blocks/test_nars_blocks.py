"""The `nars` block, and the blocks that convert to and from Narsese."""

import pytest

from cogwire.runtime import Player
from cogwire.runtime.replay.history import History
from cogwire.runtime.replay.provenance import trace_causes
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from tests.support.agent_circuits import draw_view
from tests.support.circuits import create_run, list_events, list_problems, run_circuit
from tests.support.probe_blocks import format_circuit

INHERITANCE_CHAIN = "<ant --> insect>.", "<insect --> animal>.", "<animal --> being>."


def format_script_block(*lines):
    return 'narsese_in ; text = """\n' + "\n".join(lines) + '"""'


def format_reasoner_circuit(*lines, nars="nars", port="answers"):
    return format_circuit(
        f"script -> nars, nars.{port} -> show", script=format_script_block(*lines), nars=nars, show="print"
    )


def test_nars_answers_question_once_and_run_ends():
    ((_, text, truth),) = list_events(
        run_circuit(format_reasoner_circuit(*INHERITANCE_CHAIN, "<ant --> being>?"))
    )
    assert (text, truth) == ("<ant --> being>.", pytest.approx({"frequency": 1, "confidence": 0.729}))


def test_nars_sends_conclusions_and_activity():
    assert "<ant --> animal>." in [
        text
        for _, text, _ in list_events(
            run_circuit(format_reasoner_circuit(*INHERITANCE_CHAIN, port="derived"))
        )
    ]
    assert "insect" in [
        id
        for _, id, _ in list_events(run_circuit(format_reasoner_circuit(*INHERITANCE_CHAIN, port="activity")))
    ]


def test_narsese_in_keeps_script_timing():
    text = format_circuit(
        "script -> show",
        script=format_script_block("a.", "// a comment", "10", "b.", "*concurrent", "c."),
        show="print",
    )
    assert [(t, id) for t, id, _ in list_events(run_circuit(text))] == [(0, "a."), (11, "b."), (11, "c.")]


def test_malformed_narsese_is_reported_before_run(tmp_path):
    (problem,) = list_problems(format_reasoner_circuit("a.", "<cat --> pet"))
    assert "block 'script', text: line 2, column 13" in problem
    (tmp_path / "bad.nal").write_text("a.\n\n<cat -> pet>.")
    (problem,) = list_problems(format_circuit("", script='narsese_in ; path = "bad.nal"'), tmp_path)
    assert "bad.nal, line 3" in problem


def test_link_type_error_names_converter_block():
    assert "put a to_narsese block" in list_problems(format_circuit("a -> b", a="data_gen", b="nars"))[0]
    assert "put a to_signals block" in list_problems(format_circuit("b -> a", a="plot", b="nars"))[0]


def test_signal_id_round_trips_through_narsese():
    source = 'data_gen ; ids = ["4 feet", "#1", "<a --> b>"] ; count = 1 ; value = "0.75"'
    text = format_circuit(
        "a -> b, b -> c, c -> show",
        a=source,
        b="to_narsese",
        c='to_signals ; level = "frequency"',
        show="print",
    )
    assert list_events(run_circuit(text)) == [(0, id, 0.75) for id in ("4 feet", "#1", "<a --> b>")]


def test_console_accepts_sentences_and_reports_errors():
    notices = []
    run, records = create_run(
        format_reasoner_circuit(*INHERITANCE_CHAIN), interactive=True, on_notice=notices.append
    )
    run.advance()
    for line in ("<ant --> animal", "<ant --> animal>?"):
        run.enter("nars", "console", line)
    run.admit_input()
    run.advance()
    assert [(notice.control, notice.column) for notice in notices] == [("console", 16)]
    assert [record.id for record in records] == ["<ant --> animal>."]


def test_views_show_beliefs_network_and_proofs():
    run, _ = create_run(format_reasoner_circuit(*INHERITANCE_CHAIN, "<ant --> being>?", "<ant --> plant>?"))
    run.advance()
    table = draw_view(run["nars"], "Beliefs", search="<ant --> being>", sort=2, descending=True)
    assert ("<ant --> being>.", 1, pytest.approx(0.729)) in [row[:3] for row in table.rows]
    assert draw_view(run["nars"], "Proof", selected="<ant --> being>.").note == "deduction"
    assert ("ant", "insect", "-->") in draw_view(run["nars"], "Concept network", selected="ant").edges
    assert draw_view(run["nars"], "Questions").rows[0] == ("<ant --> plant>?", "no answer yet")
    assert draw_view(run["nars"], "Proof", selected="<ant --> plant>?").note == "unanswered"


def test_nars_notifies_when_input_is_evicted():
    notices = []
    run_circuit(
        format_reasoner_circuit(
            *(f"<a{index} --> b{index}>." for index in range(60)), nars="nars ; capacity = 20"
        ),
        on_notice=notices.append,
    )
    assert ["forget input" in notice.text for notice in notices] == [True]


def test_loaded_state_answers_in_later_run(tmp_path):
    run, _ = create_run(format_reasoner_circuit(*INHERITANCE_CHAIN))
    run.advance()
    save_learned_state(run, tmp_path / "state")
    run, records = create_run(format_reasoner_circuit("<ant --> being>?"))
    load_learned_state(run, tmp_path / "state")
    run.advance()
    assert [record.value["confidence"] for record in records] == pytest.approx([0.729])


def test_animal_example_needs_recognition_and_taxonomy():
    assert {"<{rex} --> mammal>.", "<{tom} --> feline>."} <= {
        record.id for record in run_circuit("animal_reasoning")
    }
    for settings in ({"taxonomy.text": "a."}, {"recognized.threshold": 2}):
        assert not run_circuit("animal_reasoning", settings=settings | {"reasoner.question_budget": 500})


def test_provenance_leads_from_answer_to_inputs():
    run, _ = create_run("animal_reasoning", settings={"reasoner.question_budget": 500}, interactive=True)
    history = History(run)
    Player(run, until=4600).play()

    def flatten_causes(reason):
        return [reason, *(step for cause in reason.causes for step in flatten_causes(cause))]

    answer = trace_causes(history, "answers", "in", "<{rex} --> canine>.", 4600, seconds=60)
    assert answer.accounts[0].note == "deduction"
    sources = {(reason.block, reason.id) for reason in flatten_causes(answer)}
    assert {("taxonomy", "<dog --> canine>."), ("visitors", "barks"), ("visitors", "rex")} <= sources


def format_gauge_circuit(accumulate):
    return f"""
        format = 1
        links = ["level -> words", "words -> nars", "script -> nars", "nars -> show"]
        blocks.level = {{type = "data_gen", ids = ["worn"], count = 2, interval = 100, value = "0.9-t/250"}}
        blocks.words = {{type = "to_narsese", sentence = "<pump --> ID>.", accumulate = {accumulate}}}
        blocks.script = {{type = "narsese_in", text = "<worn --> faulty>.\\n300\\n<pump --> faulty>?"}}
        blocks.nars.type = "nars"
        blocks.show.type = "print"
    """


@pytest.mark.parametrize(("accumulate", "frequency"), [("false", 0.5), ("true", 0.7)])
def test_to_narsese_replaces_reading_unless_accumulating(accumulate, frequency):
    assert list_events(run_circuit(format_gauge_circuit(accumulate)))[-1][2]["frequency"] == pytest.approx(
        frequency
    )


def test_provenance_includes_each_input_of_revision():
    run, records = create_run(format_gauge_circuit("true"))
    history = History(run)
    Player(run).play()

    def list_input_times(reason):
        return [reason.time] * (reason.block == "words") + [
            t for cause in reason.causes for t in list_input_times(cause)
        ]

    assert {
        *list_input_times(trace_causes(history, "show", "in", "<pump --> faulty>.", records[-1].t, 60))
    } == {0, 100}
