"""The actions that need the user's consent, and the stored record of that consent."""

import hashlib
import os
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cogwire.io.text_files import is_visible_under

MAX_APPEND_SECONDS = 2  # from the record of an append to its end; also the coarsest file time, that of FAT

_ACTION_DESCRIPTIONS = {
    "read": "read",
    "write": "write",
    "python": "run this Python code:",
    "program": "run the program",
    "socket": "use the network address",
    "device": "use the device",
}


@dataclass(frozen=True)
class Need:
    action: Literal["read", "write", "python", "program", "socket", "device"]
    resource: str

    def __str__(self) -> str:
        return f"{_ACTION_DESCRIPTIONS[self.action]} {self.resource}"


class FullConsent:
    """Grants every permission."""

    def __contains__(self, need: object) -> bool:
        return True


def get_user_directory() -> Path:
    """Return the directory of this user's settings and consent. COGWIRE_HOME overrides it."""
    from platformdirs import user_config_path

    return Path(os.environ.get("COGWIRE_HOME") or user_config_path("cogwire", appauthor=False))


def get_path_consent(path: Path) -> set[Need]:
    """Return the permissions that a user grants by providing `path`."""
    return {Need("read", str(path.resolve())), Need("write", str(path.resolve()))}


def _get_record_path(kind: Literal["consent", "written"], circuit: Path | None, *subject: str) -> Path:
    # One file per record lets any number of runs and editors write concurrently.
    name = hashlib.sha256(repr((str(circuit and circuit.resolve()), subject)).encode()).hexdigest()
    return get_user_directory() / kind / name


def _write_record(record_path: Path, text: str) -> None:
    record_path.parent.mkdir(parents=True, exist_ok=True)
    record_path.write_text(text, encoding="utf-8")


class ConsentStore:
    """The permissions that this user has granted to one circuit. An unsaved circuit's are not persisted."""

    def __init__(self, circuit: Path | None, granted: Iterable[Need] = ()) -> None:
        self._circuit = circuit
        self.granted = set(granted)

    def __contains__(self, need: object) -> bool:
        if need in self.granted or self._circuit is None or not isinstance(need, Need):
            return need in self.granted
        return _get_record_path("consent", self._circuit, need.action, need.resource).exists()

    def add(self, needs: Iterable[Need]) -> None:
        for need in needs:
            self.granted.add(need)
            if self._circuit:
                record_path = _get_record_path("consent", self._circuit, need.action, need.resource)
                _write_record(record_path, f"{self._circuit}: {need}")


def read_file_signature(path: Path) -> str:
    """Return a string that changes whenever the file is written, or "" if it does not exist."""
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}" if path.exists() else ""


def record_written(circuit: Path | None, path: Path) -> None:
    """Permit `circuit` to overwrite `path` later, provided that the file is unchanged by then."""
    _write_record(_get_record_path("written", circuit, str(path)), read_file_signature(path))


class AppendRecord:
    """Like `record_written`, but written before each append, since a killed process cannot write after it."""

    def __init__(self, circuit: Path, path: Path) -> None:
        record_path = _get_record_path("written", circuit, str(path))
        record_path.parent.mkdir(parents=True, exist_ok=True)
        self._inode = path.stat().st_ino
        self._file = record_path.open("wb", buffering=0)

    def write_sizes(self, start_size: int, end_size: int) -> None:
        self._file.seek(0)
        self._file.write(b"append %d %20d %20d" % (self._inode, start_size, end_size))

    def close(self) -> None:
        self._file.close()


def _is_own_output(circuit: Path, path: Path) -> bool:
    """Return whether `circuit` was the last to write `path`."""
    record_path = _get_record_path("written", circuit, str(path))
    if not record_path.exists():
        return False
    record, status = record_path.read_text(encoding="utf-8"), path.stat()
    match record.split():
        case ["append", inode, start_size, end_size] if inode == str(status.st_ino):
            is_being_written = record_path.read_text(encoding="utf-8") != record
            return is_being_written or (
                int(start_size) <= status.st_size <= int(end_size)
                and status.st_mtime <= record_path.stat().st_mtime + MAX_APPEND_SECONDS
            )
    return record == read_file_signature(path)


def is_allowed(need: Need, circuit: Path | None, consent: Container[Need]) -> bool:
    """Return whether `need` is in `consent`, or is a read or a non-destructive write beside `circuit`.

    Hidden files always need consent: in the home directory, they are keys and start-up scripts.
    """
    if need.action in ("read", "write") and circuit:
        path = Path(need.resource)
        is_inside = is_visible_under(path, circuit.parent.resolve())
        if is_inside and (need.action == "read" or not path.exists() or _is_own_output(circuit, path)):
            return True
    return need in consent
