"""Conversion of deep and transparent images to opaque 8-bit grayscale."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

MAX_SENSOR_VALUE = (1 << 14) - 1  # cameras and scanners store up to 14 bits in 16-bit samples
MIN_SAMPLE_RANGE = 1 << 12  # a narrower range leaves under 16 gray levels in the high byte
MIN_CONTRAST = 24  # gray levels between a foreground pixel and its background
MIN_FOREGROUND_FRACTION = 0.002  # of the pixels; fewer are noise
MIN_COVERAGE = 0.85  # of a rectangle or a border, for it to count as filled


def reduce_bit_depth(samples: NDArray[Any]) -> Pixels:
    """Convert 16-bit samples to 8 bits. Samples that use a small part of the range are stretched."""
    low, high = int(samples.min()), int(samples.max())
    if low < high and (high <= MAX_SENSOR_VALUE or high - low < MIN_SAMPLE_RANGE):
        return np.asarray(np.rint((samples - low) * np.float32(255 / (high - low))), np.uint8)
    return np.asarray(samples >> 8, np.uint8)


def is_alpha_mask(gray: Pixels, alpha: Pixels) -> bool:
    """Return whether the image is one color on a transparent background, so that `alpha` is its shape."""
    opaque = _find_opaque(alpha)
    return not alpha.any() or not (_covers_border(opaque) or _has_contrast(gray[opaque]))


def composite_image(gray: Pixels, alpha: Pixels) -> Pixels:
    """Blend the image onto its own background or, if it has none, onto white or black."""
    weight = alpha * np.float32(1 / 255)
    background = _estimate_background(gray, _find_opaque(alpha))
    return np.asarray(np.rint(gray * weight + background * (1 - weight)), np.uint8)


def _estimate_background(gray: Pixels, opaque: NDArray[np.bool_]) -> float:
    if not _has_contrast(gray[opaque]):  # a stencil, or a blank page
        return 255 if (level := float(np.median(gray[opaque]))) < 128 else level
    bounding_area = np.prod([np.ptp(np.flatnonzero(opaque.any(axis))) + 1 for axis in (0, 1)])
    if _covers_border(opaque) or opaque.sum() >= MIN_COVERAGE * bounding_area:
        return float(np.median(gray[opaque]))
    padded = np.pad(opaque, 1)
    interior = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    outline = gray[opaque & ~interior]
    if (level := float(np.median(outline))) < 128:
        return 255
    # A light, uniform outline around other content is a page that is rotated or not rectangular.
    return level if _compute_foreground_fraction(outline) < 0.05 else 0


def _find_opaque(alpha: Pixels) -> NDArray[np.bool_]:
    """Antialiased edges are excluded: their color is often blended with a matte."""
    return np.asarray(alpha >= 0.9 * alpha.max())


def _covers_border(mask: NDArray[np.bool_]) -> bool:
    return bool(get_border(mask).mean() >= MIN_COVERAGE)


def _compute_foreground_fraction(levels: Pixels) -> float:
    return float((abs(levels.astype(np.int16) - int(np.median(levels))) >= MIN_CONTRAST).mean())


def _has_contrast(levels: Pixels) -> bool:
    return _compute_foreground_fraction(levels) >= MIN_FOREGROUND_FRACTION


def get_border(image: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
