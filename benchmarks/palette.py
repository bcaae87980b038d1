"""Every block type at its base size and at ten times that, subcircuits, and inputs of a million lines.

Blocks. Each type runs in its circuit from tests/cases, made twice as long (counts, repeats, steps and stored
entries) and ten times as wide (a generator's ids, or its array's cells): that is its base size. Only the CPU
time of the type's own `run` calls is counted, in the best of as many runs as fit in half a second. Then the
run is made ten times as long and, where a generator feeds it, ten times as wide. The cost of a call should
stay the same in a longer run, unless the block learns, and grow at most tenfold in a wider one. The time of
an external program is not counted.

Subcircuits. A chain of ten transforms runs flat, and with each transform three subcircuits deep.

Long inputs. Each reader plays 100,000 and 1,000,000 distinct lines in a new process. A stream reads ahead by
up to 8 MB, which the shorter input does not fill.
"""

import math
import multiprocessing
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmarks._report import Row, measure_cpu_seconds
from cogwire.circuit import build, load, loads
from cogwire.runtime import BlockFailure, Player, Registry, Run
from cogwire.runtime.interface.permissions import FullConsent

CASE_DIRECTORY = Path(__file__).parents[1] / "tests" / "cases"
BASE_LENGTH_FACTOR, BASE_WIDTH_FACTOR = 2, 10
CASE_DURATION_MS = 20_000  # some cases never end
LENGTH_PARAMETERS = ("count", "repeat", "steps")
STRUCTURAL_TYPES = ("subcircuit", "inlet", "outlet")  # flattened away before the run

LONG_INPUTS = {  # the head, a line and the tail of a file, and the block's settings
    "file_in": ("", "fur, id_{n}\n", "", 'path = "lines"'),
    "table_in": ("size,coat,kind\n", "{n}.5,id_{n},dog\n", "", 'path = "lines"'),
    "text_in": ("", "word{n}\n", "", 'path = "lines"'),
    "xml_in": ("<r>", '<a n="{n}"/>\n', "</r>", 'path = "lines"'),
    "log_in": ("t,id,value\n", "{n},id_{n},1\n", "", 'path = "lines"'),
    "stream_in": ("", "fur, id_{n}\n", "", 'source = "pipe", address = "lines"'),
}


def build_plan(circuit, registry=None):
    return build(circuit, registry, FullConsent()).plan


def scale_length(spec, block_type, times):
    parameters = block_type.parameters
    settings = {name: spec.settings.get(name, parameter.default) for name, parameter in parameters.items()}
    changed = {
        name: settings[name] * times for name in LENGTH_PARAMETERS if isinstance(settings.get(name), int)
    }
    if spec.type == "controls":
        changed["entries"] = [f"{100 * step}, level, {step % 2}" for step in range(4 * times)]
    elif spec.type == "stream_in":
        changed["address"] = f"{settings['address']} {200 * times}"
    elif settings.get("entries"):
        changed["entries"] = list(settings["entries"]) * times
    elif block_type.category == "inputs" and settings.get("text") and not changed:
        changed["text"] = "\n".join([settings["text"]] * times)
    return replace(spec, settings={**spec.settings, **changed})


def scale_width(spec, times):
    if spec.type != "data_gen":
        return spec
    if "noise" in (value := str(spec.settings.get("value"))):
        side = round(math.sqrt(times * 78.4))  # usually 28
        changed = {"value": re.sub(r"noise\(.*?\)", f"noise({side}, {side})", value)}
    else:
        ids = spec.settings.get("ids", ["x"])
        changed = {"ids": [f"{id}{copy or ''}" for copy in range(times) for id in ids]}
    return replace(spec, settings={**spec.settings, **changed})


def time_block_calls(circuit, registry, length, width):
    """Return, for each block type in `circuit`, its number of calls and the CPU seconds per call."""
    blocks = {
        name: scale_width(scale_length(spec, registry[spec.type], length), width)
        for name, spec in circuit.blocks.items()
    }
    plan = build_plan(replace(circuit, blocks=blocks), registry)

    def wrap_with_timer(run_block, times):
        def run_timed():
            start = time.process_time()
            run_block()
            times.append(time.process_time() - start)

        return run_timed

    best, deadline = {}, time.perf_counter() + 0.5
    while not best or time.perf_counter() < deadline:
        durations = {spec.type: [] for spec in blocks.values()}
        with Run(plan) as run:
            for name in blocks.keys() & run.nodes.keys():
                node = run.nodes[name]
                node.run_block = wrap_with_timer(node.run_block, durations[blocks[name].type])
            Player(run, until=CASE_DURATION_MS * length).play()
            run.finish()
        for type_name, times in durations.items():
            result = len(times), sum(times) / max(len(times), 1)
            best[type_name] = min(result, best.get(type_name, result))
    return best


