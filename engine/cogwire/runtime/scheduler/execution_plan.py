"""A validated circuit, flattened and in run order: the input of the scheduler."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from cogwire.runtime.expressions.builtin_functions import RANDOM_FUNCTIONS
from cogwire.runtime.interface.block import Block

_RANDOM_CALL = re.compile(rf"\b(?:{'|'.join(RANDOM_FUNCTIONS)})\s*\(")


@dataclass(frozen=True)
class PlannedBlock:
    """A block in a plan. Inside a subcircuit, its name is its path: "layer/memory"."""

    block_type: type[Block]
    settings: Mapping[str, Any]
    directory: Path
    variables: Mapping[str, str]  # the shared variables in its scope: name → key in the run
    min_delay: int = 0  # 1 where a loop relies on a delay that is an expression
    original_name: str = field(default="", compare=False)  # its full name before any renaming or grouping

    def uses_random_stream(self) -> bool:
        """Return whether a method of the block, or one of its expressions, can draw random numbers."""
        defaults = {name: parameter.default for name, parameter in self.block_type.parameters.items()}
        if any(_RANDOM_CALL.search(str(setting)) for setting in {**defaults, **self.settings}.values()):
            return True
        bases = (base for base in self.block_type.__mro__ if base is not Block)
        members = (member for base in bases for member in vars(base).values())
        functions = (getattr(member, "fget", getattr(member, "func", member)) for member in members)
        return any(_is_random_used(item.__code__) for item in functions if hasattr(item, "__code__"))


def _is_random_used(code: CodeType) -> bool:
    """Return whether `code`, or code nested in it, names `Block.random`."""
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return "random" in code.co_names or any(map(_is_random_used, nested))


class TranscriptEntry(NamedTuple):
    """One use of a control or a table action: `block.receive(control, value)` at `time` ms."""

    time: int
    block: str
    control: str
    value: Any


class PlannedLink(NamedTuple):
    source: str
    source_port: str
    target: str
    target_port: str
    lag: int = 0


@dataclass(frozen=True)
class Plan:
    blocks: Mapping[str, PlannedBlock]
    links: Sequence[PlannedLink]
    variables: Mapping[str, Any] = field(default_factory=dict)  # key → initial value
    seed: int = 0
    path: Path | None = None
    input_files: Sequence[Path] = ()
    output_files: Sequence[Path] = ()
    code_files: Sequence[Path] = ()  # the local files that define block types
    reads_stdin: bool = False
    transcript: Sequence[TranscriptEntry] = field(default=(), compare=False)  # in order of time
    state_file: Path | None = field(default=None, compare=False)
    # Loads `state_file` into a new run. It is injected, since the replay layer is above the scheduler.
    load_initial_state: Callable[[Any], None] | None = field(default=None, compare=False)


def is_within(name: str, outer: str) -> bool:
    """Return whether the full name `name` is `outer`, or that of a block inside the subcircuit `outer`."""
    return name == outer or name.startswith(f"{outer}/")


def replace_name_prefix(name: str, old: str, new: str) -> str:
    """Return the full name `name` after the block or subcircuit `old` has been renamed to `new`."""
    return new + name.removeprefix(old) if is_within(name, old) else name
