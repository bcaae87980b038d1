"""The installed block types. Each is imported when it is first used."""

import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import get_args

from cogwire.errors import InputError, format_unknown
from cogwire.io.text_files import read_text
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.block import Block, Category
from cogwire.runtime.interface.local_modules import LOCAL_MODULE_PREFIX, LocalPackage, list_imports

ENTRY_POINT_GROUP = "cogwire.blocks"


class Registry:
    """An entry point names a block class, a module with one, or a package with a module for each type."""

    def __init__(self, extra: Mapping[str, type[Block]] | None = None) -> None:
        self._loaded = dict(extra or {})
        self._loaders: dict[str, Callable[[], type[Block]]] = {}
        self._files: dict[Path, tuple[object, type[Block]]] = {}
        self._module_sources: dict[Path, dict[Path, str]] = {}  # by directory, since its last unload
        entries = entry_points(group=ENTRY_POINT_GROUP)
        # Built-in types come last, so that no plugin can override one.
        for entry in sorted(entries, key=lambda entry: entry.module.startswith("cogwire")):
            if entry.attr:
                self._loaders[entry.name] = entry.load
            else:
                for name, module in _find_type_modules(entry.name, entry.module).items():
                    self._loaders[name] = partial(_import_block, module)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self._loaders, *self._loaded}))

    def __contains__(self, name: str) -> bool:
        return name in self._loaders or name in self._loaded

    def __getitem__(self, name: str) -> type[Block]:
        if name not in self._loaded:
            if name not in self._loaders:
                raise InputError(f"{format_unknown('block type', name, self)} (or install its plugin)")
            with _wrap_load_errors(name):
                self._loaded[name] = _validate_type(self._loaders[name]())
        return self._loaded[name]

    def load_file(self, path: Path) -> type[Block]:
        """Return the block type that a Python file defines. This executes the file, so get consent first.

        The file is executed again when it, or a local module that it imports, has changed.
        """
        source, package = read_text(path), LocalPackage(path.parent)
        files = package.find_files(list_imports(source))
        imported = {file: read_text(file) for file in files if file.suffix == ".py"}
        if path not in self._files or self._files[path][0] != (source, imported):
            loaded = self._module_sources.get(path.parent)
            if loaded is None or any(loaded.get(file, text) != text for file, text in imported.items()):
                package.unload_modules()
                loaded = {}
            self._module_sources[path.parent] = loaded | imported
            module = ModuleType(LOCAL_MODULE_PREFIX + path.stem)
            vars(module).update(__file__=str(path), __builtins__=package.create_builtins())
            sys.modules[module.__name__] = module  # dataclasses look their module up
            with _wrap_load_errors(path.stem, path):
                exec(compile(source, path, "exec"), vars(module))
                self._files[path] = (source, imported), _validate_type(_find_block_class(module))
        return self._files[path][1]

    def load_all(self) -> tuple[dict[str, type[Block]], list[InputError]]:
        """Return the types that load, and the errors of the others."""
        types, errors = {}, []
        for name in self:
            try:
                types[name] = self[name]
            except InputError as error:
                errors.append(error)
        return types, errors


def find_block_file(directory: Path, name: str) -> Path | None:
    """Return the file in a circuit's `directory` that defines the block type `name`, if any."""
    path = directory / f"{name}.py"
    return path.resolve() if name.isidentifier() and len(name) < 200 and path.is_file() else None


@contextmanager
def _wrap_load_errors(name: str, file: Path | None = None) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # a broken plugin must not affect other types
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = lines[-1] if lines else getattr(error, "lineno", None) if file else None
        hint = "fix the file" if file else "reinstall or remove its package"
        message = f"block type {name!r} does not load ({type(error).__name__}: {error}); {hint}"
        raise InputError(message, file=file, line=line) from error


def _find_type_modules(name: str, module: str) -> dict[str, str]:
    """Return the module of each block type that the entry point `name` provides."""
    try:
        directories = (spec := find_spec(module)) and spec.submodule_search_locations
    except Exception:  # loading the module reports the error
        directories = None
    names = [info.name for info in pkgutil.iter_modules(directories or []) if not info.name.startswith("_")]
    return {type_name: f"{module}.{type_name}" for type_name in names} or {name: module}


def _import_block(module: str) -> type[Block]:
    return _find_block_class(import_module(module))


def _find_block_class(module: ModuleType) -> type[Block]:
    classes = [item for item in vars(module).values() if isinstance(item, type) and issubclass(item, Block)]
    if not (own := [item for item in classes if item.__module__ == module.__name__]):
        raise TypeError(f"{module.__file__} defines no subclass of Block")
    return own[-1]  # any others are its bases


def _validate_type(block_type: type[Block]) -> type[Block]:
    """Fail at load, where the error can name the type, and not when the palette is drawn."""
    if block_type.category not in get_args(Category):
        raise TypeError(format_unknown("category", block_type.category, get_args(Category)))
    block = block_type({}, Scope())
    block.views()
    block.controls()
    return block_type
