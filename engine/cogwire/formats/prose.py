"""Splits prose into sentences and words."""

import re
from collections.abc import Iterable, Iterator

from cogwire.formats.cell_text import normalize_unicode

MAX_SENTENCE_LENGTH = 10_000  # characters; bounds the buffer for a text without full stops

# A letter is anything but punctuation, since \w would split the scripts that write vowels as diacritics.
_LETTER_CLASS = r"[^\s!-/:-@\[-`{-~¡«·»¿।\u2010-\u205e\u3001-\u3011！，：；？]"
WORD_PATTERN = re.compile(rf"{_LETTER_CLASS}+(?:(?:['-]|(?<=\d)[.,](?=\d)){_LETTER_CLASS}+)*")
TOKEN_PATTERN = re.compile(rf"{WORD_PATTERN.pattern}|\S")  # a word or a punctuation mark
_SENTENCE_END = re.compile(r"""(?<![.!?])[.!?]++(?:["')\]»]++ (?![a-z])| )|[。！？।]+""")
_ABBREVIATION_END = re.compile(r"(?:\b(?i:mrs?|ms|dr|prof|st|vs|e\.g|i\.e)|\b[A-HJ-Z])\. $")
_ASCII_QUOTES = str.maketrans("‘’“”", "''\"\"", "\xad")


def normalize_line(line: str) -> str:
    return " ".join(normalize_unicode(line).translate(_ASCII_QUOTES).split())


def split_sentences(lines: Iterable[str], by_line: bool) -> Iterator[str]:
    """Yield sentences, which end at terminal punctuation or an empty line, wherever lines are wrapped."""
    text, search_start = "", 0
    for line in lines:
        text += f"{line} " if line else ""
        is_break = by_line or not line or len(text) > MAX_SENTENCE_LENGTH
        start = 0
        for match in _SENTENCE_END.finditer(text, search_start):
            is_final = is_break or match.end() < len(text)  # the text after a closing quote decides
            if is_final and not _ABBREVIATION_END.search(text, max(match.end() - 7, 0), match.end()):
                yield text[start : match.end()].strip()
                start = match.end()
        text = text[start:]
        if is_break:
            yield text.strip()
            text = ""
        search_start = text.rfind(" ", 0, -1) + 1
    yield text.strip()
