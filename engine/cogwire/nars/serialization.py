"""Converts a reasoner's state and settings to and from the format in `state_schema`."""

from collections import OrderedDict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple, fields
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from msgspec import structs

from cogwire.errors import InputError, format_unknown
from cogwire.io.archive import Archive
from cogwire.io.schema import Schema, decode_state, encode_state
from cogwire.nars import state_schema
from cogwire.nars.control.question_queue import Question
from cogwire.nars.control.task_queue import Task
from cogwire.nars.control.work_budget import WorkBudget
from cogwire.nars.decision import serialization as selector_serialization
from cogwire.nars.inference_cycle import InferenceCycle
from cogwire.nars.logic.belief import MAX_PROOF_DEPTH, Belief
from cogwire.nars.memory.concept_table import Concept, ConceptTable
from cogwire.nars.narsese.sentence import Sentence
from cogwire.nars.narsese.term_limits import MAX_STORED_DEPTH, MAX_STORED_SIZE
from cogwire.nars.narsese.terms import PLACEHOLDER, Term, compound, create_leaf, is_well_formed
from cogwire.nars.settings import Settings

SchemaT = TypeVar("SchemaT", bound=Schema)

ARCHIVE_KIND = "reasoner memory"
FILE_VERSION = 2
VERSION_1_DEFAULTS = {"capacity": 50_000, "question_capacity": 200}
BELIEF_ATTRIBUTES = ("input_belief", "best_belief", "event", "prediction")  # of a concept


@contextmanager
def reject_corrupt_state(file: Path | None = None) -> Iterator[None]:
    """Convert the errors that invalid saved data can cause to an `InputError` about `file`."""
    try:
        yield
    except InputError as error:
        raise InputError(error.message, file=file) from error
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"the saved state is corrupt ({error!s:.200}); save it again", file=file) from error


def save_file(path: Path, settings: Settings, state: dict[str, Any]) -> None:
    data = {"version": FILE_VERSION, "settings": asdict(settings), "state": state}
    Archive.from_state(data).save(path, ARCHIVE_KIND)


def load_file(path: Path) -> tuple[Any, Settings]:
    """Return the exported state and the settings in the file at `path`."""
    with reject_corrupt_state(path):
        saved = decode_state(Archive.load(path, ARCHIVE_KIND).to_state([Sentence]), state_schema.ReasonerFile)
        names = [setting.name for setting in fields(Settings)]
        if unknown_names := saved.settings.keys() - names:
            raise InputError(format_unknown("setting", min(unknown_names), names))
        # Version 1 saved its default capacities, which would now count as explicit ones.
        defaults = VERSION_1_DEFAULTS.items() if saved.version == 1 else ()
        values = dict(item for item in saved.settings.items() if item not in defaults)
        values["operations"] = tuple(values.get("operations", ()))
        return saved.state, Settings(**values)


def _copy_attributes(schema: type[SchemaT], source: object) -> SchemaT:
    return schema(*(getattr(source, name) for name in schema.__struct_fields__))


def _to_columns(schema: type[SchemaT], items: Collection[object]) -> Any:
    return schema(*(list(map(attrgetter(name), items)) for name in schema.__struct_fields__))


def _to_dict(state: Schema) -> dict[str, Any]:
    """Like `encode_state`, but without copying the columns, which would double the time of a snapshot."""
    items = zip(state.__struct_encode_fields__, structs.astuple(state), strict=True)
    return {key: _to_dict(value) if isinstance(value, Schema) else value for key, value in items}


def _to_rows(columns: Schema) -> list[dict[str, Any]]:
    rows = zip(*structs.astuple(columns), strict=True)
    return [dict(zip(columns.__struct_fields__, row, strict=True)) for row in rows]


