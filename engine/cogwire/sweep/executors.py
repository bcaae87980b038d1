"""The executors of a sweep's jobs: a local process pool, and a Dask cluster."""

import os
import signal
import sys
import threading
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import active_children, get_context, parent_process
from time import monotonic
from typing import Any, TypeVar

from cogwire.errors import InputError
from cogwire.sweep.jobs import FileBundle, Job, RunResult, read_bundle, run_job

KeyT = TypeVar("KeyT")

MAX_ATTEMPT_COUNT = 3  # per job whose worker process dies, since another job may have been the cause
MAX_WINDOWS_PROCESS_COUNT = 61  # the limit of `ProcessPoolExecutor` on Windows
MAX_PENDING_CLUSTER_JOB_COUNT = 4096  # bounds the memory of the scheduler
CONNECT_TIMEOUT_SECONDS = 4  # a wrong address is reported this soon
WORKER_STARTUP_TIMEOUT_SECONDS = 20  # workers may be started together with the sweep
CANCELLATION_POLL_INTERVAL_SECONDS = 0.1  # the latency of `cancelled`
WORKER_POLL_INTERVAL_SECONDS = 1  # each poll is a request to the scheduler
_RESUME_HINT = "run the sweep again to resume it"


class Executor(ABC):
    cancelled = False  # another thread may set this to end `run_jobs`

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _get_max_pending_jobs(self) -> int: ...

    @abstractmethod
    def _submit_job(self, job: Job) -> Future[RunResult]: ...

    def _check_workers(self) -> None:  # noqa: B027
        """Called repeatedly while jobs are pending."""

    def run_jobs(self, jobs: Iterable[tuple[KeyT, Job]]) -> Iterator[tuple[KeyT, RunResult]]:
        """Yield results in order of completion. The jobs of a dead process are retried one at a time."""
        remaining_jobs = iter(jobs)
        retries: deque[tuple[KeyT, Job, int]] = deque()
        pending: dict[Future[RunResult], tuple[KeyT, Job, int]] = {}
        while not self.cancelled:
            self._check_workers()
            if retries and not pending:
                pending[self._submit_job(retries[0][1])] = retries[0]
            while (
                not retries
                and len(pending) < self._get_max_pending_jobs()
                and (keyed_job := next(remaining_jobs, None))
            ):
                pending[self._submit_job(keyed_job[1])] = (*keyed_job, 1)
            if not pending:
                return
            for future in wait(pending, CANCELLATION_POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                key, job, attempt_number = pending.pop(future)
                if attempt_number > 1:
                    retries.popleft()
                if future.cancelled():  # Dask cancels futures when it loses its scheduler
                    raise InputError(f"the connection to the cluster was lost; {_RESUME_HINT}")
                error = future.exception()
                if isinstance(error, BrokenProcessPool) and attempt_number < MAX_ATTEMPT_COUNT:
                    retries.append((key, job, attempt_number + 1))
                elif isinstance(error, BrokenProcessPool) or type(error).__name__ == "KilledWorker":
                    yield key, RunResult(error="the worker process died; it may have run out of memory")
                elif error:
                    yield key, RunResult(error=f"{type(error).__name__}: {error}")
                else:
                    yield key, future.result()


class ProcessExecutor(Executor):
    """By default, there is one process for each CPU that this process may use."""

    def __init__(self, process_count: int | None = None) -> None:
        self.process_count = process_count or _count_usable_cpus()
        if sys.platform == "win32":
            self.process_count = min(self.process_count, MAX_WINDOWS_PROCESS_COUNT)
        self._pool: ProcessPoolExecutor | None = None
        self._unrelated_processes = set(active_children())

    def _get_max_pending_jobs(self) -> int:
        return 2 * self.process_count  # so that no process waits for its next job

    def _submit_job(self, job: Job) -> Future[RunResult]:
        if self._pool:
            try:
                return self._pool.submit(run_job, job)
            except BrokenProcessPool:
                self.close()
        self._pool = ProcessPoolExecutor(self.process_count, get_context("spawn"), _initialize_worker)
        return self._pool.submit(run_job, job)

    def close(self) -> None:
        for process in set(active_children()) - self._unrelated_processes:
            process.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _count_usable_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return getattr(os, "process_cpu_count", os.cpu_count)() or 1  # new in Python 3.13


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C
    for library in ("OMP", "OPENBLAS", "MKL"):  # the processes already occupy every CPU
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class ClusterExecutor(Executor):
    """The Dask workers need Cogwire and any plugins. Input files are sent to them."""

    def __init__(self, address: str, on_warning: Callable[[str], None] = warnings.warn) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('a cluster needs Dask; in the checkout, run pip install ".[cluster]"') from None
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            hint = "check the address, such as tcp://127.0.0.1:8786, and that `dask scheduler` runs there"
            raise InputError(f"the cluster at {address} does not answer; {hint}") from error
        try:
            self._client.wait_for_workers(1, timeout=WORKER_STARTUP_TIMEOUT_SECONDS)
        except TimeoutError:
            self.close()
            raise InputError(f"the cluster has no workers; start some with `dask worker {address}`") from None
        self._address, self._on_warning = address, on_warning
        self._executor = self._client.get_executor(pure=False)
        self._bundle_futures: dict[tuple[str, ...], Any] = {}
        self._has_workers, self._next_poll_time = True, 0.0

    def _get_max_pending_jobs(self) -> int:
        return MAX_PENDING_CLUSTER_JOB_COUNT

    def _check_workers(self) -> None:
        if self._client.status != "running":
            raise InputError(f"the connection to the cluster at {self._address} was lost; {_RESUME_HINT}")
        if monotonic() >= self._next_poll_time:
            had_workers = self._has_workers
            self._has_workers = bool(self._client.scheduler_info().get("workers"))
            self._next_poll_time = monotonic() + WORKER_POLL_INTERVAL_SECONDS
            if had_workers and not self._has_workers:  # keep waiting: batch systems restart their workers
                hint = f"the sweep waits until one is started with `dask worker {self._address}`"
                self._on_warning(f"the cluster has no workers left; {hint}")

    def _submit_job(self, job: Job) -> Future[RunResult]:
        if job.input_paths not in self._bundle_futures:
            task = _InputFileBundle(read_bundle(job.input_paths))
            self._bundle_futures[job.input_paths] = self._client.submit(task, pure=False)
        future: Future[RunResult] = self._executor.submit(run_job, job, self._bundle_futures[job.input_paths])
        return future

    def close(self) -> None:
        self._client.close(timeout=CONNECT_TIMEOUT_SECONDS)


@dataclass(eq=False, repr=False)
class _InputFileBundle:
    """A task that returns files. Dask recomputes a task, unlike scattered data, when its worker dies."""

    files: FileBundle

    def __call__(self) -> FileBundle:
        return self.files
