import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.errors import InputError
from cogwire.formats.feature_records import Term, format_terms, parse_terms
from cogwire.runtime import BlockFailure, Query
from cogwire.runtime.replay.snapshots import load_learned_state, save_learned_state
from tests.support.circuits import create_run, list_events, list_problems, run_circuit


def create_circuit(kind, *links, more="", **settings):
    """A block `it` that prints. Each link is (port, events), and an event "ms, id, level, duration"."""
    wires, blocks = (
        ["it -> show"],
        [f"blocks.it.{key} = {json.dumps(value)}" for key, value in settings.items()],
    )
    for number, (port, entries) in enumerate(links):
        if isinstance(entries, str):
            wires.append(f"{port} -> {entries}")
            continue
        wires.append(f"k{number} -> {port if '.' in port else f'it.{port}'}")
        blocks.append(f"blocks.k{number} = {{type = 'keyboard', format = 'event', entries = {entries}}}")
    head = ["format = 1", f"links = {wires}", f"blocks.it.type = '{kind}'", "blocks.show.type = 'print'"]
    return "\n".join([*head, *blocks, more])


def create_pulses(*moments, length=10):
    """Each moment is (time, ids)."""
    entries, now = [], 0
    for time, ids in moments:
        for id in ids.split():
            entries.append(f"{time - now}, {id}, 1, {length}")
            now = time
    return entries


def create_item_pulses(text, first=0, step=100):
    return create_pulses(*((first + step * index, letter) for index, letter in enumerate(text)))


def list_output(source, port="out", zeros=False):
    return list_events(run_circuit(source.replace("'it -> show'", f"'it.{port} -> show'")), zeros=zeros)


def draw_view(run, title, **query):
    return next(view for view in run["it"].views() if view.title == title).draw(run["it"], Query(**query))


def test_in_port_trains_and_probe_does_not():
    source = create_circuit(
        "sets",
        ("in", create_pulses((0, "a b"))),
        ("probe", create_pulses((100, "a"), (200, "z"), (300, "z"))),
    )
    assert list_output(source, zeros=True) == [
        (0, "it_1", 1),
        (10, "it_1", 0),
        (100, "it_1", 0.5),
        (110, "it_1", 0),
    ]


def test_release_or_disabled_learning_does_not_train():
    examples = ("in", ["0, a, 1, 50", "0, b, 1, 100"])
    assert list_output(create_circuit("sets", examples)) == [(0, "it_1", 1), (50, "it_1", 0.5)]
    assert list_output(create_circuit("sets", examples, learn=False)) == []


def test_probe_is_scored_alone_while_example_is_held():
    source = create_circuit("sets", ("in", ["0, a", "0, b"]), ("probe", create_pulses((100, "a"))))
    assert list_output(source) == [(0, "it_1", 1), (100, "it_1", 0.5), (110, "it_1", 1)]


def test_label_selects_trained_pattern():
    examples = ("in", create_pulses((0, "fur"), (100, "barks")))
    source = create_circuit("sets", examples, ("label", ["0, dog"]), ("probe", create_pulses((200, "barks"))))
    assert list_output(source) == [(0, "dog", 1), (200, "dog", pytest.approx(1 / 3))]


def test_output_follows_duration_and_send_zeros():
    probe = ("probe", create_pulses((0, "a")))
    assert list_output(create_circuit("sets", probe, patterns="p = a", send_zeros=False), zeros=True) == [
        (0, "p", 1)
    ]
    lasting = create_circuit("sets", probe, patterns="p = a, b", duration="value * 400")
    assert list_output(lasting, zeros=True) == [(0, "p", 0.5), (200, "p", 0)]


def test_novelty_accepts_expression():
    source = create_circuit(
        "sets",
        ("in", create_pulses((0, "a b"), (100, "a"), (200, "b"))),
        novelty="0.9 if t > 150 else 0.1",
        top=1,
    )
    assert [id for _, id, _ in list_output(source)] == ["it_1", "it_1", "it_2"]


def test_differences_prefer_nearest_level():
    probe = ("probe", ["0, size, 0.25, 10"])
    source = create_circuit(
        "sets", probe, patterns="small = size @ 0.2\nlarge = size @ 0.9", representation="differences", top=1
    )
    assert list_output(source) == [(0, "small", pytest.approx(0.94, abs=0.01))]


def test_expect_port_biases_match_without_creating_one():
    links = ("expect", ["50, q"]), ("probe", create_pulses((0, "a"), (100, "a")))
    assert list_output(create_circuit("sets", *links, patterns="p = a\nq = a, b: 0.25", top=1)) == [
        (0, "p", 1),
        (100, "q", 0.8),
    ]


