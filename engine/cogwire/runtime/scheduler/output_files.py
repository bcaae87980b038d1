"""The files that a run's blocks write: their locks, and the record that lets the circuit overwrite them."""

from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from cogwire.io.file_lock import lock_output
from cogwire.io.write_access import check_writable_directory
from cogwire.runtime.interface.permissions import AppendRecord, read_file_signature, record_written


class OutputFiles:
    def __init__(self) -> None:
        self._circuit: Path | None = None
        self._locks: dict[Path, ExitStack] = {}
        self._initial_signatures: dict[Path, str] = {}
        self._append_records: dict[Path, AppendRecord] = {}

    def claim_paths(self, circuit: Path | None, paths: Collection[Path]) -> None:
        """Lock exactly `paths`. If one is unavailable, raise `InputError` and change nothing."""
        new_locks = {path: ExitStack() for path in paths if path not in self._locks}
        with ExitStack() as rollback:
            for path, lock in new_locks.items():
                if not path.exists():
                    check_writable_directory(path.parent, path)
                rollback.enter_context(lock).enter_context(lock_output(path))
            rollback.pop_all()
        if circuit != self._circuit:
            self._circuit = circuit
            while self._append_records:
                self._append_records.popitem()[1].close()
        for path in self._locks.keys() - paths:
            self._release_path(path)
        self._locks |= new_locks
        self._initial_signatures |= {path: read_file_signature(path) for path in new_locks}

    def announce_append(self, path: Path, start_size: int, end_size: int) -> None:
        if path in self._locks and self._circuit:
            with suppress(OSError):  # without the record, the next run only has to ask for consent
                if path not in self._append_records:
                    self._append_records[path] = AppendRecord(self._circuit, path)
                self._append_records[path].write_sizes(start_size, end_size)

    def list_changed(self) -> list[Path]:
        return [path for path in self._locks if read_file_signature(path) != self._initial_signatures[path]]

    def close(self) -> None:
        self.claim_paths(self._circuit, ())

    def _release_path(self, path: Path) -> None:
        with self._locks.pop(path), suppress(OSError):
            if record := self._append_records.pop(path, None):
                record.close()
            if read_file_signature(path) != self._initial_signatures.pop(path):
                record_written(self._circuit, path)
