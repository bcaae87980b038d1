"""Monitors a run for the canvas: event rates, the profile, and breakpoints."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from time import perf_counter
from typing import Any

from cogwire.runtime import Run, Slider, describe
from cogwire.runtime.expressions.compiler import Scope, compile_expression
from cogwire.runtime.interface.events import Events, strength
from cogwire_app.worker.protocol import BlockStatus, Endpoint, RunBanner, Traffic

RATE_READING_COUNT = 4  # a rate is averaged over these; more would be smoother, but lag
MAX_ID_LENGTH = 200  # in a status line or a banner


class TrafficMeter:
    """Computes event rates from the outputs' event counters."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._readings: deque[tuple[float, dict[Any, int]]] = deque(
            [(perf_counter(), {})], RATE_READING_COUNT
        )

    def read_traffic(self, errors: Mapping[str, str], is_idle: bool) -> Traffic:
        nodes, now, (old_time, old_counts) = self._run.nodes, perf_counter(), self._readings[0]
        per_second = 0 if is_idle else 1 / max(now - old_time, 0.05)
        counts = {outlet: outlet.sent_count for node in nodes.values() for outlet in node.outputs.values()}
        rates = {outlet: (count - old_counts.get(outlet, 0)) * per_second for outlet, count in counts.items()}
        if is_idle:
            self._readings.clear()
        self._readings.append((now, counts))
        profile = self._run.profile or {}
        total_seconds = sum(profile.values()) or 1.0
        blocks: dict[str, BlockStatus] = {}
        port_rates: dict[Endpoint, float] = {}
        for name, node in nodes.items():
            port_rates |= {
                (name, port): rates[outlet] for port, outlet in node.outputs.items() if rates[outlet]
            }
            outlets = list(node.outputs.values()) or [
                c.outlet for inlet in node.inlets for c in inlet.channels
            ]
            latest_events = filter(None, (outlet.latest_events or outlet.levels for outlet in outlets))
            sliders = (control for control in node.block.controls() if isinstance(control, Slider))
            blocks[name] = BlockStatus(
                sum(rates[outlet] for outlet in outlets),
                next(map(_summarize_events, latest_events), ""),
                errors.get(name, ""),
                profile.get(name, 0.0) / total_seconds,
                slider_values={slider.name: slider.value for slider in sliders},
            )
        for name, verdict in self._run.get_verdicts().items():
            blocks[name] = blocks[name]._replace(is_met=verdict.met, last_event=verdict.text)
        return Traffic(blocks, port_rates)


def _summarize_events(events: Events) -> str:
    if not isinstance(events, Mapping):
        return events[-1].text[:MAX_ID_LENGTH]
    id, level = max(islice(events.items(), 50), key=lambda event: abs(strength(event[1])))
    return f"{id[:MAX_ID_LENGTH]} {describe(level)}"


class BreakpointMonitor:
    """Halts the run at the end of the time step in which an event meets a breakpoint's condition."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._tap_removers: list[Callable[[], None]] = []
        self.hit: RunBanner | None = None

    def set_breakpoints(self, breakpoints: Mapping[Endpoint, str]) -> None:
        while self._tap_removers:
            self._tap_removers.pop()()
        for (block, requested_port), condition in breakpoints.items():
            if not (node := self._run.nodes.get(block)):
                continue
            for port in (*node.inputs, *node.outputs):
                if requested_port in ("", port):
                    # The scope has its own random stream, so that a condition cannot change results.
                    scope = Scope(node.planned.directory, node.planned.variables, self._run.namespace)
                    tap = partial(self._check_events, block, f"{block}.{port}", condition, scope)
                    self._tap_removers.append(self._run.tap(block, port, tap))

    def _check_events(self, block: str, location: str, condition: str, scope: Scope, events: Events) -> None:
        if self.hit:
            return
        try:
            is_met = compile_expression(condition, scope, bool) if condition else None
            for id, value in _iterate_values(events):
                if is_met is None or is_met(id, value):
                    event = (
                        _summarize_events({id: value}) if isinstance(events, Mapping) else id[:MAX_ID_LENGTH]
                    )
                    self.hit = RunBanner(f"Breakpoint at {location}: {event}", block, is_error=False)
                    break
        except Exception as error:
            self.hit = RunBanner(f"The breakpoint condition at {location} failed: {error}", block)
        if self.hit:
            self._run.halted = True


def _iterate_values(events: Events) -> Iterator[tuple[str, Any]]:
    """Yield each event's id and value. Those of a message are its text and its first numeric field."""
    if isinstance(events, Mapping):
        yield from events.items()
        return
    for message in events:
        yield (
            message.text,
            next((value for value in message.fields().values() if isinstance(value, float)), 1.0),
        )
