"""The part of a reasoner that receives batches: it classifies each scene, and learns from labelled ones."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from cogwire.nars.logic.belief import Belief, derive_belief
from cogwire.nars.logic.unification import unify_terms
from cogwire.nars.memory.concept_memory import MAX_EXTERNAL_BELIEFS, Memory
from cogwire.nars.narsese.terms import VARIABLE, Term
from cogwire.nars.perception.batch import Array, Batch, create_look_operation, merge_batches, merge_scenes
from cogwire.nars.perception.classification import Classification
from cogwire.nars.perception.fixation_policy import select_next_fixation
from cogwire.nars.perception.goal_matching import derive_desires, find_general_goal
from cogwire.nars.perception.implication_matrix import MAX_BELIEF_COUNT, ImplicationMatrix, LabelEvidence
from cogwire.nars.perception.patch_encoding import encode_term
from cogwire.nars.reports import Execution

MAX_MATCH_COUNT = 64  # the best for a question with variables; bounds the branching of its search
EVICTION_MARGIN_FRACTION = 0.05  # of the events are evicted in addition, so that eviction is rare


class PerceptionChannel:
    def __init__(self, memory: Memory) -> None:
        self.memory, self.matrix = memory, ImplicationMatrix()
        self.classification: Classification | None = None  # of the latest scene
        memory.source = self

    @property
    def concept_count(self) -> int:
        return len(self.matrix)

    def observe_batches(self, batches: Sequence[Batch], now: int) -> Classification | None:
        """Classify the scene or the glimpses in `batches`. Return the result if the scene has no label."""
        if not (batch := merge_scenes(batches)):
            glimpses = [glimpse for glimpse in batches if glimpse.kind == "glimpse"]
            if not glimpses or not self.classification or self.classification.is_final:
                return None
            batch = merge_batches([self.classification.batch, *glimpses])
        columns = self.matrix.find_columns(batch.keys)
        evidence = self.matrix.deduce_labels(columns, batch.confidence)
        result = self.classification = Classification(batch, list(self.matrix.labels), evidence, now)
        if not batch.label:
            return result
        result.is_final = True
        self._learn_example(batch, batch.label, columns, evidence.scores)
        return None

    def replay_examples(self, batches: Sequence[Batch]) -> None:
        for batch in batches:
            if batch.kind == "rehearsal" and batch.label:
                columns = self.matrix.find_columns(batch.keys)
                scores = self.matrix.deduce_labels(columns, batch.confidence).scores
                self._learn_example(batch, batch.label, columns, scores)

    def _learn_example(self, batch: Batch, label: Term, columns: Array, scores: list[float]) -> None:
        matrix, settings, row = self.matrix, self.memory.settings, self.matrix.add_label(label)
        matrix.example_count += 1
        positive_weight = negative_weight = batch.label_confidence
        others = [other for other in range(len(scores)) if other != row]
        if settings.learning == "surprise":  # a margin-based update against the runner-up
            others = [max(others, key=scores.__getitem__)] if others else []
            margin = (scores[row] if row < len(scores) else 0.0) - (scores[others[0]] if others else 0.0)
            if margin >= settings.clear_lead:
                return
            positive_weight = negative_weight = positive_weight * min(1 - margin / settings.clear_lead, 1.0)
        elif settings.learning == "contrast":
            negative_weight /= max(len(others), 1)  # so that a label gets as much evidence against as for
        else:
            others = []
        old_count, columns = len(matrix), matrix.add_events(batch.keys, columns, batch.names)
        evidence = batch.confidence.astype(float) / settings.horizon
        matrix.add_evidence(row, columns, evidence * positive_weight, is_positive=True)
        for other in others:
            matrix.add_evidence(other, columns, evidence * negative_weight, is_positive=False)
        if (excess_count := len(matrix) - MAX_BELIEF_COUNT // len(matrix.labels)) > 0:
            self.evict_concepts(excess_count)
        if excess_count > 0 or old_count != len(matrix):
            self.memory.evict_to_size(self.memory.capacity)

    def evict_concepts(self, count: int) -> None:
        count = min(count + int(EVICTION_MARGIN_FRACTION * len(self.matrix)), len(self.matrix))
        self.matrix.evict_events(count)
        self.memory.evicted_count += count
        self.memory.evicted_input_count += count

    def select_fixation(self, now: int) -> Execution | None:
        """Return a `^look` operation if the margin is below `sure_lead` and a goal allows one."""
        result, sure_lead = self.classification, self.memory.settings.sure_lead
        if not (result and result.batch.unseen and result.labels and result.margin < sure_lead):
            return None
        operation = create_look_operation(select_next_fixation(self.matrix, result, sure_lead))
        if not (goal := find_general_goal(self.memory, operation, now)):
            return None
        desire = derive_belief(operation, goal.truth, now, "instantiation", (goal,), now)
        return self._create_execution(desire)

    def recognize_label(self) -> Belief | None:
        """Return the event of the best label, if there is one. The margin decides, not a threshold."""
        if not (result := self.classification) or not result.best_label:
            return None
        result.is_final = True
        return result.create_conclusion(result.ranking[0])

    def select_operations(self, event: Belief, now: int) -> list[Execution]:
        return [self._create_execution(desire, event) for desire in derive_desires(self.memory, event, now)]

    def _create_execution(self, desire: Belief, event: Belief | None = None) -> Execution:
        seen = self.classification.batch.source_texts if self.classification else ()
        return Execution(desire.term, desire, None, event, desire.expectation, seen=seen, policy="perception")

    def find_beliefs(self, pattern: Term | None) -> Iterator[Belief]:
        """Yield the events of the latest scene and the implications that may match `pattern`, or all."""
        if pattern and pattern.op in ("=/>", "==>"):
            event, label = pattern.args
            if rows := [row for term, row in self.matrix.labels.items() if _is_match(label, term)]:
                yield from self.matrix.iter_beliefs(None if event.variables else event, rows, MAX_MATCH_COUNT)
        elif result := self.classification:
            batch = result.batch
            if not batch.label:
                yield from result.list_conclusions(partial(_is_match, pattern))
            elif _is_match(pattern, batch.label):
                yield Belief(batch.label, 1.0, batch.label_confidence, result.time, created=result.time)
            if pattern and not pattern.variables and pattern.op in ("-->", "&&", "||", ""):
                yield from map(result.create_observation, (batch.keys == encode_term(pattern)).nonzero()[0])
        if pattern is None:
            yield from self.matrix.iter_beliefs(None, [*self.matrix.labels.values()], MAX_EXTERNAL_BELIEFS)

    def export_state(self) -> Any:
        state = {"family": self.matrix.export_state(), "sight": None}
        if result := self.classification:
            premises = result.evidence.polarity, result.evidence.inverse_strength
            state["sight"] = [result.batch.to_plain(), *premises, result.time, result.is_final]
        return state

    def restore_state(self, state: Any, now: int) -> None:
        from cogwire.nars.perception.state_schema import SavedChannel, decode_with_terms

        saved = decode_with_terms(state, SavedChannel)
        self.matrix.restore_state(saved.family)
        if saved.sight:
            saved_batch, polarity, inverse_strength, time, is_final = saved.sight
            batch, labels = Batch.from_plain(saved_batch), list(self.matrix.labels)[: len(polarity)]
            has_shape = polarity.shape == inverse_strength.shape == (len(labels), len(batch.keys))
            if not (has_shape and time <= now and ((abs(polarity) <= 0.5) & (inverse_strength > 1)).all()):
                raise ValueError("the scene (key 'sight') is out of range or does not match the labels")
            evidence = LabelEvidence(polarity, inverse_strength, batch.confidence)
            self.classification = Classification(batch, labels, evidence, time)
            self.classification.is_final = is_final


def _is_match(pattern: Term | None, label: Term) -> bool:
    if pattern is None or not pattern.variables:
        return pattern is None or pattern is label
    return pattern.op in (label.op, VARIABLE) and bool(unify_terms(pattern, label, {}, -1))
