"""The table reader: detects a file's format by its content, and streams its rows as text cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cogwire.errors import InputError, attach_location
from cogwire.formats import csv_dialect
from cogwire.formats.arff import is_arff, read_arff_rows
from cogwire.formats.binary_tables import read_parquet_rows, read_xlsx_rows
from cogwire.formats.cell_text import is_blank, normalize_cell
from cogwire.formats.csv_dialect import COLUMN_LIMIT_MESSAGE, COMMENT_PREFIXES, MAX_COLUMNS, NumberedRow
from cogwire.formats.json_table import flatten_record, is_json_start, read_json_records
from cogwire.formats.number_parser import MISSING_MARKERS
from cogwire.formats.table_layout import Layout, detect_layout, is_total_row
from cogwire.io.text_files import open_binary, resolve_encoding

TABLE_PATTERNS = "*.csv *.tsv *.txt *.data *.tab *.gz *.xlsx *.parquet *.json *.jsonl *.arff"
_FORMAT_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "xls"}


@dataclass(frozen=True)
class TableOptions:
    separator: str = "auto"  # or a key of `DELIMITERS`
    header: str = "auto"  # or yes, no
    skip: int = 0  # lines at the top
    encoding: str = ""
    sheet: str = ""
    expected_names: Sequence[str] = ()  # a row that holds them all is the header
    missing: Sequence[str] = MISSING_MARKERS
    allow_empty: bool = False


class TableReader:
    """Reads `path`, or else `text`. `format` is csv, json, arff, xlsx or parquet."""

    def __init__(self, path: Path | None, text: str = "", options: TableOptions | None = None) -> None:
        self.path, self._text, self._options = path, text, options or TableOptions()
        self.delimiter, self.encoding = ",", ""
        with attach_location(path):
            self.format = self._detect_binary_format() or self._detect_text_format()
            self.layout = self._detect_layout()
            if self.layout.width > MAX_COLUMNS:
                raise InputError(COLUMN_LIMIT_MESSAGE)
        if self.encoding and not self._options.encoding and not self.encoding.startswith("utf"):
            self.layout.notices.append(f"read the file as {self.encoding}; if that is wrong, set encoding")

    def _detect_binary_format(self) -> str:
        if not self.path:
            return ""
        with open_binary(self.path) as file:
            format_name = _FORMAT_SIGNATURES.get(file.read(4), "")
            if format_name == "parquet" and file.read(1) != b"\x15":  # PAR1 may be a column name
                return ""
        if format_name == "xls":
            raise InputError("the workbook is .xls or encrypted; save it as unencrypted .xlsx or CSV")
        return format_name

    def _detect_text_format(self) -> str:
        if self.path:
            self.encoding = resolve_encoding(self.path, self._options.encoding)
        head = csv_dialect.take_head_lines(self.read_lines())
        if (separator := self._options.separator) == "auto":
            if is_arff(head):
                return "arff"
            if is_json_start(next((line for line in head if not line.startswith(COMMENT_PREFIXES)), "")):
                return "json"
        self.delimiter = csv_dialect.DELIMITERS.get(separator) or csv_dialect.detect_delimiter(head)
        return "csv"

    def _detect_layout(self) -> Layout:
        if self.format == "json":
            return Layout()
        if self.format in ("arff", "parquet"):
            line_number, names = next(self._read_grid())
            return Layout(names, len(names), first_line=line_number + 1)
        if not (head := csv_dialect.take_head(self._read_grid(), lambda numbered_row: len(numbered_row[1]))):
            if self._options.allow_empty:
                return Layout()
            raise InputError("the table is empty; add rows to it")
        expected_names = set(map(normalize_cell, self._options.expected_names))
        missing = {"", *map(normalize_cell, self._options.missing)}
        return detect_layout(head, self._options.header, expected_names, missing)

    def read_lines(self) -> Iterator[str]:
        """Yield the lines of a text format. Skipped lines are blank, so that line numbers are kept."""
        for index, line in enumerate(csv_dialect.read_table_lines(self.path, self._text, self.encoding)):
            yield line if index >= self._options.skip else "\n"

    def _read_grid(self) -> Iterator[NumberedRow]:
        if self.path and self.format == "xlsx":
            rows = read_xlsx_rows(self.path, self._options.sheet)
            return (row for row in rows if row[0] > self._options.skip)
        if self.path and self.format == "parquet":
            return read_parquet_rows(self.path)
        if self.format == "arff":
            return read_arff_rows(self.read_lines())
        return csv_dialect.split_rows(self.read_lines(), self.delimiter)

    def read_rows(self) -> Iterator[NumberedRow]:
        """Yield the data rows, which may be short. JSON records add their new keys to `layout`."""
        with attach_location(self.path):
            yield from self._read_json_rows() if self.format == "json" else self._read_grid_rows()

    def _read_grid_rows(self) -> Iterator[NumberedRow]:
        layout = self.layout
        start, end = layout.first_column, layout.first_column + layout.width
        previous = None
        for line_number, row in self._read_grid():
            if line_number < layout.first_line or row == layout.header_row:
                continue
            if len(row) > end and not is_blank("".join(row[end:])):
                reason = f"the row has {len(row) - start} cells and the table {layout.width} columns"
                hint = f"put quotes around any cell that holds {self.delimiter!r}"
                hint = "remove the extra cells" if self.format == "xlsx" else hint
                raise InputError(f"{reason}; {hint}", line=line_number)
            if previous:
                yield previous
            previous = line_number, row[start:end]
        if previous and is_total_row(previous[1]):
            layout.report_skipped_row(previous[1], "a total")
        elif previous:
            yield previous

    def _read_json_rows(self) -> Iterator[NumberedRow]:
        layout = self.layout
        indices = {name.lower(): index for index, name in enumerate(layout.names)}
        for line_number, record in read_json_records(self.read_lines()):
            row = [""] * layout.width
            with attach_location(line=line_number):
                for name, cell in flatten_record(record):
                    if (index := indices.setdefault(name.lower(), layout.width)) == layout.width:
                        if index == MAX_COLUMNS:
                            raise InputError(COLUMN_LIMIT_MESSAGE)
                        layout.names.append(name)
                        layout.width += 1
                        row.append("")
                    row[index] = cell
            yield line_number, row
