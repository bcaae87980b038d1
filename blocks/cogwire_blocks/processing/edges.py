from cogwire.imaging.feature_maps import Array, compute_edge_maps
from cogwire.runtime import Integer
from cogwire_blocks._image_block import ImageBlock


class Edges(ImageBlock):
    """Converts an image to a stack of oriented edge maps.

    Each map is the brightness gradient in one direction: the first to the right, and the others clockwise
    from there.
    """

    icon = "compass-rose"

    directions = Integer(8, "The number of maps.", 4, 64)

    def transform_image(self, image: Array) -> Array:
        return compute_edge_maps(image, self.directions)
