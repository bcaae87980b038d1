"""Tabular model-based reinforcement learning, over any hashable events and actions. It uses no NAL."""
