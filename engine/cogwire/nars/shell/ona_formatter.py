"""Formats the shell's output. Its labels and their order are those that ONA's Python wrapper parses."""

import json
from collections.abc import Iterator

from cogwire.nars.logic.belief import LISTING_PRECISION, REVISION, Belief
from cogwire.nars.logic.stamp import get_input_number
from cogwire.nars.logic.temporal_order import insert_intervals
from cogwire.nars.narsese.terms import compound
from cogwire.nars.reasoner import Reasoner
from cogwire.nars.reports import Execution

MAX_PRINTED_STAMP_LENGTH = 20  # keeps a line short


def _format_sentence(belief: Belief) -> tuple[str, str]:
    """Return the sentence, and separately the `dt=` delay of a predictive implication."""
    intervals, delay = belief.intervals, ""
    if belief.term.op == "=/>" and intervals and belief.term.args[1].op != "&/":
        intervals, delay = (*intervals[:-1], 0), f"dt={intervals[-1]:.6f} "
    tense = "" if belief.time is None else " :|:"
    return f"{insert_intervals(belief.term, intervals)}{belief.punctuation}{tense}", delay


def _format_time(belief: Belief) -> str:
    return "" if belief.time is None else f" occurrenceTime={belief.time}"


def _format_evidence(belief: Belief, delay: str = "", comma: str = ",") -> str:
    stamp = ",".join(str(get_input_number(input_id)) for input_id in belief.stamp[:MAX_PRINTED_STAMP_LENGTH])
    truth = f"frequency={belief.frequency:.6f}{comma} confidence={belief.confidence:.6f}"
    return f"Stamp=[{stamp}] {delay}Truth: {truth}"


def format_task(belief: Belief) -> str:
    label = "Revised" if belief.rule == REVISION else "Derived" if belief.premises else "Input"
    text, delay = _format_sentence(belief)
    priority = belief.confidence if belief.premises else 1.0
    return f"{label}: {delay}{text}{_format_time(belief)} Priority={priority:.6f} {_format_evidence(belief)}"


def format_answer(belief: Belief) -> str:
    text, delay = _format_sentence(belief)
    evidence = _format_evidence(belief, delay)
    return f"Answer: {text}{_format_time(belief)} creationTime={belief.created} {evidence}"


def format_execution(execution: Execution) -> Iterator[str]:
    if (rule := execution.hypothesis) and (event := execution.precondition):
        text, delay = _format_sentence(rule)
        yield (
            f"decision expectation={execution.expectation:.6f} implication: {text} "
            f"{_format_evidence(rule, comma='')} {delay or 'dt=0.000000 '}"
            f"precondition: {_format_sentence(event)[0]} "
            f"{_format_evidence(event, comma='')}{_format_time(event) or ' occurrenceTime=-1'}"
        )
    arguments = execution.arguments
    text = compound("*", arguments).text if len(arguments) > 1 else "".join(map(str, arguments))
    yield f"{execution.name} executed with args {text}"


def format_statistics(reasoner: Reasoner) -> Iterator[str]:
    yield from ("//*stats", "Statistics", "----------", f"currentTime:\t\t\t{reasoner.time}")
    for name, count in vars(reasoner.counts()).items():
        yield f"{'total concepts' if name == 'concepts' else name.replace('_', ' ')}:\t\t\t{count}"
    yield "//*done"


def format_concepts(reasoner: Reasoner) -> Iterator[str]:
    """Yield each eternal belief as a line that can be input again, after a comment with its origin."""
    yield "//*concepts"
    rows = sorted(reasoner.list_origins(), key=lambda row: -reasoner.get_priority(row[0].term))
    for belief, origin in rows:
        fields = {
            "priority": round(reasoner.get_priority(belief.term), 6),
            **belief.sentence.fields(),
            "termlinks": list(map(str, belief.term.args)),
            "origin": origin.kind,
            **({"input": origin.input_truth} if origin.input_truth else {}),
        }
        text, delay = _format_sentence(belief)
        yield f"//{belief.term}: {json.dumps(fields)}"
        yield f"{delay}{text} {{{belief.frequency:.6f} {min(belief.confidence, 1 - LISTING_PRECISION):.6f}}}"
    yield "//*done"
