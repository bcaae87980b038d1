"""The Narsese shell: passes each line to a reasoner, and writes the results to a stream."""

import math
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

from cogwire.errors import InputError, escape_controls, format_unknown
from cogwire.nars.narsese.parser import parse_term
from cogwire.nars.narsese.sentence import PRESENT, Sentence
from cogwire.nars.narsese.terms import SELF, Term, operation
from cogwire.nars.reasoner import Reasoner
from cogwire.nars.reports import Report
from cogwire.nars.settings import DEFAULT_EXPLORATION, MAX_OPERATION_COUNT
from cogwire.nars.shell import ona_formatter
from cogwire.nars.shell.script_parser import Command, parse_origin, read_line

OUTPUT_INTERVAL_CYCLES = 1000  # while there is work; bounds the size of a report and the delay of output
MAX_QUERY_ANSWERS = 1000
MAX_VOLUME = 100
HELP_TEXT = """\
<cat --> animal>.         a judgement; ? asks, ! sets a goal, @ asks about goals; :|: makes it an event
100                       run that many cycles
*why SENTENCE             print the proof of an answer, or the unanswered sub-questions
*query THRESHOLD QUESTION print every answer whose expectation is above the threshold
*volume=0..100            set how many conclusions are printed
*concurrent               give the next event the time of the last
*setopname N ^NAME        name an operation for exploration; *setoparg N M TERM gives it an argument
*motorbabbling=RATE       set the exploration rate (or true, false); *babblingops=N uses N operations
*decisionthreshold=X  *anticipationconfidence=X
*stats  *concepts  *save FILE  *load FILE  *reset  quit"""
IGNORED_COMMANDS = frozenset(
    {"space", "setvalue", "setopstdin", "questionpriming", "threads", "speed", "similaritydistance"}
)


@dataclass(frozen=True)
class OperationSlots:
    """The operations to explore, as ONA's commands number them."""

    names: dict[int, str] = field(default_factory=dict)
    arguments: dict[tuple[int, int], Term] = field(default_factory=dict)
    max_slot: float = math.inf

    def list_operations(self) -> tuple[str, ...]:
        if (count := len(self.names) + len(self.arguments)) > MAX_OPERATION_COUNT:
            raise InputError(f"at most {MAX_OPERATION_COUNT:,} operations and arguments fit, got {count:,}")
        calls: dict[int, list[str]] = {slot: [] for slot in sorted(self.names) if slot <= self.max_slot}
        for (slot, _), argument in sorted(self.arguments.items()):
            if slot in calls:
                calls[slot].append(operation(self.names[slot], SELF, argument).text)
        return tuple(text for slot, texts in calls.items() for text in texts or [self.names[slot]])


