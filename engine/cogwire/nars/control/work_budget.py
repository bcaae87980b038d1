"""A token bucket of inference steps."""

from dataclasses import dataclass

from cogwire.nars.settings import Settings


@dataclass
class WorkBudget:
    """Gains `steps_per_cycle` each cycle, up to `burst`. New input thus gets a burst of work, while
    continuous input costs no more than the steady rate. An idle cycle needs no update."""

    balance: int
    time: int = 0

    def charge_steps(self, steps: int, now: int, settings: Settings) -> None:
        balance = min(settings.burst, self.balance + (now - self.time) * settings.steps_per_cycle)
        self.balance, self.time = balance - steps, now

    def get_time_of_balance(self, balance: int, settings: Settings) -> int:
        """Return the first cycle at which the budget holds at least `balance` steps."""
        return self.time + max(0, -((self.balance - balance) // settings.steps_per_cycle))
