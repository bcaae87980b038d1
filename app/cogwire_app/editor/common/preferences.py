"""The user's editor preferences, stored in an INI file."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QGuiApplication

from cogwire.runtime.interface.permissions import get_user_directory
from cogwire_app.editor.common import theme

MAX_RECENT_FILE_COUNT = 10


class Preferences:
    def __init__(self) -> None:
        self._settings = QSettings(str(get_user_directory() / "editor.ini"), QSettings.Format.IniFormat)

    def get_value(self, key: str, default: Any) -> Any:
        """Return the value of `key`, converted to the type of `default`."""
        if isinstance(default, bool | str | list):
            return self._settings.value(key, default, type(default))
        value = self._settings.value(key)
        return value if isinstance(value, type(default)) else default

    def set_value(self, key: str, value: object) -> None:
        self._settings.setValue(key, value)
        self._settings.sync()

    def get_theme(self) -> theme.Theme:
        """Return the preferred theme, which defaults to the desktop's colour scheme."""
        is_desktop_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        return theme.DARK if self.get_value("dark", is_desktop_dark) else theme.LIGHT

    def list_recent_files(self) -> list[Path]:
        self._settings.sync()
        return [path for path in map(Path, self.get_value("recent", [])) if path.is_file()]

    def add_recent_file(self, path: Path) -> None:
        paths = [path, *(other for other in self.list_recent_files() if other != path)]
        self.set_value("recent", list(map(str, paths[:MAX_RECENT_FILE_COUNT])))
