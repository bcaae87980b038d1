from collections.abc import Sequence

from cogwire.errors import InputError
from cogwire.formats.feature_records import Term
from cogwire.patterns import LearningResult, SequenceSpace
from cogwire.runtime import Dynamic, Flag, Frame, Milliseconds, Query, Table, Texts, strongest, view
from cogwire_blocks.memory._playback import Note, schedule_items
from cogwire_blocks.memory._sequential_memory import Items, SequentialMemory


class Sequences(SequentialMemory[SequenceSpace]):
    """Learns sequences of items, ignoring their timing, and matches them approximately.

    Whenever signals rise, the strongest is the next item. An input ends at a `terminator` or after a `gap`.
    Its score is its longest common subsequence with a pattern ÷ the longer of the two lengths, so SEVFN
    gives SEVEN 0.8, and it becomes a new pattern unless a score exceeds `novelty`.

    While it is still arriving, `early` scores its latest items by local alignment with each pattern,
    and `next` gives the probability of each next item.
    """

    icon = "format-list-numbered"

    terminator = Texts((" ",), 'Ids that end an input, such as [" ", "."].')
    spell = Flag(False, "Read the initial patterns as words, whose letters are the items.", restart=True)
    step = Dynamic(Milliseconds(100, "The time from one item of `rest` to the next.", low=1, advanced=True))

    def create_space(self) -> SequenceSpace:
        return SequenceSpace()

    def append_items(self, items: Items, frame: Frame, rose: bool) -> bool:
        if item := strongest(frame) if rose else "":
            items.append(item)
        return bool(item)

    def list_features(self, items: Items) -> list[str]:
        return items

    def match_items(self, items: Items) -> dict[str, float]:
        return self.memory.match(items, self.top)

    def match_recent(self, window: Items, top: int) -> dict[str, float]:
        return self.memory.match_recent(window, top)

    def learn_items(self, items: Items, name: str | None) -> LearningResult:
        return self.memory.learn(items, self.create_learning(items), name=name, top=self.top)

    def predict_next(self, items: Items, scores: dict[str, float]) -> dict[str, float]:
        return self.memory.predict(items[-self.window :], len(items), scores, self.top)

    def schedule_continuation(self, name: str, items: Items) -> Sequence[Note]:
        rest = self.memory.continuation(name, items[-self.window :], len(items))
        return schedule_items(rest, self.now, self.step(name), 1.0)

    def parse_preset(self, text: str) -> list[Term]:
        return list(map(Term, text.strip(' \t,;"'))) if self.spell else super().parse_preset(text)

    def list_terms(self, name: str) -> list[Term]:
        return list(map(Term, self.memory.list_features(name)))

    def store_terms(self, space: SequenceSpace, name: str, terms: Sequence[Term]) -> None:
        if term := next((term for term in terms if term != Term(term.feature)), None):
            raise InputError(f"sequence {name!r} takes no weights or times, got {term.feature!r} with one")
        space.store(name, [term.feature for term in terms])

    @view("Shares", Table, shown=True)
    def draw_contributions(self, query: Query) -> Table:
        rows = []
        if name := self.get_examined_name(query):
            items, is_matched = self.memory.list_features(name), self.memory.explain(name, self.scored_items)
            longer = max(len(items), len(self.scored_items))
            rows = [(name, index + 1, item, is_matched[index] / longer) for index, item in enumerate(items)]
        return Table.of(("Pattern", "Position", "Item", "Share"), rows, query)
