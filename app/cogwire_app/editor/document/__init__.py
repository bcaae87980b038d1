"""The open circuit, its undo stack and its recovery copies."""
