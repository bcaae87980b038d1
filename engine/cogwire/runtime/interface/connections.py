"""The ports and links of a running circuit, which carry events from one block to the next."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappush
from typing import Any

from cogwire.runtime.expressions.arrays import is_array
from cogwire.runtime.interface.clock import MAX_PENDING_EVENTS, Clock, create_overflow_error
from cogwire.runtime.interface.events import NO_EVENTS, Events, Frame, Message, is_on, largest, to_pairs

Route = Callable[[Any], None]

MAX_RELEASED_IDS = 4096  # that a monitored output retains, since pruning them takes time
MAX_SENDERS_MERGED_PER_ID = 8  # with more, one pass over the links is faster than one pass per id
_PULSE_END = -1  # the duration in the payload that releases a pulse


def select_active(levels: Frame) -> dict[str, Any]:
    """Return the levels that are on."""
    return {
        id: level for id, level in levels.items() if (level if level.__class__ is float else is_on(level))
    }


def _update_levels(levels: dict[str, Any], frame: Frame) -> bool:
    """Apply `frame` to `levels`, and return whether any level rose or was repeated."""
    rose = False
    for id, level in frame.items():
        if level.__class__ is not float and is_array(level):
            levels[id], rose = level, True
        elif level:
            if not rose:
                previous = levels.get(id)
                rose = previous is None or is_array(previous) or level >= previous
            levels[id] = level
        else:
            levels.pop(id, None)
    if len(levels) > MAX_PENDING_EVENTS:
        raise create_overflow_error("signals are on at one input")
    return rose


class Inlet:
    """The events that an input has received in this time step. Blocks only read it.

    `frame` holds the signal events and `messages` the messages. An input that declares `levels` also has
    `levels`, the ids that are on, and `rose`, whether a sender raised or repeated a level in this step.
    """

    def __init__(self, key: str, clock: Clock, tracks_levels: bool, is_sink: bool) -> None:
        self.key = key
        self.frame: Frame = NO_EVENTS
        self.messages: Sequence[Any] = ()
        self.levels: dict[str, Any] = {}
        self.rose = False
        self.channels: list[Channel] = []
        self.tracks_levels = tracks_levels
        self.is_sink = is_sink  # its block displays or records events
        self.rank = 0
        self.taps: list[Route] = []
        self._ready = clock.ready

    def list_events(self) -> Iterable[tuple[str, Any]]:
        """Return signals as (id, level) and messages as (text, fields)."""
        return [*self.frame.items(), *to_pairs(self.messages)] if self.messages else self.frame.items()

    @property
    def is_direct(self) -> bool:
        """Whether frames need no merging, ordering or level tracking."""
        if self.tracks_levels or len(self.channels) > 1:
            return False
        return all(isinstance(channel.outlet, SignalOutlet) for channel in self.channels)

    def receive_frame(self, frame: Frame) -> None:
        if self.frame is not NO_EVENTS:
            self.frame = {**self.frame, **frame}
        elif frame:
            self.frame = frame
            heappush(self._ready, self.rank)

    def deliver_payload(self, ids: Sequence[str]) -> None:
        """Recompute the levels of `ids`, after a link was added or removed."""
        self.receive_frame({id: self._merge_level(id) for id in ids})

    def _merge_level(self, id: str) -> Any:
        level = 0.0
        for channel in self.channels:
            if id in channel.levels:
                other = channel.levels[id]
                if level.__class__ is not float or other.__class__ is not float:
                    level = largest((level, other))  # type: ignore[assignment]
                elif other and (other > level or not level):  # `largest`, inlined for speed
                    level = other
        return level

    def collect_events(self) -> None:
        """Merge the pending events of all links, immediately before the block runs."""
        self.rose = False
        frames = [self.frame] if self.frame else []
        messages: list[Message] = []
        for channel in self.channels:
            if events := channel.pending_events:
                channel.pending_events = ()
                if isinstance(events, list):
                    messages += events
                else:
                    self.rose |= _update_levels(channel.levels, events)
                    frames.append(events)
        self.messages = messages
        if not frames:
            return
        if (sender_count := len(self.channels)) > MAX_SENDERS_MERGED_PER_ID:
            self.frame = self._merge_frames(frames)
        elif sender_count == 1 and len(frames) == 1:
            self.frame = frames[0]
        else:
            self.frame = merged = {}
            for frame in frames:
                for id in frame:
                    merged[id] = self._merge_level(id)
        if self.tracks_levels:
            _update_levels(self.levels, self.frame)

    def _merge_frames(self, frames: Iterable[Frame]) -> Frame:
        levels_by_id: dict[str, list[Any]] = {id: [] for frame in frames for id in frame}
        for channel in self.channels:
            for id in channel.levels.keys() & levels_by_id.keys():
                levels_by_id[id].append(channel.levels[id])
        return {id: largest(levels) for id, levels in levels_by_id.items()}


class Channel:
    """A link in a run. It stores its sender's levels if the input merges or tracks them."""

    def __init__(self, outlet: "Outlet", inlet: Inlet, clock: Clock) -> None:
        self.outlet, self.inlet = outlet, inlet
        self.lag = 0
        self.levels = select_active(outlet.levels)
        self.pending_events: Any = ()
        self.deliver_payload: Route = inlet.receive_frame
        self._clock = clock

    @property
    def key(self) -> str:
        return f"{self.outlet.key} {self.inlet.key}"

    def select_route(self) -> Route:
        """Return the function that the sender calls: the fastest one that suits the input."""
        if self.inlet.is_direct:
            self.deliver_payload, self.levels = self.inlet.receive_frame, self.outlet.levels
        else:
            is_signal = isinstance(self.outlet, SignalOutlet)
            self.deliver_payload = self._queue_frame if is_signal else self._queue_messages
            if self.levels is self.outlet.levels:
                self.levels = select_active(self.levels)
        return self._send_with_lag if self.lag else self.deliver_payload

    def _send_with_lag(self, events: Events) -> None:
        if events:
            self._clock.schedule_payload(self._clock.now + self.lag, self, events)

    def _queue_frame(self, frame: Frame) -> None:
        if frame:
            self.pending_events = {**self.pending_events, **frame} if self.pending_events else frame
            heappush(self._clock.ready, self.inlet.rank)

    def _queue_messages(self, messages: Sequence[Message]) -> None:
        if not messages:
            return
        if len(self.pending_events) + len(messages) > MAX_PENDING_EVENTS:
            raise create_overflow_error("messages arrived in one time step")
        if not self.pending_events:
            self.pending_events = []
            heappush(self._clock.ready, self.inlet.rank)
        self.pending_events += messages


