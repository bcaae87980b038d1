"""Copies the data files and local block files of a circuit that is saved to another directory."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cogwire.circuit.compiler import Build
from cogwire.circuit.dependencies import find_imported_files
from cogwire.circuit.edits import make_unique_name
from cogwire.errors import InputError
from cogwire.runtime import File
from cogwire.runtime.expressions.compiler import Scope


def copy_data_files(build: Build, source: Path, circuit_file: Path) -> Path:
    """Copy the input files under `source` to the directory of `circuit_file`, and return their new root.

    No file is overwritten: if any name collides, all the files go into a new subdirectory.
    """
    files = [file.relative_to(source) for file in _iterate_input_files(build) if file.is_relative_to(source)]
    target = circuit_file.parent

    def has_collision(file: Path) -> bool:
        if (copy := target / file).exists():
            return not filecmp.cmp(source / file, copy, shallow=False)
        return copy == circuit_file or any((target / parent).is_file() for parent in file.parents)

    with _translate_os_errors(circuit_file):
        if any(map(has_collision, files)):
            target /= make_unique_name(f"{circuit_file.stem}_data", {path.name for path in target.iterdir()})
        for file in files:
            _copy_if_missing(source / file, target / file)
    return target


def copy_code_files(build: Build, source: Path, circuit_file: Path) -> list[Path]:
    """Copy the block files in `source`, and the modules that they import. Return the copied block files."""
    source, target = source.resolve(), circuit_file.parent.resolve()
    block_files = [file for file in build.partial.code_files if file.parent == source]
    with _translate_os_errors(circuit_file):
        modules = [file for file in find_imported_files(build) if file.is_relative_to(source)]
        for file in (*block_files, *modules):
            _copy_if_missing(file, copy := target / file.relative_to(source))
            if not filecmp.cmp(file, copy, shallow=False):
                message = f"{copy.parent} already has another {copy.name}; choose another directory"
                raise InputError(message, file=circuit_file)
    return [target / file.name for file in block_files]


def _copy_if_missing(file: Path, copy: Path) -> None:
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


@contextmanager
def _translate_os_errors(circuit_file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot copy its input files ({error.strerror}); choose another directory, or free space"
        raise InputError(message, file=circuit_file) from error


def _iterate_input_files(build: Build) -> Iterator[Path]:
    """Yield the files that the circuit reads, including those of disabled blocks."""
    yield from filter(None, [build.partial.state_file])
    for instance in build.instances.values():
        for name, spec in instance.circuit.blocks.items():
            for key, parameter in instance.outlines[name].parameters.items():
                if isinstance(parameter, File) and parameter.access != "write" and key in spec.settings:
                    with suppress(InputError):
                        if path := parameter.read_setting(spec.settings[key], Scope(instance.file.directory)):
                            yield from filter(Path.is_file, [path, *sorted(path.rglob("*"))])
