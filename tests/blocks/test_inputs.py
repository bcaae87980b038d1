import tracemalloc
from importlib.util import find_spec

import mido
import pytest

from cogwire.circuit import InvalidCircuit
from cogwire.runtime import BlockFailure
from tests.support.block_harness import Harness, format_circuit, run_with_controls
from tests.support.circuits import create_run, list_events, list_problems, run_circuit

SAMPLE_PROSE = "Mr. Fox didn’t pay 3.50. “Why?” he said,\nwell-fed.\n\nThe end"


def test_file_in_ignores_control_characters_and_fences(tmp_path):
    (tmp_path / "r.txt").write_text("sep=;\n```\n\x1b[1mFur\x1b[0m;tail\0\r\n;;\n```\n", encoding="utf-16")
    assert Harness("file_in", path=tmp_path / "r.txt").get_frames() == [{"fur": 1, "tail": 1}]


def test_file_in_distinguishes_label_from_assignments():
    text = "smoke=yes, xray=no\na = 1, b = 2\ndog = coat=fur, legs=4\ncat=fur"
    run = Harness("file_in", ports=("out", "label"), text=text)
    assert run.get_ids() == ["smoke=yes", "xray=no", "a = 1", "b = 2", "coat=fur", "legs=4", "fur"]
    assert run.get_ids("label") == ["dog", "cat"]


def test_text_in_splits_sentences_words_and_lines():
    sentences = ["mr fox didn't pay 3.50", "why he said well-fed", "the end"]
    assert Harness("text_in", text=SAMPLE_PROSE, unit="sentence").get_ids() == sentences
    assert Harness("text_in", text=SAMPLE_PROSE.replace(" ", "\n"), unit="sentence").get_ids() == sentences
    assert (
        Harness("text_in", text=SAMPLE_PROSE, terminator="/").get_ids()
        == " / ".join([*sentences, ""]).split()
    )
    assert Harness("text_in", text=SAMPLE_PROSE, unit="line", as_words=True).get_frames()[-1] == {
        "the": 1,
        "end": 1,
    }
    assert Harness("text_in", text="Hi, नमस्ते!", punctuation=True, keep_case=True).get_ids() == [
        "Hi",
        ",",
        "नमस्ते",
        "!",
    ]


def test_text_in_by_character_sends_word_and_pauses():
    run = Harness("text_in", ports=("out", "whole"), text="to be", unit="character", pause=50)
    assert [event[:2] for event in run.get_events()][:4] == [(0, "t"), (100, "o"), (200, " "), (350, "b")]
    assert run.get_ids("whole") == ["to"] * 3 + ["be"] * 3


def test_midi_in_transposes_and_scales_typed_tune():
    run = Harness("midi_in", text="C4 - eb4:2 C4+G4", transpose=2, speed=2)
    assert run.get_events(zeros=True)[:5] == [
        (0, "D4", 1),
        (250, "D4", 0),
        (500, "F4", 1),
        (1000, "F4", 0),
        (1000, "D4", 1),
    ]
    assert Harness(
        "midi_in", text="C4 D4 C4+G4 E4", melody=True, ids="number", skip=2, count=1
    ).get_events() == [(0, "67", 1)]
    assert "'H4' is not a note" in list_problems(format_circuit("midi_in", {"text": "H4"}))[0]


def test_midi_in_sends_titles_and_terminators():
    run = Harness("midi_in", ports=("out", "title"), text="up = C4\nD4\ndown = G4", terminator="end")
    assert [event[:2] for event in run.get_events()] == [
        (0, "C4"),
        (500, "D4"),
        (1000, "end"),
        (2000, "G4"),
        (2500, "end"),
    ]
    assert run.get_events("title") == [(0, "up", 1), (2000, "down", 1)]


