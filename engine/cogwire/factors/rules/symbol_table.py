"""The types and predicates of a working memory, collected from its programs and its layers' variables."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from math import prod

import numpy as np

from cogwire.errors import InputError, attach_location
from cogwire.factors.core import MAX_TABLE_CELLS, NUMBER_PATTERN, Array, Variable, resolve_name
from cogwire.factors.core.piecewise_arithmetic import compute_midpoints
from cogwire.factors.rules.syntax_tree import Argument, Conditional, Pattern, Predicate, Program, Type

DEFAULT_TYPE = "thing"  # of an undeclared argument
MAX_ARGUMENT_COUNT = 8  # each is an axis of a dense table
MAX_PREDICATE_CELLS = 1 << 23  # bounds the memory of one table
MAX_TOTAL_CELLS = 1 << 26  # of all tables, including the messages that are stored for open predicates
_NUMBER_RE = re.compile(NUMBER_PATTERN)
_RANGE_RE = re.compile(rf"({NUMBER_PATTERN})(?:\.\.({NUMBER_PATTERN}))?")

Index = tuple[int | Array, ...]


class Axis:
    """The values of a type, in table order."""

    def __init__(self, name: str, type: Type) -> None:
        self.name, self.type = name, type
        self.indices = {symbol: index for index, symbol in enumerate(type.symbols)}

    def __len__(self) -> int:
        return len(self.indices)

    def find_indices(self, text: str) -> list[int]:
        """Return the indices of a symbol, of a number's piece, or of all values in a range such as `1..3`."""
        if text in self.indices:
            return [self.indices[text]]
        if (match := _RANGE_RE.fullmatch(text)) and (self.type.breakpoints or match[2]):
            low, values = float(match[1]), self.numeric_values
            if match[2]:
                selected = (values >= low) & (values <= float(match[2]))
            else:
                selected = np.diff(np.array(self.type.breakpoints) > low)
            if not selected.any():
                raise InputError(f"{text} contains no value of the type {self.name!r}; stay within its range")
            return np.flatnonzero(selected).tolist()
        return [self.indices[resolve_name(self.name, text, self.indices)]]

    def create_mask(self, text: str) -> Array:
        mask = np.zeros(len(self))
        mask[self.find_indices(text)] = 1
        return mask

    @cached_property
    def numeric_values(self) -> Array:
        if self.type.breakpoints:
            return compute_midpoints(np.array(self.type.breakpoints))
        self.require_numeric()
        return np.array(list(self.indices), float)

    def require_numeric(self) -> None:
        if not (
            self.type.breakpoints or (self.type.symbols and all(map(_NUMBER_RE.fullmatch, self.indices)))
        ):
            raise InputError(f"the type {self.name!r} is not numeric; declare one such as `type n: 1..9`")

    def create_shift_matrix(self, offset: float) -> Array:
        """Return a table that is 1 where the column's value is the row's plus `offset`."""
        if len(self) ** 2 > MAX_TABLE_CELLS:
            raise InputError(f"type {self.name!r} has {len(self):,} values, too many to compare; use fewer")
        if not offset:
            return np.eye(len(self))
        values, breakpoints = self.numeric_values, self.type.breakpoints
        steps = offset / (breakpoints[1] - breakpoints[0]) if breakpoints else 0.0
        if abs(steps) < len(self) and abs(steps - round(steps)) > 1e-6:
            raise InputError(f"offset {offset:g} is {steps:g} pieces of {self.name!r}; use an integer count")
        return np.isclose(values[:, None] + offset, values, rtol=1e-12, atol=1e-9) * 1.0

    def is_compatible(self, other: "Axis") -> bool:
        return self is other or (bool(self.type.symbols) and self.type == other.type)


