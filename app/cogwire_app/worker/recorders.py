"""The base class of the recorders that supply open views, and the recorder of views that a block draws."""

import heapq
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from cogwire.runtime import Bars, Cloud, Graph, Grid, Page, Query, Run, Table
from cogwire.runtime.interface.views import DrawnView, ViewData
from cogwire_app.worker.protocol import Subscription, compile_search

# These limits bound the worker's memory, and the size of an update.
MAX_BUFFERED_EVENTS = 500_000  # per view
MAX_PAGE_LENGTH = 200_000
MAX_GRID_SIDE = 1024
MAX_EDGES_PER_NODE = 10  # on average


class Recorder:
    """Supplies one view while its block exists. It buffers cheaply, and converts the buffer on request."""

    def __init__(self, run: Run, subscription: Subscription) -> None:
        self.run, self.node, self.subscription = run, run.nodes[subscription.block], subscription
        self.is_incomplete = False  # it has missed events, which a replay can supply
        self.remove_tap: Callable[[], None] = lambda: None

    def collect_new(self) -> Any:
        """Return the data since the last call, or None."""
        raise NotImplementedError

    def collect_window(self) -> Any:
        """Return the view's entire time window. It requires that `collect_new` was never called."""
        return self.collect_new()

    def trim_buffer(self, keep_window: bool = False) -> None:
        """Bound the buffer. With `keep_window`, keep what `collect_window` needs."""

    def invalidate_cache(self) -> None:
        """Handle a change of the run's state outside a time step."""

    def handle_rewind(self) -> None:
        self.invalidate_cache()


class DrawnViewRecorder(Recorder):
    def __init__(self, run: Run, subscription: Subscription, view_index: int) -> None:
        super().__init__(run, subscription)
        self._view_index = view_index
        self._cache_key: object = None

    def invalidate_cache(self) -> None:
        self._cache_key = None

    def collect_new(self) -> ViewData | str | None:
        clock = self.run.clock
        cache_key = clock.earliest, clock.ready[:1], self.node.planned, self.subscription.query
        if cache_key == self._cache_key or not (self.subscription.is_visible and self.node.has_begun):
            return None
        self._cache_key = cache_key
        return self.draw_view(self.subscription.query)

    def draw_view(self, query: Query) -> ViewData | str:
        """Return the view's data, or an error message."""
        try:
            view = self.node.block.views()[self._view_index]
            assert isinstance(view, DrawnView)
            data = view.draw(self.node.block, query)
            if not isinstance(data, view.kind):
                raise TypeError(f"{view.title!r} must return {view.kind.__name__}, got {type(data).__name__}")
            return _truncate_data(data, query)
        except Exception as error:  # an error in a view must not end the run
            return f"This view failed: {type(error).__name__}: {error}"


def _truncate_data(data: ViewData, query: Query) -> ViewData:
    """Return `data` with built-in cell types, and no larger than a view can show."""
    match data:
        case Bars() | Cloud():
            return replace(data, values=_select_largest(data.values, query))
        case Graph():
            nodes = _select_largest(data.nodes, replace(query, search=""))
            edges = (edge for edge in data.edges if edge[0] in nodes and edge[1] in nodes)
            return Graph(nodes, list(islice(edges, MAX_EDGES_PER_NODE * query.limit)))
        case Grid():
            values = np.atleast_2d(np.asarray(data.values, float))
            values = values.reshape(len(values), math.prod(values.shape[1:]))
            stride = max(math.ceil(max(values.shape) / MAX_GRID_SIDE), 1)
            rows, columns = (list(map(str, labels))[::stride] for labels in (data.rows, data.columns))
            return replace(data, values=values[::stride, ::stride], rows=rows, columns=columns)
        case Table():
            cells = [[_convert_cell(cell) for cell in row] for row in data.rows[: query.limit]]
            return Table(list(data.columns), cells, data.total)
        case Page():
            return Page(data.text[-MAX_PAGE_LENGTH:])
    return data


def _select_largest(values: Mapping[str, float], query: Query) -> dict[str, float]:
    """Return the values that match `query.search`, in the block's order unless they exceed `query.limit`."""
    ids = list(filter(compile_search(query.search), values) if query.search else values)
    if len(ids) > query.limit:
        ids = heapq.nlargest(query.limit, ids, key=lambda id: abs(values[id]))
    return {str(id): float(values[id]) for id in ids}


def _convert_cell(cell: Any) -> str | float:
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return int(cell) if isinstance(cell, Integral) else float(cell)
    return "" if cell is None else str(cell)
