"""The inspector, which edits the settings of the selection."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QMenu, QScrollArea, QToolButton, QVBoxLayout, QWidget

from cogwire_app.editor.canvas.edit_controller import EditController
from cogwire_app.editor.common import theme, widgets
from cogwire_app.editor.common.widgets import create_label, em, fill_layout
from cogwire_app.editor.panels import parameter_editors
from cogwire_app.editor.panels.inspector_model import Page, create_page
from cogwire_app.editor.panels.parameter_editors import MultilineEditor, ParameterEditor, Row, get_editor_type


class Inspector(QWidget):
    focus_released = Signal()  # Escape was pressed
    help_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._page = Page()
        self._form_key: object = None
        self._entries: list[_FormRow] = []
        self._icon = QToolButton(iconSize=QSize(em(1.5), em(1.5)), focusPolicy=Qt.FocusPolicy.NoFocus)
        self._icon.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.heading, self._text = create_label(wrap=True), create_label(role="faint", wrap=True)
        self.heading.setFont(widgets.create_font(1.2, bold=True))
        self._error, self._hint = create_label(role="error", wrap=True), create_label(role="hint", wrap=True)
        self._help = widgets.create_tool_button(
            "help-circle-outline", "Block help (F1)", self.help_requested.emit
        )
        self._shows_advanced = False
        self._form, body = QWidget(), QWidget()
        header = fill_layout(QHBoxLayout(), self._icon, self.heading, self._help, stretch=1)
        items = header, self._text, self._error, self._form
        self._column = fill_layout(QVBoxLayout(body), *items, margins=(12, 0, 8, 8))
        self._column.addStretch(1)
        scroller = QScrollArea(widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(body)
        fill_layout(QVBoxLayout(self), scroller, self._hint, stretch=0, margins=(0, 0, 0, 0))
        self.setMinimumWidth(em(17))
        self.show_selection(None)

    def sizeHint(self) -> QSize:
        return QSize(em(20), em(30))

    def get_editor(self, name: str) -> ParameterEditor:
        return {entry.editor.row.parameter.name: entry.editor for entry in self._entries}[name]

    def focus_editor(self, renaming: bool = False) -> None:
        """Focus the name if `renaming`, else the first invalid field, else the first field after the name."""
        editors = [entry.editor for entry in self._entries if entry.editor.isVisibleTo(self)]
        preferred = [editor for editor in editors if editor.row.error or editor.row.parameter.name != "name"]
        preferred.sort(key=lambda editor: not editor.row.error)
        for editor in (editors if renaming else preferred or editors)[:1]:
            editor.setFocus(Qt.FocusReason.TabFocusReason)

    def commit_input(self) -> None:
        """Store the text that has been typed but not yet committed."""
        for entry in self._entries:
            entry.editor.commit_input()

    def show_selection(self, controller: EditController | None) -> None:
        page = create_page(controller) if controller else Page(text="Open a circuit, or create a new one.")
        form_key = list(map(_get_row_key, page.rows)), list(page.buttons)
        if page.subject != self._page.subject or form_key != self._form_key:
            self._hint.hide()
            for entry in self._entries:
                entry.editor.set_pending(False)
        self._page = page
        if form_key != self._form_key:
            self._form_key = form_key
            self._create_form(page.rows, list(page.buttons))
        self._icon.setIcon(theme.create_icon(page.icon, page.colour))
        self._help.setVisible(bool(controller and controller.selected_block))
        self._form.setEnabled(not (controller and controller.external_file))
        for label, text in ((self.heading, page.heading), (self._text, page.text), (self._error, page.error)):
            label.setText(text[:2000])
            label.setVisible(bool(text))
        self._icon.setVisible(bool(page.heading))
        self._show_rows()

    def _show_rows(self) -> None:
        for entry, row in zip(self._entries, self._page.rows, strict=True):
            entry.show_row(row, self._shows_advanced)

    def _create_form(self, rows: Sequence[Row], buttons: Sequence[str]) -> None:
        had_focus = self._form.isAncestorOf(self.window().focusWidget())
        old, self._form = self._form, QWidget()
        self._column.replaceWidget(old, self._form)
        widgets.dispose_widget(old)
        grid = QGridLayout(self._form)
        grid.setContentsMargins(0, 6, 0, 0)
        grid.setColumnStretch(1, 1)
        grid.setColumnMinimumWidth(2, em(1.3))
        grid.setHorizontalSpacing(4)
        self._entries = [_FormRow(row, self._show_hint) for row in rows]
        advanced = [entry for entry in self._entries if entry.editor.row.parameter.advanced]
        for entry in self._entries:
            if entry not in advanced:
                entry.add_to_grid(grid)
        if advanced:
            toggle = QToolButton(text="Advanced", toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            toggle.setProperty("role", "faint")
            toggle.clicked.connect(partial(self._toggle_advanced, toggle))
            toggle.setIcon(theme.create_expander_icon(self._shows_advanced))
            grid.addWidget(toggle, grid.rowCount(), 0, 1, 3, Qt.AlignmentFlag.AlignLeft)
        for entry in advanced:
            entry.add_to_grid(grid)
        for name in buttons:
            button = widgets.create_button(name, partial(self._on_button_clicked, name))
            grid.addWidget(button, grid.rowCount(), 0, 1, 3)
        grid.setRowStretch(grid.rowCount(), 1)
        self._form.show()
        if had_focus:
            self.focus_released.emit()

    def _on_button_clicked(self, name: str) -> None:
        self._page.buttons[name]()

    def _toggle_advanced(self, toggle: QToolButton) -> None:
        self._shows_advanced = not self._shows_advanced
        toggle.setIcon(theme.create_expander_icon(self._shows_advanced))
        self._show_rows()

    def _show_hint(self, text: str) -> None:
        self._hint.setText(text)
        self._hint.show()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.focus_released.emit()
        else:
            super().keyPressEvent(event)


def _get_row_key(row: Row) -> object:
    """Return a key that is equal for rows that can use the same editor widget."""
    parameter, syntax = row.parameter, getattr(row.parameter, "syntax", "")
    return get_editor_type(row), parameter.name, parameter.expects, syntax, parameter.advanced


def _create_row_button(icon: str, tooltip: str, callback: widgets.Callback) -> QToolButton:
    button = widgets.create_tool_button(icon, tooltip, callback)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setProperty("role", "tight")
    return button


class _FormRow:
    """A parameter editor with its label, error message and buttons."""

    def __init__(self, row: Row, show_hint: Callable[[str], None]) -> None:
        self.editor = get_editor_type(row)(row)
        self._label, self._error = create_label(), create_label(role="error", wrap=True)
        self._remark = create_label(role="faint", wrap=True)
        self._label.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._label.customContextMenuRequested.connect(self._show_expose_menu)
        reset = ("close", "Remove") if row.parameter.default is None else ("restore", "Reset to default")
        self._reset = _create_row_button(*reset, self._reset_value)
        self._expand = None
        if isinstance(self.editor, MultilineEditor) and self.editor.syntax != "prose":
            self._expand = _create_row_button("arrow-expand", "Edit in a dialog", self.editor.open_dialog)
        self.editor.focused.connect(lambda: show_hint(self._format_help()))
        self.editor.failed.connect(self._show_error)

    def add_to_grid(self, grid: QGridLayout) -> None:
        row, is_wide = grid.rowCount(), self.editor.is_wide
        grid.addWidget(self._label, row, 0, 1, 2 if is_wide else 1)
        grid.addWidget(self._reset, row, 2)
        grid.addWidget(self.editor, row + is_wide, 0 if is_wide else 1, 1, 3 if is_wide else 1)
        if self._expand:
            grid.addWidget(self._expand, row, 1, Qt.AlignmentFlag.AlignRight)
        grid.addWidget(self._error, row + is_wide + 1, 0, 1, 3)
        grid.addWidget(self._remark, row + is_wide + 2, 0, 1, 3)

    def show_row(self, row: Row, shows_advanced: bool) -> None:
        self.editor.show_row(row)
        name = self._label.fontMetrics().elidedText(row.parameter.name, Qt.TextElideMode.ElideRight, em(9))
        unit = getattr(getattr(row.parameter, "fixed", row.parameter), "unit", "")
        self._label.setText(name + f" ({unit})" * (0 < len(unit) < 4) + " ↗" * row.exposed + " ")
        self._label.setToolTip(widgets.format_tooltip(self._format_help()))
        is_visible = any((shows_advanced, not row.parameter.advanced, row.resettable, row.exposed, row.error))
        for widget in filter(None, (self._label, self.editor, self._expand)):
            widget.setVisible(is_visible)
        self._reset.setVisible(row.resettable)
        self._remark.setText(row.remark[:600])
        self._remark.setVisible(is_visible and bool(row.remark))
        self._show_error(row.error)

    def _format_help(self) -> str:
        parameter = self.editor.row.parameter
        text = f"{parameter.name}: {parameter.help}"
        if not parameter.expects.startswith(("text", "true", "one of")):
            text += f" Accepts {parameter.expects}."
        return text.replace("`", "")

    def _show_error(self, text: str) -> None:
        self._error.setText(text[:600])
        self._error.setVisible(bool(text))
        widgets.set_invalid(self.editor.control, bool(text))

    def _reset_value(self) -> None:
        self.editor.store_value(parameter_editors.get_default(self.editor.row.parameter))

    def _show_expose_menu(self, position: QPoint) -> None:
        row = self.editor.row
        if toggle := row.toggle_exposed:
            menu = QMenu(self._label)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Stop exposing" if row.exposed else "Expose parameter", lambda: toggle())
            menu.popup(self._label.mapToGlobal(position))
