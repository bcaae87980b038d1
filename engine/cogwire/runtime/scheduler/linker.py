"""Applies a plan's links to running blocks. A new link delivers its levels; a removed one releases them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import heapify
from typing import Any

from cogwire.runtime.interface.clock import Clock
from cogwire.runtime.interface.connections import Channel, Inlet, select_active
from cogwire.runtime.scheduler.block_instance import Node
from cogwire.runtime.scheduler.execution_plan import PlannedLink


def link_nodes(
    nodes: Mapping[str, Node], links: Iterable[PlannedLink], old_channels: Iterable[Channel], clock: Clock
) -> list[Channel]:
    """Return the channels for `links`. `nodes` are in run order. Reused channels keep their queued events."""
    unused = {(channel.outlet, channel.inlet): channel for channel in old_channels}
    stale_ids: dict[Inlet, dict[str, Any]] = defaultdict(dict)  # those whose merged level may change
    for node in nodes.values():
        for port in node.ports:
            port.channels = []
    channels = []
    # Senders are ordered by their original names, so that renaming one changes no result.
    sender_names = {name: node.planned.original_name or name for name, node in nodes.items()}
    for link in sorted(links, key=lambda link: (sender_names[link.source], link)):
        outlet = nodes[link.source].outputs[link.source_port]
        inlet = nodes[link.target].inputs[link.target_port]
        if (channel := unused.pop((outlet, inlet), None)) is None:
            channel = Channel(outlet, inlet, clock)
            stale_ids[inlet].update(channel.levels)
        channel.lag = link.lag
        outlet.channels.append(channel)
        inlet.channels.append(channel)
        channels.append(channel)
    for rank, node in enumerate(nodes.values()):
        node.rank = rank
        node.update_routes()

    targets = {target for node in nodes.values() for target in node.list_targets()}
    for channel in unused.values():
        stale_ids[channel.inlet].update(select_active(channel.levels))
    for _, _, target, events in clock.queue:
        if isinstance(target, Channel) and target not in targets and isinstance(events, Mapping):
            stale_ids[target.inlet].update(events)
    clock.queue[:] = [entry for entry in clock.queue if entry[2] in targets]
    heapify(clock.queue)
    for inlet, ids in stale_ids.items():
        if ids and inlet in targets:
            clock.schedule_payload(clock.earliest, inlet, list(ids))
    return channels
