"""The inspector, the problems list and the other panels."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMenu, QPlainTextEdit, QToolButton

from cogwire.circuit import BlockSpec, Circuit, examples
from cogwire_app.editor.common import theme
from cogwire_app.editor.panels.parameter_editors import LineEditor, MultilineEditor
from tests.support.circuits import REGISTRY
from tests.support.editor_driver import CHAIN_CIRCUIT, LEFT_BUTTON, NO_MODIFIER
from tests.support.worker_harness import answer_dialog

TALLY_SOURCE = '''
from cogwire.runtime import Block, SignalInput, SignalOutput
open(__file__ + ".ran", "w").close()

class Tally(Block):
    """Counts."""
    in_ = SignalInput("In.")
    out = SignalOutput("Out.")
'''


def test_parameter_editors_round_trip_every_default(user):
    types = user.window.types
    user.window.files.open_circuit(Circuit(blocks={name: BlockSpec(name) for name in types}))
    for name, block_type in types.items():
        user.tab.controller.reveal_block(name)
        for key, parameter in block_type.parameters.items():
            field = user.window.inspector.get_editor(key)
            assert field.row.parameter is parameter
            if isinstance(field, LineEditor | MultilineEditor):
                field.store_value(field.get_value())
                assert not user.circuit.blocks[name].settings, (name, key)
        assert block_type.get_description()[:12] in user.window.help.toPlainText()


def test_problem_list_click_focuses_invalid_field(user):
    user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("double")
    user.fill_field("value", "valeu * 2")
    assert "did you mean 'value'" in user.read_labels(user.window.inspector)
    assert user.scene.blocks["double"].model.error
    user.click_canvas((0, 200))
    user.press_keys("F8")
    problems = user.window.problems
    QTest.mouseClick(
        problems.viewport(), LEFT_BUTTON, NO_MODIFIER, problems.visualItemRect(problems.item(0)).center()
    )
    assert QApplication.focusWidget() is user.window.inspector.get_editor("value").control
    user.fill_field("value", "")
    assert not user.document.built.problems and not user.circuit.blocks["double"].settings


def test_narsese_is_validated_on_entry(user):
    user.press_keys("Ctrl+N")
    user.type_text("narsese_in\n")
    user.fill_field("text", "<cat --> pet>.\n<cat --> pet")
    assert "line 2" in user.read_labels(user.window.inspector)


def test_rename_updates_links_and_rejects_duplicate_name(user):
    user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("double")
    user.fill_field("name", "show")
    assert "already" in user.read_labels(user.window.inspector) and user.undo_index == 0
    user.fill_field("name", "twice")
    assert user.links == ["gen -> twice", "twice -> show"] and user.tab.controller.selected_block == "twice"


def test_pending_input_commits_to_its_block_and_escape_discards_it(user):
    user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("gen")
    user.fill_field("count", "7", enter=False)
    user.click_canvas("double")
    user.fill_field("value", "oops", enter=False)
    user.press_keys("Escape")
    assert [spec.settings for spec in user.circuit.blocks.values()] == [
        {"count": 7},
        {"value": "value * 2"},
        {},
    ]


def test_undo_shortcut_reaches_document_from_committed_field(user):
    user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("gen")
    user.fill_field("count", "7")
    user.press_keys("Ctrl+Z")
    assert user.undo_index == 0 and user.window.inspector.get_editor("count").control.text() == "3"


def test_edit_keys_in_field_delete_no_block(user):
    user.open_circuit(CHAIN_CIRCUIT)
    user.click_canvas("gen")
    user.press_keys("Ctrl+I", "Backspace", "Del", "Ctrl+A", "Ctrl+X")
    assert len(user.circuit.blocks) == 3


def test_inspector_edits_flags_choices_variables_and_exposed_parameters(user):
    user.press_keys("Ctrl+N")
    user.fill_field("new variable", "gain")
    user.fill_field("gain", "2.5")
    user.fill_field("seed", "many")
    assert (user.circuit.variables, user.circuit.seed) == ({"gain": 2.5}, 0)
    user.press_keys("F6")
    user.type_text("sets\n")
    inspector = user.window.inspector
    QTest.keyClick(inspector.get_editor("learn").control, Qt.Key.Key_Space)
    QTest.keyClick(inspector.get_editor("mode").control, Qt.Key.Key_Down)
    modes = REGISTRY["sets"].parameters["mode"].choices
    assert user.circuit.blocks["sets"].settings == {"learn": False, "mode": modes[1]}
    user.press_keys("F6", "Ctrl+G", "Return")
    user.click_canvas("sets")
    inspector.get_editor("novelty").row.toggle_exposed()
    user.press_keys("Alt+Up")
    user.fill_field("novelty", "0.25")
    assert user.document.built.plan.blocks["subcircuit/sets"].settings["novelty"] == 0.25


def test_local_block_runs_only_when_added_and_is_copied_by_save_as(user):
    (user.directory / "tally.py").write_text(TALLY_SOURCE)
    user.open_circuit(CHAIN_CIRCUIT)
    assert "tally" in user.window.block_palette.entries and not (user.directory / "tally.py.ran").exists()
    user.click_canvas("double")
    user.type_text("tally\n")
    assert user.links[-1] == "double -> tally" and not user.document.built.problems
    (user.directory / "tally.py").write_text(TALLY_SOURCE + '    more = SignalOutput("More.")\n')
    user.wait_until(lambda: "more" in user.scene.blocks["tally"].model.outputs)
    (user.directory / "other").mkdir()
    user.save_as(user.directory / "other" / "copy.toml")
    assert not user.document.built.problems and (user.directory / "other" / "tally.py").exists()


def test_labels_show_user_text_as_plain_text(user):
    user.open_circuit('[blocks."<b & c"]\ntype = "<i>x</i>"\n"<u>k</u>" = 1\n', "a&b.toml")
    user.click_canvas("<b & c")
    assert user.window.tabs.tabText(user.window.tabs.currentIndex()) == "a&&b"
    labels = [label for label in user.window.findChildren(QLabel) if "<" in label.text()]
    assert len(labels) >= 3 and all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    assert any("&lt;u&gt;k" in label.toolTip() for label in labels)


def test_gallery_lists_examples_and_opens_clicked_one(user):
    user.window.show_start_page()
    gallery = user.window.tabs.currentWidget()
    assert gallery.list.count() == len(examples.list_examples())
    user.wait_until(lambda: gallery.cards[0].thumbnail)
    QTest.mouseClick(
        gallery.list.viewport(),
        LEFT_BUTTON,
        NO_MODIFIER,
        gallery.list.visualItemRect(gallery.list.item(0)).center(),
    )
    assert user.document.name == "animals"


def test_theme_docks_and_recent_files_persist(user):
    path = user.open_circuit(CHAIN_CIRCUIT)
    user.press_keys("Ctrl+Shift+D", "F1")
    assert user.canvas.grab().toImage().pixelColor(3, 3).name() == theme.DARK.canvas
    user.window.close()
    theme.apply_theme(theme.LIGHT)
    user.open_window()
    assert theme.get_theme() is theme.DARK and user.window.help.isVisible()
    user.window.menus.recent_menu.aboutToShow.emit()
    user.window.menus.recent_menu.actions()[0].trigger()
    assert user.document.file == path


def test_menu_shortcuts_are_unique_and_toolbar_actions_are_in_menus(user):
    user.open_circuit(CHAIN_CIRCUIT)
    menu_actions = [action for menu in user.window.menuBar().findChildren(QMenu) for action in menu.actions()]
    keys = [key.toString() for action in menu_actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 40
    buttons = [
        button for button in user.window.findChildren(QToolButton) if button.parent().objectName() == "main"
    ]
    assert all(button.defaultAction() in menu_actions for button in buttons if button.defaultAction())


def test_content_error_is_reported_until_fixed_or_disabled(user):
    user.open_circuit('blocks.told = {type = "narsese_in", text = "<a --> b>."}')
    user.click_canvas("told")
    user.fill_field("text", "<a --> b")
    (problem,) = user.document.built.problems
    assert (problem.block, problem.parameter) == ("told", "text")
    assert user.window.problems.item(0).text().startswith("told — text: ")
    assert problem.reason in user.scene.blocks["told"].model.error
    assert problem.reason in user.read_labels(user.window.inspector)
    user.press_keys("F6", "Ctrl+/")
    assert not user.document.built.problems
    user.press_keys("Ctrl+Z")
    assert user.document.built.problems
    user.press_keys("Ctrl+Z")
    assert not user.document.built.problems


def test_code_editor_indents_with_tab_and_opens_dialog(user):
    user.open_circuit('blocks.own.type = "python"')
    user.click_canvas("own")
    user.fill_field("code", "def run(t):\nx = 1\n", enter=False)
    user.press_keys("Shift+Tab", "Tab", "Tab", "Shift+Tab")
    user.type_text("return x")
    user.press_keys("Ctrl+Enter")
    code = "def run(t):\n    x = 1\n    return x"
    assert user.circuit.blocks["own"].settings == {"code": code}

    def append_comment(dialog):
        dialog.findChild(QPlainTextEdit).appendPlainText("# a\xa0b")
        dialog.accept()

    answer_dialog(append_comment)
    user.window.inspector.get_editor("code").open_dialog()
    assert user.circuit.blocks["own"].settings == {"code": code + "\n# a\xa0b"}


def test_exposed_parameter_shows_error_outside_and_override_inside(user):
    user.open_circuit("""
        [blocks.part]
        type = "subcircuit"
        said = "<a -->"
        expose.said = "told.text"
        blocks.told.type = "narsese_in"
    """)
    user.click_canvas("part")
    assert user.document.built.problems[0].reason in user.read_labels(user.window.inspector)
    user.double_click("part")
    user.click_canvas("told")
    assert "Overridden by part: <a -->" in user.read_labels(user.window.inspector)
