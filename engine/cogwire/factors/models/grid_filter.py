"""A grid-based Bayes filter, which tracks a continuous state through noisy measurements."""

from math import inf, isfinite, pi, sqrt

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Array, Function, Variable, log
from cogwire.factors.models.hidden_markov import TransitionFactor, normalize_logs


class Tracker:
    """`wander` and `noise` are the standard deviations of the process noise and the measurement noise.

    `outliers` is the probability that a measurement is uninformative. At 0, this agrees with a Kalman filter;
    otherwise a belief can be multimodal. A belief is an array of log probabilities, which the caller stores.
    """

    def __init__(self, variable: Variable, wander: float, noise: float, outliers: float = 0.0) -> None:
        if not variable.breakpoints:
            raise InputError(f"variable {variable.name!r} is discrete; create it with Variable.continuous")
        if not (wander >= 0 and 0 < noise < inf):
            raise InputError(f"wander must be >= 0, and noise finite and > 0, got {wander} and {noise}")
        if not 0 <= outliers < 1:
            raise InputError(f"outliers (outlier probability) must be in [0, 1), got {outliers}")
        self.variable, self.wander, self.noise, self.outliers = variable, wander, noise, outliers
        self._shift, self._transition = 0.0, self._create_transition(0.0)

    def prior(self, mean: float = 0.0, spread: float = inf) -> Array:
        """Return a Gaussian belief with the standard deviation `spread`; uniform if that is infinite."""
        return normalize_logs(log(self.variable.widths) + self._compute_log_gaussian(mean, spread))

    def predict(self, belief: Array, shift: float = 0.0) -> Array:
        """Return `belief` one time step later, after the known displacement `shift`."""
        if shift != self._shift:
            self._shift, self._transition = shift, self._create_transition(shift)
        return self._transition.send_message(belief)

    def correct(self, belief: Array, reading: float) -> Array:
        likelihood = self._compute_log_gaussian(reading, self.noise)
        if self.outliers:
            odds = self.outliers / (1 - self.outliers) * self.noise * sqrt(2 * pi)
            likelihood = np.logaddexp(likelihood, np.log(odds / self.variable.widths.sum()))
        return normalize_logs(belief + likelihood)

    def density(self, belief: Array) -> Function:
        return self.variable.density(np.exp(belief))

    def _compute_log_gaussian(self, mean: float, deviation: float) -> Array:
        if not isfinite(mean):
            raise InputError(f"a mean or a reading must be finite, got {mean}")
        return np.asarray(-0.5 * ((self.variable.points - mean) / deviation) ** 2)

    def _create_transition(self, shift: float) -> TransitionFactor:
        points, widths = self.variable.points, self.variable.widths
        if not isfinite(shift):
            raise InputError(f"shift must be finite, got {shift}")
        targets = np.clip(points + shift, points[0], points[-1])
        logs = log(widths) - 0.5 * ((points - targets[:, None]) / max(self.wander, widths.max())) ** 2
        if self.wander < widths.max():  # too narrow for the grid, so mix a wider Gaussian with a pure shift
            # Dividing the shift between the two nearest points preserves its mean, however small it is.
            positions = np.interp(targets, points, np.arange(len(points)))
            shifted = np.maximum(1 - abs(positions[:, None] - np.arange(len(points))), 0)
            weight = (self.wander / widths.max()) ** 2
            logs -= np.logaddexp.reduce(logs, 1, keepdims=True)
            logs = np.logaddexp(log((1 - weight) * shifted), logs + log(np.array(weight)))
        return TransitionFactor(logs - np.logaddexp.reduce(logs, 1, keepdims=True))
