"""Narsese syntax: terms, truth values, sentences and the parser."""

from cogwire.nars.narsese.parser import NarseseError

__all__ = ["NarseseError"]

NarseseError.__module__ = __name__  # tracebacks show the documented import path
