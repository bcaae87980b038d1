"""The interface for scripts and notebooks, which `cogwire` re-exports."""

from cogwire.api.circuit import Circuit, load
from cogwire.api.results import Results
from cogwire.api.simulation import Simulation
from cogwire.errors import InputError
from cogwire.runtime import BlockFailure

__all__ = ["BlockFailure", "Circuit", "InputError", "Results", "Simulation", "load"]
