from functools import partial

from cogwire.errors import InputError
from cogwire.imaging.image_dataset import ImageDataset
from cogwire.runtime import Choice, File, Flag, Integer
from cogwire_blocks.inputs._image_source import ImageSource


class ImageIn(ImageSource):
    """Plays the PNG and JPEG files of a directory, in grayscale. Each subdirectory's name is a class label.

    Images in the directory itself have no label, nor has a single image that is given as `file`. To test
    after training, link the `done` of one image input to the `after` of another.

    Where a shape is on a plain background, the background's tint, shading and noise are removed.
    """

    icon = "image-multiple-outline"

    path = File("The directory of images.", access="folder", excludes="again")
    file = File("Or a single image.", patterns="*.png *.jpg *.jpeg", excludes=("path", "again"))
    size = Integer(0, "Scale images to a square of this side; 0 needs equal sizes.", 0, 1024, restart=True)
    ink = Choice(("auto", "light", "dark"), "The foreground, which is sent as high values.", restart=True)
    keep_paper = Flag(False, "Do not remove the background.", restart=True, advanced=True)

    def check(self) -> None:
        if not (self.path or self.file or self.again):
            raise InputError("there is nothing to show; set path to a directory, or file to an image")

    def load_dataset(self) -> ImageDataset:
        from cogwire.formats.image_files import read_image, read_image_directory  # imports Pillow

        read_file = partial(read_image, size=self.size, foreground=self.ink, keep_background=self.keep_paper)
        if self.file:
            return ImageDataset(read_file(self.file)[None], [""])
        assert self.path
        return read_image_directory(self.path, read_file)
