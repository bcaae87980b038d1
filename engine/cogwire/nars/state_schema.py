"""The format of a reasoner's saved state. The keys never change, so that later releases can read it.

Terms and beliefs are listed once and referenced by index. A field has the name of the attribute that it
saves; `field(name=...)` gives the key where that differs. Fields with defaults are absent in version 1.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from cogwire.io.schema import Probability, Schema

MAX_INTEGER = 2**63 - 1

Integer = Annotated[int, Meta(ge=-MAX_INTEGER, le=MAX_INTEGER)]
Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
Index = Count
Real = Annotated[float, Meta(ge=-MAX_INTEGER, le=MAX_INTEGER)]
RandomState = tuple[Count, tuple[Annotated[int, Meta(ge=0, lt=2**32)], ...], Real | None]
WorkBudgetState = tuple[Integer, Count]


class BeliefColumns(Schema):
    term: list[Index]
    frequency: list[Probability]
    confidence: list[Annotated[float, Meta(ge=0, lt=1)]]
    time: list[Integer | None]
    stamp: list[Annotated[tuple[Integer, ...], Meta(min_length=1)]] = field(name="trail")
    created: list[Count]
    rule: list[str]
    punctuation: list[Literal[".", "!", "?", "@"]]
    intervals: list[tuple[Count, ...]] = field(name="gaps")
    premises: list[list[Index]]
    stamp_range: list[tuple[Integer, Integer] | None] = field(name="span")
    depth: list[Count]
    observation_count: list[Count] = field(name="observations")
    first_input_time: list[Integer | None] = field(name="since")
    is_input: list[bool] = field(name="given")
    is_eternalized: list[bool] = field(name="firm")  # saved negated


class ConceptColumns(Schema):
    term: list[Index]
    serial: list[Count]
    is_input: list[bool] = field(name="told")
    input_belief: list[Index | None] = field(name="given")
    best_belief: list[Index | None] = field(name="best")
    event: list[Index | None]
    prediction: list[Index | None] = field(name="forecast")
    occurrence_count: list[Count] = field(name="occurrences")
    observed_at: list[Count] = field(name="observed")
    unproductive_at: list[Integer] = field(name="barren")
    pinned: list[bool] | None = None


class ConceptTables(Schema):
    told: ConceptColumns
    derived: ConceptColumns
    goals: ConceptColumns


class MemoryCounts(Schema):
    serial: Count
    knowledge_count: Count = field(name="knowledge")
    evicted_count: Count = field(name="forgotten")
    evicted_input_count: Count = field(name="forgotten_inputs")


class TaskQueueCounts(Schema):
    input_balance: Integer = field(name="budget")
    serial: Count


class QuestionState(Schema):
    sentence: Annotated[list[str | bool], Meta(min_length=2, max_length=3)]
    term: Index
    time: Integer | None
    is_internal: bool = field(name="silent")
    budget: Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
    is_prepaid: bool = field(name="prepaid")
    best_answer: Index | None = field(name="best")
    due_time: Integer | None = field(name="due")
    retry_count: Count = field(name="looks")
    watched_terms: list[Index] = field(name="watched")
    is_expedited: bool = field(name="funded", default=False)
    expedited_count: Count = field(name="funded_count", default=0)


class ReasonerState(Schema):
    now: Count
    inputs: Count
    random: tuple[RandomState, RandomState]  # of the inference cycle and of the action selector
    counts: MemoryCounts
    terms: list[tuple[str, str | Annotated[list[Index], Meta(min_length=1)]]]  # op, and name or arguments
    beliefs: BeliefColumns
    concepts: ConceptTables
    activity: list[tuple[Index, Probability, Count]]  # term, priority, time
    tasks: list[tuple[bool, Real, Count, Probability, Index, bool]]  # the fields of `Task`
    attention: TaskQueueCounts
    credit: tuple[WorkBudgetState, WorkBudgetState, WorkBudgetState]  # tasks, short and long searches
    events: list[Index]
    sequences: list[Index]
    expected: list[tuple[Integer, Index]]  # deadline, prediction
    questions: list[QuestionState]
    procedures: Any  # validated by the action selector
    senses: Any  # validated by the perception channel
    changes: list[Index] = field(default_factory=list)


class ReasonerFile(Schema):
    settings: dict[str, Any]
    state: Any
    version: Count = 1
