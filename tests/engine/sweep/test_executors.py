import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing

import psutil
import pytest

from cogwire.errors import InputError
from cogwire.sweep import ProcessExecutor
from tests.support.sweep_projects import (
    GRID_OPTIONS,
    PROJECT_FILES,
    TIMEOUT_SECONDS,
    InlineExecutor,
    read_rows,
    run_sweep,
    start_sweep,
    wait_until,
    write_files,
)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class LocalCluster:
    """A Dask scheduler and its workers, as processes on the loopback interface."""

    def __init__(self, directory):
        self.directory, self.processes = directory, []
        port = find_free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start_process("scheduler", "--port", str(port))

    def _start_process(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        self.processes.append(subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def start_workers(self, worker_count):
        from distributed import Client

        arguments = "worker", self.address, "--nthreads", "1", "--no-nanny"
        workers = [self._start_process(*arguments) for _ in range(worker_count)]
        with Client(self.address, timeout=TIMEOUT_SECONDS) as client:
            client.wait_for_workers(worker_count, timeout=TIMEOUT_SECONDS)
        return workers

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    with closing(LocalCluster(tmp_path_factory.mktemp("cluster"))) as local_cluster:
        yield local_cluster


def test_killed_worker_process_does_not_change_rows(directory, expected_rows):
    with start_sweep(directory, "--jobs", "2") as process:
        children = psutil.Process(process.pid).children()
        next(child for child in children if "spawn_main" in str(child.cmdline())).kill()
    assert (process.returncode, read_rows(directory / "out.csv")) == (0, expected_rows)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_sigint_leaves_valid_file_and_no_processes_and_sweep_resumes(directory, expected_rows):
    with start_sweep(directory, "--jobs", "2") as process:
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    row_count = len(read_rows(directory / "out.csv"))
    assert (process.returncode, 0 < row_count < 12) == (130, True)
    assert (
        f"{row_count} of 12 runs" in run_sweep(directory, *GRID_OPTIONS, "--set", "slow.seconds=0.3").stderr
    )
    assert read_rows(directory / "out.csv") == expected_rows


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_default_process_count_follows_cpu_affinity():
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        assert (ProcessExecutor().process_count, ProcessExecutor(3).process_count) == (1, 3)
    finally:
        os.sched_setaffinity(0, cpus)


@pytest.mark.parametrize(("requested_count", "expected_count"), [(None, 61), (100, 61), (8, 8)])
def test_process_count_is_limited_on_windows(monkeypatch, requested_count, expected_count):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.delattr(os, "sched_getaffinity", raising=False)
        patch.setattr(os, "process_cpu_count", lambda: 128, raising=False)
        executor = ProcessExecutor(requested_count)
    assert executor.process_count == expected_count


def test_cluster_needs_no_shared_files_and_survives_killed_worker(directory, expected_rows, cluster):
    workers = cluster.start_workers(2)
    with start_sweep(directory, "--cluster", cluster.address) as process:
        (directory / "words.txt").unlink()
        workers[0].kill()
    assert (process.returncode, read_rows(directory / "out.csv")) == (0, expected_rows)
    assert len(list(directory.glob("out_files/*/events.csv"))) == 12


def test_cluster_receives_implicit_inputs_and_reloads_changed_modules(tmp_path, cluster):
    cluster.start_workers(1)
    changed_project = PROJECT_FILES["block_file_import"] | {"package/n.txt": "80"}
    for files, expected_answer in (
        (PROJECT_FILES["idx_labels"], 7),
        (PROJECT_FILES["block_file_import"], 7),
        (changed_project, 80),
    ):
        run_sweep(write_files(tmp_path, files), "--trust", "--cluster", cluster.address)
        assert float(read_rows(tmp_path / "out.csv")[0]["answer"]) == expected_answer
        (tmp_path / "out.csv").unlink()


def test_sweep_reports_loss_of_last_worker_and_continues_with_new_one(directory, expected_rows, cluster):
    (worker,) = cluster.start_workers(1)
    with start_sweep(directory, "--cluster", cluster.address, stderr=subprocess.PIPE, text=True) as process:
        worker.kill()
        assert any("the cluster has no workers left" in line for line in process.stderr)
        cluster.start_workers(1)
        process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, read_rows(directory / "out.csv")) == (0, expected_rows)


def test_loss_of_scheduler_ends_sweep_and_keeps_rows(directory, cluster):
    cluster.start_workers(1)
    with start_sweep(directory, "--cluster", cluster.address, stderr=subprocess.PIPE, text=True) as process:
        cluster.close()
        stderr = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert (process.returncode, "run the sweep again to resume it" in stderr) == (2, True), stderr
    assert read_rows(directory / "out.csv")


def test_cancelled_future_ends_sweep_with_message():
    class CancellingExecutor(InlineExecutor):
        def _submit_job(self, job):
            future = Future()
            future.cancel()
            future.set_running_or_notify_cancel()
            return future

    with pytest.raises(InputError, match="the connection to the cluster was lost"):
        list(CancellingExecutor().run_jobs([("key", None)]))


def test_unreachable_cluster_is_rejected(directory):
    result = run_sweep(
        directory, *GRID_OPTIONS, "--cluster", f"127.0.0.1:{find_free_port()}", expected_status=2
    )
    assert "does not answer" in result.stderr
