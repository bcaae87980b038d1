"""The inspector's editor widgets, chosen by the type of a parameter's declaration."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QWidget,
)

from cogwire.errors import InputError
from cogwire.runtime import Choice, Count, Dynamic, File, Flag, Number, Parameter, Text, Texts
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.widgets import Callback, em, fill_layout
from cogwire_app.editor.panels.code_editor import CodeEdit, TextEdit, edit_in_dialog

_ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
_SLIDER_STEP_COUNT = 100
_MAX_SLIDER_RANGE = 100  # over a wider range, a slider's steps would be too coarse


@dataclass(frozen=True)
class Row:
    """A setting in the inspector. `store` makes the edit, and raises `InputError` to reject a value."""

    parameter: Parameter[Any]
    setting: Any
    store: Callable[[Any], object]
    error: str = ""
    resettable: bool = False
    exposed: bool = False
    toggle_exposed: Callback | None = None
    directory: Path | None = None  # the base of relative paths
    remark: str = ""


class ParameterEditor(QWidget):
    """Typed text is committed on Enter, and before any other action of the user."""

    focused = Signal()
    failed = Signal(str)
    is_wide = False  # whether the editor is placed below its label

    def __init__(self, row: Row, control: QWidget) -> None:
        super().__init__()
        self.row, self.control = row, control
        self.pending = self._writing = False
        self.row_layout = fill_layout(QHBoxLayout(self), control, stretch=0, margins=(0, 0, 0, 0))
        self.setFocusProxy(control)
        control.setAccessibleName(row.parameter.name)
        control.installEventFilter(self)

    def get_value(self) -> Any:
        raise NotImplementedError

    def set_value(self, setting: Any) -> None:
        raise NotImplementedError

    def show_row(self, row: Row) -> None:
        self.row = row
        if not self.pending:
            self._writing = True
            self.set_value(row.setting)
            self._writing = False

    def set_pending(self, pending: bool = True) -> None:
        app = QApplication.instance()
        if app and pending != self.pending and not self._writing:
            self.pending = pending
            # Toolbar buttons and shortcuts take no focus, so only an application filter sees them in time.
            (app.installEventFilter if pending else app.removeEventFilter)(self)

    def commit_input(self) -> None:
        if self.pending:
            self.store_value(self.get_value())

    def store_value(self, setting: Any) -> None:
        if self._writing:
            return
        self.set_pending(False)
        try:
            self.row.store(setting)
        except InputError as error:
            self.show_row(self.row)
            self.failed.emit(str(error))
        else:
            self.show_row(self.row)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Shortcut:
            self.commit_input()
        elif kind == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            if not self.rect().contains(self.mapFromGlobal(event.globalPosition().toPoint())):
                self.commit_input()
        elif watched is self.control:
            return self._filter_control_event(event)
        return False

    def _filter_control_event(self, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.FocusIn:
            self.focused.emit()
        elif kind == QEvent.Type.FocusOut:
            self.commit_input()
        elif kind == QEvent.Type.Wheel and not self.is_wide:  # scroll the panel instead of the value
            event.ignore()
            return True
        elif kind == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.pending:
            keys = QKeySequence.StandardKey
            return event.matches(keys.Undo) or event.matches(keys.Redo)  # leave them to the document
        elif kind == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            if event.key() == Qt.Key.Key_Escape and not isinstance(self.control, QPlainTextEdit):
                self.set_pending(False)
                self.show_row(self.row)
            elif event.key() in _ENTER_KEYS and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                self.commit_input()
                return True
        return False


class CheckBoxEditor(ParameterEditor):
    def __init__(self, row: Row) -> None:
        self._box = QCheckBox()
        super().__init__(row, self._box)
        self._box.toggled.connect(self.store_value)

    def set_value(self, setting: Any) -> None:
        self._box.setChecked(setting is True)


class ComboBoxEditor(ParameterEditor):
    def __init__(self, row: Row) -> None:
        assert isinstance(row.parameter, Choice)
        self._box = QComboBox(minimumContentsLength=4, focusPolicy=Qt.FocusPolicy.StrongFocus)
        self._box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._box.addItems(row.parameter.choices)
        super().__init__(row, self._box)
        self._box.currentTextChanged.connect(self.store_value)

    def set_value(self, setting: Any) -> None:
        self._box.setCurrentIndex(self._box.findText(str(setting)))


class LineEditor(ParameterEditor):
    def __init__(self, row: Row) -> None:
        self.edit = QLineEdit(maxLength=2**30)
        super().__init__(row, self.edit)
        self.edit.textEdited.connect(lambda: self.set_pending())
        self.edit.returnPressed.connect(self.commit_input)

    def get_value(self) -> Any:
        parameter, text = self.row.parameter, self.edit.text()
        if isinstance(parameter, Text):
            return text
        if text.strip() or isinstance(parameter, Texts):
            return parameter.parse(text.strip())
        return get_default(parameter)

    def set_value(self, setting: Any) -> None:
        if (text := format_value(self.row.parameter, setting, ", ")) != self.edit.text():
            self.edit.setText(text)
            self.edit.setCursorPosition(0)


class SliderEditor(LineEditor):
    """Edits a number with a small range. The slider stores its value on release."""

    def __init__(self, row: Row) -> None:
        super().__init__(row)
        self._low, self._high = _get_slider_range(row.parameter) or (0.0, 1.0)
        self._slider = _Slider(Qt.Orientation.Horizontal, maximum=_SLIDER_STEP_COUNT, tracking=False)
        self._slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._slider.sliderMoved.connect(lambda step: self.edit.setText(str(self._get_step_value(step))))
        self._slider.valueChanged.connect(lambda step: self.store_value(self._get_step_value(step)))
        self.row_layout.addWidget(self._slider, 1)

    def _get_step_value(self, step: int) -> float:
        return round(self._low + (self._high - self._low) * step / _SLIDER_STEP_COUNT, 6)

    def set_value(self, setting: Any) -> None:
        super().set_value(setting)
        is_in_range = isinstance(setting, int | float) and self._low <= setting <= self._high
        fraction = (setting - self._low) / (self._high - self._low) if is_in_range else 0
        self._slider.setVisible(not isinstance(setting, str))
        self._slider.setValue(round(fraction * _SLIDER_STEP_COUNT))


class _Slider(QSlider):
    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()


class FileEditor(LineEditor):
    def __init__(self, row: Row) -> None:
        super().__init__(row)
        icon = theme.create_icon("folder-open-outline")
        self.browse = self.edit.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
        self.browse.setToolTip("Browse…")
        self.browse.triggered.connect(self._choose_path)

    def _choose_path(self) -> None:
        parameter = self.row.parameter
        assert isinstance(parameter, File)
        start = str((self.row.directory or Path()) / self.edit.text())
        if parameter.access == "folder":
            path = QFileDialog.getExistingDirectory(self, "Choose directory", start)
        else:
            ask = QFileDialog.getSaveFileName if parameter.access == "write" else QFileDialog.getOpenFileName
            path, _ = ask(
                self, "Choose file", start, f"Supported files ({parameter.patterns});;All files (*)"
            )
        if path:
            self.store_value(path)


class MultilineEditor(ParameterEditor):
    is_wide = True

    def __init__(self, row: Row) -> None:
        self.syntax = getattr(row.parameter, "syntax", "")
        self.edit = TextEdit() if self.syntax == "prose" else CodeEdit(self.syntax)
        super().__init__(row, self.edit)
        self.edit.textChanged.connect(self.set_pending)
        self.edit.textChanged.connect(self._fit_height)
        self._fit_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()

    def open_dialog(self) -> None:
        if (text := edit_in_dialog(self, self.row.parameter.name, self.syntax, self.edit.text)) is not None:
            self.edit.setPlainText(text)
            self.commit_input()

    def _fit_height(self) -> None:
        metrics, rect = self.edit.fontMetrics(), QRect(0, 0, max(self.width() - em(2.5), em(4)), 0)
        line = metrics.lineSpacing()
        height = line * self.edit.blockCount()
        if self.edit.lineWrapMode() != QPlainTextEdit.LineWrapMode.NoWrap:
            height = metrics.boundingRect(rect, int(Qt.TextFlag.TextWordWrap), self.edit.text[:2000]).height()
        self.setFixedHeight(min(max(height, 3 * line), 14 * line) + em(1.8))

    def get_value(self) -> Any:
        text = self.edit.text
        if isinstance(self.row.parameter, Texts):
            return [line.strip() for line in text.split("\n") if line.strip()]
        return text

    def set_value(self, setting: Any) -> None:
        if setting != self.get_value():
            self.edit.setPlainText(format_value(self.row.parameter, setting, "\n"))


def get_editor_type(row: Row) -> Callable[[Row], ParameterEditor]:
    parameter = row.parameter
    for kind, editor_type in ((Flag, CheckBoxEditor), (Choice, ComboBoxEditor), (File, FileEditor)):
        if isinstance(parameter, kind):
            return editor_type
    if isinstance(parameter, Text) and (parameter.syntax or "\n" in str(row.setting)):
        return MultilineEditor
    if isinstance(parameter, Texts) and parameter.separator != ",":
        return MultilineEditor
    return SliderEditor if _get_slider_range(parameter) else LineEditor


def format_value(parameter: Parameter[Any], setting: Any, separator: str) -> str:
    """Return `setting` as editable text, with `separator` between the items of a list."""
    if isinstance(setting, list | tuple):
        text = separator.join(map(str, setting))
        round_trips = separator == "\n" or parameter.parse(text) == list(setting)
        return text if round_trips else json.dumps(setting, ensure_ascii=False, default=str)
    return str(setting).lower() if isinstance(setting, bool) else "" if setting is None else str(setting)


def get_default(parameter: Parameter[Any]) -> Any:
    return list(parameter.default) if isinstance(parameter.default, tuple) else parameter.default


def _get_slider_range(parameter: Parameter[Any]) -> tuple[float, float] | None:
    number = parameter.fixed if isinstance(parameter, Dynamic) else parameter
    if not isinstance(number, Number) or isinstance(number, Count):
        return None
    return (number.low, number.high) if 0 < number.high - number.low <= _MAX_SLIDER_RANGE else None
