"""Views of a reasoner's latest classification."""

from typing import Any

import numpy as np

from cogwire.imaging.feature_maps import max_pool_maps
from cogwire.nars import Batch, Term, Truth, atoms
from cogwire.nars.narsese.truth import compute_abduction
from cogwire.nars.perception.classification import Classification
from cogwire.nars.perception.patch_encoding import Patch
from cogwire.runtime import Bars, Drawing, Shape
from cogwire_blocks._charts import CHART_HEIGHT, CHART_WIDTH, create_label, draw_placeholder

MAX_DRAWN_LABELS = 20
MAX_DOTS_PER_SIDE = 32  # bounds the number of shapes
IMAGE_SIDE_PX, MARGIN_PX, CAPTION_HEIGHT_PX = 200.0, 8.0, 26.0


def draw_spotlight(maps: Any, result: Classification | None) -> Drawing:
    """Draw the image as dots, dark where the reasoner has looked, above the best label."""
    if maps is None or maps.ndim < 2 or not maps.size:
        return Drawing(0, 0, [])
    image = maps.reshape(-1, *maps.shape[-2:]).max(axis=0)
    image = max_pool_maps(image, -(-max(image.shape) // MAX_DOTS_PER_SIDE))
    dot_size = IMAGE_SIDE_PX / max(image.shape)
    height, width = (side * dot_size for side in image.shape)
    shapes, seen = [], np.ones((1, 1), bool)
    if result and any(result.batch.extent):
        batch, side = result.batch, result.batch.spotlight
        seen = spread_over_cells(batch, np.ones(len(batch.keys))) > 0
        square_height, square_width = side * height / seen.shape[0], side * width / seen.shape[1]
        for row, column in list_seen_squares(batch):
            seen[row * side : (row + 1) * side, column * side : (column + 1) * side] = True
            top, left = row * square_height, column * square_width
            corners = (left, top), (min(left + square_width, width), min(top + square_height, height))
            shapes.append(Shape("box", [(x + MARGIN_PX, y + MARGIN_PX) for x, y in corners], "yellow"))
    for row, column in np.argwhere(image > 0.05).tolist():
        radius = dot_size / 2 * min(image.item(row, column), 1) ** 0.5
        x, y = MARGIN_PX + (column + 0.5) * dot_size, MARGIN_PX + (row + 0.5) * dot_size
        is_seen = seen[row * seen.shape[0] // image.shape[0], column * seen.shape[1] // image.shape[1]]
        corners = (x - radius, y - radius), (x + radius, y + radius)
        shapes.append(Shape("box", [*corners], "ink" if is_seen else "faint"))
    width, height = width + 2 * MARGIN_PX, height + 2 * MARGIN_PX
    shapes.append(Shape("text", [(width / 2, height + CAPTION_HEIGHT_PX / 3)], text=_format_caption(result)))
    return Drawing(width, height + CAPTION_HEIGHT_PX, shapes)


def _format_caption(result: Classification | None) -> str:
    if result and result.batch.label:
        return f"label: {get_name(result.batch.label)}"
    if result and result.best_label:
        return f"{'sees' if result.is_final else 'best so far'}: {get_name(result.best_label)}"
    return "no prediction"


def draw_desires(result: Classification, horizon: float) -> Bars:
    """Draw the expectation, minus ½, of the desire that each label gives under a goal of default truth."""
    values = {}
    for row in result.ranking[:MAX_DRAWN_LABELS]:
        desire = Truth(*compute_abduction(*Truth(), *result.evidence.compute_truth(row), horizon))
        values[get_name(result.labels[row])] = desire.expectation - 0.5
    limit = max(map(abs, values.values()), default=0.0) or 1.0
    names = sorted(values, key=lambda name: (len(name) * name.isdecimal(), name))
    return Bars({name: values[name] for name in names}, -limit, limit)


def draw_accumulation(result: Classification | None) -> Drawing:
    """Draw each label's expectation, patch by patch: in the order of the glimpses, or the strongest first."""
    if not result or not result.labels or not (count := len(result.batch.keys)):
        return draw_placeholder("No image yet")
    batch, rows = result.batch, result.ranking[:MAX_DRAWN_LABELS]
    order = np.arange(count) if batch.spotlight else np.argsort(-batch.confidence, kind="stable")
    steps = np.unique(np.linspace(0, count, 60).astype(int))
    weights = np.pad(result.evidence.weights[rows][:, order], ((0, 0), (1, 0)))
    net = weights * np.pad(result.evidence.polarity[rows][:, order], ((0, 0), (1, 0)))
    curves = (net.cumsum(axis=1) / (weights.cumsum(axis=1) + 1))[:, steps]
    low, high = float(curves.min()), float(curves.max())
    left, right, top, bottom = 52.0, CHART_WIDTH - 64, 14.0, CHART_HEIGHT - 26
    ys = bottom - (curves - low) / (high - low or 1) * (bottom - top)
    xs = (left + steps / count * (right - left)).tolist()
    axis_y = bottom + 14
    shapes = [create_label(f"{count:,} patches", right - 40, axis_y), create_label("0", left, axis_y)]
    shapes += [create_label(f"{0.5 + value:.3f}", left / 2, y) for value, y in ((high, top), (low, bottom))]
    min_y = -CHART_HEIGHT  # at which another name fits
    for rank, row in enumerate(rows):
        colour: Any = ("blue", "orange", "faint")[min(rank, 2)]
        shapes.insert(0, Shape("line", list(zip(xs, ys[rank].tolist(), strict=True)), colour, filled=False))
        if (y := max(float(ys[rank, -1]), min_y if rank < 2 else 0)) >= min_y:
            shapes.append(Shape("text", [(right + 32, y)], colour, get_name(result.labels[row])[:8]))
            min_y = y + 15
    return Drawing(CHART_WIDTH, CHART_HEIGHT, shapes)


def get_name(label: Term) -> str:
    return next((atom.name for atom in atoms(label)), label.text)


def list_seen_squares(batch: Batch) -> list[tuple[int, int]]:
    return sorted({*batch.list_squares()}.difference(batch.unseen))


def compute_margins(result: Classification) -> Any:
    """Return each patch's contribution to the margin of the best label."""
    evidence = result.evidence
    contributions = evidence.weights * evidence.polarity / (evidence.total[:, None] + 1)
    best, *runner_up = contributions[result.ranking[:2]]
    return best - runner_up[0] if runner_up else best


def spread_over_cells(batch: Batch, values: Any) -> Any:
    """Return a grid in which the value of each patch is divided equally among its cells."""
    grid = np.zeros(batch.extent)
    for key, value in zip(batch.keys.tolist(), values.tolist(), strict=True):
        cells = Patch.from_key(key).cells if key >= 0 else ()
        for row, column in cells:
            if row < grid.shape[0] and column < grid.shape[1]:
                grid[row, column] += value / len(cells)
    return grid
