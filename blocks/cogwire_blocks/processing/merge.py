import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import (
    Block,
    Cause,
    Flag,
    Numbers,
    SignalInput,
    SignalOutput,
    State,
    Text,
    Texts,
    as_level,
    is_array,
)
from cogwire_blocks._array_ids import MAX_ARRAY_CELLS, parse_flat_index, validate_shape


class Merge(Block):
    """Packs signals into one array, and sends it whenever one of them changes.

    List the `ids` in the order of their cells. With only a `shape`, an id's last numbers are its indices, as
    in `grid_2_3`, which inverts `split`. With neither, each new id takes the next cell.
    """

    icon = "call-merge"

    in_ = SignalInput("The numbers to pack.", levels=True)
    out = SignalOutput("The array.")

    ids = Texts((), "The ids, in the order of their cells. Others are ignored.", restart=True)
    shape = Numbers([], "The array's sizes, such as [8, 8].", 1, MAX_ARRAY_CELLS, restart=True)
    id = Text("array", "The id of the array.")
    release = Flag(False, "When every cell is 0, send a release instead of an array of zeros.")

    indices = State(dict[str, int]())
    cells = State[Any](None)

    def check(self) -> None:
        size = math.prod(validate_shape(self.shape))
        if self.ids and self.shape and len(self.ids) != size:
            raise InputError(f"shape has {size:,} cells but ids has {len(self.ids):,}; make them agree")
        if duplicates := [id for id, count in Counter(self.ids).items() if count > 1]:
            raise InputError(f"ids lists {duplicates[0]!r} twice; list each id once")

    def begin(self) -> None:
        import numpy as np

        self._shape = validate_shape(self.shape)
        self.indices = {id: index for index, id in enumerate(self.ids)}
        self.cells = np.zeros(math.prod(self._shape) if self._shape else len(self.ids))

    def run(self) -> None:
        changes = {self._assign_index(id): level for id, level in self.in_.frame.items()}
        changes.pop(None, None)  # ids that have no cell
        if not changes:
            return
        if any(map(is_array, changes.values())):
            id = next(id for id, level in self.in_.frame.items() if is_array(level))
            raise InputError(f"{id!r} is an array, but merge packs numbers; put a split block before it")
        cells = self.cells.copy()
        if len(self.indices) > len(cells) and not self._shape:
            cells.resize(len(self.indices), refcheck=False)
        cells[list(changes)] = list(changes.values())
        self.cells = as_level(cells)
        is_released = self.release and not cells.any()
        self.out.hold({} if is_released else {self.id: cells.reshape(self._shape or -1)})

    def _assign_index(self, id: str) -> int | None:
        if id in self.indices or self.ids:
            return self.indices.get(id)
        index = parse_flat_index(id, self._shape) if self._shape else len(self.indices)
        if index is not None and len(self.indices) < max(2 * len(self.cells), index + 1):
            self.indices[id] = index
        return index

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        return [Cause("in", source) for source in self.in_.levels if source in self.indices] or None
