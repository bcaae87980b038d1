import doctest
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest

from cogwire.errors import InputError
from cogwire.io.archive import Archive
from cogwire.patterns import Learning, Matching, SetSpace, sequence_space, set_space, temporal_space

MATCHINGS = [
    Matching(mode, curve, logistic, spread)
    for mode in ("inclusive", "exclusive", "synonym")
    for curve, logistic, spread in [((0, 1), False, None), ((0.1, 0.7), True, None), ((0, 0.8), False, 0.3)]
]


def create_levels(*features):
    return dict.fromkeys(features, 1.0)


def generate_levels(rng, graded=True):
    features = [f"f{int(rng.paretovariate(0.5)) % 200}" for _ in range(8)]
    return {feature: rng.choice([1.0, rng.random()]) if graded else 1.0 for feature in features}


def create_trained_space(graded, steps=900):
    """A space after much learning and removing, large enough for its commonest features to be dense."""
    rng, space = random.Random(1), SetSpace()
    for step in range(steps):
        matching = rng.choice([Matching("exclusive"), Matching("exclusive", spread=0.3 if graded else None)])
        space.learn(generate_levels(rng, graded), matching, Learning(novelty=0.55 if graded else 1))
        if step % 7 == 6:
            space.remove(rng.choice(space.names))
    assert len(space) > 400
    return space, rng


def compute_reference_score(space, name, levels, matching):
    weights, expected = space.get_weights(name), space.get_expected_levels(name)
    products = [
        weight * (math.exp(-(((x - expected[f]) / matching.spread) ** 2)) if matching.spread else x)
        for f, weight in weights.items()
        if (x := levels.get(f))
    ]
    extra = sum(x for f, x in levels.items() if f not in weights) if matching.mode == "exclusive" else 0
    return (
        max(products, default=0)
        if matching.mode == "synonym"
        else sum(products) / (sum(weights.values()) + extra)
    )


