"""One grammar for the Narsese of OpenNARS and of ONA."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cogwire.errors import InputError
from cogwire.nars.narsese import term_limits, terms
from cogwire.nars.narsese.terms import IMAGES, PLACEHOLDER, Term, compound, statement
from cogwire.nars.narsese.truth import Truth

if TYPE_CHECKING:
    from lark import Lark, Token

T = TypeVar("T")

CYCLES_PATTERN = rf"\d{{1,{terms.MAX_CYCLE_DIGITS}}}"
NUMBER_PATTERN = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
QUOTED_PATTERN = r'"(?:[^"\\]|\\.)*"'
GRAMMAR = rf"""
start: [BUDGET] [DELAY] term [ENDING]            -> build_parts

term: WORD                                      -> build_word
    | QUOTED                                    -> build_quoted
    | VARIABLE                                  -> build_variable
    | INTERVAL                                  -> build_interval
    | OPERATOR                                  -> build_operation
    | "<" term COPULA term ">"                  -> build_statement
    | "(" term COPULA term ")"                  -> build_statement
    | "(" term _chain ")"                       -> build_infix
    | "(" CONNECTOR _more ")"                   -> build_prefix
    | "(" CONNECTOR "," CONNECTOR _more ")"     -> build_connector_image
    | "(" OPERATOR [_more] ")"                  -> build_operation
    | "{{" term [_more] "}}"                    -> build_extensional_set
    | "[" term [_more] "]"                      -> build_intensional_set
_more: ","? term | _more ","? term
_chain: CONNECTOR term | _chain CONNECTOR term

