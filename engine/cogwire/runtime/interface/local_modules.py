"""Imports of the Python modules in a circuit's directory.

Each directory is a package with a private name, and the code of a circuit gets an `__import__` that looks
there first. `sys.path` is unchanged, so circuits in one process never import each other's modules.
"""

import ast
import builtins
import hashlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from cogwire.io.text_files import list_files_under

LOCAL_MODULE_PREFIX = (
    "cogwire_own_block_"  # the prefix of every module that is loaded from a circuit's directory
)
_PACKAGE_PREFIX = f"{LOCAL_MODULE_PREFIX}0"  # no block type starts with a digit

_packages: dict[str, "LocalPackage"] = {}  # those in sys.modules, by name


class LocalPackage:
    """The modules of one directory. Importing runs them, so get consent first."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        self.name = _PACKAGE_PREFIX + hashlib.sha256(bytes(self.directory)).hexdigest()[:12]

    def create_builtins(self) -> dict[str, Any]:
        """Return the `__builtins__` of code whose import statements search this directory."""
        return {**vars(builtins), "__import__": self._handle_import}

    def import_module(self, name: str) -> ModuleType:
        """Import a module from this directory or, if it is not there, an installed one."""
        return import_module(self._qualify_name(name) if self.contains_module(name) else name)

    def contains_module(self, name: str) -> bool:
        top_level = name.partition(".")[0]
        if not top_level.isidentifier() or top_level in sys.stdlib_module_names or top_level == "cogwire":
            return False
        path = self.directory / top_level
        if path.with_suffix(".py").is_file() or (path / "__init__.py").is_file():
            return True
        # As in Python, a directory without __init__.py does not hide an installed package.
        return path.is_dir() and not _is_installed(top_level)

    def unload_modules(self) -> None:
        """Make the next imports run the files again. Packages of deleted directories are released too."""
        for name, package in list(_packages.items()):
            if name == self.name or not package.directory.is_dir():
                _packages.pop(name, None)
                for module_name in list(sys.modules):
                    if module_name.partition(".")[0] == name:
                        sys.modules.pop(module_name, None)

    def find_files(self, names: Iterable[str]) -> list[Path]:
        """Return the files of these modules and of their local imports, with package data. Runs nothing."""
        pending, visited, files = list(names), set(), []
        while pending:
            if (name := pending.pop().partition(".")[0]) in visited or not self.contains_module(name):
                continue
            visited.add(name)
            path = self.directory / name
            members = list_files_under(path) if path.is_dir() and any(path.rglob("*.py")) else []
            members = [path / file.relative_to(path.resolve()) for file in members]  # it may be a symlink
            for file in filter(Path.is_file, [path.with_suffix(".py"), *members]):
                if file.suffix != ".pyc":
                    files.append(file)
                if file.suffix == ".py":
                    with suppress(OSError):  # importing it reports the error
                        pending += list_imports(file.read_bytes())
        return sorted(files)

    def _qualify_name(self, name: str) -> str:
        if self.name not in sys.modules:
            spec = ModuleSpec(self.name, None, is_package=True)
            spec.submodule_search_locations = [str(self.directory)]
            _packages[self.name], sys.modules[self.name] = self, module_from_spec(spec)
        if _LOCAL_FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _LOCAL_FINDER)
        return f"{self.name}.{name}"

    def _handle_import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top_level = name.partition(".")[0]
        # A block that wraps a library may have the library's name.
        is_own_name = (globals or {}).get("__name__") == LOCAL_MODULE_PREFIX + top_level
        if level or is_own_name or not self.contains_module(name):
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(self._qualify_name(name), fromlist=fromlist or ())
        return module if fromlist else sys.modules[f"{self.name}.{top_level}"]


def list_imports(source: str | bytes) -> list[str]:
    """Return the modules that `source` names in absolute imports and in "module:attribute" strings."""
    names = []
    with suppress(SyntaxError, ValueError, RecursionError):  # running it reports the error
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
            elif isinstance(node, ast.keyword) and node.arg == "entry_point":
                names.append(str(getattr(node.value, "value", "")).partition(":")[0])
    return names


def _is_installed(name: str) -> bool:
    with suppress(ValueError):  # a module without a spec
        return (spec := find_spec(name)) is not None and spec.origin is not None
    return True


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Bypass the bytecode cache, which misses an edit of equal size within one second."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _packages[self.name.partition(".")[0]].create_builtins()
        super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _packages:
            return None
        for directory in path or ():  # a cached listing may lack a file that was just saved
            sys.path_importer_cache.pop(directory, None)
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


_LOCAL_FINDER = _Finder()
