"""Encodes the term of a patch as one integer key, and decodes it.

From the lowest bit, a key holds the column and the row of the patch's corner, the map, the side of the square
that a cell pools, the sensor, and a bit mask of the active cells. Any other term has a negative key.
"""

import re
from functools import lru_cache
from hashlib import blake2b
from itertools import product
from typing import Any, NamedTuple

from cogwire.nars.narsese.terms import Term, atom, compound, get_components, statement

ROW_SHIFT, MAP_SHIFT, POOL_SHIFT, SENSOR_SHIFT, CELLS_SHIFT = 10, 20, 28, 31, 36
MAX_SIDE_LENGTH, MAX_MAP_COUNT, MAX_POOL_SIDE, MAX_SENSOR_COUNT = 1024, 255, 8, 32  # what the fields hold
MAX_PATCH_SIDE = 5

_PIXEL_PATTERN = re.compile(r"<\{eye(\d{1,2})_(\d{1,4})_(\d{1,4})\} --> \[(?:bright|map(\d{1,3}))\]>")


class Patch(NamedTuple):
    """Cells of one map that are active together. Map 0 is a single image; those of a stack count from 1."""

    sensor: int
    map: int
    pool: int
    cells: tuple[tuple[int, int], ...]

    @classmethod
    def from_key(cls, key: int) -> "Patch":
        mask, (top, left) = (key >> CELLS_SHIFT) + 1, decode_corners(key)
        offsets = (divmod(bit, MAX_PATCH_SIDE) for bit in range(MAX_PATCH_SIDE**2) if mask >> bit & 1)
        cells = tuple((top + row, left + column) for row, column in offsets)
        sensor, pool = key >> SENSOR_SHIFT & MAX_SENSOR_COUNT - 1, key >> POOL_SHIFT & MAX_POOL_SIDE - 1
        return cls(sensor + 1, key >> MAP_SHIFT & MAX_MAP_COUNT, pool + 1, cells)

    @property
    def key(self) -> int:
        top, left = map(min, zip(*self.cells, strict=True))
        mask = sum(1 << (row - top) * MAX_PATCH_SIDE + column - left for row, column in self.cells)
        position = self.map << MAP_SHIFT | top << ROW_SHIFT | left
        return int(mask - 1 << CELLS_SHIFT | encode_sensor(self.sensor, self.pool) | position)


def encode_sensor(sensor: int, pool: int) -> int:
    """Return the bits that all keys of one buffer share."""
    return sensor - 1 << SENSOR_SHIFT | pool - 1 << POOL_SHIFT


def decode_corners(keys: Any) -> tuple[Any, Any]:
    """Return the top row and the left column of one key, or of an array of keys."""
    return keys >> ROW_SHIFT & MAX_SIDE_LENGTH - 1, keys & MAX_SIDE_LENGTH - 1


@lru_cache(maxsize=8192)
def decode_key(key: int) -> Term:
    """Return a conjunction of cells, each a disjunction of the pixels that it pools."""
    sensor, map_index, side, cells = Patch.from_key(key)
    quality, disjunctions = compound("[", [atom(f"map{map_index}" if map_index else "bright")]), []
    for row, column in cells:
        pixels = product(range(row * side, (row + 1) * side), range(column * side, (column + 1) * side))
        subjects = (compound("{", [atom(f"eye{sensor}_{y}_{x}")]) for y, x in pixels)
        disjunctions.append(compound("||", [statement(subject, "-->", quality) for subject in subjects]))
    return compound("&&", disjunctions)


@lru_cache(maxsize=8192)
def encode_term(term: Term) -> int:
    if (patch := _parse_patch(term)) and decode_key(patch.key) is term:
        return patch.key
    return -1 - int.from_bytes(blake2b(term.text.encode(errors="surrogatepass"), digest_size=7).digest())


def _parse_patch(term: Term) -> Patch | None:
    """Return the only patch that `term` can be, judging by the first pixel of each cell."""
    conjuncts = get_components(term, "&&")
    side = round(len(get_components(conjuncts[0], "||")) ** 0.5)
    pixels = [_PIXEL_PATTERN.fullmatch(get_components(cell, "||")[0].text) for cell in conjuncts]
    cells = tuple((int(pixel[2]) // side, int(pixel[3]) // side) for pixel in pixels if pixel)
    if not pixels[0] or not int(pixels[0][1]) or len(cells) > MAX_PATCH_SIDE**2:
        return None
    if any(max(axis) - min(axis) >= MAX_PATCH_SIDE for axis in zip(*cells, strict=True)):
        return None
    return Patch(int(pixels[0][1]), int(pixels[0][4] or 0), side, cells)
