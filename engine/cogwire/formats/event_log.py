"""Events as lines of JSON or CSV, for logs, streams and external programs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cogwire.errors import InputError
from cogwire.formats.json_reader import parse_json
from cogwire.formats.number_parser import parse_number_leniently
from cogwire.io.text_files import escape_formula
from cogwire.io.type_tags import get_type_tag

MAX_TIME_MS = 10**15  # integers up to this are exact in every JSON reader
LOG_COLUMNS = ("t", "id", "value", "message")
CSV_HEADER = ",".join(LOG_COLUMNS) + "\r\n"
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([.,]\d\d\d)+")
JSON_EXAMPLE = '{"id": "fur", "value": 1} or {"fur": 1, "tail": 0.5}'


class LogEntry(NamedTuple):
    """The content of one line. `frame` maps ids to floats or read-only arrays; `message` is serialized."""

    t: int | None
    frame: Mapping[str, Any]
    duration: int = 0
    message: Any = None


def _convert_value(item: Any) -> Any:
    return dict(item) if isinstance(item, Mapping) else item.tolist()


def _serialize_value(item: Any) -> Any:
    if hasattr(item, "to_plain"):
        return {"message_type": get_type_tag(type(item)), "data": item.to_plain()}
    is_array = getattr(item, "ndim", 0)
    return {"array": item.tolist(), "dtype": item.dtype.name} if is_array else _convert_value(item)


def _freeze_array(array: Any) -> Any:
    array.setflags(write=False)
    return array if array.ndim else float(array)


encode_json = json.JSONEncoder(ensure_ascii=False, default=_convert_value).encode
_encode_message = json.JSONEncoder(ensure_ascii=False, default=_serialize_value).encode


def decode_message(serialized: Any, types: Mapping[str, Any]) -> Any:
    """Deserialize a `LogEntry.message`. `types` maps type tags to message classes."""

    def decode_object(data: dict[str, Any]) -> Any:
        if data.keys() == {"array", "dtype"}:
            import numpy as np

            return _freeze_array(np.array(data["array"]).astype(np.dtype(data["dtype"]).char))
        if data.keys() == {"message_type", "data"}:
            return types[data["message_type"]].from_plain(data["data"])
        return data

    try:
        message = json.loads(json.dumps(serialized), object_hook=decode_object)
        message.fields()
    except Exception as error:  # `from_plain` may raise anything for corrupt data
        raise InputError("the message is corrupt, or its plugin is not installed; remove the line") from error
    return message


def encode_events(format: str, t: int, frame: Mapping[str, Any], messages: Sequence[Any]) -> bytes:
    format_lines = _format_csv_lines if format == "csv" else _format_json_lines
    return encode_text("".join(format_lines(t, frame, messages)))


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _format_json_lines(t: int, frame: Mapping[str, Any], messages: Sequence[Any]) -> Iterator[str]:
    for id, level in frame.items():
        yield f'{{"t": {t}, "id": {encode_json(id)}, "value": {encode_json(level)}}}\n'
    for message in messages:
        event = f'"t": {t}, "id": {encode_json(message.text)}, "value": {encode_json(message.fields())}'
        yield f'{{{event}, "message": {_encode_message(message)}}}\n'


def _quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _format_csv_lines(t: int, frame: Mapping[str, Any], messages: Sequence[Any]) -> Iterator[str]:
    for id, level in frame.items():
        value = _quote_cell(encode_json(level)) if getattr(level, "ndim", 0) else repr(float(level))
        yield f"{t},{_quote_cell(escape_formula(id))},{value},\r\n"
    for message in messages:
        cells = escape_formula(message.text), encode_json(message.fields()), _encode_message(message)
        yield f"{t},{','.join(map(_quote_cell, cells))}\r\n"


def format_record(frame: Mapping[str, Any]) -> str:
    """Return the non-zero levels as a record line that `parse_record` reads."""
    if array_ids := [id for id, level in frame.items() if getattr(level, "ndim", 0)]:
        raise InputError(f"a record cannot hold an array, got one for {array_ids[0]!r}; set format to json")
    items = [id if level == 1 else f"{id}: {float(level)!r}" for id, level in frame.items() if level]
    return " ".join(", ".join(items).split()) + "\n"


def _parse_json_value(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        raise InputError(f"{text.strip()[:60]!r} is not JSON; write {JSON_EXAMPLE}") from None


def _parse_level(value: Any) -> Any:
    try:
        if isinstance(value, (float, int)):
            return float(value)
        if isinstance(value, list):
            import numpy as np

            if (array := np.array(value, float)).size:
                return _freeze_array(array)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"value {str(value)[:40]!r} is not a level; give a number or an array of numbers")


def _parse_time(value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value <= MAX_TIME_MS:
        raise InputError(f"{str(value)[:40]!r} is not a time; give t and duration in ms, 0 or more")
    return round(value)  # type: ignore[no-any-return]


def parse_json_entry(line: str) -> LogEntry:
    """Parse one event with an `id`, or else a mapping of ids to levels, which may be under `events`."""
    data = _parse_json_value(line)
    if not isinstance(data, dict):
        raise InputError(f"{line.strip()[:60]!r} is not an object; write {JSON_EXAMPLE}")
    t = _parse_time(data.pop("t")) if "t" in data else None
    if isinstance(data.get("message"), dict):
        return LogEntry(t, {}, 0, data["message"])
    if "id" in data and ("value" in data or data.keys() <= {"id", "duration"}):
        level = _parse_level(data.get("value", 1))
        return LogEntry(t, {str(data["id"]): level}, _parse_time(data.get("duration", 0)))
    frame: dict[str, Any] = {}
    for id, value in (data["events"] if isinstance(data.get("events"), dict) else data).items():
        if isinstance(value, str):
            frame[f"{id}={value}"] = 1.0
        elif value is not None:
            frame[id] = _parse_level(value)
    return LogEntry(t, frame)


def _parse_cell(cell: str) -> Any:
    try:
        return float(cell)
    except ValueError:
        number = parse_number_leniently(cell, "comma")  # a spreadsheet may have rewritten the log
        return cell if number is None else number


def parse_csv_entry(row: Sequence[str]) -> LogEntry:
    """Parse a row whose cells are in the order of `LOG_COLUMNS`."""
    if len(row) < 3:
        raise InputError(f"the row has {len(row)} cells; write t, id, value")
    if _GROUPED_NUMBER.fullmatch(row[0].strip()):
        raise InputError(f"t = {row[0].strip()} may have a thousands separator; write it as an integer")
    t = _parse_time(_parse_cell(row[0]))
    if len(row) > 3 and row[3].strip():
        return LogEntry(t, {}, 0, _parse_json_value(row[3]))
    value = _parse_json_value(row[2]) if row[2].lstrip().startswith("[") else _parse_cell(row[2])
    return LogEntry(t, {row[1].removeprefix("'"): _parse_level(value)})
