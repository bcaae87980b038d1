"""Finds the premises of relational induction: a relation between compounds, and between their subterms."""

from collections.abc import Iterator

from cogwire.nars.logic.belief import Belief, derive_belief
from cogwire.nars.logic.unification import apply_bindings, freeze_variables, unify_terms
from cogwire.nars.logic.variadic_rules import WILDCARD, Relation, create_relation, split_relation
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.terms import INDEPENDENT, QUERY, Term, iter_subterms

# Higher limits find more analogies, at the cost of more work per question.
MAX_PART_CANDIDATES = 8
MAX_LOOKUP_ATOMS = 8
MAX_EXAMPLES_PER_LOOKUP = 24
MAX_EXAMPLE_COUNT = 12


def _find_relations(
    memory: Memory, pattern: Term, side: int, name: Term, limit: int
) -> Iterator[tuple[Belief, Relation]]:
    """Yield the input beliefs about the relation `name` whose argument `side` may match `pattern`."""
    query = create_relation(*((WILDCARD, pattern) if side else (pattern, WILDCARD)), name)
    for concept in memory.input_table.find_concepts(query, limit):
        relation = split_relation(concept.term) if concept.term.op == "-->" else None
        if concept.input_belief and relation and relation[2] is name:
            yield concept.input_belief, relation


def _list_part_beliefs(memory: Memory, part: Term, side: int, outer: Relation) -> list[Belief]:
    """Return the input that relates `part`, from one `side` of `outer`, to a subterm of the other side."""
    if part.variables:
        return []
    other = outer[1 - side]
    return [
        belief
        for belief, relation in _find_relations(memory, part, side, outer[2], MAX_PART_CANDIDATES)
        if relation[side] is part and belief.frequency > 0.5
        if relation[1 - side] is not other and relation[1 - side] in iter_subterms(other)
    ]


def iter_part_beliefs(memory: Memory, term: Term) -> Iterator[Belief]:
    """Yield the input beliefs that relate the largest possible subterms of the relation `term`."""
    outer = split_relation(term)
    pending = list(outer[0].args) if outer and outer[1].args else []
    while pending and outer:
        part = pending.pop(0)
        beliefs = _list_part_beliefs(memory, part, 0, outer)
        yield from beliefs
        pending += () if beliefs else part.args


def list_similar_examples(memory: Memory, question: Term) -> list[tuple[Belief, list[Belief]]]:
    """Return input relations like `question`, the nearest first, each with the parts in which it differs."""
    target = split_relation(question) if question.op == "-->" else None
    if target is None:
        return []
    side = 1 if target[0].variables or not target[0].args else 0
    ground = target[side]
    if ground.variables or not ground.args:
        return []
    candidates: dict[Belief, Relation] = {}
    for atom in (*terms.atoms(ground)[:MAX_LOOKUP_ATOMS], None):
        pattern = _mask_arguments(ground, atom)
        candidates.update(_find_relations(memory, pattern, side, target[2], MAX_EXAMPLES_PER_LOOKUP))
    examples = [
        (example, list(dict.fromkeys(parts)))
        for example, relation in candidates.items()
        if (parts := _find_differences(memory, relation[side], ground, side, relation))
    ]
    return sorted(examples, key=lambda entry: len(entry[1]))[:MAX_EXAMPLE_COUNT]


def _mask_arguments(term: Term, retained: Term | None) -> Term:
    """Return `term` with a wildcard for each subterm that does not contain the atom `retained`."""

    def mask_part(part: Term) -> Term:
        if part is retained or part is terms.PLACEHOLDER:
            return part
        return _mask_arguments(part, retained) if retained and retained in iter_subterms(part) else WILDCARD

    return terms.compound(term.op, map(mask_part, term.args))


def _find_differences(memory: Memory, a: Term, b: Term, side: int, outer: Relation) -> list[Belief] | None:
    """Return the beliefs on parts of `a` that must become variables for it to match `b`, or None."""
    if a is b:
        return []
    if a is not outer[side] and (beliefs := _list_part_beliefs(memory, a, side, outer)):
        return beliefs[:1]
    if not a.args or a.op != b.op or len(a.args) != len(b.args):
        return None
    left, right = list(a.args), list(b.args)
    if a.op in terms.UNORDERED:
        left, right = [x for x in left if x not in right], [y for y in right if y not in left]
    parts: list[Belief] = []
    for x, y in zip(left, right, strict=True):
        if (inner := _find_differences(memory, x, y, side, outer)) is None:
            return None
        parts += inner
    return parts


def merge_equal_variables(general: Belief, question: Term, now: int) -> Belief:
    """Return the instance of the rule `general` that merges the variables which `question` binds equally."""
    conditions, conclusion = general.term.args
    changes: dict[Term, Term] = {}
    for bindings in unify_terms(conclusion, freeze_variables(question), {}, INDEPENDENT | QUERY)[:1]:
        by_values: dict[tuple[Term | None, ...], tuple[Term, ...]] = {}
        for condition in terms.get_components(conditions, "&&"):
            variables = condition.args[0].args
            values = tuple(None if (x := apply_bindings(v, bindings)).variables else x for v in variables)
            if any(values) and (first := by_values.setdefault(values, variables)) != variables:
                changes.update(zip(variables, first, strict=True))
    if not changes:
        return general
    term = terms.normalize_term(terms.rename_variables(general.term, changes))
    return derive_belief(term, general.truth, None, "instantiation", (general,), now)
