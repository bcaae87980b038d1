import math
from collections.abc import Sequence

from cogwire.runtime import Drawing, Flag, Frame, Query, Shape, State, view
from cogwire_blocks.worlds._environment import Environment, create_caption, create_disc

PI = 3.1415  # this and the following values are those of ONA's environment, for comparison
UPRIGHT_RAD, TOLERANCE_RAD = -PI / 2, 0.5
GRAVITY, PUSH_IMPULSE, MAX_SPIN = 0.2, 0.2, 0.3  # in radians per step
SECTOR_COUNT = 8


class Cartpole(Environment):
    """A pole that swings full circle, and should be kept upright.

    It reports which of eight sectors the pole is in, as `0` to `7`, and `good` while it is within half a
    radian of upright, which is the goal. `^left` and `^right` push it. A step upright is a success, and a
    step below the horizontal a failure; the score is the fraction of successes among the two.
    """

    icon = "scale-balance"

    report_failure = Flag(False, "Also report `good` with frequency 0 while the pole hangs down.")

    angle = State(UPRIGHT_RAD)
    spin = State(0.0)
    cart = State(0.5)

    @property
    def is_upright(self) -> bool:
        return abs(self.angle - UPRIGHT_RAD) <= TOLERANCE_RAD

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        for action in actions:
            direction = 1 if action == "right" else -1
            self.spin += direction * (PUSH_IMPULSE if self.angle > 0 else -PUSH_IMPULSE)
            self.cart = min(max(self.cart + 0.1 * direction, 0.0), 1.0)
        angle = self.angle + self.spin
        self.spin = min(max(self.spin + GRAVITY * math.cos(angle), -MAX_SPIN), MAX_SPIN)
        self.angle = -PI if angle > PI else PI if angle < -PI else angle
        if self.is_upright:
            self.record_trial(True)
            return ["good"]
        if self.angle >= 0:
            self.record_trial(False)
            return ["good %0%"] if self.report_failure else []
        return []

    def observe_events(self) -> list[str]:
        return [str(int(SECTOR_COUNT * (self.angle + PI) / (2 * PI)))]

    def read_sensors(self) -> Frame:
        return {"tilt": math.remainder(self.angle - UPRIGHT_RAD, math.tau), "spin": self.spin}

    def get_metrics(self) -> dict[str, float]:
        return {"successes": float(self.successes), "upright": self.successes / max(self.step_count, 1)}

    @view("World", Drawing, shown=True)
    def draw_world(self, query: Query) -> Drawing:
        x, y, length = 130 + 220 * self.cart, 120.0, 100.0

        def locate_tip(angle: float) -> tuple[float, float]:
            return x + length * math.cos(angle), y + length * math.sin(angle)

        dx, dy = 3 * math.sin(self.angle), -3 * math.cos(self.angle)
        end_x, end_y = locate_tip(self.angle)
        pole = [(x + dx, y + dy), (end_x + dx, end_y + dy), (end_x - dx, end_y - dy), (x - dx, y - dy)]
        target = [(x, y), *(locate_tip(UPRIGHT_RAD + TOLERANCE_RAD * step / 4) for step in range(-4, 5))]
        shapes = [
            Shape("polygon", target, "faint", filled=False),
            Shape("line", [(80, y + 20), (400, y + 20)], "faint", filled=False),
            Shape("box", [(x - 30, y - 6), (x + 30, y + 12)], "blue"),
            *(create_disc(x + side, y + 14, 6, "ink") for side in (-18, 18)),
            Shape("polygon", pole, "ink"),
            create_disc(end_x, end_y, 9, "green" if self.is_upright else "red"),
            create_caption(self.format_status("up", "down"), 240, 246),
        ]
        return Drawing(480, 260, shapes)
