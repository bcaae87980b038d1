"""The IDX format of MNIST, gzipped or not."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogwire.errors import InputError, attach_location
from cogwire.imaging import image_dataset
from cogwire.imaging.image_dataset import MAX_IMAGE_COUNT, MAX_PIXEL_COUNT, MAX_SIDE_PIXELS, ImageDataset
from cogwire.io.text_files import open_binary

CHUNK_BYTES = 1 << 22  # data is read in chunks, so that a false header allocates no memory
_DTYPES_BY_CODE = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_CONTENT_NAMES = {1: "labels", 3: "images"}  # by dimension count


def is_idx(path: Path) -> bool:
    with open_binary(path) as file:
        return file.read(2) == b"\0\0"


def find_labels_file(images_path: Path) -> Path | None:
    """Return the sibling file that is named like `images_path`. A link elsewhere would need consent."""
    name = images_path.name.replace("images", "labels").replace("idx3", "idx1").removesuffix(".gz")
    if name != images_path.name.removesuffix(".gz"):
        for path in images_path.with_name(name), images_path.with_name(f"{name}.gz"):
            if path.is_file() and path.resolve().parent == images_path.parent:
                return path
    return None


def read_idx(images_path: Path, labels_path: Path | None) -> ImageDataset:
    """Return the labelled images. `labels_path` defaults to the result of `find_labels_file`."""
    with attach_location(images_path):
        pixels = _read_array(images_path, dimension_count=3)
        if pixels.dtype != np.uint8 or pixels.max() == 1:
            low, high = pixels.min(), pixels.max()
            if not 0 <= low <= high <= 255:
                raise InputError(f"pixels range from {low:g} to {high:g}; scale them to [0, 255] or [0, 1]")
            pixels = image_dataset.convert_to_bytes(np.array_split(pixels, min(len(pixels), 64)))
        if not (labels_path := labels_path or find_labels_file(images_path)):
            raise InputError("there is no file of labels beside these images; set labels to its path")
    with attach_location(labels_path):
        labels = _read_array(labels_path, dimension_count=1)
        if len(labels) != len(pixels):
            counts = f"it has {len(labels):,} labels, but {images_path.name} has {len(pixels):,} images"
            raise InputError(f"{counts}; set path and labels to matching files")
        if not np.isfinite(labels).all():
            raise InputError("a label is NaN or infinite; give each image a finite number")
    return ImageDataset(pixels, [f"{label:.15g}" for label in labels.tolist()])


def _read_array(path: Path, dimension_count: int) -> NDArray[Any]:
    expected = _CONTENT_NAMES[dimension_count]
    with open_binary(path) as file:
        header = file.read(4 + 4 * dimension_count)
        if header[:2] != b"\0\0" or len(header) < 4 or header[2] not in _DTYPES_BY_CODE:
            raise InputError(f"this is not an IDX file of {expected}; check the path")
        if header[3] != dimension_count:
            actual = _CONTENT_NAMES.get(header[3], f"an array of {header[3]} dimensions")
            raise InputError(f"it holds {actual}, not {expected}; path takes 3 dimensions, and labels 1")
        if len(header) < 4 + 4 * dimension_count:
            raise InputError("the IDX header is truncated; download the file again")
        shape, dtype = struct.unpack(f">{dimension_count}I", header[4:]), np.dtype(_DTYPES_BY_CODE[header[2]])
        if not (size := math.prod(shape) * dtype.itemsize):
            raise InputError(f"the file holds no {expected}; choose another file")
        claim = f"its header claims {' × '.join(f'{side:,}' for side in shape)} values"
        if size > MAX_PIXEL_COUNT or shape[0] > MAX_IMAGE_COUNT or max((0, *shape[1:])) > MAX_SIDE_PIXELS:
            limits = f"{MAX_IMAGE_COUNT:,} images, {MAX_SIDE_PIXELS:,} pixels a side or {MAX_PIXEL_COUNT:,}"
            raise InputError(f"{claim}, which is over {limits} bytes; download it again or split it")
        data = bytearray()
        while chunk := file.read(min(size + 1 - len(data), CHUNK_BYTES)):
            data += chunk
    if len(data) != size:
        actual = f"is truncated after {len(data) // dtype.itemsize:,}" if len(data) < size else "has more"
        raise InputError(f"{claim}, but it {actual}; download it again")
    return np.frombuffer(data, dtype).reshape(shape)
