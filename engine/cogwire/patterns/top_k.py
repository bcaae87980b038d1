"""Top-k selection. Equal scores rank by row."""

from collections.abc import Callable

import numpy as np

from cogwire.patterns.settings import Floats, Indices

MAX_FULL_SORT_SIZE = 256  # up to this size, a full sort is faster than partitioning
SAMPLE_STRIDE = 16  # a sample this sparse is cheap to sort, and gives a useful threshold


def select_top_rows(scores: Floats, top: int, above: float = 0.0) -> Indices:
    """Return the rows of the `top` highest scores that exceed `above`, best first."""
    if len(scores) > max(MAX_FULL_SORT_SIZE, 4 * top * SAMPLE_STRIDE):
        # The sample's k-th highest score is a lower bound of the k-th highest overall.
        above = max(above, np.nextafter(np.sort(scores[::SAMPLE_STRIDE])[-top], -np.inf))
    rows = (scores > above).nonzero()[0]
    candidates = scores[rows]
    if len(rows) > max(MAX_FULL_SORT_SIZE, top):
        close = (candidates >= np.partition(candidates, -top)[-top]).nonzero()[0]
        rows, candidates = rows[close], candidates[close]
    return rows[(-candidates).argsort(kind="stable")[:top]]


def search_bounded(
    bounds: Floats, score_rows: Callable[[Indices], Floats], top: int, batch_size: int, above: float = 0.0
) -> list[tuple[int, float]]:
    """Return the `top` rows by the expensive `score_rows`, skipping those whose upper bound is too low.

    Rows are scored by descending bound, in growing batches. `bounds` is overwritten.
    """
    ranked: list[tuple[float, int]] = []
    while len(rows := select_top_rows(bounds, batch_size, above)):
        ranked += zip((-score_rows(rows)).tolist(), rows.tolist(), strict=True)
        ranked = sorted(ranked)[:top]
        if len(rows) < batch_size:
            break
        if len(ranked) == top:
            min_score, last = -ranked[-1][0], ranked[-1][1]
            if (-bounds[rows[-1]], rows[-1]) >= (-min_score, last):
                break
            above = max(above, np.nextafter(min_score, -np.inf))
        bounds[rows] = 0.0
        batch_size *= 4
    return [(row, -loss) for loss, row in ranked if -loss > above]
