"""An open circuit with its undo stack, file and consent."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack
from PySide6.QtWidgets import QWidget

from cogwire.circuit import Build, Circuit, build, edits, examples, load, toml_writer, transcripts
from cogwire.circuit.asset_copier import copy_code_files, copy_data_files
from cogwire.circuit.port_renames import follow_renamed_ports
from cogwire.circuit.reference_data import record_reference_data
from cogwire.circuit.selection_edits import rebase_paths
from cogwire.circuit.validator import TextCheckCache
from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.io.text_files import read_text
from cogwire.runtime import Block, Need, Registry
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.permissions import ConsentStore, get_path_consent, get_user_directory
from cogwire.runtime.interface.registry import find_block_file
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry
from cogwire_app.editor.common import dialogs

MAX_LOCAL_FILE_COUNT = 200  # bounds the time to scan the circuit's directory for block types

Renames = Sequence[tuple[str, str]]  # old and new full names of blocks and pattern spaces
Edit = Callable[[Circuit], Circuit]


class Document(QObject):
    """A scope is the path of a subcircuit: "" at the top level, "layer/" inside the block `layer`.

    `built` is reused after edits of the layout alone, so read positions and notes from `get_circuit`.
    """

    changed = Signal()
    renamed = Signal(str, str)
    unsaved_state_changed = Signal()
    state_replaced = Signal()  # runs now start from another learned state
    scope_requested = Signal(str)  # the scope of an edit that was undone or redone

    def __init__(self, circuit: Circuit | None = None, registry: Registry | None = None) -> None:
        super().__init__()
        self.circuit = circuit or Circuit()
        self.is_example = examples.is_example(self.circuit.path)
        self.registry = registry or Registry()
        self.undo_stack = QUndoStack(self)
        self.consent = ConsentStore(self.file)
        self.disk_text = self.circuit.source  # the file's text when it was last read or written
        self.backup_path = _create_backup_path()
        self.old_backup_paths: set[Path] = set()  # kept for Undo
        self.has_run = False
        self.has_unsaved_state = False  # `backup_path` holds learned state that a replay may not restore
        self._open_command: tuple[object, _EditCommand] | None = None  # merges one control's events
        self._data_directories: dict[Path | None, Path] = {}  # where an example's data files were copied
        if self.is_example:  # the example is trusted, but pasted blocks are not
            self.consent.add(self._list_permissions())
        self._text_cache: TextCheckCache = {}
        self._previous_build: tuple[object, Build] | None = None  # makes undoing the last edit fast
        self.built = self._build_circuit(self.circuit)

    @property
    def file(self) -> Path | None:
        """The path that Save writes to; None for a new circuit or a bundled example."""
        return None if self.is_example else self.circuit.path

    @property
    def name(self) -> str:
        return self.circuit.path.stem if self.circuit.path else "untitled"

    @property
    def is_modified(self) -> bool:
        return not self.undo_stack.isClean() or self.has_unsaved_state

    def set_unsaved_state(self, has_unsaved_state: bool) -> None:
        if has_unsaved_state != self.has_unsaved_state:
            self.has_unsaved_state = has_unsaved_state
            self.unsaved_state_changed.emit()

    def record_entries(self, entries: Sequence[TranscriptEntry]) -> None:
        """Add input to the transcript. A line is one undo step, as is a series of one slider's events."""
        circuit, open_command = self.circuit, self._open_command
        for entry in entries:
            before, circuit = circuit, transcripts.add_entries(circuit, [entry])
            control = entry[1:3] if isinstance(entry.value, bool | int | float) else None
            if open_command and open_command[0] == control and not self.undo_stack.isClean():
                command = open_command[1]
                command.after = circuit
            else:
                command = _EditCommand(self, f"Input to {entry.block}", before, circuit)
                self.undo_stack.push(command)
            open_command = (control, command) if control else None
        self.set_circuit(circuit)  # once, since a paste may have thousands of lines
        self._open_command = open_command

    def discard_state(self) -> None:
        self.undo_stack.push(_DiscardStateCommand(self))

    def get_circuit(self, scope: str) -> Circuit:
        """Return the circuit or subcircuit at `scope` as written, without overrides."""
        circuit, scope_prefix = self.circuit, ""
        for name in scope.split("/")[:-1]:
            spec = circuit.blocks[name]
            inner = (
                self.built.get_outline(scope_prefix + name).inner if spec.settings.get("path") else spec.inner
            )
            circuit, scope_prefix = inner or Circuit(), f"{scope_prefix}{name}/"
        return circuit

    def list_local_types(self) -> list[str]:
        """Return the block types that Python files beside the circuit appear to define. No file is run."""
        names = []
        for file in sorted(self.file.parent.glob("*.py"))[:MAX_LOCAL_FILE_COUNT] if self.file else ():
            with suppress(InputError):
                name = file.stem
                if name.isidentifier() and name not in self.registry and "(Block)" in read_text(file):
                    names.append(name)
        return names

    def load_block_type(self, name: str) -> type[Block]:
        """Return a type that the user picked, and grant consent to run its file or its default code."""
        if name in self.registry or not (file := find_block_file(self.circuit.directory, name)):
            block_type = self.registry[name]
            self.consent.add(need for need in block_type({}, Scope()).needs() if need.action == "python")
            return block_type
        self.consent.add([Need("program", str(file))])
        return self.registry.load_file(file)

    def apply_edit(self, label: str, circuit: Circuit, scope: str = "", renames: Renames = ()) -> None:
        """Replace the circuit as one undo step, unless `circuit` equals the current one."""
        if circuit != self.circuit or circuit.source != self.circuit.source:
            before, built = self.circuit, self.get_build(circuit)
            self.undo_stack.push(_EditCommand(self, label, before, circuit, scope, renames))
            self.set_circuit(circuit, built, renames)
            if circuit.state != before.state:
                self.state_replaced.emit()

    def edit_scope(self, scope: str, label: str, edit: Edit, renames: Renames = ()) -> None:
        circuit = edits.edit_subcircuit(self.circuit, scope.split("/")[:-1], edit)
        self.apply_edit(label, circuit, scope, renames)

    def set_circuit(
        self, circuit: Circuit, built: Build | None = None, renames: Renames = (), keep_state: bool = False
    ) -> None:
        """Make `circuit` current. `keep_state` keeps the `state` key, which Save sets outside Undo."""
        self._open_command = None
        if circuit.path != self.circuit.path:
            circuit, built = self._relocate_circuit(circuit, self.circuit.path), None
        if keep_state:
            circuit = replace(circuit, state=self.circuit.state)
        built = built or self.get_build(circuit, use_previous=True)
        if built is not self.built:
            self._previous_build = _get_build_key(self.circuit), self.built
        self.built, self.circuit = built, circuit
        for old, new in renames:
            self.renamed.emit(old, new)
        self.changed.emit()

    def rebuild_circuit(self) -> None:
        """Rebuild the circuit after a possible change of files or consent."""
        old, self.built, self._previous_build = self.built, self._build_circuit(self.circuit), None
        if (circuit := follow_renamed_ports(self.circuit, old, self.built)) != self.circuit:
            self.apply_edit("Update renamed ports", circuit)
        else:
            self.changed.emit()

    def grant_consent(self, needs: Iterable[Need]) -> None:
        self.consent.add(needs)
        self.rebuild_circuit()

    def grant_path_consent(self, path: Path, action: str) -> None:
        self.consent.add(need for need in get_path_consent(path) if need.action == action)

    def ask_consent(self, parent: QWidget | None) -> bool:
        """Ask for all missing consent, and return whether it was granted."""
        self.rebuild_circuit()
        while needs := self.built.needs:  # consent to read a subcircuit's file can reveal further needs
            if not dialogs.ask_consent(parent, needs):
                return False
            self.grant_consent(needs)
        return True

    def save_file(self, path: Path, keep_state: bool = False) -> None:
        """Save to `path`. With `keep_state`, also copy the unsaved learned state beside it."""
        path = path.absolute()
        self._check_target_path(path)
        is_relocated = path != self.circuit.path
        recorded = record_reference_data(self.circuit, self.built, self.registry, self.consent)
        self.apply_edit("Record reference data", recorded)
        if self.is_example:
            data_directory = copy_data_files(self.built, examples.get_directory(), path)
            self._data_directories[self.circuit.path] = data_directory
        circuit, code_files, state_source = self.circuit, [], None
        if is_relocated:
            circuit = self._relocate_circuit(circuit, path)
            code_files = copy_code_files(self.built, self.circuit.directory, path)
            state_source = self.built.partial.state_file
        state_source = self.backup_path if keep_state else state_source
        state = self._copy_state(state_source, path) if state_source else circuit.state
        toml_writer.save_circuit(replace(circuit, state=state), path)
        self.disk_text = read_text(path, newline="")
        if is_relocated:
            granted = [*self.consent.granted, *filter(self.consent.__contains__, self._list_permissions())]
            self.circuit, self.consent, self.is_example = circuit, ConsentStore(path), False
            self.grant_consent([*granted, *(Need("program", str(file)) for file in code_files)])
        if state != self.circuit.state:
            self.set_circuit(replace(self.circuit, state=state))
        self.undo_stack.setClean()
        if keep_state:
            self.set_unsaved_state(False)

    def _copy_state(self, source: Path, circuit_path: Path) -> str:
        """Copy `source` beside the circuit, replacing no other circuit's state, and return the file name."""
        current_file = self.built.partial.state_file if circuit_path == self.circuit.path else None
        names = (f"{circuit_path.stem}{f'_{number}' * (number > 1)}.state" for number in count(1))
        paths = (circuit_path.with_name(name) for name in names)
        target = next(path for path in paths if path.resolve() == current_file or not path.exists())
        with write_atomically(target) as file, source.open("rb") as source_file:
            shutil.copyfileobj(source_file, file)
        return target.name

    def extract_to_file(self, scope: str, name: str, path: Path) -> None:
        """Move the inline subcircuit `name` to the file `path`, which other blocks can then share."""
        path, spec = path.absolute(), self.get_circuit(scope).blocks[name]
        self._check_target_path(path)
        if self.circuit.path and path.resolve() == self.circuit.path.resolve():
            raise InputError("the target is the circuit's own file; choose another file name", file=path)
        code_files = copy_code_files(self.built, self.circuit.directory, path)
        toml_writer.save_circuit(
            rebase_paths(spec.inner or Circuit(), self.circuit.path, path, self.registry), path
        )
        self.consent.add(Need("program", str(file)) for file in code_files)
        self.grant_path_consent(path, "read")
        settings = {"path": edits.format_path_setting(path, self.circuit.path), **spec.settings}
        edit = partial(edits.update_block, name=name, settings=settings, inner=None)
        self.edit_scope(scope, "Extract subcircuit to file", edit)

    def _check_target_path(self, path: Path) -> None:
        if path.resolve().is_relative_to(examples.get_directory()):
            raise InputError("the target is among the bundled examples; choose another directory", file=path)
        if path.resolve() in (*self.built.partial.input_files, *self.built.partial.output_files):
            raise InputError("the circuit reads or writes the target; choose another file name", file=path)

    def has_changed_on_disk(self) -> bool:
        """Return whether another program has written the file. A deleted file counts as unchanged."""
        if not (self.file and self.file.exists()):
            return False
        try:
            return read_text(self.file, newline="") != self.disk_text
        except InputError:
            return True

    def reload_file(self) -> None:
        """Load the file from disk as one undo step."""
        if self.file:
            circuit = load(self.file)
            self.apply_edit("Reload", circuit)
            self.disk_text = circuit.source
            self.undo_stack.setClean()

    def _build_circuit(self, circuit: Circuit) -> Build:
        return build(
            circuit,
            self.registry,
            self.consent,
            check_contents=False,
            load_local_blocks=True,
            text_cache=self._text_cache,
        )

    def get_build(self, circuit: Circuit, use_previous: bool = False) -> Build:
        """Return a build of `circuit`, reusing the current or the previous one if only the layout differs."""
        key = _get_build_key(circuit)
        if key == _get_build_key(self.circuit):
            return self.built
        previous = self._previous_build
        if use_previous and previous and previous[0] == key and not previous[1].problems:
            return previous[1]
        return self._build_circuit(circuit)

    def _list_permissions(self) -> list[Need]:
        """Return the permissions that the circuit needs now, and will once its output files exist."""
        consent = _RecordingConsent()
        output_files = build(self.circuit, self.registry, consent, check_contents=False).partial.output_files
        return [*consent.needs, *(need for path in output_files for need in get_path_consent(path))]

    def _relocate_circuit(self, circuit: Circuit, path: Path | None) -> Circuit:
        directory, bundled = self._data_directories.get(circuit.path), examples.get_directory()

        def map_path(file: Path) -> Path:
            return (
                directory / file.relative_to(bundled) if directory and file.is_relative_to(bundled) else file
            )

        return edits.relocate_circuit(circuit, path, self._build_circuit(circuit), map_path)


