"""Every example runs unthrottled in the editor, with all its views open."""

import pytest

from cogwire.circuit.examples import list_examples, list_exercises
from cogwire_app.worker.protocol import Phase
from tests.support.worker_harness import open_session, plugin_directory  # noqa: F401

# ruff: noqa: F811

OFFLINE_EXAMPLES = [
    name for name, path in list_examples().items() if "mnist_in" not in path.read_text("utf-8")
]


@pytest.mark.long
@pytest.mark.parametrize("name", [*OFFLINE_EXAMPLES, *list_exercises()])
def test_example_runs_with_all_views_open(open_session, qtbot, name):
    harness, updates = open_session(name), []
    harness.client.updated.connect(updates.append)
    for block in harness.document.circuit.blocks:
        harness.context.open_block_views(block)
    harness.start_run()
    for dock in list(harness.panel.docks.values()):
        harness.wait_until(lambda: updates and harness.state.history_end)
        dock.raise_()
        qtbot.wait(40)
    harness.client.stop_run()
    harness.wait_for_phase(Phase.STOPPED)
    assert [update.banner for update in updates if update.banner and update.banner.is_error] == []
    assert [data for update in updates for data in update.views.values() if isinstance(data, str)] == []
    assert any(update.views for update in updates)
