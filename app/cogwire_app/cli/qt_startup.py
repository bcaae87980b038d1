"""Starts Qt after checking for a display and the system libraries, without which Qt aborts the process."""

import ctypes
import os
import re
import sys
from pathlib import Path

from cogwire.errors import InputError

# Other Debian packages are named after their library: libxcb-cursor.so.0 is in libxcb-cursor0.
_DEBIAN_PACKAGES = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}


class NoDisplayError(InputError):
    def __init__(self) -> None:
        super().__init__("there is no display for the editor; `cogwire run CIRCUIT` needs none")


def start_qt(needs_display: bool) -> None:
    """Create the `QApplication`. Without `needs_display`, it can only draw to files."""
    if not needs_display:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    uses_x11 = sys.platform == "linux" and _select_platform() == "xcb"
    if uses_x11 and not os.environ.get("DISPLAY"):
        raise NoDisplayError
    try:
        from PySide6.QtCore import QLibraryInfo
        from PySide6.QtWidgets import QApplication

        if uses_x11:
            plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
            ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except (ImportError, OSError) as error:
        raise InputError(format_library_error(str(error))) from error
    if uses_x11 and not _is_x_server_available():
        raise NoDisplayError
    if QApplication.instance() is None:
        QApplication(["cogwire"])


def _select_platform() -> str:
    """Return the Qt platform to use on Linux, skipping Wayland if no compositor accepts a connection."""
    default = "wayland;xcb" if os.getenv("WAYLAND_DISPLAY") else "xcb"
    platforms = (os.getenv("QT_QPA_PLATFORM") or default).split(";")
    usable = [name for name in platforms if not name.startswith("wayland") or _is_wayland_available()]
    if not usable:
        raise NoDisplayError
    if usable != platforms:
        os.environ["QT_QPA_PLATFORM"] = ";".join(usable)
    return usable[0]


def _is_wayland_available() -> bool:
    import socket

    if os.getenv("WAYLAND_SOCKET"):  # a connection that the compositor has already opened
        return True
    address = Path(os.getenv("XDG_RUNTIME_DIR", ""), os.getenv("WAYLAND_DISPLAY") or "wayland-0")
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(address))
        except OSError:
            return False
    return address.is_absolute()


def format_library_error(error: str) -> str:
    if not (match := re.match(r"(lib[\w.+-]+?)\.so\.(\d+)", error)):
        return f"Qt cannot be loaded ({error}); try `pip install --force-reinstall PySide6-Essentials`"
    stem, version = match[1].lower(), match[2]
    package = _DEBIAN_PACKAGES.get(match[0], f"{stem}-{version}" if stem[-1].isdigit() else stem + version)
    hint = f"on Debian or Ubuntu, run `sudo apt install {package}` (the README lists Qt's requirements)"
    return f"Qt needs the system library {match[0]}; {hint}"


def _is_x_server_available() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    # It stays open: a server resets when its last client leaves, and could then reject Qt's connection.
    return not xcb.xcb_connection_has_error(connection)
