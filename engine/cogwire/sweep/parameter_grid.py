"""The parameters that a sweep varies, and their values."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from cogwire.errors import InputError

MAX_RUN_COUNT = 1_000_000  # the result table is held in memory and rewritten on every save

_NUMBER_PATTERN = r"\s*(-?\d+(?:\.\d+)?)\s*"
_RANGE_PATTERN = re.compile(rf"{_NUMBER_PATTERN}\.\.{_NUMBER_PATTERN}(?::{_NUMBER_PATTERN})?")


@dataclass(frozen=True)
class Axis:
    """A varied parameter: either its `values` as typed, or the `bounds` that a search samples within."""

    target: str
    values: tuple[str, ...] = ()
    bounds: tuple[str, str] | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse "BLOCK.PARAM=A,B,C", "BLOCK.PARAM=LOW..HIGH:STEP" or "BLOCK.PARAM=LOW..HIGH"."""
        target, _, values_text = (part.strip() for part in text.partition("="))
        if not values_text or "." not in target:
            raise InputError(f"--vary must be BLOCK.PARAM=A,B,C, such as gen.count=1,2, got {text!r}")
        if not (match := _RANGE_PATTERN.fullmatch(values_text)):
            return cls(target, tuple(dict.fromkeys(_split_values(values_text))))
        low, high, step = (Decimal(number or 1) for number in match.groups())
        if low > high or step <= 0:
            raise InputError(f"{text}: LOW..HIGH:STEP requires LOW <= HIGH and STEP > 0")
        if not match[3]:
            return cls(target, bounds=(match[1], match[2]))
        if (step_count := (high - low) / step) > MAX_RUN_COUNT:
            raise InputError(f"{text}: the range has over {MAX_RUN_COUNT:,} values; use a larger step")
        return cls(target, tuple(f"{low + step * index:f}" for index in range(int(step_count) + 1)))


def _split_values(text: str) -> list[str]:
    """Split at commas outside brackets and quotes, so that a value may be a list or an expression."""
    values, bracket_depth = [""], 0
    for token in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        bracket_depth += (token in "([{") - (token in ")]}")
        if token == "," and bracket_depth <= 0:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values if value.strip()] or [""]
