"""What the `gym` block assumes of Gymnasium, on an environment that uses all the freedom of its interface."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from cogwire.runtime import BlockFailure
from tests.support.agent_circuits import draw_view, format_scripted_circuit
from tests.support.circuits import create_run, list_events, list_problems, run_circuit


class UnusualEnvironment(gymnasium.Env):
    action_space = spaces.Discrete(2, start=-1)
    observation_space = spaces.Dict(
        {
            "a key": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary([1, 2])]),
            "dials": spaces.MultiDiscrete([3], start=[5]),
            "far": spaces.Box(-np.inf, np.inf, (2,)),
        }
    )
    log = []  # noqa: RUF012

    def __init__(self, terminates=False):
        self.terminates = terminates
        self.log.clear()

    def create_observation(self, action):
        return {"a key": (np.int64(action), [[0, 1]]), "dials": [6], "far": np.float32([math.inf, 2])}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.log.append(seed)
        return self.create_observation(0), {}

    def step(self, action):
        return self.create_observation(action), np.float32(0), np.bool_(self.terminates), False, {}

    def close(self):
        self.log.append("closed")


@pytest.fixture(autouse=True)
def register_environment():
    gymnasium.register("Unusual-v0", UnusualEnvironment, disable_env_checker=True)
    yield
    del gymnasium.registry["Unusual-v0"]


def format_gym_circuit(settings="", port=""):
    return format_scripted_circuit(
        f'type = "gym", environment = "Unusual-v0", steps = 1{settings}', "^a0. :|:", port
    )


def test_gym_converts_every_space_and_negative_actions():
    events = [id.removesuffix(". :|:") for t, id, _ in list_events(run_circuit(format_gym_circuit())) if t]
    assert events == ["sa_key_0_minus1", "sa_key_1_0_0", "sa_key_1_1_1", "sdials_0_6", "<xfar_1 --> [low]>"]
    readings = {id: value for _, id, value in list_events(run_circuit(format_gym_circuit(port=".sensors")))}
    assert readings["xfar_1"] == 2 and "xfar_0" not in readings


@pytest.mark.parametrize(("options", "successes"), [("terminates = true", 1), ("max_episode_steps = 1", 0)])
def test_end_reward_applies_to_termination_but_not_truncation(options, successes):
    records = run_circuit(format_gym_circuit(f', end_reward = 1, options = "{options}"', ".score"))
    metrics = {id: value for _, id, value in list_events(records, zeros=True)}
    assert (metrics["successes"], metrics["failures"]) == (successes, 1 - successes)
    first, second, last = UnusualEnvironment.log
    assert first != second and last == "closed"


def test_run_seed_determines_episode_seed():
    def get_first_seed(seed):
        run_circuit(format_gym_circuit(), seed=seed)
        return UnusualEnvironment.log[0]

    assert get_first_seed(1) == get_first_seed(1) != get_first_seed(2)


def test_rejected_environment_is_closed():
    with pytest.raises(BlockFailure, match="2 different words"):
        run_circuit(format_gym_circuit(', names = ["one"]'))
    assert UnusualEnvironment.log == ["closed"]


@pytest.mark.parametrize("mode", ["human", "rgb_array_list"])
def test_gym_rejects_window_and_list_render_modes(mode):
    with pytest.raises(BlockFailure, match="render_mode"):
        run_circuit(format_gym_circuit(f", options = \"render_mode = '{mode}'\""))


def test_module_in_id_requires_consent():
    circuit = format_gym_circuit().replace("Unusual-v0", f"{__name__}:Unusual-v0")
    assert "needs consent" in list_problems(circuit)[0]
    assert run_circuit(circuit)


@pytest.mark.parametrize(
    ("options", "needs_consent"),
    [('a = "x\\u002fy"', True), ('a = [{b = "x.py"}]', True), ('a = 0.5 # 1/2\nb = "4x4"', False)],
)
def test_path_like_options_require_consent(options, needs_consent):
    assert bool(list_problems(format_gym_circuit(f", options = '''{options}'''"))) == needs_consent


def test_grid_variant_is_drawn_as_grid():
    if "CliffWalkingSlippery-v1" not in gymnasium.registry:
        pytest.skip("this release of Gymnasium has no such variant")
    run = create_run(
        format_scripted_circuit('type = "gym", environment = "CliffWalkingSlippery-v1", steps = 1')
    )[0]
    run.advance()
    assert len(draw_view(run["world"], "World").shapes) == 48 + 2
