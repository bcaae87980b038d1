"""Drives the editor with mouse and key events."""

from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFileDialog,
    QLabel,
    QLineEdit,
    QListView,
    QPlainTextEdit,
)

from cogwire.circuit import Link
from cogwire_app.editor.circuit_tab import list_tabs
from cogwire_app.editor.main_window import MainWindow
from cogwire_app.editor.panels.quick_pick import QuickPick
from tests.support.circuits import REGISTRY

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
TIMEOUT_MS = 60_000

CHAIN_CIRCUIT = """\
    # A chain of three.
    format = 1
    links = [
        "gen -> double",  # the first
        "double -> show",
    ]

    [blocks.gen]
    type = "data_gen"
    count = 3

    [blocks.double]
    type = "transform"
    value = "value * 2"  # twice

    [blocks.show]
    type = "print"
"""


class EditorDriver:
    def __init__(self, qtbot, directory):
        self.qtbot, self.directory = qtbot, directory
        self.windows = []
        self.open_window(started=False)

    def open_window(self, registry=None, started=True):
        window = MainWindow(registry or REGISTRY)
        self.windows.append(window)
        window.resize(1700, 1100)
        window.show_start_page() if started else window.show()
        self.activate_window(window)

    def activate_window(self, window):
        self.window = window
        window.activateWindow()
        self.wait_until(window.isActiveWindow)

    def close_windows(self):
        for window in self.windows:
            window.inspector.commit_input()
            for tab in list_tabs(window.tabs):
                tab.session.close()
                tab.document.undo_stack.setClean()
                tab.document.set_unsaved_state(False)
            window.close()
            window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    # Queries.

    tab = property(lambda self: self.window.tab)
    tabs = property(lambda self: list_tabs(self.window.tabs))
    canvas = property(lambda self: self.tab.canvas)
    document = property(lambda self: self.tab.document)
    scene = property(lambda self: self.tab.controller.scene)
    circuit = property(lambda self: self.tab.controller.circuit)
    links = property(lambda self: [str(link) for link in self.circuit.links])
    undo_index = property(lambda self: self.document.undo_stack.index())

    @property
    def toast_text(self):
        return self.canvas.toast.text() if self.canvas.toast.isVisible() else ""

    @property
    def option_titles(self):
        (popup,) = (widget for widget in self.canvas.findChildren(QuickPick) if widget.isVisible())
        return [option.title for option in popup.matches]

    def locate_target(self, target):
        """Return the view point of scene coordinates, a block, "block.output>", ">block.input" or a link."""
        if isinstance(target, tuple):
            point = QPointF(*target)
        elif "->" in target:
            point = self.scene.links[Link.parse(target)].path.pointAtPercent(0.5)
        elif ">" in target:
            block, viewport = target.strip(">").split(".")
            point = self.scene.blocks[block].get_anchor(viewport, target.endswith(">"))
        else:
            point = self.scene.blocks[target].pos() + QPointF(95, 21)
        return self.canvas.mapFromScene(point)

    def read_labels(self, widget):
        return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())

    # Input.

    def open_circuit(self, text, name="circuit.toml"):
        path = self.directory / name
        path.write_bytes(dedent(text).encode())
        self.window.files.open_file(path)
        QApplication.processEvents()
        return path

    def press_keys(self, *keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))
            QApplication.processEvents()

    def type_text(self, text):
        for character in text:
            if character == "\n":
                self.press_keys("Return")
            else:
                QTest.keyClicks(QApplication.focusWidget(), character)

    def click_canvas(self, target, modifier=NO_MODIFIER):
        self.canvas.setFocus()
        QTest.mouseClick(self.canvas.viewport(), LEFT_BUTTON, modifier, self.locate_target(target))

    def double_click(self, target):
        self.click_canvas(target)
        QTest.mouseDClick(self.canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, self.locate_target(target))
        QApplication.processEvents()

    def drag_mouse(self, start, end, button=LEFT_BUTTON, before_release=lambda: None):
        self.canvas.setFocus()
        viewport, start, end = self.canvas.viewport(), self.locate_target(start), self.locate_target(end)
        QTest.mousePress(viewport, button, NO_MODIFIER, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(viewport, point)
            QApplication.processEvents()
        before_release()
        QTest.mouseRelease(viewport, button, NO_MODIFIER, end)

    def drop_data(self, data, target):
        """Send the events of a drop, which the offscreen platform does not generate."""
        arguments = Qt.DropAction.CopyAction, data, LEFT_BUTTON, NO_MODIFIER
        point = QPointF(self.locate_target(target))
        for event in (
            QDragEnterEvent(point, *arguments),
            QDragMoveEvent(point, *arguments),
            QDropEvent(point, *arguments),
        ):
            QApplication.sendEvent(self.canvas.viewport(), event)
            assert event.isAccepted()
        QApplication.processEvents()

    def drop_files(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        self.drop_data(data, (0, 0))

    def drag_from_palette(self, type_name, target):
        palette = self.window.block_palette
        self.press_keys("Ctrl+P", "Ctrl+A")
        self.type_text(type_name)
        row = palette.tree.visualItemRect(palette.entries[type_name])
        QTest.mouseClick(palette.tree.viewport(), LEFT_BUTTON, NO_MODIFIER, row.center())
        self.drop_data(palette.tree.mimeData(palette.tree.selectedItems()), target)

    def fill_field(self, name, text, enter=True):
        QApplication.processEvents()
        control = self.window.inspector.get_editor(name).control
        control.setFocus()
        QTest.mouseClick(control, LEFT_BUTTON, NO_MODIFIER, QPoint(8, 8))
        self.press_keys("Ctrl+A", "Backspace")
        self.type_text(text)
        if enter:
            self.press_keys("Ctrl+Return" if isinstance(control, QPlainTextEdit) else "Return")

    def click_button(self, text, widget):
        buttons = [widget for widget in widget.findChildren(QAbstractButton) if widget.text() == text]
        QTest.mouseClick(next(widget for widget in buttons if widget.isVisible()), LEFT_BUTTON)

    @contextmanager
    def answer_dialogs(self, *answers):
        """Answer each modal dialog with a button's label or a path. Yields the dialogs' texts."""
        remaining, messages, handled = list(answers), [], []

        def answer_next():
            dialog = QApplication.activeModalWidget()
            if dialog is None or any(dialog is widget for widget in handled):
                return
            handled.append(dialog)
            messages.append(
                self.read_labels(dialog)
                + "".join(edit.toPlainText() for edit in dialog.findChildren(QPlainTextEdit))
            )
            reply = remaining.pop(0) if remaining else None
            if isinstance(dialog, QFileDialog) and isinstance(reply, Path):
                dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
                dialog.findChild(QListView, "listView").clearSelection()
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(reply))
                dialog.accept()
            elif reply in [widget.text() for widget in dialog.findChildren(QAbstractButton)]:
                self.click_button(reply, dialog)
            else:
                remaining.append(f"unexpected: {messages[-1]}")
                dialog.reject()

        timer = QTimer(interval=5, timeout=answer_next)
        timer.start()
        try:
            yield messages
        finally:
            timer.stop()
        assert not remaining, remaining
        if self.window.isVisible():
            self.activate_window(self.window)

    def save_as(self, path):
        with self.answer_dialogs(path):
            self.press_keys("Ctrl+Shift+S")
        return path
