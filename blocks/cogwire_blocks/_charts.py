"""Small charts that several blocks draw."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cogwire.runtime import Drawing, Shape

CHART_WIDTH, CHART_HEIGHT = 480.0, 240.0
MAX_LANE_COUNT = 24  # more lanes would not be legible
MAX_LABEL_LENGTH = 16  # characters
_CURVE_COLOURS: Sequence[Literal["blue", "orange"]] = ("blue", "orange")

Points = Sequence[tuple[float, float]]


class Span(NamedTuple):
    lane: str
    start: int
    end: int
    is_highlighted: bool = True


def create_label(text: str, x: float, y: float) -> Shape:
    label = text if len(text) <= MAX_LABEL_LENGTH else f"{text[: MAX_LABEL_LENGTH - 1]}…"
    return Shape("text", [(x, y)], text=label)


def draw_placeholder(text: str = "Nothing yet") -> Drawing:
    centre = CHART_WIDTH / 2, CHART_HEIGHT / 2
    return Drawing(CHART_WIDTH, CHART_HEIGHT, [Shape("text", [centre], "faint", text)])


def draw_timeline(spans: Sequence[Span]) -> Drawing:
    """Draw spans as bars against time. Lanes are in the order of their first spans."""
    names = list(dict.fromkeys(span.lane for span in spans))[:MAX_LANE_COUNT]
    lanes = {name: index for index, name in enumerate(names)}
    spans = [span for span in spans if span.lane in lanes]
    if not spans:
        return draw_placeholder()
    first, last = min(span.start for span in spans), max(span.end for span in spans)
    left, right = 16.0 + 7 * min(max(map(len, lanes)), MAX_LABEL_LENGTH), CHART_WIDTH - 10
    scale = (right - left) / max(last - first, 1)
    lane_height = min(max((CHART_HEIGHT - 24) / len(lanes), 16), 32)
    bottom = lane_height * len(lanes)
    shapes = [create_label(lane, left / 2, (index + 0.5) * lane_height) for lane, index in lanes.items()]
    for lane, start, end, is_highlighted in spans:
        x, y = left + (start - first) * scale, lanes[lane] * lane_height
        corners = [(x, y + 2), (x + max((end - start) * scale - 1, 1.5), y + lane_height - 2)]
        shapes.append(Shape("box", corners, "blue" if is_highlighted else "faint"))
    shapes += [
        Shape("line", [(left, bottom + 2), (right, bottom + 2)], "faint", filled=False),
        create_label(f"{first / 1000:,.1f} s", left + 16, bottom + 14),
        create_label(f"{last / 1000:,.1f} s", right - 24, bottom + 14),
    ]
    return Drawing(CHART_WIDTH, bottom + 24, shapes)


def draw_fraction_curves(curves: Mapping[str, Points], max_count: float, unit: str) -> Drawing:
    """Draw up to two curves of fractions from 0 to 1 against a count from 0 to `max_count`."""
    left, right, top, bottom = 48.0, CHART_WIDTH - 12, 28.0, CHART_HEIGHT - 26
    shapes = [create_label(f"{max_count:,} {unit}", right - 44, bottom + 14)]
    shapes.append(create_label("0", left, bottom + 14))
    for fraction in (0, 0.25, 0.5, 0.75, 1):
        y = bottom - fraction * (bottom - top)
        shapes.append(Shape("line", [(left, y), (right, y)], "faint", filled=False))
        shapes.append(create_label(f"{fraction:.0%}", left / 2, y))
    for index, (name, points) in enumerate(curves.items()):
        if path := [(left + x / max_count * (right - left), bottom - y * (bottom - top)) for x, y in points]:
            shapes.append(Shape("line", path, _CURVE_COLOURS[index], filled=False))
        shapes.append(Shape("text", [(left + 50 + 110 * index, 12)], _CURVE_COLOURS[index], name))
    return Drawing(CHART_WIDTH, CHART_HEIGHT, shapes)
