"""A sweep's results: a table of settings, and a plot of a score's mean and standard deviation."""

import html
import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QSplitter, QTableWidget, QTableWidgetItem

from cogwire.sweep.result_table import Summary
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.widgets import create_font

MAX_ROW_COUNT = 1000  # the table is rebuilt after every progress report


class SweepResults(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.table = QTableWidget(showGrid=False)
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.plot = pg.PlotWidget(background=theme.get_theme().surface, enableMenu=False)
        self._legend = self.plot.addLegend()
        for side in ("bottom", "left"):  # on a labelled axis, an SI prefix would freeze a factor of 1,000
            self.plot.getAxis(side).enableAutoSIPrefix(False)
        self.addWidget(self.table)
        self.addWidget(self.plot)
        self.setSizes([2400, 2600])

    def show_results(self, targets: Sequence[str], score: str, ranked: Sequence[Summary]) -> None:
        """Show `ranked`, which is sorted with the best setting first."""
        self.table.setColumnCount(len(targets) + 3)
        self.table.setHorizontalHeaderLabels([*targets, "Mean", "Std. dev.", "Runs"])
        self.table.setRowCount(min(len(ranked), MAX_ROW_COUNT))
        for row, summary in enumerate(ranked[:MAX_ROW_COUNT]):
            run_text = str(summary.run_count)
            if summary.missing_count:
                run_text += f" of {summary.run_count + summary.missing_count}"
            cells = [*summary.setting, f"{summary.mean:.4g}", f"{summary.standard_deviation:.2g}", run_text]
            for column, text in enumerate(cells):
                item = QTableWidgetItem(text)
                item.setFont(create_font(bold=row == 0 and not summary.missing_count))
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.table.setItem(row, column, item)
        self._draw_plot(targets, score, ranked)

    def _draw_plot(self, targets: Sequence[str], score: str, summaries: Sequence[Summary]) -> None:
        """Plot the first parameter on the x axis, with a curve for each setting of the other parameters."""
        colours = theme.get_theme()
        self.plot.clear()
        self.plot.setBackground(colours.surface)
        self._legend.setLabelTextColor(colours.foreground)
        for side, text in (("bottom", "".join(targets[:1])), ("left", score)):
            self.plot.getAxis(side).setPen(colours.line)
            self.plot.getAxis(side).setTextPen(colours.faint)
            self.plot.setLabel(side, html.escape(text), color=colours.faint)
        values = sorted({"".join(summary.setting[:1]) for summary in summaries})
        positions, ticks = {value: _parse_number(value) for value in values}, None
        if not all(map(math.isfinite, positions.values())):
            positions = {value: float(index) for index, value in enumerate(sorted(values, key=_get_sort_key))}
            ticks = [[(position, value[:24]) for value, position in positions.items()]]
        self.plot.getAxis("bottom").setTicks(ticks)
        curves: dict[tuple[str, ...], list[tuple[float, float, float]]] = {}
        for summary in sorted(summaries):
            point = positions["".join(summary.setting[:1])], summary.mean, summary.standard_deviation
            curves.setdefault(summary.setting[1:], []).append(point)
        for colour, (other_values, points) in zip(colours.series, curves.items(), strict=False):
            x, mean, deviation = np.array(sorted(points)).T
            name = html.escape(", ".join(other_values)) or None
            self.plot.addItem(pg.ErrorBarItem(x=x, y=mean, height=2 * deviation, pen=colour))
            self.plot.plot(
                x, mean, pen=colour, symbol="o", symbolBrush=colour, symbolPen=None, name=name, antialias=True
            )


def _parse_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _get_sort_key(text: str) -> float:
    return math.inf if math.isnan(number := _parse_number(text)) else number
