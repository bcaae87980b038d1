"""Labelled images and stratified sampling."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import zip_longest
from random import Random
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cogwire.errors import InputError, format_unknown
from cogwire.io.natural_sort import get_natural_sort_key

MAX_PIXEL_COUNT = 1 << 30  # a dataset is held in memory, at a byte per pixel
MAX_IMAGE_COUNT = 1 << 21
MAX_SIDE_PIXELS = 4096
MAX_COPIED_FRACTION = 0.1  # a snapshot stores a smaller subset alone, so that the history stays small


@dataclass(frozen=True, eq=False)
class ImageDataset:
    """8-bit grayscale images of one size. A label may be empty."""

    TYPE_TAG = "Pictures"

    pixels: NDArray[np.uint8]
    labels: Sequence[str]
    rows: NDArray[np.intp] | None = None  # of a subset, which shares `pixels`: the row of each image

    @property
    def text(self) -> str:
        return "pictures"

    def fields(self) -> dict[str, float]:
        return {"count": len(self.labels)}

    def to_plain(self) -> Any:
        if self.rows is not None and len(self.rows) < MAX_COPIED_FRACTION * len(self.pixels):
            return [self.pixels[self.rows], list(self.labels)]
        return [self.pixels, list(self.labels), self.rows]

    @classmethod
    def from_plain(cls, data: Any) -> Self:
        return cls(*data)

    def get_image(self, index: int) -> NDArray[np.uint8]:
        return np.asarray(self.pixels[index if self.rows is None else self.rows[index]])

    def select_subset(self, indices: Sequence[int]) -> "ImageDataset":
        """Return the images at `indices`, without copying their pixels."""
        pixels = self.pixels.view()
        pixels.flags.writeable = False  # snapshots share a read-only array
        rows = np.array(indices, np.intp)
        labels = [self.labels[index] for index in indices]
        return ImageDataset(pixels, labels, rows if self.rows is None else self.rows[rows])

    def _hash_image(self, index: int) -> bytes:
        return blake2b(self.get_image(index).tobytes(), digest_size=16).digest()

    def find_indices(self, classes: Sequence[str]) -> list[int]:
        """Return the indices of the images whose label is in `classes`, or all if it is empty."""
        labels = dict.fromkeys(self.labels)
        for name in classes:
            if name not in labels:
                raise InputError(format_unknown("class", name, sorted(labels, key=get_natural_sort_key)))
        selected = dict.fromkeys(classes) or labels
        return [index for index, label in enumerate(self.labels) if label in selected]

    def exclude_images(self, others: "ImageDataset", indices: Sequence[int]) -> list[int]:
        """Return the `indices` whose image is not in `others`."""
        digests = {others._hash_image(index) for index in range(len(others.labels))}
        return [index for index in indices if self._hash_image(index) not in digests]

    def sample_stratified(self, indices: Sequence[int], count: int, random: Random) -> list[int]:
        """Return up to `count` of `indices`, balanced across classes, in random order."""
        classes: dict[str, list[int]] = {}
        for index in random.sample(indices, len(indices)):
            classes.setdefault(self.labels[index], []).append(index)
        interleaved = [index for row in zip_longest(*classes.values()) for index in row if index is not None]
        return random.sample(interleaved[:count], min(count, len(interleaved)))

    def sort_by_stage(self, indices: Sequence[int], stages: int) -> list[int]:
        """Sort `indices` stably into `stages` groups of classes, in the natural order of the labels."""
        classes = sorted({self.labels[index] for index in indices}, key=get_natural_sort_key)
        stage = {label: rank * stages // len(classes) for rank, label in enumerate(classes)}
        return sorted(indices, key=lambda index: stage[self.labels[index]])


def convert_to_bytes(parts: Sequence[NDArray[Any]]) -> NDArray[np.uint8]:
    """Concatenate `parts` as bytes. Their range is [0, 255] or, if no value exceeds 1, [0, 1]."""
    scale = 255 if max(part.max() for part in parts) <= 1 else 1
    return np.concatenate([np.rint(part * np.float32(scale)).astype(np.uint8) for part in parts])
