"""The reasoner beside OpenNARS for Applications (ONA), and its scaling.

Both shells run as processes on the same text, through standard input, with `*volume=0` first. Time is the
process's CPU time with start-up, and memory its peak resident size. ONA runs without a network where
`unshare` allows it, since it sends a datagram to a loopback port in each cycle.

- Facts: 10,000 inheritance statements over 100 categories, then 100 questions about them. An answer is
  correct if it is the asked statement with a frequency above 0.5.
- Examples: each of ONA's example files in its own process, as it is. ONA 0.9.2 stops early at
  syntax that is newer than it, which counts in its favour.
- A million cycles: a reasoner with a capacity of 5,000 concepts gets a new fact in every tenth
  cycle and a question in every 40,000th, so it is full and never idle after the first fifth of the run. The
  last fifth is compared with the second. With a capacity of 200 questions, they accumulate
  throughout; with 5, they are at capacity too.
- Ten times the facts: 3,000 and 30,000 facts and 100 questions, through the shell less its start-up, and
  through the library with Python's default garbage collection.
- 120,000 facts: through the shell, which keeps all of them. ONA allocates its memory at the start, so
  its figure is that of an empty run.
- Deep questions: a chain of 20, or five rules with variables, shuffled among 10,000 other beliefs. The
  figure is the cycles until the answer has full deductive confidence.
"""

import gc
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks._report import Row, measure_cpu_seconds
from cogwire.nars import Reasoner, Settings

COGWIRE_COMMAND = [sys.executable, "-c", "from cogwire_app.cli.main import main; main()", "nars"]
ONA_NAME = "ONA 0.9.2"


@cache
def get_ona_command() -> list[str]:
    package = find_spec("ona")
    assert package and package.origin, "install the bench extra"
    shell = [str(Path(package.origin).parent / "NAR" / "NARexe"), "shell"]
    isolation_prefix = ["unshare", "-rn"]
    can_unshare = (
        shutil.which("unshare") and not subprocess.run([*isolation_prefix, "true"], check=False).returncode
    )
    return [*isolation_prefix, *shell] if can_unshare else shell


