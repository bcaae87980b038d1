import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cogwire.circuit import build, load
from cogwire.runtime import Registry
from cogwire.runtime.interface.permissions import FullConsent
from tests.support.circuits import parse_json_lines, run_cli

MANUAL_TEXT = (Path(__file__).parents[2] / "docs" / "writing-blocks.md").read_text("utf-8")
TALLY_BLOCK = re.search(r"```python\n(.*?)```", MANUAL_TEXT, re.S)[1]
TALLY_CIRCUIT = """\
links = ["gen -> tally", "tally -> show"]
blocks.gen = {type = "data_gen", count = 3, value = "t / 200"}
blocks.tally.type = "tally"
blocks.show.type = "print"
"""
PLUGIN_PYPROJECT = """\
build-system = {requires = ["hatchling"], build-backend = "hatchling.build"}
[project]
name = "my-blocks"
version = "1"
[project.entry-points."cogwire.blocks"]
tally = "my_blocks.tally:Tally"
broken = "my_blocks.broken"
missing = "not_there.at_all"
"""


@pytest.fixture
def circuit(tmp_path):
    (tmp_path / "c.toml").write_text(TALLY_CIRCUIT)
    return tmp_path / "c.toml"


def test_installed_plugin_runs_despite_broken_plugins(circuit, tmp_path):
    package = tmp_path / "project" / "my_blocks"
    package.mkdir(parents=True)
    for name, text in {
        "__init__.py": "",
        "tally.py": TALLY_BLOCK,
        "broken.py": "1 / 0",
        "../pyproject.toml": PLUGIN_PYPROJECT,
    }.items():
        (package / name).write_text(text)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index", "--target"]
    subprocess.run([*install, tmp_path / "site", package.parent], check=True, capture_output=True)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    assert [
        line["value"] for line in parse_json_lines(run_cli("run", circuit, "--json", env=environment))
    ] == [
        1,
        2,
    ]
    listing = run_cli("blocks", env=environment)
    assert (listing.returncode, "tally" in listing.stdout) == (0, True)
    assert "'broken' does not load (ZeroDivisionError" in listing.stderr
    assert "'missing' does not load" in listing.stderr


def test_local_block_file_runs_only_with_trust(circuit, tmp_path):
    (tmp_path / "tally.py").write_text(f"{TALLY_BLOCK}\nopen({str(tmp_path / 'ran')!r}, 'w')")
    assert run_cli("check", circuit).returncode == 0
    assert "--trust" in run_cli("run", circuit).stderr
    build(load(circuit), consent=FullConsent())
    assert not (tmp_path / "ran").exists()
    assert len(parse_json_lines(run_cli("run", circuit, "--json", "--trust"))) == 2


def test_local_block_is_described_and_exposed_before_consent(tmp_path):
    (tmp_path / "tally.py").write_text(TALLY_BLOCK)
    assert "threshold" in run_cli("blocks", "tally.py", cwd=tmp_path).stdout
    (tmp_path / "c.toml").write_text(
        'blocks.s = {type = "subcircuit", level = 0.7, expose.level = "t.threshold", blocks.t.type = "tally"}'
    )
    (error,) = run_cli("run", "c.toml", cwd=tmp_path).stderr.splitlines()
    assert "--trust" in error


def test_changed_block_file_is_reloaded_and_error_reports_line(circuit, tmp_path):
    registry = Registry()

    def build_with_block(source):
        (tmp_path / "tally.py").write_text(source)
        return build(load(circuit), registry, FullConsent(), load_local_blocks=True)

    assert build_with_block(TALLY_BLOCK).get_outline("tally").block.threshold == 0.5
    assert build_with_block(TALLY_BLOCK.replace("0.5", "0.7")).get_outline("tally").block.threshold == 0.7
    assert "tally.py, line 2" in str(build_with_block("\nimport nothing_like_this").problems[0])
    assert "tally.py, line 3" in str(build_with_block("\n\nclass (").problems[0])
