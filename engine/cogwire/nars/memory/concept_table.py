"""Concepts, and an indexed table of them in least-recently-used order."""

from collections import OrderedDict
from dataclasses import dataclass
from itertools import islice

from cogwire.nars.logic.belief import Belief, halve_confidence
from cogwire.nars.memory.term_index import TermIndex
from cogwire.nars.narsese.intern_table import MIN_SWEEP_SIZE, compact_dict
from cogwire.nars.narsese.terms import Term

EVICTION_SAMPLE_SIZE = 4  # a larger sample weighs usefulness more and recency less, and takes longer


@dataclass(slots=True, eq=False)
class Concept:
    term: Term
    serial: int
    """Its position in the order of the index; 0 if it is not indexed."""
    is_input: bool = False
    input_belief: Belief | None = None
    """The eternal belief from input alone, kept separately so that conclusions never enter its stamp."""
    best_belief: Belief | None = None
    """The eternal belief with all the evidence."""
    event: Belief | None = None
    prediction: Belief | None = None
    occurrence_count: int = 0
    observed_at: int = 0
    """The cycle of its last input event."""
    unproductive_at: int = -1
    """The `Memory.knowledge_count` at which its event last produced no derivation."""
    pinned: bool = False
    """It holds eternal input, so it is evicted only under an explicit capacity."""

    def list_beliefs(self) -> list[Belief]:
        return [belief for belief in (self.best_belief, self.event, self.prediction) if belief]

    def list_eternal(self) -> list[Belief]:
        best = self.best_belief if self.best_belief is not self.input_belief else None
        return [belief for belief in (self.input_belief, best) if belief]

    def compute_usefulness(self) -> float:
        return max((belief.confidence for belief in self.list_beliefs()), default=0) / self.term.size

    def weaken_beliefs(self, now: int) -> list[Belief]:
        """Halve the confidence of the eternal beliefs and the event, and return the results."""
        beliefs = self.input_belief, self.best_belief, self.event
        weaker = {belief: halve_confidence(belief, now) for belief in beliefs if belief}
        self.input_belief, self.best_belief, self.event = (belief and weaker[belief] for belief in beliefs)
        return list(weaker.values())


class ConceptTable:
    def __init__(self) -> None:
        self.concepts: OrderedDict[Term, Concept] = OrderedDict()
        self.index: TermIndex[Concept] = TermIndex()
        self.pinned_count = 0
        self._removed_count = 0

    def pin_concept(self, concept: Concept) -> None:
        self.pinned_count += not concept.pinned
        concept.pinned = True

    def add_concept(self, concept: Concept) -> None:
        self.pinned_count += concept.pinned
        self.concepts[concept.term] = concept
        if concept.serial:
            self.index.add_item(concept.term, concept)

    def remove_concept(self, concept: Concept) -> None:
        del self.concepts[concept.term]
        self.pinned_count -= concept.pinned
        if concept.serial:
            self.index.remove_item(concept.term, concept)
        self._removed_count += 1
        if self._removed_count > MIN_SWEEP_SIZE + len(self.concepts) // 2:
            self._removed_count = 0
            compact_dict(self.concepts)
            self.index.compact_tables()

    def find_concepts(self, pattern: Term, limit: int) -> list[Concept]:
        return self.index.find_items(pattern, limit)

    def find_least_useful(self, skip_pinned: bool) -> Concept:
        """Return, of the least recently used concepts, the one with the lowest confidence per term size."""
        while skip_pinned and (oldest := next(iter(self.concepts.values()))).pinned:
            self.concepts.move_to_end(oldest.term)  # so that the next eviction need not scan it again
        sample = islice(self.concepts.values(), EVICTION_SAMPLE_SIZE)
        evictable = (concept for concept in sample if not (skip_pinned and concept.pinned))
        return min(evictable, key=Concept.compute_usefulness)
