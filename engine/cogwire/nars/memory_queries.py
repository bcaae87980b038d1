"""Read-only views of memory. A query never changes a later result."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.nars.inference_cycle import InferenceCycle
from cogwire.nars.logic.belief import Belief
from cogwire.nars.memory.concept_memory import MAX_EXTERNAL_BELIEFS, Memory
from cogwire.nars.narsese.terms import COPULAS, Term, atoms

MAX_LINKS_PER_TERM = 12  # so that one term does not fill the graph
MAX_SCANNED_CONCEPTS = 20 * MAX_LINKS_PER_TERM  # per term and table; bounds the time of a query


@dataclass(frozen=True)
class Counts:
    """The shell's `*stats` prints the names of these fields."""

    concepts: int
    told: int
    """Concepts that hold input."""
    goals: int
    questions: int
    tasks: int
    inputs: int
    forgotten: int
    forgotten_inputs: int


@dataclass(frozen=True)
class Network:
    nodes: dict[Term, float]
    """Each term with its priority."""
    links: list[tuple[Term, Term, Belief]]
    """Subject, predicate, and the belief that joins them; its `term.op` is the copula."""


def list_active_terms(memory: Memory, now: int, limit: int) -> list[tuple[Term, float]]:
    top: list[tuple[float, int, Term]] = []
    for age, (term, (priority, time)) in enumerate(reversed(memory.activity.items()) if limit > 0 else ()):
        decay = memory.settings.activity_decay ** (now - time)
        if len(top) < limit:
            heapq.heappush(top, (priority * decay, -age, term))
        elif decay <= top[0][0]:
            break  # the remaining terms are older still
        else:
            heapq.heappushpop(top, (priority * decay, -age, term))
    return [(term, priority) for priority, _, term in sorted(top, reverse=True)]


def list_beliefs(
    cycle: InferenceCycle, search: str, sort: str, descending: bool | None, limit: int
) -> list[Belief]:
    memory, now = cycle.memory, cycle.now
    keys: dict[str, Callable[[Belief], Any]] = {
        "priority": lambda belief: (
            memory.get_priority(belief.term, now) if belief.term in memory.activity else 0
        ),
        **{name: attrgetter(name) for name in ("expectation", "confidence", "frequency", "created", "rule")},
        "text": attrgetter("term.text"),
    }
    if sort not in keys:
        raise InputError(format_unknown("sort key", sort, keys))
    beliefs: Iterable[Belief] = chain(
        (b for c in memory.iter_concepts() for b in (c.best_belief, c.event, c.prediction) if b),
        *(islice(finder(None), MAX_EXTERNAL_BELIEFS) for finder in cycle.finders),
    )
    for word in search.casefold().split():
        beliefs = [belief for belief in beliefs if word in belief.term.text.casefold()]
    if descending is None:
        descending = sort not in ("text", "rule")
    return (heapq.nlargest if descending else heapq.nsmallest)(limit, beliefs, key=keys[sort])


def build_network(memory: Memory, now: int, centre: Term | None, limit: int) -> Network:
    seeds = [centre] if centre else [term for term, _ in list_active_terms(memory, now, limit)]
    sides = [side for seed in seeds for side in (seed.args if seed.op in COPULAS else (seed,))]
    nodes = dict.fromkeys(sides[: max(1, limit if centre else limit // 2)])
    links: dict[Belief, tuple[Term, Term, Belief]] = {}
    pending = list(nodes)
    for term in pending:
        for belief in islice(_iter_statements(memory, term), limit if term is centre else MAX_LINKS_PER_TERM):
            new_nodes = [side for side in belief.term.args if side not in nodes]
            if len(nodes) + len(new_nodes) <= limit:
                nodes.update(dict.fromkeys(new_nodes))
                links[belief] = belief.term.args[0], belief.term.args[1], belief
                pending += new_nodes
    return Network({term: memory.get_priority(term, now) for term in nodes}, list(links.values()))


def _iter_statements(memory: Memory, term: Term) -> Iterator[Belief]:
    """Yield the input statements that contain `term`, then the strong conclusions that have it as a side."""
    for atom in atoms(term)[:1]:
        for table in (memory.input_table, memory.derived_table):
            for concept in islice(table.index.iter_containing(atom), MAX_SCANNED_CONCEPTS):
                if concept.term.op in COPULAS and (beliefs := concept.list_beliefs()):
                    sides = concept.term.args
                    is_simple = beliefs[0].confidence >= 0.5 and all(side.size <= 2 for side in sides)
                    if (term in sides or term is atom) if concept.is_input else (term in sides and is_simple):
                        yield beliefs[0]
