from collections.abc import Sequence

from cogwire.patterns import SequenceSpace, SetSpace, TemporalSpace
from cogwire.runtime import (
    Bars,
    Cause,
    Dynamic,
    Flag,
    Milliseconds,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    Space,
    State,
    view,
)
from cogwire_blocks._level_checks import require_non_negative
from cogwire_blocks.memory._pattern_store import get_pattern_store
from cogwire_blocks.memory._playback import PlaybackBlock, diff_levels, schedule_events, schedule_items

MAX_BAR_COUNT = 30  # more would be too thin to label


class Reify(PlaybackBlock):
    """Expands patterns into their features: to predict, to imagine, or to feed back.

    A set's features stay on as long as the pattern does. A sequence or a temporal pattern is played back
    from its start whenever it rises. A feature's level is the pattern's times its weight, and the
    largest of these where patterns share it.
    """

    category = "memory"
    icon = "arrow-expand-all"

    in_ = SignalInput("The patterns to expand.", levels=True)
    out = SignalOutput("Their features.")

    space = Space("The pattern space. By default, the nearest one upstream.", borrows=True)
    gain = Dynamic(Number(1.0, "Multiplies each pattern's level.", 0))
    floor = Number(0.0, "Features at or below this level are omitted.", 0)
    step = Dynamic(Milliseconds(100, "The time from one item of a sequence to the next.", low=1))
    speed = Dynamic(Number(1.0, "How fast a temporal pattern is played; 2 is twice as fast.", 0.001, 1000))
    others = Flag(False, "Pass on ids that are not patterns of the space.", advanced=True)

    sent_levels = State(dict[str, float]())
    latest_levels = State(dict[str, float]())  # shown in the view after their release

    def run(self) -> None:
        space, active = get_pattern_store(self, self.space).space, require_non_negative(self.in_.levels)
        risen = [id for id in self.in_.frame if active.get(id, 0.0) > 0] if self.in_.rose else []
        if isinstance(space, SetSpace):
            levels = space.reify({name: level * self.gain(name, level) for name, level in active.items()})
            repeated = list(levels) if risen else []
        else:
            for name in filter(space.__contains__, risen):
                self._start_playback(space, name, active[name])
            levels, repeated = self._playback.advance_to(self.now)
            if self._playback:
                self.wake_after(min(self._playback.list_change_times()) - self.now)
        if self.others:
            levels.update({id: x for id, x in active.items() if id not in space and x > levels.get(id, 0.0)})
            repeated += [id for id in risen if id not in space]
        levels = {id: level for id, level in levels.items() if abs(level) > self.floor}
        self.out.send(diff_levels(self.sent_levels, levels, repeated))
        self.sent_levels, self.latest_levels = levels, levels or self.latest_levels

    def _start_playback(self, space: SequenceSpace | TemporalSpace, name: str, level: float) -> None:
        step, scaled_level = self.step(name, level), level * self.gain(name, level)
        if isinstance(space, SequenceSpace):
            notes = schedule_items(space.list_features(name), self.now, step, scaled_level)
        else:
            notes = schedule_events(
                space.list_events(name), self.now, self.speed(name, level), step, scaled_level
            )
        self._playback.start_voice(name, notes)

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        space = get_pattern_store(self, self.space).space
        if not isinstance(space, SetSpace):
            return [Cause("in", name, "being played") for name in self._playback.find_voices(id)] or None
        weights = {name: space.get_weights(name).get(id) for name in self.in_.levels if name in space}
        return [
            Cause("in", name, f"holds it with weight {w:.2f}") for name, w in weights.items() if w
        ] or None

    @view("Features", Bars)
    def draw_features(self, query: Query) -> Bars:
        return Bars(dict(sorted(self.latest_levels.items(), key=lambda item: -item[1])[:MAX_BAR_COUNT]))
