import pytest

from tests.support.editor_driver import EditorDriver


@pytest.fixture
def user(qtbot, tmp_path, monkeypatch):
    """A driver for an editor window, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    user = EditorDriver(qtbot, tmp_path)
    yield user
    user.close_windows()
