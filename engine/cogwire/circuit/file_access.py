"""Checks that a circuit's input files exist, and that its output files overwrite none of its other files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from cogwire.errors import InputError
from cogwire.io.file_lock import lock_output
from cogwire.io.write_access import check_replaceable, check_writable_directory
from cogwire.runtime.scheduler.execution_plan import Plan

MIN_NAME_SIMILARITY = 0.7  # for "did you mean"; a lower ratio suggests more, and less related, files


def check_path(path: Path, access: str) -> None:
    """Raise `InputError` unless `path` suits `access`, the mode of a `File` parameter."""
    try:
        if access == "write":
            if path.is_dir() or not path.resolve().parent.is_dir():
                raise InputError(f"cannot write {path}; name a file in a directory that exists")
        elif not (path.is_dir() if access == "folder" else path.is_file()):
            raise InputError(_describe_missing(path, "directory" if access == "folder" else "file"))
    except OSError as error:
        raise InputError(f"cannot access {path} ({error.strerror}); check the path") from None


def _describe_missing(path: Path, kind: str) -> str:
    if path.exists():
        return f"{path} is not a {kind}; name one"
    siblings = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
    nearest = get_close_matches(path.name, siblings, n=1, cutoff=MIN_NAME_SIMILARITY)
    hint = f"did you mean {nearest[0]!r}?" if nearest else "paths are relative to the circuit's directory"
    return f"there is no {kind} {path}; {hint}"


class FileClaims:
    """How a circuit uses each file, by file identity, so that links and other spellings match."""

    def __init__(self, circuit_file: Path | None, input_paths: Iterable[Path]) -> None:
        self._uses = {_get_identity(path): "reads" for path in input_paths}
        if circuit_file:
            self._uses[_get_identity(circuit_file)] = "is stored in"

    def claim_output(self, path: Path) -> None:
        """Raise `InputError` if `path`, or a directory that contains it, is in use."""
        for candidate in (path, *path.resolve().parents):
            if use := self._uses.get(_get_identity(candidate)):
                raise InputError(f"the circuit {use} {candidate}; write to another file")
        self._uses[_get_identity(path)] = "already writes"


def check_output(path: Path, plan: Plan) -> None:
    """Check a file that is written in addition to the outputs of `plan`, such as learned state."""
    claims = FileClaims(plan.path, [*plan.input_files, *plan.code_files])
    check_path(path, "write")
    for output in (*plan.output_files, path):
        claims.claim_output(output)


@contextmanager
def reserve_output(path: Path) -> Iterator[None]:
    """Check that the file `path` can be written, and lock it."""
    check_path(path, "write")
    check_replaceable(path)
    with lock_output(path):
        yield


@contextmanager
def reserve_directory(directory: Path) -> Iterator[None]:
    """Check that `directory` can be written or, if it is missing, created; and lock it."""
    ancestors = (directory, *directory.absolute().parents)
    check_writable_directory(next(filter(os.path.exists, ancestors)), directory)
    with lock_output(directory):
        yield


def _get_identity(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
