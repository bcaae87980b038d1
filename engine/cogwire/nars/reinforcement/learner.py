"""The learner: model updates, value-iteration sweeps and action selection."""

from collections import deque
from math import sqrt
from random import Random

from cogwire.nars.reinforcement.action_values import estimate_action_values, estimate_effects
from cogwire.nars.reinforcement.change_detection import detect_change, discount_counts
from cogwire.nars.reinforcement.exploration import Exploration
from cogwire.nars.reinforcement.hyperparameters import Hyperparameters
from cogwire.nars.reinforcement.transition_model import Action, Event, GoalSet, State, TransitionModel


class ModelBasedLearner:
    """A trial runs from an action to the next decision: `begin_trial` starts it, `observe_state` ends it."""

    def __init__(self, random: Random, params: Hyperparameters) -> None:
        self.random, self.params = random, params
        self.actions: tuple[Action, ...] = ()
        self.model, self.exploration = TransitionModel(), Exploration(random, params)
        self.goal_sets = [GoalSet({})]  # the active one is last
        self.trajectory: deque[tuple[State, Action]] = deque(maxlen=params.max_trajectory_length)
        self.state: State | None = None
        self.is_trial_open = False
        self.trial_start_time = 0
        self.outcomes: dict[Event, int] = {}  # the events since the last action, with their times
        self.new_events: dict[Event, int] = {}  # those of them that form the next observation
        self.delays: dict[Event, int] = {}  # the latest time from an action to each outcome
        self.step_count = 0
        self.backup_budget = 0.0
        self.sweep_index = 0

    @property
    def goal_weights(self) -> dict[Event, float]:
        return self.goal_sets[-1].weights

    @property
    def last_trial(self) -> tuple[tuple[Event, ...], Action] | None:
        return (self.trajectory[-1][0].observation, self.trajectory[-1][1]) if self.trajectory else None

    def set_actions(self, actions: tuple[Action, ...], exploration_scale: float) -> None:
        if (actions, exploration_scale) != (self.actions, self.exploration.scale):
            self.actions = actions
            self.exploration = Exploration(self.random, self.params, exploration_scale)
            for state in self.model.states:
                state.cached_action = None

    def set_goals(self, weights: dict[Event, float]) -> None:
        previous, states, params = self.goal_sets[-1], self.model.states, self.params
        if weights == previous.weights:
            return
        previous.state_values = {state: state.value for state in states}
        goals = next((old for old in self.goal_sets if old.weights == weights), GoalSet(dict(weights)))
        self.goal_sets = [old for old in self.goal_sets if old is not goals] + [goals]
        del self.goal_sets[: -params.max_goal_sets]
        for state in states:
            state.value, state.cached_action = goals.state_values.get(state, 0.0), None
        if not goals.step_count:  # the model learned for other goals may already lead to these
            self.backup_budget += min(params.new_goal_sweeps * len(states), params.max_states)
            goals.success_count = int(any(map(goals.is_rewarded, self.model.iter_counts())))
        goals.state_values = {}

    def observe_event(self, event: Event, time: int) -> None:
        self.new_events[event] = time
        if self.is_trial_open and len(self.outcomes) < self.params.max_trial_outcomes:
            self.outcomes[event] = time
        if len(self.new_events) > self.params.max_observation_size:
            del self.new_events[next(iter(self.new_events))]

    def observe_state(self) -> State:
        """Return the current state, and end the open trial. Without new events the observation repeats."""
        events, goals = self.new_events, self.goal_sets[-1].weights
        if self.state and not self.is_trial_open:
            if not events:
                return self.state
            previous = self.state.previous
        else:
            previous = self.state.observation if self.state else ()
        observation = tuple([event for event in events if event not in goals] or events) or previous
        state = self.model.state_index.get((previous, observation)) or self._add_state(previous, observation)
        if self.is_trial_open:
            self._learn_transition(state)
        self.state, self.is_trial_open = state, False
        return state

    def _add_state(self, previous: tuple[Event, ...], observation: tuple[Event, ...]) -> State:
        model, max_states = self.model, self.params.max_states
        if len(model.states) >= max_states:
            model.evict_states(max_states // 2, protected={state for state, _ in self.trajectory})
            self.delays = {event: delay for event, delay in self.delays.items() if (event,) in model.contexts}
            for goals in self.goal_sets:
                values = goals.state_values
                goals.state_values = {state: values[state] for state in model.states if state in values}
        times = {self.new_events.get(event) for event in observation}
        return model.add_state(previous, observation, is_simultaneous=len(times) == 1)

    def begin_trial(self, action: Action, now: int) -> None:
        assert self.state
        self.state.visit_count += 1
        self.trajectory.append((self.state, action))
        self.is_trial_open, self.trial_start_time, self.outcomes, self.new_events = True, now, {}, {}

    def _learn_transition(self, successor: State) -> None:
        (state, action), goals, params = self.trajectory[-1], self.goal_sets[-1], self.params
        self.step_count += 1
        for context in state.contexts:
            counts = context.get_or_create(action)
            counts.add_trial(self.outcomes, successor, params)
            counts.last_trial_step = self.step_count
            if counts.trials > params.max_trials:
                self.model.decay_counts(context, action, params.count_decay)
        if state.visit_count < params.policy_cache_visits:
            self.delays |= {outcome: time - self.trial_start_time for outcome, time in self.outcomes.items()}
        reward = 0.0
        for goal, weight in goals.weights.items():
            if occurred := goal in self.outcomes:
                reward += weight
                self._assign_credit(goal, goals)
            for context in state.event_contexts if weight > 0 else ():
                if detect_change(context, state, action, goal, occurred, params):
                    is_global = goals.steps_since_success >= params.global_reset_steps
                    discount_counts(self.model, context, action, goal, is_global, params.reset_trials)
                    goals.step_count = min(goals.step_count, params.warmup_steps // 5)  # resume the warm-up
        if reward or successor.observation != state.observation:
            state.joint_context.counts[action].has_effect, self.exploration.remaining_repeats = True, 0
        goals.add_reward(reward, action, params)
        if reward > 0 and goals.success_count <= params.trajectory_backup_successes:
            for earlier, _ in reversed(self.trajectory):
                self._update_state_value(earlier)
        size, warmup_backups = len(self.model.states), 0.0
        if goals.step_count < params.warmup_steps:
            warmup_backups = params.warmup_steps / 2 / (goals.step_count + params.warmup_offset_steps)
        self.backup_budget += min(warmup_backups, size) + min(size / params.states_per_backup, 1)

    def _assign_credit(self, goal: Event, goals: GoalSet) -> None:
        """Count an occurrence of `goal` for the latest actions of the trajectory."""
        window = min(goals.min_success_interval or 1, goals.steps_since_success + 1)
        lag_count = self.params.lag_count
        for lag in range(min(max(window, lag_count), len(self.trajectory))):
            state, action = self.trajectory[-1 - lag]
            for context in state.shared_contexts:
                counts = context.counts[action]
                if lag < window:
                    counts.goals_in_window[goal] = counts.goals_in_window.get(goal, 0.0) + 1
                if lag < lag_count:
                    if goal not in counts.goals_by_lag:
                        counts.goals_by_lag[goal] = [0.0] * lag_count
                    counts.goals_by_lag[goal][lag] += 1

    def _update_state_value(self, state: State, update_policy: bool = False) -> None:
        """Apply a Bellman backup to `state`. With `update_policy`, also cache its best action."""
        goals, actions, params, scale = self.goal_sets[-1], self.actions, self.params, self.exploration.scale
        values, scores = estimate_action_values(state, actions, goals, params)
        effects = estimate_effects(state, goals, params) if update_policy else {}
        bonuses, ranks = self.exploration.compute_bonuses(state, actions, goals, self.step_count), []
        for index, action in enumerate(actions):
            scores[index] += values[index] + effects.get(action, 0.0)
            ranks.append(scores[index] + bonuses[index])
        best = ranks.index(top_rank := max(ranks))
        state_bonus = scale * params.state_bonus / sqrt(state.visit_count + 1)
        state.value = values[best] + bonuses[best] - goals.average_reward + state_bonus
        if not update_policy:
            return
        if ranks.count(top_rank) > 1:
            best = self.random.choice([index for index, rank in enumerate(ranks) if rank == top_rank])
        state.cached_action, state.is_exploratory = actions[best], scores[best] < max(scores)
        if not scale and scores[best] <= sum(scores) / len(scores) + 1e-9:
            counts = state.joint_context.counts.get(actions[best])
            state.is_exploratory = not (counts and goals.is_rewarded(counts))

    def _is_policy_stale(self, state: State) -> bool:
        params, visits = self.params, state.visit_count
        return (
            visits < params.policy_cache_visits
            or state.is_exploratory
            or state.own_context.get_trial_count(state.cached_action) < params.policy_cache_trials
            or not visits % (params.policy_refresh_visits + visits // params.policy_refresh_growth_visits)
        )

    def select_action(self, state: State) -> tuple[Action, bool]:
        """Return the action to take in `state`, and whether it is exploratory."""
        states, goals, exploration = self.model.states, self.goal_sets[-1], self.exploration
        while self.backup_budget >= 1:  # asynchronous value iteration: a few states at each step
            self.backup_budget -= 1
            self.sweep_index = (self.sweep_index - 1) % len(states)
            self._update_state_value(states[self.sweep_index])
        if exploration.remaining_repeats and self.trajectory[-1][1] in self.actions:
            exploration.remaining_repeats -= 1
            return self.trajectory[-1][1], True
        if exploration.should_act_randomly(goals):
            return self.random.choice(self.actions), True
        if self._is_policy_stale(state):
            self._update_state_value(state, update_policy=True)
        action, joint = state.cached_action, state.joint_context.counts
        is_exploratory = state.is_exploratory or (not goals.success_count and max(goals.weights.values()) > 0)
        if action in joint and joint[action].has_effect:
            return action, is_exploratory
        is_tried = all(action in context.counts for context in state.event_contexts)
        is_new_combination = is_tried and action not in joint
        if is_new_combination or not exploration.scale or any(counts.has_effect for counts in joint.values()):
            return action, is_exploratory or not is_tried
        return exploration.select_repeated_action(state, self.actions, goals), True
