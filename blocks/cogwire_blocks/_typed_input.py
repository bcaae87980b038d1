"""Lets blocks of other categories recognize typed input."""

from cogwire.runtime import Block


class TypedInput(Block):
    """An input whose events a person types. Reasoning blocks accumulate its evidence."""
