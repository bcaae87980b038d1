"""Connects a document's worker client, view panel, toolbar and run actions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction

from cogwire.circuit import transcripts
from cogwire.runtime import Lines, Tree, View
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry, replace_name_prefix
from cogwire_app.editor.common import dialogs, theme
from cogwire_app.editor.common.widgets import create_action, em, set_action_text
from cogwire_app.editor.debugger.context_actions import ContextActions
from cogwire_app.editor.debugger.provenance_view import ProvenanceView
from cogwire_app.editor.debugger.run_export import RunExporter
from cogwire_app.editor.debugger.run_toolbar import RunToolbar
from cogwire_app.editor.debugger.transcript_panel import TranscriptPanel
from cogwire_app.editor.debugger.worker_client import WorkerClient
from cogwire_app.editor.docking.view_panel import ViewPanel
from cogwire_app.editor.document.document import Document
from cogwire_app.editor.document.link_resolver import map_subcircuit_senders, resolve_endpoint
from cogwire_app.worker import protocol
from cogwire_app.worker.protocol import ControlCommand, Endpoint, LogLine, Phase, Update

STATUS_PERIOD_MS = 100  # limits how often the canvas repaints
ENTRY_GAP_MS = 1000  # between a replayed transcript and new input, so that their events do not overlap


@dataclass(frozen=True)
class RunStatus:
    """What the canvas shows of the run. A link is identified by its source as drawn."""

    blocks: Mapping[str, protocol.BlockStatus] = field(default_factory=dict)
    port_rates: Mapping[Endpoint, float] = field(default_factory=dict)  # events per second
    current_block: str = ""  # the block that was just stepped, or that paused the run
    breakpoints: Mapping[Endpoint, str] = field(default_factory=dict)  # conditions; port "" means a block


class RunSession(QObject):
    status_changed = Signal()
    reveal_requested = Signal(str)
    message_posted = Signal(str)

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document, self.status, self.panel = document, RunStatus(), ViewPanel()
        self.client = client = WorkerClient(document, self)
        self.context = ContextActions(document, self.panel, self)
        self._exporter = RunExporter(client, self.panel, self._post_message)
        self._transcript = TranscriptPanel(document, self.panel, self)
        self._built, self._subcircuit_senders = document.built, map_subcircuit_senders(document.built)
        self._has_sent_input = self._is_discard_confirmed = False
        self._status_timer = QTimer(self, singleShot=True, interval=STATUS_PERIOD_MS)
        self._status_timer.timeout.connect(self.status_changed)
        self._create_actions()
        self.toolbar = bar = RunToolbar(
            [self.run_action, self.step_action, self.restart_action, self.stop_action]
        )
        bar.speed.currentIndexChanged.connect(lambda: client.update_settings(speed=bar.speed.currentData()))
        bar.timeline.seek_requested.connect(self._seek_to)
        client.run_started.connect(self.panel.clear_views)
        client.updated.connect(self._on_update)
        client.output_received.connect(self._log_output)
        self.context.breakpoints_changed.connect(self._on_breakpoints_changed)
        self.panel.subscriptions_changed.connect(self._send_subscriptions)
        self.panel.input_entered.connect(self.send_input)
        self.panel.why_requested.connect(self.explain_event)
        self.panel.reveal_requested.connect(self.reveal_requested)
        self.panel.header.banner.consent_requested.connect(lambda: document.ask_consent(self.panel))
        document.renamed.connect(self._on_block_renamed)
        document.changed.connect(self._on_document_changed)
        document.state_replaced.connect(self._on_state_replaced)
        self.panel.sync_docks(document.built)
        self._on_update(client.state)

    def _create_actions(self) -> None:
        create = partial(create_action, self)
        self.run_action = create("Run", "play", self.toggle_run, "F5")
        self.step_action = create("Run one time step", "step-forward", self._step_run, "F10")
        step_block = partial(self._step_run, ControlCommand.STEP_BLOCK)
        self.step_block_action = create("Run one block", "debug-step-into", step_block, "F11")
        self.restart_action = create("Restart", "replay", self._restart_run, "Ctrl+R")
        self.stop_action = create("Stop", "stop", self.client.stop_run, "Shift+F5")
        self.save_action = create("Save learned state…", "content-save-outline", self._exporter.save_state)
        self.load_action = create("Load learned state…", "folder-open-outline", self._exporter.load_state)
        self.clear_action = create("Remove all breakpoints", "", partial(self.context.set_breakpoints, {}))
        self.clear_action.setEnabled(False)
        self.profile_action = QAction(
            theme.create_icon("speedometer"), "Profile blocks", self, checkable=True
        )
        self.profile_action.toggled.connect(self._set_profiling)
        self.actions: list[QAction | None] = [
            *(self.run_action, self.restart_action, self.stop_action, None),
            *(self.step_action, self.step_block_action, None),
            create("Faster", "fast-forward-outline", lambda: self.toolbar.shift_speed(1), "Ctrl+]"),
            create("Slower", "rewind-outline", lambda: self.toolbar.shift_speed(-1), "Ctrl+["),
            *(None, self.profile_action, self.clear_action, None, self.save_action, self.load_action, None),
            create("Show the transcript", "script-text-outline", self._transcript.open_view),
            create("Clear the transcript", "", self._transcript.clear_entries),
            create("Discard the learned state", "", self._discard_state),
            None,
            create("Reset view layout", "view-dashboard-outline", self.panel.reset_layout),
        ]

    # Commands

    @property
    def phase(self) -> Phase:
        return self.client.state.phase

    def _start_run(self, phase: Phase, catch_up_time: int | None = None) -> bool:
        """Return False if the user denies consent."""
        if self.document.built.needs and not self.document.ask_consent(self.panel):
            return False
        self._send_subscriptions()
        self.client.start_run(phase, catch_up_time)
        return True

    def sync_document(self) -> None:
        """Bring the document up to date with the run, before it is saved or closed."""
        plan = self.document.built.partial
        if self._has_sent_input or plan.transcript or plan.state_file or self.document.has_unsaved_state:
            self.client.wait_for_sync()

    def _confirm_restart(self) -> bool:
        """Before a new run replaces the last, ask about learned state that a replay would not restore."""
        self.sync_document()
        if not (self.document.has_unsaved_state and self.client.worker):  # recovered state is always resumed
            return True
        choice = "Restart"
        if not self._is_discard_confirmed:
            text = "The last run has unsaved learned state. Restarting discards it."
            choices = ("Restart",) if self.phase is Phase.ENDED else ("Resume the run", "Restart")
            choice = dialogs.ask_choice(self.panel, text, choices)
        if choice == "Restart":
            self._is_discard_confirmed = not self.document.built.partial.transcript
            self.document.set_unsaved_state(False)
        return choice != "Cancel"

    def _discard_state(self) -> None:
        self.sync_document()
        self.document.discard_state()

    def _on_state_replaced(self) -> None:
        if self.client.worker:
            self.client.start_run(Phase.RUNNING if self.phase is Phase.RUNNING else Phase.PAUSED, 0)

    def toggle_run(self) -> None:
        state = self.client.state
        if not self.client.is_resumable or (state.is_waiting and not state.now):
            if self._confirm_restart():
                self._play_new_run(catch_up_time=0)
        elif state.is_waiting:
            self.document.ask_consent(self.panel)  # this also rebuilds the circuit and rereads its files
        else:
            self.client.send_command(
                ControlCommand.PAUSE if self.phase is Phase.RUNNING else ControlCommand.PLAY
            )

    def _restart_run(self) -> None:
        self.document.set_unsaved_state(False)
        self._play_new_run(catch_up_time=None)

    def _play_new_run(self, catch_up_time: int | None) -> None:
        if self._start_run(Phase.RUNNING, catch_up_time):
            for controls in self.panel.header.controls.blocks.values():
                controls.reset_sliders()
            if self.panel.header.controls.shortcut_keys:
                self.panel.setFocus()

    def _step_run(self, command: ControlCommand = ControlCommand.STEP) -> None:
        if self.client.is_resumable or (self._confirm_restart() and self._start_run(Phase.PAUSED)):
            self.client.send_command(command)

    def send_input(self, block: str, control: str, value: Any) -> None:
        """Send a control's value or a row action. If no run is active, start one from the last state."""
        if not block:  # the document's own views handle their actions
            return
        instance, document = self.context.find_block(block), self.document
        is_control = bool(instance and control in (declared.name for declared in instance.controls()))
        last_time = max((entry.time for entry in transcripts.iterate_entries(document.circuit)), default=None)
        next_time = 0 if last_time is None else last_time + ENTRY_GAP_MS
        if not self.client.is_active:
            if value is False:  # a button's release
                return
            self.sync_document()
            resume_time = self.client.state.now if last_time is not None or not is_control else 0
            if not self._start_run(
                Phase.RUNNING if is_control else Phase.PAUSED, max(next_time, resume_time)
            ):
                return
        elif is_control and self.phase is Phase.ENDED:
            self.client.send_command(ControlCommand.PLAY)  # a later edit added the control; the state is kept
        if document.built.problems and isinstance(value, str):  # the waiting run may not have the block yet
            time = max(next_time, self.client.state.now + 1)
            document.record_entries([TranscriptEntry(time, block, control, value)])
        else:
            self._has_sent_input = True
            self.client.send_command(protocol.InputCommand(block, control, value))

    def _seek_to(self, time: Any) -> None:
        if self.client.is_active:
            self.client.seek_to(time)
            self.toolbar.show_state(self.client.state, time)

    def explain_event(self, command: Any) -> None:
        is_new = not self.panel.find_dock("", "why")
        create_view = partial(ProvenanceView, self.explain_event, self._seek_to, self.reveal_requested.emit)
        dock = self.panel.open_dock("", "why", View("Why?"), create_view)
        if is_new and (dock.width() < em(36) or dock.height() < em(16)):  # too small to read a tree
            self.panel.set_floating(dock, True)
        dock.set_data(Tree("Tracing…" if self.client.worker else "The history is unavailable; run again."))
        self.client.send_command(command)

    def close(self) -> None:
        self.client.close()
        for path in self.document.backup_path, *self.document.old_backup_paths:
            path.unlink(missing_ok=True)

    def _set_profiling(self, is_profiling: bool) -> None:
        self.client.update_settings(is_profiling=is_profiling)
        self._update_status()

    # Changes of the document

    def _on_block_renamed(self, old: str, new: str) -> None:
        self.client.renames.append((old, new))
        self.panel.rename_block(old, new)
        items = self.context.breakpoints.items()  # they are sent with the next circuit
        self.context.breakpoints = {
            (replace_name_prefix(name, old, new), port): c for (name, port), c in items
        }
        self._update_status()

    def _on_document_changed(self) -> None:
        if (built := self.document.built) is self._built:  # only the layout has changed
            return
        is_edited = built.partial.blocks != self._built.partial.blocks
        self._built, self._subcircuit_senders = built, map_subcircuit_senders(built)
        self.panel.sync_docks(built)
        if is_edited and not self.client.is_active:  # the edit may have fixed an error of the last run
            self._update_status(blocks=self._replace_block_fields(error=""))
        subscriptions = self.panel.get_subscriptions()
        self.client.send_circuit(subscriptions=subscriptions, breakpoints=self._resolve_breakpoints())

    def _send_subscriptions(self) -> None:
        self.client.update_settings(subscriptions=self.panel.get_subscriptions())

    def _on_breakpoints_changed(self) -> None:
        self._update_status()
        self.clear_action.setEnabled(bool(self.context.breakpoints))
        self.client.update_settings(breakpoints=self._resolve_breakpoints())

    def _resolve_breakpoints(self) -> dict[Endpoint, str]:
        built, items = self.document.built, self.context.breakpoints.items()
        return {
            endpoint: condition for drawn, condition in items for endpoint in resolve_endpoint(built, drawn)
        }

    # Updates from the worker

    def _on_update(self, update: Update) -> None:
        is_active = self.client.is_active
        self.panel.apply_update(update)
        self.toolbar.show_state(update, self.client.seek_time if is_active else None)
        self.toolbar.timeline.setEnabled(is_active)
        self.stop_action.setEnabled(is_active)
        self.save_action.setEnabled(self.client.worker is not None)
        is_playing = update.phase is Phase.RUNNING and not update.is_waiting
        text, icon = ("Pause", "pause") if is_playing else ("Run", "play")
        if self.run_action.text() != text or update.phase is Phase.IDLE:
            set_action_text(self.run_action, text)
            self.run_action.setIcon(theme.create_icon(icon, "accent"))
        if update.reason and (dock := self.panel.find_dock("", "why")):
            dock.set_data(update.reason)
        self._show_messages(update)
        if update.traffic:
            self._show_traffic(update.traffic, update.current_block)
        elif update.phase is Phase.STOPPED:
            self._update_status(blocks=self._replace_block_fields(rate=0), port_rates={}, current_block="")

    def _show_traffic(self, traffic: protocol.Traffic, current_block: str) -> None:
        blocks, rates = traffic.blocks, dict(traffic.port_rates)
        for name, controls in self.panel.header.controls.blocks.items():
            controls.sync_sliders(blocks[name].slider_values if name in blocks else {})
        for endpoint, senders in self._subcircuit_senders.items():
            rates[endpoint] = sum(traffic.port_rates.get(sender, 0) for sender in senders)
        self._update_status(blocks=blocks, port_rates=rates, current_block=current_block)

    def _replace_block_fields(self, **changes: Any) -> dict[str, protocol.BlockStatus]:
        return {name: status._replace(**changes) for name, status in self.status.blocks.items()}

    def _update_status(self, **changes: Any) -> None:
        self.status = replace(self.status, breakpoints=self.context.breakpoints, **changes)
        if not self._status_timer.isActive():
            self._status_timer.start()

    def _show_messages(self, update: Update) -> None:
        notices = list(update.notices)
        for notice, value in update.rejected_inputs:
            controls = self.panel.header.controls.blocks.get(notice.block)
            if controls and notice.control in controls.fields:
                controls.show_rejection(notice.control, value, notice.text, notice.column)
            else:
                notices.append(notice)
        if lines := [LogLine(notice.t, f"{notice.block}: {notice.text}", "") for notice in notices]:
            self.message_posted.emit(lines[-1].id)
            self._log_lines(lines)
        for text, is_logged in update.messages:
            self._post_message(text, is_logged)

    def _log_output(self, text: str) -> None:
        self._log_lines([LogLine(self.client.state.now, line, "") for line in text.splitlines()])

    def _post_message(self, text: str, is_logged: bool) -> None:
        self.message_posted.emit(text)
        if is_logged:
            self._log_lines([LogLine(self.client.state.now, text, "")], raise_dock=True)

    def _log_lines(self, lines: list[LogLine], raise_dock: bool = False) -> None:
        dock = self.panel.find_dock("", "messages")
        if dock is None or raise_dock or not dock.view.lines:  # type: ignore[attr-defined]
            dock = self.panel.open_dock("", "messages", Lines("Messages"))
        dock.set_data(protocol.LogBatch(lines))
