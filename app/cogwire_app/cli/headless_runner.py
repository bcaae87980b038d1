"""A run at the command line: its output, its progress bar, and the files that it saves."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cogwire.circuit import file_access
from cogwire.errors import escape_controls
from cogwire.runtime import Notice, Player, Record, Run, Verdict, describe
from cogwire.runtime.scheduler.execution_plan import Plan
from cogwire_app.cli.common import FAILURE_STATUS, print_message
from cogwire_app.cli.interruption import GracefulStop, get_partial_path, redirect_to_null, reserve_save_path

PROGRESS_DELAY_SECONDS = 0.5  # a shorter run shows no progress bar, and does not import rich
UPDATE_INTERVAL_SECONDS = 0.1  # trades the latency of output against the cost of flushing it


class RunOptions(NamedTuple):
    until: float
    seed: int | None
    realtime: bool
    as_json: bool
    plots: Path | None
    load_state: Path | None
    save_state: Path | None
    why: str | None


def run_plan(plan: Plan, options: RunOptions) -> dict[str, Verdict]:
    output = _OutputBuffer(_format_json_line if options.as_json else _format_text_line)
    with ExitStack() as stack:
        stack.callback(output.close)
        if options.save_state:
            stack.enter_context(reserve_save_path(options.save_state))
            file_access.check_output(options.save_state, plan)
            file_access.check_output(get_partial_path(options.save_state), plan)
        if options.plots:
            stack.enter_context(file_access.reserve_directory(options.plots))
        if options.load_state:  # it replaces the circuit's own state file
            plan = replace(plan, load_initial_state=None)
        create_run = partial(Run, on_record=output.add_record, on_notice=_print_notice, on_wait=output.flush)
        run = stack.enter_context(create_run(plan, options.seed, realtime=options.realtime))
        if options.load_state:
            from cogwire.runtime.replay.snapshots import load_learned_state

            load_learned_state(run, options.load_state)
        query = None
        if options.why:
            from cogwire_app.cli.why_option import ProvenanceQuery

            query = ProvenanceQuery(run, options.why)

        def on_update() -> None:
            output.flush()
            if query:
                query.history.record_progress()

        _run_and_save(Player(run, 1.0 if options.realtime else None, options.until), options, on_update)
        if query:
            output.flush()
            print(query.format_causes(), file=sys.stderr if options.as_json else sys.stdout)
        return run.get_verdicts()


def _run_and_save(player: Player, options: RunOptions, on_update: Callable[[], None]) -> None:
    with ExitStack() as stack:
        if options.plots:
            from cogwire_app.cli.qt_startup import start_qt

            start_qt(needs_display=False)
            from cogwire_app.editor.views.export import export_views

            stack.enter_context(export_views(player.run, options.plots))
        if options.save_state:
            stack.enter_context(_save_state_on_exit(player, options.save_state))
        try:
            _play_with_progress(player, on_update)
        except KeyboardInterrupt:
            _report_stop(player.run, f"stopped at {player.run.now:,} ms")
            raise
        player.run.finish()


@contextmanager
def _save_state_on_exit(player: Player, path: Path) -> Iterator[None]:
    from cogwire.runtime.replay.snapshots import list_memories, save_learned_state

    run, flush_output = player.run, player.run.on_wait

    def end_after_time_step() -> None:
        player.until = run.now

    def halt_if_requested() -> None:
        flush_output()
        run.halted |= stop.requested  # releases a block that waits for input

    if not list_memories(run.stores):
        print_message("warning: the circuit has no memory, so the saved state is empty")
    with GracefulStop(end_after_time_step) as stop:
        run.on_wait = halt_if_requested
        yield
        if not stop.requested:
            save_learned_state(run, path)
            return
        save_learned_state(run, get_partial_path(path))
        _report_stop(run, f"the state learned up to {run.now:,} ms is in {get_partial_path(path)}")
        flush_output()
        sys.exit(FAILURE_STATUS)


def _report_stop(run: Run, message: str) -> None:
    print_message(message)
    for path in run.output_files.list_changed():
        print_message(f"{path} is incomplete: it contains the output up to that time")


def _play_with_progress(player: Player, on_update: Callable[[], None]) -> None:
    if not player.play(PROGRESS_DELAY_SECONDS):
        return
    if not sys.stderr.isatty() or player.run.is_listening:  # a bar would overwrite what is being typed
        while player.play(UPDATE_INTERVAL_SECONDS):
            on_update()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=None)
        while player.play(UPDATE_INTERVAL_SECONDS):
            on_update()
            fraction, label = player.progress, f"{player.time / 1000:,.1f} s of virtual time"
            bar.update(task, description=label, completed=fraction, total=None if fraction is None else 1)


class _OutputBuffer:
    """Writes lines to standard output in batches, and whenever the run waits."""

    def __init__(self, format_line: Callable[[Record], str]) -> None:
        self._format_line, self._lines = format_line, list[str]()

    def add_record(self, record: Record) -> None:
        self._lines.append(self._format_line(record))

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if lines:
            print("\n".join(lines), flush=True)

    def close(self) -> None:
        try:
            self.flush()
        except BrokenPipeError:  # it must not hide the run's exit status
            redirect_to_null(sys.stdout)


def _format_text_line(record: Record) -> str:
    text = record.text or f"{record.id}  {describe(record.value)}".rstrip()
    return escape_controls(f"{record.t:>8} ms  {record.block}  {text}")


def _format_json_line(record: Record) -> str:
    t, block, id, value, _ = record
    text = repr(value) if type(value) is float and math.isfinite(value) else json.dumps(_to_json_data(value))
    return f'{{"t": {t}, "block": {json.dumps(block)}, "id": {json.dumps(id)}, "value": {text}}}'


def _to_json_data(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _to_json_data(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no infinity


def _print_notice(notice: Notice) -> None:
    print_message(f"{notice.block}, at {notice.t:,} ms: {notice.text}")
