"""A safe subset of Python expressions, validated and compiled once."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from random import Random
from types import CodeType
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.runtime.expressions import builtin_functions
from cogwire.runtime.expressions.builtin_functions import PURE_FUNCTIONS, RANDOM_FUNCTIONS, TEXT_METHODS

MAX_EXPRESSION_LENGTH = 2_000  # characters
MAX_EXPRESSION_DEPTH = 100  # keeps the validator within Python's recursion limit
EXPRESSION_FILE_PREFIX = "<expression> "  # the text follows, so that a traceback identifies the expression

NAMED_CONSTANTS = {"pi": math.pi, "inf": math.inf, "true": True, "false": False}
RESERVED_NAMES = ("t", "id", "value", *NAMED_CONSTANTS)

_ALLOWED_NODES = (
    *(ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Compare, ast.IfExp, ast.JoinedStr, ast.FormattedValue),
    *(ast.Tuple, ast.List, ast.Subscript, ast.Slice, ast.Load),
    *(ast.boolop, ast.cmpop, ast.Not, ast.USub, ast.UAdd),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
)
_LONG_NUMBER = re.compile(r"\d{3}")  # in a format specification, a huge width would exhaust the memory
_GUARD_NAMES = ("check_result", "check_index", "check_list_item", "compare_operands")

# Compiled code can reach only these names and the shared variables.
_SAFE_BUILTINS: dict[str, Any] = {
    **PURE_FUNCTIONS,
    **RANDOM_FUNCTIONS,
    "as_array": builtin_functions.ArrayConstants(),
    **{f".{name}": method for name, method in TEXT_METHODS.items()},
    **{name: getattr(builtin_functions, name) for name in _GUARD_NAMES},
    **builtin_functions.GUARDED_OPERATORS,
}
_FUNCTION_TEMPLATE = """lambda get_random, result_type, convert: lambda id="", value=0.0: (
    result if (result := EXPRESSION).__class__ is result_type else convert(result)
)"""


def create_namespace() -> dict[str, Any]:
    """Return the globals of a run's expressions, which hold `t` and the shared variables."""
    return {"__builtins__": _SAFE_BUILTINS, "t": 0}


@dataclass(frozen=True)
class Scope:
    """The context in which a block's paths and expressions are resolved."""

    directory: Path = Path()
    variables: Mapping[str, str] = field(default_factory=dict)  # name → key in the namespace
    namespace: dict[str, Any] = field(default_factory=create_namespace)
    get_random: Callable[[], Random] = Random


def compile_expression(
    text: str, scope: Scope, convert: Callable[[Any], Any], result_type: type | None = None
) -> Callable[..., Any]:
    """Return a function of (id, value). `convert` is applied to results that are not of `result_type`."""
    variables = scope.variables
    words = re.findall(r"\w+", text[:MAX_EXPRESSION_LENGTH]) if variables else ()
    try:
        code = _compile_text(text, tuple((name, variables[name]) for name in words if name in variables))
    except InputError:  # retry with all variables, so that the message can suggest the closest one
        code = _compile_text(text, tuple(variables.items()))
    return eval(code, scope.namespace)(scope.get_random, result_type, convert)  # type: ignore[no-any-return]


@lru_cache(maxsize=1 << 17)
def _compile_text(text: str, variables: tuple[tuple[str, str], ...]) -> CodeType:
    if len(text) > MAX_EXPRESSION_LENGTH:
        limit = f"{MAX_EXPRESSION_LENGTH:,} characters at most"
        raise InputError(f"an expression may have {limit}, got {len(text):,}; split it over blocks")
    try:
        tree = ast.parse(text.strip().replace("\n", " "), mode="eval")
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        raise InputError(
            f"{text[:80]!r} is not an expression ({getattr(error, 'msg', 'too deeply nested')}); "
            "write one such as value * 2, with text in quotes",
            column=getattr(error, "offset", None),
        ) from None
    function: Any = ast.parse(_FUNCTION_TEMPLATE, mode="eval")
    assignment = function.body.body.body.test.left.value  # result := EXPRESSION
    assignment.value = ast.fix_missing_locations(_Validator(dict(variables)).visit(tree.body))
    return compile(function, f"{EXPRESSION_FILE_PREFIX}{text.strip()[:80]!a}", "eval")


def _create_call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _is_numeric(node: ast.expr) -> bool:
    """Return whether `node` is certainly a number or an array shaped as `value`, and so needs no guard."""
    match node:
        case ast.Constant(int() | float()) | ast.Name("t" | "value"):
            return True
        case ast.UnaryOp(_, operand):
            return _is_numeric(operand)
    return isinstance(node, ast.BinOp)  # non-numeric ones have been replaced by calls


