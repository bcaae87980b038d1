"""Probabilistic models and memories built on factor graphs."""
