"""A CUSUM test for an action that has stopped producing a goal, and the reset that follows it."""

from math import log

from cogwire.nars.reinforcement.hyperparameters import Hyperparameters
from cogwire.nars.reinforcement.transition_model import Action, Context, Event, State, TransitionModel


def detect_change(
    context: Context, state: State, action: Action, goal: Event, occurred: bool, params: Hyperparameters
) -> bool:
    """Add one trial to the CUSUM statistic of `action` in `context`; return whether it signals a change."""
    counts = context.counts[action]
    if not (successes := counts.outcomes.get(goal)):
        return False
    rate, ratio = successes / (counts.trials + 2), params.cusum_rate_ratio
    if context is not state.joint_context:  # a failure is expected if the other events always implied one
        joint = state.joint_context.counts[action]
        rate = min(rate, (joint.outcomes.get(goal, 0.0) + rate) / joint.trials)
    cusum = counts.cusum + log(ratio if occurred else (1 - rate * ratio) / (1 - rate))
    counts.cusum = cusum if cusum > 0 else 0.0
    return cusum > params.cusum_threshold


def discount_counts(
    model: TransitionModel, context: Context, action: Action, goal: Event, is_global: bool, max_trials: int
) -> None:
    """Scale the counts around `context`, or all if `is_global`, down to `max_trials`."""
    states = [state for state in model.states if context in state.event_contexts]
    contexts = {related for state in states for related in (context, state.joint_context, state.own_context)}
    for related in contexts:
        if action in related.counts and goal in related.counts[action].outcomes:
            related.counts[action].outcomes[goal] /= 2
    for state in model.states if is_global else states:
        state.visit_count = min(state.visit_count, max_trials)
    local_counts = (counts for related in contexts for counts in related.counts.values())
    for counts in model.iter_counts() if is_global else local_counts:
        counts.scale_counts(min(max_trials / counts.trials, 1.0))
        counts.cusum = 0.0
