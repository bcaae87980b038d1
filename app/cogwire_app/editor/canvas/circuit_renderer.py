"""Rendering of a whole circuit to an image."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter

from cogwire.circuit import Build, Circuit
from cogwire.errors import InputError
from cogwire_app.editor.canvas.scene import Scene
from cogwire_app.editor.common import theme
from cogwire_app.editor.common.image_export import IMAGE_SUFFIXES, save_image

_IMAGE_MARGIN = 30  # scene units
_MAX_SIDE_PIXELS = 8000  # bounds the memory of a PNG export


def render_circuit(built: Build, path: Path, dark: bool) -> None:
    """Write an SVG file, or a PNG file at up to twice the canvas's resolution."""
    circuit = built.instances[""].circuit
    save_scene(create_scene(circuit, built, theme.DARK if dark else theme.LIGHT), path, circuit.title)


def save_scene(scene: Scene, path: Path, title: str) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"the image file's suffix must be .png or .svg, got {path.suffix!r}", file=path)
    area = _get_padded_bounds(scene)
    scale = min(2, _MAX_SIDE_PIXELS / max(area.width(), area.height()))
    save_image(path, area.size().toSize(), partial(_draw_scene, scene, area), scale, title=title)


def create_scene(circuit: Circuit, built: Build, colours: theme.Theme, scope: str = "") -> Scene:
    scene = Scene(colours)
    scene.sync_circuit(circuit, built, scope)
    return scene


def render_image(scene: Scene, size: QSize) -> QImage:
    """Return an image of `size` with the whole scene centred in it."""
    image = QImage(size, QImage.Format.Format_RGB32)
    area = _get_padded_bounds(scene)
    scale = min(size.width() / area.width(), size.height() / area.height())
    visible = QRectF(0, 0, size.width() / scale, size.height() / scale)
    visible.moveCenter(area.center())
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        _draw_scene(scene, visible, painter)
    return image


def _get_padded_bounds(scene: Scene) -> QRectF:
    return scene.get_bounds().adjusted(-_IMAGE_MARGIN, -_IMAGE_MARGIN, _IMAGE_MARGIN, _IMAGE_MARGIN)


def _draw_scene(scene: Scene, area: QRectF, painter: QPainter) -> None:
    painter.translate(-area.topLeft())
    background = area.adjusted(
        0, 0, _IMAGE_MARGIN, _IMAGE_MARGIN
    )  # larger, because the image size was rounded
    painter.fillRect(background, scene.canvas_style.canvas)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    scene.draw_items(painter, area)
