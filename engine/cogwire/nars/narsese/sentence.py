"""Sentences: the input and output of a reasoner."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from cogwire.nars.narsese import parser
from cogwire.nars.narsese.terms import MAX_CYCLE_DIGITS, QUERY, Term, normalize_term
from cogwire.nars.narsese.truth import Truth

JUDGEMENT, QUESTION, GOAL, QUEST = ".", "?", "!", "@"
ETERNAL, PRESENT, PAST, FUTURE = "", ":|:", ":\\:", ":/:"
_is_absolute_tense = re.compile(rf":!-?\d{{1,{MAX_CYCLE_DIGITS}}}:").fullmatch


@dataclass(frozen=True, slots=True)
class Sentence:
    """An immutable message. Judgements and goals have a truth value, ⟨1, 0.9⟩ by default."""

    TYPE_TAG = "Sentence"

    term: Term
    punctuation: str = JUDGEMENT
    truth: Truth | None = None
    tense: str = ETERNAL
    """Empty, `:|:`, `:\\:`, `:/:`, or `:!n:` for cycle n of the receiver's clock."""
    reported: bool = field(default=False, compare=False)
    """It is a reasoner's output. Its evidential base is unknown, so the receiver never revises with it."""
    reading: bool = field(default=False, compare=False)
    """It is an eternal sensor judgement, which replaces the previous reading of its term."""

    def __post_init__(self) -> None:
        if self.punctuation not in (JUDGEMENT, QUESTION, GOAL, QUEST):
            raise ValueError(f"punctuation must be one of . ? ! @, got {self.punctuation!r}")
        if self.tense not in (ETERNAL, PRESENT, PAST, FUTURE) and not _is_absolute_tense(self.tense):
            raise ValueError(f"tense must be empty, :|:, :\\:, :/: or such as :!5:, got {self.tense!r}")
        if self.term.variables:
            if self.term.variables & QUERY and self.punctuation == JUDGEMENT:
                raise ValueError(f"only a question or a goal can have a ?variable, got {self.text:.80}")
            object.__setattr__(self, "term", normalize_term(self.term))
        if self.punctuation in (QUESTION, QUEST):
            object.__setattr__(self, "truth", None)
            return
        frequency, confidence = self.truth or Truth()
        if not (0 <= frequency <= 1 and 0 <= confidence < 1):
            raise ValueError(f"frequency must be in [0, 1] and confidence in [0, 1), got {self.truth}")
        object.__setattr__(self, "truth", Truth(float(frequency), float(confidence)))

    @property
    def text(self) -> str:
        """Canonical Narsese, without the truth value."""
        return f"{self.term.text}{self.punctuation} {self.tense}".rstrip()

    def fields(self) -> dict[str, float]:
        return self.truth._asdict() if self.truth else {}

    def __str__(self) -> str:
        return f"{self.text} {self.truth}" if self.truth else self.text

    def __repr__(self) -> str:
        return f"parse({str(self)!r})"

    def to_plain(self) -> Any:
        return [str(self), self.reported, True] if self.reading else [str(self), self.reported]

    @classmethod
    def from_plain(cls, data: Any) -> Self:
        flags: list[Any] = [bool(flag) for flag in data[1:]]
        return parser.parse_sentence(data[0], lambda *fields: cls(*fields, *flags), is_stored=True)


def parse(text: str) -> Sentence:
    """Parse one sentence, such as `<bird --> animal>. %0.9;0.8%`."""
    return _parse_cached(text)


@lru_cache(maxsize=1024)
def _parse_cached(text: str) -> Sentence:
    return parser.parse_sentence(text, Sentence)
