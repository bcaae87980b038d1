"""Recognizes columns that identify rows, and so must not be used as data."""

import re
from collections.abc import Sequence

MIN_ROW_COUNT = 8  # below this, an ordinary column often holds 1 to n by chance
MIN_ROW_COUNT_WITH_GAPS = 20  # gaps make a chance match likelier
_UNNAMED_HEADING = re.compile(r"|unnamed: ?\d+|\.\.\.1|row\.?names?", re.IGNORECASE)  # by pandas and R
_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?id|idx|index|level_0|row(?:.?(?:id|no|num|number))?|no\.?|nr\.?|#)|.*[a-z]I[dD]"
)


def is_row_identifier(name: str | None, cells: Sequence[str], row_count: int, index: int) -> bool:
    """`cells` are a sample of the column at `index`, and `name` is None in a table without a header."""
    cells = [cell.strip() for cell in cells]
    if not cells or len(set(cells)) < len(cells):
        return False
    are_integers = all(cell.isdecimal() and len(cell) < 19 for cell in cells)
    if name is not None:
        if _UNNAMED_HEADING.fullmatch(name.strip()) and (name or index == 0):
            return are_integers or not any(cell[:1].isdecimal() for cell in cells)
        if are_integers and _ID_NAME.fullmatch(name.strip()):
            return True
    if not are_integers or len(cells) < MIN_ROW_COUNT:
        return False
    # Row numbers in any order. In the first column they may have gaps, as after filtering.
    max_number = 2 * row_count if index == 0 and row_count >= MIN_ROW_COUNT_WITH_GAPS else row_count
    return 0.9 * row_count <= max(map(int, cells)) + 1 <= max_number + 1
