"""Edits TOML text statement by statement, so that everything that is unchanged keeps its bytes.

tomlkit edits only multi-line arrays here. For a whole document, version 0.15 has no public way to rename a
key in place, attaches a comment to the table before it, cannot add to every spelling of a table (headers,
dotted keys, braces) without moving comments, and is several times slower.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from cogwire.circuit.toml_reader import Keys, Table

MAX_INLINE_LIST_LENGTH = 80  # characters; a longer list gets a line for each item
_MISSING_VALUE = object()

_QUOTED_STRING = r""""(?:[^"\\]|\\.)*+"|'[^']*'"""
_MULTILINE_STRING = r"""(?s:"{3}(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5})"""
_KEY_PATTERN = re.compile(rf"[\w-]+|{_QUOTED_STRING}")
_TOKEN_PATTERN = re.compile(rf"{_MULTILINE_STRING}|{_QUOTED_STRING}|#.*|[][{{}}\n]")
_STATEMENT_START_PATTERN = re.compile(
    r"(?P<detached>(?:\s*#.*\n(?=[ \t]*\n|[ \t]*#|\s*\Z))*(?=[ \t]*\n|\s*\Z))?"
    r"(?P<prefix>(?:[ \t]*(?:#.*)?\n)*+)"
    rf"(?P<head>(?:{_QUOTED_STRING}|[^=\]])*+(?:=[ \t]*|\]+)?)"
)


@dataclass
class _Statement:
    """A table header, a `key = value` pair or, without a `head`, only comments."""

    table: Keys  # the table that is open after it
    path: Keys
    prefix: str = ""  # the blank lines before it, and its own comments
    head: str = ""
    value: str = ""
    suffix: str = ""
    new_tables: list[str] = field(default_factory=list)  # one list for all statements under a header

    def __str__(self) -> str:
        return self.prefix + self.head + self.value + self.suffix


def _parse_statements(text: str) -> Iterator[_Statement]:
    """`text` must be valid TOML that ends with a newline."""
    yield (statement := _Statement((), ()))
    offset = 0
    while offset < len(text) and (match := _STATEMENT_START_PATTERN.match(text, offset)):
        table, new_tables, head = statement.table, statement.new_tables, match["head"]
        if comments := (match["detached"] or "") + ("" if head else match["prefix"]):
            yield _Statement(table, (), comments, new_tables=new_tables)
        if not head:
            return
        keys = tuple(map(_parse_key, _KEY_PATTERN.findall(head)))
        end = _find_value_end(text, match.end())
        value, offset = text[match.end() : end].rstrip(), text.index("\n", end) + 1
        parts = match["prefix"], head, value, text[match.end() + len(value) : offset]
        if value:
            statement = _Statement(table, table + keys, *parts, new_tables)
        else:
            statement = _Statement(keys, keys, *parts)
        yield statement


def _parse_key(key: str) -> str:
    return next(iter(tomllib.loads(f"{key} = 0"))) if key[0] in "\"'" else key


