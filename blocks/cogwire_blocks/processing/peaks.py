from collections.abc import Sequence
from typing import Any

from cogwire.io.natural_sort import get_natural_sort_key
from cogwire.runtime import (
    Block,
    Cause,
    Choice,
    Frame,
    Integer,
    Milliseconds,
    Number,
    SignalInput,
    SignalOutput,
    State,
    as_level,
    is_array,
)


class Peaks(Block):
    """Passes local maxima: over time, among neighbouring ids, or within an array.

    Across `time`, a level that exceeds its id's previous and next events is sent as a pulse, once those have
    arrived. Across `ids`, an id stays on while it exceeds the adjacent ids, in natural order such as x1, x2,
    x10. An array keeps the cells that exceed their neighbours, and the rest become 0. A tie goes to the
    first.
    """

    icon = "chart-areaspline"

    in_ = SignalInput("The signals to search.", levels=True)
    out = SignalOutput("The peaks.")

    across = Choice(("time", "ids"), "The axis of a number's neighbours.", restart=True)
    neighbourhood = Integer(1, "The neighbours on each side that a peak must exceed.", 1, 1000, restart=True)
    height = Number(0.0, "The minimum level of a peak.")
    duration = Milliseconds(50, "How long a peak in time stays on.", low=1, advanced=True)

    recent = State(dict[str, list[float]]())  # across time: each id's last levels, unless all are 0
    seen_ids = State(list[str]())  # across ids: all that have arrived, sorted
    arrays = State(dict[str, bool]())

    def run(self) -> None:
        numbers, arrays = {}, {}
        for id, level in self.in_.frame.items():
            if is_array(level):
                self.arrays[id], arrays[id] = True, as_level(level * self._mask_peaks(level))
            elif self.arrays.pop(id, False):
                arrays[id] = 0.0
            else:
                numbers[id] = level
        self.out.send(arrays)
        if numbers and self.across == "time":
            self.out.pulse(self._find_time_peaks(numbers), self.duration)
        elif numbers:
            self.out.hold(self._find_id_peaks(numbers), repeat=self.in_.rose)

    def _find_time_peaks(self, frame: Frame) -> Frame:
        radius, peaks = self.neighbourhood, {}
        for id, level in frame.items():
            levels = self.recent.pop(id, None) or [0.0] * (2 * radius)
            levels.append(level)
            before, middle, after = levels[:radius], levels[radius], levels[radius + 1 :]
            if middle and middle >= self.height and max(before) < middle >= max(after):
                peaks[id] = middle
            del levels[0]
            if any(levels):
                self.recent[id] = levels
        return peaks

    def _find_id_peaks(self, frame: Frame) -> Frame:
        import numpy as np

        if frame.keys() - self.seen_ids:
            self.seen_ids = sorted(dict.fromkeys([*self.seen_ids, *frame]), key=get_natural_sort_key)
        levels = [0.0 if id in self.arrays else self.in_.levels.get(id, 0.0) for id in self.seen_ids]
        indices = self._mask_peaks(np.array(levels)).nonzero()[0].tolist()
        return {self.seen_ids[index]: levels[index] for index in indices if levels[index]}

    def _mask_peaks(self, array: Any) -> Any:
        """Return a mask of the peaks. The neighbourhood is a box, so the search is separable by axis."""
        import numpy as np

        is_peak, best = array >= self.height, array.astype(float)
        for axis in reversed(range(array.ndim)):
            current, before, after = np.moveaxis(best, axis, 0), *np.full((2, *array.shape), -np.inf)
            earlier, later = np.moveaxis(before, axis, 0), np.moveaxis(after, axis, 0)
            for shift in range(1, min(self.neighbourhood + 1, len(current))):
                np.maximum(earlier[shift:], current[:-shift], out=earlier[shift:])
                np.maximum(later[:-shift], current[shift:], out=later[:-shift])
            is_peak &= (array > before) & (array >= after)
            best = np.maximum(best, np.maximum(before, after))
        return is_peak

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        return [Cause("in", id)]
