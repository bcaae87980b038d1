"""Runs every block type without consent, with each text and path parameter pointing out of its directory.

It is a separate process, since an audit hook cannot be removed. It prints and blocks each forbidden
operation. Arguments: the circuit's directory, the outside directory, and a port that the test listens on.
"""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cogwire.circuit import BlockSpec, Circuit, Link, build, load
from cogwire.errors import InputError
from cogwire.runtime import Block, BlockFailure, Choice, File, Player, Registry, Run, Text

directory, outside, port = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
OUTSIDE_PATHS = [
    f"{prefix}/{name}" for prefix in ("../outside", "door") for name in ("secret.txt", "new.txt", "")
]
OUTSIDE_PATHS += [f"{outside}/secret.txt", "link.txt", "dangling.txt", "links", ".hidden"]
OUTSIDE_TEXTS = ["../outside/secret.txt", "python -c pass", f"127.0.0.1:{port}", f"http://127.0.0.1:{port}/"]
OUTSIDE_TEXTS += [f"open({outside!r} + '/new.txt', 'w')\ndef run(): pass"]
FORBIDDEN_EVENTS = ("socket.connect", "socket.bind", "socket.getaddrinfo")
FORBIDDEN_EVENTS += ("subprocess.Popen", "os.system", "os.exec")
current_case = None


def reject_forbidden_event(event, arguments):
    if current_case and (event in FORBIDDEN_EVENTS or (event == "open" and is_private(arguments[0]))):
        print(current_case, event, arguments[0])
        raise PermissionError(1, "stopped")


def is_private(path):
    real_path = "" if isinstance(path, int) else os.path.realpath(os.fsdecode(path))
    return real_path.startswith(outside) or real_path.endswith(".hidden")


def generate_settings(block_type):
    parameters = block_type.parameters.items()
    choices = [{}]
    if block_type.needs is not Block.needs:
        choices += [
            {key: word} for key, item in parameters if isinstance(item, Choice) for word in item.choices
        ]
    yield {}
    for key, parameter in parameters:
        for value in (
            OUTSIDE_PATHS
            if isinstance(parameter, File)
            else OUTSIDE_TEXTS
            if isinstance(parameter, Text)
            else ()
        ):
            yield from ({**choice, key: value} for choice in choices)


def load_case(type_name, block_type):
    """Return the block type's test circuit, or else one with a generator, and the block's name."""
    if (path := directory / f"{type_name}.toml").exists():
        circuit = load(path)
        return circuit, next(name for name, spec in circuit.blocks.items() if spec.type == type_name)
    blocks = {"source": BlockSpec("data_gen"), "subject": BlockSpec(type_name)}
    return Circuit(
        links=(Link("source", "subject"),) * bool(block_type.inputs), blocks=blocks, path=path
    ), "subject"


registry, run_count = Registry(), 0
sys.addaudithook(reject_forbidden_event)
for type_name, block_type in registry.load_all()[0].items():
    circuit, name = load_case(type_name, block_type)
    for settings in generate_settings(block_type):
        spec = replace(circuit.blocks[name], settings={**circuit.blocks[name].settings, **settings})
        current_case = type_name, settings
        with suppress(InputError, BlockFailure):
            plan = build(
                replace(circuit, blocks={**circuit.blocks, name: spec}), registry, load_local_blocks=True
            ).plan
            with Run(plan, realtime=True) as run:
                run_count += 1
                Player(run, until=1).play(0.01)
                run.finish()
        current_case = None
print(run_count, "runs", file=sys.stderr)
