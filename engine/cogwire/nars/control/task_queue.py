"""The priority queue of forward-inference tasks, and their work budget."""

import heapq
from math import log
from random import Random
from typing import NamedTuple

from cogwire.nars.control.work_budget import WorkBudget
from cogwire.nars.logic.belief import Belief
from cogwire.nars.memory.concept_memory import Memory

MIN_TASK_PRIORITY = 0.05  # a lower value follows weaker conclusions, at the cost of more work
URGENT_PRIORITY = 0.55  # such tasks go first and may use the whole work budget; the others leave half
MAX_SAVED_INPUT_BUDGETS = 40  # bounds the work that remains after a long run of input
PRIORITY_JITTER = 0.01  # the random fraction that breaks ties between equal priorities


class Task(NamedTuple):
    can_wait: bool
    key: float
    serial: int
    priority: float
    belief: Belief
    is_recurring: bool
    """It stems from an event or goal that occurred over `novelty` times, and so pairs with input only."""


class TaskQueue:
    def __init__(self, memory: Memory, random: Random) -> None:
        self.memory, self.random = memory, random
        self.tasks: list[Task] = []
        self.work_budget = WorkBudget(memory.settings.burst)
        self.input_balance = 0
        """The steps that input has paid for. At 0, no conclusion becomes a task."""
        self.serial = 0

    def add_input_task(self, belief: Belief, priority: float, now: int, is_recurring: bool = False) -> None:
        steps = self.memory.settings.input_budget
        self.input_balance = min(max(self.input_balance, 0) + steps, MAX_SAVED_INPUT_BUDGETS * steps)
        self.add_task(belief, priority, now, is_recurring)

    def add_task(self, belief: Belief, priority: float, now: int, is_recurring: bool = False) -> None:
        if priority < MIN_TASK_PRIORITY or (self.input_balance <= 0 and not belief.is_input):
            return
        settings = self.memory.settings
        # All priorities decay at one rate, so a term for the creation time keeps the heap in order.
        jittered = priority * (1 - PRIORITY_JITTER * self.random.random())
        key = now * log(settings.activity_decay) - log(jittered)
        self.serial += 1
        task = Task(priority < URGENT_PRIORITY, key, self.serial, priority, belief, is_recurring)
        heapq.heappush(self.tasks, task)
        if len(self.tasks) >= 2 * settings.task_capacity:
            self.tasks = sorted(self.tasks)[: settings.task_capacity]

    @property
    def due_time(self) -> int | None:
        """The first cycle at which the work budget allows the next task."""
        if not self.tasks:
            return None
        settings = self.memory.settings
        min_balance = settings.burst // 2 + 1 if self.tasks[0].can_wait else 1
        return self.work_budget.get_time_of_balance(min_balance, settings)

    def pop_due_task(self, now: int) -> Task | None:
        due_time = self.due_time
        return heapq.heappop(self.tasks) if due_time is not None and due_time <= now else None

    def charge_steps(self, steps: int, now: int) -> None:
        self.work_budget.charge_steps(steps, now, self.memory.settings)
        self.input_balance -= steps
        if self.input_balance <= 0 < self.input_balance + steps:  # input tasks are still processed once
            self.tasks = sorted(task for task in self.tasks if task.belief.is_input)