def measure_case(type_names, circuit, registry):
    def time_scaled_case(length, width):
        with suppress(BlockFailure):  # a model may know only the case's own ids, and a script may not repeat
            return time_block_calls(circuit, registry, length, width)
        return None

    for length, width in ((BASE_LENGTH_FACTOR, BASE_WIDTH_FACTOR), (BASE_LENGTH_FACTOR, 1)):
        if base := time_scaled_case(length, width):
            break
    else:
        length, base = 1, time_block_calls(circuit, registry, 1, 1)
    long = time_scaled_case(10 * length, width)
    has_generator = any(spec.type == "data_gen" for spec in circuit.blocks.values())
    wide = has_generator and time_scaled_case(length, 10 * width)
    for type_name in type_names:
        call_count, cost = base[type_name]
        yield Row(
            f"{type_name}: base size, {call_count:,} calls", "µs per call", cost * 1e6, more_is_better=False
        )
        if not long:
            yield Row(f"{type_name}: its case cannot be made longer", "calls", 0)
        elif call_count:
            name = f"{type_name}: ten times as long, {long[type_name][0]:,} calls"
            yield Row(name, "× per call", long[type_name][1] / cost, target="about 1")
        if call_count and wide:
            yield Row(
                f"{type_name}: ten times as wide",
                "× per call",
                wide[type_name][1] / cost,
                target="up to about 10",
            )


def measure_blocks():
    registry = Registry()
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(shutil.copytree(CASE_DIRECTORY, Path(scratch) / "cases"))
        cases = {path.stem: load(path) for path in sorted(directory.glob("*.toml"))}
        case_by_type = {spec.type: name for name, case in cases.items() for spec in case.blocks.values()}
        case_by_type |= {name: name for name in cases if name in case_by_type}
        for type_name in registry:
            if type_name not in case_by_type and type_name not in STRUCTURAL_TYPES:
                yield Row(f"{type_name}: not timed, since it has no case", "calls", 0)
        for name, case in cases.items():
            if type_names := [
                type_name
                for type_name, case_name in case_by_type.items()
                if case_name == name and type_name not in STRUCTURAL_TYPES
            ]:
                yield from measure_case(type_names, case, registry)


def build_chain(depth, event_count):
    def format_block(nesting_depth):
        if not nesting_depth:
            return '{type = "transform", value = "value * 1.01"}'
        blocks = f'{{in.type = "inlet", it = {format_block(nesting_depth - 1)}, out.type = "outlet"}}'
        return f'{{type = "subcircuit", links = ["in -> it", "it -> out"], blocks = {blocks}}}'

    lines = [f"links = {[f'b{n} -> b{n + 1}' for n in range(10)]}"]
    lines.append(f'blocks.b0 = {{type = "data_gen", count = {event_count}}}')
    return build_plan(
        loads("\n".join(lines + [f"blocks.b{n + 1} = {format_block(depth)}" for n in range(10)]))
    )


def measure_subcircuits(event_count=20_000):
    def run_plan(plan):
        with Run(plan) as run:
            run.advance()

    plans = build_chain(3, event_count), build_chain(0, event_count)
    rounds = [[measure_cpu_seconds(lambda plan=plan: run_plan(plan), 1) for plan in plans] for _ in range(7)]
    nested, flat = (min(times) / event_count / 10 * 1e9 for times in zip(*rounds, strict=True))
    yield Row("A hop through three subcircuits", "ns", nested, "the flat circuit", flat, False, "1×")


def play_long_input(type_name, directory):
    """Return the CPU seconds and the peak memory of this process in MB."""
    import resource

    text = f"""links = ["it -> sink"]
        blocks = {{it = {{type = "{type_name}", {LONG_INPUTS[type_name][3]}}}, sink.type = "cloud"}}"""
    if type_name == "log_in":  # its levels are never released, so a display would have to keep them all
        text = text.replace("cloud", "filter")
    start = time.process_time()
    with Run(build_plan(loads(text, directory / "circuit.toml"))) as run:
        Player(run).play()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure_long_inputs():
    context = multiprocessing.get_context("forkserver")  # so that this process's peak is not inherited
    for type_name, (head, line, tail, _) in LONG_INPUTS.items():
        results = []
        for count in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1, context) as process:
                with (Path(directory) / "lines").open("w") as file:
                    file.writelines([head, *(line.format(n=n) for n in range(count)), tail])
                results.append(process.submit(play_long_input, type_name, Path(directory)).result())
        (short_time, short_peak), (seconds, peak) = results
        yield Row(f"{type_name}: a million lines", "peak MB", peak, "100,000 lines", short_peak, False, "1×")
        yield Row(
            f"{type_name}: a million lines",
            "µs a line",
            seconds,
            "100,000 lines",
            short_time * 10,
            False,
            "1×",
        )


def measure():
    yield from measure_blocks()
    yield from measure_subcircuits()
    yield from measure_long_inputs()
