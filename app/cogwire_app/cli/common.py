"""The arguments, options and exit statuses that several commands share."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from cogwire.errors import InputError, escape_controls

FAILURE_STATUS, BAD_INPUT_STATUS = 1, 2
PATH_TYPE = click.Path(path_type=Path, readable=False)


def print_message(text: str) -> None:
    """Print one line to standard error, with control characters escaped."""
    print(escape_controls(text), file=sys.stderr)


def parse_assignment(text: str) -> tuple[str, str]:
    target, equals, value = text.partition("=")
    if not equals or "." not in target:
        raise InputError(f"--set must be BLOCK.PARAM=VALUE, such as memory.novelty=0.8, got {text!r}")
    return target.strip(), value


def _complete_circuit_name(context: click.Context, parameter: click.Parameter, prefix: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from cogwire.circuit.examples import list_examples

    names = [name for name in list_examples() if prefix and name.startswith(prefix)]
    return names or [CompletionItem(prefix, "file")]


circuit_argument = partial(click.argument, shell_complete=_complete_circuit_name)
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="BLOCK.PARAM=VALUE",
    help="Override a parameter, or a shared variable as variables.NAME=VALUE. Repeatable.",
)
until_option = click.option("--until", metavar="TIME", help="Stop at a virtual time: 500ms, 10s, 2min, 1h.")
trust_option = click.option(
    "--trust", is_flag=True, help="Allow the circuit to run code, use the network, and access any file."
)
