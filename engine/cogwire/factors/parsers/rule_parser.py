"""The notation for rule programs: types, predicates, facts and conditionals."""

from collections.abc import Container
from itertools import pairwise
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Variable
from cogwire.factors.parsers.common import Grammar, Line, split_lines
from cogwire.factors.rules.syntax_tree import Argument, Conditional, Pattern, Predicate, Program, Type

MAX_SYMBOL_COUNT = 1_000_000  # of all declared types
MAX_RULE_PARTS, MAX_RULE_VARIABLES = 200, 32  # bound the cost of choosing an elimination order
_LINE_GRAMMAR = Grammar(
    r"""
    statement: _TYPE IDENTIFIER [":" (symbols | range)]             -> type
             | OPEN_OR_CLOSED IDENTIFIER ("(" _list{parameter} ")")? -> predicate
             | _list{fact}                                           -> facts
    symbols: _list{NAME}
    range: LOWER_BOUND ".." NUMBER [_IN INTEGER _PIECES?]
    parameter: [SELECTION] IDENTIFIER
    fact: pattern [":" NUMBER]

    conditional: [RULE_NAME] ":"? premises actions [function]
    premises: _list{premise}
    ?premise: pattern | "~" pattern -> condact | COMPARED_VARIABLE COMPARISON argument -> test
    actions: ("->" _list{pattern})?
    function: _WITH scope _list{row}
    scope: (VARIABLE+ ":")?
    row: SYMBOL* WEIGHT
    pattern: [NOT] IDENTIFIER ("(" _list{argument} ")")?
    argument: SYMBOL -> symbol | VARIABLE [SIGN NUMBER]

    _TYPE.2: /type(?=\s+[^\W\d])/
    OPEN_OR_CLOSED.2: /(?:open|closed)(?=\s+[^\W\d])/
    SELECTION.1: /(?:best|expectation|distribution)(?=\s+\w)/
    LOWER_BOUND.1: NUMBER /(?=\s*\.\.)/
    INTEGER: /\d{1,9}/
    _IN: /in\b/
    _PIECES: /pieces?\b/
    _WITH: /with\b/
    RULE_NAME.3: NAME /(?=\s*:)/
    COMPARED_VARIABLE.2: VARIABLE /(?=\s*(?:!=|[=<>]))/
    COMPARISON: /!=|<=|>=|[=<>]/
    VARIABLE.1: /(?:\?\w+|[A-Z]\w*|_(?!\w))/
    WEIGHT.1: NUMBER /(?=\s*(?:,|$))/
    SYMBOL: NUMBER ".." NUMBER | NAME
    NOT.1: /not\b|-(?!>)/
    SIGN: /\+|-(?!>)/
    """,
    {
        "statement": "type n: 1..9`, `closed at(thing, best n)` or `next(a, b)",
        "conditional": "name: next(X, Y), X != Y -> last(Y)",
    },
)


def parse_program(text: str) -> Program:
    program, symbol_count = Program(), 0
    for line in split_lines(text):
        with line.locate_errors():
            is_rule = "->" in line.text or "~" in line.text
            tree = _LINE_GRAMMAR.parse_line(line, "conditional" if is_rule else "statement")
            match tree.data, *tree.children:
                case "type", token, domain:
                    name = _require_new_name(token, program.types)
                    program.types[name] = (type_ := _build_type(name, domain)), line.number
                    if (symbol_count := symbol_count + len(type_.symbols)) > MAX_SYMBOL_COUNT:
                        raise InputError(f"{symbol_count:,} values exceed {MAX_SYMBOL_COUNT:,}; use fewer")
                case "predicate", keyword, token, *parameters:
                    name = _require_new_name(token, program.predicates)
                    program.predicates[name] = _build_predicate(name, keyword, parameters), line.number
                case "facts", *facts:
                    program.facts += [(*_build_fact(*fact.children), line.number) for fact in facts]
                case "conditional", token, *parts:
                    rule = Conditional(str(token or f"rule_{len(program.conditionals) + 1}"), line.number)
                    _add_rule_parts(rule, *parts)
                    _check_variables(rule, line)
                    program.conditionals.append(rule)
    return program


def _require_new_name(token: Any, names: Container[str]) -> str:
    if token in names:
        raise InputError(f"{token.value!r} is declared twice; remove one", column=token.column)
    return str(token)


