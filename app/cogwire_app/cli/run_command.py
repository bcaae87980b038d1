"""`cogwire run` and `cogwire check`."""

import signal
import sys
from typing import Any

import click

from cogwire.errors import InputError
from cogwire_app.cli import common
from cogwire_app.cli.common import PATH_TYPE, print_message
from cogwire_app.cli.interruption import handle_stop_signals


@click.command("run")
@common.circuit_argument("circuit")
@common.set_option
@click.option("--seed", type=int, metavar="N", help="Override the circuit's random seed.")
@common.until_option
@click.option("--realtime", is_flag=True, help="Run in real time instead of unthrottled.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON Lines.")
@click.option("--plots", type=PATH_TYPE, metavar="DIR", help="Save the views in DIR, as images and CSV.")
@click.option("--load-state", type=PATH_TYPE, metavar="FILE", help="Start from the learned state in FILE.")
@click.option("--save-state", type=PATH_TYPE, metavar="FILE", help="Save the final learned state to FILE.")
@click.option("--why", metavar="TEXT", help="Show the causes of the last result whose id contains TEXT.")
@common.trust_option
def run_circuit(
    circuit: str, assignments: tuple[str, ...], until: str | None, trust: bool, **rest: Any
) -> None:
    """Run a circuit without the editor.

    CIRCUIT is a path or the name of a bundled example. Its print and score blocks write to standard output.

    \b
    Example:
      cogwire run animals --set stereotypes.novelty=0.8 --json
    """
    from cogwire.circuit.opening import open_circuit
    from cogwire.runtime.interface.clock import parse_time_ms
    from cogwire_app.cli.headless_runner import RunOptions, run_plan

    options = RunOptions(parse_time_ms(until), **rest)
    build = open_circuit(circuit, dict(map(common.parse_assignment, assignments)), trust)
    handle_stop_signals(signal.default_int_handler)  # so that files and programs are closed
    is_modified = bool(assignments or until or options.load_state) or options.seed is not None
    exit_status = 0
    for name, verdict in run_plan(build.plan, options).items():
        if verdict.met or (verdict.as_written and is_modified):
            continue
        from cogwire.circuit.reference_data import has_other_data

        if verdict.as_written and has_other_data(build, name):
            hint = "set as_written = false to evaluate it"
            print_message(f"skipped: block {name!r} was written for other data; {hint}")
        else:
            print_message(f"failed: block {name!r}: {verdict.text}")
            exit_status = common.FAILURE_STATUS
    sys.exit(exit_status)


@click.command("check")
@common.circuit_argument("circuits", nargs=-1, required=True, metavar="CIRCUIT...")
@common.trust_option
def check_circuits(circuits: tuple[str, ...], trust: bool) -> None:
    """Validate circuits without running them.

    The permissions that they require are listed on standard error.
    """
    from cogwire.circuit.opening import open_circuit

    errors = []
    for name in circuits:
        try:
            (build := open_circuit(name, trust=trust)).raise_errors()
        except InputError as error:
            errors.append(str(error))
            continue
        print(f"{name}: ok")
        for need in build.needs:
            for line in f"{name}: needs --trust to {need}".split("\n"):
                print_message(line)
    if errors:
        raise InputError("\n".join(errors))
