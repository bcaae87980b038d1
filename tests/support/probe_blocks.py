"""Blocks that send scripted events or report what they receive, and helpers for circuits of them."""

import random
from dataclasses import dataclass

from cogwire.runtime import (
    Block,
    Flag,
    Input,
    MessageOutput,
    Parameter,
    Registry,
    SignalInput,
    SignalOutput,
    State,
)
from tests.support.circuits import build_plan, create_run, list_events, run_circuit


@dataclass(frozen=True)
class Word:
    text: str

    def fields(self):
        return {"length": len(self.text)}

    def to_plain(self):
        return self.text

    @classmethod
    def from_plain(cls, data):
        return cls(data)


class UncheckedParameter(Parameter):
    expects = "anything"

    def read_setting(self, setting, scope):
        return setting


class Script(Block):
    """Sends [time, id, level, duration] as a signal, and [time, text] as a message."""

    out = SignalOutput("")
    words = MessageOutput("", Word)
    steps = UncheckedParameter([], "")

    def begin(self):
        self._schedule_next(-1)

    def run(self):
        for time, id, *rest in self.steps:
            if time == self.now and rest:
                self.out.pulse({id: float(rest[0])}, rest[1] if rest[1:] else 0)
            elif time == self.now:
                self.words.send([Word(id)])
        self._schedule_next(self.now)

    def _schedule_next(self, after):
        if later_times := [step[0] for step in self.steps if step[0] > after]:
            self.wake_after(min(later_times) - self.now)


class LevelReporter(Block):
    """Reports its input's levels each time that it runs."""

    in_ = SignalInput("", levels=True)

    def run(self):
        self.report("rose" if self.in_.rose else "fell", dict(self.in_.levels))


class Echo(Block):
    """Sends each message twice."""

    in_ = Input("")
    out = MessageOutput("")

    def run(self):
        self.out.send(self.in_.messages * 2)


class ExternalQuery(Block):
    """Performs an external effect for each event, and logs its time in `query_times`."""

    effects = True
    in_ = SignalInput("")
    out = SignalOutput("")
    broken = Flag(False, "")
    run_count = State(0)
    query_times = []  # noqa: RUF012

    def run(self):
        self.run_count += 1
        if self.broken:
            raise ZeroDivisionError("broken on purpose")
        self.out.send({"reply": self.outside(self._send_query)})

    def _send_query(self):
        self.query_times.append(self.now)
        return float(len(self.query_times))


REGISTRY = Registry({"script": Script, "levels": LevelReporter, "echo": Echo, "outside": ExternalQuery})


def format_circuit(links, variables="", **blocks):
    """Return a circuit's TOML. Each of `blocks` is a type and its settings, separated by " ; "."""
    links = [link.strip() for link in links.split(",") if link]
    text = f"format = 1\nlinks = {links}\n[variables]\n{variables}\n"
    for name, spec in blocks.items():
        block_type, *settings = spec.split(" ; ")
        text += "\n".join([f"[blocks.{name}]", f'type = "{block_type}"', *settings, ""])
    return text


def format_script(*steps):
    return f"script ; steps = {[list(step) for step in steps]}"


def generate_random_circuit(seed):
    """Return the TOML of a random circuit with merges, loops, delays and durations."""
    rng = random.Random(seed)
    specs = [
        'transform ; value = "value * random()"',
        "transform ; id = \"choice(['x', 'y'])\" ; delay = 3",
        'transform ; variable = "v" ; value = "(value + v) / 3" ; delay = "value * 4"',
        'filter ; keep = "value > 0.2" ; release = true',
        'group ; operation = "winner"',
        'group ; operation = "window_mean" ; window = 9',
    ]
    blocks = {f"b{index}": rng.choice(specs) for index in range(6)}
    links = {f"{rng.choice(['a', *blocks])} -> {rng.choice([*blocks, 'p'])}": 0 for _ in range(12)}
    source = 'data_gen ; ids = ["x", "y"] ; interval = 7 ; duration = 4 ; probability = 0.7'
    return format_circuit(", ".join(links | {"a -> b0": 0, "b0 -> p": 0}), a=source, p="print", **blocks)


def build_probe_plan(text):
    return build_plan(text, registry=REGISTRY)


def create_probe_run(text, **options):
    return create_run(text, registry=REGISTRY, **options)


def collect_events(text, **options):
    """Run a circuit to its end, and return its records as (t, id, value), with releases."""
    return list_events(run_circuit(text, registry=REGISTRY, **options), zeros=True)
