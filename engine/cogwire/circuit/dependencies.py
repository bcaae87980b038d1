"""Finds the files that a run depends on, including those that no file parameter names. It runs no code."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cogwire.circuit.compiler import Build
from cogwire.io.text_files import list_files_under
from cogwire.runtime.interface.local_modules import LocalPackage, list_imports

_ID_MODULE_PATTERN = re.compile(r"^([\w.]+):")  # as in the environment id "module:id"


def find_input_paths(build: Build) -> list[Path]:
    """Return the data files and directories, block files and local Python modules of a valid circuit."""
    paths = [*build.plan.input_files, *build.plan.code_files, *find_imported_files(build)]
    for script in (path for path in find_command_paths(build) if path.suffix == ".py"):
        paths += [script, *_find_modules(script)]
    for name in build.plan.blocks:
        if block := build.get_outline(name).block:
            paths += block.list_implicit_inputs()
    return list(dict.fromkeys(paths))


def find_imported_files(build: Build) -> list[Path]:
    """Return the files of the modules that block files, `python` blocks and environment ids import."""
    files = [module for path in build.partial.code_files for module in _find_modules(path)]
    for code, directory in _iterate_resources(build, "python"):
        files += LocalPackage(directory).find_files([*list_imports(code), *_ID_MODULE_PATTERN.findall(code)])
    return list(dict.fromkeys(files))


def find_command_paths(build: Build) -> list[Path]:
    """Return the files in a circuit's directory that the command line of an external program names."""
    paths = []
    for command, directory in _iterate_resources(build, "program"):
        for path in (directory / argument for argument in shlex.split(command.replace("\\", "/"))):
            # Unlike `Path.is_file`, this accepts an argument that is too long to be a path.
            if os.path.isfile(path) and path.resolve().is_relative_to(directory.resolve()):  # noqa: PTH113
                paths.append(path.resolve())
    return paths


def list_files(path: Path) -> list[Path]:
    """Return `path` itself, or the files under it if it is a directory."""
    return list_files_under(path) if path.is_dir() else [path]


def _find_modules(script: Path) -> list[Path]:
    return LocalPackage(script.parent).find_files(list_imports(script.read_bytes()))


def _iterate_resources(build: Build, action: str) -> Iterator[tuple[str, Path]]:
    """Yield the resource of each permission with this `action`, and the directory of its block."""
    for name, planned in build.partial.blocks.items():
        for need in build.list_block_needs(name):
            if need.action == action:
                yield need.resource, planned.directory
