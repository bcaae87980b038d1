"""Action values in a state, estimated from the counts of the contexts that hold in it.

Evidence is scarce for a specific context and plentiful for a general one. So each estimate backs off: it
starts from the single events, and the joint observation and then the state correct it as their trials allow.
"""

from collections.abc import Iterator
from operator import mul

from cogwire.nars.reinforcement.hyperparameters import Hyperparameters
from cogwire.nars.reinforcement.transition_model import Action, Actions, Context, Event, GoalSet, State

Tally = tuple[float, float]  # successes and trials
Effect = tuple[Action, int, float]  # action, lag, and change in the rate of a goal


def estimate_action_values(
    state: State, actions: Actions, goals: GoalSet, params: Hyperparameters
) -> tuple[list[float], list[float]]:
    """Return each action's value, and an adjustment that is used only to rank it."""
    values, adjustments = _estimate_successor_values(state, actions, params)
    for goal, weight in goals.weights.items():
        probabilities = _estimate_probabilities(state, actions, goal, abs(goals.average_reward), params)
        for index, probability in enumerate(probabilities):
            values[index] += weight * probability
    return values, adjustments


def _estimate_advantages(context: Context, params: Hyperparameters) -> tuple[float, dict[Action, float]]:
    """Return the mean successor value of `context`, and each action's advantage, shrunk by its noise."""
    values = {action: counts.compute_successor_value() for action, counts in context.counts.items()}
    value_sum, trials, squared_error, sample_count = 0.0, 0.5, 0.0, 0.0
    for action, counts in context.counts.items():
        mean = values[action]
        value_sum += counts.trials * mean
        trials += counts.trials
        if len(counts.successors) > 1:
            for successor, count in counts.successors.items():
                squared_error += count * (successor.value - mean) ** 2
                sample_count += count
    baseline, noise = value_sum / trials, params.successor_noise * squared_error / (sample_count or 1) + 1e-12
    for action, counts in context.counts.items():
        advantage, distinct = values[action] - baseline, len(counts.successors)
        repeats = max(sum(counts.successors.values()) - distinct, 0) + 1  # single occurrences are noise
        shrinkage = repeats / (repeats + distinct / 2) * advantage**2 / (advantage**2 + noise / repeats)
        values[action] = shrinkage * advantage
    return baseline, values


def _estimate_successor_values(
    state: State, actions: Actions, params: Hyperparameters
) -> tuple[list[float], list[float]]:
    values, weight = [0.0] * len(actions), 1 / len(state.event_contexts)
    prior, discount = params.successor_prior, params.discount
    for context in state.event_contexts:
        baseline, advantages = _estimate_advantages(context, params)
        for index, action in enumerate(actions):
            values[index] += weight * (baseline + advantages.get(action, 0.0))
    for context in state.contexts[len(state.event_contexts) :]:
        error_sum, trials, prior_weights = 0.0, prior, [1.0] * len(actions)
        for index, action in enumerate(actions):
            if counts := context.counts.get(action):
                error = counts.trials * (counts.compute_successor_value() - values[index])
                error_sum += error
                trials += counts.trials
                values[index] += error / (counts.trials + prior)
                prior_weights[index] = prior / (counts.trials + prior)
    # If a state is worse than its observation is in general, so are the actions not yet tried in it.
    return [discount * value for value in values], [discount * w * error_sum / trials for w in prior_weights]


