"""Episodic memory: naive Bayes retrieval in which the class is the episode."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Array, log
from cogwire.factors.core.evidence import split_id


@dataclass(frozen=True)
class RetrievedEpisode:
    """The most probable episode as it was stored, and the `probabilities` of all episodes."""

    index: int
    features: tuple[str, ...]
    probabilities: Array

    @property
    def probability(self) -> float:
        return float(self.probabilities[self.index])


class EpisodicMemory:
    """Episodes are indexed from 0. Each is a snapshot of features such as `room=hall` or `raining`."""

    def __init__(self) -> None:
        self.episodes: list[tuple[str, ...]] = []
        self._postings: dict[tuple[str, str], array[int]] = {}  # NumPy reads these without conversion

    def store(self, features: Iterable[str]) -> int:
        index, episode = len(self.episodes), tuple(dict.fromkeys(features))
        self.episodes.append(episode)
        for feature in episode:
            self._postings.setdefault(_normalize_feature(feature), array("q")).append(index)
        return index

    def has_feature(self, feature: str) -> bool:
        return _normalize_feature(feature) in self._postings

    def recall(
        self, cue: Mapping[str, float] | Iterable[str], decay: float = 0.9, mismatch: float = 0.0
    ) -> RetrievedEpisode | None:
        """Return the best match for `cue`, if any. Each later episode multiplies a prior by `decay`.

        A feature of `cue` at level s weights an episode without it by max(1 − s, `mismatch`).
        """
        if not (0 < decay <= 1 and 0 <= mismatch <= 1):
            raise InputError(f"decay must be in (0, 1] and mismatch in [0, 1], got {decay} and {mismatch}")
        levels = cue if isinstance(cue, Mapping) else dict.fromkeys(cue, 1.0)
        count = len(self.episodes)
        if not count or (levels and not any(map(self.has_feature, levels))):
            return None
        logs = np.arange(count)[::-1] * np.log(decay)
        for feature, level in levels.items():
            message = np.full(count, log(np.clip(1 - level, mismatch, 1)))
            message[np.array(self._postings.get(_normalize_feature(feature), ()), int)] = 0
            logs += message
        if logs.max() == -np.inf:
            return None
        weights = np.exp(logs - logs.max())
        index = count - 1 - int(logs[::-1].argmax())  # a tie goes to the latest
        return RetrievedEpisode(index, self.episodes[index], weights / weights.sum())

    def export_state(self) -> Any:
        return self.episodes

    def restore_state(self, state: Any) -> None:
        from cogwire.io.schema import decode_state

        self.episodes, self._postings = [], {}
        for episode in decode_state(state, list[list[str]]):
            self.store(episode)


def _normalize_feature(feature: str) -> tuple[str, str]:
    """Return one key for `room=hall`, `room hall` and `room(hall)`, and one for `on(a,b)` and `on a b`."""
    name, value = split_id(feature.casefold())
    return name, " ".join(value.replace(",", " ").split())
