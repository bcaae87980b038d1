"""Event throughput and start-up time.

Ten blocks in a chain each compute `value * 1.01`; a hop is one block handling one event. Cogwire's time
includes the `data_gen` block that feeds the chain, and ryvencore is fed from a bare loop. ryvencore stops in
a feedback loop, so that row uses its result for the chain. The two sides alternate, and each reports its best
CPU time. Start-up is the best CPU time of a complete process.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks._report import Row, measure_cpu_seconds
from cogwire.circuit import build, loads
from cogwire.runtime import Run

BLOCK_COUNT = 10
EVENT_COUNT = 20_000
REPEAT_COUNT = 9
PROCESS_COUNT = 3  # per timing, since `os.times` has a resolution of 10 ms
ARRAY_LEVEL = np.random.default_rng(0).random(784)


def create_cogwire_job(source: str, loop: bool = False) -> Callable[[], None]:
    names = [f"b{index}" for index in range(BLOCK_COUNT)]
    links = [f"{a} -> {b}" for a, b in pairwise(["source", *names, *names[:loop]])]
    text = f'links = {links}\n[blocks.source]\ntype = "data_gen"\ninterval = 1\n{source}\n'
    text += "".join(f'[blocks.{name}]\ntype = "transform"\nvalue = "value * 1.01"\n' for name in names)
    plan = build(loads(text)).plan

    def run_chain() -> None:
        with Run(plan) as run:
            run.namespace["$frame"] = ARRAY_LEVEL
            run.advance(until=EVENT_COUNT - 1)

    return run_chain


def create_ryven_job(payload: Any) -> Callable[[], None]:
    import ryvencore as rc

    class Scale(rc.Node):
        init_inputs = (rc.NodeInputType(),)
        init_outputs = (rc.NodeOutputType(),)

        def update_event(self, inp=-1):
            if (data := self.input(0)) is not None:
                self.set_output_val(0, rc.Data(data.payload * 1.01))

    session = rc.Session()
    session.register_node_type(Scale)
    flow = session.create_flow("chain")
    nodes = [flow.create_node(Scale) for _ in range(BLOCK_COUNT + 1)]
    for a, b in pairwise(nodes):
        flow.connect_nodes(a.outputs[0], b.inputs[0], silent=True)

    def run_chain() -> None:
        for _ in range(EVENT_COUNT):
            nodes[0].set_output_val(0, rc.Data(payload))

    return run_chain


def compare_hop_rates(
    name: str, cogwire_job: Callable[[], None], ryven_job: Callable[[], None], target: str
) -> Row:
    times = [
        (measure_cpu_seconds(cogwire_job, 1), measure_cpu_seconds(ryven_job, 1)) for _ in range(REPEAT_COUNT)
    ]
    cogwire_rate, ryven_rate = (
        BLOCK_COUNT * EVENT_COUNT / min(side) / 1000 for side in zip(*times, strict=True)
    )
    return Row(name, "thousand hops/s", cogwire_rate, "ryvencore", ryven_rate, target=target)


def measure_process_seconds(*arguments: str) -> float:
    before = os.times()
    for _ in range(PROCESS_COUNT):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds / PROCESS_COUNT


def measure() -> Iterator[Row]:
    chain_job = create_cogwire_job('count = inf\nvalue = "1.0"')
    yield compare_hop_rates("One event at a time", chain_job, create_ryven_job(1.0), "3×")
    loop_job = create_cogwire_job('count = 1\nvalue = "1e-300"', loop=True)
    yield compare_hop_rates("Feedback loop", loop_job, create_ryven_job(1.0), "3×")
    array_job = create_cogwire_job('count = inf\nvalue = "frame"\n[variables]\nframe = 0')
    yield compare_hop_rates("784 values as one event", array_job, create_ryven_job(ARRAY_LEVEL), "2×")
    timings = [
        (
            measure_process_seconds("-m", "cogwire_app", "run", "animals"),
            measure_process_seconds("-c", "import numpy, networkx"),
        )
        for _ in range(5)
    ]
    cogwire_seconds, import_seconds = map(min, zip(*timings, strict=True))
    yield Row(
        "`cogwire run animals`",
        "s",
        cogwire_seconds,
        "importing numpy and networkx",
        import_seconds,
        False,
        "0.5×",
    )
