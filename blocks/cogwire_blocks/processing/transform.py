from collections.abc import Sequence
from math import inf
from typing import Any

from cogwire.runtime import (
    Block,
    Cause,
    Expression,
    Frame,
    SignalInput,
    SignalOutput,
    State,
    Variable,
    is_on,
    largest,
    strongest,
)


class Transform(Block):
    """Rewrites each event with expressions of `t`, `id`, `value` and the shared variables.

    Ids that map to the same new id are combined by their maximum level, and a release goes to the new id that
    its signal was given. The block can also write a shared variable, from the strongest input event.
    """

    icon = "function-variant"

    in_ = SignalInput("The events to rewrite.")
    out = SignalOutput("The rewritten events.")

    id = Expression("id", "The new id, such as f'seen_{id}'.", gives="text")
    value = Expression("value", "The new level, such as value * 2.")
    variable = Variable("", "A shared variable to write.", advanced=True)
    write_ = Expression("value", "The value to write: a number or text.", gives="any", advanced=True)

    names = State(dict[str, str]())  # the new name of each id that is on
    levels_by_name = State(dict[str, dict[str, Any]]())  # for each new name, the level from each such id

    def configure(self) -> None:
        self._renames = self.settings["id"] != "id" or bool(self.names)
        self._maps_levels_only = not self._renames and not self.variable

    def run(self) -> None:
        frame = self.in_.frame
        if not self._maps_levels_only:
            if self.variable:
                id = strongest(frame, -inf) or next(iter(frame))
                self.write(self.variable, self.write_(id, frame[id]))
            if self._renames:
                self.out.send(self._rename_frame(frame))
                return
        compute_level, send, events = self.value, self.out.send, {}
        for id in frame:
            events[id] = compute_level(id, frame[id])
        send(events)

    def _rename_frame(self, frame: Frame) -> Frame:
        affected: dict[str, list[Any]] = {}  # by new name: the rewritten releases
        for id, level in frame.items():
            if (name := self.names.pop(id, None)) is not None:
                del self.levels_by_name[name][id]
                affected.setdefault(name, [])
            if is_on(level):
                name = self.names[id] = self.id(id, level)
                self.levels_by_name.setdefault(name, {})[id] = self.value(id, level)
                affected.setdefault(name, [])
            else:
                name = self.id(id, level) if name is None else name
                affected.setdefault(name, []).append(self.value(id, level))
        events = {}
        for name, releases in affected.items():
            if not (levels := self.levels_by_name.get(name, {})):
                self.levels_by_name.pop(name, None)
            events[name] = largest([*levels.values(), *releases])
        return events

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self.configure()

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        sources = self.levels_by_name.get(id, ()) if self._renames else [id]
        return [Cause("in", source) for source in sources] or None
