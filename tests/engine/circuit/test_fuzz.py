"""Corrupt input is either accepted, or rejected with a clear error. It never causes another exception."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

from cogwire.circuit import build, loads
from cogwire.circuit.toml_writer import dumps
from cogwire.errors import InputError
from cogwire.formats.feature_records import format_terms, parse_record, parse_terms, split_name
from cogwire.io.archive import Archive
from cogwire.runtime import BlockFailure, Player, Run
from cogwire.runtime.replay.snapshots import LEARNED_STATE_KIND, load_learned_state, save_learned_state
from tests.support.circuits import REGISTRY, create_run, run_circuit

CASE_DIRECTORY = Path(__file__).parents[2] / "cases"
BLOCK_TYPES = [
    "bigrams",
    "cloud",
    "controls",
    "data_gen",
    "delay",
    "expect",
    "file_in",
    "filter",
    "grid_in",
    "grid_out",
    "group",
    "history",
    "intervals",
    "keyboard",
    "log_in",
    "merge",
    "meter",
    "midi_in",
    "pattern_in",
    "peaks",
    "plot",
    "score",
    "sequences",
    "sets",
    "softmax",
    "split",
    "subcircuit",
    "table_in",
    "temporal",
    "text_in",
    "transform",
    "working_memory",
    "xml_in",
]
EDGE_CASE_VALUES = [
    *("0", "-1", "1", "2", "0.5", "1e-320", "1e308", "inf", "-inf", "nan", "true", "1979-05-27", "9" * 400),
    *("[]", "[[]]", "[0, 0]", "[inf, inf]", '["", " "]', "[1, 'a']", "{}", "{a = 1}", "0x" + "f" * 4000),
    *('""', '" "', '"."', '"\\u0000"', '"~nobody/x"', '"a/b"', '"{"', '"{0.a}"', '"t"', '"1 / 0"', '"id"'),
    *('"inf"', '"inf - inf"', '"noise(2, 3)"', '"[]"', '"-value"', f'"{"x" * 300}"'),
]
SYNTAX_TOKENS = [*"[]{}\"'=.,#\n\\ :;@-", "->", '"""', "blocks.", "\r", "\0", "é", "1e999", "0,5"]


def corrupt_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(text) + 1)
        token = rng.choice([*SYNTAX_TOKENS, "", text[rng.randrange(len(text) + 1) :][:30]])
        text = text[:offset] + token + text[offset + rng.choice([0, 0, 1, 9]) :]
    return text


def load_with_edge_case_setting(text, rng):
    circuit = loads(text)
    spec = circuit.blocks[rng.choice(list(circuit.blocks))]
    key = rng.choice(list(REGISTRY[spec.type].parameters) or ["x"])
    value = loads(f"variables.x = {rng.choice(EDGE_CASE_VALUES)}").variables["x"]
    (circuit.variables if rng.random() < 0.05 else spec.settings)[key] = value
    return circuit


def check_corrupt_circuit(seed):
    rng = Random(seed)
    path = CASE_DIRECTORY / f"{rng.choice(BLOCK_TYPES)}.toml"
    text = path.read_text("utf-8")
    try:
        circuit = loads(corrupt_text(text, rng)) if seed % 3 == 0 else load_with_edge_case_setting(text, rng)
        plan = build(replace(circuit, path=path), REGISTRY).plan
        with Run(plan) as run:
            Player(run, until=600).play(0.05)
            run.finish()
    except InputError as error:
        assert error.message
    except BlockFailure as failure:
        assert not re.match(r"\w+Error", failure.reason), failure


def test_corrupt_circuit_runs_or_raises_clear_error():
    for seed in range(300):
        check_corrupt_circuit(seed)


def is_round_trip_exact(seed):
    rng, circuit = Random(seed), None
    with suppress(InputError):
        circuit = loads(
            corrupt_text((CASE_DIRECTORY / f"{rng.choice(BLOCK_TYPES)}.toml").read_text("utf-8"), rng)
        )
    if circuit is None:
        return True
    changed = replace(circuit, title=corrupt_text("a title", rng), layout={"it": (1, 2)})
    return loads(dumps(changed)) == changed


def test_dumps_round_trips_any_parsable_circuit():
    assert all(map(is_round_trip_exact, range(300)))


