"""Converts Gymnasium's spaces to operations, events and signals."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from cogwire.errors import InputError

MAX_ACTION_COUNT = MAX_READING_COUNT = 256  # a tabular learner cannot use more


def map_action_names(space: Any, names: Sequence[str]) -> dict[str, int]:
    """Return the action of each of `names`, which default to a0, a1…"""
    from gymnasium.spaces import Discrete

    if not isinstance(space, Discrete) or space.n > MAX_ACTION_COUNT:
        fix = f"choose an environment with up to {MAX_ACTION_COUNT} Discrete ones"
        raise InputError(f"its actions are {str(space)[:80]}; {fix}")
    count = int(space.n)
    if names and not (len({*names}) == len(names) == count and all(re.fullmatch(r"\w+", n) for n in names)):
        raise InputError(f"names must be empty or {count} different words, one per action, got {list(names)}")
    return {names[index] if names else f"a{index}": int(space.start) + index for index in range(count)}


def _flatten_observation(space: Any, value: Any, path: str = "") -> Iterator[tuple[str, int | float]]:
    """Yield each number of an observation with its path. Discrete ones are integers."""
    import numpy as np
    from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

    if isinstance(space, Discrete):
        yield path, int(value)
    elif isinstance(space, Tuple | Dict):
        for key, part in space.spaces.items() if isinstance(space, Dict) else enumerate(space.spaces):
            yield from _flatten_observation(part, value[key], path + re.sub(r"\W", "_", f"{key}_"))
    elif isinstance(space, Box | MultiDiscrete | MultiBinary) and np.size(value) <= MAX_READING_COUNT:
        kind = float if isinstance(space, Box) else int
        yield from ((f"{path}{index}_", kind(number)) for index, number in enumerate(np.ravel(value)))
    else:
        raise InputError(
            f"its observations are {str(space)[:80]}; choose an environment that gives up to "
            f"{MAX_READING_COUNT} numbers, in Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict spaces"
        )


def list_discrete_events(space: Any, observation: Any) -> list[str]:
    numbers = _flatten_observation(space, observation)
    return [f"s{path}{value}".replace("-", "minus") for path, value in numbers if isinstance(value, int)]


def get_readings(space: Any, observation: Any, kind: type = object) -> dict[str, float]:
    """Return the numbers of type `kind` by id. An infinity, which is no valid level, is left out."""
    return {
        f"x{path.removesuffix('_')}": float(value)
        for path, value in _flatten_observation(space, observation)
        if isinstance(value, kind) and math.isfinite(value)
    }
