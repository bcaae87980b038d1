"""Compiles a circuit into the flat plan that the scheduler runs."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from cogwire.circuit.block_signature import Outline, resolve_link, shorten_link
from cogwire.circuit.diagnostics import InvalidCircuit, Problem
from cogwire.circuit.graph_algorithms import (
    Edge,
    find_cycle_edges,
    find_feedback_edges,
    map_predecessors,
    sort_topologically,
    traverse_breadth_first,
)
from cogwire.circuit.instance import CircuitInstance
from cogwire.circuit.model import Circuit, Link
from cogwire.circuit.validator import MAX_LINK_COUNT, TextCheckCache, Validator
from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Kind, Need, Registry, Run, Space
from cogwire.runtime.scheduler.execution_plan import Plan, PlannedBlock, PlannedLink, is_within

Endpoint = tuple[str, str]  # a block's full name, and a port


@dataclass(frozen=True)
class Build:
    """The result of compiling a circuit, valid or not."""

    instances: Mapping[str, CircuitInstance]  # by scope
    problems: Sequence[Problem]
    feedback: frozenset[tuple[str, Link]]  # the scope of each feedback link, and the link as written
    partial: Plan  # the valid part of the circuit, for inspection only

    @property
    def plan(self) -> Plan:
        if self.problems:
            raise InvalidCircuit(self.problems)
        return self.partial

    @property
    def needs(self) -> list[Need]:
        """The permissions that the circuit requires and lacks."""
        return list(dict.fromkeys(problem.need for problem in self.problems if problem.need))

    def raise_errors(self) -> None:
        """Raise `InvalidCircuit` if there are problems other than missing consent."""
        if errors := [problem for problem in self.problems if not problem.need]:
            raise InvalidCircuit(errors)

    def get_outline(self, full_name: str) -> Outline:
        scope, slash, name = full_name.rpartition("/")
        return self.instances[scope + slash].outlines[name]

    def list_block_needs(self, full_name: str) -> list[Need]:
        """Return the permissions that a block declares, granted or not."""
        block = self.get_outline(full_name).block
        return list(block.needs()) if block else []

    def depends_on_name(self, full_name: str) -> bool:
        """Return whether a result could change if this block or subcircuit lost its original name."""
        plan = self.partial
        sender_counts = Counter((link.target, link.target_port) for link in plan.links)
        merged_senders = {
            link.source
            for link in plan.links
            if sender_counts[link.target, link.target_port] > 1
            and self.get_outline(link.source).outputs[link.source_port] is Kind.MESSAGES
        }
        return bool(plan.state_file) or any(
            name in merged_senders or planned.uses_random_stream()
            for name, planned in plan.blocks.items()
            if is_within(name, full_name)
        )

    def validate_new_link(self, link: Link, scope: str = "") -> Link:
        """Return `link` in its shortest form. Raise `InputError` if it cannot be added."""
        instance = self.instances[scope]
        resolved = resolve_link(link, instance.outlines)
        if resolved in instance.links.values():
            raise InputError(f"the ports of '{resolved}' are linked already; choose other ports")
        return shorten_link(resolved, instance.outlines)


def build(
    circuit: Circuit,
    registry: Registry | None = None,
    consent: Container[Need] = (),
    check_contents: bool = True,
    load_local_blocks: bool = False,
    text_cache: TextCheckCache | None = None,
) -> Build:
    """Validate and flatten `circuit`.

    Without `check_contents`, data files are not read, and typed texts are parsed only if there is a
    `text_cache`: a dict that the caller reuses, so that an unchanged text is not parsed again.
    With `load_local_blocks`, block files beside the circuit are run, if `consent` covers them.
    """
    registry = registry or Registry()
    validator = Validator(circuit, registry, consent, check_contents, load_local_blocks, text_cache)
    blocks, links = _assign_original_names(validator), _flatten_links(validator)
    edges = [(link.source, link.target) for link in links]
    _resolve_spaces(validator, blocks, edges)
    reads_stdin = _check_stdin_readers(validator)
    delayed = _find_delayed_edges(blocks, edges)
    feedback = find_feedback_edges(edges, excluded=delayed)
    immediate = [edge for index, edge in enumerate(edges) if index not in delayed and index not in feedback]
    plan = Plan(
        {name: blocks[name] for name in sort_topologically(list(blocks), immediate)},
        [link._replace(lag=int(index in feedback)) for index, link in enumerate(links)],
        validator.variables,
        circuit.seed,
        circuit.path,
        validator.list_input_paths(),
        [path for _, _, parameter, path in validator.file_uses if parameter.access == "write"],
        list(validator.code_files.values()),
        reads_stdin,
        sorted((entry for entry in validator.transcript if entry.block in blocks), key=attrgetter("time")),
        validator.state_file,
        _load_state_file if validator.state_file else None,
    )
    if delayed:  # the canvas also marks the links that close a cycle with a delay
        feedback |= find_feedback_edges(edges, excluded=feedback)
    marked_links = frozenset(link for index, link in enumerate(links.values()) if index in feedback)
    return Build(validator.instances, validator.problems, marked_links, plan)


def _load_state_file(run: Run) -> None:
    from cogwire.runtime.replay.checkpoint import start_from_checkpoint  # imports numpy, which is slow

    start_from_checkpoint(run)


def _check_stdin_readers(validator: Validator) -> bool:
    """Return whether a block reads standard input, and add a problem for each further one."""
    readers = [
        (instance, name)
        for instance in validator.instances.values()
        for name, outline in instance.outlines.items()
        if instance.scope + name in validator.blocks and outline.block and outline.block.reads_stdin()
    ]
    for reader in readers[1:]:
        reason = f"{readers[0][1]!r} reads standard input already; link that block instead"
        validator.add_problem(reason, *reader)
    return bool(readers)


def _assign_original_names(validator: Validator) -> dict[str, PlannedBlock]:
    """Give each block a unique original name. In a collision, the renamed block keeps its own."""
    prefixes, names = {"": ""}, {}
    for scope, instance in reversed(validator.instances.items()):  # outer ones first
        for name, spec in instance.circuit.blocks.items():
            part = name if spec.original_name is None else spec.original_name
            names[scope + name] = prefixes[scope] + (part or name)
            prefixes[f"{scope}{name}/"] = prefixes[scope] + (part and f"{part}/")
    used_names = set[str]()
    for name in sorted(validator.blocks, key=lambda name: names[name] == name):
        while names[name] in used_names:
            names[name] += "+"
        used_names.add(names[name])
    return {name: replace(planned, original_name=names[name]) for name, planned in validator.blocks.items()}


def _flatten_links(validator: Validator) -> dict[PlannedLink, tuple[str, Link]]:
    """Map each link between running blocks to the last written link on its path, in that link's order."""
    written_links: list[tuple[str, Link]] = []
    successors: dict[Endpoint, list[tuple[int, Endpoint]]] = defaultdict(list)  # with the link's index

    def get_endpoint(instance: CircuitInstance, block: str, port: str) -> Endpoint:
        """A subcircuit's port and its inlet or outlet block are the same endpoint."""
        name = instance.scope + block
        if instance.outlines[block].inner:
            return f"{name}/{port}", ""
        return name, port if name in validator.blocks else ""

    for instance in validator.instances.values():
        specs = instance.circuit.blocks
        for written, link in instance.links.items():
            if not (specs[link.source].disabled or specs[link.target].disabled):
                successor = len(written_links), get_endpoint(instance, link.target, link.target_port)
                successors[get_endpoint(instance, link.source, link.source_port)].append(successor)
                written_links.append((instance.scope, written))

    def find_receivers(start: Endpoint) -> Iterator[tuple[int, Endpoint]]:
        stack, visited = list(successors[start]), set()
        while stack:
            last_index, endpoint = stack.pop()
            if endpoint not in visited:
                visited.add(endpoint)
                if endpoint[0] in validator.blocks:
                    yield last_index, endpoint
                elif "/" in endpoint[0]:
                    stack += [(max(last_index, index), end) for index, end in successors.get(endpoint, ())]

    links: list[tuple[int, PlannedLink]] = []
    for start in [start for start in successors if start[0] in validator.blocks]:
        links += [(index, PlannedLink(*start, *end)) for index, end in find_receivers(start)]
        validator.check_limit(len(links), MAX_LINK_COUNT, "links")  # a port joins all senders and receivers
    return {link: written_links[index] for index, link in sorted(links)}


