"""The results of a run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from cogwire.runtime import Notice, Record, Run, Verdict

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass
class Results:
    """`pandas.DataFrame` accepts both `records` and `columns()`."""

    records: list[Record] = field(default_factory=list, repr=False)
    """(t, block, id, value, text) for each event at a `print` block or a watched port, and each score."""
    scores: dict[str, Any] = field(default_factory=dict)
    """The scores reported at the end. One that several blocks report is named "block.score"."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether every `expect` block is satisfied."""
        return all(verdict.met for verdict in self.verdicts.values())

    def columns(self, block: str | None = None, id: str | None = None) -> dict[str, "NDArray[Any]"]:
        """Return the records that match `block` and `id`, as an array per column and per message field."""
        import numpy as np

        rows = [row for row in self.records if block in (None, row.block) and id in (None, row.id)]
        values = [row.value if isinstance(row.value, Mapping) else {"value": row.value} for row in rows]
        columns = {
            "t": np.array([row.t for row in rows], dtype=np.int64),
            "block": np.array([row.block for row in rows], dtype=object),
            "id": np.array([row.id for row in rows], dtype=object),
        }
        for name in {name: None for fields in values for name in fields} or ["value"]:
            cells = [fields.get(name, np.nan) for fields in values]
            is_numeric = all(isinstance(cell, int | float) for cell in cells)
            columns[name] = np.fromiter(cells, float if is_numeric else object, len(cells))
        return columns

    def finish_run(self, run: Run) -> None:
        """Finish `run`, and store its scores and verdicts."""
        listener, scores = run.on_record, list[Record]()
        run.on_record = scores.append
        run.finish()
        run.on_record = listener
        self.records += scores
        counts = Counter(score.id for score in scores)
        self.scores = {id if counts[id] == 1 else f"{block}.{id}": value for _, block, id, value, _ in scores}
        self.verdicts = run.get_verdicts()
