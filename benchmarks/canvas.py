"""The canvas at 1,000 blocks, compared with NodeGraphQt.

The circuit is 25 chains of 40 blocks, with a link from every fifth block to the next chain and a feedback
link in each chain. Each subject opens it from its own file format in a process of its own, in a view of
1600 × 1000 with software rendering, and times are CPU time.

- Opening: from reading the file to the end of the first paint of the whole circuit. For Cogwire it is the
  window with a tab, so it includes checking the circuit, routing its links and making its panels.
- Zoom: the mean of wheel steps from the whole circuit to about natural size, each with its repaint. The
  best of three passes counts.
- Drag: the mean of mouse moves, each with its repaint, with the whole circuit in view: moves that pan the
  view, that drag all the blocks, and that drag one. The floor for the last is a scene with only one
  movable QGraphicsRectItem, dragged by the same events, with no Python between them and Qt.
- Memory: the growth of the resident set from the empty window to the end of the first paint.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks._report import Row
from cogwire.circuit.selection_edits import Selection

ROW_COUNT, COLUMN_COUNT = 25, 40
VIEW_SIZE_PIXELS = 1600, 1000
DRAG_STEP_COUNT = 12
BLOCK_POSITIONS = {
    f"b{row}_{column}": (260 * column, 140 * row)
    for row in range(ROW_COUNT)
    for column in range(COLUMN_COUNT)
}
LINK_PAIRS = [
    *(
        (f"b{row}_{column}", f"b{row}_{column + 1}")
        for row in range(ROW_COUNT)
        for column in range(COLUMN_COUNT - 1)
    ),
    *(
        (f"b{row}_{column}", f"b{row + 1}_{column + 1}")
        for row in range(ROW_COUNT - 1)
        for column in range(0, COLUMN_COUNT - 1, 5)
    ),
    *((f"b{row}_13", f"b{row}_11") for row in range(ROW_COUNT)),
]
DRAGGED_BLOCK = "b12_20"


class CogwireSubject:
    def __init__(self, directory):
        from cogwire.circuit import BlockSpec, Circuit, Link, toml_writer
        from cogwire_app.editor.application import create_window

        blocks = {name: BlockSpec("transform", {"value": "value * 1.01"}) for name in BLOCK_POSITIONS}
        self.file = directory / "large.toml"
        toml_writer.save_circuit(
            Circuit(blocks=blocks, links=tuple(Link(*pair) for pair in LINK_PAIRS), layout=BLOCK_POSITIONS),
            self.file,
        )
        self.window = create_window()
        self.window.resize(VIEW_SIZE_PIXELS[0] + 700, VIEW_SIZE_PIXELS[1] + 900)
        self.window.show()

    def open_circuit(self):
        self.window.files.open_file(self.file)
        self.view = self.window.tab.canvas
        self.view.setFixedSize(*VIEW_SIZE_PIXELS)

    def zoom_to_fit(self):
        self.view.zoom_to_fit()

    def select_all(self):
        self.window.action_registry["select_all"].trigger()

    def select_none(self):
        self.window.tab.controller.scene.set_selection(Selection())

    def get_drag_point(self):
        return self.window.tab.controller.scene.blocks[DRAGGED_BLOCK].box.center()


class NodeGraphQt:
    def __init__(self, directory):
        from NodeGraphQt import BaseNode, NodeGraph

        class Transform(BaseNode):
            __identifier__, NODE_NAME = "bench", "transform"

            def __init__(self):
                super().__init__()
                self.add_input("in", multi_input=True)
                self.add_output("out")

        nodes = {
            name: {"type_": "bench.Transform", "name": name, "pos": position}
            for name, position in BLOCK_POSITIONS.items()
        }
        links = [{"out": [source, "out"], "in": [target, "in"]} for source, target in LINK_PAIRS]
        self.file = directory / "large.json"
        self.file.write_text(json.dumps({"graph": {"acyclic": False}, "nodes": nodes, "connections": links}))
        self.graph = NodeGraph()
        self.graph.register_node(Transform)
        self.view = self.graph.viewer()
        self.view.setFixedSize(*VIEW_SIZE_PIXELS)
        self.view.show()

    def open_circuit(self):
        self.graph.load_session(str(self.file))
        self.zoom_to_fit()

    def zoom_to_fit(self):
        self.view.zoom_to_nodes([node.view for node in self.graph.all_nodes()])

    def select_all(self):
        self.graph.select_all()

    def select_none(self):
        self.graph.clear_selection()

    def get_drag_point(self):
        return self.graph.get_node_by_name(DRAGGED_BLOCK).view.sceneBoundingRect().center()


class BareSceneSubject:
    def __init__(self, directory):
        from PySide6.QtWidgets import QGraphicsRectItem, QGraphicsScene, QGraphicsView

        self.scene, self.item = QGraphicsScene(), QGraphicsRectItem(0, 0, 190, 63)
        self.item.setFlag(QGraphicsRectItem.GraphicsItemFlag.ItemIsMovable)
        self.scene.setSceneRect(0, 0, 260 * COLUMN_COUNT, 140 * ROW_COUNT)
        self.view = QGraphicsView(self.scene)
        self.view.setFixedSize(*VIEW_SIZE_PIXELS)
        self.view.show()

    def open_circuit(self):
        self.item.setPos(*BLOCK_POSITIONS[DRAGGED_BLOCK])
        self.scene.addItem(self.item)

    def zoom_to_fit(self):
        self.view.scale(*[0.95 * VIEW_SIZE_PIXELS[0] / self.scene.width()] * 2)

    def get_drag_point(self):
        return self.item.sceneBoundingRect().center()


def read_resident_megabytes():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def run_trial(subject_type, directory):
    from PySide6.QtCore import QPoint, QPointF, Qt
    from PySide6.QtGui import QWheelEvent
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    app = QApplication([])

    def measure_ms(action):
        start = time.process_time()
        action()
        for _ in range(3):  # a scene passes its changes on, and then the view paints
            app.processEvents()
        return 1000 * (time.process_time() - start)

    def grab_screen():
        """Return the current screen contents, without triggering a repaint."""
        return subject.view.screen().grabWindow(subject.view.window().winId()).toImage()

    def send_wheel_step():
        position = QPointF(subject.view.mapFromScene(subject.get_drag_point()))
        wheel_arguments = (
            Qt.MouseButton.NoButton,
            Qt.KeyboardModifier.NoModifier,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
        event = QWheelEvent(position, position, QPoint(), QPoint(0, 120), *wheel_arguments)
        return measure_ms(lambda: app.sendEvent(subject.view.viewport(), event))

    def zoom_in():
        measure_ms(subject.zoom_to_fit)
        steps = []
        while subject.view.transform().m11() < 0.9:
            steps.append(send_wheel_step())
            assert len(steps) < 100, "the view does not follow the wheel"
        return steps

    def measure_drag(button):
        def locate_block():
            return subject.view.mapFromScene(subject.get_drag_point())

        viewport, before = subject.view.viewport(), locate_block()
        position = (
            before if button == Qt.MouseButton.LeftButton else QPoint(3, 3)
        )  # a pan starts on empty canvas
        measure_ms(lambda: QTest.mousePress(viewport, button, pos=position))
        points = [position + QPoint(6, 3) * step for step in range(1, DRAG_STEP_COUNT + 1)]
        steps = [measure_ms(lambda point=point: QTest.mouseMove(viewport, point)) for point in points]
        assert locate_block() != before, "the block did not follow the mouse"
        screenshot = grab_screen()
        measure_ms(lambda: QTest.mouseMove(viewport, position))
        assert grab_screen() != screenshot, "moves are not painted"
        measure_ms(lambda: QTest.mouseRelease(viewport, button, pos=position))
        return fmean(steps)

    subject = subject_type(directory)
    measure_ms(lambda: None)
    initial_megabytes = read_resident_megabytes()
    results = {
        "open": measure_ms(subject.open_circuit),
        "memory": read_resident_megabytes() - initial_megabytes,
    }
    measure_ms(subject.zoom_to_fit)
    if subject_type is BareSceneSubject:
        return {"drag one": measure_drag(Qt.MouseButton.LeftButton)}
    results["pan"] = measure_drag(Qt.MouseButton.MiddleButton)
    results["drag one"] = measure_drag(Qt.MouseButton.LeftButton)
    measure_ms(subject.select_all)
    results["drag all"] = measure_drag(Qt.MouseButton.LeftButton)
    measure_ms(subject.select_none)
    zooms = min((zoom_in() for _ in range(3)), key=fmean)
    return results | {"zoom": fmean(zooms), "slowest zoom": max(zooms)}


def run_trial_process(subject_type):
    with TemporaryDirectory() as directory:
        environment = {**os.environ, "QT_QPA_PLATFORM": "offscreen", "COGWIRE_HOME": directory}
        command = [sys.executable, "-m", __name__, subject_type.__name__, directory]
        return json.loads(
            subprocess.run(command, env=environment, capture_output=True, check=True).stdout.splitlines()[-1]
        )


def measure():
    cogwire, baseline = run_trial_process(CogwireSubject), run_trial_process(NodeGraphQt)
    for key, name, unit, target in (
        ("open", "open to first paint", "ms", "20×"),
        ("zoom", "zoom step", "ms", "10×"),
        ("slowest zoom", "slowest zoom step", "ms", ""),
        ("pan", "drag step, the view", "ms", "10×"),
        ("drag all", "drag step, all blocks", "ms", "10×"),
        ("drag one", "drag step, one block", "ms", "10×"),
        ("memory", "added memory", "MB", "3×"),
    ):
        yield Row(f"1,000 blocks: {name}", unit, cogwire[key], "NodeGraphQt", baseline[key], False, target)
    floor = run_trial_process(BareSceneSubject)["drag one"]
    yield Row(
        "1,000 blocks: drag step, one block, beside the floor",
        "ms",
        cogwire["drag one"],
        "one bare rectangle",
        floor,
        False,
    )


if __name__ == "__main__":
    subjects = {subject.__name__: subject for subject in (CogwireSubject, NodeGraphQt, BareSceneSubject)}
    print(json.dumps(run_trial(subjects[sys.argv[1]], Path(sys.argv[2]))), flush=True)
    os._exit(0)  # destroying the nodes is not part of the measurement
