"""`cogwire nars`, and its standard input."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

import click

from cogwire.errors import InputError, escape_controls
from cogwire_app.cli import interruption

if TYPE_CHECKING:
    from cogwire.nars import Reasoner
    from cogwire.nars.shell.interpreter import Shell

PATH_TYPE = click.Path(path_type=Path, readable=False, allow_dash=True)
MAX_HISTORY_LINES = 1000


@click.command()
@click.argument("files", nargs=-1, type=PATH_TYPE, metavar="[FILE]...")
@click.option("--check", is_flag=True, help="Evaluate each file's expectation lines in a new reasoner.")
@click.option("--seed", type=int, default=0, metavar="N", help="The random seed.")
@click.option("--load", type=PATH_TYPE, metavar="FILE", help="Load a saved memory, or a circuit's state.")
@click.option("--save", type=PATH_TYPE, metavar="FILE", help="Save the memory at the end.")
def nars(files: tuple[Path, ...], check: bool, seed: int, load: Path | None, save: Path | None) -> None:
    """Reason in Narsese, from files or standard input.

    Both the OpenNARS and the ONA dialect are accepted, and the output has the format of ONA's shell.
    Type *help for the commands.
    """
    if check:
        from cogwire.nars.shell.expectation_checker import check_files

        if not files or load or save:
            raise InputError("--check takes .nal files or directories, and neither --load nor --save")
        sys.exit(0 if check_files(files, seed, sys.stdout) else 1)

    from cogwire.nars import Reasoner
    from cogwire.nars.shell.interpreter import Shell

    input_paths = {file.resolve() for file in files}
    if save and {save.resolve(), interruption.get_partial_path(save.resolve())} & input_paths:
        raise InputError("--save would overwrite this input; choose another name", file=save)
    shell = Shell(Reasoner(seed=seed), sys.stdout, sys.stderr, _load_memory)
    if load:
        _load_memory(shell.reasoner, load)
    if save:
        _run_and_save(shell, files, save)
    else:
        _run_inputs(shell, files)
    if shell.error_count and (files or not sys.stdin.isatty()):
        sys.exit(2)


def _load_memory(reasoner: "Reasoner", file: Path) -> None:
    """Load a reasoner's own `file`, or the one reasoner in a circuit's learned state."""
    from cogwire.io.archive import Archive
    from cogwire.nars import Sentence, serialization
    from cogwire.runtime.replay.snapshots import LEARNED_STATE_KIND

    try:
        archive = Archive.load(file, LEARNED_STATE_KIND)
    except InputError:
        reasoner.load(file)
        return
    with serialization.reject_corrupt_state(file):
        states = [state for tag, state in archive.to_state([Sentence]).values() if tag == reasoner.TYPE_TAG]
        if len(states) != 1:
            raise InputError(f"it holds {len(states)} reasoners; load the state of a circuit that has one")
        reasoner.restore_state(states[0])


def _run_inputs(shell: "Shell", files: tuple[Path, ...]) -> None:
    from cogwire.io.text_files import MAX_LINE_LENGTH, read_lines

    for file in files or [Path("-")]:
        if shell.is_finished:
            break
        # ONA's wrapper starts its reasoner as `NAR shell`.
        if str(file) != "-" and (str(file) != "shell" or file.exists()):
            shell.run_lines(read_lines(file), file)
        elif sys.stdin.isatty():
            print("Cogwire NARS. Type Narsese, *help or quit.", file=sys.stderr)
            shell.set_volume("0")
            with _persist_history():
                shell.run_lines(_read_typed_lines())
        else:
            shell.run_lines(_read_piped_lines(MAX_LINE_LENGTH))


def _run_and_save(shell: "Shell", files: tuple[Path, ...], path: Path) -> None:
    def end_input() -> None:
        shell.is_finished = True
        interruption.redirect_to_null(sys.stdin)  # ends a read that is blocked

    def handle_signal(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and frame and frame.f_code is _read_typed_lines.__code__:
            raise KeyboardInterrupt  # at the prompt, Ctrl-C only clears the line
        stop.handle_signal(number, frame)

    with interruption.reserve_save_path(path), interruption.GracefulStop(end_input) as stop:
        interruption.handle_stop_signals(handle_signal)
        shell.output, shell.error_output = sys.stdout, sys.stderr  # which `stop` has wrapped
        _run_inputs(shell, files)
        if not stop.requested:
            shell.reasoner.save(path)
            return
        shell.reasoner.save(partial_path := interruption.get_partial_path(path))
        print(escape_controls(f"stopped; the memory so far is in {partial_path}"), file=sys.stderr)
        sys.stdout.flush()
        sys.exit(1)


def _read_piped_lines(max_length: int) -> Iterator[str]:
    """Yield the lines of standard input. Output is flushed after each, so that a program can wait for it."""
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # type: ignore[union-attr]
    while line := sys.stdin.readline(max_length):
        yield line
        sys.stdout.flush()
        while line and not line.endswith("\n"):  # skip the rest of a line that was rejected for its length
            line = sys.stdin.readline(max_length)


def _read_typed_lines() -> Iterator[str]:
    while True:
        try:
            yield input("nars> ")
        except KeyboardInterrupt:
            print()
        except EOFError:
            return


@contextmanager
def _persist_history() -> Iterator[None]:
    """Load and save the history of typed lines. Windows consoles have their own, and no readline."""
    if sys.platform == "win32":
        yield
        return
    import readline

    from cogwire.runtime.interface.permissions import get_user_directory

    file = get_user_directory() / "narsese_history"
    readline.set_history_length(MAX_HISTORY_LINES)
    with suppress(OSError):
        readline.read_history_file(file)
    try:
        yield
    finally:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            readline.write_history_file(file)
