"""The circuit document: its model, file format, edits, validation and compilation."""

from cogwire.circuit.block_signature import Outline
from cogwire.circuit.compiler import Build, build
from cogwire.circuit.diagnostics import InvalidCircuit, Problem
from cogwire.circuit.model import BlockSpec, Circuit, Link, Note
from cogwire.circuit.toml_reader import load, loads

__all__ = [
    "BlockSpec",
    "Build",
    "Circuit",
    "InvalidCircuit",
    "Link",
    "Note",
    "Outline",
    "Problem",
    "build",
    "load",
    "loads",
]
