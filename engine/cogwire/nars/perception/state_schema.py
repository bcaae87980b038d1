"""The formats of a saved batch, perception channel and replay buffer. The field names are the keys."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from cogwire.io.schema import Schema, T, decode_state
from cogwire.nars.narsese.parser import parse_stored_term
from cogwire.nars.narsese.terms import Term
from cogwire.nars.perception.patch_encoding import MAX_SIDE_LENGTH
from cogwire.nars.state_schema import Count

Side = Annotated[int, Meta(ge=0, le=MAX_SIDE_LENGTH)]
Confidence = Annotated[float, Meta(ge=0, lt=1)]


def decode_with_terms(data: object, schema: type[T]) -> T:
    """Return `data` as an instance of `schema`, whose `Term` fields are saved as Narsese."""
    return decode_state(data, schema, lambda kind, value: parse_stored_term(value) if kind is Term else value)


class SavedBatch(Schema):
    keys: np.ndarray
    confidence: np.ndarray
    label: tuple[Term | None, Confidence]
    kind: Literal["scene", "glimpse", "rehearsal"]
    names: list[tuple[int, Term]]
    view: tuple[tuple[Side, Side], Count, tuple[tuple[Count, Count], ...]]  # extent, spotlight, unseen


class SavedMatrix(Schema):
    labels: list[Term]
    names: list[Term]
    keys: np.ndarray
    evidence: np.ndarray
    used: np.ndarray
    lessons: Count


class SavedChannel(Schema):
    family: SavedMatrix
    sight: tuple[Any, np.ndarray, np.ndarray, Count, bool] | None  # batch, two premise arrays, time, is_final


class SavedExamples(Schema):
    """The training examples of one label, concatenated."""

    sizes: list[Count]
    keys: np.ndarray
    confidence: np.ndarray
    label_confidence: list[Confidence]
    names: list[list[Term]]
