"""The area above the views: the run's banner, and the blocks' controls."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QScrollArea, QSizePolicy, QWidget

from cogwire.runtime import Control
from cogwire_app.editor.common.theme import get_theme, mix_colours
from cogwire_app.editor.common.widgets import (
    create_button,
    create_label,
    create_small_button,
    em,
    format_tooltip,
)
from cogwire_app.editor.views.base import MAX_LABEL_LENGTH, stack_widgets
from cogwire_app.editor.views.control_widgets import BlockControls
from cogwire_app.worker.protocol import RunBanner

MAX_BANNER_LINES = 4  # the tooltip has the full text
MAX_STRIP_HEIGHT_PIXELS = 150  # beyond it the controls scroll, so that the views keep their space
MIN_COLUMN_WIDTH_PIXELS = 340  # for one block's controls


class BannerBar(QWidget):
    reveal_requested = Signal(str)
    consent_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._banner: RunBanner | None = None
        self.label, self.button = create_label(wrap=True), create_button("", self._on_button_clicked)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(14, 6, 4, 6)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.button)
        layout.addWidget(create_small_button("close", "Hide", self.hide))
        self.hide()

    def set_banner(self, banner: RunBanner | None) -> None:
        if banner == self._banner:
            return
        self._banner = banner
        self.setVisible(banner is not None)
        if banner:
            lines = [line[:MAX_LABEL_LENGTH] for line in banner.text.splitlines()]
            self.label.setText("\n".join(lines[:MAX_BANNER_LINES] + ["…"] * (len(lines) > MAX_BANNER_LINES)))
            self.label.setToolTip(format_tooltip(banner.text))
            self.button.setText("Allow…" if banner.needs_consent else "Show")
            self.button.setVisible(bool(banner.block) or banner.needs_consent)
            self.update()

    def _on_button_clicked(self) -> None:
        if self._banner and self._banner.needs_consent:
            self.consent_requested.emit()
        elif self._banner:
            self.reveal_requested.emit(self._banner.block)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = get_theme()
        colour = theme.error if self._banner and self._banner.is_error else theme.accent
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), mix_colours(theme.surface, colour, 0.13))
            painter.fillRect(0, 0, 3, self.height(), QColor(colour))


class ControlStrip(QScrollArea):
    input_entered = Signal(str, str, object)  # block, control, value

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.blocks: dict[str, BlockControls] = {}
        self._column_count = 1
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hide()

    @property
    def shortcut_keys(self) -> list[str]:
        return [key for widget in self.blocks.values() for key in widget.buttons_by_key]

    def set_controls(self, controls_by_block: Mapping[str, Sequence[Control]]) -> None:
        """Unchanged controls keep their widgets, and so the text typed in them."""
        if controls_by_block == {block: widget.controls for block, widget in self.blocks.items()}:
            return
        old_widgets, self.blocks = self.blocks, {}
        for block, controls in controls_by_block.items():
            if (widget := old_widgets.get(block)) is None or widget.controls != controls:
                widget = BlockControls(controls)
                widget.input_entered.connect(partial(self.input_entered.emit, block))
            self.blocks[block] = widget
        self.setVisible(bool(controls_by_block))
        self._rebuild_layout()

    def _compute_column_count(self) -> int:
        widths = (widget.minimumSizeHint().width() + 80 for widget in self.blocks.values())
        return max(min(self.width() // max([MIN_COLUMN_WIDTH_PIXELS, *widths]), len(self.blocks)), 1)

    def _rebuild_layout(self) -> None:
        self._column_count, content, metrics = self._compute_column_count(), QWidget(), self.fontMetrics()
        layout = QHBoxLayout(content, spacing=10)
        layout.setContentsMargins(10, 6, 10, 6)
        row_counts = {QGridLayout(): 0 for _ in range(self._column_count)}
        for block, widget in self.blocks.items():
            column = min(row_counts, key=row_counts.__getitem__)
            row_counts[column] += widget.row_count
            label = create_label(metrics.elidedText(block, Qt.TextElideMode.ElideMiddle, em(10)), "faint")
            label.setToolTip(format_tooltip(block))
            label.setMinimumHeight(metrics.height() + 10)
            column.addWidget(label, row := column.rowCount(), 0, Qt.AlignmentFlag.AlignTop)
            column.addWidget(widget, row, 1, Qt.AlignmentFlag.AlignTop)
        for column in row_counts:
            column.setVerticalSpacing(4)
            column.setColumnStretch(1, 1)
            column.setRowStretch(column.rowCount(), 1)
            layout.addLayout(column, 1)
        self.setWidget(content)
        content.installEventFilter(self)
        self._update_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._column_count != self._compute_column_count():
            self._rebuild_layout()
        self._update_height()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._update_height()
        return super().eventFilter(watched, event)

    def _update_height(self) -> None:
        if content := self.widget():
            width, wraps = self.width(), content.hasHeightForWidth()
            height = content.heightForWidth(width) if wraps else content.sizeHint().height()
            if content.minimumSizeHint().width() > width:
                height += self.horizontalScrollBar().sizeHint().height()
            self.setFixedHeight(min(height, MAX_STRIP_HEIGHT_PIXELS))

    def handle_key(self, key: str, is_down: bool) -> bool:
        """Press or release the buttons that have `key`, and return whether there are any."""
        buttons = list(filter(None, (widget.buttons_by_key.get(key) for widget in self.blocks.values())))
        for button in buttons:
            if button.isDown() != is_down:
                button.setDown(is_down)
                (button.pressed if is_down else button.released).emit()
        return bool(buttons)


class Header(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.banner, self.controls = BannerBar(), ControlStrip()
        stack_widgets(self, self.banner, self.controls).setContentsMargins(0, 0, 0, 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.height() > 1:
            with QPainter(self) as painter:
                painter.fillRect(0, self.height() - 1, self.width(), 1, QColor(get_theme().line))
