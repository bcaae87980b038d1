import random
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.circuit import build, loads
from cogwire.runtime import BlockFailure, Player
from cogwire.runtime.interface.connections import select_active
from cogwire.runtime.replay.snapshots import restore_snapshot, take_snapshot
from tests.support.circuits import list_events
from tests.support.probe_blocks import (
    REGISTRY,
    build_probe_plan,
    collect_events,
    create_probe_run,
    format_circuit,
    format_script,
    generate_random_circuit,
)


def test_repeated_level_is_delivered():
    assert collect_events(format_circuit("a -> p", a=format_script((0, "x", 1), (5, "x", 1)), p="print")) == [
        (0, "x", 1),
        (5, "x", 1),
    ]


def test_pulse_ends_unless_newer_event_cancels_it():
    steps = format_script((0, "x", 1, 10), (0, "y", 1, 10), (5, "y", 0.5))
    assert collect_events(format_circuit("a -> p", a=steps, p="print")) == [
        (0, "x", 1),
        (0, "y", 1),
        (5, "y", 0.5),
        (10, "x", 0),
    ]


def test_merged_links_deliver_largest_level():
    a, b = (
        format_script((0, "x", 0.9), (20, "x", 0)),
        format_script((10, "x", 0.3), (30, "x", 0), (40, "x", -1)),
    )
    assert [value for *_, value in collect_events(format_circuit("a -> p, b -> p", a=a, b=b, p="print"))] == [
        0.9,
        0.9,
        0.3,
        0,
        -1,
    ]


def test_release_below_merged_level_does_not_set_rose():
    a, b = format_script((0, "x", 0.9), (30, "x", 0.9)), format_script((10, "x", 0.3, 10))
    assert [id for _, id, _ in collect_events(format_circuit("a -> l, b -> l", a=a, b=b, l="levels"))] == [
        "rose",
        "rose",
        "fell",
        "rose",
    ]


def test_arrays_are_read_only_and_merge_elementwise():
    a, b = (f'data_gen ; count = 1 ; value = "{value}"' for value in ([1, 0, 2], [0, 3, 1]))
    ((_, _, array),) = collect_events(format_circuit("a -> p, b -> p", a=a, b=b, p="print"))
    assert np.array_equal(array, [1, 3, 2])
    assert not array.flags.writeable


def test_messages_are_ordered_by_sender_name_then_send_order():
    text = format_circuit(
        "z.words -> p, a.words -> p",
        z=format_script((0, "one"), (0, "one")),
        a=format_script((0, "b"), (0, "a")),
        p="print",
    )
    assert [id for _, id, _ in collect_events(text)] == ["b", "a", "one", "one"]


def test_block_runs_once_per_step_after_its_upstream_blocks():
    text = format_circuit(
        "a -> l, a -> u, u -> v, v -> l",
        l="levels",
        v="transform",
        u="transform ; id = \"'y'\"",
        a=format_script((0, "x", 1)),
    )
    assert collect_events(text) == [(0, "rose", {"x": 1, "y": 1})]


def format_counter_loop(*links, delay=0):
    return format_circuit(
        ", ".join(["a -> add", *links, "add -> p"]),
        a=format_script((0, "n", 1)),
        add=f'transform ; value = "value + 1" ; delay = {delay}',
        gate='filter ; keep = "value < 4"',
        p="print",
    )


def test_feedback_link_delays_one_millisecond():
    text = format_counter_loop("add -> gate", "gate -> add")
    assert collect_events(text) == [(0, "n", 2), (1, "n", 3), (2, "n", 4)]
    assert [str(link) for _, link in build(loads(text), REGISTRY).feedback] == ["gate -> add"]
    text = format_counter_loop("gate -> add", "add -> gate")
    assert [str(link) for _, link in build(loads(text), REGISTRY).feedback] == ["add -> gate"]


@pytest.mark.parametrize(
    ("delay", "times"), [(10, [10, 20, 30]), ('"5 * value"', [10, 25, 45]), ('"t * 0"', [1, 2, 3])]
)
def test_loop_with_block_delay_gets_no_feedback_delay(delay, times):
    text = format_counter_loop("add -> gate", "gate -> add", delay=delay)
    assert [t for t, *_ in collect_events(text)] == times
    assert len(build(loads(text), REGISTRY).feedback) == 1


def test_variable_write_applies_next_step_and_triggers_no_block():
    text = format_circuit(
        "a -> write, write -> read, read -> p",
        "gain = 2",
        a=format_script((0, "x", 5), (10, "x", 1)),
        write='transform ; variable = "gain"',
        read='transform ; value = "gain"',
        p="print",
    )
    assert collect_events(text) == [(0, "x", 2), (10, "x", 5)]


def test_random_stream_depends_only_on_seed_and_block_name():
    alone = format_circuit("a -> p", a="data_gen ; count = 3", p="print")
    with_other_block = format_circuit("a -> p", b="data_gen", a="data_gen ; count = 3", p="print")
    assert collect_events(alone) == collect_events(with_other_block) != collect_events(alone, seed=1)
    assert collect_events(alone) != collect_events(
        alone.replace("blocks.a", "blocks.c").replace("a ->", "c ->")
    )


def test_until_is_inclusive():
    assert [
        t
        for t, *_ in collect_events(
            format_circuit("a -> p", a="data_gen ; count = inf", p="print"), until=200
        )
    ] == [0, 100, 200]


