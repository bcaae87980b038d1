from collections.abc import Sequence

from cogwire.factors import parse_fact
from cogwire.nars import PRESENT, Sentence, Truth, atom, compound
from cogwire.runtime import Block, Cause, Flag, MessageOutput, Number, SignalInput
from cogwire_blocks.reasoning._factor_block import get_active_levels


class FactsToNarsese(Block):
    """Converts facts and relations, as `rules` and `imagery` send them, to Narsese.

    `left_of(a,b)` becomes `<(a * b) --> left_of>`, and `box(a)` becomes `<a --> box>`. The level is the
    frequency, up to 1. When a fact is released, it is sent with frequency 0.
    """

    category = "reasoning"
    icon = "message-arrow-right"

    in_ = SignalInput("Facts, such as left_of(a,b).")
    out = MessageOutput("The sentences.", Sentence)

    eternal = Flag(False, "Send eternal judgements and ignore releases. Otherwise facts are events.")
    confidence = Number(0.9, "The confidence of a sentence.", 0, 0.999)

    def begin(self) -> None:
        self._sources: dict[Sentence, str] = {}

    def run(self) -> None:
        levels = get_active_levels(self.in_.frame)
        ids = levels if self.eternal else self.in_.frame
        self._sources = {self._create_sentence(id, levels.get(id, 0.0)): id for id in ids}
        self.out.send(list(self._sources))

    def _create_sentence(self, id: str, level: float) -> Sentence:
        name, arguments, is_negated = parse_fact(id)
        term, terms = atom(name), [atom(argument.text) for argument in arguments]
        if terms:
            term = compound("-->", [compound("*", terms) if len(terms) > 1 else terms[0], term])
        frequency = min(max(level, 0.0), 1.0)
        truth = Truth(1 - frequency if is_negated else frequency, self.confidence)
        return Sentence(term, ".", truth) if self.eternal else Sentence(term, ".", truth, PRESENT)

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        return [Cause("in", source) for sentence, source in self._sources.items() if sentence.text == id]
