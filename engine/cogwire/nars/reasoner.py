"""The reasoner's public interface. `serialization` and perception need numpy, so they are imported late."""

from collections.abc import Iterable, Iterator
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogwire.errors import InputError
from cogwire.nars import listings, memory_queries
from cogwire.nars.control.backward_chaining import BackwardChainer
from cogwire.nars.decision.builtin_operations import Operation
from cogwire.nars.explanations import Proof, build_failure_tree, build_proof
from cogwire.nars.inference_cycle import InferenceCycle
from cogwire.nars.logic.belief import Belief
from cogwire.nars.logic.temporal_order import get_occurrence_time, strip_intervals
from cogwire.nars.narsese.parser import parse_term
from cogwire.nars.narsese.sentence import GOAL, JUDGEMENT, QUEST, Sentence, parse
from cogwire.nars.narsese.term_limits import find_limit_violation
from cogwire.nars.narsese.terms import MAX_CYCLES, Term, create_operator, normalize_term
from cogwire.nars.perception.batch import Batch
from cogwire.nars.reports import Answer, Report
from cogwire.nars.settings import Settings

if TYPE_CHECKING:
    from cogwire.nars.perception.perception_channel import PerceptionChannel


class Reasoner:
    """A non-axiomatic reasoning system. The same settings, seed and input always give the same output."""

    TYPE_TAG = "Reasoner"

    def __init__(self, settings: Settings | None = None, seed: int = 0, report_derived: bool = False) -> None:
        self._seed = seed
        self._cycle = InferenceCycle(settings or Settings(), seed)
        self._cycle.report_derived = report_derived
        self.perception: PerceptionChannel | None = None
        """What it has learned from batches, and its latest classification; None until a batch arrives."""

    @property
    def settings(self) -> Settings:
        return self._cycle.memory.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._cycle.memory.settings = self._cycle.action_selector.settings = settings
        self._cycle.memory.evict_to_size(self._cycle.memory.capacity)
        self._cycle.questions.rebuild_queues()

    @property
    def report_derived(self) -> bool:
        """Whether reports list derived beliefs. It changes no result."""
        return self._cycle.report_derived

    @report_derived.setter
    def report_derived(self, is_enabled: bool) -> None:
        self._cycle.report_derived = is_enabled

    @property
    def time(self) -> int:
        """The number of cycles so far."""
        return self._cycle.now

    @property
    def cycles_until_work(self) -> int | None:
        """The cycles (at least 1) until anything happens; None if nothing will without new input."""
        due_time = self._cycle.due_time
        return None if due_time is None else due_time - self._cycle.now

    def tell(self, sentence: Sentence | Batch | str) -> Report:
        """Input a judgement, goal or question, and run one cycle."""
        return self.receive([sentence], cycles=1)

    def receive(self, sentences: Iterable[Sentence | Batch | str], cycles: int = 0) -> Report:
        """Input simultaneous `sentences` (judgements first, then goals and questions), then run `cycles`."""
        if isinstance(sentences, str):
            raise InputError(f"sentences must be a list, got {sentences!r:.40}; for one sentence, use tell")
        cycle, cycles = self._cycle, _validate_cycles(cycles)
        batches, judgements, others, readings = [], [], [], {}
        for item in sentences:
            if isinstance(item, Batch):
                batches.append(item)
            elif (sentence := _to_sentence(item)).punctuation != JUDGEMENT:
                others.append(sentence)
            elif sentence.reading and not sentence.tense:
                readings[sentence.term] = sentence
            else:
                judgements.append(sentence)
        if readings:
            cycle.memory.withdraw_readings(readings, cycle.now)
            judgements += readings.values()
        for sentence in judgements + others:
            cycle.add_sentence(sentence)
        if batches:
            self.perception = self.perception or _create_perception(cycle)
            cycle.receive_batches(self.perception, batches)
        return self._run_cycles(cycles)

    def restore_belief(self, sentence: Sentence, origin: listings.Origin) -> Report:
        """Restore a belief of `list_origins` without counting its evidence twice. It takes no cycle."""
        listings.restore_belief(self._cycle, _to_sentence(sentence), origin)
        return self._run_cycles(0)

    def _run_cycles(self, cycles: int) -> Report:
        cycle = self._cycle
        if cycle.operation_depth:  # called by an operation: the outer call reports, and advances the clock
            return Report()
        if cycles:
            cycle.run_cycles(cycles)
        report, cycle.report = cycle.report, Report()
        return report

    def step(self, cycles: int = 1) -> Report:
        """Run `cycles`. Any split of them into calls gives the same result, and idle ones cost nothing."""
        return self._run_cycles(_validate_cycles(cycles))

    def ask(self, question: Sentence | str, cycles: int = 100) -> Answer | None:
        """Input `question`, run `cycles`, and return the best answer. The question stays active."""
        question = _to_sentence(question)
        if question.truth is not None:
            raise InputError(f"{question.text} is not a question; end it with '?'")
        answers = self.receive([question], cycles).answers
        return next((answer for answer in reversed(answers) if answer.question == question), None)

    def register(self, name: str, function: Operation) -> None:
        """Call `function` with the arguments after `{SELF}` whenever `^name` is executed."""
        self._cycle.operations[create_operator(name).name] = function

    def reset(self) -> None:
        """Discard everything but the settings and the registered operations."""
        self._replace_state(InferenceCycle(self.settings, self._seed), None)

    def _replace_state(self, cycle: InferenceCycle, perception: "PerceptionChannel | None") -> None:
        cycle.operations, cycle.report_derived = self._cycle.operations, self._cycle.report_derived
        self._cycle, self.perception = cycle, perception

    # No method below changes a later result, apart from `restore_state` and `load`.

    def explain(self, subject: Belief | Answer | Sentence | str) -> Proof:
        """Return the proof of a belief or of a question's best answer, or else where the search failed."""
        if isinstance(subject, Answer | Belief):
            return build_proof(subject.belief if isinstance(subject, Answer) else subject, self.time)
        sentence = _to_sentence(subject)
        search = self._create_search(sentence)
        concept = self._cycle.memory.get_task_concept(search.root.term, sentence.punctuation)
        stored, is_goal = concept.list_beliefs() if concept else [], sentence.punctuation in (GOAL, QUEST)
        matches = [b for b in stored if (b.time is None) != bool(sentence.tense)] or stored * is_goal
        if matches and (sentence.truth or is_goal):
            return build_proof(max(matches, key=search.rank_answer), self.time)
        if not is_goal:
            search.search_answers(self.settings.question_budget // 4)
        answer = search.best_answer
        return build_proof(answer, self.time) if answer else build_failure_tree(search, sentence)

    def missing(self, question: Sentence | str) -> Proof:
        """Return `question` with the sub-questions that would give it a strong answer; none if it has one."""
        search = self._create_search(sentence := _to_sentence(question))
        search.search_answers(self.settings.question_budget // 8, is_exhaustive=True)
        if search.best_answer and search.best_answer.confidence > 0.5:
            search.nodes.clear()
        return build_failure_tree(search, sentence)

    def answers(self, question: Sentence | str, limit: int = 10) -> list[Belief]:
        """Return up to `limit` answers that a search finds now, the best first."""
        search = self._create_search(_to_sentence(question))
        search.search_answers(self.settings.question_budget // 4, is_exhaustive=True)
        return search.list_answers()[:limit]

    def _create_search(self, sentence: Sentence) -> BackwardChainer:
        term = normalize_term(strip_intervals(sentence.term)[0])
        time = get_occurrence_time(sentence.tense, self.time)
        return BackwardChainer(self._cycle.memory, self._cycle.finders, term, time, self.time)

    def active_concepts(self, limit: int = 20) -> list[tuple[Term, float]]:
        """Return the `limit` terms of highest priority (0 to 1), the highest first."""
        return memory_queries.list_active_terms(self._cycle.memory, self.time, limit)

    def get_priority(self, term: Term) -> float:
        return self._cycle.memory.get_priority(term, self.time)

    def beliefs(
        self, search: str = "", sort: str = "priority", limit: int = 100, descending: bool | None = None
    ) -> list[Belief]:
        """Return the beliefs whose text has every word of `search`. `sort` is priority, expectation,
        confidence, frequency, created, rule or text. By default, numbers descend and text ascends."""
        return memory_queries.list_beliefs(self._cycle, search, sort, descending, limit)

    def list_origins(self) -> Iterator[tuple[Belief, listings.Origin]]:
        """Yield every eternal belief, with the origin that `restore_belief` needs."""
        return listings.list_origins(self._cycle)

    def list_input_beliefs(self) -> list[Belief]:
        """Return the eternal beliefs that rest on input alone."""
        concepts = self._cycle.memory.input_table.concepts.values()
        return [concept.input_belief for concept in concepts if concept.input_belief]

    def hypotheses(self) -> list[Belief]:
        """Return the procedural hypotheses, the highest expectation first."""
        return sorted(self._cycle.action_selector.find_beliefs(None), key=lambda belief: -belief.expectation)

    def network(self, around: Term | str | None = None, limit: int = 40) -> memory_queries.Network:
        """Return up to `limit` terms near `around`, or else the most active, with the statements on them."""
        term = parse_term(around) if isinstance(around, str) else around
        centre = term and normalize_term(term)
        return memory_queries.build_network(self._cycle.memory, self.time, centre, limit)

    def counts(self) -> memory_queries.Counts:
        cycle, memory = self._cycle, self._cycle.memory
        sizes = len(memory), len(memory.input_table.concepts), len(memory.goal_table.concepts)
        pending = len(cycle.questions.active), len(cycle.task_queue.tasks)
        totals = cycle.input_count, memory.evicted_count, memory.evicted_input_count
        return memory_queries.Counts(*sizes, *pending, *totals)

    def export_state(self) -> dict[str, Any]:
        """Return all but the settings and registered operations, as JSON-serializable data and arrays."""
        from cogwire.nars import serialization

        perception_state = self.perception and self.perception.export_state()
        return serialization.export_cycle(self._cycle) | {"senses": perception_state}

    def restore_state(self, saved: Any) -> None:
        """Continue exactly from a result of `export_state`. If `saved` is corrupt, nothing changes."""
        self._rebuild_state(saved, self.settings)

    def _rebuild_state(self, saved: Any, settings: Settings, file: Path | None = None) -> None:
        from cogwire.nars import serialization

        cycle, perception = InferenceCycle(settings, self._seed), None
        with serialization.reject_corrupt_state(file):
            serialization.restore_cycle(cycle, saved)
            if saved["senses"]:
                perception = _create_perception(cycle)
                perception.restore_state(saved["senses"], cycle.now)
        self._replace_state(cycle, perception)

    def save(self, path: Path | str) -> None:
        """Write the state and the settings to the file at `path`."""
        from cogwire.nars import serialization

        serialization.save_file(Path(path), self.settings, self.export_state())

    def load(self, path: Path | str) -> None:
        """Replace the state and the settings with those in the file at `path`."""
        from cogwire.nars import serialization

        self._rebuild_state(*serialization.load_file(Path(path)), Path(path))


def _validate_cycles(cycles: int) -> int:
    if not 0 <= cycles <= MAX_CYCLES:
        raise InputError(f"cycles must be from 0 to {MAX_CYCLES:,}, got {cycles!r:.40}")
    return index(cycles)


def _to_sentence(sentence: Sentence | str) -> Sentence:
    if isinstance(sentence, str):
        return parse(sentence)
    if sentence.term.args and (message := find_limit_violation(sentence.term)):
        raise InputError(message)
    return sentence


def _create_perception(cycle: InferenceCycle) -> "PerceptionChannel":
    from cogwire.nars.perception.perception_channel import PerceptionChannel

    return PerceptionChannel(cycle.memory)
