"""PNG and JPEG files as grayscale arrays."""

import unicodedata
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from cogwire.errors import InputError, attach_location
from cogwire.imaging.background_removal import normalize_polarity, remove_background
from cogwire.imaging.grayscale import Pixels, composite_image, get_border, is_alpha_mask, reduce_bit_depth
from cogwire.imaging.image_dataset import MAX_PIXEL_COUNT, MAX_SIDE_PIXELS, ImageDataset
from cogwire.io.text_files import list_files_under

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
OVERSAMPLING_FACTOR = 4  # a large image is first reduced to this multiple of `size`, which is faster
# Pillow keeps only the high byte of a 16-bit PNG with several channels. These modes decode the low byte.
LOW_BYTE_RAW_MODES = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L", "LA;16B": "RGBA"}
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R 601, as in Pillow


def read_image_directory(directory: Path, read_file: Callable[[Path], Pixels]) -> ImageDataset:
    """Return the images under `directory`, each labelled with the name of its top-level subdirectory."""
    with attach_location(directory):
        if not directory.is_dir():
            raise InputError("there is no such directory; check path")
        files = [file for file in list_files_under(directory) if file.suffix.lower() in IMAGE_SUFFIXES]
        if not files:
            raise InputError("the directory has no PNG or JPEG files; put them in a subdirectory per class")
        first = read_file(files[0])
        if len(files) * first.size > MAX_PIXEL_COUNT:
            raise InputError(
                f"{len(files):,} images have over {MAX_PIXEL_COUNT:,} pixels; set a smaller size"
            )
    pixels = np.empty((len(files), *first.shape), np.uint8)
    for index, file in enumerate(files):
        image = read_file(file) if index else first
        if image.shape != first.shape:
            actual, expected = (f"{width} × {height}" for height, width in (image.shape, first.shape))
            reason = f"the image is {actual}, but {files[0].relative_to(directory)} is {expected}"
            raise InputError(f"{reason}; resize it, or set size to scale them all", file=file)
        pixels[index] = image
    labels = ("".join(file.relative_to(directory).parent.parts[:1]) for file in files)
    return ImageDataset(pixels, [unicodedata.normalize("NFC", label) for label in labels])


def read_image(path: Path, size: int, foreground: str, keep_background: bool) -> Pixels:
    """Return the image with its foreground as the high values, fitted into a square unless `size` is 0."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about corrupt EXIF data
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            gray, alpha = _decode_file(path, size)
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError("its header claims too many pixels; save it smaller", file=path) from error
    except (OSError, SyntaxError, ValueError, MemoryError) as error:  # a corrupt length may be huge
        raise InputError("this is not a valid PNG or JPEG image; replace or remove it", file=path) from error
    if alpha is not None and is_alpha_mask(gray, alpha):
        gray = alpha
    else:
        if alpha is not None:
            gray = composite_image(gray, alpha)
        if size and (factor := max(gray.shape) // (OVERSAMPLING_FACTOR * size)) > 1:
            gray = np.asarray(Image.fromarray(gray).reduce(factor))
        gray = (normalize_polarity if keep_background else remove_background)(gray, foreground)
    if size:
        background = int(np.median(get_border(gray)))
        return np.asarray(ImageOps.pad(Image.fromarray(gray), (size, size), color=background))
    return gray


def _decode_file(path: Path, size: int) -> tuple[Pixels, Pixels | None]:
    """Return the gray levels, and the alpha channel if there is one."""
    with Image.open(path, formats=("PNG", "JPEG")) as image:
        if size:
            image.draft("L", (OVERSAMPLING_FACTOR * size, OVERSAMPLING_FACTOR * size))
        elif max(image.size) > MAX_SIDE_PIXELS:
            raise InputError(f"{image.size} is over {MAX_SIDE_PIXELS:,} pixels a side; set size", file=path)
        raw_mode = image.tile[0][3] if image.tile else None
        _load_upright(image)
        gray, alpha = _split_channels(image)
        if image.format == "PNG" and raw_mode in LOW_BYTE_RAW_MODES:
            gray = reduce_bit_depth(_read_deep_luminance(path, image, str(raw_mode)))
        return gray, alpha


def _load_upright(image: Image.Image) -> None:
    image.load()
    with suppress(Exception):  # Pillow rotates the image, and may then fail on corrupt EXIF data
        ImageOps.exif_transpose(image, in_place=True)


def _split_channels(image: Image.Image) -> tuple[Pixels, Pixels | None]:
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
        samples, key = np.asarray(image), image.info.get("transparency")
        return reduce_bit_depth(samples), None if key is None else (samples != key) * np.uint8(255)
    if not image.has_transparency_data:
        return np.asarray(image.convert("L")), None
    image = image.convert("RGBA")
    return np.asarray(image.convert("L")), np.asarray(image.getchannel("A"))


def _read_deep_luminance(path: Path, high_bytes: Image.Image, raw_mode: str) -> Any:
    with Image.open(path, formats=("PNG",)) as image:
        image.tile = [tile._replace(args=LOW_BYTE_RAW_MODES[raw_mode]) for tile in image.tile]
        _load_upright(image)
        low_bytes = np.asarray(image)[..., [1, 1, 1] if raw_mode == "LA;16B" else [0, 1, 2]]
    samples = np.asarray(high_bytes)[..., :3].astype(np.uint16) << 8 | low_bytes
    return np.asarray(np.rint(samples @ LUMA_WEIGHTS), np.uint16)
