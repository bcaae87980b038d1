"""Properties of every bundled example."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogwire
from cogwire.circuit import load
from cogwire.circuit.examples import list_examples
from cogwire.circuit.toml_writer import dumps
from cogwire.runtime.interface.events import to_pairs
from cogwire.runtime.replay.history import History
from tests.support.bundled_examples import OFFLINE_EXAMPLES
from tests.support.circuits import create_run
from tests.support.snapshot_resume import to_json_data

MAX_TIME_STEP_COUNT = 400  # trades coverage against the duration of the test


@pytest.mark.parametrize("name", list_examples())
def test_example_is_documented_and_saves_unchanged(name):
    circuit = load(list_examples()[name])
    assert circuit.title and circuit.description and circuit.notes
    assert circuit.layout.keys() == circuit.blocks.keys()
    assert dumps(circuit) == circuit.source


@pytest.mark.parametrize("name", OFFLINE_EXAMPLES)
def test_example_meets_its_expectation(name):
    results = cogwire.load(name).run()
    assert results.verdicts
    assert results.passed, results.verdicts


@pytest.mark.parametrize("name", OFFLINE_EXAMPLES)
def test_example_repeats_events_after_rewind(name, monkeypatch):
    monkeypatch.setattr("cogwire.runtime.replay.history.MIN_SNAPSHOT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("cogwire.runtime.replay.history.SNAPSHOT_INTERVAL_FACTOR", 0)
    run, _ = create_run(name, interactive=True)
    history, events, step_times = History(run), [], []
    for block, node in run.nodes.items():
        for port in node.outputs:
            run.tap(
                block,
                port,
                lambda sent, key=(block, port): events.extend(
                    (run.now, *key, pair) for pair in to_pairs(sent)
                ),
            )
    while len(step_times) < MAX_TIME_STEP_COUNT and run.next_time is not None:
        run.step()
        step_times.append(run.now)
        if len(step_times) % 37 == 3:
            history.record_progress()
    expected_events = to_json_data(events)
    assert expected_events

    @settings(max_examples=3)
    @given(st.sampled_from(step_times))
    def check_rewind(time):
        history.rewind_to(time)
        events.clear()
        run.advance(step_times[-1])
        assert to_json_data(events) == [event for event in expected_events if event[0] > time]

    with run:
        check_rewind()
