"""Simulated environments for an agent to act in."""
