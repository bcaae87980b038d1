"""Validation of the memories' saved state."""

import numpy as np
import pytest

from cogwire.errors import InputError
from cogwire.factors import EpisodicMemory, Scene, SemanticMemory, WorkingMemory


@pytest.mark.parametrize(
    ("store_type", "state", "key"),
    [
        (SemanticMemory, {"dog": {"examples": -1, "values": {}, "numbers": {}}}, "examples"),
        (SemanticMemory, {"dog": {"examples": 1, "values": {}, "numbers": {"w": [1]}}}, "numbers"),
        (EpisodicMemory, [["red"], "blue"], r"\[1\]"),
        (WorkingMemory, {"symbols": {}, "facts": {}, "extra": 1}, "extra"),
        (WorkingMemory, {"symbols": {}, "facts": {"p": {"types": [], "cases": 1, "levels": 1}}}, "cases"),
        (Scene, {"a": {"cuts": {}, "filled": np.ones(1)}}, "pose"),
    ],
)
def test_restore_state_rejects_corrupt_state_and_names_key(store_type, state, key):
    with pytest.raises(InputError, match=f"corrupt.*{key}"):
        store_type().restore_state(state)
