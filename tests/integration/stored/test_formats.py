"""Files of each released format must load completely. They are never regenerated."""

from pathlib import Path

import pytest

import cogwire

EXPECTED_IDS = {
    "format-1": {
        "dog",
        "fur",
        "barks",
        "sequences_1",
        "temporal_1",
        "<ant --> animal>.",
        "<(&/,bell,+1,^eat,+1) =/> full>.",
    }
}


@pytest.mark.parametrize("name", EXPECTED_IDS)
def test_stored_circuit_answers_from_stored_state(name):
    stem = Path(__file__).with_name(name)
    circuit = cogwire.load(stem.with_suffix(".toml"))
    assert not circuit.run().records
    with circuit.start() as simulation:
        simulation.load_state(stem.with_suffix(".state"))
        assert {record.id for record in simulation.run()} == EXPECTED_IDS[name]
