"""Mental imagery: objects as occupancy functions of x (rightward), y (upward) and z (toward the viewer)."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, product
from math import cos, radians, sin
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.factors.core import Array, Function, resolve_name
from cogwire.factors.core.piecewise_arithmetic import compute_midpoints
from cogwire.factors.core.piecewise_linear import count_cells

AXES = ("x", "y", "z")
AXIS_RELATIONS = (("left_of", "right_of"), ("below", "above"), ("behind", "in_front_of"))
MAX_OBJECT_COUNT = 200  # relations are computed for all pairs
MAX_RESAMPLED_CELLS = 200_000  # a larger object gets coarser cells
MAX_UNION_CELLS = 500_000  # of an object that is assembled from parts; bounds memory
POSITION_DECIMALS = 9  # positions are rounded, so that the inverse rotation restores them exactly
MAX_COORDINATE, MIN_THICKNESS = 1e6, 1e-6  # within these, that rounding keeps breakpoints distinct

Vector = Sequence[float]


@dataclass(frozen=True, eq=False)
class Solid:
    """An object's original `shape`, and the composition of its transforms: x → `pose` @ (x, 1)."""

    shape: Function
    pose: Array
    cell_size: float

    @cached_property
    def occupancy(self) -> Function:
        linear = np.where(abs(self.pose[:, :3]) > 1e-12 * abs(self.pose[:, :3]).max(), self.pose[:, :3], 0)
        if np.count_nonzero(linear) > 3:
            return self._resample_shape(linear)
        sources = abs(linear).argmax(1)
        moved = self.shape
        for row, source in enumerate(sources):
            moved = moved.affine(AXES[source], linear[row, source], self.pose[row, 3])
        grid = {AXES[i]: moved.grid[AXES[j]].round(POSITION_DECIMALS) for i, j in enumerate(sources)}
        return Function.steps(grid, moved.values.transpose(sources))

    @cached_property
    def bounds(self) -> Array:
        """The minimum and the maximum corner of the bounding box."""
        corners = self.apply_pose(self.list_corners())
        return np.array([corners.min(0), corners.max(0)]).round(POSITION_DECIMALS)

    @cached_property
    def centre(self) -> Array:
        return self.apply_pose(np.array([self.shape.expectation(axis) for axis in AXES]))

    def apply_pose(self, points: Array) -> Array:
        return np.asarray(points @ self.pose[:, :3].T + self.pose[:, 3])

    def list_corners(self) -> Array:
        """Return the eight corners of every filled cell of `shape`, as rows."""
        indices = (np.argwhere(self.shape.values) + np.array([*np.ndindex(2, 2, 2)])[:, None]).reshape(-1, 3)
        return np.stack([self.shape.grid[axis][indices[:, i]] for i, axis in enumerate(AXES)], -1)

    def _resample_shape(self, linear: Array) -> Function:
        """Fill the cells that the shape covers most, as many as preserve its volume."""
        (low, high), offset = self.bounds, self.pose[:, 3]
        is_oblique = np.count_nonzero(linear, axis=1) > 1
        exact = {}
        for i, source in enumerate(abs(linear).argmax(1)):
            if not is_oblique[i]:
                moved = self.shape.grid[AXES[source]] * linear[i, source] + offset[i]
                exact[AXES[i]] = np.sort(moved).round(POSITION_DECIMALS)
        spans, capacity = (high - low)[is_oblique], MAX_RESAMPLED_CELLS / count_cells(exact)
        cell_size = max(self.cell_size, (spans.prod() / capacity) ** (1 / len(spans)))
        counts = np.clip(np.ceil((high - low) / cell_size), 8, 1000).astype(int)
        grid = {axis: np.linspace(low[i], high[i], counts[i] + 1) for i, axis in enumerate(AXES)} | exact
        centres, widths = list(map(compute_midpoints, grid.values())), list(map(np.diff, grid.values()))
        inverse = np.linalg.inv(self.pose[:, :3])
        coverage = np.zeros(list(map(len, centres)))
        for shifts in product(*((-0.3, 0.3) if oblique else (0.0,) for oblique in is_oblique)):
            samples = np.ix_(*(centres[i] + shifts[i] * widths[i] - offset[i] for i in range(3)))
            original = [sum(w * s for w, s in zip(row, samples, strict=True)) for row in inverse]
            coverage += self.shape.at(dict(zip(AXES, original, strict=True)))
        volumes = reduce(np.multiply, np.ix_(*widths)).ravel()
        order = np.argsort(-coverage.ravel(), kind="stable")[: max(np.count_nonzero(coverage), 1)]
        volume = self.shape.mass * abs(np.linalg.det(self.pose[:, :3]))
        filled = np.zeros(coverage.size)
        filled[order[: abs(volumes[order].cumsum() - volume).argmin() + 1]] = 1
        return Function.steps(grid, filled.reshape(coverage.shape)).merge_cells()

    def compute_digest(self) -> int:
        arrays = *self.shape.grid.values(), self.shape.values > 0, self.pose
        rounded = (np.round(array * 1.0, POSITION_DECIMALS) + 0.0 for array in arrays)
        return zlib.crc32(b"".join(array.astype("<f8").tobytes() for array in rounded))


