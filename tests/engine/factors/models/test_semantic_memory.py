"""Semantic memory."""

import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import SemanticMemory
from tests.support.factor_samples import CONCEPT_TEXT


def test_recall_predicts_attributes_from_any_cue():
    memory = SemanticMemory(CONCEPT_TEXT)
    beliefs = memory.recall({"legs=four": 1})
    assert beliefs.of("concept")["dog"] == approx(0.5)
    assert beliefs.of("alive")["yes"] == approx(0.45)
    assert memory.predict("weight", beliefs).expectation("weight") == approx(30)
    for weight in {"weight": 10}, {"weight=10": 1}:
        assert memory.recall({"legs four": 1, **weight}).of("concept")["dog"] == approx(0.8)
    assert memory.recall({"human": 1}).of("alive")["yes"] == approx(0.9)


def test_learn_counts_training_examples():
    memory = SemanticMemory(numeric=["weight"], smoothing=0)
    for weight in 18, 20, 25:
        memory.learn("dog", {"fur": 1, "weight": weight} | ({"barks": 1} if weight > 18 else {}))
    memory.learn("cat", {"fur": 1, "weight": 4})
    assert memory.recall({"fur": 1}).of("concept") == approx({"dog": 0.75, "cat": 0.25})
    assert memory.recall({"barks=no": 1}).of("concept") == approx({"dog": 0.5, "cat": 0.5})
    assert memory.recall({"weight": 5}).of("concept")["cat"] > 0.95
    assert memory.predict("weight", memory.recall({"dog": 1})).expectation("weight") == approx(21)
    with pytest.raises(InputError, match="list it as numeric"):
        memory.learn("cat", {"length": 40})


def test_recall_treats_unknown_value_as_missing():
    memory = SemanticMemory(CONCEPT_TEXT)
    assert memory.recall({"alive": 1, "legs=nine": 1, "wings": 1}).of("concept")["dog"] == approx(0.5)
    with pytest.raises(InputError, match="did you mean 'alive'"):
        memory.recall({"alvie": 1})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weight", [5e-324, 0, -1e100])
def test_extreme_quantities_give_finite_beliefs(weight):
    memory = SemanticMemory(CONCEPT_TEXT)
    memory.learn("speck", {"weight": weight})
    beliefs = memory.recall({"alive": 1})
    assert memory.predict("weight", beliefs).expectation("weight") == approx(memory.expect("weight", beliefs))
    with pytest.raises(InputError, match="a number below"):
        memory.learn("star", {"weight": 1e200})


def test_learn_accepts_numbered_quantity_names():
    memory = SemanticMemory(numeric=["c1", "c2"])
    memory.learn("small", {"c1": 1, "c2": 2})
    memory.learn("large", {"c1": 9, "c2": 8})
    assert memory.recall({"c1": 8, "c2": 8}).best()["concept"] == "large"
