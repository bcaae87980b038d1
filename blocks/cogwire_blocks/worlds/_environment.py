"""The base of all environments: the step, the score, and control by a reasoner, signals or a user."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar

from cogwire.errors import InputError, format_unknown
from cogwire.nars import Sentence, Term, parse, parse_term
from cogwire.runtime import (
    Block,
    Button,
    Control,
    Count,
    Curves,
    Flag,
    Frame,
    Lines,
    MessageInput,
    MessageOutput,
    Milliseconds,
    Shape,
    SignalInput,
    SignalOutput,
    State,
    strongest,
)

SUCCESS_RATE_WINDOW = 50  # trials
MAX_ACTIONS_PER_STEP = 100  # bounds the block's state


@lru_cache(maxsize=4096)
def parse_present(text: str) -> Sentence:
    """Return `text` as an event, or with `!` as a goal, in the present tense. A truth value may follow."""
    sentence, separator, truth = text.partition(" %")
    return parse(f"{sentence}{'' if sentence.endswith('!') else '.'} :|:{separator}{truth}")


def create_caption(text: str, x: float, y: float) -> Shape:
    return Shape("text", [(x, y)], text=text)


def create_disc(x: float, y: float, radius: float, colour: Any) -> Shape:
    return Shape("ellipse", [(x - radius, y - radius), (x + radius, y + radius)], colour)


class Environment(Block):
    """At each tick, it applies the operations received since the last, and sends its observation."""

    category = "worlds"
    live = True
    shortcuts: ClassVar[Mapping[str, str]] = {"left": "Left", "right": "Right"}  # the key of each action
    outcome_names: ClassVar[tuple[str, str]] = ("successes", "failures")  # their ids in `score`

    operations = MessageInput("The operations to apply at the next step.")
    motors = SignalInput("Operations as signals: each step applies the strongest.", levels=True)
    events = MessageOutput("The events of each step, and then the goals.", Sentence)
    score = SignalOutput(f"`score`, `success_rate` of the last {SUCCESS_RATE_WINDOW} trials, and counts.")
    sensors = SignalOutput("The observation, as signals.")

    steps = Count(10_000, "The number of steps to run.")
    tick = Milliseconds(20, "The time from one step to the next.", low=2)
    manual = Flag(False, "Send no goals, so that a reasoner only watches what you do with the controls.")

    step_count = State(-1)  # the first tick only sends the initial observation
    pending_actions = State(list[str]())
    pressed = State("")  # the user's action, for the next step and while it `is_held`
    is_held = State(False)
    successes = State(0)
    failures = State(0)
    recent_results = State(list[bool]())

    event_lines = Lines("Events", "events")
    score_curves = Curves("Score", "score", 200_000, ("score", "success_rate"))

    def get_actions(self) -> Mapping[str, str]:
        """Return the Narsese operation of each action name."""
        return {name: f"^{name}" for name in self.shortcuts}

    def get_synonyms(self) -> Mapping[str, str]:
        """Return the action name of each further Narsese operation that is accepted."""
        return {}

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        """Take a step with `actions`, and return the events that it causes."""
        raise NotImplementedError

    def get_goals(self) -> Sequence[str]:
        return ["good!"]

    def observe_events(self) -> list[str]:
        """Return the events that describe the current state."""
        return []

    def read_sensors(self) -> Frame:
        return dict.fromkeys(self.observe_events(), 1.0)

    def get_metrics(self) -> dict[str, float]:
        """Return the counts to send with the score."""
        return dict(zip(self.outcome_names, (float(self.successes), float(self.failures)), strict=True))

    def compute_score(self) -> float:
        return self.successes / (self.successes + self.failures or 1)

    def get_demonstrated_action(self) -> str:
        """Return the action to demonstrate at the next step, or ""."""
        return self.pressed

    def record_trial(self, is_success: bool) -> None:
        self.successes += is_success
        self.failures += not is_success
        self.recent_results.append(is_success)
        del self.recent_results[:-SUCCESS_RATE_WINDOW]
        self._has_new_result = True

    def format_status(self, *outcome_names: str) -> str:
        good, bad = outcome_names or self.outcome_names
        return f"step {max(self.step_count, 0):,}   {good} {self.successes:,}   {bad} {self.failures:,}"

    def controls(self) -> Sequence[Control]:
        return [Button(name, name.capitalize(), self.shortcuts.get(name, "")) for name in self.get_actions()]

    def configure(self) -> None:
        self._narsese = self.get_actions()
        self._names: dict[Term, str] = {parse_term(text): name for name, text in self._narsese.items()}
        self._names |= {parse_term(text): name for text, name in self.get_synonyms().items()}
        self._goals = [] if self.manual else [parse_present(goal) for goal in self.get_goals()]
        self._has_new_result = False
        if self.step_count < self.steps and not self.is_timer_set:
            self.wake_after(self.tick if self.step_count >= 0 else 0)

    def progress(self) -> float | None:
        return max(self.step_count, 0) / self.steps if 0 < self.steps < float("inf") else None

    def receive(self, control: str, value: Any) -> None:
        if control not in self._narsese:
            raise InputError(format_unknown("control", control, self._narsese))
        if value:
            self.pressed, self.is_held = control, True
        elif control == self.pressed:
            self.is_held = False

    def run(self) -> None:
        for message in self.operations.messages:
            if (name := self._names.get(message.term) if isinstance(message, Sentence) else None) is None:
                text = message.term.text if isinstance(message, Sentence) else message.text
                valid = ", ".join(list(self._narsese.values())[:12])
                raise InputError(f"this environment has no operation {text[:80]}; use one of {valid}")
            if len(self.pending_actions) < MAX_ACTIONS_PER_STEP:
                self.pending_actions.append(name)
        if self.woken and self.step_count < self.steps:
            self._run_step()

    def _run_step(self) -> None:
        actions, self.pending_actions = self.pending_actions, []
        if self.motors.levels and not actions:
            actions = self.read_motors(self.motors.levels)
        outcomes = self.apply_actions(actions) if self.step_count >= 0 else []
        self.step_count += 1
        sentences = [*map(parse_present, outcomes + self.observe_events())]
        if self.sensors.has_listeners:
            self.sensors.hold(self.read_sensors())
        if self.step_count < self.steps:
            sentences += self.create_prompt()
            self.wake_after(self.tick)
        self.events.send(sentences)
        if self._has_new_result or self.step_count >= self.steps:
            self._has_new_result = False
            rate = sum(self.recent_results) / (len(self.recent_results) or 1)
            self.score.send(self.get_metrics() | {"score": self.compute_score(), "success_rate": rate})

    def create_prompt(self) -> Sequence[Sentence]:
        """Return the goals or, during a demonstration, queue its action and return that as an event."""
        if not (action := self.get_demonstrated_action()):
            return self._goals
        self.pending_actions, self.pressed = [action], self.pressed if self.is_held else ""
        return [parse_present(self._narsese[action])]

    def read_motors(self, levels: Frame) -> list[str]:
        if (action := strongest(levels)) and action not in self._narsese:
            raise InputError(format_unknown("operation", action, self._narsese))
        return [action] if action else []
