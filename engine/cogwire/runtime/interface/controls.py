"""A block's user controls, as data. Operating one calls the block's `receive(name, value)`."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Control:
    name: str
    label: str


@dataclass(frozen=True)
class Entry(Control):
    """A line of text. `syntax` names its notation, such as "narsese"."""

    placeholder: str = ""
    syntax: str = ""


@dataclass(frozen=True)
class Button(Control):
    """Sends True when pressed and False when released. `key` is its shortcut, such as "Left"."""

    key: str = ""


@dataclass(frozen=True)
class Slider(Control):
    low: float = 0.0
    high: float = 1.0
    value: float = 0.0


@dataclass(frozen=True)
class Paint(Control):
    """A grid to paint. It sends its rows as lists of numbers from 0 to 1."""

    rows: int = 8
    columns: int = 8


@dataclass(frozen=True)
class Sketch(Control):
    """Curves to draw over `length` ms. It sends `{id: [[ms, level], …]}`."""

    ids: Sequence[str] = ()
    length: int = 1000
