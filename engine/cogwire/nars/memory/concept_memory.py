"""Concept memory: stores and revises beliefs, and evicts the least useful concepts when it is full."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from cogwire.nars.logic.belief import INPUT, Belief, merge_beliefs, revise_belief, withdraw_inputs
from cogwire.nars.logic.stamp import are_independent, list_reading_ids
from cogwire.nars.memory.belief_source import BeliefFinder, BeliefSource
from cogwire.nars.memory.concept_table import Concept, ConceptTable
from cogwire.nars.memory.term_index import get_longest_path
from cogwire.nars.narsese.sentence import GOAL, QUEST
from cogwire.nars.narsese.term_limits import MAX_EVICTABLE_CONCEPTS, check_input_count
from cogwire.nars.narsese.terms import CONDITIONALS, Term
from cogwire.nars.narsese.truth import compute_projection
from cogwire.nars.settings import Settings

MAX_ACTIVE_TERMS = 4096  # that keep their priority when the activity table is trimmed
MAX_CHANGES_PER_EVENT = 16  # bounds how far back a question about the past can be answered
MAX_EXTERNAL_BELIEFS = 2000  # that a listing takes from each store outside memory, the best first
MIN_DEPENDENCY_CAPACITY = 4096  # entries; a higher value rebuilds the reading index less often
DERIVED_RESERVE_DIVISOR = 32  # conclusions keep 1/32 of a full memory, so that it can still reason
INPUT_ACTIVATION = 0.5  # the fraction of the distance to priority 1 that one input adds


class ReadingDependencyIndex:
    """Maps each reading id to the terms whose beliefs may rest on it."""

    def __init__(self, beliefs: Iterable[Belief]) -> None:
        self._terms: dict[int, list[Term]] = {}
        self._free_slots = MIN_DEPENDENCY_CAPACITY
        for belief in beliefs:
            self._free_slots += 2 * len(belief.stamp)
            self.add_belief(belief)

    def add_belief(self, belief: Belief) -> bool:
        """Return False once the index should be rebuilt, since it retains the terms of evicted beliefs."""
        for reading_id in list_reading_ids(belief):
            self._terms.setdefault(reading_id, []).append(belief.term)
            self._free_slots -= 1
        return self._free_slots > 0

    def pop_terms(self, reading_ids: Iterable[int]) -> list[Term]:
        return [term for reading_id in reading_ids for term in self._terms.pop(reading_id, ())]


class Memory:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.input_table, self.derived_table, self.goal_table = ConceptTable(), ConceptTable(), ConceptTable()
        self.source: BeliefSource | None = None
        self.activity: dict[Term, tuple[float, int]] = {}
        """The priority of recently used terms and the cycle at which it was set, the latest last."""
        self.changes: dict[Term, deque[Belief]] = {}
        """The observations before and after each time that an event turned true or false."""
        self.serial = 0
        self.knowledge_count = 0
        """The number of eternal input judgements so far."""
        self.evicted_count = 0
        self.evicted_input_count = 0
        self._dependencies: ReadingDependencyIndex | None = None  # built when a reading is withdrawn

    def __len__(self) -> int:
        external_count = self.source.concept_count if self.source else 0
        return len(self.input_table.concepts) + len(self.derived_table.concepts) + external_count

    @property
    def external_finders(self) -> list[BeliefFinder]:
        return [self.source.find_beliefs] if self.source else []

    @property
    def capacity(self) -> int:
        """The current maximum number of concepts."""
        return self.settings.capacity or MAX_EVICTABLE_CONCEPTS + self.input_table.pinned_count

    @property
    def _derived_reserve(self) -> int:
        """The concepts reserved for conclusions, once input is being evicted anyway."""
        capacity = self.settings.capacity or MAX_EVICTABLE_CONCEPTS
        return capacity // DERIVED_RESERVE_DIVISOR if self.evicted_input_count else 0

    def check_input_limit(self, term: Term, punctuation: str) -> None:
        """Raise `InputError` if this eternal input would exceed the limit of a memory without a capacity."""
        concept = self.get_task_concept(term, punctuation)
        if self.settings.capacity is None and not (concept and concept.pinned):
            table = self.goal_table if punctuation == GOAL else self.input_table
            kind = "goals" if punctuation == GOAL else "judgements"
            check_input_count(table.pinned_count, f"eternal {kind}", "capacity")

    def get_concept(self, term: Term) -> Concept | None:
        return self.input_table.concepts.get(term) or self.derived_table.concepts.get(term)

    def get_task_concept(self, term: Term, punctuation: str) -> Concept | None:
        """Return the concept for a sentence with `punctuation`: goals are stored apart from judgements."""
        return self.goal_table.concepts.get(term) if punctuation in (GOAL, QUEST) else self.get_concept(term)

    def ensure_concept(self, term: Term, is_input: bool, is_indexed: bool = True) -> Concept | None:
        """Return the concept of `term`, created if necessary, or None if a derived one would evict input.

        A mere composition of other beliefs is not indexed, and so is found only by its exact term.
        """
        inputs, derived = self.input_table, self.derived_table
        if concept := inputs.concepts.get(term):
            inputs.concepts.move_to_end(term)
            return concept
        concept = derived.concepts.get(term)
        if concept and not is_input and (concept.serial or not is_indexed):
            derived.concepts.move_to_end(term)
            return concept
        if concept:
            derived.remove_concept(concept)
        elif not (is_input or len(self) - len(derived.concepts) < self.capacity or self._derived_reserve):
            return None
        else:
            self.evict_to_size(self.capacity - 1)
            concept = Concept(term, 0)
        self.serial += 1
        concept.serial, concept.is_input = self.serial if is_indexed else 0, is_input
        (inputs if is_input else derived).add_concept(concept)
        return concept

    def ensure_goal_concept(self, term: Term) -> Concept:
        goals = self.goal_table
        if concept := goals.concepts.get(term):
            goals.concepts.move_to_end(term)
            return concept
        skip_pinned = self.settings.capacity is None
        while len(goals.concepts) >= self.settings.task_capacity + skip_pinned * goals.pinned_count:
            goals.remove_concept(goals.find_least_useful(skip_pinned))
        self.serial += 1
        goals.add_concept(concept := Concept(term, self.serial))
        return concept

    def evict_to_size(self, size: int) -> None:
        """Evict concepts until `size` remain: derived ones, then those of `source`, then input."""
        while len(self) > size:
            has_surplus = len(self.derived_table.concepts) > self._derived_reserve
            if self.source and self.source.concept_count and not has_surplus:
                self.source.evict_concepts(len(self) - size)
                continue
            table = self.derived_table if has_surplus or not self.input_table.concepts else self.input_table
            concept = table.find_least_useful(skip_pinned=self.settings.capacity is None)
            table.remove_concept(concept)
            self.activity.pop(concept.term, None)
            self.changes.pop(concept.term, None)
            self.evicted_count += 1
            self.evicted_input_count += concept.is_input

    def store_belief(self, concept: Concept, belief: Belief, now: int) -> list[Belief]:
        """Return the beliefs that are new: `belief` and any revision, with the one to reason from last."""
        if belief.time is not None:
            return self._store_event(concept, belief, belief.time, now)
        if self._dependencies and not self._dependencies.add_belief(belief):
            self._dependencies = None
        old_input, old_best = concept.input_belief, concept.best_belief
        if not belief.is_input:
            concept.best_belief = best = merge_beliefs(old_best, belief, now)
            return [] if best is old_best else list(dict.fromkeys((belief, best)))
        concept.input_belief = concept.best_belief = new_input = merge_beliefs(old_input, belief, now)
        if old_best and old_best is not old_input:
            merged = merge_beliefs(old_best, belief, now)
            concept.best_belief = merged if merged.confidence > new_input.confidence else new_input
        if new_input is old_input:
            return []
        return [b for b in (belief, concept.best_belief) if b not in (old_best, new_input)] + [new_input]

    def _store_event(self, concept: Concept, event: Belief, time: int, now: int) -> list[Belief]:
        old = concept.prediction if time > now else concept.event
        new_beliefs, retained = [event], event
        if old is not None and old.time is not None:
            half_life, distance = self.settings.event_half_life, abs(time - old.time)
            is_nearby = distance <= self.settings.event_window
            if is_nearby and old.is_input == event.is_input and are_independent(old, event):
                revised = revise_belief(old, event, now, compute_projection(distance, half_life))
                # A change of state is not a conflict of evidence: the newer observation is retained.
                if not distance:
                    new_beliefs, retained = [event, revised], revised
                else:
                    new_beliefs, retained = [revised, event], event if time > old.time else old
            elif event.rule != INPUT or time < old.time:
                confidence = event.confidence * compute_projection(now - time, half_life)
                if confidence <= old.confidence * compute_projection(now - old.time, half_life) + 1e-12:
                    return []
        if time > now:
            concept.prediction = retained
        else:
            concept.event = retained
        return new_beliefs

    def record_change(self, term: Term, observations: Iterable[Belief]) -> None:
        self.changes.setdefault(term, deque(maxlen=2 * MAX_CHANGES_PER_EVENT)).extend(observations)

    def list_beliefs_at(self, concept: Concept, time: int) -> list[Belief]:
        """Return the beliefs that apply at `time`: events, and eternal beliefs but eternalized events."""
        event, changes = concept.event, self.changes.get(concept.term)
        if event and changes and time < (event.time or 0):
            earliest = changes[0] if len(changes) < 2 * MAX_CHANGES_PER_EVENT else None
            event = next((change for change in reversed(changes) if (change.time or 0) <= time), earliest)
        eternal = [b for b in concept.list_eternal() if not b.is_eternalized or b.term.op in CONDITIONALS]
        return [belief for belief in (event, concept.prediction) if belief] + eternal

    def withdraw_readings(self, terms: Iterable[Term], now: int) -> None:
        """Withdraw the last reading of each of `terms`, and every conclusion from it."""
        inputs = (concept.input_belief for concept in map(self.get_concept, terms) if concept)
        ids = {reading_id for belief in inputs if belief for reading_id in list_reading_ids(belief)}
        if not ids:
            return
        if self._dependencies is None:
            beliefs = (belief for concept in self.iter_concepts() for belief in concept.list_eternal())
            self._dependencies = ReadingDependencyIndex(beliefs)
        for concept in filter(None, map(self.get_concept, self._dependencies.pop_terms(ids))):
            if all(ids.isdisjoint(belief.stamp) for belief in concept.list_eternal()):
                continue
            best = None if concept.best_belief is concept.input_belief else concept.best_belief
            concept.input_belief = withdraw_inputs(concept.input_belief, ids, now)
            remaining = filter(None, (concept.input_belief, withdraw_inputs(best, ids, now)))
            concept.best_belief = max(remaining, key=lambda belief: belief.confidence, default=None)

    def find_concepts(self, pattern: Term, limit: int, derived_limit: int) -> list[Concept]:
        """Return up to `limit` input and then `derived_limit` derived concepts that may match `pattern`."""
        inputs = self.input_table.index.find_items(pattern, limit)
        return inputs + self.derived_table.index.find_items(pattern, derived_limit)

    def may_match(self, premise: Term) -> bool:
        """Return False if a quick test shows that no belief has the structure of a rule's `premise`."""
        path, inputs, derived = get_longest_path(premise), self.input_table.index, self.derived_table.index
        return path in inputs.path_prefixes or path in derived.path_prefixes or bool(self.source)

    def activate_term(self, term: Term, amount: float, now: int) -> None:
        activity = self.activity
        if old := activity.pop(term, None):
            amount += (1 - amount) * old[0] * self.settings.activity_decay ** (now - old[1])
        elif len(activity) >= 2 * MAX_ACTIVE_TERMS:
            activity = self.activity = dict(islice(activity.items(), MAX_ACTIVE_TERMS, None))
        activity[term] = amount, now

    def activate_input(self, term: Term, now: int) -> None:
        """Activate `term` and its ground arguments."""
        self.activate_term(term, INPUT_ACTIVATION, now)
        for part in term.args:
            if not part.variables:
                self.activate_term(part, INPUT_ACTIVATION, now)

    def get_priority(self, term: Term, now: int) -> float:
        amount, time = self.activity.get(term, (0.0, now))
        return float(amount * self.settings.activity_decay ** (now - time))

    def iter_concepts(self) -> Iterator[Concept]:
        """Yield the input concepts and then the derived ones, the most recently used first."""
        yield from reversed(self.input_table.concepts.values())
        yield from reversed(self.derived_table.concepts.values())
