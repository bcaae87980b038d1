"""Settings for matching and learning. They are passed to each call, so callers can share a space."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from cogwire.errors import InputError, format_unknown

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mode = Literal["inclusive", "exclusive", "synonym"]

LOGISTIC_STEEPNESS = 10.0  # slope parameter over the raw range 0 to 1
LOGISTIC_AMPLITUDE = math.tanh(LOGISTIC_STEEPNESS / 4)


@dataclass(frozen=True, slots=True)
class Matching:
    """How a set of levels is compared with a set pattern.

    `curve` holds the raw matches that score 0 and 1. With a `spread`, a feature counts by the distance
    of its level from the pattern's expected level, and not by its magnitude.
    """

    mode: Mode = "inclusive"
    curve: tuple[float, float] = (0.0, 1.0)
    logistic: bool = False
    spread: float | None = None

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise InputError(format_unknown("matching mode", self.mode, get_args(Mode)))
        if not 0 <= self.curve[0] < self.curve[1]:
            raise InputError(f"curve must be [low, high] with 0 <= low < high, got {list(self.curve)}")
        if self.spread is not None and not self.spread > 0:
            raise InputError(f"spread must be > 0, got {self.spread!r}")

    def apply_curve(self, raw: Floats) -> Floats:
        """Convert non-negative raw matches to scores, in place."""
        low, high = self.curve
        if low:
            raw -= low
        if high - low != 1:
            raw /= high - low
        if low or (len(raw) and raw[raw.argmax()] > 1):
            raw.clip(0.0, 1.0, out=raw)
        if self.logistic:  # rescaled so that 0 and 1 are fixed points
            logistic_scores = 0.5 + np.tanh(LOGISTIC_STEEPNESS / 2 * (raw - 0.5)) / (2 * LOGISTIC_AMPLITUDE)
            np.copyto(raw, logistic_scores, where=(raw > 0) & (raw < 1))
        return raw


@dataclass(frozen=True, slots=True)
class Timing:
    """How timed events are compared with a temporal pattern.

    `speeds` are the slowest and fastest performance, where 2 is twice as fast as the pattern. An event may
    be `tolerance` ms early or late, in the pattern's own time. If the match is `exclusive`, input events that
    the pattern lacks lower its score.
    """

    speeds: tuple[float, float] = (0.5, 2.0)
    tolerance: float = 60.0
    exclusive: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.speeds[0] <= self.speeds[1]:
            raise InputError(f"speeds must be [low, high] with 0 < low <= high, got {list(self.speeds)}")
        if not self.tolerance > 0:
            raise InputError(f"tolerance must be > 0, got {self.tolerance!r}")


@dataclass(frozen=True, slots=True)
class Learning:
    """When an input becomes a new pattern, and how far it moves an old one."""

    novelty: float = 0.9  # an input is new unless some score exceeds this
    rate: float = 0.5
    annealing: float = 0.0  # a pattern's rate is divided by 1 + annealing × its updates so far
    min_size: int = 1  # smaller inputs create no new pattern
    salience: float = 1.0  # of a new pattern
    refractory: float = 0.0  # ms after a training example in which that pattern is not updated
    name_format: str = "pattern_{n}"
