from typing import Any

import numpy as np

from cogwire.factors import Array, Filter, parse_chain, read_evidence
from cogwire.runtime import (
    Block,
    Curves,
    Graph,
    Grid,
    Integer,
    Query,
    SignalInput,
    SignalOutput,
    State,
    Table,
    Text,
    view,
)
from cogwire_blocks.reasoning._factor_block import get_active_levels

DEFAULT_TEXT = """\
rain -> rain 0.7, dry 0.3
dry -> rain 0.3, dry 0.7
rain shows umbrella 0.9, none 0.1
dry shows umbrella 0.2, none 0.8
"""
MISSING_SYMBOL = "?"
MAX_GRAPH_STATES, MIN_EDGE_PROBABILITY = 20, 0.01  # keep the graph legible


class Hmm(Block):
    """A hidden Markov model: infers a hidden state from the observations that it emits.

    Each time that an observation rises, the model takes a step. Several at once, such as match scores, are
    soft evidence, and `?` is a step without an observation.

    Each state has two lines, `rain -> rain 0.7, dry 0.3` and `rain shows umbrella 0.9, none 0.1`. A line
    `start: rain 0.2, dry 0.8` gives the first step's prior. Steps count from 1, and only the latest `window`
    of them are smoothed and decoded.
    """

    category = "reasoning"
    icon = "link-variant"

    in_ = SignalInput("Observations.", levels=True)
    out = SignalOutput("The filtered probability of each state.")
    predicted = SignalOutput("The probability of each state, `ahead` steps later.")
    smoothed = SignalOutput("The smoothed probability of each state in the recent steps, as in 3=rain.")
    decoded = SignalOutput("The most probable state sequence of the recent steps, as in 3=rain.")

    text = Text(DEFAULT_TEXT, "The model.", "chain", restart=True, check=parse_chain)
    ahead = Integer(1, "The horizon of `predicted`, in steps.", 1, 10_000)
    window = Integer(20, "The number of recent steps that are smoothed and decoded.", 1, 100_000)

    step_count = State(0)
    observations = State(list[Any]())  # for each step in the window, the weight of each symbol
    priors = State(list[Any]())  # of each of those steps, and of the next one

    beliefs = Curves("Belief", "out")

    def begin(self) -> None:
        self._chain = parse_chain(self.text)
        self.priors = [self._chain.start]

    def run(self) -> None:
        levels = get_active_levels(self.in_.frame)
        if not levels or (len(levels) < len(self.in_.frame) and not self.in_.rose):
            return  # neither a release nor the scores that fall with it are a step
        levels.pop(MISSING_SYMBOL, None)
        symbol, online = self._chain.symbol, Filter(self._chain, self.priors[-1])
        observation = read_evidence(levels, {symbol.name: symbol}).get(symbol.name)
        self.out.hold(self._to_levels(online.step(observation)))
        self.step_count += 1
        self.observations.append(observation)
        self.priors.append(online.expected)
        del self.observations[: -self.window], self.priors[: -self.window - 1]
        if self.predicted.has_listeners:
            self.predicted.hold(self._to_levels(online.predict(self.ahead)))
        if self.smoothed.has_listeners:
            rows = zip(self._list_steps(), map(self._to_levels, self._smooth_window()), strict=True)
            self.smoothed.hold({f"{step}={state}": p for step, row in rows for state, p in row.items()})
        if self.decoded.has_listeners:
            path = zip(self._list_steps(), self._chain.decode(self.observations, self.priors[0]), strict=True)
            self.decoded.hold({f"{step}={state}": 1.0 for step, state in path}, repeat=False)

    def _to_levels(self, belief: Array) -> dict[str, float]:
        return {state: p for state, p in zip(self._chain.state.states, belief.tolist(), strict=True) if p}

    def _list_steps(self) -> range:
        return range(self.step_count - len(self.observations) + 1, self.step_count + 1)

    def _smooth_window(self) -> Array:
        return self._chain.smooth(self.observations, self.priors[0])

    @view("Hindsight", Grid, shown=True)
    def draw_smoothed(self, query: Query) -> Grid:
        return Grid(self._smooth_window().T, self._chain.state.states, list(map(str, self._list_steps())))

    @view("Course", Table, shown=True)
    def list_decoded(self, query: Query) -> Table:
        chain, indices = self._chain, self._chain.state.state_indices
        symbols = [
            MISSING_SYMBOL if o is None else chain.symbol.states[o.argmax()] for o in self.observations
        ]
        states = chain.decode(self.observations, self.priors[0])
        probabilities = [float(row[indices[s]]) for row, s in zip(self._smooth_window(), states, strict=True)]
        rows = zip(self._list_steps(), symbols, states, probabilities, strict=True)
        return Table.of(("Step", "Observation", "Decoded state", "Probability"), rows, query)

    @view("Graph", Graph)
    def draw_graph(self, query: Query) -> Graph:
        """The most probable states, and the transitions among them."""
        belief = self._smooth_window()[-1] if self.observations else np.exp(self._chain.start)
        names, table = self._chain.state.states, self._chain.link.probabilities
        shown = (-belief).argsort(kind="stable")[:MAX_GRAPH_STATES].tolist()
        pairs = [(a, b) for a in shown for b in shown if table[a, b] > MIN_EDGE_PROBABILITY]
        edges = [(names[a], names[b], f"{table[a, b]:.2g}") for a, b in pairs]
        return Graph({names[index]: float(belief[index]) for index in shown}, edges)
