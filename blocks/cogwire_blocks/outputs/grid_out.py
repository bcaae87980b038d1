import math
from typing import Any

from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.runtime import (
    Block,
    File,
    Flag,
    Grid,
    Number,
    Numbers,
    Query,
    SignalInput,
    State,
    Text,
    is_array,
    is_on,
    view,
)
from cogwire_blocks._array_ids import MAX_ARRAY_CELLS, parse_flat_index, validate_shape


class GridOut(Block):
    """Displays the latest array as an image.

    The layers of an array with more than two dimensions are shown side by side. With a `shape`, it also
    displays numbers whose ids end in their row and column, as `split` produces them.

    With a `path`, the last image is written as a grayscale PNG when the run ends or is stopped: a pixel for
    each cell, with `low` black and `high` white.
    """

    category = "outputs"
    icon = "view-grid-outline"
    effects = True

    in_ = SignalInput("Arrays, or cells such as grid_2_3.", levels=True)

    id = Text("", "Only the array with this id.")
    shape = Numbers([], "Rows and columns, for a flat array or for cells.", 1, MAX_ARRAY_CELLS, restart=True)
    low = Number(0.0, "The level at the bottom of the colour scale.")
    high = Number(1.0, "The level at the top. If it equals low, the image sets the scale.")
    linger = Flag(True, "Keep showing a released image until the next one arrives.")
    path = File("A PNG file to write the last image to.", "write", "*.png")

    image = State[Any](None)

    _is_unsaved = False

    def check(self) -> None:
        if len(validate_shape(self.shape)) not in (0, 2):
            raise InputError(f"shape is {list(self.shape)}; give rows and columns, such as [8, 8]")
        if self.low > self.high:
            raise InputError(f"low ({self.low:g}) must not exceed high ({self.high:g}); swap them")
        if self.path and self.path.suffix.lower() != ".png":
            raise InputError(f"path must be a PNG file, got {self.path.name!r}; end the path in .png")

    def begin(self) -> None:
        self._shape = validate_shape(self.shape)

    def run(self) -> None:
        frame = self.in_.frame
        arrays = [level for id, level in frame.items() if is_array(level) and self.id in ("", id)]
        if arrays:
            self.image = arrays[-1]
        elif self._shape and not self.id and any(map(is_on, frame.values())):
            self.image = dict(self.in_.levels)  # the array is built only on demand
        if self.path:
            self.outside(self._mark_unsaved)  # so that a replay writes no file

    def _mark_unsaved(self) -> None:
        self._is_unsaved = True

    def finish(self) -> None:
        if self.path and self.image is None:  # an older file must be overwritten
            self.notify(f"no image arrived, so {self.path.name} is blank")
        self._save_image()

    def close(self) -> None:
        if self._is_unsaved:
            self._save_image()

    def _save_image(self) -> None:
        self._is_unsaved = False
        if not self.path:
            return
        import numpy as np
        from PIL import Image

        grid = self._build_grid(linger=True)
        offsets = np.clip(grid.values, grid.low, grid.high, dtype=float) - grid.low
        fractions = np.nan_to_num(offsets / (grid.high - grid.low))
        with write_atomically(self.path) as file:
            Image.fromarray(np.rint(fractions * 255).astype(np.uint8)).save(file, "PNG")

    def _build_array(self, linger: bool) -> Any:
        import numpy as np

        image, levels = self.image, self.in_.levels
        if not linger and not (self.id in levels if self.id else levels):
            image = None
        if image is None or isinstance(image, dict):
            cells = np.zeros(self._shape or (1, 1))
            for id, level in (image or {}).items():
                index = parse_flat_index(id, self._shape)
                if index is not None and not is_array(level) and (linger or id in levels):
                    cells.flat[index] = level
            return cells
        if self._shape and image.size == math.prod(self._shape):
            return image.reshape(self._shape)
        if image.ndim > 2 and image.size:
            return np.hstack(list(image.reshape(-1, *image.shape[-2:])))
        return np.atleast_2d(image) if image.size else np.zeros((1, 1))

    def _build_grid(self, linger: bool) -> Grid:
        import numpy as np

        array, low, high = self._build_array(linger), self.low, self.high
        if low == high and (finite := array[np.isfinite(array)]).size:
            low, high = float(finite.min()), float(finite.max())
        return Grid(array, low=low, high=high if high > low else low + 1)

    @view("Grid", Grid, shown=True)
    def draw_grid(self, query: Query) -> Grid:
        return self._build_grid(self.linger)
