"""Cogwire from Python: load or build a circuit, run or step it, feed it events, and read the results.

The libraries `cogwire.patterns`, `cogwire.nars` and `cogwire.factors` can be used independently.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogwire.api import BlockFailure, Circuit, InputError, Results, Simulation, load

__all__ = ["BlockFailure", "Circuit", "InputError", "Results", "Simulation", "load"]


def __getattr__(name: str) -> Any:
    # The import is lazy, so that commands and libraries that do not use the API start faster.
    if name not in __all__:
        raise AttributeError(f"module 'cogwire' has no attribute {name!r}")
    return getattr(import_module("cogwire.api"), name)
