"""The saved state of the memories. Import it only to export or restore state: msgspec is slow to load."""

from typing import Any

from cogwire.factors.core.semiring import Array
from cogwire.io.schema import NonNegativeFloat, Schema


class SavedConcept(Schema):
    examples: NonNegativeFloat
    values: dict[str, dict[str, NonNegativeFloat]]
    numbers: dict[str, tuple[float, float, float]]


class SavedTable(Schema):
    types: list[str]
    cases: Array
    levels: Array


class SavedFacts(Schema):
    symbols: dict[str, list[str]]
    facts: dict[str, SavedTable]
    declared: list[str] | None = None  # absent in the files of release 0.1.0


class SavedSolid(Schema):
    cuts: dict[str, Array]
    filled: Array
    pose: Array


class SavedWorkspace(Schema):
    concepts: dict[str, Any]
    episodes: Any
    memory: Any
