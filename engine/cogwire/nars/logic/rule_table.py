"""The rule table, parsed from rules.txt and indexed by the connector of premises and conclusions."""

import re
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from cogwire.errors import InputError, format_unknown
from cogwire.nars.logic.unification import ATEMPORAL_OPS
from cogwire.nars.logic.variadic_rules import VARIADIC_RULES, VariadicRule
from cogwire.nars.narsese import terms, truth
from cogwire.nars.narsese.parser import parse_lines, parse_term
from cogwire.nars.narsese.sentence import GOAL, JUDGEMENT
from cogwire.nars.narsese.terms import DEPENDENT, INDEPENDENT, VARIABLE, Term, create_variable, list_variables

METAVARIABLE_REGEX = re.compile(r"[A-Z]s?")
INTRODUCTION_REGEX = re.compile(r"[$#](?:[A-Z]\+?|\+)")
FLAG_OPTIONS = ("backward", "forward", "input", "events", "some", "anonymous")
VARIADIC_OPTIONS = {f"by={variadic.name}": variadic for variadic in VARIADIC_RULES}
TRUTH_FUNCTIONS = truth.STRONG_FUNCTIONS | truth.WEAK_FUNCTIONS
DETACHMENT_RULE_TEXT = "<A ==> B>; A |- B"


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    text: str
    truth_function: truth.TruthFunction
    is_strong: bool
    options: frozenset[str]
    premises: tuple[Term, ...] = ()
    conclusion: Term = field(default_factory=lambda: create_variable("%A"))
    has_goal_premise: bool = False
    punctuation: str = JUDGEMENT
    variadic: VariadicRule | None = None
    introduction: str = ""
    """The option that names what a new variable replaces, such as `$M`."""
    level: str = ""

    @cached_property
    def bindable_kinds(self) -> int:
        """The kinds of variable that matching may bind."""
        return INDEPENDENT | DEPENDENT if self.options & {"some", "anonymous"} else INDEPENDENT

    @cached_property
    def is_restatement(self) -> bool:
        """Whether the conclusion is equivalent to the premise."""
        return self.truth_function in (truth.compute_identity, truth.compute_negation)

    @cached_property
    def is_structural(self) -> bool:
        return self.truth_function in truth.STRUCTURAL_FUNCTIONS.values()

    @cached_property
    def allows_rule_reuse(self) -> bool:
        """Whether its premises may rest on the same general rule, as in a recursion."""
        return self.is_strong and "input" not in self.options


@dataclass
class Figure:
    """The rules that have the same premises, with the task at `task_index`."""

    premises: tuple[Term, ...]
    task_index: int
    bindable_kinds: int
    rules: list[Rule] = field(default_factory=list)


@dataclass(frozen=True)
class BackwardPlan:
    """A backward use of a rule: find the premise at `first_index`, then ask for the other."""

    rule: Rule
    first_index: int
    is_determined: bool
    """The conclusion binds every metavariable of the premises, so even the first can be a sub-question."""


class RuleTable:
    def __init__(self, text: str, file: Path | None = None) -> None:
        """Parse `text`. A malformed line raises `InputError`."""
        self.rules: list[Rule] = []
        level = ""
        for _, item in parse_lines(text, _parse_line, file):
            if isinstance(item, Rule):
                self.rules.append(replace(item, level=level))
            else:
                level = item
        self.variadic_rules = {rule.variadic.name: rule for rule in self.rules if rule.variadic}
        strong_names = {rule.name for rule in self.rules if rule.is_strong}
        self.weak_rule_names = {rule.name for rule in self.rules} - strong_names
        self.event_rules = [rule for rule in self.rules if "events" in rule.options]
        detachment = next((rule for rule in self.rules if rule.text == DETACHMENT_RULE_TEXT), None)
        if detachment is None or "instance" not in self.variadic_rules:
            message = f"backward search needs the rules {DETACHMENT_RULE_TEXT} and by=instance; restore them"
            raise InputError(message, file=file)
        self.detachment = BackwardPlan(detachment, 0, False)
        self._figures: dict[tuple[str, str], list[Figure]] = {}
        self._plans: dict[str, list[tuple[float, list[BackwardPlan]]]] = {}

    def get_figures(self, op: str, punctuation: str) -> list[Figure]:
        """Return the figures in which a task with connector `op` and `punctuation` can be a premise."""
        if (op, punctuation) not in self._figures:
            figures: dict[tuple[tuple[Term, ...], int, int, bool], Figure] = {}
            for rule in self.rules:
                premises = () if rule.options & {"backward", "events"} else rule.premises
                for index, premise in enumerate(premises):
                    is_goal = rule.has_goal_premise and index == 0
                    if is_goal == (punctuation == GOAL) and _may_match(premise, op):
                        key = rule.premises, index, rule.bindable_kinds
                        figures.setdefault((*key, rule.has_goal_premise), Figure(*key)).rules.append(rule)
            self._figures[op, punctuation] = list(figures.values())
        return self._figures[op, punctuation]

    def get_plans(self, op: str) -> list[tuple[float, list[BackwardPlan]]]:
        """Return the plans that can conclude a term with connector `op`, grouped by search weight."""
        if op not in self._plans:
            groups: dict[float, list[BackwardPlan]] = {}
            for rule in self.rules:
                if "forward" not in rule.options and _may_match(rule.conclusion, op):
                    for plan in _list_plans(rule):
                        groups.setdefault(_get_search_weight(plan), []).append(plan)
            self._plans[op] = list(groups.items())
        return self._plans[op]


