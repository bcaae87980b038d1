"""Auto layout, link routing and selection edits."""

from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPointF

from cogwire.circuit import BlockSpec, Circuit, Link, auto_layout, build, loads, selection_edits, toml_writer
from cogwire.circuit.selection_edits import Selection
from cogwire.errors import InputError
from cogwire_app.editor.canvas import circuit_renderer
from cogwire_app.editor.common import theme
from tests.support.circuits import REGISTRY, list_events, load_circuit, run_circuit


@st.composite
def generate_circuits(draw):
    names = [f"b{index}" for index in range(draw(st.integers(1, 10)))]
    pairs = draw(
        st.lists(st.tuples(st.sampled_from(names), st.sampled_from(names)), max_size=16, unique=True)
    )
    blocks = {name: BlockSpec(draw(st.sampled_from(["transform", "sets"]))) for name in names}
    return Circuit(blocks=blocks, links=tuple(Link(*pair) for pair in pairs))


def load_with_layout(text):
    circuit = load_circuit(text)
    return replace(circuit, layout=auto_layout.complete_layout(circuit))


@given(circuit=generate_circuits())
def test_auto_layout_separates_blocks_and_routes_links_around_them(qapp, circuit):
    built = build(circuit, REGISTRY)
    scene = circuit_renderer.create_scene(circuit, built, theme.LIGHT)
    assert not any(a.box.intersects(b.box) for a, b in combinations(scene.blocks.values(), 2))
    for link, item in scene.links.items():
        assert (scene.positions[link.target][0] <= scene.positions[link.source][0]) <= item.model.feedback
        points = [item.path.pointAtPercent(step / 60) for step in range(61)]
        boxes = [block.box.adjusted(1, 1, -1, -1) for block in scene.blocks.values()]
        assert not any(box.contains(point) for box in boxes for point in points)
        assert item.path.currentPosition() == QPointF(*scene.positions[link.target]) + QPointF(0, 50)


def test_auto_layout_handles_long_cycle():
    blocks = {f"b{index}": BlockSpec("transform") for index in range(1500)}
    links = tuple(Link(f"b{index}", f"b{(index + 1) % 1500}") for index in range(1500))
    assert auto_layout.complete_layout(Circuit(blocks=blocks, links=links))["b1499"] == (
        1499 * auto_layout.COLUMN_WIDTH,
        0,
    )


def test_auto_layout_places_unpositioned_blocks_below_others():
    circuit = Circuit(blocks=dict.fromkeys("ab", BlockSpec("print")), layout={"a": (35, 15)})
    assert auto_layout.complete_layout(circuit) == {"a": (35, 15), "b": (40, 160)}


CYCLIC_CIRCUIT = """
    links = ["gen -> a", "gen -> b", "a -> b", "a -> say", "b -> show",
             "say -> show", "b -> small", "small -> a"]
    [variables]
    gain = 0.5
    [blocks]
    gen = {type = "data_gen", count = 3, value = "1 + t / 100"}
    a = {type = "transform", value = "value * gain"}
    b = {type = "transform", value = "value / 3"}
    small = {type = "filter", keep = "value > 0.01", delay = 7}
    say = {type = "to_narsese"}
    show = {type = "print"}
"""


@given(st.sets(st.sampled_from(["gen", "a", "b", "small", "say"]), min_size=1))
def test_extract_subcircuit_preserves_events(names):
    circuit = load_with_layout(CYCLIC_CIRCUIT)
    grouped = selection_edits.extract_subcircuit(
        circuit, Selection(tuple(sorted(names))), "part", build(circuit, REGISTRY)
    )
    assert names <= grouped.blocks["part"].inner.blocks.keys() and not names & grouped.blocks.keys()
    assert (
        list_events(run_circuit(toml_writer.dumps(grouped), until=300))
        == list_events(run_circuit(CYCLIC_CIRCUIT, until=300))
        != []
    )


def test_extract_subcircuit_rejects_splitting_shared_space():
    circuit = load_with_layout('[blocks]\na = {type = "sets"}\nb = {type = "sets", space = "a"}')
    with pytest.raises(InputError, match="share a space"):
        selection_edits.extract_subcircuit(circuit, Selection(("b",)), "part", build(circuit, REGISTRY))


def test_paste_renames_blocks_and_spaces_and_copies_used_variables():
    circuit = load_with_layout("""
        variables = {used = 0.5, unused = 1}
        blocks.memory = {type = "sets", novelty = "used"}
        blocks.back = {type = "reify", space = "memory"}
    """)
    fragment = loads(
        toml_writer.dumps(selection_edits.copy_selection(circuit, Selection.from_circuit(circuit)))
    )
    pasted, added = selection_edits.paste_fragment(
        replace(circuit, variables={}), fragment, (500, 0), REGISTRY
    )
    assert added.blocks == ("memory_2", "back_2") and pasted.variables == {"used": 0.5}
    assert pasted.blocks["back_2"].settings == {"space": "memory_2"} and pasted.layout["memory_2"] == (500, 0)