def test_monitor_reports_forgotten_patterns():
    links = ("in", create_pulses((0, "a"), (20, "b"))), ("probe", create_pulses((500, "a"), (1000, "a b")))
    notices = []
    records = run_circuit(
        create_circuit("sets", *links, half_life=100, monitor=True), on_notice=notices.append
    )
    assert list_events(records)[-1:] == [(1000, "it_1", 1)]
    assert [notice.text for notice in notices] == ["created it_1", "created it_2", "forgot it_2"]


def test_shared_space_ages_once_and_saves_age(tmp_path):
    more = "blocks.twin = {type = 'sets', space = 'it'}"
    source = create_circuit(
        "sets",
        ("in", create_pulses((0, "a"), (990, "b"))),
        ("twin.probe", create_pulses((500, "a"))),
        more=more,
    )
    for age in (1000, 2000):
        run, _ = create_run(source)
        with run:
            if age > 1000:
                load_learned_state(run, tmp_path / "state")
            run.advance()
            assert (run["it"].memory.age, run["it"].memory.get_example_count("it_1")) == (age, age / 1000)
            save_learned_state(run, tmp_path / "state")


def test_patterns_view_renames_edits_and_deletes():
    notices = []
    source = create_circuit(
        "sets",
        ("probe", create_pulses((0, "fur"))),
        patterns="Dog = Fur, barks: 0.25\ncat = purrs\nfish = fins",
    )
    run, _ = create_run(source, on_notice=notices.append)
    with run:
        run.advance(0)
        assert [(cause.port, cause.id) for cause in run["it"].causes("out", "dog")] == [("probe", "fur")]
        assert draw_view(run, "Shares").rows == [("dog", "fur", 1, 1, 0.8), ("dog", "barks", 0.25, 0, 0)]
        assert draw_view(run, "Shares", selected="cat").rows[0][:2] == ("cat", "purrs")
        assert draw_view(run, "Weights").values.sum(axis=0).tolist() == [1.25, 1, 1]
        for action in [
            ("rename", ["dog", "hound"]),
            ("edit", ["cat", "purrs: 0.5, claws"]),
            ("delete", ["fish", ""]),
            ("rename", ["cat", "hound"]),
            ("edit", ["cat", "purrs: loud"]),
            ("edit", ["fish", "fins"]),
        ]:
            run.enter("it", *action)
        run.admit_input()
        run.advance()
        assert draw_view(run, "Patterns", sort=0).rows == [
            ["cat", 2, 1, 1, "claws, purrs: 0.5"],
            ["hound", 2, 1, 1, "fur, barks: 0.25"],
        ]
        assert draw_view(run, "Patterns", search="BARK").total == 1
        assert draw_view(run, "Matches").values == {"hound": 0.8}
    assert [notice.control for notice in notices] == ["rename", "edit", "edit"]


@given(
    st.lists(
        st.builds(Term, st.text(min_size=1), st.sampled_from([1, 0.25]), st.sampled_from([None, -3.5])),
        min_size=1,
    )
)
def test_pattern_notation_round_trips(terms):
    assert parse_terms(format_terms(terms)) == terms


def test_pattern_file_from_windows_is_read(tmp_path):
    (tmp_path / "p.txt").write_text("# pets\r\n\r\nDog = Fur\tbarks; ,\r\n,,\r\n", encoding="utf-16")
    source = create_circuit("sets", ("probe", create_pulses((0, "fur"))), path="p.txt")
    assert list_events(run_circuit(source, tmp_path)) == [(0, "dog", 0.5)]
    (tmp_path / "p.txt").write_text("dog = fur\ncat = purrs: 7")
    with pytest.raises(InputError, match=r"p\.txt, line 2: invalid term 'purrs: 7'"):
        run_circuit(source, tmp_path)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("sets", {"curve": [0.5, 0.2]}, "curve must be"),
        ("sets", {"patterns": "p = a\np = b"}, "line 2 of the patterns: pattern 'p' is listed twice"),
        ("sequences", {"patterns": "p = a: 0.5"}, "no weights"),
        ("temporal", {"patterns": "p = a"}, "needs a time"),
        ("temporal", {"speeds": [2, 1]}, "speeds must be"),
    ],
)
def test_invalid_settings_are_rejected_before_run(kind, settings, message):
    assert message in list_problems(create_circuit(kind, **settings))[0]


