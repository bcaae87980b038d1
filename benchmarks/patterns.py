"""Pattern spaces: their speed as library calls, in CPU time, and their accuracy on public data.

Sets: each pattern and query has 30 features, drawn from 20,000 with Zipf's law. The peer is scikit-learn's
brute-force nearest neighbour on a sparse matrix, one query a call, with its default metric, which is
quicker than cosine. The two sides take turns, and each keeps its best time.
Our call returns every pattern's score. Learning is timed twice, on inputs that make
new patterns and on inputs that move old ones (a stored pattern with three features changed); its peer is
the same query, since scikit-learn would have to fit anew. Memory is what Python allocates for the space.
The index is narrower and quicker while every weight is 1, so scoring is timed again after the updates.

Words: all of the word list is stored. Each query is a word of six letters or more with one letter added,
dropped, changed or swapped with the next, in equal shares. The peer is rapidfuzz's `extract` with the
scorer `ratio`.

Tunes: the melody track of each hymn is stored as its steps in pitch. Every window of eight notes is then
played in a random key, at a random tempo from half to double, with up to 10 ms of jitter.

Tables: the example `classify_table` runs on 20 random splits, each with 30 % held out.
"""

import os
import random
import string
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks._report import Row, measure_cpu_seconds
from cogwire.circuit.opening import open_circuit
from cogwire.patterns import Event, Learning, SequenceSpace, SetSpace, TemporalSpace
from cogwire.runtime import Run

FEATURE_COUNT = 20_000
PATTERN_SIZE = 30
QUERY_COUNT = 200
FEATURE_NAMES = [f"f{number}" for number in range(FEATURE_COUNT)]


def measure() -> Iterator[Row]:
    for count in (1_000, 10_000, 100_000):
        yield from measure_sets(count)
    if directory := os.environ.get("COGWIRE_TEST_DATA"):
        yield from measure_words(Path(directory))
        yield from measure_tunes(Path(directory))
        yield from measure_tables(Path(directory).resolve())


def sample_rows(rng: np.random.Generator, count: int) -> list[list[int]]:
    weights = 1 / np.arange(1, FEATURE_COUNT + 1)
    drawn = rng.choice(FEATURE_COUNT, (count, 3 * PATTERN_SIZE), p=weights / weights.sum())
    return [list(dict.fromkeys(row.tolist()))[:PATTERN_SIZE] for row in drawn]


def convert_row(row: list[int]) -> dict[str, float]:
    return {FEATURE_NAMES[feature]: 1.0 for feature in row}


def create_space(rows: list[list[int]]) -> SetSpace:
    space = SetSpace()
    for number, row in enumerate(rows):
        space.store(f"stored_{number}", convert_row(row))
    return space


def create_peer_timer(rows: list[list[int]], queries: list[list[int]]) -> Callable[[], float]:
    from scipy.sparse import csr_matrix
    from sklearn.neighbors import NearestNeighbors

    def create_matrix(rows: list[list[int]]) -> csr_matrix:
        ends = np.cumsum([0, *map(len, rows)])
        return csr_matrix((np.ones(ends[-1]), np.concatenate(rows), ends), shape=(len(rows), FEATURE_COUNT))

    peer = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(create_matrix(rows))
    prepared = [create_matrix([query]) for query in queries]
    return lambda: (
        len(queries) / measure_cpu_seconds(lambda: [peer.kneighbors(query) for query in prepared], 1)
    )


def measure_sets(count: int) -> Iterator[Row]:
    rng = np.random.default_rng(count)
    rows, queries = sample_rows(rng, count), sample_rows(rng, QUERY_COUNT)
    space, inputs = create_space(rows), list(map(convert_row, queries))
    peer_rate = create_peer_timer(rows, queries[:20])

    def compare_rates(job: str, seconds: Callable[[], float], target: str = "") -> Row:
        turns = [(QUERY_COUNT / seconds(), peer_rate()) for _ in range(2 if count > 10_000 else 15)]
        ours, theirs = map(max, zip(*turns, strict=True))
        return Row(f"{job}, {count:,} sets", "per s", ours, "scikit-learn", theirs, target=target)

    def score_all() -> float:
        return measure_cpu_seconds(lambda: [len(space.scores(query)) for query in inputs], 2)

    def create_learning_timer(examples: list[dict[str, float]], learning: Learning) -> Callable[[], float]:
        before = space.export_state()

        def time_learning() -> float:
            space.restore_state(before)
            score_all()
            return measure_cpu_seconds(lambda: [space.learn(x, learning=learning) for x in examples], 1)

        return time_learning

    yield compare_rates("Score all", score_all, "50×")
    yield compare_rates(
        "Learn new patterns",
        create_learning_timer(list(map(convert_row, sample_rows(rng, QUERY_COUNT))), Learning()),
        "25×",
    )
    near = [convert_row(old[:-3] + new[-3:]) for old, new in zip(rows, queries, strict=False)]
    space.learn(
        convert_row(rows[-1][1:]), learning=Learning(novelty=0.5)
    )  # the first fraction widens the index
    yield compare_rates("Update old patterns", create_learning_timer(near, Learning(novelty=0.5)), "25×")
    yield compare_rates("Score all, with fractional weights", score_all)
    if count == 100_000:
        tracemalloc.start()
        space = create_space(rows)
        for query in near:
            space.learn(query, learning=Learning(novelty=0.5))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(f"Memory, {count:,} sets", "MB", peak / 1e6, more_is_better=False, target="under 300")


