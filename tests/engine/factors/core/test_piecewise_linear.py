"""Piecewise-linear functions."""

import numpy as np
import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import Function

RAMP = Function.line("x", [(0, 0), (2, 2)])


def create_random_function(random, axes, positive=False):
    breakpoints = {axis: np.sort(random.uniform(-2, 2, random.integers(2, 5))) for axis in axes}
    function = Function.steps(breakpoints, 0)
    function.pieces[:] = random.normal(size=function.pieces.shape)
    if positive:
        function.pieces[..., 0] = abs(function.pieces[..., 1:]).sum(-1) * random.uniform(1, 1.2)
    return function


def create_sample_grid(axes, steps):
    line = (np.arange(steps) + 0.5) / steps * 4 - 2
    return dict(zip(axes, np.meshgrid(*[line] * len(axes), indexing="ij", sparse=True), strict=True))


def test_ramp_has_expected_mass_and_moments():
    assert RAMP.mass == approx(2)
    assert RAMP.normalised().expectation("x") == approx(4 / 3)
    assert RAMP.compute_moments("x")[1] == approx(2 / 9)
    assert (RAMP * RAMP).mass == approx(8 / 3)


def test_function_cells_are_half_open():
    assert [RAMP(x=x) for x in (-0.1, 0, 1.5, 2)] == [0, 0, 1.5, 0]


def test_multiply_refines_to_tolerance_and_preserves_mass():
    coarse, fine = RAMP.multiply(RAMP, tolerance=1), RAMP.multiply(RAMP, tolerance=1e-5)
    assert len(coarse.values) == 1 < len(fine.values)
    assert coarse.mass == approx(8 / 3)
    assert coarse(x=0) >= 0
    assert fine(x=0.7) == approx(0.49, abs=1e-4)


def test_merge_cells_removes_redundant_breakpoints():
    assert list(Function.line("x", [(0, 0), (1, 1), (3, 3), (4, 0)]).merge_cells().grid["x"]) == [0, 3, 4]
    assert list((Function.box(x=(0, 1)) + Function.box(x=(1, 2))).grid["x"]) == [0, 2]


def test_maximum_adds_breakpoint_at_crossing():
    maximum = RAMP.maximum(RAMP.affine("x", -1, 2))
    assert list(maximum.grid["x"]) == [0, 1, 2]
    assert maximum.mass == approx(3)


def test_table_function_has_unit_cells():
    table = Function.table(["a", "b"], [[1, 2], [3, 5]])
    assert table(a=1, b=0) == 3
    assert table.integrate("a").values.tolist() == [4, 7]
    assert table.maximise("b").values.tolist() == [2, 5]


@pytest.mark.parametrize("seed", range(12))
def test_function_operations_match_sampling(seed):
    random = np.random.default_rng(seed)
    f, g = (
        create_random_function(random, "xy", True),
        create_random_function(random, ["yx", "y", "x"][seed % 3], True),
    )
    points = create_sample_grid("xy", 300)
    a, b = f.at(points), g.at(points)
    domain = Function.box(x=(-2, 2), y=(-2, 2))
    g = g * domain
    np.testing.assert_allclose((f + g).at(points), a + b, atol=1e-9)
    for result, expected in (f.multiply(g, 0.01), a * b), (f.maximum(g, 0.01), np.maximum(a, b)):
        assert abs(result.at(points) - expected).max() <= 0.03 * expected.max() + 1e-12
        assert result.at(points).min() >= -1e-9
    assert f.multiply(g, 1).mass == approx(f.multiply(g, 0.001).mass)
    assert f.maximum(g, 1).mass == approx(f.maximum(g, 0.003).mass, rel=1e-6)
    moved = f.affine("x", -2, 1)
    np.testing.assert_allclose(moved.at({**points, "x": points["x"] * -2 + 1}), a, atol=1e-9)
    for y in random.uniform(-2, 2, 3):
        row = f.at({"x": create_sample_grid("x", 100_000)["x"], "y": y})
        assert f.integrate("x")(y=y) == approx(row.mean() * 4, abs=1e-3)
        assert f.maximise("x")(y=y) == approx(row.max(), abs=0.03)
    assert f.fit_to_grid({"x": np.array([-2, 0.3, 2]), "y": np.array([-2.0, 2])}).mass == approx(f.mass)


def test_function_rejects_invalid_arguments():
    with pytest.raises(InputError, match="increasing"):
        Function.box(x=(1, 1))
    with pytest.raises(InputError, match="mass must be > 0"):
        (RAMP * 0).normalised()
    with pytest.raises(InputError, match="got 'y'"):
        RAMP.integrate("y")
