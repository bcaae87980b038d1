"""Helpers that run circuits as users do."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from cogwire.circuit import build, examples, load, loads
from cogwire.circuit.opening import LoadedCircuit
from cogwire.runtime import Player, Registry, Run

REGISTRY = Registry()


def load_circuit(source, directory=None):
    """Return a circuit from TOML text, a path or an example's name."""
    if isinstance(source, str) and "\n" in source:
        return loads(dedent(source), directory and Path(directory) / "circuit.toml")
    return load(examples.find_circuit(str(source)))


def build_plan(source, directory=None, settings=None, registry=REGISTRY):
    """`settings` maps "block.parameter" to a value, as `--set` does."""
    overrides = {target: str(value) for target, value in (settings or {}).items()}
    circuit = LoadedCircuit(load_circuit(source, directory), True, registry=registry)
    return circuit.override_settings(overrides).build().plan


def create_run(source, directory=None, settings=None, registry=REGISTRY, **options):
    """Return a trusted `Run` that has not advanced, and the list that collects its records."""
    plan, records = build_plan(source, directory, settings, registry), []
    return Run(plan, on_record=records.append, **options), records


def run_circuit(source, directory=None, settings=None, until=float("inf"), **options):
    """Return the records (t, block, id, value) of a complete run."""
    run, records = create_run(source, directory, settings, **options)
    with run:
        Player(run, until=until).play()
        run.finish()
    return records


def list_events(records, block=None, zeros=False):
    """Return `records` as (t, id, value). Releases are included only with `zeros`."""
    return [
        (record.t, record.id, record.value)
        for record in records
        if block in (None, record.block) and (zeros or not isinstance(record.value, float) or record.value)
    ]


def list_problems(source, directory=None, consent=()):
    return [str(problem) for problem in build(load_circuit(source, directory), REGISTRY, consent).problems]


def run_cli(*arguments, **options):
    """Run the `cogwire` command in a subprocess."""
    command = [sys.executable, "-m", "cogwire_app", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)


def parse_json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
