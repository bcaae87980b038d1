from collections.abc import Sequence
from typing import Any, ClassVar

from cogwire.runtime import Drawing, Query, Shape, State, view
from cogwire_blocks.worlds._environment import Environment, create_caption, create_disc

AIM_HALF_WIDTH, STEP_LENGTH = 0.18, 0.1  # as fractions of the line, by the rules of ONA


class Alien(Environment):
    """A defender on a line, who should get under an alien and shoot it.

    It reports `l0`, `c0` or `r0` as the alien is to the left, in the sights or to the right, and `s0` for a
    hit, which is the goal. The operations are `^left`, `^right` and `^shoot`. The score is the fraction of
    shots that hit; read `hits` too, since shooting seldom also gives a high fraction.
    """

    icon = "space-invaders"
    shortcuts: ClassVar = {"left": "Left", "right": "Right", "shoot": "Up"}
    outcome_names = "hits", "misses"

    defender = State(0.5)
    alien = State(0.5)
    last_shot = State("")  # "hit" or "miss", if the last step had a shot

    def get_goals(self) -> Sequence[str]:
        return ["s0!"]

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        self.last_shot = ""
        if "shoot" in actions:
            self.last_shot = "hit" if self.observe_events() == ["c0"] else "miss"
            self.record_trial(self.last_shot == "hit")
        if self.last_shot == "hit":
            self.alien = self.random.randrange(1000) / 1000
        move = ("right" in actions) - ("left" in actions)
        self.defender = min(max(self.defender + STEP_LENGTH * move, 0.0), 1.0)
        return ["s0"] if self.last_shot == "hit" else []

    def observe_events(self) -> list[str]:
        distance = self.alien - self.defender
        return ["r0" if distance >= AIM_HALF_WIDTH else "l0" if distance < -AIM_HALF_WIDTH else "c0"]

    @view("World", Drawing, shown=True)
    def draw_world(self, query: Query) -> Drawing:
        x, alien, half_width = 80 + 320 * self.defender, 80 + 320 * self.alien, 320 * AIM_HALF_WIDTH
        beam = [(x, 180.0), (x - half_width, 40.0), (x + half_width, 40.0)]
        beam_colour: Any = {"hit": "yellow", "miss": "red"}.get(self.last_shot, "faint")
        shapes = [
            Shape("polygon", beam, beam_colour, filled=False),
            create_disc(alien, 30, 10, "green"),
            Shape("ellipse", [(alien - 24, 30), (alien + 24, 46)], "purple"),
            Shape("polygon", [(x, 178), (x - 18, 208), (x + 18, 208)], "blue"),
            Shape("line", [(20, 208), (460, 208)], "faint", filled=False),
            create_caption(self.format_status(), 240, 228),
        ]
        return Drawing(480, 242, shapes)
