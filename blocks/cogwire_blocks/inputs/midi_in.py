import math
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from cogwire.errors import InputError
from cogwire.formats import midi
from cogwire.formats.midi import Note, format_pitch, list_midi_files, parse_tunes, read_notes
from cogwire.runtime import (
    Choice,
    Count,
    Drawing,
    File,
    Flag,
    Integer,
    Milliseconds,
    Need,
    Number,
    Query,
    SignalOutput,
    Text,
    view,
)
from cogwire_blocks._charts import Span, draw_timeline
from cogwire_blocks._midi_ports import open_midi_port
from cogwire_blocks.inputs._sequence_source import SequenceSource

TERMINATOR_DURATION_MS = 50
POLL_INTERVAL_SECONDS = 0.002  # of a live port; trades latency for CPU time
DRAWN_PAST_STEPS, MAX_DRAWN_STEPS = 8, 48


class _Step(NamedTuple):
    """Notes that start together, or no notes at a tune's end. Times are relative to the tune's start."""

    time: float
    notes: list[Note]
    end: float  # of the tune
    title: str | None = None  # on a tune's first step


class MidiIn(SequenceSource):
    """Plays notes from MIDI files, typed tunes or a live instrument.

    Each note is an id such as `C4`, which stays on while the note sounds. Type a tune as `C4 D4 E4:2 -
    C4+E4`: beats follow a colon, a dash is a rest, and + joins a chord. A beat is 500 ms. For several tunes,
    give a directory, or start each with its name, as in `scale = C4 D4 E4`. A live `port` is part of its
    name, or * for the first, and needs `pip install ".[midi]"`.
    """

    icon = "piano"
    reports_empty = False  # each tune without notes gets its own notice

    out = SignalOutput("The notes.")
    title = SignalOutput("Each tune's name or file name, sent with its first note.")

    path = File("The MIDI file to play.", patterns="*.mid *.midi *.kar *.rmi", check=read_notes)
    folder = File("Or a directory of them, played by name.", "folder", check=list_midi_files, excludes="path")
    text = Text(
        "",
        "Or tunes as text, such as C4 D4 E4:2.",
        syntax="tune",
        restart=True,
        check=parse_tunes,
        excludes=("path", "folder"),
    )
    port = Text("", "Or a live input port.", restart=True, advanced=True, excludes=("path", "folder", "text"))
    track = Integer(-1, "Only this track, counting from 0; -1 for all.", low=-1, restart=True)
    channel = Integer(0, "Only this channel, from 1 to 16; 0 for all.", 0, 16, restart=True)
    melody = Flag(False, "Play only the highest note of a chord, and no percussion.", restart=True)
    transpose = Integer(0, "Shift each note up by this much.", -127, 127, "semitones")
    speed = Number(1.0, "The tempo, as a multiple of the written one.", 0.01, 1000)
    pause = Milliseconds(1000, "The time between one tune and the next.")
    terminator = Text("", "An id to play when a tune has ended.", restart=True)
    skip = Integer(0, "Notes or chords to skip at each tune's start.", low=0, restart=True, advanced=True)
    count = Count(math.inf, "The maximum notes or chords per tune.", restart=True, advanced=True)
    ids = Choice(("name", "number"), "Whether middle C is C4 or 60.", advanced=True)
    velocity = Flag(True, "A note's level is its velocity over 127. Otherwise it is 1.", advanced=True)

    def check(self) -> None:
        if not (self.path or self.folder or self.text.strip() or self.port):
            raise InputError("there is nothing to play; set path, folder or port, or type a tune into text")

    def needs(self) -> Iterable[Need]:
        return [Need("device", f"MIDI input {self.port}")] if self.port else []

    def begin(self) -> None:
        files = list_midi_files(self.folder) if self.folder else [self.path] if self.path else []
        tunes = ((file.stem, read_notes(file)) for file in files) if files else parse_tunes(self.text)
        self._steps = [step for title, notes in tunes for step in self._create_steps(title, notes)]
        super().begin()
        if self.port:
            self._closed = threading.Event()
            self._feed = self.listen(self._read_port)
            self.wake_after(self.start)

    def _is_channel_selected(self, channel: int) -> bool:
        is_excluded = self.melody and channel == midi.PERCUSSION_CHANNEL
        return channel == self.channel if self.channel else not is_excluded

    def _create_steps(self, title: str, all_notes: Sequence[Note]) -> list[_Step]:
        notes = [note for note in all_notes if self.track in (-1, note.track)]
        if not (notes := [note for note in notes if self._is_channel_selected(note.channel)]):
            voices = sorted({(note.track, note.channel) for note in all_notes})
            choices = ", ".join(f"track {track} on channel {channel}" for track, channel in voices[:16])
            self.notify(f"{title or 'the tune'} has no notes to play{choices and f'; choose from {choices}'}")
        chords = [list(chord) for _, chord in groupby(notes, key=lambda note: round(note.start))]
        if not (chords := chords[self.skip :][: int(min(self.count, len(chords)))]):
            return []
        if self.melody:
            chords = [[max(chord, key=lambda note: note.pitch)] for chord in chords]
        origin = chords[0][0].start if self.skip else 0.0
        end = max(note.end for chord in chords for note in chord) - origin
        steps = [_Step(chord[0].start - origin, chord, end) for chord in chords]
        return [steps[0]._replace(title=title), *steps[1:], *[_Step(end, [], end)] * bool(self.terminator)]

    def iterate_items(self) -> Iterator[_Step]:
        return iter(self._steps)

    def _scale_time(self, time: float) -> int:
        return round(time / self.speed)

    def get_delay(self, item: _Step | None, next_item: _Step) -> int:
        due_time = self._scale_time(next_item.time)
        if item is None:
            return due_time
        tune_offset = 0 if next_item.title is None else self._scale_time(item.end) + self.pause
        return tune_offset + due_time - self._scale_time(item.time)

    def play_item(self, step: _Step) -> None:
        if not step.notes:
            self.out.pulse({self.terminator: 1.0}, TERMINATOR_DURATION_MS)
        for note in sorted(step.notes, key=lambda note: note.end):  # in a unison, the longest note wins
            length = max(self._scale_time(step.time + note.end - note.start) - self._scale_time(step.time), 1)
            self.out.pulse(self._create_frame(note.pitch, note.velocity), length)
            if step.title:
                self.title.pulse({step.title: 1.0}, length)

    def _create_frame(self, pitch: int, velocity: int) -> dict[str, float]:
        pitch += self.transpose
        level = velocity / 127 if self.velocity else float(velocity > 0)
        return {format_pitch(pitch) if self.ids == "name" else str(pitch): level}

    def run(self) -> None:
        if not self.port:
            super().run()
        elif (received := self._feed.take()) is not None:
            self.out.send(self._create_frame(*received))
            self.wake_after(1)

    def _read_port(self) -> Iterator[Any]:
        active: dict[int, set[int]] = defaultdict(set)  # pitches by channel
        with open_midi_port(self.port, "input") as port:
            while not self._closed.wait(POLL_INTERVAL_SECONDS):
                for message in port.iter_pending():
                    if not (hasattr(message, "channel") and self._is_channel_selected(message.channel + 1)):
                        continue
                    if message.type == "note_on" and message.velocity:
                        active[message.channel].add(message.note)
                        yield message.note, message.velocity
                    elif message.type in ("note_on", "note_off"):
                        active[message.channel].discard(message.note)
                        yield message.note, 0
                    elif message.is_cc() and message.control in midi.ALL_NOTES_OFF_CONTROLLERS:
                        yield from ((pitch, 0) for pitch in sorted(active.pop(message.channel, ())))

    def close(self) -> None:
        if closed := getattr(self, "_closed", None):
            closed.set()

    @view("Notes", Drawing)
    def draw_piano_roll(self, query: Query) -> Drawing:
        """Draw the notes around the current one, within its tune."""
        first = playing = max(self.played_count - 1, 0)
        while first > max(playing - DRAWN_PAST_STEPS, 0) and self._steps[first].title is None:
            first -= 1
        spans = []
        for index, step in enumerate(self._steps[first : first + MAX_DRAWN_STEPS], first):
            if index > first and step.title is not None:
                break
            is_played = index < self.played_count or self.pass_count >= self.repeat
            for note in step.notes:
                start, end = self._scale_time(note.start), self._scale_time(note.end)
                span = Span(format_pitch(note.pitch + self.transpose), start, end, is_played)
                spans.append((note.pitch, span))
        return draw_timeline([span for _, span in sorted(spans, key=lambda pair: -pair[0])])
