"""The base class of pattern spaces: names, age, salience and forgetting."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from cogwire.errors import InputError, format_unknown
from cogwire.patterns.settings import Floats, Learning

MIN_WEIGHT = 0.1  # relative to a pattern's largest; dropping the rest keeps patterns sparse
MIN_SALIENCE = 0.01  # a pattern is forgotten after about seven half-lives without a win
MAX_SUGGESTION_COUNT = 1000  # names searched for a spelling suggestion, which is slow

Key = TypeVar("Key")


class LearningResult(NamedTuple):
    """The result of learning one training example."""

    name: str | None  # the pattern that was trained, or None if the example was too small to create one
    created: bool
    scores: dict[str, float]  # the best scores before learning, best first; a new pattern is first, with 1


class PatternSpace(ABC):
    """Named patterns in a fixed order, except that the last pattern moves to a removed one's row."""

    kind: ClassVar[str]

    def __init__(self) -> None:
        self.age = 0.0  # elapsed ms, over all runs
        self.revision = 0  # incremented by every change, to invalidate caches
        self._last_name_number = 0
        self._names: list[str] = []
        self._rows: dict[str, int] = {}
        self._salience = array("d")  # at the latest win
        self._won_at = array("d")
        self._trained_at = array("d")
        self._example_counts = array("d")

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    @property
    def names(self) -> Sequence[str]:
        return self._names

    @abstractmethod
    def list_features(self, name: str) -> list[str]:
        """Return the pattern's features, in order."""

    def get_example_count(self, name: str) -> int:
        """Return the number of training examples that the pattern has learned."""
        return int(self._example_counts[self._get_row(name)])

    def get_example_counts(self) -> Floats:
        return np.array(self._example_counts)

    def rename(self, name: str, new_name: str) -> None:
        row = self._get_row(name)
        if new_name != name:
            self._check_new_name(new_name)
            self._names[row] = new_name
            self._rows[new_name] = self._rows.pop(name)
            self.revision += 1

    def remove(self, name: str) -> None:
        row = self._get_row(name)
        self._remove_content(row)
        self._rows[self._names[-1]] = row
        del self._rows[name]
        for column in (self._names, self._salience, self._won_at, self._trained_at, self._example_counts):
            swap_remove(column, row)
        self.revision += 1

    def elapse(self, ms: float) -> None:
        self.age += ms

    def compute_saliences(self, half_life: float = 0.0) -> Floats:
        """Return each pattern's salience, which halves every `half_life` ms after a win, unless that is 0."""
        saliences = np.array(self._salience)
        if half_life:
            saliences *= np.exp2((np.array(self._won_at) - self.age) / half_life)
        return saliences

    def reset_salience(self, name: str) -> None:
        """Count a win, which returns the pattern's salience to 1."""
        row = self._get_row(name)
        self._salience[row] = 1.0
        self._won_at[row] = self.age

    def forget(self, half_life: float) -> list[str]:
        """Remove the patterns whose salience is below `MIN_SALIENCE`, and return their names."""
        decayed = [
            self._names[row] for row in (self.compute_saliences(half_life) < MIN_SALIENCE).nonzero()[0]
        ]
        for name in decayed:
            self.remove(name)
        return decayed

    def export_state(self) -> dict[str, Any]:
        """Return a copy of the space, as JSON-serializable data and arrays."""
        return {
            "kind": self.kind,
            "age": self.age,
            "numbered": self._last_name_number,
            "names": list(self._names),
            "salience": np.array(self._salience),
            "won_at": np.array(self._won_at),
            "taught_at": np.array(self._trained_at),
            "lessons": np.array(self._example_counts, np.int64),
            **self._export_content(),
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """Replace the contents of this space by an exported `state`."""
        from cogwire.io.schema import decode_state  # msgspec would delay every start-up
        from cogwire.patterns.serialization import STATE_SCHEMAS

        if state["kind"] != self.kind:
            raise InputError(f"the state holds {state['kind']} patterns, not {self.kind} patterns")
        self._restore_content(saved := decode_state(state, STATE_SCHEMAS[self.kind]))
        self.age, self._last_name_number, self._names = saved.age, saved.numbered, saved.names
        self._rows = {name: row for row, name in enumerate(self._names)}
        self._salience, self._won_at, self._trained_at, self._example_counts = (
            array("d", column.tolist())
            for column in (saved.salience, saved.won_at, saved.taught_at, saved.lessons)
        )
        self.revision += 1

    @abstractmethod
    def _remove_content(self, row: int) -> None: ...

    @abstractmethod
    def _export_content(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_content(self, state: Any) -> None: ...

    def _get_row(self, name: str) -> int:
        if name not in self._rows:
            raise InputError(format_unknown("pattern", name, self._names[:MAX_SUGGESTION_COUNT]))
        return self._rows[name]

    def _name_scores(self, row_scores: Iterable[tuple[int, float]]) -> dict[str, float]:
        return {self._names[row]: score for row, score in row_scores}

    def _check_new_name(self, name: str) -> None:
        if not name.strip():
            raise InputError(f"a pattern name must not be blank, got {name!r}")
        if name in self._rows:
            raise InputError(f"the pattern name {name!r} is already used; choose another name")

    def _add_row(self, name: str, salience: float = 1.0) -> None:
        """Add a row for a new pattern. The caller appends its content."""
        self._check_new_name(name)
        self._rows[name] = len(self._names)
        self._names.append(name)
        self._salience.append(salience)
        self._won_at.append(self.age)
        self._trained_at.append(self.age)
        self._example_counts.append(1)
        self.revision += 1

    def _get_or_add_row(self, name: str) -> int:
        """Return the row of a pattern that is about to be written, adding it if it is new."""
        if name not in self._rows:
            self._add_row(name)
        self.revision += 1
        return self._rows[name]

    def _generate_name(self, name_format: str) -> str:
        if "{n}" not in name_format:
            if name_format.strip() and name_format not in self._rows:
                return name_format
            name_format += "_{n}"
        while True:
            self._last_name_number += 1
            if (name := name_format.replace("{n}", str(self._last_name_number))) not in self._rows:
                return name

    def _create_pattern(
        self, name: str | None, learning: Learning, scores: dict[str, float], top: int
    ) -> LearningResult:
        name = name or self._generate_name(learning.name_format)
        self._add_row(name, learning.salience)
        if len(scores) >= top:
            scores.popitem()
        return LearningResult(name, True, {name: 1.0, **scores})

    def _count_example(self, name: str, learning: Learning) -> float | None:
        """Count a win, and return the rate at which the pattern learns; None while it is refractory."""
        row = self._rows[name]
        self.reset_salience(name)
        if self.age - self._trained_at[row] < learning.refractory:
            return None
        updates = self._example_counts[row] - 1
        self._trained_at[row] = self.age
        self._example_counts[row] += 1
        self.revision += 1
        return learning.rate / (1 + learning.annealing * updates)


def swap_remove(column: Any, row: int) -> None:
    """Remove one item of a list or an array by moving the last item to its index."""
    column[row] = column[-1]
    del column[-1]


def scale_weights(weights: Collection[float]) -> list[float | None]:
    """Return `weights` divided by the largest, with None for those below `MIN_WEIGHT`."""
    max_weight, min_weight = max(weights), MIN_WEIGHT
    return [scaled if (scaled := weight / max_weight) >= min_weight else None for weight in weights]


def normalize_weights(weights: Mapping[Key, float]) -> dict[Key, float]:
    return {
        key: scaled for key, scaled in zip(weights, scale_weights(weights.values()), strict=True) if scaled
    }
