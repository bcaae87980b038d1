"""The Bayes filter for a continuous state."""

import numpy as np
import pytest
from pytest import approx

from cogwire.factors import Tracker, Variable


def compute_moments(tracker, belief):
    return tracker.density(belief).compute_moments("x")


def test_correct_matches_kalman_update():
    tracker = Tracker(Variable.continuous("x", -6, 6, 64), wander=0, noise=1)
    assert compute_moments(tracker, tracker.correct(tracker.prior(0, 1), 1)) == approx((0.5, 0.5), abs=0.01)


@pytest.mark.parametrize("wander", [0, 0.02, 0.1, 0.7])
def test_tracker_matches_kalman_filter(wander):
    random, tracker = np.random.default_rng(0), Tracker(Variable.continuous("x", -10, 10, 128), wander, 1)
    belief, mean, variance = tracker.prior(-3, 1), -3, 1
    for step in range(20):
        reading = random.normal(step * 0.3 - 3)
        belief = tracker.correct(tracker.predict(belief, 0.3), reading)
        mean, variance = mean + 0.3, variance + wander**2
        gain = variance / (variance + 1)
        mean, variance = mean + gain * (reading - mean), (1 - gain) * variance
    assert compute_moments(tracker, belief) == approx((mean, variance), abs=0.015)


def test_tracker_ignores_outlier():
    tracker = Tracker(Variable.continuous("x", -10, 10), 0.1, 0.5, outliers=0.1)
    assert compute_moments(tracker, tracker.correct(tracker.prior(0, 0.5), 8))[0] == approx(0, abs=0.01)
