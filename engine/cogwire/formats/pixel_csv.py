"""Square images in a table: a row for each image, with its label first or last."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogwire.errors import InputError, attach_location
from cogwire.formats.column_roles import is_row_identifier
from cogwire.formats.csv_dialect import NumberedRow, Row
from cogwire.formats.number_parser import is_number, parse_number_leniently
from cogwire.formats.table_reader import TableOptions, TableReader
from cogwire.imaging.image_dataset import MAX_IMAGE_COUNT, MAX_PIXEL_COUNT, ImageDataset, convert_to_bytes

MAX_CHUNK_ROWS, MAX_CHUNK_CELLS = 2000, 1 << 20  # bound the memory of unparsed text
MIN_CONSTANT_FRACTION = 0.9  # a column that holds one value this often is a corner pixel, not the label
_LABEL_NAMES = ("label", "labels", "class", "target", "digit", "y")


def read_pixel_table(path: Path, label_column: str) -> ImageDataset:
    """Return the images of a table. `label_column` is auto, first or last."""
    table = TableReader(path, options=TableOptions(allow_empty=True))
    # `read_rows` skips a repeated header, which would pass for an image if it is numeric.
    has_numeric_header = table.layout.header_row and all(map(is_number, table.layout.header_row))
    with attach_location(path):
        if table.format == "csv" and not (table.layout.first_column or has_numeric_header):
            with suppress(ValueError):  # the general path accepts the file, or locates the error
                return _read_images(table, _read_unsplit_rows(table), _parse_unsplit_rows, label_column)
        return _read_images(table, table.read_rows(), _parse_rows, label_column)


def _read_images(
    table: TableReader,
    rows: Iterator[NumberedRow],
    parse_pixels: Callable[[TableReader, list[NumberedRow], slice], NDArray[Any]],
    label_column: str,
) -> ImageDataset:
    sample = list(islice(rows, 1))  # a JSON table has no width before its first row
    names, width = table.layout.names, table.layout.width
    if not sample or not width:
        raise InputError("the table has no images; add a row for each")
    chunk_size, side = min(MAX_CHUNK_ROWS, MAX_CHUNK_CELLS // width), math.isqrt(width)
    sample += islice(rows, chunk_size)
    first_cells = [row[0] for _, row in sample]
    first_name, spare_count = names[0] if names else None, width - side * side
    could_be_index = spare_count == 2 or (spare_count == 1 and first_name == "")
    start = int(could_be_index and is_row_identifier(first_name, first_cells, len(sample), 0))
    if side < 2 or spare_count - start > 1:
        message = f"rows have {width:,} cells; give the pixels of a square image and one label"
        raise InputError(message, line=sample[0][0])
    label_index = None
    if spare_count > start:
        if label_column == "auto":
            label_column = _detect_label_column(names[start:], [row[start:] for _, row in sample])
        label_index, start = (start, start + 1) if label_column == "first" else (-1, start)
    columns = slice(start, start + side * side)
    order = _sort_by_number(names[columns]) if names else list(range(side * side))
    rows, chunks, labels = chain(sample, rows), [], list[str]()
    while chunk := list(islice(rows, chunk_size)):
        chunks.append(parse_pixels(table, chunk, columns).take(order, axis=1).reshape(-1, side, side))
        labels += ["" if label_index is None else _format_label(row[label_index]) for _, row in chunk]
        if len(labels) * side * side > MAX_PIXEL_COUNT or len(labels) > MAX_IMAGE_COUNT:
            limits = f"{MAX_PIXEL_COUNT:,} pixels or {MAX_IMAGE_COUNT:,} images"
            raise InputError(f"the table has over {limits}; split it")
    return ImageDataset(convert_to_bytes(chunks), labels)


def _read_unsplit_rows(table: TableReader) -> Iterator[NumberedRow]:
    """Yield only the cells that can be an index or a label, and the line: [first, second, line, last]."""
    for line_number, line in enumerate(table.read_lines(), 1):
        if line_number >= table.layout.first_line and not line.isspace():
            last_cell = line.rpartition(table.delimiter)[2]
            yield line_number, [*line.split(table.delimiter, 2)[:2], line, last_cell]


def _parse_unsplit_rows(table: TableReader, rows: list[NumberedRow], columns: slice) -> NDArray[Any]:
    """The fast path. Raise `ValueError` unless every cell is an integer from 0 to 255."""
    cells = np.loadtxt([row[-2] for _, row in rows], np.uint8, comments=None, delimiter=table.delimiter)
    return cells.reshape(len(rows), table.layout.width)[:, columns]


def _parse_rows(table: TableReader, rows: list[NumberedRow], columns: slice) -> NDArray[Any]:
    pixel_count = columns.stop - columns.start
    for line_number, row in rows:
        if surplus := len(row) - table.layout.width:
            message = f"the row has {pixel_count + surplus:,} pixels, not {pixel_count:,}; fix or remove it"
            raise InputError(message, line=line_number)
    lines = [";".join(row[columns]).replace(",", ".") for _, row in rows]
    for dtype in (np.uint8, np.float32):
        with suppress(ValueError):
            pixels = np.loadtxt(lines, dtype, comments=None, delimiter=";", ndmin=2)
            if pixels.shape == (len(rows), pixel_count) and pixels.min() >= 0 and pixels.max() <= 255:
                return pixels
    return np.array([[_parse_pixel(cell, line) for cell in row[columns]] for line, row in rows], np.float32)


def _sort_by_number(names: Row) -> list[int]:
    """Return the column order for names such as pixel7 or 3x14. Other names keep their order."""
    numbers = [[int(part) for part in re.findall(r"[0-9]{1,9}", name)] for name in names]
    return sorted(range(len(names)), key=numbers.__getitem__) if all(numbers) else list(range(len(names)))


def _detect_label_column(names: Row, rows: list[Row]) -> str:
    ends = {"first": 0, "last": -1}
    counts = {end: Counter(_format_label(row[index]) for row in rows if row) for end, index in ends.items()}
    criteria = (
        {end: bool(names) and names[index].strip().lower() in _LABEL_NAMES for end, index in ends.items()},
        {end: not all(map(is_number, counts[end])) for end in ends},
        {end: list(counts[end]) != ["0"] for end in ends},
        {end: max(counts[end].values()) < MIN_CONSTANT_FRACTION * len(rows) for end in ends},
    )
    for criterion in criteria:
        if criterion["first"] != criterion["last"]:
            return "first" if criterion["first"] else "last"
    raise InputError("either the first or the last column could be the label; set label_column")


def _format_label(cell: str) -> str:
    label = cell.strip()
    if not label.isdecimal() and re.fullmatch(r"\d+[.,]\d+(e\+\d\d?)?|\d+e\+\d\d?", label, re.IGNORECASE):
        return f"{float(label.replace(',', '.')):.15g}"  # 7.0 is 7
    return label


def _parse_pixel(cell: str, line_number: int) -> float:
    value = parse_number_leniently(cell.replace(",", "."), "point")
    if value is None or not 0 <= value <= 255:
        raise InputError(f"pixel {cell[:20]!r} is invalid; give a number from 0 to 255", line=line_number)
    return value
