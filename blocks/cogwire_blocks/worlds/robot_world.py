import math
from collections.abc import Sequence
from typing import Any, ClassVar

from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Drawing, Frame, Integer, Query, Shape, State, Text, strength, view
from cogwire_blocks.worlds._environment import Environment, create_caption, create_disc

DEFAULT_MAP = """\
....................
....................
....##..............
....##........##....
..............##....
....................
.........R..........
....................
...##...............
...##........###....
....................
....................
"""
MAX_MAP_SIDE = 200  # cells; bounds the number of drawn shapes
STEP_LENGTH, BODY_RADIUS, EAT_RADIUS, FEELER_LENGTH = 0.5, 0.3, 0.8, 1.0  # in cells
TURN_RAD = math.radians(30)
BEARINGS = {"left": -math.radians(45), "ahead": 0.0, "right": math.radians(45)}  # of the feelers
WHEEL_IDS = ("left_wheel", "right_wheel")
MAX_TRACK_LENGTH = 80  # drawn positions
VIEW_WIDTH_PX = 480.0


def _parse_map(text: str) -> list[str]:
    rows = text.split()
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]) or row.strip(".#R"):
            cells = f"{len(rows[0])} of . (floor), # (wall) and R (robot)"
            raise InputError(f"row {number} of the map must be {cells}, got {row[:80]!r}")
    if text.count("R") != 1 or "." not in text:
        raise InputError(f"map must have one R and some floor, got {text.count('R')} and {text.count('.')}")
    if max(len(rows), len(rows[0])) > MAX_MAP_SIDE:
        raise InputError(f"map must be at most {MAX_MAP_SIDE} cells a side, got {len(rows)} × {len(rows[0])}")
    return rows


