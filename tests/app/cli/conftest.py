import pytest

from tests.support.cli import FILE_CIRCUIT


@pytest.fixture
def circuit(tmp_path):
    directory = tmp_path / "a földer"
    directory.mkdir()
    (directory / "data.txt").write_text("fur, tail\nmeows\n")
    (directory / "c.toml").write_text(FILE_CIRCUIT)
    return directory / "c.toml"
