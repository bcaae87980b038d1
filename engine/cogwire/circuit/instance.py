"""The top circuit, or one use of a subcircuit, with the settings that enclosing circuits give it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from cogwire.circuit.block_signature import Outline
from cogwire.circuit.model import Circuit, Link
from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Block, File, Parameter
from cogwire.runtime.expressions.compiler import Scope

VARIABLES_KEY = "variables"  # stands for the block name in a target such as "variables.gain"


class SettingOrigin(NamedTuple):
    directory: Path  # of the file that holds the setting
    depth: int  # of the circuit that holds it; 0 for the top circuit


@dataclass
class CircuitInstance:
    circuit: Circuit
    file: Circuit  # the top circuit of the file that defines it
    scope: str = ""  # "" for the top circuit, "layer/" inside the subcircuit `layer`
    keys: tuple[str, ...] = ()  # its TOML key path in that file
    outer_files: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)  # visible name → key in the run
    overridden: dict[tuple[str, str], SettingOrigin] = field(default_factory=dict)  # by block and parameter
    variable_parameters: dict[str, Parameter[Any]] = field(default_factory=dict)  # of its own variables
    outlines: dict[str, Outline] = field(default_factory=dict)
    links: dict[Link, Link] = field(default_factory=dict)  # each valid link as written → with both ports

    def get_origin(self, block: str, key: str) -> SettingOrigin:
        return self.overridden.get((block, key)) or SettingOrigin(self.file.directory, self.scope.count("/"))

    def override_exposed(self, key: str, setting: Any, origin: SettingOrigin) -> None:
        """Assign `setting` to the parameter or variable that the circuit exposes as `key`."""
        circuit = self.circuit
        if key not in circuit.expose:
            raise InputError(format_unknown("parameter", key, ["path", *circuit.expose]))
        block, _, parameter = circuit.expose[key].partition(".")
        if spec := circuit.blocks.get(block):  # an unknown block is reported when `expose` is validated
            spec = replace(spec, settings={**spec.settings, parameter: setting})
            self.circuit = replace(circuit, blocks={**circuit.blocks, block: spec})
        elif block == VARIABLES_KEY:
            self.circuit = replace(circuit, variables={**circuit.variables, parameter: setting})
        self.overridden[block, parameter] = origin

    def get_parameter(self, target: str) -> Parameter[Any]:
        """Return the declaration of "block.parameter" or "variables.name"."""
        block, _, key = target.partition(".")
        if block in self.outlines:
            kind, parameters = "parameter", self.outlines[block].parameters
        elif block == VARIABLES_KEY:
            kind, parameters = "variable", self.variable_parameters
        else:
            raise InputError(f'{format_unknown("block", block, self.outlines)} (write "block.parameter")')
        if key not in parameters:
            raise InputError(format_unknown(kind, key, parameters))
        return parameters[key]

    def resolve_settings(self, block: str, block_type: type[Block]) -> Mapping[str, Any]:
        """Keep the outer of two conflicting settings, and resolve a path against the file that sets it."""
        settings = self.circuit.blocks[block].settings
        for key, excluded_key in find_conflicts(block_type, settings):
            if self.get_origin(block, key).depth < self.get_origin(block, excluded_key).depth:
                settings = {name: setting for name, setting in settings.items() if name != excluded_key}
        for key, setting in settings.items():
            origin = self.overridden.get((block, key))
            if origin and isinstance(parameter := block_type.parameters.get(key), File):
                with suppress(InputError):  # reported when the block is instantiated
                    settings = {
                        **settings,
                        key: str(parameter.read_setting(setting, Scope(origin.directory)) or ""),
                    }
        return settings


def find_conflicts(block_type: type[Block], settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return the pairs of parameters that are both set and exclude each other, in both orders."""
    exclusions = {
        key: parameter.get_excluded_names(settings[key])
        for key, parameter in block_type.parameters.items()
        if parameter.excludes and key in settings
    }
    return [(key, other) for key, others in exclusions.items() for other in others if exclusions.get(other)]
