"""Resolution of drawn links to the output ports that send on them, through subcircuits."""

from cogwire.circuit import Build, Link
from cogwire.circuit.subcircuits import CircuitInlet
from cogwire_app.worker.protocol import Endpoint


def find_link_source(built: Build, scope: str, link: Link) -> Endpoint | None:
    """Return the source of `link`, or None if the link is invalid."""
    instance = built.instances.get(scope)
    resolved = instance and (instance.links.get(link) or (link if link in instance.links.values() else None))
    return (scope + resolved.source, resolved.source_port) if resolved else None


def find_senders(built: Build, endpoint: Endpoint) -> list[Endpoint]:
    """Return the output ports that feed `endpoint`, following inlets and outlets."""
    senders, queue, visited = [], [endpoint], set()
    while queue:
        if (endpoint := queue.pop(0)) in visited:
            continue
        visited.add(endpoint)
        name, port = endpoint
        outer, slash, block = name.rpartition("/")
        if name in built.partial.blocks:
            senders.append(endpoint)
        elif instance := built.instances.get(f"{name}/"):
            links = [link for link in instance.links.values() if link.target == port]
            queue += [(f"{name}/{link.source}", link.source_port) for link in links]
        elif slash and _is_inlet(built, outer + slash, block):
            parent, slash, subcircuit = outer.rpartition("/")
            queue += [
                (parent + slash + link.source, link.source_port)
                for link in built.instances[parent + slash].links.values()
                if (link.target, link.target_port) == (subcircuit, block)
            ]
    return senders


def resolve_endpoint(built: Build, endpoint: Endpoint) -> list[Endpoint]:
    """Return the running endpoints that `endpoint` represents: for a subcircuit, all its blocks."""
    name, port = endpoint
    if name in built.partial.blocks:
        return [endpoint]
    if port:
        return find_senders(built, endpoint)
    return [(block, "") for block in built.partial.blocks if block.startswith(f"{name}/")]


def _is_inlet(built: Build, scope: str, block: str) -> bool:
    signature = built.instances[scope].outlines.get(block) if scope in built.instances else None
    return signature is not None and signature.block_type is CircuitInlet


def map_subcircuit_senders(built: Build) -> dict[Endpoint, list[Endpoint]]:
    """Return the senders of each link that starts at a subcircuit's port."""
    endpoints = {
        (scope + link.source, link.source_port): None
        for scope, instance in built.instances.items()
        for link in instance.links.values()
        if scope + link.source not in built.partial.blocks
    }
    return {endpoint: find_senders(built, endpoint) for endpoint in endpoints}
