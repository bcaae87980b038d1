"""The control loop: handles input, processes tasks, answers questions and executes operations."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

from cogwire.nars.control.backward_chaining import BackwardChainer
from cogwire.nars.control.condition_solver import ConditionSolver
from cogwire.nars.control.forward_chaining import COMPOSITION_RULES, Derivation, compute_task_priority
from cogwire.nars.control.question_queue import Question, QuestionQueue, get_initial_budget
from cogwire.nars.control.task_queue import Task, TaskQueue
from cogwire.nars.decision import builtin_operations
from cogwire.nars.decision.action_selector import ActionSelector
from cogwire.nars.logic.belief import INPUT, REVISION, Belief, accumulate_event, eternalize_event
from cogwire.nars.logic.stamp import FIRST_EVENT_ID, FIRST_READING_ID, UNTRACKED_ID
from cogwire.nars.logic.temporal_order import ORDERED_OPS, Intervals, get_occurrence_time, strip_intervals
from cogwire.nars.logic.unification import is_answer
from cogwire.nars.memory.belief_source import BeliefFinder
from cogwire.nars.memory.concept_memory import INPUT_ACTIVATION, Memory
from cogwire.nars.memory.concept_table import Concept
from cogwire.nars.memory.event_buffer import EventBuffer
from cogwire.nars.narsese.sentence import GOAL, JUDGEMENT, QUEST, QUESTION, Sentence
from cogwire.nars.narsese.terms import CONDITIONALS, QUERY, Term, is_operation, normalize_term
from cogwire.nars.narsese.truth import Truth
from cogwire.nars.perception.batch import Batch
from cogwire.nars.reports import Answer, Execution, Report
from cogwire.nars.settings import Settings

if TYPE_CHECKING:
    from cogwire.nars.perception.perception_channel import PerceptionChannel

ETERNALIZED_PRIORITY = 0.3  # of an event's eternal form, which is processed after the event itself
MIN_ANTICIPATION_EXPECTATION = 0.6  # a lower value puts weaker predictions to the test
MAX_OPERATION_DEPTH = 16  # ends a recursion of operations that cause one another within a cycle


class InferenceCycle:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.now = 0
        self.input_count = 0
        self.random = Random(seed)
        self.memory = Memory(settings)
        self.task_queue = TaskQueue(self.memory, self.random)
        self.event_buffer = EventBuffer()
        self.questions = QuestionQueue(self.memory)
        selector_random = Random(self.random.getrandbits(64))
        self.action_selector = ActionSelector(settings, selector_random, ConditionSolver(self.memory))
        self.operations = builtin_operations.create_builtin_operations()
        self.report = Report()
        self.report_derived = False
        self.operation_depth = 0

    @property
    def due_time(self) -> int | None:
        """The next cycle that has work to do."""
        earliest, anticipations = self.action_selector.due_cycle, self.event_buffer.anticipations
        deadline = anticipations[0][0] if anticipations else None
        for time in (self.task_queue.due_time, self.questions.due_time, deadline):
            if time is not None and (earliest is None or time < earliest):
                earliest = time
        return earliest if earliest is None else max(earliest, self.now + 1)

    @property
    def finders(self) -> list[BeliefFinder]:
        """The lookup functions of the beliefs that are stored outside concept memory."""
        return [self.action_selector.find_beliefs, *self.memory.external_finders]

    def run_cycles(self, cycles: int) -> None:
        end = self.now + cycles
        while (now := self.due_time) is not None and now <= end:
            self.now = now
            while task := self.task_queue.pop_due_task(now):
                self._process_task(task)
            for counterexample in self.event_buffer.expire_anticipations(self.memory, now):
                self._add_conclusion(counterexample)
            for expedited in self.questions.list_expedited():
                self._search_answer(expedited)
            if question := self.questions.get_due_question(now):
                self._search_answer(question)
            if self.action_selector.due_cycle is not None and self.action_selector.due_cycle <= now:
                self._execute_operations(self.action_selector.run_due_work(now))
        self.now = end

    def _report_derived(self, *beliefs: Belief) -> None:
        if self.report_derived:
            self.report.derived += beliefs

    # Input

    def add_sentence(self, sentence: Sentence, is_internal: bool = False) -> None:
        """Process an input sentence. One that `is_internal` is the result of an operation."""
        term, time = sentence.term, get_occurrence_time(sentence.tense, self.now)
        intervals: Intervals = ()
        if term.op in ORDERED_OPS:
            term, intervals = strip_intervals(term)
            term = normalize_term(term)
        if sentence.truth is None:
            budget = get_initial_budget(self.memory.settings)
            self._add_question(Question(sentence, term, time, is_internal, budget))
            return
        if time is None:
            self.memory.check_input_limit(term, sentence.punctuation)
        belief = self.create_input(term, sentence.truth, time)
        belief.punctuation, belief.intervals = sentence.punctuation, intervals
        if sentence.reading and time is None and not term.variables:
            belief.stamp = (self.input_count + FIRST_READING_ID,)
        if sentence.reported:
            belief.stamp = (UNTRACKED_ID, *belief.stamp)
        if is_internal:
            self._report_derived(belief)
        else:
            self.report.inputs.append(belief)
        if belief.punctuation == GOAL:
            self._add_goal(belief)
        else:
            self._add_judgement(belief)

    def create_input(self, term: Term, truth: Truth, time: int | None) -> Belief:
        """Return a judgement whose stamp is a new input id."""
        self.input_count = input_id = self.input_count + 1
        if time is not None:
            input_id += FIRST_EVENT_ID
        elif term.variables and term.op in CONDITIONALS:
            input_id = -1 - input_id
        return Belief(term, truth[0], truth[1], time, (input_id,), self.now, INPUT)

    def _add_judgement(self, belief: Belief) -> None:
        memory, now, term = self.memory, self.now, belief.term
        concept = memory.ensure_concept(term, is_input=True)
        assert concept
        memory.activate_input(term, now)
        if belief.time is None:
            memory.input_table.pin_concept(concept)
            memory.knowledge_count += 1
            self._store_input(concept, belief)
        else:
            self._observe_event(concept, belief)
        if term.op == "=/>":
            self.action_selector.add_implication(belief, now)
        elif belief.time is not None and belief.time <= now:
            self.action_selector.observe_event(belief, now)
        if self.questions.watchers:
            self.questions.notify_watchers(belief, now)

    def _add_goal(self, goal: Belief) -> None:
        concept = self.memory.ensure_goal_concept(goal.term)
        self.memory.activate_input(goal.term, self.now)
        if goal.time is None:
            self.memory.goal_table.pin_concept(concept)
            self._store_input(concept, goal)
            goal = concept.input_belief or goal
        else:
            self._observe_event(concept, goal)
        if concept.occurrence_count <= 1 and not is_operation(goal.term):
            self._record_mental_event("want", goal.term)
        if self.questions.watchers:
            self.questions.notify_watchers(goal, self.now)
        self._execute_operations(self.action_selector.select_for_goal(goal, self.now))

    def _store_input(self, concept: Concept, belief: Belief, priority: float = 1.0) -> None:
        """Store `belief` in `concept`, and queue it for full forward inference if it is new."""
        new_beliefs = self.memory.store_belief(concept, belief, self.now)
        if self.report_derived:
            self.report.derived += [new for new in new_beliefs if new.premises]
        if new_beliefs:
            task_belief = new_beliefs[-1] if belief.time is None else belief
            self.task_queue.add_input_task(task_belief, priority, self.now)

    def _observe_event(self, concept: Concept, event: Belief) -> None:
        """Store an input judgement or goal that has a time. After `novelty` occurrences, take a fast path."""
        memory, settings, now = self.memory, self.memory.settings, self.now
        concept.occurrence_count += 1
        concept.observed_at = now
        is_judgement = event.punctuation == JUDGEMENT
        if is_judgement:
            self.event_buffer.add_event(event)
            last = concept.event or event
            has_changed = (last.frequency > 0.5) != (event.frequency > 0.5)
            if has_changed and (last.time or 0) < (event.time or 0) <= now:
                memory.record_change(event.term, (last, event))
        is_novel = concept.occurrence_count <= settings.novelty or (is_judgement and not concept.input_belief)
        if is_novel or event.time != now:
            self._store_input(concept, event)
            if is_judgement:
                eternal = eternalize_event(event, settings.horizon, now)
                self._store_input(concept, eternal, ETERNALIZED_PRIORITY)
            return
        concept.event = event
        if is_judgement and (old := concept.input_belief) and (best := concept.best_belief):
            concept.input_belief = concept.best_belief = new = accumulate_event(old, event, settings.horizon)
            if best is not old and best.confidence > new.confidence:
                concept.best_belief = accumulate_event(best, event, settings.horizon)
        if concept.unproductive_at != memory.knowledge_count and memory.knowledge_count:
            self.task_queue.add_input_task(event, 1.0, now, is_recurring=True)

    def receive_batches(self, channel: "PerceptionChannel", batches: Sequence[Batch]) -> None:
        """Pass `batches` to `channel`, and execute the operations that an unlabelled scene calls for."""
        if classification := channel.observe_batches(batches, self.now):
            if self.report_derived:
                self.report.derived += classification.list_conclusions()
            for execution in self.action_selector.select_by_perception(channel, self._add_percept, self.now):
                if execution.precondition and execution.goal:
                    self._report_derived(execution.goal)
                self._execute_operations([execution], is_recurring=True)  # too frequent to reason from
        channel.replay_examples(batches)
        if self.questions.active:
            self.questions.notify_all(self.now)

    def _add_percept(self, event: Belief) -> None:
        """Queue an `event` that perception has concluded, and stores itself, for forward inference."""
        self.memory.activate_term(event.term, INPUT_ACTIVATION, self.now)
        if self.memory.knowledge_count and self.memory.ensure_concept(event.term, is_input=False):
            self.task_queue.add_input_task(event, 1.0, self.now, is_recurring=True)

    # Operations

    def _execute_operations(self, executions: Iterable[Execution], is_recurring: bool = False) -> None:
        for execution in executions if self.operation_depth < MAX_OPERATION_DEPTH else ():
            execution.time = self.now
            self.report.executed.append(execution)
            self.operation_depth += 1
            try:
                self._call_operation(execution, is_recurring)
            finally:
                self.operation_depth -= 1

    def _call_operation(self, execution: Execution, is_recurring: bool) -> None:
        memory, result = self.memory, None
        if function := self.operations.get(execution.name):
            execution.operation, result = builtin_operations.call_operation(function, execution.operation)
        if is_recurring and (concept := memory.ensure_concept(execution.operation, is_input=True)):
            concept.event = self.create_input(execution.operation, Truth(), self.now)
            self.action_selector.observe_event(concept.event, self.now)
        elif not execution.operation.variables & QUERY:
            self._add_judgement(self.create_input(execution.operation, Truth(), self.now))
        if isinstance(result, Sentence):
            self.add_sentence(result, is_internal=True)
        elif isinstance(result, builtin_operations.DoubtRequest):
            doubted = memory.get_task_concept(normalize_term(result.term), result.punctuation)
            self._report_derived(*doubted.weaken_beliefs(self.now) if doubted else ())

    def _record_mental_event(self, name: str, term: Term, expectation: float | None = None) -> None:
        """Record the mental operation `name` on `term` as an event, which can be asked about."""
        if term.variables & QUERY:
            return
        operation = builtin_operations.create_mental_event(name, term, expectation)
        event = self.create_input(operation, Truth(), self.now)
        event.rule = "awareness"
        if concept := self.memory.ensure_concept(event.term, is_input=False):
            concept.event = event
        self._report_derived(event)

    # Forward inference

    def _process_task(self, task: Task) -> None:
        memory, queue, belief, now = self.memory, self.task_queue, task.belief, self.now
        concept = memory.get_task_concept(belief.term, belief.punctuation)
        if not concept or (belief.time is None and belief not in (concept.input_belief, concept.best_belief)):
            queue.charge_steps(1, now)  # it was evicted or revised while it was queued
            return
        derivation = Derivation(task, memory, self.event_buffer, now)
        if task.is_recurring:
            self._record_productivity(concept, belief, derivation.conclusions)
        if belief.premises:
            memory.activate_term(belief.term, task.priority * INPUT_ACTIVATION, now)
        for conclusion in derivation.conclusions:
            if stored := self._add_conclusion(conclusion):
                queue.add_task(stored, compute_task_priority(task, stored), now, task.is_recurring)
        queue.charge_steps(derivation.step_count, now)

    def _record_productivity(self, concept: Concept, belief: Belief, conclusions: list[Belief]) -> None:
        """Mark a recurring event to be skipped, unless it or a restatement of it paired with some belief."""
        if not belief.premises:
            concept.unproductive_at = self.memory.knowledge_count
        if any(len(conclusion.premises) > 1 for conclusion in conclusions):
            while len(belief.premises) == 1:
                belief = belief.premises[0]
            table = self.memory.goal_table if belief.punctuation == GOAL else self.memory.input_table
            table.concepts.get(belief.term, concept).unproductive_at = -1

    def _add_conclusion(self, conclusion: Belief, is_reported: bool = False) -> Belief | None:
        """Store and dispatch `conclusion`. Return the belief to reason from next, if it was new."""
        memory, now, term = self.memory, self.now, conclusion.term
        if conclusion.punctuation == GOAL:
            concept: Concept | None = memory.ensure_goal_concept(term)
        else:
            concept = memory.ensure_concept(term, False, conclusion.rule not in COMPOSITION_RULES)
        if concept is None:
            return None
        if not (new_beliefs := memory.store_belief(concept, conclusion, now)):
            if self.report_derived and not is_reported and _has_other_evidence(conclusion, concept):
                self.report.derived.append(conclusion)
            return None
        if conclusion.rule.startswith("temporal"):
            # Induction has discounted for the horizon already, so the rule is eternal at the same truth.
            new_beliefs = memory.store_belief(concept, replace(conclusion, time=None), now) + new_beliefs
        elif conclusion.rule == "sequence" and not is_reported:
            self.event_buffer.add_sequence(conclusion)
        if self.report_derived:
            self.report.derived += [new for new in new_beliefs if not (is_reported and new is conclusion)]
        if term in self.questions.watchers:
            self.questions.notify_watchers(conclusion, now)
        self._dispatch_conclusion(conclusion, is_reported)
        return new_beliefs[-1]

    def _dispatch_conclusion(self, conclusion: Belief, is_reported: bool) -> None:
        """Anticipate a prediction, or pass a goal, an implication or an event to the action selector."""
        now, term, time = self.now, conclusion.term, conclusion.time
        if conclusion.punctuation == GOAL:
            if _is_declarative_subgoal(conclusion):
                self._execute_operations(self.action_selector.select_for_goal(conclusion, now))
        elif time is not None and time > now:
            if term.op not in CONDITIONALS and conclusion.expectation > MIN_ANTICIPATION_EXPECTATION:
                self._record_mental_event("anticipate", term)
                if conclusion.rule == "deduction" and not is_reported:
                    self.event_buffer.add_anticipation(conclusion, time)
        elif not conclusion.is_eternalized and term.op == "=/>":
            if time is None and _is_new_hypothesis(conclusion):
                self.action_selector.add_implication(conclusion, now)
        elif not conclusion.is_eternalized and time is not None and term.op not in CONDITIONALS:
            self.action_selector.observe_inferred_event(conclusion, now)

    # Questions

    def _add_question(self, question: Question) -> None:
        term, punctuation, is_internal = question.term, question.sentence.punctuation, question.is_internal
        self.memory.activate_input(term, self.now)
        if is_internal:
            self._report_derived(Belief(term, 0, 0, question.time, (), self.now, "operation", punctuation))
        self.questions.remove_expired(self.now)
        self.questions.add_question(question)
        self._search_answer(question)
        if not is_internal:
            self._record_mental_event("wonder" if punctuation == QUESTION else "evaluate", term)

    def _search_answer(self, question: Question) -> None:
        """Search for a better answer to `question`, and report it."""
        memory, now, time = self.memory, self.now, question.time
        search = BackwardChainer(memory, self.finders, question.term, time, now)
        if question.sentence.punctuation == QUEST:
            search.best_answer, next_weight = _find_strongest_goal(search), 0.0
        else:
            next_weight = search.search_answers(question.budget)
        if self.report_derived:
            for node in search.nodes.values() if question.best_answer is None else ():
                if node.parent is search.root:
                    self.report.derived.append(Belief(node.term, 0, 0, time, (), now, "backward", QUESTION))
            self.report.derived += [belief for belief in search.derived if not _is_stored(memory, belief)]
        if best := search.best_answer:
            self._store_proof(best, set(search.derived))
        has_tasks = bool(self.task_queue.tasks)
        if self.questions.record_search(question, search, next_weight, has_tasks, now) and best:
            memory.activate_input(best.term, now)
            if not question.is_internal:
                self.report.answers.append(Answer(question.sentence, best.to_sentence(now), best))
                if best.punctuation == JUDGEMENT:
                    self._record_mental_event("believe", best.term, best.expectation)

    def _store_proof(self, belief: Belief, unstored: set[Belief]) -> None:
        """Store the `unstored` steps in the proof of `belief`, and mark its other steps as recently used."""
        if belief in unstored:
            unstored.remove(belief)
            for premise in belief.premises:
                self._store_proof(premise, unstored)
            self._add_conclusion(belief, is_reported=True)
        elif self.memory.get_concept(belief.term):
            self.memory.ensure_concept(belief.term, is_input=False, is_indexed=False)
            self.memory.activate_term(belief.term, INPUT_ACTIVATION, self.now)


def _find_strongest_goal(search: BackwardChainer) -> Belief | None:
    memory, term = search.memory, search.root.term
    concepts = memory.goal_table.find_concepts(term, memory.settings.task_capacity)
    goals = (goal for concept in concepts if is_answer(term, concept.term) for goal in concept.list_beliefs())
    return max(goals, key=search.rank_answer, default=None)


def _is_stored(memory: Memory, belief: Belief) -> bool:
    concept = memory.get_concept(belief.term)
    stored = (*concept.list_eternal(), *concept.list_beliefs()) if concept else ()
    return any((old.time, old.truth) == (belief.time, belief.truth) for old in stored)


def _is_declarative_subgoal(goal: Belief) -> bool:
    """Return whether the planner could not have found the derived `goal` by chaining its hypotheses."""
    if goal.confidence <= 0.5 or any(p.premises or p.term.op == "=/>" for p in goal.premises):
        return False
    return goal.premises[0].term.op in ("&&", "&|", "&/", "--") or goal.premises[-1].term.op in CONDITIONALS


def _has_other_evidence(conclusion: Belief, concept: Concept) -> bool:
    """Return whether `conclusion`, which lost to the belief in `concept`, has evidence that that lacks."""
    best = concept.best_belief if conclusion.time is None else None
    return best is not None and best.rule != REVISION and not set(best.stamp).issuperset(conclusion.stamp)


def _is_new_hypothesis(implication: Belief) -> bool:
    """Return whether the `=/>` statement `implication` is strong, and derived from other kinds only."""
    return implication.confidence > 0.5 and all(premise.term.op != "=/>" for premise in implication.premises)
