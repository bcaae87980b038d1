"""Text notations for features: records and pattern terms.

A record is `fur, tail`, `dog = fur, tail` or `fur: 0.5, tail`. Terms are `fur, tail: 0.5` or `tap @ 0, thud @
400`: the number after `:` is a weight, and the one after `@` is a set's expected level or an event's time in
ms. A term's feature is in double quotes if it contains a delimiter.
"""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cogwire.errors import InputError
from cogwire.formats.cell_text import normalize_unicode

MAX_TITLE_LINES = 3  # a title, a subtitle and an underline
_QUOTED_STRING = r'"(?:[^"\\]|\\.)*"'
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_TERM_PATTERN = re.compile(
    rf'\s*+({_QUOTED_STRING}|[^,;:@"]*+)\s*+(?::\s*({_NUMBER})\s*)?(?:@\s*({_NUMBER})\s*)?(?:[,;]|\Z)'
)
_BARE_FEATURE = re.compile(r'[^,;:@"\s]+(?: [^,;:@"\s]+)*')
_WEIGHTED_FEATURE = re.compile(rf"([^:]+): ?({_NUMBER})")
_DECIMAL_COMMA = r"(: ?[-+]?{}),(\d+)(?=\s*(?:[,;\t]|$))"
_ITEM_PATTERNS = {  # text in parentheses, as in on(a, b), is never split
    "comma": re.compile(r"(?:[^,;\t(]++|\([^()]*+\)|\()++"),
    "space": re.compile(r"(?:\([^()]*+\)|:\s|[^,;\s])++"),
}


class Term(NamedTuple):
    feature: str
    weight: float = 1.0
    at: float | None = None


def format_terms(terms: Iterable[Term]) -> str:
    return ", ".join(
        (feature if _BARE_FEATURE.fullmatch(feature) else json.dumps(feature, ensure_ascii=False))
        + (f": {weight:.3g}" if weight != 1 else "")
        + (f" @ {at:.7g}" if at is not None else "")
        for feature, weight, at in terms
    )


def parse_terms(text: str) -> list[Term]:
    terms, offset = [], 0
    while offset < len(text):
        if not ((match := _TERM_PATTERN.match(text, offset)) and (term := _create_term(match))):
            raise InputError(
                f"invalid term {text[offset : offset + 40].strip()!r}; write features as in fur, tail: 0.5, "
                "with weights in (0, 1], and put quotes around a feature that contains , ; : or @"
            )
        terms += [term] if term.feature else []
        offset = match.end()
    if not terms:
        raise InputError(f"the pattern {text[:40]!r} is empty; give it at least one feature")
    return terms


def _create_term(match: re.Match[str]) -> Term | None:
    """Return the term for a match of `_TERM_PATTERN`, or None if it is invalid."""
    try:
        feature = json.loads(match[1]) if match[1].startswith('"') else " ".join(match[1].split())
    except ValueError:
        return None
    term = Term(feature, float(match[2] or 1), float(match[3]) if match[3] else None)
    is_valid = 0 < term.weight <= 1 and math.isfinite(term.at or 0) and (feature or match.lastindex == 1)
    return term if is_valid else None


def split_name(line: str) -> tuple[str, str]:
    """Split `name = terms`. The name is empty if the line has none."""
    name, terms = split_label(replace_decimal_commas(line) if '"' not in line else line)
    return ("", line) if '"' in name else (name.strip(), terms)


def is_record(line: str) -> bool:
    """Return whether `line` has content. "# " starts a comment, but "#1" is an id."""
    text = line.strip(' \t,;"\xa0\x1a')
    return bool(text) and text[:2].rstrip() not in ("#", "##") and text[:3] != "```" and text != "sep="


def split_label(line: str) -> tuple[str, str]:
    """Split `label = features`. The label is empty if the line has none."""
    label, _, rest = line.partition("=") if "=" in line else ("", "", line)
    # "a, b=c" and "a=b, c=d" have no label. In "dog = coat=fur", only the label's = has spaces.
    is_assignment = "=" in rest and label and (not label.endswith(" ") or " =" in rest)
    return ("", line) if is_assignment or re.search(r"[,;\t]", label.strip()) else (label, rest)


def replace_decimal_commas(text: str) -> str:
    """Convert "fur: 0,5" to "fur: 0.5", and also "fur: 1,5" if semicolons or tabs delimit the features."""
    if ":" not in text:
        return text
    return re.sub(_DECIMAL_COMMA.format(r"\d+" if re.search(r"[;\t]", text) else "0"), r"\1.\2", text)


def split_items(text: str, separator: str = "comma") -> list[str]:
    return _ITEM_PATTERNS[separator].findall(text)


def parse_record(line: str, separator: str = "comma") -> tuple[str, dict[str, float]]:
    label, rest = split_label(replace_decimal_commas(normalize_unicode(line)))
    features = {}
    for item in split_items(rest, separator):
        if id := _normalize_id(item):
            match = ":" in id and _WEIGHTED_FEATURE.fullmatch(id)
            if match and math.isfinite(level := float(match[2])):
                features[_normalize_id(match[1])] = level
            else:
                features[id] = 1.0
    return _normalize_id(label), features


def _normalize_id(text: str) -> str:
    return " ".join(text.replace('"', " ").split())


def count_title_lines(head: Sequence[str], separator: str) -> int:
    """Return the number of lines at the top of `head` that are a title.

    A single feature is a valid record, so a title must also be set apart or worded as a heading, it must not
    recur as a feature, and every record below it must have a label or several features.
    """
    records = {index: parse_record(line, separator) for index, line in enumerate(head) if is_record(line)}
    body = [index for index, (label, features) in records.items() if label or len(features) > 1]
    top = list(records)[: len(records) - len(body)]
    if not 0 < len(top) <= MAX_TITLE_LINES or len(body) < 2 or top[-1] >= body[0]:
        return 0
    features = {id.lower() for index in body for id in records[index][1]}
    texts = [id for index in top for id in records[index][1]]
    if any(text.lower() in features for text in texts):
        return 0
    first, last = head[top[0]].strip(' \t,;"'), head[top[-1]].strip(' \t,;"')
    has_gap = body[0] - top[-1] > 1 and body[1] - body[0] == 1
    is_separated = has_gap or last.endswith(":") or not last.strip("-=_*")
    is_heading = len(texts) == 1 and len(first.split()) > 1 and first[0].isupper()
    has_capitals = any(id[:1].isupper() for id in records[body[0]][1])
    return body[0] if is_separated or (is_heading and not has_capitals) else 0
