"""Pure edit functions. Each returns a new circuit that shares the unchanged parts of its argument."""

import os
import re
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogwire.circuit.compiler import Build
from cogwire.circuit.model import BlockSpec, Circuit, Link, Point, check_block_name
from cogwire.circuit.transcripts import rename_targets
from cogwire.errors import InputError
from cogwire.runtime import File, Parameter, Space
from cogwire.runtime.expressions.compiler import Scope

ParameterGetter = Callable[[str], Mapping[str, Any]]  # block name → its parameter declarations


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return `name` if it is unused, and otherwise its stem with the first unused numeric suffix."""
    stem, suffix = re.sub(r"_\d+$", "", name), 1
    while name in used_names:
        suffix += 1
        name = f"{stem}_{suffix}"
    return name


def add_block(circuit: Circuit, name: str, spec: BlockSpec, at: Point | None = None) -> Circuit:
    _check_new_name(circuit, name)
    layout = circuit.layout if at is None else {**circuit.layout, name: at}
    return replace(circuit, blocks={**circuit.blocks, name: replace(spec, source_name="")}, layout=layout)


def remove_blocks(circuit: Circuit, names: Collection[str]) -> Circuit:
    """Remove blocks with their links, positions, exposed parameters and transcript entries."""
    blocks = {name: spec for name, spec in circuit.blocks.items() if name not in names}
    expose = {key: target for key, target in circuit.expose.items() if target.partition(".")[0] not in names}
    return replace(
        circuit,
        blocks=blocks,
        links=tuple(link for link in circuit.links if link.source not in names and link.target not in names),
        expose=expose,
        layout={name: point for name, point in circuit.layout.items() if name not in names},
        transcript=rename_targets(circuit.transcript, {name: name for name in blocks}),
    )


def rename_block(circuit: Circuit, old: str, new: str, get_parameters: ParameterGetter) -> Circuit:
    _check_new_name(circuit, new)
    return rename_blocks(circuit, {old: new}, get_parameters)


def rename_blocks(circuit: Circuit, names: Mapping[str, str], get_parameters: ParameterGetter) -> Circuit:
    """Rename the keys of `names` to its values, also in links and in `Space` settings that name a block."""

    def get_name(block: str) -> str:
        return names.get(block, block)

    def rename_spaces(block: str, spec: BlockSpec) -> BlockSpec:
        spaces = {
            key: names[setting]
            for key, setting in spec.settings.items()
            if isinstance(setting, str) and setting in names
            if isinstance(get_parameters(block).get(key), Space)
        }
        return replace(spec, settings={**spec.settings, **spaces}) if spaces else spec

    links = (replace(old, source=get_name(old.source), target=get_name(old.target)) for old in circuit.links)
    targets = {key: target.partition(".") for key, target in circuit.expose.items()}
    return replace(
        circuit,
        blocks={get_name(block): rename_spaces(block, spec) for block, spec in circuit.blocks.items()},
        links=tuple(links),
        expose={key: get_name(block) + dot + parameter for key, (block, dot, parameter) in targets.items()},
        layout={get_name(block): point for block, point in circuit.layout.items()},
        transcript=rename_targets(circuit.transcript, {block: get_name(block) for block in circuit.blocks}),
    )


def list_added_blocks(old: Circuit, new: Circuit, block_type: str) -> list[str]:
    """Return the blocks of `block_type` that only `new` has: the candidates for a renamed block."""
    return [name for name, spec in new.blocks.items() if name not in old.blocks and spec.type == block_type]


def keep_pattern_names(circuit: Circuit, space: str, build: Build, scope: str) -> Circuit:
    """Expand `{space}` in the `name_format` of the blocks that use `space`, so that it can be renamed."""
    for name, spec in circuit.blocks.items():
        planned = build.partial.blocks.get(scope + name)
        if planned and planned.settings.get("space") == scope + space:
            parameter = planned.block_type.parameters.get("name_format")
            if parameter and "{space}" in (text := str(spec.settings.get("name_format", parameter.default))):
                settings = {**spec.settings, "name_format": text.replace("{space}", space)}
                circuit = update_block(circuit, name, settings=settings)
    return circuit


def keep_original_name(circuit: Circuit, old: str, new: str) -> Circuit:
    """Record in the block `new` that it was called `old`, unless it has an earlier name."""
    original_name = old if (earlier := circuit.blocks[new].original_name) is None else earlier
    return update_block(circuit, new, original_name=None if original_name == new else original_name)


def update_block(circuit: Circuit, name: str, **changes: Any) -> Circuit:
    """Replace fields of a block's `BlockSpec`, such as `disabled`."""
    return replace(circuit, blocks={**circuit.blocks, name: replace(circuit.blocks[name], **changes)})


