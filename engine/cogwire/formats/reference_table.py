"""Reads reference data for a plot: a table of times and values."""

import re
from pathlib import Path

from cogwire.errors import InputError
from cogwire.formats import number_parser
from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.number_parser import detect_decimal_mark, is_number, parse_quantity, split_unit
from cogwire.formats.table_reader import TableOptions, TableReader

_SECONDS_HEADING = re.compile(r"(?:^|[\W_])(?:s|secs?|seconds?)\W*$")  # as in "time (s)"
_TIME_HEADING = re.compile(r"(?:t|time)(?:[\W_].*)?|ms|seconds")
MAX_MAGNITUDE = 1e100  # so that squares stay within a float
MAX_CELLS = 5_000_000  # the table is held in memory
_GAP_CELLS = {"", *map(str.lower, number_parser.MISSING_MARKERS), *number_parser.SPREADSHEET_ERRORS}
_GAP_CELLS |= number_parser.NUMERIC_PLACEHOLDERS

Reference = dict[str, list[tuple[int, float]]]  # by id: (ms, value) pairs, sorted by time


def read_reference(path: Path) -> Reference:
    """Return each column's points. The time column is named t or time, or else is the first."""
    table = TableReader(path, options=TableOptions(header="yes"))
    layout, rows = table.layout, []
    for line_number, row in table.read_rows():
        rows.append((line_number, list(map(normalize_cell, row))))
        if len(rows) * layout.width > MAX_CELLS:
            raise InputError(f"the table has over {MAX_CELLS:,} cells; use fewer points", file=path)
    for _, row in rows:
        row += [""] * (layout.width - len(row))
    decimal, ambiguous_cell = detect_decimal_mark(cell for _, row in rows for cell in row)
    if table.format != "csv":
        decimal = decimal or "point"
    if ambiguous_cell and not decimal:
        raise InputError(f"{ambiguous_cell!r} has an ambiguous comma; write 1234 or 1.234", file=path)
    names = [normalize_cell(name) for name in layout.names]
    indices = list(range(layout.width))
    time_index = next((index for index in indices if _TIME_HEADING.fullmatch(names[index])), None)
    if names and not names[0] and (time_index or (rows and _is_row_index([row[0] for _, row in rows]))):
        del indices[0]  # a data frame's index
    if time_index is None:
        time_index = indices[0] if indices else 0

    def parse_cell(cell: str, unit: str, line_number: int) -> float:
        if (value := parse_quantity(cell, decimal or "point", unit)) is None or abs(value) > MAX_MAGNITUDE:
            message = f"{cell[:20]!r} is not a number, or is too large; correct it, or leave the cell empty"
            raise InputError(message, file=path, line=line_number)
        return value

    reference: Reference = {}
    for index in indices:
        points = [(line, row[time_index], row[index]) for line, row in rows if row[index] not in _GAP_CELLS]
        quantities = [split_unit(cell) for _, _, cell in points]
        if index != time_index and any(is_number(text) for text, _ in quantities):  # else it is a text column
            unit = next((unit for _, unit in quantities if unit), "")
            time_unit, factor = ("s", 1000) if _SECONDS_HEADING.search(names[time_index]) else ("ms", 1)
            reference[layout.names[index].strip()] = [
                (round(parse_cell(time, time_unit, number) * factor), parse_cell(cell, unit, number))
                for number, time, cell in points
            ]
    if not reference:
        raise InputError("the table has no data; write a header such as t,my_id, then numbers", file=path)
    return {id: sorted(points) for id, points in reference.items()}


def _is_row_index(cells: list[str]) -> bool:
    return any(cells == [str(start + index) for index in range(len(cells))] for start in (0, 1))
