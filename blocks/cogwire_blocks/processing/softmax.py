import math
from collections.abc import Sequence
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import (
    Bars,
    Block,
    Cause,
    Dynamic,
    Expression,
    Frame,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    State,
    as_level,
    is_array,
    strength,
    view,
)

DEFAULT_FUNCTION = "exp(value)"


class Softmax(Block):
    """Normalizes the levels that are on to probabilities that sum to 1: f(x) / Σ f(x).

    Levels are first divided by the temperature, so a low one favours the strongest and a high one flattens
    the distribution. With `value` as the function, levels are only rescaled. An array is normalized over its
    own cells.
    """

    icon = "chart-histogram"

    in_ = SignalInput("The levels to normalize.", levels=True)
    out = SignalOutput("Their probabilities.")

    temperature = Dynamic(Number(1.0, "The divisor of the levels.", low=1e-9))
    function = Expression(DEFAULT_FUNCTION, "The f of the formula, such as value ** 2; never negative.")

    probabilities = State(dict[str, float]())

    def run(self) -> None:
        temperature, numbers, arrays = self.temperature(), {}, {}
        for id, level in self.in_.levels.items():
            if is_array(level):
                arrays[id] = self._normalize_array(id, level / temperature)
            else:
                numbers[id] = level / temperature
        self.probabilities = self._normalize_levels(numbers)
        self.out.hold(self.probabilities | arrays, repeat=self.in_.rose)

    def _normalize_levels(self, levels: Frame) -> dict[str, float]:
        if self.settings["function"] == DEFAULT_FUNCTION:
            maximum = max(levels.values(), default=0.0)  # subtracted, so that nothing overflows
            weights = {id: math.exp(x - maximum) if x < maximum else 1.0 for id, x in levels.items()}
        else:
            weights = {id: strength(self.function(id, level)) for id, level in levels.items()}
        total = _validate_total(sum(weights.values()), min(weights.values(), default=0.0))
        return {id: weight / total for id, weight in weights.items() if weight}

    def _normalize_array(self, id: str, array: Any) -> Any:
        import numpy as np

        if self.settings["function"] == DEFAULT_FUNCTION:
            weights = np.exp(array - array.max())
        else:
            weights = self.function(id, array) + np.zeros(array.shape)
        return as_level(weights / (_validate_total(weights.sum(), weights.min()) or 1))

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        competitors = [Cause("in", other, "a competitor") for other in self.probabilities if other != id]
        return [Cause("in", id), *competitors]

    @view("Shares", Bars)
    def draw_bars(self, query: Query) -> Bars:
        return Bars(dict(sorted(self.probabilities.items(), key=lambda pair: -pair[1])[: query.limit]))


def _validate_total(total: float, minimum: float) -> float:
    if minimum < 0 or not math.isfinite(total):
        reason = f"function must be finite and not negative, got {minimum if minimum < 0 else total:g}"
        raise InputError(f"{reason}; use one such as max(value, 0)")
    return total
