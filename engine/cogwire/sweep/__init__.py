"""Parameter sweeps: grid search and Optuna search over the settings and seeds of one circuit."""

from cogwire.sweep.executors import ClusterExecutor, ProcessExecutor
from cogwire.sweep.parameter_grid import Axis
from cogwire.sweep.result_table import ResultTable
from cogwire.sweep.runner import Sweep

__all__ = ["Axis", "ClusterExecutor", "ProcessExecutor", "ResultTable", "Sweep"]
