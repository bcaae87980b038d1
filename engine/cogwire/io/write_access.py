"""Checks that an output can be written, made before the work whose result it will hold."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from cogwire.errors import InputError


def check_writable_directory(directory: Path, output: Path) -> None:
    """Create a file in `directory`, since permission bits do not show read-only mounts or ACLs."""
    try:
        TemporaryFile(dir=directory).close()
    except OSError as error:
        reason = f"cannot create a file in {directory} ({error.strerror}); choose a writable directory"
        raise InputError(reason, file=output) from error


def check_regular_writable(path: Path) -> None:
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise InputError("the path is read-only, or not a regular file; choose another path", file=path)


def check_replaceable(path: Path) -> None:
    """Raise `InputError` unless an atomic write to `path` is permitted."""
    check_regular_writable(path)
    check_writable_directory(path.resolve().parent, path)
