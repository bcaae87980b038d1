from collections.abc import Callable, Sequence
from copy import deepcopy
from math import inf
from typing import Any

from cogwire import factors
from cogwire.errors import InputError
from cogwire.factors import Array, ImpossibleEvidence, parse_concepts, split_id
from cogwire.runtime import (
    Drawing,
    Frame,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    State,
    Text,
    Texts,
    strongest,
    view,
)
from cogwire_blocks._charts import draw_placeholder
from cogwire_blocks.reasoning._factor_block import get_active_levels
from cogwire_blocks.reasoning._factor_views import draw_densities
from cogwire_blocks.reasoning._marginals_block import MarginalsBlock, to_levels

MAX_NOTICE_COUNT = 20  # so that a stream of unknown attributes does not flood the log


class SemanticMemory(MarginalsBlock):
    """A naive Bayes model of concepts and their attributes. Any cue predicts the rest.

    A cue lists features, values and quantities: `alive, legs four, weight: 10`. While a `label` is on, the
    input is instead a training example of that concept. In a cue, an unknown value counts as missing. Typed
    cues accumulate: `legs=?` clears one, and `clear` all.

    Concepts can also be declared, one per line: `dog = fur, legs four: 0.9, weight: 0..20..40`. A number is a
    probability. A range is a quantity's distribution: uniform, or triangular if there are three numbers.
    """

    icon = "family-tree"

    label = SignalInput("The concept of which the input is a training example.", levels=True)
    concepts = SignalOutput("The probability of each concept, by its bare name.")
    quantities = SignalOutput("The expected value of each numeric attribute.")

    text = Text("", "The declared concepts.", "concepts", check=parse_concepts)
    numeric = Texts((), "The learned attributes that are quantities, such as weight.")
    concept = Text("concept", "The name of the variable whose states are the concepts.", advanced=True)
    smoothing = Number(0.5, "A pseudocount added to each learned count.", 0, 1e6, advanced=True)

    warned_names = State(list[str]())  # the attributes whose unknown values have had a notice

    evidence_example = "alive, legs four, weight: 10"

    def check(self) -> None:
        if not self.concept.isidentifier():
            raise InputError(f"concept must be one word, such as animal, got {self.concept!r}")
        factors.SemanticMemory(self.text, self.concept).network()

    def configure(self) -> None:
        self._model = factors.SemanticMemory(self.text, self.concept, self.numeric, self.smoothing)
        if previous := self.workspace.concepts.get(self.concept):
            self._model.learned = deepcopy(previous.learned)
        self.workspace.concepts[self.concept] = self._model
        self.layers.set(self.key, self._model.network)
        super().configure()

    def parse_levels(self, levels: Frame, on_unknown: Callable[[str], None] | None = None) -> dict[str, Any]:
        symbols, quantities = self._model.partition_levels(levels)
        return (super().parse_levels(symbols, on_unknown) if symbols else {}) | quantities

    def list_names(self) -> list[str]:
        return [*super().list_names(), *self._model.quantities]

    def compute_likelihoods(self) -> dict[str, Array]:
        likelihoods = super().compute_likelihoods()
        if quantities := self._get_quantities():
            weights = self._model.compute_likelihood(quantities, self.layers.variables[self.concept].states)
            likelihoods[self.concept] = likelihoods.get(self.concept, 1.0) * weights
        return likelihoods

    def _get_quantities(self) -> dict[str, float]:
        names, evidence = self._model.quantities, self.streamed | self.typed
        return {name: value for name, value in evidence.items() if name in names and isinstance(value, float)}

    def run(self) -> None:
        outputs: Sequence[Frame] = ({}, {}, {})
        if labels := get_active_levels(self.label.levels):
            if self.has_new_evidence or (self.label.frame and self.label.rose and self.in_.levels):
                self._model.learn(strongest(labels, -inf), get_active_levels(self.in_.levels))
                self.layers.invalidate_graph()
                self.set_evidence({}, {})
                self.wake_others()
        else:
            try:
                self.read_input(self._report_unknown)
                if self._model.concepts and any(self.layers.evidence_by_source.values()):
                    outputs = self._compute_outputs()
            except InputError as error:  # no match is a valid result
                self.is_dirty = False
                self.set_evidence({}, self.typed)
                is_impossible = isinstance(error, ImpossibleEvidence)
                self.notify(f"no match: {'no concept matches the cue' if is_impossible else error.message}")
        for port, levels in zip((self.out, self.concepts, self.quantities), outputs, strict=True):
            port.hold(levels, repeat=self.has_new_evidence)

    def _report_unknown(self, id: str) -> None:
        if (name := split_id(id)[0]) not in self.warned_names and len(self.warned_names) < MAX_NOTICE_COUNT:
            self.warned_names.append(name)
            self.notify(f"no match for {id[:60]!r}; it counts as missing, like any new value of {name[:40]}")

    def _compute_outputs(self) -> Sequence[Frame]:
        model, beliefs = self._model, self.compute_beliefs()
        self.report_method(beliefs)
        return (
            to_levels(beliefs, list(model.network().nodes)) if self.out.has_listeners else {},
            {name: probability for name, probability in beliefs.of(self.concept).items() if probability},
            {name: model.expect(name, beliefs) for name in model.quantities} | self._get_quantities(),
        )

    def compute_probability(self, port: str, id: str) -> float | None:
        return super().compute_probability(port, f"{self.concept}={id}" if port == "concepts" else id)

    @view("Quantity", Drawing)
    def draw_quantity(self, query: Query) -> Drawing:
        """The density of the selected numeric attribute, or else of the first."""
        beliefs, names = self.find_beliefs(), self._model.quantities
        if beliefs is None or not names:
            return draw_placeholder("No quantity is known")
        name = query.selected if query.selected in names else names[0]
        return draw_densities({name: self._model.predict(name, beliefs)}, self._get_quantities())
