"""Keeps the links to a subcircuit attached when one of its ports is renamed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cogwire.circuit import edits
from cogwire.circuit.compiler import Build
from cogwire.circuit.model import Circuit, Link


def find_renamed_ports(old: Circuit, new: Circuit) -> dict[str, str]:
    """Return new port names by old ones. A renamed port has the same type, and the same links or position."""

    def get_features(circuit: Circuit, name: str) -> tuple[set[tuple[str, str]], object]:
        ends = {(link.target, link.target_port) for link in circuit.links if link.source == name}
        ends |= {(link.source, link.source_port) for link in circuit.links if link.target == name}
        return ends, circuit.layout.get(name)

    renamed: dict[str, str] = {}
    for name, spec in old.blocks.items():
        if spec.type not in ("inlet", "outlet") or name in new.blocks:
            continue
        added = edits.list_added_blocks(old, new, spec.type)
        for index, feature in enumerate(get_features(old, name)):
            matches = [other for other in added if feature and get_features(new, other)[index] == feature]
            if len(matches) == 1 and matches[0] not in renamed.values():
                renamed[name] = matches[0]
                break
    return renamed


def relink_ports(circuit: Circuit, subcircuit: str, ports: Mapping[str, str]) -> Circuit:
    """Return `circuit` with its links to the block `subcircuit` attached to the new names in `ports`."""

    def update_link(link: Link) -> Link:
        if link.source == subcircuit:
            link = replace(link, source_port=ports.get(link.source_port, link.source_port))
        if link.target == subcircuit:
            link = replace(link, target_port=ports.get(link.target_port, link.target_port))
        return link

    return replace(circuit, links=tuple(map(update_link, circuit.links)))


def follow_renamed_ports(circuit: Circuit, old: Build, new: Build) -> Circuit:
    """Return `circuit` with its links following the ports that were renamed between two builds."""
    for scope in sorted(old.instances.keys() & new.instances.keys() - {""}):
        *parents, name = scope.split("/")[:-1]
        parent = new.instances[scope.removesuffix(f"{name}/")]
        if parent.file is not new.instances[""].file:
            continue
        if ports := find_renamed_ports(old.instances[scope].circuit, new.instances[scope].circuit):
            relink = partial(relink_ports, subcircuit=name, ports=ports)
            circuit = edits.edit_subcircuit(circuit, parents, relink)
    return circuit
