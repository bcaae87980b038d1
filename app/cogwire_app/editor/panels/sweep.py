"""The sweep dialog, which runs the open circuit over parameter values and applies the best."""

import re
from collections.abc import Callable
from contextlib import closing
from copy import copy
from functools import partial
from pathlib import Path

from PySide6.QtCore import QThread, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QProgressBar,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from cogwire.circuit import overrides
from cogwire.circuit.opening import LoadedCircuit
from cogwire.errors import InputError
from cogwire.runtime.interface.clock import parse_time_ms
from cogwire.runtime.interface.permissions import get_user_directory
from cogwire.sweep import Axis, ProcessExecutor, ResultTable, Sweep
from cogwire_app.editor.common.dialogs import choose_file
from cogwire_app.editor.common.widgets import create_button, create_label, em, fill_layout
from cogwire_app.editor.document.document import Document
from cogwire_app.editor.panels.sweep_results import SweepResults

MAX_AXIS_COUNT = 3  # rows in the form; the command line has no limit
_LOSS_NAME_PATTERN = re.compile(r"(?i)(?<![a-z])(r?mse|mae|errors?|loss|cost|misses|wrong|unanswered)$")


class _SweepThread(QThread):
    progressed = Signal(ResultTable, int)  # a copy of the table, and the total run count
    failed = Signal(str)

    def __init__(self, create_sweep: Callable[[], Sweep], output_directory: Path) -> None:
        super().__init__()
        self._create_sweep, self._output_directory = create_sweep, output_directory
        self.workers = ProcessExecutor()

    def run(self) -> None:
        try:
            sweep = self._create_sweep()
            sweep.output_directory = self._output_directory
            sweep.on_progress = lambda: self._report_progress(sweep)
            with closing(self.workers):
                sweep.run_settings(sweep.build_grid(), self.workers)
            self._report_progress(sweep)
        except (InputError, OSError) as error:
            self.failed.emit(str(error))

    def _report_progress(self, sweep: Sweep) -> None:
        table = copy(sweep.table)
        table.rows = dict(table.rows)
        self.progressed.emit(table, len(sweep.requested_keys))


