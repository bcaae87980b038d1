"""The data that the canvas displays for each block, derived from the circuit."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from PySide6.QtCore import QPointF

from cogwire.circuit import BlockSpec, Build, Circuit, Outline, Problem
from cogwire.circuit.auto_layout import GRID_SIZE, ROW_HEIGHT
from cogwire.runtime import Block, File, Kind, Parameter

BLOCK_WIDTH, HEADER_HEIGHT, PORT_HEIGHT, FOOTER_HEIGHT = 190, 42, 16, 5  # scene units
STATUS_HEIGHT = 17  # of the status line below the card


@dataclass(frozen=True)
class BlockViewModel:
    name: str
    subtitle: str
    icon: str
    category: str  # empty if the block's type is missing
    inputs: dict[str, Kind]
    outputs: dict[str, Kind]
    disabled: bool
    nested: bool
    error: str
    lacks_consent: bool

    @property
    def height(self) -> int:
        return HEADER_HEIGHT + PORT_HEIGHT * max(len(self.inputs), len(self.outputs)) + FOOTER_HEIGHT

    @property
    def layout_height(self) -> int:
        """The height that auto layout reserves for the block."""
        return max(ROW_HEIGHT, (self.height + STATUS_HEIGHT) // GRID_SIZE * GRID_SIZE + 2 * GRID_SIZE)


def locate_port(row: int, is_output: bool) -> QPointF:
    return QPointF(BLOCK_WIDTH if is_output else 0, HEADER_HEIGHT + PORT_HEIGHT * (row + 0.5))


def get_child_name(full_name: str, scope: str) -> str:
    """Return the block of `scope` that is or contains `full_name`, or "" if there is none."""
    return full_name.removeprefix(scope).partition("/")[0] if full_name.startswith(scope) else ""


def create_view_models(circuit: Circuit, built: Build, scope: str) -> dict[str, BlockViewModel]:
    signatures, effective_specs = built.instances[scope].outlines, built.instances[scope].circuit.blocks
    problems: dict[str, list[Problem]] = defaultdict(list)
    for problem in built.problems:  # a subcircuit shows the errors inside it
        if problem.scope.startswith(scope):
            problems[get_child_name(problem.scope + problem.block, scope)].append(problem)
    inferred_ports: dict[tuple[str, bool], dict[str, Kind]] = defaultdict(dict)
    for link in circuit.links:  # the ports of a missing type are inferred from its links
        inferred_ports[link.source, True][link.source_port] = Kind.EITHER
        inferred_ports[link.target, False][link.target_port] = Kind.EITHER

    def create_model(name: str, spec: BlockSpec, signature: Outline) -> BlockViewModel:
        block_type = signature.block_type
        errors = [problem for problem in problems[name] if not problem.need]
        return BlockViewModel(
            name,
            _format_subtitle(name, effective_specs[name], signature),  # includes overrides
            block_type.icon if block_type else "help",
            block_type.category if block_type else "",
            dict(signature.inputs if block_type else inferred_ports[name, False]),
            dict(signature.outputs if block_type else inferred_ports[name, True]),
            spec.disabled,
            signature.inner is not None,
            "\n".join(map(describe_problem, errors)),
            len(errors) < len(problems[name]),
        )

    return {name: create_model(name, spec, signatures[name]) for name, spec in circuit.blocks.items()}


def describe_problem(problem: Problem) -> str:
    """Return the text of `problem` for the editor, without its location."""
    reason = problem.reason
    if need := problem.need:
        reason = f"Run will ask for your consent to {'run its code' if need.action == 'python' else need}"
    return f"{problem.parameter}: {reason}" if problem.parameter not in ("", "type") else reason


def _format_subtitle(name: str, spec: BlockSpec, signature: Outline) -> str:
    """Return the type, unless `name` implies it, and the first declared setting that is not a flag."""
    keys = [key for key in signature.parameters if not isinstance(spec.settings.get(key, False), bool)]
    keys.sort(key=lambda key: signature.parameters[key].advanced)
    setting = _format_setting(signature.parameters[keys[0]], spec.settings[keys[0]]) if keys else ""
    if signature.block_type and name.rstrip("0123456789").removesuffix("_") == spec.type:
        return setting or signature.block_type.category
    return f"{spec.type} · {setting}" if setting else spec.type


def _format_setting(parameter: Parameter[Any], setting: Any) -> str:
    if isinstance(setting, str):
        text = PurePosixPath(setting).name if isinstance(parameter, File) else setting
    elif isinstance(setting, list) and all(isinstance(item, str) for item in setting):
        text = ", ".join(setting[:20])
    else:
        text = f"{parameter.name} {setting}"
    return " ".join(text[:100].split())


def summarize_type(block_type: type[Block]) -> str:
    return " ".join(block_type.get_description().partition("\n\n")[0].replace("`", "").split())
