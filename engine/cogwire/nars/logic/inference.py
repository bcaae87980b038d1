"""Applies one rule to its premises. Forward and backward chaining both use this."""

from collections import Counter
from collections.abc import Iterator

from cogwire.nars.logic import temporal_order, unification
from cogwire.nars.logic.belief import Belief, derive_belief
from cogwire.nars.logic.rule_table import Rule
from cogwire.nars.logic.stamp import has_overlap
from cogwire.nars.logic.temporal_order import DURATION_CYCLES, ORDERED_OPS, TEMPORAL_OPS, Intervals
from cogwire.nars.logic.unification import Bindings, fill_pattern, match_pattern
from cogwire.nars.logic.variadic_rules import split_relation
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.sentence import GOAL
from cogwire.nars.narsese.term_limits import find_limit_violation
from cogwire.nars.narsese.terms import ASSOCIATIVE, CONDITIONALS, PLACEHOLDER, VARIABLE, Term, iter_subterms
from cogwire.nars.narsese.truth import TruthPair, compute_projection
from cogwire.nars.settings import Settings

Premises = tuple[Belief, ...]
Timing = tuple[int | None, Intervals]

CONTAINER_OPS = frozenset({"&", "|", "-", "~", "{", "["})
MIN_CONFIDENCE = 1e-6  # a weaker conclusion would print with confidence 0


def to_premise(term: Term, index: int) -> Term:
    return unification.standardize_apart(term) if index and term.variables else term


def apply_rule(
    rule: Rule, premises: Premises, settings: Settings, now: int, question: Term, bindings: Bindings
) -> Iterator[Belief]:
    """Yield every conclusion. `question` and its `bindings` supply the terms that `premises` lack."""
    if rule.variadic:
        if truth := compute_truth(rule, premises, settings):
            second = premises[1].term if rule.variadic.name == "generalize" else question
            time = _get_latest_time(premises)
            for term in rule.variadic.build_conclusions(premises[0].term, second):
                if is_valid_conclusion(term, premises[0].punctuation == GOAL):
                    intervals = premises[0].intervals if term.op in ORDERED_OPS else ()
                    yield _create_belief(rule, premises, term, truth, (time, intervals), now)
        return
    matches = [bindings]
    for index, (pattern, premise) in enumerate(zip(rule.premises, premises, strict=True)):
        term = to_premise(premise.term, index)
        matches = [new for old in matches for new in match_pattern(pattern, term, old, rule.bindable_kinds)]
    if matches and (truth := compute_truth(rule, premises, settings)):
        for match in matches:
            if conclusion := build_conclusion(rule, premises, match, truth, now):
                yield conclusion


def compute_truth(rule: Rule, premises: Premises, settings: Settings) -> TruthPair | None:
    """Return the conclusion's truth value, or None if `premises` share evidence or it has no confidence."""
    a, b = premises[0], premises[-1]
    is_circular = len(premises) > 1 and has_overlap(a, b, rule.allows_rule_reuse)
    if (a is b and len(premises) > 1) or (is_circular and not _is_recombination(rule, a)):
        return None
    c1, c2 = a.confidence, b.confidence
    if a.time is not None and b.time is not None and a.time != b.time and "events" not in rule.options:
        discount = compute_projection(a.time - b.time, settings.event_half_life)
        c1, c2 = (c1 * discount, c2) if a.time < b.time else (c1, c2 * discount)
    truth = rule.truth_function(a.frequency, c1, b.frequency, c2, settings.horizon)
    return truth if truth[1] > MIN_CONFIDENCE else None


def _is_recombination(rule: Rule, general: Belief) -> bool:
    """A rule induced from a relation may be applied to the parts that it was induced from, as when
    "cat see dog" explains "dog see cat". Those parts only determined the positions of its variables."""
    return rule.name == "deduction" and bool(general.term.variables) and bool(split_relation(general.term))


def build_conclusion(
    rule: Rule, premises: Premises, bindings: Bindings, truth: TruthPair, now: int
) -> Belief | None:
    """Return the conclusion of `rule` under `bindings`, or None if it is not valid."""
    if "anonymous" in rule.options and all(variable.variables != terms.DEPENDENT for variable in bindings):
        return None
    if "events" in rule.options and not _are_in_order(rule.conclusion.op, premises):
        return None
    term, time = fill_pattern(rule.conclusion, bindings), _get_latest_time(premises)
    if find_limit_violation(term):
        return None
    intervals: Intervals = ()
    if term.op in TEMPORAL_OPS or premises[0].term.op in TEMPORAL_OPS or premises[-1].term.op in TEMPORAL_OPS:
        if _is_event_too_early(premises):
            return None
        term, intervals, time = _compute_timing(rule, premises, bindings, term)
    if rule.introduction:
        if not (changes := _select_new_variables(rule, premises, bindings)):
            return None
        term = terms.replace_subterms(term, changes)
    if not is_valid_conclusion(term, rule.punctuation == GOAL):
        return None
    return _create_belief(rule, premises, term, truth, (time, intervals), now)


def _create_belief(
    rule: Rule, premises: Premises, term: Term, truth: TruthPair, timing: Timing, now: int
) -> Belief:
    belief = derive_belief(terms.normalize_term(term), truth, None, rule.name, premises, now)
    belief.time, belief.intervals = timing
    belief.is_input = premises[0].is_input and rule.is_restatement
    if not rule.variadic:
        belief.punctuation = rule.punctuation
    if "events" in rule.options and belief.term.op in CONDITIONALS:
        belief.is_eternalized = True
    return belief


