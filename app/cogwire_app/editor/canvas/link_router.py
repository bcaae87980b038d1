"""Link routing: a Bézier curve if it hits no block, otherwise an orthogonal path around the blocks."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import groupby
from math import comb, dist

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

Position = tuple[float, float]
Floats = NDArray[np.float64]
Track = tuple[bool, int]  # is vertical; x or y coordinate in units of `_TRACK_WIDTH`
Segment = tuple[float, float, Position]  # start, end, and the port whose links may share it

# Lengths are in scene units. A lane is the horizontal middle segment of an orthogonal path.
_STUB_LENGTH = 22  # from a port to the first bend
_BLOCK_CLEARANCE, _BEND_RADIUS = 12, 14
_LANE_SPACING, _TRACK_WIDTH = 8, 4  # between parallel links; resolution of the overlap test
_MAX_LANE_COUNT, _MAX_LANE_DISTANCE = 40, 700  # bound the search for one link's lane
_CROSSING_COST, _OFFSET_COST = 2000, 20  # the detours that equal crossing a block, and shifting by one lane
_MAX_EXTRA_COST = 400  # the detour that is accepted to avoid overlapping another link
_SAMPLES = np.linspace(0, 1, 34)[1:-1, None]  # curve parameters at which collisions are tested
_BEZIER_WEIGHTS = np.hstack([comb(3, k) * (1 - _SAMPLES) ** (3 - k) * _SAMPLES**k for k in range(4)])


def create_curve(start: QPointF, end: QPointF) -> QPainterPath:
    x, y, end_x, end_y = start.x(), start.y(), end.x(), end.y()
    tangent = _get_tangent_length(x, end_x)
    path = QPainterPath(start)
    path.cubicTo(x + tangent, y, end_x - tangent - 10, end_y, end_x - 10, end_y)
    path.lineTo(end_x, end_y)  # horizontal, for the arrowhead
    return path


def _get_tangent_length(start: float, end: float) -> float:
    return max(abs(end - start) / 2, 24)


class LinkRouter:
    def __init__(self) -> None:
        self._rows: dict[Hashable, int] = {}
        self._boxes: Floats = np.empty((4, 0))  # left, top, right and bottom of each obstacle
        self._base_boxes = self._boxes
        self._tracks: dict[Track, dict[Hashable, Segment]] = defaultdict(dict)
        self._link_tracks: dict[Hashable, list[Track]] = {}

    def set_obstacles(self, boxes: Mapping[Hashable, QRectF]) -> None:
        self._rows = {key: row for row, key in enumerate(boxes)}
        self._boxes = np.array([box.getCoords() for box in boxes.values()], float).reshape(-1, 4).T.copy()
        self._base_boxes = self._boxes.copy()

    def shift_obstacles(self, keys: Iterable[Hashable], dx: float, dy: float) -> None:
        """Offset the obstacles `keys` by (`dx`, `dy`) from their positions in `set_obstacles`."""
        rows = [self._rows[key] for key in keys]
        self._boxes[:, rows] = self._base_boxes[:, rows] + np.array([[dx], [dy], [dx], [dy]])

    def release_tracks(self, key: Hashable) -> None:
        for track in self._link_tracks.pop(key, ()):
            self._tracks[track].pop(key, None)

    def route_link(self, key: Hashable, start: QPointF, end: QPointF) -> QPainterPath:
        self.release_tracks(key)
        source, target = (x, y), (end_x, end_y) = (start.x(), start.y()), (end.x(), end.y())
        if end_x - x >= min(2 * _STUB_LENGTH, abs(end_y - y)) and self._is_curve_free(source, target):
            return create_curve(start, end)
        lane = self._choose_lane(source, target)
        exit_x = self._reserve_column(key, source[0] + _STUB_LENGTH, _LANE_SPACING, lane, source)
        entry_x = self._reserve_column(key, target[0] - _STUB_LENGTH - 4, -_LANE_SPACING, lane, target)
        self._reserve_track(key, False, lane, exit_x, entry_x, _get_lane_owner(source, target))
        return _round_corners(
            [source, (exit_x, y), (exit_x, lane), (entry_x, lane), (entry_x, end_y), target]
        )

    def _find_obstacles(self, left: float, top: float, right: float, bottom: float) -> Floats:
        boxes = self._boxes
        return boxes[:, (boxes[0] < right) & (boxes[2] > left) & (boxes[1] < bottom) & (boxes[3] > top)]

    def _is_curve_free(self, source: Position, target: Position) -> bool:
        (x, y), (end_x, end_y) = source, target
        left, top, right, bottom = self._find_obstacles(
            x + 1, min(y, end_y) - 4, end_x - 1, max(y, end_y) + 4
        )
        if not left.size:
            return True
        tangent = _get_tangent_length(x, end_x)
        controls = np.array([source, (x + tangent, y), (end_x - tangent, end_y), target])
        xs, ys = (_BEZIER_WEIGHTS @ controls).T[:, :, None]
        return not ((xs > left - 6) & (xs < right + 6) & (ys > top - 6) & (ys < bottom + 4)).any()

    def _choose_lane(self, source: Position, target: Position) -> float:
        """Return the y of the lane that crosses the fewest blocks, is short, and overlaps no other link."""
        exit_x, entry_x, y, end_y = source[0] + _STUB_LENGTH, target[0] - _STUB_LENGTH, source[1], target[1]
        low, high = min(exit_x, entry_x), max(exit_x, entry_x)
        min_y, max_y = min(y, end_y) - _MAX_LANE_DISTANCE, max(y, end_y) + _MAX_LANE_DISTANCE
        left, top, right, bottom = self._find_obstacles(low - 4, min_y, high + 4, max_y)
        edges = np.concatenate([[y, end_y], bottom + _BLOCK_CLEARANCE / 2, top - _BLOCK_CLEARANCE])
        lanes = np.array(list(dict.fromkeys(edges.tolist())))
        nearest = np.argsort(abs(lanes - y) + abs(lanes - end_y), kind="stable")[:_MAX_LANE_COUNT]
        lanes = (lanes[nearest] + _LANE_SPACING * np.array([[0], [1], [-1], [2], [-2]])).reshape(-1, 1)
        crossings = ((lanes > top - 11) & (lanes < bottom + 4)).sum(axis=1)
        for column_x, port_y in ((exit_x, y), (entry_x, end_y)):
            spanned = (np.maximum(lanes, port_y) > top) & (np.minimum(lanes, port_y) < bottom)
            crossings += (spanned & (left < column_x + 4) & (right > column_x - 4)).sum(axis=1)
        lanes, offsets = lanes.ravel(), np.arange(lanes.size) // nearest.size
        cost = _CROSSING_COST * crossings + abs(lanes - y) + abs(lanes - end_y) + _OFFSET_COST * offsets
        order, owner = np.argsort(cost, kind="stable"), _get_lane_owner(source, target)
        best: list[float] = lanes[order[cost[order] < cost.min() + _MAX_EXTRA_COST]].tolist()
        return next((lane for lane in best if self._is_track_free(False, lane, low, high, owner)), best[0])

    def _reserve_column(self, key: Hashable, x: float, step: float, lane: float, port: Position) -> float:
        low, high = sorted((lane, port[1]))
        columns = [x + step * count for count in (0, 1, 2, -1)]
        x = next((column for column in columns if self._is_track_free(True, column, low, high, port)), x)
        self._reserve_track(key, True, x, low, high, port)
        return x

    def _is_track_free(
        self, is_vertical: bool, offset: float, low: float, high: float, port: Position
    ) -> bool:
        track_index = round(offset / _TRACK_WIDTH)
        return not any(
            start < high and end > low and owner != port
            for index in (track_index - 1, track_index, track_index + 1)
            for start, end, owner in self._tracks.get((is_vertical, index), {}).values()
        )

    def _reserve_track(
        self, key: Hashable, is_vertical: bool, offset: float, start: float, end: float, port: Position
    ) -> None:
        track = is_vertical, round(offset / _TRACK_WIDTH)
        self._tracks[track][key] = min(start, end), max(start, end), port
        self._link_tracks.setdefault(key, []).append(track)


def _get_lane_owner(source: Position, target: Position) -> Position:
    """Forward links from one port share a lane. A backward link gets its own, to keep its badge visible."""
    return source if target[0] > source[0] else (source[0] + target[0], source[1] - target[1])


def _round_corners(corners: Sequence[Position]) -> QPainterPath:
    points = [corner for corner, _ in groupby(corners)]
    path = QPainterPath(QPointF(*points[0]))
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        radius = min(_BEND_RADIUS, dist(before, corner) / 2, dist(corner, after) / 2)
        point = QPointF(*corner)
        path.lineTo(point + (QPointF(*before) - point) * (radius / dist(before, corner)))
        path.quadTo(point, point + (QPointF(*after) - point) * (radius / dist(corner, after)))
    path.lineTo(*points[-1])
    return path
