"""Converts the action selector and its learners to and from the format in `state_schema`."""

from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import asdict

from cogwire.io.schema import Schema, encode_state
from cogwire.nars.decision import state_schema as schema
from cogwire.nars.decision.action_selector import ActionSelector
from cogwire.nars.decision.model_beliefs import create_precondition
from cogwire.nars.logic.belief import Belief
from cogwire.nars.narsese.parser import parse_stored_term
from cogwire.nars.perception.state_schema import decode_with_terms
from cogwire.nars.procedural.anticipation import Anticipation
from cogwire.nars.procedural.event_history import ObservedEvent
from cogwire.nars.procedural.hypothesis_table import Hypothesis
from cogwire.nars.procedural.planner import PlanAttempt
from cogwire.nars.reinforcement.learner import ModelBasedLearner
from cogwire.nars.reinforcement.transition_model import Context, GoalSet, TransitionCounts
from cogwire.nars.reports import Execution

S = TypeVar("S", bound=Schema)

_encode_event = attrgetter("term", "frequency", "confidence", "time", "operation_count")
_BELIEF_FIELDS = "term", "frequency", "confidence", "time", "punctuation", "intervals", "observation_count"


def _read_fields(source: object, saved_type: type[S], **converted: Any) -> S:
    """Return a `saved_type` of the `converted` fields and, for the others, the attributes of `source`."""
    names = saved_type.__struct_fields__
    return saved_type(*[converted[name] if name in converted else getattr(source, name) for name in names])


def _write_fields(target: object, saved: Schema, *excluded: str) -> None:
    for name, value in asdict(saved).items():
        if name not in excluded:
            setattr(target, name, value)


def _encode_belief(belief: Belief | None) -> Any:
    return belief and [getattr(belief, name) for name in _BELIEF_FIELDS]


def _decode_belief(row: Any) -> Any:
    return row and Belief(**dict(zip(_BELIEF_FIELDS, row, strict=True)))


def export_state(selector: ActionSelector) -> Any:
    learner = selector.hypothesis_learner
    history, table = learner.history, learner.hypotheses
    saved_history = _read_fields(
        history,
        schema.SavedHistory,
        events=[*map(_encode_event, history.events)],
        inferred=[*map(_encode_event, history.inferred.values())],
        input_intervals=[*history.input_intervals],
    )
    rows = [_read_fields(hypothesis, schema.SavedHypothesis) for hypothesis in table]
    pending = learner.anticipations.pending.items()
    learners = _read_fields(
        learner,
        schema.SavedLearners,
        history=saved_history,
        hypotheses=schema.SavedHypothesisTable(rows, table.capacity),
        anticipations={term: (a.missing, a.step_times, a.confidence, a.deadline) for term, a in pending},
        demonstration=[*map(_encode_event, learner.demonstration)],
        last_plan_outcome=learner.last_plan_outcome and _encode_event(learner.last_plan_outcome),
        rl_learner=_export_rl_learner(selector.rl_learner),
    )
    saved = _read_fields(
        selector,
        schema.SavedSelector,
        learners=learners,
        attempt=_read_fields(selector.attempt, schema.SavedAttempt),
        active_goals=[*map(_encode_belief, selector.active_goals.values())],
        queued=[
            (time, e.operation, e.expectation, *map(_encode_belief, (e.goal, e.hypothesis, e.precondition)))
            for time, e in selector.queued
        ],
    )
    return encode_state(saved, attrgetter("text"))


