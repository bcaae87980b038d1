"""Loads a circuit for a run, with overridden parameters and the consent that they imply."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from cogwire.circuit import examples, overrides
from cogwire.circuit.compiler import Build, build
from cogwire.circuit.model import Circuit
from cogwire.circuit.toml_reader import load
from cogwire.errors import InputError
from cogwire.runtime import Need, Registry
from cogwire.runtime.interface.permissions import FullConsent, get_path_consent


@dataclass(frozen=True)
class LoadedCircuit:
    circuit: Circuit
    trusted: bool = False
    granted: frozenset[Need] = frozenset()
    registry: Registry = field(default_factory=Registry)

    @classmethod
    def from_name(cls, name: str, trust: bool = False) -> Self:
        """Load a circuit file, or a bundled example, which is always trusted."""
        circuit = load(examples.find_circuit(name))
        return cls(circuit, trust or examples.is_example(circuit.path))

    @property
    def consent(self) -> Container[Need]:
        return FullConsent() if self.trusted else self.granted

    def build(self, check_contents: bool = True) -> Build:
        return build(self.circuit, self.registry, self.consent, check_contents, load_local_blocks=True)

    def override_settings(self, settings: Mapping[str, Any]) -> Self:
        """Apply `settings` as `--set` does: text is parsed, and a path grants consent to that path."""
        loaded, excluded_by = self, dict[str, str]()
        for target, setting in settings.items():
            try:
                built = loaded.build(check_contents=False)
                circuit, path = overrides.apply_override(loaded.circuit, built, target, setting)
                excluded_targets = overrides.find_excluded_targets(built, target, setting)
                if excluded_targets and target in excluded_by:
                    raise InputError(f"it conflicts with {excluded_by[target]}; set only one of the two")
                excluded_by |= dict.fromkeys(excluded_targets, target)
            except InputError as error:
                raise InputError(f"setting {target}: {error}", file=self.circuit.path) from error
            granted = loaded.granted | get_path_consent(path) if path else loaded.granted
            loaded = replace(loaded, circuit=circuit, granted=granted)
        return loaded


def open_circuit(name: str, settings: Mapping[str, Any] | None = None, trust: bool = False) -> Build:
    return LoadedCircuit.from_name(name, trust).override_settings(settings or {}).build()
