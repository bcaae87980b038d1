"""Normalization of the text in a table cell or a record."""

import re
import unicodedata

_INVISIBLE_TEXT = re.compile(r"\x1b\[[\d;]*m|[\0\x1a\u200b\ufeff]")  # ANSI colours, padding, stray BOMs


def normalize_unicode(text: str) -> str:
    """Return `text` in NFC form, without invisible characters."""
    if text.isascii() and text.isprintable():
        return text
    return unicodedata.normalize("NFC", _INVISIBLE_TEXT.sub("", text))


def normalize_cell(cell: str, keep_case: bool = False) -> str:
    cell = normalize_unicode(cell).replace("’", "'")
    return " ".join((cell if keep_case else cell.lower()).split())


def is_blank(text: str) -> bool:
    return not text.strip(" \t\r\n\xa0\x1a\ufeff")
