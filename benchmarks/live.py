"""The cost of watching a run: a circuit unthrottled in the editor, against the same circuit headless.

The editor's side is the real session and worker process, with the rewind history on, in a 1600 × 1000
offscreen window. Speed is virtual time per CPU second of the process that runs the circuit, so that other
load on the machine does not count; the worker's threads and updates are included. Each figure is the best
of a few repeats. The two sides alternate over the same range of virtual time, since a memory slows down as
it fills. Refreshes are a plot's paints with new data per second of wall time, and so need two free cores.

"20 curves" are 20 noisy signals, each with an event every millisecond, through a transform into one plot.
"20 plots" gives each signal its own chain and plot; those that do not fit are hidden in tabs.
With "no probe", no view is open, which leaves the cost of status lines, live editing and the history. It is
greatest for the cheapest blocks, as in the chain of ten transforms.

"Editor CPU per refresh" is the GUI thread's time for one refresh of all plots, including decoding, curve
preparation and legends. It must stay below 33 ms for 30 refreshes a second. "Axes and curves" is the part of
it that pyqtgraph's PlotWidget could replace: 20 plots scroll one noisy step curve each. pyqtgraph is tuned
for speed, with hairline pens, major ticks only, no auto-range and one paint per refresh.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._report import Row, measure_cpu_seconds
from cogwire.circuit import Circuit, build, loads
from cogwire.runtime import Curves, Player, Run

DURATION_SECONDS = 2.5
REPEAT_COUNT = 3
WINDOW_SIZE_PIXELS = 1600, 1000
PLOT_COUNT = 20
POINT_COUNT = 480  # what a plot of this width keeps of a dense signal
SET_MEMORY_CIRCUIT = f"""
links = ["features -> memory", "memory -> best"]
blocks.memory = {{type = "sets", novelty = 0.3}}
blocks.best.type = "group"

[blocks.features]
type = "data_gen"
ids = {[f"f{index}" for index in range(30)]}
value = "1"
probability = 0.3
count = inf
interval = 10
duration = 5
"""

PlotUpdater = Callable[[Any, Any], None]  # takes times and levels


def create_chains(chain_count: int, id_count: int, transform_count: int, has_plot: bool) -> Circuit:
    links, lines = [], []
    for name in (f"s{index}x" for index in range(chain_count)):
        ids = [f"{name}{index}" for index in range(id_count)]
        blocks = {name: f'type = "data_gen", ids = {ids}, count = inf, interval = 1'}
        for index in range(transform_count):
            blocks[f"{name}_{index}"] = 'type = "transform", value = "value * 0.9 + 0.05"'
        blocks |= {f"{name}_plot": 'type = "plot", top = 20'} if has_plot else {}
        links += [f"{source} -> {target}" for source, target in pairwise(blocks)]
        lines += [f"blocks.{block} = {{{settings}}}" for block, settings in blocks.items()]
    return loads("\n".join([f"links = {links}", *lines]))


def measure_headless(circuit: Circuit, time_range: range) -> float:
    with Run(build(circuit).plan) as run:
        run.advance(time_range.start)
        return len(time_range) / measure_cpu_seconds(Player(run, until=time_range.stop).play, 1)


def read_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_editor(circuit: Circuit) -> tuple[range, float, float, float]:
    """Return the virtual time range, its ms per CPU second, refreshes a second, and CPU ms per refresh."""
    from PySide6.QtCore import QEvent, QEventLoop, QObject, QTimer

    from cogwire_app.editor.debugger.run_session import RunSession
    from cogwire_app.editor.document.document import Document

    class PaintCounter(QObject):
        def __init__(self, view: Any) -> None:
            super().__init__()
            self.view, self.painted_times = view, set[int]()
            view.plot.installEventFilter(self)

        def eventFilter(self, watched: QObject, event: QEvent) -> bool:
            if event.type() == QEvent.Type.Paint:
                self.painted_times.add(self.view.samples.last_time)
            return False

    def wait_for_update(delay_seconds: float) -> None:
        """Return just after an update, when the editor's copy of the clock is current."""
        loop = QEventLoop()
        QTimer.singleShot(int(delay_seconds * 1000), lambda: session.client.updated.connect(loop.quit))
        loop.exec()

    session = RunSession(Document(circuit))
    session.panel.resize(*WINDOW_SIZE_PIXELS)
    session.panel.show()
    for dock in list(session.panel.docks.values()):
        if not isinstance(dock.declaration, Curves):
            dock.close()
    session.toolbar.speed.setCurrentText("Unthrottled")
    session.restart_action.trigger()
    try:
        wait_for_update(0)
        wait_for_update(0.5)
        assert session.client.worker
        pid = session.client.worker.pid
        counters = [PaintCounter(dock.view) for dock in session.panel.docks.values() if dock.is_exposed]
        start_time, worker_start = session.client.state.now, read_cpu_seconds(pid)
        wall_start, editor_start = time.perf_counter(), time.thread_time()
        wait_for_update(DURATION_SECONDS)
        time_range = range(start_time, session.client.state.now)
        paint_counts = [len(counter.painted_times) for counter in counters] or [0]
        return (
            time_range,
            len(time_range) / (read_cpu_seconds(pid) - worker_start),
            min(paint_counts) / (time.perf_counter() - wall_start),
            1000 * (time.thread_time() - editor_start) / max(sum(paint_counts) / len(paint_counts), 1),
        )
    finally:
        session.close()
        session.panel.close()


