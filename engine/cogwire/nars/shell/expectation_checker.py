"""`cogwire nars --check`: evaluates the expectation lines of OpenNARS and ONA files."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from cogwire.errors import InputError, escape_controls
from cogwire.io.text_files import read_lines
from cogwire.nars.narsese import terms
from cogwire.nars.narsese.parser import NUMBER_PATTERN, NarseseError, parse_term
from cogwire.nars.narsese.sentence import Sentence, parse
from cogwire.nars.narsese.terms import Term, operation_parts
from cogwire.nars.reasoner import Reasoner
from cogwire.nars.reports import Execution, Report
from cogwire.nars.shell.interpreter import Shell

EXTRA_CYCLES = 1550  # that run after an OpenNARS file, before its expectations are evaluated
MAX_RESULT_LENGTH = 1000  # characters; a failure quotes its expectation, which can be very long
TRUTH_TOLERANCE = 0.01 + 1e-9  # OpenNARS prints two decimals
OPENNARS_REGEX = re.compile(r"\s*''outputMust(Not)?Contain\('(.*)'\)")
OPENNARS_TRUTH_REGEX = re.compile(r"%([\d.]+)(?:;([\d.]*))?%?$")
ONA_REGEX = re.compile(r"\s*//expected:(.*)")
ONA_FIELD_REGEX = re.compile(r" (?:occurrenceTime=|creationTime=|Stamp=|dt=|Truth:)")
ONA_TRUTH_REGEX = re.compile(rf" Truth: frequency=({NUMBER_PATTERN}),? confidence=({NUMBER_PATTERN})$")
ONA_EXECUTION_REGEX = re.compile(r"(\^\S+) executed with args\s*(.*)")


@dataclass
class CheckResult:
    expectation_count: int = 0
    failures: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "failed" if self.failures else "passed" if self.expectation_count else "skipped"

    def record_outcome(self, is_met: bool | None, line: int, expected: str) -> None:
        self.expectation_count += is_met is not None
        if is_met is False:
            self.failures.append(f"line {line}: expected {expected}")


def check_files(paths: Iterable[Path], seed: int, output: TextIO) -> bool:
    """Write a line for each .nal file in `paths`, then the totals, and return whether none failed."""
    files = [file for path in paths for file in (sorted(path.rglob("*.nal")) if path.is_dir() else [path])]
    if missing := next((file for file in files if not file.exists()), None):
        raise InputError("there is no such file; check the path", file=missing)
    if not files:
        raise InputError("there are no .nal files to check; name a file, or a directory that has some")
    totals = {"passed": 0, "failed": 0, "skipped": 0}
    for file in files:
        result = check_file(file, seed)
        totals[result.status] += 1
        line = ": ".join([f"{result.status[:4].upper()} {file}", *result.failures[:1]])
        print(escape_controls(line[:MAX_RESULT_LENGTH]), file=output, flush=True)
    print(", ".join(f"{count} {status}" for status, count in totals.items()), file=output)
    return not totals["failed"]


def check_file(file: Path, seed: int = 0) -> CheckResult:
    """Run `file` in a new reasoner, which never receives the expectations."""
    try:
        lines = list(enumerate(read_lines(file), 1))
    except InputError as error:
        return CheckResult(failures=[error.message])
    final = [(number, match) for number, line in lines if (match := OPENNARS_REGEX.match(line)) and match[2]]
    result, recorder = CheckResult(), OutputRecorder(records_tasks=bool(final))
    shell = Shell(Reasoner(seed=seed), on_report=recorder.record_report)
    for number, line in lines:
        try:
            if match := ONA_REGEX.match(line):
                expected = match[1].strip()
                result.record_outcome(recorder.check_expectation(expected), number, expected)
            elif not shell.is_finished:
                shell.execute_line(line)
        except InputError as error:
            result.failures.append(str(InputError(error.message, line=number, column=error.column)))
    if final:
        shell.execute_line(str(EXTRA_CYCLES))
    for number, match in final:
        is_met = recorder.has_output(match[2]) != bool(match[1])
        result.record_outcome(is_met, number, f"no {match[2]}" if match[1] else match[2])
    return result


class OutputRecorder:
    """The reasoner's output so far."""

    def __init__(self, records_tasks: bool) -> None:
        self.records_tasks = records_tasks
        self.tasks: list[Sentence] = []
        self.answers: list[Sentence] = []
        self.execution: Execution | None = None
        self.has_executed = False

    def record_report(self, report: Report) -> None:
        self.answers += [answer.sentence for answer in report.answers]
        if report.executed:
            self.execution, self.has_executed = report.executed[-1], True
        if self.records_tasks:
            for items in (report.inputs, report.derived, report.answers, report.executed):
                self.tasks += [item.sentence for item in items]

    def check_expectation(self, expected: str) -> bool | None:
        """Return whether ONA's expectation `expected` is met, or None if its kind is not supported."""
        if expected == "Answer: None.":
            is_met = not self.answers
        elif expected.startswith("no execution"):
            is_met = not self.has_executed
        elif expected.startswith("Answer: "):
            is_met = self._has_answer(expected.removeprefix("Answer: "))
        elif match := ONA_EXECUTION_REGEX.fullmatch(expected):
            parts = operation_parts(parse_term(f"<{match[2]} --> {match[1]}>" if match[2] else match[1]))
            is_met = self.execution is not None and (self.execution.name, self.execution.arguments) == parts
        else:
            return None
        self.answers, self.has_executed = [], False
        return is_met

    def _has_answer(self, expected: str) -> bool:
        sentence = parse(ONA_FIELD_REGEX.split(expected, maxsplit=1)[0])
        truths = [a.truth for a in self.answers if a.truth and _are_equivalent(a, sentence)]
        if " Truth:" not in expected:
            return bool(truths)
        if not (match := ONA_TRUTH_REGEX.search(expected)):
            raise InputError(f"expected 'Truth: frequency=1.0, confidence=0.9' to end {expected!r:.80}")
        polarity, min_confidence = _get_polarity(float(match[1])), float(match[2]) - TRUTH_TOLERANCE
        return any(_get_polarity(f) == polarity and c >= min_confidence for f, c in truths)

    def has_output(self, expected: str) -> bool:
        """Return whether any task matches OpenNARS's expectation `expected`, which may be a line fragment."""
        text, *numbers = OPENNARS_TRUTH_REGEX.split(expected.rstrip())
        with suppress(ValueError):
            sentence, values = parse(text), [float(number) for number in numbers if number]
            return any(
                _are_equivalent(task, sentence, ignore_tense=not values and not sentence.tense)
                and all(abs(a - b) <= TRUTH_TOLERANCE for a, b in zip(task.truth or (), values, strict=False))
                for task in self.tasks
            )
        with suppress(NarseseError):
            term = _to_comparable(parse_term(expected))
            return any(term in terms.iter_subterms(_to_comparable(task.term)) for task in self.tasks)
        fragment = "".join(expected.split())
        return any(fragment in _format_opennars_line(task) for task in self.tasks)


