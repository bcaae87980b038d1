"""Values by id, as a bar chart or a word cloud."""

import math
from zlib import crc32

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QWheelEvent

from cogwire.runtime import describe
from cogwire_app.editor.common.theme import Theme, mix_colours
from cogwire_app.editor.views.base import (
    ALIGN_CENTRE,
    ALIGN_RIGHT,
    PaintedView,
    Rows,
    draw_text,
    normalize_value,
    scale_font,
)

MAX_CLOUD_WORDS = 60  # more would be too small to read


class _ValuesView(PaintedView):
    is_searchable = is_tabular = True

    def get_rows(self) -> Rows:
        return [("id", "value"), *(self.data.values.items() if self.data else ())]


class BarChartView(_ValuesView):
    """Horizontal bars, so that long ids are readable. They wrap into columns, and the wheel scrolls."""

    _first_index = 0

    def is_empty(self) -> bool:
        return not (self.data and self.data.values)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._first_index = max(self._first_index - round(event.angleDelta().y() / 40), 0)
        self.update()

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        metrics, items = painter.fontMetrics(), list(self.data.values.items())
        line_height, gap = metrics.height() + 2, 8
        id_width = max(metrics.horizontalAdvance(id[:80]) for id, _ in items)
        value_width = max(
            map(metrics.horizontalAdvance, ["0.000", *map(describe, self.data.values.values())])
        )
        rows = max(int(area.height() // line_height), 1)
        columns = max(
            min(math.ceil(len(items) / rows), int(area.width() // (id_width + value_width + 110))), 1
        )
        if len(items) > rows * columns and rows > 1:
            rows, pitch = rows - 1, float(line_height)
            first = self._first_index = min(self._first_index, len(items) - rows * columns)
            footer = QRectF(area.left(), area.bottom() - line_height + 4, area.width(), line_height)
            text = f"{first + 1}–{first + rows * columns} of {len(items)}"
            draw_text(painter, footer, text, theme.muted, ALIGN_RIGHT)
        else:
            self._first_index, rows = 0, min(math.ceil(len(items) / columns), rows)
            pitch = min(area.height() / rows, 1.5 * line_height)
        width = (area.width() + 2 * gap) / columns - 2 * gap
        id_width = min(id_width, int(width * 0.55))
        for index, (id, value) in enumerate(items[self._first_index :][: rows * columns]):
            column, row = divmod(index, rows)
            rect = QRectF(area.left() + column * (width + 2 * gap), area.top() + row * pitch, width, pitch)
            draw_text(painter, rect.adjusted(0, 0, id_width - width, 0), id, theme.foreground, ALIGN_RIGHT)
            draw_text(painter, rect, describe(value), theme.faint, ALIGN_RIGHT)
            track = rect.adjusted(id_width + gap, pitch * 0.22, -value_width - gap, -pitch * 0.22)
            self._draw_bar(painter, track, value, theme)
            self.hit_regions.append((rect, id, f"{id}\n{value:.6g}"))

    def _draw_bar(self, painter: QPainter, track: QRectF, value: float, theme: Theme) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(mix_colours(theme.surface, theme.foreground, 0.06))
        painter.drawRoundedRect(track, 3, 3)
        start, end = sorted(
            normalize_value(x, self.data.low, self.data.high) * track.width() for x in (0, value)
        )
        painter.setBrush(QColor(theme.series[value < 0]))
        painter.drawRoundedRect(QRectF(track.left() + start, track.top(), end - start, track.height()), 3, 3)


class WordCloudView(_ValuesView):
    """Words are in alphabetical order, so that each keeps its position as its size changes."""

    def is_empty(self) -> bool:
        return not (self.data and any(0 < value < math.inf for value in self.data.values.values()))

    def paint_content(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        values = {id: value for id, value in self.data.values.items() if 0 < value < math.inf}
        words = sorted(values, key=values.__getitem__, reverse=True)[:MAX_CLOUD_WORDS]
        max_value, max_scale = max(values[words[0]], 1.0), 3.0
        while True:  # shrink the fonts, then drop words, until the cloud fits
            scales = {word: 0.9 + (max_scale - 0.9) * values[word] / max_value for word in sorted(words)}
            lines = self._wrap_words(scales, area.width())
            line_heights = [max(rect.height() for rect in line.values()) for line in lines]
            if sum(line_heights) <= area.height() or len(words) == 1:
                break
            if max_scale > 1.7:
                max_scale *= 0.8
            else:
                del words[len(words) * 3 // 4 :]
        y = area.center().y() - sum(line_heights) / 2
        for line, line_height in zip(lines, line_heights, strict=True):
            x = area.center().x() - sum(rect.width() for rect in line.values()) / 2
            for word, rect in line.items():
                rect.moveTo(x, y + (line_height - rect.height()) * 0.75)
                x += rect.width()
                hue = mix_colours(
                    theme.series[crc32(word.encode(errors="replace")) % 5], theme.foreground, 0.15
                )
                colour = mix_colours(theme.faint, hue.name(), math.sqrt(values[word] / max_value))
                painter.setFont(scale_font(self.font(), scales[word]))
                draw_text(painter, rect, word, colour, ALIGN_CENTRE)
                self.hit_regions.append((rect, word, f"{word}\n{values[word]:.6g}"))
            y += line_height

    def _wrap_words(self, font_scales: dict[str, float], width: float) -> list[dict[str, QRectF]]:
        lines: list[dict[str, QRectF]] = []
        x = math.inf
        for word, scale in font_scales.items():
            metrics = QFontMetricsF(scale_font(self.font(), scale))
            rect = QRectF(0, 0, min(metrics.horizontalAdvance(word[:80]) + 14, width), metrics.height())
            if x + rect.width() > width:
                lines.append({})
                x = 0
            lines[-1][word] = rect
            x += rect.width()
        return lines
