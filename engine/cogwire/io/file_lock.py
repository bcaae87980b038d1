"""Exclusive locks on output paths, so that two runs never write one file."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cogwire.errors import InputError


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold the lock on a file or directory, which need not exist. Raise `InputError` if it is held.

    The operating system releases the lock when its process dies. The lock file is in the temporary
    directory, because `path` may be replaced by a rename, and its directory is the user's.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):  # a device or a pipe can be shared
        yield
        return
    from filelock import FileLock, Timeout

    user_id = os.getuid() if hasattr(os, "getuid") else 0  # on Windows, each user has a temporary directory
    digest = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()[:32]
    try:
        lock = FileLock(Path(tempfile.gettempdir(), f"cogwire-{user_id}-{digest}.lock"), thread_local=False)
        acquired_lock = lock.acquire(timeout=0)
    except Timeout:
        message = "another run is writing to this path; stop that run, or choose another path"
        raise InputError(message, file=path) from None
    except OSError as error:
        message = f"cannot lock the path ({error}); set TMPDIR to a writable directory"
        raise InputError(message, file=path) from error
    with acquired_lock:
        yield
