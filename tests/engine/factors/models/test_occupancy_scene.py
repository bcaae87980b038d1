"""Scenes and the commands that change them."""

import numpy as np
import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import Function, Scene, WorkingMemory, denoise, imagine, shapes_in
from tests.support.sample_images import flip_pixels


@pytest.fixture
def scene():
    scene = Scene()
    imagine(scene, "add A 0..2 0..1 0..1\nadd B 3..4 0..1 0..1")
    return scene


def get_breakpoints(scene, name):
    return [breakpoints.tolist() for breakpoints in scene[name].occupancy.grid.values()]


def test_scene_translates_rotates_and_deletes_objects(scene):
    assert scene.relations() == {"left_of(A,B)": 1, "right_of(B,A)": 1}
    scene.translate("A", (1.5, 0, 0))
    assert scene.relations() == {"overlaps(A,B)": 1, "overlaps(B,A)": 1}
    assert scene.overlap("A", "B") == 0.5
    assert scene.compute_occupancy()(object=0, x=1, y=0.5, z=0.5) == 0
    assert scene.compute_occupancy()(object=0, x=3.2, y=0.5, z=0.5) == 1
    imagine(scene, "rotate A 90 z about 4 4")
    assert get_breakpoints(scene, "A") == [[7, 8], [1.5, 3.5], [0, 1]]
    imagine(scene, "rotate A 90 about 4 4\n" * 3)
    assert get_breakpoints(scene, "A") == [[1.5, 3.5], [0, 1], [0, 1]]
    scene.delete("B")
    assert list(scene.objects) == ["A"] and scene.compute_occupancy().mass == 2


def test_scale_multiplies_breakpoints(scene):
    imagine(scene, "add A 0..1 1..2\nscale A -1 2 1 about 0 0 0")
    assert get_breakpoints(scene, "A") == [[-2, -1, 0], [0, 2, 4], [0, 1]]
    assert scene["A"].occupancy.values[..., 0].tolist() == [[1, 0], [1, 1]]
    scene.fill("A")
    assert scene["A"].occupancy.mass == 8


def test_oblique_rotation_resamples_original_shape(scene):
    scene.rotate("A", 45)
    assert scene["A"].occupancy.mass == approx(2, rel=0.03)
    assert [scene["A"].occupancy(x=1.5, y=y, z=0.5) for y in (1, 0)] == [1, 0]
    for _ in range(7):
        scene.rotate("A", 45)
    assert get_breakpoints(scene, "A") == [[0, 2], [0, 1], [0, 1]]
    imagine(scene, "rotate A 30 x\nrotate A 20 y\nadd room -9..9 -9..9 -9..9")
    assert scene.overlap("A", "room") == approx(2, rel=0.03)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("move AA 1", "did you mean 'A'"),
        ("rotat A 9", "did you mean 'rotate'"),
        ("scale A 0", "thickness"),
        ("move A 1e300", "keep it within"),
        ("add C 2..1 0..1", "is empty"),
    ],
)
def test_imagine_leaves_scene_unchanged_on_error(scene, command, message):
    with pytest.raises(InputError, match=message) as raised:
        imagine(scene, f"delete B\n{command}")
    assert raised.value.line == 2 and list(scene.objects) == ["A", "B"]


def test_segmented_shapes_produce_relations_for_rules():
    image = np.zeros((20, 36))
    image[5:15, 3:13] = image[5:15, 22:32] = 1
    cleaned, scene = denoise(flip_pixels(image, 1)).labels, Scene()
    for name, shape in zip("ab", shapes_in(cleaned, least=12), strict=True):
        scene.add(name, shape)
    assert (scene.picture(20, 36) != image).mean() < 0.04
    memory = WorkingMemory("order: left_of(X, Y) -> first(X)")
    memory.state(scene.relations())
    assert [memory.cycle().changes for _ in range(2)] == [{"first(a)": 1}, {}]


def test_scene_accepts_function_as_shape(scene):
    scene.add("C", Function.box(x=(0, 1), y=(2, 3), z=(-2, -1)))
    assert {"above(C,A)", "behind(C,B)", "in_front_of(A,C)", "below(B,C)"} < scene.relations().keys()
