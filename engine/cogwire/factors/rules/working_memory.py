"""Working memory: a table for each predicate, and the cycle in which conditionals read and change them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import ior
from typing import Any

import numpy as np

from cogwire.errors import InputError, attach_location
from cogwire.factors.core import Array
from cogwire.factors.models.joint_model import Layers, is_same_evidence
from cogwire.factors.rules.agenda import Agenda
from cogwire.factors.rules.open_predicates import DEFAULT_ROUNDS, RULE_SOURCE, OpenPredicates
from cogwire.factors.rules.symbol_table import SymbolTable
from cogwire.factors.rules.syntax_tree import Argument, Conditional, Pattern, Program, parse_fact

MAX_FACT_COUNT = 2_000_000  # that are true, or that change, at once; each becomes a string

Fact = tuple[Pattern, float]
Symbols = dict[str, list[str]]  # by type name
SparseTables = dict[str, tuple[list[str], Array, Array]]  # type names, and the nonzero indices and levels


@dataclass(frozen=True)
class Cycle:
    """The result of a cycle. `changes` has each changed fact's level, and `reasons` the rule that set it."""

    iterations: int
    converged: bool
    changed_evidence: bool  # whether the conditionals' messages to the layers changed
    changes: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    @property
    def fired_rules(self) -> list[str]:
        return list(dict.fromkeys(self.reasons.values()))


