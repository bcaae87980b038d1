"""Exploration: a count-based bonus, random actions while a reward is overdue, and action repeat."""

from dataclasses import dataclass
from math import inf, sqrt
from random import Random

from cogwire.nars.reinforcement.hyperparameters import Hyperparameters
from cogwire.nars.reinforcement.transition_model import Action, Actions, GoalSet, State


@dataclass(slots=True)
class Exploration:
    random: Random
    params: Hyperparameters
    scale: float = 1.0  # 0 turns exploration off
    remaining_repeats: int = 0  # of the latest action

    def _compute_overdue_fraction(self, goals: GoalSet) -> float:
        """Return how overdue a positive reward is, from 0 to 1; 0 if no goal has a positive weight."""
        params = self.params
        allowed_steps = params.overdue_intervals / max(goals.average_reward, params.min_average_reward)
        overdue_steps = goals.steps_since_success - allowed_steps
        if overdue_steps <= 0 or max(goals.weights.values()) <= 0:
            return 0.0
        return min(overdue_steps / params.overdue_ramp_steps, 1.0)

    def compute_bonuses(self, state: State, actions: Actions, goals: GoalSet, step: int) -> list[float]:
        """Return each action's bonus. It grows with the reward variance and while a reward is overdue, and
        falls with the action's trials under the rarest event of `state`."""
        params, probability, bonuses = self.params, min(abs(goals.average_reward), 1.0), []
        overdue_bonus = params.overdue_action_bonus * self._compute_overdue_fraction(goals)
        scale = self.scale * (params.min_action_bonus + probability * (1 - probability) + overdue_bonus)
        for action in actions:
            min_trials = inf
            for context in state.event_contexts:
                counts = context.counts.get(action)
                age = (step - counts.last_trial_step) / params.trial_half_life_steps if counts else 0.0
                min_trials = min(min_trials, counts.trials / (1 + age) if counts else 0.0)
            bonuses.append(scale * (1 / sqrt(min_trials + 0.5)))
        return bonuses

    def should_act_randomly(self, goals: GoalSet) -> bool:
        overdue = self._compute_overdue_fraction(goals)
        epsilon = self.params.overdue_epsilon * overdue * min(self.scale, 2)
        return overdue > 0 and self.random.random() < epsilon

    def select_repeated_action(self, state: State, actions: Actions, goals: GoalSet) -> Action:
        """Select a least tried action and repeat it, longer each time: some actions work only if repeated."""
        selected, rewarded, min_repeats = state.cached_action, goals.rewarded_action, self.params.min_repeats
        trials = {action: state.joint_context.get_trial_count(action) for action in actions}
        if rewarded in trials:  # where this action works, it works at once
            trials[rewarded] *= min_repeats
        min_trials = min(trials.values())
        if trials[selected] > min_trials:
            selected = self.random.choice([action for action in trials if trials[action] == min_trials])
        repeats = max(min_repeats - 1, int(min_trials))
        self.remaining_repeats = repeats // min_repeats if selected == rewarded else repeats
        return selected
