from collections.abc import Sequence

import numpy as np

from cogwire.formats.feature_records import Term
from cogwire.patterns import Matching, SetSpace
from cogwire.runtime import (
    Cause,
    Choice,
    Dynamic,
    Flag,
    Frame,
    Grid,
    Number,
    Numbers,
    Query,
    SignalInput,
    State,
    Table,
    strongest,
    view,
)
from cogwire_blocks._level_checks import require_non_negative, require_scalars
from cogwire_blocks.memory._pattern_memory import PatternMemory

MAX_GRID_COLUMN_COUNT, MAX_GRID_ROW_COUNT = 24, 60  # a larger Weights view has unreadable labels
MIN_ADVICE_PATTERN_COUNT = 100  # with fewer patterns, keeping every exemplar is harmless
MIN_UNSCALED_LEVEL = 5.0  # a larger level suggests raw measurements
NEGATIVE_LEVEL_FIX = 'set representation = "differences", or scale the levels to 0..1'


class Sets(PatternMemory[SetSpace]):
    """Learns and matches sets of features that are on together.

    Whenever a feature rises at `in`, every pattern is scored. If none exceeds `novelty`, the input becomes
    a new pattern; otherwise the best one moves towards it. A release never trains. The output follows
    whichever of `in` and `probe` changed last.

    An `inclusive` match is the weighted fraction of the pattern's features that are on. `exclusive` also
    penalizes extra features, and for `synonym` one feature suffices. With a `curve` of [0, 0.5], half the
    features give a full score; [0.8, 1] requires nearly all.
    """

    icon = "set-center"

    expect = SignalInput("Patterns that a higher layer expects. The others' scores are reduced.", levels=True)

    mode = Choice(("inclusive", "exclusive", "synonym"), "How an input is compared with a pattern.")
    curve = Numbers((0.0, 1.0), "The raw matches that score 0 and 1.", low=0)
    rate = Dynamic(Number(0.5, "The learning rate.", 0, 1))
    logistic = Flag(False, "Use a logistic curve in place of a linear one.", advanced=True)
    representation = Choice(
        ("weights", "differences"),
        "With differences, a feature counts by its level's distance from the learned mean, not by magnitude.",
        advanced=True,
    )
    spread = Number(
        0.2, "For differences: the distance at which a feature counts 37 %.", 0.001, advanced=True
    )
    annealing = Number(0.0, "A pattern's rate is divided by 1 + this × its updates so far.", 0, advanced=True)
    feedback = Number(
        0.25,
        "The fraction of its score that a pattern loses when `expect` names another.",
        0,
        1,
        advanced=True,
    )

    scored_port = State("in")  # the port that the output follows
    scored_levels = State(dict[str, float]())  # the input that gave the latest scores

    def create_space(self) -> SetSpace:
        return SetSpace()

    def check(self) -> None:
        super().check()
        self._read_matching()

    def configure(self) -> None:
        super().configure()
        self._matching = self._read_matching()

    def _read_matching(self) -> Matching:
        spread = self.spread if self.representation == "differences" else None
        return Matching(self.mode, (self.curve[0], self.curve[1]), self.logistic, spread)  # type: ignore[arg-type]

    def run(self) -> None:
        examples, probes = self.in_, self.probe
        if not self._matching.spread:
            for frame in filter(None, (examples.frame, probes.frame)):
                require_non_negative(frame, NEGATIVE_LEVEL_FIX)
        if not (examples.frame or probes.frame) and (self.expect.frame or self.label.frame):
            return  # an expectation waits for input, so that a cycle through it is not self-sustaining
        self.age_space()
        scores, result = None, None
        if self.learn and examples.rose and examples.frame:
            learning = self.create_learning(examples.levels, self.rate(), self.annealing)
            name = strongest(require_scalars(self.label.levels))
            result = self.memory.learn(
                require_scalars(examples.levels), self._matching, learning, name=name, top=self.top
            )
            scores = self.report_learning(result)
            if (
                result.created
                and not self._matching.spread
                and max(examples.levels.values()) > MIN_UNSCALED_LEVEL
            ):
                self.advise_once(
                    "levels far above 1 match anything; scale them, and set representation to differences"
                )
        if probes.levels and (probes.frame or not examples.levels):
            self.scored_port, scores = "probe", None
        elif examples.levels and (examples.frame or not probes.levels):
            self.scored_port = "in"
        port = probes if self.scored_port == "probe" else examples
        is_new_input = bool(port.frame) and port.rose
        if not port.levels:
            self.send_scores({}, is_new_input=False)
            return
        if scores is None or (self.expect.levels and result and not result.created):
            scores = self._match_levels(require_scalars(port.levels))
            if is_new_input:
                self.refresh_winner(scores)
        self.latest_scores, self.scored_levels = scores, dict(port.levels)
        self.send_scores(scores, is_new_input)

    def finish(self) -> None:
        super().finish()
        is_untrained = not (self.learn and self.in_.channels)
        if (
            is_untrained
            or self.label.channels
            or self.settings["novelty"] != self.parameters["novelty"].default
        ):
            return
        if (
            count := len(self.memory)
        ) >= MIN_ADVICE_PATTERN_COUNT and count > self.memory.get_example_counts().sum() / 2:
            self.advise_once(
                f"most inputs became patterns of their own, {count:,} in all; to find clusters, lower novelty"
            )

    def _match_levels(self, levels: Frame) -> dict[str, float]:
        return self.memory.match(
            levels, self._matching, self.top, require_scalars(self.expect.levels), self.feedback
        )

    def list_terms(self, name: str) -> list[Term]:
        expected = self.memory.get_expected_levels(name)
        return [
            Term(feature, weight, None if expected[feature] == 1 else expected[feature])
            for feature, weight in sorted(self.memory.get_weights(name).items(), key=lambda item: -item[1])
        ]

    def store_terms(self, space: SetSpace, name: str, terms: Sequence[Term]) -> None:
        expected = {feature: at for feature, _, at in terms if at is not None}
        space.store(name, {feature: weight for feature, weight, _ in terms}, expected)

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        if id not in self.memory or not (self.in_.levels or self.probe.levels):
            return None
        contributions = self.memory.explain(id, self.scored_levels, self._matching)
        return [
            *(
                Cause(self.scored_port, s.feature, f"gave {s.share:.2f} of the match")
                for s in contributions
                if s.share
            ),
            *([Cause("expect", id, "expected")] if id in self.expect.levels else []),
        ] or None

    @view("Weights", Grid, shown=True)
    def draw_weights(self, query: Query) -> Grid:
        """For a large space, show the selected pattern, the latest matches and the newest patterns."""
        names = self.memory.names
        if len(names) > MAX_GRID_COLUMN_COUNT:
            candidates = dict.fromkeys((query.selected, *self.latest_scores, *names[-MAX_GRID_COLUMN_COUNT:]))
            names = [name for name in candidates if name in self.memory][:MAX_GRID_COLUMN_COUNT]
        patterns = [self.memory.get_weights(name) for name in names]
        features = list(
            dict.fromkeys(f for weights in patterns for f in sorted(weights, key=lambda f: -weights[f]))
        )
        del features[MAX_GRID_ROW_COUNT:]
        values = [[pattern.get(feature, 0.0) for pattern in patterns] for feature in features]
        return Grid(np.array(values).reshape(len(features), len(names)), features, list(names))

    @view("Shares", Table)
    def draw_contributions(self, query: Query) -> Table:
        name = self.get_examined_name(query)
        contributions = self.memory.explain(name, self.scored_levels, self._matching) if name else []
        columns = ("Pattern", "Feature", "Weight", "Level", "Share")
        return Table.of(columns, [(name, *share) for share in contributions], query)
