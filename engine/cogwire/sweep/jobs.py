"""One run of a sweep. A job and its result hold no platform types, and need no shared file system."""

import io
import pickle
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePath, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, Self

from cogwire.api import Results
from cogwire.circuit.compiler import Build
from cogwire.circuit.dependencies import find_command_paths, find_input_paths, list_files
from cogwire.errors import InputError
from cogwire.runtime import BlockFailure, File, Player, Registry, Run
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.local_modules import LOCAL_MODULE_PREFIX
from cogwire.runtime.scheduler.execution_plan import Plan

FileBundle = Mapping[str, bytes]  # file contents by path, with forward slashes

_RESERVED_CHARACTER_PATTERN = re.compile(r'[<>:"|?*]')  # not allowed in a Windows file name


@dataclass(frozen=True)
class RunResult:
    scores: dict[str, float] = field(default_factory=dict)
    error: str = ""
    output_files: FileBundle = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """Paths are the client's absolute paths, as strings with forward slashes."""

    serialized_plan: bytes
    seed: int
    until: float
    input_paths: tuple[str, ...]
    output_paths: tuple[str, ...]
    directories: tuple[str, ...]  # of the circuit and its subcircuit files

    @classmethod
    def from_build(cls, build: Build, seed: int, until: float) -> Self:
        plan = _convert_file_settings(
            build.plan,
            lambda parameter, setting, directory: parameter.read_setting(setting, Scope(directory)) or "",
        )
        return cls(
            _serialize_plan(plan),
            seed,
            until,
            _format_paths([*find_input_paths(build), *find_command_paths(build)]),
            _format_paths(plan.output_files),
            _format_paths(block.directory for block in plan.blocks.values()),
        )


def read_bundle(paths: Iterable[str | Path]) -> FileBundle:
    """Read files, and the files under directories."""
    return {file.as_posix(): file.read_bytes() for path in paths for file in list_files(Path(path))}


def write_bundle(bundle: FileBundle, directory: Path) -> None:
    for name, content in bundle.items():
        path = _get_mirror_path(name, directory)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if content.startswith((b"#!", b"\x7fELF")):  # a bundle has no permission bits
            path.chmod(path.stat().st_mode | 0o100)


def run_job(job: Job, input_files: FileBundle | None = None) -> RunResult:
    """Run `job` with a temporary output directory. Without `input_files`, read inputs at their paths."""
    with TemporaryDirectory(prefix="cogwire-", ignore_cleanup_errors=True) as temporary_directory:
        root = Path(temporary_directory).resolve()
        input_directory, output_directory = root / "in", root / "out"
        local_paths = _map_output_paths(job.output_paths, output_directory)
        try:
            output_directory.mkdir()
            if input_files is not None:
                local_paths |= _install_inputs(job, input_files, input_directory)
            scores = _run_plan(_deserialize_plan(job.serialized_plan, local_paths), job)
            output_files = {file.name: file.read_bytes() for file in output_directory.iterdir()}
            return RunResult(scores, "", output_files)
        except (Exception, SystemExit) as error:  # an exception may hold paths, so only its text is returned
            is_expected = isinstance(error, BlockFailure | InputError)
            message = str(error) if is_expected else f"{type(error).__name__}: {error}"
            for client_path in sorted(local_paths, key=len, reverse=True):
                message = message.replace(str(local_paths[client_path]), client_path)
            return RunResult(error=message)


def _run_plan(plan: Plan, job: Job) -> dict[str, float]:
    results = Results()
    with Run(plan, job.seed) as run:
        Player(run, until=job.until).play()
        results.finish_run(run)
    scores = {name: float(score) for name, score in results.scores.items() if isinstance(score, int | float)}
    verdicts = results.verdicts.items()
    return scores | {name: float(verdict.met) for name, verdict in verdicts if not verdict.as_written}


def _format_paths(paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path.absolute().as_posix() for path in paths))


def _get_mirror_path(client_path: str, root: Path) -> Path:
    """Mirror the client's directory tree under `root`, so that sibling files remain siblings."""
    escaped_path = _RESERVED_CHARACTER_PATTERN.sub(lambda match: f"%{ord(match[0]):X}", client_path)
    return root.joinpath(*(part for part in re.split(r"[/\\]", escaped_path) if part != ".."))


def _map_output_paths(client_paths: tuple[str, ...], output_directory: Path) -> dict[str, Path]:
    """Give each output its own file name, with a numeric prefix where names collide."""
    names = [PurePosixPath(path).name for path in client_paths]
    local_paths = {}
    for index, (client_path, name) in enumerate(zip(client_paths, names, strict=True)):
        prefix = f"{names[: index + 1].count(name)}-" if names.count(name) > 1 else ""
        local_paths[client_path] = _get_mirror_path(prefix + name, output_directory)
    return local_paths


def _install_inputs(job: Job, input_files: FileBundle, root: Path) -> dict[str, Path]:
    """Write `input_files` under `root`, and return the local path of each client path."""
    write_bundle(input_files, root)
    local_paths = {path: _get_mirror_path(path, root) for path in job.input_paths}
    for directory in job.directories:
        # An external program may open any file in its working directory, so a shared one is preferred.
        if not _is_shared_directory(directory, input_files):
            local_paths[directory] = _get_mirror_path(directory, root)
            local_paths[directory].mkdir(parents=True, exist_ok=True)
    return local_paths


def _is_shared_directory(directory: str, input_files: FileBundle) -> bool:
    """Return whether `directory` exists on this machine, with the same inputs as on the client."""
    paths = (path for path in input_files if path.startswith(f"{directory}/"))
    matches = (Path(path).read_bytes() == input_files[path] for path in paths)
    try:
        return Path(directory).is_dir() and all(matches)
    except OSError:
        return False


def _convert_file_settings(plan: Plan, convert: Callable[[File, Any, Path], object]) -> Plan:
    blocks = {}
    for name, block in plan.blocks.items():
        file_settings = {
            key: convert(parameter, block.settings[key], block.directory)
            for key, parameter in block.block_type.parameters.items()
            if isinstance(parameter, File) and key in block.settings
        }
        blocks[name] = replace(block, settings={**block.settings, **file_settings})
    return replace(plan, blocks=blocks)


def _serialize_plan(plan: Plan) -> bytes:
    """Replace every path, and every block type from a local file, with a reference that a worker resolves."""
    block_files = {LOCAL_MODULE_PREFIX + path.stem: path for path in plan.code_files}

    class PlanPickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> tuple[str, str] | None:
            if isinstance(value, PurePath):
                return "path", Path(value).absolute().as_posix()
            if isinstance(value, type) and value.__module__ in block_files:
                return "block_type", block_files[value.__module__].as_posix()
            return None

    PlanPickler(buffer := io.BytesIO()).dump(plan)
    return buffer.getvalue()


def _deserialize_plan(serialized_plan: bytes, local_paths: Mapping[str, Path]) -> Plan:
    get_registry = cache(Registry)  # scanning the entry points would dominate a short run

    class PlanUnpickler(pickle.Unpickler):
        def persistent_load(self, reference: tuple[str, str]) -> object:
            kind, client_path = reference
            path = local_paths.get(client_path, Path(client_path))
            return path if kind == "path" else get_registry().load_file(path)

    plan = PlanUnpickler(io.BytesIO(serialized_plan)).load()
    return replace(_convert_file_settings(plan, lambda _, path, __: str(path)), output_files=())
