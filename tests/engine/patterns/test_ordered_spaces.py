import random
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq, Levenshtein

from benchmarks.patterns import generate_typos, measure_tune_accuracy
from cogwire.io.archive import Archive
from cogwire.patterns import Event, Learning, SequenceSpace, TemporalSpace, Timing

texts = st.text("abcd", min_size=1, max_size=7)


def create_sequence_space(words):
    space = SequenceSpace()
    for word in words:
        space.store(word, word)
    return space


def select_best(scores, top):
    return [pair for pair in sorted(scores.items(), key=lambda pair: -pair[1])[:top] if pair[1]]


@pytest.fixture(scope="module")
def word_space():
    rng = random.Random(0)
    space = create_sequence_space("".join(rng.choices("abcde", k=rng.randint(1, 8))) for _ in range(600))
    for name in space.names[::5]:
        space.remove(name)
    return space


@given(text=texts, top=st.integers(1, 5))
def test_match_scores_longest_common_subsequence(word_space, text, top):
    scores = {word: LCSseq.similarity(word, text) / max(len(word), len(text)) for word in word_space}
    assert list(word_space.match(text, top).items()) == select_best(scores, top)


@given(text=texts, top=st.integers(1, 5))
def test_match_recent_scores_best_local_alignment(word_space, text, top):
    def count_edits(word):
        ends = range(len(word) + 1)
        return min(Levenshtein.distance(text, word[a:b]) for a in ends for b in ends[a:])

    scores = {word: (len(text) - count_edits(word)) / len(text) for word in word_space}
    assert list(word_space.match_recent(text, top).items()) == select_best(scores, top)


def test_continuation_starts_after_window():
    space = create_sequence_space(["la-di-la-da"])
    assert space.continuation("la-di-la-da", "la") == list("-di-la-da")
    assert space.continuation("la-di-la-da", "la", input_length=8) == list("-da")
    assert space.continuation("la-di-la-da", "dX-la") == list("-da")
    assert space.explain("la-di-la-da", "ldi") == [c == "x" for c in "x..xx......"]


def test_sequence_space_learns_only_novel_input_and_restores():
    space, copy = SequenceSpace(), create_sequence_space(["stale"])
    results = [space.learn(words.split(), Learning(0.6)) for words in ("a big dog", "a red dog", "no cat")]
    assert [result.name for result in results] == ["pattern_1", "pattern_1", "pattern_2"]
    copy.restore_state(Archive.from_state(space.export_state()).to_state())
    assert copy.list_features("pattern_1") == ["a", "big", "dog"]
    assert copy.learn(["big", "cat"], top=5) == space.learn(["big", "cat"], top=5)


def test_sequence_space_matches_misspelled_words(data):
    words = (data / "text/words.txt").read_text().split()
    space = create_sequence_space(words)
    assert sum(word in space.match(typo, 3) for word, typo in generate_typos(words, 500)) >= 475


def test_match_recent_identifies_hymn_from_eight_notes(data):
    assert min(measure_tune_accuracy(data, every=2)) >= 0.95


def generate_rhythm(rng, count, features):
    times = accumulate(rng.choice([200, 400, 600]) for _ in range(count))
    return [Event(time, rng.choice(features)) for time in times]


def perform_events(events, rng, speed, jitter=0):
    return [e._replace(time=7000 + (e.time + rng.uniform(-jitter, jitter)) / speed) for e in events]


@pytest.mark.parametrize(
    ("count", "features"), [(5, "ab"), (12, "a"), (40, "abcde"), (150, "a"), (300, "abcdefg")]
)
def test_temporal_match_tolerates_tempo_and_jitter(count, features):
    rng, space = random.Random(count), TemporalSpace()
    events = generate_rhythm(rng, count, features)
    space.store("right", events)
    space.store("same order", [e._replace(time=300 * n + 140 * (n % 2)) for n, e in enumerate(events)])
    for speed in (0.5, 0.83, 1.37, 2):
        observed = perform_events(events, rng, speed, jitter=30)
        scores = space.match(observed)
        assert scores["right"] == 1 > scores["same order"]
        assert space.fit("right", observed).speed == pytest.approx(speed, rel=0.06)
    assert space.match(perform_events(events, rng, 3), Timing((0.9, 1.1)))["right"] < 0.7


