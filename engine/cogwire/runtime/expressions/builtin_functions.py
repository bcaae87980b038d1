"""The functions that an expression may call, and the guards that bound the size of its results."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from random import Random
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime.expressions.arrays import MAX_ARRAY_SIZE, check_broadcast, is_array

MAX_RESULT_LENGTH = 10_000  # characters of a string, or items of a list


def _load_numpy(attribute: str) -> Any:
    import numpy as np

    return getattr(np, attribute)


class ArrayConstants(dict[float, Any]):
    """Maps a number to its 0-dimensional array, which is created on the first lookup."""

    def __missing__(self, number: float) -> Any:
        return self.setdefault(number, _load_numpy("array")(float(number)))


def _create_elementwise(name: str) -> Callable[[Any], Any]:
    scalar_function = getattr(math, name)
    return lambda x: _load_numpy(name)(x) if is_array(x) else scalar_function(x)


def _find_extreme(builtin: Callable[..., Any], ufunc_name: str, *operands: Any) -> Any:
    if not any(hasattr(operand, "shape") for operand in operands):
        return builtin(*operands)
    if len(operands) == 1:
        return _load_numpy(builtin.__name__)(operands[0])
    return reduce(_load_numpy(ufunc_name), check_broadcast(*operands))


_find_min, _find_max = partial(_find_extreme, min, "minimum"), partial(_find_extreme, max, "maximum")


def _round_value(x: Any, digits: int = 0) -> Any:
    if is_array(x):
        return _load_numpy("round")(x, digits)
    return round(float(x), digits) if digits else round(x)


def _check_length(length: int) -> None:
    if length > MAX_RESULT_LENGTH:
        raise InputError(f"a result may have {MAX_RESULT_LENGTH:,} items at most, got {length:,}; shorten it")


def check_result(result: Any) -> Any:
    if isinstance(result, (str, list, tuple)):
        _check_length(len(result))
    return result


def check_list_item(item: Any) -> Any:
    """Reject an array in a list literal, since nested lists of arrays multiply in size."""
    if getattr(item, "ndim", 0):
        raise InputError("a list cannot hold an array; combine arrays with arithmetic, min or max")
    return item


def check_index(key: Any) -> Any:
    """Reject a list or an array of indices, which could repeat rows without bound. A mask cannot."""
    if is_array(key) and not (getattr(key, "dtype", None) == "bool" or isinstance(key, str)):
        raise InputError(f"an index must be an integer, a slice or a Boolean mask, got {key!r:.40}")
    return int(key) if isinstance(key, float) and key.is_integer() else key  # variables are floats


def to_text(x: Any) -> str:
    return x if isinstance(x, str) else str(check_result(str(x)))


def _replace_text(text: str, old: str, new: str) -> str:
    _check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _compute_product(a: Any, b: Any) -> Any:
    for sequence, factor in ((a, b), (b, a)):
        if isinstance(sequence, str) and hasattr(factor, "__index__"):
            _check_length(len(sequence) * operator.index(factor))
        elif isinstance(sequence, list | tuple) and not getattr(factor, "ndim", 0):
            raise InputError(f"a list cannot be multiplied by {factor!r:.40}; multiply its items")
    return a * b


def _compute_remainder(a: Any, b: Any) -> Any:
    if isinstance(a, str):
        raise InputError(f"% cannot format the text {a[:40]!r}; use an f-string such as f'{{id}}_x'")
    return a % b


def _compute_power(a: Any, b: Any) -> Any:
    """Use floating point, since an integer power can exhaust the memory."""
    return _load_numpy("float_power")(a, b) if is_array(a) or is_array(b) else math.pow(a, b)


def _add_guards(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply_operation(a: Any, b: Any) -> Any:
        if a.__class__ is float is b.__class__:
            return operation(a, b)
        return check_result(operation(*check_broadcast(a, b)))

    return apply_operation


_UNGUARDED_OPERATORS = {  # by the name of the `ast` class
    **{name: getattr(operator, name.lower()) for name in ("Add", "Sub", "FloorDiv", "Eq", "Lt", "Gt")},
    "Mult": _compute_product,
    "Div": operator.truediv,
    "Mod": _compute_remainder,
    "Pow": _compute_power,
    "NotEq": operator.ne,
    "LtE": operator.le,
    "GtE": operator.ge,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": lambda a, b: a in b,
    "NotIn": lambda a, b: a not in b,
}
GUARDED_OPERATORS = {name: _add_guards(operation) for name, operation in _UNGUARDED_OPERATORS.items()}


def compare_operands(operator_names: tuple[str, ...], *operands: Any) -> Any:
    """Evaluate a chain of comparisons, such as a < b <= c."""
    results = (
        GUARDED_OPERATORS[name](*pair) for name, pair in zip(operator_names, pairwise(operands), strict=True)
    )
    return all(results) if operator_names[1:] else next(results)


_ELEMENTWISE_NAMES = ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil")
PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _create_elementwise(name) for name in _ELEMENTWISE_NAMES},
    "abs": abs,
    "min": _find_min,
    "max": _find_max,
    "clamp": lambda x, low=0.0, high=1.0: _find_min(_find_max(x, low), high),
    "round": _round_value,
    "sum": lambda items: _load_numpy("sum")(items),
    "mean": lambda items: _load_numpy("mean")(items),
    "len": len,
    "int": int,
    "float": float,
    "str": to_text,
}

TEXT_METHODS: dict[str, Callable[..., Any]] = {
    **{name: getattr(str, name) for name in ("startswith", "endswith", "removeprefix", "removesuffix")},
    **{name: getattr(str, name) for name in ("lower", "upper", "strip", "split", "isdigit")},
    "replace": _replace_text,
}


def _generate_noise(random: Random, *shape: int) -> Any:
    if not shape or min(shape) < 1 or math.prod(map(int, shape)) > MAX_ARRAY_SIZE:
        expected = f"sizes of 1 to {MAX_ARRAY_SIZE:,} values in total, as in noise(28, 28)"
        raise InputError(f"noise takes {expected}, got {shape!r:.40}")
    return _load_numpy("random").default_rng(random.getrandbits(64)).random(shape)


# The compiler passes the block's random stream as the first argument.
RANDOM_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "random": Random.random,
    "uniform": lambda random, low, high: random.uniform(*check_broadcast(low, high)),
    "normal": lambda random, mean=0.0, spread=1.0: random.normalvariate(*check_broadcast(mean, spread)),
    "exponential": lambda random, mean: random.expovariate(1 / mean),
    "choice": Random.choice,
    "noise": _generate_noise,
}
