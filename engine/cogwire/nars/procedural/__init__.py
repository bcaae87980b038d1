"""Procedural hypotheses (NAL-8) and planning."""
