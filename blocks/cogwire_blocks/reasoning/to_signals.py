from collections.abc import Sequence

from cogwire.nars import Sentence, operation_parts
from cogwire.runtime import Block, Cause, Choice, MessageInput, Milliseconds, SignalOutput


class ToSignals(Block):
    """Turns Narsese sentences into signals.

    The id is the sentence's term; for a bare name, that name; for an operation, its name and arguments,
    as in `left` or `pick key`. A question has the level 1.
    """

    category = "reasoning"
    icon = "message-arrow-left-outline"

    in_ = MessageInput("Sentences.")
    out = SignalOutput("A signal for each.")

    level = Choice(("expectation", "frequency", "confidence"), "Which part of the truth value is the level.")
    duration = Milliseconds(0, "How long a signal stays on; 0 means until its term comes again.")

    def run(self) -> None:
        levels = {
            _get_id(sentence): float(getattr(sentence.truth, self.level)) if sentence.truth else 1.0
            for sentence in self._list_sentences()
        }
        self.out.pulse(levels, self.duration)

    def _list_sentences(self) -> list[Sentence]:
        return [message for message in self.in_.messages if isinstance(message, Sentence)]

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        return [Cause("in", sentence.text) for sentence in self._list_sentences() if _get_id(sentence) == id]


def _get_id(sentence: Sentence) -> str:
    if parts := operation_parts(sentence.term):
        words = [term.name or term.text for term in parts[1] if term.text != "{SELF}"]
        return " ".join([parts[0].removeprefix("^"), *words])
    return sentence.term.name or sentence.term.text
