"""The open predicates in one cycle: variable nodes to which conditionals send messages until convergence."""

from collections.abc import Callable, Sequence

import numpy as np

from cogwire.errors import attach_location
from cogwire.factors.core import Array, ImpossibleEvidence
from cogwire.factors.models.joint_model import Layers
from cogwire.factors.rules.rule_matcher import RuleMatcher
from cogwire.factors.rules.symbol_table import Index, SymbolTable
from cogwire.factors.rules.syntax_tree import Conditional, Predicate

MESSAGE_TOLERANCE = 1e-10  # relative; trades rounds against accuracy
DEFAULT_ROUNDS = 100  # bounds a cycle in which condacts do not converge
RULE_SOURCE = "conditionals"  # the name of these messages among the layers' evidence

Sender = tuple[int, int]  # a conditional's id, and the index of one of its condacts or actions


class OpenPredicates:
    """A variable of `layers` gets its belief from their joint graph, with these messages as evidence."""

    def __init__(
        self,
        symbols: SymbolTable,
        layers: Layers,
        evidence: Sequence[tuple[str, Index, float]],
        get_closed_table: Callable[[str], Array],
    ) -> None:
        self._symbols, self._layers, self._get_closed_table = symbols, layers, get_closed_table
        self._condacts: dict[str, dict[Sender, Array]] = {}
        self._actions: dict[str, dict[Sender, tuple[bool, Array]]] = {}
        tables = {name: np.full(symbols.get_shape(name), np.nan) for name in {e[0]: None for e in evidence}}
        for name, index, level in evidence:
            tables[name][index] = level
        self._evidence = {name: self._fill_missing(name, table) for name, table in tables.items()}

    def pass_messages(self, senders: Sequence[Conditional], max_rounds: int) -> tuple[int, bool]:
        """Return the round count, and whether the messages converged."""
        round_count, changed = 0, True
        while changed and round_count < max_rounds:
            round_count, changed = round_count + 1, False
            for rule in senders:
                with attach_location(line=rule.line):
                    changed |= self._send_messages(rule)
        self._update_layers()
        return round_count, not changed

    def read_table(self, name: str) -> Array:
        """Return the table of the predicate `name` as a condition reads it."""
        predicate = self._symbols.predicates[name]
        if not predicate.is_open:
            return self._get_closed_table(name)
        belief = self._compute_belief(name)
        if predicate.selection == "distribution":
            return belief
        return apply_selection(belief, predicate, self._symbols)

    def compute_incoming(self, rule: Conditional) -> dict[int, Array]:
        """Return the message to each condact of `rule`: the belief, divided by the condact's own message."""
        incoming = {}
        for index, pattern in enumerate(rule.condacts):
            belief = self._compute_belief(pattern.name)
            sent = self._condacts.get(pattern.name, {}).get((id(rule), index), 1.0)
            cavity = np.divide(belief, sent, out=np.zeros_like(belief), where=belief > 0)
            incoming[index] = self._normalize_weights(pattern.name, cavity)
        return incoming

    def _send_messages(self, rule: Conditional) -> bool:
        """Return whether a message has changed."""
        matcher = RuleMatcher(rule, self._symbols, self.read_table)
        incoming, changed = self.compute_incoming(rule), False
        for index, pattern in enumerate(rule.condacts):
            others = {other: table for other, table in incoming.items() if other != index}
            message = matcher.compute_message(pattern, others) + (1 - matcher.compute_gate(pattern)).clip(0)
            sent = self._condacts.setdefault(pattern.name, {})
            changed |= _has_changed(message, sent.get((id(rule), index)))
            sent[id(rule), index] = message
        for index, pattern in enumerate(rule.actions):
            if self._symbols.predicates[pattern.name].is_open:
                message = np.minimum(matcher.compute_message(pattern, incoming), 1)
                actions = self._actions.setdefault(pattern.name, {})
                changed |= _has_changed(message, actions.get((id(rule), index), (False, None))[1])
                actions[id(rule), index] = pattern.negated, message
        return changed

    def _multiply_messages(self, name: str) -> Array:
        """Return the product of the evidence and all messages to the predicate `name`."""
        weights = self._evidence.get(name, np.ones(self._symbols.get_shape(name)))
        for message in self._condacts.get(name, {}).values():
            weights = weights * message
        if actions := self._actions.get(name, {}).values():
            added = np.max([0 * weights, *(table for negated, table in actions if not negated)], 0)
            deleted = np.max([0 * weights, *(table for negated, table in actions if negated)], 0)
            weights = weights * self._fill_missing(name, np.where(added > 0, added, np.nan)) * (1 - deleted)
        return np.asarray(weights)

    def _fill_missing(self, name: str, table: Array) -> Array:
        """Replace NaN with 1 or, along a unique argument, with an equal part of the remainder of 1."""
        unique, is_missing = self._symbols.predicates[name].unique_index, np.isnan(table)
        if unique is None:
            return np.where(is_missing, 1.0, table)
        remainder = np.maximum(1 - np.nansum(table, unique, keepdims=True), 0)
        return np.where(is_missing, remainder / np.maximum(is_missing.sum(unique, keepdims=True), 1), table)

    def _compute_belief(self, name: str) -> Array:
        if name not in self._layers.variables:
            return self._normalize_weights(name, self._multiply_messages(name))
        self._update_layers()
        return self._layers.solve()[name]

    def _update_layers(self) -> None:
        names = {**self._evidence, **self._condacts, **self._actions}
        tables = {name: self._multiply_messages(name) for name in names if name in self._layers.variables}
        informative = {name: table for name, table in tables.items() if np.ptp(table) or not table.any()}
        self._layers.set_evidence(RULE_SOURCE, informative)

    def _normalize_weights(self, name: str, weights: Array) -> Array:
        if (unique := self._symbols.predicates[name].unique_index) is None or not weights.size:
            return weights
        if not (totals := weights.sum(unique, keepdims=True)).all():
            raise ImpossibleEvidence([name])
        return np.asarray(weights / totals)


def apply_selection(table: Array, predicate: Predicate, symbols: SymbolTable) -> Array:
    """Along the unique argument, select the first best value, the one nearest the expectation, or all."""
    if (unique := predicate.unique_index) is None or not table.size:
        return table
    rows = scores = np.moveaxis(table, unique, -1)
    result = rows / np.maximum(rows.sum(-1, keepdims=True), 1e-300)
    if predicate.selection != "distribution":
        if predicate.selection == "expectation":
            values = symbols.axes[predicate.types[unique]].numeric_values
            scores = -abs((result @ values)[..., None] - values)
        is_selected = scores.argmax(-1, keepdims=True) == np.arange(rows.shape[-1])
        is_undecided = predicate.is_open & (np.ptp(rows, -1, keepdims=True) == 0)
        result = np.where(is_undecided, result, is_selected * rows.any(-1, keepdims=True))
    return np.asarray(np.moveaxis(result, -1, unique))


def _has_changed(new: Array, old: Array | None) -> bool:
    return old is None or not np.allclose(new, old, rtol=MESSAGE_TOLERANCE, atol=0)