@given(st.integers(0, 10_000))
def test_stepping_and_running_give_same_events(seed):
    text = generate_random_circuit(seed)
    run, records = create_probe_run(text, interactive=True)
    while run.next_time is not None and run.next_time <= 60:
        run.step_block() if seed % 2 else run.step()
    assert [event for event in list_events(records, zeros=True) if event[0] <= 60] == collect_events(
        text, until=60
    )


def test_realtime_run_follows_wall_clock_and_gives_same_events():
    text = format_circuit("a -> p", a="data_gen ; count = 4", p="print")
    run, records = create_probe_run(text, realtime=True)
    start_time = time.monotonic()
    Player(run, speed=2).play()
    assert time.monotonic() - start_time >= 0.14
    assert list_events(records) == collect_events(text)


def test_live_input_is_scheduled_next_step_and_keeps_run_open():
    run, records = create_probe_run(format_circuit("k -> p", k="keyboard", p="print"), interactive=True)
    player = Player(run)
    assert player.play(0.01)
    run.enter("k", "line", "fur")
    run.enter("k", "line", "tail")
    assert player.play(0.05)
    assert list_events(records) == [(0, "fur", 1), (100, "tail", 1)]


def test_rejected_entry_gives_notice_and_run_continues():
    notices = []
    run, _ = create_probe_run(
        format_circuit("", k='keyboard ; format = "event"'), interactive=True, on_notice=notices.append
    )
    run.enter("k", "line", "soon, fur")
    assert Player(run).play(0.01)
    assert [(notice.control, "is not an event" in notice.text) for notice in notices] == [("line", True)]


def test_block_failure_names_block_and_run_can_continue():
    text = format_circuit(
        "a -> o, o -> p, a -> q", a="data_gen ; count = 2", o="outside ; broken = true", p="print", q="print"
    )
    run, records = create_probe_run(text, interactive=True)
    with pytest.raises(BlockFailure, match="'o' failed at 0 ms: ZeroDivisionError"):
        run.advance()
    run.apply_plan(build_probe_plan(text.replace("true", "false")))
    run.advance()
    assert [(record.t, record.block) for record in records] == [(0, "q"), (100, "p"), (100, "q")]


def test_message_doubling_loop_is_stopped():
    with pytest.raises(BlockFailure, match="multiplies its events"):
        collect_events(format_circuit("a.words -> e, e -> e", a=format_script((0, "go")), e="echo"))


@pytest.mark.parametrize("target", ["levels", "print"])
def test_added_link_delivers_levels_and_removed_link_releases_them(target):
    blocks = {"a": format_script((0, "x", 0.5), (0, "y", 1)), "b": format_script((0, "x", 0.8)), "l": target}
    run, records = create_probe_run(format_circuit("", **blocks), interactive=True)
    observed_levels = []
    for links in ("", "a -> l", "a -> l, b -> l", "b -> l", ""):
        run.apply_plan(build_probe_plan(format_circuit(links, **blocks)))
        run.advance()
        levels = {record.id: record.value for record in records} if target == "print" else records[-1:]
        observed_levels.append(
            {id: v for id, v in levels.items() if v}
            if target == "print"
            else (levels and levels[0].value) or {}
        )
    assert observed_levels == [{}, {"x": 0.5, "y": 1}, {"x": 0.8, "y": 1}, {"x": 0.8}, {}]


def test_edit_preserves_block_state_across_rename():
    text = format_circuit("a -> p", a='data_gen ; count = 3 ; value = "1"', p="print")
    run, records = create_probe_run(text, interactive=True)
    run.advance(100)
    edited = text.replace('"1"', '"2"').replace("blocks.a", "blocks.b").replace("a ->", "b ->")
    run.apply_plan(build_probe_plan(edited), renamed={"a": "b"})
    run.advance()
    assert list_events(records, zeros=True) == [(0, "x", 1), (100, "x", 1), (200, "x", 2)]


def test_disabled_block_is_excluded_with_its_errors():
    text = format_circuit(
        "a -> t, t -> p, a -> p",
        a=format_script((0, "x", 1)),
        t='transform ; value = "(" ; disabled = true',
        p="print",
    )
    assert collect_events(text) == [(0, "x", 1)]


@given(st.integers(0, 10_000))
def test_outputs_track_levels_across_edits_and_restores(seed):
    run, _ = create_probe_run(generate_random_circuit(seed), interactive=True)
    full_plan, rng, sent = run.plan, random.Random(seed), {}
    for name, node in run.nodes.items():
        for port in node.outputs:
            run.tap(name, port, sent.setdefault((name, port), {}).update)
    for until in range(3, 60, 3):
        run.advance(until)
        for (name, port), levels in sent.items():
            assert select_active(run.nodes[name].outputs[port].levels) == {
                id: x for id, x in levels.items() if x
            }
        if rng.random() < 0.3:
            restore_snapshot(run, take_snapshot(run))
        else:
            run.apply_plan(replace(full_plan, links=[link for link in full_plan.links if rng.random() < 0.7]))


def test_profiling_survives_taps_and_edits_until_disabled():
    text = format_circuit("a -> p", a="data_gen ; count = inf", p="print")
    run, _ = create_probe_run(text, interactive=True)
    run.set_profiling(True)
    run.tap("p", "in", lambda events: None)
    run.apply_plan(build_probe_plan(text.replace("blocks.a", "blocks.b").replace("a ->", "b ->")))
    run.advance(200)
    profile, seconds = run.profile, dict(run.profile)
    assert seconds.keys() == {"b", "p"} and min(seconds.values()) > 0
    run.set_profiling(False)
    run.advance(400)
    assert run.profile is None and profile == seconds
