"""The base classes of views, and their painting helpers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from time import perf_counter, thread_time
from typing import Any, ClassVar

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFont, QHelpEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QToolTip, QVBoxLayout, QWidget

from cogwire.runtime import Query
from cogwire_app.editor.common.theme import Theme, get_theme
from cogwire_app.editor.common.widgets import format_tooltip

ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ALIGN_CENTRE = Qt.AlignmentFlag.AlignCenter
_SINGLE_LINE_FLAGS = int(Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip)  # combining flags is slow
MARGIN_PIXELS = 10
MAX_LABEL_LENGTH = 300  # measuring longer text is slow, and it would be elided anyway
REDRAW_DELAY_FACTOR = 1.5  # times the last redraw's CPU time, so that a slow view cannot block the editor

Rows = Iterable[Sequence[Any]]
EventKey = tuple[str, int | None]  # an id, and a time or None for the latest


def scale_font(font: QFont, factor: float) -> QFont:
    font = QFont(font)
    font.setPointSizeF(max(font.pointSizeF(), 6) * factor)
    return font


def draw_text(
    painter: QPainter, rect: QRectF, text: str, colour: str | QColor, align: Qt.AlignmentFlag = ALIGN_LEFT
) -> None:
    """Draw one line of `text`, elided to the width of `rect`."""
    painter.setPen(QColor(colour))
    text, width = text[:MAX_LABEL_LENGTH], int(rect.width()) + 1
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, width)
    painter.drawText(rect, int(align) | _SINGLE_LINE_FLAGS, text)


def fit_rect(width: float, height: float, area: QRectF) -> QRectF:
    """Return the largest rectangle of this aspect ratio, centred in `area`."""
    rect = QRectF(QPointF(), QSizeF(width, height).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rect.moveCenter(area.center())
    return rect


def normalize_value(value: float, low: float = 0, high: float = 1) -> float:
    """Map the range from `low` to `high` onto [0, 1], with clipping. NaN maps to 0."""
    fraction = (value - low) / (high - low) if high > low else 0.0
    return 0.0 if math.isnan(fraction) else min(max(fraction, 0.0), 1.0)


def stack_widgets(parent: QWidget, *children: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent, spacing=0)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)
    return layout


class ViewWidget(QWidget):
    """Accepts data at any rate, and redraws at a limited rate while it is exposed."""

    query_changed = Signal()
    key_selected = Signal(str)
    input_entered = Signal(str, object)  # the name of a control or a row action, and its value
    time_hovered = Signal(object)  # the time under the mouse, or None

    is_searchable: ClassVar[bool] = False
    is_tabular: ClassVar[bool] = False  # it implements `get_rows`

    def __init__(self) -> None:
        super().__init__()
        self.query = Query()
        self.data: Any = None
        self.is_exposed = True  # not behind another tab
        self.paint_seconds = self._next_redraw_time = 0.0
        self._is_stale = False
        self._redraw_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._redraw_timer.timeout.connect(self.flush_redraw)
        self.tool_buttons: list[QWidget] = []  # for the dock's title bar
        self.setMinimumSize(140, 60)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def set_data(self, data: Any) -> None:
        self.data = data
        self.schedule_redraw()

    def clear_data(self) -> None:
        """Prepare for a new run."""
        self.set_data(None)

    def set_time(self, now: int, is_rewound: bool) -> None:
        """Handle a change of the run's clock."""

    def set_time_cursor(self, time: float | None) -> None:
        """Move the time cursor that all plots share."""

    def update_query(self, **changes: Any) -> None:
        if (query := replace(self.query, **changes)) != self.query:
            self.query = query
            self.schedule_redraw()
            self.query_changed.emit()

    def find_event(self, position: QPoint) -> EventKey | None:
        """Return the event that "Why?" explains at `position`."""
        return None

    def populate_menu(self, menu: QMenu, position: QPoint) -> None:
        """Add the context actions for `position`."""

    def get_rows(self) -> Rows:
        """Return the rows of a CSV file, starting with the header."""
        return ()

    def get_export_warning(self) -> str:
        """Return what `get_rows` omits, if anything."""
        return ""

    def redraw_content(self) -> None:
        self.update()

    def schedule_redraw(self) -> None:
        self._is_stale = True
        if not self._redraw_timer.isActive() and self.isVisible() and self.is_exposed:
            self._redraw_timer.start(max(int(1000 * (self._next_redraw_time - perf_counter())), 0))

    def flush_redraw(self) -> None:
        """Perform a scheduled redraw immediately."""
        if self._is_stale:
            self._is_stale, start = False, thread_time()
            self.redraw_content()
            cpu_seconds = thread_time() - start + self.paint_seconds
            self._next_redraw_time = perf_counter() + min(REDRAW_DELAY_FACTOR * cpu_seconds, 1)

    def showEvent(self, event: QShowEvent) -> None:
        self.flush_redraw()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self.schedule_redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(get_theme().surface))

    def draw_placeholder(self, painter: QPainter, area: QRectF) -> None:
        draw_text(
            painter, area, "No matches" if self.query.search else "No data", get_theme().muted, ALIGN_CENTRE
        )

    def paint_view(self, painter: QPainter) -> None:
        """Paint the view on any device, such as an image file."""
        self.render(painter, QPoint())


class PaintedView(ViewWidget):
    """A view that paints itself, and records in `hit_regions` where it painted each id."""

    def __init__(self) -> None:
        super().__init__()
        self.hit_regions: list[tuple[QRectF, str, str]] = []  # rectangle, id, tooltip
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        raise NotImplementedError

    def is_empty(self) -> bool:
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        start = thread_time()
        with QPainter(self) as painter:
            self.paint_view(painter)
        self.paint_seconds = thread_time() - start

    def paint_view(self, painter: QPainter) -> None:
        theme, area, margin = get_theme(), QRectF(self.rect()), MARGIN_PIXELS
        painter.fillRect(area, QColor(theme.surface))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self.font())
        self.hit_regions = []
        if self.is_empty():
            self.draw_placeholder(painter, area)
        else:
            self.paint_content(painter, area.adjusted(margin, margin / 2, -margin, -margin), theme)

    def find_hit(self, position: QPoint | QPointF) -> tuple[str, str]:
        """Return the id and the tooltip at `position`, or empty strings."""
        return next((hit[1:] for hit in reversed(self.hit_regions) if hit[0].contains(position)), ("", ""))

    def find_event(self, position: QPoint) -> EventKey | None:
        id, _ = self.find_hit(position)
        return (id, None) if id else None

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), format_tooltip(self.find_hit(event.pos())[1]), self)
            return True
        return super().event(event)
