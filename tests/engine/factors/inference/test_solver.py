"""Exact and approximate inference."""

import json
import tracemalloc

import numpy as np
import pytest
from pytest import approx

from cogwire.errors import InputError
from cogwire.factors import FactorGraph, Function, ImpossibleEvidence, Solver, Variable, read_network

NETWORK_NAMES = ["asia", "child", "alarm", "insurance", "hepar2", "win95pts", "hailfinder", "andes", "pigs"]


def create_random_graph(random, count, factors, zeros=0.15, tree=False):
    """Return a graph, and its joint table."""
    sizes = random.integers(1, 5, count).tolist()
    graph = FactorGraph(*(Variable.from_range(f"v{n}", 0, size - 1) for n, size in enumerate(sizes)))
    joint = np.ones(sizes)
    scopes = [random.permutation(count)[: random.integers(1, 5)].tolist() for _ in range(factors)]
    for scope in [[n, int(random.integers(n))] for n in range(1, count)] if tree else scopes:
        shape = [sizes[n] for n in scope]
        table = random.random(shape) * (random.random(shape) > zeros)
        graph.factor([f"v{n}" for n in scope], table)
        joint = np.einsum(joint, range(count), table, scope, range(count))
    return graph, joint


def sample_evidence(random, joint):
    evidence = {}
    for n in random.permutation(joint.ndim)[: random.integers(4)].tolist():
        size = joint.shape[n]
        state = int(random.integers(size))
        evidence[f"v{n}"] = weights = random.random(size) if random.random() < 0.5 else np.eye(size)[state]
        joint = np.einsum(joint, range(joint.ndim), weights, [n], range(joint.ndim))
    return evidence, joint


def list_other_axes(joint, n):
    return tuple(axis for axis in range(joint.ndim) if axis != n)


def create_binary_graph(count):
    return FactorGraph(*(Variable.symbolic(f"v{n}", "ab") for n in range(count)))


@pytest.mark.parametrize("seed", range(60))
def test_junction_tree_matches_enumeration(seed):
    random = np.random.default_rng(seed)
    count = 1 + seed % 12
    graph, prior = create_random_graph(random, count, random.integers(2 * count), zeros=0.1)
    if not prior.any():
        with pytest.raises(ImpossibleEvidence):
            Solver(graph)
        return
    sum_solver, max_solver = Solver(graph), Solver(graph, maximise=True)
    for _ in range(4):
        evidence, joint = sample_evidence(random, prior)
        if not joint.any():
            for solver in sum_solver, max_solver:
                with pytest.raises(ImpossibleEvidence):
                    solver.solve(evidence)
            continue
        beliefs, best = sum_solver.solve(evidence), max_solver.solve(evidence)
        assert beliefs.exact and best.exact
        assert beliefs.log_weight == approx(np.log(joint.sum()))
        assert joint[tuple(map(int, best.best().values()))] == approx(joint.max())
        for n in range(count):
            np.testing.assert_allclose(
                beliefs[f"v{n}"], joint.sum(list_other_axes(joint, n)) / joint.sum(), atol=1e-12
            )
            np.testing.assert_allclose(
                best[f"v{n}"], joint.max(list_other_axes(joint, n)) / joint.max(), atol=1e-12
            )


@pytest.mark.parametrize("seed", range(20))
def test_loopy_propagation_matches_enumeration_on_trees(seed):
    random = np.random.default_rng(seed)
    graph, prior = create_random_graph(random, 2 + seed % 6, 0, tree=True)
    evidence, joint = sample_evidence(random, prior)
    for maximise, reduce_axes in (False, np.sum), (True, np.max):
        solver = Solver(graph, maximise, budget=0)
        if not joint.any():
            with pytest.raises(ImpossibleEvidence):
                solver.solve(evidence)
            continue
        beliefs = solver.solve(evidence)
        assert beliefs.converged and not beliefs.exact and "approximate" in beliefs.method
        for n in range(joint.ndim):
            expected = reduce_axes(joint, list_other_axes(joint, n)) / reduce_axes(joint)
            np.testing.assert_allclose(beliefs[f"v{n}"], expected, atol=1e-6)


@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_solver_matches_reference_marginals(data, name):
    solver = Solver(read_network(data / "bayes" / f"{name}.bif"))
    cases = json.loads((data / "bayes" / "marginals.json").read_text())[name]
    assert len(cases) == 3
    for case in cases:
        beliefs = solver.solve(case["evidence"])
        assert beliefs.exact and beliefs.keys() == case["marginals"].keys()
        for variable, expected in case["marginals"].items():
            assert beliefs.of(variable) == approx(expected, abs=1e-6)


