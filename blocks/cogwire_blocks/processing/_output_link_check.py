"""A check for blocks that have both a signal output and a message output."""

from cogwire.errors import InputError
from cogwire.runtime import Block


def require_link(block: Block, port: str) -> None:
    """Reject events for `port` if only the other output is linked, as a bare block name links `out`."""
    other, kind = ("messages", "signals") if port == "out" else ("out", "messages")
    if getattr(block, other).linked and not getattr(block, port).linked:
        raise InputError(f"its {kind} would be lost, as only {other} is linked; link {block.name}.{port}")
