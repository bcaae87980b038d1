"""Runs a student's copy of an exercise in a process of its own, with limits on time and memory."""

import math
import multiprocessing
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from cogwire.circuit.exercises import Exercise
from cogwire.circuit.opening import LoadedCircuit
from cogwire.errors import InputError
from cogwire.runtime import BlockFailure, Player, Run

MAX_MEMORY_BYTES = 4 << 30  # per copy, so that a runaway circuit cannot exhaust the machine
START_TIMEOUT_SECONDS = 120  # for imports and the original's validation, which do not count against a copy


@dataclass(frozen=True)
class Grade:
    result: Literal["pass", "fail", "error", "timeout"]
    details: str = ""
    checks: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Grader:
    exercise: str  # a path, or the name of a bundled exercise
    timeout_seconds: float
    until: float = math.inf
    trust_exercise: bool = False
    trust_copies: bool = False

    def open_exercise(self) -> Exercise:
        return Exercise(LoadedCircuit.from_name(self.exercise, self.trust_exercise))

    def grade_copy(self, path: Path) -> Grade:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=self._grade_in_child, args=(path, sender))
        process.start()
        sender.close()
        try:
            if receiver.poll(START_TIMEOUT_SECONDS):
                receiver.recv()
                if receiver.poll(self.timeout_seconds):
                    grade: Grade = receiver.recv()
                    return grade
            return Grade("timeout", f"the run did not end within {self.timeout_seconds:g} s")
        except EOFError:
            return Grade("error", "the run's process ended without a result")
        finally:
            if sys.platform != "win32" and process.pid:
                with suppress(OSError):  # it has ended, or has no process group yet
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()
            receiver.close()

    def _grade_in_child(self, path: Path, sender: Connection) -> None:
        _isolate_process(self.timeout_seconds + START_TIMEOUT_SECONDS)
        exercise = self.open_exercise()
        sender.send(None)
        try:
            sender.send(self._run_copy(exercise, path))
        except (InputError, BlockFailure) as error:
            sender.send(Grade("error", str(error).replace("add --trust", "add --trust-copies")))
        except Exception as error:  # any error that a copy causes is reported in its row
            sender.send(Grade("error", f"{type(error).__name__}: {error}"))

    def _run_copy(self, exercise: Exercise, path: Path) -> Grade:
        plan, ignored_inputs = exercise.build_plan(path.absolute(), self.trust_copies)
        with Run(plan) as run:
            Player(run, until=self.until).play()
            run.finish()
            verdicts = run.get_verdicts()
        checks = {name: verdicts[name].met for name in exercise.checks}
        details = [f"{name}: {verdicts[name].text}" for name, is_met in checks.items() if not is_met]
        if ignored_inputs:
            details.append(f"ignored the copy's own inputs: {', '.join(ignored_inputs)}")
        return Grade("pass" if all(checks.values()) else "fail", "\n".join(details), checks)


def _isolate_process(lifetime_seconds: float) -> None:
    """Detach stdin and stdout, limit the memory, and limit the lifetime in case the parent is killed."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1:
        os.dup2(null, descriptor)
    if sys.platform != "win32":
        import resource

        os.setsid()
        signal.alarm(math.ceil(lifetime_seconds))
        with suppress(ValueError, OSError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