def _can_broadcast(left: ast.expr, right: ast.expr) -> bool:
    """Return whether comparing `left` with `right` could broadcast two arrays to a larger one."""
    is_safe = any(isinstance(x, ast.Constant) or getattr(x, "id", "") in ("t", "id") for x in (left, right))
    return not (is_safe or (_is_numeric(left) and _is_numeric(right)))


def _cache_constant(node: ast.expr, other_operand: ast.expr) -> ast.expr:
    """Use a cached array for a constant beside an array: NumPy spends a third of `value * 2` on the 2."""
    match node, other_operand:
        case ast.Constant(number), ast.Name("value") if abs(number) < 1e300:  # type: ignore[arg-type]
            source = f"{number!r} if value.__class__ is float else as_array[{number!r}]"
            return ast.parse(source, mode="eval").body
    return node


class _Validator(ast.NodeTransformer):
    """Rejects syntax that is not allowed, and adds guards to operations with unbounded results."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._depth = self._column = 0

    def _create_error(self, message: str) -> InputError:
        return InputError(message, column=self._column + 1)

    def visit(self, node: ast.AST) -> Any:
        self._column = getattr(node, "col_offset", self._column)
        self._depth += 1
        if self._depth > MAX_EXPRESSION_DEPTH:
            raise self._create_error(f"the expression nests over {MAX_EXPRESSION_DEPTH} deep; split it")
        validated = super().visit(node)
        self._depth -= 1
        return validated

    def generic_visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.BitXor):
            raise self._create_error("^ is not allowed; write ** for a power")
        if not isinstance(node, _ALLOWED_NODES):
            raise self._create_error(
                f"{(ast.unparse(node) or type(node).__name__)[:60]!r} is not allowed in an expression; use "
                "arithmetic, comparisons, and, or, not, if-else and the listed functions"
            )
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, int | float | str):
            raise self._create_error(f"{node.value!r} is not allowed in an expression; use a number or text")
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in NAMED_CONSTANTS:
            return ast.Constant(NAMED_CONSTANTS[node.id])
        if node.id in RESERVED_NAMES:
            return node
        if node.id in self._variables:
            return ast.Name(self._variables[node.id], ast.Load())
        message = format_unknown("name", node.id, [*RESERVED_NAMES, *self._variables])
        raise self._create_error(f"{message} (text goes in quotes, shared variables under [variables])")

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if node.keywords:
            raise self._create_error(f"arguments must be positional, got {ast.unparse(node.keywords[0]):.40}")
        match node.func:
            case ast.Name(name) if name in PURE_FUNCTIONS:
                return _create_call(name, *map(self.visit, node.args))
            case ast.Name(name) if name in RANDOM_FUNCTIONS:
                return _create_call(name, _create_call("get_random"), *map(self.visit, node.args))
            case ast.Attribute(text, name) if name in TEXT_METHODS:
                return _create_call(f".{name}", *map(self.visit, [text, *node.args]))
            case ast.Attribute(_, name):
                raise self._create_error(format_unknown("text method", name, TEXT_METHODS))
        function_names = [*PURE_FUNCTIONS, *RANDOM_FUNCTIONS]
        raise self._create_error(format_unknown("function", ast.unparse(node.func), function_names))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        left, right = node.left, node.right
        if isinstance(node.op, ast.Pow) or not (_is_numeric(left) and _is_numeric(right)):
            return _create_call(type(node.op).__name__, left, right)
        return ast.BinOp(_cache_constant(left, right), node.op, _cache_constant(right, left))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        operands = [node.left, *node.comparators]
        if not any(map(_can_broadcast, operands, node.comparators)):
            return node
        operator_names = ast.Tuple([ast.Constant(type(op).__name__) for op in node.ops], ast.Load())
        return _create_call("compare_operands", operator_names, *operands)

    def visit_List(self, node: ast.List | ast.Tuple) -> ast.expr:
        node.elts = [self._add_guard("check_list_item", item) for item in node.elts]
        return node

    visit_Tuple = visit_List

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        node.value = self.visit(node.value)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [self._add_guard("check_index", key) for key in node.slice.elts]
        else:
            node.slice = self._add_guard("check_index", node.slice)
        return node

    def _add_guard(self, guard_name: str, node: ast.expr) -> ast.expr:
        node = self.visit(node)
        return node if isinstance(node, ast.Constant | ast.Slice) else _create_call(guard_name, node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return _create_call("check_result", self.generic_visit(node))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        match node.format_spec:
            case ast.JoinedStr([ast.Constant(str(spec))]) if not _LONG_NUMBER.search(spec):
                pass
            case ast.expr() as invalid_spec:
                text = ast.unparse(invalid_spec)
                raise self._create_error(f"a format must be constant and under 100 wide, got {text:.40}")
        node.value = self.visit(node.value)
        return node
