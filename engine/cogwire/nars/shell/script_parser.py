"""Parses the lines of a .nal file: sentences, numbers of cycles and commands."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cogwire.nars.listings import UNKNOWN_ORIGIN, Origin
from cogwire.nars.logic.belief import LISTING_PRECISION
from cogwire.nars.logic.temporal_order import strip_intervals
from cogwire.nars.narsese.parser import QUOTED_PATTERN, NarseseError, parse_lines
from cogwire.nars.narsese.sentence import JUDGEMENT, Sentence, parse
from cogwire.nars.narsese.terms import MAX_CYCLE_DIGITS, normalize_term

CYCLES_REGEX = re.compile(r"(\d+)\s*(?://.*)?")
COMMAND_REGEX = re.compile(rf'\*(\w*)(?:\s*=)?((?:{QUOTED_PATTERN}|[^"\s]|\s(?!//))*+(?:".*)?)')  # up to //
LOG_LABEL_REGEX = re.compile(r"(IN|OUT|EXE|ERR|ECHO|Answer):")
LOG_STAMP_REGEX = re.compile(r"\{-?\d+ :[^{}]*\}$")


@dataclass(frozen=True)
class Command:
    """A line such as `*volume=0` or `*setopname 1 ^left`. A row of asterisks is `reset`."""

    name: str
    argument: str = ""


ScriptItem = Sentence | int | Command


def read_line(line: str) -> ScriptItem | None:
    """Parse one `line`. Return None for a blank line or a comment."""
    line = line.replace("\ufeff", " ").rstrip()
    text = line.lstrip()
    if not text or text.startswith(("//", "'")):
        return None
    if text.startswith("**"):
        return Command("reset")
    if text == "quit":
        return Command("quit")
    if command := COMMAND_REGEX.match(text):
        return Command(command[1].lower(), command[2].strip())
    if cycles := CYCLES_REGEX.fullmatch(text):
        if len(cycles[1]) > MAX_CYCLE_DIGITS:
            message = f"a number of cycles must have at most {MAX_CYCLE_DIGITS} digits, got {len(cycles[1])}"
            raise NarseseError(message, line=1, column=1)
        return int(cycles[1])
    if label := LOG_LABEL_REGEX.match(text):  # an OpenNARS log: only its input is replayed
        return parse(LOG_STAMP_REGEX.sub("", line.replace("IN:", "   ", 1))) if label[1] == "IN" else None
    return parse(line)


def read_script(lines: str | Iterable[str], file: Path | None = None) -> Iterator[tuple[int, ScriptItem]]:
    """Yield each line number with its item. A malformed line raises `NarseseError`."""
    previous_line = ""

    def parse_line(line: str) -> ScriptItem | None:
        nonlocal previous_line
        item, comment = read_line(line), previous_line
        previous_line = line if line.strip() else comment
        if isinstance(item, Sentence) and parse_origin(comment, item):
            return replace(item, reported=True)  # a listed belief may share evidence with any other
        return item

    return parse_lines(lines, parse_line, file)


def parse_origin(comment: str, sentence: Sentence) -> Origin | None:
    """Return the origin in the `comment` that `*concepts` printed before `sentence`, unless it was edited."""
    is_eternal_judgement = sentence.punctuation == JUDGEMENT and not sentence.tense
    if not (is_eternal_judgement and comment.lstrip("\ufeff \t").startswith("//")):
        return None
    head, separator, tail = comment.strip("\ufeff \t\r\n").rpartition(': {"priority"')
    if not separator or head[2:] != normalize_term(strip_intervals(sentence.term)[0]).text:
        return None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        fields = json.loads(separator[2:] + tail)
        if all(abs(fields[key] - value) <= 2 * LISTING_PRECISION for key, value in sentence.fields().items()):
            input_truth = Sentence(sentence.term, truth=fields["input"]).truth if "input" in fields else None
            return Origin(fields.get("origin", UNKNOWN_ORIGIN), input_truth)
    return None
