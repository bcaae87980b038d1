import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from cogwire.errors import InputError, format_unknown
from cogwire.nars import Sentence
from cogwire.runtime import Choice, Count, Drawing, Flag, Integer, Query, Shape, State, Texts, view
from cogwire_blocks.worlds._environment import Environment, create_caption, create_disc

LOCATIONS = {  # on a grid, with a wall along column 6
    "hall": (3, 3),
    "window": (1, 1),
    "sofa": (1, 5),
    "key": (4, 5),
    "switch1": (4, 1),
    "door": (5, 3),
    "switch2": (9, 1),
    "switch3": (9, 5),
}
LIGHTS = {"light1": (1, 3), "light2": (9, 3)}
WALL_COLUMN, CELL_PX = 6, 42.0
BACK_ROOM = {name for name, (column, _) in LOCATIONS.items() if column > WALL_COLUMN}
SWITCHES = ("switch1", "switch2", "switch3")
PAUSE_STEPS = 8  # between trials; long enough to end the episode for a reasoner


class TestChamber(Environment):
    """A house of two rooms, in which a light should be switched on.

    The operations are `<({SELF} * place) --> ^go>`, and `^pick`, `^activate` and `^deactivate` for the object
    there. The door opens only with the key, and `switch2` and `switch3` are behind it. Each arrival and each
    change is an event, such as `<door --> [reached]>` and `<door --> [open]>`.

    The `demonstration` plays first, with no goal, for a reasoner to watch. Then each trial begins in a fresh
    house at one of the `starts`. The score is the fraction of trials that reach the goal within `patience`.
    """

    icon = "home-lightbulb-outline"
    shortcuts: ClassVar = {"pick": "P", "activate": "A", "deactivate": "D"}

    demonstration = Texts(
        ["go key", "pick", "go door", "activate", "go switch2", "activate"],
        "The operations to show first, starting in the hall.",
        restart=True,
    )
    goal = Choice(("light2", "light1"), "The light that should be on: `light2` is behind the door.")
    starts = Texts(["window", "sofa"], "Where trials begin, in turn.")
    patience = Integer(300, "The timeout of a trial, in steps.", 1)
    rewired = Flag(False, "`switch3` controls `light2`, instead of `switch2`.")
    rewire_at = Count(math.inf, "The step from which the switches are rewired.")

    location = State("hall")
    on = State(list[str]())  # the switches and lights that are on, the door if open, the key if held
    demonstration_index = State(0)
    trial_steps = State(0)
    last_trial_steps = State(0)
    pause_steps = State(0)

    @property
    def is_demonstrating(self) -> bool:
        return self.demonstration_index < len(self.demonstration)

    def get_actions(self) -> Mapping[str, str]:
        walks = {f"go {location}": f"<({{SELF}} * {location}) --> ^go>" for location in LOCATIONS}
        return {**walks, **super().get_actions()}

    def get_synonyms(self) -> Mapping[str, str]:
        """A reasoner that generalizes may try any operation on any object. A distant one is unaffected."""
        verbs, targets = ("go", *self.shortcuts), (*LOCATIONS, *LIGHTS)
        return {f"<({{SELF}} * {name}) --> ^{verb}>": f"{verb} {name}" for verb in verbs for name in targets}

    def check(self) -> None:
        for name in self.demonstration:
            if name not in self.get_actions():
                raise InputError(format_unknown("operation", name, self.get_actions()))
        for name in self.starts:
            if name not in LOCATIONS:
                raise InputError(format_unknown("location", name, LOCATIONS))
        if not self.starts:
            raise InputError("starts is empty; give at least one location")

    def get_goals(self) -> Sequence[str]:
        return [f"<{self.goal} --> [on]>!"]

    def get_demonstrated_action(self) -> str:
        return self.demonstration[self.demonstration_index] if self.is_demonstrating else self.pressed

    def create_prompt(self) -> Sequence[Sentence]:
        return () if self.pause_steps else super().create_prompt()

    def observe_events(self) -> list[str]:
        return [] if self.step_count else [f"<{self.location} --> [reached]>"]

    def read_sensors(self) -> dict[str, float]:
        return dict.fromkeys([f"at_{self.location}", *self.on], 1.0)

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        if self.pause_steps:
            self.pause_steps -= 1
            return [] if self.pause_steps else self._begin_trial()
        events = [event for action in actions for event in self._apply_action(action)]
        if self.is_demonstrating:
            self.demonstration_index += 1
            self.pause_steps = 0 if self.is_demonstrating else PAUSE_STEPS
            return events
        self.trial_steps += 1
        if self.goal in self.on or (self.trial_steps >= self.patience and not self.manual):
            self.record_trial(self.goal in self.on)
            self.last_trial_steps, self.pause_steps = self.trial_steps, PAUSE_STEPS
        return events

    def _begin_trial(self) -> list[str]:
        self.location = self.starts[(self.successes + self.failures) % len(self.starts)]
        self.on, self.trial_steps = [], 0
        return [f"<{self.location} --> [reached]>"]

    def _apply_action(self, action: str) -> list[str]:
        action, _, target = action.partition(" ")
        if action == "go":
            if target in LIGHTS or target == self.location:
                return []
            if (target in BACK_ROOM) != (self.location in BACK_ROOM) and "door" not in self.on:
                return []
            self.location = target
            return [f"<{target} --> [reached]>"]
        if target not in ("", self.location):
            return []
        if action == "pick":
            return self._set_state("key", True, "held") if self.location == "key" else []
        is_on = action == "activate"
        if self.location == "door" and "key" in self.on:
            return self._set_state("door", is_on, "open" if is_on else "closed")
        if self.location not in SWITCHES:
            return []
        targets = filter(None, [self.location, self._get_wiring().get(self.location)])
        return [event for name in targets for event in self._set_state(name, is_on, "on" if is_on else "off")]

    def _set_state(self, target: str, is_on: bool, state_name: str) -> list[str]:
        if (target in self.on) == is_on:
            return []
        (self.on.append if is_on else self.on.remove)(target)
        return [f"<{target} --> [{state_name}]>"]

    def _get_wiring(self) -> dict[str, str]:
        rewired = self.rewired != (self.step_count >= self.rewire_at)
        return {"switch1": "light1", "switch3" if rewired else "switch2": "light2"}

    def get_metrics(self) -> dict[str, float]:
        return {**super().get_metrics(), "steps_needed": float(self.last_trial_steps)}

    @view("World", Drawing, shown=True)
    def draw_world(self, query: Query) -> Drawing:
        def create_box(x: float, y: float, dx: float, dy: float, colour: Any, filled: bool = True) -> Shape:
            return Shape("box", [(x - dx, y - dy), (x + dx, y + dy)], colour, filled=filled)

        cells = LOCATIONS | LIGHTS
        points = {name: ((x + 0.5) * CELL_PX, (y + 0.2) * CELL_PX) for name, (x, y) in cells.items()}
        width, height = 11 * CELL_PX, 6.4 * CELL_PX
        wall, doorway = (WALL_COLUMN + 0.5) * CELL_PX, points["door"][1]
        door = (wall + 24, doorway - 24, 24, 3) if "door" in self.on else (wall, doorway, 4, 24)
        shapes = [
            Shape("box", [(0, 0), (width, height)], "ink", filled=False),
            Shape("box", [(wall - 2, 0), (wall + 2, doorway - 24)], "ink"),
            Shape("box", [(wall - 2, doorway + 24), (wall + 2, height)], "ink"),
            create_box(*door, "orange"),
        ]
        for switch, light in self._get_wiring().items():
            shapes.append(Shape("line", [points[switch], points[light]], "faint", filled=False))
        for name, (x, y) in points.items():
            on = name in self.on
            if name in LIGHTS:
                shapes.append(create_disc(x, y, 14, "yellow" if on else "faint"))
            elif name in SWITCHES:
                shapes.append(create_box(x, y, 8, 11, "green" if on else "faint"))
            elif name == "key" and not on:
                shapes += [create_disc(x - 7, y, 6, "yellow"), create_box(x + 4, y, 9, 2, "yellow")]
            else:
                shapes.append(create_box(x, y, 11, 11, "faint", filled=False))
            shapes.append(create_caption(name, x, y + 27))
        x, y = points[self.location]
        shapes.append(create_disc(x - 24, y, 11, "blue"))
        if "key" in self.on:
            shapes.append(create_disc(x - 24, y, 4, "yellow"))
        status = self.format_status("reached", "failed")
        if self.is_demonstrating:
            status = f"demonstration: {self.get_demonstrated_action()}"
        return Drawing(width, height + 30, [*shapes, create_caption(status, width / 2, height + 16)])
