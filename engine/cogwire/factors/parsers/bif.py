"""A reader for the Bayesian Interchange Format. It is hand-written, so that a query does not load lark."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np

from cogwire.errors import InputError, format_unknown
from cogwire.factors.core import NUMBER_PATTERN, Variable
from cogwire.factors.models.bayesian_network import Network, TableBuilder

BIF_KEYWORDS = ("network", "variable", "probability")
_COMMENT_RE = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_QUOTED_RE = r'"[^"\n]*+"'
_PROPERTY_RE = rf'(?i:property)(?=[\s"])(?:{_QUOTED_RE}|[^;])*+;?'
_ENTRY_START_RE = rf"[(}}]|(?i:table|default)\b|{_PROPERTY_RE}"
_BLOCK_BODY_RE = rf"(?:[^{{}}\"/pP]++|{_QUOTED_RE}|{_COMMENT_RE}|{_PROPERTY_RE}|[^{{}}])*+"
_WORD_OR_COMMA_RE = rf'{_COMMENT_RE}|({_QUOTED_RE}|(?:[^\s,"/]|/(?![/*]))++)|(,)'
_SIMPLE_ROWS_RE = r'(?:\([^()";]*+\)[^()";]*+;\s*+)++(?=\})'
_NAME_RE, _STATES_RE, _ROW_RE, _NUMBERS_RE = (  # the text up to a delimiter outside quotes and comments
    rf'(?:[^{delimiters}"/]++|{_QUOTED_RE}|{_COMMENT_RE}|/)*+'
    for delimiters in ("{}();|", "{};", "{});", "{}(;")
)


def is_bif(text: str) -> bool:
    return bool(re.search(rf"^[ \t]*+(?:{'|'.join(BIF_KEYWORDS)})\b[^:|#\n]*(?:[{{(]|$)", text, re.M | re.I))


def parse_bif(text: str) -> Network:
    return _BifReader(text).read_network()


@cache
def _compile_token(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:[\s\x1a]++|{_COMMENT_RE})*+({pattern})")


class _BifReader:
    def __init__(self, text: str) -> None:
        self.text, self.network = text, Network()
        self.position = self.token_start = 0

    def read_network(self) -> Network:
        tables, starts = [], {}
        while not _compile_token(r"\Z").match(self.text, self.position):
            keyword = self._expect_token(r"\w+", "network, variable or probability").lower()
            if keyword not in BIF_KEYWORDS:
                raise self._create_error(format_unknown("keyword", keyword, BIF_KEYWORDS))
            start = self.token_start
            if keyword == "variable":
                with self._locate_errors(start):
                    starts[self._read_variable()] = start
                continue
            if keyword == "probability":  # read later, since it may precede its variables
                tables.append((start, self.position))
            self._skip_block()
        for start, self.position in tables:
            with self._locate_errors(start):
                starts[self._read_probability()] = start
        self.network.check(lambda name: self.text.count("\n", 0, starts[name]) + 1)
        return self.network

    def _read_variable(self) -> str:
        if not (name := " ".join(_split_words(self._accept_token(_NAME_RE)))):
            raise self._create_syntax_error("the variable's name")
        self._expect_token(r"\{", "'{'")
        self._skip_tokens(_PROPERTY_RE)
        self._expect_token(r"(?i:type)\b", "`type discrete`")
        self._expect_token(r"(?i:discrete)\b", "`discrete`, the only type that is supported")
        self._expect_token(r"\[", "'['")
        count = int(self._expect_token(r"\d{1,9}", "the number of states"))
        self._expect_token(r"\]", "']'")
        self._expect_token(r"\{", "'{'")
        states = _split_names(self._accept_token(_STATES_RE), lambda names: len(names) == count)
        self._expect_token(r"\}", "a state or '}'")
        if len(states) != count:
            raise InputError(f"{name!r} declares {count} states and lists {len(states)}; make them agree")
        self.network.add(Variable.symbolic(name, states))
        self._accept_token(";")
        self._skip_tokens(_PROPERTY_RE)
        self._expect_token(r"\}", "'}'")
        return name

    def _read_probability(self) -> str:
        builder = self._read_heading()
        self._expect_token(r"\{", "'{'")
        if self._read_simple_rows(builder):
            return builder.name
        defaults, parent_count = [], len(builder.parents)
        while (entry := self._expect_token(_ENTRY_START_RE, "`(yes) 0.9, 0.1;` or `table`").lower()) != "}":
            with self._locate_errors(start := self.token_start):
                if entry == "(":
                    states = _split_names(self._accept_token(_ROW_RE), lambda s: len(s) == parent_count)
                    self._expect_token(r"\)", "a parent's state or ')'")
                    builder.set_row(states, self._read_numbers())
                elif entry == "table":
                    builder.set_table(self._read_numbers())
                elif entry == "default":
                    defaults.append((start, self._read_numbers()))
        for start, row in defaults:
            with self._locate_errors(start):
                builder.set_row([None] * parent_count, row)
        builder.add_to_network()
        return builder.name

    def _read_simple_rows(self, builder: TableBuilder) -> bool:
        """Fast path: read a table with one row per assignment by columns. Return False for any other table,
        and for an error, which reading by rows can locate."""
        start, parents = self.position, builder.parents
        text = self._accept_token(_SIMPLE_ROWS_RE).replace("(", " ").replace(",", " ")
        words = text.replace(")", " ) ").replace(";", " ; ").split()
        count, height = len(parents), builder.table[..., 0].size
        width = count + builder.variable.size + 2
        if count and words[count::width] == [")"] * height and words[width - 1 :: width] == [";"] * height:
            columns, table = [words[offset::width] for offset in range(width - 1)], builder.table.copy()
            with suppress(KeyError, ValueError):  # a duplicate row leaves a NaN, which `add_table` rejects
                pairs = zip(parents, columns, strict=False)
                index = tuple([parent.state_indices[state] for state in column] for parent, column in pairs)
                table[index] = np.array([list(map(float, column)) for column in columns[count + 1 :]]).T
                self.network.add_table(builder.name, [parent.name for parent in parents], table)
                return True
        self.position = start
        return False

    def _read_heading(self) -> TableBuilder:
        """Read `(a | b, c)`, or `(a b c)` in older files."""
        self._expect_token(r"\(", "'('")
        text = self._accept_token(_NAME_RE)
        if self._accept_token(r"\|"):
            text += f"\n,{self._accept_token(_NAME_RE)}"
        if not (names := _split_names(text, lambda names: all(name in self.network.nodes for name in names))):
            raise self._create_syntax_error("a variable")
        self._expect_token(r"\)", "a parent or ')'")
        return TableBuilder(self.network, names[0], names[1:])

    def _read_numbers(self) -> list[float]:
        try:
            numbers = list(map(float, _split_words(self._accept_token(_NUMBERS_RE))))
        except ValueError:
            self.position = self.token_start
            self._skip_tokens(rf",|{NUMBER_PATTERN}\.?(?![^\s,])")
            raise self._create_syntax_error("a probability or ';'") from None
        self._expect_token(";", "a probability or ';'")
        return numbers

    def _skip_block(self) -> None:
        self._accept_token(_STATES_RE)
        self._expect_token(r"\{", "'{'")
        self._accept_token(_BLOCK_BODY_RE)
        if not self._accept_token(r"\}"):
            self.token_start = self.position
            raise self._create_error("a block is not closed; add the missing }")

    def _accept_token(self, pattern: str) -> str:
        """Consume and return the next token if it matches `pattern`, or else return ""."""
        if not (match := _compile_token(pattern).match(self.text, self.position)):
            return ""
        self.token_start, self.position = match.span(1)
        return match[1]

    def _expect_token(self, pattern: str, description: str) -> str:
        if token := self._accept_token(pattern):
            return token
        raise self._create_syntax_error(description)

    def _skip_tokens(self, pattern: str) -> None:
        while self._accept_token(pattern):
            pass

    def _create_syntax_error(self, expected: str) -> InputError:
        self.token_start = self.position
        actual = repr(token[:30]) if (token := self._accept_token(r"\S+")) else "the end of the file"
        return self._create_error(f"expected {expected}, got {actual}")

    def _create_error(self, message: str) -> InputError:
        column = self.token_start - self.text.rfind("\n", 0, self.token_start)
        return InputError(message, line=self.text.count("\n", 0, self.token_start) + 1, column=column)

    @contextmanager
    def _locate_errors(self, statement_start: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.token_start = statement_start
            raise error if error.line else self._create_error(error.message) from None


def _split_phrases(text: str) -> list[list[str]]:
    """Return the words of each comma-separated part of `text`."""
    if '"' not in text and "/" not in text:
        return [words for part in text.split(",") if (words := part.split())]
    phrases: list[list[str]] = [[]]
    for word, comma in re.findall(_WORD_OR_COMMA_RE, text):
        if comma:
            phrases.append([])
        elif word:
            phrases[-1].append(word.strip('"'))
    return list(filter(None, phrases))


def _split_words(text: str) -> list[str]:
    if '"' not in text and "/" not in text:
        return text.replace(",", " ").split()
    return [word for phrase in _split_phrases(text) for word in phrase]


def _split_names(text: str, is_valid: Callable[[list[str]], bool]) -> list[str]:
    """Some tools omit the commas, and others write names with spaces. `is_valid` selects the reading."""
    names = list(map(" ".join, _split_phrases(text)))
    use_words = not is_valid(names) and (len(names) == 1 or is_valid(_split_words(text)))
    return _split_words(text) if use_words else names