def _list_plans(rule: Rule) -> list[BackwardPlan]:
    metavariables = {variable for premise in rule.premises for variable in list_variables(premise)}
    is_determined = metavariables.issubset(list_variables(rule.conclusion)) and not rule.introduction
    if is_determined or rule.variadic:
        return [BackwardPlan(rule, 0, is_determined)]
    # A compound is decomposed only if it is stored; it is never asked for to that end.
    premises = rule.premises[:1] if rule.name in ("decomposition", "proportion") else rule.premises
    return [BackwardPlan(rule, index, False) for index, premise in enumerate(premises) if premise.args]


def _get_search_weight(plan: BackwardPlan) -> float:
    """Rank deduction chains from one end first, then other strong rules, then weak rules."""
    rule = plan.rule
    if rule.variadic:
        return 0.6 if rule.is_strong else 0.9 if rule.variadic.name == "generalize" else 0.3
    if not rule.is_strong:
        return 0.2
    if rule.name in ("decomposition", "composition", "conversion", "proportion") or "mutual" in rule.name:
        return 0.2
    if rule.name in ("deduction", "resemblance", "conjunction"):
        return 0.4 if plan.first_index else 1.0
    if rule.name == "analogy":  # a stored similarity is worth more than one that must be derived
        return 0.9 if rule.premises[plan.first_index].op in ("<->", "<=>") else 0.3
    return 0.6


def _may_match(pattern: Term, op: str) -> bool:
    return pattern.op in (VARIABLE, op, ATEMPORAL_OPS.get(op))


def _parse_line(line: str) -> Rule | str | None:
    """Return a rule, the name of a NAL level, or None for a blank line or a comment."""
    line = line.strip()
    if not line or line.startswith("//"):
        return None
    if re.fullmatch(r"NAL-\d", line):
        return line
    name, text, function, *rest = *re.split(r"\s{2,}|\t", line), "", ""
    if " |- " not in text:
        raise InputError(
            f"expected name, premises |- conclusion and truth function, two spaces apart: {line}"
        )
    if function not in TRUTH_FUNCTIONS:
        raise InputError(format_unknown("truth function", function, TRUTH_FUNCTIONS))
    options, valid_options = " ".join(rest).split(), (*FLAG_OPTIONS, *VARIADIC_OPTIONS)
    for option in options:
        if option not in valid_options and not INTRODUCTION_REGEX.fullmatch(option):
            raise InputError(format_unknown("option", option, valid_options))
    rule = Rule(name, text, TRUTH_FUNCTIONS[function], function in truth.STRONG_FUNCTIONS, frozenset(options))
    if variadic := next(filter(None, map(VARIADIC_OPTIONS.get, options)), None):
        if "events" in options:
            raise InputError(f"the option events needs two premises in Narsese; remove by={variadic.name}")
        return replace(rule, variadic=variadic)
    return _add_patterns(rule, next(filter(INTRODUCTION_REGEX.fullmatch, options), ""))


def _add_patterns(rule: Rule, introduction: str) -> Rule:
    left, _, right = rule.text.partition(" |- ")
    premises = tuple(_parse_pattern(text.removesuffix(GOAL)) for text in left.split("; "))
    if len(premises) > 2 or (len(premises) < 2 and (introduction or "events" in rule.options)):
        raise InputError(f"expected two premises, or one without events, $ or #, got {len(premises)}")
    conclusion, name = _parse_pattern(right.removesuffix(GOAL)), introduction[1:2].strip("+")
    if name and not all(create_variable("%" + name) in list_variables(p) for p in (*premises, conclusion)):
        raise InputError(f"{introduction} needs the metavariable {name} in both premises and the conclusion")
    if introduction.endswith("+") and "forward" not in rule.options:
        raise InputError(f"{introduction} cannot be used backward; add the option forward")
    rule = replace(rule, premises=premises, conclusion=conclusion, introduction=introduction)
    return replace(rule, has_goal_premise=GOAL in left, punctuation=GOAL if GOAL in right else JUDGEMENT)


@lru_cache(maxsize=512)
def _parse_pattern(text: str) -> Term:
    try:
        term = parse_term(text)
    except InputError as error:
        raise InputError(f"in {text[:80]!r}, {error.message}") from None
    metavariables = [atom for atom in terms.atoms(term) if METAVARIABLE_REGEX.fullmatch(atom.name)]
    if term.variables or not metavariables:
        raise InputError(f"expected capital letters for the terms of {text[:80]!r}, and no variables")
    return terms.replace_subterms(term, {atom: create_variable("%" + atom.name) for atom in metavariables})


@cache
def load_rule_table() -> RuleTable:
    file = Path(__file__).with_name("rules.txt")
    return RuleTable(file.read_text(encoding="utf-8"), file)