class _Encoder:
    """Replaces terms and beliefs with their indices in `terms` and `beliefs`."""

    def __init__(self) -> None:
        self.terms: list[tuple[str, str | list[int]]] = []
        self.beliefs: list[Belief] = []
        self._indices: dict[Term | Belief, int] = {}

    def encode_term(self, term: Term) -> int:
        if term not in self._indices:
            self.terms.append((term.op, [self.encode_term(arg) for arg in term.args] or term.name))
            self._indices[term] = len(self.terms) - 1
        return self._indices[term]

    def encode_belief(self, belief: Belief) -> int:
        if belief not in self._indices:
            for premise in belief.premises:
                self.encode_belief(premise)
            self._indices[belief] = len(self.beliefs)
            self.beliefs.append(belief)
        return self._indices[belief]

    def encode_table(self, table: ConceptTable) -> Any:
        columns = _to_columns(state_schema.ConceptColumns, table.concepts.values())
        columns.term = list(map(self.encode_term, columns.term))
        for name in BELIEF_ATTRIBUTES:
            setattr(columns, name, [cell and self.encode_belief(cell) for cell in getattr(columns, name)])
        return columns

    def encode_question(self, question: Question) -> state_schema.QuestionState:
        return structs.replace(
            _copy_attributes(state_schema.QuestionState, question),
            sentence=question.sentence.to_plain(),
            term=self.encode_term(question.term),
            best_answer=question.best_answer and self.encode_belief(question.best_answer),
            watched_terms=list(map(self.encode_term, question.watched_terms)),
        )

    def build_belief_columns(self) -> Any:
        """Call this last: it lists the beliefs that have been encoded."""
        columns = _to_columns(state_schema.BeliefColumns, self.beliefs)
        columns.term = list(map(self.encode_term, columns.term))
        columns.premises = [[self._indices[premise] for premise in row] for row in columns.premises]
        columns.is_eternalized = [not value for value in columns.is_eternalized]
        return columns


class _Decoder:
    """Rebuilds terms and beliefs. Raises `ValueError` or `LookupError` if they are inconsistent."""

    def __init__(self, state: state_schema.ReasonerState) -> None:
        self.terms: list[Term] = []
        self.beliefs: list[Belief] = []
        self._depths: dict[Term | Belief, int] = {}
        for op, parts in state.terms:
            self.terms.append(self._decode_term(op, parts))
        for row in _to_rows(state.beliefs):
            self.beliefs.append(self._decode_belief(row))

    def _check_depth(self, item: Term | Belief, children: Collection[Term | Belief], max_depth: int) -> None:
        self._depths[item] = depth = 1 + max(map(self._depths.__getitem__, children), default=0)
        _require_valid(depth <= max_depth, "a term or proof is nested too deeply")

    def _decode_term(self, op: str, parts: str | list[int]) -> Term:
        term = (
            create_leaf(op, parts) if isinstance(parts, str) else compound(op, [self.terms[i] for i in parts])
        )
        self._check_depth(term, term.args, MAX_STORED_DEPTH)
        _require_valid(is_well_formed(term) and term.size <= MAX_STORED_SIZE, "a term is malformed")
        return term

    def _decode_belief(self, row: dict[str, Any]) -> Belief:
        belief = Belief(**row)
        belief.term, belief.is_eternalized = self.get_term(row["term"]), not belief.is_eternalized
        belief.premises = tuple(self.beliefs[index] for index in row["premises"])
        self._check_depth(belief, belief.premises, 2 * MAX_PROOF_DEPTH)
        return belief

    def get_term(self, index: int) -> Term:
        _require_valid(self.terms[index] is not PLACEHOLDER, "a placeholder is outside an image")
        return self.terms[index]

    def get_belief(self, index: int | None) -> Belief | None:
        return None if index is None else self.beliefs[index]

    def decode_question(self, saved: state_schema.QuestionState) -> Question:
        question = Question(**structs.asdict(saved))
        question.sentence, question.term = Sentence.from_plain(saved.sentence), self.get_term(saved.term)
        question.best_answer = self.get_belief(saved.best_answer)
        question.watched_terms = tuple(map(self.get_term, saved.watched_terms))
        return question

    def decode_table(self, columns: Any, holds_input: bool) -> ConceptTable:
        columns.term = list(map(self.get_term, columns.term))
        for name in BELIEF_ATTRIBUTES:
            setattr(columns, name, list(map(self.get_belief, getattr(columns, name))))
        if columns.pinned is None:
            columns.pinned = [
                holds_input and belief is not None and belief.is_input and not belief.is_eternalized
                for belief in columns.input_belief
            ]
        concepts = [Concept(**row) for row in _to_rows(columns)]
        serials = list(filter(None, columns.serial))
        is_unique = len(set(serials)) == len(serials) and len(set(columns.term)) == len(concepts)
        _require_valid(is_unique, "a concept is listed twice")
        table = ConceptTable()
        for concept in sorted(concepts, key=lambda concept: concept.serial):
            terms = {belief.term for belief in (*concept.list_eternal(), *concept.list_beliefs())}
            _require_valid(terms <= {concept.term}, "a belief is in the wrong concept")
            table.add_concept(concept)
        table.concepts = OrderedDict(zip(columns.term, concepts, strict=True))
        return table


