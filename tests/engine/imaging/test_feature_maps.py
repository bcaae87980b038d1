"""Deskewing, edge maps and pooling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cogwire.imaging.feature_maps import compute_edge_maps, deskew_image, normalize_contrast, pool_maps


def create_blob(side, top, left, height, width, slant=0.0):
    y, x = np.indices((side, side))
    return np.exp(-(((y - top) / height) ** 2) - ((x - left - slant * (y - top)) / width) ** 2).astype("f4")


@pytest.mark.parametrize(
    "other",
    [
        create_blob(40, 25, 14, 6, 3),
        create_blob(40, 20, 20, 6, 3, 0.7),
        create_blob(400, 200, 220, 60, 30, -0.4),
    ],
)
def test_deskew_normalizes_position_slant_and_size(other):
    assert np.abs(deskew_image(other, 20) - deskew_image(create_blob(28, 14, 14, 5, 2.5), 20)).max() < 0.07


def test_deskew_keeps_slant_when_upright_is_zero():
    left, right = (deskew_image(create_blob(40, 20, 20, 6, 2, slant), 20, upright=0) for slant in (-0.8, 0.8))
    assert np.abs(left - right).max() > 0.5
    assert left == pytest.approx(right[:, ::-1], abs=0.01)


@given(arrays("f4", st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.floats(0, 1, width=32)))
def test_feature_maps_stay_in_unit_range(image):
    result = normalize_contrast(
        pool_maps(compute_edge_maps(deskew_image(image, 8), 8), 4, 0.6),
        0.5,
    )
    assert result.shape == (8, 4, 4)
    assert 0 <= result.min() <= result.max() <= 1.0001


@pytest.mark.parametrize("direction", range(8))
def test_edge_map_responds_to_its_direction(direction):
    (y, x), angle = np.indices((9, 9)), direction * np.pi / 4
    responses = compute_edge_maps(((x * np.cos(angle) + y * np.sin(angle)) / 2).astype("f4"), 8)[:, 4, 4]
    assert responses == pytest.approx(np.eye(8)[direction], abs=1e-4)


def test_pooling_preserves_position():
    assert pool_maps(create_blob(20, 2, 17, 1, 1), 4, 0.5).argmax() == 3
