from cogwire import factors
from cogwire.factors import DEFAULT_SEARCH_STEPS, parse_constraints
from cogwire.runtime import Drawing, Integer, Query, SignalOutput, State, Table, Text, view
from cogwire_blocks.reasoning._factor_block import LayerBlock
from cogwire_blocks.reasoning._factor_views import draw_factor_graph

DEFAULT_TEXT = "a, b, c: red, green, blue\ndifferent a, b, c\n"


class Constraints(LayerBlock):
    """Finds values that satisfy all the constraints. Evidence, such as `a=red`, fixes a variable.

    Declare variables as `a, b: red, green` or `x, y: 1..9`. Then write one constraint per line: `a != b`,
    `x + y = 10`, `different a, b, c`, or `(a, x) in ((red, 1), (green, 2))`.

    Propagation prunes inconsistent values, and a backtracking search finds the solutions among the rest.
    """

    icon = "puzzle-check-outline"

    out = SignalOutput("The first solution, as in a=red.")
    possible = SignalOutput("The values that remain after propagation; each variable's levels sum to 1.")
    status = SignalOutput("The number of solutions found; and complete, unsatisfiable or undecided.")

    text = Text(DEFAULT_TEXT, "The variables and the constraints.", "constraints", check=parse_constraints)
    solutions = Integer(20, "Stop after this many solutions.", 1, 100_000)
    steps = Integer(
        DEFAULT_SEARCH_STEPS, "Maximum choices per search; a costly one counts more.", 1, 10**7, advanced=True
    )

    domains = State(dict[str, list[str]]())  # after propagation
    assignments = State(list[dict[str, str]]())
    caption = State("")

    def configure(self) -> None:
        self._graph = graph = parse_constraints(self.text)
        self.layers.set(self.key, lambda: graph)
        self._search = factors.Constraints(graph)
        super().configure()

    def run(self) -> None:
        self.read_input()
        if self._search.graph is not self.layers.graph:
            self._search = factors.Constraints(self.layers.graph)
        result = self._search.solve(self.layers.merge_evidence(), self.solutions, self.steps)
        names, count, repeat = list(self._graph.nodes), len(result.solutions), self.has_new_evidence
        self.domains, self.assignments = result.possible, result.solutions
        status = {
            "solutions": count,
            "complete": result.complete,
            "unsatisfiable": result.satisfiable is False,
            "undecided": result.satisfiable is None,
        }
        self.caption = f"{'' if result.complete else 'at least '}{count:,} solution{'s' * (count != 1)}"
        if not count:
            self.caption = "unsatisfiable" if result.complete else "undecided: the search ran out of steps"
            self.notify(self.caption)
        self.status.hold({name: float(value) for name, value in status.items() if value}, repeat=repeat)
        first = {f"{name}={solution[name]}": 1.0 for solution in self.assignments[:1] for name in names}
        self.out.hold(first, repeat=repeat)
        possible = {f"{n}={state}": 1 / len(self.domains[n]) for n in names for state in self.domains[n]}
        self.possible.hold(possible, repeat=repeat)

    @view("Factor graph", Drawing, shown=True)
    def draw_graph(self, query: Query) -> Drawing:
        """The bars show the values that remain after propagation."""
        marginals = {name: dict.fromkeys(d, 1 / len(d)) for name, d in self.domains.items() if d}
        observed = [name for name in self.layers.merge_evidence() if name in self._graph.nodes]
        return draw_factor_graph(self._graph, marginals, observed, self.caption, query, directed=False)

    @view("Solutions", Table, shown=True)
    def list_solutions(self, query: Query) -> Table:
        names = list(self._graph.nodes)
        rows = [(i, *(row.get(name, "") for name in names)) for i, row in enumerate(self.assignments, 1)]
        return Table.of(("", *names), rows, query)
