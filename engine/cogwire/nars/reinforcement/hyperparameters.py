"""The learner's tuning constants. A step is one decision, and a goal's reward is at most 1."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Hyperparameters:
    # Bounds on memory and on the time of a step
    max_states: int = 3000
    max_observation_size: int = 10
    max_trajectory_length: int = 32
    max_goal_sets: int = 8
    max_successors: int = 12  # per action and context
    max_outcomes: int = 32  # per action and context
    max_trial_outcomes: int = 256

    # Transition model
    max_trials: int = 1000  # above this, counts decay so that the model can follow drift
    count_decay: float = 0.75
    lag_count: int = 8  # a reward is credited to this many latest steps; part of the saved format
    reward_prior_steps: int = 10  # shrinks the early average reward towards 0
    max_reward_window: int = 1000  # steps

    # Action values. A prior is the number of pseudo-trials that a more general estimate counts as.
    discount: float = 0.9
    successor_prior: float = 6.0
    successor_noise: float = 2.0  # squared standard errors at which a difference is shrunk by half
    event_prior: float = 0.2
    context_prior: float = 3.0
    state_prior: float = 3.0  # successes needed to separate a state's reward rate from the general one
    rare_reward_prior: float = 12.0  # successes needed to separate one action's rate of a rare reward
    effect_prior: float = 6.0  # trials at which an observation weighs as much as its single events
    min_effect: float = 0.1  # a smaller one may only reflect the states that the action was tried in
    min_effect_trials: int = 8
    min_effect_successes: int = 2  # with fewer, chance can look significant
    significance: float = 3.0  # standard errors

    # Value iteration: more backups propagate values sooner, and cost time.
    warmup_steps: int = 1500  # values change fast at first, so these steps get extra backups
    warmup_offset_steps: int = 100
    states_per_backup: int = 128  # each step backs up one state per this many, and at most one
    new_goal_sweeps: int = 10
    trajectory_backup_successes: int = 8  # the first successes are backed up along the trajectory
    policy_cache_visits: int = 64  # after this many, a state's action is recomputed only periodically
    policy_cache_trials: int = 16  # that the cached action needs
    policy_refresh_visits: int = 8  # the period at first
    policy_refresh_growth_visits: int = 128  # the period grows by 1 per this many visits

    # Exploration
    state_bonus: float = 0.06  # the value of an unvisited state
    min_action_bonus: float = 0.012
    overdue_action_bonus: float = 0.3
    overdue_epsilon: float = 0.25  # random actions break cycles
    overdue_intervals: int = 4  # a reward is overdue after this many mean intervals
    overdue_ramp_steps: int = 240
    min_average_reward: float = 0.02  # bounds the mean interval
    trial_half_life_steps: int = 3000  # old trials count less, so that actions are tried again
    min_repeats: int = 3  # consecutive trials before an action counts as having no effect

    # Change detection
    cusum_rate_ratio: float = 0.25  # the reward rate after a change, relative to the rate before it
    cusum_threshold: float = 6.0  # log odds
    reset_trials: int = 2  # what a count is worth after a change
    global_reset_steps: int = 50  # a change after this many steps without reward resets every count
