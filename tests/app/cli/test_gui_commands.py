import os
import sys

import pytest

from cogwire_app.cli.qt_startup import format_library_error
from tests.support.circuits import run_cli
from tests.support.cli import assert_rejected


@pytest.mark.parametrize(("name", "expected_header"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_render_writes_image_file(circuit, tmp_path, name, expected_header):
    assert run_cli("render", circuit, tmp_path / name).returncode == 0
    assert (tmp_path / name).read_bytes().startswith(expected_header)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_edit_reports_missing_display():
    environment = {
        key: value for key, value in os.environ.items() if not key.endswith(("DISPLAY", "_PLATFORM"))
    }
    assert_rejected(run_cli("edit", "animals", env=environment), "no display")
    result = run_cli("edit", "animals", "--or-run", env=environment)
    assert (result.returncode, "no display" in result.stderr, "stereotype_1" in result.stdout) == (
        0,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("library", "package"),
    [("libxcb-icccm.so.4", "libxcb-icccm4"), ("libEGL.so.1", "libegl1"), ("libdbus-1.so.3", "libdbus-1-3")],
)
def test_library_error_names_debian_package(library, package):
    assert f"apt install {package}`" in format_library_error(f"{library}: cannot open shared object file")
