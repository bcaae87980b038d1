from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import (
    Control,
    Entry,
    Grid,
    Integer,
    Paint,
    Query,
    SignalOutput,
    State,
    Text,
    Texts,
    as_level,
    view,
)
from cogwire_blocks.inputs._record_source import IntervalSource

_CELL_LEVELS = {".": 0.0, "0": 0.0, "#": 1.0, "1": 1.0, "x": 1.0, "+": 0.5}


class GridIn(IntervalSource):
    """An image that you paint, sent as one array.

    It plays its stored entries first. A painted image then stays on until you paint again, together with the
    label that you typed. Link a `split` block to get a signal for each cell.

    An entry lists rows separated by slashes, as in `cross = .#./###/.#.`, or with numbers, as in `0 0.5/1 0`.
    The label is optional, and omitted cells are 0.
    """

    icon = "grid"
    live = True

    out = SignalOutput("The image.")
    label = SignalOutput("The image's label.")

    rows = Integer(8, "The grid's height.", 1, 256, restart=True)
    columns = Integer(8, "The grid's width.", 1, 256, restart=True)
    id = Text("grid", "The id of the image.")
    entries = Texts((), "Images to play as if they were painted.", separator=";", restart=True)

    played_count = State(0)
    image = State[Any](None)
    typed_label = State("")
    is_edited = State(False)

    def check(self) -> None:
        for entry in self.entries:
            self._parse_entry(entry)

    def controls(self) -> Sequence[Control]:
        return [Paint("picture", "Paint", self.rows, self.columns), Entry("label", "Label", "optional")]

    def begin(self) -> None:
        if self.entries:
            self.wake_after(self.start)

    def receive(self, control: str, value: Any) -> None:
        if control == "label":
            self.typed_label = " ".join(str(value).split())
        else:
            self.image = self._pad_image(value)
        self.is_edited = self.image is not None

    def run(self) -> None:
        if self.is_edited:
            self.is_edited = False
            self.out.hold({self.id: self.image})
            self.label.hold({self.typed_label: 1.0} if self.typed_label else {})
            if self.woken:
                self.wake_after(self.interval)
        elif self.woken:
            label, self.image = self._parse_entry(self.entries[self.played_count])
            self.out.pulse({self.id: self.image}, self.pulse_duration)
            self.label.hold({})
            self.label.pulse({label: 1.0} if label else {}, self.pulse_duration)
            self.played_count += 1
            if self.played_count < len(self.entries):
                self.wake_after(self.interval)

    def _parse_entry(self, entry: str) -> tuple[str, Any]:
        label, _, image = entry.rpartition("=")
        rows = [row.replace(",", " ").split() for row in image.lower().split("/")]
        if all(len(row) <= 1 and set("".join(row)) <= _CELL_LEVELS.keys() for row in rows):
            rows = [list("".join(row)) for row in rows]  # a character per cell
        levels = [[_CELL_LEVELS.get(cell, cell) for cell in row] for row in rows]
        return label.strip(), self._pad_image(levels)

    def _pad_image(self, rows: Any) -> Any:
        import numpy as np

        image = np.zeros((self.rows, self.columns))
        with suppress(IndexError, TypeError, ValueError):
            for index, row in enumerate(rows):
                image[index, : len(row)] = np.array(row, dtype=float)
            if np.isfinite(image).all():
                return as_level(image)
        size = f"{self.rows} rows of {self.columns} cells"
        raise InputError(f"image {rows!r:.40} is invalid; give up to {size}, each a number or . + #")

    @view("Sent", Grid)
    def draw_image(self, query: Query) -> Grid:
        return Grid(self._pad_image([]) if self.image is None else self.image)
