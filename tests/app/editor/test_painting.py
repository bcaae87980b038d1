"""Partial repaints of the canvas, which must leave no stale pixels."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cogwire.circuit import BlockSpec, Circuit, Link, Note, toml_writer
from cogwire.circuit.selection_edits import Selection
from cogwire_app.editor.canvas.style import CanvasStyle
from cogwire_app.editor.common import theme
from tests.support.editor_driver import CHAIN_CIRCUIT, LEFT_BUTTON


def create_large_circuit():
    layout = {f"b{row}_{column}": (260 * column, 140 * row) for row in range(14) for column in range(14)}
    links = [
        Link(f"b{row}_{column}", f"b{row}_{(column + 1) % 14}") for row in range(14) for column in range(14)
    ]
    blocks = dict.fromkeys(layout, BlockSpec("transform"))
    return Circuit(
        blocks=blocks, links=tuple(links), layout=layout, notes={"n": Note("a", (1300, 905), (99, 50))}
    )


def count_stale_pixels(user):
    """Return the number of screen pixels that clearly differ from a full repaint."""

    def grab_screen():
        QApplication.processEvents()
        image = user.window.screen().grabWindow(user.window.winId()).toImage()
        return np.frombuffer(image.constBits(), np.uint8).astype(np.int16)

    before = grab_screen()
    user.canvas.viewport().update()
    return int((abs(grab_screen() - before) > 60).sum()) // 3


@pytest.mark.parametrize("zoom", [0.25, 0.5, 1])
def test_gestures_leave_no_stale_pixels(user, zoom):
    user.window.resize(1100, 800)
    user.open_circuit(toml_writer.dumps(create_large_circuit()))
    user.canvas.set_view(QPointF(1400, 880), zoom)
    viewport = user.canvas.viewport()
    assert count_stale_pixels(user) == 0
    for selection in (Selection(("b6_5",)), Selection(("b6_5", "b6_6"), ("n",))):
        user.scene.set_selection(selection)
        assert count_stale_pixels(user) < 9
        QTest.mousePress(viewport, LEFT_BUTTON, pos=(start := user.locate_target("b6_5")))
        for step in (1, 2, 3):
            QTest.mouseMove(viewport, start + QPoint(9, -14) * step)
            assert count_stale_pixels(user) < 9
        user.press_keys("Escape")
        QTest.mouseRelease(viewport, LEFT_BUTTON, pos=start)
        assert count_stale_pixels(user) < 9
    QTest.mouseMove(viewport, user.locate_target("b6_4.out>"))
    assert count_stale_pixels(user) < 9
    user.canvas.set_view(user.canvas.centre + QPointF(40, 20))
    assert count_stale_pixels(user) < 9


def test_cancelled_drag_restores_link_routes_in_large_circuit(user):
    user.open_circuit(toml_writer.dumps(create_large_circuit()))
    before = {link: item.path for link, item in user.scene.links.items()}
    user.drag_mouse("b3_0", (130, 500), before_release=lambda: user.press_keys("Escape"))
    assert {link: item.path for link, item in user.scene.links.items()} == before


def test_theme_change_repaints_every_tab(user):
    user.open_circuit(CHAIN_CIRCUIT)
    background_tab = user.tab
    user.open_circuit(CHAIN_CIRCUIT, "other.toml")
    for expected in (theme.DARK, theme.LIGHT):
        user.press_keys("Ctrl+Shift+D")
        for tab in (user.tab, background_tab):
            assert tab.canvas.grab().toImage().pixelColor(1, 1).name() == expected.canvas


def test_pinch_zoom_keeps_anchor_fixed(user):
    user.open_circuit(CHAIN_CIRCUIT)
    point, zoom = QPointF(user.locate_target("gen")), user.canvas.zoom
    pinch = Qt.NativeGestureType.ZoomNativeGesture
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(
        user.canvas.viewport(), QNativeGestureEvent(pinch, device, 2, point, point, point, 0.5, QPointF())
    )
    assert user.canvas.zoom == pytest.approx(1.5 * zoom)
    assert (QPointF(user.locate_target("gen")) - point).manhattanLength() <= 3


def test_glyph_runs_lie_on_baseline(qapp):
    runs = CanvasStyle(theme.LIGHT).large.create_glyph_runs("name", 100)
    assert [point.y() for run in runs for point in run.positions()] == pytest.approx([0] * 4, abs=1)
