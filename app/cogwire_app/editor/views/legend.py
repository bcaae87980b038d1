"""A plot's legend."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter

from cogwire_app.editor.common.theme import Theme
from cogwire_app.editor.views.base import (
    ALIGN_RIGHT,
    MARGIN_PIXELS,
    MAX_LABEL_LENGTH,
    PaintedView,
    draw_text,
    scale_font,
)

SWATCH_PIXELS, GAP_PIXELS = 15, 8
MAX_HEIGHT_FRACTION = 0.36  # of the view, so that the curves keep most of it

Entries = Mapping[str, tuple[QColor | None, str]]  # by id: the colour, or None if hidden, and the level


class Legend(PaintedView):
    """Lists ids with their colours and levels, on pages. An id is elided only if it exceeds a full row."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(0, 0)
        self.entries: Entries = {}
        self._pages: list[dict[str, QRectF]] = [{}]
        self._pager_rect = QRectF()
        self._page_index = self._omitted_count = 0
        self._layout_key: object = None
        self._order: list[str] = []

    def set_entries(
        self, entries: Entries, omitted: int, size: QSize, is_active: Callable[[str], bool]
    ) -> None:
        """Show `entries` in a view of `size`. If they need several pages, active ids come first."""
        if (entries, omitted) != (self.entries, self._omitted_count):
            self.update()
        self.entries, self._omitted_count = entries, omitted
        if (layout_key := (tuple(entries), bool(omitted), size, self.font())) != self._layout_key:
            self._layout_key = layout_key
            self._layout_pages(list(entries), size)
        if len(self._pages) > 1 and (order := sorted(entries, key=is_active, reverse=True)) != self._order:
            self._layout_pages(order, size)

    def _layout_pages(self, order: list[str], size: QSize) -> None:
        self._order = order
        self.update()
        metrics = QFontMetrics(scale_font(self.font(), 0.9))
        row_height, row_width = metrics.height() + 1, max(size.width() - 2 * MARGIN_PIXELS, 1)
        max_y = (max(int(size.height() * MAX_HEIGHT_FRACTION // row_height), 2) - 1) * row_height
        pager_width = metrics.horizontalAdvance("and 000 more ›")
        widths = [metrics.horizontalAdvance(f"{id[:MAX_LABEL_LENGTH]} 0.00") for id in order]
        widths = [min(SWATCH_PIXELS + width + GAP_PIXELS, row_width) for width in widths]
        columns = row_width // max(widths, default=1)
        if columns < len(order) <= columns * min(max_y // row_height + 1, 3):  # the entries fit in a grid
            widths = [row_width // columns] * len(order)
        self._pages, x, y = [{}], 0, 0
        for id, width in zip(order, widths, strict=True):
            if x + width > row_width:
                x, y = 0, y + row_height
            needs_pager = id != order[-1] or len(self._pages) > 1 or self._omitted_count
            if y > max_y or (y == max_y and x + width + pager_width > row_width and needs_pager):
                self._pages.append({})
                x = y = 0
            self._pages[-1][id] = QRectF(MARGIN_PIXELS + x, y, width, row_height)
            x += width
        if len(self._pages) > 1:
            y = max_y
        elif self._omitted_count and x + pager_width > row_width:
            y += row_height
        self._pager_rect = QRectF(MARGIN_PIXELS + row_width - pager_width, y, pager_width, row_height)
        self.setFixedHeight((y + row_height + 6) * bool(self.entries))

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        painter.setFont(scale_font(self.font(), 0.9))
        metrics, page = painter.fontMetrics(), self._pages[self._page_index % len(self._pages)]
        for id, rect in page.items():
            colour, level = self.entries[id]
            swatch = QRectF(rect.left(), round(rect.center().y()) - 1, 10, 3)
            painter.fillRect(swatch, colour or QColor(theme.line))
            id_rect = rect.adjusted(SWATCH_PIXELS, 0, 0, 0)
            id_rect.setWidth(min(metrics.horizontalAdvance(id[:MAX_LABEL_LENGTH]), id_rect.width()))
            draw_text(painter, id_rect, id, theme.foreground if colour else theme.muted)
            level_rect = QRectF(id_rect.topRight(), rect.bottomRight()).adjusted(4, 0, 0, 0)
            if level and metrics.horizontalAdvance(level) <= level_rect.width():
                draw_text(painter, level_rect, level, theme.faint)
            self.hit_regions.append((rect, id, f"{id}  {level}\nClick to hide or show the curve."))
        if remaining_count := self._omitted_count + len(self.entries) - len(page):
            is_paged = len(self._pages) > 1
            text = f"and {remaining_count:,} more" + " ›" * is_paged
            draw_text(painter, self._pager_rect, text, theme.accent if is_paged else theme.muted, ALIGN_RIGHT)
            tooltip = "Click for the next page." if is_paged else "Use the filter to find them."
            self.hit_regions.append((self._pager_rect, "", tooltip))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if id := self.find_hit(event.position())[0]:
            self.key_selected.emit(id)
        elif self._pager_rect.contains(event.position()):
            self._page_index += 1
            self.update()
