"""Snapshots, rewinding and provenance."""
