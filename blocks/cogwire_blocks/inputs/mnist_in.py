from collections.abc import Iterable
from pathlib import Path

from cogwire.errors import InputError
from cogwire.formats import mnist
from cogwire.formats.idx import find_labels_file, is_idx, read_idx
from cogwire.formats.pixel_csv import read_pixel_table
from cogwire.imaging.image_dataset import ImageDataset
from cogwire.runtime import Choice, File, Need
from cogwire_blocks.inputs._image_source import ImageSource


class MnistIn(ImageSource):
    """Plays labelled images from MNIST, or from any file in its formats: IDX or CSV, gzipped or not.

    With no path, it downloads MNIST once into your cache when a run starts. A CSV file has a row for each
    square image, with the label first or last.

    To test after training, link the `done` of one image input to the `after` of another.
    """

    icon = "numeric"

    path = File("The images; empty downloads MNIST.", patterns="*.gz *ubyte *.idx *.csv", excludes="again")
    labels = File("The labels of an IDX file; by default, the similarly named sibling.", excludes="again")
    part = Choice(("train", "test"), "The MNIST split.", restart=True, excludes=("path", "labels", "again"))
    label_column = Choice(("auto", "first", "last"), "The CSV label column.", restart=True, advanced=True)

    def check(self) -> None:
        if self.labels and not self.path:
            raise InputError(f"labels is {self.labels.name!r} but path is empty; set path to the images")

    def needs(self) -> Iterable[Need]:
        return () if self.path or self.again else [Need("socket", mnist.get_base_url())]

    def list_implicit_inputs(self) -> Iterable[Path]:
        labels_path = find_labels_file(self.path) if self.path and not self.labels else None
        return [labels_path] if labels_path else []

    def load_dataset(self) -> ImageDataset:
        if not self.path:
            return read_idx(*mnist.fetch_files(self.part, self.name, self.notify))
        if is_idx(self.path):
            return read_idx(self.path, self.labels)
        if self.labels:
            raise InputError("labels needs an IDX file, and this is not one; clear it", file=self.path)
        return read_pixel_table(self.path, self.label_column)