class Scene:
    """Named objects. `cell` is the cell size at which objects that are oblique to the axes are resampled."""

    TYPE_TAG = "Scene"

    def __init__(self, cell: float = 1 / 16) -> None:
        self.cell_size = cell
        self.objects: dict[str, Solid] = {}
        self.presets: dict[str, Solid] = {}
        """The initial objects. Those that are new or changed since a state was saved are added to it."""

    def __getitem__(self, name: str) -> Solid:
        return self.objects[self._resolve_name(name)]

    def add(self, name: str, shape: Function) -> None:
        """Add the object `name`, or extend it by `shape`, such as `Function.box(x=…, y=…, z=…)`."""
        if shape.axes != AXES or not shape.mass > 0:
            raise InputError(f"shape must have axes {AXES} and mass > 0, got {shape.axes} and {shape.mass}")
        if name in self.objects:
            shape = _unite_shapes(self.objects[name].occupancy, shape)
        elif len(self.objects) >= MAX_OBJECT_COUNT:
            raise InputError(f"with {name!r}, the scene exceeds {MAX_OBJECT_COUNT} objects; delete some")
        self._set_object(name, shape, np.eye(3, 4))

    def delete(self, name: str) -> None:
        del self.objects[self._resolve_name(name)]

    def fill(self, name: str) -> None:
        """Replace an object's shape with its bounding box."""
        corners = self[name].list_corners()
        ranges = zip(AXES, zip(corners.min(0), corners.max(0), strict=True), strict=True)
        self._set_object(self._resolve_name(name), Function.box(**dict(ranges)), self[name].pose)

    def translate(self, name: str, offset: Vector) -> None:
        solid = self[name]
        self._set_object(self._resolve_name(name), solid.shape, solid.pose + np.outer(offset, [0, 0, 0, 1]))

    def scale(self, name: str, factors: Vector, about: Vector | None = None) -> None:
        """A negative factor reflects. The fixed point is `about`, or else the object's centre."""
        self._transform_object(name, np.diag(factors), about)

    def rotate(self, name: str, degrees: float, axis: str = "z", about: Vector | None = None) -> None:
        """Rotate anticlockwise, as seen from the positive end of `axis`."""
        index = AXES.index(resolve_name("axis", axis, AXES))
        plane = [(index + 1) % 3, (index + 2) % 3]
        cosine, sine = (round(ratio(radians(degrees % 360)), 15) for ratio in (cos, sin))
        rotation = np.eye(3)
        rotation[np.ix_(plane, plane)] = [[cosine, -sine], [sine, cosine]]
        self._transform_object(name, rotation, about)

    def overlap(self, first: str, second: str) -> float:
        """Return the volume of the intersection of two objects."""
        a, b = self[first], self[second]
        if (np.maximum(a.bounds[0], b.bounds[0]) >= np.minimum(a.bounds[1], b.bounds[1])).any():
            return 0.0
        return round(_integrate_product(a.occupancy, b.occupancy), POSITION_DECIMALS)

    def relations(self) -> dict[str, float]:
        """Return the true facts: `left_of(a,b)` if all of a is left of b, and so on, and `overlaps(a,b)`."""
        facts = {}
        bounds = {name: solid.bounds.tolist() for name, solid in self.objects.items()}
        for pair in combinations(self.objects, 2):
            is_separated = False
            for a, b in pair, pair[::-1]:
                for (lower, upper), high, low in zip(AXIS_RELATIONS, bounds[a][1], bounds[b][0], strict=True):
                    if high <= low:
                        facts[f"{lower}({a},{b})"] = facts[f"{upper}({b},{a})"] = 1.0
                        is_separated = True
            if not is_separated and self.overlap(*pair):
                facts[f"overlaps({b},{a})"] = facts[f"overlaps({a},{b})"] = 1.0
        return facts

    def compute_occupancy(self) -> Function:
        """Return the scene as one function of object index, x, y and z."""
        if not self.objects:
            return Function.box(object=(0, 1), x=(0, 1), y=(0, 1), z=(0, 1)) * 0
        solids = enumerate(self.objects.values())
        return reduce(Function.maximum, (Function.box(object=(i, i + 1)) * s.occupancy for i, s in solids))

    def picture(self, rows: int, columns: int) -> Array:
        """Return the front view, one pixel per unit, with the origin at the bottom left."""
        pixels = {"x": np.arange(columns) + 0.5, "y": np.arange(rows)[::-1, None] + 0.5}
        image = np.zeros((rows, columns))
        for solid in self.objects.values():
            grid = solid.occupancy.grid
            projection = Function.steps({"x": grid["x"], "y": grid["y"]}, solid.occupancy.values.max(2))
            image = np.maximum(image, projection.at(pixels))
        return image

    def export_state(self) -> Any:
        from cogwire.factors.core.state_schemas import SavedSolid
        from cogwire.io.schema import encode_state

        solids = self.objects.items()
        objects = {name: SavedSolid(dict(s.shape.grid), s.shape.values > 0, s.pose) for name, s in solids}
        return encode_state([objects, {name: solid.compute_digest() for name, solid in self.presets.items()}])

    def restore_state(self, state: Any) -> None:
        from cogwire.factors.core.state_schemas import SavedSolid
        from cogwire.io.schema import decode_state

        # Older files hold only the objects, any of which may have been moved.
        state = [state, None] if isinstance(state, dict) else state
        objects, digests = decode_state(state, tuple[dict[str, SavedSolid], dict[str, int] | None])
        self.objects = {}
        for name, saved in objects.items():
            self._set_object(name, Function.steps(saved.cuts, saved.filled), saved.pose)
        for name, solid in self.presets.items():
            if name not in objects if digests is None else digests.get(name) != solid.compute_digest():
                self.objects[name] = solid

    def _resolve_name(self, name: str) -> str:
        return resolve_name("object", name, self.objects)

    def _transform_object(self, name: str, linear: Array, about: Vector | None) -> None:
        solid = self[name]
        fixed = np.outer(solid.centre if about is None else about, [0, 0, 0, 1])
        self._set_object(self._resolve_name(name), solid.shape, linear @ (solid.pose - fixed) + fixed)

    def _set_object(self, name: str, shape: Function, pose: Array) -> None:
        solid = Solid(shape, pose, self.cell_size)
        with np.errstate(all="ignore"):
            if not (extent := abs(solid.bounds).max()) <= MAX_COORDINATE:
                raise InputError(f"{name!r} would reach {extent:g}; keep it within ±{MAX_COORDINATE:,.0f}")
        min_width = min(np.diff(breakpoints).min() for breakpoints in shape.grid.values())
        if (thickness := np.linalg.svd(pose[:, :3], compute_uv=False).min() * min_width) < MIN_THICKNESS:
            raise InputError(f"{name!r} would have thickness {thickness:g}; keep it above {MIN_THICKNESS:g}")
        self.objects[name] = solid


