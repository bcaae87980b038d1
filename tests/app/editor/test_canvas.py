"""Canvas gestures, each of which is one undo step."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from cogwire.circuit import Link, loads
from cogwire.circuit.selection_edits import Selection
from tests.support.editor_driver import CHAIN_CIRCUIT, LEFT_BUTTON, NO_MODIFIER

SHIFT_MODIFIER = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def chain_editor(user):
    user.open_circuit(CHAIN_CIRCUIT)
    return user


def find_overlaps(scene):
    boxes = [item.box for item in scene.blocks.values()]
    return [(a, b) for index, a in enumerate(boxes) for b in boxes[:index] if a.intersects(b)]


def test_auto_layout_on_open_leaves_document_unmodified(chain_editor):
    assert chain_editor.scene.positions == {"gen": (0, 0), "double": (260, 0), "show": (520, 0)}
    chain_editor.click_canvas("double")
    assert not chain_editor.document.is_modified and not chain_editor.circuit.layout


def test_move_snaps_as_one_undo_step_and_escape_cancels(chain_editor):
    chain_editor.drag_mouse("double", (358, 164), before_release=lambda: chain_editor.press_keys("Escape"))
    assert chain_editor.undo_index == 0 and chain_editor.scene.blocks["double"].pos() == QPointF(260, 0)
    chain_editor.drag_mouse("double", (358, 164))
    assert chain_editor.undo_index == 1 and chain_editor.circuit.layout == {
        "gen": (0, 0),
        "double": (260, 140),
        "show": (520, 0),
    }
    assert chain_editor.scene.links[Link("gen", "double")].path.currentPosition() == QPointF(260, 190)
    chain_editor.press_keys("Ctrl+Z")
    assert (
        chain_editor.scene.blocks["double"].pos() == QPointF(260, 0) and not chain_editor.document.is_modified
    )


def test_rubber_band_and_shift_click_select_and_delete_removes_links(chain_editor):
    chain_editor.drag_mouse((-30, -40), (300, 30))
    assert chain_editor.scene.selection == Selection(("gen", "double"))
    chain_editor.click_canvas("gen", SHIFT_MODIFIER)
    chain_editor.click_canvas("show", SHIFT_MODIFIER)
    chain_editor.press_keys("Del")
    assert (list(chain_editor.scene.blocks), chain_editor.links, chain_editor.undo_index) == (["gen"], [], 1)
    chain_editor.press_keys("Ctrl+Z")
    assert (
        list(map(str, chain_editor.scene.links)) == chain_editor.links == ["gen -> double", "double -> show"]
    )


@pytest.mark.parametrize(
    ("start", "end", "reason"),
    [
        ("gen.out>", ">double.in", "linked already"),
        ("gen.out>", "double.out>", "both outputs"),
        ("double.out>", "gen", "gen has no input"),
    ],
)
def test_invalid_link_is_rejected_with_reason(chain_editor, start, end, reason):
    chain_editor.drag_mouse(start, end)
    assert reason in chain_editor.toast_text and chain_editor.undo_index == 0


def test_link_drop_on_empty_canvas_offers_compatible_blocks(chain_editor):
    chain_editor.drag_mouse("gen.out>", (260, 200))
    assert {"sets", "plot", "to_narsese"} <= set(chain_editor.option_titles)
    assert not {"nars", "file_in", "to_signals"} & set(chain_editor.option_titles)
    chain_editor.type_text("sets\n")
    assert chain_editor.links[-1] == "gen -> sets" and chain_editor.undo_index == 1


def test_block_drop_on_link_inserts_compatible_block(chain_editor):
    chain_editor.drag_from_palette("filter", "gen -> double")
    assert (
        chain_editor.links == ["gen -> filter", "filter -> double", "double -> show"]
        and chain_editor.undo_index == 1
    )
    assert not find_overlaps(chain_editor.scene)
    chain_editor.drag_from_palette("group", (100, 200))
    chain_editor.drag_mouse("group", "gen -> filter")
    assert chain_editor.links[:2] == ["gen -> group", "group -> filter"] and chain_editor.undo_index == 3
    chain_editor.drag_from_palette("nars", "gen -> group")
    assert len(chain_editor.links) == 4 and "nars" in chain_editor.circuit.blocks


def test_copy_produces_toml_that_pastes_into_another_window(chain_editor):
    chain_editor.drag_mouse((-30, -40), (300, 30))
    chain_editor.press_keys("Ctrl+C")
    assert loads(QApplication.clipboard().text()).links == (Link("gen", "double"),)
    chain_editor.press_keys("Ctrl+D")
    assert chain_editor.links[-1] == "gen_2 -> double_2" and not find_overlaps(chain_editor.scene)
    chain_editor.press_keys("Ctrl+X")
    assert len(chain_editor.circuit.blocks) == 3
    chain_editor.open_window()
    chain_editor.press_keys("Ctrl+N", "Ctrl+V")
    assert chain_editor.links == ["gen_2 -> double_2"] and chain_editor.undo_index == 1
    chain_editor.press_keys("Ctrl+V")
    assert len(chain_editor.scene.blocks) == 4 and not find_overlaps(chain_editor.scene)
    assert chain_editor.circuit.blocks["double_2"].settings == {"value": "value * 2"}
    QApplication.clipboard().setText("a shopping list")
    chain_editor.press_keys("Ctrl+V")
    assert "does not contain a valid circuit" in chain_editor.toast_text and chain_editor.undo_index == 2


def test_subcircuit_can_be_created_entered_edited_and_left(chain_editor):
    chain_editor.click_canvas("double")
    chain_editor.press_keys("Ctrl+G")
    assert (
        chain_editor.links == ["gen -> subcircuit.gen", "subcircuit.double_out -> show"]
        and chain_editor.undo_index == 1
    )
    chain_editor.double_click("subcircuit")
    assert chain_editor.links == ["gen -> double", "double -> double_out"]
    chain_editor.click_canvas("double")
    chain_editor.press_keys("Ctrl+/")
    assert chain_editor.scene.blocks["double"].model.disabled
    chain_editor.click_button("circuit", chain_editor.tab.breadcrumbs)
    assert chain_editor.scene.selection.blocks == ("subcircuit",)
    chain_editor.press_keys("Ctrl+Z")
    assert (
        chain_editor.tab.controller.scope == "subcircuit/"
        and not chain_editor.circuit.blocks["double"].disabled
    )
    chain_editor.press_keys("Ctrl+Z")
    assert list(chain_editor.scene.blocks.keys() - {"gen", "show"}) == ["double"]


def test_external_subcircuit_is_read_only_until_opened(user):
    user.open_circuit(CHAIN_CIRCUIT, "inner.toml")
    user.press_keys("Ctrl+W")
    user.open_circuit('[blocks.part]\ntype = "subcircuit"\npath = "inner.toml"\n')
    outer = user.document
    user.double_click("part")
    user.drag_mouse("double", (358, 164))
    assert "is defined in inner.toml" in user.toast_text and user.scene.blocks["double"].pos() == QPointF(
        260, 0
    )
    user.click_button("Edit inner.toml", user.tab.breadcrumbs)
    QApplication.processEvents()
    user.click_canvas("show")
    user.press_keys("Del", "Ctrl+S")
    assert list(outer.get_circuit("part/").blocks) == ["gen", "double"]


def test_frame_moves_its_blocks_and_refits_after_auto_layout(chain_editor):
    chain_editor.drag_mouse((-30, -40), (300, 30))
    chain_editor.press_keys("Ctrl+Shift+T")
    chain_editor.type_text(" one")
    chain_editor.press_keys("Escape")
    x, y = chain_editor.circuit.notes["frame"].at
    chain_editor.drag_mouse((x + 100, y + 15), (x + 100, y + 165))
    assert chain_editor.circuit.layout == {"gen": (0, 150), "double": (260, 150), "show": (520, 0)}
    chain_editor.press_keys("Ctrl+Shift+L")
    assert chain_editor.scene.find_in_area(chain_editor.scene.notes["frame"].box, contained=True).blocks == (
        "gen",
        "double",
    )
    assert "one" in chain_editor.circuit.notes["frame"].text and chain_editor.circuit.layout["gen"] == (0, 0)


def test_note_grows_to_fit_text_and_resizes_by_grip(user):
    user.press_keys("Ctrl+N", "Ctrl+T")
    user.type_text("a long story " * 15)
    user.press_keys("Escape")
    box = user.scene.notes["note"].box
    assert box.height() > user.circuit.notes["note"].size[1]
    user.drag_mouse((box.right() - 4, box.bottom() - 4), (box.left() + 400, box.top() + 200))
    assert user.circuit.notes["note"].size == (400, 200) and user.undo_index == 3


def test_align_and_distribute_update_layout(user):
    user.open_circuit(
        CHAIN_CIRCUIT + "    [layout]\n    gen = [0, 30]\n    double = [220, 90]\n    show = [600, 0]\n"
    )
    user.press_keys("Ctrl+A", "Ctrl+Alt+R", "Ctrl+Alt+E")
    assert user.circuit.layout == {"gen": (0, 0), "double": (300, 0), "show": (600, 0)}


def test_wheel_zoom_keeps_pointer_anchor_and_minimap_click_pans(chain_editor):
    point = QPointF(chain_editor.locate_target("show"))
    assert not chain_editor.canvas.minimap.isVisible()
    wheel = QWheelEvent(
        point,
        point,
        QPoint(),
        QPoint(0, 600),
        Qt.MouseButton.NoButton,
        NO_MODIFIER,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(chain_editor.canvas.viewport(), wheel)
    assert (
        chain_editor.canvas.zoom > 2
        and (QPointF(chain_editor.locate_target("show")) - point).manhattanLength() <= 4
    )
    chain_editor.drag_mouse("show", (615, 81), Qt.MouseButton.MiddleButton)
    assert chain_editor.locate_target("show").y() == pytest.approx(
        point.y() + 60 * chain_editor.canvas.zoom, abs=4
    )
    QTest.mouseClick(
        chain_editor.canvas.minimap,
        LEFT_BUTTON,
        NO_MODIFIER,
        QPoint(20, chain_editor.canvas.minimap.height() // 2),
    )
    assert (
        chain_editor.canvas.viewport().rect().contains(chain_editor.locate_target("gen"))
        and chain_editor.undo_index == 0
    )


def test_find_enters_subcircuit_of_match(chain_editor):
    chain_editor.click_canvas("double")
    chain_editor.press_keys("Ctrl+G", "Ctrl+F")
    chain_editor.type_text("value * 2\n")
    assert (chain_editor.tab.controller.scope, chain_editor.tab.controller.selected_block) == (
        "subcircuit/",
        "double",
    )


@pytest.mark.parametrize(
    ("name", "block"), [("a b.CSV", "table_in"), ("é.mid", "midi_in"), ("x.nal", "narsese_in")]
)
def test_file_drop_adds_reader_block_with_consent(user, name, block):
    (path := user.directory / name).write_text("a, b\n1, 2\n")
    user.press_keys("Ctrl+N")
    user.drop_files(path)
    assert user.circuit.blocks[block].settings == {"path": path.as_posix()} and not user.document.built.needs


def test_text_file_drop_offers_reader_choice(user):
    (path := user.directory / "x.txt").write_text("a b")
    user.press_keys("Ctrl+N")
    user.drop_files(path)
    assert user.option_titles[0] == "file_in" and "sets" not in user.option_titles
    user.type_text("text_in\n")
    assert user.circuit.blocks["text_in"].settings == {"path": path.as_posix()}


def test_file_drop_opens_circuit_and_rejects_unknown_format(chain_editor):
    chain_editor.drop_files(chain_editor.directory / "film.avi")
    assert "No installed block type reads the format of film.avi" in chain_editor.toast_text
    (other := chain_editor.directory / "other.toml").write_text("format = 1")
    chain_editor.drop_files(other)
    assert chain_editor.document.file == other and len(chain_editor.tabs) == 2


def test_context_menu_lists_run_and_edit_actions(chain_editor):
    chain_editor.click_canvas("double")
    chain_editor.canvas.menu_requested.emit(QPoint())
    menu = QApplication.activePopupWidget()
    assert isinstance(menu, QMenu)
    texts = [action.iconText() for action in menu.actions()]
    menu.close()
    assert {"Add breakpoint", "Duplicate", "Create subcircuit"} <= set(texts)
