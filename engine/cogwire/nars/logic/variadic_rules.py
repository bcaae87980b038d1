"""Builds the terms of those rules in rules.txt that hold for any number of components."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cogwire.nars.logic.unification import apply_bindings, freeze_variables, unify_terms
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.terms import PLACEHOLDER, QUERY, Term, compound, replace_subterms, statement

MAX_REWRITTEN_COMPONENTS = 12  # bounds the number of conclusions from a long product or list
WILDCARD = terms.create_variable("?_")
WRAPPER_OPS = frozenset({"*", "&", "|", "-", "~", "/", "\\", "{", "["})

Relation = tuple[Term, Term, Term]
"""The A, B and R of `<(A * B) --> R>`."""


@dataclass(frozen=True)
class VariadicRule:
    name: str
    build_conclusions: Callable[[Term, Term], Iterable[Term]]
    """Takes the first premise and a second term: the other premise for `generalize`, or else the question."""
    build_premises: Callable[[Term], Iterable[Term]] = lambda question: ()
    """Returns the sub-questions whose answers could answer a question."""


def _replace_argument(term: Term, index: int, part: Term) -> Term:
    return compound(term.op, (*term.args[:index], part, *term.args[index + 1 :]))


def iter_images(term: Term, _: Term | None = None) -> Iterator[Term]:
    """Yield the other forms of the relation `term`: as a product, and as an image of each argument."""
    if term.op != "-->":
        return
    for image_op, order in (("/", 1), ("\\", -1)):
        inner, outer = term.args[::order]
        forms = [(inner.args, outer)] if inner.op == "*" else []
        if outer.op == image_op:
            args = tuple(inner if arg is PLACEHOLDER else arg for arg in outer.args[1:])
            forms.append((args, outer.args[0]))
        for args, relation in forms:
            if relation.op in ("*", terms.OPERATOR) or relation.name == "#":
                continue
            sides = [(compound("*", args), relation)]
            for index, arg in enumerate(args[:MAX_REWRITTEN_COMPONENTS] if len(args) > 1 else ()):
                image = compound(image_op, (relation, *args[:index], PLACEHOLDER, *args[index + 1 :]))
                sides.append((arg, image))
            yield from (form for pair in sides if (form := compound("-->", pair[::order])) is not term)


def iter_inner_images(term: Term, _: Term | None = None) -> Iterator[Term]:
    if term.op in terms.CONJUNCTIONS or term.op in terms.CONDITIONALS or term.op == "||":
        for index, part in enumerate(term.args[:MAX_REWRITTEN_COMPONENTS]):
            for form in (*iter_images(part), *iter_inner_images(part)):
                yield _replace_argument(term, index, form)


def _find_difference(a: Term, b: Term) -> tuple[int, Term, Term] | None:
    """Return the index and the two arguments at which `a` and `b` differ, if there is exactly one."""
    if a.op != b.op or a.op not in WRAPPER_OPS or len(a.args) != len(b.args):
        return None
    if a.op in terms.UNORDERED:
        only_a, only_b = [x for x in a.args if x not in b.args], [y for y in b.args if y not in a.args]
        differences = [(0, x, y) for x, y in zip(only_a, only_b, strict=False)]
    else:
        differences = [(i, x, y) for i, (x, y) in enumerate(zip(a.args, b.args, strict=True)) if x is not y]
    return differences[0] if len(differences) == 1 and PLACEHOLDER not in differences[0] else None


def _find_inner_statement(term: Term) -> Term | None:
    """Return the statement about S and P that `<(..,S,..) --> (..,P,..)>` corresponds to."""
    if term.op not in ("-->", "<->") or not (difference := _find_difference(*term.args)):
        return None
    index, a, b = difference
    if term.args[0].op in terms.SETS:
        return statement(a, "<->", b) if term.op == "<->" else None
    is_contravariant = index > 0 and term.args[0].op in ("-", "~", "/", "\\")
    return compound(term.op, (b, a) if is_contravariant else (a, b))


def _iter_wrappings(question: Term) -> Iterator[tuple[Term, Term]]:
    """Yield each premise with its conclusion. A query variable takes the structure of the other side."""
    if question.op not in ("-->", "<->"):
        return
    candidates = [question]
    for side, other in (question.args, question.args[::-1]):
        if not other.args and other.variables == QUERY and side.op in WRAPPER_OPS and not side.variables:
            args = enumerate(side.args[:MAX_REWRITTEN_COMPONENTS])
            forms = (_replace_argument(side, index, other) for index, arg in args if arg is not PLACEHOLDER)
            candidates += [replace_subterms(question, {other: form}) for form in forms]
    for conclusion in candidates:
        if premise := _find_inner_statement(conclusion):
            yield premise, conclusion


def wrap_sides(premise: Term, question: Term) -> Iterator[Term]:
    for required, conclusion in _iter_wrappings(question):
        for bindings in unify_terms(required, premise, {}, QUERY):
            yield apply_bindings(conclusion, bindings)


def unwrap_sides(premise: Term, _: Term) -> Iterator[Term]:
    if (inner := _find_inner_statement(premise)) and premise.args[0].op in ("*", *terms.IMAGES):
        yield inner


def group_sublists(term: Term, _: Term) -> Iterator[Term]:
    args = term.args
    if term.op == "#" and len(args) <= MAX_REWRITTEN_COMPONENTS and all(arg.op != "#" for arg in args):
        for length in range(2, len(args)):
            for i in range(len(args) - length + 1):
                yield compound("#", (*args[:i], compound("#", args[i : i + length]), *args[i + length :]))


def trim_list(term: Term, _: Term) -> Iterator[Term]:
    if term.op == "#" and len(term.args) > 2:
        yield compound("#", term.args[1:])
        yield compound("#", term.args[:-1])


def iter_list_images(term: Term, _: Term) -> Iterator[Term]:
    for index, part in enumerate(term.args[:MAX_REWRITTEN_COMPONENTS] if term.op == "#" else ()):
        image = compound("/", (terms.atom("#"), *_replace_argument(term, index, PLACEHOLDER).args))
        yield statement(part, "-->", image)


def iter_instances(general: Term, question: Term) -> Iterator[Term]:
    for bindings in unify_terms(general, freeze_variables(question), {}, terms.INDEPENDENT | QUERY):
        yield apply_bindings(general, bindings)


def split_relation(term: Term) -> Relation | None:
    """Return the parts of `<(A * B) --> R>`, which `term` is or has as its consequent."""
    if term.op == "==>":
        term = term.args[1]
    if term.op == "-->" and term.args[0].op == "*" and len(term.args[0].args) == 2 and not term.args[1].op:
        return term.args[0].args[0], term.args[0].args[1], term.args[1]
    return None


def create_relation(a: Term, b: Term, relation: Term) -> Term:
    return statement(compound("*", (a, b)), "-->", relation)


def generalize_relation(example: Term, part: Term) -> Iterator[Term]:
    """From a relation between two compounds and between a subterm of each, yield a rule for any subterms."""
    outer, inner = split_relation(example), split_relation(part)
    if not outer or not inner or part.variables or part.op != "-->" or outer[2] is not inner[2]:
        return
    if any(inner[i] is outer[i] or inner[i] not in terms.iter_subterms(outer[i]) for i in (0, 1)):
        return
    x, y = (terms.create_variable(f"$slot{len(terms.list_variables(example)) + i}") for i in (0, 1))
    left, right = replace_subterms(outer[0], {inner[0]: x}), replace_subterms(outer[1], {inner[1]: y})
    conditions = [create_relation(x, y, outer[2]), *(example.args[:1] if example.op == "==>" else ())]
    yield statement(compound("&&", conditions), "==>", create_relation(left, right, outer[2]))


VARIADIC_RULES = (
    VariadicRule("image", iter_images, iter_images),
    VariadicRule("inner_image", iter_inner_images),
    VariadicRule("wrap", wrap_sides, lambda question: [premise for premise, _ in _iter_wrappings(question)]),
    VariadicRule("unwrap", unwrap_sides),
    VariadicRule("group", group_sublists),
    VariadicRule("trim", trim_list),
    VariadicRule("list_image", iter_list_images),
    VariadicRule("instance", iter_instances),
    VariadicRule("generalize", generalize_relation),
    VariadicRule("cases", lambda condition, question: [question]),
)
