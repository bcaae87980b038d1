import math

import numpy as np

from cogwire.runtime import (
    Block,
    Choice,
    Count,
    Curves,
    Dynamic,
    Milliseconds,
    SignalInput,
    SignalOutput,
    Space,
    State,
)
from cogwire_blocks.memory._pattern_store import get_pattern_store


class RandomPattern(Block):
    """Activates a randomly sampled pattern. Followed by `reify`, it generates that pattern's features.

    It samples at each tick, and whenever a signal rises at `in`. With a `count` of 0 there are no ticks.
    """

    category = "memory"
    icon = "dice-5-outline"

    in_ = SignalInput("Any signal that rises here samples a pattern.", levels=True)
    out = SignalOutput("The sampled pattern, at level 1.")

    space = Space("The pattern space. By default, the nearest one upstream, or the only one.", borrows=True)
    weighting = Choice(("salience", "lessons", "equal"), "What a pattern's probability is proportional to.")
    count = Count(10, "The number of ticks.")
    interval = Dynamic(Milliseconds(1000, "The time from one tick to the next.", low=1))
    start = Milliseconds(1000, "The time of the first tick.", restart=True)
    duration = Dynamic(
        Milliseconds(500, "How long a pattern stays on; 0 means until the next.", advanced=True)
    )

    tick_count = State(0)

    curves = Curves("Drawn", "out")

    def configure(self) -> None:
        if self.tick_count < self.count and not self.is_timer_set:
            self.wake_after(self.interval() if self.tick_count else self.start)

    def progress(self) -> float | None:
        return self.tick_count / self.count if 0 < self.count < math.inf else None

    def run(self) -> None:
        ticked = self.woken and self.tick_count < self.count
        if (ticked or self.in_.rose) and (name := self._sample_pattern()):
            duration = self.duration(name, 1.0)
            self.out.hold({} if duration else {name: 1.0})
            if duration:
                self.out.pulse({name: 1.0}, duration)
        self.tick_count += ticked
        self.configure()

    def _sample_pattern(self) -> str | None:
        store = get_pattern_store(self, self.space)
        names: list[str] = store.space.names
        if not names:
            return None
        if self.weighting == "equal":
            return self.random.choice(names)
        # All saliences decay at one rate, so the time since the space was last used has no effect.
        weights = (
            store.space.compute_saliences(store.half_life)
            if self.weighting == "salience"
            else store.space.get_example_counts()
        )
        cumulative = np.cumsum(weights)
        return names[int(cumulative.searchsorted(self.random.random() * cumulative[-1]))]
