"""Variables, functions, semirings and factor graphs."""

# mypy: implicit-reexport
# ruff: noqa: F401
from cogwire.factors.core.factor_graph import FactorGraph, Factors
from cogwire.factors.core.piecewise_linear import Function
from cogwire.factors.core.semiring import MAX_TABLE_CELLS, Array, ImpossibleEvidence, Term, log, marginalize
from cogwire.factors.core.variables import NUMBER_PATTERN, Variable, resolve_name
