"""Reads an event log file, in JSON Lines or in any table format."""

from collections.abc import Iterator
from pathlib import Path

from cogwire.errors import InputError
from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.csv_dialect import Row
from cogwire.formats.event_log import LOG_COLUMNS
from cogwire.formats.json_table import iterate_content_lines
from cogwire.formats.table_reader import TableOptions, TableReader


def read_log_rows(path: Path | None, encoding: str) -> Iterator[tuple[int, str | Row]]:
    """Yield each line number with its line of JSON, or with its cells in the order of `LOG_COLUMNS`."""
    options = TableOptions(header="yes", encoding=encoding, expected_names=LOG_COLUMNS[:3], allow_empty=True)
    table = TableReader(path, options=options)
    if table.format == "json" or not table.layout.width:
        yield from iterate_content_lines(table.read_lines())
        return
    names = list(map(normalize_cell, table.layout.names))
    if not set(LOG_COLUMNS[:3]) <= set(names):
        raise InputError("the file is not a log; write JSON Lines, or the header t,id,value", file=path)
    indices = [names.index(name) for name in LOG_COLUMNS if name in names]
    for line_number, cells in table.read_rows():
        yield line_number, [cells[index] for index in indices if index < len(cells)]
