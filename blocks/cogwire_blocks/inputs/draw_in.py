from collections.abc import Sequence
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import Control, Entry, Paint
from cogwire_blocks.inputs.grid_in import GridIn


class DrawIn(GridIn):
    """A drawing pad for training on symbols: an image is sent without a label until you name it.

    Each stroke sends the current image, for the circuit to classify. Enter a name, and the image is sent
    again with that label. Stored entries, written as for `grid_in`, are played first.
    """

    icon = "draw"

    def controls(self) -> Sequence[Control]:
        return [Paint("picture", "Draw", self.rows, self.columns), Entry("label", "Name", "its label")]

    def receive(self, control: str, value: Any) -> None:
        if control == "label" and (self.image is None or not self.image.any()):
            raise InputError("there is nothing to name; draw it first")
        self.typed_label = ""
        super().receive(control, value)
