import numpy as np
import pytest

import cogwire


def test_simulation_feeds_watches_and_steps():
    with cogwire.Circuit().add("memory", "sets", name_format="p{n}").start() as simulation:
        simulation.watch("memory")
        simulation.feed("memory", {"fur": 1, "tail": 1}, duration=5)
        assert simulation.step() == [(0, "memory", "p1", 1, "")]
        simulation.run("1s")
        simulation.feed("memory.probe", {"fur": 1})
        assert simulation.step() == [(1001, "memory", "p1", 0.5, "")]


def test_simulation_feeds_narsese_text_and_fields_become_columns():
    with cogwire.Circuit().add("nars", "nars").start() as simulation:
        simulation.watch("nars.answers")
        simulation.feed("nars", ["<a --> b>.", "<b --> c>."])
        simulation.enter("nars", "<a --> c>?")
        simulation.run()
        with pytest.raises(cogwire.InputError, match="takes messages"):
            simulation.feed("nars", {"a": 1})
    assert simulation.results.columns()["confidence"][-1] == pytest.approx(0.81)


def test_simulation_copies_fed_array():
    image = np.zeros(2)
    with cogwire.Circuit().add("show", "print").start() as simulation:
        simulation.feed("show", {"image": image})
        image[0] = 1
        assert simulation.step()[0].value.tolist() == [0, 0]


def test_simulation_why_traces_to_fed_events():
    circuit = cogwire.Circuit().add("memory", "sets").add("features", "reify").add("show", "print")
    with circuit.link("memory -> features", "features -> show").start(history=True) as simulation:
        simulation.feed("show", "<a --> b>.")
        simulation.feed("memory", {"fur": 1, "tail": 1}, duration=50)
        simulation.run(until=100)
        simulation.feed("memory.probe", {"fur": 1})
        recalled = next(record for record in simulation.step() if record.id == "tail")
        (pattern,) = simulation.why(recalled).causes
    assert [(cause.id, cause.time) for cause in (pattern, *pattern.causes)] == [
        ("memory_1", 101),
        ("fur", 101),
    ]
    with circuit.start() as simulation, pytest.raises(cogwire.InputError, match="history=True"):
        simulation.why(recalled)


def test_simulation_why_reports_times_of_entries():
    circuit = cogwire.Circuit().add("nars", "nars").add("show", "print").link("nars.answers -> show")
    with circuit.start(history=True) as simulation:
        for time, line in ((99, "<a-->b>."), (499, "<a --> b>?")):
            simulation.run(time)
            simulation.enter("nars", line)
        causes = simulation.why(simulation.run(1000)[0]).causes
    assert [(cause.time, cause.note.endswith("entered by hand")) for cause in causes] == [
        (500, True),
        (100, True),
    ]
