"""The settings of a reasoner. Their names are keys in saved files."""

from dataclasses import dataclass, field, fields
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.nars.narsese.parser import parse_term
from cogwire.nars.narsese.terms import Term, is_operation

DEFAULT_EXPLORATION = 0.2
MAX_OPERATION_COUNT = 1000
MAX_SETTING_VALUE = 10**9
LEARNING_MODES = ("surprise", "contrast", "induction")


def _declare_range(default: float | None, minimum: float, maximum: float = MAX_SETTING_VALUE) -> Any:
    """Return a numeric field. It takes integers only, unless `default` is a float."""
    return field(default=default, metadata={"range": (minimum, maximum)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Work is counted in steps: one lookup or one rule application. Replace the settings between cycles."""

    horizon: float = _declare_range(1.0, 1e-6)
    """k: the amount of future evidence that confidence is measured against."""
    capacity: int | None = _declare_range(None, 1)
    """The maximum number of concepts. With None, eternal input is never evicted; see `term_limits`."""
    task_capacity: int = _declare_range(1000, 1)
    """The maximum number of tasks queued for forward inference, and of evictable goals."""
    question_capacity: int | None = _declare_range(None, 1)
    """The maximum number of active questions. With None, no input question is evicted."""
    activity_decay: float = _declare_range(0.99, 0.001, 0.999999999)
    """The fraction of its priority that a concept or task keeps from one cycle to the next."""
    event_half_life: float = _declare_range(40.0, 0.001)
    """The distance in cycles at which an event keeps half its confidence."""
    event_window: int = _declare_range(20, 1)
    """The maximum distance in cycles between events that are premises together."""
    novelty: int = _declare_range(3, 0)
    """The occurrences of an event or goal that get full inference. Later ones pair with input only."""
    steps_per_cycle: int = _declare_range(4, 1)
    """The long-run rate of work."""
    burst: int = _declare_range(2000, 1)
    """The maximum number of steps that idle cycles accumulate for new input."""
    input_budget: int = _declare_range(1500, 0)
    """The steps of forward inference that each input adds to the work budget."""
    question_budget: int = _declare_range(16_000, 1)
    """The steps of a question's longest search."""
    partners: int = _declare_range(6, 1)
    """The maximum number of beliefs that forward inference pairs with a task under one rule."""
    min_confidence: float = _declare_range(0.1, 1e-6, 0.99)
    """Forward inference drops weaker conclusions. Backward search does not."""
    max_complexity: int = _declare_range(24, 1)
    """Forward inference drops conclusions of a larger term size, unless a premise is as large."""
    decision_threshold: float = _declare_range(0.501, 0, 1)
    """The desire expectation that a hypothesis must give an operation for it to be executed."""
    operations: tuple[str, ...] = ()
    """The operations that exploration may select, in Narsese: `^left` or `<({SELF} * key) --> ^pick>`."""
    exploration: float = _declare_range(DEFAULT_EXPLORATION, 0, 1)
    """The weight of rarely tried `operations`. At 0, none is tried without evidence."""
    anticipation_confidence: float = _declare_range(0.2, 0, 1)
    """The confidence of a hypothesis's first failure. Later ones count in full; at 0, none counts."""
    learning: str = "surprise"
    """What a labelled batch is evidence for. `induction`: its label. `contrast`: also against all others.
    `surprise`: its label and against the runner-up, in proportion as the margin is below `clear_lead`."""
    clear_lead: float = _declare_range(0.01, 1e-9, 1)
    """The margin in expectation over the runner-up label at which a training example changes nothing."""
    sure_lead: float = _declare_range(0.003, 1e-9, 1)
    """The margin at which perception requests no further fixation, and acts."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.metadata and not (value is None and setting.default is None):
                is_integer = not isinstance(setting.default, float)
                _check_range(setting.name, value, is_integer, *setting.metadata["range"])
        if self.learning not in LEARNING_MODES:
            raise InputError(format_unknown("kind of learning", self.learning, LEARNING_MODES))
        parse_operations(self.operations)


def _check_range(name: str, value: Any, is_integer: bool, minimum: float, maximum: float) -> None:
    if not (hasattr(value, "__index__" if is_integer else "__float__") and minimum <= value <= maximum):
        kind = "an integer" if is_integer else "a number"
        raise InputError(f"{name} must be {kind} from {minimum:,} to {maximum:,}, got {value!r:.40}")


def parse_operations(texts: tuple[str, ...]) -> tuple[Term, ...]:
    """Return the distinct operation terms in `texts`, a value of `Settings.operations`."""
    if isinstance(texts, str) or len(texts) > MAX_OPERATION_COUNT:
        expected = f"a list of at most {MAX_OPERATION_COUNT:,}, such as ('^left', '^right')"
        raise InputError(f"operations must be {expected}, got {texts!r:.40}")
    terms = tuple(dict.fromkeys(map(parse_term, texts)))
    for term in terms:
        if term.variables or not is_operation(term):
            example = "^left or <({SELF} * key) --> ^pick>"
            raise InputError(f"operations must have the form {example}, got {term.text:.80}")
    return terms
