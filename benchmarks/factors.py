"""Factor graphs: exact inference against pyAgrum, the scaling of perception, and parsing.

Networks: the time to set a case's 3 to 5 observations and read every variable's marginal, averaged over the
three cases of each network. Both sides compile beforehand and use one thread. pyAgrum's figure is the best
of its exact methods that keep a junction tree, each with the faster of two ways to change the evidence; its
variable elimination starts afresh for each marginal. It gets the tables through its API, since it cannot read
every file. Both sides' marginals are checked against the reference before they are timed.

Cold runs: the CPU time of a whole process that imports, reads a BIF file, and prints all marginals as JSON:
`cogwire infer`, and a script for pyAgrum's lazy propagation. Both have one thread and cached bytecode, run
alternately, and must print the same marginals. The large network is generated: three states, and three
parents among the eight variables before. The baseline only imports NumPy and click, as `cogwire infer` must.

Scaling: CPU time per pixel and sweep, and per step. Equal figures at all sizes mean linear scaling.

Parsing: the CPU time that lark adds to a process, and the time per line of a large text in each notation.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks._report import Row, measure_cpu_seconds
from cogwire import factors
from cogwire.factors import Chain, Filter, Network, Solver, denoise, read_network

Query = Callable[[dict[str, str]], list[Any]]

PEER_SCRIPT = """
import json, sys, pyagrum
pyagrum.setNumberOfThreads(1)
network = pyagrum.loadBN(sys.argv[1])
engine = pyagrum.LazyPropagation(network)
engine.makeInference()
variables = map(network.variable, network.nodes())
print(json.dumps({v.name(): dict(zip(v.labels(), engine.posterior(v.name()).tolist())) for v in variables}))
"""
PARSER_START_SCRIPT = """
import time
from cogwire.factors import WorkingMemory
start = time.process_time()
WorkingMemory("p(a)")
print(1000 * (time.process_time() - start))
"""
LARGE_TEXT_REPEATS = 2000


def measure() -> Iterator[Row]:
    files = []
    if directory := os.environ.get("COGWIRE_TEST_DATA"):
        yield from _measure_queries(Path(directory) / "bayes")
        files = [Path(directory) / "bayes" / name for name in ("asia.bif", "pigs.bif")]
    with TemporaryDirectory() as temporary_directory:
        (large := Path(temporary_directory, "2,000 variables.bif")).write_text(_generate_bif(2000))
        yield from _measure_cold_runs([*files, large], temporary_directory)
    yield from _measure_scaling()
    yield from _measure_parsing()


def _measure_queries(directory: Path) -> Iterator[Row]:
    ours, theirs = [], []
    for name, cases in json.loads((directory / "marginals.json").read_text()).items():
        network = read_network(directory / f"{name}.bif")
        ours.append(_time_query_ms(partial(_query_solver, Solver(network)), network, cases))
        peers = [
            (_time_query_ms(query, network, cases), method) for method, query in _create_peer_queries(network)
        ]
        time, method = min(peers)
        theirs.append(time)
        yield Row(f"All marginals of {name}", "ms", ours[-1], f"pyAgrum {method}", time, False, "2×")
    means = geometric_mean(ours), geometric_mean(theirs)
    yield Row("All marginals, geometric mean", "ms", means[0], "pyAgrum", means[1], False, "10×")


def _query_solver(solver: Solver, evidence: dict[str, str]) -> list[Any]:
    beliefs = solver.solve(evidence)
    return [beliefs[name] for name in beliefs]


def _create_peer_queries(network: Network) -> Iterator[tuple[str, Query]]:
    import pyagrum

    peer = pyagrum.BayesNet()
    nodes = [
        peer.add(pyagrum.LabelizedVariable(name, "", list(network[name].states))) for name in network.nodes
    ]
    for (*parents, name), table in network.iter_tables():
        for parent in reversed(parents):
            peer.addArc(parent, name)
        peer.cpt(name).fillWith(table.ravel().tolist())

    def query_peer(engine: Any, erase: bool, evidence: dict[str, str]) -> list[Any]:
        if erase:
            engine.eraseAllEvidence()
            for name, state in evidence.items():
                engine.addEvidence(name, state)
        else:
            engine.setEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(node) for node in nodes]

    for method in ("ShaferShenoyInference", "LazyPropagation"):
        for erase in (False, True):
            engine = getattr(pyagrum, method)(peer)
            engine.setNumberOfThreads(1)
            yield method.removesuffix("Inference"), partial(query_peer, engine, erase)


def _time_query_ms(query: Query, network: Network, cases: list[Any]) -> float:
    for case in cases:
        for name, marginal in zip(network.nodes, query(case["evidence"]), strict=True):
            expected = [case["marginals"][name][state] for state in network[name].states]
            np.testing.assert_allclose(marginal.tolist(), expected, atol=1e-6)

    def run_cases(round_count: int) -> None:
        for case in cases * round_count:
            query(case["evidence"])

    round_count = max(1, round(0.03 / max(measure_cpu_seconds(partial(run_cases, 1), 1), 1e-5)))
    return 1000 * measure_cpu_seconds(partial(run_cases, round_count), 4) / (round_count * len(cases))


def _generate_bif(count: int) -> str:
    random, states = np.random.default_rng(0), ("a", "b", "c")
    lines = ["network generated {", "}"]
    lines += [f"variable v{n} {{\n type discrete [ 3 ] {{ a, b, c }};\n}}" for n in range(count)]
    for n in range(count):
        parents = ", ".join(f"v{parent}" for parent in random.permutation(range(max(n - 8, 0), n))[:3])
        lines.append(f"probability ( v{n}{parents and ' | '}{parents} ) {{")
        for case in product(states, repeat=min(n, 3)):
            probabilities = ", ".join(map(str, random.multinomial(1000, random.dirichlet([3] * 3)) / 1000))
            lines.append(f" ({', '.join(case)}) {probabilities};" if case else f" table {probabilities};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _measure_cold_runs(files: list[Path], cache_directory: str) -> Iterator[Row]:
    import resource

    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPYCACHEPREFIX": cache_directory}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def time_process(*arguments: str | Path) -> tuple[float, bytes]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        process = subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, check=True
        )
        return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before), process.stdout

    for file in files:
        commands = ("-m", "cogwire_app", "infer", file, "--json"), ("-c", PEER_SCRIPT, file)
        samples = [[time_process(*command) for command in commands] for _ in range(7)]
        (ours, printed), (theirs, expected) = map(min, zip(*samples, strict=True))
        marginals = json.loads(printed)
        for name, states in json.loads(expected).items():
            np.testing.assert_allclose(
                [marginals[name][state] for state in states], [*states.values()], atol=1e-5
            )
        yield Row(f"Cold run, {file.stem}", "ms", ours, "pyAgrum", theirs, False, "2×")
    baseline, _ = min(time_process("-c", "import click, numpy") for _ in range(7))
    yield Row("Cold run, baseline", "ms", baseline, more_is_better=False)


def _measure_scaling() -> Iterator[Row]:
    random = np.random.default_rng(0)
    sweeps = 8
    for side in (64, 128, 256, 512):
        image = (random.random((side, side)) < 0.3).astype(float)
        assert denoise(image, sweeps=sweeps).beliefs.iterations == sweeps
        time = measure_cpu_seconds(partial(denoise, image, sweeps=sweeps), 3)
        yield Row(
            f"Image field, {side}×{side}",
            "ns per pixel and sweep",
            1e9 * time / sweeps / side**2,
            more_is_better=False,
            target="constant",
        )
    chain = Chain(
        ["rain", "dry"], [0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], ["yes", "no"], [[0.9, 0.1], [0.2, 0.8]]
    )

    def smooth_and_decode(observations: list[str]) -> None:
        chain.smooth(observations)
        chain.decode(observations)

    def filter_online(observations: list[str]) -> None:
        belief = Filter(chain)
        for observation in observations:
            belief.step(observation)

    for label, workload in (("filtering", filter_online), ("smoothing and decoding", smooth_and_decode)):
        for steps in (1000, 10_000, 100_000):
            observations = random.choice(["yes", "no"], steps).tolist()
            time = measure_cpu_seconds(partial(workload, observations), 1 if steps > 10_000 else 3)
            yield Row(
                f"HMM {label}, {steps:,} steps",
                "µs per step",
                1e6 * time / steps,
                more_is_better=False,
                target="constant",
            )


def _measure_parsing() -> Iterator[Row]:
    command = [sys.executable, "-c", PARSER_START_SCRIPT]
    time = min(float(subprocess.check_output(command)) for _ in range(5))
    yield Row("Importing lark and building the rule grammar", "ms", time, more_is_better=False)
    notations: list[tuple[str, Callable[[str], object], str, str]] = [
        ("network", factors.parse_network, "r: a 1, b 0", "v{n} | r: a, b\n a: 0.9, 0.1\n b: 0.1, 0.9"),
        ("HMM", factors.parse_chain, "", "s{n} -> s0 0.5, s1 0.5\ns{n} shows a 0.9, b 0.1"),
        ("constraints", factors.parse_constraints, "x: 1..4", "v{n}: 1..4\nv{n} != x"),
        ("concepts", factors.SemanticMemory, "", "c{n} = fur, legs four: 0.9, alive: 0.9"),
        ("rules", factors.WorkingMemory, "", "next(a{n}, b)"),
        (
            "scene commands",
            lambda text: factors.imagine(factors.Scene(), text),
            "add a 0..1 0..1",
            "move a 1 0",
        ),
    ]
    for name, load_text, header, template in notations:
        text = "\n".join([header, *(template.format(n=n) for n in range(LARGE_TEXT_REPEATS))])
        time = measure_cpu_seconds(partial(load_text, text), 3) / text.count("\n")
        yield Row(f"Loading {name}", "µs per line", 1e6 * time, more_is_better=False)
