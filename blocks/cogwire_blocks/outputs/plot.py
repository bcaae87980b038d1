from collections.abc import Mapping, Sequence
from itertools import islice
from math import dist, inf, sqrt

from cogwire.errors import format_unknown
from cogwire.formats.reference_table import read_reference
from cogwire.formats.table_reader import TABLE_PATTERNS
from cogwire.runtime import (
    Block,
    Curves,
    File,
    Integer,
    Milliseconds,
    Query,
    SignalInput,
    State,
    Table,
    Text,
    Texts,
    View,
    compile_id_filter,
    strength,
    view,
)

MAX_OTHER_IDS = 20  # candidates for the "did you mean" hint


class Plot(Block):
    """Plots a curve for each id against virtual time.

    `reference` is a table with the time, in ms or under the heading seconds, and a column for each id. The
    block overlays it on the curves, and at the end reports their fit as `rmse` and `r2`, with the number of
    `points`. Each point is compared with the level that its id had at that time: 0 before its first event,
    and the last level after its last. To exclude a column, list the others in `ids`.
    """

    category = "outputs"
    icon = "chart-line"

    in_ = SignalInput("The signals to draw.")

    title = Text("", "A heading for the plot.")
    window = Milliseconds(10_000, "The visible time span.", low=1)
    ids = Texts((), "Only these ids; * is a wildcard, as in stereotype_*.")
    top = Integer(12, "The maximum number of curves; the strongest are shown.", 1, 100)
    reference = File("A table of data to compare.", patterns=TABLE_PATTERNS, check=read_reference)

    levels = State(dict[str, float]())  # of the ids that have data
    samples = State(dict[str, list[float]]())  # their levels at the data's times so far
    other_ids = State(list[str]())  # the first ids that arrived without reference data

    _data: Mapping[str, Sequence[tuple[int, float]]] = {}

    def views(self) -> Sequence[View]:
        curves = Curves(self.title or "Plot", "in", self.window, self.ids, self.top, self._data, shown=True)
        return [curves, *super().views()] if self.reference else [curves]

    def begin(self) -> None:
        self._data = read_reference(self.reference) if self.reference else {}

    def run(self) -> None:
        if len(self.levels) < len(self._data) and len(self.other_ids) < MAX_OTHER_IDS:
            new = (id for id in self.in_.frame if id not in self._data and id not in self.other_ids)
            self.other_ids += islice(new, MAX_OTHER_IDS)
        for id in self._data:
            if id in self.in_.frame:
                self.samples[id] = self._extend_samples(id, self.now, self.samples.get(id, []))
                self.levels[id] = strength(self.in_.frame[id])

    def _extend_samples(self, id: str, end_time: float, samples: list[float]) -> list[float]:
        points = self._data[id]
        while len(samples) < len(points) and points[len(samples)][0] < end_time:
            samples.append(self.levels.get(id, 0.0))
        return samples

    def finish(self) -> None:
        for id in self._get_fitted_ids():
            if id not in self.levels:
                self.notify(
                    f"a reference column is compared with 0: {format_unknown('id', id, self.other_ids)}"
                )
        for name, metric in self._compute_fit().items():
            self.report(name, metric)

    def _get_fitted_ids(self) -> list[str]:
        is_selected = compile_id_filter(self.ids)
        return [id for id in self._data if id in self.levels or not self.ids or is_selected(id)]

    def _compute_fit(self) -> Mapping[str, float]:
        """Return the root mean square error, the explained variance and the number of points."""
        data, model = list[float](), list[float]()
        for id in self._get_fitted_ids():
            data += [value for _, value in self._data[id]]
            model += self._extend_samples(id, inf, list(self.samples.get(id, ())))[: len(self._data[id])]
        if not data:
            return {}
        error, spread = dist(data, model), dist(data, [sum(data) / len(data)] * len(data))
        explained = {"r2": 1 - (error / spread) * (error / spread)} if spread else {}
        return {"rmse": error / sqrt(len(data)), **explained, "points": len(data)}

    @view("Fit", Table, shown=True)
    def draw_fit(self, query: Query) -> Table:
        return Table.of(("Metric", "Value"), list(self._compute_fit().items()), query)
