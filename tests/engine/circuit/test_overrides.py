"""Overrides of shared variables, and of parameters that exclude each other."""

import pytest

import cogwire
from cogwire.circuit import build, edits, loads, overrides
from cogwire.circuit.opening import LoadedCircuit
from cogwire.errors import InputError
from tests.support.circuits import REGISTRY

EXCLUSIVE_SOURCES = [
    *((block_type, "path", "text") for block_type in ("table_in", "text_in", "file_in", "xml_in")),
    *((block_type, "path", "text") for block_type in ("narsese_in", "bayes_net", "midi_in")),
    ("midi_in", "folder", "path"),
    ("midi_in", "port", "text"),
    ("image_in", "file", "path"),
    ("mnist_in", "labels", "part"),
    ("wrapper", "command", "url"),
]
NESTED_SOURCE = """
[blocks.outer]
type = "subcircuit"
{outer_settings}
expose = {{ words = "inner.words", file = "inner.file" }}
[blocks.outer.blocks.inner]
type = "subcircuit"
{inner_settings}
expose = {{ words = "source.text", file = "source.path" }}
[blocks.outer.blocks.inner.blocks.source]
type = "text_in"
text = "original"
"""
GAIN_CIRCUIT = """
variables = { gain = 0.1, word = "a" }
[blocks.source]
type = "data_gen"
ids = ["x"]
value = "gain"
count = 1
"""


def load_text(directory, text):
    (directory / "words.txt").write_text("from file")
    (directory / "circuit.toml").write_text(text)
    return LoadedCircuit.from_name(str(directory / "circuit.toml"))


def get_first_value(circuit, port):
    return circuit.run(watch=port).records[0].value


@pytest.mark.parametrize(("block_type", "first", "second"), EXCLUSIVE_SOURCES)
def test_exclusive_parameters_conflict_until_edit_clears_one(block_type, first, second):
    circuit = loads(f'[blocks.b]\ntype = "{block_type}"\n{first} = "test"\n{second} = "test"')
    (problem,) = build(circuit, REGISTRY).problems
    assert f"{first} and {second} are both set" in problem.reason and problem.line == 3
    for name in first, second:
        edited = edits.set_parameter(circuit, "b", REGISTRY[block_type].parameters[name], "new")
        assert edited.blocks["b"].settings == {name: "new"}


def test_override_of_text_replaces_the_path():
    loaded = LoadedCircuit.from_name("classify_table").override_settings({"table.text": "a,b\n1,x\n"})
    assert "path" not in loaded.circuit.blocks["table"].settings


def test_empty_override_keeps_the_other_parameter():
    loaded = LoadedCircuit.from_name("classify_table").override_settings({"table.text": ""})
    assert loaded.circuit.blocks["table"].settings["path"]


def test_two_conflicting_overrides_are_rejected():
    with pytest.raises(InputError, match=r"conflicts with table\.text"):
        LoadedCircuit.from_name("classify_table").override_settings(
            {"table.text": "a,b", "table.path": "x.csv"}
        )


@pytest.mark.parametrize(
    ("outer_settings", "inner_settings", "expected"),
    [("", 'file = "words.txt"', "path"), ('words = "new"', 'file = "words.txt"', "text")],
)
def test_outermost_exposed_setting_wins(tmp_path, outer_settings, inner_settings, expected):
    text = NESTED_SOURCE.format(outer_settings=outer_settings, inner_settings=inner_settings)
    assert list(load_text(tmp_path, text).build().plan.blocks["outer/inner/source"].settings) == [expected]


def test_conflicting_exposed_settings_are_an_error_until_one_is_overridden(tmp_path):
    text = NESTED_SOURCE.format(outer_settings='words = "new"\nfile = "words.txt"', inner_settings="")
    loaded = load_text(tmp_path, text)
    assert "both set" in loaded.build().problems[0].reason
    assert not loaded.override_settings({"outer.words": "newer"}).build().problems


@pytest.mark.parametrize("value", [0.4, "0.4"])
def test_variable_is_set(tmp_path, value):
    circuit = cogwire.load(load_text(tmp_path, GAIN_CIRCUIT).circuit.path).set({"variables.gain": value})
    assert get_first_value(circuit, "source") == 0.4


def test_variable_of_a_subcircuit_is_set(tmp_path):
    text = '[blocks.sub]\ntype = "subcircuit"' + GAIN_CIRCUIT.replace("[blocks.", "[blocks.sub.blocks.")
    loaded = load_text(tmp_path, text)
    assert "sub/variables.gain" in overrides.list_targets(loaded.build())
    circuit = cogwire.load(loaded.circuit.path).set({"sub/variables.gain": 0.4})
    assert get_first_value(circuit, "sub/source") == 0.4


def test_variable_of_a_subcircuit_file_is_set_through_expose(tmp_path):
    (tmp_path / "part.toml").write_text('expose = { gain = "variables.gain" }' + GAIN_CIRCUIT)
    loaded = load_text(tmp_path, '[blocks.sub]\ntype = "subcircuit"\npath = "part.toml"')
    assert get_first_value(cogwire.load(loaded.circuit.path).set({"sub.gain": "0.4"}), "sub/source") == 0.4


def test_block_named_variables_takes_precedence(tmp_path):
    text = GAIN_CIRCUIT.replace("blocks.source", "blocks.variables").replace("word", "count")
    circuit = (
        load_text(tmp_path, text).override_settings({"variables.count": "3", "variables.gain": "2"}).circuit
    )
    assert circuit.blocks["variables"].settings["count"] == 3
    assert circuit.variables == {"gain": 2, "count": "a"}


@pytest.mark.parametrize(
    ("target", "value", "message"), [("variables.gian", "1", "gain"), ("variables.gain", "high", "a number")]
)
def test_bad_variable_override_is_rejected(tmp_path, target, value, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, GAIN_CIRCUIT).override_settings({target: value})
