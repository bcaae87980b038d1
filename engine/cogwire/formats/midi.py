"""Standard MIDI files, note names and typed tunes.

mido cannot read files that sequencers write and players accept: running status after a system-exclusive
event, padding after End of Track, unknown chunks and out-of-range meta events. So files are parsed here.
"""

import heapq
import re
import struct
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from cogwire.errors import InputError, attach_location
from cogwire.io.atomic_write import write_atomically

MAX_FILE_BYTES = 32 << 20  # a file is parsed in memory
MAX_NOTES = 2_000_000  # written, they take at most 14 bytes each, which is within MAX_FILE_BYTES
MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
DEFAULT_BEAT_MS = 500
PERCUSSION_CHANNEL = 10  # General MIDI: its note numbers select drums, not pitches
ALL_NOTES_OFF_CONTROLLERS = frozenset((120, 123, 124, 125, 126, 127))  # a mode change implies All Notes Off

_NOTE_OFF, _NOTE_ON, _CONTROL_CHANGE, _PROGRAM_CHANGE, _CHANNEL_PRESSURE = 0x80, 0x90, 0xB0, 0xC0, 0xD0
_SYSTEM, _ESCAPE, _META = 0xF0, 0xF7, 0xFF
_MIDI_PORT, _END_OF_TRACK, _SET_TEMPO = 0x21, 0x2F, 0x51
_SYSTEM_DATA_SIZES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_MAX_QUANTITY_BYTES = 10  # the standard allows 4
_MAX_DELTA_TICKS = (1 << 28) - 1

_PITCH_CLASSES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_NOTE_NAME = re.compile(r"([A-Ga-g])([#♯b♭]?)(-1|\d)")
_BEATS_PATTERN = re.compile(r"\d{1,4}(\.\d*)?|\.\d+")
_ACCIDENTAL_SHIFTS = {"": 0, "#": 1, "♯": 1, "b": -1, "♭": -1}

# Tick, track index, status and two data values. Those of a meta event are its type and its value.
_Event = tuple[int, int, int, int, int]


class Note(NamedTuple):
    start: float  # ms
    end: float
    pitch: int
    velocity: int = 127
    track: int = 0
    channel: int = 1


def format_pitch(pitch: int) -> str:
    """Return the note name of a pitch; 60 is C4."""
    return f"{_PITCH_CLASSES[pitch % 12]}{pitch // 12 - 1}"


def parse_pitch(text: str) -> int | None:
    """Return the pitch of a text such as C4, eb5 or 60, or None if it is not a note."""
    if match := _NOTE_NAME.fullmatch(text):
        return (
            _PITCH_CLASSES.index(match[1].upper()) + _ACCIDENTAL_SHIFTS[match[2]] + 12 * (int(match[3]) + 1)
        )
    return int(text) if text.isdecimal() and len(text) <= 3 else None


