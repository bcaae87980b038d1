"""Blocks that display, score and export events."""
