"""Circuits, block files and helpers for the tests of sweeps."""

import csv
import gzip
import struct
import subprocess
import sys
import time
from concurrent.futures import Future

from cogwire.circuit.opening import LoadedCircuit
from cogwire.sweep import Axis, Sweep
from cogwire.sweep.executors import Executor
from cogwire.sweep.jobs import run_job
from tests.support.circuits import run_cli

TIMEOUT_SECONDS = 90
SWEEP_CIRCUIT = """\
format = 1
links = ["words -> noisy", "noisy -> slow", "slow -> score", "slow -> log"]
blocks.words = {type = "file_in", path = "words.txt", duration = 1000}
blocks.noisy = {type = "transform", value = "value * random() if value else 0"}
blocks.slow = {type = "slow"}
blocks.score = {type = "score"}
blocks.log = {type = "log", path = "events.csv"}
"""
SLOW_BLOCK = """\
import os, time
from cogwire.runtime import *

class Slow(Block):
    in_ = SignalInput("")
    out = SignalOutput("")
    gain = Number(1, "")
    seconds = Number(0, "")

    def run(self):
        if self.now == 0:
            time.sleep(self.seconds)
            while os.path.exists(os.environ.get("PAUSE_FILE", "")):
                time.sleep(0.02)
            if self.gain == 13:
                os._exit(1)
            level = self.in_.frame["fur"] * 12 / self.gain
            self.out.send({"level": level, "objective": -((self.gain - 3) ** 2)})
"""
VARIABLE_CIRCUIT = """\
links = ["source -> score"]
variables = {gain = 1, offset = 0}
blocks.source = {type = "data_gen", ids = ["loss"], count = 1, value = "(gain - 3) ** 2 + offset + 1"}
blocks.score = {type = "score"}
"""
GRID_OPTIONS = "--trust", "--vary", "slow.gain=1,2,-3", "--seeds", "4"


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def run_sweep(directory, *arguments, out="out.csv", expected_status=0):
    result = run_cli("sweep", "c.toml", "--out", out, *arguments, cwd=directory)
    assert result.returncode == expected_status, result.stderr
    return result


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def start_sweep(directory, *arguments, **options):
    """Start a slow sweep, and return its process once it has saved a row."""
    command = [sys.executable, "-m", "cogwire_app", "sweep", "c.toml", "--out", "out.csv", *GRID_OPTIONS]
    command += [*arguments, "--set", "slow.seconds=0.3"]
    process = subprocess.Popen(command, cwd=directory, start_new_session=True, **options)
    wait_until(lambda: read_rows(directory / "out.csv") or process.poll() is not None)
    return process


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def open_sweep(directory, axis_text, out="out.csv", seed_count=1):
    loaded = LoadedCircuit.from_name(str(directory / "c.toml"), trust=True)
    return Sweep(loaded, [Axis.parse(axis_text)], seed_count, output_path=directory / out)


class InlineExecutor(Executor):
    """Runs each job in the test's process."""

    def close(self):
        pass

    def _get_max_pending_jobs(self):
        return 1

    def _submit_job(self, job):
        future = Future()
        future.set_result(run_job(job))
        return future


IDX_IMAGES = struct.pack(">4I", 0x803, 1, 2, 2) + bytes([0, 255, 255, 0])
IDX_LABELS = struct.pack(">2I", 0x801, 1) + bytes([7])
IDX_CIRCUIT = """\
links = ["source.label -> count", "count -> score"]
blocks.source = {type = "mnist_in", path = "data/t-images-idx3-ubyte"}
blocks.count = {type = "python", code = "def run(frame): return {'answer': 7.0} if frame.get('7') else None"}
blocks.score.type = "score"
"""
IMPORTING_BLOCK = """\
from cogwire.runtime import *
import constants

class Importer(Block):
    def finish(self):
        self.report("answer", constants.ANSWER)
"""
MODULE_FILES = {
    "constants.py": "from package.reader import ANSWER",
    "package/reader.py": "import pathlib\n"
    "ANSWER = int(pathlib.Path(__file__).with_name('n.txt').read_text())",
    "package/n.txt": "7",
}
PIPELINE_CIRCUIT = """\
links = ["source -> model", "model -> score"]
blocks.source = {type = "data_gen", count = 1, value = "1"}
blocks.score.type = "score"
"""
PROJECT_FILES = {
    "idx_labels": {
        "c.toml": IDX_CIRCUIT,
        "data/t-images-idx3-ubyte": IDX_IMAGES,
        "data/t-labels-idx1-ubyte": IDX_LABELS,
    },
    "gzipped_idx_labels": {
        "c.toml": IDX_CIRCUIT,
        "data/t-images-idx3-ubyte": IDX_IMAGES,
        "data/t-labels-idx1-ubyte.gz": gzip.compress(IDX_LABELS),
    },
    "block_file_import": {"c.toml": 'blocks.model.type = "importer"', "importer.py": IMPORTING_BLOCK}
    | MODULE_FILES,
    "python_block_import": {
        "c.toml": PIPELINE_CIRCUIT + 'blocks.model.type = "python"\n'
        "blocks.model.code = \"import constants\\ndef run(): return {'answer': constants.ANSWER}\""
    }
    | MODULE_FILES,
    "external_program": {
        "c.toml": PIPELINE_CIRCUIT + 'blocks.model = {type = "wrapper", command = "python program.py"}',
        "program.py": "import constants, json, sys\n"
        "for _ in sys.stdin: print(json.dumps({'answer': constants.ANSWER}))",
    }
    | MODULE_FILES,
}
