"""Traces the causes of an event. It replays the history with taps, so the original run has no overhead."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from cogwire.runtime.interface.block import Cause
from cogwire.runtime.interface.connections import Inlet, Outlet, SignalOutlet
from cogwire.runtime.interface.events import Events, describe, is_on, strength, to_pairs
from cogwire.runtime.interface.views import Tree
from cogwire.runtime.replay.history import History, replay_to
from cogwire.runtime.scheduler.run import Run

MAX_REASON_COUNT = 400  # bounds the time of a search, and the size of its tree
MAX_CAUSES_PER_EVENT = 40  # keeps one wide frame from using up MAX_REASON_COUNT
SEARCH_TIMEOUT_SECONDS = 30.0  # for callers that, unlike the editor, cannot continue a truncated search


@dataclass
class Reason:
    """An event and its causes. If `is_truncated`, the search stopped here, and can be continued from here."""

    block: str
    port: str
    id: str
    time: int
    value: str = ""
    note: str = ""
    accounts: list[Tree] = field(default_factory=list)  # the block's own explanations, such as a proof
    causes: list["Reason"] = field(default_factory=list)
    is_truncated: bool = False

    def __str__(self) -> str:
        """Return the whole tree, with each cause indented under its effect."""
        return "\n".join(_format_lines(self, 0))


def _format_lines(item: Reason | Tree, depth: int) -> Iterator[str]:
    if isinstance(item, Tree):
        label, note, children = item.label, item.note, list[Reason | Tree](item.children)
    else:
        notes = f"{item.block} at {item.time:,} ms", item.note, "and so on" * item.is_truncated
        label, note = f"{item.id}  {item.value}".strip(), "; ".join(filter(None, notes))
        children = [*item.accounts, *item.causes]
    yield "  " * depth + (f"{label}  ({note})" if note else label)
    for child in children:
        yield from _format_lines(child, depth + 1)


class _SentEvent(NamedTuple):
    time: int
    decision_time: int  # when the block ran; earlier than `time` after a delay or a duration
    value: Any


class _EventLog:
    """A replay at the end of time step `time`, with the latest events at each port."""

    def __init__(self, history: History, time: int) -> None:
        self.time = time
        self._history = history
        self._index = history.find_restore_point(time, after_edits=False)
        self._sent: dict[tuple[str, str, str], list[_SentEvent]] = {}  # the last two, latest first
        self._received: dict[str, tuple[int, list[str]]] = {}  # the time and ids, by inlet key
        self.run = history.create_replay(self._index)
        self._record_events(self.run, time)

    def _record_events(self, run: Run, until: int) -> None:
        sent: dict[tuple[str, str, str], list[_SentEvent]] = {}  # by outlet key, id and message fields
        received: dict[str, tuple[int, list[str]]] = {}

        def on_sent(outlet: Outlet, events: Events) -> None:
            decision_time = run.now if outlet.decision_time is None else outlet.decision_time
            for id, value in to_pairs(events):
                for fields in ("", describe(value)) if isinstance(value, Mapping) else ("",):
                    key = outlet.key, id, fields
                    sent[key] = [_SentEvent(run.now, decision_time, value), *sent.get(key, ())[:1]]

        def on_received(inlet: Inlet, _: Events) -> None:
            received[inlet.key] = run.now, [id for id, _ in inlet.list_events()]

        for node in run.nodes.values():
            for outlet in node.outputs.values():
                outlet.taps.append(partial(on_sent, outlet))
            for inlet in node.inlets:
                inlet.taps.append(partial(on_received, inlet))
            node.update_routes()
        replay_to(run, until)
        for key, events in sent.items():
            self._sent[key] = [*self._sent.get(key, ()), *events][:2]
        self._received = received | self._received

    @property
    def is_complete(self) -> bool:
        """Whether the log reaches back to the start of the run."""
        return self._history.restore_points[self._index].earliest == 0

    def extend_backward(self, deadline: float) -> bool:
        """Add the events of the preceding restore point. Return False if there is none, or no time left."""
        if self._index == 0 or perf_counter() > deadline:
            return False
        self._index -= 1
        with self._history.create_replay(self._index) as replay:
            self._record_events(replay, self._history.restore_points[self._index + 1].earliest - 1)
        return True

    def find_sent(self, outlet: Outlet, cause: Cause, lag: int) -> _SentEvent | None:
        events = self._sent.get((outlet.key, cause.id, describe(cause.fields or {})), ())
        return next((event for event in events if event.time + lag <= self.time), None)

    def list_latest_input(self, inlets: Mapping[str, Inlet]) -> list[Cause]:
        inputs = {port: self._received.get(inlet.key, (-1, [])) for port, inlet in inlets.items()}
        latest = max((time for time, _ in inputs.values()), default=None)
        return [Cause(port, id) for port, (time, ids) in inputs.items() if time == latest for id in ids]


class _CauseSearch:
    def __init__(self, history: History, timeout: float) -> None:
        self._history = history
        self._deadline = perf_counter() + timeout
        self._queue: list[tuple[int, int, Reason]] = []  # latest first, so that each step is replayed once
        self._visited: set[tuple[str, str, str, int]] = set()

    def explain_event(self, block: str, port: str, id: str, time: int) -> Reason:
        log = _EventLog(self._history, time)
        try:
            root = self._find_event(log, block, Cause(port, id))
            while self._queue and len(self._visited) < MAX_REASON_COUNT and perf_counter() < self._deadline:
                negated_time, _, reason = heapq.heappop(self._queue)
                if log.time != -negated_time:
                    log.run.close()
                    log = _EventLog(self._history, -negated_time)
                self._add_causes(log, reason)
            return root
        finally:
            log.run.close()

    def _find_event(self, log: _EventLog, block: str, cause: Cause) -> Reason:
        """Return the latest event with `cause.id` at a port of `block`, traced to the output that sent it."""
        node = log.run.nodes.get(block)
        senders: list[tuple[Outlet, int]] = []
        if node and cause.port in node.inputs:
            senders = [(channel.outlet, channel.lag) for channel in node.inputs[cause.port].channels]
        elif node and cause.port in node.outputs:
            senders = [(node.outputs[cause.port], 0)]
        while True:
            matches = [(sent, lag, out) for out, lag in senders if (sent := log.find_sent(out, cause, lag))]
            if matches or not senders or not log.extend_backward(self._deadline):
                break
        if not matches:
            time, origin = self._find_origin(block, cause.id, log.time, log.is_complete or not senders)
            note = ", ".join(filter(None, (cause.note, origin)))
            return Reason(block, cause.port, cause.id, time, note=note)
        sent, _, outlet = max(matches, key=lambda match: _rank_sender(*match))
        key = outlet.block.name, outlet.key.removesuffix(">").rpartition(".")[2], cause.id, sent.time
        reason = Reason(*key, describe(sent.value), cause.note, is_truncated=True)
        if key not in self._visited:
            self._visited.add(key)
            heapq.heappush(self._queue, (-sent.decision_time, len(self._visited), reason))
        return reason

    def _find_origin(self, block: str, id: str, until: int, is_certain: bool) -> tuple[int, str]:
        """Return when and how `block` received an `id` that no link in the log delivered."""
        text = "".join(id.split())
        for time, name, _, value in reversed(self._history.journal.entries):
            if name == block and time <= until and isinstance(value, str) and text in "".join(value.split()):
                return time, "entered by hand"
        return until, "not received through a link" if is_certain else "sent before the searched history"

    def _add_causes(self, log: _EventLog, reason: Reason) -> None:
        node = log.run.nodes[reason.block]
        if (causes := node.block.causes(reason.port, reason.id)) is None:
            is_linked = any(inlet.channels for inlet in node.inlets)
            causes = log.list_latest_input(node.inputs)
            while not causes and is_linked and log.extend_backward(self._deadline):
                causes = log.list_latest_input(node.inputs)
        reason.is_truncated = False
        for cause in causes[:MAX_CAUSES_PER_EVENT]:
            if cause.account or not cause.port:
                reason.accounts.append(cause.account or Tree(cause.note))
            if cause.port:
                reason.causes.append(self._find_event(log, reason.block, cause))
        if len(causes) > MAX_CAUSES_PER_EVENT:
            reason.accounts.append(Tree(f"and {len(causes) - MAX_CAUSES_PER_EVENT:,} more"))


def _rank_sender(sent: _SentEvent, lag: int, outlet: Outlet) -> tuple[bool, float, int]:
    """Among merged links, the largest level ranks highest. For ties and messages, the latest event does."""
    if isinstance(outlet, SignalOutlet):
        return is_on(sent.value), strength(sent.value), sent.time + lag
    return True, 0, sent.time + lag


def trace_causes(history: History, block: str, port: str, id: str, time: int, seconds: float = 2.0) -> Reason:
    """Return the causes of the latest event with `id` (or message text) at `port`, up to `time`.

    An empty `port` stands for any port of `block`. The search of each port times out after `seconds`.
    """
    history.record_progress()
    reason = Reason(block, port, id, time, note="this is no longer in the run's history")
    if time >= history.first_time and (node := history.run.nodes.get(block)):
        for port_name in [port] if port else [*node.outputs, *node.inputs]:
            if (reason := _CauseSearch(history, seconds).explain_event(block, port_name, id, time)).value:
                break
    return reason
