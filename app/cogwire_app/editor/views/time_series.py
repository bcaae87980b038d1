"""Levels against time, as step curves: a level holds until it changes."""

import math
from time import perf_counter
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QMenu

from cogwire.runtime import Curves, describe
from cogwire_app.editor.common.theme import get_theme, mix_colours
from cogwire_app.editor.common.widgets import create_small_button
from cogwire_app.editor.views.base import EventKey, Rows, ViewWidget, stack_widgets
from cogwire_app.editor.views.legend import Legend
from cogwire_app.editor.views.plot_widget import Curve, PlotWidget, Range
from cogwire_app.editor.views.sample_buffer import SampleBuffer, Trace, downsample_points
from cogwire_app.worker.protocol import compile_search

MAX_MARKERS = 300  # per curve; more would overlap
RANKING_PERIOD_SECONDS = 0.4  # limits the cost of ranking, and how often the legend changes
RANKING_HYSTERESIS = 1.1  # the factor by which an id must exceed a plotted one to replace it


class TimeSeriesView(ViewWidget):
    is_searchable = is_tabular = True

    def __init__(self, declaration: Curves) -> None:
        super().__init__()
        self.declaration = declaration
        self.samples = SampleBuffer()
        self.ids: list[str] = []  # those in the legend
        self.curves: dict[tuple[str, bool], Curve] = {}  # by id, and whether it predates a rewind
        self._colour_indices: dict[str, int] = {}
        self._hidden_ids: set[str] = set()
        self._now, self._rank_due_time = 0, 0.0
        self._manual_range: Range | None = None  # set by panning or zooming
        self.plot, self.legend = PlotWidget(self.find_event), Legend()
        self.plot.time_hovered.connect(self.time_hovered)
        self.plot.range_requested.connect(self._set_manual_range)
        self.legend.key_selected.connect(self._toggle_curve)
        stack_widgets(self, self.plot, self.legend).setStretch(0, 1)
        button = create_small_button("arrow-expand-horizontal", "Show the entire run", self._set_manual_range)
        button.setCheckable(True)
        self.entire_run_button, self.tool_buttons = button, [button]

    def set_data(self, data: Any) -> None:
        self.samples.add_samples(data)
        self.schedule_redraw()

    def clear_data(self) -> None:
        self.samples, self.ids, self._now, self.plot.level_range = SampleBuffer(), [], 0, (0.0, 1.0)
        self._set_manual_range()

    def set_time(self, now: int, is_rewound: bool) -> None:
        previous_end, self._now = self._compute_end_time(), now
        if is_rewound:
            self.samples.rewind_to(now)
        if is_rewound or self._compute_end_time() != previous_end:
            self.schedule_redraw()

    def set_time_cursor(self, time: float | None) -> None:
        if time != self.plot.time_cursor:
            self.plot.time_cursor = time
            self.plot.update()
            self._update_legend()

    def _compute_end_time(self) -> float:
        """Return where the curves end: soon after the last event or reference point, to keep it in view."""
        reference_ends = (points[:, 0].max(initial=0) for points in self.samples.reference.values())
        last = max(self.samples.last_time, min(max(reference_ends, default=0), self._now))
        return max(min(self._now, last + min(self.declaration.window, max(last, 1000)) / 10), last)

    def _compute_auto_range(self) -> Range:
        """Return the time range that follows the run. It grows in round steps until it fills the window."""
        if not (self.samples.traces or self.samples.old_traces):
            return 0, self.declaration.window
        window = math.inf if self.entire_run_button.isChecked() else self.declaration.window
        end = self._compute_end_time()
        end = max(end, min(self.samples.old_last_time, end + window / 2))
        if end >= window:
            return end - window, end
        decade = 10 ** math.floor(math.log10(max(end, 100)))
        round_ends = (step * decade for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * decade >= end)
        return 0, min(next(round_ends), window)

    def _select_ids(self) -> None:
        """Select the `top` strongest ids in the time range, and assign their colours."""
        traces, top = self.samples.old_traces | self.samples.traces, self.declaration.top
        ids = list(filter(compile_search(self.query.search), traces))
        if len(ids) > top:
            if len(self.ids) == top and set(self.ids) <= set(ids) and perf_counter() < self._rank_due_time:
                return
            self._rank_due_time = perf_counter() + RANKING_PERIOD_SECONDS

            def compute_score(id: str) -> float:
                peak = np.fmax.reduce(np.abs(traces[id].get_points(*self.plot.time_range)[1]), initial=0)
                return float(peak) * (RANKING_HYSTERESIS if id in self.ids else 1)

            strongest = set(sorted(ids, key=compute_score, reverse=True)[:top])
            ids = [id for id in ids if id in strongest]
        self.ids = ids
        if self.query.search:  # an id keeps its colour while others are filtered out
            ids = list(dict.fromkeys([*list(self._colour_indices)[:top], *ids]))
        indices = {id: self._colour_indices[id] for id in ids if id in self._colour_indices}
        unused = (index for index in range(len(ids)) if index not in indices.values())
        self._colour_indices = indices | {id: next(unused) for id in ids if id not in indices}

    def _get_colour(self, id: str, is_old: bool = False) -> QColor:
        theme = get_theme()
        cycle, index = divmod(self._colour_indices[id], len(theme.series))
        colour = mix_colours(theme.series[index], theme.foreground, 0.4 * (cycle % 3))
        return mix_colours(theme.surface, colour.name(), 0.35) if is_old else colour

    def redraw_content(self) -> None:
        plot, samples = self.plot, self.samples
        self.paint_seconds = plot.paint_seconds + self.legend.paint_seconds
        plot.time_range = self._manual_range or self._compute_auto_range()
        self._select_ids()
        ids = [id for id in self.ids if id not in self._hidden_ids]
        old = True, samples.old_traces, samples.old_last_time
        self.curves = {
            (id, is_old): Curve(*self._compute_steps(traces[id], end), self._get_colour(id, is_old))
            for is_old, traces, end in (old, (False, samples.traces, self._compute_end_time()))
            for id in ids
            if id in traces
        }
        markers = [self._create_markers(id) for id in ids if id in samples.reference]
        plot.set_curves(list(self.curves.values()), markers)
        self._update_legend()

    def _create_markers(self, id: str) -> Curve:
        points, (start, end) = self.samples.reference[id], self.plot.time_range
        points = points[(start <= points[:, 0]) & (points[:, 0] <= end) & np.isfinite(points[:, 1])]
        times, levels = points[:: len(points) // MAX_MARKERS + 1].T
        return Curve(times, levels, self._get_colour(id))

    def _compute_steps(self, trace: Trace, end: float) -> tuple[Any, Any]:
        """Return the times and levels of the corners of the step curve, which starts from level 0."""
        start, end = self.plot.time_range[0], min(self.plot.time_range[1], end)
        times, values = downsample_points(*trace.get_points(start, end), max(self.width() // 2, 50))
        if not len(times) or end < start:
            return np.empty(0), np.empty(0)
        x, y = np.append(np.repeat(times, 2), end), np.append(0.0, np.repeat(values, 2))
        first = int(times[0] <= start)
        return np.maximum(x[first:], start), y[first:]

    def _update_legend(self) -> None:
        traces, cursor, entries = self.samples.traces, self.plot.time_cursor, {}
        for id in self.ids:
            level = traces[id].get_level(math.inf if cursor is None else cursor) if id in traces else 0.0
            entries[id] = None if id in self._hidden_ids else self._get_colour(id), _format_level(level)
        omitted_count = 0 if self.query.search else max(self.samples.id_count - len(self.ids), 0)
        self.legend.set_entries(entries, omitted_count, self.size(), self._is_recently_active)

    def _is_recently_active(self, id: str) -> bool:
        (start, end), time = self.plot.time_range, self.samples.last_time
        trace = self.samples.traces.get(id)
        return bool(trace and trace.get_points(time - (end - start) / 10, time)[1].any())

    def _toggle_curve(self, id: str) -> None:
        self._hidden_ids ^= {id}
        self.schedule_redraw()

    def _set_manual_range(self, time_range: Range | None = None) -> None:
        """Show `time_range`, or follow the run if it is None."""
        self._manual_range = time_range
        self.schedule_redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.schedule_redraw()

    def find_event(self, position: QPoint) -> EventKey | None:
        """Return the event that set the level of the nearest curve; the latest one in a tie."""
        if self.legend.geometry().contains(position):
            return self.legend.find_event(self.legend.mapFrom(self, position))
        (time, level), traces, candidates = self.plot.map_to_data(position), self.samples.traces, []
        for id in (traces.keys() & self.ids) - self._hidden_ids:
            times, values = traces[id].get_points(time, time)
            if len(times) and not math.isnan(values[-1]):
                candidates.append((abs(values[-1] - level), -times[-1], id, int(times[-1])))
        return min(candidates)[2:] if candidates else None

    def populate_menu(self, menu: QMenu, position: QPoint) -> None:
        if self._manual_range:
            menu.addAction("Follow the run", lambda: self._set_manual_range())
        if self.samples.old_traces:
            menu.addAction("Clear the curves from before the rewind", self._clear_old_curves)

    def _clear_old_curves(self) -> None:
        self.samples.clear_old_traces()
        self.schedule_redraw()

    def get_rows(self) -> Rows:
        ids = filter(compile_search(self.query.search), self.samples.traces)
        return [("t", "id", "value"), *self.samples.list_events(ids, *self.plot.time_range)]

    def get_export_warning(self) -> str:
        has_gaps = self.samples.exact_start_time > self.plot.time_range[0]
        return "the plot skipped some events; a log block keeps them all" if has_gaps else ""

    def paint_view(self, painter: QPainter) -> None:
        self.plot.paint_view(painter)
        painter.translate(self.legend.pos())
        self.legend.paint_view(painter)


def _format_level(level: float) -> str:
    if math.isnan(level) or not level:
        return ""
    return f"{level:.2f}" if 0.005 < abs(level) < 10 else describe(level)
