"""The appearance of circuits and of the main window."""

import json
import os
import subprocess
import sys
from itertools import combinations
from textwrap import dedent
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QColor, QImage

from cogwire.circuit import build, examples
from cogwire.circuit.opening import open_circuit
from cogwire.runtime.interface.permissions import FullConsent
from cogwire_app.editor.canvas import circuit_renderer
from cogwire_app.editor.common import theme
from tests.support.circuits import REGISTRY, load_circuit, run_cli
from tests.support.editor_driver import CHAIN_CIRCUIT

# How protanopes and deuteranopes see linear RGB, from Machado, Oliveira and Fernandes (2009).
VISION_MATRICES = (
    np.eye(3),
    np.array([[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]),
    np.array([[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]),
)
SCALED_WINDOW_SCRIPT = """
    import json, sys
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication, QLabel
    from cogwire.circuit import examples, load
    from cogwire_app.editor.main_window import MainWindow

    app = QApplication([])
    font = app.font()
    font.setPointSize(int(sys.argv[1]))
    app.setFont(font)
    window = MainWindow()
    window.resize(1500, 950)
    window.show_start_page(load(examples.find_circuit("animals")))
    QTest.qWait(50)
    canvas, scene = window.tab.canvas, window.tab.controller.scene
    start = canvas.mapFromScene(scene.blocks["keyboard"].get_anchor("label", True))
    end = canvas.mapFromScene(scene.blocks["groups"].get_anchor("label", False))
    QTest.mousePress(canvas.viewport(), Qt.LeftButton, pos=start)
    QTest.mouseMove(canvas.viewport(), end)
    QTest.mouseRelease(canvas.viewport(), Qt.LeftButton, pos=end)
    window.tab.controller.reveal_block("groups")
    QTest.qWait(50)

    def is_clipped(label):
        if label.wordWrap():
            return label.heightForWidth(label.width()) > label.height()
        right = label.mapTo(window.inspector, label.rect().topRight()).x()
        return label.sizeHint().width() > label.width() or right > window.inspector.width()

    labels = window.inspector.findChildren(QLabel)
    clipped = [label.text() for label in labels if label.isVisible() and is_clipped(label)]
    print(json.dumps([str(window.tab.document.circuit.links[-1]), clipped]))
    window.tab.document.undo_stack.setClean()
    window.close()
"""


def convert_to_linear_rgb(colour):
    return np.array(QColor(colour).getRgbF()[:3]) ** 2.2


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_theme_has_text_contrast_and_colour_blind_safe_categories(colours):
    for foreground in (colours.foreground, colours.faint, colours.error):
        for background in (colours.surface, colours.canvas, colours.panel):
            low, high = sorted(
                convert_to_linear_rgb(item) @ [0.2126, 0.7152, 0.0722] + 0.05
                for item in (foreground, background)
            )
            assert high / low >= 4.5
    for vision in VISION_MATRICES:
        perceived = {
            name: np.clip(vision @ convert_to_linear_rgb(item), 0, 1) ** (1 / 2.2)
            for name, item in colours.category.items()
        }
        for a, b in combinations(perceived, 2):
            assert np.linalg.norm(perceived[a] - perceived[b]) > 0.15, (a, b)


@pytest.mark.parametrize("name", [*examples.list_examples(), *examples.list_exercises()])
def test_example_items_do_not_overlap(qapp, name):
    built = build(load_circuit(name), REGISTRY, FullConsent(), check_contents=False)
    for scope, instance in built.instances.items():
        scene = circuit_renderer.create_scene(instance.circuit, built, theme.LIGHT, scope)
        boxes = {name: item.box.adjusted(0, 0, 0, 16) for name, item in scene.blocks.items()}
        boxes |= {f"note {name}": item.box for name, item in scene.notes.items() if not item.note.frame}
        assert not [(scope, a, b) for a, b in combinations(boxes, 2) if boxes[a].intersects(boxes[b])]


def test_render_writes_png_and_svg(qapp, tmp_path):
    (path := tmp_path / "chain.toml").write_text(
        dedent(CHAIN_CIRCUIT) + '[notes.a]\ntext = "<b>bold</b> & more"\n'
    )
    assert run_cli("render", path, tmp_path / "a.png", "--dark").returncode == 0
    image = QImage(str(tmp_path / "a.png"))
    perceived = {
        image.pixelColor(x, y).name() for x in range(0, image.width(), 7) for y in range(0, image.height(), 7)
    }
    assert {theme.DARK.canvas, theme.DARK.note, theme.DARK.category["inputs"]} <= perceived
    circuit_renderer.render_circuit(open_circuit(str(path)), tmp_path / "a.svg", False)
    texts = [
        item.text for item in ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}text")
    ]
    assert {"gen", "double", "show", "<b>bold</b> & more"} <= set(texts)


@pytest.mark.parametrize(("scale", "points"), [("1", 15), ("1.5", 9), ("2", 11)])
def test_scaled_window_clips_no_label_and_links_ports(scale, points):
    command = [sys.executable, "-c", dedent(SCALED_WINDOW_SCRIPT), str(points)]
    output = subprocess.check_output(command, env={**os.environ, "QT_SCALE_FACTOR": scale}, timeout=120)
    assert json.loads(output) == ["keyboard.label -> groups.label", []]
