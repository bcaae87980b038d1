from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, compress
from math import inf
from typing import Any

from cogwire.io.natural_sort import get_natural_sort_key
from cogwire.runtime import (
    Block,
    Choice,
    Drawing,
    Frame,
    Grid,
    Milliseconds,
    Query,
    SignalInput,
    SignalOutput,
    State,
    Table,
    describe,
    strongest,
    view,
)
from cogwire_blocks._charts import draw_fraction_curves
from cogwire_blocks.outputs._prediction import get_active_levels, update_prediction

MAX_DRAWN_CLASSES = 40  # of the confusion matrix; the most common are shown
MAX_CURVE_POINTS = 200  # even, because batches are merged in pairs
NO_PREDICTION = ""
UNKNOWN_LABEL = "?"


class Score(Block):
    """Reports a run's metrics at its end, or scores predictions against labels.

    With only its first input linked, it reports the last level of each id, such as an environment's `score`.

    With `labels` linked, each label that comes on starts a trial, which lasts until the next. The prediction
    is the strongest id at the first input in that time, and no prediction counts as wrong. It reports
    `accuracy` as a fraction, with `correct`, `unanswered` and `trials`. A trial with the label `?` is not
    scored; if there are any, `unlabelled` counts them.
    """

    category = "outputs"
    icon = "scoreboard-outline"

    in_ = SignalInput("Metrics or, with labels, predictions.")
    labels = SignalInput("The true labels.")
    out = SignalOutput("The current metrics. A trial counts as wrong until its prediction arrives.")

    judge = Choice(("last", "first"), "Which prediction counts when a trial has several in sequence.")
    window = Milliseconds(0, "The deadline for a prediction after its label; 0 means the next label.")

    latest = State(dict[str, Any]())  # the metrics, or this trial's active predictions
    label = State(UNKNOWN_LABEL)
    prediction = State(NO_PREDICTION)
    trial_start = State(0)
    counts = State(dict[str, dict[str, int]]())  # label → prediction → count
    batches = State([[0, 0]])  # correct and total trials; adjacent batches are merged in a long run
    batch_size = State(1)
    totals = State({"correct": 0, "unanswered": 0, "trials": 0})  # of the completed trials

    def run(self) -> None:
        if not self.labels.channels:
            self.latest.update(self.in_.frame)
            self.out.send(self.in_.frame)
            return
        previous = self.prediction
        self._update_trial()
        if self.out.has_listeners and (self.prediction != previous or get_active_levels(self.labels.frame)):
            self.out.send(self._compute_metrics())

    def _update_trial(self) -> None:
        if labels := get_active_levels(self.labels.frame):
            self._close_trial()
            self.label, self.prediction = strongest(labels, -inf), NO_PREDICTION
            self.trial_start, self.latest = self.now, {}
            if self.label == UNKNOWN_LABEL:
                self.totals = {**self.totals, "unlabelled": self.totals.get("unlabelled", 0) + 1}
        is_late = self.window and self.now - self.trial_start > self.window
        if self.label == UNKNOWN_LABEL or is_late or (self.prediction and self.judge == "first"):
            return
        self.prediction = update_prediction(self.latest, self.in_.frame) or self.prediction

    def _close_trial(self) -> None:
        if self.label == UNKNOWN_LABEL:
            return
        self.totals = self._compute_totals()
        predictions = self.counts.setdefault(self.label, {})
        predictions[self.prediction] = predictions.get(self.prediction, 0) + 1
        if self.batches[-1][1] == self.batch_size:
            if len(self.batches) == MAX_CURVE_POINTS:
                pairs = zip(self.batches[::2], self.batches[1::2], strict=True)
                self.batches = [[a[0] + b[0], a[1] + b[1]] for a, b in pairs]
                self.batch_size *= 2
            self.batches.append([0, 0])
        self.batches[-1][0] += self.prediction == self.label
        self.batches[-1][1] += 1

    def _compute_totals(self) -> dict[str, int]:
        """Return the totals, including the current trial."""
        totals = dict(self.totals)
        if self.label != UNKNOWN_LABEL:
            totals["correct"] += self.prediction == self.label
            totals["unanswered"] += self.prediction == NO_PREDICTION
            totals["trials"] += 1
        return totals

    def _list_outcomes(self) -> Iterator[tuple[str, str, int]]:
        """Yield each label and prediction with its count, including the current trial."""
        for label, predictions in self.counts.items():
            yield from ((label, prediction, count) for prediction, count in predictions.items())
        if self.label != UNKNOWN_LABEL:
            yield self.label, self.prediction, 1

    def _compute_metrics(self) -> Frame:
        if not self.labels.channels:
            return self.latest
        totals = {name: float(total) for name, total in self._compute_totals().items()}
        if not totals["trials"]:
            return {name: total for name, total in totals.items() if name == "unlabelled"}
        return {"accuracy": totals["correct"] / totals["trials"], **totals}

    def finish(self) -> None:
        metrics = self._compute_metrics()
        if not metrics:
            self.notify(f"there is nothing to report: no {'label' if self.labels.channels else 'event'} came")
        for id, metric in metrics.items():
            self.report(id, metric, f"{id}  {metric:.6g}" if isinstance(metric, float) else "")

    @view("Figures", Table, shown=True)
    def draw_metrics(self, query: Query) -> Table:
        rows = [(id, describe(metric)) for id, metric in self._compute_metrics().items()]
        labels = Counter[str]()
        for label, _, count in self._list_outcomes():
            labels[label] += count
        for label, count in labels.most_common(1):  # the majority-class baseline
            rows.append((f"always predicting {label}", describe(count / labels.total())))
        return Table.of(("Metric", "Value"), rows, query)

    @view("Confusion", Grid)
    def draw_confusion_matrix(self, query: Query) -> Grid:
        """Draw a row for each true label, and a column for each prediction."""
        import numpy as np

        outcomes = sorted(self._list_outcomes(), key=lambda outcome: -outcome[2])
        most_common = list(dict.fromkeys(label for label, _, _ in outcomes))[:MAX_DRAWN_CLASSES]
        if not (labels := sorted(most_common, key=get_natural_sort_key)):
            return Grid(np.zeros((0, 0)))
        indices = {label: index for index, label in enumerate(labels)}
        matrix = np.zeros((len(labels), len(labels) + 2))
        for label, prediction, count in outcomes:
            if label in indices:
                column = indices.get(prediction, -1 if prediction == NO_PREDICTION else -2)
                matrix[indices[label], column] += count
        rows = [f"true {label}" for label in labels]
        columns = [*(f"predicted {label}" for label in labels), "other", "no prediction"]
        is_visible = matrix.any(axis=0) | (np.arange(len(columns)) < len(labels))
        return Grid(
            matrix[:, is_visible], rows, list(compress(columns, is_visible)), high=max(matrix.max(), 1)
        )

    @view("Learning curve", Drawing)
    def draw_learning_curve(self, query: Query) -> Drawing:
        batches = self.batches + [[self.prediction == self.label, 1]] * (self.label != UNKNOWN_LABEL)
        correct = [0, *accumulate(batch[0] for batch in batches if batch[1])]
        trials = [0, *accumulate(batch[1] for batch in batches if batch[1])]
        window = max(len(trials) // 10, 5)

        def compute_point(first: int, last: int) -> tuple[float, float]:
            return trials[last], (correct[last] - correct[first]) / (trials[last] - trials[first])

        ends = range(1, len(trials))
        curves = {
            "cumulative": [compute_point(0, end) for end in ends],
            "recent": [compute_point(max(end - window, 0), end) for end in ends],
        }
        return draw_fraction_curves(curves, trials[-1], "trials")
