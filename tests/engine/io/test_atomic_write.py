import errno
import os

import pytest

from cogwire.errors import InputError
from cogwire.io.archive import Archive
from cogwire.io.atomic_write import write_atomically


def deny_renames(monkeypatch, failure_count):
    """Make `os.replace` fail `failure_count` times, as on Windows while the target is open."""
    replace_file = os.replace

    def replace_unless_denied(source, target):
        nonlocal failure_count
        if (failure_count := failure_count - 1) >= 0:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace_file(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_denied)


@pytest.mark.parametrize("failure_count", [1, 3])
def test_write_atomically_retries_denied_rename(tmp_path, monkeypatch, failure_count):
    deny_renames(monkeypatch, failure_count)
    Archive.from_state({"count": 3}).save(tmp_path / "state", "state")
    assert Archive.load(tmp_path / "state", "state").to_state() == {"count": 3}
    assert list(tmp_path.iterdir()) == [tmp_path / "state"]


def test_write_atomically_keeps_original_if_rename_is_always_denied(tmp_path, monkeypatch):
    (path := tmp_path / "results.csv").write_text("original")
    deny_renames(monkeypatch, 100)
    with pytest.raises(InputError, match="close any program"), write_atomically(path) as file:
        file.write(b"new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("original", [path])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_write_atomically_replaces_only_regular_files(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"), write_atomically(tmp_path / "pipe"):
        pass
    assert (tmp_path / "pipe").is_fifo()
