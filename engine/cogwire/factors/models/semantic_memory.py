"""Semantic memory: a naive Bayes network of concepts and attributes, declared or learned by counting."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan, sqrt
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import NUMBER_PATTERN, Array, Function, Variable, log, resolve_name
from cogwire.factors.core.evidence import intersect_ranges, read_evidence, rejoin_label, split_id
from cogwire.factors.inference.solver import Beliefs, Solver
from cogwire.factors.models.bayesian_network import Network

MAX_COUNT_CELLS = 1 << 24  # concepts × the values of all attributes; bounds memory
MAX_QUANTITY, MIN_QUANTITY = 1e100, 1e-100  # magnitudes whose squares stay within the range of floats
TRUE_STATE, FALSE_STATE, OTHER_STATE = "yes", "no", "other"


@dataclass
class Concept:
    """A concept's statistics. A quantity's `moments` are its count, mean and sum of squared deviations."""

    example_count: float = 0.0
    value_counts: dict[str, dict[str, float]] = field(default_factory=dict)
    moments: dict[str, tuple[float, float, float]] = field(default_factory=dict)  # of a learned concept
    densities: dict[str, Function] = field(default_factory=dict)  # of a declared concept


class NaiveBayesMemory:
    """Predicts the concept and the attributes from any cue. `numeric` names the learned quantities.

    `smoothing` is added to each count of a concept with training examples, so unseen values stay possible.
    """

    def __init__(
        self, declared: dict[str, Concept], concept: str, numeric: Collection[str], smoothing: float
    ) -> None:
        self.declared, self.learned = declared, dict[str, Concept]()
        self.concept, self.smoothing = concept, smoothing
        self._numeric = dict.fromkeys([*(name for c in declared.values() for name in c.densities), *numeric])
        self._clear_caches()

    def _clear_caches(self) -> None:
        self._network: Network | None = None
        self._solver: Solver | None = None
        self._densities: dict[str, list[Function]] = {}
        self._means: dict[str, list[float]] = {}

    @property
    def concepts(self) -> list[str]:
        return list(self.declared | self.learned)

    @property
    def quantities(self) -> list[str]:
        """The numeric attributes that have a declared range or a training example."""
        concepts = *self.declared.values(), *self.learned.values()
        return [n for n in self._numeric if any(n in c.densities or n in c.moments for c in concepts)]

    def learn(self, concept: str, example: Mapping[str, float]) -> None:
        """Count `example`, such as `{"fur": 1, "legs=four": 1, "weight": 12.5}`. The rest is absent."""
        symbols, quantities = self.partition_levels(example)
        attributes = [(*split_id(id), level) for id, level in symbols.items()]
        for name, _, level in attributes:
            if name == self.concept:
                raise InputError(f"{name!r} is the name of the concept variable; rename the attribute")
            if not 0 <= level <= 1:
                raise InputError(f"{name!r} has the level {level:g}; list it as numeric, or use 0 to 1")
        concept = next((name for name in self.declared if name.casefold() == concept.casefold()), concept)
        learned = self.learned.setdefault(concept, Concept())
        learned.example_count += 1
        for name, state, level in attributes:
            counts = learned.value_counts.setdefault(name, {})
            counts[state or TRUE_STATE] = counts.get(state or TRUE_STATE, 0.0) + level
        for name, value in quantities.items():  # Welford's update
            count, mean, squares = learned.moments.get(name, (0.0, 0.0, 0.0))
            new_mean = mean + (value - mean) / (count + 1)
            learned.moments[name] = count + 1, new_mean, squares + (value - mean) * (value - new_mean)
        self._clear_caches()

    def network(self) -> Network:
        if self._network is None:
            self._network = self._build_network()
        return self._network

    def compute_likelihood(self, quantities: Mapping[str, float], concepts: Sequence[str]) -> Array:
        """Return the relative likelihood of the observed `quantities` under each of `concepts`."""
        logs = np.zeros(len(self.concepts))
        for name in self.quantities:
            if name in quantities:
                heights = [np.interp(quantities[name], *f.polyline) for f in self._get_densities(name)]
                logs += log(np.maximum(heights, 0))
        weights = dict(zip(self.concepts, np.exp(logs - max(logs.max(), -1e300)), strict=True))
        return np.array([weights[concept] for concept in concepts])

    def recall(self, cue: Mapping[str, float]) -> Beliefs:
        """An unknown id counts as missing, unless all of `cue` is unknown."""
        network, (symbols, quantities) = self.network(), self.partition_levels(cue)
        self._solver = self._solver or Solver(network)
        variables = {name: node.variable for name, node in network.nodes.items()}
        evidence = read_evidence(symbols, variables, on_unknown=lambda id: None)
        if quantities:
            likelihood = self.compute_likelihood(quantities, self.concepts)
            evidence[self.concept] = evidence.get(self.concept, 1.0) * likelihood
        return self._solver.solve(evidence or read_evidence(symbols, variables))

    def predict(self, quantity: str, beliefs: Beliefs) -> Function:
        """Return the density of a `quantity` that was not in the cue."""
        weights = map(beliefs.of(self.concept).__getitem__, self.concepts)
        densities = self._get_densities(resolve_name("quantity", quantity, self.quantities))
        return _sum_functions([density * weight for density, weight in zip(densities, weights, strict=True)])

    def expect(self, quantity: str, beliefs: Beliefs) -> float:
        """Return the mean of `predict`'s density, which is far faster to compute."""
        if quantity not in self._means:
            self._means[quantity] = [f.expectation(quantity) for f in self._get_densities(quantity)]
        weights = list(map(beliefs.of(self.concept).__getitem__, self.concepts))
        return float(np.dot(weights, self._means[quantity]))

    def export_state(self) -> Any:
        from cogwire.factors.core.state_schemas import SavedConcept
        from cogwire.io.schema import encode_state

        learned = self.learned.items()
        return encode_state({n: SavedConcept(c.example_count, c.value_counts, c.moments) for n, c in learned})

    def restore_state(self, state: Any) -> None:
        from cogwire.factors.core.state_schemas import SavedConcept
        from cogwire.io.schema import decode_state

        saved = decode_state(state, dict[str, SavedConcept])
        self.learned = {name: Concept(c.examples, c.values, c.numbers) for name, c in saved.items()}
        self._clear_caches()

    def partition_levels(self, levels: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
        """Return the levels of symbols, and the values of quantities: `weight: 10` or `weight=10`."""
        numeric = {name.casefold(): name for name in self._numeric}

        def is_quantity(name: str, value: str) -> bool:
            return name.casefold() in numeric and bool(re.fullmatch(NUMBER_PATTERN, value))

        symbols, quantities = {}, {}
        for id, level in rejoin_label(intersect_ranges(levels), is_quantity).items():
            name, text = split_id(id)
            if name.casefold() not in numeric:
                symbols[id] = level
                continue
            try:
                value = float(text or level)
            except ValueError:
                value = nan
            if not abs(value) <= MAX_QUANTITY:
                raise InputError(f"{name!r} is {text or level!r}; give a number below {MAX_QUANTITY:g}")
            quantities[numeric[name.casefold()]] = value if abs(value) >= MIN_QUANTITY else 0.0
        return symbols, quantities

    def _list_statistics(self, concept: str) -> list[Concept]:
        return [source[concept] for source in (self.declared, self.learned) if concept in source]

    def _count_values(self, concepts: Sequence[str]) -> dict[str, dict[str, Array]]:
        """Return, for each attribute and value, its count in each of `concepts`."""
        rows: dict[tuple[str, str], int] = {}
        entries = [
            (rows.setdefault((name, state), len(rows)), column, count)
            for column, concept in enumerate(concepts)
            for statistics in self._list_statistics(concept)
            for name, counts in statistics.value_counts.items()
            for state, count in counts.items()
        ]
        if (size := (len(rows) + len({name for name, _ in rows})) * len(concepts)) > MAX_COUNT_CELLS:
            raise InputError(f"concepts × values is {size:,}, over {MAX_COUNT_CELLS:,}; omit rare values")
        table = np.zeros((len(rows), len(concepts)))
        for row, column, count in entries:
            table[row, column] += count
        result: dict[str, dict[str, Array]] = {}
        for (name, state), counts in zip(rows, table, strict=True):
            result.setdefault(name, {})[state] = counts
        return result

    def _build_network(self) -> Network:
        if not (concepts := self.concepts):
            return Network()
        totals = np.array([sum(c.example_count for c in self._list_statistics(name)) for name in concepts])
        smoothing = np.array([self.smoothing * (concept in self.learned) for concept in concepts])
        network = Network(Variable.symbolic(self.concept, concepts))
        network.add_table(self.concept, [], totals / totals.sum())
        for name, counts in self._count_values(concepts).items():
            absent = np.maximum(totals - sum(counts.values()), 0).round(9)
            if counts.keys() <= {TRUE_STATE, FALSE_STATE}:
                false_counts = counts.get(FALSE_STATE, 0) + absent
                counts = {TRUE_STATE: counts.get(TRUE_STATE, 0 * absent), FALSE_STATE: false_counts}
            elif absent.any():
                counts[OTHER_STATE] = counts.get(OTHER_STATE, 0) + absent
            table = np.stack(list(counts.values()), -1) + smoothing[:, None]
            network.add(Variable.symbolic(name, counts))
            network.add_table(name, [self.concept], table / table.sum(-1, keepdims=True))
        return network

    def _get_densities(self, quantity: str) -> list[Function]:
        """Return each concept's density of `quantity`. Without data, it is uniform over the others' range."""
        if quantity not in self._densities:
            means = [c.moments[quantity][1] for c in self.learned.values() if quantity in c.moments]
            mean_range = max(means, default=0) - min(means, default=0)
            densities = [self._compute_density(concept, quantity, mean_range) for concept in self.concepts]
            points = np.concatenate([density.grid[quantity] for density in densities if density])
            uniform = Function.steps({quantity: [points.min(), points.max()]}, 1).normalised()
            self._densities[quantity] = [density or uniform for density in densities]
        return self._densities[quantity]

    def _compute_density(self, concept: str, quantity: str, mean_range: float) -> Function | None:
        parts = []
        for statistics in self._list_statistics(concept):
            if density := statistics.densities.get(quantity):
                parts.append(density * statistics.example_count)
            if moments := statistics.moments.get(quantity):
                parts.append(_fit_student_t(quantity, mean_range, *moments) * moments[0])
        return _sum_functions(parts).normalised() if parts else None


def _sum_functions(parts: Sequence[Function]) -> Function:
    """Sum pairwise, since each partial sum has the breakpoints of all its parts."""
    half = len(parts) // 2
    return _sum_functions(parts[:half]) + _sum_functions(parts[half:]) if half else parts[0]


def _fit_student_t(quantity: str, mean_range: float, count: float, mean: float, squares: float) -> Function:
    """The heavy tails allow for few examples. `mean_range` is the range of all concepts' means."""
    prior_scale = mean_range / 10 or abs(mean) / 10 or 1.0
    scale = max(sqrt((squares + prior_scale**2) / (count + 1)), abs(mean) * 1e-9, MIN_QUANTITY)
    offsets, degrees_of_freedom = np.sinh(np.linspace(-6, 6, 121)), min(count + 2, 30)
    heights = (1 + offsets**2 / degrees_of_freedom) ** (-(degrees_of_freedom + 1) / 2)
    return Function.line(quantity, list(zip(mean + scale * offsets, heights, strict=True))).normalised()
