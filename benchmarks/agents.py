"""The agent compared with ONA 0.9.2, the best script and Q-learning, in the same environments.

Its scores come from the tabular model-based reinforcement learner beside the reasoner, not from NAL
inference. Only the test chamber uses the planner.

Every figure is the mean of ten seeds that played no part in choosing the defaults, over 10,000 steps, with
the learning included. Ours come from `cogwire run EXAMPLE`, whose CPU time and memory are those of the whole
process: start-up, world and all. ONA is driven through its shell, with the idle cycles of its own worlds,
and only its own process is timed. A script gives each event a fixed operation; those here are the best such.
The target for a score is halfway from ONA's to the script's, and no less than ONA's.

Swapping: left and right are swapped at step 5,000, and the rate of steps 6,000 to 7,000 is compared with
that of the 2,000 steps before the swap. Cues: each trial shows one of 8 cues among distractors, one of 4
operations is correct, and the outcome comes after more distractors, and fails one time in five.

Cartpole reports its failures too, as ONA's own copy does; without them ONA does not learn it. ONA's score
moves with small changes of timing, so the targets take the better of its score here and the score that it has
in its own worlds (`NAR pong 10000` and so on).

ONA takes most of the time, about five minutes. It needs a POSIX system.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from random import Random
from statistics import fmean
from typing import Any

from benchmarks._agent_peers import Ona, QLearner, Script
from benchmarks._report import Row
from cogwire.circuit import build, examples, load, loads
from cogwire.nars import Reasoner, Settings
from cogwire.runtime import Player, Record, Registry, Run

SEEDS = range(7001, 7011)
REGISTRY = Registry({"ona": Ona, "script": Script, "q": QLearner})
ENVIRONMENTS: Mapping[str, tuple[dict[str, Any], list[str], dict[str, Any]]] = {
    "pong": ({"type": "pong"}, ["ball_left=left", "ball_right=right"], {"outcome": "good", "idle_before": 5}),
    "pong2": (
        {"type": "pong", "variant": "pong2"},
        ["ball_left=left", "ball_right=right", "ball_equal=stop"],
        {"outcome": "good", "idle_before": 5},
    ),
    "cartpole": (
        {"type": "cartpole", "report_failure": True},
        ["0=left", "1=left", "2=right", "3=left"],
        {"idle_after": 3},
    ),
    "alien": ({"type": "alien"}, ["l0=left", "r0=right", "c0=shoot"], {}),
}
ONA_NATIVE_SCORES = {"pong": 0.823, "pong2": 0.962, "cartpole": 0.943, "alien": 0.990}
EXTRA_METRICS = {"cartpole": {"upright": "fraction of steps"}, "alien": {"hits": "hits"}}
GYM_SETTINGS: Mapping[str, dict[str, Any]] = {
    "FrozenLake-v1": {},
    "CliffWalking-v1": {"end_reward": 2},
}


def create_run(world: dict[str, Any], agent: dict[str, Any], seed: int, records: list[Record]) -> Run:
    action_port = "agent.operations" if agent["type"] == "nars" else "agent"
    lines = ["format = 1", f'links = ["world -> agent", "{action_port} -> world", "world.score -> score"]']
    for name, block in {"world": world, "agent": agent, "score": {"type": "score"}}.items():
        lines += [f"blocks.{name}.{key} = {json.dumps(value)}" for key, value in block.items()]
    plan = build(loads("\n".join(lines)), REGISTRY).plan
    return Run(plan, seed, on_record=records.append)


def run_in_process(world: dict[str, Any], agent: dict[str, Any], seed: int) -> dict[str, float]:
    records: list[Record] = []
    with create_run(world, agent, seed, records) as run:
        Player(run).play()
        run.finish()
    return {record.id: record.value for record in records}


def run_example_process(example: str, world: dict[str, Any], seed: int) -> dict[str, float]:
    arguments = [sys.executable, "-m", "cogwire_app", "run", example, "--json", "--seed", str(seed)]
    arguments += [f"--set=world.{key}={value}" for key, value in world.items() if key != "type"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        metrics = {line["id"]: line["value"] for line in map(json.loads, process.stdout)}
        usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return metrics | {"cpu": usage.ru_utime + usage.ru_stime, "memory": megabytes}


def average_metrics(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: fmean(run[name] for run in runs) for name in runs[0]}


def compare_with_ona(name: str) -> Iterator[Row]:
    world, policy, pacing = ENVIRONMENTS[name]
    actions = {"operations": list(dict.fromkeys(pair.split("=")[1] for pair in policy))}
    ours = average_metrics([run_example_process(name, world, seed) for seed in SEEDS])
    ona = average_metrics(
        [run_in_process(world, {"type": "ona", **actions, **pacing}, seed) for seed in SEEDS]
    )
    script = average_metrics(
        [run_in_process(world, {"type": "script", **actions, "policy": policy}, seed) for seed in SEEDS]
    )
    for metric, unit in {"score": "fraction", **EXTRA_METRICS.get(name, {})}.items():
        best = max(ona[metric], ONA_NATIVE_SCORES[name]) if metric == "score" else ona[metric]
        target = f"≥ {max(best, (best + script[metric]) / 2):.4g} (script: {script[metric]:.4g})"
        yield Row(f"{name}: {metric}", unit, ours[metric], "ONA", ona[metric], target=target)
    yield Row(f"{name}: whole run", "CPU s", ours["cpu"], "ONA", ona["cpu"], False, "2×")
    yield Row(f"{name}: memory", "MB", ours["memory"], more_is_better=False, target="< 150")


def measure_swap_loss(seed: int) -> float:
    counts = []
    with create_run(
        {"type": "pong", "swap_at": 5000}, {"type": "nars", "operations": ["left", "right"]}, seed, []
    ) as run:
        world: Any = run["world"]
        for step in (3000, 5000, 6000, 7000):
            run.advance(step * world.tick)
            counts.append((world.successes, world.successes + world.failures))
    before, after = ((b[0] - a[0]) / (b[1] - a[1]) for a, b in (counts[:2], counts[2:]))
    return float(before - after)


def measure_chamber_steps(seed: int) -> list[float]:
    step_counts: list[float] = []
    with Run(build(load(examples.find_circuit("test_chamber"))).plan, seed) as run:
        run.tap("world", "score", lambda metrics: step_counts.append(dict(metrics)["steps_needed"]))
        run.advance()
    return step_counts


def run_cue_task(seed: int, trial_count: int = 1000) -> list[bool]:
    """Return whether each trial's operation was correct."""
    random, operations = Random(seed), ("^a", "^b", "^c", "^d")
    reasoner, correct_operations = (
        Reasoner(Settings(operations=operations), seed),
        random.choices(operations, k=8),
    )
    results = []
    for _ in range(trial_count):
        cue = random.randrange(8)
        events = [f"cue{cue}", *(f"noise{n}" for n in random.sample(range(12), 2))]
        for event in random.sample(events, 3):
            reasoner.tell(f"{event}. :|:")
        results.append(
            [item.name for item in reasoner.tell("good! :|:").executed] == [correct_operations[cue]]
        )
        for _ in range(random.randrange(3)):
            reasoner.step(random.randrange(5))
            reasoner.tell(f"noise{random.randrange(12)}. :|:")
        if results[-1] and random.random() < 0.8:
            reasoner.tell("good. :|:")
        reasoner.step(10)
    return results


