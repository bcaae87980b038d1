"""The metrics and observations of the `gym` block."""

import gymnasium
import pytest
from gymnasium import spaces

from tests.support.circuits import list_events, load_circuit, run_circuit


def run_policy(environment, action, steps, settings="", links="", blocks=""):
    """Repeat one action. Return the final metrics, and the events."""
    operations = rf"^a{action}. :|:\n" * steps
    records = run_circuit(f"""
        links = ["policy -> world", "world.score -> score", "world -> show", {links}]
        blocks.world = {{type = "gym", environment = "{environment}", steps = {steps}{settings}}}
        blocks.policy = {{type = "narsese_in", start = 1, interval = 20, text = "{operations}"}}
        blocks.score.type = "score"
        blocks.show.type = "print"
        {blocks}
    """)
    metrics = {id: value for _, id, value in list_events(records, "score", zeros=True)}
    return metrics, [id.removesuffix(". :|:") for _, id, _ in list_events(records, "show")]


class ScriptedEnvironment(gymnasium.Env):
    action_space = observation_space = spaces.Discrete(1)

    def __init__(self, rewards, info=None):
        self.rewards, self.info = rewards, info or {}

    def reset(self, *, seed=None, options=None):
        self.remaining = list(self.rewards)
        return 0, {}

    def step(self, action):
        return 0, self.remaining.pop(0), not self.remaining, False, dict(self.info)


@pytest.fixture
def scripted_id():
    gymnasium.register(
        "Scripted-v0", ScriptedEnvironment, max_episode_steps=4, reward_threshold=4, disable_env_checker=True
    )
    yield "Scripted-v0"
    del gymnasium.registry["Scripted-v0"]


@pytest.mark.parametrize("settings", ["", ", end_reward = 2", ", end_reward = -3"])
def test_cartpole_fall_is_never_a_success(settings):
    metrics, sentences = run_policy("CartPole-v1", 0, 140, settings)
    assert metrics["successes"] == metrics["success_rate"] == 0
    assert metrics["failures"] == sentences.count("bad") >= 12
    assert 8 <= metrics["score"] == metrics["mean_return"] <= 11


@pytest.mark.parametrize(
    ("environment", "steps", "expected"),
    [("MountainCar-v0", 400, -200), ("Acrobot-v1", 500, -500), ("CliffWalking", 30, -30)],
)
def test_score_is_the_mean_return_without_a_success_signal(environment, steps, expected):
    metrics, _ = run_policy(environment, 0, steps)
    assert (metrics["score"], metrics["successes"]) == (expected, 0)


@pytest.mark.parametrize(
    ("environment", "settings", "can_win"),
    [
        ("Taxi", "", False),
        ("FrozenLake-v1", "", True),
        ("Blackjack-v1", "", True),
        ("CliffWalking", ", end_reward = 2", False),
    ],
)
def test_score_is_the_success_fraction_with_a_success_signal(environment, settings, can_win):
    metrics, sentences = run_policy(environment, int(environment == "FrozenLake-v1"), 800, settings)
    assert metrics["successes"] == sentences.count("good") and bool(metrics["successes"]) == can_win
    assert metrics["score"] == metrics["successes"] / (metrics["successes"] + metrics["failures"] or 1)


@pytest.mark.parametrize(
    ("options", "score", "success_rate"),
    [
        ("rewards = [2, 2, 2]", 6, 0),  # a fall, though the return is over the threshold
        ("rewards = [1, 1, 1, 1, 1]", 4, 1),  # it survives until the time limit
        ("rewards = [1, 0, 9]", 10, 1),
        ("rewards = [0, 1, 1]", 2, 0),
        ("rewards = [0, 0, 9]", 1, 1),
        ("rewards = [-5, -5]\\ninfo.is_success = true", 1, 1),
        ("rewards = [0, 9]\\ninfo.is_success = false", 0, 0),
    ],
)
def test_score_follows_the_reward_structure(scripted_id, options, score, success_rate):
    metrics, _ = run_policy(scripted_id, 0, 12, f', options = "{options}"')
    assert (metrics["score"], metrics["success_rate"]) == (score, success_rate)


@pytest.mark.parametrize(
    ("environment", "size"), [("CartPole-v1", 4), ("MountainCar-v0", 2), ("Acrobot-v1", 6)]
)
@pytest.mark.parametrize("links", ["", '"world.sensors -> plot"'])
def test_continuous_observations_are_events_unless_an_agent_gets_the_sensors(environment, size, links):
    _, sentences = run_policy(environment, 0, 100, links=links, blocks='blocks.plot.type = "plot"')
    expected = {f"<x{index} --> [{band}]>" for index in range(size) for band in ("low", "mid", "high")}
    assert {sentence for sentence in sentences if sentence.startswith("<")} == expected


def test_quantize_replaces_the_default_bands():
    blocks = 'blocks.bands.type = "quantize"'
    _, sentences = run_policy("CartPole-v1", 0, 20, links='"world.sensors -> bands"', blocks=blocks)
    assert {sentence for sentence in sentences if "!" not in sentence} == {"good", "bad"}


def test_gym_example_resolves_id_without_version():
    assert load_circuit("gym").blocks["world"].settings["environment"] == "CliffWalking"
    metrics, _ = run_policy("CliffWalking", 1, 1)
    assert metrics["score"] == -100
