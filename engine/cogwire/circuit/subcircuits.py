"""Subcircuits and their ports. The compiler flattens them, so they cost nothing in a run."""

from cogwire.runtime import Block, Choice, File, Input, SignalOutput


class Subcircuit(Block):
    """A circuit that is used as one block, defined inline or in a file of its own.

    Its ports are the `inlet` and `outlet` blocks inside it, and its parameters are those that it lists
    under `expose`. Each instance has its own learned state.
    """

    icon = "package-variant-closed"
    path = File("A circuit file. Leave it empty for an inline subcircuit.", patterns="*.toml")


class Boundary(Block):
    kind = Choice(("signals", "messages"), "The kind of events that the port carries.")


class CircuitInlet(Boundary):
    """An input of the enclosing subcircuit. The block's name is the port's name."""

    category = "inputs"
    icon = "import"
    out = SignalOutput("The events from the outer circuit.")


class CircuitOutlet(Boundary):
    """An output of the enclosing subcircuit. The block's name is the port's name."""

    category = "outputs"
    icon = "export"
    in_ = Input("The events for the outer circuit.")


CircuitInlet.parameters = Boundary.parameters  # no `delay`: a boundary adds no delay
