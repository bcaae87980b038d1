"""Ties an `as_written` expectation to the data that it was written for."""

import hashlib
import json
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from cogwire.circuit import edits, examples
from cogwire.circuit.compiler import Build, build
from cogwire.circuit.dependencies import list_files
from cogwire.circuit.model import Circuit
from cogwire.circuit.toml_reader import load
from cogwire.errors import InputError
from cogwire.runtime import File, Need, Registry, Text
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.local_modules import LOCAL_MODULE_PREFIX
from cogwire.runtime.interface.permissions import FullConsent
from cogwire.runtime.scheduler.execution_plan import Plan

SOURCE_CATEGORIES = ("inputs", "worlds")
_DIGEST_KEY = "written_for"  # "EXPECTATION:DATA", so that editing the expectation invalidates it


def has_other_data(built: Build, block: str) -> bool:
    """Return whether the circuit's data differs from that for which this expectation was written.

    That data is recorded in the block or, for a copy of a bundled example, is the example's.
    """
    circuit, settings = built.instances[""].circuit, built.partial.blocks[block].settings
    expected_digest = _get_recorded_digest(settings) or _find_example_digest(circuit, settings)
    return bool(expected_digest) and expected_digest != _compute_data_digest(built.partial)


def record_reference_data(
    circuit: Circuit, built: Build, registry: Registry, consent: Container[Need]
) -> Circuit:
    """Return the circuit to save. If its data has changed, unchanged expectations record the former data."""
    expectations = _list_expectations(circuit)
    unrecorded = [name for name, settings in expectations.items() if not _get_recorded_digest(settings)]
    if not (unrecorded and circuit.path):
        return circuit
    with suppress(InputError, OSError):  # without the stored version, there is nothing to record
        stored = build(load(circuit.path), registry, consent, check_contents=False)
        if any(need.action == "read" for need in stored.needs):
            return circuit
        digest = _compute_data_digest(stored.partial)
        if digest == _compute_data_digest(built.partial):
            return circuit
        stored_expectations = _list_expectations(stored.instances[""].circuit).values()
        for full_name in unrecorded:
            if (settings := expectations[full_name]) in stored_expectations:
                data_digest = _find_example_digest(circuit, settings) or digest
                record = {_DIGEST_KEY: f"{_compute_expectation_digest(settings)}:{data_digest}"}
                *parents, name = full_name.split("/")
                update = partial(edits.update_block, name=name, settings={**settings, **record})
                circuit = edits.edit_subcircuit(circuit, parents, update)
    return circuit


def _list_expectations(circuit: Circuit, scope: str = "") -> dict[str, Mapping[str, Any]]:
    """Return the settings of each `as_written` block, by full name."""
    expectations: dict[str, Mapping[str, Any]] = {}
    for name, spec in circuit.blocks.items():
        if spec.inner:
            expectations |= _list_expectations(spec.inner, f"{scope}{name}/")
        elif spec.settings.get("as_written") is True:
            expectations[scope + name] = spec.settings
    return expectations


def _get_recorded_digest(settings: Mapping[str, Any]) -> str:
    expectation_digest, _, data_digest = str(settings.get(_DIGEST_KEY, "")).partition(":")
    return data_digest if expectation_digest == _compute_expectation_digest(settings) else ""


def _find_example_digest(circuit: Circuit, settings: Mapping[str, Any]) -> str:
    """An example is the origin if it has this expectation, and the same title or most of the same links."""
    for path in examples.list_examples().values():
        example = load(path)
        shared_link_count = len(set(example.links) & set(circuit.links))
        is_related = example.title == circuit.title or 2 * shared_link_count > len(example.links)
        if is_related and settings in _list_expectations(example).values():
            return _compute_data_digest(build(example, consent=FullConsent(), check_contents=False).partial)
    return ""


def _compute_expectation_digest(settings: Mapping[str, Any]) -> str:
    return _compute_digest({name: setting for name, setting in settings.items() if name != _DIGEST_KEY})


def _compute_data_digest(plan: Plan) -> str:
    """Digest input files, embedded documents, sources' settings and the transcript, but no names or paths."""
    data = []
    for planned in plan.blocks.values():
        if planned.block_type.__module__.startswith(LOCAL_MODULE_PREFIX):
            continue  # a local block is in the plan only after it is loaded
        is_source = planned.block_type.category in SOURCE_CATEGORIES
        block_data = {}
        for name, parameter in planned.block_type.parameters.items():
            if (setting := planned.settings.get(name, parameter.default)) == parameter.default:
                continue
            if isinstance(parameter, File):
                scope = Scope(planned.directory)
                if parameter.access != "write" and (path := parameter.read_setting(setting, scope)):
                    block_data[name] = _compute_file_digests(path)
            elif is_source or (isinstance(parameter, Text) and parameter.syntax):
                block_data[name] = setting
        if block_data:
            data.append(_compute_digest(block_data))
    data += [_compute_digest([entry.time, entry.value]) for entry in plan.transcript]
    return _compute_digest(sorted(data))


def _compute_file_digests(path: Path) -> list[str]:
    digests = []
    for file_path in list_files(path):
        with file_path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests


def _compute_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]
