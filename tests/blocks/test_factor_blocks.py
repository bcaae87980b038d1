"""The factor-graph blocks and their examples, in circuits."""

import numpy as np
import pytest
from pytest import approx

from cogwire.runtime import BlockFailure, Query
from cogwire.runtime.interface.views import DrawnView
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from tests.support.block_harness import Harness
from tests.support.circuits import build_plan, create_run, list_events, list_problems, run_circuit


def get_levels(records, block, until=float("inf")):
    """Return the active levels at the print block `block`, as of the time `until`."""
    levels = {id: value for t, id, value in list_events(records, block, zeros=True) if t <= until}
    return {id: value for id, value in levels.items() if value}


def record_ports(source, *ports, settings=None):
    """Return the levels that each of `ports` sent, and the run's records."""
    run, records = create_run(source, settings=settings)
    sent = {port: [] for port in ports}
    for port in ports:
        run.tap(*port.split("."), lambda frame, port=port: sent[port].extend(frame.values()))
    with run:
        run.advance(60_000)
    return *sent.values(), records


def draw_view(run, name, title, **query):
    block = run.nodes[name].block
    (view,) = (view for view in block.views() if isinstance(view, DrawnView) and view.title == title)
    return view.draw(block, Query(**query))


def test_diagnosis_example_ranks_causes_by_evidence():
    records = run_circuit("diagnosis")
    causes = "battery=flat", "starter=broken", "tank=empty"
    best_causes = [max(causes, key=get_levels(records, "show", t).get) for t in (1000, 2000, 4000)]
    assert best_causes == ["battery=flat", "tank=empty", "starter=broken"]
    assert (
        get_levels(records, "show")["starter=broken"]
        > get_levels(records, "show", 3000)["starter=broken"] + 0.1
    )


def test_umbrella_example_matches_reference_values():
    records = run_circuit("umbrella")
    assert [get_levels(records, "today", t)["rain"] for t in (0, 1000)] == approx([0.818, 0.883], abs=5e-4)
    assert get_levels(records, "tomorrow", 1000)["rain"] == approx(0.653, abs=5e-4)
    assert [id for _, id, _ in list_events(records, "course")] == [
        "1=rain",
        "2=rain",
        "3=dry",
        "4=rain",
        "5=rain",
    ]


def test_tracking_example_reduces_measurement_error():
    def measure_errors(settings):
        expected, readings, estimates, _ = record_ports(
            "tracking", "target.out", "sensor.out", "tracker.out", settings=settings
        )
        return np.std(np.subtract(estimates, expected)), np.std(np.subtract(readings, expected))

    filtered, raw = measure_errors({})
    assert (
        filtered < 0.75 and filtered < raw / 3 and filtered < measure_errors({"tracker.outliers": 0})[0] / 1.5
    )


def test_denoise_example_reduces_pixel_errors():
    clean, noisy, result, _ = record_ports("denoise", "picture.out", "noise.out", "field.out")
    assert (result[0] != clean[0]).mean() < 0.03 < 0.08 < (noisy[0] != clean[0]).mean()


def test_stereo_example_recovers_disparities():
    result, _ = record_ports("stereo", "field.out")
    expected = np.ones((24, 40))
    expected[6:18, 14:28] = 4
    assert (result[0] == expected).mean() > 0.93


def test_episodes_example_recalls_episodes_and_concepts():
    records = run_circuit("episodes")
    assert list_events(records, "match") == [
        (2000, "episode_2", approx(0.8)),
        (3000, "episode_0", 1),
        (4000, "no_match", 1),
    ]
    assert [id for t, id, _ in list_events(records, "recalled") if t == 2000] == [
        "colour red",
        "place garden",
    ]
    assert get_levels(records, "what", 5000) == approx({"dog": 0.5, "table": 0.5, "weight": 30})
    assert get_levels(records, "what") == approx({"dog": 0.8, "table": 0.2, "weight": 10})


def test_map_colouring_example_narrows_solutions():
    records = run_circuit("map_colouring")
    assert [value for _, id, value in list_events(records, "status") if id == "solutions"] == [6, 2, 1]
    assert {"SA=blue", "Q=red", "NSW=green", "V=red"} < {id for t, id, _ in list_events(records) if t == 2000}


