"""The message that carries many simultaneous events to a reasoner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from cogwire.errors import InputError
from cogwire.nars.narsese.parser import parse_term
from cogwire.nars.narsese.terms import SELF, Term, atom, operation
from cogwire.nars.narsese.truth import MAX_CONFIDENCE
from cogwire.nars.perception.patch_encoding import decode_corners, decode_key, encode_term

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Square = tuple[int, int]  # row and column

MAX_SQUARE_COUNT = 4096  # each glimpse lists the unseen squares, so the cost is quadratic


@dataclass(frozen=True, eq=False, slots=True)
class Batch:
    """Events that hold together, each with frequency 1. With a `label`, the event that follows them, it is
    a training example; without one, the reasoner classifies it."""

    TYPE_TAG = "Batch"

    keys: Array  # the events, as distinct 64-bit keys of `patch_encoding`
    confidence: Array
    label: Term | None = None
    label_confidence: float = 0.9
    kind: Literal["scene", "glimpse", "rehearsal"] = "scene"
    """A glimpse adds to the latest scene. A rehearsal is a replayed training example, not the present."""
    names: Mapping[int, Term] = field(default_factory=dict)  # the terms of the negative keys
    extent: tuple[int, int] = (0, 0)  # the rows and columns of the field of view
    spotlight: int = 0  # the side of the square of cells that one glimpse reveals
    unseen: tuple[Square, ...] = ()

    @classmethod
    def of(
        cls, events: Mapping[Any, float], label: Term | str | None = None, label_confidence: float = 0.9
    ) -> Self:
        """Return a batch of `events`, which maps terms or Narsese to confidences."""
        import numpy as np

        terms = [parse_term(event) if isinstance(event, str) else event for event in events]
        label = parse_term(label) if isinstance(label, str) else label
        for term, value in zip((*terms, label), (*events.values(), label_confidence), strict=True):
            if not 0 <= value <= MAX_CONFIDENCE:
                raise InputError(f"confidence must be in [0, {MAX_CONFIDENCE}], got {value!r}")
            if term and term.variables:
                raise InputError(f"events and label must have no variables, got {term}")
        confidence = dict(zip(map(encode_term, terms), events.values(), strict=True))
        keys, values = np.array([*confidence], np.int64), np.array([*confidence.values()], np.float32)
        return cls(keys, values, label, label_confidence, names=index_names(terms))

    @property
    def text(self) -> str:
        return f"{self.kind} of {self.label}" if self.label else self.kind

    def fields(self) -> dict[str, float]:
        return {"patches": len(self.keys)}

    @property
    def source_texts(self) -> tuple[str, ...]:
        """The texts of the messages that an unlabelled scene is merged from."""
        return ("scene", "glimpse") if self.spotlight else ("scene",)

    def get_event(self, index: int) -> Term:
        key = self.keys.item(index)
        return self.names.get(key) or decode_key(key)

    def list_squares(self) -> tuple[Square, ...]:
        rows, columns = (-(-side // self.spotlight) if self.spotlight else 0 for side in self.extent)
        if rows * columns > MAX_SQUARE_COUNT:
            count = f"{rows * columns:,} squares, over the limit of {MAX_SQUARE_COUNT:,}"
            raise InputError(f"spotlight = {self.spotlight} gives {count}; widen the spotlight")
        return tuple(product(range(rows), range(columns)))

    def reveal_square(self, square: Square) -> "Batch":
        """Return the glimpse of the patches whose corner is in `square`."""
        rows, columns = (axis // self.spotlight for axis in decode_corners(self.keys))
        glimpse = self.select_events((rows == square[0]) & (columns == square[1]) & (self.keys >= 0))
        return replace(glimpse, kind="glimpse", unseen=tuple(item for item in self.unseen if item != square))

    def select_events(self, mask: Array) -> "Batch":
        return replace(self, keys=self.keys[mask], confidence=self.confidence[mask])

    def to_plain(self) -> Any:
        return {
            "keys": self.keys,
            "confidence": self.confidence,
            "label": [self.label and self.label.text, self.label_confidence],
            "kind": self.kind,
            "names": [[key, term.text] for key, term in self.names.items()],
            "view": [self.extent, self.spotlight, self.unseen],
        }

    @classmethod
    def from_plain(cls, data: Any) -> Self:
        """Raise `ValueError` if `data` is corrupt."""
        from cogwire.nars.perception.state_schema import SavedBatch, decode_with_terms

        saved = decode_with_terms(data, SavedBatch)
        keys, names = saved.keys.astype("int64", casting="same_kind"), index_names(t for _, t in saved.names)
        confidence, (label, label_confidence) = saved.confidence.astype("float32"), saved.label
        batch = cls(keys, confidence, label, label_confidence, saved.kind, names, *saved.view)
        if (
            not keys.shape == confidence.shape == (keys.size,)
            or not ((confidence >= 0) & (confidence < 1)).all()
            or not names.keys() >= {*keys[keys < 0].tolist()}
            or not {*batch.unseen} <= {*batch.list_squares()}
        ):
            raise ValueError("the keys, confidence, names and view of a saved batch are inconsistent")
        return batch


def index_names(terms: Iterable[Term]) -> dict[int, Term]:
    """Return the terms that are not patches, by their keys."""
    return {key: term for term in terms if (key := encode_term(term)) < 0}


def merge_batches(batches: Sequence[Batch]) -> Batch:
    """Return the distinct events of `batches`, in order, with the last label and the last field of view."""
    if len(batches) == 1:
        return batches[0]
    import numpy as np

    keys = np.concatenate([batch.keys for batch in batches])
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    labelled = next((batch for batch in reversed(batches) if batch.label), batches[-1])
    return replace(
        max(reversed(batches), key=lambda batch: (batch.spotlight > 0, any(batch.extent))),
        keys=keys[distinct],
        confidence=np.concatenate([batch.confidence for batch in batches])[distinct],
        label=labelled.label,
        label_confidence=labelled.label_confidence,
        kind=batches[0].kind,
        names={key: term for batch in batches for key, term in batch.names.items()},
    )


def merge_scenes(messages: Iterable[object]) -> Batch | None:
    """Return the scenes that several sensors send in one time step as one scene."""
    scenes = [message for message in messages if isinstance(message, Batch) and message.kind == "scene"]
    return merge_batches(scenes) if scenes else None


@lru_cache(maxsize=MAX_SQUARE_COUNT)
def create_look_operation(square: Square) -> Term:
    return operation("look", SELF, atom(f"spot_{square[0]}_{square[1]}"))
