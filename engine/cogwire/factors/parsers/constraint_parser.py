"""The notation for constraints. A condition is a Python expression, so `ast` parses it."""

import ast
import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import combinations
from math import comb, prod
from typing import Any

import numpy as np

from cogwire.errors import InputError, format_unknown
from cogwire.factors.core import Variable
from cogwire.factors.models.constraint_solver import ConstraintGraph
from cogwire.factors.parsers.common import Grammar, Line, split_lines

MAX_CELL_COUNT = 1 << 23  # of all constraints' tables; bounds memory
MAX_VALUE_COUNT = 1_000_000  # of all variables
MAX_CONSTRAINT_COUNT = 100_000  # `different` creates one for each pair
MAX_OPERATION_COUNT = 1 << 31  # bounds the time to compute the tables
MAX_SCOPE_VARIABLES = 24  # of one constraint; each is an array axis
_LINE_GRAMMAR = Grammar(
    r"""
    declaration: names ":" (values | range)
    names: _list{IDENTIFIER}
    values: (INTEGER | IDENTIFIER) ("," (INTEGER | IDENTIFIER))*
    range: INTEGER ".." INTEGER
    constraint: _DIFFERENT _list{IDENTIFIER} -> different
              | CONDITION
    INTEGER: /-?\d{1,15}\b/
    _DIFFERENT.1: /different\b/
    CONDITION.-1: /\S.*/
    """,
    {"declaration": "a, b: red, green` or `x, y: 1..9", "constraint": "different a, b"},
)
_AST_UFUNCS: Mapping[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def parse_constraints(text: str) -> ConstraintGraph:
    graph, lines = ConstraintGraph(), list(split_lines(text))
    for line in (line for line in lines if ":" in line.text):
        with line.locate_errors():
            _declare_variables(graph, *_LINE_GRAMMAR.parse_line(line, "declaration").children)
    if not graph.nodes:
        raise InputError("there are no variables; declare some, as in `a, b: red, green`", line=1)
    compiler = _ConstraintCompiler(graph)
    for line in (line for line in lines if ":" not in line.text):
        with line.locate_errors():
            compiler.compile_line(line)
    return graph


def _declare_variables(graph: ConstraintGraph, name_list: Any, domain: Any) -> None:
    names = list(map(str, name_list.children))
    if domain.data == "range":
        states = Variable.from_range(names[0], *map(int, domain.children)).states
    else:
        states = Variable.symbolic(names[0], domain.children).states
    if (count := graph.entry_count + len(names) * len(states)) > MAX_VALUE_COUNT:
        raise InputError(f"the variables have {count:,} values, over {MAX_VALUE_COUNT:,}; use shorter ranges")
    for name in names:
        graph.add(Variable(name, states))


class _ConstraintCompiler:
    """Converts conditions to tables, by evaluating them for all assignments at once."""

    def __init__(self, graph: ConstraintGraph) -> None:
        self.graph, self.cell_count, self.operation_count = graph, 0, 0
        states = dict.fromkeys(state for node in graph.nodes.values() for state in node.variable.states)
        # A symbol becomes an imaginary number, which equals no other symbol and no integer.
        self.symbols = {s: 1j * i for i, s in enumerate(states, 1) if not s.removeprefix("-").isdecimal()}
        self.domains = {
            name: np.array([self.symbols.get(state) or float(state) for state in node.variable.states])
            for name, node in graph.nodes.items()
        }

    def compile_line(self, line: Line) -> None:
        self.text, tree = line.text, _LINE_GRAMMAR.parse_line(line, "constraint")
        if tree.data == "different":
            self._add_all_different([self.graph[name.value].name for name in tree.children])
            return
        source = re.sub(r"(?<![=!<>])=(?!=)", "==", tree.children[0].value).replace("≠", "!=")
        try:
            match ast.parse(source, mode="eval").body:
                case ast.BoolOp(op=ast.And(), values=conditions):
                    for condition in conditions:
                        self._add_condition(condition)
                case condition:
                    self._add_condition(condition)
        except InputError:
            raise
        except (SyntaxError, RecursionError, MemoryError, OverflowError, ValueError):
            raise InputError(f"invalid constraint {source[:60]!r}; write one such as `x + y = 10`") from None

    def _add_all_different(self, names: list[str]) -> None:
        if len(set(names)) < len(names):
            raise InputError(f"a variable is listed twice in {names!r:.80}; remove one")
        self._check_capacity(comb(len(names), 2))
        for first, second in combinations(names, 2):
            self._add_condition(ast.Compare(ast.Name(first), [ast.NotEq()], [ast.Name(second)]))
        states = self.graph[names[0]].states
        if len(states) == len(names) and all(self.graph[name].states == states for name in names):
            self.graph.permutations.append(names)

    def _check_capacity(self, added_count: int) -> None:
        if (count := len(self.graph.factors) + added_count) > MAX_CONSTRAINT_COUNT:
            raise InputError(f"there are {count:,} constraints, over {MAX_CONSTRAINT_COUNT:,}; use fewer")

    def _add_condition(self, condition: ast.expr) -> None:
        nodes = [node for node in ast.walk(condition) if isinstance(node, ast.expr)]
        names = list(dict.fromkeys(n.id for n in nodes if isinstance(n, ast.Name) and n.id in self.domains))
        shape = [len(self.domains[name]) for name in names]
        self._check_capacity(1)
        self.cell_count += prod(shape)
        self.operation_count += prod(shape) * len(nodes)
        if self.cell_count > MAX_CELL_COUNT or len(names) > MAX_SCOPE_VARIABLES:
            fix = "split this constraint, as a sum is split with carries"
            raise InputError(f"with {names!r:.80}, the constraints exceed {MAX_CELL_COUNT:,} cells; {fix}")
        if (count := self.operation_count) > MAX_OPERATION_COUNT:
            raise InputError(f"{count:,} operations exceed {MAX_OPERATION_COUNT:,}; use shorter ranges")
        axes = np.ix_(*(self.domains[name] for name in names))
        self.bindings = ChainMap[str, Any](dict(zip(names, axes, strict=True)), self.symbols)
        with np.errstate(all="ignore"):
            table = np.asarray(self._evaluate_node(condition))
        if table.dtype != bool or not names:
            raise InputError(f"{ast.unparse(condition)[:60]!r} compares no variables; write as in `a != b`")
        self.graph.factor(names, np.broadcast_to(table, shape))

    def _evaluate_node(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                if name not in self.bindings:
                    message = format_unknown("variable or value", name, [*self.domains, *self.symbols])
                    raise InputError(message, column=self.text.find(name) + 1)
                return self.bindings[name]
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Call(func=ast.Name(id="abs"), args=[argument]):
                return abs(self._evaluate_number(argument))
            case ast.UnaryOp(op=ast.USub() | ast.Not()):
                return _AST_UFUNCS[type(node.op)](self._evaluate_number(node.operand))
            case ast.BinOp() if type(node.op) in _AST_UFUNCS:
                return _AST_UFUNCS[type(node.op)](*map(self._evaluate_number, (node.left, node.right)))
            case ast.BoolOp():
                return reduce(_AST_UFUNCS[type(node.op)], map(self._evaluate_number, node.values))
            case ast.Compare(left=left, ops=operators, comparators=rights):
                return reduce(np.logical_and, map(self._compare_nodes, [left, *rights], operators, rights))
        fix = "use only + - * / // % abs, comparisons, in, and, or and not"
        raise InputError(f"unsupported expression {ast.unparse(node)[:60]!r}; {fix}")

    def _evaluate_number(self, node: ast.expr) -> Any:
        if np.iscomplexobj(value := self._evaluate_node(node)):
            raise InputError(f"{ast.unparse(node)} is a symbol; compare it with =, != or in")
        return value * 1.0

    def _compare_nodes(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Any:
        match operator, left, right:
            case ast.In() | ast.NotIn(), _, ast.Tuple(elts=items) | ast.List(elts=items):
                matches = (self._compare_nodes(left, ast.Eq(), item) for item in items)
                return reduce(np.logical_or, matches, np.False_) ^ isinstance(operator, ast.NotIn)
            case ast.Eq(), ast.Tuple(elts=lefts), ast.Tuple(elts=rights):
                matches = (self._compare_nodes(a, operator, b) for a, b in zip(lefts, rights, strict=True))
                return reduce(np.logical_and, matches, np.True_)
            case ast.Eq() | ast.NotEq(), _, _:
                return _AST_UFUNCS[type(operator)](self._evaluate_node(left), self._evaluate_node(right))
            case ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), _, _:
                return _AST_UFUNCS[type(operator)](self._evaluate_number(left), self._evaluate_number(right))
        raise InputError(f"cannot compare with {ast.unparse(right)[:60]!r}; write as in `a in (red, green)`")
