"""The dialog that edits a breakpoint's condition."""

from collections.abc import Mapping

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from cogwire.errors import InputError
from cogwire.runtime.expressions.compiler import Scope, compile_expression
from cogwire_app.editor.common.widgets import create_label, set_invalid

HELP_TEXT = "Pause when an event meets this condition. It can use id, value, t and the shared variables."


class BreakpointDialog(QDialog):
    def __init__(self, parent: QWidget, location: str, condition: str, variables: Mapping[str, str]) -> None:
        super().__init__(parent, windowTitle=f"Breakpoint at {location}", minimumWidth=440)
        self._scope = Scope(variables=variables)
        self.field = QLineEdit(condition, placeholderText="id == 'dog' and value > 0.5")
        self.error_label = create_label(role="error", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok)
        buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (create_label(HELP_TEXT, wrap=True), self.field, self.error_label, buttons):
            layout.addWidget(widget)

    def accept(self) -> None:
        try:
            compile_expression(self.field.text().strip() or "true", self._scope, bool)
        except InputError as error:
            self.error_label.setText(error.message)
            set_invalid(self.field, True)
            self.field.setSelection((error.column or 1) - 1, 1)
        else:
            super().accept()
