"""Records from JSON Lines, or from a JSON document in any of pandas' orientations."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from cogwire.errors import InputError
from cogwire.formats.cell_text import is_blank, normalize_cell
from cogwire.formats.csv_dialect import COMMENT_PREFIXES, MAX_HEAD_LINE_LENGTH
from cogwire.formats.json_reader import parse_json
from cogwire.io.text_files import MAX_TEXT_LENGTH

MAX_NAME_LENGTH = 1000  # of a column, with the keys that it is nested in
_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:[{\[]|$))")


def is_json_start(line: str) -> bool:
    if _JSON_START.match(line) or (len(line) == MAX_HEAD_LINE_LENGTH and line.startswith("[")):
        return True
    with suppress(ValueError):
        return isinstance(parse_json(line.rstrip().removesuffix(",")), list)
    return False


def iterate_content_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments, with their line numbers."""
    for line_number, line in enumerate(lines, 1):
        if not (is_blank(line) or line.startswith(COMMENT_PREFIXES)):
            yield line_number, line


def read_json_records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line number. JSON Lines are streamed, and a document is read at once."""
    lines = iter(lines)
    content = iterate_content_lines(lines)
    first_number, first_line = next(content)
    try:
        first_value = _parse_line(first_line, first_number)
    except InputError:
        text = io.StringIO()
        for line in chain([first_line], lines):
            if text.write(line) and text.tell() > MAX_TEXT_LENGTH:
                message = f"the JSON document has over {MAX_TEXT_LENGTH:,} characters; use JSON Lines"
                raise InputError(message, line=first_number) from None
        first_value = _parse_line(text.getvalue(), first_number)
    if second := next(content, None):
        yield first_number, first_value
        yield from ((number, _parse_line(line, number)) for number, line in chain([second], content))
    else:
        yield from ((first_number, record) for record in _extract_records(first_value))


def _parse_line(text: str, line_number: int) -> Any:
    try:
        return parse_json(text.rstrip().removesuffix(","))
    except ValueError as error:
        message = f"this is not JSON ({getattr(error, 'msg', 'a number is too long')}); correct it there"
        raise InputError(message, line=line_number + getattr(error, "lineno", 1) - 1) from None


def _has_item_type(values: Iterable[Any], expected_type: Any) -> bool:
    return all(isinstance(value, expected_type) for value in values)


def _extract_records(document: Any) -> Iterable[Any]:
    if isinstance(document, list):
        is_grid = len(document) > 1 and _has_item_type(document, list)
        if is_grid and _has_item_type(document[0], str) and not _has_item_type(document[1], str | None):
            return _create_records(document[0], document[1:])
        return document if _has_item_type(document, dict | list) else [document]
    if not isinstance(document, dict) or not document:
        return [document]
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and _has_item_type(rows, list):  # "split"
        return _create_records(names, rows)
    lists = [value for value in document.values() if isinstance(value, list) and value]
    record_lists = [value for value in lists if _has_item_type(value, dict)]
    if len(record_lists) == 1:  # "table", or records in an envelope
        return record_lists[0]
    if _has_item_type(document.values(), list):  # "list"
        if len(lengths := sorted({len(column) for column in document.values()})) > 1:
            raise InputError(f"the columns differ in length, {lengths[:5]}; give each one value for each row")
        return _create_records(list(document), zip(*document.values(), strict=True))
    if _has_item_type(document.values(), dict):
        row_keys = dict.fromkeys(key for column in document.values() for key in column)
        if row_keys.keys() != next(iter(document.values())).keys():
            return document.values()
        transposed = [{name: column.get(key) for name, column in document.items()} for key in row_keys]
        return document.values() if _is_keyed_by_row(document, list(row_keys), transposed) else transposed
    return [document]


def _create_records(names: list[Any], rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for row_number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"row {row_number} has {len(row)} values for {len(names)} columns; correct it")
        yield dict(zip(map(str, names), row, strict=True))


def _is_keyed_by_row(document: dict[str, Any], inner_keys: list[str], transposed: list[Any]) -> bool:
    """Distinguish the "index" orientation from "columns": row keys are numbers, a column has one type."""

    def count_mixed(groups: Iterable[dict[str, Any]]) -> int:
        cell_groups = ([cell for cell in group.values() if cell is not None] for group in groups)
        return sum(len({isinstance(cell, str) for cell in cells}) > 1 for cells in cell_groups)

    outer = (count_mixed(document.values()) > 0, all(map(str.isdecimal, document)), len(document))
    return outer > (count_mixed(transposed) > 0, all(map(str.isdecimal, inner_keys)), len(inner_keys))


def flatten_record(record: Any) -> Iterator[tuple[str, str]]:
    """Yield a record's column names and cells. Nested values get dotted names."""
    if not isinstance(record, dict | list):
        raise InputError(f'{record!r:.40} is not a row; write each as an object, such as {{"a": 1}}')
    stack = [_iterate_members(record, "c" if isinstance(record, list) else "")]
    while stack:
        for name, value in stack[-1]:
            if len(name) > MAX_NAME_LENGTH:
                raise InputError(f"column {name!r:.20}… has over {MAX_NAME_LENGTH:,} characters; shorten it")
            if isinstance(value, dict | list):
                stack.append(_iterate_members(value, f"{name}."))
                break
            cell = "" if value is None else value if isinstance(value, str) else json.dumps(value)
            yield normalize_cell(name, keep_case=True), cell
        else:
            stack.pop()


def _iterate_members(container: dict[str, Any] | list[Any], prefix: str) -> Iterator[tuple[str, Any]]:
    pairs = container.items() if isinstance(container, dict) else enumerate(container, 1)
    return ((f"{prefix}{key}", value) for key, value in pairs)
