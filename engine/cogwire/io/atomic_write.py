"""Atomic file replacement: write a temporary file, fsync it, and rename it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cogwire.errors import InputError
from cogwire.io.write_access import check_regular_writable

# Windows denies a rename while a virus scanner, an indexer or a spreadsheet has the target open.
RETRY_DELAYS_SECONDS = (0.01, 0.05, 0.1, 0.3, 0.5, 1.0)


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` only when it is complete and on disk."""
    target = Path(os.path.realpath(path))
    temporary_path = target.parent / f".{target.name[:40]}.{os.urandom(4).hex()}.tmp"
    try:
        check_regular_writable(path)
        with temporary_path.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        _replace_with_retries(temporary_path, target)
    except OSError as error:
        message = f"cannot write the file ({error.strerror}); choose another path, or free disk space"
        raise InputError(message, file=path) from error
    finally:
        with suppress(OSError):  # it has been renamed, or could not be created
            temporary_path.unlink()


def _replace_with_retries(source: Path, target: Path) -> None:
    for delay_seconds in (*RETRY_DELAYS_SECONDS, None):
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if delay_seconds is None:
                hint = "close any program that has it open, or choose another name"
                raise InputError(f"the rename failed ({error.strerror}); {hint}", file=target) from error
            time.sleep(delay_seconds)