def _read_fraction(token: Any, kind: str) -> float:
    if not 0 <= float(token) <= 1:
        raise InputError(f"the {kind} is {token}; use one from 0 to 1", column=token.column)
    return float(token)


def _build_type(name: str, domain: Any) -> Type:
    if domain is None:
        return Type()
    if domain.data == "symbols":
        return Type(Variable.symbolic(name, domain.children).states)
    low, high = map(float, domain.children[:2])
    if piece_count := domain.children[2]:
        points = np.round(Variable.continuous(name, low, high, int(piece_count)).breakpoints, 12).tolist()
        labels = (f"{a:.12g}..{b:.12g}" for a, b in pairwise(points))
        return Type(Variable.symbolic(name, labels).states, tuple(points))
    if not (low.is_integer() and high.is_integer()):
        raise InputError(f"{name!r} has the range {low:g}..{high:g}; use integers, or add `in 6 pieces`")
    return Type(Variable.from_range(name, int(low), int(high)).states)


def _build_predicate(name: str, keyword: str, parameters: list[Any]) -> Predicate:
    unique = [(index, str(tree.children[0])) for index, tree in enumerate(parameters) if tree.children[0]]
    if len(unique) > 1:
        raise InputError(f"{name!r} has {len(unique)} unique arguments; split it into predicates with one")
    types = tuple(str(tree.children[1]) for tree in parameters)
    return Predicate(types, keyword == "open", *(unique[0] if unique else ()))


def _build_fact(tree: Any, level: Any) -> tuple[Pattern, float]:
    if variables := (pattern := _build_pattern(tree)).variables:
        raise InputError(f"{variables[0]} is a variable; add `->` for a rule, or write it in lower case")
    return pattern, _read_fraction(level, "level") if level else 1.0


def _build_pattern(tree: Any) -> Pattern:
    negation, name, *arguments = tree.children
    return Pattern(name.value, tuple(map(_build_argument, arguments)), bool(negation))


def _build_argument(tree: Any) -> Argument:
    if tree.data == "symbol":
        return Argument(tree.children[0].value)
    token, sign, number = tree.children
    name = f"_{token.start_pos}" if token == "_" else token.value  # each `_` is a distinct variable
    return Argument(name, True, float(f"{sign}1") * float(number) if sign else 0.0)


def _add_rule_parts(rule: Conditional, premises: Any, actions: Any, function: Any) -> None:
    for premise in premises.children:
        match premise.data, *premise.children:
            case "test", variable, comparison, argument:
                rule.tests.append((variable.value, comparison.value, _build_argument(argument)))
            case "condact", tree:
                rule.condacts.append(pattern := _build_pattern(tree))
                if pattern.negated:
                    raise InputError(f"the condact {pattern.name!r} is negated; use a weight of 0 instead")
            case _:
                rule.conditions.append(_build_pattern(premise))
    rule.actions = list(map(_build_pattern, actions.children))
    if function:
        scope, *rows = function.children
        for variable in scope.children[: MAX_RULE_VARIABLES + 1]:
            rule.function_scope.append(_require_new_name(variable, rule.function_scope))
        for *symbols, weight in (row.children for row in rows):
            if len(symbols) != len(scope.children):
                fix = f"give one for each of {rule.function_scope}, and then the weight"
                raise InputError(f"the function's row has {len(symbols)} values; {fix}", column=weight.column)
            rule.function.append((list(map(str, symbols)), _read_fraction(weight, "weight")))


def _check_variables(rule: Conditional, line: Line) -> None:
    used, bound = {name for pattern in rule.patterns for name in pattern.variables}, rule.bound_variables
    if len(rule.patterns) + len(rule.tests) > MAX_RULE_PARTS or len(used) > MAX_RULE_VARIABLES:
        limits = f"{MAX_RULE_PARTS} parts or {MAX_RULE_VARIABLES} variables"
        raise InputError(f"the rule {rule.name!r} has over {limits}; split it")
    required = [name for action in rule.actions for name in action.variables]
    for left, _, right in rule.tests:
        required += [left, right.text] if right.is_variable else [left]
    for name in (*required, *rule.function_scope):
        if name not in bound or name not in used:
            message = f"{'_' if name[0] == '_' else name} is unbound; use it in a non-negated condition"
            raise InputError(message, column=line.text.rfind(name) + 1)
