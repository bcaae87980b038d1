import os
from pathlib import Path

import pytest

from cogwire.errors import InputError
from cogwire.io.file_lock import lock_output


def test_lock_output_rejects_second_holder_until_released(tmp_path):
    path = tmp_path / "results.csv"
    with lock_output(path), lock_output(tmp_path / "other.csv"):
        with pytest.raises(InputError, match="another run"), lock_output(tmp_path / "x/../results.csv"):
            pass
        assert not list(tmp_path.iterdir())
    with lock_output(path):
        pass


@pytest.mark.skipif(os.name == "nt", reason="it needs a device file")
def test_lock_output_allows_sharing_a_device():
    with lock_output(Path(os.devnull)), lock_output(Path(os.devnull)):
        assert Path(os.devnull).is_char_device()
