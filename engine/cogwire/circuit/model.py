"""The immutable circuit document. An edit returns a new circuit, and undo restores the old one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from cogwire.errors import InputError
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry

Point = tuple[int, int]

SUBCIRCUIT_TYPE = "subcircuit"
MAX_NAME_LENGTH = 200  # characters; it bounds messages and canvas labels


def check_block_name(name: str) -> None:
    """A name must not be ambiguous in a link, a `--set` target or a subcircuit path."""
    is_printable = 0 < len(name) <= MAX_NAME_LENGTH and name == name.strip() and name.isprintable()
    if not is_printable or re.search(r"[./=>]", name):
        raise InputError(f"invalid block name {name!r:.80}; use a short name without . / = or >")


@dataclass(frozen=True)
class Link:
    """An empty port name means the block's first port."""

    source: str
    target: str
    source_port: str = ""
    target_port: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        ends = [[part.strip() for part in end.split(".")] for end in text.split("->")]
        if len(ends) != 2 or not all(len(end) <= 2 and all(end) for end in ends):
            raise InputError(f'a link must be "block -> block" or "block.port -> block", got {text!r:.80}')
        (source, *source_port), (target, *target_port) = ends
        return cls(source, target, "".join(source_port), "".join(target_port))

    def __str__(self) -> str:
        ends = (self.source, self.source_port), (self.target, self.target_port)
        return " -> ".join(f"{block}.{port}" if port else block for block, port in ends)


@dataclass(frozen=True)
class BlockSpec:
    """A block as stored in the file. Its type may be unknown, and its settings invalid."""

    type: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    disabled: bool = False
    inner: "Circuit | None" = None  # the contents of an inline subcircuit
    source_name: str = field(default="", compare=False)  # its name in the source text, to keep its comments
    # Its name before it was renamed, which selects its random stream and its part of the learned state.
    # "" marks a subcircuit whose blocks keep the names that they had before they were grouped.
    original_name: str | None = None


@dataclass(frozen=True)
class Note:
    """Text on the canvas. A frame lies behind the blocks that it groups."""

    text: str
    at: Point = (0, 0)
    size: Point = (280, 120)
    frame: bool = False


@dataclass(frozen=True)
class Circuit:
    title: str = ""
    description: str = ""
    seed: int = 0
    links: tuple[Link, ...] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    expose: Mapping[str, str] = field(default_factory=dict)  # parameter name → "block.parameter"
    blocks: Mapping[str, BlockSpec] = field(default_factory=dict)
    notes: Mapping[str, Note] = field(default_factory=dict)
    layout: Mapping[str, Point] = field(default_factory=dict)
    transcript: tuple[TranscriptEntry, ...] = ()  # block names are relative to this circuit
    state: str = ""  # the path of the learned-state file that its runs start from
    path: Path | None = field(default=None, compare=False)
    source: str = field(default="", compare=False, repr=False)  # the text that it was parsed from

    @property
    def directory(self) -> Path:
        """The base of the circuit's relative paths."""
        return self.path.parent if self.path else Path.cwd()
