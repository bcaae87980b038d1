"""The conditionals that a cycle has to match, and the combination of their actions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cogwire.errors import attach_location
from cogwire.factors.core import Array
from cogwire.factors.rules.open_predicates import OpenPredicates, apply_selection
from cogwire.factors.rules.rule_matcher import RuleMatcher
from cogwire.factors.rules.symbol_table import SymbolTable
from cogwire.factors.rules.syntax_tree import Conditional, Pattern, Program

NO_ACTION = -1
LEVEL_TOLERANCE = 1e-9  # a smaller change is rounding error, and must not keep rules firing


class Change(NamedTuple):
    """The changed cells of a predicate: their flat indices, their new levels, and the rule that set each."""

    indices: Array
    levels: Array
    rule_names: list[str]


class Agenda:
    """A closed predicate is matched again only after it, or a predicate that its rules read, has changed."""

    def __init__(self, programs: Iterable[Program], symbols: SymbolTable) -> None:
        self._symbols, rules = symbols, symbols.rules
        open_names = {name for name, predicate in symbols.predicates.items() if predicate.is_open}
        folded_names = {name.casefold() for name in open_names}
        self.evidence = [f[:2] for p in programs for f in p.facts if f[0].name.casefold() in folded_names]
        self.senders = [r for r in rules if any(p.name in open_names for p in (*r.condacts, *r.actions))]
        mentioned = {pattern.name for rule in rules for pattern in rule.patterns}
        reported = open_names - (symbols.variables.keys() - mentioned)
        self.reported_names = [name for name in symbols.predicates if name in reported]
        self._actions: dict[str, list[tuple[Conditional, Pattern]]] = {}
        self._dependents: dict[str, set[str]] = {}
        for rule in rules:
            for action in (action for action in rule.actions if action.name not in open_names):
                self._actions.setdefault(action.name, []).append((rule, action))
                for source in (action, *rule.conditions, *rule.condacts):
                    self._dependents.setdefault(source.name, set()).add(action.name)
        self._ranks = {name: rank for rank, name in enumerate(self._actions)}
        self._always_due = {name for source in open_names for name in self._dependents.get(source, ())}
        self._due = set(self._actions)

    def schedule_dependents(self, name: str) -> None:
        self._due.update(self._dependents.get(name, ()))

    def compute_changes(self, beliefs: OpenPredicates) -> dict[str, Change]:
        due = sorted(self._due | self._always_due, key=self._ranks.__getitem__)
        changes = {name: change for name in due if (change := self._combine_actions(name, beliefs))}
        self._due.clear()
        return changes

    def _match_actions(self, name: str, beliefs: OpenPredicates, delete: bool) -> Iterator[tuple[int, Array]]:
        for index, (rule, action) in enumerate(self._actions[name]):
            if action.negated == delete:
                with attach_location(line=rule.line):
                    matcher = RuleMatcher(rule, self._symbols, beliefs.read_table)
                    table = matcher.compute_message(action, beliefs.compute_incoming(rule))
                if table.any():
                    yield index, np.minimum(table, 1)

    def _combine_actions(self, name: str, beliefs: OpenPredicates) -> Change | None:
        """Actions combine by maximum, deletion has priority, and a tie goes to the first."""
        old, predicate = beliefs.read_table(name), self._symbols.predicates[name]
        unique, keeps_best = predicate.unique_index, predicate.selection == "best"
        ceiling, added = np.ones(()), np.zeros(())  # the first matching action broadcasts them to tables
        deleter = adder = np.array(NO_ACTION, np.int32)
        for index, table in self._match_actions(name, beliefs, delete=True):
            deleter, ceiling = np.where(1 - table < ceiling, index, deleter), np.minimum(ceiling, 1 - table)
        for index, table in self._match_actions(name, beliefs, delete=False):
            if unique is None and not (table > old).any():
                continue  # the common case: the action adds nothing new
            table = np.minimum(table, ceiling)
            if unique is None:
                wins = table > added
            else:
                best = np.broadcast_to(added, old.shape).max(unique, keepdims=True)
                wins = table.max(unique, keepdims=True) > best
            adder = np.where(wins, index, adder)
            added = np.where(wins, table, added) if keeps_best else np.maximum(added, table)
        if deleter.max() == adder.max() == NO_ACTION:
            return None
        if unique is None:
            new = np.maximum(np.minimum(old, ceiling), added)
        else:
            selected = apply_selection(np.broadcast_to(added, old.shape), predicate, self._symbols)
            new = np.minimum(np.where(adder != NO_ACTION, selected, old), ceiling)
        if not (indices := np.flatnonzero(abs(new - old) > LEVEL_TOLERANCE)).size:
            return None
        causes = np.where((new < old) & (ceiling < old), deleter, adder).ravel()[indices]
        rule_names = [rule.name for rule, _ in self._actions[name]]
        return Change(indices, new.ravel()[indices], [rule_names[index] for index in causes.tolist()])