def _find_value_end(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN_PATTERN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth and token[0][0] in "#\n":
            return token.start()
    return len(text)


def list_comments(text: str) -> list[str]:
    return [token for token in _TOKEN_PATTERN.findall(text) if token[0] == "#"]


def rename_keys(text: str, map_keys: Callable[[Keys], Keys | None]) -> str:
    """Rename keys in place. A statement whose key path maps to None is removed."""
    parts = []
    for statement in _parse_statements(text):
        if (path := map_keys(statement.path)) is None:
            continue
        matches = list(_KEY_PATTERN.finditer(statement.head))
        for match, old, new in zip(matches[::-1], statement.path[::-1], path[::-1], strict=False):
            if old != new:
                head = statement.head
                statement.head = head[: match.start()] + _format_keys(new) + head[match.end() :]
        parts.append(str(statement))
    return "".join(parts)


def patch_text(text: str, old: Table, new: Table) -> str:
    """Change `text`, which encodes `old`, to encode `new`. Both may omit defaults that `text` states."""
    statements = [_update_statement(statement, old, new) for statement in _parse_statements(text)]
    last_under = {item.path[:depth]: item for item in statements for depth in range(1, len(item.path) + 1)}
    by_path = {(): statements[0]} | {statement.path: statement for statement in statements if statement.head}

    def insert_new_keys(parent: Keys, old: Table, new: Table) -> None:
        previous = anchor = by_path.get(parent) or last_under[parent]
        use_braces = False  # a new table is spelled like the one before it
        for key, value in new.items():
            path, is_table = (*parent, key), isinstance(value, dict)
            if path in last_under:
                if is_table and not (path in by_path and by_path[path].value):
                    insert_new_keys(path, old.get(key, {}), value)
                previous = last_under[path]
                if is_same_section := len(previous.table) <= len(parent):
                    anchor = previous
                use_braces = is_table and is_same_section and bool(parent)
            elif is_same_value(old.get(key, _MISSING_VALUE), value):
                continue
            elif is_table and not (use_braces and dict not in map(type, value.values())):
                previous.new_tables.append(_format_table(path, value))
                use_braces = False
            else:
                anchor.suffix += _format_pair(path[len(anchor.table) :], value)

    insert_new_keys((), old, new)
    parts = []
    for statement, following in pairwise([*statements, _Statement((), ())]):
        ends_section = following.new_tables is not statement.new_tables
        parts += [str(statement), *(statement.new_tables if ends_section else ())]
    return "".join(parts)


def _update_statement(statement: _Statement, old: Any, new: Any) -> _Statement:
    for depth, key in enumerate(statement.path, 1):
        if not (isinstance(old, dict) and isinstance(new, dict)):
            break
        if key in old and key not in new:
            # The comments above a table are removed with it. Those above a value may describe others too.
            is_value = depth == len(statement.path) and not isinstance(old[key], dict)
            prefix = statement.prefix if is_value else ""
            return _Statement(statement.table, (), prefix, new_tables=statement.new_tables)
        if key not in new:
            return statement
        old, new = old.get(key, {} if isinstance(new[key], dict) else _MISSING_VALUE), new[key]
    if statement.value and not is_same_value(old, new):
        is_multiline_list = isinstance(old, list) and isinstance(new, list) and "\n" in statement.value
        if is_multiline_list and statement.value != _format_value(old, statement.path):  # patching is slow
            statement.value = _patch_list(statement.value, old, new)
        else:
            statement.value = _format_value(new, statement.path)
    return statement


def _patch_list(text: str, old: list[Any], new: list[Any]) -> str:
    import tomlkit

    items, before, after = tomlkit.array(text), list(map(_format_value, old)), list(map(_format_value, new))
    for operation, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes()[::-1]:
        if operation != "equal":
            for index, item in enumerate(map(tomlkit.value, after[new_start:new_end]), start):
                if index < end:
                    items[index] = item
                else:
                    items.insert(index, item)
            for index in reversed(range(start + new_end - new_start, end)):
                del items[index]
    return items.as_string()


def is_same_value(a: Any, b: Any) -> bool:
    """Compare like `==`, except that a boolean differs from a number, and NaN equals NaN."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(is_same_value(value, b[key]) for key, value in a.items())
    return bool(a == b and isinstance(a, bool) == isinstance(b, bool)) or repr(a) == repr(b)


def _format_table(path: Keys, table: Table) -> str:
    pairs = [_format_pair((key,), value) for key, value in table.items() if not isinstance(value, dict)]
    tables = [_format_table((*path, key), value) for key, value in table.items() if isinstance(value, dict)]
    return "".join([f"\n[{_format_keys(*path)}]\n" if pairs or not tables else "", *pairs, *tables])


def _format_pair(keys: Keys, value: Any) -> str:
    return f"{_format_keys(*keys)} = {_format_value(value, keys)}\n"


def _format_keys(*keys: str) -> str:
    return ".".join(key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _quote_text(key) for key in keys)


def _quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _format_value(value: Any, keys: Keys = ()) -> str:
    """With `keys`, `value` is the complete value of that statement, and may take several lines."""
    match value:
        case str() if keys and "\n" in value:
            lines = "\n".join(_quote_text(line)[1:-1] for line in value.split("\n"))
            return '"""\n' + (lines if '""' in f'{value}"' else lines.replace('\\"', '"')) + '"""'
        case str():
            return _quote_text(value)
        case dict():
            pairs = (f"{_format_keys(key)} = {_format_value(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        case list() | tuple():
            items = list(map(_format_value, value))
            line = f"[{', '.join(items)}]"
            if keys and items and (keys[-1] in ("links", "transcript") or len(line) > MAX_INLINE_LIST_LENGTH):
                return "".join(["[\n", *(f"    {item},\n" for item in items), "]"])
            return line
        case bool():
            return str(value).lower()
    return str(value)