def _get_latest_time(premises: Premises) -> int | None:
    a, b = premises[0].time, premises[-1].time
    return b if a is None else a if b is None else max(a, b)


def _are_in_order(op: str, premises: Premises) -> bool:
    first, second = premises
    if first.time is None or second.time is None:
        return False
    if op not in ORDERED_OPS:
        has_sequence = "&/" in (first.term.op, second.term.op)
        return abs(first.time - second.time) <= DURATION_CYCLES and not has_sequence
    return first.time < second.time - (sum(second.intervals) if second.term.op == "&/" else 0)


def _is_event_too_early(premises: Premises) -> bool:
    """Return whether the event precedes the first step of the sequence that it would continue."""
    rest, event = premises[0], premises[-1]
    if rest.rule != "conditional deduction" or rest.term.op != "=/>" or rest is event or event.time is None:
        return False
    start_time = rest.premises[-1].time
    return start_time is not None and event.time <= start_time


def _compute_timing(
    rule: Rule, premises: Premises, bindings: Bindings, term: Term
) -> tuple[Term, Intervals, int | None]:
    """Return the conclusion `term` with its temporal copula, its intervals and its occurrence time."""
    bound = (unification.apply_bindings(to_premise(p.term, i), bindings) for i, p in enumerate(premises))
    rows = [(instance, p.intervals, p.time) for instance, p in zip(bound, premises, strict=True)]
    timeline, is_anchored = temporal_order.align_premises(rows)
    time, is_measured = _get_latest_time(premises), "events" in rule.options
    if rule.conclusion.op in ("==>", "<=>") and any(p.term.op in TEMPORAL_OPS - {"&/"} for p in premises):
        term = temporal_order.select_copula(term, timeline)
    term, intervals = temporal_order.strip_intervals(term)
    if not intervals and (is_measured or any(premise.intervals for premise in premises)):
        intervals = temporal_order.measure_intervals(term, timeline)
    if is_anchored and not is_measured and rule.punctuation != GOAL:
        is_conditional = term.op in CONDITIONALS
        if extent := temporal_order.find_extent(term.args[0] if is_conditional else term, timeline):
            time = extent[0] if is_conditional else extent[1]
    return term, intervals, time


def _select_new_variables(rule: Rule, premises: Premises, bindings: Bindings) -> Bindings:
    """Return a variable for the metavariable's value, and with `+` for the atoms that `premises` share."""
    prefix, name = rule.introduction[0], rule.introduction[1:].rstrip("+")
    replaced = [bindings[terms.create_variable("%" + name)]] if name else []
    if any(term.variables for term in replaced):
        return {}
    if rule.introduction.endswith("+"):
        mask = dict.fromkeys(replaced, terms.SELF)
        first, second = (_list_argument_atoms(terms.replace_subterms(p.term, mask)) for p in premises)
        if not (shared := [term for term in first if term in second]):
            return {}
        replaced += shared
    return {term: terms.create_variable(f"{prefix}new{index}") for index, term in enumerate(replaced)}


def _list_argument_atoms(term: Term) -> list[Term]:
    """Return the atoms of `term` other than relation names and SELF."""
    parts = list(iter_subterms(term))
    excluded = [*terms.SELF.args, *(part.args[0] for part in parts if part.op in terms.IMAGES)]
    excluded += [part.args[1] for part in parts if part.op == "-->" and part.args[0].op == "*"]
    return [atom for atom in terms.atoms(term) if not atom.op and atom not in excluded]


def is_valid_conclusion(term: Term, is_goal: bool = False) -> bool:
    """Return whether `term` is well formed, is not a tautology, and has no variable that links nothing."""
    is_malformed = term.op == VARIABLE or term is PLACEHOLDER or term.variables & terms.META
    if is_malformed or find_limit_violation(term) or _is_trivial(term):
        return False
    if not term.variables:
        return True
    if term.variables & terms.QUERY and not is_goal:
        return False
    sides = (part.args for part in iter_subterms(term) if part.op in CONDITIONALS)
    linking = [x for a, b in sides for x in terms.list_variables(a) if x in iter_subterms(b)]
    counts = Counter(part for part in iter_subterms(term) if part.op == VARIABLE)
    return all(
        variable in linking or (count > 1 and term.op in CONDITIONALS)
        if variable.name[0] == "$"
        else count > 1 or is_goal
        for variable, count in counts.items()
    )


def _is_trivial(term: Term) -> bool:
    if term.op not in terms.COPULAS:
        return term.op in ASSOCIATIVE and any(map(_is_trivial, term.args))
    a, b = term.args
    if a is b or a is PLACEHOLDER or b is PLACEHOLDER:
        return True
    if term.op in CONDITIONALS:
        left, right = (side.args if side.op in ASSOCIATIVE else (side,) for side in term.args)
        return any(part in right for part in left) or _is_trivial(a) or _is_trivial(b)
    if a.op == b.op and a.op in ("{", "[", "&", "|"):
        return all(x in b.args for x in a.args) or all(x in a.args for x in b.args)
    return (a in b.args and b.op in CONTAINER_OPS) or (b in a.args and a.op in CONTAINER_OPS)