def _get_polarity(frequency: float) -> int:
    return (frequency > 0.5) - (frequency < 0.5)


def _are_equivalent(a: Sentence, b: Sentence, ignore_tense: bool = False) -> bool:
    is_same_kind = a.punctuation == b.punctuation and (ignore_tense or bool(a.tense) == bool(b.tense))
    return is_same_kind and _to_comparable(a.term) is _to_comparable(b.term)


def _to_comparable(term: Term) -> Term:
    def drop_intervals(part: Term) -> Term:
        args = [drop_intervals(arg) for arg in part.args if part.op != "&/" or arg.op != terms.INTERVAL]
        return terms.compound(part.op, args) if args else part

    return terms.normalize_term(drop_intervals(term) if "+" in term.text else term)


def _format_opennars_line(sentence: Sentence) -> str:
    """Return `sentence` as OpenNARS would print it, without spaces."""

    def format_term(term: Term) -> str:
        if (call := operation_parts(term)) and call[1]:
            return f"({call[0]},{','.join(map(format_term, call[1]))})"
        parts = list(map(format_term, term.args))
        if term.op in terms.COPULAS:
            return f"<{term.op.join(parts)}>"
        if term.op in terms.SETS:
            return f"{term.op}{','.join(parts)}{terms.SETS[term.op]}"
        return f"({term.op},{','.join(parts)})" if parts else term.text

    truth = "%{:.2f};{:.2f}%".format(*sentence.truth) if sentence.truth else ""
    return f"{format_term(sentence.term)}{sentence.punctuation}{sentence.tense}{truth}"
