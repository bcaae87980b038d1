"""The output of a reasoner: answers, executions and reports."""

from dataclasses import dataclass, field
from typing import Literal

from cogwire.nars.logic.belief import Belief
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.sentence import PRESENT, Sentence
from cogwire.nars.narsese.terms import Term, operation_parts


@dataclass(frozen=True, slots=True)
class Answer:
    question: Sentence
    sentence: Sentence
    belief: Belief
    """The derivation from which `Reasoner.explain` proves this answer."""


@dataclass(slots=True)
class Execution:
    """An operation and its reasons. With no hypothesis, it was exploration or was itself the goal."""

    operation: Term
    goal: Belief | None = None
    hypothesis: Belief | None = None
    precondition: Belief | None = None
    expectation: float = 0.0
    explored: bool = False
    time: int = 0
    seen: tuple[str, ...] = ()
    """The texts of the batches that caused it, if any."""
    policy: Literal["goal", "planner", "reinforcement", "perception"] = "goal"
    """What selected the operation; "goal" if the operation was itself the goal."""

    @property
    def name(self) -> str:
        """The operator, such as `^left`."""
        return (operation_parts(self.operation) or ("", ()))[0]

    @property
    def arguments(self) -> tuple[Term, ...]:
        return (operation_parts(self.operation) or ("", ()))[1]

    @property
    def sentence(self) -> Sentence:
        """The event of its execution. A query variable that it left unbound becomes a dependent one."""
        unbound = (old for old in terms.list_variables(self.operation) if old.variables == terms.QUERY)
        names = {old: terms.create_variable(f"#asked{old.name[1:]}") for old in unbound}
        return Sentence(terms.rename_variables(self.operation, names), tense=PRESENT)


@dataclass(slots=True)
class Report:
    """The output of one call. Each list is in order of time."""

    answers: list[Answer] = field(default_factory=list)
    executed: list[Execution] = field(default_factory=list)
    derived: list[Belief] = field(default_factory=list)
    """Conclusions, subgoals and sub-questions, each with a `.sentence`; only if `report_derived` is on."""
    inputs: list[Belief] = field(default_factory=list)
    """The input judgements and goals, as they were stored."""
