"""The format of the `procedures` part of a reasoner's saved state. The keys never change.

A field has the name of the attribute that it saves; `field(name=...)` gives the key where that differs.
Terms are saved as Narsese, and the reinforcement learner's states are referenced by index.
"""

from typing import Annotated, Literal

from msgspec import Meta, field

from cogwire.io.schema import Probability, Schema
from cogwire.nars.narsese.terms import Term
from cogwire.nars.perception.state_schema import Confidence
from cogwire.nars.state_schema import MAX_INTEGER, Count, Index, Integer, Real

Weight = Annotated[float, Meta(ge=0, le=MAX_INTEGER)]
EventRow = tuple[Term, Probability, Confidence, Integer, Count]  # the fields of `ObservedEvent`
Punctuation = Literal[".", "!", "?", "@"]
BeliefRow = tuple[Term, Probability, Confidence, Integer | None, Punctuation, tuple[Count, ...], Count]
AnticipationRow = tuple[tuple[Term, ...], tuple[Integer, ...], Confidence, Integer]


class SavedCounts(Schema):
    trials: Annotated[float, Meta(ge=0.5, le=MAX_INTEGER)]
    outcomes: dict[Term, Weight]
    successors: list[tuple[Index, Weight]]
    goals_by_lag: dict[Term, Annotated[list[Weight], Meta(min_length=8, max_length=8)]] = field(name="late")
    goals_in_window: dict[Term, Weight] = field(name="soon")
    last_trial_step: Count = field(name="last_tried")
    cusum: Weight = field(name="alarm")
    has_effect: bool = field(name="effective")


class SavedContext(Schema):
    events: tuple[Term, ...]
    term: Term | None
    counts: dict[Term, SavedCounts] = field(name="links")


class SavedState(Schema):
    previous: tuple[Term, ...] = field(name="before")
    observation: tuple[Term, ...] = field(name="situation")
    value: Real
    visit_count: Count = field(name="visits")
    cached_action: Term | None = field(name="choice")
    is_exploratory: bool = field(name="curious")
    counts: dict[Term, SavedCounts] = field(name="links")


class SavedModel(Schema):
    contexts: list[SavedContext]
    states: list[SavedState]


class SavedGoalSet(Schema):
    weights: dict[Term, Annotated[float, Meta(ge=-1, le=1)]] = field(name="goals")
    step_count: Count = field(name="steps")
    average_reward: Real = field(name="rate")
    success_count: Count = field(name="successes")
    steps_since_success: Count = field(name="waited")
    min_success_interval: Count = field(name="quickest")
    rewarded_action: str = field(name="means")  # "" for none
    state_values: list[tuple[Index, Real]] = field(name="values")


class SavedRlLearner(Schema):
    actions: tuple[Term, ...] = field(name="operations")
    model: SavedModel = field(name="known")
    goal_sets: Annotated[list[SavedGoalSet], Meta(min_length=1)] = field(name="pursuits")
    trajectory: list[tuple[Index, Term]] = field(name="trail")
    state: Index | None
    is_trial_open: bool = field(name="open")
    trial_start_time: Count = field(name="began")
    outcomes: dict[Term, Integer]
    new_events: dict[Term, Integer] = field(name="news")
    delays: dict[Term, Integer]
    step_count: Count = field(name="step")
    remaining_repeats: Count = field(name="persist")
    backup_budget: Weight = field(name="sweeps")
    sweep_index: Count = field(name="swept")


class SavedHistory(Schema):
    events: list[EventRow] = field(name="seen")
    inferred: list[EventRow]
    input_intervals: list[Integer] = field(name="gaps")
    time: Integer | None
    operation_count: Count = field(name="turn")
    count_at_last_event: Count = field(name="latest")


class SavedHypothesis(Schema):
    term: Term
    intervals: tuple[Count, ...] = field(name="gaps")
    created: Count
    updated: Count
    input_positive: Weight = field(name="told_for")
    input_negative: Weight = field(name="told_against")
    positive: Weight
    negative: Weight
    observation_count: Count = field(name="observations")
    streak: Integer
    is_indirect: bool = field(name="indirect")
    is_discovered: bool = field(name="found")
    is_pinned: bool | None = field(name="pinned", default=None)

    def __post_init__(self) -> None:
        if self.is_pinned is None:  # version 1 lacks the key
            self.is_pinned = self.input_positive + self.input_negative > 0


class SavedHypothesisTable(Schema):
    rows: list[SavedHypothesis]
    capacity: Count = field(name="room")


class SavedLearners(Schema):
    history: SavedHistory = field(name="scene")
    hypotheses: SavedHypothesisTable
    anticipations: dict[Term, AnticipationRow] = field(name="tester")
    is_own_operation: bool = field(name="own")
    is_planned_operation: bool = field(name="planned")
    is_instructed: bool = field(name="taught")
    demonstration: list[EventRow] = field(name="awaiting")
    last_plan_outcome: EventRow | None = field(name="landmark")
    induction_tokens: Real = field(name="attention")
    is_throttled: bool = field(name="resting")
    rl_learner: SavedRlLearner = field(name="habits")


class SavedAttempt(Schema):
    use_counts: dict[Term, Count] = field(name="uses")
    achieved: list[Term]
    is_generalized: bool = field(name="guessing")
    is_stuck: bool = field(name="stuck")


class SavedSelector(Schema):
    learners: SavedLearners = field(name="learned")
    active_goals: list[BeliefRow] = field(name="standing")
    positive_goals: dict[Term, Probability] = field(name="wanted")
    negative_goals: dict[Term, Probability] = field(name="aversions")
    queued: list[tuple[Integer, Term, Probability, BeliefRow | None, BeliefRow | None, BeliefRow | None]]
    replan_time: Integer | None = field(name="review")
    positive_goal_time: Integer | None = field(name="hoped")
    last_goal_text: str = field(name="acted_for")
    last_action_time: Count = field(name="acted_at")
    has_waited: bool = field(name="waited")
    attempt: SavedAttempt
