"""The scheduler, which executes a plan in virtual time, one time step after another."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from heapq import heapify, heappop, heappush
from itertools import count
from queue import Empty
from time import perf_counter
from typing import Any, Self

from cogwire.runtime.interface.block import Block, Verdict
from cogwire.runtime.interface.connections import Channel
from cogwire.runtime.interface.events import NO_EVENTS, Events, Message, Notice, Record
from cogwire.runtime.scheduler.block_failure import BlockFailure
from cogwire.runtime.scheduler.block_instance import Node
from cogwire.runtime.scheduler.execution_plan import Plan, TranscriptEntry, is_within, replace_name_prefix
from cogwire.runtime.scheduler.journal import Journal
from cogwire.runtime.scheduler.linker import link_nodes
from cogwire.runtime.scheduler.restarts import find_restarts
from cogwire.runtime.scheduler.run_context import RunContext

LIVE_SEQUENCE_START = 1 << 62  # live input comes last in its time step, whenever it was scheduled


def _ignore_event(*_: object) -> None:
    pass


class Run(RunContext):
    """One run of a circuit. Close it, or use it in a `with`.

    An `editable` run tracks the levels that new links and status lines need. An `interactive` run is
    editable, and stays open for user input. In a `realtime` or interactive run, the clock does not wait for
    live input.
    """

    def __init__(
        self,
        plan: Plan,
        seed: int | None = None,
        *,
        interactive: bool = False,
        editable: bool = False,
        realtime: bool = False,
        on_record: Callable[[Record], None] = _ignore_event,
        on_notice: Callable[[Notice], None] = _ignore_event,
        on_wait: Callable[[], None] = _ignore_event,
        journal: Journal | None = None,
    ) -> None:
        super().__init__(journal)
        self.plan = Plan({}, ())
        self.seed = plan.seed if seed is None else seed
        self.interactive, self.is_realtime = interactive, interactive or realtime
        self.editable = editable or interactive
        self.on_record, self.on_notice, self.on_wait = on_record, on_notice, on_wait
        self.on_admit: Callable[[TranscriptEntry], None] = _ignore_event
        self.nodes: dict[str, Node] = {}
        self.channels: list[Channel] = []
        self._order: list[Node] = []
        self._failure: BlockFailure | None = None
        self._live_sequence = count(LIVE_SEQUENCE_START + 1)
        try:
            self.apply_plan(plan)
            if journal is None and plan.load_initial_state:  # a replay takes its state from a snapshot
                plan.load_initial_state(self)
            else:
                self.schedule_transcript(plan.transcript)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> Block:
        return self.nodes[name].block

    @property
    def now(self) -> int:
        return self.clock.now

    @property
    def next_time(self) -> int | None:
        """The time of the next work, or None if nothing is scheduled."""
        clock = self.clock
        return clock.now if clock.ready else clock.queue[0][0] if clock.queue else None

    @property
    def is_listening(self) -> bool:
        """Whether live input may still arrive."""
        return not self._entries.empty() or any(
            (self.interactive and node.block.live) or any(feed.open for feed in node.feeds)
            for node in self._order
        )

    # Execution

    def advance(self, until: float = math.inf, deadline: float = math.inf) -> None:
        """Run up to time `until`, inclusive. Stop early when `halted`, or past a `perf_counter` deadline."""
        order, queue, ready = self._order, self.clock.queue, self.clock.ready
        self.halted = False
        while ready or (queue and queue[0][0] <= until):
            if not ready:
                self._begin_step()
            last_rank = -1
            while ready:
                rank = heappop(ready)
                if rank != last_rank:  # `_call_guarded` is inlined: a call would add a tenth to each hop
                    last_rank = rank
                    node = order[rank]
                    run_block = node.run_block
                    try:
                        run_block()
                    except Exception as error:
                        self._record_failure(node, error)
                    for inlet in node.inlets:
                        inlet.frame = NO_EVENTS
            if self.pending_writes:
                self._commit_writes()
            if self.halted or perf_counter() > deadline:
                break
        self._raise_failure()

    def idle_until(self, time: int) -> None:
        """Move the clock to `time`. Nothing may be scheduled before it."""
        self.clock.now = max(self.now, time)
        self.clock.earliest = max(self.clock.earliest, time + 1)

    def step(self) -> None:
        """Run one time step."""
        self.advance(deadline=0)

    def step_block(self) -> str | None:
        """Run only the next block, and return its name."""
        ready = self.clock.ready
        while not ready and self.clock.queue:
            self._begin_step()
        if not ready:
            self._raise_failure()
            return None
        node = self._order[ready[0]]
        while ready and ready[0] == node.rank:
            heappop(ready)
        self._call_guarded(node, node.run_block)
        for inlet in node.inlets:
            inlet.frame = NO_EVENTS
        if self._failure:
            self.complete_step()
        if not ready:
            self._commit_writes()
        self._raise_failure()
        return node.name

    def complete_step(self) -> None:
        """Run the remaining blocks of a time step that `step_block` began."""
        self.advance(until=-1, deadline=0)

    def _begin_step(self) -> None:
        clock = self.clock
        queue = clock.queue
        now = clock.now = self.namespace["t"] = queue[0][0]
        clock.earliest = now + 1
        while queue and queue[0][0] == now:
            _, _, target, payload = heappop(queue)
            try:
                target.deliver_payload(payload)
            except Exception as error:
                owner = next(node for node in self._order if target in node.list_targets())
                self._record_failure(owner, error)

    def _commit_writes(self) -> None:
        self.namespace.update(self.pending_writes)
        self.pending_writes.clear()

    def _call_guarded(self, node: Node, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:
            self._record_failure(node, error)

    def _record_failure(self, node: Node, error: Exception) -> None:
        node.has_failed = self.halted = True
        self._failure = self._failure or BlockFailure(node.name, self.now, error)

    def _raise_failure(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure

    def finish(self) -> None:
        """Notify the blocks that the run has ended, so that they report their results."""
        for node in self._order:
            self._call_guarded(node, node.block.finish)
        self._raise_failure()

    def get_verdicts(self) -> dict[str, Verdict]:
        return {name: verdict for name, node in self.nodes.items() if (verdict := node.block.verdict())}

    def close(self) -> None:
        for node in self._order:
            self._call_guarded(node, node.close_block)
        self._order.clear()
        self.output_files.close()
        self._raise_failure()

    # Live input

    def admit_input(self, get_time: Callable[[], int] | None = None, timeout: float = 0.0) -> None:
        """Schedule the queued live input, one entry per time step, from `get_time()` or the next time step.

        If none is queued, wait up to `timeout` seconds for some.
        """
        with suppress(Empty):
            block, control, value = self._entries.get(timeout > 0, timeout)
            time = max(self.clock.earliest, get_time() if get_time else 0)
            while True:
                if block in self.nodes:
                    entry = TranscriptEntry(time, block, control, value)
                    delivery_time = self.journal.record_entry(*entry) if self.journal else time
                    self.schedule_entry(delivery_time, block, control, value)
                    if control:
                        self.on_admit(entry)
                    time += 1
                block, control, value = self._entries.get_nowait()

    def schedule_entry(self, time: int, block: str, control: str, value: Any) -> None:
        heappush(self.clock.queue, (time, next(self._live_sequence), self.nodes[block], (control, value)))

    def schedule_transcript(self, entries: Iterable[TranscriptEntry]) -> None:
        """Replace all scheduled uses of controls by those of `entries` that are still in the future."""
        queue = self.clock.queue
        queue[:] = [item for item in queue if item[1] < LIVE_SEQUENCE_START or not item[3][0]]
        heapify(queue)
        for entry in entries:
            if entry.time >= self.clock.earliest and entry.control and entry.block in self.nodes:
                self.schedule_entry(*entry)

    def list_scheduled_entries(self) -> list[TranscriptEntry]:
        items = sorted(item for item in self.clock.queue if item[1] > LIVE_SEQUENCE_START)
        return [TranscriptEntry(time, target.key, *payload) for time, _, target, payload in items]

    # Inspection

    def list_message_types(self) -> list[type[Message]]:
        ports = (port for node in self.nodes.values() for port in node.block.outputs.values())
        return [message_type for port in ports for message_type in port.carries]

    def tap(self, block: str, port: str, listener: Callable[[Events], None]) -> Callable[[], None]:
        """Call `listener` with all events at a port, until the returned function is called.

        An edit that restarts `block` also removes the tap.
        """
        node = self.nodes[block]
        taps = (node.outputs.get(port) or node.inputs[port]).taps
        taps.append(listener)
        node.update_routes()

        def remove_tap() -> None:
            taps.remove(listener)
            node.update_routes()

        return remove_tap

    def set_profiling(self, enabled: bool) -> None:
        """Start or stop adding up each block's run time in `profile`. It costs nothing while it is off."""
        if enabled != (self.profile is not None):
            self.profile = {} if enabled else None
            for node in self._order:
                node.update_routes()

    # Edits

    def apply_plan(self, plan: Plan, renamed: Mapping[str, str] | None = None) -> None:
        """Continue with `plan`, and keep the state of all that it shares with the current plan."""
        self.complete_step()
        if not self.is_replay:  # a replay writes nothing
            self.output_files.claim_paths(plan.path, plan.output_files)
        if renamed:
            self._rename_blocks(renamed)
        restarted, discarded_stores = find_restarts(self.nodes, self.plan.links, plan.blocks)
        for name in discarded_stores:
            del self.stores[name]
        for key, value in plan.variables.items():
            if self.plan.variables.get(key) != value:
                self.namespace[key] = value
        self.plan = plan

        retained = {}
        for name, node in self.nodes.items():
            if name in plan.blocks and name not in restarted and node.can_update(plan.blocks[name]):
                retained[name] = node
                continue
            self._call_guarded(node, node.close_block)
            # A deleted block's store is retained for Undo, unless a block of another type takes its name.
            if plan.blocks.get(name, node.planned).block_type is not node.planned.block_type:
                self.stores.pop(name, None)
        self.nodes = {name: retained.get(name) or Node(name, plan.blocks[name], self) for name in plan.blocks}
        self._order[:] = self.nodes.values()
        for name, node in retained.items():
            if node.planned != plan.blocks[name]:
                self._call_guarded(node, node.update_settings, plan.blocks[name])
            node.planned = plan.blocks[name]
        self.channels = link_nodes(self.nodes, plan.links, self.channels, self.clock)
        for name, node in self.nodes.items():
            if name not in retained:
                self._call_guarded(node, node.begin_block)
        self._raise_failure()

    def _rename_blocks(self, new_names: Mapping[str, str]) -> None:
        def map_name(name: str) -> str:
            old = next((old for old in new_names if is_within(name, old)), None)
            return name if old is None else replace_name_prefix(name, old, new_names[old])

        for node in self._order:
            node.rename_block(map_name)
        self.nodes = {node.name: node for node in self._order}
        moved = {map_name(name): store for name, store in self.stores.items() if map_name(name) != name}
        self.stores = {name: store for name, store in self.stores.items() if map_name(name) == name} | moved
        # The key of a subcircuit's variable is "$scope/name".
        keys = {key: f"${map_name(key[1:])}" if "/" in key else key for key in self.plan.variables}
        self.namespace.update({new_key: self.namespace[key] for key, new_key in keys.items()})
        variables = {keys[key]: value for key, value in self.plan.variables.items()}
        links = [
            link._replace(source=map_name(link.source), target=map_name(link.target))
            for link in self.plan.links
        ]
        self.plan = replace(self.plan, variables=variables, links=links)
        if journal := self.journal:
            journal.entries = [entry._replace(block=map_name(entry.block)) for entry in journal.entries]
