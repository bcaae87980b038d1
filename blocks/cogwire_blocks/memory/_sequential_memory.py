"""The base class of sequence and temporal memories, which buffer an input and predict its continuation."""

import math
from collections.abc import Sequence
from typing import Any

from cogwire.errors import InputError
from cogwire.patterns import LearningResult
from cogwire.runtime import (
    Cause,
    Dynamic,
    Flag,
    Frame,
    Integer,
    Milliseconds,
    SignalOutput,
    State,
    Texts,
    strongest,
)
from cogwire_blocks._level_checks import require_non_negative, require_scalars
from cogwire_blocks.memory._pattern_memory import PatternMemory
from cogwire_blocks.memory._pattern_store import S
from cogwire_blocks.memory._playback import Note, PlaybackBlock, diff_levels

SUSTAIN_HELP = (
    "Count the gap from when all signals are released, as in music, or have been held for three gaps."
)
INPUT_PORTS = ("in", "probe")
DEFAULT_MAX_SIZE, MAX_ITEM_COUNT = 1000, 100_000
MAX_CAUSE_COUNT = 32  # keeps the Why? tree readable
MAX_SUSTAIN_GAP_COUNT = 4  # a signal may never be released

Items = list[Any]


class SequentialMemory(PlaybackBlock, PatternMemory[S]):
    out = SignalOutput("When an input ends, the score of each pattern that matches it.")
    early = SignalOutput("While an input arrives, the score of each pattern against its latest items.")
    next_ = SignalOutput("While an input arrives, the predicted next items.")
    rest = SignalOutput("When an input ends, a playback of the remainder of the best-matching pattern.")

    top = Integer(10, "The maximum number of scores to send.", low=1)
    duration = Dynamic(Milliseconds(50, "How long a score stays on; 0 means until the next.", advanced=True))
    gap = Milliseconds(1000, "This long without a new item ends an input; 0 means never.")
    sustain = Flag(False, SUSTAIN_HELP)
    terminator = Texts((), 'Ids that end an input, such as [" ", "."].')
    window = Integer(8, "The number of latest items that `early`, `next` and `rest` use.", 1, 1000)
    max_size = Integer(
        DEFAULT_MAX_SIZE,
        "An input ends when it has this many items. At the default, this excludes labelled examples, and "
        "probes of a memory that has a longer pattern.",
        1,
        MAX_ITEM_COUNT,
        advanced=True,
    )

    buffers = State({port: Items() for port in INPUT_PORTS})
    received_at = State(dict.fromkeys(INPUT_PORTS, 0))
    is_held = State(dict.fromkeys(INPUT_PORTS, False))
    current_label = State("")  # of the training example that is arriving
    truncated_label = State("")  # of a training example that `max_size` has just ended
    scored_port = State("in")  # the source of the latest scores
    scored_items = State(Items())
    prediction_port = State("")  # the port that `early` and `next` refer to
    playback_levels = State(dict[str, float]())

    _max_length = -1, 0  # a revision of the space, and the length of its longest pattern

    def append_items(self, items: Items, frame: Frame, rose: bool) -> bool:
        """Add one time step's events to `items`, and return whether an item was added."""
        raise NotImplementedError

    def list_features(self, items: Items) -> list[str]:
        raise NotImplementedError

    def match_items(self, items: Items) -> dict[str, float]:
        raise NotImplementedError

    def match_recent(self, window: Items, top: int) -> dict[str, float]:
        raise NotImplementedError

    def learn_items(self, items: Items, name: str | None) -> LearningResult:
        raise NotImplementedError

    def predict_next(self, items: Items, scores: dict[str, float]) -> dict[str, float]:
        """Return the predicted next items, given the `scores` of the latest items."""
        raise NotImplementedError

    def schedule_continuation(self, name: str, items: Items) -> Sequence[Note]:
        """Return the pattern's remainder after `items`, as notes from now at level 1."""
        raise NotImplementedError

    def configure(self) -> None:
        super().configure()
        self._set_timer()

    def run(self) -> None:
        self.age_space()
        for port, inlet in zip(INPUT_PORTS, (self.in_, self.probe), strict=True):
            if self.now >= self._get_end_time(port):
                self._end_input(port)
            if port == "in":
                self._read_label()
            if inlet.frame:
                self._receive_frame(port, require_non_negative(inlet.frame), inlet.rose)
                self.is_held[port] = bool(inlet.levels)
        if self._playback or self.playback_levels:
            levels, begun = self._playback.advance_to(self.now)
            self.rest.send(diff_levels(self.playback_levels, levels, begun))
            self.playback_levels = levels
        self._set_timer()

    def _read_label(self) -> None:
        """A label names the current example, or else the next. Another label begins another example."""
        if self.label.frame:
            self.truncated_label = ""
        if label := strongest(require_scalars(self.label.levels)):
            if self.current_label and label != self.current_label:
                self._end_input("in")
            self.current_label = label

    def _receive_frame(self, port: str, frame: Frame, rose: bool) -> None:
        ends = [id for id in self.terminator if id in frame]
        events = {id: level for id, level in frame.items() if id not in ends} if ends else frame
        added = self.append_items(self.buffers[port], events, rose)
        if added and port == "in":
            self._check_example_size()
        if added or self.sustain:
            self.received_at[port] = self.now
        if added:
            self._playback.stop_voices()
        if rose and any(frame[id] > 0 for id in ends):
            self._end_input(port)
            if port == "in":
                self.truncated_label = ""
        elif self._is_full(port):
            if self.max_size == DEFAULT_MAX_SIZE:
                size = len(self.buffers[port])
                self.advise_once(
                    f"an input was truncated at {size:,} items; give a terminator, or a shorter gap"
                )
            if port == "in" and self.learn:
                self.truncated_label = self.current_label
            self._end_input(port)
        elif added and (self.early.has_listeners or self.next_.has_listeners):
            self._send_prediction(port)

    def _check_example_size(self) -> None:
        """Reject a truncated example, whose remainder would replace its beginning under the same label."""
        cut_label, self.truncated_label = self.truncated_label, ""
        is_continued = not self.gap or self.now - self.received_at["in"] < self.gap
        if cut_label and cut_label == self.current_label and is_continued:
            limit, fix = self.max_size, "raise max_size"
        elif self.current_label and len(self.buffers["in"]) > MAX_ITEM_COUNT:
            limit, fix = MAX_ITEM_COUNT, "divide it among several labels"
        else:
            return
        raise InputError(f"the example {self.current_label!r} has over {limit:,} items; {fix}")

    def _is_full(self, port: str) -> bool:
        size = len(self.buffers[port])
        if size < self.max_size or self.max_size != DEFAULT_MAX_SIZE:
            return size >= self.max_size
        if port == "in" and self.learn:
            return not self.current_label
        if self._max_length[0] != self.memory.revision:
            lengths = (len(self.memory.list_features(name)) for name in self.memory)
            self._max_length = self.memory.revision, max(lengths, default=0)
        # A probe of a long pattern may have extra items.
        return self._max_length[1] <= DEFAULT_MAX_SIZE or size >= 2 * self._max_length[1]

    def _send_prediction(self, port: str) -> None:
        items = self.buffers[port]
        scores = self.match_recent(items[-self.window :], self.top)
        self.prediction_port = port
        self.early.hold(scores)
        if self.next_.has_listeners:
            self.next_.hold(self.predict_next(items, scores))

    def _end_input(self, port: str) -> None:
        if not (items := self.buffers[port]):
            return
        self.buffers[port] = []
        if self.prediction_port == port:
            self.early.hold({})
            self.next_.hold({})
        if self.rest.has_listeners and not (
            port == "in" and self.learn and self.current_label
        ):  # a labelled example is complete
            for name, score in self.match_recent(items[-self.window :], 1).items():
                notes = self.schedule_continuation(name, items)
                self._playback.start_voice(name, [note._replace(level=score * note.level) for note in notes])
        if port == "in" and self.learn:
            scores = self.report_learning(self.learn_items(items, self.current_label or None))
        else:
            scores = self.match_items(items)
            self.refresh_winner(scores)
        if port == "in":
            self.current_label = ""
        self.scored_port, self.scored_items, self.latest_scores = port, items, scores
        self.send_scores(scores, is_new_input=True)

    def _set_timer(self) -> None:
        if (
            time := min([*self._playback.list_change_times(), *map(self._get_end_time, INPUT_PORTS)])
        ) < math.inf:
            self.wake_after(int(time) - self.now)

    def _get_end_time(self, port: str) -> float:
        if not (self.gap and self.buffers[port]):
            return math.inf
        return self.received_at[port] + self.gap * (
            MAX_SUSTAIN_GAP_COUNT if self.sustain and self.is_held[port] else 1
        )

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        if port in ("early", "next"):
            source, items = self.prediction_port, self.buffers.get(self.prediction_port, [])[-self.window :]
        else:
            source, items = self.scored_port, self.scored_items
        features = list(dict.fromkeys(self.list_features(items)))
        if port in ("out", "early") and id in self.memory:
            pattern_features = set(self.memory.list_features(id))
            features = [feature for feature in features if feature in pattern_features]
        return [Cause(source, feature) for feature in features[-MAX_CAUSE_COUNT:]] or None
