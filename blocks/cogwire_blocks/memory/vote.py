from collections.abc import Sequence

from cogwire.errors import InputError
from cogwire.patterns import KnnClassifier, Neighbour, SetSpace
from cogwire.runtime import (
    Bars,
    Block,
    Cause,
    Integer,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    Space,
    State,
    Table,
    Text,
    Tree,
    view,
)
from cogwire_blocks._level_checks import require_non_negative
from cogwire_blocks.memory._pattern_store import get_pattern_store

MAX_BAR_COUNT = 20  # more would be too thin to label


class Vote(Block):
    """Classifies an input by a weighted vote of its nearest set patterns (k-nearest neighbours).

    A pattern's label is its feature that starts with `prefix`. In the match, each feature is weighted by
    its relevance to the labels, so ids and noise count little. More `voters` average out wrong labels.
    """

    category = "memory"
    icon = "vote-outline"

    in_ = SignalInput("The features to classify.", levels=True)
    out = SignalOutput("Each label's fraction of the vote, without the prefix.")

    space = Space("The space of sets. By default, the nearest one upstream, or the only one.", borrows=True)
    prefix = Text("label: ", "The prefix of label features.")
    voters = Integer(25, "The number of neighbours that vote.", low=1)
    sharpness = Number(12.0, "A vote's weight is (score ÷ best score) to this power.", 0)

    latest_neighbours = State(list[Sequence[str | float]]())  # shown after the release
    has_warned = State(False)

    def check(self) -> None:
        if not self.prefix:
            raise InputError('prefix must not be empty; add one with a transform, as in f"label: {id}"')

    def configure(self) -> None:
        self._classifier: KnnClassifier | None = None

    @property
    def classifier(self) -> KnnClassifier:
        if self._classifier is None:  # the space exists only once every block has begun
            if not isinstance(space := get_pattern_store(self, self.space).space, SetSpace):
                raise InputError(f"space {self.space!r} does not hold sets; name the space of a sets block")
            self._classifier = KnnClassifier(space, self.prefix)
        return self._classifier

    def run(self) -> None:
        if levels := require_non_negative(self.in_.levels):
            self.latest_neighbours = list(
                self.classifier.find_neighbours(levels, self.voters, self.sharpness)
            )
            if not (self.classifier.labels or self.has_warned):
                self.has_warned = True
                self.notify(f"no pattern has a feature that starts with {self.prefix!r}; set prefix")
        self.out.hold(self._sum_votes() if levels else {}, repeat=self.in_.rose)

    def _list_neighbours(self) -> list[Neighbour]:
        return list(map(Neighbour._make, self.latest_neighbours))

    def _sum_votes(self) -> dict[str, float]:
        fractions: dict[str, float] = {}
        for _, label, fraction in self._list_neighbours():
            fractions[label] = fractions.get(label, 0.0) + fraction
        return dict(sorted(fractions.items(), key=lambda item: -item[1]))

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        if not self.in_.levels:
            return None
        relevance = {feature: self.classifier.compute_relevance(feature) for feature in self.in_.levels}
        votes = [Tree(v.pattern, f"gave {v.fraction:.2f}") for v in self._list_neighbours() if v.label == id]
        return [
            Cause(account=Tree(f"{len(votes)} of {len(self.latest_neighbours)} voters", children=votes)),
            *(
                Cause("in", feature, f"relevance {relevance[feature]:.2f}")
                for feature in sorted(relevance, key=lambda feature: -relevance[feature])
            ),
        ]

    @view("Votes", Bars, shown=True)
    def draw_votes(self, query: Query) -> Bars:
        return Bars(dict(list(self._sum_votes().items())[:MAX_BAR_COUNT]))

    @view("Voters", Table)
    def draw_neighbours(self, query: Query) -> Table:
        return Table.of(("Pattern", "Label", "Share"), self._list_neighbours(), query)

    @view("Relevance", Table)
    def draw_relevance(self, query: Query) -> Table:
        features = get_pattern_store(self, self.space).space.get_all_features()
        rows = [(f, self.classifier.compute_relevance(f)) for f in features if not f.startswith(self.prefix)]
        return Table.of(("Feature", "Relevance"), sorted(rows, key=lambda row: (-row[1], row[0])), query)
