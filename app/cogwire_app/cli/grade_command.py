"""`cogwire grade`."""

import csv
import signal
import sys
from contextlib import ExitStack
from io import StringIO
from pathlib import Path

import click

from cogwire.errors import escape_controls
from cogwire_app.cli.common import FAILURE_STATUS, PATH_TYPE, circuit_argument, until_option
from cogwire_app.cli.interruption import handle_stop_signals

MAX_CELL_LENGTH = 1000  # characters; a copy's error message can have any length
DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS = 20, 86_400


@click.command("grade")
@circuit_argument("exercise")
@click.argument("files", nargs=-1, required=True, type=PATH_TYPE, metavar="FILE...")
@click.option("--out", type=PATH_TYPE, metavar="FILE", help="Also write the table to this CSV file.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, MAX_TIMEOUT_SECONDS, min_open=True),
    default=DEFAULT_TIMEOUT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="The wall-clock time limit for each copy.",
)
@until_option
@click.option("--trust", is_flag=True, help="Grant the permissions that the exercise itself requires.")
@click.option("--trust-copies", is_flag=True, help="Also grant every permission that a copy requires.")
def grade_copies(
    exercise: str,
    files: tuple[Path, ...],
    out: Path | None,
    timeout: float,
    until: str | None,
    trust: bool,
    trust_copies: bool,
) -> None:
    """Grade students' copies of an exercise.

    Each FILE is run with the inputs and checks of EXERCISE, and gets one row of a CSV table.

    \b
    Example:
      cogwire grade exercise_1_wiring submissions/*.toml --out grades.csv
    """
    from cogwire.api.grading import Grader
    from cogwire.circuit import file_access
    from cogwire.io.atomic_write import write_atomically
    from cogwire.runtime.interface.clock import parse_time_ms

    grader = Grader(exercise, timeout, parse_time_ms(until), trust or trust_copies, trust_copies)
    original = grader.open_exercise()
    handle_stop_signals(signal.default_int_handler)  # so that the copy's process is ended
    with ExitStack() as stack:
        if out:
            file_access.check_output(out, original.plan)
            file_access.FileClaims(None, files).claim_output(out)
            stack.enter_context(file_access.reserve_output(out))
        lines = [_print_row("file", "result", "checks_passed", "check_count", *original.checks, "details")]
        all_passed = True
        for file in files:
            grade = grader.grade_copy(file)
            all_passed &= grade.result == "pass"
            marks = [int(grade.checks.get(name, False)) for name in original.checks]
            lines.append(_print_row(file, grade.result, sum(marks), len(marks), *marks, grade.details))
        if out:
            with write_atomically(out) as table_file:
                table_file.write("".join(lines).encode("utf-8-sig", "replace"))
    sys.exit(0 if all_passed else FAILURE_STATUS)


def _print_row(*cells: object) -> str:
    """Print `cells` as a CSV line, and return the line."""
    from cogwire.io.text_files import escape_formula

    def format_cell(cell: object) -> str:
        return escape_formula(escape_controls(str(cell).replace("\n", " | ")[:MAX_CELL_LENGTH]))

    # Quoting keeps a cell intact in a spreadsheet that splits at semicolons.
    writer = csv.writer(line := StringIO(), lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(cell if isinstance(cell, int) else format_cell(cell) for cell in cells)
    print(line.getvalue(), end="", flush=True)
    return line.getvalue()
