"""A run's history, which is disabled if a block's state cannot be serialized. The run then continues."""

from collections.abc import Callable, Mapping

from cogwire.runtime import BlockFailure, Run
from cogwire.runtime.replay.history import History
from cogwire.runtime.replay.provenance import Reason, trace_causes
from cogwire.runtime.scheduler.execution_plan import Plan


class RunHistory:
    def __init__(self, run: Run, post_message: Callable[[str], None]) -> None:
        self._run, self._post_message = run, post_message
        self.history: History | None = History(run)

    def try_operation(self, operation: Callable[[History], object]) -> None:
        """Apply `operation` to the history, if there is one, and disable the history if it fails."""
        try:
            if self.history:
                operation(self.history)
        except BlockFailure:
            raise
        except Exception as error:
            self.history = self._run.journal = None
            self._post_message(f"Rewind and Why? are disabled: a block's state cannot be saved: {error}")

    def get_time_range(self, now: int) -> tuple[int, int]:
        return (self.history.first_time, max(self.history.last_time, now)) if self.history else (now, now)

    def record_progress(self) -> None:
        self.try_operation(History.record_progress)

    def reset_history(self) -> None:
        """Start the history at the run's current state."""
        self.try_operation(lambda _: setattr(self, "history", History(self._run)))

    def abandon_step(self) -> bool:
        """Return whether the interrupted time step was rolled back. It is not continued in either case."""
        self._run.clock.ready.clear()
        self.try_operation(History.abandon_step)
        return self.history is not None

    def apply_plan(self, plan: Plan, new_names: Mapping[str, str]) -> None:
        self.try_operation(lambda history: history.apply_plan(plan, new_names))
        if self._run.plan is not plan:
            self._run.apply_plan(plan, new_names)

    def explain_event(self, block: str, port: str, id: str, time: int | None) -> Reason:
        time = self._run.now if time is None else min(time, self._run.now)
        if not self.history:
            return Reason(block, port, id, time, note="this run has no history")
        return trace_causes(self.history, block, port, id, time)
