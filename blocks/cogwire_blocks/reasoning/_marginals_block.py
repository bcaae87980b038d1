"""The base class of the blocks that output marginal probabilities."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from cogwire.errors import InputError
from cogwire.factors import DEFAULT_CELL_BUDGET, DEFAULT_ITERATIONS, Beliefs
from cogwire.runtime import Cause, Drawing, Graph, Integer, Query, SignalOutput, State, Table, view
from cogwire_blocks._charts import draw_placeholder
from cogwire_blocks.reasoning._factor_block import LayerBlock, get_active_levels, omit_keys, to_status
from cogwire_blocks.reasoning._factor_views import draw_factor_graph, draw_network, to_marginals

MAX_EXPLAINED_FINDINGS = 50  # the effect of each takes one query to measure


class MarginalsBlock(LayerBlock):
    out = SignalOutput("The probability of each state, as in lung=yes.")
    status = SignalOutput("The inference method: exact or approximate, converged, and iterations.")

    budget = Integer(DEFAULT_CELL_BUDGET, "Maximum table cells for exact inference.", 0, 10**9, advanced=True)
    iterations = Integer(DEFAULT_ITERATIONS, "Maximum sweeps of loopy propagation.", 1, 10**5, advanced=True)

    method = State("")

    def compute_beliefs(self, maximise: bool = False) -> Beliefs:
        return self.layers.solve(maximise, self.budget, self.iterations)

    def find_beliefs(self) -> Beliefs | None:
        """Return the beliefs for a view, or None if inference fails."""
        with suppress(InputError):
            return self.compute_beliefs()
        return None

    def validate_evidence(self) -> None:
        self.compute_beliefs()

    def report_method(self, beliefs: Beliefs) -> None:
        self.status.hold(to_status(beliefs), repeat=False)
        method = beliefs.method.partition(" after")[0]
        if not beliefs.exact and method != self.method:
            self.notify(f"the beliefs are {beliefs.method}; exact ones need a larger budget")
        self.method = method

    def compute_probability(self, port: str, id: str) -> float | None:
        """Return the probability of the state that the output `id` names, if it names one."""
        names = [name for name in self.layers.variables if id.startswith(f"{name}=")]
        return to_levels(self.compute_beliefs(), names).get(id, 0.0) if names else None

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        """Return the prior, and then the evidence in decreasing order of its leave-one-out effect."""
        observed = list(self.streamed | self.typed)
        belief = self.compute_probability(port, id) if 0 < len(observed) <= MAX_EXPLAINED_FINDINGS else None
        if belief is None:
            return [Cause("in", source, "evidence") for source in self.in_.levels] or None
        sources: dict[str, list[str]] = {}
        for source, level in get_active_levels(self.in_.levels).items():
            with suppress(InputError):
                for name in self.parse_levels({source: level}):
                    sources.setdefault(name, []).append(source)
        without = {name: self._ablate_evidence([name], port, id) for name in observed}
        causes = [Cause(note=f"with none of this evidence: {self._ablate_evidence(observed, port, id):.3g}")]
        for name in sorted(observed, key=lambda name: -abs(belief - without[name])):
            gain = round(belief - without[name], 9)
            effect = "for" if gain > 0 else "against" if gain else "no effect"
            note = f"{effect}; without it: {without[name]:.3g}"
            inputs = [Cause("in", source, note) for source in sources.get(name, ())]
            causes += inputs or [Cause(note=f"earlier evidence on {name}: {note}")]
        return causes

    def _ablate_evidence(self, names: Collection[str], port: str, id: str) -> float:
        """Return the probability of `id` without the evidence on `names`."""
        backup = self.streamed, self.typed
        try:
            self.set_evidence(omit_keys(self.streamed, names), omit_keys(self.typed, names))
            return self.compute_probability(port, id) or 0.0
        finally:
            self.set_evidence(*backup)

    @view("Factor graph", Drawing, shown=True)
    def draw_graph(self, query: Query) -> Drawing:
        try:
            beliefs = self.compute_beliefs()
        except InputError as error:
            return draw_placeholder(error.message.partition(":")[0].partition(";")[0])
        observed = self.layers.merge_evidence()
        return draw_factor_graph(beliefs.graph, to_marginals(beliefs), observed, beliefs.method, query)

    @view("Beliefs", Table)
    def list_beliefs(self, query: Query) -> Table:
        beliefs = self.find_beliefs()
        marginals, observed = (to_marginals(beliefs), self.layers.merge_evidence()) if beliefs else ({}, {})
        rows = [(n, *item, "observed" * (n in observed)) for n in marginals for item in marginals[n].items()]
        heading = "Approximate probability" if beliefs and not beliefs.exact else "Probability"
        return Table.of(("Variable", "State", heading, ""), rows, query)

    @view("Network", Graph)
    def draw_variables(self, query: Query) -> Graph:
        return draw_network(beliefs, query) if (beliefs := self.find_beliefs()) else Graph({}, [])


def to_levels(beliefs: Beliefs, names: Sequence[str]) -> dict[str, float]:
    return {f"{name}={state}": p for name in names for state, p in beliefs.of(name).items() if p}