def set_parameter(circuit: Circuit, block: str, parameter: Parameter[Any], setting: Any) -> Circuit:
    """Assign `setting`, or omit it if it is the default, and clear the parameters that it excludes."""
    settings = {**circuit.blocks[block].settings, parameter.name: setting}
    for excluded_name in parameter.get_excluded_names(setting):
        settings.pop(excluded_name, None)
    if setting == (list(default) if isinstance(default := parameter.default, tuple) else default):
        del settings[parameter.name]
    return update_block(circuit, block, settings=settings)


def add_link(circuit: Circuit, link: Link) -> Circuit:
    """Append `link` unchecked; `Build.validate_new_link` checks it."""
    return replace(circuit, links=(*circuit.links, link))


def remove_links(circuit: Circuit, links: Collection[Link]) -> Circuit:
    return replace(circuit, links=tuple(link for link in circuit.links if link not in links))


def move_blocks(circuit: Circuit, positions: Mapping[str, Point]) -> Circuit:
    return replace(circuit, layout={**circuit.layout, **positions})


def edit_subcircuit(circuit: Circuit, names: Sequence[str], edit: Callable[[Circuit], Circuit]) -> Circuit:
    """Apply `edit` to the inline subcircuit at the path `names`; if that is empty, to `circuit`."""
    if not names:
        return edit(circuit)
    spec = circuit.blocks[names[0]]
    if path := spec.settings.get("path"):
        raise InputError(f"{names[0]!r} is defined in {path}; edit that file, or expose a parameter")
    return update_block(circuit, names[0], inner=edit_subcircuit(spec.inner or Circuit(), names[1:], edit))


def format_path_setting(path: Path, circuit_file: Path | None) -> str:
    """Return `path` with forward slashes, and relative to `circuit_file` if possible."""
    if circuit_file:
        with suppress(ValueError):  # on another drive
            return Path(os.path.relpath(path.resolve(), circuit_file.parent.resolve())).as_posix()
    return path.resolve().as_posix()


def relocate_circuit(
    circuit: Circuit, path: Path | None, build: Build, redirect: Callable[[Path], Path] = Path
) -> Circuit:
    """Return `circuit` as stored at `path`. Its path settings name the same files, mapped by `redirect`."""

    def rebase_settings(instance: Circuit, scope: str) -> Circuit:
        for name, spec in instance.blocks.items():
            settings, inner = dict(spec.settings), spec.inner
            for key, parameter in build.get_outline(scope + name).parameters.items():
                if isinstance(parameter, File) and key in settings:
                    with suppress(InputError):
                        if file := parameter.read_setting(settings[key], Scope(circuit.directory)):
                            settings[key] = format_path_setting(redirect(file), path)
            if inner and f"{scope}{name}/" in build.instances:
                inner = rebase_settings(inner, f"{scope}{name}/")
            if (settings, inner) != (spec.settings, spec.inner):
                instance = update_block(instance, name, settings=settings, inner=inner)
        return instance

    if not (path and circuit.path and path.parent.resolve() == circuit.directory.resolve()):
        state = circuit.state and format_path_setting(redirect(circuit.directory / circuit.state), path)
        circuit = replace(rebase_settings(circuit, ""), state=state)
    return replace(circuit, path=path and path.absolute())


def _check_new_name(circuit: Circuit, name: str) -> None:
    check_block_name(name)
    if name in circuit.blocks:
        raise InputError(f"a block named {name!r} exists already; choose another name")
