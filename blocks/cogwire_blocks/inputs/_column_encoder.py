"""Encodes table cells as features: categories, and numbers as ranges or levels."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cogwire.errors import InputError
from cogwire.formats import number_parser
from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.date_parser import detect_date_order, format_date, is_date, parse_date
from cogwire.formats.number_parser import detect_decimal_mark, parse_float, parse_number_leniently, split_unit
from cogwire.runtime import Frame

MAX_CACHED_CELLS = 256  # per column; trades memory for speed
# Many distinct numbers make a column numeric, however often a few words such as "unknown" occur in it.
MIN_DISTINCT_NUMBERS, MAX_DISTINCT_WORDS = 20, 3
UNIT_SAMPLE_SIZE = 500  # distinct cells that decide the unit
MAX_EXACT_NUMBER = 1e15  # larger numbers, such as long codes, would lose digits
DATE_UNIT = "@date"


@dataclass(frozen=True)
class EncodingOptions:
    """The parameters of `table_in` that determine how cells become features."""

    numbers: str
    bins: int
    overlap: int
    keep_case: bool
    missing: tuple[str, ...]
    date_order: str


class Scale(NamedTuple):
    """The fitted encoding of a column. `kind` is text, or the encoding of its numbers."""

    kind: str = "text"
    cuts: Sequence[float] = ()  # the bin edges or, if scaled, the minimum and the maximum
    span: int = 1  # the number of bins in a range
    unit: str = ""  # of the cuts
    role: str = ""  # feature or label; empty in a state that did not record it


class Column:
    """`role` is feature, label, ignored or row number."""

    def __init__(self, name: str, options: EncodingOptions) -> None:
        self.name, self.options, self.role = name, options, "feature"
        self.decimal, self._date_order = "point", options.date_order
        self._missing = set(map(normalize_cell, (*options.missing, *number_parser.SPREADSHEET_ERRORS)))
        self.set_scale(Scale())

    def set_scale(self, scale: Scale) -> None:
        self.scale = scale
        self.cached_features: dict[str, Frame] = {}
        self._ranges: dict[int, Frame] = {}

    def fit_cells(self, cells: Sequence[str], table_decimal: str) -> None:
        """`table_decimal` is the decimal mark of the whole table, or empty if that is ambiguous."""
        own_decimal, ambiguous_number = detect_decimal_mark(map(str.strip, cells))
        self.decimal = own_decimal or table_decimal or "point"
        counts = Counter(cells)
        if self.options.missing == number_parser.MISSING_MARKERS and _is_na_a_code(counts):
            self._missing.discard("na")
        texts = [self._normalize_text(cell) for cell in counts if parse_float(cell, self.decimal) is None]
        unit = _detect_unit(texts[:UNIT_SAMPLE_SIZE]) if self.role != "label" else ""
        ambiguous_date = ""
        if unit == DATE_UNIT and self._date_order == "auto":
            self._date_order, ambiguous_date = detect_date_order(texts)
        values = {cell: self._parse_value(cell, unit) for cell in counts}
        numbers = sorted(value for cell in cells if (value := values[cell]) is not None)
        words = [cell for cell, value in values.items() if value is None and self._get_word(cell)]
        value_count = len(numbers) + sum(counts[word] for word in words)
        has_few_words = len(words) <= MAX_DISTINCT_WORDS and len(set(numbers)) >= MIN_DISTINCT_NUMBERS
        if not (len(numbers) > number_parser.MIN_NUMERIC_FRACTION * value_count or has_few_words):
            return
        if ambiguous_number and not (own_decimal or table_decimal):
            reason = f"{ambiguous_number[:40]!r} in column {self.name!r} has an ambiguous comma"
            raise InputError(f"{reason}; set decimal to comma or point")
        if ambiguous_date and not self._date_order:
            reason = f"{ambiguous_date!r} in column {self.name!r} may start with the day or the month"
            raise InputError(f"{reason}; set date_order to day_first or month_first")
        self.set_scale(self._fit_scale(numbers)._replace(unit=unit))

    def _fit_scale(self, numbers: Sequence[float]) -> Scale:
        kind, bins = self.options.numbers, self.options.bins
        if kind != "ranges":
            return Scale(kind, (numbers[0], numbers[-1]))
        if len(set(numbers)) <= bins and all(number.is_integer() for number in numbers):
            return Scale("categories")
        quantiles = {numbers[len(numbers) * step // bins] for step in range(1, bins)}
        above_minimum = numbers[min(bisect_right(numbers, numbers[0]), len(numbers) - 1)]
        cuts = sorted({max(cut, above_minimum) for cut in quantiles})
        return Scale(kind, cuts, min(self.options.overlap, len(cuts)))

    def _normalize_text(self, cell: str) -> str:
        text = normalize_cell(cell, self.options.keep_case)
        return "" if text.lower() in self._missing else text

    def _get_word(self, cell: str) -> str:
        """Return the text of a cell in a numeric column, where a dash also means a missing value."""
        text = self._normalize_text(cell)
        return "" if text.lower() in number_parser.NUMERIC_PLACEHOLDERS else text

    def _parse_value(self, cell: str, unit: str) -> float | None:
        if unit == DATE_UNIT:
            return parse_date(self._normalize_text(cell).lower(), self._date_order)
        number = parse_float(cell, self.decimal)
        if number is None or cell.strip().lower() in self._missing:
            return number_parser.parse_quantity(self._normalize_text(cell), self.decimal, unit)
        return number

    def _format_value(self, number: float) -> str:
        return format_date(number) if self.scale.unit == DATE_UNIT else f"{number + 0.0:.15g}"

    def format_cell(self, cell: str) -> str:
        """Return the canonical text of `cell`, which is empty for a missing value."""
        if self.scale.kind == "text":
            return self._normalize_text(cell)
        text, unit = self._get_word(cell), self.scale.unit
        number = self._parse_value(text, unit) if unit else parse_number_leniently(text, self.decimal)
        return text if number is None or abs(number) >= MAX_EXACT_NUMBER else self._format_value(number)

    def encode_cell(self, cell: str) -> Frame:
        kind = self.scale.kind
        features: Frame
        if kind in ("text", "categories") or (number := self._parse_value(cell, self.scale.unit)) is None:
            features = {f"{self.name}={value}": 1.0} if (value := self.format_cell(cell)) else {}
        elif kind == "ranges":
            bin_index = bisect_right(self.scale.cuts, number)
            features = self._ranges.get(bin_index) or self._encode_bin(bin_index)
        else:
            features = {self.name: self._scale_number(number) if kind == "scaled" else number}
        if len(self.cached_features) < MAX_CACHED_CELLS:  # cells that recur are mostly among the first
            self.cached_features[cell] = features
        return features

    def _scale_number(self, number: float) -> float:
        low, high = self.scale.cuts  # halved below, so that no difference overflows
        fraction = (number / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 1.0
        return 0.0 if fraction < 0 else 1.0 if fraction > 1 else fraction

    def _encode_bin(self, bin_index: int) -> Frame:
        """Return the ranges that contain a bin. They overlap, so nearer numbers share more features."""
        first_bins = range(bin_index - self.scale.span + 1, bin_index + 1)
        self._ranges[bin_index] = dict.fromkeys(map(self._format_range, first_bins), 1.0)
        return self._ranges[bin_index]

    def _format_range(self, first_bin: int) -> str:
        cuts, end_bin = self.scale.cuts, first_bin + self.scale.span
        if first_bin <= 0:
            return f"{self.name}<{self._format_value(cuts[end_bin - 1])}"
        low = self._format_value(cuts[first_bin - 1])
        if end_bin > len(cuts):
            return f"{self.name}>={low}"
        return f"{self.name}={low}..{self._format_value(cuts[end_bin - 1])}"


def _is_na_a_code(cells: Mapping[str, int]) -> bool:
    """Return whether NA is a code like the others: North America among EU and APAC, or Namibia."""
    others = {cell.strip() for cell in cells} - {"NA", "NO"}
    are_codes = all(cell.isalpha() and cell.isupper() and len(cell) <= 5 for cell in others)
    return are_codes and any(len(cell) == 2 for cell in others)


def _detect_unit(texts: Sequence[str]) -> str:
    """Return the most common unit, which is `DATE_UNIT` for dates, or empty."""
    units = Counter(DATE_UNIT if is_date(text.lower()) else split_unit(text)[1] for text in texts)
    del units[""]
    return max(units, key=units.__getitem__, default="")