def restore_state(selector: ActionSelector, state: Any) -> None:
    """Fill a new `selector` from a result of `export_state`. Raise `ValueError` if `state` is corrupt."""
    saved = decode_with_terms(state, schema.SavedSelector)
    learners, learner = saved.learners, selector.hypothesis_learner
    history = learner.history
    _write_fields(history, learners.history, "events", "input_intervals")
    history.events.extend(ObservedEvent(*row) for row in learners.history.events)
    history.inferred = {row[0]: ObservedEvent(*row) for row in learners.history.inferred}
    history.input_intervals.extend(learners.history.input_intervals)
    _write_fields(learner, learners, "history", "hypotheses", "anticipations", "rl_learner")
    learner.hypotheses.set_hypotheses([Hypothesis(**asdict(row)) for row in learners.hypotheses.rows])
    learner.hypotheses.capacity = learners.hypotheses.capacity
    learner.anticipations.pending = {term: Anticipation(*row) for term, row in learners.anticipations.items()}
    learner.demonstration = [ObservedEvent(*row) for row in learners.demonstration]
    learner.last_plan_outcome = learners.last_plan_outcome and ObservedEvent(*learners.last_plan_outcome)
    _restore_rl_learner(selector.rl_learner, learners.rl_learner)
    _write_fields(selector, saved, "learners", "queued")
    selector.attempt = PlanAttempt(**asdict(saved.attempt))
    selector.active_goals = {row[0]: _decode_belief(row) for row in saved.active_goals}
    for time, operation, expectation, *reasons in saved.queued:
        goal, hypothesis, precondition = map(_decode_belief, reasons)
        execution = Execution(operation, goal, hypothesis, precondition, expectation, policy="planner")
        selector.queued.append((time, execution))
    selector.update_due_cycle()


def _export_rl_learner(learner: ModelBasedLearner) -> schema.SavedRlLearner:
    indexes = {state: index for index, state in enumerate(learner.model.states)}

    def export_counts(context: Context) -> dict[Any, schema.SavedCounts]:
        saved = {}
        for action, counts in context.counts.items():
            successors = [(indexes[state], count) for state, count in counts.successors.items()]
            saved[action] = _read_fields(counts, schema.SavedCounts, successors=successors)
        return saved

    contexts = [
        schema.SavedContext(events, create_precondition(events, row.is_simultaneous), export_counts(row))
        for events, row in learner.model.contexts.items()
    ]
    states = [_read_fields(s, schema.SavedState, counts=export_counts(s.own_context)) for s in indexes]
    goal_sets = [
        _read_fields(
            goals,
            schema.SavedGoalSet,
            rewarded_action=goals.rewarded_action or "",
            state_values=[(indexes[state], value) for state, value in goals.state_values.items()],
        )
        for goals in learner.goal_sets
    ]
    return _read_fields(
        learner,
        schema.SavedRlLearner,
        model=schema.SavedModel(contexts, states),
        goal_sets=goal_sets,
        trajectory=[(indexes[state], action) for state, action in learner.trajectory],
        state=learner.state and indexes[learner.state],
        remaining_repeats=learner.exploration.remaining_repeats,
    )


def _restore_rl_learner(learner: ModelBasedLearner, saved: schema.SavedRlLearner) -> None:
    model, states, configured_actions = learner.model, learner.model.states, learner.actions
    _write_fields(learner, saved, "model", "trajectory", "remaining_repeats")
    for context in saved.model.contexts:
        model.contexts[context.events] = Context(context.events, not context.term or context.term.op != "&/")
    for state in saved.model.states:
        _write_fields(model.add_state(state.previous, state.observation, True), state, "counts")
    contexts = (*model.contexts.values(), *(state.own_context for state in states))
    tables = [context.counts for context in saved.model.contexts] + [row.counts for row in saved.model.states]
    for target, table in zip(contexts, tables, strict=True):
        for action, counts in table.items():
            target.counts[action] = restored = TransitionCounts(**asdict(counts))
            restored.successors = {states[index]: count for index, count in counts.successors}
    learner.goal_sets = [GoalSet(**asdict(row)) for row in saved.goal_sets]
    for goals, row in zip(learner.goal_sets, saved.goal_sets, strict=True):
        goals.rewarded_action = parse_stored_term(row.rewarded_action) if row.rewarded_action else None
        goals.state_values = {states[index]: value for index, value in row.state_values}
    learner.trajectory.extend((states[index], action) for index, action in saved.trajectory)
    learner.state = None if saved.state is None else states[saved.state]
    ended_count = len(learner.trajectory) - learner.is_trial_open
    ended = list(learner.trajectory)[:ended_count]
    is_counted = all(action in c.counts for state, action in ended for c in state.shared_contexts)
    if ended_count < 0 or not is_counted:
        raise ValueError("the trajectory (key 'trail') has a trial that the transition model lacks")
    learner.exploration.remaining_repeats = saved.remaining_repeats
    learner.set_actions(configured_actions, learner.exploration.scale)
