from cogwire.imaging.feature_maps import Array, deskew_image
from cogwire.runtime import Integer, Number
from cogwire_blocks._image_block import ImageBlock


class Deskew(ImageBlock):
    """Centres the shape in an image, normalizes its size, and removes its slant.

    The shape is the high values, on a background of 0. Slant and size are estimated from its moments.
    """

    icon = "format-italic"

    size = Integer(20, "The side of the output image.", 4, 256, "pixels")
    upright = Number(1.0, "The fraction of slant removed. With 0, / and | stay distinct.", 0, 1)
    stretch = Number(0.6, "With 0 a shape keeps its aspect ratio; with 1 it becomes square.", 0, 1)

    def transform_image(self, image: Array) -> Array:
        return deskew_image(image, self.size, self.upright, self.stretch)
