"""The active questions, and the schedule of their searches."""

from dataclasses import dataclass
from heapq import heappop, heappush
from operator import attrgetter

from cogwire.nars.control.backward_chaining import MIN_DIRECT_WEIGHT, BackwardChainer
from cogwire.nars.control.work_budget import WorkBudget
from cogwire.nars.logic.belief import Belief
from cogwire.nars.logic.variadic_rules import WILDCARD
from cogwire.nars.memory.concept_memory import Memory
from cogwire.nars.narsese.sentence import Sentence
from cogwire.nars.narsese.term_limits import check_input_count
from cogwire.nars.narsese.terms import QUERY, Term, atoms
from cogwire.nars.settings import Settings

INITIAL_BUDGET_DIVISOR = 16  # the first search is short, so that an easy question is answered at once
BUDGET_GROWTH_FACTOR = 4  # for the search after one that exhausted its budget
MIN_DEDUCTION_WEIGHT = 0.35  # a lighter branch of a search is not a plain deduction
MIN_WATCHED_WEIGHT, MAX_WATCHED_TERMS = 0.3, 256  # watching more sub-questions causes more searches
RETRY_DELAY_CYCLES = (16, 128, 1024)  # between further searches while forward inference has tasks
MAX_INTERNAL_QUESTIONS = 200  # without a `question_capacity`
EXPIRY_HALF_LIVES = 5  # a question about a cycle is removed this many event half-lives after it
SHORT_QUEUE_LENGTH = 16
"""With more active questions, the steady rate of work falls behind, so an input expedites the searches of the
few questions, at most `MAX_EXPEDITED_WATCHERS`, that watch one of its terms."""
MAX_EXPEDITED_WATCHERS = 4
MAX_EXPEDITED_SEARCHES = 16
"""For each question, so that expedited work is linear in the number of questions. An unanswered question may
use half of them for its ordinary searches, as when one input is relevant to many questions."""


@dataclass(eq=False)
class Question:
    sentence: Sentence
    term: Term
    time: int | None
    is_internal: bool
    """A mental operation asked it."""
    budget: int
    is_prepaid: bool = True
    """It is still on its own initial budget. Later searches share the steady rate of work."""
    best_answer: Belief | None = None
    due_time: int | None = None
    retry_count: int = 0
    watched_terms: tuple[Term, ...] = ()
    """Input about these terms may change the answer."""
    is_expedited: bool = False
    """Its next search runs in the next cycle, and is not charged to a work budget."""
    expedited_count: int = 0
    serial: int = 0


QueueEntry = tuple[int, int, Question]
"""A due time, a serial number, and their question."""


