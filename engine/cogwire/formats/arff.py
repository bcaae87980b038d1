"""Weka's ARFF format, dense or sparse."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cogwire.errors import InputError
from cogwire.formats.csv_dialect import NumberedRow, Row

_QUOTED_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE_LINE = re.compile(rf"@attribute\s+({_QUOTED_STRING}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_DENSE_VALUE = re.compile(rf"(?:^|[,\t])[ \t]*+({_QUOTED_STRING}|[^,\t%]*+)")
_SPARSE_VALUE = re.compile(rf"(\d{{1,9}})\s+({_QUOTED_STRING}|[^,}}]*+)")


def is_arff(head: Sequence[str]) -> bool:
    first_line = next((line for line in head if not line.lstrip().startswith("%")), None)
    # A head that holds only comments is the long description of a data set.
    return len(head) > 1 if first_line is None else first_line.lstrip().lower().startswith("@relation")


def read_arff_rows(lines: Iterable[str]) -> Iterator[NumberedRow]:
    """Yield the attribute names, then the data rows."""
    stripped = ((number, line.strip()) for number, line in enumerate(lines, 1))
    content = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    names, defaults = [], []
    for line_number, line in content:
        if match := _ATTRIBUTE_LINE.match(line):
            if match[2].lower().startswith("relational"):
                raise InputError("relational attributes are not supported; flatten them", line=line_number)
            names.append(_unquote_value(match[1]))
            # A sparse row omits zeros, and the first value of a nominal attribute.
            defaults.append(_split_values(match[2].strip("{} "))[0] if match[2][0] == "{" else "0")
        elif line.lower().startswith("@data") and names:
            yield line_number, names
            break
    else:
        raise InputError("the ARFF file has no @attribute lines followed by @data; add them")
    for line_number, line in content:
        if not line.startswith("{"):
            yield line_number, _split_values(line)
            continue
        row = defaults.copy()
        for index, value in _SPARSE_VALUE.findall(line):
            if int(index) >= len(row):
                raise InputError(f"there is no attribute {index}; use 0 to {len(row) - 1}", line=line_number)
            row[int(index)] = _unquote_value(value)
        yield line_number, row


def _split_values(text: str) -> Row:
    return [_unquote_value(value) for value in _DENSE_VALUE.findall(text)]


def _unquote_value(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED_STRING, value) else value
