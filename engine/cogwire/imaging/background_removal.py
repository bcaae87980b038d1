"""Separates a shape from a plain background that has tint, shading and noise."""

import numpy as np
from numpy.typing import NDArray

from cogwire.imaging.grayscale import Pixels, get_border

SAMPLES_PER_SIDE = 48  # of the grid that the surface is fitted to; trades accuracy for speed
POLYNOMIAL_DEGREE = 3  # of the surface that models the shading
MIN_BACKGROUND_BORDER_FRACTION = 0.75  # with less background at its border, an image has no plain one
MAX_BACKGROUND_RESIDUAL = 0.25  # as a fraction of the largest residual


def normalize_polarity(gray: Pixels, foreground: str) -> Pixels:
    """Invert `gray` if its foreground is dark. `foreground` is auto, light or dark."""
    mean = gray.mean() if np.ptp(gray) else 127.5  # a blank white page has no foreground
    is_dark = foreground == "dark" or (foreground == "auto" and np.median(get_border(gray)) > mean)
    return 255 - gray if is_dark else gray


def remove_background(gray: Pixels, foreground: str) -> Pixels:
    """Return the foreground from 0 to 255 on a background of 0.

    An image whose background is already 0, or is not plain, only has its polarity normalized.
    """
    normalized = normalize_polarity(gray, foreground)
    if min(gray.shape) < 8 or np.quantile(get_border(normalized), 0.9, method="lower") <= 2:
        return normalized
    residuals, background = _compute_residuals(gray)
    if foreground == "dark" or (foreground == "auto" and (residuals * residuals * residuals).sum() < 0):
        residuals = -residuals
    noise, peak = 1.5 * np.median(abs(residuals[background])), residuals.max()
    if get_border(background).mean() < MIN_BACKGROUND_BORDER_FRACTION or not peak > max(10 * noise, 8):
        return normalized
    floor = max(4 * noise, peak / 10)
    return np.asarray(np.rint(np.maximum(residuals - floor, 0) * (255 / (peak - floor))), np.uint8)


def _compute_residuals(gray: Pixels) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the residuals from a polynomial fitted to the background, and the background mask."""
    row_basis, column_basis = (
        np.vander(np.linspace(-1, 1, side), POLYNOMIAL_DEGREE + 1, True).astype(np.float32)
        for side in gray.shape
    )
    rows, columns = (np.s_[:: -(-side // SAMPLES_PER_SIDE)] for side in gray.shape)
    terms = np.einsum("yi,xj->yxij", row_basis[rows], column_basis[columns])
    degrees = np.add.outer(*[np.arange(POLYNOMIAL_DEGREE + 1)] * 2)
    residuals = gray - np.median(get_border(gray)).astype(np.float32)
    for degree in range(1, POLYNOMIAL_DEGREE + 1):  # each fit refines the background mask
        background = _mask_background(residuals)[rows, columns]
        weights = np.zeros(degrees.shape, np.float32)
        used = degrees <= degree
        samples = gray[rows, columns][background]
        weights[used] = np.linalg.lstsq(terms[background][:, used], samples, rcond=None)[0]
        residuals = gray - row_basis @ weights @ column_basis.T
    return residuals, _mask_background(residuals)


def _mask_background(residuals: NDArray[np.float32]) -> NDArray[np.bool_]:
    magnitudes = abs(residuals)
    return np.asarray(magnitudes <= max(MAX_BACKGROUND_RESIDUAL * magnitudes.max(), magnitudes.min()))
