"""The base class of pattern memories: the space, learning parameters, output and Patterns table."""

import heapq
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Generic

from cogwire.errors import InputError
from cogwire.formats.cell_text import normalize_unicode
from cogwire.formats.feature_records import Term, format_terms, parse_terms, split_name
from cogwire.io.text_files import read_lines
from cogwire.patterns import Learning, LearningResult
from cogwire.runtime import (
    Action,
    Bars,
    Block,
    Curves,
    Dynamic,
    File,
    Flag,
    Integer,
    Milliseconds,
    Number,
    Query,
    SignalInput,
    SignalOutput,
    Space,
    State,
    Table,
    Text,
    view,
)
from cogwire_blocks.memory._pattern_store import PatternStore, Preset, S

MAX_NAME_LENGTH = 60  # characters of a generated name, which must fit in a view
MAX_BAR_COUNT = 20  # more would be too thin to label
MAX_CHECKED_LINE_COUNT = 200  # checking a whole file would take as long as loading it
PATTERN_COLUMNS = ("Pattern", "Size", "Examples", "Salience", "Features")
PATTERN_ACTIONS = (
    Action("rename", "Rename", "New name"),
    Action("edit", "Edit", "Features", column=PATTERN_COLUMNS.index("Features")),
    Action("delete", "Delete"),
)