def test_midi_in_applies_tempo_from_another_track(tmp_path):
    tempo = [mido.MetaMessage("set_tempo", tempo=250_000, time=100)]
    steps = [(60, 127, 0), (60, 0, 100), (62, 64, 100), (62, 0, 100)]
    notes = [mido.Message("note_on", note=note, velocity=level, time=time) for note, level, time in steps]
    mido.MidiFile(ticks_per_beat=100, tracks=[tempo, notes]).save(tmp_path / "t.mid")
    expected = [(0, "C4", 1), (500, "C4", 0), (750, "D4", 64 / 127), (1000, "D4", 0)]
    assert Harness("midi_in", directory=tmp_path, path="t.mid").get_events(zeros=True) == expected
    assert "choose from track 1" in Harness("midi_in", path=tmp_path / "t.mid", track=0).notices[0]
    (tmp_path / "t.mid").write_bytes((tmp_path / "t.mid").read_bytes()[:-6])
    with pytest.raises(InvalidCircuit, match="not a valid MIDI file"):
        Harness("midi_in", path=tmp_path / "t.mid")


def test_midi_in_reads_every_public_file(data):
    files = sorted(data.glob("midi/*/*.mid"))
    assert len(files) == 15
    for path in files:
        notes = [
            message for track in mido.MidiFile(path).tracks for message in track if message.type == "note_on"
        ]
        played = Harness("midi_in", path=path, ids="number").get_ids()
        assert set(played) == {str(note.note) for note in notes if note.velocity}, path
    tunes = format_circuit("midi_in", {"folder": data / "midi/melodies", "track": 1}, ports=["title"])
    assert len(list_events(run_circuit(tunes))) == 5


@pytest.mark.skipif(bool(find_spec("rtmidi")), reason="the extra is installed")
def test_live_midi_port_needs_consent_and_extra(tmp_path):
    assert "use the device MIDI input" in list_problems(format_circuit("midi_in", {"port": "*"}))[0]
    with pytest.raises(BlockFailure, match=r"pip install \"\.\[midi\]\""):
        Harness("midi_in", port="*")
    with pytest.raises(BlockFailure, match="pip install"):
        Harness("midi_out", {0: {"C4": 1}}, tmp_path, (), port="*")


ZOO_XML = """<z:zoo xmlns:z="urn:zoo"><z:pen>
  <z:animal name="Rex"><has what="fur">0.5</has><has what="tail">1</has></z:animal>
  <z:animal name="Nemo"><has what="fins">1</has></z:animal>
</z:pen></z:zoo>"""


def test_xml_in_extracts_features_with_and_without_selectors():
    run = Harness(
        "xml_in",
        ports=("out", "label"),
        text=ZOO_XML,
        element="pen/animal",
        id="has/@what",
        value="has",
        label="@name",
    )
    assert (run.get_frames(), run.get_ids("label")) == (
        [{"fur": 0.5, "tail": 1}, {"fins": 1}],
        ["rex", "nemo"],
    )
    unqualified = '<r><a coat="Fur"><legs>4</legs><tame/></a><a>cat</a></r>'
    assert Harness("xml_in", text=unqualified).get_frames() == [
        {"coat=fur": 1, "legs=4": 1, "tame": 1},
        {"a=cat": 1},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE r [<!ENTITY e "x">]><r><animals>&e;</animals></r>', "declares entities"),
        ("<r>\n<animals></r>", "line 2.*mismatched tag"),
        ("<a>" * 300 + "</a>" * 300, "nested 200 deep"),
        (ZOO_XML, "did you mean 'animal'"),
    ],
)
def test_xml_in_error_names_cause(text, message):
    with pytest.raises(BlockFailure, match=message):
        Harness("xml_in", text=text, element="animals")


def test_grid_in_plays_entries_then_painted_images():
    control_inputs = [(200, "label", "dot"), (300, "picture", [[0, 1]]), (400, "picture", [[1, 1, 1]])]
    events, notices = run_with_controls(
        "grid_in", control_inputs, ("out", "label"), rows=2, columns=2, entries=["#./+", "0 0.25"]
    )
    assert [event for event in events if event[2]] == [
        (0, "grid", [[1, 0], [0.5, 0]]),
        (100, "grid", [[0, 0.25], [0, 0]]),
        (200, "grid", [[0, 0.25], [0, 0]]),
        (200, "dot", 1),
        (300, "grid", [[0, 1], [0, 0]]),
        (300, "dot", 1),
    ]
    assert "2 rows of 2 cells" in notices[0]


