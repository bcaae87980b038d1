"""The error that a run raises when a block fails."""

from pathlib import Path
from traceback import walk_tb
from typing import Any

from cogwire.errors import InputError
from cogwire.runtime.expressions.compiler import EXPRESSION_FILE_PREFIX
from cogwire.runtime.interface.events import describe
from cogwire.runtime.interface.local_modules import LOCAL_MODULE_PREFIX


class BlockFailure(Exception):
    """A block raised the exception in `__cause__`. The run is between time steps, and can continue."""

    def __init__(self, block: str, time: int, error: Exception) -> None:
        self.block, self.time = block, time
        self.reason = describe_error(error)
        self.is_file_error = isinstance(error, InputError) and error.file is not None
        self.__cause__ = error
        super().__init__(f"block {block!r} failed at {time} ms: {self.reason}")


def describe_error(error: Exception) -> str:
    """Return a message that names the expression, or the line of a local module, that raised `error`."""
    location = ""
    for frame, line in walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if file.startswith(EXPRESSION_FILE_PREFIX):
            return _describe_expression(error, file.removeprefix(EXPRESSION_FILE_PREFIX), frame.f_locals)
        if frame.f_globals.get("__name__", "").startswith(LOCAL_MODULE_PREFIX):
            location = f"{Path(file).name}, line {line}: "
    return str(error) if isinstance(error, InputError) else f"{location}{type(error).__name__}: {error}"


def _describe_expression(error: Exception, text: str, names: dict[str, Any]) -> str:
    event = f" for {names['id'][:80]!r} = {describe(names['value'])}" if names["id"] else ""
    if isinstance(error, InputError):
        return f"{text} failed{event}: {error}"
    reason = f"there is no field {error}" if isinstance(error, KeyError) else str(error)[:200]
    return f"{text} failed{event} ({reason or 'out of memory'}); fix it, or guard it with if and else"
