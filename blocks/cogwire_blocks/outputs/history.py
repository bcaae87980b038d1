from typing import Any

from cogwire.runtime import (
    Block,
    Drawing,
    Input,
    Integer,
    Number,
    Query,
    State,
    Table,
    describe,
    is_array,
    view,
)
from cogwire_blocks._charts import MAX_LANE_COUNT, Span, draw_timeline

MAX_DRAWN_EVENTS = 500  # bounds the drawing time


class History(Block):
    """A scrolling timeline of which ids were on, and when. A message is a mark at its time step."""

    category = "outputs"
    icon = "history"

    in_ = Input("Signals or messages.")

    depth = Integer(200, "The number of events to keep.", 1, 100_000)
    floor = Number(0.0, "A level whose magnitude is at most this counts as off.", low=0)

    ended = State(list[list[Any]]())  # start, id, level or its description, end
    active = State(dict[str, list[Any]]())

    def run(self) -> None:
        now, ended, active = self.now, self.ended, self.active
        for id, level in self.in_.frame.items():
            if event := active.pop(id, None):
                ended.append([*event, now])
            if is_array(level) or abs(level) > self.floor:
                active[id] = [now, id, describe(level) if is_array(level) else level]
        ended += [[now, message.text, describe(message.fields()), now] for message in self.in_.messages]
        if len(ended) > 2 * self.depth:
            del ended[: -self.depth]

    def _list_events(self) -> list[list[Any]]:
        """Return the latest `depth` events, newest first."""
        events = [*self.ended[-self.depth :], *([*event, self.now] for event in self.active.values())]
        return sorted(events, key=lambda event: -event[0])[: self.depth]

    @view("History", Drawing, shown=True)
    def draw_chart(self, query: Query) -> Drawing:
        events = self._list_events()[:MAX_DRAWN_EVENTS]
        lanes = list(dict.fromkeys(event[1] for event in events))[:MAX_LANE_COUNT]
        return draw_timeline(sorted(Span(id, start, end) for start, id, _, end in events if id in lanes))

    @view("Events", Table)
    def draw_table(self, query: Query) -> Table:
        rows = [(start, id, describe(level), end - start) for start, id, level, end in self._list_events()]
        return Table.of(("Start (ms)", "Id", "Level", "Duration (ms)"), rows, query)
