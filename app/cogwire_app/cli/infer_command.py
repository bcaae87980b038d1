"""`cogwire infer`: the marginals of a Bayesian network."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cogwire.errors import InputError, escape_controls

BAR_WIDTH = 20  # characters for a probability of 1
MAX_STATE_WIDTH = 24  # characters; one long name must not shift every row
DEFAULT_ITERATION_COUNT = 200  # trades convergence against time


@click.command("infer")
@click.argument("network", type=click.Path(path_type=Path))
@click.option("--evidence", "-e", multiple=True, metavar="VAR=STATE", help="An observed state. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print {variable: {state: probability}} as JSON.")
@click.option(
    "--budget",
    type=click.IntRange(0),
    metavar="CELLS",
    help="Table size limit of exact inference (60 million).",
)
@click.option(
    "--iterations",
    type=click.IntRange(1),
    default=DEFAULT_ITERATION_COUNT,
    help="Iteration limit of approximate inference.",
)
def infer_marginals(
    network: Path, evidence: Sequence[str], as_json: bool, budget: int | None, iterations: int
) -> None:
    """Print the marginals of a Bayesian network.

    NETWORK is a BIF file, or a file in the notation of the bayes_net block. The inference method, exact or
    approximate, is printed to standard error.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would slow the start
    atexit.register(gc.freeze)  # collecting the modules at exit would take an eighth of a small query
    from cogwire.factors import DEFAULT_CELL_BUDGET, Solver, read_network

    graph = read_network(network)
    observed: dict[str, str] = {}
    for item in evidence:
        name, equals, state = item.partition("=")
        if not equals:
            raise InputError(f"--evidence must be VAR=STATE, got {item!r:.80}")
        variable = graph[name.strip()]
        state = variable.states[variable.get_index(state.strip())]
        if (earlier := observed.setdefault(variable.name, state)) != state:
            raise InputError(f"--evidence sets {variable.name} to both {earlier} and {state}; remove one")
    solver = Solver(graph, budget=DEFAULT_CELL_BUDGET if budget is None else budget, once=True)
    beliefs = solver.solve(observed, iterations)
    marginals = {name: beliefs.of(name) for name in beliefs}
    if as_json:
        print(json.dumps(marginals, ensure_ascii=False))
    else:
        sign = " " if beliefs.exact else "≈"
        width = min(max(len(state) for states in marginals.values() for state in states), MAX_STATE_WIDTH)
        for name, states in marginals.items():
            print(escape_controls(f"{name} (observed)" if name in observed else name))
            for state, probability in states.items():
                bar = "█" * round(probability * BAR_WIDTH)
                print(f"  {escape_controls(state):<{width}} {sign}{probability:.4f}  {bar}".rstrip())
    hint = "" if beliefs.exact else "; an exact answer needs a larger --budget"
    print(f"{beliefs.method}{hint}", file=sys.stderr)
