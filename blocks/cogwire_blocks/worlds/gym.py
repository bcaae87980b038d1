from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from cogwire.errors import InputError
from cogwire.runtime import (
    Curves,
    Drawing,
    Frame,
    LocalPackage,
    Need,
    Number,
    Query,
    Scope,
    Shape,
    State,
    Text,
    Texts,
    view,
)
from cogwire_blocks._quantiles import BAND_NAMES, calibrate_edges
from cogwire_blocks.worlds import _gym_spaces as spaces
from cogwire_blocks.worlds._environment import Environment, create_caption, create_disc
from cogwire_blocks.worlds._gym_loader import create_environment, has_path_like_text, parse_options

BAND_COUNT = 3
GRID_ATTRIBUTES = {"FrozenLakeEnv": "desc", "CliffWalkingEnv": "_cliff"}  # by the environment's class
CELL_COLOURS: Mapping[Any, Any] = {b"H": "ink", b"G": "green", True: "ink"}
MAX_BAR_COUNT = 9  # what fits in the view


class Gym(Environment):
    """Any Gymnasium environment with discrete actions. Install it with `pip install ".[gym]"`.

    Actions are the operations `^a0`, `^a1`…, or the `names` that you give. A discrete observation is an event
    such as `s5`. A continuous one is an event such as `<x0 --> [low]>`, in three bands. For other bands, link
    `sensors` through `quantize` to the agent; those events then replace these.

    A reward above `good_above` is the event `good`, which is the goal, and one below `bad_below` is `bad`,
    which is to be avoided. A termination that only cuts off a steady positive reward, as when a pole falls,
    is `bad`. The environment waits for an operation, and starts each episode when the last has ended.

    If the environment reports `is_success`, or gives `good` only at the end of an episode, the score is the
    fraction of successful episodes. Otherwise it is the mean return.
    """

    icon = "dumbbell"
    shortcuts: ClassVar = {}

    environment = Text(
        "FrozenLake-v1", "Its id, by default the latest version. module:id needs consent.", restart=True
    )
    options = Text("", "Arguments, as in `is_slippery = false`.", "toml", restart=True, check=parse_options)
    names = Texts((), "A name for each action, in order.", restart=True)
    good_above = Number(0.0, "A greater reward is `good`.")
    bad_below = Number(-1.0, "A lesser reward is `bad`.")
    end_reward = Number(0.0, "Added to the reward when an episode ends other than by its time limit.")

    episode_seed = State(0)
    episode_actions = State(list[int]())  # with the seed, these rebuild the episode
    episode_return = State(0.0)
    has_bad_event = State(False)
    return_sum = State(0.0)  # of all finished episodes
    steady_reward = State(0.0)  # the reward of every step of this episode, or 0 if they differ
    reports_success = State(False)  # its `info` has had `is_success`
    has_final_goal = State(False)  # an episode can end in `good`
    has_dense_reward = State(False)  # `good` has occurred before the end of an episode
    samples = State(dict[str, list[float]]())  # sorted, of each continuous reading

    sensor_curves = Curves("Sensors", "sensors")
    _env: Any = None

    def set_parameters(self, settings: Mapping[str, Any], scope: Scope) -> None:
        super().set_parameters(settings, scope)
        self._directory = scope.directory

    def needs(self) -> Sequence[Need]:
        """An id can name a module to import, and a text among the arguments can name a file or code."""
        with suppress(InputError):  # invalid options are reported by their own check
            if ":" in self.environment or has_path_like_text(parse_options(self.options)):
                return [Need("python", f"{self.environment} {self.options}".strip())]
        return []

    def begin(self) -> None:
        try:
            import gymnasium  # noqa: F401
        except ImportError:
            raise InputError('Gymnasium is not installed; run pip install ".[gym]" in the checkout') from None
        options = parse_options(self.options)
        if (mode := str(options.get("render_mode"))).endswith(("human", "_list")):
            raise InputError(f"render_mode {mode!r} opens a window or stores frames; use the World view")
        try:
            self._env = create_environment(self.environment, options, LocalPackage(self._directory))
        except Exception as error:  # an environment may raise anything
            raise InputError(f"cannot make the environment {self.environment!r}: {error}") from error
        self._actions = spaces.map_action_names(self._env.action_space, self.names)
        self.has_final_goal = self.end_reward > 0 or self._has_rewarded_terminal_transition()
        self._reset_episode(self.random.getrandbits(31))
        spaces.list_discrete_events(self._env.observation_space, self._observation)

    def _has_rewarded_terminal_transition(self) -> bool:
        """Tabular environments publish their model, so their goal is known before it is first reached."""
        with suppress(AttributeError, TypeError, ValueError):  # `P` is absent, or is something else
            return any(
                terminated and reward + self.end_reward > self.good_above
                for actions in self._env.unwrapped.P.values()
                for transitions in actions.values()
                for _, _, reward, terminated in transitions
            )
        return False

    def _reset_episode(self, seed: int) -> None:
        self.episode_seed, self.episode_actions, self.episode_return = seed, [], 0.0
        self.has_bad_event = False
        self._observation = self._env.reset(seed=seed)[0]

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self._observation = self._env.reset(seed=self.episode_seed)[0]
        for action in self.episode_actions:
            self._observation = self._env.step(action)[0]

    def close(self) -> None:
        if self._env is not None:
            self._env.close()

    def get_actions(self) -> Mapping[str, str]:
        return {name: f"^{name}" for name in (self._actions if self._env else self.names)}

    def get_goals(self) -> Sequence[str]:
        return ["bad! %0%", "good!"]

    def apply_actions(self, actions: Sequence[str]) -> list[str]:
        if not actions:
            return []
        self.episode_actions.append(action := self._actions[actions[-1]])
        self._observation, reward, terminated, truncated, info = self._env.step(action)
        reward = float(reward)
        reported = info.get("is_success")
        self.reports_success |= reported is not None
        self.episode_return += reward
        self.steady_reward = reward if len(self.episode_actions) == 1 or reward == self.steady_reward else 0.0
        is_fall = bool(terminated and not reported) and self._is_survival_episode()
        reward += self.end_reward * bool(terminated)
        is_good = reward > self.good_above and not is_fall
        is_bad = is_fall or (not is_good and reward < self.bad_below)
        self.has_bad_event |= is_bad
        if terminated or truncated:
            self.has_final_goal |= is_good
            self.return_sum += self.episode_return
            is_success = reported if self.reports_success else not is_fall and self._is_success(is_good)
            self.record_trial(bool(is_success))
            self._reset_episode(self.random.getrandbits(31))
        else:
            self.has_dense_reward |= is_good
        return ["good"] if is_good else ["bad"] if is_bad else []

    def _is_survival_episode(self) -> bool:
        """Every step earns the same positive reward, so the aim is to last until the time limit."""
        is_steady = len(self.episode_actions) > 1 and self.steady_reward > 0
        return is_steady and bool(self._env.spec.max_episode_steps)

    def _has_success_signal(self) -> bool:
        return self.reports_success or (self.has_final_goal and not self.has_dense_reward)

    def _is_success(self, ends_in_good: bool) -> bool:
        if self._has_success_signal():
            return ends_in_good and not self.has_bad_event
        threshold = self._env.spec.reward_threshold
        return threshold is not None and bool(self.episode_return >= threshold)

    def observe_events(self) -> list[str]:
        space = self._env.observation_space
        events = spaces.list_discrete_events(space, self._observation)
        if all(channel.inlet.is_sink for channel in self.sensors.channels):  # no agent gets the signals
            for id, value in spaces.get_readings(space, self._observation, float).items():
                edges = calibrate_edges(self.samples.setdefault(id, []), value, BAND_COUNT)
                events.append(f"<{id} --> [{BAND_NAMES[BAND_COUNT][bisect_right(edges, value)]}]>")
        return events

    def read_sensors(self) -> Frame:
        return spaces.get_readings(self._env.observation_space, self._observation)

    def get_metrics(self) -> dict[str, float]:
        return {**super().get_metrics(), "mean_return": self._compute_mean_return()}

    def compute_score(self) -> float:
        return super().compute_score() if self._has_success_signal() else self._compute_mean_return()

    def _compute_mean_return(self) -> float:
        """Before an episode has ended, use the return so far: 0 would beat every negative return."""
        episode_count = self.successes + self.failures
        return self.return_sum / episode_count if episode_count else self.episode_return

    @view("World", Drawing, shown=True)
    def draw_world(self, query: Query) -> Drawing:
        unwrapped = self._env.unwrapped
        grid = getattr(unwrapped, GRID_ATTRIBUTES.get(type(unwrapped).__name__, ""), None)
        shapes = self._draw_bars() if grid is None else self._draw_grid(grid.tolist())
        shapes.append(create_caption(self.format_status("successes", "others"), 240, 236))
        return Drawing(480, 250, shapes)

    def _draw_grid(self, rows: list[list[Any]]) -> list[Shape]:
        size = min(470 / len(rows[0]), 216 / len(rows))
        left, shapes = 240 - size * len(rows[0]) / 2, []
        for y, row in enumerate(rows):
            for x, cell in enumerate(row):
                x0, y0 = left + x * size, y * size
                corners = [(x0 + 1, y0 + 1), (x0 + size - 1, y0 + size - 1)]
                is_goal = (y + 1, x + 1) == (len(rows), len(row)) and cell is False
                colour = CELL_COLOURS.get(b"G" if is_goal else cell, "faint")
                shapes.append(Shape("box", corners, colour, filled=colour != "faint"))
        y, x = divmod(int(self._observation), len(rows[0]))
        return [*shapes, create_disc(left + (x + 0.5) * size, (y + 0.5) * size, size / 3, "blue")]

    def _draw_bars(self) -> list[Shape]:
        """Draw each reading as a bar from the centre, on a scale that compresses large values."""
        shapes = []
        for index, (id, value) in enumerate(list(self.read_sensors().items())[:MAX_BAR_COUNT]):
            y, end = 18 + 23.0 * index, 300 + 170 * value / (1 + abs(value))
            bar = Shape("box", [(min(300, end), y - 7), (max(301, end), y + 7)], "blue")
            shapes += [create_caption(f"{id}  {value:.3g}", 60, y), bar]
        return shapes
