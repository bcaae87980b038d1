import heapq
from collections.abc import Sequence

from cogwire.runtime import (
    Bars,
    Block,
    Cause,
    Curves,
    Integer,
    Milliseconds,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    State,
    Texts,
    view,
)
from cogwire_blocks._level_checks import require_non_negative
from cogwire_blocks.memory._playback import diff_levels

MAX_BAR_COUNT = 30  # more would be too thin to label


class WorkingMemory(Block):
    """Retains recent signals, with exponential decay.

    A signal above 0 passes while it is on, and decays after its release until it reaches `floor`. With a
    `half_life` of 0 it stays until the memory is cleared, or until stronger or newer ones displace it.
    """

    category = "memory"
    icon = "timer-sand"

    in_ = SignalInput("The signals to retain.", levels=True)
    clear = SignalInput("Any signal that rises here empties the memory.", levels=True)
    out = SignalOutput("The retained signals.")

    half_life = Milliseconds(1000, "The time in which a released signal halves; 0 means no decay.")
    capacity = Integer(
        100, "The maximum number of signals. The weakest, then the oldest, is dropped first.", low=1
    )
    floor = Number(0.05, "A signal that has decayed below this is dropped.", 1e-9)
    tick = Milliseconds(100, "The period at which decaying levels are sent.", low=1)
    clear_on = Texts((), 'Ids at `in` that empty the memory, such as ["."].')

    retained = State(dict[str, float]())  # oldest first
    held = State(dict[str, float]())  # those of them that are still on at the input
    updated_at = State(0)

    curves = Curves("Levels", "out")

    def configure(self) -> None:
        if self.half_life and not self.is_timer_set and self.retained != self.held:
            self.wake_after(self.tick)

    def run(self) -> None:
        frame, before = require_non_negative(self.in_.frame), self.retained
        decay = 0.5 ** ((self.now - self.updated_at) / self.half_life) if self.half_life else 1.0
        retained = {id: max(level * decay, self.held.get(id, 0.0)) for id, level in before.items()}
        if self.clear.rose or any(frame.get(id, 0.0) > 0 for id in self.clear_on):
            retained = {}
        presented = [id for id, level in frame.items() if level > 0 and id not in self.clear_on]
        for id in presented:
            retained[id] = max(frame[id], retained.pop(id, 0.0))
        retained = {id: level for id, level in retained.items() if level >= self.floor}
        for id in heapq.nsmallest(len(retained) - self.capacity, retained, key=retained.__getitem__):
            del retained[id]
        self.retained, self.updated_at = retained, self.now
        self.held = {id: level for id in retained if (level := self.in_.levels.get(id, 0.0)) > 0}
        self.out.send(diff_levels(before, retained, presented if self.in_.rose else ()))
        self.configure()

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        return [Cause("in", id, "" if id in self.held else "retained")] if id in self.retained else None

    @view("In mind", Bars)
    def draw_levels(self, query: Query) -> Bars:
        return Bars(dict(heapq.nlargest(MAX_BAR_COUNT, self.retained.items(), key=lambda item: item[1])))