def get_initial_budget(settings: Settings) -> int:
    return max(1, settings.question_budget // INITIAL_BUDGET_DIVISOR)


class QuestionQueue:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.active: dict[Sentence, Question] = {}
        self.watchers: dict[Term, dict[Question, None]] = {}
        self.work_budgets = [WorkBudget(memory.settings.burst), WorkBudget(memory.settings.burst)]
        """For short searches and for long ones, so that a long one never delays a reply to new input."""
        self.due_time: int | None = None
        self._serial = 0
        self._queues: list[list[QueueEntry]] = [[], [], []]  # heaps: short, long and prepaid searches
        self._entries: dict[Question, QueueEntry] = {}  # an entry of a queue that is not in here is stale
        self._unnotified: dict[Term, dict[Question, None]] = {}  # watchers without input since their search
        self._expedited: dict[Question, None] = {}
        self._internal: dict[Question, None] = {}
        self._expiring: list[tuple[int, int, Sentence]] = []  # a heap, by the time that is asked about

    def add_question(self, question: Question) -> None:
        capacity = self.memory.settings.question_capacity
        if old := self.active.get(question.sentence):
            question.is_internal &= old.is_internal
            self._remove_question(old)
        if question.is_internal and len(self._internal) >= (capacity or MAX_INTERNAL_QUESTIONS):
            self._remove_question(next(iter(self._internal)))
        if capacity is None and not question.is_internal:
            check_input_count(len(self.active) - len(self._internal), "questions", "question_capacity")
        while capacity and len(self.active) >= capacity:
            self._remove_question(next(iter(self.active.values())))
        question.serial = self._serial = self._serial + 1
        self.active[question.sentence] = question
        if question.is_internal:
            self._internal[question] = None
        if question.is_expedited:
            self._expedited[question] = None
        if question.time is not None:
            heappush(self._expiring, (question.time, question.serial, question.sentence))
        self._watch_terms(question, question.watched_terms)

    def _remove_question(self, question: Question) -> None:
        self._watch_terms(question, ())
        del self.active[question.sentence]
        for table in (self._entries, self._expedited, self._internal):
            table.pop(question, None)

    def remove_expired(self, now: int) -> None:
        while self._expiring and self._is_expired(self._expiring[0][0], now):
            _, serial, sentence = heappop(self._expiring)
            if (question := self.active.get(sentence)) and question.serial == serial:
                self._remove_question(question)

    def _is_expired(self, time: int | None, now: int) -> bool:
        return time is not None and now - time > EXPIRY_HALF_LIVES * self.memory.settings.event_half_life

    def _is_long(self, question: Question) -> bool:
        return question.budget > get_initial_budget(self.memory.settings)

    def _get_ready_time(self, question: Question) -> int:
        """Return the first cycle at which `question` is due and its work budget allows a search."""
        if question.is_prepaid:
            return question.due_time or 0
        work_budget = self.work_budgets[self._is_long(question)]
        return max(question.due_time or 0, work_budget.get_time_of_balance(1, self.memory.settings))

    def _enqueue_question(self, question: Question) -> None:
        self._entries.pop(question, None)
        if question.due_time is not None:
            self._entries[question] = entry = question.due_time, question.serial, question
            heappush(self._queues[-1 if question.is_prepaid else self._is_long(question)], entry)

    def _peek_queues(self) -> list[QueueEntry]:
        """Return the first entry of each queue. A queue has one work budget, so no other is ready earlier."""
        for queue in self._queues:
            while queue and self._entries.get(queue[0][2]) is not queue[0]:
                heappop(queue)
        return [queue[0] for queue in self._queues if queue]

    def _update_due_time(self) -> None:
        ready_times = (self._get_ready_time(question) for _, _, question in self._peek_queues())
        self.due_time = 0 if self._expedited else min(ready_times, default=None)

    def rebuild_queues(self) -> None:
        """Rebuild the queues, which depend on the settings."""
        self._queues = [[], [], []]
        for question in self.active.values():
            self._enqueue_question(question)
        self._update_due_time()

    def list_expedited(self) -> list[Question]:
        return sorted(self._expedited, key=attrgetter("serial")) if self._expedited else []

    def get_due_question(self, now: int) -> Question | None:
        """Return the question that has waited longest, of those that are ready at `now`."""
        while self.due_time is not None and self.due_time <= now:
            ready = [entry for entry in self._peek_queues() if self._get_ready_time(entry[2]) <= now]
            if not ready:
                self._update_due_time()
                break
            question = min(ready)[2]
            if not self._is_expired(question.time, now):
                return question
            self._remove_question(question)
            self._update_due_time()
        return None

    def notify_watchers(self, belief: Belief, now: int) -> None:
        """Schedule the questions to which the new `belief` may be relevant."""
        if belief.premises:
            for question in self.watchers.get(belief.term, ()):
                self._wake_question(question, now, restart=False)
            return
        for term in (belief.term, *atoms(belief.term), WILDCARD):
            for question in self._unnotified.pop(term, ()):
                self._wake_question(question, now, restart=True)
            if belief.time is None and len(self.active) > SHORT_QUEUE_LENGTH:
                self._expedite_watchers(term)

    def _expedite_watchers(self, term: Term) -> None:
        watchers = self.watchers.get(term, {})
        for question in watchers if len(watchers) <= MAX_EXPEDITED_WATCHERS else ():
            is_first_answer = question.term is term and question.best_answer is None
            is_eligible = is_first_answer or question.expedited_count < MAX_EXPEDITED_SEARCHES
            if is_eligible and not question.is_expedited:
                question.is_expedited, question.expedited_count = True, question.expedited_count + 1
                self._expedited[question], self.due_time = None, 0

    def notify_all(self, now: int) -> None:
        for question in self.active.values():
            self._wake_question(question, now, restart=True)

    def _wake_question(self, question: Question, now: int, restart: bool) -> None:
        if question.is_prepaid and question.due_time is not None:
            return  # its next search is due at once anyway
        old_schedule = question.due_time, question.budget
        question.is_prepaid = False
        question.due_time = now if question.due_time is None else min(now, question.due_time)
        if restart:
            question.retry_count, question.budget = 0, get_initial_budget(self.memory.settings)
        if old_schedule != (question.due_time, question.budget):
            self._enqueue_question(question)
        ready_time = self._get_ready_time(question)
        self.due_time = ready_time if self.due_time is None else min(ready_time, self.due_time)

    def record_search(
        self, question: Question, search: BackwardChainer, next_weight: float, has_tasks: bool, now: int
    ) -> bool:
        """Charge `search`, which returned `next_weight`, and reschedule. Return whether its answer is new."""
        old, new = question.best_answer, search.best_answer
        is_better = new is not None and (old is None or _is_worth_reporting(old, new, search))
        if is_better:
            question.best_answer = new
        if self.active.get(question.sentence) is not question:  # an operation of its answer displaced it
            return is_better
        watched = {question.term: None}
        for node in search.nodes.values():
            if len(watched) < MAX_WATCHED_TERMS and node.priority.weight > MIN_WATCHED_WEIGHT:
                watched.update(dict.fromkeys(atoms(node.term)))
        self._watch_terms(question, (*watched, *(() if atoms(question.term) else (WILDCARD,))))
        if not (question.is_prepaid or question.is_expedited):
            is_long = self._is_long(question)
            is_backlogged = old is None and len(self.active) > SHORT_QUEUE_LENGTH and not is_long
            if is_backlogged and question.expedited_count < MAX_EXPEDITED_SEARCHES // 2:
                question.expedited_count += 1
            else:
                self.work_budgets[is_long].charge_steps(search.step_count, now, self.memory.settings)
        question.is_expedited = False
        self._expedited.pop(question, None)
        self._schedule_search(question, next_weight, has_tasks, now)
        self._enqueue_question(question)
        self._update_due_time()
        return is_better

    def _schedule_search(self, question: Question, next_weight: float, has_tasks: bool, now: int) -> None:
        max_budget, is_answered = self.memory.settings.question_budget, question.best_answer is not None
        # With an answer, only a deduction is worth more work; without, weak rules get a part of the budget.
        has_deduction = next_weight >= (MIN_DIRECT_WEIGHT if is_answered else MIN_DEDUCTION_WEIGHT)
        weak_budget = max_budget // BUDGET_GROWTH_FACTOR if next_weight and not is_answered else 0
        if question.budget < (max_budget if has_deduction else weak_budget):
            question.budget = min(BUDGET_GROWTH_FACTOR * question.budget, max_budget)
            question.due_time = now + 1
            return
        question.is_prepaid, question.due_time = False, None
        can_improve = not is_answered or question.term.variables & QUERY
        if has_tasks and can_improve and question.retry_count < len(RETRY_DELAY_CYCLES):
            question.budget = get_initial_budget(self.memory.settings)
            question.due_time = now + RETRY_DELAY_CYCLES[question.retry_count]
            question.retry_count += 1

    def _watch_terms(self, question: Question, terms: tuple[Term, ...]) -> None:
        for table in (self.watchers, self._unnotified):
            for term in question.watched_terms:
                table.get(term, {}).pop(question, None)
                if not table.get(term, True):
                    del table[term]
            for term in terms:
                table.setdefault(term, {})[question] = None
        question.watched_terms = terms


def _is_worth_reporting(old: Belief, new: Belief, search: BackwardChainer) -> bool:
    """Return whether the best answer `new` differs enough from `old`, the last one reported."""
    if new.term is old.term and new.time == old.time:
        return abs(new.confidence - old.confidence) > 1e-4 or abs(new.frequency - old.frequency) > 1e-3
    current = search.root.answers.get((old.term, old.time is None, False), old)
    return search.rank_answer(new) > min(search.rank_answer(old), search.rank_answer(current))
