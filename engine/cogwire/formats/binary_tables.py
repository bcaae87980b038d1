"""Rows of text cells from Excel workbooks and Parquet files."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.formats.cell_text import is_blank
from cogwire.formats.csv_dialect import NumberedRow

MAX_WORKBOOK_BYTES = 1 << 29  # decompressed
MAX_SHEET_ROWS = 1 << 20  # Excel's own limit
MAX_PARQUET_BYTES = 1 << 32  # decompressed
MAX_PARQUET_CELLS = 1 << 30
BATCH_CELLS = 1 << 16  # bounds the memory of a Parquet batch


@contextmanager
def _convert_errors(format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the libraries raise many types for corrupt files
        reason = f"cannot read it as {format_name} ({str(error)[:100]})"
        raise InputError(f"{reason}; save it again, or as CSV") from error


def _format_cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def read_xlsx_rows(path: Path, sheet_name: str = "") -> Iterator[NumberedRow]:
    """Yield the non-blank rows of `sheet_name`, or else of the first visible sheet that has any."""
    import openpyxl

    with _convert_errors("an .xlsx workbook"), path.open("rb") as file:
        if (size := sum(item.file_size for item in zipfile.ZipFile(file).infolist())) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"it decompresses to {size:,}, over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV"
            )
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            sheets: dict[str, Any] = {sheet.title: sheet for sheet in workbook.worksheets}
            if sheet_name and sheet_name not in sheets:
                raise InputError(format_unknown("sheet", sheet_name, sheets))
            visible_sheets = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
            for sheet in [sheets[sheet_name]] if sheet_name else visible_sheets:
                sheet.reset_dimensions()  # some programs write wrong ones
                width = 0
                for row_number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    if row_number > MAX_SHEET_ROWS:
                        raise InputError(f"the sheet has over {MAX_SHEET_ROWS:,} rows; save it as CSV")
                    row = list(map(_format_cell, values))
                    if not is_blank("".join(row)):
                        width = max(width, len(row))
                        yield row_number, row + [""] * (width - len(row))
                if width:
                    return


def read_parquet_rows(path: Path) -> Iterator[NumberedRow]:
    """Yield the column names, then the rows, numbered from 1."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError('Parquet needs pyarrow; in the checkout, run pip install ".[parquet]"') from None

    with _convert_errors("Parquet"), pq.ParquetFile(path) as file:
        metadata = file.metadata
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        byte_count = sum(group.total_byte_size for group in row_groups)
        if byte_count > MAX_PARQUET_BYTES or metadata.num_rows * metadata.num_columns > MAX_PARQUET_CELLS:
            limits = f"{MAX_PARQUET_BYTES:,} bytes or {MAX_PARQUET_CELLS:,} cells"
            raise InputError(f"the file decompresses to over {limits}; split it")
        # pandas stores its index last, where it would be taken for the label.
        index_names = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        all_names = file.schema_arrow.empty_table().flatten().column_names
        names = [name for name in all_names if not name.startswith("__index_level_")]
        names.sort(key=lambda name: name not in index_names)
        yield 0, names
        row_number = 0
        for batch in file.iter_batches(max(BATCH_CELLS // max(len(names), 1), 256)):
            table = pa.Table.from_batches([batch]).flatten().select(names)
            # Arrow prints a float32 with the digits that it has, and Python would not.
            columns = (c.cast(pa.string()) if pa.types.is_floating(c.type) else c for c in table.columns)
            for values in zip(*(column.to_pylist() for column in columns), strict=True):
                row_number += 1
                yield row_number, list(map(_format_cell, values))
