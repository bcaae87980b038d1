"""What every benchmark shares: the row that it reports, and the clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Our figure, beside the peer's from the same run."""

    name: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    more_is_better: bool = True
    target: str = ""

    @property
    def ratio(self) -> float | None:
        """How many times better we are."""
        if not self.theirs or not self.ours:
            return None
        return self.ours / self.theirs if self.more_is_better else self.theirs / self.ours


def measure_cpu_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time that a job took, since other work on the machine only adds to it."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)
