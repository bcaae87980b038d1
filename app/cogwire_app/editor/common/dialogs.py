"""Modal dialogs. Text that comes from a circuit is always shown as plain text."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QInputDialog,
    QLabel,
    QLineEdit,
    QListView,
    QMessageBox,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from cogwire.runtime import Need
from cogwire_app.editor.common.widgets import create_fixed_font, fill_layout, format_caption


def run_dialog(dialog: QDialog) -> bool:
    """Show `dialog` modally, schedule its deletion, and return whether it was accepted."""
    result = dialog.exec()
    dialog.deleteLater()
    return result == QDialog.DialogCode.Accepted


def ask_choice(parent: QWidget | None, text: str, choices: Sequence[str], cancel: str = "Cancel") -> str:
    """Return the label of the clicked button. The first choice is the default; Escape returns `cancel`."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Cogwire", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = QMessageBox.ButtonRole
    buttons = {
        choice: box.addButton(choice, roles.DestructiveRole if index else roles.AcceptRole)
        for index, choice in enumerate(choices)
    }
    buttons[cancel] = box.addButton(cancel, roles.RejectRole)
    box.setDefaultButton(next(iter(buttons.values())))
    box.setEscapeButton(buttons[cancel])
    run_dialog(box)
    return next((choice for choice, button in buttons.items() if button is box.clickedButton()), cancel)


def show_message(parent: QWidget | None, text: str) -> None:
    ask_choice(parent, text, (), "Close")


def ask_text(parent: QWidget, title: str, prompt: str, text: str) -> str | None:
    dialog = QInputDialog(parent, windowTitle=title)
    dialog.setLabelText(format_caption(prompt))
    dialog.setTextValue(text)
    for label in dialog.findChildren(QLabel):
        label.setTextFormat(Qt.TextFormat.PlainText)
    return dialog.textValue() if run_dialog(dialog) else None


def ask_consent(parent: QWidget | None, needs: Sequence[Need]) -> bool:
    dialog = QDialog(parent, windowTitle="Do you trust this circuit?")
    text = "\n\n".join(f"• {need}".replace("code: ", "code:\n", 1) for need in needs)
    listing = QPlainTextEdit(text, readOnly=True)
    listing.setFont(create_fixed_font())
    buttons = QDialogButtonBox()
    buttons.addButton("Allow", QDialogButtonBox.ButtonRole.AcceptRole).setAutoDefault(False)
    buttons.addButton("Don't allow", QDialogButtonBox.ButtonRole.RejectRole).setDefault(True)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    warning = QLabel("Allow this only if you trust its author. Your consent is stored for this circuit.")
    fill_layout(QVBoxLayout(dialog), QLabel("When it runs, this circuit would:"), listing, warning, buttons)
    dialog.resize(720, 420)
    return run_dialog(dialog)


def choose_file(
    parent: QWidget, title: str, default_path: Path, save: bool = True, name_filter: str = ""
) -> Path | None:
    """Return the chosen path. The dialog adds a missing suffix before it checks for overwriting."""
    name_filter = name_filter or f"*{default_path.suffix};;All files (*)"
    dialog = QFileDialog(parent, title, str(default_path.parent), name_filter)
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(default_path.suffix[1:])
        dialog.selectFile(default_path.name)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    # Qt's non-native dialog selects each directory of a path as it is typed, and would open that instead.
    name_edit = dialog.findChild(QLineEdit, "fileNameEdit")
    if name_edit and (file_list := dialog.findChild(QListView, "listView")):
        name_edit.textEdited.connect(file_list.clearSelection)
    return Path(dialog.selectedFiles()[0]) if run_dialog(dialog) else None
