"""Finds the title, header, units and total rows in a grid of cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from statistics import median

from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.csv_dialect import NumberedRow, Row
from cogwire.formats.date_parser import is_date
from cogwire.formats.number_parser import MIN_NUMERIC_FRACTION, NUMERIC_PLACEHOLDERS, is_number, split_unit

_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time", "basket"}
_ORANGE_ROLES = dict.fromkeys(("class", "c"), "label")
_ORANGE_ROLES |= dict.fromkeys(("meta", "m", "ignore", "i", "weight", "w"), "ignored")
_ORANGE_PREFIX = re.compile(r"([cmi]?)[CDST]?#(?<=\w#)(.+)")  # as in cD#species


@dataclass
class Layout:
    names: Row = field(default_factory=list)  # empty without a header
    width: int = 0
    first_line: int = 0
    first_column: int = 0
    header_row: Row | None = None  # as in the file, where joined files repeat it
    roles: dict[int, str] = field(default_factory=dict)  # declared by the file: "label" or "ignored"
    notices: list[str] = field(default_factory=list)

    def report_skipped_row(self, row: Row, kind: str) -> None:
        notice = f"skipped {_join_cells(row)!r} as {kind}"
        if notice not in self.notices:
            self.notices.append(notice)


def detect_layout(
    head: Sequence[NumberedRow], header: str, expected_names: Set[str], missing: Set[str]
) -> Layout:
    """`header` is auto, yes or no. A row that holds all of `expected_names` is the header."""
    normalize = cache(normalize_cell)  # a wide table repeats few values
    cells = [list(map(normalize, row)) for _, row in head]
    filled = [sum(map(bool, row)) for row in cells]
    typical = median(filled[len(filled) // 2 :])
    # A title has few cells. Above a header it may have several; above bare data it could be a sparse row.
    min_filled = min(typical, max(2, typical * 0.6))
    is_comment = [row[0].startswith("# ") and len(row) != len(cells[-1]) for row in cells]
    top = next((i for i, count in enumerate(filled) if count >= min_filled and not is_comment[i]), 0)
    if top and not cells[top - 1][0] and 0 < filled[top - 1] == filled[top] - 1 == len(cells[top]) - 1:
        top -= 1  # the header of a narrow table whose index column has no name
    named = next((i for i, row in enumerate(cells) if expected_names and expected_names <= set(row)), None)
    is_named = False
    if header != "no" and named is not None and filled[named] >= min(typical - 1, 2):
        top, is_named = named, True
    body = cells[top + 1 :]
    padding = [""] * (header != "no" and _has_row_names(cells[top], body))
    first = padding + cells[top]
    has_header = is_named or header == "yes" or (header == "auto" and _is_header(first, body, missing))

    layout = Layout()
    if not has_header:
        could_be_data = ((filled[i] > 1 or not cells[i][0]) and not is_comment[i] for i in range(top))
        top = next(compress(range(top), could_be_data), top)
    for _, row in head[:top]:
        if not row[0].startswith("sep="):
            layout.report_skipped_row(row, "a title")
    layout.first_line = head[top][0] + has_header
    # Empty columns around the table are not part of it.
    rows = [first, *body] if has_header else cells[top:]
    spans = [[index for index, cell in enumerate(row) if cell] or [0] for row in rows]
    max_width = len(first) if has_header else Counter(map(len, rows)).most_common(1)[0][0]
    layout.first_column = min(span[0] for span in spans) if has_header else 0
    layout.width = min(max(span[-1] for span in spans) + 1, max_width) - layout.first_column
    if not has_header:
        return layout
    layout.header_row = head[top][1]
    layout.names = (padding + head[top][1])[layout.first_column :][: layout.width]
    if not _read_orange_header(layout, head[top + 1 : top + 3], body):
        if len(body) > 1 and _is_units_row(body[0], body[1:], missing):
            layout.report_skipped_row(head[top + 1][1], "units")
            layout.first_line = head[top + 2][0]
        elif header == "auto" and not is_named and _is_header_ambiguous(first, body, missing):
            layout.notices.append(
                f"read {_join_cells(head[top][1])!r} as the header, but no column has numbers or repeated"
                " values to distinguish it from a row; set header to yes or no"
            )
    return layout


def is_total_row(row: Row) -> bool:
    first, *rest = [normalize_cell(cell) for cell in row if cell.strip()] or [""]
    is_named = first.rstrip(":") in ("total", "totals", "grand total", "sum")
    return is_named and bool(rest) and all(map(_is_numeric, rest))


def _join_cells(row: Row) -> str:
    return " ".join(" ".join(row).split())[:60]


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or bool(split_unit(cell)[1]) or is_date(cell)


def _has_row_names(first: Row, body: list[Row]) -> bool:
    """R's write.table gives the column of row names no header cell."""
    if len(body) < 2 or any(len(row) != len(first) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    # Unquoted decimal commas also add a cell to every row: an integer part, then a fraction.
    could_be_fractions = all(row[0].isdecimal() and row[1].isdecimal() for row in body)
    row_names = [row[0] for row in body]
    is_counting = row_names == [str(number) for number in range(1, len(body) + 1)]
    return is_counting or (len(set(row_names)) == len(body) and not could_be_fractions)


def _iterate_columns(first: Row, body: list[Row], missing: Set[str]) -> Iterator[tuple[str, Row, bool]]:
    """Yield each cell of `first`, the cells below it, and whether those are numeric."""
    rows, gaps = [row for row in body if row != first], NUMERIC_PLACEHOLDERS.union(missing)
    for index, name in enumerate(first):
        cells = [row[index] for row in rows if index < len(row) and row[index] not in gaps]
        yield name, cells, sum(map(_is_numeric, cells)) > MIN_NUMERIC_FRACTION * len(cells)


def _is_header(first: Row, body: list[Row], missing: Set[str]) -> bool:
    """A header has words above numeric columns or, without those, cells that their columns never repeat."""
    gaps = NUMERIC_PLACEHOLDERS.union(missing)
    columns = [column for column in _iterate_columns(first, body, missing) if column[0] not in gaps]
    recurs = any(name in cells for name, cells, is_numeric in columns if not is_numeric)
    numeric_columns = [(name, cells) for name, cells, is_numeric in columns if is_numeric]
    if not numeric_columns:
        return not recurs and (bool(body) or not any(map(is_number, first)))
    # A name such as 1x1 or 2nd resembles a quantity, so units count only above cells that have them.
    word_count = sum(
        not (is_number if all(map(is_number, cells)) else _is_numeric)(name)
        for name, cells in numeric_columns
    )
    if word_count == len(numeric_columns):
        return True
    names = [name for name, _ in numeric_columns]
    has_index = not first[0] and [row[0] for row in body[:3]] == ["0", "1", "2"]
    return not recurs and (2 * word_count >= len(names) or has_index or _has_numbered_names(names, body))


def _is_header_ambiguous(first: Row, body: list[Row], missing: Set[str]) -> bool:
    columns = _iterate_columns(first, body, missing)
    return not any(is_numeric or len(set(cells)) < len(cells) for _, cells, is_numeric in columns)


def _has_numbered_names(names: Row, body: list[Row]) -> bool:
    """Return whether `names` are years, or the numbers that programs give to columns."""
    numbers = [int(name) for name in names if name.isdecimal() and len(name) < 5]
    if len(numbers) > 1 and numbers == sorted(set(numbers)) and numbers[0] > 1800 and numbers[-1] < 2200:
        return not any(cell.isdecimal() and len(cell) == 4 and "1800" < cell < "2200" for cell in body[0])
    is_consecutive = len(numbers) > 3 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return is_consecutive and (numbers[0] == 0 or (numbers[0] == 1 and len(numbers) > 12))


def _is_units_row(second: Row, body: list[Row], missing: Set[str]) -> bool:
    columns = list(_iterate_columns(second, body, missing))
    units = [name for name, _, is_numeric in columns if is_numeric]
    others = [name for name, _, is_numeric in columns if not is_numeric and name.strip("-")[:1] not in "(["]
    has_words = any(name not in missing and name not in NUMERIC_PLACEHOLDERS for name in units)
    return has_words and not others and not any(map(_is_numeric, units))


def _read_orange_header(layout: Layout, next_rows: Sequence[NumberedRow], body: list[Row]) -> bool:
    """Apply Orange's column flags: prefixes of the names, or a row of types and a row of flags."""
    for index, name in enumerate(layout.names):
        if match := _ORANGE_PREFIX.fullmatch(name):
            layout.names[index] = match[2]
            if match[1]:
                layout.roles[index] = _ORANGE_ROLES[match[1]]
    if len(body) < 2:
        return False
    types_line = next_rows[0][0]
    types = {cell for cell in body[0] if cell and " " not in cell}  # a discrete type may list its values
    flags = [cell.partition(" ")[0] for cell in body[1]] if next_rows[1][0] == types_line + 1 else []
    if not (types <= _ORANGE_TYPES and set(flags) <= {"", *_ORANGE_ROLES}):
        return False
    # Single letters could be data, unless the rows below differ from them.
    is_spelled_out = any(len(word) > 1 for word in (*types, *flags))
    if not (is_spelled_out or (types and not any(types & set(row) for row in body[2:]))):
        return False
    layout.roles = {i: _ORANGE_ROLES[flag] for i, flag in enumerate(flags, -layout.first_column) if flag}
    layout.first_line = types_line + 2
    return True
