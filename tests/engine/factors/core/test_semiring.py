"""The summary-product rule."""

import numpy as np
import pytest

from cogwire.factors.core.semiring import MAX_PRODUCT, marginalize


@pytest.mark.parametrize("density", [0.01, 0.9])
def test_marginalize_matches_dense_max_product_on_large_join(density):
    rng, shapes = np.random.default_rng(0), ((1100, 2), (2, 1000))
    first, second = (rng.random(shape) * (rng.random(shape) < density) for shape in shapes)
    joined = marginalize([(first, "ak"), (second, "kb")], ["a", "b"], MAX_PRODUCT)
    assert np.array_equal(joined, (first[:, :, None] * second).max(1))
