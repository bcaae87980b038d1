import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def block_downloads():
    """Point the MNIST mirror at a port that this process holds without listening, so that downloads fail."""
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        os.environ["COGWIRE_MNIST_URL"] = f"http://127.0.0.1:{reserved_socket.getsockname()[1]}/"
        yield


@pytest.fixture(autouse=True)
def isolate_user_directory(tmp_path_factory, monkeypatch):
    """Keep consent, recent files and recovery copies out of the real user's directory."""
    monkeypatch.setenv("COGWIRE_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def data():
    """Return the directory of public corpora."""
    if not (directory := os.environ.get("COGWIRE_TEST_DATA")):
        pytest.skip("set COGWIRE_TEST_DATA to the directory of public corpora")
    return Path(directory).resolve()
