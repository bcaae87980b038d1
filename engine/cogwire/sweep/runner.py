"""Schedules the runs of a sweep, saves their results, and resumes from saved results."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from time import monotonic

from cogwire.circuit import file_access
from cogwire.circuit.compiler import Build
from cogwire.circuit.dependencies import find_input_paths
from cogwire.circuit.opening import LoadedCircuit
from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.io.file_lock import lock_output
from cogwire.io.text_files import read_lines
from cogwire.sweep.executors import Executor
from cogwire.sweep.fingerprint import compute_circuit_digest, compute_digest, compute_file_digests
from cogwire.sweep.jobs import Job, RunResult, write_bundle
from cogwire.sweep.parameter_grid import MAX_RUN_COUNT, Axis
from cogwire.sweep.result_table import ResultTable, RunKey, Setting

MIN_SAVE_INTERVAL_SECONDS = 0.25
SAVE_INTERVAL_FACTOR = 20  # times the duration of the last save, so that saving takes under 5 % of the time
MAX_CONTENT_CHECKED_VALUE_COUNT = 50  # a longer axis is a numeric range, which no data file can invalidate
MAX_DIRECTORY_NAME_LENGTH = 60  # characters, before the digest and the seed
DIRECTORY_DIGEST_LENGTH = 8  # hexadecimal digits; trades short names against collisions


class Sweep:
    """The constructor validates every value, locks `output_path` until `close`, and loads its rows."""

    def __init__(
        self,
        loaded: LoadedCircuit,
        axes: Sequence[Axis],
        seed_count: int = 1,
        until: float = math.inf,
        output_path: Path | None = None,
    ) -> None:
        self.axes, self.until, self.output_path = axes, until, output_path
        self.seeds = range(loaded.circuit.seed, loaded.circuit.seed + seed_count)
        self.table = ResultTable([axis.target for axis in axes])
        self.requested_keys: dict[RunKey, None] = {}
        self.on_progress: Callable[[], None] = lambda: None
        self.on_warning: Callable[[str], None] = warnings.warn
        base_path = output_path or Path("sweep")
        self.output_directory = base_path.with_name(f"{base_path.stem}_files")
        self._loaded = loaded
        self._next_save_time = 0.0
        self._has_unsaved_rows = False
        for index, target in enumerate(self.table.targets):
            if target in self.table.targets[:index]:
                raise InputError(f"--vary {target} is given twice; put all its values in one list")
        build, input_paths = self._validate_values()
        with ExitStack() as stack:
            if output_path:
                file_access.check_output(output_path, replace(build.plan, input_files=list(input_paths)))
                stack.enter_context(lock_output(output_path))
                self._resume_results(output_path, build, input_paths)
            self._exit_stack = stack.pop_all()

    def close(self) -> None:
        """Release `output_path`. Raise `InputError` if it lacks rows and still cannot be written."""
        with self._exit_stack:
            if self._has_unsaved_rows and (message := self._save_results()):
                raise InputError(message)

    def _validate_values(self) -> tuple[Build, set[Path]]:
        """Build each value with the first value of the other axes. Return the first build and all inputs."""
        axis_values = [(axis.target, axis.values or axis.bounds or ()) for axis in self.axes]
        baseline = self._loaded.override_settings({target: values[0] for target, values in axis_values})
        build = baseline.build()
        if build.plan.reads_stdin:
            message = "only one run could read standard input; let the circuit read a file instead"
            raise InputError(message, file=build.plan.path)
        input_paths = set(find_input_paths(build))
        for target, values in axis_values:
            check_contents = len(values) <= MAX_CONTENT_CHECKED_VALUE_COUNT
            for value in values[1:]:
                variant = baseline.override_settings({target: value})
                input_paths.update(find_input_paths(variant.build(check_contents=check_contents)))
        return build, input_paths

    def _resume_results(self, output_path: Path, build: Build, input_paths: set[Path]) -> None:
        fingerprint_path = output_path.with_name(f".{output_path.name}.sweep")
        digests = {"circuit": compute_circuit_digest(build, self.table.targets, self.until)}
        digests |= compute_file_digests(input_paths, self._loaded.circuit.directory.resolve())
        recovery_path = _get_recovery_path(output_path)
        if output_path.exists():
            self.table = ResultTable.read_csv(output_path, self.table.targets)
            if recovery_path.exists():
                self.table.rows |= ResultTable.read_csv(recovery_path, self.table.targets).rows
        if self.table.rows and fingerprint_path.exists():
            saved_digests = dict(line.partition(" ")[::2] for line in read_lines(fingerprint_path))
            if any(saved_digests.get(key, digest) != digest for key, digest in digests.items()):
                reason = "the circuit, its data or its settings have changed since these results"
                raise InputError(f"{reason}; delete the file, or give --out another name", file=output_path)
            digests |= saved_digests
        self.table.write_csv(output_path)
        recovery_path.unlink(missing_ok=True)
        with write_atomically(fingerprint_path) as file:
            file.write("".join(f"{key} {digest}\n" for key, digest in digests.items()).encode())

    def build_grid(self) -> list[Setting]:
        """Return the Cartesian product of the values of the axes."""
        for axis in self.axes:
            if axis.bounds:
                hint = f"give a step, as in {'..'.join(axis.bounds)}:0.1, or search it with --maximize"
                raise InputError(f"{axis.target} is a range; {hint}")
        run_count = math.prod(len(axis.values) for axis in self.axes) * len(self.seeds)
        if run_count > MAX_RUN_COUNT:
            reason = f"the sweep has {run_count:,} runs, and the limit is {MAX_RUN_COUNT:,}"
            raise InputError(f"{reason}; use fewer values or seeds")
        return list(product(*(axis.values for axis in self.axes)))

    def run_settings(self, settings: Iterable[Setting], executor: Executor) -> None:
        """Run each setting with each seed, except the runs that have already succeeded."""
        keys = dict.fromkeys(RunKey(setting, seed) for setting in settings for seed in self.seeds)
        rows = self.table.rows
        new_keys = (key for key in keys if key not in self.requested_keys)
        pending_keys = [key for key in new_keys if not (row := rows.get(key)) or row.error]
        self.requested_keys |= keys
        self.table.rows = dict.fromkeys(self.requested_keys) | rows | dict.fromkeys(pending_keys)
        self.on_progress()
        try:
            for key, result in executor.run_jobs(self._create_jobs(pending_keys)):
                self._record_result(key, result)
        finally:
            self._save_results()

    def _create_jobs(self, keys: Sequence[RunKey]) -> Iterator[tuple[RunKey, Job]]:
        setting, job = None, None
        for key in keys:
            try:
                if job is None or key.setting != setting:
                    variant = self._loaded.override_settings(self.table.get_assignments(key.setting))
                    job = Job.from_build(variant.build(check_contents=False), key.seed, self.until)
                    setting = key.setting
            except InputError as error:  # an invalid combination of valid values
                self._record_result(key, RunResult(error=str(error)))
            else:
                yield key, replace(job, seed=key.seed)

    def _record_result(self, key: RunKey, result: RunResult) -> None:
        if result.output_files:
            write_bundle(result.output_files, self.get_run_directory(key))
        self.table.rows[key] = replace(result, output_files={})
        if (start_time := monotonic()) >= self._next_save_time:
            self._save_results()
            self.on_progress()
            interval = max(MIN_SAVE_INTERVAL_SECONDS, SAVE_INTERVAL_FACTOR * (monotonic() - start_time))
            self._next_save_time = monotonic() + interval

    def get_run_directory(self, key: RunKey) -> Path:
        """Return the directory for the output files of one run, named after its values and its seed."""
        values_text = "_".join(key.setting)
        name = "".join(char if char.isalnum() or char in "._-" else "~" for char in values_text)
        name = name[:MAX_DIRECTORY_NAME_LENGTH]
        if name != values_text.lower() or values_text.count("_") >= max(len(key.setting), 1):  # may collide
            name += "-" + compute_digest(key.setting)[:DIRECTORY_DIGEST_LENGTH]
        return self.output_directory / f"{name}_seed{key.seed}".lstrip("_")

    def _save_results(self) -> str | None:
        """Write `output_path`. If that fails, write the recovery file and return the error message."""
        if not self.output_path:
            return None
        recovery_path = _get_recovery_path(self.output_path)
        try:
            self.table.write_csv(self.output_path)
        except InputError as error:
            self.table.write_csv(recovery_path)
            message = f"{error}. All rows are in {recovery_path}, from which the same command resumes"
            if not self._has_unsaved_rows:
                self._has_unsaved_rows = True
                self.on_warning(message)
            return message
        self._has_unsaved_rows = False
        recovery_path.unlink(missing_ok=True)
        return None


def _get_recovery_path(output_path: Path) -> Path:
    return output_path.with_name(f"{output_path.name}.recovery")
