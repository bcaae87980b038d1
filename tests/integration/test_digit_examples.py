"""The perception examples, on generated digits and, if the corpus is present, on MNIST."""

from statistics import mean

import numpy as np
import pytest

from cogwire.runtime import Player
from cogwire.runtime.replay.history import History
from cogwire.runtime.replay.provenance import trace_causes
from tests.support.agent_circuits import draw_view
from tests.support.circuits import create_run, list_events, parse_json_lines, run_circuit, run_cli
from tests.support.sample_images import generate_digits, write_idx


@pytest.fixture(scope="module")
def generated_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("digits")
    train, test = (
        write_idx(directory, *generate_digits(150)),
        write_idx(directory, *generate_digits(50, seed=1), "t10k"),
    )
    return {"train.path": train, "test.path": test}


@pytest.fixture
def mnist_paths(data):
    directory = data / "mnist"
    return {
        "train.path": directory / "mnist_5k.csv.gz",
        "test.path": directory / "test5k-images-idx3-ubyte.gz",
    }


def collect_metrics(example, settings, seed=0):
    return {
        f"{record.block}.{record.id}": record.value
        for record in run_circuit(example, None, settings, seed=seed)
    }


def measure_accuracy(settings, seed_count=1, **overrides):
    settings = settings | {name.replace("_", ".", 1): value for name, value in overrides.items()}
    return mean(collect_metrics("digits", settings, seed)["score.accuracy"] for seed in range(seed_count))


def test_digits_example_runs_from_cli_and_saved_state(generated_paths, tmp_path):
    paths = [f"--set={name}={path}" for name, path in generated_paths.items()]
    state = tmp_path / "learned.zip"
    for options in (["--save-state", state], ["--load-state", state, "--set=train.count=1"]):
        lines = parse_json_lines(run_cli("run", "digits", "--json", *paths, *options))
        assert [line["value"] for line in lines if line["id"] == "accuracy"] == [1.0]


def test_digits_are_unanswered_without_goal(generated_paths):
    scores = collect_metrics("digits", generated_paths | {"goal.text": "<a --> b>.", "rehearse.review": 0})
    assert (scores["score.accuracy"], scores["score.unanswered"]) == (0, 50)


@pytest.mark.parametrize("example", ["digits_paper", "digits_patterns"])
def test_alternative_methods_learn_digits(generated_paths, example):
    accuracies = [
        value
        for name, value in collect_metrics(example, generated_paths).items()
        if name.endswith("accuracy")
    ]
    assert len(accuracies) == (4 if example == "digits_paper" else 1)
    assert min(accuracies) > 0.5


def test_primes_example_rings_only_for_primes(generated_paths):
    events = list_events(run_circuit("digits_primes", None, generated_paths), "show")
    rings = [t for t, id, _ in events if id.startswith("^ring")]
    assert len(rings) == 6
    assert rings == [t for t, id, _ in events if id in ("3", "5", "7")]


def test_fixation_stops_when_margin_reaches_sure_lead(generated_paths):
    metrics = collect_metrics(
        "digits_active", generated_paths | {"rehearse.review": 300, "random_rehearse.review": 300}
    )
    assert metrics["score.accuracy"] == metrics["glimpses.directed curve"][-1] > 0.9
    assert metrics["glimpses.directed glimpses"] < metrics["glimpses.baseline glimpses"] < 25


def test_views_and_provenance_explain_prediction(generated_paths):
    settings = generated_paths | {
        "test.count": 1,
        "test.classes": "4",
        "rehearse.review": 0,
        "random_rehearse.review": 0,
    }
    run, _ = create_run("digits_active", None, settings, interactive=True)
    with run:
        history = History(run)
        run.advance()
        desire = draw_view(run["percept"], "Desire").values
        assert len(desire) == 10 and max(desire, key=desire.get) == "4"
        *shapes, caption = draw_view(run["percept"], "Spotlight").shapes
        assert caption.text == "sees: 4"
        assert {shape.colour for shape in shapes} == {"yellow", "ink", "faint"}
        assert draw_view(run["percept"], "For and against").values.sum() > 0
        assert "4" in {row[1] for row in draw_view(run["percept"], "Patches").rows}
        assert "150 examples" in [shape.text for shape in draw_view(run["percept"], "Learning curve").shapes]
        reason = trace_causes(
            history, "reasoner", "operations", "<({SELF} * 4) --> ^press>. :|:", run.now, 60
        )
    goal, event = reason.accounts[0].children
    assert "^press>)!" in goal.label and event.label.startswith("<4 --> [seen]>.")
    assert "=/> <4 --> [seen]>>" in event.children[0].children[0].label