class SymbolTable:
    """An undeclared predicate is closed, and gets its types from the variables that it shares with others."""

    def __init__(self, programs: Collection[Program], variables: Mapping[str, Variable]) -> None:
        self.variables = variables
        self.rules = [rule for program in programs for rule in program.conditionals]
        self.axes = {DEFAULT_TYPE: Axis(DEFAULT_TYPE, Type())}
        self.predicates: dict[str, Predicate] = {}
        self._spellings: dict[str, str] = {}
        self._table_counts = Counter[tuple[str, ...]]()  # by argument types
        self._add_declarations(programs)
        for name, variable in variables.items():
            type_name = f"state of {name}"
            self.axes[type_name] = Axis(type_name, Type(variable.states))
            self.predicates[name] = Predicate((type_name,), True, 0, "distribution")  # stored by the layer
            self._spellings.setdefault(name.casefold(), name)
        self._infer_predicates()
        for rule in self.rules:
            with attach_location(line=rule.line):
                self._register_rule(rule)

    def _register_rule(self, rule: Conditional) -> None:
        for pattern in rule.patterns:
            self.register_pattern(pattern)
        axes = self.infer_variable_axes(rule)
        for name, _, right in rule.tests:
            if not right.is_variable:
                self._register_symbol(axes[name], right.text)
        for symbols, _ in rule.function:
            for name, symbol in zip(rule.function_scope, symbols, strict=True):
                self._register_symbol(axes[name], symbol)
        for name, _, _ in rule.condacts:
            if not self.predicates[name].is_open:
                raise InputError(f"the condact {name!r} needs an open predicate; declare `open {name}(…)`")
        for name, _, _ in (*rule.condacts, *rule.actions):
            if self.predicates[name].is_open:
                self._reserve_table(name, self.predicates[name].types)

    def _add_predicate(self, name: str, predicate: Predicate) -> None:
        self._reserve_table(name, predicate.types)
        self.predicates[name] = predicate
        self._spellings.setdefault(name.casefold(), name)

    def _reserve_table(self, name: str, types: tuple[str, ...]) -> None:
        if len(types) > MAX_ARGUMENT_COUNT:
            raise InputError(f"{name!r} has {len(types)} arguments, over {MAX_ARGUMENT_COUNT}; split it")
        self._table_counts[types] += 1
        try:
            self.check_sizes(repr(name))
        except InputError:
            self._table_counts -= Counter([types])
            raise

    def _add_declarations(self, programs: Collection[Program]) -> None:
        types: dict[str, Type] = {}
        for name, (type_, line) in (item for program in programs for item in program.types.items()):
            if types.setdefault(name, type_) != type_:
                raise InputError(f"another block declares {name!r} differently; make them agree", line=line)
            self.axes[name] = Axis(name, type_)
        for name, (declared, line) in (item for program in programs for item in program.predicates.items()):
            with attach_location(line=line):
                type_names = tuple(resolve_name("type", type_name, self.axes) for type_name in declared.types)
                predicate = declared._replace(types=type_names)
                if name not in self.predicates:
                    self._add_predicate(name, predicate)
                elif self.predicates[name] != predicate:
                    raise InputError(f"another block declares {name!r} differently; make them agree")
                if predicate.unique_index is not None and predicate.selection == "expectation":
                    self.get_axes(name)[predicate.unique_index].require_numeric()

    def _infer_predicates(self) -> None:
        """Propagate types between the argument slots that share a variable, until a fixed point."""
        slot_types = {(name, i): t for name, p in self.predicates.items() for i, t in enumerate(p.types)}
        groups = [
            [(p.name, i) for p in rule.patterns for i, a in enumerate(p.arguments) if a[:2] == (name, True)]
            for rule in self.rules
            for name in dict.fromkeys(name for pattern in rule.patterns for name in pattern.variables)
        ]
        typed_count = -1
        while typed_count < (typed_count := len(slot_types)):
            for group in groups:
                if type_name := next((slot_types[slot] for slot in group if slot in slot_types), None):
                    slot_types |= {slot: type_name for slot in group if slot not in slot_types}
        for rule in self.rules:
            for name, arguments, _ in rule.patterns:
                if name not in self.predicates:
                    types = tuple(slot_types.get((name, i), DEFAULT_TYPE) for i in range(len(arguments)))
                    with attach_location(line=rule.line):
                        self._add_predicate(name, Predicate(types))

    def register_pattern(self, pattern: Pattern) -> Pattern:
        """Validate `pattern`, add its predicate and symbols if new, and return it in canonical spelling."""
        name, arguments, negated = pattern
        if name not in self.predicates:  # typed input arrives in lower case
            name = self._spellings.get(name.casefold(), name)
        if name not in self.predicates:
            self._add_predicate(name, Predicate((DEFAULT_TYPE,) * len(arguments)))
        if len(types := self.predicates[name].types) != len(arguments):
            raise InputError(f"{name!r} has {len(types)} arguments, got {len(arguments)}; use one arity")
        for type_name, argument in zip(types, arguments, strict=True):
            if not argument.is_variable:
                self._register_symbol(self.axes[type_name], argument.text)
        return Pattern(name, arguments, negated)

    def _register_symbol(self, axis: Axis, symbol: str) -> None:
        if symbol in axis.indices:
            return
        if axis.type.symbols:
            axis.find_indices(symbol)
            return
        axis.indices[symbol] = len(axis)
        try:
            self.check_sizes(repr(symbol))
        except InputError:
            del axis.indices[symbol]
            raise

    def check_sizes(self, addition: str) -> None:
        sizes = {types: prod(len(self.axes[name]) for name in types) for types in self._table_counts}
        fix = "declare a type for each argument, or use fewer symbols"
        if max(sizes.values(), default=0) > MAX_PREDICATE_CELLS:
            raise InputError(f"with {addition}, a predicate exceeds {MAX_PREDICATE_CELLS:,} cells; {fix}")
        if sum(size * self._table_counts[types] for types, size in sizes.items()) > MAX_TOTAL_CELLS:
            raise InputError(f"with {addition}, predicates exceed {MAX_TOTAL_CELLS:,} cells in total; {fix}")

    def get_shape(self, name: str) -> tuple[int, ...]:
        return tuple(map(len, self.get_axes(name)))

    def get_axes(self, name: str) -> list[Axis]:
        return [self.axes[type_name] for type_name in self.predicates[name].types]

    def pair_arguments(self, pattern: Pattern) -> Iterator[tuple[Axis, Argument]]:
        return zip(self.get_axes(pattern.name), pattern.arguments, strict=True)

    def get_index(self, pattern: Pattern, free_axis: int | None = None) -> Index:
        """Return the index of a fact in its predicate's table, with all values along `free_axis`."""
        indices = [
            list(range(len(axis))) if position == free_axis else axis.find_indices(argument.text)
            for position, (axis, argument) in enumerate(self.pair_arguments(pattern))
        ]
        return tuple(i[0] for i in indices) if sum(map(len, indices)) == len(indices) else np.ix_(*indices)

    def infer_variable_axes(self, rule: Conditional) -> dict[str, Axis]:
        """Return the axis of each variable of `rule`, and reject type mismatches."""
        axes: dict[str, Axis] = {}
        for pattern in rule.patterns:
            for axis, (name, is_variable, offset) in self.pair_arguments(pattern):
                if is_variable and not axes.setdefault(name, axis).is_compatible(axis):
                    raise InputError(f"{name} is a {axes[name].name} and a {axis.name}; use two variables")
                if offset:
                    axis.create_shift_matrix(offset)
        for name, comparison, right in rule.tests:
            if right.is_variable and not axes[name].is_compatible(axes[right.text]):
                raise InputError(f"{name} and {right.text} have different types; compare two of one type")
            if right.offset or comparison not in ("=", "!="):
                axes[name].require_numeric()
                axes[name].create_shift_matrix(right.offset)
        return axes
