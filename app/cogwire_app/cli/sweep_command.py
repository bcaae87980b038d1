"""`cogwire sweep`."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import click

from cogwire.errors import InputError
from cogwire_app.cli import common
from cogwire_app.cli.common import FAILURE_STATUS, PATH_TYPE, print_message

if TYPE_CHECKING:
    from cogwire.sweep import Sweep

_COUNT_TYPE = click.IntRange(1, 1_000_000)
_JOB_COUNT_TYPE = click.IntRange(1, 1024)
INTERRUPTED_STATUS = 130  # the shell's convention for SIGINT
PROGRESS_INTERVAL_SECONDS = 2  # without a terminal; keeps a log short


@click.command("sweep")
@common.circuit_argument("circuit")
@click.option(
    "--vary",
    multiple=True,
    metavar="BLOCK.PARAM=A,B,C",
    help="The values to test; also LOW..HIGH:STEP, or LOW..HIGH for a search. Repeatable.",
)
@click.option("--seeds", type=_COUNT_TYPE, default=1, metavar="N", help="Run each setting with N seeds.")
@click.option("--jobs", type=_JOB_COUNT_TYPE, metavar="N", help="Use N local processes (one per usable CPU).")
@click.option("--cluster", metavar="ADDRESS", help="Use this Dask scheduler instead of local processes.")
@click.option("--out", type=PATH_TYPE, metavar="FILE.csv", help="Save to, and resume from, this file.")
@click.option("--maximize", metavar="SCORE", help="Search for the setting with the highest mean SCORE.")
@click.option("--minimize", metavar="SCORE", help="Search for the setting with the lowest mean SCORE.")
@click.option("--trials", type=_COUNT_TYPE, default=40, metavar="N", help="Test N settings in a search (40).")
@common.set_option
@common.until_option
@common.trust_option
def run_sweep(
    circuit: str,
    vary: tuple[str, ...],
    seeds: int,
    jobs: int | None,
    cluster: str | None,
    out: Path | None,
    maximize: str | None,
    minimize: str | None,
    trials: int,
    assignments: tuple[str, ...],
    until: str | None,
    trust: bool,
) -> None:
    """Run a circuit over parameter values and seeds.

    Each run produces a CSV row with its seed, its varied parameters and its scores.

    \b
    Example:
      cogwire sweep classify_table --vary memory.novelty=0.5,0.7,0.9 --seeds 5 --out results.csv
    """
    from cogwire.circuit.opening import LoadedCircuit
    from cogwire.runtime.interface.clock import parse_time_ms
    from cogwire.sweep import Axis, ClusterExecutor, ProcessExecutor, Sweep
    from cogwire.sweep.optuna_search import run_search

    if maximize and minimize:
        raise InputError(f"got both --maximize {maximize} and --minimize {minimize}; remove one")
    score_name = maximize or minimize
    loaded = LoadedCircuit.from_name(circuit, trust)
    loaded = loaded.override_settings(dict(map(common.parse_assignment, assignments)))
    sweep = Sweep(loaded, [Axis.parse(text) for text in vary], seeds, parse_time_ms(until), out)
    sweep.on_warning = _print_warning
    if cluster and "--debug" not in sys.argv:
        import logging

        logging.disable(logging.ERROR)  # Dask logs a traceback for each connection that it loses
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(sweep):
            grid = [] if score_name else sweep.build_grid()
            executor = ClusterExecutor(cluster, _print_warning) if cluster else ProcessExecutor(jobs)
            with closing(executor), _show_progress(sweep, seeds * (len(grid) or trials)):
                if score_name:
                    run_search(sweep, executor, score_name, bool(maximize), trials)
                else:
                    sweep.run_settings(grid, executor)
    except KeyboardInterrupt:
        print_message("interrupted; the same command resumes the sweep" if out else "interrupted")
        sys.exit(INTERRUPTED_STATUS)
    finally:
        if not out and sweep.table.finished_rows:
            print(sweep.table.format_csv(), end="")
    _report_results(sweep, score_name, bool(maximize))


def _print_warning(message: str) -> None:
    print_message(f"warning: {message}")


@contextmanager
def _show_progress(sweep: "Sweep", run_count: int) -> Iterator[None]:
    """Show a progress bar on a terminal, and periodic lines otherwise."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    is_terminal, next_line_time = sys.stderr.isatty(), 0.0
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not is_terminal) as bar:
        task = bar.add_task("Runs", total=run_count)

        def update_progress() -> None:
            nonlocal next_line_time
            finished_count = sum(bool(sweep.table.rows.get(key)) for key in sweep.requested_keys)
            bar.update(task, completed=finished_count)
            if not is_terminal and monotonic() >= next_line_time:
                next_line_time = monotonic() + PROGRESS_INTERVAL_SECONDS
                print_message(f"{finished_count:,} of {run_count:,} runs")

        sweep.on_progress = update_progress
        yield


def _report_results(sweep: "Sweep", score_name: str | None, maximize: bool) -> None:
    table, keys = sweep.table, sweep.requested_keys
    errors = [result.error for key, result in table.finished_rows.items() if key in keys and result.error]
    print_message(f"{len(keys):,} runs done")
    best = table.find_best_setting(score_name, maximize) if score_name else None
    if best:
        assignments = map("=".join, table.get_assignments(best.setting).items())
        options = " ".join(f"--set {shlex.quote(assignment)}" for assignment in assignments)
        statistics = f"{best.mean:.6g} ± {best.standard_deviation:.3g}"
        print_message(f"best: {score_name} {statistics} with {options}")
    if errors:
        print_message(f"{len(errors):,} failed, the first with: {errors[0]}")
        sys.exit(FAILURE_STATUS)
    if score_name and not best:
        print_message(f"no setting has a finite {score_name} for every seed; try other values")
        sys.exit(FAILURE_STATUS)
    if not table.score_names:
        _print_warning("the runs reported no scores; link a score block")
