import json
from itertools import groupby
from statistics import mean

import pytest

from tests.support.circuits import create_run, list_events, load_circuit, run_circuit

EXAMPLE_NAMES = """animals prediction unsupervised layers labels imagination
    context attention melody spelling classify_table"""


def approximate_levels(values):
    return pytest.approx(values, abs=0.02)


def get_levels_at(records, time, block="show"):
    return {id: value for t, id, value in list_events(records, block) if t == time}


def select_levels(levels, *ids):
    return [levels.get(id, 0) for id in ids]


def run_example(name, settings=None):
    run, records = create_run(name, settings=settings)
    with run:
        run.advance()
    return run, records


def get_weights(run, *blocks):
    return {name: run[block].memory.get_weights(name) for block in blocks for name in run[block].memory}


@pytest.mark.parametrize("name", EXAMPLE_NAMES.split())
def test_example_has_description_and_notes(name):
    circuit = load_circuit(name)
    assert circuit.title and circuit.description and "Try:" in circuit.notes["try"].text
    assert circuit.layout.keys() == circuit.blocks.keys()


def test_animals_learns_exemplars_stereotypes_and_group():
    run, records = run_example("animals")
    assert [len(run[block].memory) for block in ("exemplars", "stereotypes", "groups")] == [6, 2, 1]
    assert get_levels_at(records, 6000) == approximate_levels(
        {"#4": 0.33, "#5": 0.17, "stereotype_1": 0.08, "stereotype_2": 0.6, "group_1": 0.9}
    )


def test_animals_and_labels_reproduce_published_tables(data):
    tables = json.loads((data / "animals.json").read_text())
    run, records = run_example("animals")
    learned = get_weights(run, "exemplars", "stereotypes", "groups")
    assert learned == {name: approximate_levels(pattern) for name, pattern in tables["weights"].items()}
    for index, scores in enumerate(tables["scores"].values()):
        assert get_levels_at(records, 4000 + 1000 * index) == approximate_levels(scores)
    synonyms = get_weights(run_example("labels")[0], "synonyms")
    assert synonyms == {
        name: approximate_levels(pattern) for name, pattern in tables["synonym_weights"].items()
    }


def test_unsupervised_finds_clusters():
    assert get_levels_at(run_circuit("unsupervised"), 4000) == approximate_levels(
        {"stereotype_1": 0.62, "stereotype_2": 0.42}
    )


def test_prediction_outputs_missing_features():
    assert select_levels(
        get_levels_at(run_circuit("prediction"), 4000), "snout", "4 feet", "fur", "meows"
    ) == approximate_levels([0.8, 0.8, 0.56, 0])


def test_labels_names_matches():
    records = run_circuit("labels")
    assert get_levels_at(records, 4000) == approximate_levels({"cat": 0.29, "dog": 0.16})
    assert get_levels_at(records, 5000) == approximate_levels({"cat": 0.59, "dog": 0.33})


def test_imagination_reifies_patterns():
    records = run_circuit("imagination")
    assert select_levels(
        get_levels_at(records, 4000), "snout", "4 feet", "tail", "barks"
    ) == approximate_levels([0.6, 0.6, 0.6, 0.44])
    assert select_levels(
        get_levels_at(records, 8000), "fur", "small", "4 feet", "barks"
    ) == approximate_levels([0.59, 0.59, 0.59, 0])


def test_context_disambiguates_beats():
    run, records = create_run("context")
    with run:
        levels, seen = {}, []
        run.tap("contexts", "out", levels.update)
        run.tap("ambiguous", "out", lambda frame: frame.get("beat") and seen.append(dict(levels)))
        run.advance()
    assert [id for _, id, _ in list_events(records) if "beat" in id] == [
        "beat (cooking)",
        "beat (music)",
        "beat (sports)",
    ]
    assert [
        seen[0]["cooking"],
        seen[1]["music"],
        *select_levels(seen[2], "sports", "cooking"),
    ] == approximate_levels([0.67, 0.73, 0.71, 0.44])


