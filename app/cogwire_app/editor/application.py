"""Start-up of the editor."""

import gc
import signal

from PySide6.QtWidgets import QApplication

from cogwire.circuit import Circuit
from cogwire_app.editor.common import theme
from cogwire_app.editor.main_window import MainWindow


def launch_editor(circuit: Circuit | None) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt would ignore Ctrl+C; recovery files hold unsaved work
    QApplication.setApplicationName("Cogwire")
    QApplication.setWindowIcon(theme.load_application_icon())
    window = create_window()
    window.show_start_page(circuit)
    return QApplication.exec()


def create_window() -> MainWindow:
    window = MainWindow()
    gc.freeze()  # imported objects live forever, and scanning them makes the canvas drop frames
    gc.set_threshold(20_000)  # building a large circuit allocates many objects, but little garbage
    return window
