import ast
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.runtime import (
    Block,
    Input,
    Level,
    LocalPackage,
    MessageOutput,
    Milliseconds,
    Need,
    Scope,
    SignalOutput,
    State,
    Text,
    as_level,
    is_array,
    list_imports,
)
from cogwire_blocks.processing._output_link_check import require_link

_CODE_FILENAME = "<python block>"
_ARGUMENT_NAMES = ("frame", "levels", "messages", "t", "state", "random")
MAX_STATE_DEPTH = 100  # also stops a container that contains itself
DEFAULT_CODE = "def run(frame):\n    return {id: level for id, level in frame.items()}\n"


class _LevelInput(Input):
    levels = True


def _parse_arguments(code: str) -> list[str]:
    """Return the arguments that the code's `run` declares. The code is parsed, not executed."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        reason = f"code is not valid Python ({getattr(error, 'msg', 'too deeply nested')}); fix the syntax"
        raise InputError(reason, line=getattr(error, "lineno", None)) from None
    for node in reversed(tree.body):
        if isinstance(node, ast.FunctionDef) and node.name == "run":
            names = [argument.arg for argument in node.args.args]
            for name in names[: len(names) - len(node.args.defaults)]:
                if name not in _ARGUMENT_NAMES:
                    raise InputError(format_unknown("argument", name, _ARGUMENT_NAMES), line=node.lineno)
            return [name for name in names if name in _ARGUMENT_NAMES]
    raise InputError("code has no function named run; define one with def run(frame):")


class Python(Block):
    """Calls your Python function on the input of each time step. The circuit needs consent for it.

    Define `run`, with any of these arguments: `frame` (this time step's events, id → level), `levels` (all
    levels that are on), `messages`, `t` (ms), `state` (a persistent dict) and `random` (the block's seeded
    generator). Return a dict of levels to send, a list of messages, or None. `print` sends a notice.

    Keep persistent data in `state`, as JSON-serializable values and arrays: snapshots and rewinding do not
    capture globals.
    """

    icon = "language-python"

    in_ = _LevelInput("Signals or messages.")
    out = SignalOutput("The levels that the function returns.")
    messages = MessageOutput("The messages that it returns.")

    code = Text(DEFAULT_CODE, "The code, which defines run.", syntax="python", check=_parse_arguments)
    interval = Milliseconds(0, "Also run this often without input; 0 means never.")
    duration = Milliseconds(0, "How long a level stays on; 0 means until it is changed.", advanced=True)

    state = State(dict[str, Any]())

    _loaded_code = ""

    def set_parameters(self, settings: Mapping[str, Any], scope: Scope) -> None:
        super().set_parameters(settings, scope)
        self._directory = scope.directory

    def needs(self) -> Iterable[Need]:
        return [Need("python", self.code)]

    def configure(self) -> None:
        if self.code != self._loaded_code:
            self._argument_names = _parse_arguments(self.code)
            names: dict[str, Any] = {"__name__": "block", "print": self._print_notice}
            package = LocalPackage(self._directory)
            if package.find_files(list_imports(self.code)):
                package.unload_modules()  # its modules may have been edited since the previous run
            names["__builtins__"] = package.create_builtins()
            self._call_user_code(partial(exec, compile(self.code, _CODE_FILENAME, "exec"), names))
            self._function, self._loaded_code = names["run"], self.code
        if self.interval and not self.is_timer_set:
            self.wake_after(0)

    def _print_notice(self, *items: object, sep: str = " ", **_: object) -> None:
        self.notify(sep.join(map(str, items)))

    def _call_user_code(self, function: Callable[[], Any]) -> Any:
        try:
            return function()
        except (Exception, SystemExit) as error:
            stack = traceback.extract_tb(error.__traceback__)
            lines = [entry.lineno for entry in stack if entry.filename == _CODE_FILENAME]
            raise InputError(f"{type(error).__name__}: {error}", line=lines[-1] if lines else None) from error

    def _get_argument(self, name: str) -> Any:
        """Return an argument of `run`. Inputs are copied, so it cannot change what other blocks receive."""
        if name in ("frame", "levels", "messages"):
            return (list if name == "messages" else dict)(getattr(self.in_, name))
        return self.now if name == "t" else self.random if name == "random" else self.state

    def run(self) -> None:
        if self.woken and self.interval:
            self.wake_after(self.interval)
        arguments = {name: self._get_argument(name) for name in self._argument_names}
        result = self._call_user_code(partial(self._function, **arguments))
        if isinstance(result, Mapping):
            if result:
                require_link(self, "out")
            self.out.pulse({str(id): _convert_level(id, result[id]) for id in result}, self.duration)
        elif isinstance(result, list | tuple) and all(hasattr(item, "to_plain") for item in result):
            if result:
                require_link(self, "messages")
            self.messages.send(list(result))
        elif result is not None:
            hint = "return a dict such as {'x': 1.0}, a list such as [cogwire.nars.parse('a.')], or None"
            raise InputError(f"run returned {result!r:.40}; {hint}")

    def export_state(self) -> Any:
        _check_serializable(self.state, 0)
        return super().export_state()


def _convert_level(id: object, level: Any) -> Level:
    try:
        return as_level(level.astype(float) if is_array(level) and hasattr(level, "astype") else level)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"run gave {id} the level {repr(level)[:40]}; give a number or an array") from None


def _check_serializable(item: Any, depth: int) -> None:
    """Reject what a snapshot would not restore, such as a set or a key that is not a string."""
    is_scalar = isinstance(item, str | int | float | None)
    is_mapping = type(item) is dict and all(isinstance(key, str) for key in item)
    if (is_mapping or isinstance(item, list | tuple)) and depth < MAX_STATE_DEPTH:
        for inner in item.values() if is_mapping else item:
            _check_serializable(inner, depth + 1)
    elif not (is_scalar or hasattr(item, "dtype") or hasattr(item, "to_plain")):
        hint = "use numbers, strings, lists, arrays and dicts with string keys"
        raise InputError(f"a snapshot cannot store {item!r:.40} in state; {hint}")
