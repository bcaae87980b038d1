"""Hidden Markov models: filtering, forward-backward smoothing and Viterbi decoding, in log space."""

from collections.abc import Iterable, Sequence
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from cogwire.errors import InputError
from cogwire.factors.core import Array, ImpossibleEvidence, Variable, log, marginalize, resolve_name
from cogwire.factors.core.distributions import normalize_rows
from cogwire.factors.core.semiring import LOG_MAX_PRODUCT, LOG_SUM_PRODUCT

MIN_LINEAR_WEIGHT = 1e-250  # in a larger sum, the terms that underflowed are negligible
_FROM_AXIS, _TO_AXIS, _TABLE_AXES = ("from",), ("to",), ("from", "to")


class TransitionFactor:
    """The factor between consecutive time steps. `logs` and the messages are log probabilities."""

    def __init__(self, logs: Array) -> None:
        self.logs, self.probabilities = logs, np.exp(logs)

    def send_message(self, message: Array, backward: bool = False) -> Array:
        source, target = (_TO_AXIS, _FROM_AXIS) if backward else (_FROM_AXIS, _TO_AXIS)
        result = marginalize([(np.exp(message), source), (self.probabilities, _TABLE_AXES)], target)
        if result.min() > MIN_LINEAR_WEIGHT:
            return np.log(result)
        return marginalize([(message, source), (self.logs, _TABLE_AXES)], target, LOG_SUM_PRODUCT)


def normalize_logs(logs: Array, step_name: str = "this step") -> Array:
    if (total := np.logaddexp.reduce(logs)) == -inf:
        raise ImpossibleEvidence([step_name])
    return logs - total  # type: ignore[no-any-return]


class Chain:
    """A hidden Markov model whose first state has the distribution `start`.

    An observation is one of `symbols`, a weight for each, or None.
    """

    def __init__(
        self,
        states: Iterable[str],
        start: ArrayLike,
        transitions: ArrayLike,
        symbols: Iterable[str],
        emissions: ArrayLike,
    ) -> None:
        self.state = Variable.symbolic("state", states)
        self.symbol = Variable.symbolic("observation", symbols)
        size, shapes = self.state.size, [np.shape(table) for table in (start, transitions, emissions)]
        if shapes != (expected := [(size,), (size, size), (size, self.symbol.size)]):
            raise InputError(f"start, transitions and emissions must have shapes {expected}, got {shapes}")
        self.start = log(normalize_rows(start, "start"))
        self.link = TransitionFactor(log(normalize_rows(transitions, "transitions")))
        self.emissions = normalize_rows(emissions, "emissions")
        self._log_columns = dict(zip(self.symbol.states, log(self.emissions.T), strict=True))

    def score_observation(self, observation: object) -> Array:
        """Return the log probability of `observation` in each state."""
        if observation is None:
            return np.zeros(self.state.size)
        if isinstance(observation, str):
            return np.asarray(self._log_columns[resolve_name("observation", observation, self._log_columns)])
        return log(self.emissions @ self.symbol.to_likelihood(observation))

    def filter(self, observations: Sequence[object]) -> Array:
        """Return each time step's distribution given the `observations` up to it."""
        return np.exp(self._run_forward(list(map(self.score_observation, observations)), self.start))

    def smooth(self, observations: Sequence[object], start: Array | None = None) -> Array:
        """Return each time step's distribution given all `observations`. `start` may be `Filter.expected`."""
        likelihoods = list(map(self.score_observation, observations))
        beliefs = self._run_forward(likelihoods, self.start if start is None else start)
        message = np.zeros(self.state.size)
        for step in range(len(likelihoods) - 2, -1, -1):
            message = self.link.send_message(normalize_logs(message + likelihoods[step + 1]), backward=True)
            beliefs[step] += message
        return np.exp(beliefs - np.logaddexp.reduce(beliefs, 1, keepdims=True))  # type: ignore[no-any-return]

    def decode(self, observations: Sequence[object], start: Array | None = None) -> list[str]:
        """Return the most probable state sequence."""
        scores = np.empty((len(observations), self.state.size))
        message, transition = self.start if start is None else start, (self.link.logs, _TABLE_AXES)
        for step, observation in enumerate(observations):
            scores[step] = normalize_logs(message + self.score_observation(observation), f"step {step + 1}")
            message = marginalize([(scores[step], _FROM_AXIS), transition], _TO_AXIS, LOG_MAX_PRODUCT)
        path: list[int] = []
        for row in scores[::-1]:
            path.append(int((row + self.link.logs[:, path[-1]] if path else row).argmax()))
        return [self.state.states[index] for index in reversed(path)]

    def _run_forward(self, likelihoods: Sequence[Array], message: Array) -> Array:
        beliefs = np.empty((len(likelihoods), self.state.size))
        for step, likelihood in enumerate(likelihoods):
            beliefs[step] = normalize_logs(message + likelihood, f"step {step + 1}")
            message = self.link.send_message(beliefs[step])
        return beliefs


class Filter:
    """Online filtering of `chain`, in constant time and memory for each time step."""

    def __init__(self, chain: Chain, expected: Array | None = None) -> None:
        self.chain = chain
        self.expected = chain.start if expected is None else expected  # the log prior of the next time step

    def step(self, observation: object) -> Array:
        belief = normalize_logs(self.expected + self.chain.score_observation(observation))
        self.expected = self.chain.link.send_message(belief)
        return np.exp(belief)

    def predict(self, steps: int = 1) -> Array:
        message = self.expected
        for _ in range(steps - 1):
            message = self.chain.link.send_message(message)
        return np.exp(message)
