"""A block's views, as data. The app draws them."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias


@dataclass(frozen=True)
class Query:
    """The user's search, sort order and selection in a view. A block's views share `selected`."""

    search: str = ""
    sort: int | None = None  # a column index
    descending: bool = False
    selected: str = ""  # the key of a row or a node
    limit: int = 200


@dataclass(frozen=True)
class Bars:
    values: Mapping[str, float]
    low: float = 0.0
    high: float = 1.0


@dataclass(frozen=True)
class Cloud:
    """Words, sized by their values."""

    values: Mapping[str, float]


@dataclass(frozen=True)
class Grid:
    """A heat map of a 2-D array. With `rows` and `columns` labels it is a matrix, and otherwise an image."""

    values: Any
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    low: float = 0.0
    high: float = 1.0


@dataclass(frozen=True)
class Table:
    """Rows of text and numbers. A row's first cell is its key; `total` counts rows before truncation."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    total: int

    @classmethod
    def of(cls, columns: Sequence[str], rows: Iterable[Sequence[Any]], query: Query) -> Self:
        """Filter, sort and truncate `rows` as `query` specifies."""
        search, column = query.search.casefold(), query.sort
        matches = [row for row in rows if not search or any(search in str(cell).casefold() for cell in row)]
        if column is None:
            return cls(columns, matches[: query.limit], len(matches))
        select = heapq.nlargest if query.descending else heapq.nsmallest
        return cls(columns, select(query.limit, matches, key=lambda row: row[column]), len(matches))


@dataclass(frozen=True)
class Graph:
    nodes: Mapping[str, float]  # key → a weight from 0 to 1
    edges: Sequence[tuple[str, str, str]]  # source, target, label


@dataclass(frozen=True)
class Tree:
    label: str
    note: str = ""
    children: Sequence["Tree"] = ()


@dataclass(frozen=True)
class Page:
    text: str


@dataclass(frozen=True)
class Shape:
    """`points`: two corners of a box or ellipse, the vertices of a line or polygon, or a text's centre."""

    form: Literal["box", "ellipse", "line", "polygon", "text"]
    points: Sequence[tuple[float, float]]
    colour: Literal["ink", "faint", "blue", "orange", "green", "red", "yellow", "purple"] = "ink"
    text: str = ""
    filled: bool = True


@dataclass(frozen=True)
class Drawing:
    """Shapes on a canvas of `width` × `height`, with y increasing downward."""

    width: float
    height: float
    shapes: Sequence[Shape]


ViewData: TypeAlias = Bars | Cloud | Grid | Table | Graph | Tree | Page | Drawing


@dataclass(frozen=True)
class Action:
    """A command on a table's row. The block receives `[key, text]`.

    With `prompt`, the user enters the text, which defaults to the cell in `column`.
    """

    name: str
    label: str
    prompt: str = ""
    column: int = 0


@dataclass(frozen=True)
class View:
    """With `shown`, the editor opens it by default."""

    title: str
    shown: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Curves(View):
    """A port's levels against time: the last `window` ms, of the `top` strongest ids that match `ids`."""

    port: str
    window: int = 10_000
    ids: Sequence[str] = ()  # patterns such as "stereotype_*"; empty selects all
    top: int = 12
    # Points to overlay on the curves, by id. Only a block in a run has them.
    reference: Mapping[str, Sequence[tuple[int, float]]] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Lines(View):
    """A port's latest events, as text; with no port, the block's records."""

    port: str = ""
    depth: int = 1000


@dataclass(frozen=True)
class DrawnView(View):
    """A view whose data `draw` computes on request. `draw` must have no side effects."""

    kind: type[ViewData]
    draw: Callable[[Any, Query], ViewData]
    actions: Sequence[Action] = ()


def view(
    title: str, kind: type[ViewData], shown: bool = False, actions: Sequence[Action] = ()
) -> Callable[[Callable[[Any, Query], ViewData]], DrawnView]:
    """Declare a method `(self, query) -> view data` as a view."""
    return lambda draw: DrawnView(title, kind, draw, actions, shown=shown)