def _require_valid(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def export_cycle(cycle: InferenceCycle) -> dict[str, Any]:
    """Return the state of `cycle` as JSON-serializable data and arrays. Its `senses` is None."""
    encoder, memory, queue, buffer = _Encoder(), cycle.memory, cycle.task_queue, cycle.event_buffer
    tables = memory.input_table, memory.derived_table, memory.goal_table
    budgets: Any = [astuple(budget) for budget in (queue.work_budget, *cycle.questions.work_budgets)]
    state = state_schema.ReasonerState(
        now=cycle.now,
        inputs=cycle.input_count,
        random=(cycle.random.getstate(), cycle.action_selector.random.getstate()),
        counts=_copy_attributes(state_schema.MemoryCounts, memory),
        concepts=state_schema.ConceptTables(*map(encoder.encode_table, tables)),
        activity=[(encoder.encode_term(term), *entry) for term, entry in memory.activity.items()],
        tasks=[(*task[:4], encoder.encode_belief(task.belief), task.is_recurring) for task in queue.tasks],
        attention=_copy_attributes(state_schema.TaskQueueCounts, queue),
        credit=budgets,
        events=list(map(encoder.encode_belief, buffer.events)),
        changes=[encoder.encode_belief(event) for events in memory.changes.values() for event in events],
        sequences=list(map(encoder.encode_belief, buffer.sequences)),
        expected=[(deadline, encoder.encode_belief(belief)) for deadline, belief in buffer.anticipations],
        questions=encode_state(list(map(encoder.encode_question, cycle.questions.active.values()))),
        beliefs=encoder.build_belief_columns(),
        terms=encoder.terms,
        procedures=None,
        senses=None,
    )
    return {**_to_dict(state), "procedures": selector_serialization.export_state(cycle.action_selector)}


def restore_cycle(cycle: InferenceCycle, data: Any) -> None:
    """Fill the new `cycle` from `data`, a result of `export_cycle`."""
    state = decode_state(data, state_schema.ReasonerState)
    decoder, memory, queue, buffer = _Decoder(state), cycle.memory, cycle.task_queue, cycle.event_buffer
    beliefs = decoder.beliefs
    cycle.now, cycle.input_count = state.now, state.inputs
    vars(memory).update(structs.asdict(state.counts))
    memory.input_table = decoder.decode_table(state.concepts.told, holds_input=True)
    memory.derived_table = decoder.decode_table(state.concepts.derived, holds_input=False)
    memory.goal_table = decoder.decode_table(state.concepts.goals, holds_input=True)
    concepts = *memory.iter_concepts(), *memory.goal_table.concepts.values()
    _require_valid(all(concept.serial <= memory.serial for concept in concepts), "counts.serial is too low")
    memory.activity = {decoder.terms[index]: (priority, time) for index, priority, time in state.activity}
    _require_valid(all(time <= cycle.now for *_, time in state.activity), "an activity time is after now")
    for index in state.changes:
        memory.record_change(beliefs[index].term, [beliefs[index]])
    queue.tasks = [Task(*row[:4], beliefs[row[4]], row[5]) for row in state.tasks]
    vars(queue).update(structs.asdict(state.attention))
    queue.work_budget, *cycle.questions.work_budgets = (WorkBudget(*row) for row in state.credit)
    buffer.events = [beliefs[index] for index in state.events]
    buffer.sequences = [beliefs[index] for index in state.sequences]
    buffer.anticipations = [(deadline, beliefs[index]) for deadline, index in state.expected]
    for _, prediction in buffer.anticipations:
        _require_valid(len(prediction.premises) == 2, "a prediction does not have two premises")
    for question in state.questions:
        cycle.questions.add_question(decoder.decode_question(question))
    cycle.questions.rebuild_queues()
    selector_serialization.restore_state(cycle.action_selector, state.procedures)
    cycle.random.setstate(state.random[0])
    cycle.action_selector.random.setstate(state.random[1])
