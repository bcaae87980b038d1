"""`cogwire run --why`."""

from cogwire.errors import InputError, escape_controls
from cogwire.runtime import Record, Run, is_on
from cogwire.runtime.replay.history import History
from cogwire.runtime.replay.provenance import SEARCH_TIMEOUT_SECONDS, trace_causes


class ProvenanceQuery:
    """Tracks the last record of `run`, other than a release, whose id contains `text`."""

    def __init__(self, run: Run, text: str) -> None:
        self.history, self._text = History(run), text
        self._last_match: Record | None = None
        self._forward, run.on_record = run.on_record, self._on_record

    def _on_record(self, record: Record) -> None:
        self._forward(record)
        if self._text in record.id and is_on(record.value):
            self._last_match = record

    def format_causes(self) -> str:
        if not (record := self._last_match):
            raise InputError(f"--why: no printed id contains {self._text!r}; give a part of a printed id")
        reason = trace_causes(self.history, record.block, "", record.id, record.t, SEARCH_TIMEOUT_SECONDS)
        return "\n".join(["", *map(escape_controls, str(reason).split("\n"))])
