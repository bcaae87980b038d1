"""Parameter declarations. The inspector, validation, `--set` and the reference all derive from these."""

import math
import tomllib
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, Self, TypedDict, TypeVar, Unpack, cast, overload

from cogwire.errors import InputError, format_unknown
from cogwire.runtime.expressions.builtin_functions import to_text
from cogwire.runtime.expressions.compiler import RESERVED_NAMES, Scope, compile_expression
from cogwire.runtime.interface.events import as_level

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

MAX_TIME_MS = 10**15  # JSON readers represent integers up to this exactly


class Declaration(Generic[T]):
    """A declaration in a block's class body. On a block instance, the attribute holds a `T`."""

    name = "the value"  # for messages, until a class body names it
    attribute: str

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute
        self.name = attribute.removesuffix("_")  # so that `in_` declares "in"

    @overload
    def __get__(self, block: None, owner: type) -> Self: ...
    @overload
    def __get__(self, block: object, owner: type) -> T: ...
    def __get__(self, block: object, owner: type) -> Any:
        if block is None:
            return self
        raise AttributeError(f"{self.attribute} exists only while the block is in a run")


class Formula(Protocol[T_co]):
    """A parameter value that is evaluated on each use, with or without an event."""

    def __call__(self, id: str = "", value: Any = 0.0, /) -> T_co: ...


class Options(TypedDict, total=False):
    restart: bool
    advanced: bool
    check: Callable[[Any], object]
    excludes: str | tuple[str, ...]


class Parameter(Declaration[T]):
    """A setting is the value in the file. `read` validates it and returns the value that the block uses.

    `restart`: changing it during a run restarts the block. `advanced`: the inspector collapses it.
    `check`: an additional validation of the value, such as parsing it, which raises `InputError`.
    `excludes`: the parameters that must not be set together with this one. Declare it on one of each pair.
    """

    def __init__(self, default: Any, help: str, **options: Unpack[Options]) -> None:
        self.default = default
        self.help = help
        self.restart = options.get("restart", False)
        self.advanced = options.get("advanced", False)
        self.check = options.get("check")
        excludes = options.get("excludes", ())
        self.excludes = (excludes,) if isinstance(excludes, str) else excludes

    def get_excluded_names(self, setting: Any) -> tuple[str, ...]:
        """Return the parameters that `setting` conflicts with. An empty setting conflicts with none."""
        return self.excludes if (setting.strip() if isinstance(setting, str) else setting) else ()

    @property
    def expects(self) -> str:
        """A description of the valid settings."""
        raise NotImplementedError

    def read_setting(self, setting: Any, scope: Scope) -> T:
        raise NotImplementedError

    def parse(self, text: str) -> Any:
        """Convert typed `text` to a setting. Unparsable text is returned unchanged, for `read` to reject."""
        try:
            return tomllib.loads(f"setting = {text}")["setting"]
        except (ValueError, RecursionError):
            return text

    def _create_error(self, setting: Any) -> InputError:
        return InputError(f"{self.name} must be {self.expects}, got {setting!r:.80}")


def pair_excludes(parameters: Mapping[str, Parameter[Any]]) -> dict[str, Parameter[Any]]:
    """Return a block's parameters with each `excludes` present on both parameters of its pair."""
    paired = dict(parameters)
    for name, parameter in parameters.items():
        for excluded_name in parameter.excludes:
            if excluded_name not in parameters:
                reason = format_unknown("parameter", excluded_name, parameters)
                raise TypeError(f"{name} excludes an {reason}")
            if name not in paired[excluded_name].excludes:
                paired[excluded_name] = copy(paired[excluded_name])  # a base class may share it
                paired[excluded_name].excludes += (name,)
    return paired


class Flag(Parameter[bool]):
    expects = "true or false"

    def read_setting(self, setting: Any, scope: Scope) -> bool:
        if not isinstance(setting, bool):
            raise self._create_error(setting)
        return setting

    def parse(self, text: str) -> Any:
        return super().parse(text.lower())


