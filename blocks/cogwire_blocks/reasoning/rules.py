import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogwire import factors
from cogwire.errors import InputError
from cogwire.factors import WorkingMemory, rejoin_label, resolve_name, split_id
from cogwire.formats.feature_records import split_items
from cogwire.runtime import (
    Button,
    Cause,
    Control,
    Drawing,
    Entry,
    Flag,
    Graph,
    Integer,
    Milliseconds,
    Query,
    Shape,
    SignalInput,
    SignalOutput,
    State,
    Table,
    Text,
    View,
    view,
)
from cogwire_blocks._charts import draw_placeholder
from cogwire_blocks.reasoning._factor_block import WorkspaceBlock, get_active_levels, omit_keys
from cogwire_blocks.reasoning._typed_evidence import Findings, find_typed_ids, parse_findings

DEFAULT_TEXT = """\
next(a, b), next(b, c), next(c, d)
transitive: next(X, Y), next(Y, Z) -> next(X, Z)
"""
MAX_BOARD_SIDE = 24  # in cells; more would not be legible


class Rules(WorkspaceBlock):
    """Production rules over a working memory of facts. They fire in parallel cycles until nothing changes.

    Write facts as `next(a, b)` and rules as `name: next(X, Y), not next(Y, _), X != Y -> last(Y)`. Variables
    start with a capital. An action with `not` deletes.

    An event such as `next a b` or `next(a,b)` adds a fact, and `not next a b` deletes it. Predicates are
    closed unless declared `open`: an open one is unknown, and an event is evidence on it until its release.
    Typed evidence accumulates: `wet=?` clears that on one predicate, and `clear` all.
    The variables of networks and memories in the same working memory are open predicates, as in `lung(yes)`.
    """

    icon = "arrow-decision-outline"
    live = True

    in_ = SignalInput("Facts, such as next a b.", levels=True)
    out = SignalOutput("The true facts, as in next(a,b), whenever they change.")
    fired = SignalOutput("A pulse for each rule that changed memory; its level is the cycle count.")

    text = Text(DEFAULT_TEXT, "Types, predicates, facts and rules.", "rules", check=WorkingMemory)
    keep = Flag(True, "Keep a fact after its event is released.")
    interval = Milliseconds(0, "The time between cycles. With 0, all run in one time step.")
    board = Text("", "A predicate of two or three arguments to draw as a board.", advanced=True)
    cycles = Integer(1000, "The maximum number of cycles after one input.", 1, 10**6, advanced=True)
    iterations = Integer(factors.DEFAULT_ROUNDS, "Maximum message rounds per cycle.", 1, 10**5, advanced=True)

    cycle_count = State(0)
    streamed = State(dict[str, float]())  # evidence on open predicates, until its release
    typed = State(dict[str, float]())  # typed evidence, until it is replaced or cleared
    reasons = State(dict[str, str]())  # the rule that set each of the latest changed facts
    is_dirty = State(False)

    def check(self) -> None:
        if self.board:
            predicates = WorkingMemory(self.text).symbols.predicates
            arity = len(predicates[resolve_name("predicate", self.board, predicates)].types)
            if arity not in (2, 3):
                raise InputError(f"board {self.board!r} has {arity} arguments; use (x, y) or (x, y, content)")

    def views(self) -> Sequence[View]:
        views = [view for view in super().views() if self.board or view.title != "Board"]
        return [replace(view, shown=True) if view.title == "Board" else view for view in views]

    def controls(self) -> Sequence[Control]:
        return [Entry("facts", "Add facts", "next(d, e), not next(a, b)"), Button("clear", "Clear evidence")]

    def configure(self) -> None:
        self._memory = self.workspace.memory
        self._memory.load(self.text, self.key)
        self.cycle_count, self.is_dirty = 0, True
        self.wake_after(0)

    def close(self) -> None:
        if self.key:
            self.workspace.memory.unload_program(self.key)
        super().close()

    def receive(self, control: str, value: Any) -> None:
        memory = self._memory
        if control != "clear":
            levels = {fact.strip(): 1.0 for fact in split_items(value) if fact.strip()}
            findings = parse_findings(levels, memory.symbols.predicates)
        elif value is False:  # the button's release
            return
        else:
            findings = Findings({}, [], clears_all=True)
        closed = [fact for fact in findings.levels if not memory.is_open(fact)]
        for fact in closed:
            memory.check_deletion(fact)
        self._add_findings(findings)
        memory.state(closed)
        self.is_dirty = True

    def _add_findings(self, findings: Findings) -> None:
        """Add typed evidence on open predicates. It replaces earlier evidence on the same variables."""
        memory = self._memory
        open_names = [name for name, predicate in memory.symbols.predicates.items() if predicate.is_open]
        cleared = {resolve_name("open predicate", name, open_names) for name in findings.cleared_names}
        added = {fact: level for fact, level in findings.levels.items() if memory.is_open(fact)}
        replaced = set(map(memory.find_variable, added))
        retained = {
            fact: level
            for fact, level in ({} if findings.clears_all else self.typed).items()
            if (variable := memory.find_variable(fact)) not in replaced and variable[0] not in cleared
        }
        memory.set_evidence(self.streamed | retained | added, self.key)
        self.is_dirty |= retained | added != self.typed
        self.typed = retained | added

    def export_state(self) -> Any:
        return super().export_state() | {"advice": dict(self.layers.get_evidence(factors.RULE_SOURCE))}

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self.layers.set_evidence(factors.RULE_SOURCE, state["advice"])
        self._memory.set_evidence(self.streamed | self.typed, self.key)

    def run(self) -> None:
        if self.in_.frame:
            self._read_input()
            if not (self.is_dirty or self.woken):
                return
        affects_others, fire_counts, self.reasons = self.is_dirty, dict[str, float](), {}
        if self.is_dirty:
            self.cycle_count, self.is_dirty = 0, False
        while self.cycle_count < self.cycles:
            result = self._memory.cycle(self.iterations)
            if not result.converged:
                self.notify(f"no convergence in {result.iterations} iterations; the beliefs are approximate")
            affects_others |= result.changed_evidence or bool(result.changes)
            if not result.changes:
                self.cycle_count = 0
                break
            self.cycle_count += 1
            self.reasons |= result.reasons
            fire_counts |= {rule: fire_counts.get(rule, 0.0) + 1 for rule in result.fired_rules}
            for member in self.workspace.members.values():
                member.on_facts_changed()
            if self.cycle_count == self.cycles:
                self.notify(f"the rules were stopped, since they still fire after {self.cycles:,} cycles")
            elif self.interval:
                self.wake_after(self.interval)
                break
        self.out.hold(self._memory.get_facts() | self._memory.beliefs(), repeat=False)
        self.fired.pulse(fire_counts, max(self.interval // 2, 1))
        if affects_others:
            self.wake_others()

    def _read_input(self) -> None:
        memory, frame = self._memory, get_active_levels(self.in_.frame)
        typed_ids = find_typed_ids(self.in_) if self.keep else set()
        facts = self._rejoin_label(omit_keys(frame, typed_ids))
        if typed := {id: level for id, level in frame.items() if id in typed_ids}:
            findings = parse_findings(typed, memory.symbols.predicates)
            findings = findings._replace(levels=self._rejoin_label(findings.levels))
            self._add_findings(findings)
            facts |= findings.levels
        if not self.keep:
            released = self._rejoin_label({id: 0.0 for id, level in self.in_.frame.items() if not level})
            facts = {id: 0.0 for id in released if not re.match(r"not\s|-", id)} | facts
        closed = {id: level for id, level in facts.items() if not memory.is_open(id)}
        active = self._rejoin_label(omit_keys(get_active_levels(self.in_.levels), typed_ids))
        streamed = {id: level for id, level in active.items() if memory.is_open(id)}
        memory.state(closed)
        memory.set_evidence(streamed | self.typed, self.key)
        self.is_dirty |= bool(closed) or streamed != self.streamed
        self.streamed = streamed

    def _rejoin_label(self, levels: Mapping[str, float]) -> dict[str, float]:
        unary = [name.casefold() for name, p in self._memory.symbols.predicates.items() if len(p.types) == 1]
        return rejoin_label(levels, lambda name, value: name.casefold() in unary and not split_id(value)[1])

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        if id not in self.reasons:
            return None
        return [Cause(note=f"by the rule {self.reasons[id]}"), *(Cause("in", f) for f in self.in_.frame)]

    @view("Working memory", Table, shown=True)
    def list_facts(self, query: Query) -> Table:
        levels = self._memory.get_facts() | self._memory.beliefs()
        rows = [(fact, level, self.reasons.get(fact, "")) for fact, level in levels.items()]
        return Table.of(("Fact", "Level", "Changed by"), rows, query)

    @view("Graph", Graph)
    def draw_graph(self, query: Query) -> Graph:
        """Predicates, sized by their maximum level, and the rules between them."""
        nodes, edges = {}, []
        for rule in self._memory.rules[: query.limit // 3]:
            name = f"[{rule.name}]"
            nodes[name] = float(rule.name in self.reasons.values())
            nodes |= {p.name: float(self._memory.table(p.name).max(initial=0)) for p in rule.patterns}
            edges += [(p.name, name, "not" * p.negated) for p in (*rule.conditions, *rule.condacts)]
            edges += [(name, p.name, "delete" * p.negated) for p in (*rule.actions, *rule.condacts)]
        return Graph(nodes, list(dict.fromkeys(edges)))

    @view("Board", Drawing)
    def draw_board(self, query: Query) -> Drawing:
        name = resolve_name("predicate", self.board, self._memory.symbols.predicates)
        if not (table := self._memory.table(name)[:MAX_BOARD_SIDE, :MAX_BOARD_SIDE]).size:
            return draw_placeholder()
        symbols = list(self._memory.symbols.get_axes(name)[2].indices) if table.ndim == 3 else [""]
        shapes = []
        for x, y in np.ndindex(table.shape[:2]):
            symbol, corners = symbols[table[x, y].argmax()], [(x + 0.06, y + 0.06), (x + 0.94, y + 0.94)]
            if table[x, y].max() < 0.5 or symbol in ("blank", "empty"):
                shapes.append(Shape("box", corners, "faint", filled=False))
            else:
                shapes.append(Shape("box", corners, "blue", symbol))
        return Drawing(len(table), table.shape[1], shapes)
