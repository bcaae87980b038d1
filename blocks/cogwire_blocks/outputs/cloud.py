import heapq

from cogwire.runtime import Block, Flag, Integer, Query, SignalInput, State, is_on, strength, view
from cogwire.runtime import Cloud as Words


class Cloud(Block):
    """Shows the ids that are on as words, sized by their levels."""

    category = "outputs"
    icon = "cloud-outline"

    in_ = SignalInput("The signals to show.")

    top = Integer(40, "The maximum number of words; the strongest are shown.", 1, 500)
    linger = Flag(True, "Keep showing released words until new ones arrive.")

    active = State(dict[str, float]())
    released = State(dict[str, float]())

    def run(self) -> None:
        frame = self.in_.frame
        for id, level in frame.items():
            if is_on(level):
                self.active[id] = strength(level)
            elif id in self.active:
                self.released[id] = self.active.pop(id)
        if self.released and any(map(is_on, frame.values())):
            self.released = {}

    @view("Cloud", Words, shown=True)
    def draw_cloud(self, query: Query) -> Words:
        levels = self.active or (self.released if self.linger else {})
        return Words(dict(heapq.nlargest(self.top, levels.items(), key=lambda word: word[1])))
