"""The canvas's pens, fonts and icons for one theme, cached because painting is a hot path."""

from collections.abc import Callable, Hashable
from functools import cache

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QGlyphRun,
    QPainter,
    QPainterPath,
    QPen,
    QPixmap,
    QTextLayout,
    QTransform,
)
from PySide6.QtWidgets import QApplication

from cogwire_app.editor.common.theme import Theme, mix_colours

# Below these zoom factors a block shows only its name, the grid is hidden, and a block is a plain rectangle.
MIN_DETAIL_ZOOM, MIN_GRID_ZOOM, MIN_SHAPE_ZOOM = 0.55, 0.42, 0.3


def get_pen(colour: str | QColor, width: float = 1.0, dashed: bool = False) -> QPen:
    return _create_pen(colour if isinstance(colour, str) else colour.rgb(), width, dashed)


@cache
def _create_pen(colour: str | int, width: float, dashed: bool) -> QPen:
    pen = QPen(QColor(colour), width)
    if dashed:
        pen.setDashPattern([2.5, 2.5])
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    return pen


class CanvasFont:
    """A font with a fixed size in scene units, independent of the application font's size."""

    def __init__(self, pixels: int, bold: bool = False) -> None:
        self.font = QFont(QApplication.font())
        self.font.setPixelSize(pixels)
        self.font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        self.font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so that widths scale
        self.metrics = QFontMetricsF(self.font)

    def elide_text(self, text: str, width: float) -> str:
        return self.metrics.elidedText(text[:300].partition("\n")[0], Qt.TextElideMode.ElideRight, width)

    def create_glyph_runs(self, text: str, width: float) -> list[QGlyphRun]:
        """Return the elided text with its baseline at the origin. The runs are valid at any zoom."""
        layout = QTextLayout(self.elide_text(text, width), self.font)
        layout.beginLayout()
        layout.createLine().setPosition(QPointF(0, -self.metrics.ascent()))
        layout.endLayout()
        return layout.glyphRuns()


class CanvasStyle:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self.zoom = 1.0  # of the view that is being painted
        self.is_simplified = False  # links are drawn as hairlines, because many are visible
        self.title, self.small = CanvasFont(13, bold=True), CanvasFont(11)
        self.note_fonts = CanvasFont(16), CanvasFont(15), CanvasFont(14), CanvasFont(13)
        self.large = CanvasFont(20)
        self.canvas, self.surface = QColor(theme.canvas), QColor(theme.surface)
        self.foreground, self.faint = QColor(theme.foreground), QColor(theme.faint)
        self.muted, self.accent = QColor(theme.muted), QColor(theme.accent)
        self.error, self.warning = QColor(theme.error), QColor(theme.warning)
        self.shadow = QColor(0, 0, 0, 60) if theme.dark else QColor(30, 40, 70, 16)
        self.border = mix_colours(theme.line, theme.muted, 0.25)
        self.messages = mix_colours(theme.muted, theme.category["reasoning"], 0.7)
        self.category = {name: QColor(colour) for name, colour in theme.category.items()}
        self.success = self.category["inputs"]
        self._pixel_ratio = 1.0
        self._pixmaps: dict[Hashable, tuple[QPointF, QPixmap]] = {}
        self._icons: dict[tuple[str, int], QPainterPath] = {}

    def set_zoom(self, zoom: float, ratio: float, has_many_links: bool) -> None:
        if (zoom, ratio) != (self.zoom, self._pixel_ratio):
            self._pixmaps = {}
        self.zoom, self._pixel_ratio, self.is_simplified = (
            zoom,
            ratio,
            has_many_links and zoom < MIN_GRID_ZOOM,
        )

    def draw_cached(
        self, painter: QPainter, key: Hashable, draw: Callable[[QPainter], None], bounds: Callable[[], QRectF]
    ) -> None:
        """Draw the pixmap cached under `key`, which `draw` renders once for each zoom factor."""
        if (entry := self._pixmaps.get(key)) is None:
            area = bounds()
            pixmap = create_pixmap((area.size() * self.zoom * self._pixel_ratio).toSize(), self._pixel_ratio)
            with QPainter(pixmap) as pixmap_painter:
                pixmap_painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                pixmap_painter.scale(self.zoom, self.zoom)
                pixmap_painter.translate(-area.topLeft())
                draw(pixmap_painter)
            entry = self._pixmaps[key] = area.topLeft(), pixmap
        corner = painter.worldTransform().map(entry[0])
        painter.setWorldMatrixEnabled(False)
        painter.drawPixmap(corner, entry[1])
        painter.setWorldMatrixEnabled(True)

    def get_icon_path(self, name: str, size: int) -> QPainterPath:
        """Return an icon centred on the origin, as a path so that an SVG export needs no icon font."""
        if (name, size) not in self._icons:
            import qtawesome

            try:
                character = qtawesome.charmap(f"mdi6.{name}")
            except KeyError:
                character = qtawesome.charmap("mdi6.cube-outline")
            path = QPainterPath()
            path.addText(0, 0, qtawesome.font("mdi6", 96), character)
            path.translate(-path.boundingRect().center())
            self._icons[name, size] = QTransform.fromScale(size / 96, size / 96).map(path)
        return self._icons[name, size]


def create_pixmap(size: QSize, pixel_ratio: float) -> QPixmap:
    pixmap = QPixmap(size)
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap


def create_square(centre: QPointF, radius: float) -> QRectF:
    return QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
