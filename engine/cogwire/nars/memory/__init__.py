"""Concept memory, its index and the event buffer."""
