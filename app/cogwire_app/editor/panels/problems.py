"""The list of the circuit's validation errors. Activating one reveals its location."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from cogwire.circuit import Problem
from cogwire.errors import InputError
from cogwire_app.editor.canvas.block_view_model import describe_problem
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.widgets import em

MAX_PROBLEM_COUNT = 500  # the list is rebuilt after every edit


class ProblemList(QListWidget):
    problem_activated = Signal(Problem)

    def __init__(self, plugin_errors: Sequence[InputError]) -> None:
        super().__init__(wordWrap=True, spacing=2)
        self._plugin_errors = plugin_errors
        self._problems: list[Problem] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(self._on_activated)
        self.itemActivated.connect(self._on_activated)

    def sizeHint(self) -> QSize:
        return QSize(em(20), em(7))

    def show_problems(self, problems: list[Problem]) -> None:
        self._problems = problems[:MAX_PROBLEM_COUNT]
        self.clear()
        for problem in self._problems:
            location = problem.scope + str(problem.link or problem.block) or "circuit"
            icon = ("lock-outline", "warning") if problem.need else ("alert-circle", "error")
            self._add_row(f"{location} — {' '.join(describe_problem(problem)[:400].split())}", *icon)
        if not problems:
            self._add_row("No problems", "check-circle-outline", "inputs")
        for error in self._plugin_errors:
            self._add_row(str(error), "puzzle-remove-outline", "warning")

    def _add_row(self, text: str, icon: str, colour: str) -> None:
        self.addItem(QListWidgetItem(theme.create_icon(icon, colour), text))

    def _on_activated(self, item: QListWidgetItem) -> None:
        if self.row(item) < len(self._problems):
            self.problem_activated.emit(self._problems[self.row(item)])
