"""The interface of belief stores outside concept memory."""

from collections.abc import Callable, Iterable
from typing import Protocol

from cogwire.nars.logic.belief import Belief
from cogwire.nars.narsese.terms import Term

BeliefFinder = Callable[[Term | None], Iterable[Belief]]


class BeliefSource(Protocol):
    """A store, such as perception's arrays, whose concepts count toward the capacity of memory."""

    @property
    def concept_count(self) -> int: ...

    def find_beliefs(self, pattern: Term | None) -> Iterable[Belief]:
        """Return the beliefs that may match `pattern`, or all beliefs if it is None."""

    def evict_concepts(self, count: int) -> None:
        """Evict at least `count` concepts, or all if there are fewer."""
