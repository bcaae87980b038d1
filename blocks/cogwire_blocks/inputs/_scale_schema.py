"""The saved form of column scales."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from msgspec.structs import astuple

from cogwire.io.schema import Schema, decode_state, encode_state
from cogwire_blocks.inputs._column_encoder import Scale


class SavedScale(Schema, omit_defaults=True):
    kind: Literal["text", "categories", "raw", "scaled", "ranges"]
    cuts: list[float]
    span: int
    unit: str = ""
    role: str = ""

    def __post_init__(self) -> None:
        is_valid = {"ranges": 1 <= self.span <= len(self.cuts), "scaled": len(self.cuts) == 2}
        if not (is_valid.get(self.kind, True) and all(map(math.isfinite, self.cuts))):
            raise ValueError(f"invalid {self.kind} scale: span {self.span}, cuts {self.cuts!r:.60}")


def encode_scales(scales: Mapping[str, Any]) -> Any:
    return encode_state({name: SavedScale(*scale) for name, scale in scales.items()})


def decode_tables(state: Any) -> dict[str, dict[str, Scale]]:
    tables = decode_state(state, dict[str, dict[str, SavedScale]])
    return {table: {name: Scale(*astuple(saved[name])) for name in saved} for table, saved in tables.items()}
