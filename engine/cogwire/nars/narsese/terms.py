"""Terms: interned and canonical, so that equal terms are one object."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from cogwire.nars.narsese.intern_table import InternTable

IMPLICATIONS = frozenset({"==>", "=/>", "=|>", "=\\>"})
EQUIVALENCES = frozenset({"<=>", "</>", "<|>"})
CONDITIONALS = IMPLICATIONS | EQUIVALENCES
COPULAS = CONDITIONALS | {"-->", "<->", "|->"}
CONJUNCTIONS = frozenset({"&&", "&|", "&/"})
IMAGES = frozenset({"/", "\\"})
SETS = {"{": "}", "[": "]"}
ASSOCIATIVE = CONJUNCTIONS | {"&", "|", "||"}
UNORDERED = frozenset({"&", "|", "&&", "||", "&|", "{", "[", "<->", "<=>", "<|>"})
CONNECTORS = ASSOCIATIVE | {"*", "#", "+", "=", *SETS}  # variadic
ARITIES = {"--": 1, **dict.fromkeys(("-", "~", *COPULAS), 2)}

# The `op` of a leaf term. That of an atom is empty. These values are saved.
OPERATOR, INTERVAL, VARIABLE, PLACEHOLDER_OP = "operator", "interval", "variable", "hole"

# Bits of `Term.variables`. META marks a rule's metavariable; RIGID variables are never bound.
INDEPENDENT, DEPENDENT, QUERY, META, RIGID = 1, 2, 4, 8, 16
FREE = INDEPENDENT | DEPENDENT | QUERY
VARIABLE_KINDS = {"$": INDEPENDENT, "#": DEPENDENT, "?": QUERY, "%": META}

NAME_LENGTH_PER_SIZE_UNIT = 100  # so that size limits also bound the text of a term with long names
MAX_CYCLE_DIGITS = 15  # so that a number of cycles is exact as a float
MAX_CYCLES = 10**MAX_CYCLE_DIGITS - 1

LETTER_PATTERN = r"[^\s\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x9f\ud800-\udfff\ufeff]"
WORD_PATTERN = rf"(?:-(?=\d))?{LETTER_PATTERN}+(?:[-.']{LETTER_PATTERN}+)*(?:\[-?\d[-\d.,]*\])?"
NAME_PATTERNS = {
    OPERATOR: rf"\^{WORD_PATTERN}",
    INTERVAL: rf"\+\d{{1,{MAX_CYCLE_DIGITS}}}",
    VARIABLE: rf"[$#?]{LETTER_PATTERN}+",
}
_is_word = re.compile(WORD_PATTERN).fullmatch


class Term:
    """A leaf (`name`) or a compound (`op`, `args`). Create one with `atom`, `compound` or `parse_term`."""

    __slots__ = ("__weakref__", "_text", "args", "name", "op", "size", "variables")

    def __init__(self, op: str, name: str, args: tuple["Term", ...], size: int, variables: int) -> None:
        self.op = op
        self.name = name
        self.args = args
        self.size = size
        self.variables = variables
        self._text = ""

    @property
    def text(self) -> str:
        """Narsese that parses back to this term."""
        if not self._text:
            self._text = _format_term(self)
        return self._text

    def __repr__(self) -> str:
        return self._text or _format_term(self)  # a term that is only printed need not cache its text

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies must be interned too."""
        return (compound, (self.op, self.args)) if self.args else (create_leaf, (self.op, self.name))


# No result depends on the contents of this cache.
_interned: dict[str, InternTable[Term]] = defaultdict(InternTable)


def create_leaf(op: str, name: str) -> Term:
    term = _interned[op].get(name)
    if term is None:
        kind = (RIGID if name[-1] == "!" else VARIABLE_KINDS[name[0]]) if op == VARIABLE else 0
        size = int(op != PLACEHOLDER_OP) + len(name) // NAME_LENGTH_PER_SIZE_UNIT
        term = _interned[op].intern_value(name, Term(op, name, (), size, kind))
    return term


def atom(name: str) -> Term:
    """Return the atom called `name`, which may be any text. It prints in quotes if necessary."""
    return create_leaf("", name)


def create_operator(name: str) -> Term:
    return create_leaf(OPERATOR, "^" + name.removeprefix("^"))


def create_variable(name: str) -> Term:
    """Return a variable. `name` includes the prefix: `$x`, `#x` or `?x`."""
    return create_leaf(VARIABLE, name)


def create_interval(cycles: int) -> Term:
    return create_leaf(INTERVAL, f"+{min(cycles, MAX_CYCLES)}")


PLACEHOLDER = create_leaf(PLACEHOLDER_OP, "_")


def compound(op: str, parts: Iterable[Term]) -> Term:
    """Return a statement or compound, with nested conjunctions flattened and unordered `parts` sorted."""
    args = tuple(parts)
    if op in ASSOCIATIVE:
        for arg in args:
            if arg.op == op:
                args = tuple(inner for arg in args for inner in (arg.args if arg.op == op else (arg,)))
                break
    if op in UNORDERED and len(args) > 1:
        args = tuple(sorted(args if op in COPULAS else dict.fromkeys(args), key=_get_sort_key))
    if len(args) == 1:
        if op in ASSOCIATIVE:
            return args[0]
        if op == "--" == args[0].op:
            return args[0].args[0]
    term = _interned[op].get(args)
    if term is None:
        size, variables = 1, 0
        for arg in args:
            size += arg.size
            variables |= arg.variables
        term = _interned[op].intern_value(args, Term(op, "", args, size, variables))
    return term