def test_arrays_and_mixed_space_types_are_rejected():
    image = "blocks.gen = {type = 'data_gen', value = 'noise(2, 2)'}"
    with pytest.raises(BlockFailure, match="split"):
        run_circuit(create_circuit("sets", ("gen", "it"), more=image))
    with pytest.raises(BlockFailure, match="another kind"):
        run_circuit(create_circuit("sets", more="blocks.twin = {type = 'sequences', space = 'it'}"))


def test_sequences_learns_predicts_scores_and_continues():
    links = ("in", create_item_pulses("seven.")), ("probe", create_item_pulses("se", first=1000))
    source = create_circuit("sequences", *links, terminator=["."], gap=300, name_format="{items}")
    assert list_output(source) == [(500, "seven", 1), (1400, "seven", 0.4)]
    assert list_output(source, "early", zeros=True) == [
        (1000, "seven", 1),
        (1100, "seven", 1),
        (1400, "seven", 0),
    ]
    assert list_output(source, "next") == [(1000, "e", 1), (1100, "v", 0.875), (1100, "n", 0.125)]
    assert list_output(source, "rest") == [(1400, "v", 1), (1500, "e", 1), (1600, "n", 1)]


def test_new_input_stops_continuation():
    source = create_circuit(
        "sequences", ("probe", create_pulses((0, "a"), (420, "z"))), patterns="abcde", spell=True, gap=300
    )
    assert list_output(source, "rest", zeros=True) == [
        (300, "b", 1),
        (350, "b", 0),
        (400, "c", 1),
        (420, "c", 0),
    ]


def test_new_label_or_full_buffer_ends_example():
    source = create_circuit(
        "sequences",
        ("in", create_item_pulses("abcdefg")),
        ("label", create_pulses((0, "p"), (200, "q"))),
        max_size=3,
    )
    assert list_output(source) == [(200, "p", 1), (400, "q", 1), (1600, "it_1", 1)]


def test_sustain_excludes_held_note_from_gap():
    notes = ("in", create_pulses((0, "a"), (600, "b"), length=500))
    assert list_output(create_circuit("sequences", notes, gap=200, sustain=True, name_format="{items}")) == [
        (1300, "ab", 1)
    ]


KNOCK = "knock = tap @ 0, tap @ 200, thud @ 800, tap @ 1000"
MARCH = "march = tap @ 0, tap @ 700, thud @ 900, tap @ 2000"


def test_temporal_distinguishes_rhythms_and_continues_in_tempo():
    complete = ("probe", create_pulses((0, "tap"), (105, "tap"), (400, "thud"), (495, "tap")))
    scores = {
        id: score
        for _, id, score in list_output(create_circuit("temporal", complete, patterns=f"{KNOCK}\n{MARCH}"))
    }
    assert scores["knock"] == 1 > scores["march"]
    begun = ("probe", create_pulses((0, "tap"), (300, "tap")))
    source = create_circuit("temporal", begun, patterns=KNOCK, gap=400, speeds=[0.5, 1], sustain=False)
    assert list_output(source, "next")[-1] == (300, "thud", 1)
    assert list_output(source, "rest") == [(700, "thud", 1), (1000, "tap", 1)]


def test_temporal_playback_matches_input_after_edit():
    example = ("in", ["0, a, 0.5, 100", "0, b, 1, 300", "200, a, 1, 40"])
    more = "blocks.back = {type = 'reify', speed = 2}\nblocks.played.type = 'print'"
    run, records = create_run(
        create_circuit("temporal", example, ("it", "back"), ("back", "played"), more=more)
    )
    with run:
        run.advance()
        before = run["it"].memory.list_events("it_1")
        run["it"].receive("edit", ["it_1", draw_view(run, "Patterns").rows[0][-1]])
        assert run["it"].memory.list_events("it_1") == before
        assert sum(row[-1] for row in draw_view(run, "Shares").rows) == pytest.approx(1)
    assert [(t - 1300, id, level) for t, id, level in list_events(records, "played", zeros=True)] == [
        (0, "a", 0.5), (0, "b", 1), (50, "a", 0), (100, "a", 1), (120, "a", 0), (150, "b", 0)
    ]  # fmt: skip


def test_temporal_input_ends_at_unreleased_note_but_not_long_one():
    tune = ("in", ["0, c, 1, 2000", "2000, d, 1, 500", "5000, e, 1, 0"])
    assert [(t, id) for t, id, _ in list_output(create_circuit("temporal", tune))] == [
        (3500, "it_1"),
        (11_000, "it_2"),
    ]


