"""The errors that validation reports."""

from collections.abc import Sequence
from pathlib import Path

from cogwire.circuit.model import Link
from cogwire.errors import InputError
from cogwire.runtime import Need

MAX_SHOWN_PROBLEM_COUNT = 30  # keeps the message readable; the rest are only counted


class Problem(InputError):
    """One validation error. `scope` is "" in the top circuit, and "layer/" in the subcircuit `layer`."""

    def __init__(
        self,
        reason: str,
        file: Path | None,
        line: int | None,
        scope: str = "",
        block: str = "",
        parameter: str = "",
        link: Link | None = None,
        need: Need | None = None,
    ) -> None:
        self.reason, self.scope, self.block, self.parameter = reason, scope, block, parameter
        self.link, self.need = link, need
        subject = f"link '{link}'" if link else f"block {scope + block!r}" if block else ""
        subject = ", ".join(filter(None, (subject, parameter)))
        super().__init__(f"{subject}: {reason}" if subject else reason, file=file, line=line)


class InvalidCircuit(InputError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        lines = [str(problem) for problem in problems[:MAX_SHOWN_PROBLEM_COUNT]]
        if hidden_count := len(problems) - len(lines):
            lines.append(f"and {hidden_count:,} more")
        super().__init__("\n".join(lines))
        self.problems = problems
