"""Views of the operations that a reasoner executes, and of their reasons."""

from collections import Counter
from functools import lru_cache
from typing import Any

from cogwire.nars import Belief, Execution, Reasoner, Sentence, Term
from cogwire.nars.narsese.terms import get_components
from cogwire.runtime import Cause, Query, Table, Tree

MAX_LISTED_DECISIONS = 200
MAX_TRACKED_HYPOTHESES = 500  # bounds the size of a snapshot
MAX_CURVE_COUNT = 6
MIN_CURVE_USAGE_FRACTION = 0.02  # of the most used hypothesis; hides those that are no longer used
USAGE_DECAY = 0.9  # per `hypotheses_interval`
MAX_GOAL_TREE_DEPTH = 50  # bounds the recursion
TOTAL_USES, RECENT_USES, EXPECTATION = range(3)  # the indexes in a value of `Usage`

Usage = dict[str, list[float]]  # by the text of a hypothesis


@lru_cache(maxsize=256)
def create_event(operation: Term) -> Sentence:
    """Return the event of executing `operation`. An agent repeats the same few, so they are cached."""
    return Execution(operation).sentence


def record_decision(execution: Execution, now: int, decisions: list[Any], usage: Usage) -> None:
    goal, hypothesis, precondition = execution.goal, execution.hypothesis, execution.precondition
    if hypothesis:
        reason = hypothesis.term.text
        total, recent, _ = usage.get(reason) or (0, 0.0, 0.0)
        usage[reason] = [total + 1, recent + 1, hypothesis.expectation]
        if len(usage) > MAX_TRACKED_HYPOTHESES:
            del usage[min(usage, key=lambda text: usage[text][RECENT_USES])]
    elif execution.policy == "perception":
        reason = "the label meets the goal's condition" if precondition else "the margin is below sure_lead"
    else:
        reason = "exploration" if execution.explored else "it was itself the goal"
    condition = precondition.term.text if precondition else ""
    decisions.append([now, execution.operation.text, goal.term.text if goal else "", reason, condition])
    if len(decisions) > 2 * MAX_LISTED_DECISIONS:
        del decisions[:MAX_LISTED_DECISIONS]


def get_top_expectations(reasoner: Reasoner, usage: Usage) -> dict[str, float]:
    """Return the expectations of the hypotheses most used recently or, if none was used, most tested."""
    if not usage:
        tested = sorted(reasoner.hypotheses(), key=lambda belief: -belief.observation_count)
        return {belief.term.text: belief.expectation for belief in tested[:MAX_CURVE_COUNT]}
    top = sorted(usage, key=lambda text: -usage[text][RECENT_USES])[:MAX_CURVE_COUNT]
    min_uses = usage[top[0]][RECENT_USES] * MIN_CURVE_USAGE_FRACTION
    return {text: usage[text][EXPECTATION] for text in top if usage[text][RECENT_USES] >= min_uses}


def decay_usage(usage: Usage) -> None:
    for entry in usage.values():
        entry[RECENT_USES] *= USAGE_DECAY


def build_procedure_table(reasoner: Reasoner, usage: Usage, query: Query) -> Table:
    uses = Counter({text: int(entry[TOTAL_USES]) for text, entry in usage.items()})
    beliefs = sorted(reasoner.hypotheses(), key=lambda belief: -uses[belief.term.text])
    rows = [(b.term.text, uses[b.term.text], b.expectation, *b.truth, b.observation_count) for b in beliefs]
    return Table.of(("Hypothesis", "Used", "Expectation", "Frequency", "Confidence", "Trials"), rows, query)


def build_decision_table(decisions: list[Any], query: Query) -> Table:
    columns = "Time (ms)", "Operation", "Goal", "Hypothesis", "Precondition"
    return Table.of(columns, reversed(decisions[-MAX_LISTED_DECISIONS:]), query)


def list_causes(execution: Execution) -> list[Cause]:
    """Return an explanation of `execution`, and its inputs. For perception, the caller adds a proof."""
    if execution.policy == "perception":
        return [Cause("in", text) for text in execution.seen]
    goal, hypothesis, precondition = execution.goal, execution.hypothesis, execution.precondition
    reasons = [_build_goal_tree(goal)] if goal else []
    if hypothesis:
        note = f"hypothesis, from {hypothesis.observation_count:,} trials"
        reasons.append(Tree(str(hypothesis.sentence), note))
    if precondition:
        reasons.append(Tree(precondition.term.text, "precondition"))
    note = "decision" if hypothesis else "exploration" if execution.explored else "it was itself the goal"
    while goal and goal.premises:
        goal = goal.premises[0]
    steps = get_components(precondition.term, "&/") if precondition else ()
    inputs = [Cause("in", f"{event.text}. :|:") for step in steps for event in get_components(step, "&|")]
    inputs += [Cause("in", goal.sentence.text)] if goal else []
    return [Cause(account=Tree(execution.operation.text, note, reasons)), *inputs]


def _build_goal_tree(goal: Belief, depth: int = 0) -> Tree:
    if not goal.premises or depth > MAX_GOAL_TREE_DEPTH:
        return Tree(str(goal.sentence), "goal")
    hypotheses = [Tree(str(premise.sentence), "hypothesis") for premise in goal.premises[1:]]
    return Tree(str(goal.sentence), "subgoal", [*hypotheses, _build_goal_tree(goal.premises[0], depth + 1)])
