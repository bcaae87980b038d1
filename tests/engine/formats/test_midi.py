"""Reading and writing Standard MIDI files."""

import random
import struct
import subprocess
import sys
from pathlib import Path

import mido
import pytest

from cogwire.errors import InputError
from cogwire.formats.midi import MAX_FILE_BYTES, MAX_NOTES, Note, read_notes, write_notes
from tests.support.block_harness import Harness

MEDIA_DIRECTORY = Path(__file__).parents[2] / "cases" / "media"
END_OF_TRACK = " 00ff2f00"
TWO_NOTES = "00903c40 64803c00 00903e40 64803e00"  # 100 ticks each
TWO_SPANS = [(0, 500, 60), (500, 1000, 62)]


def encode_file(*tracks, file_type=1, division=100, separator=b""):
    chunks = [b"MTrk" + len(data).to_bytes(4) + data for data in map(bytes.fromhex, tracks)]
    header = struct.pack(">4sIHHh", b"MThd", 6, file_type, len(tracks), division)
    return separator.join([header, *chunks, b""])


def read_spans(path):
    return [(round(note.start), round(note.end), note.pitch) for note in read_notes(path)]


def test_melody_excludes_percussion_unless_its_channel_is_selected():
    assert Harness("midi_in", path=MEDIA_DIRECTORY / "drums.mid", melody=True).get_ids() == ["C4"]
    assert Harness("midi_in", path=MEDIA_DIRECTORY / "drums.mid", melody=True, channel=10).get_ids() == ["A5"]
    assert len(Harness("midi_in", path=MEDIA_DIRECTORY / "drums.mid").get_ids()) == 3


def test_melody_excludes_percussion_between_notes(tmp_path):
    (path := tmp_path / "a.mid").write_bytes(
        encode_file(TWO_NOTES + END_OF_TRACK, "32992640 0a892600" + END_OF_TRACK)
    )
    assert Harness("midi_in", path=path, melody=True, count=2).get_ids() == ["C4", "D4"]


def test_all_notes_off_ends_sounding_notes():
    spans = read_spans(MEDIA_DIRECTORY / "all_notes_off.mid")
    assert spans == [(0, 500, 60), (1000, 1500, 60), (2000, 2500, 60), (3000, 3500, 62)]


def test_running_status_continues_after_sysex():
    assert Harness("midi_in", path=MEDIA_DIRECTORY / "running_status_after_sysex.mid").get_ids() == [
        "C4",
        "D4",
    ]


TYPE_0_FILE = encode_file(TWO_NOTES + END_OF_TRACK, file_type=0)
EQUIVALENT_FILES = {
    "type 0": TYPE_0_FILE,
    "type 2": encode_file(
        "00903c40 64803c00" + END_OF_TRACK, "00903e40 64803e00" + END_OF_TRACK, file_type=2
    ),
    "SMPTE": encode_file("00ff5103010000" + TWO_NOTES + END_OF_TRACK, division=-25 * 256 + 8),
    "RMID": b"RIFF\0\0\0\0RMIDdata"
    + len(TYPE_0_FILE).to_bytes(4, "little")
    + TYPE_0_FILE
    + b"LIST\4\0\0\0INFO",
    "padding in a track": encode_file(TWO_NOTES + END_OF_TRACK + "000000"),
    "padding between tracks": encode_file(END_OF_TRACK, TWO_NOTES + END_OF_TRACK, separator=b"\0\0\0"),
    "unknown chunk": encode_file(END_OF_TRACK, TWO_NOTES + END_OF_TRACK, separator=b"XFIH\0\0\0\4MTrk"),
    "no End of Track": encode_file(TWO_NOTES),
    "overstated track size": TYPE_0_FILE[:18] + (9999).to_bytes(4) + TYPE_0_FILE[22:],
    "invalid and unknown meta events": encode_file(
        "00ff59024009 00903c40 32ff6001aa 323c00 003e40 64f8" + END_OF_TRACK
    ),
    "sustain pedal": encode_file("00b0407f" + TWO_NOTES + "64b04000" + END_OF_TRACK),
    "All Sound Off in another track": encode_file(
        "00903c40 64903e40 64803e00" + END_OF_TRACK, "64b07800" + END_OF_TRACK
    ),
    "All Notes Off on another channel": encode_file(TWO_NOTES + END_OF_TRACK, "32b17b00" + END_OF_TRACK),
    "All Notes Off on another port": encode_file(
        TWO_NOTES + END_OF_TRACK, "00ff210101 32b07b00" + END_OF_TRACK
    ),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_notes(tmp_path, name):
    (path := tmp_path / "a.mid").write_bytes(EQUIVALENT_FILES[name])
    assert read_spans(path) == TWO_SPANS


def test_corrupt_file_is_read_or_rejected_with_its_path(tmp_path):
    generator, path, rejected_count = random.Random(0), tmp_path / "a.mid", 0
    for _ in range(1000):
        data = bytearray(generator.choice(list(EQUIVALENT_FILES.values())))
        offset = generator.randrange(len(data))
        data[offset : offset + generator.randrange(4)] = generator.randbytes(generator.randrange(4))
        path.write_bytes(data)
        try:
            assert all(0 <= note.start <= note.end and note.pitch < 128 for note in read_notes(path))
        except InputError as error:
            assert error.file == path and "; " in error.message
            rejected_count += 1
    assert 0 < rejected_count < 1000


def test_reading_does_not_import_mido():
    code = f"""
import sys
from tests.support.block_harness import Harness
assert Harness("midi_in", path={str(MEDIA_DIRECTORY / "drums.mid")!r}).get_ids() and "mido" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=MEDIA_DIRECTORY.parents[2]).returncode == 0


@pytest.mark.parametrize("seed", range(5))
def test_written_notes_are_read_back_and_mido_agrees(tmp_path, seed):
    generator, notes, start = random.Random(seed), [], 0
    for pitch in generator.sample(range(128), 100):
        start += generator.choice([0, 1, 127, 128, 20_000, 1 << 29])
        end = start + generator.randint(1, 5000)
        notes.append(Note(start, end, pitch, generator.randint(1, 127), 0, generator.randint(1, 16)))
    write_notes(path := tmp_path / "a.mid", notes)
    assert sorted(read_notes(path)) == sorted(notes)
    assert mido.MidiFile(path).length == pytest.approx(max(note.end for note in notes) / 1000)


def test_largest_written_file_is_within_the_read_limit(tmp_path):
    gap = 1 << 27  # the longest encoding of a delta time
    write_notes(path := tmp_path / "a.mid", [Note(2 * i * gap, (2 * i + 1) * gap, 60) for i in range(1000)])
    assert path.stat().st_size / 1000 * MAX_NOTES < MAX_FILE_BYTES


@pytest.mark.long
def test_740_000_written_notes_are_read_back(tmp_path):
    notes = [Note(10 * index, 10 * index + 5, index % 128) for index in range(740_000)]
    write_notes(path := tmp_path / "a.mid", notes)
    assert list(read_notes(path)) == notes