def _unite_shapes(first: Function, second: Function) -> Function:
    grid = {axis: np.union1d(first.grid[axis], second.grid[axis]) for axis in AXES}
    if (count := count_cells(grid)) > MAX_UNION_CELLS:
        raise InputError(f"the union has {count:,.0f} cells, over {MAX_UNION_CELLS:,}; add a separate object")
    points = dict(zip(AXES, np.ix_(*map(compute_midpoints, grid.values())), strict=True))
    return Function.steps(grid, np.maximum(first.at(points), second.at(points))).merge_cells()


def _integrate_product(first: Function, second: Function) -> float:
    """`first` is projected onto the grid of `second` one axis at a time, so no common grid is built."""
    volumes = first.values
    for axis in np.argsort(np.divide(second.values.shape, volumes.shape)).tolist():
        source, target = first.grid[AXES[axis]][:, None], second.grid[AXES[axis]]
        lengths = np.minimum(source[1:], target[1:]) - np.maximum(source[:-1], target[:-1])
        volumes = (volumes.swapaxes(axis, 2) @ np.maximum(lengths, 0)).swapaxes(axis, 2)
    return float((volumes * second.values).sum())


def shapes_in(picture: Array, least: int = 1, depth: float = 1.0) -> list[Function]:
    """Return the connected bright regions of `picture` with at least `least` pixels, from left to right."""
    is_bright = np.pad(picture[::-1].T > 0.5, 1)
    shapes = []
    for seed in np.argwhere(is_bright).tolist():
        region = [seed] if is_bright[*seed] else []
        is_bright[*seed] = False
        for x, y in region:
            for neighbour in [x + 1, y], [x - 1, y], [x, y + 1], [x, y - 1]:
                if is_bright[*neighbour]:
                    is_bright[*neighbour] = False
                    region.append(neighbour)
        if len(region) >= max(least, 1):
            cells = np.array(region) - 1
            low, high = cells.min(0), cells.max(0) + 1
            filled = np.zeros((*(high - low), 1))
            filled[*(cells - low).T] = 1
            x_edges, y_edges = map(np.arange, low, high + 1)
            shapes.append(Function.steps({"x": x_edges, "y": y_edges, "z": [0, depth]}, filled).merge_cells())
    return shapes
