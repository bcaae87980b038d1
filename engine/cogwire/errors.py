"""The error that every reader of user input raises, and helpers for its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

MAX_LISTED_NAMES = 12  # keeps a message to about one line
_CONTROL_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


class InputError(ValueError):
    """Invalid input. `message` states the error and its fix; `file`, `line` and `column` locate it."""

    def __init__(
        self, message: str, *, file: Path | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.file, self.line, self.column = message, file, line, column

    def __str__(self) -> str:
        parts = self.file, self.line and f"line {self.line}", self.column and f"column {self.column}"
        location = ", ".join(str(part) for part in parts if part)
        return f"{location}: {self.message}" if location else self.message


@contextmanager
def attach_location(file: Path | None = None, line: int | None = None) -> Iterator[None]:
    """Set `file` and `line` on an `InputError` that is raised in the `with` block without them."""
    try:
        yield
    except InputError as error:
        error.file, error.line = error.file or file, error.line or line
        raise


def escape_controls(text: str) -> str:
    """Escape control characters, so that text from a file cannot send commands to the terminal."""
    return text if text.isprintable() else text.translate(_CONTROL_ESCAPES)


def format_unknown(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Return the error message for an unknown `name`, with the closest of `valid_names` or a list of them."""
    names = {option.lower(): option for option in valid_names}
    message = f"unknown {kind} {name[:80]!r}"
    if matches := get_close_matches(name[:80].lower(), names, n=1):
        return f"{message}; did you mean {names[matches[0]][:200]!r}?"
    if not names:
        return f"{message}; there are none"
    listed = ", ".join(option[:80] for option in islice(names.values(), MAX_LISTED_NAMES))
    return f"{message}; choose from {listed}{', …' if len(names) > MAX_LISTED_NAMES else ''}"
