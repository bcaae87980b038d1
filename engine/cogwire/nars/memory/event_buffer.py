"""The recent events from all channels, the sequences that they form, and pending anticipations."""

from bisect import insort

from cogwire.nars.logic.belief import Belief, derive_belief
from cogwire.nars.logic.temporal_order import DURATION_CYCLES
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.narsese.truth import compute_abduction

# Higher limits find more temporal rules, at the cost of more work per event.
MAX_PAIRED_COUNT = 3  # earlier events, and as many sequences, that a new event is paired with
MAX_BUFFER_LENGTH = 4 * MAX_PAIRED_COUNT
MAX_SEQUENCE_LENGTH = 3
MAX_ANTICIPATION_COUNT = 64


class EventBuffer:
    def __init__(self) -> None:
        self.events: list[Belief] = []
        self.sequences: list[Belief] = []
        self.anticipations: list[tuple[int, Belief]] = []
        """The deadline and prediction of each induced rule under test, the earliest first."""

    def add_event(self, event: Belief) -> None:
        self.events.append(event)
        if len(self.events) > MAX_BUFFER_LENGTH:
            del self.events[0]

    def add_sequence(self, sequence: Belief) -> None:
        if len(sequence.term.args) < MAX_SEQUENCE_LENGTH:
            self.sequences = [*self.sequences[1 - MAX_BUFFER_LENGTH :], sequence]

    def list_preceding(self, event: Belief, window: int) -> list[Belief]:
        """Return the latest sequences and events that were input before `event`, within `window` cycles."""

        def select_latest(beliefs: list[Belief]) -> list[Belief]:
            earlier = (b for b in beliefs if b.stamp[-1] < event.stamp[-1] and b.term is not event.term)
            nearby = [b for b in earlier if abs((event.time or 0) - (b.time or 0)) <= window]
            return nearby[-MAX_PAIRED_COUNT:]

        return select_latest(self.sequences) + select_latest(self.events)

    def add_anticipation(self, prediction: Belief, time: int) -> None:
        """Anticipate `prediction` at `time`, if it follows from an induced rule and an input event."""
        rule, event = prediction.premises[0], prediction.premises[-1]
        is_induced = rule.term.op == "=/>" and rule.time is None and rule.is_eternalized
        if is_induced and not event.premises and len(self.anticipations) < MAX_ANTICIPATION_COUNT:
            insort(self.anticipations, (time + DURATION_CYCLES, prediction), key=lambda entry: entry[0])

    def expire_anticipations(self, memory: Memory, now: int) -> list[Belief]:
        """Return a counterexample, with the weight of one example, for each rule whose prediction failed."""
        failures = []
        while self.anticipations and self.anticipations[0][0] <= now:
            prediction = self.anticipations.pop(0)[1]
            rule, event = prediction.premises
            concept = memory.input_table.concepts.get(prediction.term)
            if not (concept and concept.observed_at > (event.time or 0)):
                truth = compute_abduction(*event.truth, 0.0, event.confidence, memory.settings.horizon)
                failures.append(derive_belief(rule.term, truth, None, "failed anticipation", (event,), now))
                failures[-1].is_eternalized = True
        return failures
