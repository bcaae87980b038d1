"""Extracts a circuit's predicted label from the levels that arrive during a trial."""

from math import inf

from cogwire.runtime import Frame, is_on, strength, strongest


def get_active_levels(frame: Frame) -> dict[str, float]:
    return {id: strength(level) for id, level in frame.items() if is_on(level)}


def update_prediction(candidates: dict[str, float], frame: Frame) -> str:
    """Update `candidates` from `frame`, and return the strongest id, or "" if levels only decreased."""
    active = get_active_levels(frame)
    has_new_level = any(level >= candidates.get(id, level) for id, level in active.items())
    for id in frame.keys() - active.keys():
        candidates.pop(id, None)
    candidates.update(active)
    return strongest(candidates, -inf) if has_new_level else ""
