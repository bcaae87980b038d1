"""The ranking of the labels for one scene, and its proof."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cogwire.nars.logic.belief import REVISION, SUMMARY, Belief, derive_belief
from cogwire.nars.logic.stamp import UNTRACKED_STAMP
from cogwire.nars.narsese.terms import Term, negate_term, statement
from cogwire.nars.narsese.truth import MAX_CONFIDENCE, compute_deduction
from cogwire.nars.perception.batch import Batch
from cogwire.nars.perception.implication_matrix import LabelEvidence, compute_net_truth

MAX_SUPPORTING_PREMISES, MAX_OPPOSING_PREMISES = 5, 3  # keep a proof readable; one premise sums up the rest


class Classification:
    """The evidence for each label when a scene arrived. Later training does not change it."""

    __slots__ = ("batch", "evidence", "is_final", "labels", "ranking", "time")

    def __init__(self, batch: Batch, labels: Sequence[Term], evidence: LabelEvidence, time: int) -> None:
        self.batch, self.labels, self.evidence, self.time = batch, labels, evidence, time
        self.ranking = sorted(range(len(labels)), key=evidence.scores.__getitem__, reverse=True)
        self.is_final = False  # it was learned from or acted on, so no glimpse extends it

    @property
    def margin(self) -> float:
        """The expectation of the best label minus that of the runner-up, or minus ½ if there is none."""
        best, runner_up, *_ = *(self.evidence.scores[row] for row in self.ranking[:2]), 0.0, 0.0
        return best - runner_up

    @property
    def best_label(self) -> Term | None:
        """None if there is a tie or no evidence."""
        is_decided = self.margin > 0 and self.evidence.total[self.ranking[0]]
        return self.labels[self.ranking[0]] if is_decided else None

    def create_conclusion(self, row: int) -> Belief:
        """Return the event that the label in `row` holds now."""
        truth = self.evidence.compute_truth(row)
        belief = _LazyBelief(self.labels[row], *truth, self.time, UNTRACKED_STAMP, self.time, REVISION)
        belief.depth, belief.is_input, belief.create_premises = 3, False, partial(self._create_premises, row)
        return belief

    def list_conclusions(self, is_selected: Callable[[Term], bool] = bool) -> list[Belief]:
        """Return the conclusions for the selected labels that have evidence, the best first."""
        rows = (row for row in self.ranking if is_selected(self.labels[row]) and self.evidence.total[row])
        return [self.create_conclusion(row) for row in rows]

    def create_observation(self, column: int) -> Belief:
        confidence = self.batch.confidence.item(column)
        return Belief(self.batch.get_event(column), 1.0, confidence, self.time, created=self.time)

    def _create_premises(self, row: int) -> tuple[Belief, ...]:
        weights = self.evidence.weights[row].astype(float)
        net = weights * self.evidence.polarity[row]
        order = np.argsort(-net, kind="stable")
        listed = [column for column in order[:MAX_SUPPORTING_PREMISES] if net[column] > 0]
        listed += [column for column in order[::-1][:MAX_OPPOSING_PREMISES] if net[column] < 0]
        premises = [self._create_deduction(row, column) for column in listed]
        weights[listed] = net[listed] = 0
        if remaining_count := int(np.count_nonzero(weights)):
            truth = compute_net_truth(float(net.sum()), float(weights.sum()))
            premises.append(Belief(self.labels[row], *truth, self.time, UNTRACKED_STAMP, self.time, SUMMARY))
            premises[-1].observation_count = remaining_count
        return tuple(premises)

    def _create_deduction(self, row: int, column: int) -> Belief:
        label, now, event = self.labels[row], self.time, self.create_observation(column)
        polarity = self.evidence.polarity.item(row, column)
        confidence = 1 / (self.evidence.inverse_strength.item(row, column) * (0.5 + abs(polarity)))
        truth = 0.5 + polarity, min(confidence, MAX_CONFIDENCE)
        rule = Belief(statement(event.term, "=/>", label), *truth, rule=SUMMARY, observation_count=0)
        if rule.frequency < 0.5:
            label = negate_term(label)
            negation = statement(event.term, "=/>", label)
            rule = derive_belief(negation, (1 - truth[0], truth[1]), None, "negation", (rule,), now)
        truth = compute_deduction(*rule.truth, *event.truth, 1.0)
        return derive_belief(label, truth, now, "deduction", (rule, event), now)


class _LazyBelief(Belief):
    """Creates its premises on first access, since that takes longer than the classification."""

    __slots__ = ("_premises", "create_premises")
    create_premises: Callable[[], tuple[Belief, ...]]

    @property
    def premises(self) -> tuple[Belief, ...]:
        self._premises: tuple[Belief, ...] = self._premises or self.create_premises()
        return self._premises

    @premises.setter
    def premises(self, premises: tuple[Belief, ...]) -> None:
        self._premises = premises