def create_cogwire_plot() -> tuple[Any, PlotUpdater]:
    from PySide6.QtGui import QColor

    from cogwire_app.editor.views.plot_widget import Curve, PlotWidget

    plot = PlotWidget(lambda _: None)

    def update_plot(times: Any, levels: Any) -> None:
        plot.time_range = times[0], times[-1]
        plot.set_curves([Curve(times, levels, QColor("blue"))], [])

    return plot, update_plot


def create_pyqtgraph_plot() -> tuple[Any, PlotUpdater]:
    import pyqtgraph

    plot = pyqtgraph.PlotWidget(background="w", enableMenu=False)
    plot.setRange(xRange=(0, 1), yRange=(0, 1))
    plot.hideButtons()
    plot.showGrid(y=True)
    for side in ("left", "bottom"):
        plot.getAxis(side).setStyle(maxTickLevel=0)
    plot.getAxis("left").setWidth(30)
    curve = pyqtgraph.PlotCurveItem(pen=pyqtgraph.mkPen("b", width=1), skipFiniteCheck=True)
    plot.addItem(curve, ignoreBounds=True)

    def update_plot(times: Any, levels: Any) -> None:
        plot.setXRange(times[0], times[-1], padding=0)
        curve.setData(times, levels)
        plot.getViewBox().updateMatrix()  # or the first paint updates it, and schedules a second

    return plot, update_plot


def measure_redraw_ms(create_plot: Callable[[], tuple[Any, PlotUpdater]]) -> float:
    from PySide6.QtWidgets import QApplication, QGridLayout, QWidget

    window, plots = QWidget(), [create_plot() for _ in range(PLOT_COUNT)]
    layout = QGridLayout(window)
    for index, (plot, _) in enumerate(plots):
        layout.addWidget(plot, *divmod(index, 5))
    window.resize(*WINDOW_SIZE_PIXELS)
    window.show()
    times = np.repeat(np.linspace(0, 10_000, POINT_COUNT), 2)[1:]
    levels = np.repeat(np.random.default_rng(0).random(POINT_COUNT), 2)[:-1]

    def redraw_plots() -> None:
        times[:] += 25
        for _, update_plot in plots:
            update_plot(times.copy(), levels)
        for _ in range(2):  # pyqtgraph's scene defers its update by one iteration
            QApplication.processEvents()

    seconds = measure_cpu_seconds(redraw_plots, 30)
    window.close()
    return 1000 * seconds


def measure() -> Iterator[Row]:
    if sys.platform != "linux":
        print("live: skipped, since it reads the worker's CPU time from /proc", file=sys.stderr)
        return
    from cogwire_app.cli.qt_startup import start_qt

    start_qt(needs_display=False)
    from cogwire_app.editor.common import theme

    theme.apply_theme(theme.LIGHT)
    for name, circuit, speed_target, refresh_target in (
        ("20 curves", create_chains(1, 20, 1, has_plot=True), "0.8×", "30"),
        ("20 plots", create_chains(PLOT_COUNT, 1, 1, has_plot=True), "", "30"),
        ("no probe, set memory", loads(SET_MEMORY_CIRCUIT), "0.95×", ""),
        ("no probe, ten transforms", create_chains(1, 1, 10, has_plot=False), "0.95×", ""),
    ):
        repeats = []
        for _ in range(REPEAT_COUNT):
            time_range, *figures = measure_editor(circuit)
            repeats.append((measure_headless(circuit, time_range), *figures))
        headless_speeds, speeds, refresh_rates, refresh_costs = zip(*repeats, strict=True)
        name = f"Editor, {name}"
        yield Row(
            f"{name}: speed",
            "virtual ms/s",
            max(speeds),
            "headless",
            max(headless_speeds),
            target=speed_target,
        )
        if refresh_target:
            yield Row(f"{name}: refreshes", "a second", max(refresh_rates), target=refresh_target)
            yield Row(f"{name}: editor CPU per refresh", "ms", min(refresh_costs), more_is_better=False)
    ours, theirs = measure_redraw_ms(create_cogwire_plot), measure_redraw_ms(create_pyqtgraph_plot)
    yield Row("20 plots: axes and curves, per refresh", "ms", ours, "pyqtgraph", theirs, more_is_better=False)
