"""The spatial buffer: converts the cells of feature maps to the events of a batch."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

import numpy as np

from cogwire.errors import InputError
from cogwire.imaging.feature_maps import max_pool_maps
from cogwire.nars.perception import patch_encoding as encoding
from cogwire.nars.perception.batch import Array
from cogwire.nars.perception.patch_encoding import MAX_MAP_COUNT, MAX_PATCH_SIDE, MAX_SIDE_LENGTH, ROW_SHIFT

MAX_CELL_COUNT = 1 << 20  # bounds the memory of the cached keys


@dataclass(frozen=True)
class PatchSampler:
    """The fields are the parameters of the `spatial_buffer` block."""

    confidence: float = 0.9  # of a cell at full strength, in the centre
    threshold: float = 0.5  # a cell is active above this strength
    graded: bool = False  # scale a cell's confidence by its strength
    focus: float = 0.0  # confidence and priority fall as exp(-focus² r²); r is 1 at the middle of each side
    pool: int = 1  # a cell is the disjunction of a square of pixels with this side
    radius: int = 0  # a patch is the conjunction of the active cells within this distance of its centre
    draws: int = 0  # the number of centres sampled by priority; 0 takes every active cell
    sensor: int = 1

    def sample_patches(self, maps: Array, random: Random) -> tuple[Array, Array]:
        """Return the keys and the confidences of the distinct patches of an image or a stack of maps."""
        maps = max_pool_maps(maps, self.pool)
        keys, focus = _compute_cell_keys(maps.shape, self.sensor, self.pool, self.focus)
        strength = maps.ravel()
        centres = active = (strength > self.threshold).nonzero()[0]
        strength = np.minimum(strength.take(active), 1)
        confidence = strength * self.confidence if self.graded else np.full_like(strength, self.confidence)
        if self.focus:
            confidence *= focus.take(active)
        if 0 < self.draws < len(active):
            # The smallest exponential variates over priority are a weighted sample without replacement.
            variates = np.random.default_rng(random.getrandbits(64)).exponential(size=len(active))
            order = np.argsort(variates / (strength * focus.take(active)), kind="stable")
            centres = active[order[: self.draws]]
        if self.radius:
            return self._build_conjunctions(maps.shape, keys, active, confidence, centres)
        if centres is not active:
            confidence = confidence[active.searchsorted(centres)]
        return keys.take(centres), confidence

    def _build_conjunctions(
        self, shape: tuple[int, ...], keys: Array, active: Array, confidence: Array, centres: Array
    ) -> tuple[Array, Array]:
        radius, offsets = self.radius, np.arange(2 * self.radius + 1)
        cells = np.zeros(shape, np.float32).reshape(-1, *shape[-2:])
        cells.flat[active] = np.maximum(confidence, np.finfo(np.float32).tiny)
        padded = np.zeros((len(cells), shape[-2] + 2 * radius, shape[-1] + 2 * radius), np.float32)
        padded[:, radius:-radius, radius:-radius] = cells
        maps, rows, columns = (axis[:, None, None] for axis in np.unravel_index(centres, cells.shape))
        windows = padded[maps, rows + offsets[:, None], columns + offsets]
        mask = windows > 0
        geometric_mean = np.exp(np.log(np.where(mask, windows, 1)).sum(axis=(1, 2)) / mask.sum(axis=(1, 2)))
        # Align each patch at its corner, so that the same cells give the same key from any window.
        top, left = mask.any(axis=2).argmax(axis=1), mask.any(axis=1).argmax(axis=1)
        bits = (mask << offsets[:, None] * MAX_PATCH_SIDE + offsets).sum(axis=(1, 2))
        corners = keys.take(centres) + (top - radius << ROW_SHIFT) + (left - radius)
        keys = corners | (bits >> top * MAX_PATCH_SIDE + left) - 1 << encoding.CELLS_SHIFT
        distinct = np.sort(np.unique(keys, return_index=True)[1])
        return keys[distinct], geometric_mean[distinct].astype(np.float32)


@lru_cache(maxsize=8)
def _compute_cell_keys(shape: tuple[int, ...], sensor: int, pool: int, focus: float) -> tuple[Array, Array]:
    """Return each cell's key and its focus weight."""
    *stack, rows, columns = shape
    if max(rows, columns) > MAX_SIDE_LENGTH or sum(stack) > MAX_MAP_COUNT or np.prod(shape) > MAX_CELL_COUNT:
        limits = f"{MAX_MAP_COUNT} maps, {MAX_SIDE_LENGTH:,} cells a side and {MAX_CELL_COUNT:,} in all"
        raise InputError(f"a buffer holds at most {limits}, got the shape {shape}; pool the image first")
    maps, y, x = np.indices((sum(stack) or 1, rows, columns), np.int64).reshape(3, -1)
    squared_radius = ((2 * y + 1) / rows - 1) ** 2 + ((2 * x + 1) / columns - 1) ** 2
    weights = np.maximum(np.exp(-(focus**2) * squared_radius), 1e-12).astype(np.float32)
    positions = maps + len(stack) << encoding.MAP_SHIFT | y << ROW_SHIFT | x
    return encoding.encode_sensor(sensor, pool) | positions, weights
