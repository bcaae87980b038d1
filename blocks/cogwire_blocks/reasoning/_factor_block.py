"""The working memory that factor-graph blocks share, and their base classes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import isnan
from typing import Any

from cogwire import factors
from cogwire.errors import InputError
from cogwire.factors import Array, Beliefs, read_evidence, resolve_name
from cogwire.formats.feature_records import parse_record
from cogwire.runtime import (
    Block,
    Button,
    Control,
    Entry,
    Flag,
    Frame,
    SignalInput,
    Space,
    State,
    is_array,
    is_on,
)
from cogwire_blocks.reasoning._typed_evidence import find_typed_ids, parse_findings


class Workspace:
    """Its facts, episodes and learned concepts are saved as learned state; its members' evidence is not."""

    TYPE_TAG = "Workspace"

    def __init__(self) -> None:
        self.memory, self.episodes = factors.WorkingMemory(), factors.EpisodicMemory()
        self.concepts: dict[str, factors.SemanticMemory] = {}  # by the name of their concept variable
        self.members: dict[str, WorkspaceBlock] = {}
        self.join_count = 0

    def export_state(self) -> Any:
        concepts = {name: model.export_state() for name, model in self.concepts.items()}
        episodes, memory = self.episodes.export_state(), self.memory.export_state()
        return {"concepts": concepts, "episodes": episodes, "memory": memory}

    def restore_state(self, state: Any) -> None:
        from cogwire.factors.core.state_schemas import SavedWorkspace
        from cogwire.io.schema import decode_state

        saved = decode_state(state, SavedWorkspace)
        for name, learned in saved.concepts.items():
            self.concepts.setdefault(name, factors.SemanticMemory(concept=name)).restore_state(learned)
        self.memory.layers.invalidate_graph()
        self.episodes.restore_state(saved.episodes)
        self.memory.restore_state(saved.memory)


class WorkspaceBlock(Block):
    category = "reasoning"

    memory = Space("The working memory. Blocks that name the same one share its facts and variables.")

    key = ""  # its id in the workspace, which is stable when the block is renamed

    def begin(self) -> None:
        workspace: object = self.store(self.memory, Workspace)
        if not isinstance(workspace, Workspace):
            raise InputError(f"memory {self.memory!r} is another kind of memory; choose a different name")
        self.workspace, self.layers = workspace, workspace.memory.layers
        workspace.join_count += 1
        self.key = str(workspace.join_count)
        workspace.members[self.key] = self

    def close(self) -> None:
        if self.key and self.key in self.workspace.members:
            del self.workspace.members[self.key]
            self.layers.remove(self.key)
            self.wake_others()

    def wake_others(self) -> None:
        """Schedule the other members, which read the change in the next time step."""
        for member in self.workspace.members.values():
            if member is not self and not member.is_timer_set:
                member.wake_after(0)

    def on_facts_changed(self) -> None:
        """Called after each rule cycle that changes the facts."""


