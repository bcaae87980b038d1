"""Temporal order and intervals.

A belief stores its term without intervals, and the intervals beside it, so that one regularity at slightly
different speeds is one concept. A conclusion's order, intervals and time all come from aligning its
premises on one timeline.
"""

from collections.abc import Sequence
from itertools import pairwise

from cogwire.nars.narsese.sentence import FUTURE, PAST, PRESENT
from cogwire.nars.narsese.terms import CONDITIONALS, INTERVAL, Term, compound, create_interval, get_components

DURATION_CYCLES = 5  # the length of "now", and the interval where none is stated
ORDERED_OPS = frozenset({"&/", "=/>", "</>", "=\\>"})
TEMPORAL_OPS = ORDERED_OPS | {"=|>", "<|>"}
GROUP_OPS = frozenset({"&&", "&|", "&/", "||", "--"})

Intervals = tuple[int, ...]
"""Cycles from each step to the next; 0 where unstated, and empty if none is stated."""
Timeline = dict[Term, int]


def get_occurrence_time(tense: str, now: int) -> int | None:
    if tense == PRESENT:
        return now
    if tense in (PAST, FUTURE):
        return now - DURATION_CYCLES if tense == PAST else now + DURATION_CYCLES
    return int(tense[2:-1]) if tense else None


def get_tense(time: int | None, now: int) -> str:
    if time is None:
        return ""
    return PRESENT if abs(time - now) < DURATION_CYCLES else PAST if time < now else FUTURE


def _split_sides(term: Term) -> tuple[Term, ...]:
    """Return a sequence itself, or the two sides of an ordered statement, the earlier first."""
    return (term,) if term.op == "&/" else term.args[::-1] if term.op == "=\\>" else term.args


def _join_sides(op: str, sides: list[Term]) -> Term:
    return sides[0] if op == "&/" else compound(op, sides[::-1] if op == "=\\>" else sides)


def list_steps(term: Term) -> list[Term]:
    """Return the events of the ordered `term`, in temporal order."""
    return [step for side in _split_sides(term) for step in get_components(side, "&/")]


def strip_intervals(term: Term) -> tuple[Term, Intervals]:
    if term.op not in ORDERED_OPS or all(step.op != INTERVAL for step in list_steps(term)):
        return term, ()
    sides, intervals = [], [0]
    for side in _split_sides(term):
        events = []
        for step in get_components(side, "&/"):
            if step.op == INTERVAL:
                intervals[-1] += int(step.name)
            else:
                events.append(step)
                intervals.append(0)
        if not events:
            return term, ()
        sides.append(compound("&/", events))
    if intervals[0] or intervals[-1]:  # a leading or trailing interval is not between events, so it stays
        return term, ()
    return _join_sides(term.op, sides), tuple(intervals[1:-1])


def insert_intervals(term: Term, intervals: Intervals) -> Term:
    if not intervals:
        return term
    remaining, sides = iter(intervals), []
    for side in _split_sides(term):
        parts = []
        for step in get_components(side, "&/"):
            cycles = next(remaining, 0)
            parts += [step, create_interval(cycles)] if cycles else [step]
        sides.append(compound("&/", parts))
    return _join_sides(term.op, sides)


def _set_time(timeline: Timeline, term: Term, time: int) -> None:
    timeline[term] = time
    if term.op in GROUP_OPS:
        for part in term.args:
            _set_time(timeline, part, time)


def _build_timeline(term: Term, intervals: Intervals) -> Timeline:
    """Return the time of each part of `term`, with the last at 0."""
    timeline: Timeline = {}
    if term.op in ORDERED_OPS:
        events = list_steps(term)
        delays = [cycles or DURATION_CYCLES for cycles in (*intervals, *[0] * len(events))[: len(events) - 1]]
        for index, step in enumerate(events):
            _set_time(timeline, step, -sum(delays[index:]))
    elif term.op in CONDITIONALS:
        for side in term.args:
            parts = (side, *side.args) if side.op in GROUP_OPS else (side,)
            timeline |= _build_timeline(side, ()) if side.op == "&/" else dict.fromkeys(parts, 0)
    else:
        _set_time(timeline, term, 0)
    return timeline


def align_premises(premises: Sequence[tuple[Term, Intervals, int | None]]) -> tuple[Timeline, bool]:
    """Return one timeline for all `premises`, and whether an event anchors it to the clock."""
    merged: Timeline = {}
    is_anchored = False
    for term, intervals, time in sorted(premises, key=lambda p: p[2] is None or p[0].op in CONDITIONALS):
        timeline = _build_timeline(term, intervals)
        shared = next((part for part in timeline if part in merged), None)
        if time is not None and term.op not in CONDITIONALS:
            shift, is_anchored = time, True
        elif shared is not None:
            shift = merged[shared] - timeline[shared]
        elif time is not None:
            shift, is_anchored = time - min(timeline.values()), True
        else:
            shift = 0
        merged = {part: offset + shift for part, offset in timeline.items()} | merged
    return merged, is_anchored


def find_extent(term: Term, timeline: Timeline) -> tuple[int, int] | None:
    """Return the start and end time of `term`."""
    if term in timeline and term.op != "&/":
        return timeline[term], timeline[term]
    times = [time for part in term.args for time in find_extent(part, timeline) or ()]
    return (min(times), max(times)) if times else None


def select_copula(term: Term, timeline: Timeline) -> Term:
    """Return the implication or equivalence `term` with the temporal copula that `timeline` implies."""
    first, second = (find_extent(side, timeline) for side in term.args)
    if first is None or second is None:
        return term
    order = 0 if first[1] == second[1] else 1 if first[1] < second[0] else -1 if second[1] < first[0] else 0
    if term.op == "==>":
        return compound(("=|>", "=/>", "=\\>")[order], term.args)
    return compound("</>" if order else "<|>", term.args[:: order or 1])


def measure_intervals(term: Term, timeline: Timeline) -> Intervals:
    if term.op not in ORDERED_OPS:
        return ()
    extents = [find_extent(step, timeline) for step in list_steps(term)]
    return tuple(max(0, b[0] - a[1]) if a and b else 0 for a, b in pairwise(extents))
