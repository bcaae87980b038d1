import pytest

import cogwire
from cogwire.circuit.examples import list_exercises

BIRD_FACTS = "\n".join(
    f"<{{{name}}} --> bird>.\n<{{{name}}} --> flyer>. %{flies}%"
    for name, flies in {"Tweety": 1, "Polly": 1, "Hedwig": 1, "Pingu": 0}.items()
)
SOLUTIONS = {
    "exercise_1_wiring": (
        ["lessons -> memory", "lessons.label -> memory.label", "probe -> memory.probe"],
        {},
    ),
    "exercise_2_stereotypes": ([], {"memory.novelty": 0.58}),
    "exercise_3_feedback": (["decay -> gate", "gate -> decay"], {"decay.value": "value * 0.9"}),
    "exercise_4_evidence": ([], {"facts.text": BIRD_FACTS}),
    "exercise_5_fitting": ([], {"mind.half_life": 1750}),
}


@pytest.mark.parametrize("name", list_exercises())
def test_exercise_fails_until_solved(name):
    circuit, (links, settings) = cogwire.load(name), SOLUTIONS[name]
    assert not circuit.run().passed
    results = circuit.link(*links).set(settings).run()
    assert results.passed, results.verdicts
