"""Export of QPainter output to a PNG or SVG file."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QRect, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator

from cogwire.io.atomic_write import write_atomically

IMAGE_SUFFIXES = ".png", ".svg"
_INVALID_XML_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # Qt does not filter these


def save_image(
    path: Path, size: QSize, draw: Callable[[QPainter], None], scale: float, dpi: int = 72, title: str = ""
) -> None:
    """Write a PNG file with `scale` pixels per unit of `size`, or an SVG file with `dpi` units per inch."""
    buffer = QBuffer()
    if path.suffix.lower() == ".svg":
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setSize(size)
        generator.setViewBox(QRect(0, 0, size.width(), size.height()))
        generator.setResolution(dpi)
        generator.setTitle(title)
        generator.setDescription("")
        with QPainter(generator) as painter:
            draw(painter)
        data = _INVALID_XML_PATTERN.sub("\ufffd", buffer.data().toStdString()).encode()
    else:
        image = QImage((size * scale).expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(max(scale, 1))
        with QPainter(image) as painter:
            painter.scale(min(scale, 1), min(scale, 1))
            draw(painter)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
        data = bytes(buffer.data().data())
    with write_atomically(path) as file:
        file.write(data)
