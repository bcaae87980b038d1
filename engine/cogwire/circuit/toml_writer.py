"""Serializes a circuit as TOML. Only the changes are rewritten, so comments and order are preserved."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from cogwire.circuit.model import BlockSpec, Circuit, Note
from cogwire.circuit.toml_patcher import is_same_value, list_comments, patch_text, rename_keys
from cogwire.circuit.toml_reader import FORMAT_VERSION, Keys, loads
from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.io.text_files import read_text


def save_circuit(circuit: Circuit, path: Path) -> None:
    """Write `path` atomically. For another directory, call `edits.relocate_circuit` first."""
    text = dumps(circuit)
    with suppress(InputError):
        if read_text(path, newline="") == text:
            return
    with write_atomically(path) as file:
        file.write(text.encode())


def dumps(circuit: Circuit) -> str:
    table = _encode_file(circuit)
    if not circuit.source:
        return patch_text("", {}, table)
    if _is_same_circuit(stored := loads(circuit.source), circuit):
        return circuit.source
    source = circuit.source.replace("\r\n", "\n").removesuffix("\n") + "\n"
    with suppress(InputError):
        text = rename_keys(source, _KeyMapper(circuit).map_keys)
        renamed = stored if text == source else loads(text or "format = 1")
        text = patch_text(text, _encode_file(renamed), table)
        if _is_same_circuit(loads(text), circuit):
            return text.replace("\n", "\r\n") if "\r\n" in circuit.source else text
    # An unusual file may lose its formatting, but never its meaning or its comments.
    return "".join(f"{line}\n" for line in list_comments(source)) + patch_text("", {}, table)


def _is_same_circuit(first: Circuit, second: Circuit) -> bool:
    has_same_order = _list_block_order(first) == _list_block_order(second)
    return has_same_order and is_same_value(_encode_file(first), _encode_file(second))


def _list_block_order(circuit: Circuit) -> list[Any]:
    """The order of blocks determines the run order, and a subcircuit's first port."""
    return [(name, spec.inner and _list_block_order(spec.inner)) for name, spec in circuit.blocks.items()]


class _KeyMapper:
    """Maps the block names in a circuit's source text to the current ones."""

    def __init__(self, circuit: Circuit) -> None:
        blocks = self._blocks = circuit.blocks
        self._names = {spec.source_name: name for name, spec in blocks.items()}
        self._inner = {name: _KeyMapper(spec.inner) for name, spec in blocks.items() if spec.inner}

    def map_keys(self, keys: Keys) -> Keys | None:
        """Return None for a key of a removed block whose name another block has taken."""
        if len(keys) < 2 or keys[0] not in ("blocks", "layout"):
            return keys
        if (name := self._names.get(keys[1])) is None:
            return None if keys[1] in self._blocks else keys
        inner_keys = self._inner[name].map_keys(keys[2:]) if name in self._inner else keys[2:]
        return None if inner_keys is None else (keys[0], name, *inner_keys)


def _omit_empty(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _encode_file(circuit: Circuit) -> dict[str, Any]:
    header = _omit_empty(format=FORMAT_VERSION, title=circuit.title, description=circuit.description)
    return header | _omit_empty(seed=circuit.seed, state=circuit.state) | _encode_circuit(circuit)


def _encode_circuit(circuit: Circuit) -> dict[str, Any]:
    return _omit_empty(
        links=[str(link) for link in circuit.links],
        transcript=[
            {"at": time, "to": f"{block}.{control}" if control else block, "value": value}
            for time, block, control, value in circuit.transcript
        ],
        variables=dict(circuit.variables),
        expose=dict(circuit.expose),
        blocks={name: _encode_block(spec) for name, spec in circuit.blocks.items()},
        notes={name: _encode_note(note) for name, note in circuit.notes.items()},
        layout={name: list(point) for name, point in circuit.layout.items()},
    )


def _encode_block(spec: BlockSpec) -> dict[str, Any]:
    inner = (_encode_circuit(spec.inner) or {"links": []}) if spec.inner else {}
    original_name = {} if spec.original_name is None else {"original_name": spec.original_name}
    return {**_omit_empty(type=spec.type, disabled=spec.disabled), **original_name, **spec.settings, **inner}


def _encode_note(note: Note) -> dict[str, Any]:
    return {"text": note.text, "at": list(note.at), "size": list(note.size), **_omit_empty(frame=note.frame)}
