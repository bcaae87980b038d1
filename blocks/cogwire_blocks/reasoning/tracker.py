from math import inf
from typing import Any

from cogwire import factors
from cogwire.errors import InputError
from cogwire.runtime import (
    Block,
    Drawing,
    Integer,
    Number,
    Numbers,
    Query,
    SignalInput,
    SignalOutput,
    State,
    view,
)
from cogwire_blocks.reasoning._factor_block import get_active_levels
from cogwire_blocks.reasoning._factor_views import SERIES_COLOURS, draw_densities, draw_diagram

MAX_TRACK_COUNT = 1000  # bounds memory
RANGE_MARGIN_DEVIATIONS = 5  # a measurement further outside the range is not explained by noise


class Tracker(Block):
    """A Bayes filter that tracks continuous quantities, one for each id, through noisy measurements.

    A belief is a piecewise-linear density. With each measurement it drifts and widens by one step, and then
    narrows around the measurement. Without `outliers` that is a Kalman filter. With them, a distant
    measurement adds a second mode, which later measurements confirm or remove.

    A 0 after a measurement counts as its release.
    """

    category = "reasoning"
    icon = "crosshairs-gps"

    in_ = SignalInput("Measurements: the level is the measured value.")
    moves = SignalInput("Known displacements, which are added to the next step.")
    out = SignalOutput("The mean of each belief.")
    spread = SignalOutput("Its standard deviation.")

    range = Numbers((-10.0, 10.0), "The minimum and the maximum value.", -1e12, 1e12, restart=True)
    noise = Number(1.0, "The measurement noise: the standard deviation of a measurement.", 1e-9, 1e12)
    wander = Number(0.3, "The process noise: the standard deviation of a step.", 0, 1e12)
    drift = Number(0.0, "The mean of a step.", -1e12, 1e12)
    outliers = Number(0.0, "The probability that a measurement is uninformative.", 0, 0.99)
    prior = Numbers((0.0, inf), "The initial mean and standard deviation.", advanced=True, restart=True)
    pieces = Integer(128, "The number of linear pieces in a belief.", 2, 1000, advanced=True, restart=True)

    beliefs = State(dict[str, Any]())
    measurements = State(dict[str, float]())
    is_active = State(dict[str, bool]())
    pending_shifts = State(dict[str, float]())

    def check(self) -> None:
        if self.range[0] >= self.range[1]:
            raise InputError(f"range must be increasing, such as [-10, 10], got {list(self.range)}")
        if not (abs(self.prior[0]) < inf and self.prior[1] >= 1e-9):
            raise InputError(f"prior must be a finite mean and a deviation > 0, got {list(self.prior)}")

    def configure(self) -> None:
        variable = factors.Variable.continuous("value", self.range[0], self.range[1], self.pieces)
        self._filter = factors.Tracker(variable, self.wander, self.noise, self.outliers)

    def run(self) -> None:
        for id, shift in get_active_levels(self.moves.frame).items():
            self.pending_shifts[id] = self.pending_shifts.get(id, 0.0) + shift
        active, means, deviations = get_active_levels(self.in_.frame), {}, {}
        for id, measurement in self.in_.frame.items():
            if id in active or not self.is_active.get(id):
                self._update_belief(id, measurement)
                means[id], variance = self._filter.density(self.beliefs[id]).compute_moments("value")
                deviations[id] = variance**0.5
            self.is_active[id] = id in active
        self.out.send(means)
        self.spread.send(deviations)

    def _update_belief(self, id: str, value: float) -> None:
        shift, margin = self.pending_shifts.pop(id, 0.0), RANGE_MARGIN_DEVIATIONS * self.noise
        if id in self.beliefs:
            belief = self._filter.predict(self.beliefs[id], self.drift + shift)
        elif len(self.beliefs) < MAX_TRACK_COUNT:
            belief = self._filter.prior(self.prior[0] + shift, self.prior[1])
        else:
            raise InputError(f"with {id!r}, there are over {MAX_TRACK_COUNT:,} ids; put a filter block first")
        if not (self.outliers or self.range[0] - margin <= value <= self.range[1] + margin):
            raise InputError(f"{id!r} is {value:g}, far outside range; widen range, or set outliers")
        self.beliefs[id], self.measurements[id] = self._filter.correct(belief, value), value

    @view("Belief", Drawing, shown=True)
    def draw_beliefs(self, query: Query) -> Drawing:
        """The dot is the latest measurement."""
        ids = list(self.beliefs)[: len(SERIES_COLOURS)]
        return draw_densities({id: self._filter.density(self.beliefs[id]) for id in ids}, self.measurements)

    @view("Factor graph", Drawing)
    def draw_graph(self, query: Query) -> Drawing:
        positions = {"previous": (110.0, 50.0), "current": (370.0, 50.0), "measurement": (370.0, 160.0)}
        scopes = [["previous"], ["previous", "current"], ["current", "measurement"]]
        caption = f"step {self.drift:g} ± {self.wander:g}, measurement noise ± {self.noise:g}"
        return draw_diagram(positions, scopes, {}, ["measurement"], caption)