def test_attention_rises_with_danger_and_decays():
    shown = list_events(run_circuit("attention"))
    alert = {t: value for t, id, value in shown if id == "alert"}
    assert [t for t, value in alert.items() if value == 1] == [2000, 5000, 8000]
    assert max(value for t, value in alert.items() if t > 14_000) < 0.15
    first, second, _ = (value for _, id, value in shown if id == "tree")
    assert first == 0.2 and second > 0.7


@pytest.mark.parametrize(("feedback", "score"), [(0, 0.8), (0.25, 1)])
def test_layers_correct_noisy_letters(feedback, score):
    records = run_circuit("layers", settings={"letters.feedback": feedback})
    second = {id: value for t, id, value in list_events(records, "show") if t > 4100}
    phrase = "four score and seven years ago"
    assert second == {**dict.fromkeys([*phrase.split(), phrase], 1), "score": score, "seven": 0.8}
    assert "".join(id for t, id, _ in list_events(records, "spelled") if t > 4100) == phrase.replace(" ", "")


def test_layers_separate_letters_only_in_exclusive_mode():
    def list_runners_up(mode):
        run, _ = create_run(
            "layers", settings={"letters.mode": mode, "letters.top": 2, "letters.feedback": 0}
        )
        with run:
            frames = []
            run.tap("letters", "out", frames.append)
            run.advance()
        return [sorted(frame.values())[-2:] for frame in frames if any(frame.values())]

    assert all(second <= 0.84 and first == 1 for second, first in list_runners_up("exclusive"))
    assert [1, 1] in list_runners_up("inclusive")


def list_suggestions(settings=None):
    return [
        [id for _, id, _ in group]
        for _, group in groupby(list_events(run_circuit("spelling", settings=settings)), lambda e: e[0])
    ]


def test_spelling_suggests_corrections():
    meant = ["cogwire", "receive", "separate", "definite", "rhythm", "necessary", "cogwire"]
    assert [words[0] for words in list_suggestions()] == meant


def test_spelling_suggests_from_full_dictionary(data):
    suggested = list_suggestions(
        {"speller.path": data / "text/words.txt", "typos.text": "aardvrak zucchinni"}
    )
    assert [words[0] for words in suggested[1:]] == ["aardvark", "zucchini"]


def measure_accuracy(seeds, **table):
    settings = {f"table.{key}": value for key, value in table.items()}
    runs = (run_circuit("classify_table", settings=settings, seed=seed) for seed in range(seeds))
    return mean(record.value for records in runs for record in records if record.id == "accuracy")


def test_classify_table_reaches_accuracy():
    assert measure_accuracy(10) >= 0.85


def test_classify_table_reaches_accuracy_on_public_data(data):
    assert measure_accuracy(20, path=data / "uci/zoo.data") >= 0.92
    assert measure_accuracy(1, path=data / "uci/agaricus-lepiota.data", label="first") >= 0.995


def test_melody_identifies_and_continues_in_input_key_and_tempo(tmp_path):
    import mido

    records = run_circuit("melody", settings={"piano.path": tmp_path / "out.mid"})
    assert list_events(records)[-1][1:] == ("Ode to Joy", 1)
    now, notes = 0, []
    for message in mido.MidiFile(tmp_path / "out.mid"):
        now += message.time
        notes += [(now, message.note)] if message.type == "note_on" else []
    assert [pitch for _, pitch in notes[8:15]] == [65, 65, 67, 69, 69, 67, 67]
    assert notes[12][0] - notes[8][0] == pytest.approx(4 * 0.5 / 1.4, abs=0.01)


@pytest.mark.parametrize(("tune", "speed", "key"), [(0, 0.5, 5), (2, 2, -7), (4, 1.3, 1)])
def test_melody_identifies_hymns(data, tune, speed, key):
    directory = data / "midi/melodies"
    path = sorted(directory.glob("*.mid"))[tune]
    hum = {"path": path, "track": 1, "skip": 20, "count": 8, "speed": speed, "transpose": key, "start": 10**7}
    settings = {
        "tunes.folder": directory,
        "tunes.track": 1,
        **{f"hum.{name}": value for name, value in hum.items()},
    }
    assert list_events(run_circuit("melody", settings=settings))[-1][1:] == (path.stem, 1)
