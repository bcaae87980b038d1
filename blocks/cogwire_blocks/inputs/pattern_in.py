from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime import (
    Block,
    Choice,
    Control,
    Count,
    Curves,
    Milliseconds,
    SignalOutput,
    Sketch,
    State,
    Texts,
)

Points = list[list[float]]  # [ms, level] pairs, sorted by time
MAX_LEVEL = 1e200  # so that interpolation cannot overflow


class PatternIn(Block):
    """Plays curves that you draw against time.

    It plays its stored curves first, and each drawing from its start when you finish it. Only changes are
    sent, and all levels return to 0 at the end.

    A stored curve lists points as ms:level, as in `x = 0:0, 500:1, 1000:0`, and is 0 outside them. An id
    alone is an empty curve.
    """

    category = "inputs"
    icon = "chart-bell-curve"
    live = True

    out = SignalOutput("The curves' levels.")

    curves = Texts(["x = 0:0, 500:1, 1000:0"], "The curves, one for each id.", separator=";", restart=True)
    length = Milliseconds(1000, "The pattern's duration, extended to its last point.", low=1)
    repeat = Count(1, "The number of passes.")
    start = Milliseconds(0, "The time of the first pass.", restart=True)
    step = Milliseconds(20, "The sampling interval on a slope.", low=1)
    joins = Choice(("lines", "steps"), "Whether a level is interpolated between points, or held.")

    drawn = State(dict[str, Points]())
    position = State(0)  # ms into the pattern
    pass_count = State(0)

    played = Curves("Played", "out")

    def check(self) -> None:
        self._parse_curves()

    def _parse_curves(self) -> dict[str, Points]:
        curves = {}
        for curve in self.curves:
            id, _, points = curve.rpartition("=") if "=" in curve else (curve, "", "")
            pairs = ":".join(part.strip() for part in points.split(":")).replace(",", " ").split()
            curves[id.strip()] = _parse_points([pair.split(":") for pair in pairs])
        return curves

    def controls(self) -> Sequence[Control]:
        ids = [curve.rpartition("=")[0].strip() or curve.strip() for curve in self.curves]
        return [Sketch("curves", "Draw", ids, self.length)]

    def begin(self) -> None:
        self.drawn = self._parse_curves()
        if self.repeat and any(self.drawn.values()):
            self.wake_after(self.start)

    def receive(self, control: str, value: Any) -> None:
        if not isinstance(value, dict):
            raise InputError(f"curves must map ids to points, got {value!r:.40}; draw them again")
        self.drawn = {id: _parse_points(points) for id, points in value.items()}
        self.position = self.pass_count = -1

    def run(self) -> None:
        if self.position < 0:
            self.position = self.pass_count = 0
        elif not self.woken or self.pass_count >= max(self.repeat, 1):
            return
        end = max([self.length, *(int(points[-1][0]) for points in self.drawn.values() if points)])
        if self.position >= end:
            self.position, self.pass_count = 0, self.pass_count + 1
            if self.pass_count >= self.repeat:
                self.out.hold({})
                return
        levels, next_position = {}, end
        for id, points in self.drawn.items():
            level, change_time = self._sample_curve(points)
            next_position = min(next_position, change_time or end)
            if level:
                levels[id] = level
        self.out.hold(levels, repeat=not self.position)
        self.wake_after(next_position - self.position)
        self.position = next_position

    def _sample_curve(self, points: Points) -> tuple[float, int | None]:
        """Return the curve's level at `position`, and the time of its next change."""
        now = self.position
        index = bisect_right(points, float(now), key=lambda point: point[0])
        if index == len(points):
            return (points[-1][1], now + self.step) if points and points[-1][0] == now else (0.0, None)
        end, target = points[index]
        start, level = points[index - 1] if index else (0, 0.0)
        if not index or self.joins == "steps" or level == target:
            return level, int(end)
        next_step = now - now % self.step + self.step
        return level + (target - level) * (now - start) / (end - start), min(int(end), next_step)


def _parse_points(points: Any) -> Points:
    with suppress(TypeError, ValueError, OverflowError):
        parsed = [[round(float(time)), float(level)] for time, level in points]
        if all(time >= 0 and abs(level) < MAX_LEVEL for time, level in parsed):
            return sorted(parsed, key=lambda point: point[0])
    raise InputError(f"curve {points!r:.40} is invalid; give points as ms:level, as in x = 0:0, 500:1")
