from collections import deque
from collections.abc import Sequence
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import (
    Block,
    Cause,
    Choice,
    Expression,
    Frame,
    Integer,
    Level,
    Milliseconds,
    SignalInput,
    SignalOutput,
    State,
    Text,
    as_level,
    check_broadcast,
    is_on,
    largest,
    strength,
)

_AGGREGATIONS = ("maximum", "mean", "winner", "minimum", "sum", "count", "window_mean", "expression")
MAX_CANCELLATION_RATIO = 1e9  # if an expired level exceeds the running sum by this, the sum is recomputed


class Group(Block):
    """Aggregates all the signals that are on: their maximum, their mean, the winner, and more.

    `winner` passes the strongest ids under their own names, and releases the rest; a tie goes to the one that
    came on first. The other operations give one signal for each group. `window_mean` is the mean of the
    events in the last `window` ms, releases included. `expression` gets the group's levels as the array
    `value`.
    """

    icon = "sigma"

    in_ = SignalInput("The signals to aggregate.", levels=True)
    out = SignalOutput("The result.")

    operation = Choice(_AGGREGATIONS, "The aggregate to compute.")
    id = Text("", "The id of the result; by default, the operation's name.")
    by = Expression("''", "An id's group and result id, such as id.split('_')[0].", "text", advanced=True)
    winners = Integer(1, "How many ids `winner` passes from each group.", low=1, advanced=True)
    window = Milliseconds(1000, "The time span of `window_mean`.", low=1, advanced=True)
    expression = Expression("mean(value)", "The result of the `expression` operation.", advanced=True)

    recent = State(dict[str, Any]())  # for each group: the sum, and the (time, level) of events in the window

    def run(self) -> None:
        if self.operation == "window_mean":
            self.out.hold(self._compute_window_means())
            return
        results: dict[str, Level] = {}
        for name, levels in self._partition_levels(self.in_.levels).items():
            if self.operation == "winner":
                ranked = sorted(levels, key=lambda id: -strength(levels[id]))
                results.update({id: levels[id] for id in ranked[: self.winners]})
            else:
                results[name] = self._aggregate_levels(name, list(levels.values()))
        self.out.hold(results, repeat=self.in_.rose)

    def _partition_levels(self, levels: Frame) -> dict[str, Frame]:
        default = self.id or self.operation
        if self.settings["by"] == "''":
            return {default: levels} if levels else {}
        groups: dict[str, Any] = {}
        for id, level in levels.items():
            groups.setdefault(self.by(id, level) or default, {})[id] = level
        return groups

    def _aggregate_levels(self, name: str, levels: list[Any]) -> Level:
        match self.operation:
            case "maximum":
                return largest(levels)
            case "minimum":
                return as_level(-largest([-level for level in levels]))
            case "sum":
                return as_level(sum(check_broadcast(*levels)))
            case "mean":
                return as_level(sum(check_broadcast(*levels)) / len(levels))
            case "count":
                return float(len(levels))
        if len({getattr(level, "shape", ()) for level in levels}) > 1:
            raise InputError(f"the levels of group {name!r} differ in shape; separate them with by")
        return self.expression(name, as_level(levels))  # type: ignore[no-any-return]

    def _compute_window_means(self) -> Frame:
        for name, frame in self._partition_levels(self.in_.frame).items():
            window = self.recent.setdefault(name, [0.0, deque()])
            window[0] = sum(check_broadcast(window[0], *frame.values()))
            window[1].extend((self.now, level) for level in frame.values())
        for name, window in list(self.recent.items()):
            while window[1] and window[1][0][0] <= self.now - self.window:
                window[0] = window[0] - (expired := window[1].popleft()[1])
                if not strength(abs(expired)) <= MAX_CANCELLATION_RATIO * strength(abs(window[0])):
                    window[0] = sum(level for _, level in window[1])
            if not window[1]:
                del self.recent[name]
        if self.recent:
            self.wake_after(min(events[0][0] for _, events in self.recent.values()) + self.window - self.now)
        return {name: as_level(total / len(events)) for name, (total, events) in self.recent.items()}

    def export_state(self) -> Any:
        return {name: [total, list(events)] for name, (total, events) in self.recent.items()}

    def restore_state(self, state: Any) -> None:
        self.recent = {name: [total, deque(events)] for name, (total, events) in state.items()}

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        if self.operation == "winner":
            return [Cause("in", id, "the strongest" if is_on(self.in_.levels.get(id, 0.0)) else "")]
        return [Cause("in", source) for source in self._partition_levels(self.in_.levels).get(id, ())] or None
