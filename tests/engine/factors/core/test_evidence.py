"""Conversion of signal levels to likelihoods."""

import pytest
from pytest import approx

from cogwire.factors import Variable, read_evidence


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ({"Smoke=NO": 1}, [0, 1]),
        ({"smoke no": 1}, [0, 1]),
        ({"smoke(no)": 0.25}, [0.75, 0.25]),
        ({"no": 1, "smoke": 1}, [0, 1]),
        ({"smoke": 0.8}, [0.8, 0.2]),
        ({"dog": 0.8, "cat": 0.4}, [0.8, 0.4, 0]),
        ({"dog": 0.6}, [0.6, 0.2, 0.2]),
        ({"dog": 0.1}, [0.1, 0.1, 0.1]),
        ({"legs": 4}, [0, 0, 1]),
    ],
)
def test_read_evidence_converts_levels_to_likelihoods(levels, expected):
    states = {"smoke": ["yes", "no"], "pet": ["dog", "cat", "fish"], "legs": [0, 2, 4]}
    (weights,) = read_evidence(
        levels, {n: Variable.symbolic(n, values) for n, values in states.items()}
    ).values()
    assert weights == approx(expected)