def test_pattern_in_samples_curves_and_restarts_on_drawing():
    control_inputs = [(1000, "curves", {"y": [[100, 0.5], [150, 0.5]]})]
    events, _ = run_with_controls(
        "pattern_in", control_inputs, curves=["x = 0:0, 100:1, 200:1"], length=200, step=50
    )
    assert events == [(50, "x", 0.5), (100, "x", 1), (200, "x", 0), (1100, "y", 0.5), (1200, "y", 0)]
    steps = Harness("pattern_in", curves=["x = 0:1, 50:0"], length=100, repeat=2, joins="steps")
    assert steps.get_events(zeros=True) == [(0, "x", 1), (50, "x", 0), (100, "x", 1), (150, "x", 0)]


def test_controls_send_scripted_and_interactive_changes():
    control_inputs = [(10, "go", True), (20, "go", False), (30, "speed", 11)]
    events, notices = run_with_controls(
        "controls",
        control_inputs,
        buttons=["go = Up"],
        sliders=["speed = 3 in 0..10"],
        entries=["50, speed, 8"],
    )
    assert events == [(0, "speed", 3), (10, "go", 1), (20, "go", 0), (50, "speed", 8)]
    assert notices == ["speed cannot be 11; give a number from 0 to 10"]
    assert "did you mean 'level'" in list_problems(format_circuit("controls", {"entries": ["5, levl, 1"]}))[0]


def test_playground_plays_entries_and_accepts_input():
    run, records = create_run("playground", interactive=True)
    with run:
        run.advance(1900)
        assert run["inked"].readings == {"ink": 16}
        run.schedule_entry(3000, "paint", "picture", [[1, 1, 1]])
        run.advance()
        assert (run["inked"].readings, run["dials"].readings) == ({"ink": 3}, {"hunger": 0.8, "fear": 0.1})
    assert [level for _, _, level in list_events(records)] == [1, 0.7]


FILE_TEMPLATES = {
    "file_in": ("", "fur, id_{n}\n", ""),
    "text_in": ("", "word{n}\n", ""),
    "log_in": ("t,id,value\n", "{n},id_{n},1\n", ""),
    "table_in": ("x,kind\n", "id_{n},k\n", ""),
    "xml_in": ("<r>", '<a n="{n}"/>\n', "</r>"),
}


