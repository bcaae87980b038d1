"""Edits of a selection: copy, paste, move, delete, and extraction into a subcircuit."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cogwire.circuit import edits
from cogwire.circuit.auto_layout import COLUMN_WIDTH, ROW_HEIGHT, snap_to_grid
from cogwire.circuit.compiler import Build, build
from cogwire.circuit.instance import CircuitInstance
from cogwire.circuit.model import SUBCIRCUIT_TYPE, BlockSpec, Circuit, Link, Point
from cogwire.circuit.subcircuits import Boundary
from cogwire.errors import InputError
from cogwire.runtime import Kind, Registry, Space, Variable
from cogwire.runtime.interface.permissions import FullConsent

TYPICAL_BLOCK_WIDTH, TYPICAL_BLOCK_HEIGHT = 210, 110  # canvas pixels; only the editor knows exact sizes


@dataclass(frozen=True)
class Selection:
    blocks: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()

    def __len__(self) -> int:
        return len(self.blocks) + len(self.notes) + len(self.links)

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(
            tuple(dict.fromkeys(self.blocks + other.blocks)),
            tuple(dict.fromkeys(self.notes + other.notes)),
            tuple(dict.fromkeys(self.links + other.links)),
        )

    def __sub__(self, other: "Selection") -> "Selection":
        blocks, notes, links = set(other.blocks), set(other.notes), set(other.links)
        return Selection(
            tuple(name for name in self.blocks if name not in blocks),
            tuple(name for name in self.notes if name not in notes),
            tuple(link for link in self.links if link not in links),
        )

    @classmethod
    def from_circuit(cls, circuit: Circuit) -> "Selection":
        return cls(tuple(circuit.blocks), tuple(circuit.notes), circuit.links)


def remove_selection(circuit: Circuit, selection: Selection) -> Circuit:
    circuit = edits.remove_links(edits.remove_blocks(circuit, set(selection.blocks)), set(selection.links))
    notes = {name: note for name, note in circuit.notes.items() if name not in selection.notes}
    return replace(circuit, notes=notes)


def move_selection(circuit: Circuit, selection: Selection, offset: Point) -> Circuit:
    def add_offset(point: Point) -> Point:
        return point[0] + offset[0], point[1] + offset[1]

    notes, layout = dict(circuit.notes), circuit.layout
    notes |= {name: replace(notes[name], at=add_offset(notes[name].at)) for name in selection.notes}
    positions = {name: add_offset(layout[name]) for name in selection.blocks}
    return replace(circuit, notes=notes, layout={**layout, **positions})


def find_top_left(circuit: Circuit) -> Point:
    points = [*circuit.layout.values(), *(note.at for note in circuit.notes.values())] or [(0, 0)]
    return min(x for x, _ in points), min(y for _, y in points)


def estimate_size(circuit: Circuit) -> Point:
    """Return the approximate width and height of `circuit` on the canvas."""
    left, top = find_top_left(circuit)
    corners = [(x + TYPICAL_BLOCK_WIDTH, y + TYPICAL_BLOCK_HEIGHT) for x, y in circuit.layout.values()]
    corners += [(note.at[0] + note.size[0], note.at[1] + note.size[1]) for note in circuit.notes.values()]
    return max((x - left for x, _ in corners), default=0), max((y - top for _, y in corners), default=0)


def copy_selection(circuit: Circuit, selection: Selection) -> Circuit:
    """Return a fragment: the selected blocks and notes, the links among them and the variables they name."""
    rest = remove_selection(circuit, replace(Selection.from_circuit(circuit), links=()) - selection)
    words = set(re.findall(r"\w+", repr(rest.blocks)))
    return Circuit(
        links=rest.links,
        variables={name: value for name, value in circuit.variables.items() if name in words},
        blocks=rest.blocks,
        notes=rest.notes,
        layout=rest.layout,
        transcript=rest.transcript,
    )


def rebase_paths(fragment: Circuit, source: Path | None, target: Path | None, registry: Registry) -> Circuit:
    """Return `fragment`, copied from the file `source`, with its paths relative to the file `target`."""
    fragment = replace(fragment, path=source)
    fragment_build = build(fragment, registry, FullConsent(), check_contents=False)
    return edits.relocate_circuit(fragment, target, fragment_build)


def paste_fragment(
    circuit: Circuit, fragment: Circuit, at: Point, registry: Registry
) -> tuple[Circuit, Selection]:
    """Add `fragment`, whose blocks must all have positions. Names that collide get a numeric suffix."""
    fragment = _rename_collisions(fragment, circuit.blocks, registry)
    left, top = find_top_left(fragment)
    fragment = move_selection(fragment, Selection.from_circuit(fragment), (at[0] - left, at[1] - top))
    notes = dict(circuit.notes)
    for name, note in fragment.notes.items():
        notes[edits.make_unique_name(name, notes)] = note
    merged = replace(
        circuit,
        links=(*circuit.links, *fragment.links),
        variables={**fragment.variables, **circuit.variables},
        blocks={**circuit.blocks, **fragment.blocks},
        notes=notes,
        transcript=tuple(sorted((*circuit.transcript, *fragment.transcript), key=lambda entry: entry.time)),
        layout={**circuit.layout, **fragment.layout},
    )
    return merged, Selection(tuple(fragment.blocks), tuple(notes)[len(circuit.notes) :])


def _rename_collisions(fragment: Circuit, other_names: Collection[str], registry: Registry) -> Circuit:
    """Return `fragment` as new blocks that have none of `other_names`, without dangling links."""
    outlines = build(fragment, registry, check_contents=False).instances[""].outlines
    used_names, new_names, blocks = {*other_names, *fragment.blocks}, {}, {}
    for name, spec in fragment.blocks.items():
        blocks[name] = replace(spec, source_name="")
        if name in other_names:
            new_names[name] = edits.make_unique_name(name, used_names)
            used_names.add(new_names[name])
            blocks[name] = replace(blocks[name], original_name=None)  # a copy has its own random stream
    links = tuple(link for link in fragment.links if link.source in blocks and link.target in blocks)
    layout = {name: fragment.layout[name] for name in blocks}
    fragment = replace(fragment, blocks=blocks, links=links, layout=layout)
    return edits.rename_blocks(fragment, new_names, lambda name: outlines[name].parameters)


def extract_subcircuit(
    circuit: Circuit, selection: Selection, name: str, built: Build, scope: str = ""
) -> Circuit:
    """Move `selection` into a new subcircuit, with a port for each output whose links cross its boundary."""
    instance = built.instances[scope]
    if not (blocks := _list_movable_blocks(instance, selection)):
        raise InputError("the selection has no block to group; select blocks other than inlets and outlets")
    selection, moved = replace(selection, blocks=blocks), set(blocks)
    _check_shared_spaces(built, scope, moved)
    inner = replace(copy_selection(circuit, selection), variables={})
    position = find_top_left(inner)
    inner, links = _add_boundaries(inner, name, circuit.links, instance)
    exposed = {key: target for key, target in circuit.expose.items() if target.partition(".")[0] in moved}
    outer = replace(
        remove_selection(circuit, selection),
        links=links,
        variables={**circuit.variables, **_find_implicit_variables(circuit, instance, blocks)},
        expose={**circuit.expose, **{key: f"{name}.{key}" for key in exposed}},
    )
    moved_names = list_moved_names(built, scope, selection)
    for block, parameter, space in _iterate_spaces(built, scope, outer.blocks):
        settings = outer.blocks[block].settings
        if parameter.name in settings and scope + settings[parameter.name] in moved_names:
            settings = {**settings, parameter.name: f"{name}/{space.removeprefix(scope)}"}
            outer = edits.update_block(outer, block, settings=settings)
    original_name = "" if any(built.depends_on_name(scope + block) for block in blocks) else None
    spec = BlockSpec(SUBCIRCUIT_TYPE, inner=replace(inner, expose=exposed), original_name=original_name)
    return edits.add_block(outer, name, spec, position)


def list_moved_names(built: Build, scope: str, selection: Selection) -> list[str]:
    """Return the full names of the blocks and pattern spaces that `extract_subcircuit` moves."""
    blocks = _list_movable_blocks(built.instances[scope], selection)
    spaces = [space for _, parameter, space in _iterate_spaces(built, scope, blocks) if not parameter.borrows]
    return list(dict.fromkeys([*(scope + name for name in blocks), *spaces]))


def _list_movable_blocks(instance: CircuitInstance, selection: Selection) -> tuple[str, ...]:
    return tuple(name for name in selection.blocks if not isinstance(instance.outlines[name].block, Boundary))


def _add_boundaries(
    inner: Circuit, name: str, links: Iterable[Link], instance: CircuitInstance
) -> tuple[Circuit, tuple[Link, ...]]:
    """Split the `links` that enter or leave the new subcircuit `name`. Return it and the outer links."""
    moved, (left, top) = set(inner.blocks), find_top_left(inner)
    columns = {True: left - COLUMN_WIDTH, False: max(x for x, _ in inner.layout.values()) + COLUMN_WIDTH}
    ports: dict[bool, dict[tuple[str, str], str]] = {True: {}, False: {}}  # inlets and outlets, by output
    outer_links = []
    for written in links:
        link = instance.links.get(written, written)
        is_inlet, output = link.target in moved, (link.source, link.source_port)
        if is_inlet == (link.source in moved):
            outer_links += [] if is_inlet else [written]
            continue
        if is_new := output not in ports[is_inlet]:
            # A port is named after the output. An outlet cannot take the name of its inner block.
            suffix = written.source_port if is_inlet else link.source_port
            port = edits.make_unique_name(f"{link.source}_{suffix}" if suffix else link.source, inner.blocks)
            position = snap_to_grid(columns[is_inlet], top + ROW_HEIGHT * len(ports[is_inlet]))
            inner = edits.add_block(inner, port, _create_boundary(instance, link, is_inlet), position)
            ports[is_inlet][output] = port
        port = ports[is_inlet][output]
        if is_inlet:
            inner = edits.add_link(inner, replace(written, source=port, source_port=""))
            outer_links += [replace(written, target=name, target_port=port)] if is_new else []
        else:
            inner = edits.add_link(inner, replace(written, target=port, target_port="")) if is_new else inner
            outer_links.append(replace(written, source=name, source_port=port))
    return inner, tuple(outer_links)


def _create_boundary(instance: CircuitInstance, link: Link, is_inlet: bool) -> BlockSpec:
    source, target = instance.outlines.get(link.source), instance.outlines.get(link.target)
    kinds = source and source.outputs.get(link.source_port), target and target.inputs.get(link.target_port)
    settings = {"kind": "messages"} if Kind.MESSAGES in kinds else {}
    return BlockSpec("inlet" if is_inlet else "outlet", settings)


def _iterate_spaces(built: Build, scope: str, blocks: Iterable[str]) -> Iterator[tuple[str, Space, str]]:
    """Yield the block, the parameter and the full space name of each `Space` parameter of `blocks`."""
    for name in blocks:
        if planned := built.partial.blocks.get(scope + name):
            for key, parameter in planned.block_type.parameters.items():
                if isinstance(parameter, Space):
                    yield name, parameter, planned.settings[key]


def _find_implicit_variables(
    circuit: Circuit, instance: CircuitInstance, blocks: Iterable[str]
) -> dict[str, float]:
    """Return the variables that `blocks` declare by writing them. Outer blocks must still see them."""
    return {
        setting: 0.0
        for block in blocks
        for key, setting in circuit.blocks[block].settings.items()
        if isinstance(instance.outlines[block].parameters.get(key), Variable)
        and instance.variables.get(str(setting)) == f"${instance.scope}{setting}"
        and setting not in circuit.variables
    }


def _check_shared_spaces(built: Build, scope: str, moved: Collection[str]) -> None:
    """A subcircuit's spaces are private, so two blocks that learn in one space cannot be separated."""
    owners: dict[str, dict[bool, str]] = {}  # by space, and by whether the block is moved
    for name, parameter, space in _iterate_spaces(built, scope, built.instances[scope].outlines):
        if not parameter.borrows:
            (sides := owners.setdefault(space, {}))[name in moved] = name
            if len(sides) == 2:
                raise InputError(f"{sides[True]} and {sides[False]} share a space; select both, or neither")