def test_eight_puzzle_example_reaches_goal():
    board = {
        id[3:-1].split(",")[-1]: id
        for id in get_levels(run_circuit("eight_puzzle", settings={"board.zeros": True}), "board")
    }
    order = sorted(board, key=lambda tile: board[tile][3:].split(",")[1::-1])
    assert "".join(order).replace("blank", "_") == "1238_4765"


def test_see_imagine_reason_example_answers_questions_and_restores_image():
    observed, restored, records = record_ports("see_imagine_reason", "seeing.out", "restoring.out")
    answers = {id: value["frequency"] for _, id, value in list_events(records, "answers")}
    assert answers == {"<(a * b) --> past>. :|:": 1, "<b --> box>.": 1}
    corner, last = np.s_[6:11, 25:30], [level for level in restored if np.ndim(level)][-1]
    assert observed[0][corner].mean() < 0.7
    assert last[corner].mean() > 0.95 and last[2:11, 31:34].sum() == 0


NETWORK_CIRCUIT = """
format = 1
links = ["keys -> net", "net -> show", "net.status -> status", "net.likeliest -> best"]
blocks.keys = {type = "keyboard", start = 100}
blocks.net.type = "bayes_net"
blocks.show.type = "print"
blocks.status.type = "print"
blocks.best.type = "print"
"""


@pytest.mark.parametrize("entry", ["wet=no", "wet no", "WET:no", "wet=no, rain=yes: 0.5"])
def test_bayes_net_holds_streamed_evidence_until_release(entry):
    records = run_circuit(NETWORK_CIRCUIT.replace('"keyboard"', f'"file_in", text = "{entry}"'))
    assert [get_levels(records, "show", t)["rain=yes"] for t in (0, 100, 150)] == approx(
        [0.2, 0.02 / 0.74, 0.2]
    )
    assert get_levels(records, "best").keys() == {"rain=no", "wet=no"}
    assert get_levels(records, "status")["exact"] == 1


def test_bayes_net_reports_approximate_inference():
    notices = []
    run, records = create_run(NETWORK_CIRCUIT, settings={"net.budget": 0}, on_notice=notices.append)
    with run:
        run.advance(10)
        assert "approximate" in draw_view(run, "net", "Factor graph").shapes[-1].text
        assert "Approximate probability" in draw_view(run, "net", "Beliefs").columns
    assert "approximate" in notices[0].text
    assert "approximate" in get_levels(records, "status") and "exact" not in get_levels(records, "status")


def test_bayes_net_rejects_invalid_evidence_and_text():
    with pytest.raises(BlockFailure, match="did you mean 'rain'"):
        run_circuit(NETWORK_CIRCUIT, settings={"keys.entries": "rian yes"})
    (problem,) = list_problems(NETWORK_CIRCUIT + 'blocks.net.text = "a: x 1\\nb: x 0.5, y 0.4"')
    assert "line 2" in problem and "sum to 0.9" in problem


def test_bayes_net_reads_bif_and_draws_subgraph(data):
    settings = {"net.path": data / "bayes" / "alarm.bif", "keys.entries": "hr high", "net.keep": True}
    run, records = create_run(NETWORK_CIRCUIT, settings=settings)
    with run:
        run.advance(1000)
        words = [shape.text for shape in draw_view(run, "net", "Factor graph", selected="CVP").shapes]
    assert get_levels(records, "show")["HR=HIGH"] == approx(1)
    assert "CVP" in words and "of 37 variables" in words[-1]


def test_bayes_net_rereads_changed_file(tmp_path):
    for probability in 0.2, 0.7:
        (tmp_path / "a.txt").write_text(f"a: x {probability}, y {1 - probability:.1f}")
        run, records = create_run(NETWORK_CIRCUIT, settings={"net.path": tmp_path / "a.txt"})
        with run:
            run.advance(1000)
        assert get_levels(records, "show")["a=x"] == approx(probability)


