"""Baselines that replace the reasoner in an environment's circuit: ONA, a script, and tabular Q-learning."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from cogwire.nars import Sentence, parse
from cogwire.runtime import Block, Integer, MessageInput, MessageOutput, Text, Texts


def isolate_network(command: list[str]) -> list[str]:
    """ONA sends a datagram to a loopback port in each cycle. Where it can, it runs with no network."""
    can_unshare = (
        shutil.which("unshare")
        and not subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode
    )
    return ["unshare", "-n", *command] if can_unshare else command


class Agent(Block):
    in_ = MessageInput("Events and goals.")
    out = MessageOutput("Operations.", Sentence)
    operations = Texts((), "The operations to choose from.")

    def begin(self) -> None:
        self.sentences = {name: parse(f"^{name}. :|:") for name in self.operations}

    def list_events(self) -> list[str]:
        return [message.term.text for message in self.in_.messages if message.punctuation == "."]


class Script(Agent):
    """A fixed operation for each event; for other events, none."""

    policy = Texts((), "Pairs such as ball_left=left.")

    def run(self) -> None:
        policy = dict(pair.split("=") for pair in self.policy)
        self.out.send([self.sentences[policy[event]] for event in self.list_events() if event in policy])


class Ona(Agent):
    """`NAR shell`, given each step's sentences as ONA's own worlds give them. Reports the CPU time of ONA."""

    outcome = Text("", "The event that comes before the idle cycles.")
    idle_before = Integer(0, "Cycles between the outcome and the next observation.")
    idle_after = Integer(0, "Cycles after the goal.")

    def begin(self) -> None:
        super().begin()
        package = find_spec("ona")
        assert package and package.origin, 'install the peers with: pip install ".[bench]"'
        command = isolate_network([str(Path(package.origin).parent / "NAR" / "NARexe"), "shell"])
        self.shell = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        commands = [f"*setopname {number} ^{name}" for number, name in enumerate(self.operations, 1)]
        self._exchange_lines(["*volume=0", *commands, f"*babblingops={len(commands)}"])

    def _exchange_lines(self, lines: list[str]) -> list[str]:
        assert self.shell.stdin and self.shell.stdout
        self.shell.stdin.write("\n".join([*lines, "0\n"]))
        self.shell.stdin.flush()
        executed = []
        for line in self.shell.stdout:
            if line.startswith("done with 0 "):
                break
            if line.startswith("^"):
                executed.append(line.split()[0][1:])
        return executed

    def run(self) -> None:
        texts = [
            str(message) if message.truth.frequency < 1 else message.text for message in self.in_.messages
        ]
        outcomes = [text for text in texts if text == f"{self.outcome}. :|:"]
        before, after = ([str(cycles)] if cycles else [] for cycles in (self.idle_before, self.idle_after))
        executed = self._exchange_lines(
            [*outcomes, *before, *(text for text in texts if text not in outcomes), *after]
        )
        self.out.send([self.sentences[name] for name in executed if name in self.sentences])

    def finish(self) -> None:
        assert self.shell.stdin
        self.shell.stdin.write("quit\n")
        self.shell.stdin.close()
        usage = os.wait4(self.shell.pid, 0)[2]
        self.shell.returncode = 0
        self.report("cpu", usage.ru_utime + usage.ru_stime)

    def close(self) -> None:
        if self.shell.returncode is None:
            self.shell.kill()


class QLearner(Agent):
    """Textbook Q-learning on the events that the reasoner gets: `good` is worth 1, and `bad` -1."""

    LEARNING_RATE, DISCOUNT, EPSILON = 0.1, 0.95, 0.1

    def begin(self) -> None:
        super().begin()
        self.q_table: dict[str, list[float]] = {}
        self.last_step: tuple[list[float], int] | None = None

    def run(self) -> None:
        events, random = self.list_events(), self.random
        row = self.q_table.setdefault(events[-1], [0.0] * len(self.sentences))
        if self.last_step:
            before, action = self.last_step
            target = ("good" in events) - ("bad" in events) + self.DISCOUNT * max(row)
            before[action] += self.LEARNING_RATE * (target - before[action])
        is_exploring = random.random() < self.EPSILON
        action = random.choice(
            [index for index, value in enumerate(row) if is_exploring or value == max(row)]
        )
        self.last_step = row, action
        self.out.send([self.sentences[self.operations[action]]])
