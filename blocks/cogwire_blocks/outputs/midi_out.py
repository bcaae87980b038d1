from collections.abc import Iterable
from functools import partial
from typing import Any

from cogwire.errors import InputError
from cogwire.formats.midi import DEFAULT_BEAT_MS, MAX_NOTES, Note, format_pitch, parse_pitch, write_notes
from cogwire.runtime import (
    Block,
    Drawing,
    File,
    Integer,
    Need,
    Query,
    SignalInput,
    State,
    Text,
    strength,
    view,
)
from cogwire_blocks._charts import Span, draw_timeline
from cogwire_blocks._midi_ports import open_midi_port

MAX_DRAWN_NOTES = 64  # also bounds the notes that are kept when there is no path


class MidiOut(Block):
    """Converts events to notes, for a MIDI file or a live instrument.

    An id such as `C4` or `60` is a note, which sounds while the id is on; its level is the velocity, with 1
    as the loudest. With a `first_note`, ids such as `+2`, `-5` and `0` are intervals from the previous note,
    as `intervals` produces them. A live port needs `pip install ".[midi]"`.
    """

    category = "outputs"
    icon = "music-note-eighth"
    effects = True

    in_ = SignalInput("The notes.")

    path = File("The MIDI file to write at the end of the run.", "write", "*.mid")
    port = Text("", "A live output: part of its name, or * for the first.", restart=True)
    first_note = Text("", "Read ids as intervals, starting from this note, such as C4.", restart=True)
    channel = Integer(1, "The MIDI channel.", 1, 16, restart=True, advanced=True)
    instrument = Integer(1, "The General MIDI instrument; 1 is a piano.", 1, 128, restart=True, advanced=True)

    notes = State(list[list[int]]())  # start, end, pitch, velocity
    sounding = State(dict[str, list[int]]())  # by id: start, pitch, velocity
    previous_pitch = State(0)
    has_warned = State(False)

    _device: Any = None
    _is_unsaved = False

    def check(self) -> None:
        if self.first_note and parse_pitch(self.first_note) is None:
            raise InputError(f"first_note {self.first_note!r} is not a note; write one such as C4 or 60")

    def needs(self) -> Iterable[Need]:
        return [Need("device", f"MIDI output {self.port}")] if self.port else []

    def begin(self) -> None:
        self.previous_pitch = parse_pitch(self.first_note) or 0

    def run(self) -> None:
        changes = []
        for id in self.in_.frame:
            if note := self.sounding.pop(id, None):
                self.notes.append([note[0], self.now, *note[1:]])
                changes.append((note[1], 0))
        for id, level in self.in_.frame.items():
            if strength(level) > 0 and (pitch := self._resolve_pitch(id)) is not None:
                velocity = max(round(min(strength(level), 1) * 127), 1)
                self.sounding[id] = [self.now, pitch, velocity]
                changes.append((pitch, velocity))
        if not self.path and len(self.notes) > 2 * MAX_DRAWN_NOTES:
            del self.notes[:-MAX_DRAWN_NOTES]
        if changes:
            self.outside(partial(self._send_notes, changes))
        if len(self.notes) + len(self.sounding) > MAX_NOTES:
            raise InputError(f"the output has over {MAX_NOTES:,} notes; end the run sooner")

    def _resolve_pitch(self, id: str) -> int | None:
        if self.first_note and len(id) < 5 and id[id.startswith(("+", "-")) :].isdecimal():
            pitch: int | None = self.previous_pitch + int(id)
        else:
            pitch = parse_pitch(id)
        if pitch is not None and 0 <= pitch < 128:
            self.previous_pitch = pitch
            return pitch
        if not self.has_warned:
            self.has_warned = True
            self.notify(f"{id[:40]!r} is not a note from C-1 to G9; such ids stay silent")
        return None

    def _send_notes(self, changes: list[tuple[int, int]]) -> None:
        self._is_unsaved = True  # set here, so that a replay writes no file
        if not self.port:
            return
        from mido import Message

        channel = self.channel - 1
        if self._device is None:
            self._device = open_midi_port(self.port, "output")
            self._device.send(Message("program_change", channel=channel, program=self.instrument - 1))
        for pitch, velocity in changes:
            message_type = "note_on" if velocity else "note_off"
            self._device.send(Message(message_type, channel=channel, note=pitch, velocity=velocity))

    def _list_notes(self, max_count: int = MAX_NOTES + 1) -> list[list[int]]:
        """Return the latest ended notes, and the sounding ones, which last at least a beat."""
        notes = self.notes[-max_count:]
        for start, pitch, velocity in self.sounding.values():
            notes.append([start, max(self.now, start + DEFAULT_BEAT_MS), pitch, velocity])
        return notes

    def _save_notes(self) -> None:
        self._is_unsaved = False
        if self.path:
            notes = (Note._make((*note, 0, self.channel)) for note in self._list_notes()[:MAX_NOTES])
            write_notes(self.path, notes, self.instrument - 1)

    def finish(self) -> None:
        self._save_notes()

    def close(self) -> None:
        if self._device is not None:
            self._device.reset()
            self._device.close()
        if self._is_unsaved:  # a stopped run keeps the notes so far
            self._save_notes()

    @view("Notes", Drawing, shown=True)
    def draw_piano_roll(self, query: Query) -> Drawing:
        notes = sorted(self._list_notes(MAX_DRAWN_NOTES), key=lambda note: -note[2])
        return draw_timeline([Span(format_pitch(pitch), start, end) for start, end, pitch, _ in notes])
