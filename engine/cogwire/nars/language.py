"""Parses "words = meaning" lines as Narsese. The reasoner has no grammar: it learns from such pairs."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cogwire.nars.logic.variadic_rules import create_relation, split_relation
from cogwire.nars.narsese.parser import NarseseError, parse_lines, parse_term
from cogwire.nars.narsese.sentence import JUDGEMENT, QUESTION, Sentence, parse
from cogwire.nars.narsese.term_limits import LENGTH_ERROR, MAX_SENTENCE_LENGTH, find_limit_violation
from cogwire.nars.narsese.terms import QUERY, VARIABLE, Term, atom, compound, create_variable, get_components
from cogwire.nars.narsese.truth import Truth

REPRESENT_RELATION = atom("represent")
MAX_WORD_COUNT = 32  # in one line; bounds the work of induction
PAIR_REGEX = re.compile(r"(?P<words>[^=<>()\[\]{}]*?)(?P<sign>!=|=(?![=/|\\]>))(?P<meaning>.*)", re.DOTALL)
OPENING_BRACKETS = ("<", "(", "{", "[")


def encode_words(text: str) -> Term:
    """Return `(cat * (walk * ed))` for the `text` `cat walk-ed`. Case and punctuation are dropped."""
    words = [word.strip('.,;:!?"“”').casefold() for word in text.split()]
    morphemes = [[atom(morpheme) for morpheme in word.split("-") if morpheme] for word in words]
    if not 0 < (count := sum(map(len, morphemes))) <= MAX_WORD_COUNT:
        raise NarseseError(f"expected from 1 to {MAX_WORD_COUNT} words, but found {count}", line=1, column=1)
    return _create_product([_create_product(word) for word in morphemes if word])


def _create_product(parts: list[Term]) -> Term:
    return parts[0] if len(parts) == 1 else compound("*", parts)


def decode_words(term: Term) -> str:
    """Invert `encode_words`. Two words and one word of two morphemes are the same term."""
    words = (get_components(word, "*") for word in get_components(term, "*"))
    return " ".join("-".join(morpheme.name or morpheme.text for morpheme in word) for word in words)


def read_pair(line: str) -> Sentence | None:
    """Return the example or question in `line`, or None for a blank line or a comment.

    `words = meaning` is an example and `words != meaning` a counterexample. `words` or `words = ?` asks
    what they mean, and a bare meaning or `? = meaning` how to say it. Other Narsese is parsed as it is.
    """
    text = line.strip()
    if not text or text.startswith(("#", "//")):
        return None
    if len(line) > MAX_SENTENCE_LENGTH:
        raise NarseseError(LENGTH_ERROR, line=1, column=MAX_SENTENCE_LENGTH + 1)
    if pair := PAIR_REGEX.fullmatch(line):
        return _create_pair(pair["words"], " " * pair.start("meaning") + pair["meaning"], pair["sign"] == "=")
    if not text.startswith(OPENING_BRACKETS):
        if "=" in text:
            raise NarseseError(
                f"expected words without brackets before the '=', got {text!r:.60}", line=1, column=1
            )
        return _create_pair(line, "?", True)
    return _create_pair("?", line, True) if text.endswith((">", ")", "}", "]")) else parse(line)


def _create_pair(words: str, meaning: str, is_positive: bool) -> Sentence:
    """`meaning` is padded to its column in the line, so that an error in it has the right location."""
    asks_words, asks_meaning = (side.strip() in ("", "?") for side in (words, meaning))
    if (asks_words and asks_meaning) or (not is_positive and (asks_words or asks_meaning)):
        sides = f"{words.strip()!r:.40} and {meaning.strip()!r:.40}"
        raise NarseseError(
            f"expected words on the left and a meaning on the right, got {sides}", line=1, column=1
        )
    term = create_relation(
        create_variable("?words") if asks_words else encode_words(words),
        create_variable("?meaning") if asks_meaning else parse_term(meaning),
        REPRESENT_RELATION,
    )
    if message := find_limit_violation(term):
        raise NarseseError(message, line=1, column=1)
    return Sentence(term, QUESTION if term.variables & QUERY else JUDGEMENT, Truth(float(is_positive)))


def read_pairs(lines: str | Iterable[str], file: Path | None = None) -> Iterator[Sentence]:
    """Yield the sentences in `lines`. A malformed line raises `NarseseError`."""
    return (sentence for _, sentence in parse_lines(lines, read_pair, file))


def pair_text(sentence: Sentence) -> str | None:
    """Return `sentence` as a "words = meaning" line, or None if it is not such a pair."""
    pair = split_relation(sentence.term) if sentence.term.op == "-->" else None
    if pair is None or pair[2] is not REPRESENT_RELATION:
        return None
    words, meaning, _ = pair
    sign = "!=" if sentence.truth and sentence.truth.frequency < 0.5 else "="
    left = "?" if words.op == VARIABLE else decode_words(words)
    return f"{left} {sign} {'?' if meaning.op == VARIABLE else meaning}"
