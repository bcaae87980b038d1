"""Numbers in table cells: decimal marks, thousands separators, units and missing values."""

import math
import re
from collections.abc import Iterable

MISSING_MARKERS = ("?", "NA", "N/A", "NaN", "null")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
NUMERIC_PLACEHOLDERS = frozenset(("-", "--", "---", "–", "—", ".", "..", "...", "…", "<na>", "nat"))
MIN_NUMERIC_FRACTION = 0.7  # a column is numeric above this fraction of numbers
DECISIVE_VOTE_COUNT = 20  # a lead of this many cells ends the search for the decimal mark

_NUMBER_TRANSLATION = str.maketrans("−０１２３４５６７８９．，－", "-0123456789.,-", "$€£¥% \xa0\u202f'’")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_NUMBER_PATTERNS = {
    "point": re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d\d\d)+)(?:\.\d*)?|\.\d+){_EXPONENT}"),
    "comma": re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d\d\d)+)(?:,\d*)?|,\d+){_EXPONENT}"),
}
_VALID_WITH_BOTH_MARKS = re.compile(r"-?[1-9]\d{0,2}\.\d\d\d")
_UNIT_SUFFIX = re.compile(r"(.{0,40}?\d) ?((?:°|[^\W\d_])(?:[^\W\d_]|[/°· ]){0,15}(?:\^?[23])?)\.?")
_CURRENCY_PREFIX = re.compile(r"(usd|eur|gbp|chf|jpy|cad|aud|inr|r\$|rs\.?|kr\.?|₹) ?(.*\d)", re.IGNORECASE)
_UNIT_FACTORS: tuple[dict[str, float], ...] = (  # one table for each dimension
    {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "in": 25.4, "ft": 304.8, "mi": 1_609_344},
    {"ms": 1, "s": 1e3, "sec": 1e3, "second": 1e3, "min": 6e4, "minute": 6e4, "h": 3.6e6, "hr": 3.6e6}
    | {"hour": 3.6e6, "day": 8.64e7, "week": 6.048e8, "month": 2.6298e9, "year": 3.15576e10},
    {"ml": 1, "cl": 10, "dl": 100, "l": 1e3},
    {"kb": 1, "mb": 1e3, "gb": 1e6, "tb": 1e9},
)
_CONVERSION_FACTORS = {(a, b): units[a] / units[b] for units in _UNIT_FACTORS for a in units for b in units}


def parse_float(cell: str, decimal: str) -> float | None:
    """The fast path, for numbers as programs write them."""
    if "_" in cell or (decimal == "comma" and "." in cell):
        return None
    try:
        number = float(cell if decimal == "point" else cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def parse_number(cell: str, decimal: str = "point") -> float | None:
    text = cell.translate(_NUMBER_TRANSLATION)
    if text[:1] == "(" and text[-1:] == ")":  # accounting notation for a negative number
        text = f"-{text[1:-1]}"
    elif text[-1:] == "-":
        text = f"-{text[:-1]}"
    if not _NUMBER_PATTERNS[decimal].fullmatch(text):
        return None
    number = float(text.replace(",", "") if decimal == "point" else text.replace(".", "").replace(",", "."))
    return number if math.isfinite(number) else None


def parse_number_leniently(cell: str, decimal: str) -> float | None:
    """Like `parse_number`, but accept the other decimal mark if only that one gives a number."""
    number = parse_number(cell, decimal)
    return parse_number(cell, "comma" if decimal == "point" else "point") if number is None else number


def is_number(cell: str) -> bool:
    return cell.isdecimal() or parse_number_leniently(cell, "point") is not None


def split_unit(cell: str) -> tuple[str, str]:
    """Split `84.6 kg` into its number and its lower-case unit. Any other cell has an empty unit."""
    if (match := _UNIT_SUFFIX.fullmatch(cell)) and is_number(match[1]):
        unit = match[2].lower()
        return match[1], unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit  # days is day
    if (match := _CURRENCY_PREFIX.fullmatch(cell)) and is_number(match[2]):
        return match[2], match[1].lower()
    return cell, ""


def parse_quantity(cell: str, decimal: str, target_unit: str) -> float | None:
    """Return the cell's value in `target_unit`. A number without a unit is taken to be in that unit."""
    text, unit = split_unit(cell)
    number = parse_number_leniently(text, decimal)
    factor = 1.0 if unit in ("", target_unit) else _CONVERSION_FACTORS.get((unit, target_unit))
    if number is None or factor is None or not math.isfinite(number * factor):
        return None
    return number if factor == 1 else float(f"{number * factor:.15g}")


def detect_decimal_mark(cells: Iterable[str]) -> tuple[str, str]:
    """Return the decimal mark that the cells prove, and a cell that is ambiguous. Either may be empty."""
    votes, ambiguous_cell = 0, ""
    for cell in cells:
        if "," in cell or ("." in cell and not _VALID_WITH_BOTH_MARKS.fullmatch(cell)):
            text = split_unit(cell.strip())[0]
            with_point, with_comma = parse_number(text), parse_number(text, "comma")
            votes += (with_point is not None) - (with_comma is not None)
            if "," in cell and with_point is not None and with_comma is not None:
                ambiguous_cell = ambiguous_cell or cell
            if abs(votes) == DECISIVE_VOTE_COUNT:
                break
    return "point" if votes > 0 else "comma" if votes < 0 else "", ambiguous_cell
