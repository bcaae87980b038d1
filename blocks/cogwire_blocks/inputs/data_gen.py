import math

from cogwire.runtime import (
    Block,
    Count,
    Dynamic,
    Expression,
    Milliseconds,
    Number,
    SignalOutput,
    State,
    Texts,
)


class DataGen(Block):
    """Generates events from expressions and random numbers.

    At each tick, every id is sent with the given probability. Try `sin(t / 500)` for a wave, `normal(0.5,
    0.1)` for noise, `noise(28, 28)` for an image, or an interval of `1 + exponential(100)`.
    """

    category = "inputs"
    icon = "sine-wave"

    out = SignalOutput("The events.")

    ids = Texts(["x"], "The ids to send.")
    value = Expression("random()", "The level of each event.")
    count = Count(100, "The number of ticks.")
    interval = Dynamic(Milliseconds(100, "The time from one tick to the next.", low=1))
    probability = Dynamic(Number(1.0, "The probability that an id is sent at a tick.", 0, 1))
    start = Milliseconds(0, "The time of the first tick.", restart=True)
    duration = Milliseconds(0, "How long an event stays on; 0 means until the next one.", advanced=True)

    tick_count = State(0)

    def configure(self) -> None:
        self._sends_every_id = self.settings["probability"] == 1
        if self.tick_count < self.count and not self.is_timer_set:
            self.wake_after(self.interval() if self.tick_count else self.start)

    def progress(self) -> float | None:
        return self.tick_count / self.count if 0 < self.count < math.inf else None

    def run(self) -> None:
        frame = {}
        for id in self.ids:
            if self._sends_every_id or self.random.random() < self.probability(id):
                frame[id] = self.value(id)
        if self.duration:
            self.out.pulse(frame, self.duration)
        else:
            self.out.send(frame)
        self.tick_count += 1
        if self.tick_count < self.count:
            self.wake_after(self.interval())
