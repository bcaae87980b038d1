"""Blocks that produce the input events of a circuit."""