@given(
    bar=st.lists(
        st.tuples(st.sampled_from([30, 62, 125, 250, 500]), st.sampled_from("aab")), min_size=1, max_size=5
    ),
    repeats=st.integers(1, 20),
    speed=st.sampled_from([0.5, 1, 1.3, 2]),
)
def test_temporal_match_of_identical_rhythm_is_one(bar, repeats, speed):
    intervals, features = zip(*bar * repeats, strict=True)
    space, events = TemporalSpace(), list(map(Event, accumulate(intervals), features))
    space.store("it", events)
    assert space.match(perform_events(events, random.Random(0), speed)) == {"it": 1}


@pytest.mark.parametrize("bar", [[250, 125, 125], [125], [100, 100, 300, 100]])
def test_match_recent_finds_part_of_fast_rhythm(bar):
    space, events = TemporalSpace(), [Event(time, "x") for time in accumulate(bar * 30)]
    space.store("it", events)
    assert space.match_recent(perform_events(events[7:19], random.Random(0), 1.2, jitter=15)) == {"it": 1}


def test_extra_events_break_ties_and_lower_exclusive_score():
    space, beats = TemporalSpace(), [Event(250 * n, "x") for n in range(8)]
    space.store("halves", beats[::2])
    space.store("all", beats)
    assert list(space.match(beats).items()) == [("all", 1), ("halves", 1)]
    assert space.match(beats, Timing(exclusive=True)) == {"all": 1, "halves": 0.5}


def test_predict_prefers_longest_context_and_tolerates_errors():
    space = create_sequence_space(["xab", "yac", "zac", "seven", "four"])
    assert space.predict("qa") == pytest.approx({"c": 2 / 3, "b": 1 / 3})
    assert next(iter(space.predict("xa"))) == "b"
    assert next(iter(space.predict("sevf"))) == "n"
    for _ in range(3):
        space.learn("xab")
    assert space.predict("qa") == pytest.approx({"b": 2 / 3, "c": 1 / 3})
    assert space.predict("four") == space.predict("q") == space.predict("") == {}


def test_inclusive_temporal_match_penalizes_only_missing_events():
    space = TemporalSpace()
    space.store("p", [Event(0, "a"), Event(0, "b"), Event(300, "a", weight=0.5), Event(900, "c")])
    observed = [Event(0, "a"), Event(5, "a"), Event(0, "b"), Event(500, "x"), Event(900, "c")]
    assert space.match(observed) == {"p": pytest.approx(3 / 3.5)}
    assert space.match([]) == space.match_recent([]) == {}


def test_temporal_continuation_uses_input_tempo():
    rng, space = random.Random(3), TemporalSpace()
    events = generate_rhythm(rng, 30, "abcde")
    space.store("tune", events)
    observed = perform_events(events, rng, 1.5)
    assert space.match_recent(observed[10:16]) == {"tune": 1}
    rest = space.continuation("tune", observed[10:16])
    assert [(e.feature, e.time) for e in rest] == [(e.feature, pytest.approx(e.time)) for e in observed[16:]]


def test_temporal_learn_updates_similar_pattern_and_adds_longer_one():
    space, copy = TemporalSpace(), TemporalSpace()
    first = [Event(100 + 400 * n, feature) for n, feature in enumerate("abcde")]
    space.learn(first)
    late = [e._replace(time=e.time + 30 * (e.feature == "c")) for e in first[:4]]
    assert not space.learn(late, learning=Learning(0.7)).created
    events = space.list_events("pattern_1")
    assert 800 < events[2].time < 830
    assert events[4].weight == pytest.approx(1 / 1.4)
    longer = first + [Event(3000 + 100 * n, "z") for n in range(5)]
    copy.restore_state(Archive.from_state(space.export_state()).to_state())
    result = space.learn(longer, top=3)
    assert result.created and result == copy.learn(longer, top=3)