class SweepPanel(QDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent, windowTitle=f"Sweep — {document.name}")
        self._document, self._table = document, ResultTable(())
        self._thread: _SweepThread | None = None
        self._last_score = ""
        self.resize(em(66), em(42))

        self.axes = [(QComboBox(), QLineEdit()) for _ in range(MAX_AXIS_COUNT)]
        self.seeds = QSpinBox(minimum=1, maximum=10_000, value=3)
        self.until = QLineEdit(placeholderText="the end, or a time such as 10s")
        self.start = create_button("Run", self._toggle_sweep)
        self.start.setDefault(True)
        self.score, self.goal = QComboBox(), QComboBox()
        self.goal.addItems(["Highest", "Lowest"])
        self.apply = create_button("Apply best", self._apply_best)
        self.export = create_button("Save as CSV…", self._export_csv)
        self.status, self.results = create_label(wrap=True), SweepResults()
        self._progress = QProgressBar(textVisible=False, maximumHeight=em(0.4), value=0)
        self._create_layout()
        for box in (self.score, self.goal):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.currentIndexChanged.connect(self._show_results)
        self.score.currentTextChanged.connect(self._suggest_goal)
        document.changed.connect(self._sync_targets)
        self._show_results()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._sync_targets()

    def _create_layout(self) -> None:
        form = QFormLayout()
        for index, (target, values) in enumerate(self.axes):
            values.setPlaceholderText("0.5, 0.7, 0.9   or   0.1..0.9:0.1")
            form.addRow("And" if index else "Vary", fill_layout(QHBoxLayout(), target, values, stretch=1))
        limits = self.seeds, create_label("Until"), self.until, self.start
        form.addRow("Seeds", fill_layout(QHBoxLayout(), *limits, stretch=2))
        footer = fill_layout(
            QHBoxLayout(), self.goal, self.score, self.status, self.export, self.apply, stretch=2
        )
        fill_layout(QVBoxLayout(self), form, self._progress, self.results, footer, stretch=2)

    def _sync_targets(self) -> None:
        if self.isVisible():  # listing a large circuit's targets would slow every edit
            targets = overrides.list_targets(self._document.built)
            for box, _ in self.axes:
                _replace_items(box, ["", *targets])

    def _toggle_sweep(self) -> None:
        if self._thread:
            self.stop_sweep()
            return
        document = self._document
        if not document.ask_consent(self):
            return
        entries = [(box.currentText(), values.text()) for box, values in self.axes if box.currentText()]
        try:
            axes = [Axis.parse(f"{target}={values}") for target, values in entries]
            until = parse_time_ms(self.until.text() or None)
        except InputError as error:
            self.status.setText(str(error))
            return
        directory = document.file.parent if document.file else get_user_directory()
        # Trusted: all consent has just been granted, and the user typed the values.
        create_sweep = partial(Sweep, LoadedCircuit(document.circuit, True), axes, self.seeds.value(), until)
        self._thread = thread = _SweepThread(create_sweep, directory / f"{document.name}_sweep_files")
        thread.progressed.connect(self._on_progress)
        thread.failed.connect(self.status.setText)
        thread.finished.connect(self._on_finished)
        thread.start()
        self.start.setText("Stop")

    def stop_sweep(self) -> None:
        if self._thread:
            self._thread.workers.cancelled = True
            self._thread.wait()

    def _on_finished(self) -> None:
        self.stop_sweep()
        self._thread = None
        self.start.setText("Run")

    def done(self, result: int) -> None:
        self.stop_sweep()
        super().done(result)

    def _on_progress(self, table: ResultTable, total: int) -> None:
        self._table, finished = table, table.finished_rows
        errors = [outcome.error for outcome in finished.values() if outcome.error]
        warning = f"; {len(errors):,} failed: {errors[0]}" if errors else ""
        if finished and not table.score_names and not errors:
            warning = ", with no scores; link a score block"
        self.status.setText(f"{len(finished):,} of {total:,} runs{warning}")
        self._progress.setMaximum(total)
        self._progress.setValue(len(finished))
        if table.score_names and table.score_names != list(
            map(self.score.itemText, range(self.score.count()))
        ):
            _replace_items(self.score, table.score_names)
        self._show_results()

    def _suggest_goal(self, score: str) -> None:
        """Guess the direction from the name, but only for a new `score`, to keep the user's choice."""
        if score and score != self._last_score:
            self._last_score = score
            self.goal.setCurrentText("Lowest" if _LOSS_NAME_PATTERN.search(score) else "Highest")

    def _show_results(self) -> None:
        score, maximize = self.score.currentText(), self.goal.currentIndex() == 0
        self._ranked = self._table.rank_settings(score, maximize=maximize)
        self.results.show_results(self._table.targets, score, self._ranked)
        self.apply.setEnabled(bool(self._table.targets and self._table.find_best_setting(score, maximize)))
        self.export.setEnabled(bool(self._table.finished_rows))

    def _apply_best(self) -> None:
        document, circuit = self._document, self._document.circuit
        try:
            for target, value in self._table.get_assignments(self._ranked[0].setting).items():
                circuit, _ = overrides.apply_override(circuit, document.built, target, value)
        except InputError as error:  # the circuit was edited after the sweep
            self.status.setText(str(error))
        else:
            document.apply_edit("Apply best setting", circuit)
            self.status.setText("Applied the best setting to the circuit")

    def _export_csv(self) -> None:
        file, plan = self._document.file, self._document.built.partial
        default_path = (file.parent if file else Path.home()) / f"{self._document.name}_sweep.csv"
        if path := choose_file(self, "Save results", default_path, True):
            try:
                if path.resolve() in plan.input_files:
                    raise InputError("the circuit reads the target; choose another file name", file=path)
                self._table.write_csv(path)
            except InputError as error:
                self.status.setText(str(error))


def _replace_items(box: QComboBox, items: list[str]) -> None:
    current = box.currentText()
    box.clear()
    box.addItems(items)
    box.setCurrentText(current)
