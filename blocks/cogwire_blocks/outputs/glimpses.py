from itertools import accumulate
from typing import Any

from cogwire.runtime import (
    Block,
    Drawing,
    Frame,
    Query,
    SignalInput,
    State,
    as_level,
    strength,
    strongest,
    view,
)
from cogwire_blocks._charts import draw_fraction_curves

MAX_GLIMPSE_COUNT = 4096  # no image has more squares


def _create_record() -> dict[str, Any]:
    """`gains[n]` is how many more trials were correct after n glimpses than after n - 1."""
    return {"gains": [0], "is_correct": False, "glimpses": 0}


class Glimpses(Block):
    """Plots accuracy against the number of glimpses, beside a baseline such as random glimpses.

    Each label that comes on starts a trial. A reasoner that has stopped looking keeps its prediction. At the
    end it reports, for accuracy input, the mean number of glimpses and the accuracy after accuracy number.
    """

    category = "outputs"
    icon = "chart-bell-curve-cumulative"

    in_ = SignalInput("The `leading` output of a `percept` block.")
    baseline = SignalInput("The same, of another reasoner.")
    labels = SignalInput("The correct labels.")

    label = State("")
    trial_count = State(0)
    records = State({"directed": _create_record(), "baseline": _create_record()})

    def run(self) -> None:
        if label := strongest(self.labels.frame):
            self.label, self.trial_count = label, self.trial_count + 1
            for record in self.records.values():
                record["is_correct"] = False
        if self.label:
            self._record_predictions(self.records["directed"], self.in_.frame)
            self._record_predictions(self.records["baseline"], self.baseline.frame)

    def _record_predictions(self, record: dict[str, Any], frame: Frame) -> None:
        for prediction, level in frame.items():
            if 1 <= (count := strength(level)) <= MAX_GLIMPSE_COUNT:
                gains, is_correct = record["gains"], prediction == self.label
                gains += [0] * (int(count) + 1 - len(gains))
                gains[int(count)] += is_correct - record["is_correct"]
                record["is_correct"] = is_correct
                record["glimpses"] += 1

    def _compute_accuracies(self) -> dict[str, list[float]]:
        length = max(len(record["gains"]) for record in self.records.values())
        return {
            name: [correct / self.trial_count for correct in accumulate(gains + [0] * (length - len(gains)))]
            for name, record in self.records.items()
            if len(gains := record["gains"]) > 1
        }

    def finish(self) -> None:
        for name, accuracies in self._compute_accuracies().items():
            mean = self.records[name]["glimpses"] / self.trial_count
            self.report(f"{name} glimpses", mean, f"{name} glimpses  {mean:.2f}")
            curve = " ".join(f"{accuracy:.3f}" for accuracy in accuracies[1:])
            self.report(f"{name} curve", as_level(accuracies[1:]), f"{name} accuracy by glimpse  {curve}")

    @view("Accuracy against glimpses", Drawing, shown=True)
    def draw_curves(self, query: Query) -> Drawing:
        curves = {name: list(enumerate(values)) for name, values in self._compute_accuracies().items()}
        return draw_fraction_curves(curves, max(map(len, curves.values()), default=1) - 1, "glimpses")
