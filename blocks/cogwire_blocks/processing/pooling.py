from cogwire.imaging.feature_maps import Array, normalize_contrast, pool_maps
from cogwire.runtime import Integer, Number
from cogwire_blocks._image_block import ImageBlock


class Pooling(ImageBlock):
    """Downsamples an image, or each map of a stack, with Gaussian pooling, to tolerate small shifts.

    The result is scaled so that its maximum is 1. For max pooling, which is a disjunction, use the `pool` of
    a `spatial_buffer`.
    """

    icon = "blur"
    accepts_stacks = True

    cells = Integer(10, "The side of the output grid.", 1, 256)
    overlap = Number(0.6, "The standard deviation of each cell's Gaussian.", 0, 10, "cells")
    power = Number(0.5, "The exponent of each cell. Below 1, it amplifies weak cells.", 0.01, 10)

    def transform_image(self, image: Array) -> Array:
        return normalize_contrast(pool_maps(image, self.cells, self.overlap), self.power)
