"""Patterns of features in order, without timing."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cogwire.errors import InputError
from cogwire.patterns.pattern_space import LearningResult, PatternSpace, swap_remove
from cogwire.patterns.sequence_alignment import align_window
from cogwire.patterns.settings import Floats, Indices, Learning
from cogwire.patterns.sparse_matrix import SparseMatrix, encode_multiset
from cogwire.patterns.top_k import search_bounded, select_top_rows

DEFAULT_LEARNING = Learning()
MIN_BATCH_SIZE = 32  # patterns compared in the first call, which amortizes the call's overhead
END_LETTER = "\0"  # separates patterns
UNKNOWN_LETTER = "\1"  # the letter of an item that is in no pattern
FIRST_ITEM_CODE = 2


class SequenceSpace(PatternSpace):
    """Each pattern is a list of items, which may repeat. A text serves as a list of its characters.

    Each item is encoded as one letter, for rapidfuzz. Only patterns that share enough items with an input,
    in any order, are compared with it.

    >>> space = SequenceSpace()
    >>> space.store("seven", "SEVEN")
    >>> space.match("SEVFN"), space.match_recent("SE"), space.continuation("seven", "SE")
    ({'seven': 0.8}, {'seven': 1.0}, ['V', 'E', 'N'])
    """

    kind = "sequence"

    def __init__(self) -> None:
        super().__init__()
        self._joined: tuple[int, Any, Any] = -1, None, None  # revision, letters and example counts
        self._clear_content()

    def list_features(self, name: str) -> list[str]:
        return self._decode_items(self._texts[self._get_row(name)])

    def store(self, name: str, items: Sequence[str]) -> None:
        """Add a pattern, or replace the one of this name."""
        if not items:
            raise InputError(f"pattern {name!r} must have at least one item, got none")
        self._write_row(self._get_or_add_row(name), items)

    def match(self, items: Sequence[str], top: int = 10, above: float = 0.0) -> dict[str, float]:
        """Return the best scores of a complete input: longest common subsequence ÷ the longer length."""
        from rapidfuzz.distance import LCSseq
        from rapidfuzz.process import cdist

        text = self._encode_items(items)
        longer = np.maximum(self._lengths[: len(self)], np.float64(len(text)))

        def score_rows(rows: Indices) -> Floats:
            common = cdist([text], [self._texts[row] for row in rows.tolist()], scorer=LCSseq.similarity)
            scores: Floats = common[0] / longer[rows]
            return scores

        return self._name_scores(
            search_bounded(
                self._count_shared_items(text) / longer, score_rows, top, MIN_BATCH_SIZE + 4 * top, above
            )
        )

    def match_recent(self, window: Sequence[str], top: int = 10) -> dict[str, float]:
        """Return the best scores of an input's latest items: local alignment score ÷ window length."""
        if not (text := self._encode_items(window)):
            return {}

        def score_rows(rows: Indices) -> Floats:
            alignment_scores, starts = align_window(text, [self._texts[row] for row in rows.tolist()])
            return np.maximum.reduceat(alignment_scores, starts) / len(text)

        return self._name_scores(
            search_bounded(
                self._count_shared_items(text) / len(text), score_rows, top, MIN_BATCH_SIZE + 4 * top
            )
        )

    def find_position(self, name: str, window: Sequence[str], input_length: int | None = None) -> int:
        """Return the index in the pattern at which `window` ends.

        Of equally good indices, it is the nearest to `input_length`, the number of items received so far.
        """
        alignment_scores, _ = align_window(self._encode_items(window), [self._texts[self._get_row(name)]])
        indices = (alignment_scores == alignment_scores.max()).nonzero()[0]
        return int(indices[np.abs(indices - (input_length or len(window))).argmin()])

    def continuation(self, name: str, window: Sequence[str], input_length: int | None = None) -> list[str]:
        """Return the pattern's items that follow `window`."""
        return self._decode_items(
            self._texts[self._get_row(name)][self.find_position(name, window, input_length) :]
        )

    def predict(
        self,
        window: Sequence[str],
        input_length: int | None = None,
        fits: Mapping[str, float] | None = None,
        top: int = 10,
    ) -> dict[str, float]:
        """Return the probabilities of the next item, highest first, from interpolated n-gram counts.

        A pattern that matches `window` approximately counts as a context as long as its correct items minus
        its incorrect ones. `fits` is the result of `match_recent`, if the caller has it.
        """
        text = END_LETTER * ((input_length or len(window)) == len(window)) + self._encode_items(window)
        successors = self._count_successors(text) if window else []
        for name, score in (self.match_recent(window, top) if fits is None else fits).items():
            if score < 1 and (length := round(len(window) * (2 * score - 1))) > 0:
                row = self._rows[name]
                letter = (self._texts[row] + END_LETTER)[self.find_position(name, window, input_length)]
                successors += [
                    np.zeros(FIRST_ITEM_CODE + len(self._alphabet)) for _ in range(len(successors), length)
                ]
                successors[length - 1][ord(letter)] += self._example_counts[row]
        probabilities = np.zeros(1)
        for counts in filter(np.any, successors):
            # Witten-Bell smoothing: more distinct successors give the shorter context more weight.
            backoff_weight = np.count_nonzero(counts) * probabilities.any()
            probabilities = (counts + backoff_weight * probabilities) / (counts.sum() + backoff_weight)
        best = select_top_rows(probabilities := probabilities[FIRST_ITEM_CODE:], top).tolist()
        return {self._alphabet[index]: probabilities.item(index) for index in best}

    def _count_successors(self, text: str) -> list[Any]:
        """Return the successor counts of each suffix of `text`, shortest first."""
        if self._joined[0] != self.revision:
            joined = END_LETTER.join(["", *self._texts, ""]).encode("utf-32-le", "surrogatepass")
            example_counts = np.repeat(self.get_example_counts(), self._lengths[: len(self)].astype(int) + 1)
            self._joined = self.revision, np.frombuffer(joined, "<u4"), example_counts
        _, letters, example_counts = self._joined
        indices, successors = (letters[:-1] == ord(text[-1])).nonzero()[0], []
        for back, letter in enumerate(reversed(text)):
            if not len(indices := indices[letters[indices - back] == ord(letter)]):
                break
            successors.append(
                np.bincount(
                    letters[indices + 1], example_counts[indices], FIRST_ITEM_CODE + len(self._alphabet)
                )
            )
        return successors

    def explain(self, name: str, items: Sequence[str]) -> list[bool]:
        """Return whether each of the pattern's items is in its longest common subsequence with `items`."""
        from rapidfuzz.distance import LCSseq

        text = self._texts[self._get_row(name)]
        is_matched = [False] * len(text)
        for block in LCSseq.editops(text, self._encode_items(items)).as_matching_blocks():
            is_matched[block.a : block.a + block.size] = [True] * block.size
        return is_matched

    def learn(
        self,
        items: Sequence[str],
        learning: Learning = DEFAULT_LEARNING,
        *,
        name: str | None = None,
        top: int = 1,
    ) -> LearningResult:
        """Store `items` as a new pattern, unless a score exceeds the novelty; that pattern is unchanged.

        With a `name`, `items` replaces the pattern of that name, regardless of the scores.
        """
        scores = self.match(items, top)
        winner, score = (name, 1.0) if name else next(iter(scores.items()), (None, 0.0))
        if items and winner is not None and winner in self and (name or score > learning.novelty):
            if self._count_example(winner, learning) is not None and name:
                self._write_row(self._rows[name], items)
            return LearningResult(winner, False, scores)
        if len(items) < max(learning.min_size, 1):
            return LearningResult(None, False, scores)
        result = self._create_pattern(name, learning, scores, top)
        self._write_row(len(self) - 1, items)
        return result

    def _clear_content(self) -> None:
        self._letters: dict[str, str] = {}
        self._alphabet: list[str] = []
        self._texts: list[str] = []
        self._bags = SparseMatrix()
        self._lengths = np.empty(16)

    def _encode_items(self, items: Iterable[str]) -> str:
        return "".join([self._letters.get(item, UNKNOWN_LETTER) for item in items])

    def _decode_items(self, text: str) -> list[str]:
        return [self._alphabet[ord(letter) - FIRST_ITEM_CODE] for letter in text]

    def _count_shared_items(self, text: str) -> Floats:
        """Return how many letters of `text` each pattern has, which bounds its alignment score."""
        return self._bags.compute_dot(encode_multiset(text), all_ones=True)

    def _write_row(self, row: int, items: Sequence[str]) -> None:
        for item in items:
            if item not in self._letters:
                if FIRST_ITEM_CODE + len(self._alphabet) > sys.maxunicode:
                    raise InputError(
                        f"item {item[:40]!r} exceeds the limit of {len(self._alphabet):,} distinct items"
                    )
                self._letters[item] = chr(FIRST_ITEM_CODE + len(self._alphabet))
                self._alphabet.append(item)
        text = self._encode_items(items)
        self._texts[row : row + 1] = [text]
        self._bags.set_row(row, encode_multiset(text))
        if row == len(self._lengths):
            self._lengths = np.resize(self._lengths, 2 * row)
        self._lengths[row] = len(text)

    def _remove_content(self, row: int) -> None:
        self._lengths[row] = self._lengths[len(self) - 1]
        swap_remove(self._texts, row)
        self._bags.remove_row(row)

    def _export_content(self) -> dict[str, Any]:
        letters = "".join(self._texts)
        indices = {letter: index for index, letter in enumerate(dict.fromkeys(letters))}
        return {
            "items": self._decode_items("".join(indices)),
            "sizes": np.fromiter(map(len, self._texts), np.int32),
            "members": np.fromiter(map(indices.__getitem__, letters), np.int32),
        }

    def _restore_content(self, state: Any) -> None:
        self._clear_content()
        for row, items in enumerate(state.list_sequences()):
            self._write_row(row, items)
