"""Declarations of a block's inputs and outputs."""

from typing import TypeVar

from cogwire.runtime.interface.connections import Inlet, Outlet, SignalOutlet
from cogwire.runtime.interface.events import Kind, Message
from cogwire.runtime.interface.parameters import Declaration

T = TypeVar("T")


class Port(Declaration[T]):
    kind: Kind

    def __init__(self, help: str) -> None:
        self.help = help


class Input(Port[Inlet]):
    """An input for both kinds of link."""

    kind = Kind.EITHER
    levels = False


class SignalInput(Input):
    """With `levels`, the runtime tracks the current level of each id for the block."""

    kind = Kind.SIGNALS

    def __init__(self, help: str, levels: bool = False) -> None:
        super().__init__(help)
        self.levels = levels


class MessageInput(Input):
    kind = Kind.MESSAGES


class Output(Port[T]):
    carries: tuple[type[Message], ...] = ()


class SignalOutput(Output[SignalOutlet]):
    kind = Kind.SIGNALS


class MessageOutput(Output[Outlet]):
    """`carries` lists the message types that the block creates. A snapshot restores no other types."""

    kind = Kind.MESSAGES

    def __init__(self, help: str, *carries: type[Message]) -> None:
        super().__init__(help)
        self.carries = carries