def test_drawn_symbol_is_learned_and_recognized():
    notices = []
    run, records = create_run("draw_digits", interactive=True, on_notice=notices.append)

    def enter_control(control, value):
        run.enter("pad", control, value)
        run.admit_input()
        run.advance()

    def draw_letter_t(top, left, size):
        image = np.zeros((16, 16))
        image[top, left : left + size] = image[top : top + size, left + size // 2] = 1
        return image.tolist()

    with run:
        run.advance()
        assert [id for _, id, _ in list_events(records)] == ["cross", "ring", "plus"]
        enter_control("picture", draw_letter_t(1, 1, 7))
        enter_control("label", "big T")
        enter_control("picture", [])
        enter_control("label", "nothing")
        enter_control("picture", draw_letter_t(3, 4, 11))
        assert list_events(records)[-1][1] == "big T"
        assert len(draw_view(run["percept"], "Desire").values) == 4
    assert [notice.text for notice in notices] == ["there is nothing to name; draw it first"]


def test_two_buffers_merge_into_one_prediction(generated_paths):
    circuit = """
    links = [
        "train -> fine", "train -> coarse", "test -> fine", "test -> coarse", "train.label -> fine.label",
        "train.done -> test.after", "fine -> reasoner", "coarse -> reasoner", "goal -> reasoner",
        "reasoner.operations -> show",
    ]
    blocks.train.type = "mnist_in"
    blocks.test.type = "mnist_in"
    blocks.fine.type = "spatial_buffer"
    blocks.coarse = {type = "spatial_buffer", pool = 4, sensor = 2}
    blocks.goal = {type = "narsese_in", text = "(<$x --> [seen]> &/ <({SELF} * $x) --> ^press>)!"}
    blocks.reasoner.type = "nars"
    blocks.show.type = "print"
    """
    run, records = create_run(circuit, None, generated_paths)
    with run:
        Player(run).play()
        assert all(run["reasoner"].reasoner.beliefs(sensor) for sensor in ("eye1_", "eye2_"))
    assert len(records) == 50


def test_mnist_is_memorized_and_two_digits_are_separated(mnist_paths):
    training = {"train.path": mnist_paths["train.path"]}
    assert measure_accuracy(training, 3, train_count=10, test_again=True) == 1
    assert measure_accuracy(training, 3, train_count=10, train_classes="0,1", test_again=True) == 1
    assert measure_accuracy(mnist_paths, 2, train_count=30, train_classes="0,1", test_classes="0,1") >= 0.995


def test_mnist_is_learned_from_300_mixed_or_staged_examples(mnist_paths):
    mixed = measure_accuracy(mnist_paths, 5, train_count=300)
    assert mixed >= 0.96
    assert measure_accuracy(mnist_paths, train_count=300, train_stages=2) >= mixed - 0.05


@pytest.mark.parametrize(("example", "min_accuracy"), [("digits", 0.982), ("digits_patterns", 0.85)])
def test_mnist_examples_reach_expected_accuracy(mnist_paths, example, min_accuracy):
    run, records = create_run(example, None, mnist_paths)
    with run:
        Player(run).play()
        run.finish()
        assert run.get_verdicts()["check"].met
    assert next(record.value for record in records if record.id == "accuracy") >= min_accuracy


def test_mnist_paper_method_reaches_published_accuracy(mnist_paths):
    metrics = collect_metrics("digits_paper", mnist_paths)
    assert metrics["memorize_two/score.accuracy"] == metrics["memorize_ten/score.accuracy"] == 1
    assert metrics["classify_two/score.accuracy"] >= 0.9777
    assert metrics["score.accuracy"] > 0.4366


def test_mnist_directed_glimpses_beat_random_ones(mnist_paths):
    metrics = collect_metrics("digits_active", mnist_paths | {"test.count": 200})
    assert metrics["glimpses.directed curve"][2] > metrics["glimpses.baseline curve"][2] + 0.1
    assert metrics["score.accuracy"] > 0.94
