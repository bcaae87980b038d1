"""The patches that a spatial buffer samples from feature maps."""

from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cogwire.nars.perception.patch_encoding import Patch, decode_key
from cogwire.nars.perception.patch_sampler import PatchSampler


@given(arrays("f4", (2, 6, 7), elements=st.sampled_from([0, 0, 0.625, 1])), st.integers(0, 2))
def test_patch_contains_active_cells_within_radius(stack, radius):
    keys, confidence = PatchSampler(graded=True, radius=radius).sample_patches(stack, Random(0))
    expected, active = {}, np.argwhere(stack > 0.5).tolist()
    for layer, y, x in active:
        cells = tuple((b, c) for a, b, c in active if a == layer and max(abs(b - y), abs(c - x)) <= radius)
        product = np.prod([0.9 * stack[layer][cell] for cell in cells], dtype=float)
        expected[Patch(1, layer + 1, 1, cells)] = product ** (1 / len(cells))
    assert len(keys) == len(expected)
    assert dict(zip(map(Patch.from_key, keys.tolist()), confidence, strict=True)) == pytest.approx(
        expected, 1e-5
    )


def test_pooled_cell_decodes_to_disjunction():
    image = np.zeros((3, 4), "f4")
    image[0, 3] = 1
    (key,), _ = PatchSampler(pool=2).sample_patches(image, Random(0))
    pixels = (f"<{{eye1_{y}_{x}}} --> [bright]>" for y in (0, 1) for x in (2, 3))
    assert decode_key(int(key)).text == f"(||,{','.join(pixels)})"


def test_focus_scales_confidence_and_sampling_priority():
    image, random = np.array([[1, 1, 0.6]], "f4"), Random(0)
    priorities = np.exp(-np.array([4 / 9, 0, 4 / 9]))
    assert PatchSampler(focus=1).sample_patches(image, random)[1] == pytest.approx(0.9 * priorities)
    samples = [PatchSampler(focus=1, draws=1).sample_patches(image, random)[0][0] for _ in range(2000)]
    priorities *= image[0]
    assert np.bincount(samples) / 2000 == pytest.approx(priorities / priorities.sum(), abs=0.03)