class RobotWorld(Environment):
    """A robot in a walled arena, with food to find and obstacles to avoid.

    It reports where the nearest food is, as `<food --> [left]>`, `[ahead]` or `[right]`, and likewise each
    `wall` that it is about to touch. The event `eaten` is the goal, and `bump` is to be avoided.
    The operations are `^forward`, `^left` and `^right`. The score is meals / (meals + bumps).

    For control by signals, `sensors` has `food_left`, `food_right`, `wall_left`, `wall_ahead`, `wall_right`,
    `eaten` and `bump`, and `motors` takes the speeds of `left_wheel` and `right_wheel`, from -1 to 1.
    """

    icon = "robot-outline"
    shortcuts: ClassVar = {"forward": "Up", "left": "Left", "right": "Right"}
    outcome_names = "meals", "bumps"

    map = Text(DEFAULT_MAP, "The arena: . floor, # wall, R the robot.", "map", restart=True, check=_parse_map)
    food = Integer(4, "The number of food items. One that is eaten reappears elsewhere.", 1, 200)

    pose = State(list[float]())  # x, y, heading
    food_cells = State(list[list[float]]())
    outcomes = State(list[str]())
    track = State(list[list[float]]())

    def get_goals(self) -> Sequence[str]:
        return ["bump! %0%", "eaten!"]

    def configure(self) -> None:
        super().configure()
        self._rows = _parse_map(self.map)
        cells = [(cell, [x + 0.5, y + 0.5]) for y, row in enumerate(self._rows) for x, cell in enumerate(row)]
        self._floor = [centre for cell, centre in cells if cell == "."]
        self.pose = self.pose or next([*centre, 0.0] for cell, centre in cells if cell == "R")
        del self.food_cells[self.food :]
        self.food_cells += [self.random.choice(self._floor) for _ in range(self.food - len(self.food_cells))]

    def read_motors(self, levels: Frame) -> list[str]:
        for id in levels:
            if id not in WHEEL_IDS and id not in self.shortcuts:
                raise InputError(format_unknown("motor", id, [*WHEEL_IDS, *self.shortcuts]))
        return ["wheels"] if any(wheel in levels for wheel in WHEEL_IDS) else super().read_motors(levels)

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        self.outcomes = []
        for action in actions:
            if action == "wheels":
                left, right = (min(max(strength(self.motors.levels.get(w, 0.0)), -1), 1) for w in WHEEL_IDS)
                self._move_robot((left + right) / 2, left - right)
            else:
                self._move_robot(action == "forward", (action == "right") - (action == "left"))
        return self.outcomes

    def _move_robot(self, speed: float, turn: float) -> None:
        self.pose[2] = (self.pose[2] + TURN_RAD * turn) % math.tau
        if not speed:
            return
        distance = STEP_LENGTH * speed
        if any(self._is_blocked(0.0, distance + extra) for extra in (0, math.copysign(BODY_RADIUS, speed))):
            self.outcomes.append("bump")
            self.record_trial(False)
            return
        self.pose[:2] = position = self._locate_point(0.0, distance)
        self.track = [*self.track, position][-MAX_TRACK_LENGTH:]
        for index, item in enumerate(self.food_cells):
            if math.dist(item, position) < EAT_RADIUS:
                self.food_cells[index] = self.random.choice(self._floor)
                self.outcomes.append("eaten")
                self.record_trial(True)

    def _locate_point(self, bearing: float, distance: float) -> list[float]:
        x, y, heading = self.pose
        return [x + distance * math.cos(heading + bearing), y + distance * math.sin(heading + bearing)]

    def _is_blocked(self, bearing: float, distance: float) -> bool:
        x, y = self._locate_point(bearing, distance)
        rows = self._rows
        return not (0 <= y < len(rows) and 0 <= x < len(rows[0])) or rows[int(y)][int(x)] == "#"

    def _detect_walls(self) -> list[str]:
        distances = STEP_LENGTH, STEP_LENGTH + BODY_RADIUS, FEELER_LENGTH
        return [side for side in BEARINGS if any(self._is_blocked(BEARINGS[side], d) for d in distances)]

    def _compute_food_bearing(self) -> float:
        x, y, heading = self.pose
        item = min(self.food_cells, key=lambda item: math.dist(item, (x, y)))
        return math.remainder(math.atan2(item[1] - y, item[0] - x) - heading, math.tau)

    def observe_events(self) -> list[str]:
        bearing = self._compute_food_bearing()
        side = "ahead" if abs(bearing) < 0.75 * TURN_RAD else "left" if bearing < 0 else "right"
        return [f"<food --> [{side}]>", *(f"<wall --> [{side}]>" for side in self._detect_walls())]

    def read_sensors(self) -> Frame:
        bearing, walls = self._compute_food_bearing(), self._detect_walls()
        eyes = {f"food_{eye}": (1 + math.cos(bearing - 2 * BEARINGS[eye])) / 2 for eye in ("left", "right")}
        return eyes | {f"wall_{side}": 1.0 for side in walls} | dict.fromkeys(self.outcomes, 1.0)

    @view("World", Drawing, shown=True)
    def draw_world(self, query: Query) -> Drawing:
        scale = VIEW_WIDTH_PX / len(self._rows[0])
        height = len(self._rows) * scale
        walls = [(x, y) for y, row in enumerate(self._rows) for x, cell in enumerate(row) if cell == "#"]

        def create_shape(kind: Any, points: Sequence[Sequence[float]], colour: Any) -> Shape:
            return Shape(kind, [(x * scale, y * scale) for x, y, *_ in points], colour, filled=kind != "line")

        shapes = [Shape("box", [(0, 0), (VIEW_WIDTH_PX, height)], "ink", filled=False)]
        shapes += [create_shape("box", [(x, y), (x + 1, y + 1)], "faint") for x, y in walls]
        if len(self.track) > 1:
            shapes.append(create_shape("line", self.track, "faint"))
        shapes += [create_disc(x * scale, y * scale, 0.3 * scale, "green") for x, y in self.food_cells]
        for side, bearing in BEARINGS.items():
            feeler = [self.pose, self._locate_point(bearing, FEELER_LENGTH)]
            shapes.append(create_shape("line", feeler, "red" if side in self._detect_walls() else "faint"))
        body = [self._locate_point(*polar) for polar in ((0, 0.55), (2.4, 0.5), (0, -0.15), (-2.4, 0.5))]
        shapes.append(create_shape("polygon", body, "red" if "bump" in self.outcomes else "blue"))
        shapes.append(create_caption(self.format_status(), VIEW_WIDTH_PX / 2, height + 16))
        return Drawing(VIEW_WIDTH_PX, height + 30, shapes)
