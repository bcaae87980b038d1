"""The installed package: in a new virtual environment, and used from outside the checkout."""

import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from cogwire.circuit.examples import list_examples
from tests.support.bundled_examples import MNIST_EXAMPLES

ROOT_DIRECTORY = Path(__file__).parents[2]
EDITOR_SCRIPT = """
import sys, time
from PySide6.QtWidgets import QApplication
from cogwire.circuit import examples, load
from cogwire_app.editor.main_window import MainWindow

application = QApplication([])
window = MainWindow()
window.show_start_page(load(examples.find_circuit("animals")))
session = window.tab.session
session.actions[0].trigger()
while not any(status.last_event for status in session.status.blocks.values()):
    application.processEvents()
    time.sleep(0.01)
window.close()
"""


def run_checked(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 0, (command, result.stderr.decode())
    return result.stdout.decode()


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_wheel_and_git_url_install_editor_and_examples(tmp_path):
    run_checked(
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        ROOT_DIRECTORY,
        cwd=tmp_path,
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert "cogwire/py.typed" in zipfile.ZipFile(wheel).namelist()
    venv.create(tmp_path / "env", with_pip=True)
    bin_directory = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    install = bin_directory / "pip", "install", "--quiet", "--constraint", ROOT_DIRECTORY / "constraints.txt"
    run_checked(*install, f"{wheel}[gym]", cwd=tmp_path)

    entries = json.loads(run_checked(bin_directory / "cogwire", "examples", "--json", cwd=tmp_path))
    assert [entry["name"] for entry in entries] == list(list_examples())
    assert all(Path(entry["path"]).is_relative_to(tmp_path.resolve()) for entry in entries)
    for name in list_examples():
        run_checked(
            bin_directory / "cogwire", "check" if name in MNIST_EXAMPLES else "run", name, cwd=tmp_path
        )
    run_checked(bin_directory / "python", "-c", EDITOR_SCRIPT, cwd=tmp_path)

    if (ROOT_DIRECTORY / ".git").exists():
        run_checked(
            *install, "--force-reinstall", "--no-deps", f"git+{ROOT_DIRECTORY.as_uri()}", cwd=tmp_path
        )
        assert "stereotype_1" in run_checked(bin_directory / "cogwire", "run", "animals", cwd=tmp_path)
        run_checked(bin_directory / "python", "-c", EDITOR_SCRIPT, cwd=tmp_path)


def test_cli_has_version_and_shell_completion(tmp_path, monkeypatch):
    command = sys.executable, "-m", "cogwire_app"
    assert run_checked(*command, "--version", cwd=tmp_path).startswith("cogwire 0.")
    for name, value in {
        "_COGWIRE_COMPLETE": "bash_complete",
        "COMP_WORDS": "cogwire run pred",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert run_checked(*command, cwd=tmp_path).split() == ["plain,prediction"]
