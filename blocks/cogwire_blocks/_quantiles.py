"""Equal-frequency binning of a stream of readings."""

import math
from bisect import insort

CALIBRATION_READING_COUNT = 200  # more give better quantiles, but the edges settle later
BAND_NAMES = {2: ("low", "high"), 3: ("low", "mid", "high"), 5: ("lowest", "low", "mid", "high", "highest")}


def calibrate_edges(samples: list[float], reading: float, band_count: int) -> list[float]:
    """Add `reading` to the sorted `samples`, up to CALIBRATION_SIZE, and return the edges between bands."""
    if len(samples) < CALIBRATION_READING_COUNT:
        insort(samples, reading)
    edges = [samples[len(samples) * band // band_count] for band in range(1, band_count)]
    # An edge at the minimum would leave the lowest band empty, and put off and on in one band.
    return [edge if edge > samples[0] else math.nextafter(edge, math.inf) for edge in edges]