def measure() -> Iterator[Row]:
    for name in ENVIRONMENTS:
        yield from compare_with_ona(name)
    loss = fmean(map(measure_swap_loss, SEEDS))
    yield Row("pong: rate lost after a swap", "fraction", loss, more_is_better=False, target="< 0.05")
    steps = [measure_chamber_steps(seed) for seed in SEEDS]
    yield Row("test chamber: first trial, from a new start", "steps", fmean(item[0] for item in steps))
    yield Row("test chamber: last trial, after rewiring", "steps", fmean(item[-1] for item in steps))
    runs = [run_cue_task(seed) for seed in SEEDS]
    yield Row("8 cues × 4 operations: correct in 1,000 trials", "fraction", fmean(map(fmean, runs)))
    yield Row(
        "8 cues × 4 operations: correct in the last 200", "fraction", fmean(fmean(r[-200:]) for r in runs)
    )
    for environment, rewards in GYM_SETTINGS.items():
        world, actions = {"type": "gym", "environment": environment, **rewards}, ["a0", "a1", "a2", "a3"]
        ours, peer = (
            average_metrics(
                [run_in_process(world, {"type": kind, "operations": actions}, seed) for seed in SEEDS]
            )
            for kind in ("nars", "q")
        )
        for metric, unit in (("successes", "good episodes"), ("success_rate", "fraction of the last 50")):
            yield Row(f"{environment}: {metric}", unit, ours[metric], "Q-learning", peer[metric])