def run_process(command: list[str], text: str) -> tuple[str, float, float]:
    """Return the output, CPU seconds and peak megabytes of a process."""
    with tempfile.TemporaryFile("w+") as input_file, tempfile.TemporaryFile("w+", errors="replace") as output:
        input_file.write(text)
        input_file.seek(0)
        process = subprocess.Popen(command, stdin=input_file, stdout=output, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        output_text = output.read()
        assert command is not COGWIRE_COMMAND or not process.returncode, "our shell failed"
        return output_text, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def generate_facts(count: int, seed: int = 0) -> list[str]:
    rng = random.Random(seed)
    return [f"<thing{i} --> kind{rng.randrange(100)}>." for i in range(count)]


def measure_facts_and_questions() -> Iterator[Row]:
    facts = generate_facts(10_000)
    questions = random.Random(1).sample(facts, 100)
    text = "\n".join(["*volume=0", *facts, *(fact[:-1] + "?" for fact in questions), ""])
    results = []
    for command in (COGWIRE_COMMAND, get_ona_command()):
        output, seconds, megabytes = run_process(command, text)
        answers = re.findall(r"^Answer: (<.*?>\.) .*frequency=([\d.]+)", output, re.MULTILINE)
        results.append((len({s for s, f in answers if float(f) > 0.5} & set(questions)), seconds, megabytes))
    ours, theirs = results
    yield Row("10,000 facts, 100 questions: correct", "answers", ours[0], ONA_NAME, theirs[0], target="100")
    yield Row("10,000 facts, 100 questions: time", "s", ours[1], ONA_NAME, theirs[1], False, "10×")
    yield Row("10,000 facts, 100 questions: memory", "MB", ours[2], ONA_NAME, theirs[2], False, "10×")


def measure_full_memory() -> Iterator[Row]:
    ours = run_process(COGWIRE_COMMAND, "\n".join(["*volume=0", *generate_facts(120_000), ""]))[2]
    yield Row(
        "120,000 facts: memory",
        "MB",
        ours,
        ONA_NAME,
        run_process(get_ona_command(), "")[2],
        False,
        "10×",
    )


def measure_examples() -> Iterator[Row]:
    if directory := os.environ.get("COGWIRE_TEST_DATA"):
        texts = [file.read_text() for file in sorted(Path(directory, "nal", "ona").glob("*.nal"))]
        ours, theirs = (
            [run_process(command, text) for text in texts] for command in (COGWIRE_COMMAND, get_ona_command())
        )
        name = f"ONA's {len(texts)} examples"
        yield Row(
            f"{name}: time", "s", sum(r[1] for r in ours), ONA_NAME, sum(r[1] for r in theirs), False, "2×"
        )
        yield Row(
            f"{name}: memory",
            "MB",
            max(r[2] for r in ours),
            ONA_NAME,
            max(r[2] for r in theirs),
            False,
            "10×",
        )


def measure_million_cycles(question_capacity: int) -> Iterator[Row]:
    reasoner = Reasoner(Settings(capacity=5000, question_capacity=question_capacity))
    rng, segments, name = random.Random(2), [], f"A million cycles, question capacity {question_capacity}"
    for _ in range(5):
        start = time.process_time()
        for i in range(20_000):
            punctuation = "." if i % 4000 else "?"
            reasoner.receive(
                [f"<n{rng.randrange(20_000)} --> n{rng.randrange(2000)}>{punctuation}"], cycles=10
            )
        seconds = time.process_time() - start
        gc.collect()
        segments.append((seconds, sys.getallocatedblocks()))
    yield Row(f"{name}: a cycle", "µs", segments[-1][0] / 200_000 * 1e6)
    yield Row(f"{name}: time, last fifth ÷ second", "×", segments[-1][0] / segments[1][0], target="1")
    yield Row(f"{name}: live objects, last ÷ second", "×", segments[-1][1] / segments[1][1], target="1")


def measure_scaling() -> Iterator[Row]:
    def run_library(facts: list[str]) -> None:
        reasoner = Reasoner()
        for fact in facts:
            reasoner.tell(fact)
        for fact in facts[:: len(facts) // 100]:
            reasoner.tell(fact[:-1] + "?")

    def time_shell(facts: list[str]) -> float:
        questions = [fact[:-1] + "?" for fact in facts[:: max(1, len(facts) // 100)]]
        return min(
            run_process(COGWIRE_COMMAND, "\n".join(["*volume=0", *facts, *questions, ""]))[1]
            for _ in range(2)
        )

    small, large = generate_facts(3000), generate_facts(30_000)
    start = time_shell(generate_facts(1))
    ratio = (time_shell(large) - start) / (time_shell(small) - start)
    yield Row("Time for ten times the facts: shell", "×", ratio, target="at most 12")
    ratio = measure_cpu_seconds(lambda: run_library(large), 2) / measure_cpu_seconds(
        lambda: run_library(small), 2
    )
    yield Row("Time for ten times the facts: library", "×", ratio, target="at most 12")


def measure_deep_questions() -> Iterator[Row]:
    step = "<(<($1 * #2) --> r{}> && <(#2 * $3) --> next>) ==> <($1 * $3) --> r{}>>."
    rules = [step.format(i, i + 1) for i in range(5)] + [f"<(n{i} * n{i + 1}) --> next>." for i in range(5)]
    for name, facts, question in (
        ("Inheritance chain of 20", [f"<a{i} --> a{i + 1}>." for i in range(20)], "<a0 --> a20>?"),
        ("Implication chain of 20", [f"<a{i} ==> a{i + 1}>." for i in range(20)], "<a0 ==> a20>?"),
        ("Five rules with variables", [*rules, "<(s * n0) --> r0>."], "<(s * ?x) --> r5>?"),
    ):
        lines, reasoner = facts + generate_facts(10_000), Reasoner()
        random.Random(3).shuffle(lines)
        for line in lines:
            reasoner.tell(line)
        cycles, report = 1, reasoner.tell(question)
        while cycles < 5000 and all(a.belief.confidence < 0.9 ** len(facts) - 1e-6 for a in report.answers):
            cycles, report = cycles + 1, reasoner.step()
        yield Row(name, "cycles", cycles, target="at most 2,000")


def measure() -> Iterator[Row]:
    yield from measure_facts_and_questions()
    yield from measure_full_memory()
    yield from measure_examples()
    yield from measure_deep_questions()
    yield from measure_scaling()
    for question_capacity in (200, 5):
        yield from measure_million_cycles(question_capacity)