class Outlet:
    """An output of `block`. Events that are passed to `send` must not be modified afterwards."""

    def __init__(self, key: str, block: Any, clock: Clock, is_monitored: bool) -> None:
        self.key, self.block = key, block
        self.channels: list[Channel] = []
        self.taps: list[Route] = []
        self.delay: int | Callable[..., int] = 0
        self.send: Route = self._emit_events
        self.decision_time: int | None = None  # while delayed events are emitted, when the block sent them
        # Only a monitored output maintains these, for links that are added later and for status lines.
        self.is_monitored = is_monitored
        self.levels: dict[str, Any] = {}
        self.sent_count = 0
        self.latest_events: Events = ()
        self._clock = clock
        self._routes: list[Route] = []

    @property
    def linked(self) -> bool:
        return bool(self.channels)

    @property
    def has_listeners(self) -> bool:
        """Whether a link or a view receives the events. If not, a block can skip expensive output."""
        return bool(self._routes)

    def update_routes(self) -> None:
        self._routes = [*(channel.select_route() for channel in self.channels), *self.taps]
        self._select_send()

    def _select_send(self) -> None:
        # Most outputs have one link and no delay. For those, `send` is the input's own method.
        if self.delay:
            self.send = self.send_after
        elif len(self._routes) == 1 and not self.taps:
            self.send = self._create_fast_path(self.channels[0])
        else:
            self.send = self._emit_events

    def _create_fast_path(self, channel: Channel) -> Route:
        return self._emit_events if self.is_monitored else self._routes[0]

    def send_after(self, events: Any, delay: int = 0, duration: int = 0) -> None:
        """Send `events` after `delay` ms plus the block's own delay."""
        for block_delay, group in self._group_by_delay(events):
            payload = group, duration, self._clock.now
            if delay + block_delay:
                self._clock.schedule_payload(self._clock.now + delay + block_delay, self, payload)
            else:
                self.deliver_payload(payload)

    def _group_by_delay(self, events: Any) -> Iterable[tuple[int, Any]]:
        return [(self.delay() if callable(self.delay) else self.delay, events)] if events else ()

    def deliver_payload(self, payload: Sequence[Any]) -> None:
        events, _, self.decision_time = payload
        self._emit_events(events)
        self.decision_time = None

    def _emit_events(self, events: Any) -> None:
        if events:
            self.sent_count += len(events)
            self.latest_events = events
            for route in self._routes:
                route(events)

    def export_state(self) -> Any:
        return None

    def restore_state(self, state: Any) -> None:
        self.latest_events = ()


