"""Rule matching by variable elimination: a conditional's patterns, tests and function are tables."""

from collections.abc import Callable, Hashable, Mapping
from math import prod

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import MAX_TABLE_CELLS, Array, Term, marginalize
from cogwire.factors.core.semiring import MAX_PRODUCT, SUM_PRODUCT, eliminate_labels
from cogwire.factors.rules.symbol_table import Axis, SymbolTable
from cogwire.factors.rules.syntax_tree import Argument, Conditional, Pattern

_ORDER_UFUNCS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_UNIT_TERM: Term = np.array(1.0), ()


class RuleMatcher:
    """Matches `rule` against the current tables, which `read_table` returns by predicate name.

    Variables are eliminated as early as possible, so matches are never enumerated. Those of a distribution
    are summed out. The others are maximised out, which for facts is existential quantification.
    """

    def __init__(self, rule: Conditional, symbols: SymbolTable, read_table: Callable[[str], Array]) -> None:
        self.rule, self.symbols = rule, symbols
        self.axes = symbols.infer_variable_axes(rule)
        self.can_match = all(len(self.axes[name]) for name in rule.bound_variables)
        self.summed_variables = [
            pattern.arguments[predicate.unique_index].text
            for pattern in (*rule.conditions, *rule.condacts)
            if (predicate := symbols.predicates[pattern.name]).unique_index is not None
            and (predicate.is_open or predicate.selection == "distribution")
        ]
        if self.can_match:
            self.conditions = [self._bind_pattern(p, read_table(p.name)) for p in rule.conditions]
            self.conditions += [self._tabulate_test(*test) for test in rule.tests]
            self.function = [self._tabulate_function()] if rule.function else []

    def compute_message(self, pattern: Pattern, incoming: Mapping[int, Array]) -> Array:
        """Return the message to an action's or a condact's predicate. `incoming` has the other condacts'."""
        if not self.can_match:
            return np.zeros(self.symbols.get_shape(pattern.name))
        condacts = [self._bind_pattern(self.rule.condacts[index], table) for index, table in incoming.items()]
        return self._project_terms([*self.conditions, *self.function, *condacts], pattern)

    def compute_gate(self, pattern: Pattern) -> Array:
        """Return where in a condact's predicate the conditions hold. Elsewhere, the rule has no effect."""
        if not self.can_match:
            return np.zeros(self.symbols.get_shape(pattern.name))
        unique = self.symbols.predicates[pattern.name].unique_index
        gate = self._project_terms(self.conditions, pattern)
        return gate if unique is None else gate.max(unique, keepdims=True)

    def _project_terms(self, terms: list[Term], pattern: Pattern) -> Array:
        labels, selectors = self._label_axes(pattern)
        terms, sizes = [*terms, *selectors], zip(labels, self.symbols.get_shape(pattern.name), strict=True)
        terms += [(np.ones(size), [label]) for label, size in sizes if not any(label in t[1] for t in terms)]
        summed = [name for name in self.summed_variables if name not in labels]
        return marginalize(eliminate_labels(terms or [_UNIT_TERM], summed, SUM_PRODUCT), labels, MAX_PRODUCT)

    def _label_axes(self, pattern: Pattern) -> tuple[list[Hashable], list[Term]]:
        """Return a label for each axis, and the tables that bind constants, repeats and offsets to them."""
        labels: list[Hashable] = []
        selectors: list[Term] = []
        for index, (axis, argument) in enumerate(self.symbols.pair_arguments(pattern)):
            if argument.is_variable and not argument.offset and argument.text not in labels:
                labels.append(argument.text)
                continue
            labels.append(index)
            if argument.is_variable:
                selectors.append((axis.create_shift_matrix(argument.offset), [argument.text, index]))
            else:
                selectors.append((axis.create_mask(argument.text), [index]))
        return labels, selectors

    def _bind_pattern(self, pattern: Pattern, table: Array) -> Term:
        """Project `table` onto the bound variables of `pattern`, and then apply any negation."""
        variables = [name for name in pattern.variables if name in self.rule.bound_variables]
        if not table.size:
            return _UNIT_TERM
        labels, selectors = self._label_axes(pattern)
        table = marginalize([(table, labels), *selectors], variables, MAX_PRODUCT)
        return np.asarray(1 - table) if pattern.negated else table, variables

    def _tabulate_test(self, name: str, comparison: str, right: Argument) -> Term:
        axis, (text, is_variable, offset) = self.axes[name], right
        if comparison in _ORDER_UFUNCS:
            values = axis.numeric_values
            other = values + offset if is_variable else values[axis.find_indices(text)[:1]]
            table = _ORDER_UFUNCS[comparison](values[:, None], other) * 1.0
        else:
            equal = axis.create_shift_matrix(offset).T if is_variable else axis.create_mask(text)[:, None]
            table = equal if comparison == "=" else 1 - equal
        if not is_variable:
            return table[:, 0], [name]
        return (table.diagonal(), [name]) if text == name else (table, [name, text])

    def _tabulate_function(self) -> Term:
        axes = [self.axes[name] for name in self.rule.function_scope]
        if (size := prod(shape := [len(axis) for axis in axes])) > MAX_TABLE_CELLS:
            raise InputError(f"the function's {size:,} cells exceed {MAX_TABLE_CELLS:,}; use fewer variables")
        table = np.zeros(shape)
        for symbols, weight in self.rule.function:
            table[np.ix_(*map(Axis.find_indices, axes, symbols))] = weight
        return table, self.rule.function_scope