@pytest.mark.parametrize("module", [set_space, sequence_space, temporal_space])
def test_docstring_examples_pass(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


def test_set_space_reproduces_published_tables(data):
    tables = json.loads((data / "animals.json").read_text())
    for settings in tables["spaces"].values():
        space, matching = SetSpace(), Matching(curve=(settings["curve_min"], settings["curve_max"]))
        learning = Learning(settings["novelty"], name_format=settings["name_format"].replace("%d", "{n}"))
        for example in tables["lessons"]:
            space.learn(create_levels(*example["features"]), matching, learning)
        for name in space:
            assert space.get_weights(name) == pytest.approx(tables["weights"][name], abs=0.02)
        for probe, scores in tables["scores"].items():
            expected = [scores.get(name, 0) for name in space]
            assert space.scores(create_levels(*probe.split(", ")), matching) == pytest.approx(
                expected, abs=0.02
            )


@pytest.mark.parametrize("graded", [False, True])
def test_scores_equal_reference_and_sum_of_contributions(graded):
    space, rng = create_trained_space(graded)
    for matching in MATCHINGS:
        for levels in (generate_levels(rng), generate_levels(rng, graded=False)):
            raw = np.array([compute_reference_score(space, name, levels, matching) for name in space])
            contributions = [
                sum(s.share for s in space.explain(name, levels, matching)) for name in space.names[:20]
            ]
            assert contributions == pytest.approx(raw[:20])
            assert space.scores(levels, matching) == pytest.approx(matching.apply_curve(raw), abs=1e-5)


@pytest.mark.parametrize("graded", [False, True])
def test_restored_space_gives_identical_scores(graded):
    space, rng = create_trained_space(graded)
    copy = SetSpace()
    copy.store("stale", {"f1": 0.5})
    copy.restore_state(Archive.from_state(space.export_state()).to_state())
    for _ in range(150):
        levels, matching = generate_levels(rng, rng.random() < 0.5), rng.choice(MATCHINGS)
        assert copy.scores(levels, matching).tobytes() == space.scores(levels, matching).tobytes()
        assert copy.learn(levels, matching, top=5) == space.learn(levels, matching, top=5)


def test_match_sorts_by_score_then_row():
    rng, space = random.Random(2), SetSpace()
    for number in range(3000):
        space.store(f"p{number}", generate_levels(rng, graded=False))
    for top in (1, 3, 100, 5000):
        levels = generate_levels(rng, graded=False)
        ranked = sorted(zip(space, space.scores(levels), strict=True), key=lambda pair: -pair[1])
        assert list(space.match(levels, top=top).items()) == [pair for pair in ranked[:top] if pair[1]]


def test_dense_columns_do_not_overflow():
    space, levels = SetSpace(), create_levels(*map(str, range(300)))
    for number in range(200):
        space.store(f"p{number}", levels)
    assert (space.scores(levels) == 1).all()


def test_learn_raises_shared_weights_and_drops_small_ones():
    space = SetSpace()
    space.store("p", {"a": 1, "b": 0.9, "faint": 0.1})
    assert space.learn(create_levels("a", "c"), learning=Learning(novelty=0.4)) == ("p", False, {"p": 0.5})
    assert space.get_weights("p") == pytest.approx({"a": 1, "b": 0.72, "c": 0.2})


def test_match_ignores_zero_and_invalid_levels():
    space = SetSpace()
    space.learn({"a": 1, "off": 0, "low": -1, "nan": math.nan, "huge": math.inf}, name="p")
    assert space.get_weights("p") == {"a": 1}
    assert space.learn({"off": 0}) == (None, False, {})
    assert space.learn(create_levels("x"), learning=Learning(min_size=2)).name is None


def test_spread_distinguishes_levels_and_learns_mean():
    space, matching = SetSpace(), Matching(spread=0.2)
    space.learn({"size": 0.2, "heat": -1}, matching, name="small")
    space.learn({"size": 0.9, "heat": -1}, matching, name="large")
    assert space.match({"size": 0.4}, matching)["small"] == pytest.approx(math.exp(-1) / 2)
    space.learn({"size": 0.5, "heat": -1}, matching, name="small")
    assert space.reify({"small": 1}) == pytest.approx({"size": 0.3, "heat": -1})


def test_logistic_curve_is_sigmoid_with_fixed_ends():
    scores = Matching(logistic=True).apply_curve(np.array([0, 0.25, 0.5, 0.75, 1]))
    assert list(scores) == [0, pytest.approx(0.07, abs=0.01), 0.5, pytest.approx(0.93, abs=0.01), 1]


def test_annealing_and_refractory_period_reduce_updates():
    space, learning = SetSpace(), Learning(annealing=1, refractory=100)
    space.learn(create_levels("a"), learning=learning, name="p")
    for feature in "bcd":
        space.elapse(60)
        space.learn(create_levels("a", feature), learning=learning)
    assert space.get_weights("p") == pytest.approx({"a": 1, "c": 1 / 3})
    space.elapse(60)
    space.learn(create_levels("a", "c", "e"), learning=learning)
    assert space.get_weights("p")["e"] == pytest.approx(0.25 / 1.25)


def test_forget_removes_decayed_patterns():
    space = SetSpace()
    for feature in "abc":
        space.learn(create_levels(feature), learning=Learning(salience=0.05), name=feature)
    space.learn(create_levels("c"))
    space.elapse(2000)
    assert space.compute_saliences(1000) == pytest.approx([0.0125, 0.0125, 0.25])
    space.elapse(1000)
    assert space.forget(1000) == ["a", "b"]
    assert space.match(create_levels("a", "c")) == {"c": 1}


def test_reify_takes_maximum_over_patterns():
    space = SetSpace()
    space.store("p", {"a": 1, "b": 0.5})
    space.store("q", {"b": 1})
    assert space.reify({"p": 0.8, "q": 0.5, "stranger": 1}) == {"a": 0.8, "b": 0.5}


def test_restore_state_rejects_corrupt_state():
    with pytest.raises(InputError, match="corrupt"):
        SetSpace().restore_state({**SetSpace().export_state(), "names": ["ghost"]})


def test_pattern_names_are_unique():
    space = SetSpace()
    space.learn(create_levels("a"))
    space.rename("pattern_1", "pattern_2")
    assert space.learn(create_levels("b")).name == "pattern_3"
    with pytest.raises(InputError, match="already"):
        space.rename("pattern_3", "pattern_2")
    with pytest.raises(InputError, match="did you mean"):
        space.remove("patern_3")
    with pytest.raises(InputError, match="curve must be"):
        Matching(curve=(0.5, 0.5))


def test_documentation_example_runs():
    manual = (Path(__file__).parents[3] / "docs" / "patterns.md").read_text(encoding="utf-8")
    exec(manual.split("```python")[1].split("```")[0])
