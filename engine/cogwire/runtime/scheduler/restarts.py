"""The blocks that must restart with a data source, so that no result mixes two passes over the data."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from cogwire.runtime.scheduler.block_instance import Node
from cogwire.runtime.scheduler.execution_plan import PlannedBlock, PlannedLink


def _find_reachable(start: Iterable[str], links: Iterable[PlannedLink], upstream: bool = False) -> set[str]:
    """Return `start` and all blocks downstream of it, or `upstream` of it."""
    neighbours = defaultdict(list)  # not networkx, whose import would delay the first typed input of a run
    for source, _, target, *_ in links:
        neighbours[target if upstream else source].append(source if upstream else target)
    reachable, stack = set(), list(start)
    while stack:
        if (name := stack.pop()) not in reachable:
            reachable.add(name)
            stack += neighbours[name]
    return reachable


def find_learners(
    sources: Iterable[str], nodes: Mapping[str, Node], links: Collection[PlannedLink]
) -> set[str]:
    """Return the blocks whose stores are trained on the output of `sources`, directly or indirectly."""
    downstream = _find_reachable(sources, links)
    inputs = ((nodes[link.target], link.target_port) for link in links if link.source in downstream)
    return {node.name for node, port in inputs if node.store_names and node.block.learns_from(port)}


def is_training_input(
    names: Collection[str], nodes: Mapping[str, Node], links: Collection[PlannedLink]
) -> bool:
    """Return whether input to the blocks `names` edits or trains a store."""
    has_edited_store = any(nodes[name].inlets and nodes[name].store_names for name in names)
    return has_edited_store or bool(find_learners(names, nodes, links))


def find_restarts(
    nodes: Mapping[str, Node], links: Collection[PlannedLink], planned: Mapping[str, PlannedBlock]
) -> tuple[set[str], set[str]]:
    """Return the blocks that restart with the sources that `planned` changes, and the discarded stores.

    A discarded store also loses its training from other sources, so those restart too.
    """
    sources = (node for node in nodes.values() if node.is_data_source and node.has_sent)
    blocks = {node.name for node in sources if not node.can_update(planned.get(node.name, node.planned))}
    stores: set[str] = set()
    while blocks:
        trained = {store for name in find_learners(blocks, nodes, links) for store in nodes[name].store_names}
        if trained <= stores:
            break
        stores |= trained
        users = [name for name, node in nodes.items() if not stores.isdisjoint(node.list_used_stores())]
        blocks |= _find_reachable(users, links, upstream=True)
    return _find_reachable(blocks, links), stores