def _find_delayed_edges(blocks: dict[str, PlannedBlock], edges: Sequence[Edge]) -> set[int]:
    """Return the indices of the edges that always have a delay. In a cycle, expressions get at least 1 ms."""
    delays = {}
    for name, planned in blocks.items():
        if parameter := planned.block_type.parameters.get("delay"):
            delay = planned.settings.get("delay", parameter.default)
            delays[name] = parameter.parse(delay) if isinstance(delay, str) else delay
    if any(isinstance(delay, str) for delay in delays.values()):
        for source, _ in find_cycle_edges(edges):
            if isinstance(delays[source], str):
                blocks[source], delays[source] = replace(blocks[source], min_delay=1), 1
    delaying_blocks = {name for name, delay in delays.items() if not isinstance(delay, str) and delay}
    return {index for index, (source, _) in enumerate(edges) if source in delaying_blocks}


def _resolve_spaces(validator: Validator, blocks: dict[str, PlannedBlock], edges: Sequence[Edge]) -> None:
    """Set each `Space` parameter to a full name. A space is private to the subcircuit that creates it."""
    uses = [
        (name, key, parameter.borrows)
        for name, planned in blocks.items()
        for key, parameter in planned.block_type.parameters.items()
        if isinstance(parameter, Space)
    ]
    block_spaces: dict[str, str] = {}  # by owning block
    spaces: dict[str, str] = {}  # each by its own name
    predecessors = map_predecessors(edges) if uses else {}
    for name, key, borrows in sorted(uses, key=lambda use: use[2]):  # owners first
        *parents, block = name.split("/")
        scopes = ["".join(f"{part}/" for part in parents[:depth]) for depth in range(len(parents), -1, -1)]
        setting = blocks[name].settings.get(key, "")
        if not borrows:
            space = block_spaces[name] = scopes[0] + (setting or block)
            spaces[space] = space
        elif setting:
            matches = (block_spaces.get(scope + setting) or spaces.get(scope + setting) for scope in scopes)
            space = next(filter(None, matches), "")
        else:
            matches = (block_spaces.get(node) for node in traverse_breadth_first(name, predecessors, set()))
            space = next(filter(None, matches), next(iter(spaces)) if len(spaces) == 1 else "")
        if not space:
            reason = "no pattern space is upstream; link a memory block to this one, or name its space"
            reason = format_unknown("space", setting, spaces) if setting else reason
            validator.add_problem(reason, validator.instances[scopes[0]], block, key)
        blocks[name] = replace(blocks[name], settings={**blocks[name].settings, key: space})
