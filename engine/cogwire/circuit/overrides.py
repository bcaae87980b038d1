"""Overrides from outside a circuit's file: `--set`, `--vary` and the Python interface."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cogwire.circuit import edits
from cogwire.circuit.compiler import Build
from cogwire.circuit.diagnostics import InvalidCircuit
from cogwire.circuit.instance import VARIABLES_KEY, CircuitInstance
from cogwire.circuit.model import Circuit
from cogwire.errors import InputError, format_unknown
from cogwire.runtime import File, Parameter
from cogwire.runtime.expressions.compiler import Scope


def list_targets(build: Build) -> list[str]:
    """Return the targets of `apply_override`: variables first, the top circuit before its subcircuits."""
    targets: list[str] = []
    for scope, instance in sorted(build.instances.items()):
        if instance.file is build.instances[""].file:
            targets += [f"{scope}{VARIABLES_KEY}.{name}" for name in instance.variable_parameters]
            for block, outline in instance.outlines.items():
                targets += [f"{scope}{block}.{name}" for name in outline.parameters]
    return list(dict.fromkeys(targets))


def apply_override(circuit: Circuit, build: Build, target: str, setting: Any) -> tuple[Circuit, Path | None]:
    """Set "BLOCK.PARAMETER" or "variables.NAME"; text is parsed as typed.

    A path is relative to the working directory, and is returned.
    """
    instance, block, parameter = _resolve_target(build, target)
    subcircuit_path = instance.scope.split("/")[:-1]
    setting = parameter.parse(str(setting)) if isinstance(setting, str | Path) else to_setting(setting)
    for name in (parameter.name, *parameter.get_excluded_names(setting)):
        if (block, name) in instance.overridden:
            expose = instance.circuit.expose
            exposed = next(key for key in expose if expose[key] == f"{block}.{name}")
            hint = f"set {'/'.join(subcircuit_path)}.{exposed}"
            raise InputError(f"the subcircuit's own setting of {exposed!r} would override it; {hint}")
    value = parameter.read_setting(setting, Scope(Path.cwd(), instance.variables))
    if path := value if isinstance(parameter, File) else None:
        setting = path.as_posix()

    def apply_setting(inner: Circuit) -> Circuit:
        if parameter is instance.variable_parameters.get(parameter.name):
            return replace(inner, variables={**inner.variables, parameter.name: setting})
        return edits.set_parameter(inner, block, parameter, setting)

    return edits.edit_subcircuit(circuit, subcircuit_path, apply_setting), path


def find_excluded_targets(build: Build, target: str, setting: Any) -> list[str]:
    """Return the targets that are cleared when `target` is assigned `setting`."""
    instance, block, parameter = _resolve_target(build, target)
    setting = parameter.parse(setting) if isinstance(setting, str) else to_setting(setting)
    return [f"{instance.scope}{block}.{name}" for name in parameter.get_excluded_names(setting)]


def to_setting(value: Any) -> Any:
    """Return a Python value as a file would hold it: no numpy types, tuples or paths."""
    if isinstance(value, Path):
        return value.resolve().as_posix()
    if isinstance(value, list | tuple | range):
        return [to_setting(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _resolve_target(build: Build, target: str) -> tuple[CircuitInstance, str, Parameter[Any]]:
    """Return the circuit instance, block name and parameter. A block named `variables` takes precedence."""
    full_name, _, key = target.rpartition(".")
    block = full_name.rpartition("/")[2]
    instance = build.instances.get(full_name.removesuffix(block))
    outline = instance.outlines.get(block) if instance else None
    if instance and outline and key in outline.parameters:
        return instance, block, outline.parameters[key]
    if instance and block == VARIABLES_KEY:
        if key in instance.variable_parameters:
            return instance, block, instance.variable_parameters[key]
        if key in instance.variables:
            owner_scope = instance.variables[key].removeprefix("$").removesuffix(key)
            raise InputError(f"an outer circuit declares {key!r}; set {owner_scope}{VARIABLES_KEY}.{key}")
        if not outline:
            raise InputError(format_unknown("variable", key, instance.variable_parameters))
    if not outline:
        names = [scope + name for scope, other in build.instances.items() for name in other.outlines]
        raise InputError(format_unknown("block", full_name, names))
    problems = [problem for problem in build.problems if problem.scope + problem.block == full_name]
    if problems and not outline.block_type:
        raise InvalidCircuit(problems)
    raise InputError(format_unknown("parameter", key, outline.parameters))
