"""Hidden Markov models."""

from itertools import product

import numpy as np
import pytest
from pytest import approx

from cogwire.factors import Chain, Filter, ImpossibleEvidence, parse_chain
from tests.support.factor_samples import HMM_TEXT


def test_hmm_matches_umbrella_reference_values():
    chain = parse_chain(HMM_TEXT)
    online = Filter(chain)
    assert [online.step("yes")[0], online.step("yes")[0]] == approx([0.818, 0.883], abs=5e-4)
    assert online.predict()[0] == approx(0.653, abs=5e-4)
    assert chain.smooth(["yes", "yes"])[0, 0] == approx(0.883, abs=5e-4)
    assert chain.decode(["yes", "yes", "no", "yes", "yes"]) == ["rain", "rain", "dry", "rain", "rain"]


@pytest.mark.parametrize("seed", range(8))
def test_hmm_matches_enumeration(seed):
    random = np.random.default_rng(seed)
    start, transitions, emissions = (random.dirichlet(np.ones(3), rows) for rows in (None, 3, 3))
    chain, observations = Chain("abc", start, transitions, "xyz", emissions), random.integers(3, size=4)
    joint = np.zeros((3,) * 4)
    for path in product(range(3), repeat=4):
        joint[path] = (
            start[path[0]] * transitions[path[:-1], path[1:]].prod() * emissions[path, observations].prod()
        )
    symbols = ["xyz"[index] for index in observations]
    assert chain.smooth(symbols)[1] == approx(joint.sum((0, 2, 3)) / joint.sum())
    assert chain.filter(symbols)[3] == approx(joint.sum((0, 1, 2)) / joint.sum())
    assert chain.decode(symbols) == ["abc"[n] for n in np.unravel_index(joint.argmax(), joint.shape)]


def test_hmm_does_not_underflow_on_long_sequence():
    chain = Chain("ab", [0.5, 0.5], np.eye(2), "xy", [[1, 0], [0.01, 0.99]])
    observations = ["x"] * 10_000 + ["y"]
    assert chain.smooth(observations)[0] == approx([0, 1])
    assert set(chain.decode(observations)) == {"b"}
    with pytest.raises(ImpossibleEvidence, match="step 2"):
        Chain("ab", [1, 0], np.eye(2), "xy", np.eye(2)).filter(["x", "y"])
