"""The BIF reader, and `cogwire infer`."""

import json
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import Solver, parse_bif, read_network
from tests.support.circuits import run_cli
from tests.support.factor_samples import BIF_TEXT


def compute_rain_posterior(network):
    return Solver(network).solve({"wet": ">=12/day"}).of("rain")["yes"]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"(yes) 0.0, 0.4, 0.6;\n  (no) 0.7, 0.2, 0.1;": "table 0.0 0.7 0.4 0.2 0.6 0.1;"},
        {"(yes)": "default"},
        {"rain": '"rain"', " | ": " ", "yes, no": '"yes" "no"'},
        {"{\n": '{ // note\n property "position = (1; 2)"; /* more\n } */\n'},
        {"yes, no": "yes, not at all", "(no)": "( not at all )"},
        {"yes, no": "yes, *", "(no)": "(*)", "5-12": "property"},
        {"{ yes": "{ /* 2; } */ yes // first\n", "0.0, 0.4": "0., /* ; */ 0.4"},
        {"no };": "no };\n property url = http://a.org/{'b': 1} ;", "table": "PROPERTY p = 1 ;\n TABLE"},
        {"0.2, 0.8": "2.0e-1, .7999999", "\n": " "},
    ],
)
def test_parse_bif_accepts_dialects(changes):
    text = BIF_TEXT
    for old, new in changes.items():
        text = text.replace(old, new)
    assert compute_rain_posterior(parse_bif(text)) == approx(0.6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_network_accepts_windows_encodings(tmp_path, encoding):
    (tmp_path / "garden.txt").write_text(BIF_TEXT, encoding, newline="\r\n")
    assert compute_rain_posterior(read_network(tmp_path / "garden.txt")) == approx(0.6)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("0.2, 0.8", "0.2, 0.7", 9, "sum to 0.9"),
        ("0.2, 0.8", "0.21, 0.78", 9, "sum to 0.99"),
        ("0.2, 0.8", "0.205, 0.8", 9, "sum to 1.005"),
        ("discrete [ 3 ]", "continuous", 6, "the only type"),
        ("wet | rain", "wet | rain, rain", 11, "one twice"),
        ("0.2, 0.8", "-0.2, 1.2", 9, "from 0 to 1"),
        ("0.2, 0.8", "nan, 1", 9, "from 0 to 1"),
        ("0.2, 0.8", "0.2, O.8", 9, "expected a probability"),
        ("0.2, 0.1;", "0.3;", 13, "3 states, but the row has 2"),
        ("(no)", "(non)", 13, "did you mean 'no'"),
        ("(no)", "(yes)", 13, "already has the row"),
        ("  (no) 0.7, 0.2, 0.1;\n", "", 11, "no probabilities for rain=no"),
        ("wet | rain", "wet | rian", 11, "did you mean 'rain'"),
        ("[ 3 ]", "[ 4 ]", 5, "declares 4 states and lists 3"),
        ("variable wet", "varable wet", 5, "did you mean 'variable'"),
        ("variable wet", "variable rain", 5, "two variables"),
        ("0.8;\n}", "0.8;\n", 11, "not closed"),
        ("probability ( rain ) {\n  table 0.2, 0.8;\n}", "", 2, "'rain' has no probabilities"),
        ("( rain ) {\n  table", "( rain | wet ) {\n  default", 8, "cycle"),
    ],
)
def test_parse_bif_error_reports_line(old, new, line, message):
    with pytest.raises(InputError, match=message) as raised:
        parse_bif(BIF_TEXT.replace(old, new))
    assert raised.value.line == line


@pytest.mark.parametrize("row", ["0.33, 0.33, 0.33", "0.34, 0.34, 0.33", "0.3333, 0.3333, 0.3333"])
def test_parse_bif_normalizes_rounded_row(row):
    probabilities = Solver(parse_bif(BIF_TEXT.replace("0.7, 0.2, 0.1", row))).solve({"rain": "no"})["wet"]
    assert probabilities.sum() == approx(1) and probabilities == approx(1 / 3, abs=0.01)


NAME_LISTS = st.lists(
    st.sampled_from(["a", "B2", "very low", "x/y", "<5", "1.5", "é", "table", "default", "variable"]),
    min_size=1,
    max_size=3,
    unique=True,
)


@given(NAME_LISTS, st.data())
def test_parse_bif_round_trips_generated_network(names, data):
    quoted, as_table, swapped = (data.draw(st.booleans()) for _ in range(3))
    comma = data.draw(st.sampled_from([", ", " ", ",\n"])) if quoted else ", "

    def format_list(words):
        return comma.join(f'"{word}"' if quoted else word for word in words)

    states = {name: data.draw(NAME_LISTS) for name in names}
    rng, variables, blocks, tables = np.random.default_rng(0), [], [], {}
    for index, name in enumerate(names):
        parents, size = names[:index], len(states[name])
        table = tables[name] = rng.dirichlet([1] * size, [len(states[parent]) for parent in parents])
        variables.append(
            f"variable {format_list([name])} {{ type discrete[{size}] {{{format_list(states[name])}}}; }}"
        )
        rows = [f"table {comma.join(map(str, np.moveaxis(table, -1, 0).ravel()))};"]
        if parents and not as_table:
            cases = zip(product(*map(states.get, parents)), table.reshape(-1, size), strict=True)
            rows = [f"({format_list(case)}) {comma.join(map(str, row))};" for case, row in cases][::-1]
        heading = f"{format_list([name])}{' | ' * bool(parents)}{format_list(parents)}"
        blocks.append(f"probability ({heading}) {{ {' '.join(rows)} }}")
    network = parse_bif("\n".join(blocks + variables if swapped else variables + blocks))
    assert {name: list(network[name].states) for name in network.nodes} == states
    assert all(np.allclose(table, tables[scope[-1]]) for scope, table in network.iter_tables())


def test_parse_bif_rejects_oversized_table():
    parents = [f"p{n}" for n in range(28)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n" for name in [*parents, "x"])
    with pytest.raises(InputError, match="fewer parents"):
        parse_bif(f"{text}probability (x | {', '.join(parents)}) {{ default 0.5, 0.5; }}")


def test_infer_command_prints_marginals_and_rejects_bad_evidence(tmp_path):
    (path := tmp_path / "garden.bif").write_text(BIF_TEXT)
    result = run_cli("infer", path, "--evidence", "wet=>=12/day", "--json")
    assert json.loads(result.stdout) == {
        "rain": {"yes": approx(0.6), "no": approx(0.4)},
        "wet": {"<5": 0, "5-12": 0, ">=12/day": approx(1)},
    }
    assert result.stderr.startswith("exact")
    result = run_cli("infer", path, "--budget", 0)
    assert "≈0.2000" in result.stdout and result.stderr.startswith("approximate")
    for evidence, message in (["rian=yes"], "did you mean 'rain'"), (["rain=yes", "wet=<5"], "impossible"):
        result = run_cli("infer", path, *(f"--evidence={item}" for item in evidence))
        assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_infer_command_does_not_import_lark_or_msgspec(tmp_path):
    (path := tmp_path / "garden.bif").write_text(BIF_TEXT)
    command = [sys.executable, "-X", "importtime", "-m", "cogwire_app", "infer", path]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"\| +(numpy|lark|msgspec)$", import_log, re.MULTILINE)) == {"numpy"}