def add_typo(word: str, rng: random.Random) -> str:
    index, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
    head, tail = word[:index], word[index:]
    added, dropped, changed = head + letter + tail, head + tail[1:], head + letter + tail[1:]
    typo = rng.choice([added, dropped, changed, head + tail[1] + tail[0] + tail[2:]])
    return typo if typo != word else add_typo(word, rng)


def generate_typos(listed: list[str], count: int) -> list[tuple[str, str]]:
    rng = random.Random(0)
    return [(word, add_typo(word, rng)) for word in rng.sample([w for w in listed if len(w) >= 6], count)]


def measure_words(data: Path) -> Iterator[Row]:
    from rapidfuzz import fuzz, process

    listed = (data / "text/words.txt").read_text().split()
    space, cases = SequenceSpace(), generate_typos(listed, 1000)
    seconds = measure_cpu_seconds(lambda: [space.learn(word, name=word) for word in listed], 1)
    yield Row(f"Learn {len(listed):,} words", "per s", len(listed) / seconds)

    def count_our_hits() -> int:
        return sum(word in space.match(typo, 3) for word, typo in cases)

    def count_peer_hits() -> int:
        results = [process.extract(typo, listed, scorer=fuzz.ratio, limit=3) for _, typo in cases]
        return sum(word in [hit[0] for hit in hits] for (word, _), hits in zip(cases, results, strict=True))

    yield Row(
        "Mistyped word among the best three",
        "%",
        count_our_hits() / 10,
        "rapidfuzz",
        count_peer_hits() / 10,
        target="95 %",
    )
    rates = (
        len(cases) / measure_cpu_seconds(count_our_hits, 2),
        len(cases) / measure_cpu_seconds(count_peer_hits, 2),
    )
    yield Row("Look up a word", "per s", rates[0], "rapidfuzz", rates[1], target="1×")


def read_melodies(data: Path) -> dict[str, list[tuple[float, int]]]:
    """The onset in ms and the pitch of each note of each hymn's tune."""
    import mido

    results = {}
    for path in sorted((data / "midi/melodies").glob("*.mid")):
        song = mido.MidiFile(path)
        song.tracks[:] = song.tracks[:2]  # the tempo map and the tune
        now, notes = 0.0, []
        for message in song:
            now += 1000 * message.time
            if message.type == "note_on" and message.velocity:
                notes.append((now, message.note))
        results[path.stem] = notes
    return results


def convert_to_intervals(notes: list[tuple[float, int]]) -> list[Event]:
    return [Event(time, f"{pitch - before:+}") for (_, before), (time, pitch) in pairwise(notes)]


def measure_tune_accuracy(data: Path, every: int = 1) -> tuple[float, float]:
    """The shares of windows that a sequence space and a temporal space name rightly."""
    tunes_by_name, rng = read_melodies(data), random.Random(0)
    sequences, temporal, by_order, by_time = SequenceSpace(), TemporalSpace(), [], []
    for name, notes in tunes_by_name.items():
        sequences.learn([event.feature for event in convert_to_intervals(notes)], name=name)
        temporal.learn(convert_to_intervals(notes), name=name)
    for name, notes in tunes_by_name.items():
        for start in range(0, len(notes) - 7, every):
            key, speed = rng.randint(-12, 12), 2 ** rng.uniform(-1, 1)
            window = notes[start : start + 8]
            played = convert_to_intervals(
                [(time / speed + rng.uniform(-10, 10), pitch + key) for time, pitch in window]
            )
            by_order.append(name in sequences.match_recent([event.feature for event in played], 1))
            by_time.append(name in temporal.match_recent(played, top=1))
    return float(np.mean(by_order)), float(np.mean(by_time))


def measure_tunes(data: Path) -> Iterator[Row]:
    for kind, fraction in zip(("sequences", "temporal"), measure_tune_accuracy(data), strict=True):
        yield Row(f"Eight notes name the tune, {kind}", "%", 100 * fraction, target="95 %")


def measure_tables(data: Path) -> Iterator[Row]:
    for name, file, label, target in (
        ("Mushroom", "agaricus-lepiota.data", "first", "99.5 %"),
        ("Zoo", "zoo.data", "last", "92 %"),
    ):
        settings = {"table.path": str(data / "uci" / file), "table.label": label}
        plan, records = open_circuit("classify_table", settings).plan, []
        for seed in range(20):
            with Run(plan, seed, on_record=records.append) as run:
                run.advance()
                run.finish()
        accuracy = np.mean([record.value for record in records if record.id == "accuracy"])
        yield Row(f"Classify {name}", "%", 100 * accuracy, target=target)