BUDGET.9: /\$[\d.]+(;[\d.]+){{0,2}}\$/
DELAY.9: /dt={CYCLES_PATTERN}(\.\d*)?/
ENDING.8: /([.@]|\?(?!{terms.LETTER_PATTERN})|!(?=[^()"]*?(\/\/|$))).*/s
COPULA.7: /-->|<->|\{{--|--\]|\{{-\]|\|->|=[=\/|\\]>|<[=\/|]>/
VARIABLE.6: /{terms.NAME_PATTERNS[terms.VARIABLE]}/
INTERVAL.6: /{terms.NAME_PATTERNS[terms.INTERVAL]}(?!{terms.LETTER_PATTERN})/
OPERATOR.6: /{terms.NAME_PATTERNS[terms.OPERATOR]}/
WORD.5: /{terms.WORD_PATTERN}/
QUOTED.5: /{QUOTED_PATTERN}/
CONNECTOR.4: /&[&|\/]?|\|\|?|--|[\/\\][12]?|[-~*!#+=]/
%ignore /\s+/
"""
# What follows the punctuation mark.
TAIL_REGEX = re.compile(
    rf"""\s*(?P<tense>:(?:[|/\\]|!-?{CYCLES_PATTERN}):)?\s*
    (?P<truth>%\s*(?P<f>{NUMBER_PATTERN})\s*(?:;\s*(?P<c>{NUMBER_PATTERN})\s*)?%
             |\{{\s*(?P<F>{NUMBER_PATTERN})[\s,]+(?P<C>{NUMBER_PATTERN})\s*\}})?\s*
    (?P<late_tense>:[|/\\]:)?\s*(?://.*)?""",
    re.VERBOSE,
)
BRACKET_REGEX = re.compile(rf"{QUOTED_PATTERN}?|//.*|<[-=/|]>|[-=/|\\]>|\{{-[-\]]|--\]|([(<{{\[])|([)>}}\]])")
TOKEN_DESCRIPTIONS = {
    "WORD": "a term",
    "COPULA": "a copula such as '-->'",
    "CONNECTOR": "a connector such as '*'",
    "MORETHAN": "'>'",
    "RPAR": "')'",
    "RBRACE": "'}'",
    "RSQB": "']'",
    "ENDING": "'.', '?', '!' or '@'",
}


class NarseseError(InputError):
    """Text that is not Narsese. It has the line and column, and says what was expected there."""


def parse_term(text: str) -> Term:
    """Parse one term. Its variables keep their names."""
    return _parse_cached_term(text)


@lru_cache(maxsize=4096)
def _parse_cached_term(text: str) -> Term:
    _check_length(text)
    term = _parse_term(text, term_limits.MAX_NESTING_DEPTH)
    _check_size(text, term)
    return term


@lru_cache(maxsize=4096)
def parse_stored_term(text: str) -> Term:
    """Parse a term in saved state, which may exceed the limits on input."""
    return _parse_term(text, term_limits.MAX_STORED_DEPTH)


def _parse_term(text: str, max_depth: int) -> Term:
    descriptions = TOKEN_DESCRIPTIONS | {"ENDING": "nothing more"}
    budget, delay, term, ending = _parse_parts(text, max_depth, descriptions)
    if extra := budget or delay or ending:
        raise _create_error(text, extra.start_pos, f"expected a term alone, but found {extra[:20]!r}")
    return term


def parse_sentence(text: str, create: Callable[..., T], is_stored: bool = False) -> T:
    """Return `create(term, punctuation, truth, tense)`. Stored text may exceed the limits on input."""
    if not is_stored:
        _check_length(text)
    max_depth = term_limits.MAX_STORED_DEPTH if is_stored else term_limits.MAX_NESTING_DEPTH
    _, delay, term, ending = _parse_parts(text, max_depth, TOKEN_DESCRIPTIONS)
    if ending is None:
        message = f"expected {TOKEN_DESCRIPTIONS['ENDING']} to end the sentence"
        raise _create_error(text, len(text.rstrip()), message)
    start, punctuation = ending.start_pos, ending[0]
    tail = TAIL_REGEX.match(text, start + 1)
    assert tail  # every part of it is optional
    if tail.end() < len(text) or (tail["tense"] and tail["late_tense"]):
        expected = "a tense such as ':|:', a truth value such as '%1.0;0.9%', or the end of the line"
        raise _create_error(text, tail.end(), f"expected {expected}")
    if term.variables & terms.QUERY and punctuation == ".":
        raise _create_error(text, start, "expected '?', since only a question can have a ?variable")
    if delay:
        term = _insert_delay(term, round(float(delay[3:])), text)
    truth = None
    if tail["truth"]:
        if punctuation in "?@":
            raise _create_error(text, tail.start("truth"), "a question has no truth value; remove it")
        truth = Truth(float(tail["f"] or tail["F"]), float(tail["c"] or tail["C"] or Truth().confidence))
    try:
        sentence = create(term, punctuation, truth, tail["tense"] or tail["late_tense"] or "")
    except ValueError as error:
        raise _create_error(text, tail.start("truth"), str(error)) from None
    if not is_stored:
        _check_size(text, terms.normalize_term(term))
    return sentence


def parse_lines(
    lines: str | Iterable[str], parse_line: Callable[[str], T | None], file: Path | None
) -> Iterator[tuple[int, T]]:
    """Yield each line number with the result of `parse_line`, unless that is None. Errors get a location."""
    for number, line in enumerate(re.split(r"\r\n?|\n", lines) if isinstance(lines, str) else lines, 1):
        try:
            item = parse_line(line)
        except InputError as error:
            raise type(error)(error.message, file=file, line=number, column=error.column) from None
        if item is not None:
            yield number, item


def _check_length(text: str) -> None:
    if len(text) > term_limits.MAX_SENTENCE_LENGTH:
        raise _create_error(text, term_limits.MAX_SENTENCE_LENGTH, term_limits.LENGTH_ERROR)


def _check_size(text: str, term: Term) -> None:
    if message := term_limits.find_limit_violation(term):
        raise _create_error(text, 0, message)


def _insert_delay(term: Term, cycles: int, text: str) -> Term:
    if term.op != "=/>":
        raise _create_error(text, text.index("dt="), "expected a '=/>' statement after 'dt='")
    condition = compound("&/", [term.args[0], terms.create_interval(cycles)])
    return statement(condition, "=/>", term.args[1]) if cycles else term


def _create_error(text: str, offset: int, message: str) -> NarseseError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return NarseseError(message, line=line, column=column)


def _parse_parts(text: str, max_depth: int, descriptions: dict[str, str]) -> tuple[Any, Any, Term, Any]:
    """Return the budget token, delay token, term and ending token. An absent token is None."""
    from lark import UnexpectedInput

    depth = 0
    for bracket in BRACKET_REGEX.finditer(text) if len(text) > 2 * max_depth else ():
        depth += bool(bracket[1]) - bool(bracket[2])
        if depth > max_depth:
            raise _create_error(text, bracket.start(), term_limits.DEPTH_ERROR)
    try:
        parts: Any = _load_parser().parse(text)
    except UnexpectedInput:
        raise _diagnose_syntax(text, descriptions) from None
    if "_" in text and _has_stray_placeholder(parts[2]):
        raise _create_error(text, text.index("_"), "'_' belongs in an image, such as (/,likes,_,tea)")
    return tuple(parts)


def _has_stray_placeholder(term: Term) -> bool:
    if term.op in IMAGES:
        return any(arg is not PLACEHOLDER and _has_stray_placeholder(arg) for arg in term.args)
    return term is PLACEHOLDER or any(map(_has_stray_placeholder, term.args))


def _diagnose_syntax(text: str, descriptions: dict[str, str]) -> NarseseError:
    """Parse `text` again, token by token, to find exactly which tokens are valid where parsing stopped."""
    from lark import UnexpectedCharacters

    parser = _load_parser().parse_interactive(text)
    offset, actual = len(text.rstrip()), "the end of the line"
    try:
        for token in _load_parser().lex(text):
            if not _can_shift(parser, token.type):
                offset, actual = token.start_pos or 0, repr(token[: 1 if token.type == "ENDING" else 20])
                break
            parser.feed_token(token)
    except UnexpectedCharacters as error:
        offset, actual = error.pos_in_stream or 0, repr(error.char)
    expected = " or ".join(words for kind, words in descriptions.items() if _can_shift(parser, kind))
    return _create_error(text, offset, f"expected {expected}, but found {actual}")


def _can_shift(parser: Any, token_type: str) -> bool:
    """Return whether `parser` would shift a token of `token_type`, after any reductions."""
    states, stack = parser.parser_state.parse_conf.states, list(parser.parser_state.state_stack)
    while token_type in states[stack[-1]]:
        _, rule = states[stack[-1]][token_type]
        if not hasattr(rule, "expansion"):
            return True
        del stack[len(stack) - len(rule.expansion) :]
        stack.append(states[stack[-1]][rule.origin.name][1])
    return False


@cache
def _load_parser() -> "Lark":
    from lark import Lark

    builder: Any = _TermBuilder()
    return Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=builder)


def _create_token_error(token: "Token", message: str) -> NarseseError:
    return NarseseError(message, line=token.line, column=token.column)


class _TermBuilder:
    """Builds a term as each grammar rule is reduced."""

    def build_parts(self, parts: list[Any]) -> list[Any]:
        return parts

    def build_word(self, parts: list["Token"]) -> Term:
        return PLACEHOLDER if parts[0].value == "_" else terms.atom(parts[0].value)

    def build_quoted(self, parts: list["Token"]) -> Term:
        try:
            return terms.atom(json.loads(parts[0].value, strict=False))
        except ValueError:
            raise _create_token_error(parts[0], 'expected \\" or \\\\ after a backslash in quotes') from None

    def build_variable(self, parts: list["Token"]) -> Term:
        return terms.create_variable(parts[0].value)

    def build_interval(self, parts: list["Token"]) -> Term:
        return terms.create_interval(int(parts[0]))

    def build_operation(self, parts: list[Any]) -> Term:
        return terms.operation(parts[0].value, *filter(None, parts[1:]))

    def build_extensional_set(self, parts: list[Term | None]) -> Term:
        return compound("{", filter(None, parts))

    def build_intensional_set(self, parts: list[Term | None]) -> Term:
        return compound("[", filter(None, parts))

    def build_statement(self, parts: list[Any]) -> Term:
        subject, copula, predicate = parts[0], parts[1].value, parts[2]
        if copula[0] == "{":
            subject = compound("{", [subject])
        if copula[-1] == "]":
            predicate = compound("[", [predicate])
        return statement(subject, copula if copula in terms.COPULAS else "-->", predicate)

    def build_infix(self, parts: list[Any]) -> Term:
        for token in parts[3::2]:
            if token != parts[1]:
                message = f"expected '{parts[1]}' or ')', but found '{token}'; bracket each connector's terms"
                raise _create_token_error(token, message)
        return self.build_prefix([parts[1], *parts[::2]])

    def build_connector_image(self, parts: list[Any]) -> Term:
        if parts[0] not in IMAGES:
            raise _create_token_error(parts[1], f"expected a term, but found '{parts[1]}'")
        return self.build_prefix([parts[0], terms.atom(parts[1].value), *parts[2:]])

    def build_prefix(self, parts: list[Any]) -> Term:
        token, *args = parts
        op = "--" if token == "!" else token.value
        arity = 2 if op[-1].isdigit() else terms.ARITIES.get(op)
        if arity and len(args) != arity:
            expected = "one term" if arity == 1 else "two terms"
            raise _create_token_error(token, f"expected {expected} with '{token}', but found {len(args)}")
        if op[-1].isdigit():
            args.insert(int(op[-1]), PLACEHOLDER)
            op = op[0]
        if op in IMAGES and (args.count(PLACEHOLDER) != 1 or args[0] is PLACEHOLDER):
            message = f"expected a relation and then exactly one '_', as in ({op},likes,_,tea)"
            raise _create_token_error(token, message)
        return compound(op, args)
