"""The short notation for Bayesian networks, and the choice between it and BIF."""

import re
from pathlib import Path

from cogwire.errors import InputError, attach_location
from cogwire.factors.core import NUMBER_PATTERN, Variable
from cogwire.factors.models.bayesian_network import Network, TableBuilder
from cogwire.factors.parsers.bif import is_bif, parse_bif
from cogwire.factors.parsers.common import Grammar, Line, split_lines
from cogwire.io.text_files import read_text

# A row's numbers are separated all by commas or all by spaces, unlike those of `dice: 1 0.5, 2 0.5`.
_ROW_PATTERN = r"[^:|]*:\s*(?>N)(?:(?:\s*,\s*(?>N))*|(?:\s+(?>N))*)$".replace("N", NUMBER_PATTERN)
_LINE_GRAMMAR = Grammar(
    r"""
    heading: NAME parents ":" _list{state}
    parents: ("|" _list{NAME})?
    state: NAME [NUMBER]
    row: _list{parent_state} ":" PROBABILITIES
    ?parent_state: NAME | WILDCARD
    WILDCARD: "*"
    PROBABILITIES: /\S.*/  // _ROW_PATTERN has checked them, and one token is far faster than many
    """,
    {"heading": "rain: yes 0.2, no 0.8", "row": "yes: 0.9, 0.1"},
)


def read_network(path: Path | str) -> Network:
    """Read a BIF file, or one in the short notation."""
    text = read_text(path := Path(path))
    with attach_location(path):
        return parse_any_network(text, path.suffix)


def parse_any_network(text: str, file_suffix: str = "") -> Network:
    return parse_bif(text) if file_suffix.lower() == ".bif" or is_bif(text) else parse_network(text)


def parse_network(text: str) -> Network:
    """A variable's heading has its parents after `|`, and its states after `:`. Its rows follow."""
    network = Network()
    sections: list[tuple[Line, str, list[str], list[float], list[Line]]] = []
    for line in split_lines(text):
        if sections and sections[-1][2] and re.match(_ROW_PATTERN, line.text):
            sections[-1][4].append(line)
            continue
        with line.locate_errors():
            sections.append((line, *_parse_heading(line, network), []))
    for line, name, parents, prior, rows in sections:  # a second pass, since parents may be declared later
        with line.locate_errors(line.text.find("|") + 2 if parents else 0):
            builder = TableBuilder(network, name, parents)
            if prior:
                builder.set_row([None] * len(parents), prior)
            for row in rows:
                with row.locate_errors():
                    *states, values = _LINE_GRAMMAR.parse_line(row, "row").children
                    probabilities = list(map(float, values.replace(",", " ").split()))
                    builder.set_row([None if state == "*" else str(state) for state in states], probabilities)
            builder.add_to_network()
    network.check({name: line.number for line, name, *_ in sections}.get)
    return network


def _parse_heading(line: Line, network: Network) -> tuple[str, list[str], list[float]]:
    """Add the variable to `network`, and return its name, its parents and its prior."""
    name, parents, *trees = _LINE_GRAMMAR.parse_line(line, "heading").children
    states, numbers = zip(*(tree.children for tree in trees), strict=True)
    if any(numbers) and not all(numbers):
        state = states[numbers.index(None)]
        message = f"the state {state.value!r} has no probability; give one to each, with a point as in 0.2"
        raise InputError(message, column=state.column)
    network.add(Variable.symbolic(name.value, states))
    return name.value, list(map(str, parents.children)), [float(number) for number in numbers if number]