@pytest.mark.parametrize("block_type", FILE_TEMPLATES)
def test_file_inputs_stream_in_constant_memory(block_type, tmp_path):
    head, line, tail = FILE_TEMPLATES[block_type]
    (tmp_path / "f").write_text(head + "".join(line.format(n=n) for n in range(12_000)) + tail)
    run, _ = create_run(format_circuit(block_type, {"path": "f"}, ports=()), tmp_path)
    with run:
        tracemalloc.start()
        sizes = []
        while run["it"].played_count < 11_000:
            run.step()
            sizes += [tracemalloc.get_traced_memory()[0]] * (run["it"].played_count % 100 == 0)
        tracemalloc.stop()
    assert max(sizes) < 1.2 * max(sizes[: len(sizes) // 3]) + 50_000


@pytest.mark.parametrize(
    ("first_lines", "is_title"),
    [
        ("My animals\n", True),
        ("Animals\n\n", True),
        ("Animals\n=======\n", True),
        ("Animals:\n", True),
        ("Animal survey;;\nMarch\n;;\n", True),
        ("whiskers\n", False),
        ("4 feet\n", False),
        ("Fur\n\n", False),
    ],
)
def test_file_in_skips_title_but_not_single_feature(tmp_path, first_lines, is_title):
    (tmp_path / "a.txt").write_text(f"{first_lines}fur, tail\ncat = fur\n")
    run = Harness("file_in", directory=tmp_path, path="a.txt")
    assert (len(run.get_frames()), len(run.notices)) == ((2, 1) if is_title else (3, 0))


def test_file_in_reports_empty_file(tmp_path):
    (tmp_path / "a.txt").touch()
    assert "nothing to play" in Harness("file_in", directory=tmp_path, path="a.txt").notices[0]


def test_file_in_parses_decimal_commas():
    run = Harness("file_in", text="a: 0,5, b\na: 1,25; b\na:1,2")
    assert run.get_frames() == [{"a": 0.5, "b": 1}, {"a": 1.25, "b": 1}, {"a": 1, "2": 1}]


def test_midi_in_skips_unknown_chunks_and_meta_events(tmp_path):
    track = bytes.fromhex("00903c40 60ff4b0100 00803c00 00903e40 60803e00 00ff2f00")
    chunks = {b"MThd": bytes.fromhex("0000 0001 0060"), b"XFIH": b"other", b"MTrk": track}
    (tmp_path / "a.mid").write_bytes(b"".join(k + len(v).to_bytes(4) + v for k, v in chunks.items()))
    played = Harness("midi_in", directory=tmp_path, path="a.mid").get_events()
    assert [event[:2] for event in played] == [(0, "C4"), (500, "D4")]


def play_midi_tracks(path, file_type, division, *tracks):
    head = bytes([0, file_type, 0, len(tracks)]) + bytes.fromhex(division)
    chunks = [(b"MThd", head), *((b"MTrk", bytes.fromhex(f"{track} 00ff2f00")) for track in tracks)]
    path.write_bytes(b"".join(name + len(data).to_bytes(4) + data for name, data in chunks))
    return [event[:2] for event in Harness("midi_in", path=path).get_events()]


def test_midi_in_reads_smpte_time_and_type_2(tmp_path):
    notes, fast = "00903c40 64803c00 00903e40 64803e00", "00ff510303d090"
    assert play_midi_tracks(tmp_path / "a.mid", 0, "e728", fast + notes) == [
        (0, "C4"),
        (100, "D4"),
    ]  # 25 × 40 a second
    assert play_midi_tracks(tmp_path / "a.mid", 0, "e301", notes)[1] == (3337, "D4")  # 29.97 a second
    assert [t for t, _ in play_midi_tracks(tmp_path / "a.mid", 2, "0064", fast + notes, notes)] == [
        0,
        250,
        500,
        1000,
    ]


@pytest.mark.parametrize("meta_event", ["ff59020cff", "ff5405ff7f7f7f7f", "ff0000", "ff580100"])
def test_midi_in_ignores_invalid_meta_events(tmp_path, meta_event):
    assert play_midi_tracks(tmp_path / "a.mid", 0, "0064", f"64{meta_event} 00903c40 64803c00") == [
        (500, "C4")
    ]


def test_file_in_does_not_split_inside_parentheses():
    assert Harness("file_in", text="on(a, b): 0.5, sad :(, c").get_frames() == [
        {"on(a, b)": 0.5, "sad :(": 1, "c": 1}
    ]
    assert Harness("file_in", text="on(a, b) c: 2", separator="space").get_frames() == [
        {"on(a, b)": 1, "c": 2}
    ]


@pytest.mark.parametrize(
    ("block_type", "settings"),
    [("grid_in", {"entries": ["0 inf"]}), ("pattern_in", {"curves": ["x = 0:1e308, 9:0"]})],
)
def test_typed_inputs_reject_oversized_levels(block_type, settings):
    with pytest.raises(InvalidCircuit, match="is invalid"):
        Harness(block_type, **settings)


@pytest.mark.parametrize("block_type", ["log_in", "table_in"])
def test_lone_surrogate_in_json_is_rejected_with_its_line(tmp_path, block_type):
    (tmp_path / "a.jsonl").write_text('{"t": 0, "a": "\\ud83d\\ude00"}\n{"t": 1, "a": "\\ud83d"}')
    with pytest.raises(BlockFailure, match=r"line 2: .* not JSON"):
        Harness(block_type, path=tmp_path / "a.jsonl")


def test_log_in_skips_comments_and_reports_empty_log(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('// exported today\n{"t": 5, "a": 1}\n# the end')
    assert Harness("log_in", path=path).get_events() == [(5, "a", 1)]
    path.write_text("t,id,value\n")
    assert "nothing to play" in Harness("log_in", path=path).notices[0]


def test_midi_in_rereads_changed_file(tmp_path):
    for pitch, name in ("3c", "C4"), ("3e", "D4"):
        assert play_midi_tracks(tmp_path / "a.mid", 0, "0064", f"0090{pitch}406480{pitch}00") == [(0, name)]
