"""Creates the widget for each type of view, and for the controls that need a dock."""

from collections.abc import Callable

from cogwire import runtime
from cogwire.runtime.interface.views import DrawnView
from cogwire_app.editor.views.bar_chart import BarChartView, WordCloudView
from cogwire_app.editor.views.base import ViewWidget
from cogwire_app.editor.views.drawing_inputs import PaintInput, SketchInput
from cogwire_app.editor.views.event_log_view import EventLogView
from cogwire_app.editor.views.graph_view import GraphView
from cogwire_app.editor.views.grid_view import GridView
from cogwire_app.editor.views.shape_view import ShapeView
from cogwire_app.editor.views.table_view import TableView
from cogwire_app.editor.views.text_views import PageView, TreeView

Declaration = runtime.View | runtime.Paint | runtime.Sketch

_WIDGETS_BY_DATA_TYPE: dict[type, Callable[[], ViewWidget]] = {
    runtime.Bars: BarChartView,
    runtime.Cloud: WordCloudView,
    runtime.Drawing: ShapeView,
    runtime.Graph: GraphView,
    runtime.Grid: GridView,
    runtime.Page: PageView,
    runtime.Tree: TreeView,
}


def create_view(declaration: Declaration) -> ViewWidget:
    match declaration:
        case runtime.Curves():
            from cogwire_app.editor.views.time_series import TimeSeriesView  # pyqtgraph is slow to import

            return TimeSeriesView(declaration)
        case runtime.Lines():
            return EventLogView(declaration)
        case runtime.Paint():
            return PaintInput(declaration)
        case runtime.Sketch():
            return SketchInput(declaration)
        case DrawnView(kind=runtime.Table):
            return TableView(declaration.actions)
    assert isinstance(declaration, DrawnView)
    return _WIDGETS_BY_DATA_TYPE[declaration.kind]()
