"""The ports and parameters of a block in a circuit, and the validation of a link between two blocks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

from cogwire.circuit.model import Circuit, Link
from cogwire.circuit.subcircuits import Boundary
from cogwire.errors import MAX_LISTED_NAMES, InputError, format_unknown
from cogwire.runtime import Block, Kind, Parameter

_CONVERTER_TYPES = {Kind.SIGNALS: "to_narsese", Kind.MESSAGES: "to_signals"}  # by the kind that is sent


@dataclass(frozen=True)
class Outline:
    """A block's signature. If its type or subcircuit file is missing, `block_type` is None."""

    block_type: type[Block] | None = None
    inputs: Mapping[str, Kind] = field(default_factory=dict)
    outputs: Mapping[str, Kind] = field(default_factory=dict)
    parameters: Mapping[str, Parameter[Any]] = field(default_factory=dict)
    block: Block | None = field(default=None, compare=False)  # if its settings are valid; it is in no run
    inner: Circuit | None = field(default=None, compare=False)

    @classmethod
    def from_block_type(cls, block_type: type[Block], block: Block | None = None) -> Self:
        boundary_kind = Kind(block.kind) if isinstance(block, Boundary) else None
        inputs = {name: boundary_kind or port.kind for name, port in block_type.inputs.items()}
        outputs = {name: boundary_kind or port.kind for name, port in block_type.outputs.items()}
        return cls(block_type, inputs, outputs, block_type.parameters, block)


def resolve_link(link: Link, outlines: Mapping[str, Outline]) -> Link:
    """Return `link` with both ports named. Raise `InputError` if it is invalid."""
    for name in (link.source, link.target):
        if name not in outlines:
            raise InputError(format_unknown("block", name, outlines))
    source, target = outlines[link.source], outlines[link.target]
    source_port = _resolve_port(link.source, link.source_port, source, "output")
    target_port = _resolve_port(link.target, link.target_port, target, "input")
    sent_kind, accepted_kind = source.outputs.get(source_port), target.inputs.get(target_port, Kind.EITHER)
    if sent_kind and accepted_kind not in (sent_kind, Kind.EITHER):
        raise InputError(
            f"{link.source}.{source_port} sends {sent_kind}, and {link.target}.{target_port} takes "
            f"{accepted_kind}; put a {_CONVERTER_TYPES[sent_kind]} block between them"
        )
    return Link(link.source, link.target, source_port, target_port)


def shorten_link(link: Link, outlines: Mapping[str, Outline]) -> Link:
    """Return `link` without the port names that are the blocks' defaults."""
    first_output = next(iter(outlines[link.source].outputs), "")
    first_input = next(iter(outlines[link.target].inputs), "")
    source_port = "" if link.source_port == first_output else link.source_port
    target_port = "" if link.target_port == first_input else link.target_port
    return Link(link.source, link.target, source_port, target_port)


def _resolve_port(block: str, port: str, outline: Outline, side: str) -> str:
    if not outline.block_type:  # its ports are unknown
        return port
    if not (ports := outline.outputs if side == "output" else outline.inputs):
        raise InputError(f"{block!r} has no {side}; a link goes from an output to an input")
    if port and port not in ports:
        if not outline.inner:
            raise InputError(format_unknown(f"{side} of {block!r}:", port, ports))
        # In a subcircuit, the most similar name is often another port: a link to it is valid but wrong.
        choices = ", ".join(name[:80] for name in islice(ports, MAX_LISTED_NAMES))
        raise InputError(f"unknown {side} of {block!r}: {port!r:.80}; choose from {choices}")
    return port or next(iter(ports))
