"""Denoising and stereo."""

import numpy as np
import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import denoise, stereo
from tests.support.sample_images import flip_pixels

SQUARE_IMAGE = np.pad(np.ones((16, 16)), 8)


@pytest.mark.parametrize("seed", range(5))
def test_denoise_error_rate_is_under_three_percent(seed):
    field = denoise(flip_pixels(SQUARE_IMAGE, seed), reliability=0.9, agreement=3)
    assert (field.labels != SQUARE_IMAGE).mean() < 0.03
    assert field.beliefs.converged and not field.beliefs.exact


def test_denoise_preserves_thin_line_only_with_contrast():
    noisy = flip_pixels(SQUARE_IMAGE, 0)
    assert denoise(noisy, contrast=1e-12).mean == approx(denoise(noisy).mean, abs=1e-6)
    line = np.zeros((15, 15))
    line[7] = 1
    assert not denoise(line, agreement=6).labels.any()
    assert (denoise(line, agreement=6, contrast=3).labels == line).all()


def test_denoise_is_exact_on_small_image_and_preserves_grey_levels():
    image = np.array([[0.9, 0.2]])
    first, second = (np.array([1 - on, on]) for on in 0.1 + 0.8 * image[0])
    joint = np.outer(first, second) * [[3, 1], [1, 3]]
    field = denoise(image)
    assert field.beliefs.exact and field.mean[0, 0] == approx(joint[1].sum() / joint.sum())
    bands = np.repeat([0, 0.5, 1], 5) * np.ones((12, 1))
    noisy = bands.copy()
    noisy[3, 2] = 1
    assert (denoise(noisy, levels=3).labels == bands * 2).all()


@pytest.mark.parametrize("shuffled", [False, True])
def test_stereo_recovers_constant_disparity(shuffled):
    values = np.linspace(0, 1, 32 * 34)
    scene = (np.random.default_rng(0).permutation(values) if shuffled else values).reshape(32, 34)
    assert (stereo(scene[:, :32], scene[:, 2:]).labels[:, 2:] == 2).all()


def test_denoise_passes_messages_between_causes_and_pixels():
    causes = {"square": (0.9, [[0.9]]), "other": (0.1, [[0.1]])}
    assert denoise([[np.nan]], causes=causes).mean[0, 0] == approx(0.82)
    assert denoise([[1]], reliability=1, causes=causes).causes["square"] == approx(0.988, abs=5e-4)


def test_field_rejects_invalid_images():
    for image, message in ([1, 0], "rows and columns"), ([[255, 0]], "from 0 to 1"):
        with pytest.raises(InputError, match=message):
            denoise(image)
    with pytest.raises(InputError, match="smaller image"):
        stereo(np.zeros((1024, 1024)), np.zeros((1024, 1024)), disparities=200)
