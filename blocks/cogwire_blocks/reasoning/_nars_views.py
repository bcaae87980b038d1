"""Views of a reasoner's memory."""

from contextlib import suppress

from cogwire.errors import InputError
from cogwire.nars import Proof, Reasoner, Term, parse, parse_term
from cogwire.runtime import Graph, Query, Table, Tree

BELIEF_COLUMNS = "Belief", "Frequency", "Confidence", "Expectation", "Priority", "Rule"
SORT_KEYS = "text", "frequency", "confidence", "expectation", "priority", "rule"
MAX_GRAPH_NODES = 30  # keeps the graph readable


def build_belief_table(reasoner: Reasoner, query: Query) -> Table:
    sort = "priority" if query.sort is None else SORT_KEYS[query.sort]
    beliefs = reasoner.beliefs(query.search, sort, query.limit, query.descending or query.sort is None)
    rows = [
        (b.sentence.text, *b.truth, b.expectation, reasoner.get_priority(b.term), b.rule) for b in beliefs
    ]
    is_truncated = len(rows) == query.limit and not query.search
    return Table([*BELIEF_COLUMNS], rows, max(len(rows), reasoner.counts().concepts if is_truncated else 0))


def build_concept_graph(reasoner: Reasoner, query: Query) -> Graph:
    """Return the graph around the searched or selected term, or else around the most active ones."""
    network = reasoner.network(_extract_term(query.search) or _extract_term(query.selected), MAX_GRAPH_NODES)
    edges = [(subject.text, predicate.text, belief.term.op) for subject, predicate, belief in network.links]
    return Graph({term.text: priority for term, priority in network.nodes.items()}, edges)


def _extract_term(text: str) -> Term | None:
    """Return the term of `text`, which may be a term or a sentence; None if it is neither."""
    with suppress(InputError):
        return parse_term(text) if text else None
    with suppress(InputError):
        return parse(text).term
    return None


def build_proof_tree(proof: Proof) -> Tree:
    note = f"{proof.rule}: {proof.note}" if proof.note else proof.rule
    return Tree(proof.short_text, note, [build_proof_tree(premise) for premise in proof.premises])
