"""The transcript: the input typed into a circuit, and each edit of its knowledge. Runs replay it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from cogwire.circuit.model import Circuit
from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Block, Button, Entry, Paint, Sketch, Slider
from cogwire.runtime.interface.views import Action, DrawnView
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry

_VALUE_TYPES: dict[type, tuple[Any, str]] = {
    Entry: (str, "text in quotes"),
    Button: (bool, "true or false"),
    Slider: (int | float, "a number"),
    Paint: (list, "a list of rows"),
    Sketch: (dict, "a table of points by id"),
    Action: (list, "a list of two items, [row name, text]"),
}


def resolve_entry(entry: TranscriptEntry, block: Block) -> TranscriptEntry:
    """Return `entry` with its control named. Raise `InputError` if `block` cannot receive it."""
    actions = (action for view in block.views() if isinstance(view, DrawnView) for action in view.actions)
    controls = {control.name: type(control) for control in (*block.controls(), *actions)}  # type: ignore[attr-defined]
    name = entry.control or next(iter(controls), "")
    if name not in controls:
        raise InputError(format_unknown(f"control of {entry.block!r}:", name, controls))
    value_type, description = _VALUE_TYPES.get(controls[name], (object, ""))
    if not isinstance(entry.value, value_type) or (controls[name] is Action and len(entry.value) != 2):
        raise InputError(f"value must be {description}, got {entry.value!r:.80}")
    return entry._replace(control=name)


def iterate_entries(circuit: Circuit, scope: str = "") -> Iterator[TranscriptEntry]:
    """Yield the entries of `circuit` and its inline subcircuits, with full block names."""
    for entry in circuit.transcript:
        yield entry._replace(block=scope + entry.block)
    for name, spec in circuit.blocks.items():
        if spec.inner:
            yield from iterate_entries(spec.inner, f"{scope}{name}/")


def add_entries(circuit: Circuit, entries: Iterable[TranscriptEntry]) -> Circuit:
    """Store each entry in the innermost inline subcircuit that holds its block, so that it moves with it."""
    for entry in entries:
        name, _, inner_name = entry.block.partition("/")
        if (spec := circuit.blocks.get(name)) is None:
            continue
        if inner_name and spec.inner and not spec.settings.get("path"):
            inner = add_entries(spec.inner, [entry._replace(block=inner_name)])
            circuit = replace(circuit, blocks={**circuit.blocks, name: replace(spec, inner=inner)})
        else:
            transcript = sorted((*circuit.transcript, entry), key=lambda stored: stored.time)
            circuit = replace(circuit, transcript=tuple(transcript))
    return circuit


def remove_entries(circuit: Circuit, entries: Collection[TranscriptEntry], scope: str = "") -> Circuit:
    """Remove `entries`, which have full block names."""
    rest = [entry for entry in circuit.transcript if entry._replace(block=scope + entry.block) not in entries]
    subcircuits = {
        name: replace(spec, inner=remove_entries(spec.inner, entries, f"{scope}{name}/"))
        for name, spec in circuit.blocks.items()
        if spec.inner
    }
    return replace(circuit, transcript=tuple(rest), blocks={**circuit.blocks, **subcircuits})


def rename_targets(
    transcript: Iterable[TranscriptEntry], names: Mapping[str, str]
) -> tuple[TranscriptEntry, ...]:
    """Return the entries of the blocks that are keys of `names`, addressed to the blocks' new names."""
    return tuple(
        entry._replace(block=names[name] + entry.block.removeprefix(name))
        for entry in transcript
        if (name := entry.block.partition("/")[0]) in names
    )