class _Ranged(Parameter[T]):
    noun = "a number"

    def __init__(
        self,
        default: Any,
        help: str,
        low: float = -math.inf,
        high: float = math.inf,
        unit: str = "",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(default, help, **options)
        self.low, self.high, self.unit = low, high, unit

    @property
    def expects(self) -> str:
        noun = f"{self.noun} in {self.unit}" if self.unit else self.noun
        if self.high < MAX_TIME_MS:
            return f"{noun} from {self.low:,.15g} to {self.high:,.15g}"
        return f"{noun}, {self.low:,.15g} or more" if self.low > -math.inf else noun

    def _is_in_range(self, number: Any) -> bool:
        is_number = isinstance(number, float) or (type(number) is int and abs(number) < 1 << 64)
        return is_number and self.low <= number <= self.high

    def parse(self, text: str) -> Any:
        try:
            return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
        except ValueError:
            return text


class Number(_Ranged[float]):
    def read_setting(self, setting: Any, scope: Scope) -> float:
        if not self._is_in_range(setting):
            raise self._create_error(setting)
        return float(setting)


class Integer(_Ranged[int]):
    noun = "an integer"

    def read_setting(self, setting: Any, scope: Scope) -> int:
        if not self._is_in_range(setting) or not float(setting).is_integer():
            raise self._create_error(setting)
        return int(setting)


class Milliseconds(Integer):
    """A duration in virtual time."""

    def __init__(self, default: int, help: str, low: int = 0, **options: Unpack[Options]) -> None:
        super().__init__(default, help, low, MAX_TIME_MS, "ms", **options)


class Count(Number):
    """A repeat count, where `inf` means unlimited."""

    expects = "an integer, 0 or more, or inf for no limit"

    def read_setting(self, setting: Any, scope: Scope) -> float:
        if not self._is_in_range(setting) or setting < 0 or setting % 1 > 0:
            raise self._create_error(setting)
        return float(setting)


class Numbers(_Ranged[tuple[float, ...]]):
    """A list of numbers. It must have the length of the default, unless that is empty."""

    @property
    def expects(self) -> str:
        return f"a list of {len(self.default) or 'any length'}, each item {super().expects}"

    def read_setting(self, setting: Any, scope: Scope) -> tuple[float, ...]:
        is_list = isinstance(setting, list | tuple) and all(map(self._is_in_range, setting))
        if not is_list or (self.default and len(setting) != len(self.default)):
            raise self._create_error(setting)
        return tuple(map(float, setting))

    def parse(self, text: str) -> Any:
        return [_Ranged.parse(self, item) for item in text.strip("[] ").replace(",", " ").split()]


class _Textual(Parameter[T]):
    expects = "text, in quotes"

    def read_setting(self, setting: Any, scope: Scope) -> T:
        return cast(T, self._check_text(setting))

    def _check_text(self, setting: Any) -> str:
        if not isinstance(setting, str):
            raise self._create_error(setting)
        return setting

    def parse(self, text: str) -> Any:
        return text


class Text(_Textual[str]):
    """Text. `syntax` names its notation, such as "narsese", and selects a multi-line editor."""

    def __init__(self, default: str, help: str, syntax: str = "", **options: Unpack[Options]) -> None:
        super().__init__(default, help, **options)
        self.syntax = syntax


class Texts(Parameter[tuple[str, ...]]):
    """A list of strings. In typed text, line breaks or else `separator` separate the items."""

    expects = 'a list of texts, such as ["a", "b"]'

    def __init__(
        self, default: Sequence[str], help: str, separator: str = ",", **options: Unpack[Options]
    ) -> None:
        super().__init__(list(default), help, **options)
        self.separator = separator

    def read_setting(self, setting: Any, scope: Scope) -> tuple[str, ...]:
        items = self.parse(setting) if isinstance(setting, str) else setting
        if not isinstance(items, list | tuple) or any(type(item) not in (str, int) for item in items):
            raise self._create_error(setting)
        return tuple(map(str, items))

    def parse(self, text: str) -> Any:
        if isinstance(items := super().parse(text), list):
            return items
        return [item.strip() for item in text.split("\n" if "\n" in text else self.separator) if item.strip()]


class Choice(_Textual[str]):
    """One of `choices`; the first is the default."""

    def __init__(self, choices: Sequence[str], help: str, **options: Unpack[Options]) -> None:
        super().__init__(choices[0], help, **options)
        self.choices = tuple(choices)
        self.expects = f"one of {', '.join(choices)}"

    def read_setting(self, setting: Any, scope: Scope) -> str:
        if self._check_text(setting) not in self.choices:
            raise InputError(f"{self.name} has an {format_unknown('choice', setting, self.choices)}")
        return str(setting)


class File(_Textual[Path | None]):
    """A path relative to the circuit's file, or None. The declaration requests any consent it needs."""

    expects = "a path"

    def __init__(
        self,
        help: str,
        access: Literal["read", "write", "folder"] = "read",
        patterns: str = "*",
        **options: Unpack[Options],
    ) -> None:
        options.setdefault("restart", True)
        super().__init__("", help, **options)
        self.access, self.patterns = access, patterns

    def read_setting(self, setting: Any, scope: Scope) -> Path | None:
        if not (text := self._check_text(setting)):
            return None
        try:
            return (scope.directory / Path(text.replace("\\", "/")).expanduser()).resolve()
        except (OSError, RuntimeError, ValueError):
            raise self._create_error(setting) from None


class Space(_Textual[str]):
    """The name of a store that blocks share, such as a pattern space.

    If empty, it is the block's own name or, for a block that only `borrows`, the nearest space upstream.
    """

    expects = "a name"

    def __init__(self, help: str, borrows: bool = False) -> None:
        super().__init__("", help, restart=True)
        self.borrows = borrows


class Variable(_Textual[str]):
    """The name of a shared variable that the block writes, or empty. Naming one here declares it."""

    expects = f"a name of letters, digits and _, other than {', '.join(RESERVED_NAMES)}"

    def read_setting(self, setting: Any, scope: Scope) -> str:
        if self._check_text(setting) and setting not in scope.variables:
            raise self._create_error(setting)
        return scope.variables.get(setting, "")


class Expression(_Textual[Formula[Any]]):
    """An expression of `t`, `id`, `value` and the shared variables."""

    expects = "an expression of t, id, value and shared variables"

    def __init__(
        self,
        default: str,
        help: str,
        gives: Literal["level", "text", "flag", "any"] = "level",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(default, help, **options)
        self.gives = gives

    def read_setting(self, setting: Any, scope: Scope) -> Formula[Any]:
        converters: dict[str, tuple[Callable[[Any], Any], type]] = {
            "level": (as_level, float),
            "text": (to_text, str),
            "flag": (bool, bool),
            "any": (lambda result: result if isinstance(result, str) else as_level(result), float),
        }
        text = str(setting) if isinstance(setting, int | float) else self._check_text(setting)
        return compile_expression(text, scope, *converters[self.gives])


class Dynamic(Parameter[Formula[T]]):
    """A number that may also be an expression. The block calls it on each use."""

    def __init__(self, fixed: _Ranged[T]) -> None:
        super().__init__(fixed.default, fixed.help, restart=fixed.restart, advanced=fixed.advanced)
        self.excludes = fixed.excludes
        self.fixed = fixed

    def __set_name__(self, owner: type, attribute: str) -> None:
        super().__set_name__(owner, attribute)
        self.fixed.name = self.name

    @property
    def expects(self) -> str:
        return f"{self.fixed.expects}, or an expression"

    def read_setting(self, setting: Any, scope: Scope) -> Formula[T]:
        if isinstance(setting, str):
            setting = self.parse(setting)
        if not isinstance(setting, str):
            constant = self.fixed.read_setting(setting, scope)
            return lambda id="", value=0.0: constant

        def convert_result(result: Any) -> T:
            try:
                number = round(float(result)) if isinstance(self.fixed, Integer) else float(result)
                return self.fixed.read_setting(number, scope)
            except (TypeError, ValueError, OverflowError):
                raise self.fixed._create_error(result) from None

        return compile_expression(setting, scope, convert_result)

    def parse(self, text: str) -> Any:
        return self.fixed.parse(text)
