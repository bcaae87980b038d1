import math
from collections.abc import Sequence

from cogwire.errors import InputError
from cogwire.runtime import (
    Bars,
    Block,
    Choice,
    Drawing,
    Flag,
    Number,
    Query,
    Shape,
    SignalInput,
    State,
    Text,
    Texts,
    View,
    describe,
    strength,
    view,
)
from cogwire_blocks._charts import create_label

MAX_METER_COUNT = 64  # beyond this, the strongest levels are shown
CELL_SIZE = 110.0  # the side of a lamp's or a dial's cell, in drawing units
METERS_PER_ROW = 4


class Meter(Block):
    """Shows the current level of each id as a bar, a lamp or a dial."""

    category = "outputs"
    icon = "gauge"

    in_ = SignalInput("The signals to show. An array reads as its largest cell.")

    kind = Choice(("bars", "lamps", "dials"), "How levels are shown.")
    title = Text("", "A heading for the meters.")
    ids = Texts((), "Only these ids, in this order. Otherwise each id gets a meter when it first arrives.")
    low = Number(0.0, "The level at the bottom of the scale.", -1e15, 1e15)
    high = Number(1.0, "The level at the top of the scale.", -1e15, 1e15)
    threshold = Number(0.5, "The level from which a lamp is lit and a dial is orange.")
    alert = Flag(False, "Send a notice each time a level rises to the threshold.")

    readings = State(dict[str, float]())

    def check(self) -> None:
        if self.low >= self.high:
            raise InputError(f"low ({self.low:g}) must be less than high ({self.high:g}); change one of them")

    def views(self) -> Sequence[View]:
        if self.kind == "bars":
            return [view(self.title or "Meters", Bars, shown=True)(Meter.draw_bars)]
        return [view(self.title or "Meters", Drawing, shown=True)(Meter.draw_panel)]

    def configure(self) -> None:
        if self.ids:
            self.readings = {id: self.readings.get(id, 0.0) for id in self.ids}

    def run(self) -> None:
        readings = self.readings
        for id, level in self.in_.frame.items():
            if id in readings or not self.ids:
                reading = strength(level)
                if self.alert and readings.get(id, 0.0) < self.threshold <= reading:
                    self.notify(f"{id} has reached {describe(reading)}")
                readings[id] = reading
                if not (reading or self.ids) and len(readings) > MAX_METER_COUNT:  # evicts an idle meter
                    del readings[id]

    def _select_readings(self) -> dict[str, float]:
        strongest = set(sorted(self.readings, key=lambda id: -abs(self.readings[id]))[:MAX_METER_COUNT])
        return {id: reading for id, reading in self.readings.items() if id in strongest}

    def draw_bars(self, query: Query) -> Bars:
        return Bars(self._select_readings(), self.low, self.high)

    def draw_panel(self, query: Query) -> Drawing:
        readings, shapes = self._select_readings(), []
        draw = self._draw_lamp if self.kind == "lamps" else self._draw_dial
        for index, (id, reading) in enumerate(readings.items()):
            x, y = (index % METERS_PER_ROW + 0.5) * CELL_SIZE, (index // METERS_PER_ROW + 0.42) * CELL_SIZE
            shapes += [*draw(reading, x, y), create_label(id, x, y + 48)]
        count = max(len(readings), 1)
        column_count, row_count = min(count, METERS_PER_ROW), math.ceil(count / METERS_PER_ROW)
        return Drawing(column_count * CELL_SIZE, row_count * CELL_SIZE, shapes)

    def _draw_lamp(self, reading: float, x: float, y: float) -> list[Shape]:
        corners = [(x - 28, y - 28), (x + 28, y + 28)]
        return [Shape("ellipse", corners, "green" if reading >= self.threshold else "faint")]

    def _draw_dial(self, reading: float, x: float, y: float) -> list[Shape]:
        def compute_arc(fraction: float) -> list[tuple[float, float]]:
            angles = [math.radians(210 - 240 * fraction * step / 24) for step in range(25)]
            rims = [(38, angles), (29, angles[::-1])]
            return [(x + r * math.cos(a), y + 8 - r * math.sin(a)) for r, rim in rims for a in rim]

        fraction = min(1.0, max(0.0, (reading - self.low) / (self.high - self.low)))
        return [
            Shape("polygon", compute_arc(1), "faint"),
            Shape("polygon", compute_arc(fraction), "orange" if reading >= self.threshold else "blue"),
            create_label(describe(reading), x, y + 8),
        ]
