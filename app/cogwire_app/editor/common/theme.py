"""The light and dark themes: colours, the style sheet, and icons in the current theme's colours."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from string import Template

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

_ASSET_DIRECTORY = Path(__file__).parents[1] / "art"


@dataclass(frozen=True, eq=False)
class Theme:
    """Colours are "#rrggbb". Hues follow the Okabe-Ito palette, which is colour-blind safe."""

    dark: bool
    canvas: str
    panel: str
    surface: str  # background of blocks, fields and plots
    line: str
    foreground: str
    faint: str  # secondary text
    muted: str  # links and disabled items
    accent: str
    error: str
    warning: str
    note: str
    category: Mapping[str, str]
    series: tuple[str, ...]
    named: Mapping[str, str]  # the colours of a `Shape`


LIGHT = Theme(
    dark=False,
    canvas="#f2f4f7",
    panel="#fafbfc",
    surface="#ffffff",
    line="#d9dde4",
    foreground="#1d2433",
    faint="#5f6878",
    muted="#8f98a8",
    accent="#2563eb",
    error="#c9302c",
    warning="#b45f06",
    note="#fdf6dc",
    category={
        "inputs": "#009e73",
        "processing": "#4aa8e0",
        "memory": "#e69f00",
        "reasoning": "#5b3fb5",
        "worlds": "#c2410c",
        "outputs": "#475569",
    },
    series=(
        *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
        *("#332288", "#999933", "#882255", "#44aa99", "#555555", "#aa4499"),
    ),
    named={
        "ink": "#1d2433",
        "faint": "#c3c9d4",
        "blue": "#0072b2",
        "orange": "#e69f00",
        "green": "#009e73",
        "red": "#d1401f",
        "yellow": "#e3cf1c",
        "purple": "#8a5cc7",
    },
)

DARK = Theme(
    dark=True,
    canvas="#15181e",
    panel="#1c2028",
    surface="#252a34",
    line="#383f4c",
    foreground="#e6e9ef",
    faint="#a0a9b8",
    muted="#707a8b",
    accent="#6ea3ff",
    error="#ff7b72",
    warning="#f0b04f",
    note="#35321f",
    category={
        "inputs": "#1fb88a",
        "processing": "#7cc7fb",
        "memory": "#f5b82e",
        "reasoning": "#8f78f0",
        "worlds": "#e8692f",
        "outputs": "#dfe2e8",
    },
    series=(
        *("#56b4e9", "#f0ad1f", "#2cc597", "#f07b3a", "#e08fbd", "#f0e442"),
        *("#9a8cff", "#bbcc33", "#ee8899", "#99ddff", "#cccccc", "#c77ddb"),
    ),
    named={
        "ink": "#e6e9ef",
        "faint": "#4d5566",
        "blue": "#56b4e9",
        "orange": "#f0ad1f",
        "green": "#2cc597",
        "red": "#f4694a",
        "yellow": "#f0e442",
        "purple": "#b195ec",
    },
)


def get_theme() -> Theme:
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


@lru_cache(1024)
def mix_colours(base: str, other: str, fraction: float) -> QColor:
    """Interpolate from `base` to `other` by `fraction`. The result is cached: copy it before changing it."""
    pairs = zip(bytes.fromhex(base[1:]), bytes.fromhex(other[1:]), strict=True)
    return QColor(*(round(start + (end - start) * fraction) for start, end in pairs))


def apply_theme(theme: Theme) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    colours = {name: value for name, value in vars(theme).items() if isinstance(value, str)}
    colours["tint"] = mix_colours(theme.surface, theme.accent, 0.22 if theme.dark else 0.12).name()
    colours["hover"] = mix_colours(theme.panel, theme.foreground, 0.08).name()
    template = Template((_ASSET_DIRECTORY / "style.qss").read_text("utf-8"))
    style_sheet = template.substitute(colours, art=_ASSET_DIRECTORY.as_posix())
    if app.styleSheet() == style_sheet:
        return
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.panel), QColor(theme.panel))
    for colour, roles in (
        (theme.surface, (role.Base, role.Button, role.ToolTipBase, role.HighlightedText)),
        (theme.panel, (role.AlternateBase,)),
        (theme.foreground, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.line, (role.Mid,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, QColor(theme.muted))
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(palette)
    app.setStyleSheet(style_sheet)


def load_application_icon() -> QIcon:
    return QIcon(str(_ASSET_DIRECTORY / "cogwire.svg"))


def create_glyph_icon(name: str, colour: str) -> QIcon:
    """Return a Material Design icon in `colour`, or a cube if `name`, a plugin's perhaps, is unknown."""
    import qtawesome

    try:
        icon: QIcon = qtawesome.icon(f"mdi6.{name}", color=colour)
    except Exception:  # qtawesome raises no narrower class
        icon = qtawesome.icon("mdi6.cube-outline", color=colour)
    return icon


def create_icon(name: str, colour: str = "faint") -> QIcon:
    """Return an icon that follows theme changes. `colour` names a field of `Theme`, or a category."""
    return QIcon(_ThemedIcon(name, colour))


def create_expander_icon(is_expanded: bool, colour: str = "faint") -> QIcon:
    return create_icon("chevron-down" if is_expanded else "chevron-right", colour)


class _ThemedIcon(QIconEngine):
    def __init__(self, name: str, colour: str) -> None:
        super().__init__()
        self._name, self._colour = name, colour

    def clone(self) -> QIconEngine:
        return _ThemedIcon(self._name, self._colour)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        theme = get_theme()
        colour = theme.category.get(self._colour) or getattr(theme, self._colour)
        if mode == QIcon.Mode.Disabled:
            colour = mix_colours(theme.panel, theme.muted, 0.55).name()
        create_glyph_icon(self._name, colour).paint(painter, rect)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        if not pixmap.isNull():
            with QPainter(pixmap) as painter:
                self.paint(painter, pixmap.rect(), mode, state)
        return pixmap
