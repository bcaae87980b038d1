import difflib
import os
import random
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.circuit import BlockSpec, Circuit, Link, Note, edits, load, loads
from cogwire.circuit.toml_writer import dumps, save_circuit
from cogwire.errors import InputError
from tests.support.circuits import REGISTRY
from tests.support.commented_circuit import COMMENTED_CIRCUIT


def list_changed_lines(circuit):
    lines = difflib.ndiff(COMMENTED_CIRCUIT.splitlines(), dumps(circuit).splitlines())
    return [line for line in lines if line[0] in "+-" and line[2:].strip()]


def set_parameter(circuit, block, name, value):
    return edits.set_parameter(circuit, block, REGISTRY[circuit.blocks[block].type].parameters[name], value)


def test_dumps_changes_one_line_for_one_parameter():
    assert list_changed_lines(set_parameter(loads(COMMENTED_CIRCUIT), "gen", "count", 5)) == [
        "- count = 3           # enough",
        "+ count = 5           # enough",
    ]


def test_dumps_omits_default_setting():
    assert list_changed_lines(set_parameter(loads(COMMENTED_CIRCUIT), "scale", "value", "value")) == [
        '- value = "value * 2"'
    ]


def test_dumps_inserts_new_parameter_in_its_block():
    assert "# enough\nstart = 7\n\n# Makes it larger." in dumps(
        set_parameter(loads(COMMENTED_CIRCUIT), "gen", "start", 7)
    )


def test_dumps_removes_only_comments_of_removed_block():
    text = dumps(edits.remove_blocks(loads(COMMENTED_CIRCUIT), ["scale"]))
    assert "Makes it larger" not in text
    assert "# Where it starts.\n[blocks.gen]" in text
    assert "\n\n# The end.\n[blocks.show]" in text


def test_dumps_only_adds_lines_for_new_block_and_link():
    circuit = edits.add_block(loads(COMMENTED_CIRCUIT), "plot", BlockSpec("plot"), (5, 6))
    circuit = edits.add_link(circuit, Link("gen", "plot"))
    assert list_changed_lines(circuit) == [
        '+     "gen -> plot",',
        "+ [blocks.plot]",
        '+ type = "plot"',
        "+ plot = [5, 6]",
    ]
    assert '\n\n[blocks.plot]\ntype = "plot"\n\n# Places.\n' in dumps(circuit)


