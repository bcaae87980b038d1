import math
from collections.abc import Sequence
from contextlib import suppress

from cogwire.formats.midi import parse_pitch
from cogwire.runtime import (
    Block,
    Cause,
    Choice,
    Milliseconds,
    Number,
    SignalInput,
    SignalOutput,
    State,
    Text,
    is_on,
    strength,
)


class Intervals(Block):
    """Outputs the interval between consecutive items, so that a tune is the same in any key.

    The notes `C4 E4 D4` give the ids `+4` and `-2`, each on for as long as its note. Of simultaneous items,
    the highest counts. An id that is neither a note nor a number passes unchanged and starts a new series, so
    terminators are kept.

    It can also compare levels, or the times between items, whose ratios are a tempo-independent rhythm.
    """

    icon = "stairs"

    in_ = SignalInput("The items.")
    out = SignalOutput("The intervals between them.")

    of = Choice(("id", "level", "time"), "Compare ids (notes or numbers), levels or time gaps.", restart=True)
    operation = Choice(("difference", "ratio"), "How to compare. A ratio is written as x1.5.")
    gap = Milliseconds(0, "A longer time between items starts a new series; 0 means never.")
    step = Number(0.01, "Intervals are rounded to a multiple of this.", 1e-9, 1e9, advanced=True)
    id = Text("", "Send each interval as the level of this id, not as an id of its own.", advanced=True)

    previous_value = State[float | None](None)
    previous_time = State(-1)
    item = State("")  # the output stays on as long as this item
    previous_item = State("")

    def run(self) -> None:
        frame = self.in_.frame
        items = {id: self._get_value(id, level) for id, level in frame.items() if is_on(level)}
        numbers = {id: number for id, number in items.items() if number is not None}
        if not items:
            if self.item in frame:
                self.out.hold({})
            return
        previous, self.previous_item = self.previous_value, self.item
        is_first = self.previous_time < 0 or 0 < self.gap < self.now - self.previous_time
        self.previous_time = self.now
        if not numbers:
            self.previous_value, self.item = None, next(iter(items))
            self.out.hold({id: frame[id] for id in items})
            return
        self.item, value = max(numbers.items(), key=lambda pair: pair[1])
        self.previous_value = None if is_first and self.of == "time" else value
        self.out.hold({} if is_first or previous is None else self._compare_values(previous, value))

    def _get_value(self, id: str, level: float) -> float | None:
        if self.of != "id":
            return strength(level) if self.of == "level" else self.now - self.previous_time
        with suppress(ValueError):
            number = float(id) if (pitch := parse_pitch(id)) is None else pitch
            return number if math.isfinite(number) else None
        return None

    def _compare_values(self, previous: float, number: float) -> dict[str, float]:
        is_ratio = self.operation == "ratio"
        result = (number / previous if previous else math.inf) if is_ratio else number - previous
        if not math.isfinite(result / self.step):
            return {}
        if self.id:
            return {self.id: float(result)}
        result = round(result / self.step) * self.step
        return {f"x{result:.10g}" if is_ratio else f"{result:+.10g}" if result else "0": 1.0}

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        return [Cause("in", item) for item in dict.fromkeys((self.previous_item, self.item)) if item]
