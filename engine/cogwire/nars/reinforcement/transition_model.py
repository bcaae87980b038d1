"""Counts of the outcomes and successor states of each action in each context."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from cogwire.nars.reinforcement.hyperparameters import Hyperparameters

Event: TypeAlias = Any  # hashable
Action: TypeAlias = Any  # hashable
Observation = tuple[Event, ...]
Actions = tuple[Action, ...]


@dataclass(slots=True, eq=False)
class TransitionCounts:
    """The trials of one action in one context. An absent outcome needs no count of its own."""

    trials: float = 0.0
    outcomes: dict[Event, float] = field(default_factory=dict)  # events before the next step
    successors: "dict[State, float]" = field(default_factory=dict)
    goals_by_lag: dict[Event, list[float]] = field(default_factory=dict)  # goals 0, 1, 2… steps later
    goals_in_window: dict[Event, float] = field(default_factory=dict)  # within `min_success_interval`
    last_trial_step: int = 0
    cusum: float = 0.0  # the log odds that the action no longer produces a goal
    has_effect: bool = False  # it has changed the observation or earned a reward

    def add_trial(self, outcomes: dict[Event, int], successor: "State", params: Hyperparameters) -> None:
        self.trials += 1
        counts, successors = self.outcomes, self.successors
        for outcome in outcomes:
            counts[outcome] = counts.get(outcome, 0.0) + 1
        if successor in successors:
            successors[successor] += 1
        else:
            if len(successors) == params.max_successors:
                del successors[min(successors, key=successors.__getitem__)]
            successors[successor] = 1.0
        while len(counts) > params.max_outcomes:
            del counts[min(counts, key=lambda event: (event in self.goals_by_lag, counts[event]))]

    def scale_counts(self, factor: float) -> None:
        self.trials *= factor
        for table in (self.outcomes, self.successors, self.goals_in_window):
            for key in table:
                table[key] *= factor
        for lag_counts in self.goals_by_lag.values():
            lag_counts[:] = [count * factor for count in lag_counts]

    def compute_successor_value(self) -> float:
        """Return the mean value of the successor states."""
        value_sum = count_sum = 0.0
        for state, count in self.successors.items():
            value_sum += count * state.value
            count_sum += count
        return value_sum / count_sum if count_sum else 0.0


@dataclass(slots=True, eq=False)
class Context:
    """A precondition, with the counts of the actions tried under it. Without events it always holds."""

    events: Observation = ()
    is_simultaneous: bool = True
    counts: dict[Action, TransitionCounts] = field(default_factory=dict)

    def get_or_create(self, action: Action) -> TransitionCounts:
        return self.counts.get(action) or self.counts.setdefault(action, TransitionCounts())

    def get_trial_count(self, action: Action) -> float:
        return self.counts[action].trials if action in self.counts else 0.0


@dataclass(slots=True, eq=False)
class State:
    """Two consecutive observations, which show what a single one cannot, such as motion."""

    previous: Observation
    observation: Observation
    event_contexts: tuple[Context, ...]  # one for each event of `observation`
    joint_context: Context  # all events of `observation`
    own_context: Context = field(default_factory=Context)
    value: float = 0.0  # the reward to be expected from here, relative to the average
    visit_count: int = 0
    cached_action: Action | None = None
    is_exploratory: bool = False  # the evidence does not favour `cached_action`
    shared_contexts: tuple[Context, ...] = field(init=False)
    contexts: tuple[Context, ...] = field(init=False)

    def __post_init__(self) -> None:
        contexts = self.event_contexts
        self.shared_contexts = (*contexts, self.joint_context) if len(contexts) > 1 else contexts
        self.contexts = (*self.shared_contexts, self.own_context)


class TransitionModel:
    def __init__(self) -> None:
        self.contexts: dict[Observation, Context] = {}
        self.states: list[State] = []
        self.state_index: dict[tuple[Observation, Observation], State] = {}

    def add_state(self, previous: Observation, observation: Observation, is_simultaneous: bool) -> State:
        *event_contexts, joint_context = (
            self.contexts.setdefault(events, Context(events, is_simultaneous))
            for events in (*zip(observation), observation)
        )
        state = State(previous, observation, tuple(event_contexts) or (joint_context,), joint_context)
        self.state_index[previous, observation] = state
        self.states.append(state)
        return state

    def iter_counts(self) -> Iterator[TransitionCounts]:
        for context in (*self.contexts.values(), *(state.own_context for state in self.states)):
            yield from context.counts.values()

    def decay_counts(self, context: Context, action: Action, factor: float) -> None:
        """Scale the counts of `action` in `context` and in the states whose joint context it is.
        The two are compared, so they must cover the same trials."""
        own_contexts = (state.own_context for state in self.states if state.joint_context is context)
        for affected in (context, *own_contexts):
            if counts := affected.counts.get(action):
                counts.scale_counts(max(factor, 1 / counts.trials))

    def evict_states(self, count: int, protected: set[State]) -> None:
        """Remove the `count` least visited states, the older of equals first, except `protected`."""
        retained = protected.union(sorted(self.states, key=lambda state: state.visit_count)[count:])
        self.states = [state for state in self.states if state in retained]
        self.state_index = {(state.previous, state.observation): state for state in self.states}
        used = {context for state in self.states for context in state.shared_contexts}
        self.contexts = {events: context for events, context in self.contexts.items() if context in used}
        for counts in self.iter_counts():
            counts.successors = {state: n for state, n in counts.successors.items() if state in retained}


@dataclass(slots=True)
class GoalSet:
    """A reward function, which is a weight for each goal (negative to avoid it), and its statistics."""

    weights: dict[Event, float]
    step_count: int = 0
    average_reward: float = 0.0
    success_count: int = 0
    steps_since_success: int = 0
    min_success_interval: int = 0  # in steps
    rewarded_action: Action | None = None  # the action of every success so far, if there is one
    state_values: dict[State, float] = field(default_factory=dict)  # retained while another set is active

    def add_reward(self, reward: float, action: Action, params: Hyperparameters) -> None:
        self.step_count += 1
        self.steps_since_success = interval = self.steps_since_success + 1
        window = min(self.step_count + params.reward_prior_steps, params.max_reward_window)
        self.average_reward += (reward - self.average_reward) / window
        if reward > 0:
            if self.success_count:
                self.min_success_interval = min(self.min_success_interval or interval, interval)
            self.rewarded_action = None if self.success_count and self.rewarded_action != action else action
            self.success_count, self.steps_since_success = self.success_count + 1, 0

    def is_rewarded(self, counts: TransitionCounts) -> bool:
        """Return whether `counts` has a goal of positive weight among its outcomes."""
        return any(weight > 0 and goal in counts.outcomes for goal, weight in self.weights.items())