def test_dumps_preserves_comments_and_order_of_renamed_block():
    text = dumps(edits.rename_block(loads(COMMENTED_CIRCUIT), "gen", "my source", lambda _: {}))
    assert '# Where it starts.\n[blocks."my source"]\ntype = "data_gen"   # random' in text
    assert list(loads(text).blocks) == ["my source", "scale", "show"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_save_preserves_bytes_of_any_encoding_and_newline(tmp_path, encoding, newline):
    path, data = (
        tmp_path / "c.toml",
        COMMENTED_CIRCUIT.replace("Mine", "Café").replace("\n", newline).encode(encoding),
    )
    path.write_bytes(data)
    circuit = load(path)
    assert circuit.title == "Café"
    save_circuit(circuit, path)
    assert path.read_bytes() == data
    assert dumps(replace(circuit, title="Tea")).count(newline) == COMMENTED_CIRCUIT.count("\n")


TABLE_SPELLINGS = [
    '# 1\nlinks = ["a->b"]\n\n# 2\nblocks.a.type = "x" # 3\nblocks.b.type = "y" # 4\nblocks.a.n = 3 # 5\n',
    'links = [\n"a->b", # 1\n]\n# 2\nblocks.a = {type = "x"} # 3\nblocks.b.type = "y"\nlayout.a = [1, 2] # 4',
    '[blocks] # 1\n# 2\na = {type = "x", n = 3} # 3\nb.type = "y" # 4\n\n# 5\n',
    "# 1\n[ blocks . 'a' ] # 2\ntype = 'x'\nn = 0x3 # 3\n# 4\n\n['blocks'.b]\ntype='y' # 5\n[layout] # 6\n",
    '[blocks.a] # 1\ntype = "x"\n[layout]\na = [1.5, 2] # 2\n[blocks.b] # 3\ntype = "y"\ndisabled = false\n',
    'title = """\n[blocks.a]\n"" """ # 1\nblocks = {a = {type = "x"}, b.type = "y"} # 2\nseed = 0 # 3\n',
    '[blocks.a]\r\ntype="subcircuit" # 1\r\n[blocks.b]\r\ntype="y"\r\n# 2\n[blocks.a.blocks.i]\ntype="x"\n',
]


def rename_blocks(circuit, *pairs):
    for old, new in pairs:
        circuit = edits.rename_block(circuit, old, new, lambda _: {})
    return circuit


@pytest.mark.parametrize("text", TABLE_SPELLINGS)
@pytest.mark.parametrize(
    "edit",
    [
        lambda circuit: rename_blocks(circuit, ("a", "my a")),
        lambda circuit: rename_blocks(circuit, ("a", "c"), ("b", "a"), ("c", "b")),
        lambda circuit: edits.add_block(circuit, "c", BlockSpec("z", {"text": "two\nlines"}), (1, 2)),
        lambda circuit: edits.update_block(circuit, "a", settings={"n": 4, "m": 5}),
        lambda circuit: replace(circuit, seed=4, variables={"v": 1}, notes={"n": Note("hello")}),
    ],
)
def test_dumps_preserves_comment_positions_in_any_table_spelling(text, edit):
    circuit = edit(loads(text))
    saved = dumps(circuit)
    assert (loads(saved), list(loads(saved).blocks)) == (circuit, list(circuit.blocks))

    def list_comments(text):
        return [(comment, bool(code)) for code, comment in re.findall(r"(.*)(# \d)", text)]

    assert list_comments(saved) == list_comments(text)


def test_dumps_preserves_comments_when_reformatting():
    circuit = loads(COMMENTED_CIRCUIT)
    saved = dumps(replace(circuit, blocks=dict(reversed(circuit.blocks.items()))))
    assert list(loads(saved).blocks) == ["show", "scale", "gen"]
    assert re.findall("#.*", saved) == re.findall("#.*", COMMENTED_CIRCUIT)


def apply_random_edit(circuit, rng):
    names = list(circuit.blocks)
    name, new = (
        rng.choice(names or [""]),
        edits.make_unique_name(rng.choice(["gen", "é x", 'q"']), names),
    )
    value = rng.choice(
        [
            1,
            0.5,
            True,
            "a\\b",
            'two\n"""lines\n',
            "\nx\r\n",
            ["a", "b"],
            float("inf"),
            "# c\n[layout]",
            '\x1b\x7f\n\\"',
        ]
    )
    match rng.randrange(8) if names else 0:
        case 0:
            return edits.add_block(circuit, new, BlockSpec("unknown_type", {"x": value}), (1, 2))
        case 1:
            return edits.remove_blocks(circuit, [name])
        case 2:
            return edits.rename_block(circuit, name, new, lambda _: {})
        case 3:
            return edits.add_link(circuit, Link(name, rng.choice(names), target_port="in"))
        case 4:
            return edits.remove_links(circuit, circuit.links[:1])
        case 5:
            return edits.update_block(circuit, name, settings={"count": value}, disabled=rng.random() < 0.5)
        case 6:
            return replace(circuit, notes={new: Note(str(value), (3, 4))}, description=str(value))
    inner = Circuit(links=(Link("a", "a"),), blocks={"a": BlockSpec("transform")}, layout={"a": (0, 0)})
    return edits.add_block(circuit, new, BlockSpec("subcircuit", inner=inner))


@given(
    st.integers(0, 10_000),
    st.sampled_from([COMMENTED_CIRCUIT, "format = 1\n", *TABLE_SPELLINGS]),
)
def test_dumps_round_trips_random_edits_in_order(seed, text):
    rng, circuit = random.Random(seed), loads(text)
    for _ in range(rng.randrange(12)):
        circuit = apply_random_edit(circuit, rng)
    saved = dumps(circuit)
    assert loads(saved) == circuit
    assert list(loads(saved).blocks) == list(circuit.blocks)
    assert text != COMMENTED_CIRCUIT or saved.startswith("# A circuit that somebody typed.")


def test_save_failure_leaves_old_file_intact(tmp_path, monkeypatch):
    path = tmp_path / "c.toml"
    path.write_text(COMMENTED_CIRCUIT)

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        save_circuit(replace(load(path), title="New"), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, COMMENTED_CIRCUIT)]
