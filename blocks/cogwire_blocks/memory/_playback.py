"""Timed playback of patterns, which can be stopped, overlaid and saved in a snapshot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cogwire.patterns import Event
from cogwire.runtime import Block


class Note(NamedTuple):
    start: int
    end: int
    feature: str
    level: float


def schedule_items(items: Sequence[str], now: int, step: int, level: float) -> list[Note]:
    """Return one note for each item, `step` ms apart and half a step long."""
    starts = range(now, now + step * len(items), step)
    return [Note(t, t + max(step // 2, 1), item, level) for t, item in zip(starts, items, strict=True)]


def schedule_events(events: Sequence[Event], now: int, speed: float, step: int, level: float) -> list[Note]:
    """Return notes that begin at `now`. An event without a duration lasts half a step."""
    notes = []
    for event in events:
        start = now + round((event.time - events[0].time) / speed)
        duration = max(round(event.duration / speed) or step // 2, 1)
        notes.append(Note(start, start + duration, event.feature, level * event.level * event.weight))
    return notes


class Playback:
    """Voices that each play one pattern's notes."""

    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        # For each voice: the pending notes, in reverse order, and the active ones.
        self._voices: dict[str, tuple[list[Note], list[Note]]] = {
            voice: ([Note(*note) for note in pending], [Note(*note) for note in active])
            for voice, (pending, active) in (state or {}).items()
        }

    def __bool__(self) -> bool:
        return bool(self._voices)

    def export_state(self) -> Any:
        return self._voices

    def start_voice(self, voice: str, notes: Iterable[Note]) -> None:
        self._voices[voice] = list(notes)[::-1], []

    def stop_voices(self) -> None:
        self._voices.clear()

    def advance_to(self, now: int) -> tuple[dict[str, float], list[str]]:
        """Return the largest level of each active feature, and the features that have just begun."""
        levels: dict[str, float] = {}
        begun = []
        for voice, (pending, active) in list(self._voices.items()):
            while pending and pending[-1].start <= now:
                active.append(pending.pop())
                begun.append(active[-1].feature)
            active[:] = [note for note in active if note.end > now]
            for note in active:
                levels[note.feature] = max(note.level, levels.get(note.feature, note.level))
            if not (pending or active):
                del self._voices[voice]
        return levels, begun

    def list_change_times(self) -> list[int]:
        """Return times at which a note begins or ends, including the earliest."""
        return [
            time
            for pending, active in self._voices.values()
            for time in (*(note.start for note in pending[-1:]), *(note.end for note in active))
        ]

    def find_voices(self, feature: str) -> list[str]:
        return [
            voice
            for voice, (_, active) in self._voices.items()
            if any(note.feature == feature for note in active)
        ]


class PlaybackBlock(Block):
    """A block with a playback, which its snapshots hold."""

    def begin(self) -> None:
        super().begin()
        self._playback = Playback()

    def export_state(self) -> Any:
        return {**super().export_state(), "playback": self._playback.export_state()}

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self._playback = Playback(state["playback"])


def diff_levels(
    before: Mapping[str, float], levels: Mapping[str, float], repeated: Iterable[str]
) -> dict[str, float]:
    """Return the frame that changes `before` to `levels`, and also sends the `repeated` ids."""
    frame = {id: 0.0 for id in before if id not in levels}
    frame.update({id: level for id, level in levels.items() if level != before.get(id)})
    frame.update({id: levels[id] for id in repeated if id in levels})
    return frame
