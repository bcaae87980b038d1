"""The `Circuit` of the Python interface."""

import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from cogwire.api.results import Results
from cogwire.api.simulation import Simulation, Time
from cogwire.circuit import BlockSpec, InvalidCircuit, Link, edits, examples, model, overrides
from cogwire.circuit.opening import LoadedCircuit
from cogwire.errors import InputError, format_unknown


def load(circuit: str | Path, trust: bool = False) -> "Circuit":
    """Open a circuit file, or a bundled example by its name. `trust` has the effect of `--trust`."""
    result = Circuit()
    result._loaded = LoadedCircuit.from_name(str(circuit), trust)
    return result


class Circuit:
    """A circuit to build, change and run. Each edit returns the circuit, so that calls can be chained.

    Blocks that the script itself adds need no consent.
    """

    def __init__(self, title: str = "") -> None:
        self._loaded = LoadedCircuit(model.Circuit(title), trusted=True)

    @property
    def blocks(self) -> dict[str, str]:
        """The type of each block."""
        return {name: spec.type for name, spec in self._loaded.circuit.blocks.items()}

    @property
    def links(self) -> list[str]:
        return [str(link) for link in self._loaded.circuit.links]

    def __repr__(self) -> str:
        return f"<Circuit {self._loaded.circuit.title!r}: {len(self.blocks)} blocks, {len(self.links)} links>"

    def add(self, name: str, type: str, /, **settings: Any) -> Self:
        """Add a block. Its settings are validated later, since they may refer to later additions."""
        spec = BlockSpec(type, {key: overrides.to_setting(setting) for key, setting in settings.items()})
        self._set_circuit(edits.add_block(self._loaded.circuit, name, spec))
        if not self._loaded.trusted:
            problems = self._loaded.build(check_contents=False).problems
            needs = {error.need for error in problems if error.need and error.scope + error.block == name}
            self._loaded = replace(self._loaded, granted=self._loaded.granted | needs)
        return self

    def remove(self, *names: str) -> Self:
        """Remove blocks, with their links."""
        if missing := [name for name in names if name not in self.blocks]:
            raise InputError(format_unknown("block", missing[0], self.blocks))
        return self._set_circuit(edits.remove_blocks(self._loaded.circuit, names))

    def link(self, *links: str) -> Self:
        """Add links, written as in a file: "probes -> memory.probe"."""
        circuit = self._loaded.circuit
        return self._set_circuit(replace(circuit, links=(*circuit.links, *map(Link.parse, links))))

    def set(self, settings: Mapping[str, Any]) -> Self:
        """Change parameters or shared variables: {"memory.novelty": 0.8, "variables.gain": 0.4}."""
        self._loaded = self._loaded.override_settings(settings)
        return self

    def variables(self, **values: float | str) -> Self:
        """Declare shared variables, or change their initial values."""
        circuit = self._loaded.circuit
        initial_values = {name: overrides.to_setting(value) for name, value in values.items()}
        return self._set_circuit(replace(circuit, variables={**circuit.variables, **initial_values}))

    def check(self) -> None:
        """Raise `InputError` with every validation error."""
        if problems := self._loaded.build().problems:
            raise InvalidCircuit(problems)

    def run(self, seed: int | None = None, until: Time | None = None, watch: Iterable[str] = ()) -> Results:
        """Run to the end, as `cogwire run` does. `watch` lists additional ports to record."""
        with Simulation(self._loaded.build().plan, seed, editable=False) as simulation:
            for port in [watch] if isinstance(watch, str) else watch:
                simulation.watch(port)
            simulation.run(until)
        return simulation.results

    def start(self, seed: int | None = None, history: bool = False) -> Simulation:
        """Return a simulation at time 0, to step and feed. `Simulation.why` requires `history`."""
        return Simulation(self._loaded.build().plan, seed, history=history)

    def save(self, path: str | Path) -> None:
        """Write a circuit file. Its path settings still name the same files."""
        from cogwire.circuit import asset_copier, reference_data, toml_writer

        path, loaded = Path(path), self._loaded
        built = loaded.build(check_contents=False)
        circuit = reference_data.record_reference_data(loaded.circuit, built, loaded.registry, loaded.consent)
        if examples.is_example(path):
            raise InputError("this is the directory of the bundled examples; choose another", file=path)
        if examples.is_example(circuit.path):  # the copy must not depend on the installation
            data_directory = asset_copier.copy_data_files(built, examples.get_directory(), path)
            circuit = replace(circuit, path=data_directory / path.name)
        toml_writer.save_circuit(edits.relocate_circuit(circuit, path, built), path)

    def _repr_svg_(self) -> str | None:
        """Return an SVG image for a notebook. A subprocess draws it, so that this process imports no Qt."""
        from cogwire.circuit import toml_writer

        with TemporaryDirectory() as directory:
            file, image = Path(directory, "circuit.toml"), Path(directory, "circuit.svg")
            built = self._loaded.build(check_contents=False)
            toml_writer.save_circuit(edits.relocate_circuit(self._loaded.circuit, file, built), file)
            subprocess.run([sys.executable, "-m", "cogwire_app", "render", file, image], capture_output=True)
            return image.read_text("utf-8") if image.exists() else None

    def _set_circuit(self, circuit: model.Circuit) -> Self:
        self._loaded = replace(self._loaded, circuit=circuit)
        return self
