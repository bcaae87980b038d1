"""Sweeps, the Python interface and start-up, in wall-clock time, since their work spans processes.

The overhead is the time that each further run of an almost empty circuit adds to a sweep with one job. The
other figures are complete processes. The last row shows why `circuit/graph_algorithms.py` does not use
networkx: it starts a cyclic example with and without that import.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._report import Row

PIPELINE_CIRCUIT = """\
links = ["gen -> scale", "scale -> score"]
blocks.gen = {type = "data_gen", count = 1_200_000}
blocks.scale = {type = "transform", value = "value * 2"}
blocks.score = {type = "score"}
"""
CLI_SCRIPT = "from cogwire_app.cli.main import main; main()"
NETWORKX_IMPORT = "import gc; gc.disable(); import networkx; gc.enable()"  # its lowest cost


def measure_python_seconds(*arguments: object, repeat_count: int = 2) -> float:
    """Return the shortest wall-clock time of running Python with `arguments`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as directory:
        (circuit := Path(directory, "c.toml")).write_text(PIPELINE_CIRCUIT)
        sweep = "-m", "cogwire_app", "sweep", circuit
        serial, parallel = (measure_python_seconds(*sweep, "--seeds", 8, "--jobs", jobs) for jobs in (1, 2))
        yield Row("A sweep of 8 runs, two jobs", "s", parallel, "one job", serial, False, "1.8×")
        empty_sweep = *sweep, "--set", "gen.count=1", "--jobs", 1
        one, many = (measure_python_seconds(*empty_sweep, "--seeds", count) for count in (1, 1001))
        yield Row("Overhead of a run in a sweep", "ms", many - one, more_is_better=False, target="under 20")
        script = f"import cogwire; cogwire.load({str(circuit)!r}).run()"
        api_seconds = measure_python_seconds("-c", script, repeat_count=4)
        cli_seconds = measure_python_seconds("-m", "cogwire_app", "run", circuit, repeat_count=4)
        yield Row("A run from Python", "s", api_seconds, "`cogwire run`", cli_seconds, False, "1×")
    yield measure_cyclic_startup()


def measure_cyclic_startup() -> Row:
    without_ms, with_ms = (
        1000 * measure_python_seconds("-c", script, "run", "braitenberg", "--until", 0, repeat_count=10)
        for script in (CLI_SCRIPT, f"{NETWORKX_IMPORT}; {CLI_SCRIPT}")
    )
    return Row("Start of a cyclic example", "ms", without_ms, "with networkx imported", with_ms, False)
