"""Local alignment of a short window with many sequences at once."""

from collections.abc import Sequence

import numpy as np

from cogwire.patterns.settings import Indices

SEPARATOR = "\0"  # precedes each text; no item has this letter


def align_window(window: str, texts: Sequence[str]) -> tuple[Indices, Indices]:
    """Return the score of `window` ending at each index of the joined `texts`, and each text's start index.

    Index 0 of a text precedes its first letter. The score is the window's length minus the edit distance.
    """
    codes = np.frombuffer((SEPARATOR + SEPARATOR.join(texts)).encode("utf-32-le", "surrogatepass"), np.uint32)
    is_separator = codes == 0
    starts = is_separator.nonzero()[0]
    # A running maximum over this ramp charges one for each skipped letter, and never crosses a separator.
    ramp = np.arange(len(codes)) + len(window) * is_separator.cumsum()
    scores = np.zeros(len(codes), np.int64)
    for letter in window:
        np.maximum(scores[1:], scores[:-1] + (codes[1:] == ord(letter)), out=scores[1:])
        scores[starts] = 0
        scores = np.maximum.accumulate(scores + ramp) - ramp
    return scores, starts