class Shell:
    def __init__(
        self,
        reasoner: Reasoner,
        output: TextIO | None = None,
        error_output: TextIO | None = None,
        load_memory: Callable[[Reasoner, Path], None] = Reasoner.load,
        on_report: Callable[[Report], None] | None = None,
    ) -> None:
        """With `on_report`, which then receives every report, the shell checks a file and accesses none."""
        self.reasoner, self.output, self.error_output = reasoner, output, error_output
        self.error_count = 0
        self.is_finished = False
        self._on_report, self._is_checking = on_report or self._write_report, on_report is not None
        self._volume: float = MAX_VOLUME
        self._last_event_time = 0
        self._previous_line = ""
        self._is_concurrent = False
        self._slots = OperationSlots()
        self._script: Path | None = None
        self._commands: dict[str, Callable[[str], None]] = {
            "anticipationconfidence": lambda text: self._set_settings(
                anticipation_confidence=_parse_number(text)
            ),
            "babblingops": lambda text: self._update_slots(max_slot=_parse_number(text, 1_000_000)),
            "concepts": lambda _: self._write_lines(ona_formatter.format_concepts(reasoner)),
            "concurrent": lambda _: setattr(self, "_is_concurrent", True),
            "decisionthreshold": lambda text: self._set_settings(decision_threshold=_parse_number(text)),
            "help": lambda _: self._write_lines([HELP_TEXT]),
            "load": lambda text: load_memory(reasoner, self._resolve_path(text)),
            "motorbabbling": self._set_exploration,
            "query": self._query_answers,
            "quit": lambda _: setattr(self, "is_finished", True),
            "reset": lambda _: reasoner.reset(),
            "save": lambda text: reasoner.save(self._resolve_path(text)),
            "setoparg": self._set_operation_argument,
            "setopname": self._set_operation_name,
            "stats": lambda _: self._write_lines(ona_formatter.format_statistics(reasoner)),
            "volume": self.set_volume,
            "why": lambda text: self._write_lines(["//" + str(reasoner.explain(text)).replace("\n", "\n//")]),
        }
        reasoner.report_derived = True

    def run_lines(self, lines: Iterable[str], script: Path | None = None) -> None:
        """Execute `lines`, which come from the file `script` or from the user. Report errors and continue."""
        self._script = script
        for number, line in enumerate(lines, 1):
            try:
                self.execute_line(line)
            except InputError as error:
                self.error_count += 1
                located = InputError(error.message, file=script, line=number, column=error.column)
                self._write_diagnostic(f"error: {error if error.file else located}")
            if self.is_finished:
                break
        self._script = None

    def execute_line(self, line: str) -> None:
        item = read_line(line)
        if "\ufffd" in line and self._script is None and "\ufffd" in str(item):
            raise InputError("this line is not UTF-8; give the file's name instead of piping it")
        comment, self._previous_line = self._previous_line, line if line.strip() else self._previous_line
        if isinstance(item, Sentence) and (origin := parse_origin(comment, item)):
            self._on_report(self.reasoner.restore_belief(item, origin))
        elif isinstance(item, Sentence):
            self._send_sentence(item)
        elif isinstance(item, Command):
            self._run_command(item)
        elif item is not None:
            self._write_lines([f"performing {item} inference steps:"])
            self._run_cycles(item)
            self._write_lines([f"done with {item} additional inference steps."])
        elif line.lstrip().startswith("//"):
            self._write_lines([f"Comment: {escape_controls(line.strip()[2:].expandtabs())}"])

    def _send_sentence(self, sentence: Sentence) -> None:
        reasoner, cycles = self.reasoner, 1
        if sentence.truth and sentence.tense == PRESENT:
            if self._is_concurrent and self._last_event_time <= reasoner.time:
                sentence, cycles = replace(sentence, tense=f":!{self._last_event_time}:"), 0
            else:
                self._last_event_time = reasoner.time
            self._is_concurrent = False
        report = reasoner.receive([sentence], cycles)
        if sentence.truth is None:
            self._write_lines([f"Input: {sentence.text}"])
        self._on_report(report)
        if sentence.truth is None and all(answer.question != sentence for answer in report.answers):
            self._write_lines(["Answer: None."])

    def _run_cycles(self, cycles: int) -> None:
        while cycles and not self.is_finished:
            idle_cycles = self.reasoner.cycles_until_work
            stride = cycles if idle_cycles is None else min(cycles, idle_cycles + OUTPUT_INTERVAL_CYCLES)
            self._on_report(self.reasoner.step(stride))
            cycles -= stride

    def _write_lines(self, lines: Iterable[str]) -> None:
        if self.output and (text := "\n".join(lines)):
            self.output.write(text + "\n")

    def _write_diagnostic(self, message: str) -> None:
        if self.output and self.error_output:
            self.output.flush()  # keeps the two streams in order
            print(escape_controls(message), file=self.error_output, flush=True)

    def _write_report(self, report: Report) -> None:
        min_confidence = 1 - self._volume / MAX_VOLUME
        derived = [b for b in report.derived if b.premises and b.confidence >= min_confidence]
        lines = [ona_formatter.format_task(belief) for belief in report.inputs + derived]
        lines += (ona_formatter.format_answer(answer.belief) for answer in report.answers)
        lines += (line for execution in report.executed for line in ona_formatter.format_execution(execution))
        self._write_lines(lines)

    def _run_command(self, command: Command) -> None:
        if command.name in IGNORED_COMMANDS:
            self._write_diagnostic(f"note: *{command.name} is not supported, and has no effect")
        elif command.name in self._commands:
            self._commands[command.name](command.argument)
        else:
            raise InputError(format_unknown("command", f"*{command.name}", ("*" + n for n in self._commands)))

    def _resolve_path(self, name: str) -> Path:
        """A .nal file may be untrusted, so it may access only a saved memory in its own directory."""
        if not name or not name.isprintable():
            raise InputError(f"expected a file name, but found {name[:80]!r}")
        if self._is_checking:
            raise InputError("--check neither saves nor loads; run the file without it")
        if self._script is None:
            return Path(name)
        directory = self._script.resolve().parent
        path = Path(os.path.realpath(directory / name))
        if not path.is_relative_to(directory) or path.suffix != ".nars":
            rule = "a script may use only .nars files in its own directory"
            raise InputError(f"{rule}, got {name[:80]!r}; use --save or --load")
        return path

    def _set_settings(self, **changes: Any) -> None:
        self.reasoner.settings = replace(self.reasoner.settings, **changes)

    def set_volume(self, text: str) -> None:
        self._volume = _parse_number(text, MAX_VOLUME)
        self.reasoner.report_derived = self._volume > 0 or self._is_checking

    def _set_exploration(self, text: str) -> None:
        rate = {"true": DEFAULT_EXPLORATION, "false": 0.0}.get(text.lower())
        self._set_settings(exploration=_parse_number(text) if rate is None else rate)

    def _set_operation_name(self, text: str) -> None:
        (slot,), name = _split_indices(text, 1, "*setopname 1 ^left")
        self._update_slots(names=self._slots.names | {slot: parse_term("^" + name.removeprefix("^")).text})

    def _set_operation_argument(self, text: str) -> None:
        (slot, index), argument = _split_indices(text, 2, "*setoparg 1 1 key")
        if (term := parse_term(argument)).variables:
            raise InputError(f"expected an argument without variables, but found {term.text:.80}")
        self._update_slots(arguments=self._slots.arguments | {(slot, index): term})

    def _update_slots(self, **changes: Any) -> None:
        slots = replace(self._slots, **changes)
        self._set_settings(operations=slots.list_operations())
        self._slots = slots

    def _query_answers(self, text: str) -> None:
        number, question, *_ = *text.split(maxsplit=1), "", ""
        threshold = _parse_number(number)
        answers = (a for a in self.reasoner.answers(question, MAX_QUERY_ANSWERS) if a.expectation > threshold)
        self._write_lines([*map(ona_formatter.format_answer, answers)] or ["Answer: None."])


def _parse_number(text: str, maximum: float = 1) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= maximum:
            return float(text)
    raise InputError(f"expected a number from 0 to {maximum:,}, but found {text[:20]!r}")


def _split_indices(text: str, count: int, example: str) -> tuple[list[int], str]:
    """Return the first `count` words of `text` as integers, and the rest of it."""
    *numbers, rest = text.split(maxsplit=count) or [""]
    if len(numbers) < count or not all(number.isdecimal() and len(number) < 9 for number in numbers):
        raise InputError(f"expected arguments as in {example}, but found {text[:20]!r}")
    return [int(number) for number in numbers], rest
