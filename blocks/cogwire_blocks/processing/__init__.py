"""Blocks that transform events."""
