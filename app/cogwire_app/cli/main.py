"""The command group, and the translation of errors into messages and exit statuses."""

import gc
import sys

import click

from cogwire.errors import InputError
from cogwire_app.cli import nars_command
from cogwire_app.cli.common import BAD_INPUT_STATUS, FAILURE_STATUS, print_message
from cogwire_app.cli.grade_command import grade_copies
from cogwire_app.cli.gui_commands import open_editor, render_canvas
from cogwire_app.cli.infer_command import infer_marginals
from cogwire_app.cli.interruption import redirect_to_null
from cogwire_app.cli.list_commands import list_blocks, list_examples
from cogwire_app.cli.run_command import check_circuits, run_circuit
from cogwire_app.cli.sweep_command import run_sweep

GC_ALLOCATION_THRESHOLD = 50_000  # at Python's default, collection takes a tenth of the start-up time
MAX_HELP_WIDTH = 110  # characters


@click.group(
    commands=[
        open_editor,
        run_circuit,
        check_circuits,
        run_sweep,
        grade_copies,
        render_canvas,
        nars_command.nars,
        infer_marginals,
        list_blocks,
        list_examples,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": MAX_HELP_WIDTH},
)
@click.version_option(package_name="cogwire", message="%(prog)s %(version)s")
@click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
@click.pass_context
def dispatch_command(context: click.Context) -> None:
    """Build circuits of cognitive blocks, and run them in the editor or headless.

    Without a command, the editor opens. CIRCUIT is a path or the name of a bundled example.
    """
    if context.invoked_subcommand is None:
        context.invoke(open_editor)


def main() -> None:
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]  # valid in any position
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        dispatch_command(arguments, prog_name="cogwire")
    except BrokenPipeError:  # the reader closed the pipe, as `head` does
        redirect_to_null(sys.stdout)
    except Exception as error:
        from cogwire.runtime import BlockFailure

        if "--debug" in sys.argv:
            import traceback

            traceback.print_exception(error)
        if isinstance(error, InputError | BlockFailure):
            for line in str(error).split("\n"):
                print_message(f"error: {line}")
        else:
            print(f"error: {type(error).__name__}: {error} (--debug shows the traceback)", file=sys.stderr)
        is_bad_input = isinstance(error, InputError) or getattr(error, "is_file_error", False)
        sys.exit(BAD_INPUT_STATUS if is_bad_input else FAILURE_STATUS)
