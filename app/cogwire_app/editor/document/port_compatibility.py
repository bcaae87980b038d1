"""Which ports can be linked, and which block types can read a file."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from cogwire.circuit import Circuit, Link, Outline, edits
from cogwire.circuit.auto_layout import COLUMN_WIDTH, ROW_HEIGHT
from cogwire.circuit.block_signature import resolve_link, shorten_link
from cogwire.circuit.selection_edits import Selection, move_selection
from cogwire.errors import InputError
from cogwire.runtime import Block, File

Signatures = Mapping[str, Outline]


class Port(NamedTuple):
    block: str
    name: str
    is_output: bool


def create_link(port: Port, other: Port) -> Link:
    if port.is_output == other.is_output:
        names = f"{port.block}.{port.name} and {other.block}.{other.name}"
        side = "outputs" if port.is_output else "inputs"
        raise InputError(f"{names} are both {side}; link an output to an input")
    source, target = (port, other) if port.is_output else (other, port)
    return Link(source.block, target.block, source.name, target.name)


def find_compatible_ports(port: Port, block: str, signatures: Signatures) -> Iterator[tuple[Port, Link]]:
    """Yield each port of `block` that `port` can be linked to, with the link in its shortest form."""
    for name in signatures[block].inputs if port.is_output else signatures[block].outputs:
        other = Port(block, name, not port.is_output)
        with suppress(InputError):
            yield other, shorten_link(resolve_link(create_link(port, other), signatures), signatures)


def find_first_link(port: Port, block: str, signatures: Signatures) -> Link | None:
    return next((link for _, link in find_compatible_ports(port, block, signatures)), None)


def split_link(block: str, link: Link, signatures: Signatures) -> tuple[Link, Link] | None:
    """Return the two links that route `link` through `block`, or None if the ports are incompatible."""
    first = find_first_link(Port(link.source, link.source_port, True), block, signatures)
    second = find_first_link(Port(link.target, link.target_port, False), block, signatures)
    return (first, second) if first and second else None


def is_compatible(block: str, anchor: Port | Link, signatures: Signatures) -> bool:
    """Return whether `block` can be linked to the port, or inserted into the link, `anchor`."""
    if isinstance(anchor, Link):
        return split_link(block, anchor, signatures) is not None
    return find_first_link(anchor, block, signatures) is not None


def insert_block(circuit: Circuit, block: str, link: Link, signatures: Signatures) -> Circuit | None:
    """Insert `block` into `link` and shift downstream items right. Return None if it is incompatible."""
    if not (pair := split_link(block, link, signatures)):
        return None
    index = circuit.links.index(link)  # link order determines the feedback link of a cycle
    circuit = replace(circuit, links=(*circuit.links[:index], *pair, *circuit.links[index + 1 :]))
    (left, source_y), (x, y) = circuit.layout[link.source], circuit.layout[block]
    right = circuit.layout[link.target][0]
    if right <= left:
        return circuit
    x = max(left + COLUMN_WIDTH, min(x, right - COLUMN_WIDTH))
    y = source_y if abs(y - source_y) < ROW_HEIGHT / 2 else y
    downstream = Selection(
        tuple(name for name in circuit.blocks if circuit.layout[name][0] >= right),
        tuple(name for name, note in circuit.notes.items() if note.at[0] >= right),
    )
    circuit = move_selection(circuit, downstream, (max(x + COLUMN_WIDTH - right, 0), 0))
    return edits.move_blocks(circuit, {block: (x, y)})


def find_reader_types(path: Path, types: Mapping[str, type[Block]]) -> list[tuple[str, str]]:
    """Return the (type name, parameter name) pairs that rank best for reading `path`.

    Input blocks rank before other blocks, and a type's first pattern before its later ones.
    """
    candidates = []
    for name, block_type in types.items():
        for key, parameter in block_type.parameters.items():
            if isinstance(parameter, File) and parameter.access == ("folder" if path.is_dir() else "read"):
                patterns = parameter.patterns.lower().split()
                ranks = [
                    rank
                    for rank, pattern in enumerate(patterns)
                    if path.is_dir() or (pattern != "*" and fnmatch(path.name.lower(), pattern))
                ]
                if ranks:
                    candidates.append(((block_type.category != "inputs", ranks[0]), name, key))
                    break  # a later parameter, such as `test_path`, only supplements the first
    return [(name, key) for rank, name, key in sorted(candidates) if rank == min(candidates)[0]]