def generate_expression(rng, depth=3):
    atoms = [
        "value",
        "id",
        "t",
        "0",
        "-1",
        "2.5",
        "10 ** 9",
        "999999999",
        "'a'",
        "inf",
        "noise(3, 1)",
        "[1, 2]",
    ]
    if not depth:
        return rng.choice(atoms)
    forms = [
        *(f"(@ {operator} @)" for operator in ("+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "and")),
        *(
            f"{name}(@)"
            for name in ("sum", "int", "str", "len", "floor", "round", "choice", "noise", "-", "max")
        ),
        *("@[@]", "@[@:@]", "[@, @]", "(@).replace(@, @)", "max(@, @)", "round(@, @)", "(@ < @ < @)", "@"),
    ]
    return re.sub("@", lambda _: generate_expression(rng, rng.randrange(depth)), rng.choice(forms))


def check_random_expression(seed):
    source = f'{{type = "data_gen", count = 1, value = {json.dumps(generate_expression(Random(seed)))}}}'
    try:
        run_circuit(f'links = ["a -> b"]\nblocks.a = {source}\nblocks.b.type = "print"')
    except BlockFailure as failure:
        assert "failed" in failure.reason and "too large" not in failure.reason, failure


@pytest.mark.filterwarnings("ignore")  # numpy's warnings about infinities
def test_random_expression_yields_level_or_named_failure():
    for seed in range(400):
        check_random_expression(seed)


MEMORY_CIRCUIT = """
links = ["a -> sets", "a -> fine", "a -> sequences", "a -> temporal", "temporal -> back", "fine -> again"]
blocks.a = {type = "data_gen", ids = ["x", "y", "z"], count = 6, probability = 0.6, duration = 50}
blocks.sets = {type = "sets", half_life = 9000}
blocks.fine = {type = "sets", representation = "differences"}
blocks.sequences = {type = "sequences", max_size = 3}
blocks.temporal = {type = "temporal", max_size = 3}
blocks.back.type = "reify"
blocks.again.type = "reify"
"""


def corrupt_state(state, rng):
    if isinstance(state, dict | list) and state and rng.random() < 0.93:
        key = rng.choice(list(state) if isinstance(state, dict) else range(len(state)))
        state[key] = corrupt_state(state[key], rng)
        return state
    if isinstance(state, np.ndarray) and rng.random() < 0.8:
        return rng.choice([state[1:], state[None], state * 0, -state, state + 9, state * np.nan, state[::-1]])
    return rng.choice([None, -1, 0, 0.5, 1e308, float("nan"), "", "x", [], {}, [[]], True, np.zeros(2)])


def create_state_archive(path):
    with create_run(MEMORY_CIRCUIT)[0] as run:
        run.advance()
        save_learned_state(run, path)
    return Archive.load(path, LEARNED_STATE_KIND)


def check_corrupt_state(seed, archive, path):
    Archive.from_state(corrupt_state(archive.to_state(), Random(seed))).save(path, LEARNED_STATE_KIND)
    with create_run(MEMORY_CIRCUIT)[0] as run:
        try:
            load_learned_state(run, path)
        except InputError:
            assert not any(len(store.space) for store in run.stores.values())
        else:
            run.advance()
            save_learned_state(run, path)


def test_corrupt_state_is_rejected_atomically_or_works(tmp_path):
    archive = create_state_archive(tmp_path / "state")
    for seed in range(80):
        check_corrupt_state(seed, archive, tmp_path / "state")


def test_corrupt_archive_is_rejected_or_unchanged(tmp_path):
    path, rng = tmp_path / "state", Random(0)
    archive, data = create_state_archive(path), path.read_bytes()
    for offset in rng.sample(range(len(data)), 100):
        path.write_bytes(data[:offset] + bytes([data[offset] ^ 0x55]) + data[offset + 1 :] * (offset % 4 > 0))
        with suppress(InputError):
            assert Archive.load(path, LEARNED_STATE_KIND).text == archive.text


def test_record_parser_accepts_any_text_and_terms_round_trip():
    rng = Random(0)
    for _ in range(2000):
        line = corrupt_text('dog = fur: 0.5, "a, b" @ 3; tail', rng)
        assert all(id and np.isfinite(level) for id, level in parse_record(line)[1].items())
        with suppress(InputError):
            terms = parse_terms(split_name(line)[1])
            assert [term.feature for term in parse_terms(format_terms(terms))] == [
                term.feature for term in terms
            ]
