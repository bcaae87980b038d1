"""Blocks that learn, match and replay patterns."""