class LayerBlock(WorkspaceBlock):
    """A block that adds variables and factors to the working memory's graph, and takes evidence on them."""

    live = True

    in_ = SignalInput("Evidence, such as smoke=yes. A level below 1 is soft evidence.", levels=True)

    keep = Flag(False, "Keep all evidence after its release, like typed evidence, until it is replaced.")

    streamed = State(dict[str, Any]())  # each variable's weights by state name, so that they survive edits
    typed = State(dict[str, Any]())
    is_dirty = State(False)

    evidence_example = "variable=state"

    def controls(self) -> Sequence[Control]:
        hint = f"{self.evidence_example}; variable=? clears one"
        return [Entry("evidence", "Observe", hint), Button("clear", "Clear evidence")]

    def configure(self) -> None:
        self.is_dirty = True
        self.wake_after(0)

    @property
    def has_new_evidence(self) -> bool:
        """If true, even an unchanged result is sent."""
        return self.in_.rose and bool(self.in_.frame)

    def parse_levels(self, levels: Frame, on_unknown: Callable[[str], None] | None = None) -> dict[str, Any]:
        variables = self.layers.variables
        likelihoods = read_evidence(levels, variables, on_unknown).items()
        return {name: dict(zip(variables[name].states, w.tolist(), strict=True)) for name, w in likelihoods}

    def compute_likelihoods(self) -> dict[str, Array]:
        return {
            name: variable.to_likelihood(weights)
            for name, weights in (self.streamed | self.typed).items()
            if (variable := self.layers.variables.get(name)) and isinstance(weights, dict)
            if weights.keys() == variable.state_indices.keys()
        }

    def validate_evidence(self) -> None:
        """Raise `InputError` if the evidence cannot be accepted. By default, all is accepted."""

    def list_names(self) -> list[str]:
        """Return the names that evidence can refer to."""
        return list(self.layers.variables)

    def receive(self, control: str, value: Any) -> None:
        if control != "clear":
            self._add_findings(parse_record(f"= {value}")[1])  # the empty label makes `a=b` an id
        elif value is not False:  # the button's release
            self.set_evidence({}, {})
        self.is_dirty = True

    def _add_findings(self, levels: Frame, on_unknown: Callable[[str], None] | None = None) -> None:
        """Add a typed line to the earlier ones. If it is rejected, they are unchanged."""
        names, backup = self.list_names(), (self.streamed, self.typed)
        states = [state for variable in self.layers.variables.values() for state in variable.states]
        levels, cleared_names, clears_all = parse_findings(levels, [*names, *states])
        cleared = set(names if clears_all else (resolve_name("variable", n, names) for n in cleared_names))
        added = self.parse_levels(levels, on_unknown)
        try:
            self.set_evidence(omit_keys(self.streamed, cleared), omit_keys(self.typed, cleared) | added)
            self.validate_evidence()
        except InputError:
            self.set_evidence(*backup)
            raise

    def read_input(self, on_unknown: Callable[[str], None] | None = None) -> None:
        """Read this time step's evidence, and propagate any change. Typed evidence outlasts its release."""
        if not (self.in_.frame or self.is_dirty):
            self.set_evidence(self.streamed, self.typed)  # another layer may have changed the graph
            return
        typed_ids, frame = find_typed_ids(self.in_), get_active_levels(self.in_.frame)
        levels = frame if self.keep else get_active_levels(self.in_.levels)
        streamed = self.parse_levels(omit_keys(levels, typed_ids), on_unknown)
        self.streamed = self.streamed | streamed if self.keep else streamed
        if frame.keys() - typed_ids:
            self.typed = omit_keys(self.typed, streamed)
        self.is_dirty = False
        if typed := {id: level for id, level in frame.items() if id in typed_ids}:
            self._add_findings(typed, on_unknown)
        self.set_evidence(self.streamed, self.typed)
        self.wake_others()

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self.set_evidence(self.streamed, self.typed)

    def set_evidence(self, streamed: dict[str, Any], typed: dict[str, Any]) -> None:
        self.streamed, self.typed = streamed, typed
        self.layers.set_evidence(self.key, self.compute_likelihoods() if streamed or typed else {})


def omit_keys(table: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def get_active_levels(levels: Frame) -> dict[str, float]:
    """Return the nonzero `levels`. Arrays and NaN are rejected."""
    for id, level in levels.items():
        if is_array(level):
            raise InputError(f"{id!r} is an array; this input takes numbers, so put a split block first")
        if isnan(level):
            raise InputError(f"{id!r} has the level NaN; drop such events with a filter of value == value")
    return {id: level for id, level in levels.items() if is_on(level)}


def to_status(beliefs: Beliefs) -> dict[str, float]:
    method = {"exact": float(beliefs.exact), "approximate": float(not beliefs.exact)}
    return method | {"converged": float(beliefs.converged), "iterations": float(beliefs.iterations)}
