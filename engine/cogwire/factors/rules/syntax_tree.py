"""The syntax tree of a rule program: types, predicates, facts and conditionals."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from cogwire.errors import InputError
from cogwire.factors.core.evidence import split_id


class Type(NamedTuple):
    """Without `symbols`, a type accepts any symbol. With `breakpoints`, they are pieces such as `0..1`."""

    symbols: tuple[str, ...] = ()
    breakpoints: tuple[float, ...] = ()


class Predicate(NamedTuple):
    """The argument at `unique_index`, if any, has a single value, which is chosen by `selection`."""

    types: tuple[str, ...]
    is_open: bool = False
    unique_index: int | None = None
    selection: str = ""


class Argument(NamedTuple):
    text: str
    is_variable: bool = False
    offset: float = 0.0


class Pattern(NamedTuple):
    """If `negated`, a condition requires that the fact is false, and an action deletes it."""

    name: str
    arguments: tuple[Argument, ...]
    negated: bool = False

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(argument.text for argument in self.arguments if argument.is_variable))


@dataclass
class Conditional:
    """A rule. Messages leave memory through conditions, enter it through actions, and do both by condacts."""

    name: str
    line: int
    conditions: list[Pattern] = field(default_factory=list)
    condacts: list[Pattern] = field(default_factory=list)
    actions: list[Pattern] = field(default_factory=list)
    tests: list[tuple[str, str, Argument]] = field(default_factory=list)
    function_scope: list[str] = field(default_factory=list)
    function: list[tuple[list[str], float]] = field(default_factory=list)  # 0 for other assignments

    @property
    def patterns(self) -> list[Pattern]:
        return [*self.conditions, *self.condacts, *self.actions]

    @property
    def bound_variables(self) -> list[str]:
        """The variables that get their values from memory or from the function."""
        binders = [pattern for pattern in (*self.conditions, *self.condacts) if not pattern.negated]
        return list(dict.fromkeys([*(name for p in binders for name in p.variables), *self.function_scope]))


@dataclass
class Program:
    types: dict[str, tuple[Type, int]] = field(default_factory=dict)  # each int is a line number
    predicates: dict[str, tuple[Predicate, int]] = field(default_factory=dict)
    facts: list[tuple[Pattern, float, int]] = field(default_factory=list)
    conditionals: list[Conditional] = field(default_factory=list)


def parse_fact(id: str) -> Pattern:
    """Convert a signal id, `on(a,b)`, `on a b` or `colour=red`. A leading `not` or `-` negates the fact."""
    negation = re.match(r"\s*(?:not\s+|-\s*)", id)
    name, value = split_id(id[negation.end() :] if negation else id)
    if not name or re.search(r"[(),]", name) or re.search(r"[()]", value):
        raise InputError(f"{id[:80]!r} is not a fact; write one as `on a b` or `on(a,b)`")
    return Pattern(name, tuple(map(Argument, value.replace(",", " ").split())), bool(negation))
