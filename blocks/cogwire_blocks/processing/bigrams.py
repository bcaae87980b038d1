from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from cogwire.runtime import (
    Block,
    Cause,
    Choice,
    Integer,
    Milliseconds,
    Number,
    SignalInput,
    SignalOutput,
    State,
    Text,
    is_on,
    strength,
)


class Bigrams(Block):
    """Converts a sequence to its ordered pairs, adjacent or not: A B C gives AB, AC and BC.

    A set memory can then match order approximately, since a typo changes only a few pairs. A sequence ends at
    the terminator, or after a gap. With `send` at `growing`, pairs come on as they form and stay on until the
    end. With `whole`, they are all sent at the end, which is best for learning. With `latest`, only the
    newest item's pairs are on.
    """

    icon = "link-variant"

    in_ = SignalInput("The items, in order. Simultaneous items are not paired.")
    out = SignalOutput("The pairs.")

    window = Integer(3, "The maximum distance within a pair; 1 pairs only neighbours.", 1, 1000)
    joiner = Text("", "The separator between the two ids of a pair.")
    send = Choice(("growing", "whole", "latest"), "When pairs are on.", restart=True)
    terminator = Text(" ", "The id that ends a sequence.")
    gap = Milliseconds(500, "This long without an item ends a sequence; 0 means never.")
    fade = Number(1.0, "Each item between the two multiplies a pair's level by this.", 0, 1, advanced=True)
    duration = Milliseconds(50, "How long the pairs of a complete sequence stay on.", low=1, advanced=True)
    capacity = Integer(1000, "The maximum pairs kept; the oldest are evicted.", 1, 100_000, advanced=True)

    recent = State(list[dict[str, float]]())
    pairs = State(dict[str, Any]())  # by pair id: the level and the two item ids

    _ended: Mapping[str, Any] = {}  # the pairs of the previous sequence, for `causes`

    def run(self) -> None:
        items = {id: strength(level) for id, level in self.in_.frame.items() if is_on(level)}
        if self.woken and self.gap and not items:
            self._end_sequence()
        is_terminated = items.pop(self.terminator, None) is not None
        if items:
            self._add_pairs(items)
            if self.gap:
                self.wake_after(self.gap)
        if is_terminated:
            self._end_sequence()

    def _add_pairs(self, items: dict[str, float]) -> None:
        new: dict[str, Any] = {}
        for index, earlier in enumerate(self.recent):
            weight = self.fade ** (len(self.recent) - 1 - index)
            for first, first_level in earlier.items():
                for second, level in islice(items.items(), max(self.capacity // len(earlier), 1)):
                    new[first + self.joiner + second] = [min(first_level, level) * weight, first, second]
        self.recent = [*self.recent, items][-self.window :]
        for id in new:
            if (old := self.pairs.pop(id, None)) and self.send != "latest":
                new[id][0] = max(new[id][0], old[0])
        self.pairs.update(new)
        surplus = len(self.pairs) - (len(new) if self.send == "latest" else self.capacity)
        dropped = dict.fromkeys(islice(self.pairs, max(surplus, 0)), 0.0)
        for id in dropped:
            del self.pairs[id]
        if self.send != "whole":
            self.out.send({id: pair[0] for id, pair in new.items()} | dropped)

    def _end_sequence(self) -> None:
        self._ended, self.pairs, self.recent = self.pairs, {}, []
        if self.send == "whole":
            self.out.pulse({id: pair[0] for id, pair in self._ended.items()}, self.duration)
        else:
            self.out.send(dict.fromkeys(self._ended, 0.0))

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        pair = self.pairs.get(id) or self._ended.get(id)
        return [Cause("in", pair[1], "first"), Cause("in", pair[2], "second")] if pair else None
