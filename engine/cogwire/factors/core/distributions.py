"""Validation of probability tables whose entries were rounded."""

import numpy as np
from numpy.typing import ArrayLike

from cogwire.errors import InputError
from cogwire.factors.core.semiring import Array

SUM_TOLERANCE = 1e-3  # accepted in any row's sum, as in 0.333 three times
MAX_ROUNDING_ERROR = 0.025  # accepted in a row with few decimals, as in 0.14 seven times


def normalize_rows(probabilities: ArrayLike, subject: str) -> Array:
    """Scale the last axis to sum to 1. An error beyond rounding is rejected, with a message on `subject`."""
    rows = np.asarray(probabilities, float)
    if not (is_valid := (rows >= 0) & (rows <= 1 + SUM_TOLERANCE)).all():
        raise InputError(f"{subject} has the probability {rows[~is_valid][0]:g}; use numbers from 0 to 1")
    totals = rows.sum(-1, keepdims=True)
    if (inexact := rows[abs(totals[..., 0] - 1) > SUM_TOLERANCE * (1 + 1e-6)]).size:
        # An entry that was rounded to two, three or four decimals is off by at most half its last digit.
        errors = [0.5 * 10.0**-digits * (inexact.round(digits) == inexact).all(-1) for digits in (2, 3, 4)]
        tolerances = np.minimum(np.max(errors, 0) * rows.shape[-1], MAX_ROUNDING_ERROR)
        if (invalid := inexact[abs(inexact.sum(-1) - 1) >= tolerances - 1e-9]).size:
            raise InputError(f"probabilities of {subject} sum to {invalid[0].sum():.6g}; make them sum to 1")
    return np.asarray(rows / totals)
