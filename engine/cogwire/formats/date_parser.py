"""Dates in table cells, as days since 1970-01-01."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELD = r"(\d{1,4}|[a-z]{3,9})"
_DATE_PATTERN = re.compile(
    rf"(?:[a-z]+, )?{_FIELD}(?:st|nd|rd|th)?([-/. ]) ?{_FIELD}(?:st|nd|rd|th)?(?:\2|, | )(\d{{1,4}})"
    r"(?:,?[ t](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(am|pm|utc|z)?)?"
)
_ISO_PATTERN = re.compile(r"\d{4}-\d\d(-\d\d.*)?")


def parse_date(cell: str, order: str = "day_first") -> float | None:
    """`cell` is in lower case. `order`, day_first or month_first, applies to dates such as 01/02/2024."""
    try:
        if match := _ISO_PATTERN.fullmatch(cell):
            moment = datetime.fromisoformat(cell.upper().removesuffix(" UTC") if match[1] else f"{cell}-01")
        elif match := _DATE_PATTERN.fullmatch(cell):
            moment = _build_datetime(match, order)
        else:
            return None
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _UNIX_EPOCH) / timedelta(days=1)
    except (ValueError, OverflowError):
        return None


def is_date(cell: str) -> bool:
    return parse_date(cell, "day_first") is not None or parse_date(cell, "month_first") is not None


def _build_datetime(match: re.Match[str], order: str) -> datetime:
    first, separator, second, third, hour, minute, seconds, suffix = match.groups()
    if first.isdecimal() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (order == "month_first" and separator != "." and second.isdecimal()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) == 2 and (separator != "." or len(day + month) == 4):  # 1.2.10 is a version number
        year = f"{20 if year < '69' else 19}{year}"
    if len(year) != 4:
        raise ValueError(year)
    month_number = int(month) if month.isdecimal() else _MONTH_NAMES.index(month[:3]) + 1
    hours = int(hour) % 12 + 12 * (suffix == "pm") if suffix in ("am", "pm") else int(hour or 0)
    time = timedelta(hours=hours, minutes=int(minute or 0), seconds=float(seconds or 0))
    return datetime(int(year), month_number, int(day)) + time


def detect_date_order(cells: Iterable[str]) -> tuple[str, str]:
    """Return the order that the cells prove, and a cell that is ambiguous. Either may be empty."""
    votes, ambiguous_cell = 0, ""
    for cell in cells:
        day_first, month_first = parse_date(cell, "day_first"), parse_date(cell, "month_first")
        votes += (day_first is not None) - (month_first is not None)
        if day_first is not None and month_first not in (None, day_first):
            ambiguous_cell = ambiguous_cell or cell
    return "day_first" if votes > 0 else "month_first" if votes < 0 else "", ambiguous_cell


def format_date(days: float) -> str:
    try:
        moment = _UNIX_EPOCH + timedelta(seconds=round(days * 86_400))
    except OverflowError:
        return f"{days:.15g}"
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
