"""Conversion of signal levels, such as `smoke=yes: 1` or the match score `dog: 0.8`, to likelihoods."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from cogwire.errors import InputError, format_unknown
from cogwire.factors.core.semiring import Array
from cogwire.factors.core.variables import NUMBER_PATTERN, Variable, match_names, resolve_name

TRUE_STATES = ("yes", "true", "on", "present", "1")
_CALL_PATTERN = re.compile(r"([^\s(]+)\((.+)\)", re.DOTALL)
_PHRASE_PATTERN = re.compile(r"([^\s:]+)[\s:]+(.+)", re.DOTALL)
_RANGE_PATTERN = re.compile(r"([^=<>]+)(?:<(N)|>=(N)|=(N)\.\.(N))".replace("N", NUMBER_PATTERN))


def split_id(id: str) -> tuple[str, str]:
    """Return the name and the value in `a=b`, `a(b)`, `a b` or `a:b`. A bare name has the value ""."""
    name, _, value = (id := id.strip()).partition("=")
    if not (name and value):
        match = _CALL_PATTERN.fullmatch(id) or _PHRASE_PATTERN.fullmatch(id)
        name, value = match.groups() if match else (id, "")
    return name.strip(), value.strip()


def rejoin_label(levels: Mapping[str, float], is_pair: Callable[[str, str], bool]) -> dict[str, float]:
    """Restore a record's leading `smoke=no`, which arrives as the first id `no` and the last id `smoke`."""
    ids = list(levels)
    if len(ids) > 1 and not split_id(ids[-1])[1] and is_pair(ids[-1], ids[0]):
        return {f"{ids[-1]}={ids[0]}": levels[ids[0]], **{id: levels[id] for id in ids[1:-1]}}
    return dict(levels)


def read_evidence(
    levels: Mapping[str, float],
    variables: Mapping[str, Variable],
    on_unknown: Callable[[str], None] | None = None,
) -> dict[str, Array]:
    """Return a likelihood for each of `variables` that `levels` refers to.

    A state's level is its likelihood, and the unnamed states divide the remainder of 1. A bare variable
    means its state `yes`. A bare state is a match score, which never favours the unnamed states. Any other
    id is an error or, with `on_unknown`, is passed to that and skipped.
    """

    def find_owners(state: str) -> list[str]:
        return [name for name, variable in variables.items() if match_names(state, variable.state_indices)]

    def is_pair(name: str, state: str) -> bool:
        if not (names := match_names(name, variables)):
            return False
        return bool(match_names(state, variables[names[0]].state_indices)) or not (
            split_id(state)[1] or match_names(state, variables) or find_owners(state)
        )

    state_levels: dict[str, dict[int, float]] = {}
    scored = set()
    for id, level in rejoin_label(levels, is_pair).items():
        name, state = (id, "") if id in variables else split_id(id)
        matches = match_names(name, variables)
        if matches and not state:
            state, level = _infer_state(variables[resolve_name("variable", name, variables)], level)
        elif not matches and (owners := find_owners(id)):
            if len(owners) > 1:
                raise InputError(f"{id!r} is a state of several variables; write it as {owners[0]}={id}")
            name, state = owners[0], id
            scored.add(name)
        elif on_unknown and not any(match_names(state, variables[match].state_indices) for match in matches):
            on_unknown(id)
            continue
        elif not state:
            states = (state for variable in variables.values() for state in variable.states)
            raise InputError(format_unknown("variable or state", id, [*variables, *states]))
        variable = variables[resolve_name("variable", name, variables)]
        if not 0 <= level < np.inf:
            raise InputError(f"evidence {id!r} has the level {level:g}; use a finite level >= 0")
        state_levels.setdefault(variable.name, {})[variable.get_index(state)] = level
    likelihoods = {}
    for name, weights in state_levels.items():
        size = variables[name].size
        remainder = max(1 - sum(weights.values()), 0) / max(size - len(weights), 1)
        likelihoods[name] = np.full(size, min(remainder, *weights.values()) if name in scored else remainder)
        likelihoods[name][list(weights)] = list(weights.values())
    return likelihoods


def intersect_ranges(levels: Mapping[str, float]) -> dict[str, float]:
    """Replace the ranges of one quantity, such as `age<50` and `age=30..60`, with one: `age=30..50`."""
    result: dict[str, float] = {}
    bounds: dict[str, tuple[list[str], list[str]]] = {}
    for id, level in levels.items():
        if level == 1 and (match := _RANGE_PATTERN.fullmatch(id)):
            name, maximum, minimum, low, high = match.groups()
            lows, highs = bounds.setdefault(name, ([], []))
            lows += filter(None, (minimum, low))
            highs += filter(None, (maximum, high))
        else:
            result[id] = level
    for name, (lows, highs) in bounds.items():
        low, high = max(lows, key=float, default=""), min(highs, key=float, default="")
        interval = f"{low}..{high}" if low and high else f">={low}" if low else f"<{high}"
        result[f"{name}={interval}"] = 1.0
    return result


def _infer_state(variable: Variable, level: float) -> tuple[str, float]:
    """Interpret `level` on a bare variable as the likelihood of its true state, or as a numeric state."""
    true_states = [state for state in variable.states if state.casefold() in TRUE_STATES]
    if true_states and (true_states[0] != "1" or variable.size == 2):
        return true_states[0], level
    if f"{level:g}" in variable.state_indices:
        return f"{level:g}", 1.0
    raise InputError(f"evidence {variable.name!r} has no state; write {variable.name}={variable.states[0]}")
