"""The notation for hidden Markov models."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Array, resolve_name
from cogwire.factors.core.distributions import normalize_rows
from cogwire.factors.models.hidden_markov import Chain
from cogwire.factors.parsers.common import Grammar, Line, split_lines

MAX_HIDDEN_STATES = 4000  # the transition table is dense
MAX_EMISSION_CELLS = MAX_HIDDEN_STATES**2  # states × observations
_LINE_GRAMMAR = Grammar(
    r"""
    line: START ":" _list{entry}    -> initial
        | STATE "->" _list{entry}   -> transition
        | STATE _SHOWS _list{entry} -> emission
    entry: NAME NUMBER
    START.1: /start(?=\s*:)/
    STATE: /\w+(?:-\w+)*/
    _SHOWS: /shows\b/
    """,
    {"line": "rain -> rain 0.7, dry 0.3` or `rain shows umbrella 0.9, none 0.1"},
)

Rows = dict[str, tuple[Line, dict[str, float]]]


def parse_chain(text: str) -> Chain:
    """Each state has a `->` line and a `shows` line. Without a `start:` line, the first state is uniform."""
    tables: dict[str, Rows] = {"initial": {}, "transition": {}, "emission": {}}
    for line in split_lines(text):
        with line.locate_errors():
            tree = _LINE_GRAMMAR.parse_line(line, "line")
            if (name := str(tree.children[0])) in tables[tree.data]:
                raise InputError(f"{name!r} has two {tree.data} lines; remove one")
            tables[tree.data][name] = line, _read_row(name, tree.children[1:])
    initial, transitions, emissions = tables.values()
    if not 0 < len(states := list(transitions)) <= MAX_HIDDEN_STATES:
        fix = f"write 1 to {MAX_HIDDEN_STATES:,} lines such as `rain -> rain 0.7, dry 0.3`"
        raise InputError(f"the model has {len(states):,} states; {fix}", line=1)
    for table in tables.values():
        for name, (line, row) in table.items():
            for state in [name] if table is emissions else row:
                if state not in transitions:
                    with line.locate_errors(line.text.find(state) + 1):
                        spelling = resolve_name("state", state, states)
                        raise InputError(f"the state {state!r} differs in case; write {spelling!r}")
            if table is transitions and name not in emissions:
                fix = f"add a line such as `{name} shows umbrella 0.9, none 0.1`"
                raise InputError(f"the state {name!r} has no emissions; {fix}", line=line.number)
    symbols = list(dict.fromkeys(symbol for _, row in emissions.values() for symbol in row))
    if (size := len(states) * len(symbols)) > MAX_EMISSION_CELLS:
        raise InputError(f"states × observations is {size:,}, over {MAX_EMISSION_CELLS:,}; use fewer", line=1)
    start = _to_matrix(initial, ["start"], states)[0] if initial else np.full(len(states), 1 / len(states))
    transition_matrix = _to_matrix(transitions, states, states)
    return Chain(states, start, transition_matrix, symbols, _to_matrix(emissions, states, symbols))


def _read_row(name: str, entries: Sequence[Any]) -> dict[str, float]:
    row = {}
    for column, probability in (entry.children for entry in entries):
        if column in row:
            raise InputError(f"{column.value!r} is listed twice; remove one", column=column.column)
        row[column.value] = float(probability)
    return dict(zip(row, normalize_rows(list(row.values()), repr(name)).tolist(), strict=True))


def _to_matrix(rows: Rows, names: Sequence[str], columns: Sequence[str]) -> Array:
    indices = {column: index for index, column in enumerate(columns)}
    matrix = np.zeros((len(names), len(columns)))
    for index, name in enumerate(names):
        _, row = rows[name]
        matrix[index, [indices[column] for column in row]] = list(row.values())
    return matrix
