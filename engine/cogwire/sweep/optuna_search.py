"""Hyperparameter search with Optuna."""

from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.sweep.executors import Executor
from cogwire.sweep.parameter_grid import Axis
from cogwire.sweep.runner import Sweep

# Independent of the worker count, so that a search is deterministic and a resumed one reuses its rows.
TRIAL_BATCH_SIZE = 4


def run_search(sweep: Sweep, executor: Executor, score_name: str, maximize: bool, trial_count: int) -> None:
    """Run `trial_count` trials. The objective is the mean of `score_name` over the sweep's seeds."""
    try:
        import optuna
    except ImportError:
        raise InputError('a search needs Optuna; in the checkout, run pip install ".[search]"') from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=sweep.seeds[0] % 2**32, constant_liar=True)
    study = optuna.create_study(direction="maximize" if maximize else "minimize", sampler=sampler)
    for finished_count in range(0, trial_count, TRIAL_BATCH_SIZE):
        trial_settings = {
            (trial := study.ask()).number: tuple(_suggest_value(trial, axis) for axis in sweep.axes)
            for _ in range(min(TRIAL_BATCH_SIZE, trial_count - finished_count))
        }
        sweep.run_settings(trial_settings.values(), executor)
        table = sweep.table
        has_successful_run = any(not result.error for result in table.finished_rows.values())
        if has_successful_run and score_name not in table.score_names:
            raise InputError(format_unknown("score", score_name, table.score_names))
        summaries = table.summarize_score(score_name)
        means = {summary.setting: summary.mean for summary in summaries if not summary.missing_count}
        for trial_number, setting in trial_settings.items():
            state = None if setting in means else optuna.trial.TrialState.FAIL
            study.tell(trial_number, means.get(setting), state)


def _suggest_value(trial: Any, axis: Axis) -> str:
    if not axis.bounds:
        return str(trial.suggest_categorical(axis.target, axis.values))
    if "." not in "".join(axis.bounds):
        return str(trial.suggest_int(axis.target, *map(int, axis.bounds)))
    return f"{trial.suggest_float(axis.target, *map(float, axis.bounds)):.6g}"
