import doctest
from random import Random

import pytest

from cogwire.patterns import KnnClassifier, SetSpace, knn_classifier
from tests.support.circuits import create_run, run_circuit


def create_space(*rows):
    space = SetSpace()
    for number, row in enumerate(rows):
        space.store(f"row_{number}", dict.fromkeys(row.split(), 1.0))
    return space


def test_docstring_example_passes():
    result = doctest.testmod(knn_classifier)
    assert result.attempted and not result.failed


def test_relevance_is_label_distribution_shift_and_tracks_space():
    space = create_space(*["fur any =dog"] * 5, *["any =cat"] * 5, "fur")
    classifier = KnnClassifier(space, "=")
    assert classifier.compute_relevance("fur") == pytest.approx((5 + 2.5) / 10 - 0.5)
    assert classifier.compute_relevance("any") == classifier.compute_relevance("unheard of") == 0
    for number in range(5):
        space.store(f"row_{5 + number}", {"fur": 1, "=cat": 1})
    assert classifier.compute_relevance("fur") == 0


def test_neighbours_are_labelled_patterns_weighted_by_example_count():
    space = create_space("a b", "a =x", "a =y")
    space.learn({"a": 1, "=y": 1})
    voters = KnnClassifier(space, "=").find_neighbours({"a": 1, "b": 1, "=x": 1})
    assert [(neighbour.label, round(3 * neighbour.fraction, 9)) for neighbour in voters] == [
        ("x", 1),
        ("y", 2),
    ]
    assert (
        KnnClassifier(space, "?").find_neighbours({"a": 1})
        == KnnClassifier(SetSpace(), "=").find_neighbours({"a": 1})
        == []
    )


def test_vote_accuracy_approaches_noise_limit(tmp_path):
    random, rows = Random(1), ["id,a,b,c,d,e,kind"]
    for number in range(1500):
        cells = [round(random.random(), 3) for _ in range(5)]
        big = (cells[0] > 0.5) != (random.random() < 0.15)
        rows.append(",".join(map(str, [f"r{number}", *cells, "big" if big else "small"])))
    (tmp_path / "noisy.csv").write_text("\n".join(rows))

    def measure_accuracy(voters):
        settings = {"table.path": tmp_path / "noisy.csv", "guess.voters": voters}
        return next(
            record.value
            for record in run_circuit("classify_table", settings=settings)
            if record.id == "accuracy"
        )

    assert measure_accuracy(1) < 0.78 < 0.8 < measure_accuracy(25)


def test_vote_warns_once_without_labels():
    notices = []
    run, _ = create_run("classify_table", settings={"guess.prefix": "class="}, on_notice=notices.append)
    with run:
        run.advance()
    assert [notice.block for notice in notices if "'class='" in notice.text] == ["guess"]