class SignalOutlet(Outlet):
    def __init__(self, key: str, block: Any, clock: Clock, is_monitored: bool) -> None:
        super().__init__(key, block, clock, is_monitored)
        self._held_levels: Frame = NO_EVENTS
        self._release_times: dict[str, int] = {}
        self._prune_threshold = MAX_RELEASED_IDS
        self._shares_levels = False  # whether `levels` is the dict that a link maintains anyway

    def update_routes(self) -> None:
        if self._shares_levels:
            self.levels = select_active(self.levels)
        super().update_routes()
        are_current = all(not (channel.lag or channel.inlet.is_direct) for channel in self.channels)
        self._shares_levels = self.is_monitored and self.linked and are_current
        if self._shares_levels:
            self.levels = self.channels[0].levels

    def pulse(self, frame: Frame, duration: int) -> None:
        """Send levels that return to 0 after `duration` ms (0: never), unless they are sent again first."""
        self.send_after(frame, 0, duration)

    def hold(self, levels: Frame, repeat: bool = True) -> None:
        """Set the output's levels. Previously held ids that are not in `levels` return to 0.

        Pass `repeat=inlet.rose`, so that a release upstream does not appear as a new event downstream.
        """
        previous, self._held_levels = self._held_levels, levels
        frame = {id: 0.0 for id in previous if id not in levels}
        if not repeat:
            levels = {id: level for id, level in levels.items() if _has_changed(level, previous.get(id, 0.0))}
        frame.update(levels)
        self.send(frame)

    def _create_fast_path(self, channel: Channel) -> Route:
        if self._release_times:
            return self._emit_events
        if not self.is_monitored or channel.lag or not channel.inlet.is_direct:
            return super()._create_fast_path(channel)
        inlet, levels, ready = channel.inlet, self.levels, self._clock.ready

        def send_frame(frame: Frame) -> None:
            """Inline the common case of `_emit_events` and `Inlet.receive_frame`, for speed."""
            nonlocal levels
            if inlet.frame is not NO_EVENTS or len(levels) > self._prune_threshold:
                self._emit_events(frame)
            elif frame:
                self.sent_count += len(frame)
                levels |= frame
                inlet.frame = self.latest_events = frame
                heappush(ready, inlet.rank)

        return send_frame

    def _group_by_delay(self, events: Frame) -> Iterable[tuple[int, Any]]:
        if not callable(self.delay):
            return super()._group_by_delay(events)
        frames: dict[int, dict[str, Any]] = {}
        for id, level in events.items():
            frames.setdefault(self.delay(id, level), {})[id] = level
        return frames.items()

    def deliver_payload(self, payload: Sequence[Any]) -> None:
        frame, duration, self.decision_time = payload
        now = self._clock.now
        if duration <= _PULSE_END:
            frame = {id: 0.0 for id in frame if self._release_times.get(id) == now}
        self._emit_events(frame)
        if duration > 0 and (ids := list(select_active(frame))):
            self._release_times.update(dict.fromkeys(ids, now + duration))
            self._clock.schedule_payload(now + duration, self, (ids, _PULSE_END, self.decision_time))
            if not self.delay:
                self.send = self._emit_events
        self.decision_time = None

    def _emit_events(self, frame: Frame) -> None:
        if not frame:
            return
        if self._release_times:
            for id in frame:
                self._release_times.pop(id, None)
        if self.is_monitored:
            self.sent_count += len(frame)
            self.latest_events = frame
            if not self._shares_levels:
                self.levels |= frame
                if len(self.levels) > self._prune_threshold:
                    self._set_levels(select_active(self.levels))
        for route in self._routes:
            route(frame)

    def _set_levels(self, levels: Frame) -> None:
        self.levels.clear()  # in place, since direct links share the dict
        if len(levels) < MAX_PENDING_EVENTS:
            self.levels.update(levels)
        self._prune_threshold = MAX_RELEASED_IDS + 2 * len(self.levels)

    def export_state(self) -> Any:
        return dict(self._held_levels), self._release_times, select_active(self.levels)

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self._held_levels, self._release_times, levels = state
        self._set_levels(levels if self.is_monitored else {})
        self._select_send()


def _has_changed(level: Any, previous: Any) -> bool:
    return is_array(level) or is_array(previous) or bool(level != previous)
