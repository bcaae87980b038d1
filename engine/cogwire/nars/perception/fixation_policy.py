"""Chooses the square of the next glimpse."""

import numpy as np

from cogwire.nars.perception.batch import Square
from cogwire.nars.perception.classification import Classification
from cogwire.nars.perception.implication_matrix import ImplicationMatrix
from cogwire.nars.perception.patch_encoding import decode_corners

SOFTMAX_TEMPERATURE_FRACTION = 0.25  # of `sure_lead`; a label that far behind keeps a weight of exp(-4)


def select_next_fixation(matrix: ImplicationMatrix, result: Classification, sure_lead: float) -> Square:
    """Return the unseen square whose patches have the most variance in expectation over the likely labels."""
    batch, scores = result.batch, np.array(result.evidence.scores)
    expectations = matrix.compute_expectations()
    probabilities = np.exp((scores - scores.max()) / (sure_lead * SOFTMAX_TEMPERATURE_FRACTION))
    probabilities /= probabilities.sum()
    variance = probabilities @ expectations**2 - (probabilities @ expectations) ** 2
    side = max(batch.extent) + 1
    rows, columns = (np.minimum(axis // batch.spotlight, side - 1) for axis in decode_corners(matrix.keys))
    totals = np.bincount(rows * side + columns, variance * (matrix.keys >= 0), side**2).tolist()
    return max(batch.unseen, key=lambda square: totals[square[0] * side + square[1]])
