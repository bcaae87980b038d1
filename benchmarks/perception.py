"""The `digits` example beside scikit-learn's support-vector machine, on 5,000 training and 5,000 test digits.

Both sides read the same files and extract the same features, one image at a time, with the same code: 1,600
pooled edge cells. `SVC` has its default settings. Each side is a process of its own with one thread, and
counts with its start-up; the row "without start-up" leaves out all that either imports. Times are the minimum
of three runs, taken in turns.

`python -m benchmarks.perception [NAME...]` prints the accuracies of docs/perception.md: for 300 training
digits the mean of seeds 0 to 4, and for 5,000 that of seeds 0 to 2.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any

from benchmarks._report import Row

PIXEL_PATCHES = "threshold = 0.5, confidence = 0.9, graded = false, focus = 0.9, radius = 1, draws = 125"
STAGES = {
    "upright": 'type = "deskew"',
    "edges": 'type = "edges", directions = 16',
    "pooling": 'type = "pooling"',
}
# Each extends the one before: the stages before the buffer, the buffer's settings, and the kind of learning.
ABLATIONS = {
    "patches": (0, PIXEL_PATCHES, "induction"),
    "disjunctions": (0, f"{PIXEL_PATCHES}, pool = 2", "induction"),
    "contrast": (0, f"{PIXEL_PATCHES}, pool = 2", "contrast"),
    "deskew": (1, f"{PIXEL_PATCHES}, pool = 2", "contrast"),
    "edges": (3, "radius = 0", "contrast"),
    "surprise": (3, "radius = 0", "surprise"),
}
VARIANTS: dict[str, dict[str, Any]] = {
    "digits": {},
    "stages": {"train.stages": 2},
    "stages-keep-20": {"train.stages": 2, "rehearse.keep": 20},
    "stages-no-rehearsal": {"train.stages": 2, "rehearse.times": 0, "rehearse.review": 0},
}


def get_data_paths() -> dict[str, Path]:
    directory = Path(os.environ["COGWIRE_TEST_DATA"]).resolve() / "mnist"
    return {
        "train.path": directory / "mnist_5k.csv.gz",
        "test.path": directory / "test5k-images-idx3-ubyte.gz",
    }


def format_circuit(stages: int, buffer: str, learning: str) -> str:
    chain = [*list(STAGES)[:stages], "buffer"]
    links = [f"train -> {chain[0]}", f"test -> {chain[0]}", *(f"{a} -> {b}" for a, b in pairwise(chain))]
    links += ["train.label -> buffer.label", "train.done -> test.after", "buffer -> reasoner"]
    links += ["goal -> reasoner", "reasoner.operations -> keys", "keys -> guess", "guess -> score"]
    blocks = {name: STAGES[name] for name in chain[:-1]} | {
        "train": 'type = "mnist_in"',
        "test": 'type = "mnist_in"',
        "buffer": f'type = "spatial_buffer", {buffer}',
        "goal": 'type = "narsese_in", text = "(<$x --> [seen]> &/ <({SELF} * $x) --> ^press>)!"',
        "reasoner": f'type = "nars", learning = "{learning}"',
        "keys": 'type = "to_signals"',
        "guess": 'type = "transform", id = "id.removeprefix(\'press \')"',
        "score": 'type = "score"',
    }
    lines = [f"links = {json.dumps([*links, 'test.label -> score.labels'])}"]
    return "\n".join([*lines, *(f"blocks.{name} = {{{settings}}}" for name, settings in blocks.items())])


def measure_circuit_accuracy(
    source: str, count: int, seed: int, settings: dict[str, Any] | None = None
) -> float:
    from tests.support.circuits import run_circuit

    records = run_circuit(
        source, settings={**get_data_paths(), "train.count": count, **(settings or {})}, seed=seed
    )
    return next(float(record.value) for record in records if record.id == "accuracy")


def measure_svc_accuracy(uses_edges: bool, count: int, seed: int) -> float:
    """Train the support-vector machine on the digits that the circuit samples with `seed`, and test it."""
    import numpy as np
    from sklearn.svm import SVC

    from cogwire.formats.idx import read_idx
    from cogwire.formats.pixel_csv import read_pixel_table
    from cogwire.imaging import feature_maps

    def extract_features(pixels: Any) -> Any:
        image = pixels * np.float32(1 / 255)
        if uses_edges:
            edges = feature_maps.compute_edge_maps(feature_maps.deskew_image(image, 20), 16)
            image = feature_maps.normalize_contrast(feature_maps.pool_maps(edges, 10, 0.6), 0.5)
        return image.ravel()

    train, test = (
        read_pixel_table(get_data_paths()["train.path"], "auto"),
        read_idx(get_data_paths()["test.path"], None),
    )
    rows = train.sample_stratified(train.find_indices(()), count, Random(f"{seed}/train"))
    labels = [train.labels[row] for row in rows]
    classifier = SVC().fit(np.array([extract_features(image) for image in train.pixels[rows]]), labels)
    return float(classifier.score(np.array([extract_features(image) for image in test.pixels]), test.labels))


def measure_accuracy(name: str, count: int, seed: int) -> float:
    if name in ABLATIONS:
        return measure_circuit_accuracy(format_circuit(*ABLATIONS[name]), count, seed)
    if name in VARIANTS:
        return measure_circuit_accuracy("digits", count, seed, VARIANTS[name])
    return measure_svc_accuracy({"svc-pixels": False, "svc-edges": True}[name], count, seed)


def print_measurements(name: str) -> None:
    """Print the accuracy, the CPU time with and without start-up, and the peak memory of this process."""
    import resource

    if name == "digits":
        from tests.support.circuits import build_plan

        build_plan(name, settings=get_data_paths())
    else:
        import chardet  # noqa: F401
        import sklearn.svm  # noqa: F401

        import cogwire.formats.pixel_csv  # noqa: F401
    started = time.process_time()
    accuracy, ended = measure_accuracy(name, 5000, 0), time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([100 * accuracy, ended, ended - started, peak]))


def measure() -> Iterator[Row]:
    if "COGWIRE_TEST_DATA" not in os.environ:
        print("perception: set COGWIRE_TEST_DATA to the directory of public corpora", file=sys.stderr)
        return
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    runs: dict[str, list[list[float]]] = {"digits": [], "svc-edges": []}
    for name in [*runs] * 3:
        command = [sys.executable, "-c", f"from benchmarks.perception import *; print_measurements({name!r})"]
        runs[name].append(json.loads(subprocess.check_output(command, env=one_thread)))
    ours, svc = ([min(values) for values in zip(*rows, strict=True)] for rows in runs.values())
    peer = "SVC on the same features"
    yield Row("Digits: accuracy", "%", ours[0], peer, svc[0], True, "98.2")
    yield Row("Digits: the whole run", "s", ours[1], peer, svc[1], False, "2×")
    yield Row("Digits: without start-up", "s", ours[2], peer, svc[2], False)
    yield Row("Digits: peak memory", "MB", ours[3], peer, svc[3], False, "under 500")


if __name__ == "__main__":
    for method in sys.argv[1:] or [*ABLATIONS, *VARIANTS, "svc-pixels", "svc-edges"]:
        small, large = (
            mean(measure_accuracy(method, count, seed) for seed in range(seed_count))
            for count, seed_count in ((300, 5), (5000, 3))
        )
        print(f"{method:20} {small:7.2%} {large:7.2%}", flush=True)
