"""`cogwire edit` and `cogwire render`: the commands that need Qt."""

import sys
from pathlib import Path

import click

from cogwire.errors import InputError
from cogwire_app.cli.common import PATH_TYPE, circuit_argument, print_message
from cogwire_app.cli.run_command import run_circuit


@click.command("edit")
@circuit_argument("circuit", required=False)
@click.option("--or-run", is_flag=True, help="Run the circuit headless if there is no display.")
def open_editor(circuit: str | None, or_run: bool) -> None:
    """Open the editor, optionally with a circuit or an example."""
    from cogwire.circuit import examples, load
    from cogwire_app.cli.qt_startup import NoDisplayError, start_qt

    initial_circuit = load(examples.find_circuit(circuit)) if circuit else None
    try:
        start_qt(needs_display=True)
    except NoDisplayError:
        if not (or_run and circuit):
            raise
        print_message(f"There is no display, so {circuit} runs headless.")
        click.get_current_context().invoke(run_circuit, circuit=circuit)
        return
    from cogwire_app.editor.application import launch_editor

    sys.exit(launch_editor(initial_circuit))


@click.command("render")
@circuit_argument("circuit")
@click.argument("out", type=PATH_TYPE)
@click.option("--dark", is_flag=True, help="Use the dark theme.")
def render_canvas(circuit: str, out: Path, dark: bool) -> None:
    """Draw a circuit to OUT, a .png or .svg file, without running it."""
    from cogwire.circuit.opening import open_circuit
    from cogwire_app.cli.qt_startup import start_qt

    if out.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"OUT must end in .png or .svg, got {out.suffix!r}", file=out)
    build = open_circuit(circuit)
    start_qt(needs_display=False)
    from cogwire_app.editor.canvas.circuit_renderer import render_circuit

    render_circuit(build, out, dark)
    build.raise_errors()  # after rendering, since the image marks them