def is_well_formed(term: Term) -> bool:
    """Return whether `term` is valid Narsese, assuming that its arguments are."""
    op, arity = term.op, len(term.args)
    if not arity:
        pattern = NAME_PATTERNS.get(op)
        return not op or term is PLACEHOLDER or bool(pattern and re.fullmatch(pattern, term.name))
    if op in IMAGES:
        return term.args.count(PLACEHOLDER) == 1 and term.args[0] is not PLACEHOLDER
    return PLACEHOLDER not in term.args and (arity == ARITIES[op] if op in ARITIES else op in CONNECTORS)


def statement(subject: Term, copula: str, predicate: Term) -> Term:
    return compound(copula, (subject, predicate))


SELF = compound("{", [atom("SELF")])


def operation(name: str, *arguments: Term) -> Term:
    """Return `^name` alone, or `<(*,arguments) --> ^name>`."""
    operator = create_operator(name)
    return statement(compound("*", arguments), "-->", operator) if arguments else operator


def is_operation(term: Term) -> bool:
    return term.op == OPERATOR or (term.op == "-->" and term.args[1].op == OPERATOR)


def operation_parts(term: Term) -> tuple[str, tuple[Term, ...]] | None:
    """Return the name (with `^`) and arguments of `term`, or None if it is not an operation."""
    if term.op == OPERATOR:
        return term.name, ()
    if term.op == "-->" and term.args[1].op == OPERATOR:
        subject = term.args[0]
        return term.args[1].name, subject.args if subject.op == "*" else (subject,)
    return None


def get_components(term: Term, op: str) -> tuple[Term, ...]:
    """Return the arguments of `term` if its connector is `op`, or else `term` alone."""
    return term.args if term.op == op else (term,)


def iter_subterms(term: Term) -> Iterator[Term]:
    """Yield `term` and its subterms in preorder."""
    pending = [term]
    while pending:
        term = pending.pop()
        yield term
        pending += term.args[::-1]


def atoms(term: Term) -> list[Term]:
    """Return the distinct atoms and operators in `term`."""
    return list({part: None for part in iter_subterms(term) if not part.op or part.op == OPERATOR})


def list_variables(term: Term) -> list[Term]:
    return list({part: None for part in iter_subterms(term) if part.op == VARIABLE}) if term.variables else []


def negate_term(term: Term) -> Term:
    return compound("--", [term])


def replace_subterms(term: Term, changes: Mapping[Term, Term]) -> Term:
    """Return `term` with all `changes` applied simultaneously."""
    if term in changes:
        return changes[term]
    return compound(term.op, [replace_subterms(arg, changes) for arg in term.args]) if term.args else term


def rename_variables(term: Term, names: Mapping[Term, Term]) -> Term:
    """Like `replace_subterms` for variables only, which allows it to skip ground subterms."""
    if not term.args:
        return names.get(term, term)
    return compound(term.op, [rename_variables(arg, names) if arg.variables else arg for arg in term.args])


def normalize_term(term: Term) -> Term:
    """Number the variables of `term` by position, so that their original names are irrelevant."""
    return _number_variables(term) if term.variables else term


@lru_cache(maxsize=1024)
def _number_variables(term: Term) -> Term:
    paths: dict[Term, list[tuple[int, ...]]] = {}

    def collect_paths(part: Term, path: tuple[int, ...]) -> None:
        if not part.args:
            paths.setdefault(part, []).append(path)
        shapes = [_get_sort_key(arg)[0] for arg in part.args] if part.op in UNORDERED else None
        for position, arg in enumerate(part.args):
            if arg.variables:
                collect_paths(arg, (*path, shapes.index(shapes[position]) if shapes else position))

    collect_paths(term, ())
    order = sorted(paths, key=lambda old: (sorted(paths[old]), len(old.name), old.name))
    names = {old: create_variable(f"{old.name[0]}{n}") for n, old in enumerate(order, 1)}
    return rename_variables(term, names)


def _get_sort_key(term: Term) -> tuple[str, str]:
    return (_format_shape(term), term.text) if term.variables else (term.text, "")


@lru_cache(maxsize=1024)
def _format_shape(term: Term) -> str:
    """Return a text for `term` that is independent of its variable names."""
    if not term.args:
        return term.name[0]
    return f"({term.op} {' '.join(_format_shape(arg) if arg.variables else arg.text for arg in term.args)})"


def _format_term(term: Term) -> str:
    op, parts = term.op, [arg.text for arg in term.args]
    if not parts:
        is_bare = op or (term.name != "_" and _is_word(term.name))
        return term.name if is_bare else json.dumps(term.name, ensure_ascii=not term.name.isprintable())
    if op in COPULAS:
        return f"<{parts[0]} {op} {parts[1]}>"
    if op in SETS:
        return f"{op}{','.join(parts)}{SETS[op]}"
    if op in IMAGES:
        if len(parts) == 3:
            index = term.args.index(PLACEHOLDER)
            return f"({parts[0]} {op}{index} {parts[3 - index]})"
    elif len(parts) == 2:
        return f"({parts[0]} {op} {parts[1]})"
    return f"({op},{','.join(parts)})"
