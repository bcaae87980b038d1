"""One block in a run, with its ports, its timer and its random stream."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from heapq import heappush
from pathlib import Path
from random import Random
from time import perf_counter
from typing import Any, TypeVar

from cogwire.errors import InputError
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.clock import Target
from cogwire.runtime.interface.connections import Inlet, Outlet, SignalOutlet
from cogwire.runtime.interface.events import Kind, Notice, Record
from cogwire.runtime.interface.parameters import Space
from cogwire.runtime.scheduler.execution_plan import PlannedBlock
from cogwire.runtime.scheduler.input_feed import ThreadFeed
from cogwire.runtime.scheduler.run_context import RunContext

T = TypeVar("T")


class Node:
    """A node of the run's graph. It is the `BlockContext` of its block, and the `Target` of its timer."""

    def __init__(self, name: str, planned: PlannedBlock, run: RunContext) -> None:
        self.name = self.key = name
        self.planned = planned
        self._run, self.clock = run, run.clock
        self.rank = 0  # the index in run order
        self._creation_time = run.clock.earliest
        self.timer_time = self.fired_time = -1
        self.has_begun = self.has_failed = False
        self.feeds: list[ThreadFeed] = []
        self.store_names: list[str] = []  # those that the block has requested with `Block.store`
        self._random: Random | None = None

        self.block = block = planned.block_type(planned.settings, self._create_scope())
        block._context = self
        self.state_names = list(block._states)
        self.inputs: dict[str, Inlet] = {}
        self.outputs: dict[str, Outlet] = {}
        for port, input in block.inputs.items():
            self.inputs[port] = Inlet(f"{name}.{port}", run.clock, input.levels, block.category == "outputs")
            setattr(block, input.attribute, self.inputs[port])
        for port, output in block.outputs.items():
            outlet_type = SignalOutlet if output.kind is Kind.SIGNALS else Outlet
            self.outputs[port] = outlet_type(f"{name}.{port}>", block, run.clock, run.editable)
            setattr(block, output.attribute, self.outputs[port])
        self.inlets = tuple(self.inputs.values())
        self.ports: list[Inlet | Outlet] = [*self.inlets, *self.outputs.values()]
        self.update_routes()

    def _create_scope(self) -> Scope:
        return Scope(self.planned.directory, self.planned.variables, self._run.namespace, self.get_random)

    def begin_block(self) -> None:
        self.block.begin()
        self.block.configure()
        self.has_begun = True

    def close_block(self) -> None:
        for feed in self.feeds:
            feed.open = False
        self.block.close()

    def can_update(self, planned: PlannedBlock) -> bool:
        """Return whether the block can change to `planned` without a restart."""
        if planned == self.planned:
            return True
        is_stuck = not self.has_begun or (self.has_failed and not self.inlets)  # nothing will run it again
        if is_stuck or planned.block_type is not self.planned.block_type:
            return False
        block = planned.block_type(planned.settings, Scope(planned.directory, planned.variables))
        return all(
            getattr(block, parameter.attribute) == getattr(self.block, parameter.attribute)
            for name, parameter in block.parameters.items()
            if parameter.restart and block.settings[name] != self.block.settings[name]
        )

    def update_settings(self, planned: PlannedBlock) -> None:
        self.planned, self.has_failed = planned, False
        self.block.set_parameters(planned.settings, self._create_scope())
        self.block.configure()

    @property
    def is_data_source(self) -> bool:
        return not self.inlets and bool(self.outputs)

    @property
    def has_sent(self) -> bool:
        """Whether the block may have sent events, which is so once a time step has run since its creation."""
        return self.has_begun and self.clock.earliest > self._creation_time

    def _list_spaces(self) -> list[Space]:
        return [parameter for parameter in self.block.parameters.values() if isinstance(parameter, Space)]

    def list_used_stores(self) -> list[str]:
        """Return the names of the stores that the block owns or borrows."""
        return self.store_names + [self.block.settings[space.name] for space in self._list_spaces()]

    def rename_block(self, get_new_name: Callable[[str], str]) -> None:
        """Rename the block and its stores, and keep its state."""
        name = get_new_name(self.name)
        self.store_names = list(map(get_new_name, self.store_names))
        for space in self._list_spaces():
            store_name = self.block.settings[space.name] = get_new_name(self.block.settings[space.name])
            setattr(self.block, space.attribute, store_name)
            self.planned = replace(self.planned, settings={**self.planned.settings, space.name: store_name})
        for port in self.ports:
            port.key = name + port.key.removeprefix(self.name)
        self.name = self.key = name

    def update_routes(self) -> None:
        """Apply the current rank, links, delay, taps and profiling mode."""
        for inlet in self.inlets:
            inlet.rank, inlet.messages = self.rank, ()
        self._merging_inlets = [inlet for inlet in self.inlets if not inlet.is_direct]
        self._tapped_inlets = [inlet for inlet in self.inlets if inlet.taps]
        needs_collection = self._merging_inlets or self._tapped_inlets
        self.run_block: Callable[[], None] = self._collect_and_run if needs_collection else self.block.run
        if self._run.profile is not None:
            self.run_block = partial(self._run_profiled, self.run_block, self._run.profile)
        for outlet in self.outputs.values():
            outlet.delay = self._resolve_delay()
            outlet.update_routes()

    def _resolve_delay(self) -> int | Callable[..., int]:
        delay, min_delay = self.block.delay, self.planned.min_delay
        if not isinstance(self.block.settings["delay"], str):
            return delay()
        return lambda *event: max(delay(*event), min_delay)

    def _collect_and_run(self) -> None:
        for inlet in self._merging_inlets:
            inlet.collect_events()
        for inlet in self._tapped_inlets:
            for events in filter(None, (inlet.frame, inlet.messages)):
                for tap in inlet.taps:
                    tap(events)
        self.block.run()

    def _run_profiled(self, run_block: Callable[[], None], profile: dict[str, float]) -> None:
        start = perf_counter()
        run_block()
        profile[self.name] = profile.get(self.name, 0.0) + (perf_counter() - start)

    def list_targets(self) -> list[Target]:
        return [self, *self.ports, *(channel for inlet in self.inlets for channel in inlet.channels)]

    def deliver_payload(self, entry: tuple[str, Any] | None) -> None:
        """`entry` is None for the timer, and otherwise (control, value). A feed's has no control."""
        now = self.clock.now
        if entry is None:
            if self.timer_time != now:
                return
            self.fired_time = now
        elif entry[0]:
            try:
                self.block.receive(*entry)
            except InputError as error:
                self._run.on_notice(Notice(now, self.name, error.message, entry[0], error.column))
        heappush(self.clock.ready, self.rank)

    def export_state(self) -> dict[str, Any]:
        return {
            "type": type(self.block).__name__,
            "block": self.block.export_state(),
            "alarm": self.timer_time,
            "created": self._creation_time,
            "random": self._random and self._random.getstate()[1:],
            "inputs": {port: inlet.levels for port, inlet in self.inputs.items()},
            "outputs": {port: outlet.export_state() for port, outlet in self.outputs.items()},
        }

    def restore_state(self, state: dict[str, Any]) -> None:
        self.timer_time, self.fired_time, self.has_failed = state["alarm"], -1, False
        self._creation_time = state["created"]
        for port, inlet in self.inputs.items():
            inlet.levels = state["inputs"][port]
        for port, outlet in self.outputs.items():
            outlet.restore_state(state["outputs"][port])
        self.block.restore_state(state["block"])
        if state["random"]:
            words, next_gaussian = state["random"]
            self.get_random().setstate((Random.VERSION, tuple(words), next_gaussian))
        else:
            self._random = None

    # BlockContext

    @property
    def stores(self) -> Mapping[str, Any]:
        return self._run.stores

    def get_store(self, name: str, create_store: Callable[[], Any]) -> Any:
        if name not in self.stores:
            self._run.stores[name] = create_store()
        if name not in self.store_names:
            self.store_names.append(name)
        return self.stores[name]

    def get_random(self) -> Random:
        if self._random is None:  # most blocks never use it, and a stream takes 2.5 kB in each snapshot
            self._random = Random(f"{self._run.seed}/{self.planned.original_name or self.name}")
        return self._random

    def set_timer(self, delay: int) -> None:
        clock = self.clock
        time = clock.now + delay
        if time < clock.earliest:
            time = clock.earliest
        if time != self.timer_time:
            self.timer_time = time
            clock.schedule_payload(time, self, None)

    def write_variable(self, variable: str, value: Any) -> None:
        self._run.pending_writes[variable] = value

    def emit_record(self, id: str, value: Any, text: str) -> None:
        self._run.on_record(Record(self.clock.now, self.name, id, value, text))

    def emit_notice(self, text: str) -> None:
        self._run.on_notice(Notice(self.clock.now, self.name, text))

    def run_effect(self, action: Callable[[], T]) -> T:
        if journal := self._run.journal:
            return journal.run_effect(self.clock.earliest, self.name, self.block.effects, action)
        return action()

    def announce_append(self, path: Path, start_size: int, end_size: int) -> None:
        self._run.output_files.announce_append(path, start_size, end_size)

    def create_feed(self, source: Callable[[], Iterable[Any]], blocking: bool, timeout: float) -> ThreadFeed:
        self.feeds.append(feed := ThreadFeed(self._run, self, blocking, timeout))
        if not self._run.is_replay:
            feed.start_reading(source)
        return feed
