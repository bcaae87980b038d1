from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogwire.io.text_files import read_lines
from cogwire.nars import Sentence
from cogwire.nars.language import read_pairs
from cogwire.runtime import Block, Control, Entry, File, MessageOutput, Milliseconds, State, Text


def _read_sentences(source: Path | str) -> list[Sentence]:
    return list(read_pairs(read_lines(source), source) if isinstance(source, Path) else read_pairs(source))


class LanguageIn(Block):
    """Trains a reasoner on words and sentences, and asks about them, in lines of text.

    `cat eat fish = <(CAT * FISH) --> FOOD>` is a positive example, and with `!=` a negative one. Bare words
    ask what they mean, and `? = meaning` asks how to say it. A hyphen splits a word, as in `walk-ed`.
    The file is played first, and then the text.
    """

    category = "inputs"
    icon = "translate"
    live = True

    out = MessageOutput("Judgements and questions about what words `represent`.", Sentence)

    path = File("A file of such lines.", patterns="*.txt", check=_read_sentences)
    text = Text("", "More lines.", "text", restart=True, check=_read_sentences)
    start = Milliseconds(0, "When the first line is played.", restart=True)
    interval = Milliseconds(10, "The time from one line to the next.", 1)

    next_index = State(0)
    typed = State(list[Sentence]())

    def controls(self) -> Sequence[Control]:
        return [Entry("line", "Words, or words = meaning", "dog eat fish")]

    def begin(self) -> None:
        self._lines = _read_sentences(self.path or "") + _read_sentences(self.text)
        if self._lines:
            self.wake_after(self.start)

    def receive(self, control: str, value: Any) -> None:
        self.typed += _read_sentences(value)

    def run(self) -> None:
        sentences, self.typed = self.typed, []
        if self.woken:
            sentences[:0] = self._lines[self.next_index : self.next_index + 1]
            self.next_index += 1
            if self.next_index < len(self._lines):
                self.wake_after(self.interval)
        if sentences:
            self.out.send(sentences)
