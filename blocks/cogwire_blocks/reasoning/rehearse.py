from dataclasses import replace
from typing import Any

import numpy as np

from cogwire.nars import Batch, Term
from cogwire.nars.perception.batch import index_names, merge_scenes
from cogwire.runtime import Bars, Block, Integer, MessageInput, MessageOutput, Milliseconds, Query, view

MAX_REVIEWS_PER_EXAMPLE = 20  # on average, in one review; a small buffer needs no more


class ReplayBuffer:
    """The stored training examples of each label."""

    TYPE_TAG = "Episodes"

    def __init__(self) -> None:
        self.by_label: dict[Term, list[Batch]] = {}

    def export_state(self) -> Any:
        return {
            label.text: {
                "sizes": [len(example.keys) for example in examples],
                "keys": np.concatenate([example.keys for example in examples]),
                "confidence": np.concatenate([example.confidence for example in examples]),
                "label_confidence": [example.label_confidence for example in examples],
                "names": [[term.text for term in example.names.values()] for example in examples],
            }
            for label, examples in self.by_label.items()
        }

    def restore_state(self, state: Any) -> None:
        from cogwire.nars.perception.state_schema import SavedExamples, decode_with_terms

        by_label = {}
        for label, saved in decode_with_terms(state, dict[Term, SavedExamples]).items():
            arrays = (np.split(data, np.cumsum(saved.sizes)[:-1]) for data in (saved.keys, saved.confidence))
            rows = zip(*arrays, saved.label_confidence, map(index_names, saved.names), strict=True)
            by_label[label] = [Batch(row[0], row[1], label, row[2], "rehearsal", row[3]) for row in rows]
        self.by_label = by_label


class Rehearse(Block):
    """Experience replay: stores some training examples of each label, and repeats them among new ones.

    Put it between a `spatial_buffer` and its reasoner. Fewer examples are then needed, and new labels do not
    displace old ones. Every label is replayed with equal probability, however rare or old it is.
    """

    category = "reasoning"
    icon = "repeat-variant"

    in_ = MessageInput("Patches from a buffer.")
    out = MessageOutput("All input, and the replayed examples.", Batch)

    keep = Integer(100, "The maximum number of stored examples of each label.", 1, 100_000)
    times = Integer(1, "The number of examples to replay after each new one.", 0, 1000)
    review = Integer(2000, "The maximum number of examples to replay in a pause.", 0, 100_000)
    pause = Milliseconds(200, "The time without a training example that counts as a pause.", low=1)

    def begin(self) -> None:
        self.buffer = self.store(self.name, ReplayBuffer)

    def run(self) -> None:
        messages, by_label, count = list(self.in_.messages), self.buffer.by_label, 0
        if (new := merge_scenes(messages)) and new.label:
            examples = by_label.setdefault(new.label, [])
            while len(examples) >= self.keep:
                del examples[self.random.randrange(len(examples))]
            examples.append(replace(new, kind="rehearsal", extent=(0, 0), spotlight=0, unseen=()))
            count = self.times
            if self.review:
                self.wake_after(self.pause)
        elif self.woken:
            count = min(self.review, MAX_REVIEWS_PER_EXAMPLE * sum(map(len, by_label.values())))
        groups, choice = list(by_label.values()), self.random.choice
        self.out.send(messages + [choice(choice(groups)) for _ in range(count)])

    @view("Remembered", Bars)
    def draw_counts(self, query: Query) -> Bars:
        return Bars({label.text: len(group) for label, group in self.buffer.by_label.items()}, high=self.keep)
