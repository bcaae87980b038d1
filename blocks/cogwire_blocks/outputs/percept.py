from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogwire.errors import InputError, format_unknown
from cogwire.nars import Reasoner
from cogwire.nars.perception.classification import Classification
from cogwire.runtime import (
    Bars,
    Block,
    Drawing,
    Grid,
    MessageInput,
    Query,
    SignalInput,
    SignalOutput,
    State,
    Table,
    Texts,
    View,
    view,
)
from cogwire_blocks._charts import draw_fraction_curves
from cogwire_blocks.outputs import _perception_views as views

MAX_CURVE_POINTS = 100  # above this, every second point is dropped


class Percept(Block):
    """Shows how a reasoner classifies the current image.

    Link the reasoner's `operations` to it, and the image before edge detection. Its learning curve counts the
    training examples whose label the reasoner predicted before it learned from them.
    """

    category = "outputs"
    icon = "eye-check-outline"

    in_ = MessageInput("The operations of the reasoner to watch.")
    image = SignalInput("The image that it is shown.")
    leading = SignalOutput("The best label after each glimpse; its level counts the glimpses.")

    show = Texts(("Spotlight", "Desire as it builds", "Learning curve"), "The views that open by default.")

    latest_image = State[Any](None)
    example_count = State(0)
    correct_count = State(0)
    checkpoints = State([[0, 0]])  # both counts, after every `stride` examples
    stride = State(1)

    def check(self) -> None:
        titles = [item.title for item in self.views()]
        for title in self.show:
            if title not in titles:
                raise InputError(format_unknown("view", title, titles))

    def views(self) -> Sequence[View]:
        return [replace(item, shown=item.title in self.show) for item in super().views()]

    @property
    def reasoner(self) -> Reasoner | None:
        stores = (self.stores.get(channel.outlet.block.name) for channel in self.in_.channels)
        return next((store for store in stores if isinstance(store, Reasoner)), None)

    @property
    def classification(self) -> Classification | None:
        reasoner = self.reasoner
        return reasoner.perception.classification if reasoner and reasoner.perception else None

    def run(self) -> None:
        for level in self.image.frame.values():
            if isinstance(level, np.ndarray):
                self.latest_image = level
                if (result := self.classification) and result.batch.label:
                    self._record_example(result.best_label is result.batch.label)
        if self.in_.messages and self.leading.has_listeners and (result := self.classification):
            count = len(views.list_seen_squares(result.batch)) if result.batch.spotlight else 1
            self.leading.hold({views.get_name(result.best_label) if result.best_label else "?": float(count)})

    def _record_example(self, is_correct: bool) -> None:
        self.example_count += 1
        self.correct_count += is_correct
        if self.example_count % self.stride == 0:
            self.checkpoints.append([self.example_count, self.correct_count])
            if len(self.checkpoints) > MAX_CURVE_POINTS:
                self.checkpoints, self.stride = self.checkpoints[::2], 2 * self.stride

    @view("Spotlight", Drawing)
    def draw_spotlight(self, query: Query) -> Drawing:
        return views.draw_spotlight(self.latest_image, self.classification)

    @view("Desire", Bars)
    def draw_desires(self, query: Query) -> Bars:
        result, reasoner = self.classification, self.reasoner
        return views.draw_desires(result, reasoner.settings.horizon) if result and reasoner else Bars({})

    @view("Desire as it builds", Drawing)
    def draw_accumulation(self, query: Query) -> Drawing:
        return views.draw_accumulation(self.classification)

    @view("For and against", Grid)
    def draw_evidence_map(self, query: Query) -> Grid:
        """Draw where the evidence for the best label is, and where that for the runner-up is."""
        if not (result := self.classification) or not result.labels:
            return Grid(np.zeros((0, 0)))
        values = views.spread_over_cells(result.batch, views.compute_margins(result))
        limit = float(np.abs(values).max(initial=0)) or 1.0
        return Grid(values, low=-limit, high=limit)

    @view("Patches", Table)
    def draw_evidence_table(self, query: Query) -> Table:
        columns = "Patch", "Supports", "Rather than", "Margin", "Confidence"
        if not (result := self.classification) or not result.labels:
            return Table(columns, [], 0)
        batch, margins = result.batch, views.compute_margins(result)
        names = [*(views.get_name(result.labels[row]) for row in result.ranking[:2]), "anything else"][:2]
        rows = [
            (batch.get_event(i).text, *names[:: 1 if gain > 0 else -1], abs(gain), batch.confidence.item(i))
            for i in np.argsort(-np.abs(margins), kind="stable")
            if (gain := margins.item(i))
        ]
        return Table.of(columns, rows, query)

    @view("Learning curve", Drawing)
    def draw_learning_curve(self, query: Query) -> Drawing:
        points, window = self.checkpoints, max(len(self.checkpoints) // 10, 5)
        spans = [(points[max(index - window, 0)], point) for index, point in enumerate(points) if index]
        curves = {
            "overall": [(count, correct / count) for count, correct in points[1:]],
            "recent": [(end[0], (end[1] - start[1]) / (end[0] - start[0])) for start, end in spans],
        }
        return draw_fraction_curves(curves, points[-1][0], "examples")