def test_bayes_net_retains_typed_evidence_and_rejects_impossible_evidence():
    notices = []
    settings = {"net.text": "a: x 0.5, y 0.5\nb | a: x, y\n x: 1, 0\n y: 0.5, 0.5"}
    run, records = create_run(NETWORK_CIRCUIT, settings=settings, on_notice=notices.append, interactive=True)
    with run:
        for time, entry in (10, "b=y"), (20, "a=x"):
            run.schedule_entry(time, "net", "evidence", entry)
        run.advance(100)
        assert get_levels(records, "show") == approx({"a=y": 1, "b=y": 1})
        run.schedule_entry(110, "net", "clear", True)
        run.advance(200)
    assert "impossible" in notices[0].text and get_levels(records, "show")["a=x"] == approx(0.5)


SHARED_MEMORY_CIRCUIT = """
format = 1
links = ["facts -> rules", "rules -> known", "net -> beliefs", "kinds.concepts -> kind",
    "cues -> diary.cue", "diary -> recalled"]
blocks.facts = {type = "keyboard", entries = ["puddle"], start = 100}
blocks.cues = {type = "keyboard", entries = ["coat"], start = 500}
blocks.rules = {type = "rules", memory = "mind", text = "puddle -> wet(yes)\\nrain(yes) -> coat"}
blocks.net = {type = "bayes_net", memory = "mind"}
blocks.diary = {type = "episodic_memory", memory = "mind"}
blocks.kinds = {type = "semantic_memory", memory = "mind", text = "autumn = rain: 0.3\\nsummer = rain: 0.1"}
blocks.known.type = "print"
blocks.beliefs.type = "print"
blocks.kind.type = "print"
blocks.recalled.type = "print"
"""


def test_blocks_with_shared_memory_form_joint_graph():
    records, rain = run_circuit(SHARED_MEMORY_CIRCUIT), 0.18 / 0.26
    assert get_levels(records, "beliefs", 50)["rain=yes"] == approx(0.2)
    assert get_levels(records, "beliefs")["rain=yes"] == approx(rain)
    assert get_levels(records, "known")["coat"] == approx(rain)
    assert get_levels(records, "kind")["autumn"] == approx(0.5 * (0.3 * 0.9 + 0.7 * 0.1) / 0.26)
    assert get_levels(records, "recalled", 500).keys() == {"puddle", "coat"}


LEARNING_CIRCUIT = """
format = 1
links = ["examples -> kinds", "examples.label -> kinds.label", "kinds.concepts -> show", "examples -> diary"]
blocks.examples = {type = "file_in", text = "dog = fur, barks\\ncat = fur\\ndog = fur, barks"}
blocks.kinds = {type = "semantic_memory", smoothing = 0}
blocks.diary.type = "episodic_memory"
blocks.show.type = "print"
"""


def test_learned_state_restores_concepts_and_episodes(tmp_path):
    run, _ = create_run(LEARNING_CIRCUIT)
    with run:
        run.advance(1000)
        save_learned_state(run, tmp_path / "state.zip")
    notices = []
    run, records = create_run(
        LEARNING_CIRCUIT, settings={"examples.text": "fur\nscales"}, on_notice=notices.append
    )
    with run:
        load_learned_state(run, tmp_path / "state.zip")
        run.advance(1000)
        assert draw_view(run, "diary", "Episodes").total == 5
    assert get_levels(records, "show", 0) == approx({"dog": 2 / 3, "cat": 1 / 3})
    assert "no match" in notices[0].text


IMAGERY_CIRCUIT = """
format = 1
links = ["keys -> mind", "mind -> rules", "rules.fired -> fired", "rules -> known",
    "mind -> words", "words -> said", "mind.measures -> sizes"]
blocks.sizes.type = "print"
blocks.keys = {type = "keyboard", entries = ["move a 0.5", "move a 2"], start = 100}
blocks.mind = {type = "imagery", text = "add a 0..1 0..1\\nadd b 2..3 0..1"}
blocks.rules = {type = "rules", keep = false, text = "order: left_of(X, Y) -> first(X)"}
blocks.words.type = "facts_to_narsese"
blocks.fired.type = "print"
blocks.known.type = "print"
blocks.said.type = "print"
"""


def test_imagery_relations_reach_rules_and_narsese():
    records = run_circuit(IMAGERY_CIRCUIT)
    assert list_events(records, "fired") == [(0, "order", 1)]
    assert get_levels(records, "known") == {"first(a)": 1, "overlaps(a,b)": 1, "overlaps(b,a)": 1}
    assert get_levels(records, "sizes")["overlap(a,b)"] == 0.5
    frequencies = [
        (t, value["frequency"]) for t, id, value in list_events(records, "said") if "left_of" in id
    ]
    assert frequencies == [(0, 1), (200, 0)]