class ProductionSystem:
    """A closed predicate is false until it is asserted, and then persists. An open one is unknown, and is
    recomputed in each cycle from the evidence. Each variable of `layers` is an open predicate too.
    """

    def __init__(self) -> None:
        self.layers = Layers()
        self._evidence: dict[str, list[Fact]] = {}
        self._declared: dict[str, list[str]] = {}  # the facts of each source, even after it is unloaded
        self._reset_programs({})

    def _reset_programs(self, programs: dict[str, Program]) -> None:
        self._symbols = SymbolTable(programs.values(), self.layers.variables)
        self._agenda = Agenda(programs.values(), self._symbols)
        self._programs, self._is_stale = programs, False
        self._closed_tables: dict[str, Array] = {}
        self._open_tables: dict[str, Array] = {}
        self._fact_cache: dict[str, dict[str, float]] = {}

    @property
    def symbols(self) -> SymbolTable:
        current, previous = self.layers.variables, self._symbols.variables
        if self._is_stale or (previous is not current and previous != current):
            self._replace_programs(self._programs)
        return self._symbols

    @property
    def rules(self) -> list[Conditional]:
        return [rule for program in self._programs.values() for rule in program.conditionals]

    def load_program(self, program: Program, source: str = "") -> None:
        """Replace the program of `source`. Existing facts are retained."""
        previous_facts = {fact[:2] for fact in self._programs.get(source, Program()).facts}
        self._replace_programs({**self._programs, source: program})
        new_facts = []
        for pattern, level, line in program.facts:
            with attach_location(line=line):
                registered = self.symbols.register_pattern(pattern)
            if (pattern, level) not in previous_facts:
                new_facts.append((registered, level))
        self._write_facts(new_facts)
        self._declared[source] = [_format_fact(pattern, level) for pattern, level, _ in program.facts]

    def unload_program(self, source: str) -> None:
        self._evidence.pop(source, None)
        if self._programs.pop(source, None):
            self.layers.set_evidence(RULE_SOURCE, {})
            self._is_stale = True

    def state(self, facts: Mapping[str, float] | Iterable[str]) -> None:
        """Set closed `facts`, such as `next(a,b)`. One at level 0, or with `not` before it, is deleted."""
        levels = facts if isinstance(facts, Mapping) else dict.fromkeys(facts, 1.0)
        self._write_facts(self._register_levels(levels, is_open=False))

    def set_evidence(self, levels: Mapping[str, float], source: str = "") -> None:
        """Replace the evidence of `source` on open predicates."""
        self._evidence[source] = self._register_levels(levels, is_open=True)

    def is_open(self, fact: str) -> bool:
        return self.symbols.predicates[self.symbols.register_pattern(parse_fact(fact)).name].is_open

    def check_deletion(self, fact: str) -> None:
        """Raise `InputError` if `fact` deletes a closed fact that is false."""
        pattern = self.symbols.register_pattern(parse_fact(fact))
        if pattern.negated and not self._is_true(pattern):
            raise InputError(f"{fact!r} deletes a fact that is not in working memory; check its spelling")

    def find_variable(self, fact: str) -> tuple[str, ...]:
        """Return the random variable of `fact`: its predicate, and all its arguments but a unique one."""
        name, arguments, _ = self.symbols.register_pattern(parse_fact(fact))
        unique_index = self.symbols.predicates[name].unique_index
        return name, *(argument.text for index, argument in enumerate(arguments) if index != unique_index)

    def __getitem__(self, fact: str) -> float:
        """Return the level of `fact`. For an open predicate, that is the belief of the latest cycle."""
        pattern, symbols, level = parse_fact(fact), self.symbols, 0.0
        if (predicate := symbols.predicates.get(pattern.name)) is not None:
            if len(predicate.types) != len(pattern.arguments):
                raise InputError(f"{pattern.name!r} has {len(predicate.types)} arguments, got {fact!r}")
            if all(x.type.symbols or a.text in x.indices for x, a in symbols.pair_arguments(pattern)):
                level = float(self.table(pattern.name)[symbols.get_index(pattern)].max())
            elif predicate.is_open:
                level = 1.0
        return 1 - level if pattern.negated else level

    def table(self, name: str) -> Array:
        predicate, shape = self.symbols.predicates[name], self.symbols.get_shape(name)
        table = (self._open_tables if predicate.is_open else self._closed_tables).get(name)
        if table is not None and table.shape == shape:
            return table
        if predicate.is_open:
            unique = predicate.unique_index
            return np.ones(shape) if unique is None else np.ones(shape) / max(shape[unique], 1)
        resized = self._closed_tables[name] = np.zeros(shape)
        if table is not None:  # its types have gained symbols
            resized[tuple(map(slice, table.shape))] = table
        return resized

    def get_facts(self) -> dict[str, float]:
        """Return the nonzero levels of the closed predicates."""
        closed = [name for name, predicate in self.symbols.predicates.items() if not predicate.is_open]
        changed = [name for name in closed if name not in self._fact_cache]
        self._fact_cache |= self._list_facts(changed, sum(map(len, self._fact_cache.values())))
        return reduce(ior, map(self._fact_cache.__getitem__, closed), {})

    def beliefs(self) -> dict[str, float]:
        """Return the latest cycle's nonzero beliefs in the open predicates that the programs mention."""
        return reduce(ior, self._list_facts(self._open_tables).values(), {})

    def cycle(self, iterations: int = DEFAULT_ROUNDS) -> Cycle:
        """Pass messages for up to `iterations` rounds, and then apply all changes together."""
        symbols, agenda = self.symbols, self._agenda
        observed = [fact for _, facts in sorted(self._evidence.items()) for fact in facts]
        registered = [(symbols.register_pattern(p), level) for p, level in (*agenda.evidence, *observed)]
        evidence = [
            (pattern.name, symbols.get_index(pattern), 1 - level if pattern.negated else level)
            for pattern, level in registered
            if symbols.predicates[pattern.name].is_open
        ]
        previous_messages = self.layers.get_evidence(RULE_SOURCE)
        beliefs = OpenPredicates(symbols, self.layers, evidence, self.table)
        round_count, converged = beliefs.pass_messages(agenda.senders, iterations)
        changes = agenda.compute_changes(beliefs)
        reported = dict.fromkeys([*agenda.reported_names, *(name for name, _, _ in evidence)])
        self._open_tables = {name: beliefs.read_table(name) for name in reported}
        messages = self.layers.get_evidence(RULE_SOURCE)
        cycle = Cycle(round_count, converged, not is_same_evidence(previous_messages, messages))
        for name in changes:
            self._mark_changed(name)
        _check_fact_count(sum(len(change.indices) for change in changes.values()))
        for name, (indices, levels, rule_names) in changes.items():
            self.table(name).flat[indices] = levels
            ids = self._format_ids(name, indices)
            cycle.changes.update(zip(ids, levels.tolist(), strict=True))
            cycle.reasons.update(zip(ids, rule_names, strict=True))
        return cycle

    def export_state(self) -> Any:
        from cogwire.factors.core.state_schemas import SavedFacts, SavedTable
        from cogwire.io.schema import encode_state

        symbols, tables = self._export_tables()
        declared = [fact for facts in self._declared.values() for fact in facts]
        return encode_state(SavedFacts(symbols, {n: SavedTable(*t) for n, t in tables.items()}, declared))

    def restore_state(self, state: Any) -> None:
        """Replace the facts with the saved ones, and add those that the programs have gained since."""
        from cogwire.factors.core.state_schemas import SavedFacts
        from cogwire.io.schema import decode_state

        saved = decode_state(state, SavedFacts)
        tables = {name: (table.types, table.cases, table.levels) for name, table in saved.facts.items()}
        self._reset_programs(self._programs)
        self._import_tables(saved.symbols, tables, strict=True)
        facts = [fact[:2] for program in self._programs.values() for fact in program.facts]
        if saved.declared is None:
            facts = self._find_new_facts(facts, saved.symbols, tables)
        else:
            declared = set(saved.declared)
            facts = [fact for fact in facts if _format_fact(*fact) not in declared]
        self._write_facts([(self._symbols.register_pattern(pattern), level) for pattern, level in facts])

    def _find_new_facts(self, facts: list[Fact], symbols: Symbols, tables: SparseTables) -> list[Fact]:
        """For a state without `declared`, return the absent `facts` that no rule can have retracted."""
        retractable = {action.name for rule in self.rules for action in rule.actions if action.negated}
        retractable |= {name for name, p in self._symbols.predicates.items() if p.unique_index is not None}
        saved_symbols = {symbol for axis in symbols.values() for symbol in axis}
        new_facts = []
        for fact, level in facts:
            pattern = self._symbols.register_pattern(fact)
            pairs = self._symbols.pair_arguments(pattern)
            is_saved = all(axis.type.symbols or argument.text in saved_symbols for axis, argument in pairs)
            if not (is_saved and pattern.name in retractable & tables.keys()) and not self._is_true(pattern):
                new_facts.append((pattern, level))
        return new_facts

    def _is_true(self, pattern: Pattern) -> bool:
        return bool(self.table(pattern.name)[self._symbols.get_index(pattern)].any())

    def _replace_programs(self, programs: dict[str, Program]) -> None:
        (symbols, tables), backup = self._export_tables(), dict(vars(self))
        try:
            self._reset_programs(programs)
            self._import_tables(symbols, tables, strict=False)
        except InputError:
            vars(self).update(backup)
            raise

    def _export_tables(self) -> tuple[Symbols, SparseTables]:
        _check_fact_count(sum(int(np.count_nonzero(table)) for table in self._closed_tables.values()))
        tables = {
            name: (list(self._symbols.predicates[name].types), np.argwhere(table), table[table > 0])
            for name, table in self._closed_tables.items()
        }
        return {name: list(axis.indices) for name, axis in self._symbols.axes.items()}, tables

    def _import_tables(self, symbols: Symbols, tables: SparseTables, strict: bool) -> None:
        """Import facts by name, so that they survive new declarations. Unless `strict`, drop invalid ones."""
        for name, axis in self._symbols.axes.items():
            if not axis.type.symbols:
                merged = dict.fromkeys([*symbols.get(name, ()), *axis.indices])
                axis.indices = {symbol: index for index, symbol in enumerate(merged)}
        self._symbols.check_sizes("the earlier symbols")
        facts = []
        for name, (types, indices, levels) in tables.items():
            for row, level in zip(indices.tolist(), levels.tolist(), strict=True):
                arguments = tuple(Argument(symbols[type_][i]) for type_, i in zip(types, row, strict=True))
                try:
                    facts.append((self._symbols.register_pattern(Pattern(name, arguments)), level))
                except InputError:
                    if strict:
                        raise
        self._write_facts(facts)

    def _register_levels(self, levels: Mapping[str, float], is_open: bool) -> list[Fact]:
        for id, level in levels.items():
            if not level >= 0:
                raise InputError(f"the fact {id!r} has the level {level:g}; use a level >= 0")
        facts = [(self.symbols.register_pattern(parse_fact(id)), min(levels[id], 1.0)) for id in levels]
        for (name, _, _), _ in facts:
            if self.symbols.predicates[name].is_open != is_open:
                fix = "closed; set its facts with state" if is_open else "open; observe it with set_evidence"
                raise InputError(f"the predicate {name!r} is {fix}")
        return facts

    def _write_facts(self, facts: Iterable[Fact]) -> None:
        for pattern, level in facts:
            predicate = self._symbols.predicates[pattern.name]
            if predicate.is_open:
                continue
            table, level = self.table(pattern.name), 0 if pattern.negated else level
            if level and predicate.selection in ("best", "expectation"):
                table[self._symbols.get_index(pattern, free_axis=predicate.unique_index)] = 0
            table[self._symbols.get_index(pattern)] = level
            self._mark_changed(pattern.name)

    def _mark_changed(self, name: str) -> None:
        self._agenda.schedule_dependents(name)
        self._fact_cache.pop(name, None)

    def _list_facts(self, names: Iterable[str], other_count: int = 0) -> dict[str, dict[str, float]]:
        """Return the nonzero levels of each predicate in `names`. `other_count` facts are already listed."""
        tables = {name: np.asarray(self.table(name)) for name in names}
        masks = {name: table > 0 for name, table in tables.items()}
        _check_fact_count(other_count + sum(int(np.count_nonzero(mask)) for mask in masks.values()))
        return {
            name: dict(zip(self._format_ids(name, np.flatnonzero(m)), tables[name][m].tolist(), strict=True))
            for name, m in masks.items()
        }

    def _format_ids(self, name: str, flat_indices: Array) -> list[str]:
        if not (axes := self._symbols.get_axes(name)):
            return [name] * len(flat_indices)
        pairs = zip(axes, np.unravel_index(flat_indices, self._symbols.get_shape(name)), strict=True)
        columns = (map(list(axis.indices).__getitem__, indices.tolist()) for axis, indices in pairs)
        return [f"{name}({','.join(symbols)})" for symbols in zip(*columns, strict=True)]


def _format_fact(pattern: Pattern, level: float) -> str:
    arguments = ",".join(argument.text for argument in pattern.arguments)
    return f"{'not ' * pattern.negated}{pattern.name}({arguments}): {level}"


def _check_fact_count(count: int) -> None:
    if count > MAX_FACT_COUNT:
        raise InputError(f"{count:,} facts exceed {MAX_FACT_COUNT:,}; use shorter ranges or more conditions")
