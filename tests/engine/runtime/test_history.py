import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.runtime import Player
from cogwire.runtime.replay.history import History
from cogwire.runtime.replay.provenance import trace_causes
from tests.support.circuits import list_events
from tests.support.probe_blocks import (
    ExternalQuery,
    build_probe_plan,
    create_probe_run,
    format_circuit,
    format_script,
    generate_random_circuit,
)


@pytest.fixture(autouse=True)
def snapshot_at_every_step(monkeypatch):
    monkeypatch.setattr("cogwire.runtime.replay.history.MIN_SNAPSHOT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("cogwire.runtime.replay.history.SNAPSHOT_INTERVAL_FACTOR", 0)
    ExternalQuery.query_times.clear()


def create_history(text, **options):
    run, records = create_probe_run(text, interactive=True)
    return run, records, History(run, **options)


def advance_to(history, until, stride=13):
    for time in [*range(history.run.now, until, stride), until]:
        history.run.advance(time)
        history.record_progress()


@given(st.integers(0, 10_000), st.integers(0, 70))
def test_rewind_then_advance_repeats_events(seed, time):
    _run, records, history = create_history(generate_random_circuit(seed))
    advance_to(history, 70)
    all_records = list(records)
    records.clear()
    history.rewind_to(time)
    assert not records
    advance_to(history, 70)
    assert records == [record for record in all_records if record.t > time]


def test_rewind_replays_live_input():
    run, records, history = create_history(
        format_circuit("k -> p, a -> p", k="keyboard", a="data_gen ; count = 9", p="print")
    )
    advance_to(history, 250)
    run.enter("k", "line", "fur")
    run.admit_input()
    advance_to(history, 900, stride=100)
    all_records = list(records)
    for time in (0, 200, 500, 100):
        history.rewind_to(time)
        records.clear()
        advance_to(history, 900, stride=100)
        assert records == [record for record in all_records if record.t > time]
    assert (201, "fur", 1) in list_events(all_records)


EFFECT_CIRCUIT = format_circuit(
    "a -> o, o -> p", a='data_gen ; count = 5 ; value = "1"', o="outside", p="print"
)


def test_replay_does_not_repeat_external_effects():
    _run, records, history = create_history(EFFECT_CIRCUIT)
    advance_to(history, 300)
    history.rewind_to(100)
    records.clear()
    advance_to(history, 400)
    assert ExternalQuery.query_times == [0, 100, 200, 300, 400]
    assert list_events(records) == [(200, "reply", 3), (300, "reply", 4), (400, "reply", 5)]


def test_edit_after_rewind_discards_recorded_future():
    run, _, history = create_history(EFFECT_CIRCUIT)
    advance_to(history, 400)
    history.rewind_to(200)
    assert (run.now, history.last_time) == (200, 400)
    history.apply_plan(build_probe_plan(EFFECT_CIRCUIT.replace('"1"', '"2"')))
    assert history.last_time == 200
    advance_to(history, 400)
    assert ExternalQuery.query_times == [0, 100, 200, 300, 400, 300, 400]


def test_rewind_before_edit_keeps_current_plan():
    text = format_circuit("a -> p", a='data_gen ; count = 6 ; value = "1"', p="print")
    _run, records, history = create_history(text)
    advance_to(history, 300)
    history.apply_plan(build_probe_plan(text.replace('"1"', '"2"')))
    advance_to(history, 500)
    for time in (100, 300, 0):
        history.rewind_to(time)
        records.clear()
        advance_to(history, 500)
        assert list_events(records) == [(t, "x", 2) for t in range(time + 100, 600, 100)]


def test_history_stays_within_budget():
    run, records, history = create_history(
        format_circuit("a -> p", a="data_gen ; count = 500", p="print"), budget_bytes=50_000
    )
    advance_to(history, 50_000, stride=100)
    assert history.size_bytes <= 50_000
    last_record = records[-1]
    history.rewind_to(20_000)
    Player(run).play()
    assert records[-1] == last_record
    assert len(records) == 500 + 299


def test_oversized_snapshot_does_not_evict_history():
    text = format_circuit(
        "a -> p", a='data_gen ; count = 9 ; value = "noise(200, 200) if t == 300 else 1"', p="print"
    )
    _run, _, history = create_history(text, budget_bytes=100_000)
    advance_to(history, 800, stride=100)
    assert history.first_time == 0


def list_first_causes(reason):
    return [
        (reason.block, reason.id, reason.time),
        *(list_first_causes(reason.causes[0]) if reason.causes else ()),
    ]


def test_trace_causes_follows_delays_merges_and_id_changes():
    text = format_circuit(
        "a -> t, t -> g, b -> g, g -> p",
        a=format_script((10, "fur", 0.9), (30, "tail", 0.1)),
        b=format_script((200, "weak", 0.2)),
        t='transform ; id = "\'seen_\' + id" ; delay = "40 + t"',
        g='group ; operation = "winner"',
        p="print",
    )
    run, records, history = create_history(text)
    advance_to(history, 300)
    before = list(records)
    reason = trace_causes(history, "p", "in", "seen_fur", 300)
    assert list_first_causes(reason) == [("g", "seen_fur", 200), ("t", "seen_fur", 60), ("a", "fur", 10)]
    assert (reason.value, records, run.now) == ("0.9", before, 200)


def test_trace_causes_follows_loop_without_external_effects():
    text = format_circuit("a -> o, o -> t, t -> o", a=format_script((0, "x", 1)), o="outside", t="transform")
    _run, _, history = create_history(text)
    advance_to(history, 2)
    steps = [
        (block, time) for block, _, time in list_first_causes(trace_causes(history, "t", "out", "reply", 1))
    ]
    assert steps == [("t", 1), ("o", 1), ("t", 0), ("o", 0), ("a", 0)]
    assert ExternalQuery.query_times == [0, 1, 2]