def test_rules_stop_at_cycle_limit():
    notices = []
    settings = {"rules.text": "tick -> not tick\nnot tick -> tick", "rules.cycles": 7, "keys.entries": ""}
    records = run_circuit(IMAGERY_CIRCUIT, settings=settings, on_notice=notices.append)
    assert sum(value for _, _, value in list_events(records, "fired")) == 7 and "7 cycles" in notices[0].text


def test_live_edit_retains_facts_and_evidence():
    run, records = create_run(SHARED_MEMORY_CIRCUIT, interactive=True)
    with run:
        run.advance(200)
        edited_text = "rain: no 0.8, yes 0.2\nwet | rain: no, yes\n yes: 0, 1\n no: 0.5, 0.5"
        run.apply_plan(build_plan(SHARED_MEMORY_CIRCUIT, settings={"net.text": edited_text}))
        run.advance(300)
        assert get_levels(records, "beliefs")["rain=yes"] == approx(0.2 / 0.6)
        run.apply_plan(build_plan(SHARED_MEMORY_CIRCUIT, settings={"rules.text": "puddle -> boots"}))
        run.advance(400)
        assert get_levels(records, "known").keys() == {"puddle", "coat", "boots"}
        assert get_levels(records, "beliefs")["rain=yes"] == approx(0.2)


def test_deleted_block_removes_its_evidence():
    second = 'blocks.other = {type = "bayes_net", memory = "mind"}\nblocks.net.memory = "mind"\n'
    two_networks = NETWORK_CIRCUIT.replace("keys -> net", "keys -> other") + second
    settings = {"keys.entries": "wet no", "other.keep": True}
    run, records = create_run(two_networks, settings=settings, interactive=True)
    with run:
        run.advance(200)
        assert get_levels(records, "show")["wet=no"] == 1
        run.apply_plan(build_plan(NETWORK_CIRCUIT + 'blocks.net.memory = "mind"'))
        run.advance(300)
    assert get_levels(records, "show")["rain=yes"] == approx(0.2)


def test_image_field_recomputes_latest_image_after_parameter_change():
    run, _ = create_run("denoise", interactive=True)
    with run:
        run.advance(1000)
        run.apply_plan(build_plan("denoise", settings={"field.agreement": 1}))
        run.advance(2000)
        assert draw_view(run, "field", "Field").values == approx(
            0.1 + 0.8 * draw_view(run, "field", "Seen").values
        )


def test_tracker_treats_zero_as_measurement_unless_release():
    circuit = """
        format = 1
        links = ["keys -> it", "it -> show"]
        blocks.keys = {type = "keyboard", format = "event", entries = ["0, x, 1, 10", "100, x, 0"]}
        blocks.it = {type = "tracker", wander = 0, prior = [0, 1]}
        blocks.show.type = "print"
    """
    assert list_events(run_circuit(circuit)) == [
        (0, "x", approx(1 / 2, abs=0.01)),
        (100, "x", approx(1 / 3, abs=0.01)),
    ]


def test_bayes_net_causes_report_leave_one_out_effects():
    text = "a: x 0.2, y 0.8\n" + "".join(
        f"{name} | a: yes, no\n x: {p}, {1 - p:.1f}\n y: 0.5, 0.5\n" for name, p in (("b", 0.6), ("c", 0.1))
    )
    run, _ = create_run(NETWORK_CIRCUIT, settings={"net.text": text, "keys.entries": "b yes, c yes"})
    with run:
        run.advance(120)
        before = draw_view(run, "net", "Beliefs")
        assert [(cause.id, cause.note) for cause in run["net"].causes("out", "a=x")] == [
            ("", "with none of this evidence: 0.2"),
            ("c yes", f"against; without it: {0.12 / 0.52:.3g}"),
            ("b yes", f"for; without it: {0.02 / 0.42:.3g}"),
        ]
        assert draw_view(run, "net", "Beliefs") == before


def test_factor_block_rejects_nan_level(tmp_path):
    with pytest.raises(BlockFailure, match="has the level NaN"):
        Harness("facts_to_narsese", {0: {"box(a)": float("nan")}}, tmp_path)
