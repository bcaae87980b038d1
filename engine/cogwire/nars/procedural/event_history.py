"""The events and operations of the current episode."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cogwire.nars.logic.unification import Bindings, apply_bindings, unify_terms
from cogwire.nars.narsese.terms import FREE, Term, is_operation, negate_term

# These three bound the time that matching takes.
MAX_HISTORY_LENGTH = 32
MAX_INFERRED_EVENTS = 256
MAX_MATCHES = 16
MIN_EPISODE_GAP_CYCLES = 20
EPISODE_GAP_FACTOR = 4  # times the median input interval, so that an environment's speed does not matter
INPUT_INTERVAL_WINDOW = 8  # the latest intervals, of which the median is taken


@dataclass(slots=True)
class ObservedEvent:
    """An event or an operation. One that is believed false is stored as its negation."""

    term: Term
    frequency: float
    confidence: float
    time: int
    operation_count: int  # up to and including this one


Chain = Sequence[ObservedEvent]
Match = tuple[Bindings, Chain]


def to_affirmative(term: Term, frequency: float) -> tuple[Term, float]:
    return (term, frequency) if frequency >= 0.5 else (negate_term(term), 1 - frequency)


def split_conjunction(step: Term) -> tuple[Term, ...]:
    """Return the simultaneous events of one step of a sequence."""
    return step.args if step.op in ("&|", "&&") else (step,)


class EventHistory:
    def __init__(self) -> None:
        self.events: deque[ObservedEvent] = deque(maxlen=MAX_HISTORY_LENGTH)
        self.inferred: dict[Term, ObservedEvent] = {}
        self.input_intervals: deque[int] = deque(maxlen=INPUT_INTERVAL_WINDOW)
        self.time: int | None = None
        self.operation_count = 0
        self.count_at_last_event = 0  # of operations; the events with this count still hold
        self._cache: dict[Term, list[tuple[Bindings, ObservedEvent]]] = {}

    @property
    def episode_gap(self) -> int:
        """The cycles without input that end an episode."""
        intervals = sorted(self.input_intervals) or [0]
        return max(MIN_EPISODE_GAP_CYCLES, EPISODE_GAP_FACTOR * intervals[(len(intervals) - 1) // 2])

    def advance_time(self, now: int) -> bool:
        """Record that input arrived at `now`, and return whether it starts a new episode."""
        intervals = self.input_intervals
        interval, self.time = 0 if self.time is None else now - self.time, now
        if not interval:
            return False
        is_regular = bool(intervals) and interval == intervals[-1] == intervals[0]
        intervals.append(interval)
        if is_regular or interval <= MIN_EPISODE_GAP_CYCLES or interval <= self.episode_gap:
            return False
        self.events.clear()
        self.inferred, self._cache = {}, {}
        return True

    def add_event(self, term: Term, frequency: float, confidence: float, time: int) -> ObservedEvent:
        self.events.append(event := ObservedEvent(term, frequency, confidence, time, self.operation_count))
        self.count_at_last_event, self._cache = self.operation_count, {}
        return event

    def add_inferred(self, term: Term, frequency: float, confidence: float, time: int) -> None:
        """Add a conclusion, which stays current as long as the input that it follows from."""
        inputs = (old for old in reversed(self.events) if old.time <= time and not is_operation(old.term))
        count = next((event.operation_count for event in inputs), self.count_at_last_event)
        self.inferred.pop(term, None)
        self.inferred[term], self._cache = ObservedEvent(term, frequency, confidence, time, count), {}
        if len(self.inferred) > MAX_INFERRED_EVENTS:
            del self.inferred[next(iter(self.inferred))]

    def add_operation(self, term: Term, time: int) -> None:
        self.operation_count, self._cache = self.operation_count + 1, {}
        self.events.append(ObservedEvent(term, 1.0, 0.9, time, self.operation_count))

    def is_current(self, event: ObservedEvent) -> bool:
        """Return whether `event` still holds, or is the latest operation with no event after it."""
        if is_operation(event.term):
            return event.operation_count == self.operation_count > self.count_at_last_event
        return event.operation_count >= self.count_at_last_event

    def list_current_events(self) -> list[ObservedEvent]:
        events, count = (*self.inferred.values(), *self.events), self.count_at_last_event
        return [event for event in events if event.operation_count >= count and not is_operation(event.term)]

    def find_occurrences(self, pattern: Term, bindings: Bindings) -> list[tuple[Bindings, ObservedEvent]]:
        """Return the events that match `pattern` and have not been negated since, the latest first."""
        pattern = apply_bindings(pattern, bindings)
        if pattern not in self._cache:
            self._cache[pattern] = list(self._scan_events(pattern))
        return [(bindings | added, event) for added, event in self._cache[pattern]]

    def _scan_events(self, pattern: Term) -> Iterator[tuple[Bindings, ObservedEvent]]:
        negated: list[Term] = []
        for event in (*reversed(self.events), *reversed(self.inferred.values())):
            term = event.term
            if term.op == "--":
                negated.append(term.args[0])
            elif pattern.op == "--" and term is pattern.args[0]:
                return
            elif term in negated:
                continue
            if term is pattern:
                yield {}, event
            elif pattern.variables and (pattern.args or not is_operation(term)):
                yield from ((bindings, event) for bindings in unify_terms(pattern, term, {}, FREE))

    def match_prefixes(self, steps: Sequence[Term], bindings: Bindings) -> list[list[Match]]:
        """Return the matches of each prefix of `steps` that has occurred in order, from length 0."""
        prefixes: list[list[Match]] = [[(bindings, ())]]
        for step in steps:
            matches = []
            for prefix_bindings, earlier in prefixes[-1]:
                start = max((event.time for event in earlier), default=None)
                partial: list[Match] = [(prefix_bindings, earlier)]
                for part in split_conjunction(step):
                    partial = [
                        (extended, (*matched, event))
                        for bound, matched in partial
                        for extended, event in self.find_occurrences(part, bound)
                        if start is None or (event.time >= start and all(event is not old for old in earlier))
                    ]
                    del partial[MAX_MATCHES:]
                matches += partial
            if not matches:
                break
            prefixes.append(matches[:MAX_MATCHES])
        return prefixes

    def match_sequence(self, steps: Sequence[Term], bindings: Bindings) -> list[Match]:
        prefixes = self.match_prefixes(steps, bindings)
        return prefixes[-1] if len(prefixes) > len(steps) else []
