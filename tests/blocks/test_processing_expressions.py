import pytest

from tests.support.probe_blocks import collect_events, format_circuit, format_script

RISING_SCRIPT = format_script((0, "a", 0.2), (10, "b", 0.8), (20, "b", 0), (30, "a", 0))


def run_block(block, steps=RISING_SCRIPT):
    return collect_events(format_circuit("s -> it, it -> p", s=steps, it=block, p="print"))


@pytest.mark.parametrize(
    ("operation", "values"),
    [
        ('"maximum"', [0.2, 0.8, 0.2, 0]),
        ('"mean"', [0.2, 0.5, 0.2, 0]),
        ('"sum"', [0.2, 1.0, 0.2, 0]),
        ('"count"', [1, 2, 1, 0]),
        ('"minimum"', [0.2, 0.2, 0]),
        ('"expression" ; expression = "max(value) - min(value) + 1"', [1, 1.6, 1, 0]),
    ],
)
def test_group_aggregates_active_levels(operation, values):
    assert [value for *_, value in run_block(f"group ; operation = {operation}")] == pytest.approx(values)


def test_group_winner_keeps_its_id_and_releases_others():
    assert run_block('group ; operation = "winner"') == [
        *[(0, "a", 0.2), (10, "a", 0), (10, "b", 0.8)],
        *[(20, "b", 0), (20, "a", 0.2), (30, "a", 0)],
    ]


def test_group_by_gives_one_result_per_group():
    steps = format_script((0, "cat_1", 0.2), (0, "cat_2", 0.4), (0, "dog_1", 0.9))
    assert run_block("group ; by = \"id.split('_')[0]\"", steps) == [(0, "cat", 0.4), (0, "dog", 0.9)]


def test_group_window_mean_expires_old_events():
    block = 'group ; operation = "window_mean" ; window = 15 ; id = "m"'
    events = run_block(block, format_script((0, "a", 1), (10, "a", 0.5)))
    assert events == [(0, "m", 1), (10, "m", 0.75), (15, "m", 0.5), (25, "m", 0)]


def test_transform_combines_colliding_ids_by_maximum():
    assert [value for *_, value in run_block("transform ; id = \"'any'\"")] == [0.2, 0.8, 0.2, 0]


def test_transform_sends_release_to_assigned_id():
    events = run_block("transform ; id = \"f'{id}_{t}'\"", format_script((5, "a", 1, 10)))
    assert events == [(5, "a_5", 1), (15, "a_5", 0)]


def test_filter_blocks_releases_unless_release_is_set():
    assert run_block('filter ; keep = "value > 0.5"') == [(10, "b", 0.8)]
    assert run_block('filter ; keep = "value > 0.5" ; release = true') == [(10, "b", 0.8), (20, "b", 0)]


def test_data_gen_respects_count_timing_and_probability():
    block = 'data_gen ; ids = ["a", "b"] ; count = 2 ; start = 5 ; interval = 7'
    block += ' ; value = "t" ; probability = "id == \'a\'"'
    assert collect_events(format_circuit("g -> p", g=block, p="print")) == [(5, "a", 5), (12, "a", 12)]
    assert collect_events(format_circuit("g -> p", g="data_gen ; count = 0", p="print")) == []
