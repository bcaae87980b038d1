"""Orthographic projection of a scene, drawn from back to front."""

from collections.abc import Iterator
from itertools import cycle, product
from math import cos, radians, sin

import numpy as np

from cogwire.factors import AXES, Array, Scene, Solid
from cogwire.runtime import Drawing, Shape
from cogwire_blocks._charts import draw_placeholder
from cogwire_blocks.reasoning._factor_views import SERIES_COLOURS

VIEW_WIDTH, VIEW_HEIGHT, VIEW_MARGIN = 480.0, 340.0, 26.0
MAX_FACE_COUNT = 2500  # trades detail against drawing time
FACES_PER_SPAN = 16  # faces are subdivided, so that the depth sort is correct where objects meet
_CORNER_OFFSETS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def project_scene(scene: Scene, azimuth_degrees: float, elevation_degrees: float) -> Drawing:
    if not scene.objects:
        return draw_placeholder("The scene is empty")
    yaw, pitch = radians(azimuth_degrees), radians(elevation_degrees)
    camera = np.array([[1, 0, 0], [0, -cos(pitch), sin(pitch)], [0, sin(pitch), cos(pitch)]])
    camera = camera @ np.array([[cos(yaw), 0, -sin(yaw)], [0, 1, 0], [sin(yaw), 0, cos(yaw)]])
    bounds = np.concatenate([np.zeros((1, 3)), *(solid.bounds for solid in scene.objects.values())])
    span, view_size = np.ptp(bounds, 0).max(), np.array([VIEW_WIDTH, VIEW_HEIGHT])
    low, high = bounds.min(0), bounds.max(0) + span / 8
    extent = np.array(list(product(*zip(low, high, strict=True)))) @ camera[:2].T
    scale = ((view_size - 2 * VIEW_MARGIN) / np.ptp(extent, 0)).min()
    origin = view_size / 2 - scale * (extent.min(0) + extent.max(0)) / 2

    def to_screen(points: Array) -> list[tuple[float, float]]:
        return [(x, y) for x, y in (points @ camera[:2].T * scale + origin).tolist()]

    floor = np.array([(low[0], 0, low[2]), (high[0], 0, low[2]), (high[0], 0, high[2]), (low[0], 0, high[2])])
    shapes = [Shape("polygon", to_screen(floor), "faint", filled=False)]
    for axis, end in zip(AXES, np.diag(high), strict=True):
        shapes.append(Shape("line", to_screen(np.array([0 * end, end])), "faint"))
        shapes.append(Shape("text", to_screen(end[None] * (1 + 12 / scale / end.max())), "faint", axis))
    faces, edges, labels, max_faces = [], [], [], MAX_FACE_COUNT // len(scene.objects)
    for (name, solid), colour in zip(scene.objects.items(), cycle(SERIES_COLOURS)):
        for corners, sides in _iter_faces(solid, camera[2], span / FACES_PER_SPAN, max_faces):
            faces.append((corners, colour))
            edges += [corners[[side, (side + 1) % 4]] for side in sides]
        top = min(y for _, y in to_screen(solid.apply_pose(solid.list_corners())))
        labels.append(Shape("text", [(to_screen(solid.centre[None])[0][0], top - 10)], "ink", name))
    faces.sort(key=lambda face: float(face[0].sum(0) @ camera[2]))
    for corners, colour in faces:  # the outline covers the seams between faces
        shapes += [Shape("polygon", to_screen(corners), colour, filled=filled) for filled in (True, False)]
    if edges:
        lines, quads = np.array(edges), np.array([corners for corners, _ in faces])
        is_hidden = _find_occluded(lines.mean(1) @ camera.T, quads @ camera.T, span * 1e-6)
        shapes += [Shape("line", to_screen(line)) for line in lines[~is_hidden]]
    return Drawing(VIEW_WIDTH, VIEW_HEIGHT, [*shapes, *labels])


def _find_occluded(points: Array, faces: Array, margin: float) -> Array:
    """Return whether one of `faces` hides each of `points`. Both are in camera coordinates, depth last."""
    is_occluded = np.zeros(len(points), bool)
    for origin, first, _, second in faces:
        sides = np.array([first, second]) - origin
        if abs(np.linalg.det(sides[:, :2])) > margin**2:
            fractions = (points - origin)[:, :2] @ np.linalg.inv(sides[:, :2])
            is_inside = (abs(fractions - 0.5) <= 0.5 + 1e-9).all(1)
            is_occluded |= is_inside & (origin[2] + fractions @ sides[:, 2] > points[:, 2] + margin)
    return is_occluded


def _iter_faces(solid: Solid, normal: Array, size: float, limit: int) -> Iterator[tuple[Array, list[int]]]:
    """Yield the corners of each face toward the view's `normal`, and its sides that are edges of `solid`."""
    grid, scales = {}, np.linalg.norm(solid.pose[:, :3], axis=0)
    for (name, points), scale in zip(solid.shape.grid.items(), scales, strict=True):
        if len(points) ** 2 < limit:
            count = int(min(np.ptp(points) * scale / size, (limit / 3) ** 0.5)) + 2
            even = np.linspace(points[0], points[-1], count)
            grid[name] = np.union1d(points, even[abs(even[:, None] - points).min(1) > np.ptp(points) * 1e-6])
        else:
            grid[name] = np.linspace(points[0], points[-1], int(limit**0.5))
    filled = np.pad(solid.shape.fit_to_grid(grid).values > 0.5, 1)
    for axis, facing in enumerate(np.linalg.solve(solid.pose[:, :3], normal)):
        exposed = filled & ~np.roll(filled, -1 if facing > 0 else 1, axis)
        plane = [(axis + 1) % 3, (axis + 2) % 3]
        neighbours = np.zeros((4, 3), int)
        neighbours[:, plane] = (0, -1), (1, 0), (0, 1), (-1, 0)
        for cell in np.argwhere(exposed):
            indices = np.tile(cell - 1, (4, 1))
            indices[:, axis] += facing > 0
            indices[:, plane] += _CORNER_OFFSETS
            corners = np.stack([grid[name][indices[:, i]] for i, name in enumerate(AXES)], -1)
            yield solid.apply_pose(corners), np.flatnonzero(~exposed[*(cell + neighbours).T]).tolist()
