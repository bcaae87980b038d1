from collections.abc import Iterator
from typing import NamedTuple

from cogwire.formats.prose import TOKEN_PATTERN, WORD_PATTERN, normalize_line, split_sentences
from cogwire.io.text_files import read_lines
from cogwire.runtime import Choice, File, Flag, Lines, Milliseconds, SignalOutput, Text
from cogwire_blocks.inputs._sequence_source import ENCODING_HELP, UniformSequenceSource, require_content


class _Token(NamedTuple):
    ids: list[str]
    parent: str
    is_last: bool


class TextIn(UniformSequenceSource):
    """Plays prose as words, characters, sentences or lines.

    Words are grouped into sentences, and characters into words. Each group is followed by the `terminator`,
    if set, and the `pause`; either marks the end of a sequence for a sequence memory. When playing by
    character, the default terminator is a space.
    """

    icon = "text-long"

    out = SignalOutput("The tokens, in order.")
    whole = SignalOutput("The word or sentence that contains each token.")

    path = File("The text to play.", patterns="*.txt *.md")
    text = Text("", "A text to play instead of a file.", syntax="text", restart=True, excludes="path")
    unit = Choice(("word", "character", "sentence", "line"), "The unit of a token.", restart=True)
    terminator = Text("", "An id to play after each group.", restart=True)
    pause = Milliseconds(0, "Extra time after each group.")
    as_words = Flag(False, "Play a sentence or line as all its words at once, not as one id.", restart=True)
    by_line = Flag(False, "End a sentence at each line end, as in a list.", restart=True, advanced=True)
    punctuation = Flag(False, "Play punctuation marks too.", restart=True, advanced=True)
    keep_case = Flag(False, "Keep letter case.", restart=True, advanced=True)
    encoding = Text("", ENCODING_HELP, restart=True, advanced=True, excludes="text")

    pieces = Lines("Played", "out")

    def check(self) -> None:
        require_content(self.path, self.text, "some words")

    def iterate_items(self) -> Iterator[_Token]:
        source = read_lines(self.path, self.encoding) if self.path else self.text.splitlines()
        lines = map(normalize_line, source)
        find_words = (TOKEN_PATTERN if self.punctuation else WORD_PATTERN).findall
        terminator = self.terminator or (" " if self.unit == "character" else "")
        for passage in lines if self.unit == "line" else split_sentences(lines, self.by_line):
            text = passage if self.keep_case else passage.lower()
            if not (words := find_words(text)):
                continue
            if self.unit == "character":
                words = text.split() if self.punctuation else words
                groups = [(word, [[character] for character in word]) for word in words]
            elif self.unit == "word":
                groups = [(" ".join(words), [[word] for word in words])]
            else:
                name = text if self.punctuation else " ".join(words)
                groups = [(name, [words if self.as_words else [name]])]
            for parent, tokens in groups:
                tokens += [[terminator]] if terminator else []
                yield from (_Token(ids, parent, ids is tokens[-1]) for ids in tokens)

    def play_item(self, token: _Token) -> None:
        self.out.pulse(dict.fromkeys(token.ids, 1.0), self.pulse_duration)
        if self.whole.has_listeners:
            self.whole.pulse({token.parent: 1.0}, self.pulse_duration)

    def get_delay(self, item: _Token | None, next_item: _Token) -> int:
        return 0 if item is None else self.interval + self.pause * item.is_last
