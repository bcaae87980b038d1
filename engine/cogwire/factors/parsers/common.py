"""What the line-based notations share: terminals, comments, and the conversion of lark's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any, NamedTuple

from cogwire.errors import InputError
from cogwire.factors.core import NUMBER_PATTERN

# The lexer is contextual: of the terminals that the parser accepts next, the highest priority wins.
SHARED_TERMINALS = rf"""
    NUMBER: /{NUMBER_PATTERN}/
    NAME: /-?\w+(?:[-.\/]\w+)*\+?/
    IDENTIFIER: /[^\W\d]\w*/
    _list{{item}}: item ("," item)*
    %ignore /\s+/
"""


class Line(NamedTuple):
    number: int
    text: str

    @contextmanager
    def locate_errors(self, column: int = 0) -> Iterator[None]:
        """Give errors without a line this one and, if they have no column, `column` or the indentation."""
        try:
            yield
        except InputError as error:
            if not error.line:
                error.line = self.number
                error.column = error.column or column or len(self.text) - len(self.text.lstrip()) + 1
            raise


def split_lines(text: str) -> Iterator[Line]:
    """Yield the nonblank lines of `text`, without the comments that `#` starts."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if content := line.partition("#")[0].rstrip():
            yield Line(number, content)


@dataclass
class Grammar:
    """An LALR grammar for one line. `examples` has each start rule, with the text that errors suggest."""

    rules: str
    examples: dict[str, str]

    @cached_property
    def _parser(self) -> Any:
        from lark import Lark  # slow to import, and not needed for BIF or an empty text

        source, callbacks = self.rules + SHARED_TERMINALS, {"NUMBER": _require_finite}
        return Lark(source, parser="lalr", start=list(self.examples), lexer_callbacks=callbacks)

    def parse_line(self, line: Line, start: str) -> Any:
        """Return the parse tree of `line` for the rule `start`. Its tokens are strings with a `column`."""
        from lark import UnexpectedInput

        try:
            return self._parser.parse(line.text, start)
        except UnexpectedInput as error:
            is_at_end = getattr(error, "token", None) == ""
            position = len(line.text) if is_at_end else error.pos_in_stream or 0
            actual = "the end of the line" if is_at_end else repr(line.text[position:].split()[0][:30])
            parser: Any = error.interactive_parser
            expected = " or ".join(sorted(map(self._describe_terminal, parser.accepts())))
            message = f"expected {expected}, got {actual}; write it as in `{self.examples[start]}`"
            raise InputError(message, line=line.number, column=position + 1) from None

    def _describe_terminal(self, name: str) -> str:
        if name == "$END":
            return "the end of the line"
        pattern, words = self._parser.get_terminal(name).pattern, name.strip("_").replace("_", " ").lower()
        return repr(pattern.value) if pattern.type == "str" else f"<{words}>"


def _require_finite(token: Any) -> Any:
    if not isfinite(float(token)):
        raise InputError(f"the number {token[:30]} is too large; use a smaller one", column=token.column)
    return token