class _RecordingConsent:
    """Grants and records every permission that is queried."""

    def __init__(self) -> None:
        self.needs: list[Any] = []

    def __contains__(self, need: object) -> bool:
        self.needs.append(need)
        return True


def _get_build_key(circuit: Circuit) -> object:
    """Return the parts of `circuit` that affect its build: no layout, notes or title."""
    blocks = [
        (replace(spec, inner=None), _get_build_key(spec.inner)) if spec.inner else spec
        for spec in circuit.blocks.values()
    ]
    structure = list(circuit.blocks), blocks, circuit.links, circuit.expose
    return structure, circuit.seed, circuit.variables, circuit.transcript, circuit.state


def _create_backup_path() -> Path:
    return get_user_directory() / "recovery" / f"{os.urandom(8).hex()}.state"


class _EditCommand(QUndoCommand):
    """An edit that its creator applies, so the `redo` that pushing it triggers does nothing."""

    def __init__(
        self,
        document: Document,
        label: str,
        before: Circuit,
        after: Circuit,
        scope: str | None = None,
        renames: Renames = (),
    ) -> None:
        super().__init__(label)
        self._document, self._before, self.after = document, before, after
        self._scope, self._renames, self._is_undone = scope, renames, False

    def redo(self) -> None:
        if self._is_undone:
            self._restore_circuit(self.after, self._renames)

    def undo(self) -> None:
        self._is_undone = True
        self._restore_circuit(self._before, [(new, old) for old, new in reversed(self._renames)])

    def _restore_circuit(self, circuit: Circuit, renames: Renames) -> None:
        keep_state = self._before.state == self.after.state
        self._document.set_circuit(circuit, None, renames, keep_state)
        if not keep_state:
            self._document.state_replaced.emit()
        if self._scope is not None:
            self._document.scope_requested.emit(self._scope)


class _DiscardStateCommand(QUndoCommand):
    """Swaps the document's learned state, saved and unsaved, with one that is initially empty."""

    def __init__(self, document: Document) -> None:
        super().__init__("Discard learned state")
        self._document = document
        self._other: tuple[Path | None, Path, bool] = None, _create_backup_path(), False

    def redo(self) -> None:
        document, circuit = self._document, self._document.circuit
        state_file, backup_path, has_unsaved_state = self._other
        current_file = circuit.directory / circuit.state if circuit.state else None
        self._other = current_file, document.backup_path, document.has_unsaved_state
        document.old_backup_paths.add(document.backup_path)
        document.backup_path = backup_path
        document.set_unsaved_state(has_unsaved_state)
        state = edits.format_path_setting(state_file, circuit.path) if state_file else ""
        document.set_circuit(replace(circuit, state=state))
        document.state_replaced.emit()

    undo = redo
