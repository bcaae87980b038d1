from collections.abc import Sequence

from cogwire.errors import InputError
from cogwire.formats.feature_records import Term
from cogwire.patterns import Event, LearningResult, TemporalSpace, Timing
from cogwire.runtime import Choice, Drawing, Dynamic, Flag, Frame, Number, Numbers, Query, Table, view
from cogwire_blocks._charts import Span, draw_timeline
from cogwire_blocks.memory._playback import Note, schedule_events
from cogwire_blocks.memory._sequential_memory import SUSTAIN_HELP, Items, SequentialMemory

MAX_RELEASE_SEARCH_LENGTH = 128  # events searched for a release's onset; it keeps long inputs linear
DEFAULT_STEP_MS = 100  # an event that was never released is played for half of this


class Temporal(SequentialMemory[TemporalSpace]):
    """Learns the relative timing of several features, and matches it at any tempo within a range.

    Each signal that rises is an event. An input ends at a `terminator` or after a `gap`. Its score is
    the weighted fraction of a pattern's events that it matches within `tolerance`, at the best speed and
    offset. A training example moves the times and weights of the nearest pattern, or becomes a new one.

    While it is still arriving, `early` scores the fraction of its latest events that match a part of
    each pattern. When it ends, `rest` plays the remainder at the same tempo.
    """

    icon = "metronome"

    mode = Choice(("inclusive", "exclusive"), "With exclusive, extra input events lower the score.")
    sustain = Flag(True, SUSTAIN_HELP)
    speeds = Numbers((0.5, 2.0), "The slowest and fastest tempo; 2 is twice as fast as learned.", 0.01, 100)
    tolerance = Number(60.0, "How early or late an event may be, at the learned tempo.", 0.1, unit="ms")
    rate = Dynamic(Number(0.5, "The learning rate.", 0, 1))
    annealing = Number(0.0, "A pattern's rate is divided by 1 + this × its updates so far.", 0, advanced=True)

    @property
    def timing(self) -> Timing:
        return Timing((self.speeds[0], self.speeds[1]), self.tolerance, self.mode == "exclusive")

    def check(self) -> None:
        super().check()
        _ = self.timing

    def create_space(self) -> TemporalSpace:
        return TemporalSpace()

    def append_items(self, items: Items, frame: Frame, rose: bool) -> bool:
        """Items are [time, feature, level, duration], where the duration is 0 until the release."""
        count = len(items)
        for id, level in frame.items():
            last = next(
                (item for item in reversed(items[-MAX_RELEASE_SEARCH_LENGTH:]) if item[1] == id), None
            )
            active = last if last and not last[3] else None
            if level > 0 and (not rose or (active and level < active[2])):
                continue  # a decaying level is no onset
            if active:
                active[3] = self.now - active[0]
            if level > 0:
                items.append([self.now, id, level, 0])
        return len(items) > count

    def list_features(self, items: Items) -> list[str]:
        return [item[1] for item in items]

    def match_items(self, items: Items) -> dict[str, float]:
        return self.memory.match(_convert_items(items), self.timing, self.top)

    def match_recent(self, window: Items, top: int) -> dict[str, float]:
        return self.memory.match_recent(_convert_items(window), self.timing, top)

    def learn_items(self, items: Items, name: str | None) -> LearningResult:
        learning = self.create_learning(self.list_features(items), self.rate(), self.annealing)
        return self.memory.learn(_convert_items(items), self.timing, learning, name=name, top=self.top)

    def predict_next(self, items: Items, scores: dict[str, float]) -> dict[str, float]:
        expected: dict[str, float] = {}
        for name, score in scores.items():
            rest = self.memory.continuation(name, _convert_items(items[-self.window :]), self.timing)
            for event in rest:
                if round(event.time - rest[0].time):
                    break
                expected.setdefault(event.feature, score)
        return expected

    def schedule_continuation(self, name: str, items: Items) -> Sequence[Note]:
        rest = self.memory.continuation(name, _convert_items(items[-self.window :]), self.timing)
        return schedule_events(rest, self.now, 1.0, DEFAULT_STEP_MS, 1.0)

    def list_terms(self, name: str) -> list[Term]:
        return [
            Term(event.feature, event.weight, round(event.time, 1)) for event in self.memory.list_events(name)
        ]

    def store_terms(self, space: TemporalSpace, name: str, terms: Sequence[Term]) -> None:
        """An edited event keeps the level and duration of the nearest old one of its feature."""
        old, events = space.list_events(name) if name in space else [], []
        for feature, weight, at in terms:
            if at is None:
                raise InputError(f"{feature!r} in {name!r} needs a time in ms, as in tap @ 0, tap @ 250")
            candidates = [(abs(event.time - at), event) for event in old if event.feature == feature]
            events.append(
                (min(candidates)[1] if candidates else Event(at, feature))._replace(time=at, weight=weight)
            )
        space.store(name, events)

    def _measure_lags(self, name: str) -> dict[int, float]:
        """Return the latest input's lag in ms for each pattern event that it matched."""
        observed, events = _convert_items(self.scored_items), self.memory.list_events(name)
        fit = self.memory.fit(name, observed, self.timing)
        return {
            index: fit.offset + fit.speed * observed[event].time - events[index].time
            for index, event in fit.matches.items()
        }

    @view("Shares", Table)
    def draw_contributions(self, query: Query) -> Table:
        rows = []
        if name := self.get_examined_name(query):
            events, lags = self.memory.list_events(name), self._measure_lags(name)
            total_weight = sum(event.weight for event in events)
            for index, (time, feature, _, _, weight) in enumerate(events):
                fraction = (index in lags) * weight / total_weight
                rows.append((name, time, feature, weight, round(lags.get(index, 0.0), 1), fraction))
        return Table.of(("Pattern", "Time", "Feature", "Weight", "Lag", "Share"), rows, query)

    @view("Timing", Drawing, shown=True)
    def draw_timing(self, query: Query) -> Drawing:
        """Draw the examined pattern, with the events that the latest input missed drawn faintly."""
        if not (name := self.get_examined_name(query)):
            return draw_timeline([])
        lags = self._measure_lags(name)
        return draw_timeline(
            [
                Span(
                    e.feature,
                    round(e.time),
                    round(e.time + (e.duration or DEFAULT_STEP_MS / 2)),
                    index in lags,
                )
                for index, e in enumerate(self.memory.list_events(name))
            ]
        )


def _convert_items(items: Items) -> list[Event]:
    return [Event(*item) for item in items]
