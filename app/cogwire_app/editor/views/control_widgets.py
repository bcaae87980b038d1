"""The controls that need no dock: line edits, buttons and sliders."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLineEdit, QPushButton, QSlider, QWidget

from cogwire.runtime import Button, Control, Entry, Slider, describe
from cogwire_app.editor.common import widgets
from cogwire_app.editor.views.base import normalize_value

SLIDER_STEP_COUNT = 1000  # finer than a pixel


class EntryField(QLineEdit):
    """A line edit whose history Up and Down recall."""

    entered = Signal(str)

    def __init__(self, control: Entry) -> None:
        super().__init__(placeholderText=control.placeholder or control.label, maxLength=1 << 20)
        self.setToolTip(widgets.format_tooltip(control.label))
        self.setAccessibleName(control.label)
        self.setMinimumWidth(widgets.em(7))
        if control.syntax:
            self.ensurePolished()
            self.setFixedHeight(self.sizeHint().height())  # the height of fields in the default font
            self.setFont(widgets.create_fixed_font())
        self._history: list[str] = []
        self._history_offset, self._unsent_text = 0, ""
        self.returnPressed.connect(self._submit_text)

    def _submit_text(self) -> None:
        lines = [line for line in self.text().splitlines() if line.strip()]  # pasted text may have several
        self.clear()
        self._history_offset = 0
        for line in lines:
            if self._history[-1:] != [line]:
                self._history.append(line)
            self.entered.emit(line)

    def event(self, event: QEvent) -> bool:
        """In an empty field, Undo and Redo go to the document, which has recorded the last line."""
        if event.type() is QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.text():
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            super().keyPressEvent(event)
            event.accept()
            return
        if not self._history_offset:
            self._unsent_text = self.text()
        offset = self._history_offset + (1 if event.key() == Qt.Key.Key_Up else -1)
        self._history_offset = offset = min(max(offset, 0), len(self._history))
        self.setText(self._history[-offset] if offset else self._unsent_text)

    def restore_line(self, line: str, column: int | None) -> None:
        """Show a rejected `line`, with the character at `column` selected."""
        self.setText(line)
        if column and column <= len(line):  # Qt counts UTF-16 code units
            start, end = (len(line[:index].encode("utf-16-le")) // 2 for index in (column - 1, column))
            self.setSelection(start, end - start)
        widgets.set_invalid(self, True)


class SliderField(QWidget):
    moved = Signal(float)

    def __init__(self, control: Slider) -> None:
        super().__init__()
        self._control, self._reported_value = control, control.value
        self._unconfirmed_values: list[float] = []  # sent to the run, which has not reported them yet
        self.slider = QSlider(
            Qt.Orientation.Horizontal, maximum=SLIDER_STEP_COUNT, singleStep=10, pageStep=100
        )
        self.slider.setAccessibleName(control.label)
        name_label, self._value_label = widgets.create_label(control.label), widgets.create_label()
        name_label.setMinimumWidth(5 * self.fontMetrics().height())
        self._value_label.setMinimumWidth(self.fontMetrics().horizontalAdvance("-0.000"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (name_label, self.slider, self._value_label):
            layout.addWidget(widget)
        self.slider.valueChanged.connect(self._on_slider_moved)
        self.show_value(control.value)

    def show_value(self, value: float) -> None:
        fraction = normalize_value(value, self._control.low, self._control.high)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(SLIDER_STEP_COUNT * fraction))
        self._value_label.setText(describe(float(value)))

    def _on_slider_moved(self, step: int) -> None:
        value = self._control.low + (self._control.high - self._control.low) * step / SLIDER_STEP_COUNT
        self._value_label.setText(describe(value))
        self._unconfirmed_values.append(value)
        self.moved.emit(value)

    def sync_value(self, value: float) -> None:
        """Show the running block's value, unless it is a late echo of the user's own movement."""
        if value in self._unconfirmed_values:
            del self._unconfirmed_values[: self._unconfirmed_values.index(value) + 1]
        elif self.slider.isSliderDown() or (self._unconfirmed_values and value == self._reported_value):
            return
        else:
            self._unconfirmed_values.clear()
            self.show_value(value)
        self._reported_value = value


class BlockControls(QWidget):
    """One block's controls: a row per field, and one for buttons. One entry and one button share a row."""

    input_entered = Signal(str, object)  # control, value

    def __init__(self, controls: Sequence[Control]) -> None:
        super().__init__()
        self.controls = controls
        self.fields: dict[str, QWidget] = {}
        self.buttons_by_key: dict[str, QPushButton] = {}
        self.error_label = widgets.create_label(role="error", wrap=True)
        layout, button_row = QGridLayout(self), QHBoxLayout()
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        non_buttons = [control for control in controls if not isinstance(control, Button)]
        is_one_row = len(controls) == 2 and len(non_buttons) == 1 and isinstance(non_buttons[0], Entry)
        self.row_count = 1 if is_one_row else len(non_buttons) + (len(non_buttons) < len(controls))
        for control in controls:
            field = self.fields[control.name] = self._create_field(control)
            (button_row if is_one_row or isinstance(control, Button) else layout).addWidget(field)
        if button_row.count():
            if not is_one_row:
                button_row.addStretch()
            layout.addLayout(button_row, layout.rowCount(), 0)
        layout.addWidget(self.error_label, layout.rowCount(), 0)
        self.error_label.hide()

    def _create_field(self, control: Control) -> QWidget:
        emit_value = partial(self.input_entered.emit, control.name)
        if isinstance(control, Entry):
            entry = EntryField(control)
            entry.entered.connect(emit_value)
            entry.textChanged.connect(lambda: widgets.set_invalid(entry, False))
            entry.textChanged.connect(self.error_label.hide)
            return entry
        if isinstance(control, Slider):
            slider = SliderField(control)
            slider.moved.connect(emit_value)
            return slider
        button = QPushButton(widgets.format_caption(control.label), focusPolicy=Qt.FocusPolicy.TabFocus)
        button.pressed.connect(lambda: emit_value(True))
        button.released.connect(lambda: emit_value(False))
        if isinstance(control, Button) and control.key:
            self.buttons_by_key[QKeySequence(control.key).toString()] = button
            button.setToolTip(widgets.format_tooltip(f"Key: {control.key}"))
        return button

    def sync_sliders(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            if isinstance(field := self.fields.get(name), SliderField):
                field.sync_value(value)

    def reset_sliders(self) -> None:
        for control in self.controls:
            if isinstance(control, Slider) and isinstance(field := self.fields[control.name], SliderField):
                field.show_value(control.value)

    def show_rejection(self, control: str, value: Any, reason: str, column: int | None) -> None:
        if isinstance(field := self.fields[control], EntryField):
            if field.text():  # the user is typing another line
                reason = f"{str(value)[:80]}: {reason}"
            else:
                field.restore_line(str(value), column)
        self.error_label.setText(f"Column {column}: {reason}" if column else reason)
        self.error_label.show()