def _estimate_probabilities(
    state: State, actions: Actions, goal: Event, rate: float, params: Hyperparameters
) -> list[float]:
    """Return the probability that each action produces `goal` before the next step, given its base `rate`.

    The state's own trials are left out of the general counts. Otherwise the usual action of a good state
    would look good everywhere, and no other would be tried there.
    """
    own_tallies, estimates = [_count_successes(state.own_context, action, goal) for action in actions], []
    for context in state.event_contexts:
        successes, trials = rate, 1.0
        for counts in context.counts.values():
            successes += counts.outcomes.get(goal, 0.0)
            trials += counts.trials
        mean, row = min(successes / trials, 1.0), []
        for index, action in enumerate(actions):
            tally = _count_successes(context, action, goal, own_tallies[index])
            row.append(_update_estimate(mean, tally, params.event_prior, params))
        estimates.append(row)
    result, prior = estimates[0], params.context_prior
    if len(estimates) > 1:  # an event counts as far as it deviates from `rate`, which a distractor does not
        weights = [max(max(row) - rate, rate - min(row)) ** 2 + 1e-4 for row in estimates]
        weight_sum = sum(weights)
        for index, column in enumerate(zip(*estimates, strict=True)):
            tally = _count_successes(state.joint_context, actions[index], goal, own_tallies[index])
            mean = sum(map(mul, weights, column)) / weight_sum
            result[index] = _update_estimate(mean, tally, prior, params)
    observed = expected = params.state_prior
    for index, (successes, trials) in enumerate(own_tallies):
        observed += successes
        expected += trials * result[index]
    for index, tally in enumerate(own_tallies):
        result[index] = _update_estimate(min(result[index] * observed / expected, 1.0), tally, prior, params)
    return result


def _count_successes(context: Context, action: Action, goal: Event, excluded: Tally = (0.0, 0.0)) -> Tally:
    counts = context.counts.get(action)
    if counts is None or counts.trials <= excluded[1]:
        return 0.0, 0.0
    trials = counts.trials - excluded[1]
    return min(max(counts.outcomes.get(goal, 0.0) - excluded[0], 0.0), trials), trials


def _update_estimate(estimate: float, tally: Tally, prior: float, params: Hyperparameters) -> float:
    """Return the posterior mean of a probability, where `estimate` counts as at least `prior` trials."""
    successes, trials = tally
    if not trials:
        return estimate
    # A rare success is probably chance, unless the action nearly always succeeds.
    rarity = ((1 - estimate) * (1 - successes / (trials + 0.5))) ** 2
    prior += params.rare_reward_prior * rarity / (estimate + 0.01)
    return (successes + prior * estimate) / (trials + prior)


def estimate_effects(state: State, goals: GoalSet, params: Hyperparameters) -> dict[Action, float]:
    """Return each action's significant effect on the reward, summed over lags. Distractors have none.

    The joint observation outweighs the single events as an action's trials in it grow.
    """
    effects: dict[Action, float] = {}
    joint, prior = state.joint_context, params.effect_prior
    for goal, weight in goals.weights.items():
        for context in state.shared_contexts:
            for action, _, effect in find_lagged_effects(context, goal, params):
                if len(state.event_contexts) > 1:
                    trials = joint.get_trial_count(action)
                    effect *= (trials if context is joint else prior) / (trials + prior)
                effects[action] = effects.get(action, 0.0) + weight * effect
    return effects


def find_lagged_effects(context: Context, goal: Event, params: Hyperparameters) -> Iterator[Effect]:
    """Yield each action and lag at which the rate of `goal` differs significantly from that of `context`."""
    zeros = [0.0] * params.lag_count
    rows = [counts.goals_by_lag.get(goal, zeros) for counts in context.counts.values()]
    trials = sum(counts.trials for counts in context.counts.values())
    if len(rows) < 2 or trials <= params.min_effect_trials:
        return
    rates = [sum(column) / trials for column in zip(*rows, strict=True)]
    for (action, counts), row in zip(context.counts.items(), rows, strict=True):
        # A difference at every lag only shows that the action was tried in better or worse periods.
        ratios = sorted((n + 1) / (counts.trials * rate + 1) for n, rate in zip(row, rates, strict=True))
        exposure = counts.trials * ratios[params.lag_count // 2]
        for lag, rate in enumerate(rates):
            effect = min(row[lag] / exposure, 1.0) - rate
            if abs(effect) > params.min_effect and (effect < 0 or row[lag] >= params.min_effect_successes):
                noise = params.significance**2 * rate * (1 - rate) * (1 - counts.trials / trials) / exposure
                if effect**2 > noise > 0:
                    yield action, lag, effect - noise / effect
