"""Exports views, and saves and loads the learned state, with file dialogs."""

from collections.abc import Callable
from pathlib import Path

from cogwire.errors import InputError
from cogwire.runtime import Bars, Cloud, Table
from cogwire_app.editor.common.dialogs import choose_file
from cogwire_app.editor.debugger.worker_client import WorkerClient
from cogwire_app.editor.docking.view_panel import ViewPanel
from cogwire_app.editor.views.base import ViewWidget
from cogwire_app.editor.views.export import create_file_stem, save_view
from cogwire_app.editor.views.view_factory import Declaration, create_view
from cogwire_app.worker.protocol import FetchCommand, Phase, StateCommand, Update


class RunExporter:
    def __init__(self, client: WorkerClient, panel: ViewPanel, notify: Callable[[str, bool], None]) -> None:
        self._document, self._client, self._panel, self._post_message = client.document, client, panel, notify
        self._pending_exports: dict[int, tuple[Path, Declaration]] = {}  # waiting for the worker's rows
        client.updated.connect(self._save_fetched_views)
        panel.export_requested.connect(self._export_view)

    def _choose_path(self, title: str, name: str, save: bool = True) -> Path | None:
        file, plan = self._document.file, self._document.built.partial
        path = choose_file(self._panel, title, (file.parent if file else Path.home()) / name, save)
        used_paths = [used.resolve() for used in (*plan.input_files, *plan.output_files, plan.path) if used]
        if save and path and path.resolve() in used_paths:
            self._post_message(f"{path}: the circuit uses this file; choose another name", True)
            return None
        return path

    def _export_view(self, view_id: int, suffix: str) -> None:
        dock = self._panel.docks[view_id]
        if not (path := self._choose_path("Export view", create_file_stem(dock.block, dock.title) + suffix)):
            return
        has_row_limit = isinstance(dock.view.data, Table | Bars | Cloud)
        if path.suffix.lower() == ".csv" and has_row_limit and self._client.worker:
            self._pending_exports[view_id] = path, dock.declaration
            self._client.send_command(FetchCommand(view_id))
        else:
            self._save_view(dock.view, path)

    def _save_fetched_views(self, update: Update) -> None:
        for view_id, data in update.fetched_views.items():
            if isinstance(data, str):
                self._post_message(data, True)
            elif view_id in self._pending_exports:
                path, declaration = self._pending_exports.pop(view_id)
                view = create_view(declaration)
                view.data = data
                self._save_view(view, path)

    def _save_view(self, view: ViewWidget, path: Path) -> None:
        warning = view.get_export_warning() if path.suffix.lower() == ".csv" else ""
        try:
            save_view(view, path)
        except InputError as error:
            self._post_message(str(error), True)
        else:
            self._post_message(f"Saved {path}, but {warning}" if warning else f"Saved {path}", bool(warning))

    def save_state(self) -> None:
        if path := self._choose_path("Save learned state", f"{self._document.name}.state"):
            self._client.send_command(StateCommand(path, save=True))

    def load_state(self) -> None:
        """Load into the current run if it can resume, and otherwise into a new, paused run."""
        if path := self._choose_path("Load learned state", f"{self._document.name}.state", save=False):
            if not self._client.is_resumable:
                if not self._document.ask_consent(self._panel):
                    return
                self._document.set_unsaved_state(False)
                self._client.start_run(Phase.PAUSED)
            self._client.send_command(StateCommand(path, save=False))
