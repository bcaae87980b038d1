"""Presents the reinforcement learner's counts as hypotheses, for questions, tables and explanations."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain

from cogwire.nars.logic.belief import SUMMARY, Belief
from cogwire.nars.logic.stamp import UNTRACKED_STAMP
from cogwire.nars.narsese.terms import Term, compound, get_components
from cogwire.nars.narsese.truth import MAX_CONFIDENCE
from cogwire.nars.procedural.temporal_induction import create_implication
from cogwire.nars.reinforcement.action_values import find_lagged_effects
from cogwire.nars.reinforcement.learner import ModelBasedLearner
from cogwire.nars.reinforcement.transition_model import Context, Observation, State, TransitionCounts

MIN_GOAL_FREQUENCY = 0.25  # below this, a subgoal explains an action better than the goal does


def create_precondition(events: Observation, is_simultaneous: bool) -> Term | None:
    return compound("&|" if is_simultaneous else "&/", events) if events else None


@lru_cache(maxsize=1024)
def _create_terms(
    events: Observation, is_simultaneous: bool, action: Term, outcome: Term
) -> tuple[Term, Term | None]:
    """Return the terms of a hypothesis and of its precondition."""
    precondition = create_precondition(events, is_simultaneous)
    return create_implication([precondition, action] if precondition else [action], outcome), precondition


class ModelBeliefs:
    def __init__(self, learner: ModelBasedLearner) -> None:
        self._learner = learner

    def iter_beliefs(self, outcome: Term | None, now: int) -> Iterator[Belief]:
        """Yield the hypotheses about `outcome`, or all if it is None."""
        delays = self._learner.delays
        for context in self._learner.model.contexts.values():
            seen = (chain(c.outcomes, c.goals_in_window, c.goals_by_lag) for c in context.counts.values())
            events = [event for event in dict.fromkeys(chain(*seen)) if outcome in (None, event)]
            for action, counts in context.counts.items():
                for event in events:
                    if (successes := self._count_successes(context, action, event)) or outcome:
                        term, _ = _create_terms(context.events, context.is_simultaneous, action, event)
                        belief = _create_belief(term, successes, counts.trials, now)
                        if successes == counts.outcomes.get(event) and (delay := delays.get(event)):
                            belief.intervals = (*[0] * (len(get_components(term.args[0], "&/")) - 1), delay)
                        yield belief

    def explain_action(
        self, state: State, action: Term, goal: Term, now: int
    ) -> tuple[Belief, Belief | None] | None:
        """Return the hypothesis on `goal` or a subgoal that best explains `action`, and its precondition."""
        context = state.joint_context
        if len(state.event_contexts) > 1:
            tried = [shared for shared in state.shared_contexts if action in shared.counts]
            context = max(tried, key=partial(self._compute_advantage, action, goal), default=context)
        if (counts := context.counts.get(action)) is None:
            return None
        outcome, successes = goal, self._count_successes(context, action, goal)
        if successes < MIN_GOAL_FREQUENCY * counts.trials and (subgoal := _find_subgoal(state, counts)):
            outcome, successes = subgoal, counts.outcomes[subgoal]
        term, condition = _create_terms(context.events, context.is_simultaneous, action, outcome)
        precondition = Belief(condition, 1.0, 0.9, now, UNTRACKED_STAMP, now) if condition else None
        return _create_belief(term, successes, counts.trials, now), precondition

    def _count_successes(self, context: Context, action: Term, outcome: Term) -> float:
        """Return how often `outcome` followed: at once or, for a goal, in its window or at a clear lag."""
        counts = context.counts[action]
        successes = max(counts.outcomes.get(outcome, 0.0), counts.goals_in_window.get(outcome, 0.0))
        if (by_lag := counts.goals_by_lag.get(outcome)) and 2 * successes < max(by_lag):
            for cause, lag, effect in find_lagged_effects(context, outcome, self._learner.params):
                if cause is action and effect > 0:
                    successes = max(successes, by_lag[lag])
        return successes

    def _compute_advantage(self, action: Term, goal: Term, context: Context) -> float:
        """Return how much more often `action` produces `goal` in `context` than the mean action does."""
        pairs = context.counts.items()
        rates = {other: self._count_successes(context, other, goal) / (c.trials + 1) for other, c in pairs}
        return rates[action] - sum(rates.values()) / len(rates)


def _create_belief(term: Term, successes: float, trials: float, now: int) -> Belief:
    frequency, confidence = min(successes / trials, 1.0), min(trials / (trials + 1), MAX_CONFIDENCE)
    belief = Belief(term, frequency, confidence, None, UNTRACKED_STAMP, now, SUMMARY)
    belief.observation_count, belief.first_input_time = round(trials), 0
    belief.is_input, belief.is_eternalized = False, True
    return belief


def _find_subgoal(state: State, counts: TransitionCounts) -> Term | None:
    """Return a new event of the successor that adds most to the action's value."""
    subgoal, max_gain = None, 0.0
    for successor, count in counts.successors.items():
        if (gain := count * (successor.value - state.value)) > max_gain:
            for event in successor.observation:
                if event in counts.outcomes and event not in state.observation:
                    subgoal, max_gain = event, gain
    return subgoal
