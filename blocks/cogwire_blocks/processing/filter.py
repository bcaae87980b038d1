from collections.abc import Sequence

from cogwire.runtime import Block, Cause, Expression, Flag, SignalInput, SignalOutput, State, is_on


class Filter(Block):
    """Passes the events for which an expression is true.

    A release is filtered like any other event, so `value > 0.5` blocks it and the downstream level stays on.
    Turn on `release` to get a threshold instead.
    """

    icon = "filter-outline"

    in_ = SignalInput("The events to test.")
    out = SignalOutput("The events that pass.")

    keep = Expression("true", "The test, such as value > 0.5 or id.startswith('cat').", gives="flag")
    release = Flag(False, "Return an id to 0 when it stops passing.")

    passing = State(dict[str, bool]())

    def run(self) -> None:
        frame = self.in_.frame
        events = {id: level for id, level in frame.items() if self.keep(id, level)}
        if self.release:
            for id in frame:
                if is_on(events.get(id, 0.0)):
                    self.passing[id] = True
                elif self.passing.pop(id, False):
                    events[id] = 0.0
        self.out.send(events)

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        return [Cause("in", id)]
