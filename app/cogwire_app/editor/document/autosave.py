"""Crash-recovery files. An editor locks each of its own, so an unlocked file was left by a crash."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from cogwire.circuit import Circuit, loads, toml_writer
from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.runtime import Need, Registry
from cogwire.runtime.interface.permissions import get_user_directory
from cogwire_app.editor.document.document import Document

AUTOSAVE_DELAY_MS = 300  # batches a burst of edits into one write


class RecoveryFile:
    def __init__(self, file: Path | None = None) -> None:
        self.file = file or get_user_directory() / "recovery" / f"{os.urandom(8).hex()}.json"
        self.lock = QLockFile(str(self.file.with_suffix(".lock")))
        self.lock.setStaleLockTime(0)  # the lock is stale only once its process has exited

    def write_circuit(self, circuit: Circuit, metadata: dict[str, object]) -> None:
        record = {"path": str(circuit.path or ""), "text": toml_writer.dumps(circuit), **metadata}
        self.file.parent.mkdir(parents=True, exist_ok=True)
        if not self.lock.isLocked():
            self.lock.tryLock(0)
        with write_atomically(self.file) as file:
            file.write(json.dumps(record).encode())

    def read_document(self, registry: Registry) -> Document:
        """Return the last saved circuit, with the recovered edits as one undo step."""
        record = json.loads(self.file.read_bytes())
        path = Path(record["path"]) if record["path"] else None
        saved_circuit = loads(record["on_disk"], path) if record["on_disk"] else Circuit(path=path)
        document = Document(saved_circuit, registry)
        document.grant_consent(Need(*need) for need in record["consent"])
        document.apply_edit("Recover", loads(record["text"], path))
        if (backup_path := self.file.parent / record.get("state", "")).is_file():
            document.backup_path, document.has_unsaved_state = backup_path, True
        return document

    def delete_file(self) -> None:
        self.file.unlink(missing_ok=True)
        self.lock.unlock()


def find_orphaned_documents(registry: Registry) -> Iterator[tuple[Document, RecoveryFile]]:
    """Yield the documents of crashed editors. A file stays until its document is saved or discarded."""
    for file in sorted((get_user_directory() / "recovery").glob("*.json")):
        recovery = RecoveryFile(file)
        if recovery.lock.tryLock(0):
            with suppress(OSError, ValueError, KeyError, TypeError):
                yield recovery.read_document(registry), recovery


class AutosaveWriter(QObject):
    """Updates a document's recovery file in a thread, since serializing a large circuit is slow."""

    failed = Signal(str)

    def __init__(self, document: Document, recovery: RecoveryFile | None, parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._recovery_file = document, recovery or RecoveryFile()
        self._executor = ThreadPoolExecutor(1)
        self._latest: Circuit | None = None
        self._timer = QTimer(self, singleShot=True, interval=AUTOSAVE_DELAY_MS)
        self._timer.timeout.connect(self._submit_save)
        document.changed.connect(self._schedule_save)
        document.unsaved_state_changed.connect(self._schedule_save)
        document.undo_stack.cleanChanged.connect(self._schedule_save)

    def _schedule_save(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _submit_save(self) -> None:
        document = self._document
        self._latest = document.circuit
        if not document.is_modified:
            self._executor.submit(self._recovery_file.delete_file)
            return
        metadata: dict[str, object] = {
            "on_disk": document.disk_text,
            "consent": [[need.action, need.resource] for need in document.consent.granted],
            "state": document.backup_path.name if document.has_unsaved_state else "",
        }
        self._executor.submit(self._write_if_current, document.circuit, metadata)

    def _write_if_current(self, circuit: Circuit, metadata: dict[str, object]) -> None:
        try:
            if circuit is self._latest:
                self._recovery_file.write_circuit(circuit, metadata)
        except (InputError, OSError) as error:
            self.failed.emit(f"Cannot write the recovery file, so save often. {error}")

    def shut_down(self) -> None:
        self._timer.timeout.disconnect()
        self._executor.shutdown(cancel_futures=True)
        with suppress(OSError):
            self._recovery_file.delete_file()
