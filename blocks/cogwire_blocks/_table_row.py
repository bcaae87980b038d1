"""A table row as a message, so that a result can be written beside it."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class TableRow:
    """The unmodified cells of a row, with the column names and the delimiter of its file."""

    TYPE_TAG = "TableRow"

    names: tuple[str, ...]
    cells: tuple[str, ...]
    separator: str = ","

    @property
    def text(self) -> str:
        return ", ".join(self.cells)

    def fields(self) -> dict[str, float]:
        return {"cells": len(self.cells)}

    def to_plain(self) -> Any:
        return [list(self.names), list(self.cells), self.separator]

    @classmethod
    def from_plain(cls, data: Any) -> Self:
        names, cells, separator = data
        return cls(tuple(map(str, names)), tuple(map(str, cells)), str(separator))
