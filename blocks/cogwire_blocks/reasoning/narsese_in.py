from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from cogwire.errors import InputError
from cogwire.io.text_files import read_lines
from cogwire.nars import Command, Sentence, read_script
from cogwire.runtime import Block, File, MessageOutput, Milliseconds, State, Text


def _read_script(source: Path | str) -> Iterator[Sentence | int | Command]:
    lines = read_script(read_lines(source), source) if isinstance(source, Path) else read_script(source)
    return (item for _, item in lines)


def _validate_script(source: Path | str) -> None:
    for _ in _read_script(source):
        pass


class NarseseIn(Block):
    """Plays Narsese sentences, typed in or from a `.nal` file.

    A line with a bare number waits that many ms, and `*concurrent` sends the next sentence in the same time
    step as the last. Other `*` commands belong to the shell, and are skipped with a notice.
    """

    category = "inputs"
    icon = "script-text-outline"

    out = MessageOutput("The sentences.", Sentence)

    text = Text("", "Sentences, one per line.", "narsese", restart=True, check=_validate_script)
    path = File("A file of Narsese.", patterns="*.nal", check=_validate_script, excludes="text")
    start = Milliseconds(0, "When the first sentence is played.", restart=True)
    interval = Milliseconds(1, "The time from one sentence to the next. With 0, they are simultaneous.")

    next_index = State(0)  # of the next sentence in the script

    def check(self) -> None:
        if not self.path and not self.text.strip():
            raise InputError("text and path are both empty; type sentences into text, or set path")

    def begin(self) -> None:
        self._items: Iterator[tuple[int, Any]] = enumerate(_read_script(self.path or self.text))
        if (delay := self._advance_to_sentence(self.start)) is not None:
            self.wake_after(delay)

    def run(self) -> None:
        sentences = [self._next_sentence]
        while (delay := self._advance_to_sentence(self.interval)) == 0:
            sentences.append(self._next_sentence)
        self.out.send(sentences)
        if delay:
            self.wake_after(delay)

    def _advance_to_sentence(self, delay: int) -> int | None:
        """Read up to the next sentence, and return the time until it is due; None at the end."""
        for index, item in self._items:
            if isinstance(item, Sentence):
                self.next_index, self._next_sentence = index, item
                return delay
            if isinstance(item, int):
                delay += item
            elif item.name == "concurrent":
                delay = 0
            elif item.name == "quit":
                break
            elif item.name != "volume":
                self.notify(f"*{item.name} is skipped; in a circuit, set the reasoner's parameters instead")
        return None

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self._items = islice(enumerate(_read_script(self.path or self.text)), self.next_index, None)
        self._advance_to_sentence(0)
