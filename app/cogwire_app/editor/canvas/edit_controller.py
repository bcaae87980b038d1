"""Edits of the displayed circuit. Each method is one undo step, or is rejected with an error message."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSizeF, Signal

from cogwire.circuit import (
    BlockSpec,
    Circuit,
    Link,
    Note,
    Outline,
    edits,
    loads,
    selection_edits,
    toml_writer,
)
from cogwire.circuit.auto_layout import COLUMN_WIDTH, Alignment, complete_layout, compute_layout, snap_to_grid
from cogwire.circuit.model import SUBCIRCUIT_TYPE, Point
from cogwire.circuit.port_renames import relink_ports
from cogwire.circuit.selection_edits import Selection, find_top_left
from cogwire.circuit.subcircuits import Boundary
from cogwire.errors import InputError
from cogwire.runtime import File, Parameter
from cogwire.runtime.expressions.compiler import Scope
from cogwire_app.editor.canvas.block_view_model import get_child_name
from cogwire_app.editor.canvas.note_item import FRAME_TITLE_HEIGHT, fit_note
from cogwire_app.editor.canvas.scene import Scene
from cogwire_app.editor.common import theme
from cogwire_app.editor.document.document import Document, Edit, Renames
from cogwire_app.editor.document.port_compatibility import Port, find_first_link, insert_block

_DEFAULT_NOTE_SIZE, _DEFAULT_FRAME_SIZE = (240, 80), (480, 280)  # scene units


class EditController(QObject):
    rejected = Signal(str)
    scope_changed = Signal()
    reveal_requested = Signal()  # the view should scroll to the selection

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.scope = ""
        self.scene = Scene(theme.get_theme(), self)
        document.renamed.connect(self._on_renamed)
        document.changed.connect(self._sync_scene)
        document.scope_requested.connect(self.enter_scope)
        self._sync_scene()

    @property
    def circuit(self) -> Circuit:
        return self.document.get_circuit(self.scope)

    @property
    def signatures(self) -> Mapping[str, Outline]:
        return self.document.built.instances[self.scope].outlines

    @property
    def selection(self) -> Selection:
        return self.scene.selection

    @property
    def selected_block(self) -> str:
        """The name of the selected block if it is the only selected item, else ""."""
        return "".join(self.selection.blocks) if len(self.selection) == 1 else ""

    @property
    def external_file(self) -> Path | None:
        """The file of the displayed subcircuit if it is not the document's; it is then read-only."""
        path = self.document.built.instances[self.scope].file.path
        return path if path != self.document.circuit.path else None

    def enter_scope(self, scope: str) -> None:
        if scope != self.scope and scope in self.document.built.instances:
            child = get_child_name(self.scope, scope)
            self.scene.set_selection(Selection())
            self.scope = scope
            self._sync_scene()
            self.scene.set_selection(Selection(blocks=(child,) if child else ()))
            self.scope_changed.emit()

    def leave_scope(self) -> None:
        self.enter_scope(_get_parent_scope(self.scope))

    def reveal_selection(self, scope: str, selection: Selection) -> None:
        self.enter_scope(scope)
        self.scene.set_selection(selection - (selection - Selection.from_circuit(self.circuit)))
        self.reveal_requested.emit()

    def reveal_block(self, full_name: str) -> None:
        scope, slash, name = full_name.rpartition("/")
        self.reveal_selection(scope + slash, Selection(blocks=(name,)))

    def _sync_scene(self) -> None:
        old_scope = self.scope
        while self.scope not in self.document.built.instances:
            self.scope = _get_parent_scope(self.scope)
        self.scene.sync_circuit(self.circuit, self.document.built, self.scope)
        if self.scope != old_scope:
            self.scope_changed.emit()

    def _on_renamed(self, old: str, new: str) -> None:
        block, new_name = self.selected_block, new.removeprefix(self.scope)
        if self.scope.startswith(f"{old}/"):
            self.scope = new + self.scope.removeprefix(old)
        elif block and self.scope + block == old and "/" not in new_name:
            self.scene.selection = Selection(blocks=(new_name,))

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.rejected.emit(str(error))

    def apply_edit(self, label: str, edit: Edit, renames: Renames = ()) -> None:
        """Apply `edit` without storing computed block positions. Raises `InputError`."""
        self.document.edit_scope(self.scope, label, edit, renames)

    def _edit_layout(
        self, label: str, edit: Edit, select: Selection | None = None, renames: Renames = ()
    ) -> None:
        """Apply `edit` and store the computed block positions, so that no other block moves."""
        circuit = self._get_positioned_circuit()
        with self.report_errors():
            if (edited := edit(circuit)) != circuit:
                self.apply_edit(label, lambda _: edited, renames)
                self.scene.set_selection(self.selection if select is None else select)

    def _get_positioned_circuit(self) -> Circuit:
        return edits.move_blocks(self.circuit, self.scene.positions)

    def add_block(
        self, type_name: str, at: Point, anchor: Port | Link | None = None, settings: Mapping[str, Any] = {}
    ) -> None:
        """Add a block, and if compatible, link it to the port or insert it into the link `anchor`."""
        name = edits.make_unique_name(type_name, self.circuit.blocks)

        def edit_circuit(circuit: Circuit) -> Circuit:
            block_type = self.document.load_block_type(type_name)
            signatures = {**self.signatures, name: Outline.from_block_type(block_type)}
            circuit = edits.add_block(circuit, name, BlockSpec(type_name, dict(settings)), snap_to_grid(*at))
            if isinstance(anchor, Link):
                return insert_block(circuit, name, anchor, signatures) or circuit
            link = anchor and find_first_link(anchor, name, signatures)
            return edits.add_link(circuit, link) if link else circuit

        self._edit_layout("Add block", edit_circuit, Selection(blocks=(name,)))

    def add_reader(self, type_name: str, parameter: str, path: Path, position: Point) -> None:
        self.document.grant_path_consent(path, "read")
        setting = edits.format_path_setting(path, self.document.circuit.path)
        self.add_block(type_name, position, settings={parameter: setting})

    def add_link(self, link: Link) -> None:
        with self.report_errors():
            valid_link = self.document.built.validate_new_link(link, self.scope)
            self._edit_layout("Add link", lambda circuit: edits.add_link(circuit, valid_link))

    def add_note(self, position: Point, is_frame: bool = False) -> None:
        """Add a note or a frame at `position`. A frame encloses the selection if there is one."""
        if is_frame:
            kind, note = "frame", Note("", snap_to_grid(*position), _DEFAULT_FRAME_SIZE, True)
            if members := replace(self.selection, links=()):
                note = fit_note(
                    note, self.scene.get_bounds(members).adjusted(-10, -FRAME_TITLE_HEIGHT, 10, 10)
                )
        else:
            kind, note = "note", Note("", self.scene.find_free_position(position), _DEFAULT_NOTE_SIZE)
        name = edits.make_unique_name(kind, self.circuit.notes)
        self._edit_layout(f"Add {kind}", partial(_set_note, name, note), Selection(notes=(name,)))

    def change_note(self, name: str, **changes: Any) -> None:
        self._edit_layout(
            "Change note", partial(_set_note, name, replace(self.circuit.notes[name], **changes))
        )

    def move_items(self, selection: Selection, offset: Point, link: Link | None = None) -> None:
        """Move `selection` by `offset`, and insert its block into `link` if one is given."""

        def edit_circuit(circuit: Circuit) -> Circuit:
            circuit = selection_edits.move_selection(circuit, selection, offset)
            return (link and insert_block(circuit, selection.blocks[0], link, self.signatures)) or circuit

        self._edit_layout("Insert block" if link else "Move", edit_circuit)

    def delete_selection(self) -> None:
        self._edit_layout("Delete", lambda circuit: selection_edits.remove_selection(circuit, self.selection))

    def toggle_disabled(self) -> None:
        names, blocks = self.selection.blocks, dict(self.circuit.blocks)
        disabled = not all(blocks[name].disabled for name in names)
        blocks |= {name: replace(blocks[name], disabled=disabled) for name in names}
        with self.report_errors():
            self.apply_edit("Disable" if disabled else "Enable", partial(replace, blocks=blocks))

    def rename_block(self, old: str, new: str) -> None:
        if new == old:
            return
        signatures, document, scope = self.signatures, self.document, self.scope
        renamed, plan = self.circuit, document.built.partial
        if document.has_run or plan.transcript or plan.state_file:  # patterns may exist already
            renamed = edits.keep_pattern_names(renamed, old, document.built, scope)
        renamed = edits.rename_block(renamed, old, new, lambda name: signatures[name].parameters)
        if document.built.depends_on_name(scope + old) or renamed.blocks[new].original_name is not None:
            renamed = edits.keep_original_name(renamed, old, new)
        path = scope.split("/")[:-1]
        circuit = edits.edit_subcircuit(document.circuit, path, lambda _: renamed)
        if path and isinstance(signatures[old].block, Boundary):
            relink = partial(relink_ports, subcircuit=path[-1], ports={old: new})
            circuit = edits.edit_subcircuit(circuit, path[:-1], relink)
        document.apply_edit("Rename", circuit, scope, [(scope + old, scope + new)])

    def set_parameter(self, block: str, parameter: Parameter[Any], setting: Any) -> None:
        """Set a parameter, with consent for just the path or code in `setting`. Raises `InputError`."""
        document = self.document
        if isinstance(parameter, File) and not self.external_file:
            with suppress(InputError):
                if path := parameter.read_setting(setting, Scope(document.circuit.directory)):
                    document.grant_path_consent(path, "write" if parameter.access == "write" else "read")
                    if Path(setting).is_absolute():
                        setting = edits.format_path_setting(path, document.circuit.path)
        edit = partial(edits.set_parameter, block=block, parameter=parameter, setting=setting)
        self.apply_edit(f"Set {parameter.name}", edit)
        problems = [
            error for error in document.built.problems if (error.scope, error.block) == (self.scope, block)
        ]
        needs, text = [problem.need for problem in problems if problem.need], str(setting).strip()
        if granted := [need for need in needs if need in document.consent or need.resource.strip() == text]:
            document.grant_consent(granted)

    def arrange_blocks(self) -> None:
        """Lay out the selected blocks if there are several, else all. Frames keep their blocks."""
        scene, selected = self.scene, self.selection.blocks
        if names := selected if len(selected) > 1 else tuple(self.circuit.blocks):
            origin = find_top_left(Circuit(layout={name: scene.positions[name] for name in names}))
            layout = compute_layout(self.circuit, names, origin, scene.get_layout_height)
            notes = scene.arrange_notes(layout)
            self._edit_layout("Auto layout", lambda old: replace(edits.move_blocks(old, layout), notes=notes))

    def align_blocks(self, alignment: Alignment) -> None:
        if points := {name: self.scene.positions[name] for name in self.selection.blocks}:
            self._edit_layout("Align", lambda circuit: edits.move_blocks(circuit, alignment(points)))

    def extract_subcircuit(self) -> None:
        built, scope, selection = self.document.built, self.scope, self.selection
        name = edits.make_unique_name("subcircuit", self.circuit.blocks)
        moved_names = selection_edits.list_moved_names(built, scope, selection)
        self._edit_layout(
            "Create subcircuit",
            lambda circuit: selection_edits.extract_subcircuit(circuit, selection, name, built, scope),
            Selection(blocks=(name,)),
            [(old, f"{scope}{name}/{old.removeprefix(scope)}") for old in moved_names],
        )

    def serialize_selection(self) -> str:
        """Return the selection as the TOML text of a circuit, for the clipboard."""
        fragment = selection_edits.copy_selection(self._get_positioned_circuit(), self.selection)
        source = self.external_file or self.document.circuit.path
        return toml_writer.dumps(self._rebase_paths(fragment, source, None))

    def _rebase_paths(self, fragment: Circuit, source: Path | None, target: Path | None) -> Circuit:
        """Rebase file parameters. That needs a build of `fragment`, which is skipped if it can have none."""
        registry, instance = self.document.registry, self.document.built.instances[self.scope]
        type_signatures = {
            spec.type: instance.outlines[name] for name, spec in instance.circuit.blocks.items()
        }
        has_no_paths = all(
            (signature := type_signatures.get(spec.type))
            and signature.block_type
            and spec.type != SUBCIRCUIT_TYPE
            and not any(isinstance(signature.parameters.get(key), File) for key in spec.settings)
            for spec in fragment.blocks.values()
        )
        return fragment if has_no_paths else selection_edits.rebase_paths(fragment, source, target, registry)

    def paste_text(self, text: str, position: Point) -> None:
        path = self.document.circuit.path
        try:
            fragment = self._rebase_paths(self._rebase_paths(loads(text), path, None), None, path)
        except InputError as error:
            self.rejected.emit(f"The clipboard does not contain a valid circuit: {error}")
            return
        self._add_fragment("Paste", replace(fragment, layout=complete_layout(fragment)), position)

    def duplicate_selection(self) -> None:
        if selection := replace(self.selection, links=()):
            fragment = selection_edits.copy_selection(self._get_positioned_circuit(), selection)
            self._add_fragment("Duplicate", fragment, find_top_left(fragment))

    def _add_fragment(self, label: str, fragment: Circuit, position: Point) -> None:
        position = self.scene.find_free_position(position, QSizeF(*selection_edits.estimate_size(fragment)))
        circuit, registry = self._get_positioned_circuit(), self.document.registry
        with self.report_errors():
            circuit, added = selection_edits.paste_fragment(circuit, fragment, position, registry)
            self._edit_layout(label, lambda _: circuit, added)

    def find_position_after(self, block: str) -> Point:
        x, y = self.scene.positions[block]
        return self.scene.find_free_position((x + COLUMN_WIDTH, y))


def _get_parent_scope(scope: str) -> str:
    return "".join(f"{name}/" for name in scope.split("/")[:-2])


def _set_note(name: str, note: Note, circuit: Circuit) -> Circuit:
    return replace(circuit, notes={**circuit.notes, name: note})
