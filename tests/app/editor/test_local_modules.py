"""The editor's worker process and Save As, for circuits that import modules from their directory."""

import pytest

from tests.support.circuits import run_circuit
from tests.support.local_project import CIRCUITS_BY_KIND, get_score, write_project
from tests.support.worker_harness import open_session, plugin_directory  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("kind", CIRCUITS_BY_KIND)
def test_worker_imports_modules_and_save_as_copies_them(open_session, tmp_path, kind):
    harness = open_session(write_project(tmp_path / "original", kind, 7))
    assert not (tmp_path / "original" / "imported").exists()
    harness.document.grant_consent(harness.document.built.needs)
    harness.start_run()
    harness.wait_until(lambda: ("score", "7") in [line[1:] for line in harness.list_printed()])
    (tmp_path / "copy").mkdir()
    harness.document.save_file(copy_path := tmp_path / "copy" / "circuit.toml")
    assert get_score(run_circuit(copy_path)) == 7
