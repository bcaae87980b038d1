"""Models that share variables."""

import numpy as np
import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import Layers, parse_network

SQUARE_NETWORK_TEXT = "square: yes 0.9, no 0.1\npixel | square: on, off\n yes: 0.9, 0.1\n no: 0.1, 0.9"


def test_layers_count_duplicate_tables_and_evidence_once():
    layers = Layers()
    layers.set(
        "below", lambda: parse_network("pixel: off 0.5, on 0.5\nseen | pixel: yes, no\n on: 1, 0\n off: 0, 1")
    )
    layers.set("above", lambda: parse_network(SQUARE_NETWORK_TEXT))
    layers.set("again", lambda: parse_network(SQUARE_NETWORK_TEXT))
    assert layers.solve().of("pixel")["on"] == approx(0.82)
    layers.set_evidence("eye", {"seen": np.array([1.0, 0])})
    assert layers.solve().of("square")["yes"] == approx(0.988, abs=5e-4)
    for source in "eye", "same eye":
        layers.set_evidence(source, {"seen": np.array([0.8, 0.2])})
    assert layers.solve().of("pixel")["on"] == approx(0.82 * 0.8 / (0.82 * 0.8 + 0.18 * 0.2))
    layers.set("odd", lambda: parse_network("square: big 1"))
    with pytest.raises(InputError, match="make them the same"):
        layers.solve()
