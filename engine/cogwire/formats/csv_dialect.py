"""Delimited text: finds the delimiter, and splits lines into rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

from cogwire.errors import InputError
from cogwire.formats.cell_text import is_blank
from cogwire.formats.number_parser import is_number
from cogwire.io.text_files import MAX_TEXT_LENGTH, open_decoded

# In order of preference: those that are likeliest to occur inside a cell come last.
DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
COMMENT_PREFIXES = ("#", "//")
MIN_HEAD_LINES, MAX_HEAD_LINES = 30, 200  # the sample that detection inspects
MAX_HEAD_SIZE = 30_000  # characters or cells, so that a wide table is inspected quickly
MAX_HEAD_LINE_LENGTH = 200_000  # characters of a line that detection inspects
MAX_COLUMNS = 100_000  # bounds the memory of a row
COLUMN_LIMIT_MESSAGE = f"the table has over {MAX_COLUMNS:,} columns; use fewer"
_QUOTED_CELL = re.compile(r'"[^"]*(?:"|$)')
_UNSPLIT_CELL = re.compile(r'[;|,]\S|"')

Row = list[str]
NumberedRow = tuple[int, Row]  # with the number of its first line
T = TypeVar("T")


def read_table_lines(path: Path | None, text: str, encoding: str) -> Iterator[str]:
    """Yield the lines of `path`, or else of `text`, with their line ends: a quoted cell may hold one."""
    with open_decoded(path, "", encoding) if path else nullcontext(io.StringIO(text, newline="")) as file:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_TEXT_LENGTH), ""), 1):
            if len(line) == MAX_TEXT_LENGTH:
                message = f"the line reaches {MAX_TEXT_LENGTH:,} characters; split it"
                raise InputError(message, file=path, line=line_number)
            if "\0" in line:
                message = "the line contains a NUL, so the file is not a text table; save it as CSV"
                raise InputError(message, file=path, line=line_number)
            yield "\n" if line.startswith("```") else line  # a Markdown fence around pasted text


def take_head(items: Iterable[T], get_size: Callable[[T], int]) -> list[T]:
    head, total_size = [], 0
    for item in islice(items, MAX_HEAD_LINES):
        head.append(item)
        total_size += get_size(item)
        if total_size > MAX_HEAD_SIZE and len(head) >= MIN_HEAD_LINES:
            break
    return head


def take_head_lines(lines: Iterable[str]) -> list[str]:
    """Return enough non-blank lines to detect the format."""
    return take_head((line[:MAX_HEAD_LINE_LENGTH] for line in lines if not is_blank(line)), len)


def split_rows(lines: Iterable[str], delimiter: str, path: Path | None = None) -> Iterator[NumberedRow]:
    """Yield the rows that are not blank."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    is_exhausted = False

    def check_lines() -> Iterator[str]:
        nonlocal is_exhausted
        for line in lines:
            if delimiter == " ":
                line = line.strip().replace("\t", " ")
            if len(line) > MAX_COLUMNS and _QUOTED_CELL.sub("", line).count(delimiter) >= MAX_COLUMNS:
                raise InputError(COLUMN_LIMIT_MESSAGE, file=path, line=reader.line_num + 1)
            yield line
        is_exhausted = True

    reader, line_number = csv.reader(check_lines(), delimiter=delimiter, skipinitialspace=True), 1
    with suppress(csv.Error):
        for row in reader:
            if is_exhausted:  # only an open quote makes the reader look past the last line
                break
            if row and not (is_blank(row[0]) and is_blank("".join(row))):
                yield line_number, row
            line_number = reader.line_num + 1
        else:
            return
    raise InputError('a quote (") is never closed; close it or remove it', file=path, line=line_number)


def detect_delimiter(head: Sequence[str]) -> str:
    """Return the delimiter that splits the lines most consistently.

    `csv.Sniffer` is not used: title rows and decimal commas mislead it.
    """
    if head and (first_line := head[0].strip('"\r\n'))[:-1].lower() == "sep=":
        return first_line[-1]
    head = [line for line in head if not line.startswith("# ")] or head
    tables: dict[str, list[Row]] = {delimiter: [] for delimiter in DELIMITERS.values()}
    for delimiter, rows in tables.items():
        with suppress(InputError):  # the head may end inside a quoted cell
            rows.extend(row for _, row in split_rows(head, delimiter))
    spaced_rows = tables.pop(" ")
    if len(spaced_rows) > 2 and head[0].startswith('"') and len(spaced_rows[0]) + 1 == len(spaced_rows[1]):
        spaced_rows[0].append("")  # R's write.table gives the row names no header cell
    space_consistency = _compute_consistency(spaced_rows, min_width=3)
    consistency = {delimiter: _compute_consistency(rows, min_width=2) for delimiter, rows in tables.items()}
    best = max(consistency.values())
    if best < 0.4 or (space_consistency == 1 and best < 1 and '" "' in head[0]):
        return " " if space_consistency > 0.95 else ","
    candidates = [delimiter for delimiter in tables if consistency[delimiter] >= 0.7 * best]
    if len(candidates) == 1 or candidates[0] == "\t":
        return candidates[0]
    return max(candidates, key=lambda delimiter: _score_split(tables[delimiter]))


def _compute_consistency(rows: list[Row], min_width: int) -> float:
    """Return the mean of two fractions: rows that are split, and rows that have the most common width."""
    widths = Counter(map(len, rows))
    modal_count = max((count for width, count in widths.items() if width >= min_width), default=0)
    return (modal_count + len(rows) - widths[1]) / 2 / max(len(rows), 1)


def _score_split(rows: list[Row]) -> float:
    """Score a split: the true delimiter also splits the header, and leaves few others in the cells."""
    longest_run = max(len(list(run)) * is_split for is_split, run in groupby(len(row) > 1 for row in rows))
    cells = [cell for row in rows for cell in row]
    unsplit_count = sum(not is_number(cell) for cell in cells if _UNSPLIT_CELL.search(cell))
    return longest_run - 1.5 * unsplit_count / len(cells)
