"""Text editors for code and other notations, with line numbers because errors refer to them."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QVBoxLayout, QWidget

from cogwire_app.editor.common import theme
from cogwire_app.editor.common.dialogs import run_dialog
from cogwire_app.editor.common.widgets import create_fixed_font, em, fill_layout

_INDENT_TEXT = " " * 4
_NO_WRAP_SYNTAXES = "python", "map"  # their columns are significant


class TextEdit(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)

    @property
    def text(self) -> str:
        """The exact text. `toPlainText` would turn no-break spaces into spaces."""
        return self.document().toRawText().replace("\u2029", "\n")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not self.isReadOnly():
            self.insertPlainText("\n" + self._get_next_indent())  # with Shift, Qt would insert U+2028
            self.ensureCursorVisible()
        else:
            super().keyPressEvent(event)

    def _get_next_indent(self) -> str:
        return ""


class CodeEdit(TextEdit):
    """In Python, Tab indents, and a new line keeps the indentation or adds to it after a colon."""

    def __init__(self, syntax: str) -> None:
        super().__init__()
        self._auto_indent = syntax == "python"
        self.setTabChangesFocus(not self._auto_indent)
        self.setFont(create_fixed_font())
        if syntax in _NO_WRAP_SYNTAXES:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._gutter = _LineNumberGutter(self)
        self.updateRequest.connect(lambda: self._gutter.update())
        self.blockCountChanged.connect(self._resize_gutter)

    def _resize_gutter(self) -> None:
        width = self.fontMetrics().horizontalAdvance(str(self.blockCount())) + 3
        self.setViewportMargins(width, 0, 0, 0)
        viewport = self.viewport().geometry()
        self._gutter.setGeometry(viewport.left() - width, viewport.top(), width, viewport.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resize_gutter()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_indent = (
            event.key() == Qt.Key.Key_Tab and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        )
        if not (self._auto_indent and event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)):
            super().keyPressEvent(event)
        elif is_indent and not self.textCursor().hasSelection():
            self.insertPlainText(_INDENT_TEXT[self.textCursor().positionInBlock() % len(_INDENT_TEXT) :])
        else:
            self._shift_lines(is_indent)

    def _get_next_indent(self) -> str:
        cursor = self.textCursor()
        line = cursor.block().text()[: cursor.positionInBlock()] if self._auto_indent else ""
        return line.removesuffix(line.lstrip()) + _INDENT_TEXT * line.endswith(":")

    def _shift_lines(self, is_indent: bool) -> None:
        cursor, document = self.textCursor(), self.document()
        start, end = cursor.selectionStart(), cursor.selectionEnd()
        first, last = (
            document.findBlock(position).blockNumber() for position in (start, max(end - 1, start))
        )
        cursor.beginEditBlock()
        for line in map(document.findBlockByNumber, range(first, last + 1)):
            line_cursor = QTextCursor(line)
            if is_indent:
                line_cursor.insertText(_INDENT_TEXT)
            else:
                prefix = line.text()[: len(_INDENT_TEXT)]
                for _ in range(len(prefix) - len(prefix.lstrip(" "))):
                    line_cursor.deleteChar()
        cursor.endEditBlock()


class _LineNumberGutter(QWidget):
    def __init__(self, edit: CodeEdit) -> None:
        super().__init__(edit)
        self._edit = edit

    def paintEvent(self, event: QPaintEvent) -> None:
        edit = self._edit
        with QPainter(self) as painter:
            painter.setFont(edit.font())
            painter.setPen(QColor(theme.get_theme().muted))
            line = edit.firstVisibleBlock()
            while line.isValid() and (top := edit.cursorRect(QTextCursor(line)).top()) < self.height():
                rect = QRectF(0, top, self.width() - 3, self.height())
                painter.drawText(rect, Qt.AlignmentFlag.AlignRight, str(line.blockNumber() + 1))
                line = line.next()


def edit_in_dialog(parent: QWidget, title: str, syntax: str, text: str) -> str | None:
    """Edit `text` in a large dialog, and return the result, or None if the dialog is cancelled."""
    dialog, edit = QDialog(parent, windowTitle=title), CodeEdit(syntax)
    edit.setPlainText(text)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    fill_layout(QVBoxLayout(dialog), edit, buttons)
    dialog.resize(em(56), em(36))
    edit.setFocus()
    return edit.text if run_dialog(dialog) else None
