"""A sweep's result table, with one row per run, and its CSV format."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple, Self

from cogwire.errors import InputError
from cogwire.io.atomic_write import write_atomically
from cogwire.io.text_files import escape_formula, read_text
from cogwire.sweep.jobs import RunResult

_SCORE_SUFFIX = " (score)"  # distinguishes a score named seed or error from the column of that name

Setting = tuple[str, ...]  # one value per varied parameter


class RunKey(NamedTuple):
    setting: Setting
    seed: int


class Summary(NamedTuple):
    """The statistics of one score over the seeds of one setting."""

    setting: Setting
    mean: float
    standard_deviation: float
    run_count: int  # runs with a finite score
    missing_count: int = 0  # runs that failed, or whose score is missing or not finite


class ResultTable:
    """The columns are `seed`, each varied parameter, each score, and `error` if a run has failed."""

    def __init__(self, targets: Sequence[str]) -> None:
        self.targets = tuple(targets)
        self.rows: dict[RunKey, RunResult | None] = {}  # None reserves the row of a pending run

    @classmethod
    def read_csv(cls, path: Path, targets: Sequence[str]) -> Self:
        text = read_text(path)
        table, key_columns = cls(targets), ["seed", *targets]
        reader = csv.reader(io.StringIO(text[: text.rfind("\n") + 1]))  # the last line may be truncated
        try:
            header = [_unescape_cell(cell) for cell in next(reader, [])] if text else key_columns
            if header[: len(key_columns)] != key_columns:
                raise ValueError
            for seed, *cells in filter(None, reader):
                score_cells = dict(zip(header[len(key_columns) :], cells[len(targets) :], strict=True))
                error = _unescape_cell(score_cells.pop("error", ""))
                names = filter(score_cells.get, score_cells)  # an empty cell is a missing score
                scores = {name.removesuffix(_SCORE_SUFFIX): float(score_cells[name]) for name in names}
                setting = tuple(map(_unescape_cell, cells[: len(targets)]))
                table.rows[RunKey(setting, int(seed))] = RunResult(scores, error)
        except (ValueError, csv.Error):
            reason = f"the file is not the results of a sweep with the columns {', '.join(key_columns)}"
            raise InputError(f"{reason}; give --out another name", file=path, line=reader.line_num) from None
        return table

    @property
    def finished_rows(self) -> dict[RunKey, RunResult]:
        return {key: result for key, result in self.rows.items() if result}

    @property
    def score_names(self) -> list[str]:
        return list({name: None for result in self.finished_rows.values() for name in result.scores})

    def summarize_score(self, score_name: str) -> list[Summary]:
        """Return a summary for each setting that has at least one finite value of `score_name`."""
        values_by_setting: dict[Setting, list[float]] = {}
        for key, result in self.finished_rows.items():
            values_by_setting.setdefault(key.setting, []).append(result.scores.get(score_name, math.nan))
        summaries = []
        for setting, values in values_by_setting.items():
            if finite_values := list(filter(math.isfinite, values)):
                count, mean = len(finite_values), fmean(finite_values)
                deviation = stdev(finite_values) if count > 1 else 0.0
                summaries.append(Summary(setting, mean, deviation, count, len(values) - count))
        return summaries

    def rank_settings(self, score_name: str, maximize: bool) -> list[Summary]:
        """Sort from best to worst. A mean that omits runs is biased, so such settings come last."""
        sign = -1 if maximize else 1
        summaries = self.summarize_score(score_name)
        return sorted(summaries, key=lambda summary: (summary.missing_count > 0, sign * summary.mean))

    def find_best_setting(self, score_name: str, maximize: bool) -> Summary | None:
        """Return the best of the settings whose runs all have a finite `score_name`."""
        ranking = self.rank_settings(score_name, maximize)
        return ranking[0] if ranking and not ranking[0].missing_count else None

    def get_assignments(self, setting: Setting) -> Mapping[str, str]:
        return dict(zip(self.targets, setting, strict=True))

    def format_csv(self) -> str:
        rows, score_names = self.finished_rows, self.score_names
        has_errors = any(result.error for result in rows.values())
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        reserved_names = ("seed", *self.targets, "error")
        score_columns = [
            name + _SCORE_SUFFIX * (name in reserved_names or name.endswith(_SCORE_SUFFIX))
            for name in score_names
        ]
        writer.writerow(map(_escape_cell, ["seed", *self.targets, *score_columns, *["error"] * has_errors]))
        for (setting, seed), result in rows.items():
            scores = [result.scores.get(name, "") for name in score_names]
            error = _escape_cell(" ".join(result.error.split()))
            writer.writerow([seed, *map(_escape_cell, setting), *scores, *[error] * has_errors])
        return buffer.getvalue()

    def write_csv(self, path: Path) -> None:
        with write_atomically(path) as file:
            file.write(self.format_csv().encode())


def _escape_cell(text: str) -> str:
    try:
        float(text)
    except ValueError:
        return escape_formula(text)
    return text


def _unescape_cell(cell: str) -> str:
    return cell.removeprefix("'")
