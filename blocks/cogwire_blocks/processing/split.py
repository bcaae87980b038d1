import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import Block, Cause, Number, SignalInput, SignalOutput, State, Text, Texts, is_array

MAX_CELL_COUNT = 1_000_000  # each cell's id is cached


class Split(Block):
    """Unpacks an array into a signal for each cell.

    Row 2, column 3 of the array `grid` becomes `grid_2_3`, counting from 0. Cells at 0 are sent only as
    releases. Scalar levels pass unchanged.
    """

    icon = "call-split"

    in_ = SignalInput("The arrays to unpack.")
    out = SignalOutput("The cells.")

    format = Text("{id}_{index}", "A cell's id, from the array's {id} and its own {index}.")
    ids = Texts((), "Or an id for each cell, in order.", excludes="format")
    floor = Number(0.0, "A cell whose magnitude is at most this counts as 0.", low=0)

    active_cells = State(dict[str, list[str]]())  # by array id

    def check(self) -> None:
        if "{index}" not in self.format:
            raise InputError(f"format must contain {{index}}, got {self.format!r}; add it to make ids unique")

    def configure(self) -> None:
        self._names: dict[tuple[str, tuple[int, ...]], Sequence[str]] = {}

    def run(self) -> None:
        released: dict[str, float] = {}
        events: dict[str, float] = {}
        for id, level in self.in_.frame.items():
            previous = self.active_cells.pop(id, None)
            released.update(dict.fromkeys(previous or (), 0.0))
            if is_array(level):
                cells = self._extract_cells(id, level)
                self.active_cells[id] = list(cells)
                events.update(cells)
            elif level or previous is None:
                events[id] = level
        self.out.send(released | events)

    def _extract_cells(self, id: str, array: Any) -> dict[str, float]:
        names, flat = self._get_cell_ids(id, array.shape), array.ravel().astype(float, copy=False)
        indices = (abs(flat) > self.floor).nonzero()[0]
        return dict(zip(map(names.__getitem__, indices.tolist()), flat[indices].tolist(), strict=True))

    def _get_cell_ids(self, id: str, shape: tuple[int, ...]) -> Sequence[str]:
        if (id, shape) not in self._names:
            if (size := math.prod(shape)) > MAX_CELL_COUNT:
                raise InputError(f"{id} has over {MAX_CELL_COUNT:,} cells; keep it as an array")
            if self.ids and len(self.ids) != size:
                raise InputError(f"{id} has {size:,} cells but ids has {len(self.ids):,}; make them agree")
            if len(self._names) * size > MAX_CELL_COUNT:
                self._names.clear()
            indices = map("_".join, product(*(map(str, range(length)) for length in shape)))
            names = (self.format.replace("{index}", index).replace("{id}", id) for index in indices)
            self._names[id, shape] = self.ids or list(names)
        return self._names[id, shape]

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        return [Cause("in", array) for array, cells in self.active_cells.items() if id in cells] or None