def test_sequences_splits_text_at_spaces_by_default():
    more = "blocks.text = {type = 'text_in', unit = 'character', text = 'ab cd'}"
    source = create_circuit("sequences", ("text", "it"), more=more, name_format="{items}")
    assert [id for _, id, _ in list_output(source)] == ["ab", "cd"]


def test_labelled_example_has_no_continuation():
    links = ("in", create_item_pulses("ab ")), ("label", create_pulses((0, "short")))
    assert list_output(create_circuit("sequences", links[0], patterns="abc", spell=True), "rest")
    assert not list_output(create_circuit("sequences", *links, patterns="abc", spell=True), "rest")


@pytest.mark.parametrize(
    ("kind", "source", "advice"),
    [
        (
            "sets",
            f"ids = {list('abcdefghijklmnopqrstuvwxyz')}, value = '1', probability = 0.2",
            "lower novelty",
        ),
        ("sets", "value = '20 + t'", "scale them"),
        ("sequences", "value = '1'", "give a terminator"),
    ],
)
def test_unsuitable_settings_give_one_notice(kind, source, advice):
    notices = []
    count = 2100 if kind == "sequences" else 150
    more = f"blocks.gen = {{type = 'data_gen', count = {count}, duration = 50, {source}}}"
    run_circuit(create_circuit(kind, ("gen", "it"), more=more), on_notice=notices.append)
    assert [advice in notice.text for notice in notices] == [True]


def test_reify_expands_active_sets():
    more = "blocks.m = {type = 'sets', patterns = 'p = a, b: 0.5, c: 0.1'}"
    source = create_circuit("reify", ("in", create_pulses((0, "p x"))), more=more, gain=0.5, floor=0.1)
    assert list_output(source, zeros=True) == [(0, "a", 0.5), (0, "b", 0.25), (10, "a", 0), (10, "b", 0)]
    assert (0, "x", 1) in list_output(
        create_circuit("reify", ("in", create_pulses((0, "p x"))), more=more, others=True)
    )


def test_reify_overlays_sequences_by_maximum():
    more = "blocks.m = {type = 'sequences', spell = true, patterns = \"ab\\nbb\"}"
    source = create_circuit("reify", ("in", ["0, ab, 0.8", "0, bb, 0.5"]), more=more)
    assert list_output(source) == [(0, "a", 0.8), (0, "b", 0.5), (100, "b", 0.8)]


def test_working_memory_decays_after_release_then_idles():
    source = create_circuit(
        "working_memory", ("in", create_pulses((0, "a"), length=500)), half_life=100, floor=0.2
    )
    assert list_output(source, zeros=True) == [(0, "a", 1), (600, "a", 0.5), (700, "a", 0.25), (800, "a", 0)]


def test_working_memory_is_bounded_and_clears():
    links = ("in", create_item_pulses("abac")), ("clear", create_pulses((1000, "now")))
    assert list_output(create_circuit("working_memory", *links, half_life=0, capacity=2), zeros=True) == [
        (0, "a", 1), (100, "b", 1), (200, "a", 1), (300, "b", 0), (300, "c", 1),
        (1000, "a", 0), (1000, "c", 0)
    ]  # fmt: skip


@pytest.mark.parametrize(("weighting", "fraction"), [("equal", 0.5), ("salience", 0.9), ("lessons", 0.75)])
def test_random_pattern_samples_by_weight(weighting, fraction):
    examples = ("m.in", create_item_pulses("aaab"))
    more = "blocks.m = {type = 'sets', salience = 0.11, name_format = '{items}'}"
    drawn = [
        id
        for _, id, _ in list_output(
            create_circuit("random_pattern", examples, more=more, count=600, weighting=weighting)
        )
    ]
    assert len(drawn) == 600
    assert drawn.count("a") / 600 == pytest.approx(fraction, abs=0.06)


def test_random_pattern_samples_on_input_and_tolerates_empty_space():
    source = create_circuit(
        "random_pattern", ("in", create_pulses((70, "go"))), count=0, more="blocks.m.type = 'sets'\n"
    )
    assert list_output(source) == []
    assert list_output(source + "blocks.m.patterns = 'p = a'") == [(70, "p", 1)]


def test_patterns_use_record_separators():
    source = create_circuit("sets", ("probe", create_pulses((0, "legs=4"))), patterns="coat=fur, legs=4")
    assert list_events(run_circuit(source)) == [(0, "coat=fur legs=4", 0.5)]
