"""The run's part of the toolbar: buttons, speed, timeline and clock."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt, QVariantAnimation, Signal
from PySide6.QtGui import QAction, QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSizePolicy, QToolButton, QWidget

from cogwire_app.editor.common.theme import get_theme
from cogwire_app.editor.common.widgets import create_label
from cogwire_app.editor.views.base import ALIGN_RIGHT
from cogwire_app.worker.protocol import Phase, Update

SPEED_FACTORS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, None)
HANDLE_RADIUS_PIXELS = 6
SEEKING_TEXT = "Rewinding…"


def _format_time(time: int) -> str:
    minutes, ms = divmod(time, 60_000)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{ms / 1000:06.3f}"


class Timeline(QWidget):
    """A slider over the run's history. QSlider's 32-bit range would end at 24 days."""

    seek_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.start_time = self.now = self.end_time = 0
        self._is_dragging = False
        self._spinner = QVariantAnimation(self, startValue=360, endValue=0, duration=900, loopCount=-1)
        self._spinner.valueChanged.connect(lambda: self.update())
        self.setToolTip("Timeline: drag back to rewind. Left and Right move by 1 ms, or 100 ms with Shift.")
        self.setAccessibleName("Timeline")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMinimumSize(60, 24)

    def sizeHint(self) -> QSize:
        return QSize(260, 24)

    @property
    def is_seeking(self) -> bool:
        return self._spinner.state() == QVariantAnimation.State.Running

    def show_seek(self, time: int | None) -> None:
        """Show a spinner at the target `time` of a rewind, or stop it if `time` is None."""
        if time is not None:
            self.now = time
            self._spinner.start()
        elif self.is_seeking:
            self._spinner.stop()
            self.update()

    def set_range(self, start_time: int, now: int, end_time: int) -> None:
        if not (self._is_dragging or self.is_seeking):
            previous_offset = round(self._handle_offset)
            self.start_time, self.now, self.end_time = start_time, now, end_time
            if round(self._handle_offset) != previous_offset:
                self.update()

    @property
    def _track(self) -> QRectF:
        margin = HANDLE_RADIUS_PIXELS + 2
        return QRectF(margin, self.height() / 2 - 2, self.width() - 2 * margin, 4)

    @property
    def _handle_offset(self) -> float:
        return self._track.width() * (self.now - self.start_time) / max(self.end_time - self.start_time, 1)

    def _request_seek(self, time: float) -> None:
        self.now = min(max(round(time), self.start_time), self.end_time)
        self.update()
        self.seek_requested.emit(self.now)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_dragging = event.button() == Qt.MouseButton.LeftButton
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            fraction = (event.position().x() - self._track.left()) / self._track.width()
            self._request_seek(self.start_time + fraction * (self.end_time - self.start_time))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_dragging = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = 100 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1
        times: dict[int, int] = {Qt.Key.Key_Left: self.now - step, Qt.Key.Key_Right: self.now + step}
        times |= {Qt.Key.Key_Home: self.start_time, Qt.Key.Key_End: self.end_time}
        if event.key() in times:
            self._request_seek(times[event.key()])
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, track, radius = get_theme(), self._track, HANDLE_RADIUS_PIXELS
        colour = QColor(theme.accent if self.isEnabled() else theme.line)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.line))
            painter.drawRoundedRect(track, 2, 2)
            track.setWidth(self._handle_offset)
            painter.setBrush(colour)
            painter.drawRoundedRect(track, 2, 2)
            painter.setPen(QPen(QColor(theme.line) if self.is_seeking else colour, 2))
            painter.setBrush(colour if self.hasFocus() and not self.is_seeking else QColor(theme.surface))
            handle = QRectF(track.right() - radius, track.center().y() - radius, 2 * radius, 2 * radius)
            painter.drawEllipse(handle)
            if self.is_seeking:
                painter.setPen(QPen(colour, 2.5))
                painter.drawArc(handle, 16 * self._spinner.currentValue(), 16 * 130)


class RunToolbar(QWidget):
    def __init__(self, actions: Sequence[QAction]) -> None:
        super().__init__()
        self.speed = QComboBox(
            toolTip="Speed, relative to real time", accessibleName="Speed", maxVisibleItems=20
        )
        for factor in SPEED_FACTORS:
            self.speed.addItem("Unthrottled" if factor is None else f"{factor:g}×", factor)
        self.speed.setCurrentIndex(SPEED_FACTORS.index(1.0))
        self.clock = QLabel(toolTip="Virtual time", alignment=ALIGN_RIGHT)
        self.phase, self.timeline = create_label(role="faint"), Timeline()
        layout = QHBoxLayout(self, spacing=2)
        layout.setContentsMargins(0, 0, 6, 0)
        for action in actions:
            button = QToolButton(iconSize=QSize(20, 20), focusPolicy=Qt.FocusPolicy.TabFocus)
            button.setDefaultAction(action)
            layout.addWidget(button)
        for widget in (self.speed, self.timeline, self.clock, self.phase):
            layout.addSpacing(8)
            layout.addWidget(widget)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def shift_speed(self, steps: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + steps, 0), self.speed.count() - 1))

    def show_state(self, update: Update, seek_time: int | None) -> None:
        """Show `update`, or the target of the rewind in progress if `seek_time` is set."""
        self.timeline.show_seek(seek_time)
        self.timeline.set_range(update.history_start, update.now, update.history_end)
        text = _format_time(update.now if seek_time is None else seek_time)
        measure_text = self.fontMetrics().horizontalAdvance
        # With fixed sizes, a new text does not trigger a layout of the entire window.
        self.clock.setFixedSize(measure_text("0" * max(len(text), 8)), self.speed.sizeHint().height())
        self.clock.setText(text)
        self.phase.setFixedWidth(max(measure_text(Phase.IDLE.value), measure_text(SEEKING_TEXT)) + 2)
        phase_text = "Waiting" if update.is_waiting else update.phase.value
        self.phase.setText(phase_text if seek_time is None else SEEKING_TEXT)
