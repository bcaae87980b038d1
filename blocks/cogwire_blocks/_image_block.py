"""The base class of blocks that transform images."""

from typing import Any, ClassVar

import numpy as np

from cogwire.errors import InputError
from cogwire.imaging.feature_maps import Array
from cogwire.nars import MAX_SIDE_LENGTH
from cogwire.runtime import Block, Grid, Query, SignalInput, SignalOutput, State, describe, view


class ImageBlock(Block):
    """Transforms each input array. Scalar levels, including releases, pass unchanged."""

    accepts_stacks: ClassVar[bool] = False

    in_ = SignalInput("Images, as arrays.")
    out = SignalOutput("The transformed arrays.")

    latest = State[Any](None)

    def transform_image(self, image: Array) -> Array:
        raise NotImplementedError

    def run(self) -> None:
        frame = dict(self.in_.frame)
        for id, level in frame.items():
            if isinstance(level, np.ndarray):
                frame[id] = self.latest = self.transform_image(validate_image(level, self.accepts_stacks))
                self.latest.setflags(write=False)
        self.out.send(frame)

    @view("Result", Grid)
    def draw_result(self, query: Query) -> Grid:
        return tile_maps(self.latest)


def validate_image(level: Array, accepts_stacks: bool) -> Array:
    shape = level.shape
    if not (2 <= len(shape) <= 2 + accepts_stacks and level.size and max(shape) <= MAX_SIDE_LENGTH):
        expected = "an image or a stack of maps" if accepts_stacks else "an image"
        raise InputError(f"got an {describe(level)}; send {expected}, up to {MAX_SIDE_LENGTH:,} cells a side")
    return level.astype(np.float32, copy=False)


def tile_maps(maps: Array | None) -> Grid:
    """Return an image, or the maps of a stack tiled in rows with a gap between them."""
    if maps is None:
        return Grid(np.zeros((0, 0)))
    if maps.ndim == 3:
        column_count = int(np.ceil(len(maps) ** 0.5))
        tiles = np.pad(maps, ((0, -len(maps) % column_count), (0, 1), (0, 1)))
        maps = np.block([list(row) for row in tiles.reshape(-1, column_count, *tiles.shape[1:])])
    return Grid(maps, high=float(maps.max()) or 1.0)
