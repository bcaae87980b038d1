import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from cogwire.runtime import Choice, Count, Drawing, Flag, Query, Shape, State, view
from cogwire_blocks.worlds._environment import Environment, create_caption, create_disc

COLUMN_COUNT, ROW_COUNT = 50, 20
CELL_PX = 10.0


class Rules(NamedTuple):
    ball_speed_x: int
    bat_radius: int
    bat_speeds: Mapping[str, int]
    bat_limits: tuple[int, int]


VARIANTS = {
    "pong": Rules(1, 4, {"left": -4, "right": 4}, (0, COLUMN_COUNT - 1)),
    "pong2": Rules(0, 6, {"left": -9, "right": 9, "stop": 0}, (-12, 55)),
}


class Pong(Environment):
    """A bat that should meet a falling ball.

    It reports `ball_left` or `ball_right`, and `good` for a hit, which is the goal. `^left` and `^right` set
    the bat moving, and it keeps going. In the variant `pong2` the ball falls straight, the bat is faster,
    and there are also `ball_equal` and `^stop`. The score is the fraction of balls that are hit.
    """

    icon = "table-tennis"
    shortcuts: ClassVar = {"left": "Left", "right": "Right", "stop": "Down"}
    outcome_names = "hits", "misses"

    variant = Choice(tuple(VARIANTS), "The rule set.", restart=True)
    swapped = Flag(False, "Left moves the bat right, and right moves it left.")
    swap_at = Count(math.inf, "The step from which left and right are swapped.")

    x = State(25)
    y = State(4)
    direction_x = State(1)
    direction_y = State(1)
    bat = State(20)
    speed = State(0)

    def get_actions(self) -> Mapping[str, str]:
        return {name: f"^{name}" for name in VARIANTS[self.variant].bat_speeds}

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        rules, is_hit = VARIANTS[self.variant], False
        self.direction_x = 1 if self.x <= 0 else -1 if self.x >= COLUMN_COUNT - 1 else self.direction_x
        self.direction_y = 1 if self.y <= 0 else -1 if self.y >= ROW_COUNT - 1 else self.direction_y
        self.x += self.direction_x * rules.ball_speed_x
        self.y += self.direction_y
        if self.y == 0:
            self.record_trial(is_hit := abs(self.x - self.bat) <= rules.bat_radius)
        if self.y == 0 or not 0 < self.x < COLUMN_COUNT - 1:
            self.y = self.random.randrange(ROW_COUNT // 2, ROW_COUNT)
            self.x, self.direction_x = self.random.randrange(COLUMN_COUNT), self.random.choice((-1, 1))
        for action, speed in rules.bat_speeds.items() if actions else ():
            if action in actions:
                self.speed = -speed if self.swapped != (self.step_count >= self.swap_at) else speed
        self.bat = min(max(self.bat + self.speed, rules.bat_limits[0]), rules.bat_limits[1])
        return ["good"] if is_hit else []

    def observe_events(self) -> list[str]:
        distance = self.x - self.bat
        if self.variant == "pong2":
            return ["ball_right" if distance >= 6 else "ball_left" if distance < -6 else "ball_equal"]
        return ["ball_right"] if distance > 0 else ["ball_left"] if distance < 0 else []

    @view("World", Drawing, shown=True)
    def draw_world(self, query: Query) -> Drawing:
        width, floor = COLUMN_COUNT * CELL_PX, (ROW_COUNT + 0.5) * CELL_PX
        bat_radius = VARIANTS[self.variant].bat_radius
        edges = (self.bat - bat_radius, self.bat + bat_radius + 1)
        left, right = (min(max(edge * CELL_PX, 0), width) for edge in edges)
        shapes = [
            Shape("box", [(0, 0), (width, floor + CELL_PX)], "faint", filled=False),
            Shape("box", [(left, floor), (right, floor + CELL_PX)], "blue"),
            create_disc((self.x + 0.5) * CELL_PX, floor - (self.y + 0.3) * CELL_PX, 0.6 * CELL_PX, "orange"),
            create_caption(self.format_status(), width / 2, floor + 26),
        ]
        return Drawing(width, floor + 40, shapes)
