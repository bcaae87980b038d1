import json
import zipfile

import pytest

from cogwire.errors import InputError
from cogwire.io.archive import Archive


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2, "added": 0}, "a newer Cogwire"),
        ({"kind": "other"}, "holds other, not test state"),
        ({"arrays": -1}, "corrupt.*arrays"),
        ({"arrays": 1}, "corrupt"),
        ({"added": 0}, "unknown field `added`"),
    ],
)
def test_load_rejects_invalid_header(tmp_path, changes, message):
    with zipfile.ZipFile(path := tmp_path / "state", "w") as archive:
        archive.writestr(
            "header.json", json.dumps({"format": 1, "kind": "test state", "arrays": 0} | changes)
        )
        archive.writestr("state.json", "{}")
    with pytest.raises(InputError, match=message) as caught:
        Archive.load(path, "test state")
    assert caught.value.file == path
