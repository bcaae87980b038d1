"""Parses TOML text into a circuit. It checks only the file's structure; `validator` checks the meaning."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from cogwire.circuit.model import SUBCIRCUIT_TYPE, BlockSpec, Circuit, Link, Note, Point, check_block_name
from cogwire.errors import InputError, format_unknown
from cogwire.io.text_files import read_text
from cogwire.runtime.interface.parameters import MAX_TIME_MS
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry

T = TypeVar("T")
Keys = tuple[str, ...]
Table = Mapping[str, Any]

FORMAT_VERSION = 1
MAX_FILE_CHARACTERS = 20_000_000  # bounds the time and memory of parsing
MAX_NESTING_DEPTH = 32  # of subcircuits; bounds the recursion of reading and validation
MAX_KEY_PART_COUNT = 300  # tomllib takes quadratic time in the length of a dotted key
MAX_COORDINATE = 10_000_000  # canvas pixels from the origin

_TABLE_KEYS = ("variables", "expose", "blocks", "notes", "layout")
CIRCUIT_KEYS = ("links", *_TABLE_KEYS, "transcript")
_FILE_KEYS = ("format", "title", "description", "seed", "state", *CIRCUIT_KEYS)
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_LONG_KEY_PATTERN = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{MAX_KEY_PART_COUNT}}}", re.MULTILINE)
_TYPE_NAMES = {
    str: "text in quotes",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}
_SYNTAX_HINTS = {  # by a pattern in the invalid line; the first match applies
    "^(<{7}|={7}|>{7})": "this is a merge marker; keep one side of the conflict and remove the markers",
    "[“”‘’]": 'write straight quotes (") instead of curly ones',
    "\xa0": "replace the non-breaking space with an ordinary one",
    "^```": "remove the ``` lines",
    r"\\": "write / in paths, or put the text in single quotes",
}


def load(path: Path) -> Circuit:
    return loads(read_text(path, newline=""), path.absolute())


def loads(text: str, path: Path | None = None) -> Circuit:
    if len(text) > MAX_FILE_CHARACTERS:
        message = f"the circuit has over {MAX_FILE_CHARACTERS:,} characters; move its data to files"
        raise InputError(message, file=path)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if match := _LONG_KEY_PATTERN.search(text):
        line = text.count("\n", 0, match.end()) + 1
        raise InputError("the dotted key has hundreds of parts; flatten it", file=path, line=line)
    try:
        table = tomllib.loads(text)
        repr(table)  # rejects the values that are too long or too deep to be shown in a message
    except (ValueError, RecursionError) as error:
        raise _create_syntax_error(text, path, error) from None
    return _Reader(text, path).read_file(table)


def _create_syntax_error(text: str, path: Path | None, error: Exception) -> InputError:
    lines = text.split("\n")
    if not isinstance(error, tomllib.TOMLDecodeError):
        message = "not valid TOML: a number in it is too long, or its lists nest too deep; fix that value"
        return InputError(message, file=path, line=lines.index(max(lines, key=len)) + 1)
    reason, line, column = re.fullmatch(  # type: ignore[union-attr]
        r"(.*?)(?: \(at (?:line (\d+), column (\d+)|end of document)\))?", str(error), re.DOTALL
    ).groups()
    line_number = int(line or len(text.rstrip().split("\n")))
    hints = [hint for pattern, hint in _SYNTAX_HINTS.items() if re.search(pattern, lines[line_number - 1])]
    if not line:
        hints.append("close the open quote or bracket; the file may be truncated")
    hints.append('write name = value, with text in "quotes" and commas between the items of a list')
    message = f"not valid TOML ({reason}): {hints[0]}"
    return InputError(message, file=path, line=line_number, column=int(column or 0))


def find_line_number(source: str, keys: Sequence[str], link: Link | None = None) -> int | None:
    """Return the line of the key path `keys`, or of `link` under it, or else of its nearest ancestor."""

    def join_keys(parts: Sequence[str]) -> str:
        return r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(part)}[\"']?" for part in parts)

    def find_offset(pattern: str, start: int | None = None) -> int | None:
        match = re.compile(pattern, re.MULTILINE).search(source, start or 0)
        return match.start() if match else start

    offset, depth = None, len(keys)
    while depth and (offset := find_offset(rf"^[ \t]*\[[ \t]*{join_keys(keys[:depth])}[ \t]*\]")) is None:
        depth -= 1
    for key in keys[depth:]:
        offset = find_offset(rf"(?<![\w-]){join_keys([key])}[ \t]*[=.]", offset)
    if link:
        tokens = str(link).replace(".", " . ").split()
        offset = find_offset(r"[ \t]*".join([*map(re.escape, tokens), "[\"']"]), offset)
    return None if offset is None else source.count("\n", 0, offset) + 1


@dataclass
class _Reader:
    """In each method, `keys` is the key path of the value that it reads."""

    source: str
    path: Path | None

    def read_file(self, table: Table) -> Circuit:
        if not table:
            raise self._create_error("the file is empty; a circuit starts with format = 1", ())
        if (version := self._get_value(table, ("format",), FORMAT_VERSION)) != FORMAT_VERSION:
            message = f"format must be {FORMAT_VERSION} for this version, got {version}; upgrade Cogwire"
            raise self._create_error(message, ("format",))
        self._check_keys(table, (), _FILE_KEYS)
        return replace(
            self._read_circuit(table, ()),
            title=self._get_value(table, ("title",), ""),
            description=self._get_value(table, ("description",), ""),
            seed=self._get_value(table, ("seed",), 0),
            state=self._get_value(table, ("state",), ""),
            path=self.path,
            source=self.source,
        )

    def _read_circuit(self, table: Table, keys: Keys) -> Circuit:
        if len(keys) > 2 * MAX_NESTING_DEPTH:
            raise self._create_error(f"subcircuits nest over {MAX_NESTING_DEPTH} deep; flatten some", keys)
        variables, expose, blocks, notes, layout = (
            self._get_value(table, (*keys, key), dict[str, Any]()) for key in _TABLE_KEYS
        )
        links = self._get_value(table, (*keys, "links"), list[Any]())
        transcript = self._get_value(table, (*keys, "transcript"), list[Any]())
        return Circuit(
            blocks={name: self._read_block(blocks, (*keys, "blocks", name)) for name in blocks},
            links=tuple(self._read_link(str(text), (*keys, "links")) for text in links),
            variables=variables,
            expose={name: self._get_value(expose, (*keys, "expose", name), "") for name in expose},
            notes={name: self._read_note(notes, (*keys, "notes", name)) for name in notes},
            layout={name: self._read_point(layout[name], (*keys, "layout", name)) for name in layout},
            transcript=tuple(self._read_entry(entry, (*keys, "transcript")) for entry in transcript),
        )

    def _read_entry(self, entry: Any, keys: Keys) -> TranscriptEntry:
        match entry:
            case {"at": int(time), "to": str(to), "value": value} if len(entry) == 3:
                block, _, control = to.partition(".")
                if 0 <= time <= MAX_TIME_MS:
                    return TranscriptEntry(int(time), block, control, value)
        example = '{at = 1000, to = "keyboard.line", value = "fur, tail"}'
        raise self._create_error(f"a transcript entry must have the form {example}, got {entry!r:.80}", keys)

    def _read_link(self, text: str, keys: Keys) -> Link:
        try:
            return Link.parse(text)
        except InputError as error:
            before, match, _ = self.source.partition(text or "\0")
            line = before.count("\n") + 1 if match else find_line_number(self.source, keys)
            raise InputError(error.message, file=self.path, line=line) from None

    def _read_block(self, blocks: Table, keys: Keys) -> BlockSpec:
        name, table = keys[-1], self._get_value(blocks, keys, dict[str, Any]())
        try:
            check_block_name(name)
        except InputError as error:
            raise self._create_error(error.message, keys) from None
        if not (block_type := self._get_value(table, (*keys, "type"), "")):
            raise self._create_error(f'block {name!r} has no type; add a line such as type = "print"', keys)
        is_inline = block_type == SUBCIRCUIT_TYPE and any(key in table for key in CIRCUIT_KEYS)
        if "links" in table and not is_inline:
            raise self._create_links_error(keys)
        reserved_keys = ("type", "disabled", "original_name", *(CIRCUIT_KEYS if is_inline else ()))
        return BlockSpec(
            block_type,
            {key: value for key, value in table.items() if key not in reserved_keys},
            self._get_value(table, (*keys, "disabled"), False),
            self._read_circuit(table, keys) if is_inline else None,
            name,
            self._get_value(table, (*keys, "original_name"), "") if "original_name" in table else None,
        )

    def _read_note(self, notes: Table, keys: Keys) -> Note:
        table = self._get_value(notes, keys, dict[str, Any]())
        self._check_keys(table, keys, ("text", "at", "size", "frame"))
        return Note(
            self._get_value(table, (*keys, "text"), ""),
            self._read_point(table.get("at", Note.at), (*keys, "at")),
            self._read_point(table.get("size", Note.size), (*keys, "size")),
            self._get_value(table, (*keys, "frame"), False),
        )

    def _read_point(self, value: Any, keys: Keys) -> Point:
        match value:
            case [int() | float() as x, int() | float() as y] if all(abs(n) <= MAX_COORDINATE for n in value):
                return round(x), round(y)
        if keys[-1] == "links":
            raise self._create_links_error(keys[:-1])
        expected = f"two numbers up to {MAX_COORDINATE:,}, such as [240, 80]"
        raise self._create_error(f"{'.'.join(keys)} must be {expected}, got {value!r:.80}", keys)

    def _get_value(self, table: Table, keys: Keys, default: T) -> T:
        """Return the value of `keys[-1]`, which must have the type of `default`."""
        value = table.get(keys[-1], default)
        if type(value) is not type(default):
            message = f"{'.'.join(keys)} must be {_TYPE_NAMES[type(default)]}, got {value!r:.80}"
            raise self._create_error(message, keys)
        return value

    def _check_keys(self, table: Table, keys: Keys, allowed_keys: Sequence[str]) -> None:
        for key in table:
            if key not in allowed_keys:
                raise self._create_error(format_unknown("key", key, allowed_keys), (*keys, key))

    def _create_links_error(self, keys: Keys) -> InputError:
        message = f"links is under [{'.'.join(keys)}]; move it above the first [table]"
        return self._create_error(message, (*keys, "links"))

    def _create_error(self, message: str, keys: Keys) -> InputError:
        return InputError(message, file=self.path, line=find_line_number(self.source, keys) or 1)