def read_notes(path: Path) -> Sequence[Note]:
    """Return the notes of a file, sorted by start time and pitch."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(
                f"the file has {size:,} bytes, over {MAX_FILE_BYTES >> 20} MiB; split it", file=path
            )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}); check the path", file=path) from error
    with attach_location(path):
        return _parse_notes(data)


def write_notes(path: Path, notes: Iterable[Note], program: int = 0) -> None:
    """Write a type 0 file with one tick per millisecond. `program` is the instrument, from 0 to 127."""
    events = []
    for note in notes:
        start = round(note.start)
        events.append((start, _NOTE_ON + note.channel - 1, note.pitch, note.velocity))
        events.append((max(round(note.end), start + 1), _NOTE_OFF + note.channel - 1, note.pitch, 0))
    if len(events) > 2 * MAX_NOTES:
        raise InputError(f"got {len(events) // 2:,}, over {MAX_NOTES:,} notes; write fewer", file=path)
    track, previous_tick = bytearray(), 0
    for channel in sorted({status & 0x0F for _, status, _, _ in events}):
        track += bytes((0, _PROGRAM_CHANGE + channel, program))
    for tick, *message in sorted(events):
        filler_count, delta = divmod(tick - previous_tick, _MAX_DELTA_TICKS)
        if filler_count:  # empty text events span a gap that one delta time cannot hold
            track += (_encode_quantity(_MAX_DELTA_TICKS) + bytes((_META, 1, 0))) * filler_count
        track += _encode_quantity(delta) + bytes(message)
        previous_tick = tick
    track += bytes((0, _META, _END_OF_TRACK, 0))
    with write_atomically(path) as file:
        file.write(struct.pack(">4sI3H4sI", b"MThd", 6, 0, 1, DEFAULT_BEAT_MS, b"MTrk", len(track)) + track)


def _encode_quantity(value: int) -> bytes:
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))


def _create_format_error(reason: str) -> InputError:
    return InputError(f"this is not a valid MIDI file ({reason}); export it again")


@lru_cache(maxsize=2)  # a run reuses what its check has parsed
def _parse_notes(data: bytes) -> Sequence[Note]:
    offset = data.find(b"MThd")  # RMID and MacBinary files have a wrapper before it
    if offset < 0 or len(data) < offset + 14:
        raise _create_format_error("it has no MThd header")
    header_size, file_type, track_count, division = struct.unpack_from(">IHHh", data, offset + 4)
    if not division or (division < 0 and not division & 0xFF):
        raise InputError(f"the file gives no time base (division {division}); export it again")
    chunks = _split_tracks(data, offset + 8 + header_size, track_count)
    tracks = [_parse_track(chunk, index, is_truncated) for index, (chunk, is_truncated) in enumerate(chunks)]
    collector = _NoteCollector(division)
    # The tracks of type 2 are independent sequences, which are played consecutively.
    for events in tracks if file_type == 2 else [heapq.merge(*tracks, key=itemgetter(0))]:
        collector.add_sequence(events)
    return tuple(sorted(collector.notes, key=attrgetter("start", "pitch")))


def _split_tracks(data: bytes, offset: int, track_count: int) -> Iterator[tuple[bytes, bool]]:
    """Yield the content of each track chunk, and whether the file ends before its declared size."""
    for index in range(track_count):
        while (tag := data[offset : offset + 4]) != b"MTrk":
            end = offset + 8 + int.from_bytes(data[offset + 4 : offset + 8])
            is_unknown_chunk = tag.isalnum() and end <= len(data)  # otherwise it is padding
            if (offset := end if is_unknown_chunk else data.find(b"MTrk", offset)) < 0:
                raise _create_format_error(f"it has {index} of its {track_count} tracks")
        end = offset + 8 + int.from_bytes(data[offset + 4 : offset + 8])
        yield data[offset + 8 : end], end > len(data)
        offset = end


def _parse_quantity(data: bytes, offset: int) -> tuple[int, int]:
    """Return a variable-length quantity and the offset after it."""
    value = 0
    for index in range(offset, offset + _MAX_QUANTITY_BYTES):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    raise _create_format_error(f"a delta time or a length is over {_MAX_QUANTITY_BYTES} bytes")


def _parse_track(data: bytes, track: int, is_truncated: bool) -> Iterator[_Event]:
    """Yield the events that affect notes. The last is always End of Track."""
    tick = offset = running_status = 0
    try:
        while offset != len(data) or is_truncated:
            delta, offset = _parse_quantity(data, offset)
            tick += delta
            if (status := data[offset]) >= 0x80:
                offset += 1
            elif not (status := running_status):
                raise _create_format_error(f"track {track} has no status at byte {offset}")
            if status < _SYSTEM:
                running_status = status
                if status & 0xF0 in (_PROGRAM_CHANGE, _CHANNEL_PRESSURE):
                    offset += 1
                else:
                    yield tick, track, status, min(data[offset], 127), min(data[offset + 1], 127)
                    offset += 2
            elif status == _META:
                if (meta_type := data[offset]) == _END_OF_TRACK:
                    break
                size, offset = _parse_quantity(data, offset + 1)
                if (meta_type == _SET_TEMPO and size >= 3) or meta_type == _MIDI_PORT:
                    yield tick, track, _META, meta_type, int.from_bytes(data[offset : offset + min(size, 3)])
                offset += size
            elif status in (_SYSTEM, _ESCAPE):
                size, offset = _parse_quantity(data, offset)
                offset += size
            else:
                offset += _SYSTEM_DATA_SIZES.get(status, 0)
    except IndexError:
        raise _create_format_error(f"track {track} is truncated") from None
    yield tick, track, _META, _END_OF_TRACK, 0


class _NoteCollector:
    """Pairs note-on with note-off events, and converts ticks to milliseconds."""

    def __init__(self, division: int) -> None:
        self.notes: list[Note] = []
        self._division = division
        self._time = 0.0
        self._note_count = 0
        self._ports: dict[int, int] = defaultdict(int)  # by track
        # Start time and velocity, by track, channel and pitch.
        self._active: dict[tuple[int, int, int], deque[tuple[float, int]]] = defaultdict(deque)
        # By port and channel, since All Notes Off also ends the notes of other tracks.
        self._all_off_times: dict[tuple[int, int], list[float]] = defaultdict(list)

    def add_sequence(self, events: Iterable[_Event]) -> None:
        """Add events in tick order. Tick 0 is the end of the previous sequence."""
        tempo_tick, tempo_time, tick_ms = 0, self._time, self._compute_tick_ms(DEFAULT_BEAT_MS)
        end_times = {}
        for tick, track, status, number, value in events:
            self._time = time = tempo_time + (tick - tempo_tick) * tick_ms
            kind, channel = status & 0xF0, (status & 0x0F) + 1
            if kind == _NOTE_ON and value:
                self._active[track, channel, number].append((time, value))
                self._note_count += 1
                if self._note_count > MAX_NOTES:
                    raise InputError(f"the file has over {MAX_NOTES:,} notes; split it")
            elif kind in (_NOTE_ON, _NOTE_OFF):
                self._release_note(track, channel, number, time)
            elif kind == _CONTROL_CHANGE and number in ALL_NOTES_OFF_CONTROLLERS:
                self._all_off_times[self._ports[track], channel].append(time)
            elif status == _META and number == _SET_TEMPO:
                tempo_tick, tempo_time, tick_ms = tick, time, self._compute_tick_ms(value / 1000)
            elif status == _META and number == _MIDI_PORT:
                self._ports[track] = value
            elif status == _META:
                end_times[track] = time
        for (track, channel, pitch), queue in self._active.items():
            while queue:
                self._release_note(track, channel, pitch, end_times[track])
        self._active.clear()

    def _compute_tick_ms(self, beat_ms: float) -> float:
        if self._division > 0:
            return beat_ms / self._division
        frame_rate, ticks_per_frame = -(self._division >> 8), self._division & 0xFF  # SMPTE ignores tempo
        return 1000 / ((30_000 / 1001 if frame_rate == 29 else frame_rate) * ticks_per_frame)

    def _release_note(self, track: int, channel: int, pitch: int, time: float) -> None:
        """End the oldest sounding note of this pitch, after those that All Notes Off has already ended."""
        queue = self._active.get((track, channel, pitch))
        all_off_times = self._all_off_times[self._ports[track], channel]
        while queue:
            start, velocity = queue.popleft()
            index = bisect_right(all_off_times, start)
            end = min(all_off_times[index], time) if index < len(all_off_times) else time
            self.notes.append(Note(start, end, pitch, velocity, track, channel))
            if end == time:
                return


def parse_tunes(text: str) -> list[tuple[str, list[Note]]]:
    """Return the named tunes. A line such as `scale = C4 D4` starts one, and other lines continue it."""
    tunes: list[tuple[str, list[str]]] = []
    for line in filter(str.strip, text.splitlines()):
        name, separator, notes = line.rpartition("=")
        if separator or not tunes:
            tunes.append((name.strip(), []))
        tunes[-1][1].append(notes)
    return [(name, _parse_tune(" ".join(lines))) for name, lines in tunes]


def _parse_tune(text: str) -> list[Note]:
    """Parse `C4 D4:2 - C4+E4:0.5`: beats follow a colon, a dash is a rest, and + joins a chord."""
    notes, time = [], 0.0
    for word in text.replace(",", " ").replace("|", " ").split():
        names, _, beats = word.partition(":")
        pitches = [] if names == "-" else [parse_pitch(name) for name in names.split("+")]
        length = float(beats or 1) * DEFAULT_BEAT_MS if _BEATS_PATTERN.fullmatch(beats or "1") else 0
        if None in pitches or not length:
            raise InputError(f"{word[:40]!r} is not a note; write C4, F#4:2 for two beats, or - for a rest")
        notes += [Note(time, time + length, pitch) for pitch in pitches if pitch is not None]
        time += length
    return notes


def list_midi_files(directory: Path) -> list[Path]:
    """Return the MIDI files, sorted by name. Links that lead out of `directory` are not followed."""
    try:
        paths = sorted(directory.iterdir(), key=attrgetter("name"))
    except OSError as error:
        raise InputError(f"cannot list it ({error.strerror}); check the path", file=directory) from error
    files = [path for path in paths if path.suffix.lower() in MIDI_SUFFIXES and path.name[0] != "."]
    if not (files := [path for path in files if path.is_file() and path.resolve().is_relative_to(directory)]):
        raise InputError("the directory has no MIDI files; set folder to another one", file=directory)
    return files
