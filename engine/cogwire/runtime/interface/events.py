"""The events that links carry (frames of signal levels, and ordered messages), and the outputs of a run."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeAlias

from cogwire.errors import InputError
from cogwire.runtime.expressions.arrays import check_broadcast, is_array

if TYPE_CHECKING:
    from numpy.typing import NDArray

Level: TypeAlias = "float | NDArray[Any]"
Frame: TypeAlias = Mapping[str, Any]  # id → Level

NO_EVENTS: Frame = MappingProxyType({})


class Kind(StrEnum):
    SIGNALS = "signals"
    MESSAGES = "messages"
    EITHER = "either"


class Message(Protocol):
    """An immutable value on a message link."""

    @property
    def text(self) -> str: ...

    def fields(self) -> Mapping[str, Any]: ...

    def to_plain(self) -> Any: ...

    @classmethod
    def from_plain(cls, data: Any) -> Self: ...


Events: TypeAlias = Frame | Sequence[Message]


class Record(NamedTuple):
    """One result of a run: a printed event or a score."""

    t: int
    block: str
    id: str
    value: Any
    text: str = ""  # the block's own formatting, if any


class Notice(NamedTuple):
    """A message for the user. With `control`, it states why the input to that control was rejected."""

    t: int
    block: str
    text: str
    control: str = ""
    column: int | None = None


def to_pairs(events: Events) -> Iterable[tuple[str, Any]]:
    """Return signals as (id, level) and messages as (text, fields)."""
    if isinstance(events, Mapping):
        return events.items()
    return [(message.text, message.fields()) for message in events]


def as_level(value: Any) -> Level:
    """Return a number as a float, and an array or a list of numbers as a read-only array."""
    if getattr(value, "ndim", 0):
        value.setflags(False)
        return value  # type: ignore[no-any-return]
    if isinstance(value, list | tuple):
        import numpy as np

        if not (array := np.array(value, dtype=float)).size:
            raise InputError("a level must be a number or an array of numbers, got an empty list")
        return as_level(array)
    if isinstance(value, str):
        raise InputError(f"a level must be a number or an array of numbers, got the text {value[:40]!r}")
    return float(value)


def is_on(level: Level) -> bool:
    """Return whether `level` is not a release."""
    return hasattr(level, "__len__") or level != 0


def strength(level: Any) -> float:
    """Return `level` itself, or the largest element of an array."""
    return (float(level.max()) if level.size else 0.0) if is_array(level) else level


def strongest(levels: Frame, above: float = 0.0) -> str:
    """Return the first id with the highest strength, or "" if no strength exceeds `above`."""
    best_id = ""
    for id, level in levels.items():
        if (value := level if level.__class__ is float else strength(level)) > above:
            best_id, above = id, value
    return best_id


def largest(levels: Iterable[Any]) -> Level:
    """Return the maximum of the levels that are on, elementwise for arrays, or 0 if none is on."""
    active = [level for level in levels if is_on(level)]
    if len(active) > 1 and any(map(is_array, active)):
        import numpy as np

        return as_level(np.max(np.broadcast_arrays(*check_broadcast(*active)), axis=0))
    return max(active, default=0.0)


def describe(value: Any) -> str:
    """Return a short text for a level or for a message's fields."""
    if isinstance(value, Mapping):
        return "  ".join(f"{name} {describe(field)}" for name, field in value.items())
    if shape := getattr(value, "shape", ()):
        return f"array {'×'.join(map(str, shape))}"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return str(value)


def compile_id_filter(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a predicate: whether an id matches one of `patterns`, or there are none. * matches any text."""
    globs = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns)  # [ and ? are literal in Narsese
    regex = re.compile("|".join(map(fnmatch.translate, globs)) or ".*", re.DOTALL)
    return lru_cache(1 << 17)(lambda id: bool(regex.fullmatch(id)))
