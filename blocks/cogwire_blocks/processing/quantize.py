import math
from bisect import bisect_right
from collections.abc import Sequence

from cogwire.errors import InputError
from cogwire.nars import PRESENT, Sentence, atom, compound, statement
from cogwire.runtime import (
    Block,
    Cause,
    Flag,
    Integer,
    Lines,
    MessageOutput,
    Numbers,
    SignalInput,
    SignalOutput,
    State,
    Texts,
    is_array,
)
from cogwire_blocks._quantiles import BAND_NAMES, calibrate_edges


class Quantize(Block):
    """Converts continuous readings to events, by the band that each falls in.

    A reading of `speed` becomes `<speed --> [low]>. :|:`, and the signal `speed_low`. Give the `edges`
    between the bands, or leave them empty: each id then gets equal-frequency `bands` from its first 200
    readings.
    """

    icon = "stairs"

    in_ = SignalInput("The readings.")
    events = MessageOutput("A Narsese event for each reading.", Sentence)
    signals = SignalOutput("A signal that is on for each id's current band.")

    edges = Numbers((), "The band boundaries, increasing. A reading on one is in the higher band.")
    bands = Integer(3, "The number of bands, without edges.", 2, 100, restart=True, excludes="edges")
    names = Texts((), "A name for each band, from the lowest.")
    changes_only = Flag(False, "Send an event only when a reading has moved to another band.")

    samples = State(dict[str, list[float]]())  # sorted
    current = State(dict[str, str]())

    event_lines = Lines("Events", "events")

    def check(self) -> None:
        if list(self.edges) != sorted({*self.edges}):
            raise InputError(f"edges must be strictly increasing, got {list(self.edges)!r:.60}; sort them")
        if self.names and not (count := self._count_bands()) == len({*self.names}) == len(self.names):
            raise InputError(f"names is {list(self.names)!r:.60}; give {count} different names, or none")

    def _count_bands(self) -> int:
        return len(self.edges) + 1 if self.edges else self.bands

    def configure(self) -> None:
        count = self._count_bands()
        self._names = self.names or BAND_NAMES.get(count) or [f"band{number + 1}" for number in range(count)]

    def run(self) -> None:
        sentences = []
        for id, level in self.in_.frame.items():
            if is_array(level):
                raise InputError(f"{id!r} is an array; send its numbers as ids of their own")
            if math.isnan(level):
                continue
            edges = self.edges or calibrate_edges(self.samples.setdefault(id, []), level, self.bands)
            name = self._names[bisect_right(edges, level)]
            if not self.changes_only or self.current.get(id) != name:
                term = statement(atom(id), "-->", compound("[", [atom(name)]))
                sentences.append(Sentence(term, tense=PRESENT))
            self.current[id] = name
        self.events.send(sentences)
        self.signals.hold({f"{id}_{name}": 1.0 for id, name in self.current.items()}, not self.changes_only)

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        prefixes = {name: (f"<{atom(name).text} ", f"{name}_") for name in self.in_.frame or self.current}
        return [Cause("in", name) for name in prefixes if id.startswith(prefixes[name])] or None
