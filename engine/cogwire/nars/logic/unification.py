"""Unification of terms, and the matching and filling of rule patterns.

`kinds` is always a mask of the variable kinds that may be bound.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from cogwire.nars.narsese import terms
from cogwire.nars.narsese.term_limits import MAX_NESTING_DEPTH, MAX_SENTENCE_LENGTH, compute_step_cost
from cogwire.nars.narsese.terms import DEPENDENT, INDEPENDENT, QUERY, SETS, UNORDERED, Term, compound

Bindings = dict[Term, Term]

MAX_UNIFIER_COUNT = 48  # unordered compounds can have factorially many
OVERSIZED_TERM = Term("", "too large", (), MAX_SENTENCE_LENGTH + 1, 0)
"""The result of a substitution that would exceed the size limits. Any term that contains it exceeds them."""
ATEMPORAL_OPS = {
    **dict.fromkeys(terms.IMPLICATIONS, "==>"),
    **dict.fromkeys(terms.EQUIVALENCES, "<=>"),
    **dict.fromkeys(terms.CONJUNCTIONS, "&&"),
}
"""In a rule, the atemporal copula or connector also matches its temporal variants."""
CONJUNCTION_METAVARIABLE = terms.create_variable("%&&")  # bound to the variant that a pattern matched
SET_OPERATORS = frozenset({"&", "|", "-", "~"})


def unify_terms(a: Term, b: Term, bindings: Bindings, kinds: int) -> list[Bindings]:
    """Return the extensions of `bindings` that make `a` and `b` equal."""
    if a is b:
        return [bindings]
    if not (a.variables | b.variables) & kinds:
        return []
    if not a.args or not b.args:
        return _bind_variable(a, b, bindings, kinds)
    if a.op != b.op or len(a.args) != len(b.args):
        return []
    if a.op in UNORDERED and len(a.args) > 1:
        return _unify_unordered(a, b, bindings, kinds)
    unifiers = [bindings]
    for index, x in enumerate(a.args):
        if x is not (y := b.args[index]):
            if len(unifiers) == 1:
                unifiers = unify_terms(x, y, unifiers[0], kinds)
            else:
                unifiers = [new for old in unifiers for new in unify_terms(x, y, old, kinds)]
                del unifiers[MAX_UNIFIER_COUNT:]
            if not unifiers:
                break
    return unifiers


def _bind_variable(a: Term, b: Term, bindings: Bindings, kinds: int) -> list[Bindings]:
    if a in bindings or b in bindings:
        bound, other = (a, b) if a in bindings else (b, a)
        value = apply_bindings(bound, bindings)
        return [] if value is OVERSIZED_TERM else unify_terms(value, other, bindings, kinds)
    prefers_b = not b.args and b.variables & kinds == INDEPENDENT != a.variables
    if a.args or not a.variables & kinds or prefers_b:  # of two variables, an independent one is bound
        a, b = b, a
    if a.args or not a.variables & kinds or b is terms.PLACEHOLDER:
        return []
    if b.args and b.variables:  # the occurs check
        subterms = terms.iter_subterms(apply_bindings(b, bindings))
        if any(part in (a, OVERSIZED_TERM) for part in subterms):
            return []
    return [{**bindings, a: b}]


def _unify_unordered(a: Term, b: Term, bindings: Bindings, kinds: int) -> list[Bindings]:
    states = [(bindings, b.args)]
    limit = MAX_UNIFIER_COUNT if a.size <= MAX_UNIFIER_COUNT else 2  # the work of nested compounds multiplies
    for x in sorted(a.args, key=lambda arg: (arg.op == terms.VARIABLE, bool(arg.variables))):
        successors = (
            (new, unmatched[:index] + unmatched[index + 1 :])
            for old, unmatched in states
            for index, y in enumerate(unmatched)
            for new in unify_terms(x, y, old, kinds)
        )
        states = list(islice(successors, limit))
    return [unifier for unifier, _ in states]


def apply_bindings(term: Term, bindings: Bindings, depth: int = 0) -> Term:
    while term in bindings:
        term = bindings[term]
    if not term.variables or not term.args:
        return term
    if depth > MAX_NESTING_DEPTH:
        return OVERSIZED_TERM
    args, size = [], 0
    for arg in term.args:
        args.append(value := apply_bindings(arg, bindings, depth + 1) if arg.variables else arg)
        size += value.size
        if size > MAX_SENTENCE_LENGTH:
            return OVERSIZED_TERM
    return compound(term.op, args)


def _rename_by_kind(term: Term, formats: dict[int, str]) -> Term:
    """Return `term` with its variable names formatted by `formats`, which is keyed by variable kind."""
    variables = (old for old in terms.list_variables(term) if old.variables in formats)
    names = {old: terms.create_variable(formats[old.variables].format(old.name)) for old in variables}
    return terms.rename_variables(term, names) if names else term


@lru_cache(maxsize=4096)
def standardize_apart(term: Term) -> Term:
    """Rename the variables of a second premise `term`. Only its independent ones can still be bound."""
    return _rename_by_kind(term, {INDEPENDENT: "{}'", DEPENDENT: "{}'!", QUERY: "{}'!"})


@lru_cache(maxsize=4096)
def freeze_variables(term: Term) -> Term:
    """Return `term` with all but its query variables made rigid."""
    return _rename_by_kind(term, dict.fromkeys((INDEPENDENT, DEPENDENT, terms.META, terms.RIGID), "{}!"))


def to_query(term: Term) -> Term:
    """Return a premise or condition as a question, with its unbound variables made query variables."""
    return _rename_by_kind(term, {INDEPENDENT: "?{}", DEPENDENT: "?{}", terms.META: "?{}"})


def is_answer(question: Term, term: Term) -> bool:
    """Return whether `term` is `question` with its query variables bound."""
    if question is term or not question.variables & QUERY:
        return question is term
    if not question.variables & (INDEPENDENT | DEPENDENT):
        return bool(unify_terms(question, term, {}, QUERY))
    return any(
        all(key.variables == QUERY or value.name[:1] == key.name[0] for key, value in unifier.items())
        for unifier in unify_terms(question, freeze_variables(term), {}, terms.FREE)
    )


def is_rest_pattern(pattern: Term) -> bool:
    """Return whether `pattern` is a metavariable such as `Cs`, which matches all other components."""
    return pattern.name[-1:] == "s" and pattern.variables == terms.META


def match_pattern(pattern: Term, term: Term, bindings: Bindings, kinds: int) -> list[Bindings]:
    """Return the bindings under which `term` matches `pattern`. A repeated metavariable must unify."""
    if not pattern.args and pattern.variables:
        if pattern in bindings:
            return unify_terms(bindings[pattern], term, bindings, kinds)
        return [{**bindings, pattern: term}]
    op, parts = pattern.op, pattern.args
    if not pattern.variables or (op != term.op and op != ATEMPORAL_OPS.get(term.op)):
        return [bindings] if pattern is term else []
    if op == "-->" and term.args[1].op == terms.OPERATOR and parts[1] is not term.args[1]:
        return []  # an operator is not a category: applying it to two things does not make them similar
    orders: Iterable[tuple[Term, ...]] = (term.args,)
    if op == "&/" and is_rest_pattern(parts[0]):
        orders = _split_sequence(term, at_end=len(parts) == 2)
    elif (op in terms.ASSOCIATIVE or op in SETS) and len(parts) == 2:
        parts = parts[::-1] if is_rest_pattern(parts[0]) else parts
        if op == "&&":
            connector = terms.atom(term.op)
            if bindings.get(CONJUNCTION_METAVARIABLE, connector) is not connector:
                return []
            bindings = {**bindings, CONJUNCTION_METAVARIABLE: connector}
        return _match_split(parts[0], parts[1], term, bindings, kinds)
    elif len(parts) != len(term.args):
        return []
    elif op in UNORDERED and len(parts) == 2:
        orders = (term.args, term.args[::-1])
    results: list[Bindings] = []
    for args in orders:
        matches = match_pattern(parts[0], args[0], bindings, kinds)
        for i in range(1, len(parts)):
            if len(matches) == 1:
                matches = match_pattern(parts[i], args[i], matches[0], kinds)
            elif matches:
                matches = [new for old in matches for new in match_pattern(parts[i], args[i], old, kinds)]
        results += matches
    return results


def _match_split(single: Term, rest: Term, term: Term, bindings: Bindings, kinds: int) -> list[Bindings]:
    """Match `single` to a component of `term` (only the first of a sequence), and `rest` to the others."""
    args, results = term.args, []
    candidates = (
        (index, matches)
        for index in range(0 if len(args) < 2 else 1 if term.op == "&/" else len(args))
        if (matches := match_pattern(single, args[index], bindings, kinds))
    )
    for index, matches in islice(candidates, _get_split_limit(term)):
        others = compound(term.op, args[:index] + args[index + 1 :])
        results += [new for old in matches for new in match_pattern(rest, others, old, kinds)]
    return results


def _get_split_limit(term: Term) -> int:
    return 1 + MAX_UNIFIER_COUNT // compute_step_cost(term)


def _split_sequence(sequence: Term, at_end: bool) -> Iterator[tuple[Term, ...]]:
    """Yield the prefix and last step if `at_end`, or else each middle step between its prefix and suffix."""
    args = sequence.args
    if at_end:
        yield compound("&/", args[:-1]), args[-1]
    for index in range(1, 1 if at_end else min(len(args) - 1, _get_split_limit(sequence))):
        yield compound("&/", args[:index]), args[index], compound("&/", args[index + 1 :])


def fill_pattern(pattern: Term, bindings: Bindings) -> Term:
    """Return `pattern` with its bound metavariables replaced."""
    if not pattern.args:
        term = bindings.get(pattern, pattern)
        return apply_bindings(term, bindings) if term.variables and term is not pattern else term
    op, parts = pattern.op, pattern.args
    if op == "&&" and CONJUNCTION_METAVARIABLE in bindings:
        op, parts = bindings[CONJUNCTION_METAVARIABLE].name, tuple(sorted(parts, key=is_rest_pattern))
    args = [fill_pattern(part, bindings) for part in parts]
    if op in SETS:
        pairs = zip(map(is_rest_pattern, parts), args, strict=True)
        args = [x for is_rest, arg in pairs for x in (arg.args if is_rest and arg.op == op else [arg])]
    elif op in SET_OPERATORS and args[0].op == args[1].op in SETS:
        return _combine_sets(op, args[0], args[1])
    return compound(op, args)


def _combine_sets(op: str, a: Term, b: Term) -> Term:
    if op + a.op in ("|{", "&["):
        return compound(a.op, a.args + b.args)
    if op + a.op in ("~{", "-["):
        return compound(op, (a, b))
    members = [member for member in a.args if (member in b.args) == (op in "&|")]
    return compound(a.op, members) if members else terms.PLACEHOLDER  # which no valid statement has as a side
