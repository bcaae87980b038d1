"""Parsers from text notations to models."""
