"""The digests that keep a resumed sweep from mixing the rows of different circuits or data."""

import hashlib
from collections import namedtuple
from collections.abc import Iterable, Sequence
from pathlib import Path

from cogwire.circuit.compiler import Build
from cogwire.circuit.dependencies import list_files
from cogwire.circuit.instance import VARIABLES_KEY
from cogwire.runtime.interface.permissions import read_file_signature

# Stored digests cover the `repr` of these tuples, so their type and field names are part of the format.
_Link = namedtuple("Wire", "source source_port target target_port lag")  # type: ignore[name-match]
_Entry = namedtuple("TranscriptEntry", "time block control value")  # type: ignore[name-match]


def compute_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def compute_circuit_digest(build: Build, varied_targets: Sequence[str], until: float) -> str:
    """Digest everything that determines a row, except its seed, its varied values and its input files."""
    plan = build.plan
    varied_parameters = {_resolve_exposed_target(build, target) for target in varied_targets}
    blocks = []
    for name, block in plan.blocks.items():
        settings = [item for item in block.settings.items() if (name, item[0]) not in varied_parameters]
        blocks.append((name, block.block_type.__name__, sorted(settings)))
    varied_variables = {
        f"${block_name.removesuffix(VARIABLES_KEY)}{key}"
        for block_name, key in varied_parameters
        if block_name.rpartition("/")[2] == VARIABLES_KEY
    }
    variables = {key: value for key, value in plan.variables.items() if key not in varied_variables}
    links, entries = sorted(map(_Link._make, plan.links)), map(_Entry._make, plan.transcript)
    return compute_digest((blocks, links, variables, until, *entries))


def compute_file_digests(paths: Iterable[Path], circuit_directory: Path) -> dict[str, str]:
    """Digest each path separately, since additional values of a parameter may add input files."""
    digests = {}
    for path in sorted(paths):
        name = path.relative_to(circuit_directory) if path.is_relative_to(circuit_directory) else path
        signatures = [(file.name, read_file_signature(file)) for file in list_files(path)]
        digests[compute_digest(name.as_posix())] = compute_digest(signatures)
    return digests


def _resolve_exposed_target(build: Build, target: str) -> tuple[str, str]:
    """Return the block name and parameter of `target`, through any subcircuits that expose it."""
    block_name, _, key = target.rpartition(".")
    if (subcircuit := build.instances.get(f"{block_name}/")) and key in subcircuit.circuit.expose:
        return _resolve_exposed_target(build, f"{block_name}/{subcircuit.circuit.expose[key]}")
    return block_name, key