class PatternMemory(Generic[S], Block):
    category = "memory"

    in_ = SignalInput("Features to match and to learn.", levels=True)
    probe = SignalInput("Features to match only.", levels=True)
    label = SignalInput("The name of the pattern that the input trains.", levels=True)
    out = SignalOutput("The score of each pattern that matches, from 0 to 1.")

    space = Space("The pattern space, which blocks may share. By default, the block's own name.")
    learn = Flag(True, "Whether `in` trains the memory.")
    novelty = Dynamic(Number(0.9, "An input becomes a new pattern unless some score exceeds this.", 0, 1))
    top = Integer(100, "The maximum number of scores to send.", low=1)
    name_format = Text(
        "{space}_{n}", "The name of a new pattern: {n} is its number, and {items} its features."
    )
    patterns = Text(
        "", "Initial patterns, one per line, as in dog = fur, barks: 0.5.", syntax="records", restart=True
    )
    path = File("A file of initial patterns, in the same notation.", patterns="*.txt")
    keep_case = Flag(
        False, "Preserve the case of initial patterns. Inputs are lower case.", advanced=True, restart=True
    )
    min_size = Integer(1, "The minimum number of features in a new pattern.", low=1, advanced=True)
    salience = Dynamic(Number(1.0, "A new pattern's salience; a win resets it to 1.", 0.05, 1, advanced=True))
    half_life = Milliseconds(
        0,
        "Salience halves in this time, and a pattern is forgotten below 0.01. 0 means never.",
        advanced=True,
    )
    refractory = Milliseconds(
        0, "The time after a training example in which a pattern is not updated.", advanced=True
    )
    monitor = Flag(False, "Report each pattern that is created, trained or forgotten.", advanced=True)
    duration = Dynamic(
        Milliseconds(0, "How long a score stays on; 0 means while its pattern matches.", advanced=True)
    )
    send_zeros = Flag(True, "Send 0 for a pattern when it stops matching.", advanced=True)

    held_scores = State(dict[str, float]())  # the scores that are on without a duration
    latest_scores = State(dict[str, float]())  # shown in the views after the input's release
    has_advised = State(False)

    curves = Curves("Scores", "out")

    def create_space(self) -> S:
        raise NotImplementedError

    def list_terms(self, name: str) -> list[Term]:
        raise NotImplementedError

    def store_terms(self, space: S, name: str, terms: Sequence[Term]) -> None:
        raise NotImplementedError

    def parse_preset(self, text: str) -> list[Term]:
        """Parse the features of an initial pattern."""
        return parse_terms(text.replace("\t", ","))

    def check(self) -> None:
        self._check_presets(self.patterns.splitlines())

    def check_contents(self) -> None:
        if self.path:
            self._check_presets(islice(read_lines(self.path), MAX_CHECKED_LINE_COUNT), self.path)

    def begin(self) -> None:
        self._store = self.store(self.space, lambda: PatternStore(self.create_space(), self.now))
        if type(getattr(self._store, "space", None)) is not type(self.create_space()):
            raise InputError(f"space {self.space!r} holds another kind of memory; choose another name")
        self.memory: S = self._store.space
        presets = self._read_presets(self.memory, read_lines(self.path), self.path) if self.path else {}
        self._store.add_presets(presets | self._read_presets(self.memory, self.patterns.splitlines()))

    def configure(self) -> None:
        if self.half_life or self.space == self.name:  # a sharing block's default does not override
            self._store.half_life = self.half_life
        self._name_format = self.name_format.replace("{space}", self.space.rpartition("/")[2])

    def learns_from(self, port: str) -> bool:
        return self.learn and port != "probe"

    def summarize_knowledge(self) -> Any:
        return {
            name: (format_terms(self.list_terms(name)), self.memory.get_example_count(name))
            for name in self.memory
        }

    def finish(self) -> None:
        self.age_space()

    def export_state(self) -> Any:
        return {**super().export_state(), "aged_until": self._store.aged_until}

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self._store.aged_until = state["aged_until"]

    def age_space(self) -> None:
        self._store.advance_age(self.now)
        if self.half_life:
            for name in self.memory.forget(self.half_life):
                self._notify_monitor(f"forgot {name}")

    def create_learning(self, items: Iterable[str], rate: float = 0.0, annealing: float = 0.0) -> Learning:
        name_format = self._name_format
        if "{items}" in name_format:
            name_format = name_format.replace(
                "{items}", _join_items(list(islice(items, MAX_NAME_LENGTH + 1)))
            )
        return Learning(
            self.novelty(), rate, annealing, self.min_size, self.salience(), self.refractory, name_format
        )

    def report_learning(self, result: LearningResult) -> dict[str, float]:
        if result.name:
            self._notify_monitor(f"{'created' if result.created else 'trained'} {result.name}")
        return result.scores

    def refresh_winner(self, scores: Mapping[str, float]) -> None:
        """Reset the best match's salience, so that recognition also prevents forgetting."""
        if self.half_life and scores and scores[best := next(iter(scores))] > self.novelty():
            self.memory.reset_salience(best)

    def send_scores(self, scores: dict[str, float], is_new_input: bool) -> None:
        """Send `scores`: all of them for a new input, and otherwise only those that changed."""
        before, self.held_scores = self.held_scores, {}
        pulses: dict[int, dict[str, float]] = {}
        if self.settings["duration"] == 0:
            self.held_scores = scores
        else:
            for name, score in scores.items():
                pulses.setdefault(self.duration(name, score), {})[name] = score
            self.held_scores = pulses.pop(0, {})
        frame = {name: 0.0 for name in before if name not in self.held_scores} if self.send_zeros else {}
        frame.update(
            self.held_scores
            if is_new_input
            else {n: s for n, s in self.held_scores.items() if s != before.get(n)}
        )
        self.out.send(frame)
        if is_new_input:
            for duration, pulse in pulses.items():
                self.out.pulse(pulse, duration)

    def receive(self, control: str, value: Any) -> None:
        name, text = value
        self.memory.get_example_count(name)  # rejects an unknown pattern
        if control == "rename":
            self.memory.rename(name, text.strip())
            self.latest_scores = {
                text.strip() if pattern == name else pattern: score
                for pattern, score in self.latest_scores.items()
            }
        elif control == "edit":
            self.store_terms(self.memory, name, parse_terms(text))
        elif control == "delete":
            self.memory.remove(name)

    def get_examined_name(self, query: Query) -> str:
        """Return the selected pattern, or else the latest best match, or else an empty string."""
        return next((name for name in (query.selected, *self.latest_scores) if name in self.memory), "")

    @view("Matches", Bars)
    def draw_matches(self, query: Query) -> Bars:
        matches = (match for match in self.latest_scores.items() if match[0] in self.memory)
        return Bars(dict(islice(matches, MAX_BAR_COUNT)))

    @view("Patterns", Table, actions=PATTERN_ACTIONS)
    def draw_patterns(self, query: Query) -> Table:
        """Like `Table.of`, but it formats only the selected rows, since a space may be large."""
        memory, search_text = self.memory, query.search.casefold()
        saliences = memory.compute_saliences(self.half_life)
        cells: list[Callable[[int], Any]] = [
            memory.names.__getitem__,
            lambda row: len(memory.list_features(memory.names[row])),
            lambda row: memory.get_example_count(memory.names[row]),
            saliences.item,
            lambda row: format_terms(self.list_terms(memory.names[row])),
        ]
        rows: Sequence[int] = range(len(memory))
        if search_text:
            texts = (", ".join((name, *memory.list_features(name))).casefold() for name in memory)
            rows = [row for row, text in enumerate(texts) if search_text in text]
        if query.sort is None:
            selected_rows = rows[: query.limit]
        else:
            select_top = heapq.nlargest if query.descending else heapq.nsmallest
            selected_rows = select_top(query.limit, rows, key=cells[query.sort])
        return Table(PATTERN_COLUMNS, [[cell(row) for cell in cells] for row in selected_rows], len(rows))

    def _check_presets(self, lines: Iterable[str], file: Path | None = None) -> None:
        for preset in self._read_presets(self.create_space(), lines, file).values():
            preset.write()

    def _read_presets(self, space: S, lines: Iterable[str], file: Path | None = None) -> dict[str, Preset]:
        """Return each line's pattern. One without a name is named after its features."""

        def write_preset(name: str, terms: Sequence[Term], line_number: int) -> None:
            with _locate_errors(file, line_number):
                self.store_terms(space, name, terms)

        presets: dict[str, Preset] = {}
        stored: dict[str, str] = {}
        for number, raw_line in enumerate(lines, 1):
            line = normalize_unicode(raw_line if self.keep_case else raw_line.lower()).strip(" \t")
            if not line.strip(",; \t\xa0") or line.startswith("# "):
                continue
            name, text = split_name(line)
            with _locate_errors(file, number):
                terms = self.parse_preset(text)
                name = name or _join_items([term.feature for term in terms], len(text) + len(terms))
                if stored.setdefault(name, text) != text:
                    raise InputError(f"pattern {name!r} is listed twice; give each pattern its own name")
            digest = zlib.crc32(json.dumps(terms).encode())
            presets[name] = Preset(digest, partial(write_preset, name, terms, number))
        return presets

    def advise_once(self, text: str) -> None:
        """Notify, once per run, that the parameters do not suit the input."""
        if not self.has_advised:
            self.has_advised = True
            self.notify(text)

    def _notify_monitor(self, text: str) -> None:
        if self.monitor:
            self.notify(text)


@contextmanager
def _locate_errors(file: Path | None, line_number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if file:
            raise InputError(error.message, file=file, line=line_number) from None
        raise InputError(f"line {line_number} of the patterns: {error.message}") from None


def _join_items(items: Sequence[str], max_length: int = MAX_NAME_LENGTH) -> str:
    """Join single characters directly, and longer items with spaces."""
    text = ("" if all(len(item) == 1 for item in items) else " ").join(items)
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