def test_solver_matches_known_asia_posterior(data):
    beliefs = Solver(read_network(data / "bayes" / "asia.bif")).solve(
        dict.fromkeys(["smoke", "xray", "dysp"], "yes")
    )
    assert beliefs.of("lung")["yes"] == approx(0.7237, abs=5e-5)


def test_loopy_propagation_approximates_alarm_marginals(data):
    solver = Solver(read_network(data / "bayes" / "alarm.bif"), budget=0)
    for case in json.loads((data / "bayes" / "marginals.json").read_text())["alarm"]:
        beliefs = solver.solve(case["evidence"])
        errors = [
            abs(beliefs.of(v)[s] - p) for v, states in case["marginals"].items() for s, p in states.items()
        ]
        assert beliefs.converged and 1e-6 < max(errors) < 0.35 and np.median(errors) < 0.01


def test_junction_tree_does_not_underflow_on_long_chain():
    graph = create_binary_graph(10_000)
    for n in range(9_999):
        graph.factor([f"v{n}", f"v{n + 1}"], [[0.7, 0.3], [0.3, 0.7]])
    beliefs = Solver(graph).solve({name: [0.09, 0.02] for name in graph.nodes})
    values, vectors = np.linalg.eig(np.diag([0.09, 0.02]) @ [[0.7, 0.3], [0.3, 0.7]])
    stationary = abs(vectors[:, values.argmax()])
    assert beliefs.exact and beliefs.log_weight < -20_000
    assert beliefs["v9999"] == approx(stationary / stationary.sum())


@pytest.mark.parametrize("budget", [10**7, 0])
def test_solver_cancels_extreme_opposing_evidence(budget):
    graph = create_binary_graph(801)
    for n in range(1, 801):
        graph.factor(["v0", f"v{n}"], [[0.999, 0.001], [0.001, 0.999]])
    beliefs = Solver(graph, budget=budget).solve({f"v{n}": "ab"[n > 400] for n in range(1, 801)})
    assert beliefs["v0"] == approx([0.5, 0.5], abs=1e-5)


def test_solver_uses_little_memory_over_budget():
    random, graph = np.random.default_rng(0), create_binary_graph(150)
    for _ in range(900):
        graph.factor([f"v{n}" for n in random.permutation(150)[:2]], random.uniform(0.8, 1, (2, 2)))
    tracemalloc.start()
    solver = Solver(graph)
    beliefs, truncated = solver.solve(), solver.solve(iterations=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert not beliefs.exact and beliefs.converged
    assert (truncated.iterations, truncated.converged) == (2, False) and "NOT converged" in truncated.method


def test_directed_edge_passes_messages_in_one_direction():
    graph = create_binary_graph(2)
    graph.factor(["v0", "v1"], [[0.9, 0.1], [0.2, 0.8]], conditions=["v0"], actions=["v1"])
    solver = Solver(graph)
    assert solver.solve({"v0": "a"})["v1"] == approx([0.9, 0.1])
    assert solver.solve({"v1": "a"})["v0"] == approx([0.5, 0.5])


def test_solver_combines_discrete_and_continuous_variables():
    graph = FactorGraph(Variable.symbolic("kind", ["dog", "table"]), Variable.continuous("weight", 0, 80, 16))
    dog, table = (Function.line("weight", [(0, 0), (w, 1), (2 * w, 0)]).normalised() for w in (20, 40))
    graph.factor(["kind", "weight"], Function.box(kind=(0, 1)) * dog + Function.box(kind=(1, 2)) * table)
    solver = Solver(graph)
    assert solver.solve().density("weight").expectation("weight") == approx(30)
    assert solver.solve({"weight": 10.0}).of("kind")["dog"] == approx(0.8)
    assert solver.solve({"weight": Function.box(weight=(0, 20))}).of("kind")["dog"] == approx(0.8)
    assert solver.solve({"kind": "dog"}).density("weight")(weight=15) == approx(dog(weight=15))


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"v7": "a"}, "unknown variable 'v7'"),
        ({"v0": "aa"}, "did you mean 'a'"),
        ({"v0": [1, float("nan")]}, "finite weights"),
        ({"v0": [1, 2, 3]}, "needs 2"),
        ({"v0": [0, 0]}, "evidence on v0 is impossible"),
    ],
)
def test_solver_rejects_invalid_evidence(evidence, message):
    with pytest.raises(InputError, match=message):
        Solver(create_binary_graph(2)).solve(evidence)


@pytest.mark.parametrize("budget", [100_000, 600_000, 1_000_000, 60_000_000])
def test_single_query_solver_matches_default_solver(data, budget):
    network = read_network(data / "bayes" / "pigs.bif")
    single, default = (
        Solver(network, budget=budget, once=once).solve(iterations=3) for once in (True, False)
    )
    assert single.exact == default.exact
    assert single.entries == approx(default.entries)
